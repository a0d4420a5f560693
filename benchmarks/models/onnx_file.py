"""Writes a Network as PyTorch exports one: channels first, with each activation a node."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime import quantization

from benchmarks.models.network import (
    Activation,
    Add,
    Conv,
    Dense,
    GlobalAverage,
    Layer,
    MaxPool,
    Network,
    Scale,
    Value,
)


def write(network: Network, path: Path) -> None:
    nodes = [node for layer in network.layers for node in _nodes(layer)]
    for node in nodes:
        node.name = f"/{node.output[0]}/{node.op_type}"
    parameters = [
        numpy_helper.from_array(array, f"{layer.y.name}.{role}")
        for layer in network.layers
        if isinstance(layer, Conv | Dense)
        for role, array in [("weight", layer.weights), ("bias", layer.bias)]
    ]
    inputs, outputs = [_declare(network.input)], [_declare(network.output)]
    graph = helper.make_graph(nodes, "main_graph", inputs, outputs, parameters)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, path)


def quantize(source: Path, path: Path) -> None:
    """QDQ form, with uint8 activations and per-channel int8 weights: the peers' fastest on x86."""
    quantization.quant_pre_process(source, path, skip_symbolic_shape=True)
    quantization.quantize_static(
        path,
        path,
        _Calibration(source),
        quant_format=quantization.QuantFormat.QDQ,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
        per_channel=True,
    )


class _Calibration:
    """A few inputs like the benchmark's own, for ONNX Runtime's quantiser."""

    def __init__(self, model: Path) -> None:
        declared = onnx.load(model).graph.input[0]
        shape = [dim.dim_value for dim in declared.type.tensor_type.shape.dim]
        random = np.random.default_rng(1)
        self._inputs = ({declared.name: random.random(shape, np.float32)} for _ in range(4))

    def get_next(self) -> object:
        return next(self._inputs, None)


def _declare(value: Value) -> onnx.ValueInfoProto:
    shape = [1, value.channels, *value.shape[:-1]]
    return helper.make_tensor_value_info(value.name, onnx.TensorProto.FLOAT, shape)


def _nodes(layer: Layer) -> Iterator[onnx.NodeProto]:
    x, name = layer.x.name, layer.y.name
    activation = layer.activation if isinstance(layer, Conv | Add | Dense) else None
    y = f"{name}.linear" if activation else name
    parameters = [f"{name}.weight", f"{name}.bias"]
    match layer:
        case Conv():
            group = layer.x.channels if layer.depthwise else 1
            window = _window(layer.weights.shape[-1], layer.stride)
            yield helper.make_node("Conv", [x, *parameters], [y], group=group, **window)
        case Add():
            yield helper.make_node("Add", [layer.skip.name, x], [y])
        case Scale():
            yield helper.make_node("Mul", [layer.gates.name, x], [y])
        case MaxPool():
            yield helper.make_node("MaxPool", [x], [y], **_window(3, 2))
        case GlobalAverage() if len(layer.y.shape) > 1:
            yield helper.make_node("GlobalAveragePool", [x], [y])
        case GlobalAverage():
            yield helper.make_node("GlobalAveragePool", [x], [f"{y}.pooled"])
            yield helper.make_node("Flatten", [f"{y}.pooled"], [y], axis=1)
        case Dense():
            yield helper.make_node("Gemm", [x, *parameters], [y], alpha=1.0, beta=1.0, transB=1)
    yield from _activation_nodes(activation, y, name)


def _window(size: int, stride: int) -> dict[str, Any]:
    return {
        "dilations": [1, 1],
        "kernel_shape": [size] * 2,
        "pads": [size // 2] * 4,
        "strides": [stride] * 2,
    }


def _activation_nodes(activation: Activation, x: str, y: str) -> Iterator[onnx.NodeProto]:
    match activation:
        case "relu":
            yield helper.make_node("Relu", [x], [y])
        case "relu6":
            for name, bound in [(f"{y}.min", 0), (f"{y}.max", 6)]:
                value = numpy_helper.from_array(np.array(bound, np.float32))
                yield helper.make_node("Constant", [], [name], value=value)
            yield helper.make_node("Clip", [x, f"{y}.min", f"{y}.max"], [y])
        case "sigmoid":
            yield helper.make_node("Sigmoid", [x], [y])
        case "swish":
            yield helper.make_node("Sigmoid", [x], [f"{y}.gate"])
            yield helper.make_node("Mul", [x, f"{y}.gate"], [y])
        case "hard_sigmoid":
            yield helper.make_node("HardSigmoid", [x], [y], alpha=1 / 6)
        case "hard_swish":
            yield helper.make_node("HardSwish", [x], [y])
