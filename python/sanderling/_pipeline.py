"""Streaming items through a graph of models and functions."""

import warnings
import weakref
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Literal, Self, overload

from sanderling import _native
from sanderling._arrays import Array, FilePath, Packed, Value, pack, pack_inputs
from sanderling._callbacks import Callbacks
from sanderling._errors import Cancelled, Error, ErrorCode
from sanderling._model import Model, to_dict
from sanderling._model_info import Signature
from sanderling._stage import (
    PipelinePort,
    PipelineStatistics,
    Source,
    Stage,
    StageFunction,
    adapt_function,
)

_UNTIMED = None, None, None, None


class Future:
    """One item's result. Any thread may use it."""

    def __init__(self, native: _native.Future, pipeline: "Pipeline") -> None:
        self._native = native
        self._pipeline = pipeline  # Dropping the last reference to it would cancel the item.

    @property
    def item(self) -> int:
        """Items are counted from 0, in the order in which they were accepted."""
        return self._native.item()

    def done(self) -> bool:
        """Whether `result` would return at once."""
        return self._native.ready()

    def cancel(self) -> bool:
        """Stops the item, inside an operator if need be. False if it was done already."""
        return self._native.cancel()

    def result(self, timeout: float | None = None) -> dict[str, Array]:
        """Waits, and gives the outputs or raises the item's Error, which names its stage.

        If `timeout` passes first, it raises TimeoutError, and the item goes on.
        """
        outcome = self._outcome(timeout)
        if isinstance(outcome, Error):
            raise outcome
        return outcome

    def exception(self, timeout: float | None = None) -> Error | None:
        """Waits as `result` does. What a stage's function raised is the Error's `__cause__`."""
        outcome = self._outcome(timeout)
        return outcome if isinstance(outcome, Error) else None

    def _outcome(self, timeout: float | None) -> dict[str, Array] | Error:
        if not self._native.wait((timeout, None, None, None)):
            raise TimeoutError(f"item {self.item} was not done within {timeout} s")
        outcome = self._native.outcome()
        if not isinstance(outcome, dict | Error):
            raise outcome  # Such as a SystemExit from a stage's function.
        return outcome


class Pipeline:
    """Stages that run side by side, each on threads of its own. Any thread may call it.

    Leaving a `with` block waits for the items, unless an exception is on its way, and closes it.

    Args:
        stages: By name, in any order.
        outputs: For each output, a stage and one of its outputs.
        parameter_groups: For each group, the stages whose weights `set_parameters` replaces.
        capacity: The most items in it at once. 0 means four for each replica.
        trace: Keeps the times of the last 100,000 pieces of work, for `to_trace`.
    """

    def __init__(
        self,
        stages: Mapping[str, Stage],
        outputs: Mapping[str, Source],
        *,
        parameter_groups: Mapping[str, Sequence[str]] | None = None,
        capacity: int = 0,
        trace: bool = False,
    ) -> None:
        callbacks = Callbacks()
        self._stages = to_dict(stages, "stages")  # They keep custom operators alive.
        entries = [(name, each, _work_of(each, callbacks)) for name, each in self._stages.items()]
        groups = to_dict(parameter_groups, "parameter_groups")
        config = _native.make_pipeline_config(
            entries, to_dict(outputs, "outputs"), groups, capacity
        )
        self._start(config, {}, trace, callbacks)

    @classmethod
    def load(
        cls,
        path: FilePath,
        *,
        functions: Mapping[str, StageFunction] | None = None,
        trace: bool = False,
    ) -> Self:
        """From a pipeline file, or TVM's configuration. `functions` are those that it names."""
        pipeline = cls.__new__(cls)
        pipeline._start(path, to_dict(functions, "functions"), trace, Callbacks())
        return pipeline

    @classmethod
    def split(
        cls,
        model: FilePath,
        stages: int = 0,
        *,
        at: Sequence[str] = (),
        signature: str | None = None,
        shapes: Mapping[str, Sequence[int]] | None = None,
        precision: str = "f32",
        trace: bool = False,
    ) -> Self:
        """One model in parts: `stages` of equal measured cost, or cut after the tensors `at`."""
        pipeline = cls.__new__(cls)
        config = _native.split_model(
            model,
            _UNTIMED,
            stages=stages,
            at=at,
            signature=signature,
            shapes=to_dict(shapes, "shapes"),
            precision=precision,
        )
        pipeline._start(config, {}, trace, Callbacks())
        return pipeline

    def _start(
        self,
        source: _native.PipelineConfig | FilePath,
        functions: dict[str, StageFunction],
        trace: bool,
        callbacks: Callbacks,
    ) -> None:
        self._callbacks = callbacks
        adapted = {name: callbacks.add(adapt_function(each)) for name, each in functions.items()}
        self._native = _native.make_pipeline(source, adapted, trace, _UNTIMED)
        # At exit, this runs while the stages' functions can still finish.
        weakref.finalize(self, self._native.close, None)
        for notice in self._native.notices():
            warnings.warn(notice, stacklevel=3)

    @cached_property
    def inputs(self) -> Mapping[str, PipelinePort]:
        return MappingProxyType({port.name: port for port in self._native.inputs()})

    @cached_property
    def outputs(self) -> Mapping[str, PipelinePort]:
        return MappingProxyType({port.name: port for port in self._native.outputs()})

    @property
    def parameter_groups(self) -> dict[str, list[str]]:
        return self._native.parameter_groups()

    @property
    def capacity(self) -> int:
        """The most items that are in it at once."""
        return self._native.capacity()

    def save(self, path: FilePath) -> None:
        """Writes a pipeline file, without the weights that `set_parameters` gave."""
        self._native.save(path)

    def submit(
        self,
        inputs: Mapping[str, Value],
        *,
        timeout: float | None = None,
        cancel: _native.CancelToken | None = None,
    ) -> Future:
        """Waits for room. The inputs are copied, and those that do not suit raise here.

        `timeout` and `cancel` cover that wait, and then the item.
        """
        return Future(self._native.submit(self._pack(inputs), (timeout, cancel, None, None)), self)

    @overload
    def map(
        self,
        items: Iterable[Mapping[str, Value]],
        *,
        timeout: float | None = None,
        cancel: _native.CancelToken | None = None,
        return_exceptions: Literal[False] = False,
    ) -> Iterator[dict[str, Array]]: ...

    @overload
    def map(
        self,
        items: Iterable[Mapping[str, Value]],
        *,
        timeout: float | None = None,
        cancel: _native.CancelToken | None = None,
        return_exceptions: bool,
    ) -> Iterator[dict[str, Array] | Error]: ...

    def map(
        self,
        items: Iterable[Mapping[str, Value]],
        *,
        timeout: float | None = None,
        cancel: _native.CancelToken | None = None,
        return_exceptions: bool = False,
    ) -> Iterator[dict[str, Array] | Error]:
        """Gives each item's outputs, in order, and reads at most `capacity` items ahead.

        A failure is raised in its item's place, which cancels the items after it. With
        `return_exceptions`, it is given there instead, and they go on. `timeout` is each item's.
        What `items` itself raises comes after the results of the items before it.
        """
        pending: deque[Future | Error] = deque()

        def take_down_to(most: int) -> Iterator[dict[str, Array] | Error]:
            while pending and (len(pending) > most or _is_done(pending[0])):
                first = pending[0]
                outcome = first if isinstance(first, Error) else first._outcome(None)
                pending.popleft()
                if isinstance(outcome, Error) and not return_exceptions:
                    raise outcome
                yield outcome

        most, source = self.capacity - 1, iter(items)
        try:
            while True:
                try:
                    inputs = next(source)
                except StopIteration:
                    break
                except Exception:
                    yield from take_down_to(0)
                    raise
                pending.append(self._submit_or_fail(inputs, timeout, cancel))
                yield from take_down_to(most)
            yield from take_down_to(0)
        finally:
            for unwanted in pending:
                if isinstance(unwanted, Future):
                    unwanted.cancel()

    def push(
        self,
        inputs: Mapping[str, Value],
        *,
        timeout: float | None = None,
        cancel: _native.CancelToken | None = None,
    ) -> int:
        """Like `submit`, but the result waits for `poll` or `next`, and takes up room until then.

        Returns the item's number.
        """
        return self._native.push(self._pack(inputs), (timeout, cancel, None, None))

    def has_room(self) -> bool:
        """Whether `push` would return at once, unless another thread comes first."""
        return self._native.has_room()

    def poll(self) -> Future | None:
        """The oldest result of `push`, if it is done."""
        return self._wrap(self._native.poll())

    def next(
        self, *, timeout: float | None = None, cancel: _native.CancelToken | None = None
    ) -> Future | None:
        """Waits for the oldest result of `push`. None once it is closed and all have been read."""
        return self._wrap(self._native.next((timeout, cancel, None, None)))

    def drain(
        self, *, timeout: float | None = None, cancel: _native.CancelToken | None = None
    ) -> None:
        """Waits until all the items accepted so far are done, or have been stopped."""
        self._native.drain((timeout, cancel, None, None))

    def close(self, patience: float = 5) -> bool:
        """Cancels what is unfinished, and ends the threads.

        A function that has not returned within `patience` seconds is left running, and the result
        is then False.
        """
        return self._native.close(patience)

    def set_parameters(self, group: str, weights: Mapping[str, Value]) -> None:
        """Replaces weights, by name, for the items accepted after it returns.

        Earlier items see the old weights in every stage.
        """
        packed = {name: pack(x, "weight", name) for name, x in to_dict(weights, "weights").items()}
        self._native.set_parameters(group, packed)

    def statistics(self) -> PipelineStatistics:
        return self._native.statistics()

    def to_trace(self) -> str:
        """JSON that Perfetto opens. The pipeline must have been made with `trace`."""
        return self._native.trace()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception_type: object, *_: object) -> None:
        try:
            if exception_type is None:
                self.drain()
        finally:
            self.close()

    def _pack(self, inputs: object) -> dict[str, Packed]:
        def signature() -> Signature:
            typed = [port.info for port in self.inputs.values() if port.info]
            return Signature(key="", inputs=typed, outputs=[])

        return pack_inputs(inputs, signature)

    def _wrap(self, native: _native.Future | None) -> Future | None:
        return Future(native, self) if native else None

    def _submit_or_fail(
        self, inputs: Mapping[str, Value], timeout: float | None, cancel: _native.CancelToken | None
    ) -> Future | Error:
        if isinstance(cancel, _native.CancelToken) and cancel.cancelled():
            raise Cancelled(ErrorCode.CANCELLED, "the stream was cancelled")
        try:
            return self.submit(inputs, timeout=timeout, cancel=cancel)
        except Error as error:
            if error.code in (ErrorCode.CLOSED, ErrorCode.CANCELLED):
                raise
            return error


def _is_done(pending: Future | Error) -> bool:
    return isinstance(pending, Error) or pending.done()


def _work_of(stage: object, callbacks: Callbacks) -> object:
    if not isinstance(stage, Stage):
        raise Error(ErrorCode.INVALID_ARGUMENT, f"a stage must be a Stage, not {stage!r}")
    to_dict(stage.inputs, "a stage's inputs")
    if isinstance(stage.work, Model):
        return stage.work._native
    return callbacks.add(adapt_function(stage.work)) if callable(stage.work) else stage.work
