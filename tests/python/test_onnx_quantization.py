"""Quantisation in ONNX beyond constant 8-bit parameters, beside ONNX Runtime."""

from itertools import product

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

import sanderling as sl
from onnx_models import Input, build, single
from oracles import assert_agrees, run_onnxruntime, seeded

f32, u8, i8 = np.float32, np.uint8, np.int8


def check(kind, *operands, steps=0, **attributes):
    model = single(kind, *operands, **attributes)
    inputs = [each.array for each in operands if isinstance(each, Input)]
    assert_agrees(model, inputs, run_onnxruntime(model, inputs), steps=steps)


def scales(*shape):
    return np.asarray(np.abs(seeded(shape, seed=3)) / 100 + 0.01, f32)


def codes(shape, dtype, seed=0):
    limits = ml_dtypes.iinfo(dtype)
    values = np.random.default_rng(seed).integers(limits.min, limits.max, shape, endpoint=True)
    return np.asarray(values).astype(dtype)


def constant(array):
    return np.asarray(array)


def computed(array):
    return Input(np.asarray(array))


either = pytest.mark.parametrize("given", [constant, computed])


@either
@pytest.mark.parametrize(
    "dtype", [u8, i8, np.uint16, np.int16, ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.int2]
)
@pytest.mark.parametrize(
    ("shape", "layout"),
    [
        ((), {}),
        ((10,), {}),
        ((3,), {"axis": -1}),
        ((2, 3, 3), {"block_size": 4}),
        ((2, 10, 1), {"block_size": 64, "axis": 2}),
    ],
)
def test_linear_quantization(shape, layout, dtype, given):
    parameters = {"scale": given(scales(*shape)), "zero": given(codes(shape, dtype))}
    nodes = [
        helper.make_node("QuantizeLinear", ["x", *parameters], ["q"], **layout),
        helper.make_node("DequantizeLinear", ["q", *parameters], ["y"], **layout),
    ]
    tensors = {"x": Input(seeded((2, 10, 3)) / 4, dynamic=given is computed), **parameters}
    model = build(nodes, tensors, opset=25).SerializeToString()
    feeds = {name: each.array for name, each in tensors.items() if isinstance(each, Input)}
    assert_agrees(model, list(feeds.values()), ReferenceEvaluator(model).run(None, feeds))


def test_half_precision_scales():
    x = Input(seeded((500,), np.float16))
    check("QuantizeLinear", x, np.float16(0.037), i8(3), opset=21)
    check("DequantizeLinear", Input(seeded((50,), i8)), np.float16(0.037), i8(3), opset=21)
    model = single("QuantizeLinear", x, f32(0.037), opset=23, precision=TensorProto.FLOAT16)
    expected = ReferenceEvaluator(model).run(None, {"x0": x.array})
    assert_agrees(model, [x.array], expected)


@pytest.mark.parametrize(
    "x", [seeded((3, 50)), np.abs(seeded((9,))), -np.abs(seeded((9,))), np.zeros(4, f32), f32(3)]
)
def test_dynamic_quantization(x):
    check("DynamicQuantizeLinear", Input(np.asarray(x), dynamic=True), outputs=3)


@pytest.mark.parametrize(
    ("input_zero", "weights", "weight_zero"), list(product([constant, computed], repeat=3))
)
class TestIntegerProducts:
    @pytest.mark.parametrize(
        ("left", "right", "zeros"),
        [((2, 5, 33), (33, 7), (7,)), ((5, 33), (2, 33, 7), ()), ((33,), (33, 7), ())],
    )
    def test_matmul(self, input_zero, weights, weight_zero, left, right, zeros):
        for dtype in (u8, i8):
            a, b = Input(codes(left, dtype), dynamic=True), weights(codes(right, dtype, 1))
            zero_points = input_zero(dtype(77)), weight_zero(codes(zeros, dtype, 2))
            check("MatMulInteger", a, b, *zero_points)

    @pytest.mark.parametrize(
        ("shape", "taps", "window"),
        [
            ((2, 4, 7, 6), (6, 2, 3, 2), {"group": 2, "pads": [1, 0, 2, 1], "dilations": [2, 1]}),
            ((1, 3, 7, 6), (5, 3, 2, 3), {"auto_pad": "SAME_LOWER", "strides": [2, 2]}),
            ((2, 3, 9), (3, 1, 4), {"auto_pad": "SAME_UPPER", "group": 3}),
        ],
    )
    def test_conv(self, input_zero, weights, weight_zero, shape, taps, window):
        x, w = Input(codes(shape, u8), dynamic=True), weights(codes(taps, u8, 1))
        check("ConvInteger", x, w, input_zero(u8(77)), weight_zero(u8(120)), **window)
        parameters = [input_zero(f32(0.02)), input_zero(u8(77)), w, scales(taps[0])]
        parameters += [weight_zero(u8(120)), f32(0.4), input_zero(u8(100))]
        check("QLinearConv", x, *parameters, seeded(taps[:1], np.int32) * 9, **window)


A = [Input(codes((5, 33), u8)), f32(0.02), u8(77)]
B = [codes((33, 7), i8), scales(7), np.zeros(7, i8)]
IMAGE = [Input(codes((2, 7, 6, 4), u8)), f32(0.02), u8(77)]
RESULT = [f32(0.05), u8(100)]
BIAS = seeded((7,), np.int32) * 50
TAPS = [codes((7, 4, 3, 3), i8), scales(7), np.zeros(7, i8)]


@pytest.mark.parametrize(
    ("kind", "operands", "attributes"),
    [
        ("QGemm", [*A, *B, BIAS], {"alpha": 0.5}),
        ("QGemm", [*A, *B, seeded((5, 7), np.int32), f32(1), u8(9)], {"alpha": 2.0}),
        ("QLinearConv", [*IMAGE, *TAPS, f32(1), u8(99), BIAS], {"channels_last": 1}),
        ("DynamicQuantizeMatMul", [Input(seeded((2, 5, 33))), *B, seeded((7,))], {}),
        ("MatMulIntegerToFloat", [A[0], B[0], A[1], B[1], computed(A[2]), B[2], seeded((7,))], {}),
        ("QLinearGlobalAveragePool", [*IMAGE, *RESULT], {"channels_last": 1, "steps": 1}),
        (
            "QLinearAveragePool",
            [*IMAGE, *RESULT],
            {"channels_last": 1, "kernel_shape": [2, 3], "steps": 1},
        ),
        ("QLinearSigmoid", [A[0], computed(A[1]), A[2], f32(1 / 256), u8(0)], {}),
        ("QLinearWhere", [Input(seeded((5, 1)) > 0), *A, codes((33,), u8), *RESULT, *RESULT], {}),
    ],
)
def test_microsoft_operator(kind, operands, attributes):
    check(f"com.microsoft.{kind}", *operands, **attributes)


def test_quantized_mean():
    """ONNX Runtime declares it, but has no kernel."""
    model = single("com.microsoft.QLinearReduceMean", *A, *RESULT, axes=[1], keepdims=0)
    expected = np.rint((A[0].array - 77.0).mean(1) * 0.02 / 0.05 + 100).astype(u8)
    assert_agrees(model, [A[0].array], [expected])


@pytest.mark.parametrize(
    ("bits", "zeros"), [*product([2, 4, 8], [None, "packed"]), (4, "fractions")]
)
@pytest.mark.parametrize(("depth", "rows"), [(64, 9), (40, 9), (16, 1)])
def test_matmul_n_bits(bits, zeros, depth, rows):
    blocks = -(-depth // 16)
    zero_points = {
        "packed": codes((rows, -(-blocks * bits // 8)), u8),
        "fractions": seeded((rows, blocks)) + 8,
    }.get(zeros)
    weights = [codes((rows, blocks, 2 * bits), u8), seeded((rows, blocks)) / 50, zero_points]
    layout = {"K": depth, "N": rows, "bits": bits, "block_size": 16}
    x = Input(seeded((2, 3, depth)))
    check("com.microsoft.MatMulNBits", x, *weights, None, seeded((rows,)), **layout)


INDICES = Input(np.int64([[4, 0, -1], [2, 2, 5]]))


@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize(
    ("dtype", "bits"), [(u8, 4), (u8, 8), (ml_dtypes.int4, 4), (ml_dtypes.uint4, 4)]
)
def test_gather_block_quantized(dtype, bits, has_zeros):
    per_byte = 8 // bits if dtype is u8 else 1
    zeros = codes((6, -(-3 // per_byte)), dtype, 1) if has_zeros else None
    operands = codes((6, 48 // per_byte), dtype), INDICES, seeded((6, 3)), zeros
    check("com.microsoft.GatherBlockQuantized", *operands, bits=bits, block_size=16, opset=21)


@pytest.mark.parametrize("dtype", [f32, np.float16])
@pytest.mark.parametrize(
    ("shape", "layout"), [((6,), {"axis": 0}), ((48,), {"axis": 1}), ((6, 3), {"block_size": 16})]
)
def test_only_the_gathered_rows_of_a_table_are_dequantized(shape, layout, dtype):
    nodes = [
        helper.make_node("DequantizeLinear", ["table", "scales"], ["real"], **layout),
        helper.make_node("Gather", ["real", "indices"], ["y"]),
    ]
    tensors = {"table": codes((6, 48), i8), "scales": dtype(scales(*shape)), "indices": INDICES}
    model = build(nodes, tensors, opset=21).SerializeToString()
    assert_agrees(model, [INDICES.array], run_onnxruntime(model, [INDICES.array]))
    assert "gather_real" in str(sl.load(model).plan())


@pytest.mark.parametrize(
    ("kind", "operands", "attributes", "cause"),
    [
        ("QuantizeLinear", [Input(seeded((2, 5))), computed(scales(4))], {}, "reshape"),
        ("DequantizeLinear", [A[0], scales(5, 2)], {"block_size": 4}, "number of scales"),
        ("DequantizeLinear", [A[0], f32(1), i8(0)], {}, "zero point of int8"),
        ("MatMulInteger", [Input(seeded((5, 33))), B[0]], {}, "not 8-bit"),
        (
            "com.microsoft.MatMulNBits",
            [Input(seeded((1, 32))), codes((2, 2, 8), u8), scales(3)],
            {"K": 32, "N": 2, "block_size": 16},
            "the scales have shape",
        ),
    ],
)
def test_bad_nodes_name_the_cause(kind, operands, attributes, cause):
    with pytest.raises(sl.Error, match=cause):
        sl.load(single(kind, *operands, opset=21, **attributes))
