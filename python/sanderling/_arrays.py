"""NumPy arrays in the form that the extension takes and gives."""

import functools
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sanderling._errors import Error, ErrorCode

Array: TypeAlias = NDArray[Any]


@functools.cache
def dtype_named(name: str) -> np.dtype[Any]:
    """NumPy's type for the name of a C++ DType."""
    if name == "string":
        return np.dtype(object)
    if name != "bfloat16":
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError as error:
        message = "the model has bfloat16 tensors, which need `pip install ml_dtypes`"
        raise Error(ErrorCode.UNSUPPORTED, message) from error
    bfloat16: type[np.generic] = ml_dtypes.bfloat16
    return np.dtype(bfloat16)


# NumPy takes microseconds to spell a name, which is as long as a small model runs.
@functools.lru_cache(maxsize=64)
def _name_of(dtype: np.dtype[Any]) -> str:
    return dtype.name


def to_input(name: str, value: object) -> tuple[str, str, Array]:
    """The name, the type's name and the elements, copied only if they cannot be read in place."""
    if not isinstance(value, np.ndarray | np.generic):
        message = f"input {name!r} must be a NumPy array, not {type(value).__name__}"
        raise Error(ErrorCode.WRONG_TYPE, message)
    array = np.asarray(value)
    if not (array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative):
        array = copy_of(array)
    return name, _name_of(array.dtype), array


def copy_of(array: Array) -> Array:
    """A dense copy in native byte order. A broadcast view can be larger than all memory."""
    try:
        return array.astype(array.dtype.newbyteorder("="), order="C")
    except MemoryError as error:
        raise Error(ErrorCode.OUT_OF_MEMORY, str(error)) from error
