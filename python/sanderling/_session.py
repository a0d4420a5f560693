"""Running a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from sanderling import _native
from sanderling._arrays import Array, FilePath, Value, pack, pack_inputs, unpack
from sanderling._events import DEFAULT_CAPTURE_LIMIT, EventSink
from sanderling._model_info import MemoryUsage, Signature, TensorInfo
from sanderling._profile import Profile
from sanderling._runner import Runner


@dataclass(frozen=True, kw_only=True)
class LogEvent:
    """What a Session reports to its `log`."""

    name: str
    """One of "interrupted", "interrupt_timeout", "interrupted_extended" and
    "interrupt_timeout_extended". Later releases may add names."""
    message: str


class Session:
    """Variables and working memory for a Model, which it keeps alive. `Model.session` makes one.

    One thread uses it and its Runners at a time: a second gets the error `session_busy`. A call
    that fails changes no variable, and leaves it usable.
    """

    def __init__(
        self,
        native: _native.Session,
        find_signature: Callable[[str | None], Signature],
        callbacks: object,
    ) -> None:
        self._native = native
        self._find_signature = find_signature
        self._callbacks = callbacks

    def run(
        self,
        inputs: Mapping[str, Value],
        *,
        signature: str | None = None,
        outputs: Sequence[str] | None = None,
        capture: Sequence[str] | None = None,
        capture_file: FilePath | None = None,
        capture_limit: int = DEFAULT_CAPTURE_LIMIT,
        check_finite: bool = False,
        profile: bool = False,
        sink: EventSink | None = None,
        timeout: float | None = None,
        cancel: _native.CancelToken | None = None,
        should_abort: Callable[[], object] | None = None,
        polling_period: float = 0.001,
    ) -> dict[str, Array]:
        """Returns the outputs by name, and then the captured tensors. The caller owns them.

        Args:
            inputs: An array for each input, of exactly its type. They must not change during the
                call. A string input also takes one str, bytes or path.
            signature: None means the only one, or else "serving_default".
            outputs: The outputs wanted, in order. None means all, in the model's order.
            capture: Inner tensors to give too: by name, by their operator's name or path, or by a
                glob of either. "*" means all but the weights. In a loop's later turns, names end in
                "#2", "#3" and so on.
            capture_file: The captured tensors stream to this .npz file instead, and a copy of the
                outputs joins them. It appears only if the run succeeds.
            capture_limit: The most bytes of captured tensors to return. More raises `memory_limit`.
            check_finite: Raises `not_finite`, naming the first operator to give a NaN or infinity.
            profile: Adds this run to the profile, even if profiling is stopped.
            sink: Takes the events of profiling and capture.
            timeout: Seconds after which the run raises DeadlineExceeded.
            cancel: The run raises Cancelled once this token is cancelled.
            should_abort: The run raises Cancelled once this returns true, and passes on whatever it
                raises. It is called on this thread: before any work, then once in each period.
            polling_period: Seconds between calls of `should_abort`.
        """
        stopping = timeout, cancel, should_abort, polling_period
        watching = capture, capture_file, capture_limit, check_finite, profile, sink
        results = self._native.run(inputs, False, signature, outputs, stopping, watching)
        if results is None:
            packed = pack_inputs(inputs, partial(self._find_signature, signature))
            results = self._native.run(packed, True, signature, outputs, stopping, watching)
            assert results is not None
        return results

    def runner(self, key: str | None = None) -> Runner:
        """A new Runner. None means the only signature, or else "serving_default"."""
        signature = self._find_signature(key)
        return Runner(_native.Runner(self._native, signature.key), signature, self)

    def variables(self) -> list[TensorInfo]:
        """What every signature shares, with the shapes that they have now."""
        return self._native.variables()

    def read_variable(self, name: str) -> Array:
        """A copy. Raises `unassigned_variable` if it has no value yet."""
        return unpack(self._native.read_variable(name))

    def write_variable(self, name: str, value: Value) -> None:
        """Copies in a value of the variable's type."""
        self._native.write_variable(name, pack(value, "variable", name))

    def reset(self) -> None:
        """Gives every variable the value that it has in a new Session."""
        self._native.reset()

    def save_state(self, path: FilePath) -> None:
        """Writes the variables to a safetensors file, which appears whole or not at all."""
        self._native.save_state(path)

    def restore_state(self, path: FilePath) -> None:
        """Raises `invalid_file` for a damaged file, and `state_mismatch` for another model's."""
        self._native.restore_state(path)

    def prewarm(
        self,
        shapes: Mapping[str, Sequence[int]] | None = None,
        *,
        signature: str | None = None,
        timeout: float | None = None,
        cancel: _native.CancelToken | None = None,
        should_abort: Callable[[], object] | None = None,
        polling_period: float = 0.001,
    ) -> None:
        """Runs on zeros and keeps no result, so that the first real run costs no more than others.

        An input left out of `shapes` has its `example_shape`. The options are those of `run`.
        """
        stopping = timeout, cancel, should_abort, polling_period
        self._native.prewarm({} if shapes is None else shapes, signature, stopping)

    def trim(self) -> None:
        """Returns working memory to the system. Variables, and Runners' tensors, stay."""
        self._native.trim()

    def memory_usage(self) -> MemoryUsage:
        """The bytes that the Session holds."""
        return self._native.memory_usage()

    def start_profiling(self) -> None:
        """Adds each run that succeeds from now on to the profile, a Runner's too.

        Any thread may call this and the next three methods, even during a run.
        """
        self._native.start_profiling()

    def stop_profiling(self) -> None:
        """Keeps the profile, and adds no more runs to it."""
        self._native.stop_profiling()

    def reset_profile(self) -> None:
        """Forgets the runs so far, such as those that warmed up. It does not stop profiling."""
        self._native.reset_profile()

    def profile(self) -> Profile:
        """The profiled runs so far."""
        return _native.read_profile(self._native)
