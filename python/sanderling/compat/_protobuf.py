"""Protobuf's wire format, as far as an ONNX file's declarations need it."""

from collections.abc import Iterator

from sanderling.compat._support import text_of

_VARINT, _BYTES = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


class Message:
    """Fields go by number, and point into the file. Damage raises ValueError."""

    def __init__(self, data: memoryview) -> None:
        self.data = data
        self._fields: dict[int, list[int | memoryview]] = {}
        for field, value, _ in _scan(data):
            self._fields.setdefault(field, []).append(value)

    def __contains__(self, field: int) -> bool:
        return field in self._fields

    def number(self, field: int, default: int = 0) -> int:
        return (self.numbers(field) or [default])[-1]

    def numbers(self, field: int) -> list[int]:
        """Signed, and packed or not."""
        found = []
        for value in self._fields.get(field, ()):
            if isinstance(value, int):
                found.append(value)
                continue
            place = 0
            while place < len(value):
                number, place = _read_varint(value, place)
                found.append(number)
        return [number - (number >> 63 << 64) for number in found]

    def text(self, field: int) -> str:
        return (self.texts(field) or [""])[-1]

    def texts(self, field: int) -> list[str]:
        return [text_of(chunk) for chunk in self._chunks(field)]

    def message(self, field: int) -> "Message":
        """Empty if it is absent. One that is given in parts is merged."""
        chunks = self._chunks(field)
        return Message(chunks[0] if len(chunks) == 1 else memoryview(b"".join(chunks)))

    def messages(self, field: int) -> Iterator["Message"]:
        return map(Message, self._chunks(field))

    def without(self, *fields: int) -> bytes:
        """The encoding of all its other fields."""
        return b"".join(whole for field, _, whole in _scan(self.data) if field not in fields)

    def _chunks(self, field: int) -> list[memoryview]:
        return [value for value in self._fields.get(field, ()) if not isinstance(value, int)]


def encode(field: int, *values: int | str | bytes | memoryview) -> bytes:
    """The field, once for each value."""
    parts: list[bytes | memoryview] = []
    for value in values:
        if isinstance(value, int):
            parts += _varint(field << 3 | _VARINT), _varint(value % 2**64)
        else:
            data = value.encode("utf-8", "surrogateescape") if isinstance(value, str) else value
            parts += _varint(field << 3 | _BYTES), _varint(len(data)), data
    return b"".join(parts)


def _scan(data: memoryview) -> Iterator[tuple[int, int | memoryview, memoryview]]:
    """Each field's number, value and whole encoding."""
    place = 0
    while place < len(data):
        start = place
        key, place = _read_varint(data, place)
        value: int | memoryview
        if key & 7 == _VARINT:
            value, place = _read_varint(data, place)
        else:
            size = _FIXED_SIZES.get(key & 7)
            if key & 7 == _BYTES:
                size, place = _read_varint(data, place)
            if size is None or size > len(data) - place:
                raise ValueError("a field is damaged or cut short")
            value, place = data[place : place + size], place + size
        if key >> 3 == 0:
            raise ValueError("a field has no number")
        yield key >> 3, value, data[start:place]


def _read_varint(data: memoryview, place: int) -> tuple[int, int]:
    number = 0
    for count, byte in enumerate(data[place : place + 10]):
        number |= (byte & 127) << 7 * count
        if byte < 128:
            return number % 2**64, place + count + 1
    raise ValueError("a number is damaged or cut short")


def _varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 127:
        encoded.append(number & 127 | 128)
        number >>= 7
    return bytes([*encoded, number])
