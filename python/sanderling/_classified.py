"""The results of classification."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sanderling._errors import Error


class Prediction(NamedTuple):
    """A class, by its position in the model's output. Without labels, `label` is that number."""

    index: int  # type: ignore[assignment]  # It hides tuple.index.
    label: str
    score: float


@dataclass(frozen=True)
class StageTimes:
    """In seconds. Decoding includes reading the file."""

    decode: float
    preprocess: float
    inference: float
    postprocess: float


@dataclass(frozen=True, kw_only=True)
class FrameResult:
    """What became of a frame that a ClassifierStream accepted."""

    id: int
    metadata: object
    predictions: list[Prediction]
    error: Error | None
    dropped: bool
    """A newer frame took its place."""
    times: StageTimes


@dataclass(frozen=True, kw_only=True)
class FileResult:
    """One image of `Classifier.classify_files`."""

    path: Path
    position: int
    """From 0, among `count` images."""
    count: int
    predictions: list[Prediction]
    error: Error | None
    truth: Prediction | None
    """The right class, with a score of 0."""
    correct: bool
    """The truth has the highest score."""


@dataclass(frozen=True)
class Confusion:
    """How many images of one class were taken for another."""

    truth: str
    predicted: str
    count: int


@dataclass(frozen=True, kw_only=True)
class FolderSummary:
    """What `Classifier.classify_files` measured."""

    images: int
    """Those that were classified."""
    failed: int
    with_truth: int
    top1: float | None
    """A share of `with_truth`. None if that is 0."""
    top5: float | None
    confusions: list[Confusion]
    """The ten most frequent."""
    images_per_second: float
    times: StageTimes
    """The mean for an image."""
    notices: list[str]
    """About the truth."""
