"""Sanderling as an `onnx.backend`, the interface that ONNX's own test suite drives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend.base import Backend, BackendRep

import sanderling as sl


def to_array(value: Any) -> Any:
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return np.asarray(value)


class PreparedModel(BackendRep):
    def __init__(self, model: sl.Model) -> None:
        self._signature = model.signature()
        self._session = model.session()

    def run(self, inputs: Sequence[Any], **kwargs: Any) -> tuple[Any, ...]:
        """Takes and gives arrays in the order of the graph."""
        names = [each.name for each in self._signature.inputs]
        results = self._session.run(dict(zip(names, map(to_array, inputs), strict=True)))
        return tuple(results[each.name] for each in self._signature.outputs)


class SanderlingBackend(Backend):
    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        """`kwargs` are options of `sanderling.load`."""
        return PreparedModel(sl.load(model.SerializeToString(), device=device.lower(), **kwargs))

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device == "CPU"
