"""ONNX Runtime's OrtValue and IOBinding, for tensors on the CPU."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from sanderling._arrays import Array, name_of, require_array
from sanderling._errors import ErrorCode
from sanderling.compat._onnx_file import tensor_type
from sanderling.compat._support import CallFailed, PartialInterface
from sanderling.compat.capi import onnxruntime_pybind11_state as errors

# ONNX's numbers for the types that NumPy has.
_TYPES_BY_NUMBER = {1: "f4", 2: "u1", 3: "i1", 4: "u2", 5: "i2", 6: "i4", 7: "i8", 9: "?"}
_TYPES_BY_NUMBER |= {10: "f2", 11: "f8", 12: "u4", 13: "u8"}


class OrtValue(PartialInterface):
    """Shares the memory of the array that it is made from."""

    def __init__(self, array: object) -> None:
        self._array = require_array(array, "an OrtValue")

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Array, device_type: str = "cpu", device_id: int = 0
    ) -> Self:
        _require_cpu(device_type)
        return cls(numpy_obj)

    @classmethod
    def ortvalue_from_shape_and_type(
        cls, shape: Sequence[int], element_type: Any, device_type: str = "cpu", device_id: int = 0
    ) -> Self:
        _require_cpu(device_type)
        if isinstance(element_type, int):
            if element_type not in _TYPES_BY_NUMBER:
                message = f"NumPy has no type for ONNX's type {element_type}"
                raise errors.NotImplemented(ErrorCode.UNSUPPORTED, message)
            element_type = _TYPES_BY_NUMBER[element_type]
        return cls(np.zeros(shape, element_type))

    def numpy(self) -> Array:
        return self._array

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def data_type(self) -> str:
        return tensor_type(name_of(self._array.dtype))

    def device_name(self) -> str:
        return "cpu"

    def is_tensor(self) -> bool:
        return True

    def update_inplace(self, array: Array) -> None:
        if (array.dtype, array.shape) != (self._array.dtype, self._array.shape):
            message = (
                f"an OrtValue of {self._array.dtype}{self.shape()} "
                f"cannot hold {array.dtype}{list(array.shape)}"
            )
            raise CallFailed(ErrorCode.WRONG_SHAPE, message)
        self._array[...] = array


class IOBinding(PartialInterface):
    """The inputs and outputs of `InferenceSession.run_with_iobinding`."""

    def __init__(self) -> None:
        self._inputs: dict[str, OrtValue] = {}
        self._outputs: dict[str, OrtValue | None] = {}
        self._results: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        self._inputs[name] = OrtValue(arr_on_cpu)

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: object = None,
        shape: object = None,
        buffer_ptr: int | None = None,
    ) -> None:
        _require_cpu(device_type)
        if buffer_ptr is not None:
            message = "an address cannot be bound: use bind_ortvalue_output"
            raise errors.NotImplemented(ErrorCode.UNSUPPORTED, message)
        self._outputs[name] = None

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._outputs[name] = ortvalue

    def get_outputs(self) -> list[OrtValue]:
        return list(self._results)

    def copy_outputs_to_cpu(self) -> list[Array]:
        return [result.numpy().copy() for result in self._results]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._results = []

    def synchronize_inputs(self) -> None:
        """On the CPU there is nothing to wait for."""

    def synchronize_outputs(self) -> None:
        """On the CPU there is nothing to wait for."""

    def _store(self, arrays: Sequence[Array]) -> None:
        self._results = []
        for bound, array in zip(self._outputs.values(), arrays, strict=True):
            if bound is not None:
                bound.update_inplace(array)
            self._results.append(bound or OrtValue(array))


def _require_cpu(device_type: str) -> None:
    if device_type != "cpu":
        message = f"tensors can only be on 'cpu', not on {device_type!r}"
        raise errors.NotImplemented(ErrorCode.UNSUPPORTED, message)
