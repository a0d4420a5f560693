"""NumPy arrays in the form that the extension takes and gives."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sanderling import _native
from sanderling._errors import Error, ErrorCode
from sanderling._model_info import Signature


class DLPackTensor(Protocol):
    """Another library's array, such as PyTorch's or JAX's."""

    def __dlpack__(self) -> object: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...


Array: TypeAlias = NDArray[Any]
FilePath: TypeAlias = str | os.PathLike[str]
FileContent: TypeAlias = bytes | bytearray | memoryview
Value: TypeAlias = Array | DLPackTensor | np.generic | bytes | FilePath
"""A tensor as a caller gives it. A str, bytes or path is one string."""
Packed: TypeAlias = tuple[str, Sequence[int], Any]
"""The type's name, the shape, and the elements: contiguous memory, or a list of strings."""

_STRING_KINDS = "OUST"
_NARROW_PREFIXES = ("bfloat", "float8_", "float4_", "int4", "uint4", "int2", "uint2")
# By DLPack's device type. Memory that is pinned for a GPU is the processor's own.
_HOST_DEVICES = (1, 3, 11)
_DEVICE_NAMES = {2: "CUDA", 4: "OpenCL", 7: "Vulkan", 8: "Metal", 10: "ROCm", 14: "oneAPI"}
# By DLPack's type code.
_DLPACK_NARROW_TYPES = {
    4: "bfloat16",
    10: "float8_e4m3fn",
    11: "float8_e4m3fnuz",
    12: "float8_e5m2",
    13: "float8_e5m2fnuz",
    14: "float8_e8m0fnu",
}


@functools.cache
def dtype_named(name: str) -> np.dtype[Any]:
    """NumPy's type for the name of a C++ DType."""
    if name == "string":
        return np.dtype(object)
    if not name.startswith(_NARROW_PREFIXES):
        return np.dtype(name)
    try:
        import ml_dtypes

        narrow: type[np.generic] = getattr(ml_dtypes, name)
    except (ImportError, AttributeError) as error:
        message = f"the model has {name} tensors, which need `pip install --upgrade ml_dtypes`"
        raise Error(ErrorCode.UNSUPPORTED, message) from error
    return np.dtype(narrow)


# NumPy takes microseconds to spell a name, which is as long as a small model runs.
@functools.lru_cache(maxsize=64)
def name_of(dtype: np.dtype[Any]) -> str:
    """The name of the C++ DType, if there is one."""
    return "string" if dtype.kind in _STRING_KINDS else dtype.name


def is_dense(array: Array) -> bool:
    """Whether the runtime can use the array's memory."""
    dtype = array.dtype
    return array.flags.c_contiguous and dtype.isnative and dtype.kind not in _STRING_KINDS


def copy_of(array: Array) -> Array:
    """A dense copy in native byte order. A broadcast view can be larger than all memory."""
    try:
        return array.astype(array.dtype.newbyteorder("="), order="C")
    except MemoryError as error:
        raise Error(ErrorCode.OUT_OF_MEMORY, str(error)) from error


def as_array(value: Any, what: str) -> Array | None:
    """A NumPy array, or a view of a DLPack tensor's memory. None for anything else."""
    if isinstance(value, np.ndarray):
        return value
    if not hasattr(value, "__dlpack__"):
        return None
    try:
        kind, number = value.__dlpack_device__()
        if kind in _HOST_DEVICES:
            return _view_dlpack(value)
    except (AttributeError, BufferError, RuntimeError, TypeError, ValueError) as error:
        message = f"{what} cannot be read through DLPack: {error}"
        raise Error(ErrorCode.WRONG_TYPE, message) from error
    device = _DEVICE_NAMES.get(kind, f"DLPack type {int(kind)}")
    message = f"{what} is on another device ({device}, number {number}): copy it to the CPU first"
    raise Error(ErrorCode.UNSUPPORTED, message)


def require_array(value: object, what: str) -> Array:
    array = as_array(value, what)
    if array is None:
        message = f"{what} must be a NumPy array or a DLPack tensor, not {type(value).__name__}"
        raise Error(ErrorCode.WRONG_TYPE, message)
    return array


def _view_dlpack(tensor: Any) -> Array:
    # PyTorch can negate a view lazily, and then exports its elements without their sign.
    if hasattr(tensor, "is_neg") and tensor.is_neg():
        raise BufferError("it is negated lazily, so call resolve_neg() first")
    try:
        return np.from_dlpack(tensor)
    except (BufferError, RuntimeError):
        found = _native.dlpack_bits(tensor)
        if found is None or found[0] not in _DLPACK_NARROW_TYPES:
            raise
    code, bits = found
    return bits.view(dtype_named(_DLPACK_NARROW_TYPES[code]))


def pack(value: object, role: str, name: object) -> Packed:
    """Copies the elements only if they cannot be read in place. The rest is for messages."""
    if isinstance(value, np.ndarray):
        array = np.asarray(value)
    elif isinstance(value, str | bytes | os.PathLike):
        return "string", (), [_encode(value, role, name)]
    elif isinstance(value, np.generic):
        array = np.asarray(value)
    else:
        array = require_array(value, f"{role} {name!r}")
    type_name = name_of(array.dtype)
    if type_name == "string":
        return type_name, array.shape, [_encode(text, role, name) for text in array.flat]
    return type_name, array.shape, array if is_dense(array) else copy_of(array)


def pack_inputs(inputs: object, signature: Callable[[], Signature]) -> dict[str, Packed]:
    """A lone string takes its input's rank, since models declare a path as [] or as [1]."""
    if not isinstance(inputs, dict | Mapping):
        message = f"inputs must be a mapping from names to arrays, not {type(inputs).__name__}"
        raise Error(ErrorCode.INVALID_ARGUMENT, message)
    packed: dict[str, Packed] = {}
    for name, value in inputs.items():
        type_name, shape, elements = pack(value, "input", name)
        if type_name == "string" and not shape:
            declared = next((info.shape for info in signature().inputs if info.name == name), ())
            shape = (1,) * len(declared or ())
        packed[name] = type_name, shape, elements
    return packed


def unpack(packed: Packed) -> Array:
    type_name, shape, elements = packed
    if type_name == "string":
        return np.array(elements, object).reshape(shape)
    return np.ndarray(shape, dtype_named(type_name), elements)


def unpack_read_only(packed: Packed) -> Array:
    array = unpack(packed)
    array.flags.writeable = False
    return array


def _encode(text: object, role: str, name: object) -> bytes:
    if isinstance(text, bytes):
        return bytes(text)
    if isinstance(text, os.PathLike):
        return os.fsencode(text)
    if not isinstance(text, str):
        message = f"{role} {name!r} is an object array of {type(text).__name__}, not of strings"
        raise Error(ErrorCode.WRONG_TYPE, message)
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError as error:
        raise Error(ErrorCode.INVALID_ARGUMENT, f"{role} {name!r}: {error}") from error
