"""What a Model says about itself, and a Session about its memory."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Quantization:
    """real = scale * (stored - zero_point).

    One pair serves the whole tensor, or each index along `axis`, or each run of `block_size`
    indices along `axis` at every index of the other axes.
    """

    scales: list[float]
    zero_points: list[int]
    axis: int
    """0 when there is one scale."""
    block_size: int
    """0 unless quantised in blocks."""


@dataclass(frozen=True, kw_only=True)
class TensorInfo:
    """An input or output of a signature, or a variable."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...] | None
    """-1 marks a dynamic dimension. None if only a run can tell the rank."""
    bytes: int | None
    """The size of the elements. None for strings, and where a dimension is dynamic."""
    quantization: Quantization | None
    example_shape: tuple[int, ...]
    """For an input, `shape` with its dynamic dimensions filled in."""
    producer: str
    """For an output, the operator that computes it, such as "softmax"."""


@dataclass(frozen=True, kw_only=True)
class Signature:
    """An entry point of a model. Inputs and outputs are in the file's order."""

    key: str
    inputs: list[TensorInfo]
    outputs: list[TensorInfo]


@dataclass(frozen=True, kw_only=True)
class Metadata:
    """What the file says about its first input and output. A field is empty if it is silent."""

    mean: list[float]
    """The input is (pixel - mean) / std, pixels being 0 to 255."""
    std: list[float]
    channel_order: str
    layout: str
    resize: str
    labels: list[str]
    pad_value: int | None
    width: int | None
    """For a model that takes any size."""
    height: int | None
    top: int | None
    multi_label: bool
    """Any number of classes may hold at once: those whose sigmoid is above `threshold`."""
    threshold: float | None
    hierarchical: bool
    """The output joins the scores of several separate classifications."""


@dataclass(frozen=True, kw_only=True)
class PlanStep:
    """One kernel's work. `dtype` and `shape` are those of its first output."""

    kernel: str
    reference: bool
    """No tuned kernel took it, so a plain serial loop runs it."""
    sources: list[str]
    """The names of the file's operators that it computes."""
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    flops: int
    """A multiply-add counts as two."""
    device: str
    partition: int | None
    """On a GPU, which stretch of steps it is in, counted from 0."""
    reason: str
    """Why it stays on the CPU, if a GPU was asked for."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The steps that a run takes, in order."""

    instruction_set: str
    steps: list[PlanStep]


@dataclass(frozen=True, kw_only=True)
class MemoryUsage:
    """Bytes of a Session's tensors. Weights, the text of strings and results are not counted."""

    total: int
    peak: int
    """The highest total since the Session was made or trimmed."""
    arena: int
    """The part that is planned ahead, and shared by the steps of a run."""
    variables: int
    """The part that variables hold, with their second buffers."""


@dataclass(frozen=True, kw_only=True)
class CacheEntry:
    """One model's packed weights, for one set of options, instruction set and build."""

    path: Path
    model: str
    """The name of the file that it was made from. Empty if that is unknown."""
    bytes: int
    last_used: float
    """As `time.time()` gives it."""
    in_use: bool
    """By a Model in any process."""
