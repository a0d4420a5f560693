"""What a run tells of itself when it is profiled or captured. Times are in seconds."""

from collections.abc import Callable
from dataclasses import dataclass

from sanderling._arrays import Array
from sanderling._custom_operator import TensorType
from sanderling._model_info import Quantization

DEFAULT_CAPTURE_LIMIT = 2 << 30


@dataclass(frozen=True, kw_only=True)
class SourceOperator:
    """An operator as the model's file has it."""

    name: str
    """The node's own, or else its first output's."""
    type: str
    """In the format's words, such as "CONV_2D"."""
    path: str
    """Such as "main/while_3/body/conv_1"."""
    debug_symbol: str
    """What the exporter left about the code that it came from, such as "resnet.py:96"."""
    module: str
    """The layer that it belongs to, such as "layer1.0.conv1"."""
    debug_handles: tuple[int, ...]
    """The numbers by which `debug_symbols` knows the exporter's own operations."""


@dataclass(frozen=True, kw_only=True)
class StepInfo:
    """One kernel's part in a run, with the shapes that it had."""

    kernel: str
    reference: bool
    """No tuned kernel took it, so a plain serial loop runs it."""
    sources: tuple[SourceOperator, ...]
    """The file's operators that it computes. The one that does most of its work comes first."""
    device: str
    supported_devices: tuple[str, ...]
    inputs: tuple[TensorType, ...]
    """Weights too, in the layout that the kernel takes."""
    outputs: tuple[TensorType, ...]
    flops: int
    """A multiply-add counts as two."""
    bytes: int
    """Of its inputs and outputs."""
    reason: str
    """Why it ran on the CPU, if a GPU was asked for."""


@dataclass(frozen=True, kw_only=True)
class ThreadSpan:
    """A stretch of one thread's time."""

    thread: int
    """0 is the caller's. The others are numbered as they first take part."""
    begin: float
    """As `time.monotonic()` gives it, like every `begin`."""
    duration: float


@dataclass(frozen=True, kw_only=True)
class StepEvent:
    """One execution of a step."""

    step: StepInfo
    begin: float
    duration: float
    """For a loop or a branch, without the steps inside it."""
    threads: tuple[ThreadSpan, ...]


@dataclass(frozen=True, kw_only=True)
class RunEvent:
    """A profiled run. It follows the events of its steps."""

    signature: str
    begin: float
    duration: float
    """Without the time that capture took."""


@dataclass(frozen=True, kw_only=True, eq=False)
class TensorEvent:
    """A captured tensor, in the layout and type that the model's file gives it."""

    name: str
    tensor: Array
    """The receiver may keep it."""
    quantization: Quantization | None
    source: SourceOperator | None
    """What computes it. None for an input or a weight."""
    recomputed: bool
    """It was fused away, so it was computed on the side, from tensors that the run did hold."""
    occurrence: int
    """Above 1 in a loop's later turns."""


class EventSink:
    """Takes a run's events. Give it functions, or derive a class with methods of the same names.

    Each is called on the thread that runs. If one raises, the run fails with that exception.

    Args:
        on_step: Called for each step, once a profiled run has computed its outputs.
        on_run: Called after those.
        on_tensor: Takes the captured tensors as they are made. They then do not follow the outputs.
    """

    on_step: Callable[[StepEvent], object] | None = None
    on_run: Callable[[RunEvent], object] | None = None
    on_tensor: Callable[[TensorEvent], object] | None = None

    def __init__(
        self,
        *,
        on_step: Callable[[StepEvent], object] | None = None,
        on_run: Callable[[RunEvent], object] | None = None,
        on_tensor: Callable[[TensorEvent], object] | None = None,
    ) -> None:
        # None must not hide a derived class's method.
        given = {"on_step": on_step, "on_run": on_run, "on_tensor": on_tensor}
        vars(self).update({name: each for name, each in given.items() if each is not None})
