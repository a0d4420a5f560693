"""The steps before and after an image model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sanderling._arrays import FilePath


@dataclass(frozen=True, kw_only=True)
class Preprocess:
    """Makes an input take 8-bit RGB pixels of any size: uint8 [batch, height, width, 3].

    A setting left as None comes from the preset, else the configuration file, else the model's
    metadata, else has its default or is guessed, with a notice.
    """

    input: str | None = None
    """The input's name. None means the only one that can be an image."""
    preset: str | None = None
    """One of "torchvision", "keras" (or "inception") and "raw"."""
    config_file: FilePath | None = None
    """A Hugging Face preprocessor_config.json, or timm's config.json."""
    mean: float | Sequence[float] | None = None
    """The model gets (pixel - mean) / std, pixels being 0 to 255. One value, or one for each of
    red, green and blue."""
    std: float | Sequence[float] | None = None
    resize: str | None = None
    """One of "stretch" (the default), "crop", "fit" and "letterbox"."""
    crop_fraction: float | None = None
    """The image is resized for an input larger by 1 / crop_fraction, and the centre is kept."""
    interpolation: str | None = None
    """One of "nearest", "bilinear" (the default) and "bicubic"."""
    resize_like: str | None = None
    """Whose arithmetic: "pillow" (the default), which averages as it shrinks, or "opencv"."""
    pad_value: int | None = None
    """The pixel level around an image that "fit" or "letterbox" leaves smaller."""
    width: int | None = None
    """For a model that takes any size."""
    height: int | None = None
    channel_order: str | None = None
    """The order that the model wants: "RGB" (the default) or "BGR"."""
    layout: str | None = None
    """Of the model's input: "NCHW" or "NHWC"."""


@dataclass(frozen=True, kw_only=True)
class Postprocess:
    """Replaces an output of class scores with "scores" and "indices": [batch, top], best first."""

    output: str | None = None
    """The output's name. None means the only one."""
    activation: str | None = None
    """One of "softmax", "sigmoid" and "none". None means softmax, unless the model ends in a
    softmax or a sigmoid."""
    top: int | None = None
    """From 1 to the class count. None means 5, or all if fewer."""


class RecipeEntry(NamedTuple):
    """`source` is "given", "preset", "config file", "metadata", "model", "default" or "guessed"."""

    setting: str
    value: str
    source: str


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """What was decided about the steps before and after a model."""

    input: str
    """The input that takes pixels. Empty without a Preprocess."""
    output: str
    """The output that holds the scores. Empty without a Postprocess."""
    classes: int
    entries: list[RecipeEntry]
    notices: list[str]
    """What was guessed or adjusted, a sentence each. A wrong guess gives wrong classes."""
