"""Image classification."""

import dataclasses
import os
import warnings
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from sanderling import _native
from sanderling._arrays import Array, FileContent, FilePath
from sanderling._classified import FileResult, FolderSummary, Prediction
from sanderling._classifier_stream import ClassifierStream
from sanderling._image import ImageSource, ImageView, load_image, without_array
from sanderling._model import Model, load
from sanderling._processing import Preprocess, Recipe
from sanderling._session import Session


class Classifier:
    """A model with the steps before and after it. One thread uses it at a time.

    An option left as None comes from the model's metadata, or else is guessed. Each guess raises a
    UserWarning and is kept in `notices`.

    Args:
        model: A path or a file's bytes; a Model, which lets you choose its threads; or a Session,
            whose variables are used as they are each time.
        labels: A text or JSON file of class names, or the names themselves.
        top: The most predictions to return. None means 5, or all if there are fewer or the model
            is multi-label.
        preprocess: How an image becomes the input.
        activation: What turns the output into scores: "softmax", "sigmoid" or "none". None means
            softmax, unless the model ends in a softmax or a sigmoid.
        multi_label: Any number of classes may hold at once: scores are sigmoids, and `threshold`
            is 0.5.
        threshold: Only scores above it are returned.
        signature: None means the only one, or else "serving_default".
        output: The output that holds the scores, if there are several.
        settings: Any fields of Preprocess, such as `preset="keras"` or `mean=127.5`.
    """

    def __init__(
        self,
        model: Model | Session | FilePath | FileContent,
        *,
        labels: FilePath | Sequence[str] | None = None,
        top: int | None = None,
        preprocess: Preprocess | None = None,
        activation: str | None = None,
        multi_label: bool | None = None,
        threshold: float | None = None,
        signature: str | None = None,
        output: str | None = None,
        **settings: Any,
    ) -> None:
        if settings:
            preprocess = dataclasses.replace(preprocess or Preprocess(), **settings)
        # It owns its custom operators.
        self._source = model if isinstance(model, Model | Session) else load(model)
        self._native = _native.make_classifier(
            self._source._native,
            labels=labels,
            top=top,
            preprocess=preprocess,
            activation=activation,
            multi_label=multi_label,
            threshold=threshold,
            signature=signature,
            output=output,
        )
        for notice in self.notices:
            warnings.warn(notice, stacklevel=2)

    @cached_property
    def recipe(self) -> Recipe:
        """Each setting, and where it came from."""
        return self._native.recipe()

    @property
    def notices(self) -> list[str]:
        """What was guessed or adjusted, a sentence each. A wrong guess gives wrong classes."""
        return self.recipe.notices

    def classify(
        self,
        image: ImageSource,
        *,
        timeout: float | None = None,
        cancel: _native.CancelToken | None = None,
    ) -> list[Prediction]:
        """Returns the best classes, highest score first.

        Args:
            image: An image file's path or bytes, an ImageView, or a uint8 array of RGB, RGBA or
                grey pixels, such as (height, width, 3).
            timeout: Seconds after which the call raises DeadlineExceeded.
            cancel: The call raises Cancelled once this token is cancelled.
        """
        return self._native.classify(without_array(image), (timeout, cancel, None, None))

    def classify_files(
        self,
        paths: FilePath | Sequence[FilePath],
        *,
        on_result: Callable[[FileResult], object] | None = None,
        truth: FilePath | None = None,
        html: FilePath | None = None,
        workers: int = 0,
        timeout: float | None = None,
        cancel: _native.CancelToken | None = None,
    ) -> FolderSummary:
        """Classifies files, and the images in folders and their subfolders.

        Args:
            paths: An image that cannot be read has an error in its result, and the rest go on.
            on_result: Gets each result, in order, on this thread.
            truth: A file with a line for each image, or a folder whose subfolders are named after
                classes. None means the images' folders, if those all name classes.
            html: Where to write a contact sheet.
            workers: Images that are classified at once. 0 means one for each of the threads.
            timeout: For each image. It ends the call, as `cancel` does.
        """
        summary = self._native.classify_files(
            [paths] if isinstance(paths, str | os.PathLike) else paths,
            (timeout, cancel, None, None),
            on_result=on_result,
            truth=truth,
            html=html,
            workers=workers,
        )
        for notice in summary.notices:
            warnings.warn(notice, stacklevel=2)
        return summary

    def stream(
        self,
        *,
        workers: int = 0,
        capacity: int = 0,
        when_full: str = "block",
        in_order: bool = True,
    ) -> ClassifierStream:
        """Starts threads that classify frames as they are submitted.

        Args:
            workers: Frames that are classified at once. 0 means one for each of the threads.
            capacity: Frames that may wait for a worker. 0 means as many as there are workers, or 1
                with "keep_newest".
            when_full: "block" waits for room, "refuse" refuses the new frame, and "keep_newest"
                drops the oldest that has not started.
            in_order: False gives results as they finish.
        """
        native = self._native.stream(
            workers=workers, capacity=capacity, when_full=when_full, in_order=in_order
        )
        return ClassifierStream(native, self._source)

    def input_for(self, image: ImageSource) -> Array:
        """What the model is given for this image."""
        source = without_array(image)
        view = source if isinstance(source, ImageView) else without_array(load_image(source))
        return self._native.input_for(view)
