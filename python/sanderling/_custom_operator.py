"""Operators that the caller implements. These mirror <sanderling/custom_operator.h>."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from sanderling import _native
from sanderling._arrays import (
    Array,
    Packed,
    Value,
    dtype_named,
    name_of,
    pack,
    unpack,
    unpack_read_only,
)
from sanderling._errors import Error, ErrorCode
from sanderling._model_info import Quantization

_PackedNode: TypeAlias = tuple[str, dict[str, Any], bytes, list[Any], list[Any]]
_PackedType: TypeAlias = tuple[str, list[int]]


class TensorType(NamedTuple):
    """A tensor without its elements."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class OperatorNode:
    """One use of a custom operator in a model."""

    name: str
    attributes: dict[str, Any]
    """An ONNX node's attributes, or a TFLite operator's options if they are a FlexBuffer map."""
    options: bytes
    """A TFLite operator's options, as the file has them."""
    input_quantization: list[Quantization | None]
    """The arrays hold stored integers. These say, for each, what they stand for."""
    output_quantization: list[Quantization | None]


@dataclass(frozen=True, kw_only=True)
class OperatorCall:
    """One run of a custom operator."""

    node: OperatorNode
    inputs: list[Array]
    """Read-only. An operand that the node leaves out is empty."""
    outputs: list[Array]
    """Zeros, of the types that the shape rule gave."""
    cancelled: Callable[[], bool]
    """Whether the run must stop. A long operator asks every so often, and returns if so."""


@dataclass(frozen=True)
class CustomOperator:
    """An operator for `load`. Several Sessions may call both functions at once.

    What they raise becomes the `__cause__` of an Error with the code `operator_failed`.
    """

    shape_rule: Callable[
        [OperatorNode, list[TensorType]], Sequence[tuple[DTypeLike, Sequence[int]]]
    ]
    """Gives each output's (dtype, shape). It is called before each run, and once at load, with 1
    for any dynamic size."""
    run: Callable[[OperatorCall], Value | Sequence[Value] | None]
    """Returns the outputs, or fills `call.outputs` and returns None."""

    def __post_init__(self) -> None:
        if not (callable(self.shape_rule) and callable(self.run)):
            message = "a custom operator's shape_rule and run must be functions"
            raise Error(ErrorCode.INVALID_ARGUMENT, message)

    def _apply_shape_rule(self, node: _PackedNode, inputs: list[_PackedType]) -> list[_PackedType]:
        types = [TensorType(dtype_named(name), tuple(shape)) for name, shape in inputs]
        return [
            (name_of(np.dtype(dtype)), np.array([*map(operator.index, shape)], np.int64).tolist())
            for dtype, shape in self.shape_rule(_unpack_node(node), types)
        ]

    def _apply_run(
        self,
        node: _PackedNode,
        inputs: list[Packed],
        outputs: list[Packed],
        cancellation: _native.Cancellation,
    ) -> list[Packed]:
        call = OperatorCall(
            node=_unpack_node(node),
            inputs=[unpack_read_only(tensor) for tensor in inputs],
            outputs=[unpack(tensor) for tensor in outputs],
            cancelled=cancellation.requested,
        )
        returned = self.run(call)
        given = call.outputs if returned is None else returned
        results = given if isinstance(given, list | tuple) else [given]
        if len(results) != len(outputs):
            raise ValueError(f"it gave {len(results)} outputs, but its shape rule {len(outputs)}")
        return [pack(result, "output", index) for index, result in enumerate(results)]


def _unpack_node(node: _PackedNode) -> OperatorNode:
    name, attributes, options, inputs, outputs = node
    return OperatorNode(
        name=name,
        attributes={
            key: unpack_read_only(value) if isinstance(value, tuple) else value
            for key, value in attributes.items()
        },
        options=options,
        input_quantization=[fields and _unpack_quantization(*fields) for fields in inputs],
        output_quantization=[fields and _unpack_quantization(*fields) for fields in outputs],
    )


def _unpack_quantization(
    scales: list[float], zero_points: list[int], axis: int, block_size: int
) -> Quantization:
    return Quantization(scales=scales, zero_points=zero_points, axis=axis, block_size=block_size)
