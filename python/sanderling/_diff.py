"""Where two models part."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from sanderling import _native as native
from sanderling._events import SourceOperator


@dataclass(frozen=True, kw_only=True)
class Distance:
    """How far B's real values are from A's. NaNs or infinities that differ give infinite errors."""

    max_error: float
    mse: float
    relative_error: float
    """|A - B| / |A|, in Euclidean norms."""
    snr_db: float
    """10 log10(|A|^2 / |A - B|^2). Infinite if they are equal."""
    cosine: float


@dataclass(frozen=True, kw_only=True)
class PairedTensor:
    """One side of a pair."""

    tensor: str
    source: SourceOperator | None
    """What computes it. None for an input or a recorded tensor."""
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    histogram: tuple[int, ...] = field(repr=False)
    """Counts of the first sample's values, in equal bins from the pair's `lowest` to `highest`."""


@dataclass(frozen=True, kw_only=True)
class RangeUse:
    """How a quantised tensor's range suits the values of its float twin."""

    lowest: float
    """This and `highest` are what the integers can stand for."""
    highest: float
    saturated: float
    """The share of the values that lie outside."""
    used: float
    """The share of the range that the values span."""


@dataclass(frozen=True, kw_only=True)
class TensorPair:
    """A tensor of A and its twin in B, over all the samples."""

    a: PairedTensor
    b: PairedTensor
    role: str
    """One of "input", "inner" and "output"."""
    paired_by: str
    """One of "hand", "name", "values" and "structure"."""
    transposed: bool
    """The two hold their elements in different orders."""
    distance: Distance
    own_error: float | None
    """The relative error that the operators since the pairs before it add, given equal inputs. None
    where they cannot be run apart: for state, loops, branches and custom operators."""
    inherited_error: float | None
    """The relative error that those pairs' differences come to by here."""
    tolerance: float
    """The own error that rounding explains."""
    diverges: bool
    range: RangeUse | None
    """If just one side is quantised."""
    lowest: float
    """This and `highest` bound the histograms."""
    highest: float


@dataclass(frozen=True, kw_only=True)
class Divergence:
    """Where the error begins."""

    pair: int
    """Its place in `Diff.pairs`."""
    a: SourceOperator | None
    """The operator to blame. It may come before the one that computes the pair."""
    b: SourceOperator | None
    cause: str
    """Such as "weights", "saturated_range" or "normalization". docs/diff.md lists them."""
    message: str
    """A sentence for people."""


@dataclass(frozen=True, kw_only=True)
class SampleDiff:
    """How the outputs differ on one sample."""

    name: str
    relative_error: float
    """Of the output that is furthest off."""
    class_a: int | None
    """The top class, if an output is a row of scores."""
    class_b: int | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Diff:
    """What `diff` and `Comparison.result` give."""

    a: str
    """This and `b` name the sides, by their files where they have any."""
    b: str
    match: bool
    """Whether the outputs agree."""
    first_divergence: Divergence | None
    """There may be one even if the outputs agree."""
    ranking: tuple[int, ...] = field(repr=False)
    """Places in `pairs`, by the error that each adds, the largest first."""
    samples: tuple[SampleDiff, ...] = field(repr=False)
    unpaired_a: int
    """Tensors without a twin."""
    unpaired_b: int
    notices: tuple[str, ...]
    """What was guessed or left out, a sentence each."""
    _native: native.Diff = field(repr=False)

    @cached_property
    def pairs(self) -> tuple[TensorPair, ...]:
        """In the order of A's run."""
        return self._native.pairs()

    def to_table(self, rows: int = 0) -> str:
        """For a terminal, with the `rows` inner pairs that add the most error, or all for 0."""
        return self._native.to_table(rows)

    def to_json(self) -> str:
        """What `sanderling diff --json` prints."""
        return self._native.to_json()

    def to_html(self) -> str:
        """One page that needs no other file and no network."""
        return self._native.to_html()

    def __str__(self) -> str:
        return self.to_table()
