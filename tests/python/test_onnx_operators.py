"""Each ONNX rule beside ONNX Runtime, on a model of one node."""

from itertools import product

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import sanderling as sl
from onnx_models import Input, build, single
from oracles import assert_agrees, run_onnxruntime, seeded

f32 = np.float32


def x(*shape, dtype=f32, seed=0, dynamic=False):
    return Input(seeded(shape, dtype, seed=seed), dynamic)


def weights(*shape, dtype=f32, seed=1):
    return seeded(shape, dtype, seed=seed)


def check(kind, *operands, steps=0, **attributes):
    model = single(kind, *operands, **attributes)
    inputs = [each.array for each in operands if isinstance(each, Input)]
    assert_agrees(model, inputs, run_onnxruntime(model, inputs), steps=steps)


def case(kind, *operands, **attributes):
    return pytest.param(kind, operands, attributes, id=kind)


POSITIVE = Input(np.abs(seeded((3, 5))) + f32(0.1))
HALVES = Input(np.arange(-4, 4, 0.5, f32))
IMAGE = x(2, 4, 7, 5)
ANY_IMAGE = x(2, 4, 7, 5, dynamic=True)
BYTES = x(2, 4, 7, 5, dtype=np.uint8)
CHANNELS = [weights(4, seed=seed) for seed in range(3)] + [np.abs(weights(4))]
UNARY = "Abs Cos Elu Erf Exp HardSigmoid HardSwish LeakyRelu Neg Relu Selu Sigmoid Sin Tanh"

ELEMENTWISE = [
    *(case(kind, x(3, 37)) for kind in UNARY.split()),
    *(case(kind, HALVES) for kind in ["Ceil", "Floor", "Round"]),
    *(case(kind, POSITIVE) for kind in ["Log", "Reciprocal", "Sqrt"]),
    *(case(kind, x(2, 1, 5), x(3, 1)) for kind in ["Add", "Sub", "Mul", "Div"]),
    *(case(kind, x(2, 5, dtype=np.int32), np.int32(-7)) for kind in ["Add", "Mul", "Div"]),
    *(case(kind, x(2, 5), x(5), weights()) for kind in ["Max", "Min", "Sum", "Mean"]),
    case("Add", x(), x(0, 3)),
    case("Sum", x(3)),
    case("Pow", POSITIVE, f32(1.5)),
    case("Pow", x(4), np.int64(3)),
    case("PRelu", IMAGE, weights(4, 1, 1)),
    case("Elu", x(9), alpha=0.3),
    case("Selu", x(9), alpha=0.3, gamma=2.0),
    case("LeakyRelu", x(9), alpha=0.3),
    case("HardSigmoid", x(9), alpha=1 / 6, beta=0.4),
    case("Gelu", x(40), opset=20),
    case("Gelu", x(40), approximate="tanh", opset=20),
    case("Swish", x(40), opset=24),
    case("Clip", x(40), min=-1.0, max=0.5, opset=7),
    case("Clip", x(40), max=0.5, opset=10),
    case("Clip", x(40), f32(0), f32(1)),
    case("Clip", x(40), f32(1), f32(-1)),
    case("Clip", x(40), None, Input(np.array(1, f32))),
    case("Clip", x(40, dtype=np.int64), np.int64(-5), np.int64(9)),
    case("Cast", x(40), to=TensorProto.INT32),
    case("Cast", x(40), to=TensorProto.FLOAT16),
    case("Cast", BYTES, to=TensorProto.FLOAT),
    case("CastLike", x(40), np.int64(0)),
]

PRODUCTS = [
    case("Conv", IMAGE, weights(6, 4, 3, 2), weights(6)),
    case("Conv", ANY_IMAGE, weights(6, 2, 3, 3), group=2, strides=[2, 1], pads=[0, 1, 2, 3]),
    case("Conv", IMAGE, weights(8, 1, 3, 2), group=4, dilations=[2, 3], kernel_shape=[3, 2]),
    case("Conv", IMAGE, x(3, 4, 1, 1), x(3)),
    case("Conv", x(2, 4, 11), weights(3, 4, 3), strides=[2], pads=[2, 1], dilations=[2]),
    *(
        case("Conv", ANY_IMAGE, weights(3, 4, 2, 4), auto_pad=mode, strides=[2, 1])
        for mode in ["VALID", "SAME_UPPER", "SAME_LOWER"]
    ),
    *(
        case("MatMul", x(*a), weights(*b))
        for a, b in product([(5,), (3, 5), (2, 1, 3, 5)], [(5,), (5, 4), (6, 5, 4)])
    ),
    *(
        case("Gemm", x(3, 5), weights(5, 4), weights(*c))
        for c in [(), (4,), (1, 4), (3, 1), (3, 4)]
    ),
    case("Gemm", x(5, 3), weights(4, 5), weights(4), transA=1, transB=1, alpha=0.5, beta=2.0),
    case("Gemm", x(3, 5), weights(4, 5), weights(4), transB=1, beta=0.0),
    case("Gemm", x(3, 5), x(5, 4)),
]

REDUCTIONS = [
    *(
        case(f"Reduce{kind}", IMAGE, axes=[1, -1], keepdims=keep, opset=11)
        for kind in ["L1", "L2", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]
        for keep in [0, 1]
    ),
    case("ReduceSum", IMAGE, [0, 2], opset=13),
    case("ReduceMean", ANY_IMAGE, [-1, -2]),
    case("ReduceMax", IMAGE, keepdims=0),
    case("ReduceMax", IMAGE, np.zeros(0, np.int64), noop_with_empty_axes=1),
    case("ReduceProd", x(3, dtype=np.int64)),
    *(
        case(kind, each)
        for kind in ["GlobalAveragePool", "GlobalMaxPool"]
        for each in [ANY_IMAGE, x(2, 3, 5)]
    ),
    *(
        case(kind, ANY_IMAGE, opset=opset, **axis)
        for kind in ["Softmax", "LogSoftmax"]
        for opset in [11, 13]
        for axis in [{}, {"axis": 0}, {"axis": -2}, {"axis": 3}]
    ),
    case("BatchNormalization", IMAGE, *CHANNELS, epsilon=0.1, momentum=0.9, spatial=1, opset=7),
    case("BatchNormalization", x(3, 4), *CHANNELS),
    case("InstanceNormalization", IMAGE, *CHANNELS[:2], epsilon=0.1),
    case("LayerNormalization", IMAGE, weights(5)),
    case("LayerNormalization", IMAGE, weights(7, 5), weights(7, 5, seed=2), axis=2, epsilon=0.1),
    case("LRN", IMAGE, size=3, alpha=0.5, beta=0.6, bias=2.0),
    case("LRN", IMAGE, size=5),
]

MOVEMENTS = [
    case("Constant", value=numpy_helper.from_array(weights(2, 3))),
    *(
        case("Constant", value=helper.make_tensor("", kind, [3], [0, 1, 1]))
        for kind in [TensorProto.BOOL, TensorProto.INT8, TensorProto.FLOAT16, TensorProto.DOUBLE]
    ),
    case("Constant", value_int=-3),
    case("Constant", value_ints=[1, 2**40]),
    case("Constant", value_float=0.5),
    case("Constant", value_floats=[0.5, 2.0]),
    case("ConstantOfShape", [2, 3]),
    case("ConstantOfShape", Input(np.array([2, 3])), value=numpy_helper.from_array(np.array([7]))),
    case("Identity", IMAGE),
    case("Dropout", IMAGE, ratio=0.5, opset=7),
    case("Dropout", IMAGE, f32(0.5), np.False_),
    case("Shape", ANY_IMAGE),
    case("Shape", ANY_IMAGE, start=-3, end=9),
    case("Shape", IMAGE, start=3, end=1),
    case("Size", ANY_IMAGE),
    case("Reshape", ANY_IMAGE, [0, -1, 7]),
    case("Reshape", IMAGE, Input(np.array([-1, 0]))),
    case("Reshape", x(3, 0), [0, 5], allowzero=1),
    *(case("Flatten", ANY_IMAGE, axis=axis) for axis in [0, 1, -1, 4]),
    case("Squeeze", x(1, 3, 1)),
    case("Squeeze", x(1, 3, 1), axes=[-1], opset=11),
    case("Squeeze", x(1, 3, 1, dynamic=True), [0]),
    case("Unsqueeze", x(2, 3), axes=[0, 3], opset=9),
    case("Unsqueeze", x(2, 3, dynamic=True), [-1, 1]),
    case("Transpose", IMAGE),
    case("Transpose", BYTES, perm=[2, 0, 3, 1]),
    case("Concat", x(2, 3), x(2, 0), weights(2, 1), axis=-1),
    case("Split", ANY_IMAGE, axis=1, outputs=2, opset=11),
    case("Split", IMAGE, axis=2, split=[2, 0, 5], outputs=3, opset=11),
    case("Split", ANY_IMAGE, [1, 4], axis=-1, outputs=2),
    case("Split", IMAGE, axis=2, num_outputs=3, outputs=3),
    case("Slice", IMAGE, starts=[1, -3], ends=[9, -1], opset=9),
    case("Slice", ANY_IMAGE, [1, -1], [2**63 - 1, -(2**63)], [-1, 2], [2, -3]),
    case("Slice", IMAGE, Input(np.array([3])), [1], [1]),
    case("Gather", IMAGE, [[0, -1], [2, 2]], axis=2),
    case("Gather", IMAGE, Input(np.array(1, np.int32))),
    case("Expand", x(3, 1), [2, 1, 4]),
    case("Tile", x(2, 3, 1, dynamic=True), [2, 1, 3]),
    *(
        case("Pad", IMAGE, [0, 0, 2, 1, 0, 1, 0, 3], mode=m)
        for m in ["constant", "reflect", "edge"]
    ),
    case("Pad", IMAGE, pads=[0, 0, 2, 1, 0, 1, 0, 3], value=1.5, opset=9),
    case("Pad", BYTES, [1, -2, 0, 3], np.uint8(9), [-1, 2]),
    *(case("DepthToSpace", x(2, 8, 3, 5), blocksize=2, mode=mode) for mode in ["DCR", "CRD"]),
    case("SpaceToDepth", x(2, 2, 6, 9, dynamic=True), blocksize=3),
    case("Upsample", IMAGE, scales=[1.0, 1.0, 2.0, 1.5], opset=7),
    case("Upsample", IMAGE, f32([1, 1, 2, 1.5]), mode="linear", opset=9),
    *(
        case("Resize", IMAGE, f32([1, 1, *scales]), mode=mode, opset=10)
        for scales in [(2, 1.5), (0.6, 0.8)]
        for mode in ["nearest", "linear"]
    ),
    case("Resize", ANY_IMAGE, f32([]), f32([]), [2, 4, 9, 3], opset=11),
    case("Resize", ANY_IMAGE, None, None, [9, 3], axes=[3, 2]),
    case("Resize", IMAGE, None, Input(f32([2, 0.5])), axes=[2, 3], mode="linear"),
    case("Resize", x(3, 5), None, f32([2, 1.7]), mode="linear"),
    case("Resize", BYTES, None, f32([1, 1, 2, 2])),
]


def parameters(scale, zero_point, dtype=np.uint8):
    return np.asarray(scale, f32), np.asarray(zero_point, dtype)


SCALES = np.abs(weights(4)) / 100 + f32(0.005)
QUANTIZED_IMAGE = (BYTES, *parameters(0.05, 120))
QUANTIZED_ROWS = (x(3, 5, dtype=np.uint8), *parameters(0.05, 120))
PER_CHANNEL = parameters(SCALES, [0] * 4, np.int8)
BIAS = weights(4, dtype=np.int32) * 30
RESULT = parameters(0.2, 100)

QUANTIZED = [
    case("QuantizeLinear", HALVES, f32(1)),
    case("QuantizeLinear", HALVES, *parameters(0.02, -3, np.int8), opset=10),
    case("QuantizeLinear", IMAGE, *parameters(SCALES, [1, 2, 3, 4])),
    case("QuantizeLinear", x(4, 3), SCALES, axis=-2, output_dtype=TensorProto.INT16, opset=21),
    case(
        "QuantizeLinear",
        x(2, 5),
        SCALES.reshape(2, 2),
        np.ones((2, 2), np.int8),
        block_size=3,
        opset=21,
    ),
    case("DequantizeLinear", *QUANTIZED_IMAGE),
    case("DequantizeLinear", BIAS, SCALES, axis=0),
    case("DequantizeLinear", BYTES, np.float16(0.1), opset=19),
    case("DequantizeLinear", x(2, 5, dtype=np.int8), SCALES.reshape(2, 2), block_size=3, opset=21),
    case("com.microsoft.QuantizeLinear", IMAGE, *parameters(0.001, 9, np.uint16)),
    case("com.microsoft.DequantizeLinear", *QUANTIZED_IMAGE),
    case(
        "QLinearConv",
        *QUANTIZED_IMAGE,
        weights(4, 2, 3, 3, dtype=np.int8),
        *PER_CHANNEL,
        *RESULT,
        BIAS,
        group=2,
        pads=[1, 0, 1, 2],
    ),
    case(
        "QLinearConv",
        *QUANTIZED_IMAGE,
        weights(3, 4, 1, 1, dtype=np.uint8),
        *parameters(0.01, 131),
        *RESULT,
    ),
    case(
        "QLinearConv",
        x(1, 2, 9, dtype=np.uint8),
        *RESULT,
        weights(4, 2, 3, dtype=np.int8),
        *PER_CHANNEL,
        *RESULT,
    ),
    case("QLinearMatMul", *QUANTIZED_ROWS, weights(5, 4, dtype=np.int8), *PER_CHANNEL, *RESULT),
    case(
        "com.microsoft.QGemm",
        *QUANTIZED_ROWS,
        weights(4, 5, dtype=np.int8),
        *PER_CHANNEL,
        BIAS,
        *RESULT,
        transB=1,
    ),
    *(
        case(
            f"com.microsoft.QLinear{kind}",
            *QUANTIZED_IMAGE,
            x(4, 1, 1, dtype=np.uint8),
            *parameters(0.03, 77),
            *RESULT,
            steps=1,
        )
        for kind in ["Add", "Mul"]
    ),
    case("com.microsoft.QLinearSigmoid", *QUANTIZED_IMAGE, *parameters(1 / 256, 0)),
    case("com.microsoft.QLinearLeakyRelu", *QUANTIZED_IMAGE, *RESULT, alpha=0.3),
    case(
        "com.microsoft.QLinearGlobalAveragePool", *QUANTIZED_IMAGE, *parameters(0.01, 90), steps=1
    ),
    case(
        "com.microsoft.QLinearAveragePool",
        *QUANTIZED_IMAGE,
        *RESULT,
        kernel_shape=[3, 3],
        pads=[1] * 4,
        steps=1,
    ),
    case("com.microsoft.QLinearConcat", *RESULT, *QUANTIZED_IMAGE, BYTES, *RESULT, axis=1),
]


@pytest.mark.parametrize(
    ("kind", "operands", "attributes"), ELEMENTWISE + PRODUCTS + REDUCTIONS + MOVEMENTS + QUANTIZED
)
def test_operator(kind, operands, attributes):
    check(kind, *operands, **attributes)


@pytest.mark.parametrize("ceil_mode", [0, 1])
@pytest.mark.parametrize(
    "window",
    [
        {"kernel_shape": [2, 2], "strides": [2, 2]},
        {"kernel_shape": [3, 3], "strides": [2, 3], "pads": [1, 1, 1, 1]},
        {"kernel_shape": [3, 4], "strides": [3, 2], "pads": [2, 0, 1, 3]},
        {"kernel_shape": [2, 2], "strides": [2, 2], "pads": [1, 1, 1, 1]},
        {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 1, 1, 0], "dilations": [2, 2]},
        {"kernel_shape": [2, 4], "strides": [2, 1], "auto_pad": "SAME_UPPER"},
        {"kernel_shape": [2, 4], "strides": [2, 1], "auto_pad": "SAME_LOWER"},
        {"kernel_shape": [2, 2], "strides": [2, 2], "auto_pad": "VALID"},
    ],
)
def test_pooling_on_border_cells(window, ceil_mode):
    for image in (IMAGE, ANY_IMAGE):
        check("MaxPool", image, opset=22, ceil_mode=ceil_mode, **window)
        for count in (0, 1):
            check(
                "AveragePool",
                image,
                opset=22,
                ceil_mode=ceil_mode,
                count_include_pad=count,
                **window,
            )


def test_pooling_of_signals_and_bytes():
    check("AveragePool", x(2, 3, 9), kernel_shape=[3], pads=[1, 2], strides=[2], opset=7)
    check("MaxPool", BYTES, kernel_shape=[3, 3], pads=[1] * 4, storage_order=0)


@pytest.mark.parametrize(
    "coordinates",
    ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn"],
)
@pytest.mark.parametrize(
    "mode",
    [
        {"mode": "linear"},
        *(
            {"nearest_mode": m}
            for m in ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
        ),
    ],
)
def test_resize(coordinates, mode):
    attributes = {"coordinate_transformation_mode": coordinates, "opset": 11, **mode}
    for sizes in [(14, 10), (1, 3), (13, 9), (3, 1), (21, 2)]:
        check("Resize", IMAGE, f32([]), f32([]), [2, 4, *sizes], **attributes)
    for scales in [(2, 2), (0.5, 0.6), (1.7, 3), (4, 1)]:
        check("Resize", IMAGE, f32([]), f32([1, 1, *scales]), **attributes)


@pytest.mark.parametrize("opset", [11, 13])
def test_quantized_softmax(opset):
    tensors = dict(zip("abcde", [*QUANTIZED_IMAGE, *parameters(1 / 256, 0)], strict=True))
    node = helper.make_node(
        "QLinearSoftmax", list(tensors), ["y"], domain="com.microsoft", axis=2, opset=opset
    )
    model = build([node], tensors).SerializeToString()
    assert_agrees(model, [BYTES.array], run_onnxruntime(model, [BYTES.array]), steps=1)


def test_integers_stay_plain_between_quantize_and_dequantize():
    nodes = [
        helper.make_node("QuantizeLinear", ["x", "scale", "zero"], ["q"]),
        helper.make_node("Pad", ["q", "pads"], ["padded"]),
        helper.make_node("Concat", ["q", "padded"], ["joined"], axis=0),
        helper.make_node("DequantizeLinear", ["joined", "other_scale"], ["y"]),
        helper.make_node("Cast", ["q"], ["cast"], to=TensorProto.FLOAT),
    ]
    tensors = {"x": x(5), "scale": f32(0.1), "zero": np.uint8(99), "other_scale": f32(3)}
    model = build(nodes, tensors | {"pads": [1, 2]}, ["y", "cast", "q"]).SerializeToString()
    inputs = [tensors["x"].array]
    assert_agrees(model, inputs, run_onnxruntime(model, inputs))


@pytest.mark.parametrize(
    ("kind", "operands", "attributes", "reason"),
    [
        ("Resize", [IMAGE, f32([1, 1, 2, 0.5])], {"opset": 10}, "shrinking one axis"),
        ("Dropout", [IMAGE, f32(0.5), np.True_], {}, "training mode"),
        ("Relu", [IMAGE], {"leak": 0.1}, "attribute 'leak'"),
    ],
)
def test_refused_by_name(kind, operands, attributes, reason):
    with pytest.raises(sl.Error, match=f"{kind} 'node' .*{reason}") as caught:
        sl.load(single(kind, *operands, **attributes))
    assert caught.value.code == "unsupported"
