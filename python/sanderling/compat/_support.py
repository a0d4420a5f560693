"""What both stand-ins need."""

import mmap
import os
from pathlib import Path
from typing import TYPE_CHECKING

from sanderling._arrays import FileContent, FilePath
from sanderling._errors import Error


class BadValue(Error, ValueError):
    """Raised where the other runtime raises ValueError."""


class CallFailed(Error, RuntimeError):
    """Raised where the other runtime raises RuntimeError."""


class ModelRefused(BadValue, CallFailed):
    """LiteRT raises ValueError for a builtin operator that it lacks, or else RuntimeError."""


class PartialInterface:
    """Explains the attributes that the other runtime's class has, and this one has not."""

    __slots__ = ()

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            raise AttributeError(f"sanderling.compat's {type(self).__name__} has no {name!r}")


def content_of(source: FilePath | FileContent) -> memoryview:
    """A file is mapped, so that its weights are not read."""
    if not isinstance(source, str | os.PathLike):
        return memoryview(bytes(source))
    with Path(source).open("rb") as file:
        if os.fstat(file.fileno()).st_size == 0:
            return memoryview(b"")
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def text_of(encoded: memoryview) -> str:
    return str(encoded, "utf-8", "surrogateescape")
