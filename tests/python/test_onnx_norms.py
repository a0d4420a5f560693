"""Normalisations, and what ONNX Runtime's optimisers fuse, beside ONNX Runtime."""

import numpy as np
import pytest
from onnx import helper

import sanderling as sl
from onnx_models import Input, build, single
from oracles import assert_agrees, run_in_order, run_onnxruntime, seeded

f32 = np.float32
MS = "com.microsoft."


def x(*shape, seed=0, dynamic=False):
    return Input(seeded(shape, seed=seed), dynamic)


def w(*shape, seed=1):
    return seeded(shape, seed=seed)


def ids(rows, dynamic=True):
    return Input(np.int32(rows), dynamic)


def case(kind, *operands, **attributes):
    return pytest.param(kind, operands, attributes, id=kind)


IMAGE, ANY_IMAGE = x(2, 4, 3, 5), x(2, 4, 3, 5, dynamic=True)
TOKENS, ANY_TOKENS = x(2, 3, 8), x(2, 3, 8, dynamic=True)
CHANNELS = [w(4, seed=seed) for seed in range(3)] + [np.abs(w(4))]
SAMPLES = [w(4, 3, 5, seed=seed) for seed in range(3)] + [np.abs(w(4, 3, 5))]
GAMMA, BETA, BIAS = (w(8, seed=seed) for seed in range(3))
WORDS, SEGMENTS = ids([[1, 6, 2], [0, 3, 3]]), ids([[0, 1, 1], [0, 0, 1]])
TABLES = (w(7, 8), w(5, 8), w(2, 8), GAMMA, BETA)
BYTE_TABLES = [seeded(each.shape, np.uint8, seed=i) for i, each in enumerate(TABLES)]
WITH_ZERO_ROW = Input(f32([[3, -4], [0, 0]]))
KERNEL = w(3, 4, 2, 2)

CASES = [
    case("LayerNormalization", ANY_TOKENS, GAMMA, BETA, outputs=3),
    case("LayerNormalization", TOKENS, w(3, 8), w(8), axis=1, outputs=3),
    case("LayerNormalization", ANY_TOKENS, w(3, 8), w(3, 8, seed=2), axis=-2),
    case("LayerNormalization", TOKENS, x(2, 1, 8), x(1, 3, 8)),
    case("LayerNormalization", TOKENS, w(1), w(1, seed=2)),
    case("LayerNormalization", x(0, 8), GAMMA),
    case("LayerNormalization", x(8), GAMMA, epsilon=2.0),
    case("RMSNormalization", ANY_TOKENS, GAMMA, opset=23),
    case("RMSNormalization", TOKENS, w(2, 3, 8), axis=0, epsilon=0.5, opset=23),
    case("SimplifiedLayerNormalization", ANY_TOKENS, GAMMA, outputs=2),
    case("GroupNormalization", ANY_IMAGE, *CHANNELS[:2], num_groups=2, opset=21),
    case("GroupNormalization", IMAGE, *CHANNELS[:2], num_groups=1, epsilon=0.5, opset=21),
    case("InstanceNormalization", x(2, 4, 9, dynamic=True), *CHANNELS[:2]),
    case("InstanceNormalization", x(1, 4, 2, 3, 2), *CHANNELS[:2]),
    case("BatchNormalization", ANY_IMAGE, *CHANNELS, training_mode=1, momentum=0.7, outputs=3),
    case("BatchNormalization", IMAGE, *SAMPLES, spatial=0, opset=7),
    case("LpNormalization", WITH_ZERO_ROW),
    case("LpNormalization", WITH_ZERO_ROW, p=1),
    case("LpNormalization", ANY_IMAGE, axis=1),
    case("MeanVarianceNormalization", ANY_IMAGE),
    case("MeanVarianceNormalization", IMAGE, axes=[1, 3]),
    case(MS + "Gelu", TOKENS),
    case(MS + "BiasGelu", ANY_TOKENS, BIAS),
    case(MS + "FastGelu", TOKENS),
    case(MS + "FastGelu", TOKENS, BIAS),
    case(MS + "QuickGelu", TOKENS),
    case(MS + "QuickGelu", TOKENS, alpha=1.0),
    case(MS + "FusedMatMul", x(2, 8, 3), x(5, 8), transA=1, transB=1, alpha=0.5),
    case(MS + "FusedMatMul", x(3, 2, 8), x(8, 2, 5), transBatchA=1, transBatchB=1),
    case(MS + "FusedMatMul", x(8, 2, 4, 3), x(2, 4, 8, 5), transBatchA=1, transA=1),
    case(MS + "FusedMatMul", x(8), w(5, 8), transA=1, transB=1),
    case(MS + "FusedGemm", x(3, 5), w(8, 5), BIAS, transB=1, activation="Relu"),
    case(MS + "FusedGemm", x(3, 5), w(5, 8), activation="LeakyRelu", activation_alpha=0.3),
    case(MS + "FusedConv", IMAGE, KERNEL, w(3), x(2, 3, 2, 4), activation="Relu"),
    case(MS + "FusedConv", IMAGE, KERNEL, activation="Clip", activation_params=[-1.0, 6.0]),
    case(MS + "FusedConv", IMAGE, KERNEL, activation="HardSigmoid", activation_params=[0.1, 0.4]),
    case(MS + "SkipLayerNormalization", ANY_TOKENS, x(2, 3, 8, seed=1), GAMMA, BETA, BIAS),
    case(MS + "SkipLayerNormalization", TOKENS, x(3, 8), GAMMA, epsilon=0.5),
    case(MS + "SkipSimplifiedLayerNormalization", TOKENS, x(1, 3, 8), GAMMA, BIAS),
    case(MS + "EmbedLayerNormalization", WORDS, SEGMENTS, *TABLES, outputs=2),
    case(
        MS + "EmbedLayerNormalization",
        *(WORDS, SEGMENTS, *TABLES, ids([[1, 1, 1], [1, 0, 0]]), ids([[4, 2, 0]])),
        outputs=3,
    ),
    case(MS + "EmbedLayerNormalization", WORDS, None, *TABLES[:2], None, GAMMA, BETA, outputs=2),
    case(
        MS + "QEmbedLayerNormalization",
        *(WORDS, SEGMENTS, *BYTE_TABLES, ids([[1, 1, 1], [1, 0, 0]])),
        *f32([0.1, 0.2, 0.3, 0.02, 0.05]),
        *np.uint8([120, 0, 255, 100, 128]),
        outputs=2,
    ),
]


def given(operands):
    return [each.array for each in operands if isinstance(each, Input)]


@pytest.mark.parametrize(("kind", "operands", "attributes"), CASES)
def test_agrees_with_onnx_runtime(kind, operands, attributes):
    model = single(kind, *operands, **attributes)
    assert_agrees(model, given(operands), run_onnxruntime(model, given(operands)))


@pytest.mark.parametrize("kind", ["SkipLayerNormalization", "SkipSimplifiedLayerNormalization"])
def test_a_skip_norm_gives_its_sum(kind):
    tensors = {"x": TOKENS, "skip": x(2, 3, 8, seed=1), "gamma": GAMMA, "last": BIAS}
    node = helper.make_node(kind, tensors, ["y", "", "", "sum"], domain="com.microsoft")
    model = build([node], tensors, ["y", "sum"]).SerializeToString()
    inputs = given(tensors.values())
    assert_agrees(model, inputs, run_onnxruntime(model, inputs))


def test_group_parameters_before_opset_21():
    scale, bias = w(2), w(2, seed=2)
    newer = single(
        "GroupNormalization", IMAGE, scale.repeat(2), bias.repeat(2), num_groups=2, opset=21
    )
    older = single("GroupNormalization", IMAGE, scale, bias, num_groups=2, opset=18)
    assert_agrees(older, [IMAGE.array], run_onnxruntime(newer, [IMAGE.array]))


def test_bias_split_gelu():
    left, right = np.split(TOKENS.array + BIAS, 2, axis=-1)
    (gate,) = run_onnxruntime(single(MS + "Gelu", Input(right)), [right])
    assert_agrees(single(MS + "BiasSplitGelu", TOKENS, BIAS), [TOKENS.array], [left * gate])


@pytest.mark.parametrize(
    ("kind", "array", "operands", "expected"),
    [
        ("LpNormalization", f32([3e30, -4e30]), [], [0.6, -0.8]),
        ("LayerNormalization", np.float16([6e4, -6e4]), [np.float16([1, 2])], [1, -2]),
        ("LayerNormalization", f32([1e6 + 1, 1e6 - 1]), [f32([1, 2])], [1, -2]),
    ],
)
def test_large_values(kind, array, operands, expected):
    (y,) = run_in_order(sl.load(single(kind, Input(array), *operands)), [array])
    np.testing.assert_allclose(y, expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("kind", "operands", "attributes"),
    [
        case("LayerNormalization", TOKENS, w(7)),
        case("LayerNormalization", ANY_TOKENS, w(7)),
        case("LayerNormalization", TOKENS, GAMMA, axis=3),
        case("GroupNormalization", IMAGE, *CHANNELS[:2], num_groups=3, opset=21),
        case("GroupNormalization", IMAGE, *CHANNELS[:2], num_groups=0, opset=21),
        case("LpNormalization", IMAGE, p=3),
        case(MS + "FusedConv", IMAGE, KERNEL, activation="Clip"),
        case(MS + "FusedConv", IMAGE, KERNEL, activation="Other"),
        case(MS + "EmbedLayerNormalization", ids([[1] * 6]), ids([[0] * 6]), *TABLES),
    ],
)
def test_malformed(kind, operands, attributes):
    with pytest.raises(sl.Error, match=f"{kind} 'node'"):
        run_in_order(sl.load(single(kind, *operands, **attributes)), given(operands))
