"""Classifying frames as they come."""

from collections.abc import Iterator
from typing import Self

from sanderling import _native
from sanderling._classified import FrameResult
from sanderling._image import ImageSource, without_array


class ClassifierStream:
    """Classifies on threads of its own. `Classifier.stream` makes one, and any thread may call it.

    Each frame that is accepted gives one result, which is kept until it is read. Iterating gives
    them until the stream is closed and empty.
    """

    def __init__(self, native: _native.ClassifierStream, owner: object) -> None:
        self._native = native
        self._owner = owner

    def submit(
        self,
        image: ImageSource,
        id: int = 0,
        metadata: object = None,
        *,
        timeout: float | None = None,
        cancel: _native.CancelToken | None = None,
    ) -> bool:
        """Returns False if the frame is refused. The image is copied.

        `id` and `metadata` come back with the result. `timeout` and `cancel` cover the wait for
        room, which raises, and then the frame, whose result holds the error.
        """
        stopping = timeout, cancel, None, None
        return self._native.submit(without_array(image), id, metadata, stopping)

    def next(
        self, *, timeout: float | None = None, cancel: _native.CancelToken | None = None
    ) -> FrameResult | None:
        """Waits for a result. None once the stream is closed and every result has been read."""
        return self._native.next((timeout, cancel, None, None))

    def poll(self) -> FrameResult | None:
        """None unless a result is ready."""
        return self._native.poll()

    def close(self) -> None:
        """Accepts no more frames. Those that were accepted still finish."""
        self._native.close()

    def __iter__(self) -> Iterator[FrameResult]:
        return iter(self.next, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
