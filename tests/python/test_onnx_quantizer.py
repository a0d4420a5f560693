"""A network of everyday blocks, as ONNX Runtime's own quantiser writes it."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnxruntime import quantization

from onnx_models import Input, build
from oracles import assert_agrees, assert_agrees_with_home, run_onnxruntime, seeded

X = seeded((1, 3, 16, 16))


def network():
    nodes = []
    tensors = {"x": Input(X)}

    def add(kind, *operands, **attributes):
        names = []
        for operand in operands:
            names.append(operand if isinstance(operand, str) else f"w{len(tensors)}")
            if not isinstance(operand, str):
                tensors[names[-1]] = operand
        nodes.append(helper.make_node(kind, names, [f"t{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def weights(*shape):
        return seeded(shape, seed=len(tensors)) / np.float32(2 * np.prod(shape[1:]) ** 0.5)

    def conv(x, *shape, **attributes):
        return add("Conv", x, weights(*shape), weights(shape[0]), **attributes)

    stem = add("Relu", conv("x", 8, 3, 3, 3, pads=[1] * 4))
    stem = add("MaxPool", stem, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1)
    x = add("BatchNormalization", stem, weights(8), weights(8), weights(8), abs(weights(8)) + 1)
    x = add("Clip", conv(x, 8, 1, 3, 3, group=8, pads=[1] * 4), np.float32(0), np.float32(6))
    x = add("Mul", x, add("Sigmoid", conv(add("GlobalAveragePool", x), 8, 8, 1, 1)))
    x = add("Concat", add("Add", x, stem), add("HardSwish", conv(x, 4, 8, 1, 1)), axis=1)
    x = add("AveragePool", add("LeakyRelu", x), kernel_shape=[2, 2], strides=[2, 2])
    x = add("Gemm", add("Flatten", x), weights(10, 192), weights(10), transB=1)
    model = build(nodes, tensors, [])
    model.graph.output.append(helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, 10]))
    return model


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.batches = iter([{"x": X}])

    def get_next(self):
        return next(self.batches, None)


def test_float():
    model = network().SerializeToString()
    assert_agrees(model, [X], run_onnxruntime(model, [X]))


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(
    ("form", "activations"), [("QDQ", "QInt8"), ("QDQ", "QUInt8"), ("QOperator", "QUInt8")]
)
def test_quantized(tmp_path, form, activations, per_channel):
    path = tmp_path / "quantized.onnx"
    onnx.save(network(), tmp_path / "float.onnx")
    quantization.quantize_static(
        tmp_path / "float.onnx",
        path,
        Calibration(),
        quant_format=quantization.QuantFormat[form],
        activation_type=quantization.QuantType[activations],
        per_channel=per_channel,
    )
    assert_agrees_with_home(path, X)


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("weights", ["QInt8", "QUInt8"])
def test_dynamic(tmp_path, weights, per_channel):
    path = tmp_path / "quantized.onnx"
    quantization.quantize_dynamic(
        network(), path, weight_type=quantization.QuantType[weights], per_channel=per_channel
    )
    assert {"ConvInteger", "MatMulInteger"} <= {each.op_type for each in onnx.load(path).graph.node}
    assert_agrees_with_home(path, X)


@pytest.mark.parametrize(("activations", "weights"), [("QUInt16", "QInt8"), ("QUInt8", "QInt4")])
def test_other_widths(tmp_path, activations, weights):
    path = tmp_path / "quantized.onnx"
    onnx.save(network(), tmp_path / "float.onnx")
    quantization.quantize_static(
        tmp_path / "float.onnx",
        path,
        Calibration(),
        activation_type=quantization.QuantType[activations],
        weight_type=quantization.QuantType[weights],
        per_channel=True,
    )
    assert_agrees_with_home(path, X)


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("weights", ["QInt8", "QUInt8"])
def test_dynamic_lstm(tmp_path, weights, per_channel):
    path, x = tmp_path / "quantized.onnx", seeded((6, 2, 12))
    shapes = {"w": (2, 80, 12), "r": (2, 80, 20), "b": (2, 160)}
    tensors = {"x": Input(x)} | {name: seeded(shape) / 12 for name, shape in shapes.items()}
    node = helper.make_node("LSTM", list(tensors), ["y"], hidden_size=20, direction="bidirectional")
    model = build([node], tensors, [])
    model.graph.output.append(helper.make_tensor_value_info("y", TensorProto.FLOAT, [6, 2, 2, 20]))
    quantization.quantize_dynamic(
        model,
        path,
        weight_type=quantization.QuantType[weights],
        per_channel=per_channel,
        reduce_range=True,  # ONNX Runtime's sums then cannot saturate.
    )
    assert [each.op_type for each in onnx.load(path).graph.node] == ["DynamicQuantizeLSTM"]
    assert_agrees_with_home(path, x)
