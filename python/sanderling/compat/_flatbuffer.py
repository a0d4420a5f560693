"""Reads tables of a FlatBuffer that the library has verified."""

import struct
from typing import Any

import numpy as np

from sanderling._arrays import Array
from sanderling.compat._support import text_of


class Table:
    """Fields go by number. One that is absent reads as zero, empty or None."""

    def __init__(self, data: memoryview, pointer: int = 0) -> None:
        """`pointer` is where the table's offset is stored, which for the root is the start."""
        self._data = data
        self._start = self._follow(pointer)
        self._layout = self._start - self._read("<i", self._start)

    def number(self, field: int, code: str) -> int:
        """`code` is the `struct` module's."""
        place = self._place(field)
        return self._read("<" + code, place) if place else 0

    def array(self, field: int, dtype: Any) -> Array:
        """A read-only view."""
        start, count = self._vector(field)
        return np.frombuffer(self._data, dtype, count, start)

    def text(self, field: int) -> str:
        start, count = self._vector(field)
        return text_of(self._data[start : start + count])

    def table(self, field: int) -> "Table | None":
        place = self._place(field)
        return Table(self._data, place) if place else None

    def count(self, field: int) -> int:
        return self._vector(field)[1]

    def entry(self, field: int, index: int) -> "Table":
        """One of a list of tables."""
        start, count = self._vector(field)
        return Table(self._data, start + 4 * range(count)[index])

    def tables(self, field: int) -> list["Table"]:
        return [self.entry(field, index) for index in range(self.count(field))]

    def _read(self, code: str, place: int) -> int:
        return int(struct.unpack_from(code, self._data, place)[0])

    def _follow(self, pointer: int) -> int:
        return pointer + self._read("<I", pointer)

    def _place(self, field: int) -> int:
        slot = 4 + 2 * field
        if slot >= self._read("<H", self._layout):
            return 0
        offset = self._read("<H", self._layout + slot)
        return offset and self._start + offset

    def _vector(self, field: int) -> tuple[int, int]:
        place = self._place(field)
        if not place:
            return 0, 0
        header = self._follow(place)
        return header + 4, self._read("<I", header)
