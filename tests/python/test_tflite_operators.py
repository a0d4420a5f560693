"""Each TFLite rule beside LiteRT's reference kernels, on a model of one operator."""

from itertools import product

import numpy as np
import pytest

import sanderling as sl
from oracles import assert_agrees, run_litert, seeded
from tflite_models import Tensor, single, table

f32, i32 = np.float32, np.int32
SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6, TANH = 1, 2, 3, 4


def given(array, **details):
    return Tensor(np.asarray(array), is_input=True, **details)


def x(*shape, dtype=f32, **details):
    return given(seeded(shape, dtype), **details)


def int8(*shape, scale=0.05, zero_point=-9):
    return x(*shape, dtype=np.int8, scale=scale, zero_point=zero_point)


def uint8(*shape, scale=0.05, zero_point=120):
    return x(*shape, dtype=np.uint8, scale=scale, zero_point=zero_point)


def weights(*shape, dtype=f32):
    return seeded(shape, dtype, seed=1)


def result(dtype, scale=None, zero_point=0):
    return Tensor(np.zeros((), dtype), scale, zero_point)


def check(kind, *operands, steps=0, **details):
    model = single(kind, *operands, **details)
    inputs = [each.array for each in operands if isinstance(each, Tensor) and each.is_input]
    assert_agrees(model, inputs, run_litert(model, inputs), steps=steps)


def case(kind, *operands, **details):
    return pytest.param(kind, operands, details, id=kind)


def conv(kind="Conv2DOptions", **fields):
    return table(kind, **{"strideW": 1, "strideH": 1} | fields)


def depthwise(**fields):
    return conv("DepthwiseConv2DOptions", **fields)


def strided(begin, end, strides, source=None, **masks):
    lists = (i32(each) for each in (begin, end, strides))
    return case(
        "STRIDED_SLICE", source or ANY_IMAGE, *lists, options=table("StridedSliceOptions", **masks)
    )


POSITIVE = given(np.abs(seeded((3, 5))) + f32(0.1))
HALVES = given(np.arange(-4, 4, 0.5, f32))
IMAGE = x(2, 7, 5, 4)
ANY_IMAGE = x(2, 7, 5, 4, dynamic=True)
INT8_IMAGE = int8(2, 7, 5, 4)
UINT8_IMAGE = uint8(2, 7, 5, 4)
INT8 = result(np.int8, 0.21, 5)
UINT8 = result(np.uint8, 0.21, 100)
SCALES = np.abs(weights(4)) / 100 + 0.005
BIAS = Tensor(weights(4, dtype=i32) * 30, SCALES * 0.05)
PADS = i32([[0, 0], [2, 1], [0, 3], [1, 0]])
RELUS = ["RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1"]
ARITHMETIC = ["Add", "Sub", "Mul", "Div"]

ELEMENTWISE = [
    *(case(kind, x(3, 37)) for kind in ["ABS", "COS", "ELU", "EXP", "NEG", "SIN", "SQUARE"]),
    *(case(kind, x(3, 37)) for kind in ["HARD_SWISH", "LOGISTIC", "TANH", *RELUS]),
    *(case(kind, HALVES) for kind in ["CEIL", "FLOOR", "ROUND"]),
    *(case(kind, POSITIVE) for kind in ["LOG", "RSQRT", "SQRT"]),
    *(case(kind, INT8_IMAGE, result=INT8, steps=1) for kind in ["HARD_SWISH", "RELU", "RELU6"]),
    case("LOGISTIC", INT8_IMAGE, result=result(np.int8, 1 / 256, -128), steps=1),
    case("TANH", UINT8_IMAGE, result=result(np.uint8, 1 / 128, 128), steps=1),
    case("LEAKY_RELU", x(9), options=table("LeakyReluOptions", alpha=0.3)),
    *(case("GELU", x(40), options=table("GeluOptions", approximate=a)) for a in [False, True]),
    *(
        case(
            kind.upper(),
            x(2, 1, 5),
            x(3, 1),
            options=table(f"{kind}Options", fusedActivationFunction=fused),
        )
        for kind, fused in product(ARITHMETIC, [0, RELU, RELU_N1_TO_1, RELU6])
    ),
    *(case(kind.upper(), x(2, 5, dtype=i32), i32(-7)) for kind in ARITHMETIC),
    *(
        case(kind, INT8_IMAGE, int8(4, scale=0.03, zero_point=3), result=INT8, steps=1)
        for kind in ["ADD", "SUB", "MUL", "SQUARED_DIFFERENCE", "PRELU"]
    ),
    *(
        case(kind, IMAGE, weights(4))
        for kind in ["MAXIMUM", "MINIMUM", "PRELU", "SQUARED_DIFFERENCE"]
    ),
    case("ADD", x(), weights()),
    case("ADD_N", x(3), weights(3), x(3)),
    case("POW", POSITIVE, f32(1.5)),
    case("CAST", x(40), result=result(i32)),
    case("CAST", UINT8_IMAGE, result=result(f32)),
    case("QUANTIZE", IMAGE, result=INT8),
    case("QUANTIZE", UINT8_IMAGE, result=INT8, steps=1),
    case("DEQUANTIZE", INT8_IMAGE, result=result(f32)),
    case("DEQUANTIZE", x(9, dtype=np.float16), result=result(f32)),
]

PRODUCTS = [
    *(
        case(
            "CONV_2D", image, weights(6, 3, 2, 4), weights(6), options=conv(padding=padding, **more)
        )
        for image in [IMAGE, ANY_IMAGE]
        for padding in [SAME, VALID]
        for more in [{"strideH": 2, "fusedActivationFunction": RELU6}, {"dilationWFactor": 3}]
    ),
    case("CONV_2D", IMAGE, weights(6, 3, 3, 2), weights(6), options=conv(strideW=3)),
    case(
        "CONV_2D",
        INT8_IMAGE,
        Tensor(weights(4, 3, 3, 4, dtype=np.int8), SCALES),
        BIAS,
        options=conv(fusedActivationFunction=RELU),
        result=INT8,
        steps=1,
    ),
    case(
        "CONV_2D",
        UINT8_IMAGE,
        Tensor(weights(4, 2, 2, 4, dtype=np.uint8), 0.01, 131),
        Tensor(BIAS.array, 0.0005),
        options=conv(),
        result=UINT8,
        steps=1,
    ),
    *(
        case(
            "DEPTHWISE_CONV_2D",
            image,
            weights(1, 3, 2, 4 * m),
            weights(4 * m),
            options=depthwise(depthMultiplier=m, strideW=2, dilationHFactor=2),
        )
        for image, m in product([IMAGE, ANY_IMAGE], [1, 3])
    ),
    case(
        "DEPTHWISE_CONV_2D",
        INT8_IMAGE,
        Tensor(weights(1, 3, 3, 4, dtype=np.int8), SCALES, axis=3),
        BIAS,
        options=depthwise(depthMultiplier=1),
        result=INT8,
        steps=1,
    ),
    *(
        case(
            "FULLY_CONNECTED",
            x(*shape),
            weights(3, 4),
            bias,
            options=table("FullyConnectedOptions", keepNumDims=keep),
        )
        for shape, keep in product([(4,), (2, 4), (2, 5, 4)], [False, True])
        for bias in [None, weights(3)]
    ),
    case(
        "FULLY_CONNECTED",
        ANY_IMAGE,
        weights(3, 140),
        options=table("FullyConnectedOptions", fusedActivationFunction=RELU),
    ),
    case(
        "FULLY_CONNECTED",
        int8(3, 9),
        Tensor(weights(4, 9, dtype=np.int8), SCALES),
        BIAS,
        result=INT8,
        steps=1,
    ),
    *(
        case(
            "BATCH_MATMUL",
            x(2, 1, 4, 4),
            x(3, 4, 4),
            options=table("BatchMatMulOptions", adjX=a, adjY=b),
        )
        for a, b in product([False, True], repeat=2)
    ),
    case("BATCH_MATMUL", int8(2, 3, 4), int8(2, 4, 5, scale=0.01), result=INT8, steps=1),
]

REDUCTIONS = [
    *(
        case(kind, ANY_IMAGE, i32([1, -1, 1]), options=table("ReducerOptions", keepDims=keep))
        for kind in ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"]
        for keep in [False, True]
    ),
    case("SUM", IMAGE, i32(2)),
    case("MEAN", INT8_IMAGE, i32([1, 2]), result=result(np.int8, 0.01, 5), steps=1),
    case("SOFTMAX", IMAGE, options=table("SoftmaxOptions", beta=0.7)),
    case(
        "SOFTMAX",
        INT8_IMAGE,
        options=table("SoftmaxOptions", beta=1),
        result=result(np.int8, 1 / 256, -128),
        steps=1,
    ),
    case("LOG_SOFTMAX", IMAGE),
    case("L2_NORMALIZATION", given(f32([[3, -4], [0, 0]]))),
    case("L2_NORMALIZATION", INT8_IMAGE, result=result(np.int8, 1 / 128), steps=1),
]

MOVEMENTS = [
    *(
        case("SHAPE", ANY_IMAGE, options=table("ShapeOptions", outType=code), result=result(dtype))
        for code, dtype in [(2, i32), (4, np.int64)]
    ),
    case("RESHAPE", ANY_IMAGE, i32([7, -1])),
    case("RESHAPE", INT8_IMAGE, given(i32([-1, 4])), result=INT8),
    case("RESHAPE", IMAGE, options=table("ReshapeOptions", newShape=[-1, 5])),
    case("RESHAPE", x(1, 1), options=table("ReshapeOptions", newShape=[0])),
    case("SQUEEZE", x(1, 3, 1)),
    case("SQUEEZE", x(1, 3, 1), options=table("SqueezeOptions", squeezeDims=[-1])),
    *(case("EXPAND_DIMS", ANY_IMAGE, i32(axis)) for axis in [1, -1]),
    case("TRANSPOSE", INT8_IMAGE, i32([2, 0, -1, 1])),
    case("CONCATENATION", x(2, 3), weights(2, 1), options=table("ConcatenationOptions", axis=-1)),
    case("CONCATENATION", uint8(2, 3), uint8(1, 3, scale=0.3), result=UINT8, steps=1),
    *(
        case("PACK", x(2, 3), weights(2, 3), options=table("PackOptions", valuesCount=2, axis=axis))
        for axis in [0, 1, -1]
    ),
    case("UNPACK", ANY_IMAGE, options=table("UnpackOptions", num=5, axis=-2), outputs=5),
    case("SPLIT", i32(-1), ANY_IMAGE, options=table("SplitOptions", numSplits=2), outputs=2),
    case(
        "SPLIT_V",
        ANY_IMAGE,
        i32([2, -1, 1]),
        i32(1),
        options=table("SplitVOptions", numSplits=3),
        outputs=3,
    ),
    *(case("PAD", image, PADS) for image in [ANY_IMAGE, INT8_IMAGE, UINT8_IMAGE]),
    case("PADV2", IMAGE, PADS, f32(1.5)),
    *(case("MIRROR_PAD", IMAGE, PADS, options=table("MirrorPadOptions", mode=m)) for m in [0, 1]),
    case("TILE", x(2, 3, 1), i32([2, 1, 3])),
    case("BROADCAST_TO", x(3, 1), i32([2, 3, 4])),
    case("FILL", i32([2, 3]), x()),
    case("GATHER", IMAGE, i32([[0, 4], [2, 2]]), options=table("GatherOptions", axis=-2)),
    case("SLICE", ANY_IMAGE, i32([0, 2, 1, 3]), i32([-1, 3, -1, 1])),
    case("SLICE", IMAGE, given(i32([1, 0, 1, 0])), given(i32([1, -1, 3, 2]))),
    strided([0, 1, -4, 9], [2, -1, 9, 0], [1, 2, 1, -1]),
    strided([1, 1, 1, 1], [2, 3, 0, 3], [1, 1, -2, -1], beginMask=0b0110, endMask=0b1100),
    strided([-1, 2, 1], [0, 3, 4], [1, 1, 1], shrinkAxisMask=0b011),
    strided([1, 0, 1], [2, 0, 3], [1, 1, 1], ellipsisMask=0b010),
    strided([0, 1, 0], [0, 3, 0], [1, 1, 1], source=x(4, 3), newAxisMask=0b101),
    strided(
        [0, 0, 2],
        [0, 0, 3],
        [1, 1, 1],
        source=x(4, 3),
        ellipsisMask=1,
        newAxisMask=2,
        shrinkAxisMask=4,
    ),
    case("DEPTH_TO_SPACE", x(2, 3, 5, 8), options=table("DepthToSpaceOptions", blockSize=2)),
    case(
        "SPACE_TO_DEPTH",
        x(2, 6, 9, 2, dynamic=True),
        options=table("SpaceToDepthOptions", blockSize=3),
    ),
]


@pytest.mark.parametrize(
    ("kind", "operands", "details"), ELEMENTWISE + PRODUCTS + REDUCTIONS + MOVEMENTS
)
def test_operator(kind, operands, details):
    check(kind, *operands, **details)


@pytest.mark.parametrize("kind", ["AVERAGE_POOL_2D", "MAX_POOL_2D"])
@pytest.mark.parametrize("padding", [SAME, VALID])
@pytest.mark.parametrize("window", [(2, 2, 2, 2), (3, 4, 2, 1), (7, 5, 1, 1), (1, 2, 4, 3)])
def test_pooling_on_border_cells(kind, padding, window):
    fields = dict(zip(["filterHeight", "filterWidth", "strideH", "strideW"], window, strict=True))
    for image, fused in product([ANY_IMAGE, INT8_IMAGE, UINT8_IMAGE], [0, RELU]):
        options = table("Pool2DOptions", padding=padding, fusedActivationFunction=fused, **fields)
        # LiteRT rounds an average's halves away from zero.
        check(kind, image, options=options, steps=int(kind == "AVERAGE_POOL_2D"))


@pytest.mark.parametrize("mode", [{}, {"alignCorners": True}, {"halfPixelCenters": True}])
@pytest.mark.parametrize("size", [(14, 10), (1, 3), (13, 9), (3, 1), (21, 2), (7, 5)])
def test_resize(mode, size):
    for image in [ANY_IMAGE, INT8_IMAGE, UINT8_IMAGE]:
        nearest = table("ResizeNearestNeighborOptions", **mode)
        check("RESIZE_NEAREST_NEIGHBOR", image, i32(size), options=nearest)
        bilinear = table("ResizeBilinearOptions", **mode)
        check("RESIZE_BILINEAR", image, i32(size), options=bilinear, steps=1)


@pytest.mark.parametrize(
    ("kind", "operands", "options", "reason"),
    [
        ("ADD", [IMAGE, IMAGE], table("AddOptions", fusedActivationFunction=TANH), "activation 4"),
    ],
)
def test_refused_by_name(kind, operands, options, reason):
    with pytest.raises(sl.Error, match=rf"{kind} 't\d' .*{reason}") as caught:
        sl.load(single(kind, *operands, options=options))
    assert caught.value.code == "unsupported"
