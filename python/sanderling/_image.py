"""Image files and pixels."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import TypeAlias, cast

import numpy as np

from sanderling import _native
from sanderling._arrays import Array, DLPackTensor, FileContent, FilePath, as_array, copy_of
from sanderling._errors import Error, ErrorCode

_FORMATS_BY_CHANNELS = {(): "grey", (1,): "grey", (3,): "rgb", (4,): "rgba"}
_PIXEL_BYTES = {"rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4, "yuyv": 2}
_PIXEL_BYTES |= dict.fromkeys(("grey", "nv12", "nv21", "i420"), 1)


@dataclass(frozen=True)
class ImageView:
    """8-bit pixels, top row first, that are read in place from any contiguous memory."""

    pixels: FileContent | Array | DLPackTensor
    width: int
    height: int
    _: KW_ONLY
    format: str = "rgb"
    """Or "bgr", "rgba", "bgra", "grey", "nv12", "nv21", "i420" or "yuyv"."""
    stride: int = 0
    """Bytes from one row to the next. 0 means that the rows have no padding."""
    crop: tuple[int, int, int, int] | None = None
    """The x, y, width and height of the part to use, among the stored pixels."""
    rotation: int = 0
    """Degrees clockwise that make the crop upright: a multiple of 90."""
    yuv: str = "bt601"
    """Or "bt709". Luma is from 16 to 235, or from 0 to 255 in "bt601_full" and "bt709_full"."""
    chroma: FileContent | Array | DLPackTensor | None = None
    """The interleaved plane of NV12 or NV21, or I420's U. None means that it follows the luma."""
    second_chroma: FileContent | Array | DLPackTensor | None = None
    """I420's V. None means that it follows U."""
    chroma_stride: int = 0
    """0 means `stride`, or half of it for I420, rounded up to whole samples."""

    def __post_init__(self) -> None:
        for field in ("pixels", "chroma", "second_chroma"):
            plane = as_array(getattr(self, field), "the image")
            if plane is None:
                continue
            if plane.dtype != np.uint8:
                raise Error(ErrorCode.WRONG_TYPE, f"the image must hold uint8, not {plane.dtype}")
            object.__setattr__(self, field, plane)
        self._check_rows()

    def _check_rows(self) -> None:
        """Enough bytes of the wrong format or width would be read as a scrambled picture."""
        pixel_bytes = _PIXEL_BYTES.get(str(self.format).lower())
        if not isinstance(self.pixels, np.ndarray) or not isinstance(self.width, int | np.integer):
            return
        if pixel_bytes is None or self.stride != 0:
            return
        # A row is some last axes of the array. Memory that is flat, or a list of pixels, has none.
        shape = self.pixels.shape
        sizes = {math.prod(shape[axis:]) for axis in range(len(shape))}
        width = self.width + self.width % 2 if pixel_bytes == 2 else self.width
        if sizes - {1, pixel_bytes, self.pixels.size} and width * pixel_bytes not in sizes:
            message = (
                f"an array of shape {shape} does not hold rows of {self.width} {self.format} "
                "pixels; check the width and the format, or give a stride"
            )
            raise Error(ErrorCode.WRONG_SHAPE, message)

    def to_rgb(self) -> Array:
        """The crop, upright, with shape (height, width, 3)."""
        return _native.to_rgb(self)


ImageSource: TypeAlias = FilePath | FileContent | Array | DLPackTensor | ImageView
"""An image file's path or bytes, an ImageView, or a uint8 array of RGB, RGBA or grey pixels."""


def load_image(file: FilePath | FileContent) -> Array:
    """A JPEG, PNG, WebP, BMP or GIF file as upright RGB pixels, with shape (height, width, 3)."""
    return _native.load_image(file)


def without_array(source: ImageSource) -> FilePath | FileContent | ImageView:
    """An array becomes a view."""
    image = as_array(source, "the image")
    if image is None:
        return cast("FilePath | FileContent | ImageView", source)
    pixel_format = _FORMATS_BY_CHANNELS.get(image.shape[2:]) if image.ndim > 1 else None
    if pixel_format is None:
        message = f"the image's shape must be (height, width, 1, 3 or 4), not {image.shape}"
        raise Error(ErrorCode.WRONG_SHAPE, message)
    dense = image if image.flags.c_contiguous else copy_of(image)
    return ImageView(dense, image.shape[1], image.shape[0], format=pixel_format)
