"""Image classification."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sanderling import _native
from sanderling._arrays import Array, FileContent, FilePath, copy_of
from sanderling._errors import Error, ErrorCode
from sanderling._model import Model, load


class Prediction(NamedTuple):
    """A class, by its position in the model's output. Without labels, `label` is that number."""

    index: int  # type: ignore[assignment]  # It hides tuple.index.
    label: str
    score: float


class Classifier:
    """A model with the steps before and after it. One thread uses it at a time.

    An option left as None comes from the model's metadata, or else is guessed. Each guess raises a
    UserWarning and is kept in `notices`.

    Args:
        model: A path, a file's bytes, or a Model, which lets you choose its threads.
        labels: A text or JSON file of class names, or the names themselves.
        top: How many predictions to return. None means 5, or all if there are fewer.
        mean: The model gets (pixel - mean) / std, pixels being 0 to 255. One value, or red, green
            and blue.
        std: See `mean`.
        resize: "stretch", "crop", "fit" or "letterbox".
        channel_order: The order that the model wants: "RGB" or "BGR".
        layout: Of the model's input: "NCHW" or "NHWC".
        activation: What turns the output into scores: "softmax", "sigmoid" or "none". None means
            softmax, unless the model ends in a softmax or a sigmoid.
    """

    def __init__(
        self,
        model: Model | FilePath | FileContent,
        *,
        labels: FilePath | Sequence[str] | None = None,
        top: int | None = None,
        mean: float | Sequence[float] | None = None,
        std: float | Sequence[float] | None = None,
        resize: str | None = None,
        channel_order: str | None = None,
        layout: str | None = None,
        activation: str | None = None,
    ) -> None:
        if isinstance(model, bytes | bytearray | memoryview):
            model = load(model)
        self._model = model  # It owns its custom operators.
        self._native = _native.make_classifier(
            model._native if isinstance(model, Model) else model,
            labels=labels,
            top=top,
            mean=mean,
            std=std,
            resize=resize,
            channel_order=channel_order,
            layout=layout,
            activation=activation,
        )
        for notice in self.notices:
            warnings.warn(notice, stacklevel=2)

    @property
    def notices(self) -> list[str]:
        """What was guessed or adjusted, a sentence each. A wrong guess gives wrong classes."""
        return self._native.notices()

    def classify(
        self,
        image: FilePath | FileContent | Array,
        *,
        timeout: float | None = None,
        cancel: _native.CancelToken | None = None,
    ) -> list[Prediction]:
        """Returns the best classes, highest score first.

        Args:
            image: A JPEG, PNG or BMP file's path or bytes, or a uint8 array of RGB pixels with
                shape (height, width, 3).
            timeout: Seconds after which the call raises DeadlineExceeded.
            cancel: The call raises Cancelled once this token is cancelled.
        """
        stopping = timeout, cancel, None, None
        if isinstance(image, np.ndarray):
            best = self._native.classify_pixels(_dense_pixels(image), stopping)
        else:
            best = self._native.classify_file(image, stopping)
        return [Prediction(*fields) for fields in best]


def _dense_pixels(image: Array) -> Array:
    if image.dtype != np.uint8:
        raise Error(ErrorCode.WRONG_TYPE, f"the image must hold uint8, not {image.dtype}")
    if image.ndim != 3 or image.shape[2] != 3:
        message = f"the image's shape must be (height, width, 3), not {image.shape}"
        raise Error(ErrorCode.WRONG_SHAPE, message)
    return image if image.flags.c_contiguous else copy_of(image)
