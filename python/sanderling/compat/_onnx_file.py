"""What an ONNX file declares and the format-neutral Model does not keep.

The field numbers are those of ONNX's ModelProto, GraphProto, ValueInfoProto and TypeProto.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from sanderling._arrays import name_of
from sanderling._model_info import TensorInfo
from sanderling.compat._protobuf import Message

Dimension = int | str | None

MODEL_GRAPH = 7
GRAPH_NODE, GRAPH_NAME, GRAPH_INPUT, GRAPH_OUTPUT = 1, 2, 11, 12
PORT_NAME, PORT_TYPE = 1, 2
TYPE_TENSOR, TYPE_SEQUENCE = 1, 4

_NO_VERSION = 2**63 - 1
_ONNX_NAMES = {
    "float32": "float",
    "float64": "double",
    "float8_e4m3fn": "float8e4m3fn",
    "float8_e4m3fnuz": "float8e4m3fnuz",
    "float8_e5m2": "float8e5m2",
    "float8_e5m2fnuz": "float8e5m2fnuz",
    "float8_e8m0fnu": "float8e8m0",
    "float4_e2m1fn": "float4e2m1",
}


@dataclass(frozen=True)
class NodeArg:
    """An input or an output."""

    name: str
    type: str
    """Such as "tensor(float)"."""
    shape: list[Dimension]
    """A dynamic dimension is its name, or None. Empty too if the rank is not known."""


@dataclass(frozen=True, kw_only=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


def read_metadata(model: Message, graph: Message) -> ModelMetadata:
    return ModelMetadata(
        producer_name=model.text(2),
        graph_name=graph.text(GRAPH_NAME),
        domain=model.text(4),
        description=model.text(6),
        graph_description=graph.text(10),
        version=model.number(5, _NO_VERSION),
        custom_metadata_map={entry.text(1): entry.text(2) for entry in model.messages(14)},
    )


def declared_shape(port: Message) -> list[Dimension] | None:
    tensor = port.message(PORT_TYPE).message(TYPE_TENSOR)
    if 2 not in tensor:
        return None
    return [
        size if (size := dimension.number(1, -1)) >= 0 else dimension.text(2) or None
        for dimension in tensor.message(2).messages(1)
    ]


def tensor_type(dtype_name: str) -> str:
    return f"tensor({_ONNX_NAMES.get(dtype_name, dtype_name)})"


def describe(
    info: TensorInfo, declared: list[Dimension] | None, sizes: Mapping[str, int]
) -> NodeArg:
    """The declared shape, with each size that the Model or `sizes` knows filled in."""
    known = info.shape
    if known is None:
        known = (-1,) * len(declared or ())
    if declared is None or len(declared) != len(known):
        declared = [None] * len(known)
    shape = [
        size if size >= 0 else sizes.get(given, given) if isinstance(given, str) else given
        for size, given in zip(known, declared, strict=True)
    ]
    return NodeArg(info.name, tensor_type(name_of(info.dtype)), shape)
