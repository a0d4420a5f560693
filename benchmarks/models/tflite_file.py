"""Writes a Network as TensorFlow converts one: channels last, with activations fused.

SAME padding puts a stride-2 window one pixel away from where PyTorch puts it. So this file costs
what its ONNX twin costs, but gives other numbers.
"""

from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from benchmarks.models.network import Add, Conv, Dense, GlobalAverage, Layer, Network, Value


def write(network: Network, path: Path) -> None:
    writer = _Writer(network.input)
    for layer in network.layers:
        writer.add_layer(layer)
    path.write_bytes(writer.finish(network.output))


class _Writer:
    def __init__(self, network_input: Value) -> None:
        self._tensors: list[Any] = []
        self._operators: list[Any] = []
        self._buffers = [schema.BufferT()]  # The first stands for "no data".
        self._codes: list[int] = []
        self._indices: dict[Value, int] = {}
        self._input = self._activation(network_input)

    def add_layer(self, layer: Layer) -> None:
        match layer:
            case Conv():
                self._add_conv(layer)
            case Add(activation=None):
                self._add_operator("ADD", schema.AddOptionsT(), layer, self._activation(layer.skip))
            case GlobalAverage() if len(layer.y.shape) == 1:
                axes = self._constant(f"{layer.y.name}/axes", np.array([1, 2], np.int32))
                self._add_operator("MEAN", schema.ReducerOptionsT(), layer, axes)
            case Dense(activation=None):
                options = schema.FullyConnectedOptionsT()
                parameters = self._parameters(layer, axes=(0, 1))
                self._add_operator("FULLY_CONNECTED", options, layer, *parameters)
            case _:
                raise NotImplementedError(f"layer {layer.y.name} has no TFLite form here")

    def finish(self, output: Value) -> bytes:
        subgraph = schema.SubGraphT(
            name="main",
            tensors=self._tensors,
            operators=self._operators,
            inputs=[self._input],
            outputs=[self._activation(output)],
        )
        codes = [
            schema.OperatorCodeT(builtinCode=code, deprecatedBuiltinCode=min(code, 127))
            for code in self._codes
        ]
        model = schema.ModelT(
            version=3, operatorCodes=codes, subgraphs=[subgraph], buffers=self._buffers
        )
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _add_conv(self, conv: Conv) -> None:
        activations = schema.ActivationFunctionType
        common = {
            "padding": schema.Padding.SAME,
            "strideH": conv.stride,
            "strideW": conv.stride,
            "fusedActivationFunction": getattr(activations, str(conv.activation).upper()),
        }
        if conv.depthwise:
            options = schema.DepthwiseConv2DOptionsT(depthMultiplier=1, **common)
            parameters = self._parameters(conv, axes=(1, 2, 3, 0))
            self._add_operator("DEPTHWISE_CONV_2D", options, conv, *parameters)
        else:
            parameters = self._parameters(conv, axes=(0, 2, 3, 1))
            self._add_operator("CONV_2D", schema.Conv2DOptionsT(**common), conv, *parameters)

    def _add_operator(self, kind: str, options: Any, layer: Layer, *more_inputs: int) -> None:
        code = getattr(schema.BuiltinOperator, kind)
        if code not in self._codes:
            self._codes.append(code)
        options_name = type(options).__name__.removesuffix("T")
        operator = schema.OperatorT(
            opcodeIndex=self._codes.index(code),
            inputs=[self._activation(layer.x), *more_inputs],
            outputs=[self._activation(layer.y)],
            builtinOptionsType=getattr(schema.BuiltinOptions, options_name),
            builtinOptions=options,
        )
        self._operators.append(operator)

    def _parameters(self, layer: Conv | Dense, axes: tuple[int, ...]) -> list[int]:
        return [
            self._constant(f"{layer.y.name}/weights", layer.weights.transpose(axes)),
            self._constant(f"{layer.y.name}/bias", layer.bias),
        ]

    def _activation(self, value: Value) -> int:
        if value not in self._indices:
            self._indices[value] = self._tensor(value.name, (1, *value.shape), "float32", buffer=0)
        return self._indices[value]

    def _constant(self, name: str, array: NDArray[Any]) -> int:
        self._buffers.append(schema.BufferT(data=np.frombuffer(array.tobytes(), np.uint8)))
        return self._tensor(name, array.shape, array.dtype.name, buffer=len(self._buffers) - 1)

    def _tensor(self, name: str, shape: tuple[int, ...], dtype: str, buffer: int) -> int:
        kind = getattr(schema.TensorType, dtype.upper())
        self._tensors.append(schema.TensorT(name=name, shape=list(shape), type=kind, buffer=buffer))
        return len(self._tensors) - 1
