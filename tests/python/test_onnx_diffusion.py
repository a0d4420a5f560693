"""Operators that ONNX Runtime runs only on a GPU, beside the standard ones that they stand for."""

import numpy as np
import pytest

import sanderling as sl
from onnx_checks import failure
from onnx_models import Input, single
from oracles import assert_agrees, run_onnxruntime, seeded

MS = "com.microsoft."
IMAGE = seeded((2, 5, 4, 6))
GAMMA, BETA, BIAS = (seeded((6,), seed=seed) for seed in (1, 2, 3))


def channels_first(x):
    return np.ascontiguousarray(x.transpose(0, 3, 1, 2))


def at_home(kind, image, *constants, **attributes):
    """What a standard operator gives for an image that has its channels last."""
    x = channels_first(image)
    (y,) = run_onnxruntime(single(kind, Input(x), *constants, opset=21, **attributes), [x])
    return y.transpose(0, 2, 3, 1)


def normalized(image, activation):
    y = at_home("GroupNormalization", image, GAMMA, BETA, num_groups=2)
    return y / (1 + np.exp(-y)) if activation else y


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("activation", [0, 1])
@pytest.mark.parametrize("channels_last", [0, 1])
def test_group_norm(channels_last, activation, dynamic):
    arrange = np.asarray if channels_last else channels_first
    x = arrange(IMAGE)
    how = {"groups": 2, "activation": activation, "channels_last": channels_last}
    model = single(MS + "GroupNorm", Input(x, dynamic), GAMMA, BETA, **how)
    assert_agrees(model, [x], [arrange(normalized(IMAGE, activation))])


@pytest.mark.parametrize("bias", [None, BIAS])
@pytest.mark.parametrize("shape", [(2, 5, 4, 6), (2, 1, 1, 6), (2, 6)])
def test_skip_group_norm(shape, bias):
    skip = seeded(shape, seed=4)
    total = IMAGE + (skip[:, None, None] if skip.ndim == 2 else skip)
    total += 0 if bias is None else bias
    operands = Input(IMAGE), GAMMA, BETA, Input(skip), bias
    model = single(MS + "SkipGroupNorm", *operands, outputs=2, groups=2, activation=1)
    assert_agrees(model, [IMAGE, skip], [normalized(total, 1), total])


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("groups", [0, 4, 12])
def test_groups_must_divide_the_channels(groups, dynamic):
    x = Input(IMAGE, dynamic)
    model = single(MS + "GroupNorm", x, GAMMA, BETA, groups=groups, activation=0)
    with pytest.raises(sl.Error, match="node"):
        sl.load(model).session().run({"x0": IMAGE})


@pytest.mark.parametrize(
    "how",
    [{}, {"pads": [1, 0, 2, 1], "strides": [2, 1]}, {"auto_pad": "SAME_UPPER", "group": 2}],
)
def test_convolution_with_channels_last(how):
    weights = seeded((6, 3, 2, 6 // how.get("group", 1)), seed=5)
    expected = at_home("Conv", IMAGE, channels_first(weights), BIAS, **how)
    assert_agrees(single(MS + "NhwcConv", Input(IMAGE), weights, BIAS, **how), [IMAGE], [expected])


def test_bias_add():
    x, skip = IMAGE
    model = single(MS + "BiasAdd", Input(x), BIAS, Input(skip))
    assert_agrees(model, [x, skip], [x + BIAS + skip])


def test_a_layout_for_one_processor_is_refused_with_advice():
    model = single(MS + "nchwc.ReorderInput", Input(IMAGE))
    assert "ORT_ENABLE_EXTENDED" in failure("unsupported", sl.load, model)
