"""Graphs with any number of tiny operators, written in each format."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema


@dataclass
class Node:
    """It gives float32."""

    kind: Literal["input", "constant", "tanh", "add", "transpose", "join"]
    operands: tuple[int, ...] = ()
    shape: tuple[int, ...] = (2, 2)


Graph = list[Node]
"""A node's number is its place. The first is the input, and the last the output."""
Files = tuple[bytes, bytes]
"""A model, and its weights if the format keeps them apart."""


def chain(count: int) -> Graph:
    return [Node("input"), *(Node("tanh", (index,)) for index in range(count))]


def fan_out(count: int) -> Graph:
    """Every operator reads the input, and the last joins them all."""
    branches = [Node("tanh", (0,)) for _ in range(count - 1)]
    return [Node("input"), *branches, Node("join", tuple(range(1, count)), (2 * count - 2, 2))]


def constants(count: int) -> Graph:
    """A chain of additions, each of a constant of its own."""
    graph = [Node("input")]
    for _ in range(count):
        graph += [Node("constant"), Node("add", (len(graph) - 1, len(graph)))]
    return graph


def transposes(count: int) -> Graph:
    """Residual blocks between transposes, which the optimiser moves and cancels."""
    graph = [Node("input")]
    for start in range(0, count, 4):
        graph += [Node("transpose", (start,)), Node("tanh", (start + 1,))]
        graph += [Node("add", (start + 1, start + 2)), Node("transpose", (start + 3,))]
    return graph


def _values(index: int) -> bytes:
    return np.full(4, index, np.float32).tobytes()


def to_onnx(graph: Graph) -> Files:
    kinds = {"tanh": "Tanh", "add": "Add", "transpose": "Transpose", "join": "Concat"}
    float32 = onnx.TensorProto.FLOAT
    model = onnx.ModelProto(ir_version=10, opset_import=[onnx.helper.make_opsetid("", 18)])
    for index, node in enumerate(graph):
        name = f"t{index}"
        if node.kind == "input":
            model.graph.input.append(onnx.helper.make_tensor_value_info(name, float32, node.shape))
        elif node.kind == "constant":
            model.graph.initializer.add(
                name=name, data_type=float32, dims=node.shape, raw_data=_values(index)
            )
        else:
            inputs = [f"t{each}" for each in node.operands]
            added = model.graph.node.add(op_type=kinds[node.kind], input=inputs, output=[name])
            if node.kind == "join":
                added.attribute.append(onnx.helper.make_attribute("axis", 0))
    model.graph.output.add(name=f"t{len(graph) - 1}")
    return model.SerializeToString(), b""


def to_tflite(graph: Graph) -> Files:
    builder = flatbuffers.Builder()

    def table(offsets: dict[int, int], numbers: dict[int, int]) -> int:
        """By the schema's slots. A small number of any width reads as a little-endian int32."""
        builder.StartObject(max([0, *offsets, *numbers]) + 1)
        for slot, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        for slot, number in numbers.items():
            builder.PrependInt32Slot(slot, number, 0)
        return int(builder.EndObject())

    def tables(offsets: list[int]) -> int:
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return int(builder.EndVector())

    def integers(*values: int) -> int:
        return int(builder.CreateNumpyVector(np.array(values, np.int32)))

    def buffer(data: bytes) -> int:
        buffers.append(table({0: builder.CreateByteVector(data)}, {}))
        return len(buffers) - 1

    known = schema.BuiltinOperator
    codes = {"tanh": known.TANH, "add": known.ADD, "transpose": known.TRANSPOSE}
    codes["join"] = known.CONCATENATION
    buffers, tensors, operators = [table({}, {})], [], []
    for index, node in enumerate(graph):
        shape = integers(*node.shape)
        data = buffer(_values(index)) if node.kind == "constant" else 0
        tensors.append(table({0: shape, 3: builder.CreateString(f"t{index}")}, {2: data}))
        if node.operands:
            order = [len(graph)] if node.kind == "transpose" else []
            ports = {1: integers(*node.operands, *order), 2: integers(index)}
            operators.append(table(ports, {0: list(codes).index(node.kind)}))
    swap = buffer(np.array([1, 0], np.int32).tobytes())
    tensors.append(table({0: integers(2)}, {1: schema.TensorType.INT32, 2: swap}))
    ends = {1: integers(0), 2: integers(len(graph) - 1)}
    subgraph = table({0: tables(tensors), **ends, 3: tables(operators)}, {})
    kinds = tables([table({}, {0: code, 3: code}) for code in codes.values()])
    root = table({1: kinds, 2: tables([subgraph]), 4: tables(buffers)}, {0: 3})
    builder.Finish(root, file_identifier=b"TFL3")
    return bytes(builder.Output()), b""


def to_openvino(graph: Graph) -> Files:
    layers: list[str] = []
    edges: list[str] = []

    def add(
        kind: str, data: str, operands: list[int], shape: Sequence[int], precision: str
    ) -> None:
        number, dims = len(layers), "".join(f"<dim>{size}</dim>" for size in shape)
        inputs = "".join(f'<port id="{port + 1}"/>' for port in range(len(operands)))
        output = f'<output><port id="0" precision="{precision}">{dims}</port></output>'
        layers.append(
            f'<layer id="{number}" name="t{number}" type="{kind}" version="opset1"><data {data}/>'
            f"<input>{inputs}</input>{'' if kind == 'Result' else output}</layer>"
        )
        edges.extend(
            f'<edge from-layer="{source}" from-port="0" to-layer="{number}" to-port="{port + 1}"/>'
            for port, source in enumerate(operands)
        )

    kinds = {"input": "Parameter", "constant": "Const", "tanh": "Tanh", "add": "Add"}
    kinds |= {"transpose": "Transpose", "join": "Concat"}
    weights = bytearray(np.array([1, 0], np.int64).tobytes())
    for index, node in enumerate(graph):
        sizes = ",".join(map(str, node.shape))
        data = 'axis="0"' if node.operands else f'shape="{sizes}" element_type="f32"'
        if node.kind == "constant":
            data += f' offset="{len(weights)}" size="16"'
            weights += _values(index)
        order = [len(graph)] if node.kind == "transpose" else []
        add(kinds[node.kind], data, [*node.operands, *order], node.shape, "FP32")
    add("Const", 'shape="2" element_type="i64" offset="0" size="16"', [], [2], "I64")
    add("Result", "", [len(graph) - 1], [], "")
    body = f"<layers>{''.join(layers)}</layers><edges>{''.join(edges)}</edges>"
    return f'<?xml version="1.0"?><net name="n" version="11">{body}</net>'.encode(), bytes(weights)


def to_coreml(graph: Graph) -> Files:
    """An ML Program."""
    logging.getLogger("coremltools").setLevel(logging.ERROR)
    mil = import_module("coremltools.proto.MIL_pb2")
    model = import_module("coremltools.proto.Model_pb2").Model(specificationVersion=6)

    def declare(value: Any, shape: Sequence[int], data_type: int = mil.FLOAT32) -> Any:
        tensor = value.type.tensorType
        tensor.dataType, tensor.rank = data_type, len(shape)
        for size in shape:
            tensor.dimensions.add().constant.size = size
        return value

    def give(operation: Any, name: str, shape: Sequence[int], values: list[int]) -> None:
        value = declare(operation.inputs[name].arguments.add().value, shape, mil.INT32)
        value.immediateValue.tensor.ints.values.extend(values)

    for ports, index in [(model.description.input, 0), (model.description.output, len(graph) - 1)]:
        array = ports.add(name=f"t{index}").type.multiArrayType
        array.dataType = array.FLOAT32
        array.shape.extend(graph[index].shape)
    function = model.mlProgram.functions["main"]
    function.opset = "CoreML5"
    declare(function.inputs.add(name="t0"), graph[0].shape)
    block = function.block_specializations["CoreML5"]
    block.outputs.append(f"t{len(graph) - 1}")
    for index, node in list(enumerate(graph))[1:]:
        kind = {"constant": "const", "join": "concat"}.get(node.kind, node.kind)
        operation = block.operations.add(type=kind)
        declare(operation.outputs.add(name=f"t{index}"), node.shape)
        for place, operand in enumerate(node.operands):
            name = "values" if node.kind == "join" else "xy"[place]
            operation.inputs[name].arguments.add(name=f"t{operand}")
        if node.kind == "constant":
            value = declare(operation.attributes["val"], node.shape)
            value.immediateValue.tensor.floats.values.extend([index] * 4)
        elif node.kind == "transpose":
            give(operation, "perm", [2], [1, 0])
        elif node.kind == "join":
            give(operation, "axis", [], [0])
    return model.SerializeToString(), b""


SHAPES: dict[str, Callable[[int], Graph]] = {
    "Chain": chain,
    "Fan-out": fan_out,
    "Constants": constants,
    "Transposes": transposes,
}
WRITERS: dict[str, Callable[[Graph], Files]] = {
    "TFLite": to_tflite,
    "ONNX": to_onnx,
    "OpenVINO IR": to_openvino,
    "Core ML": to_coreml,
}
