"""Transposed convolution, windows over three axes and L2 pooling, beside LiteRT."""

import itertools

import numpy as np
import pytest

from oracles import assert_agrees, run_litert, seeded
from tflite_models import Builder, Tensor, single, table

SAME, VALID = 0, 1


def check(kind, *operands, steps=0, **keywords):
    model = single(kind, *operands, **keywords)
    inputs = [each.array for each in operands if getattr(each, "is_input", False)]
    assert_agrees(model, inputs, run_litert(model, inputs), steps=steps)


def grown(size, kernel, stride, padding, odd):
    """A size that the ordinary convolution takes to `size`."""
    odd = min(odd, stride - 1)
    return size * stride - odd if padding == SAME else (size - 1) * stride + kernel + odd


@pytest.mark.parametrize(
    ("kernel", "stride", "padding", "odd"),
    list(itertools.product([1, 2, 3, 4], [1, 2, 3], [SAME, VALID], [0, 1])),
)
def test_transpose_conv(kernel, stride, padding, odd):
    shape = [2, grown(4, kernel, stride, padding, odd), grown(5, 3, 2, padding, odd), 6]
    options = table(
        "TransposeConvOptions",
        padding=padding,
        strideH=stride,
        strideW=2,
        fusedActivationFunction=odd,
    )
    x = Tensor(seeded((2, 4, 5, 3)), is_input=True)
    bias = [seeded((6,))] if odd else []
    check("TRANSPOSE_CONV", np.int32(shape), seeded((6, kernel, 3, 3)), x, *bias, options=options)


def test_transpose_conv_with_a_shape_and_weights_from_the_run():
    shape = Tensor(np.int32([1, 7, 10, 2]), is_input=True)
    weights, x = (Tensor(seeded(each), is_input=True) for each in [(2, 3, 3, 3), (1, 4, 5, 3)])
    options = table("TransposeConvOptions", strideH=2, strideW=2)
    check("TRANSPOSE_CONV", shape, weights, x, options=options, result=Tensor(np.float32(0)))


@pytest.mark.parametrize("activation", [0, 3])
@pytest.mark.parametrize(
    ("dtype", "scales", "zero"),
    [(np.int8, np.float32([1, 2, 3, 4]) / 400, 0), (np.int8, 0.01, 0), (np.uint8, 0.01, 131)],
)
def test_quantized_transpose_conv(dtype, scales, zero, activation):
    check(
        "TRANSPOSE_CONV",
        np.int32([1, 8, 10, 4]),
        Tensor(seeded((4, 3, 3, 5), dtype), scales, zero),
        Tensor(seeded((1, 4, 5, 5), dtype), 0.02, 7, is_input=True),
        Tensor(seeded((4,), np.int32) * 30, np.float32(scales) * np.float32(0.02)),
        options=table(
            "TransposeConvOptions", strideH=2, strideW=2, fusedActivationFunction=activation
        ),
        result=Tensor(np.zeros((), dtype), 0.08, 11),
        steps=1,
    )


@pytest.mark.parametrize("padding", [SAME, VALID])
@pytest.mark.parametrize("kernel", [2, 3, 4])
def test_mediapipe_transpose_conv_is_the_builtin_one(kernel, padding):
    x, weights, bias = seeded((1, 4, 6, 3)), seeded((2, kernel, kernel, 3)), seeded((2,))
    shape = np.int32([1, grown(4, kernel, 1, padding, 0), grown(6, kernel, 2, padding, 0), 2])
    options = table("TransposeConvOptions", padding=padding, strideH=1, strideW=2)
    given = Tensor(x, is_input=True)
    builtin = single("TRANSPOSE_CONV", shape, weights, given, bias, options=options)

    builder = Builder()
    inputs = [builder.add_tensor(each) for each in (given, weights, bias)]
    builder.add_operator("CUSTOM", inputs, [Tensor(np.float32(0))])
    builder.model.operatorCodes[0].customCode = "Convolution2DTransposeBias"
    builder.subgraph.operators[0].customOptions = np.int32([padding + 1, 2, 1]).view(np.uint8)
    assert_agrees(builder.finish(), [x], run_litert(builtin, [x]))


@pytest.mark.parametrize("padding", [SAME, VALID])
@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (1, 2), (2, 2)])
def test_convolutions_over_three_axes(stride, dilation, padding):
    options = table(
        "Conv3DOptions",
        padding=padding,
        strideD=stride,
        strideH=1,
        strideW=2,
        dilationDFactor=dilation,
        fusedActivationFunction=1,
    )
    x = Tensor(seeded((2, 6, 4, 5, 3)), is_input=True)
    check("CONV_3D", x, seeded((3, 2, 3, 3, 4)), seeded((4,)), options=options)
    axes = [(6, 2 * dilation + 1, stride), (4, 2, 1), (5, 3, 2)]
    shape = np.int32([2, *(grown(*each, padding, 1) for each in axes), 4])
    check("CONV_3D_TRANSPOSE", shape, seeded((3, 2, 3, 4, 3)), x, seeded((4,)), options=options)


@pytest.mark.parametrize("padding", [SAME, VALID])
def test_l2_pool(padding):
    options = table(
        "Pool2DOptions", padding=padding, strideH=2, strideW=1, filterHeight=3, filterWidth=2
    )
    check("L2_POOL_2D", Tensor(seeded((2, 6, 5, 3)), is_input=True), options=options)


@pytest.mark.parametrize("scales", [0.01, np.float32([1, 2, 3, 4]) / 400], ids=np.size)
def test_transpose_conv_with_narrow_weights(scales):
    weights = Tensor(np.maximum(seeded((4, 3, 3, 5), np.int8), -127), scales)
    x, bias = Tensor(seeded((2, 4, 5, 5)), is_input=True), seeded((4,))
    options = table("TransposeConvOptions", strideH=2, strideW=2)
    check("TRANSPOSE_CONV", np.int32([2, 8, 10, 4]), weights, x, bias, options=options)
