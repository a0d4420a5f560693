"""What a pipeline is made of, and what it reports."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TypeAlias

from sanderling._arrays import Array, FilePath, Value
from sanderling._errors import Error, ErrorCode
from sanderling._model import Model
from sanderling._model_info import TensorInfo
from sanderling._processing import Postprocess, Preprocess


class StageInputs(dict[str, Array]):
    """What a stage's function is given. The arrays are read-only, as stages may share them."""

    item: int
    """The item's number."""
    cancelled: Callable[[], bool]
    """Whether the item is no longer wanted. A slow function should ask, and then return."""


StageFunction: TypeAlias = Callable[[StageInputs], Mapping[str, Value]]
Source: TypeAlias = str | tuple[str, str]
"""The name of a pipeline input, or a stage and one of its outputs."""


@dataclass(frozen=True)
class Stage:
    """A model or a function, and where its inputs come from."""

    work: FilePath | Model | StageFunction
    inputs: Mapping[str, Source] = field(default_factory=dict)
    _: KW_ONLY
    outputs: Sequence[str] = ()
    """For a function, what it gives; empty means whatever is connected. For a model, these make the
    stage a part of it: that which computes them from `inputs`. Both may then be inner tensors."""
    replicas: int = 1
    """How many items it works on at once, each on a thread. With one, it sees them in order."""
    affinity: Sequence[int] = ()
    """The processors that its threads may use. Empty means all."""
    function_name: str | None = None
    """What a pipeline file calls the function. None means the stage's name."""
    threads: int = 0
    """For each replica of a model. 0 means a fair share of the processors."""
    signature: str | None = None
    weights: FilePath | None = None
    """A safetensors file, whose tensors replace the model's weights of the same names."""
    device: str = "cpu"
    """This and the rest are as in `load`, for a stage that is given a path."""
    precision: str = "f32"
    preprocess: Preprocess | None = None
    postprocess: Postprocess | None = None


@dataclass(frozen=True, kw_only=True)
class PipelinePort:
    """An input or an output of a pipeline."""

    name: str
    endpoints: tuple[tuple[str | None, str], ...]
    """The stages and inputs that an input feeds, or the stage and tensor that an output is."""
    info: TensorInfo | None
    """None if only functions touch it."""


@dataclass(frozen=True, kw_only=True)
class StageStatistics:
    replicas: int
    threads: int
    count: int
    """The items that it finished."""
    failed: int
    mean_ms: float
    """This and the next are of its work on one item."""
    max_ms: float
    wait_ms: float
    """The mean time from an item's inputs being ready to the start of its work."""
    use: float
    """The share of the pipeline's `seconds` that its replicas worked."""


@dataclass(frozen=True, kw_only=True)
class PipelineStatistics:
    """Printing it gives a table."""

    accepted: int
    completed: int
    failed: int
    seconds: float
    """During which any item was in the pipeline."""
    latency_ms: float
    """The mean, from acceptance to completion."""
    stages: Mapping[str, StageStatistics]
    bottleneck: str | None
    """The stage with the highest use."""
    _table: str = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self._table


def adapt_function(function: StageFunction) -> Callable[..., dict[str, Value]]:
    """The form in which the extension calls a stage's function."""
    if not callable(function):
        raise Error(ErrorCode.INVALID_ARGUMENT, f"{function!r} is not a function")

    def call(
        arrays: dict[str, Array], item: int, cancelled: Callable[[], bool]
    ) -> dict[str, Value]:
        for array in arrays.values():
            array.flags.writeable = False
        inputs = StageInputs(arrays)
        inputs.item, inputs.cancelled = item, cancelled
        results = function(inputs)
        if isinstance(results, dict):
            return results
        if not isinstance(results, Mapping | None):
            message = f"it must give a mapping from names to arrays, not {type(results).__name__}"
            raise TypeError(message)
        return dict(results or {})

    return call
