"""Eight-bit extremes and rounding boundaries, on every instruction set. Expected values are the
arithmetic of docs/quantization.md."""

import platform
from itertools import product

import numpy as np
import pytest

import sanderling as sl
import tflite_models
from onnx_models import Input, single
from oracles import run_in_order

f32, u8, i8 = np.float32, np.uint8, np.int8
DEPTH = 1031
X86 = ["sse4", "avx2", "avx2_vnni", "avx512", "avx512_vnni"]
ARM = ["neon", "neon_dot"]


@pytest.fixture(autouse=True, params=["none", *(ARM if platform.machine() == "aarch64" else X86)])
def instruction_set(request, monkeypatch):
    monkeypatch.setenv("SANDERLING_MAX_ISA", request.param)


def assert_exact(model, inputs, expected):
    for optimize in (False, True):
        (ours,) = run_in_order(sl.load(model, optimize=optimize), inputs)
        np.testing.assert_array_equal(ours, expected, strict=True)


def stored(steps, zero_point, dtype):
    limits = np.iinfo(dtype)
    return (np.rint(steps) + zero_point).clip(limits.min, limits.max).astype(dtype)


def extremes(dtype, rows, depth=DEPTH):
    """Rows of the highest value, the lowest, the two in turn, and the two in pairs."""
    limits = np.iinfo(dtype)
    patterns = [[1], [0], [0, 1], [1, 1, 0, 0]]
    is_high = np.array([np.resize(patterns[row % 4], depth) for row in range(rows)])
    return np.where(is_high, limits.max, limits.min).astype(dtype)


def extreme_operands():
    for left, right in product([u8, i8], repeat=2):
        middle = 128 if right is u8 else 0
        for zero_points in [
            (np.iinfo(left).min, middle),
            (np.iinfo(left).max, np.iinfo(right).min),
        ]:
            a, b = extremes(left, 9), extremes(right, 19)
            sums = (a.astype(int) - zero_points[0]) @ (b.astype(int) - zero_points[1]).T
            yield a, np.array(zero_points[0], left), b, np.array(zero_points[1], right), sums


def test_extreme_sums_are_exact():
    for a, a_zero, b, b_zero, sums in extreme_operands():
        expected = sums.astype(np.int32)
        assert_exact(single("MatMulInteger", Input(a), b.T, a_zero, b_zero), [a], expected)
        model = single("MatMulInteger", Input(a), b.T, Input(a_zero), b_zero)
        assert_exact(model, [a, a_zero], expected)
        image, taps = a[..., None, None], b[..., None, None]
        model = single("ConvInteger", Input(image), taps, a_zero, b_zero)
        assert_exact(model, [image], expected[..., None, None])


def test_extreme_products_do_not_saturate_partway():
    scale = f32(2**19)
    for a, a_zero, b, b_zero, sums in extreme_operands():
        zero_point = a.dtype.type(128 if a.dtype == u8 else 0)
        expected = stored(sums.astype(f32) / scale, zero_point, a.dtype)

        def model(kind, x, weights, zeros=(a_zero, b_zero, zero_point)):
            operands = Input(x), f32(1), zeros[0], weights, f32(1), zeros[1], scale, zeros[2]
            return single(kind, *operands)

        assert_exact(model("QLinearMatMul", a, b.T), [a], expected)
        image, taps = a[..., None, None], b[..., None, None]
        assert_exact(model("QLinearConv", image, taps), [image], expected[..., None, None])


def test_extreme_depthwise_sums():
    image, taps = extremes(u8, 36, 25), extremes(i8, 9, 25).repeat(4, 0)
    expected = stored((image.astype(int) * taps).sum(1) / 2**13, 128, u8).reshape(1, 36, 1, 1)
    image, taps = image.reshape(1, 36, 5, 5), taps.reshape(36, 1, 5, 5)
    operands = Input(image), f32(1), u8(0), taps, f32(1), i8(0), f32(2**13), u8(128)
    assert_exact(single("QLinearConv", *operands, group=36), [image], expected)


def test_a_sum_beyond_int32_does_not_wrap():
    a, b = np.full((1, 70_000), 255, u8), np.full((70_000, 1), 127, i8)
    model = single("QLinearMatMul", Input(a), f32(1), u8(0), b, f32(1), i8(0), f32(2**24), u8(0))
    assert_exact(model, [a], stored(np.array([[255 * 127 * 70_000 / 2**24]]), 0, u8))


@pytest.mark.parametrize("scale", [f32(0.25), f32(0.1), f32(0.037)])
def test_quantize_divides_and_rounds_ties_to_even(scale):
    ties = (np.arange(-140, 140, dtype=f32) + f32(0.5)) * scale
    x = np.concatenate([ties, np.nextafter(ties, f32(-1e9)), np.nextafter(ties, f32(1e9))])
    x = np.append(x, f32([1e30, -1e30, np.inf, -np.inf]))
    for zero_point in (u8(127), i8(-3)):
        expected = stored(x / scale, zero_point, zero_point.dtype)
        assert_exact(single("QuantizeLinear", Input(x), scale, zero_point), [x], expected)
        given = [x, np.array(scale), np.array(zero_point)]
        assert_exact(single("QuantizeLinear", *map(Input, given)), given, expected)


@pytest.mark.parametrize("scales", [(0.5, 1, 1), (0.1, 0.3, 0.06), (0.02, 0.007, 0.00084)])
def test_products_round_ties_to_even(scales):
    first, second, last = map(f32, scales)
    a, b = np.arange(256).astype(u8)[:, None], i8([[1, -1, 3, 5]])
    sums = (a.astype(int) - 128) @ b
    model = single("QLinearMatMul", Input(a), first, u8(128), b, second, i8(0), last, u8(127))
    assert_exact(model, [a], stored(sums.astype(f32) * (first * second / last), 127, u8))


def test_sums_and_averages_round_ties_to_even():
    x = np.arange(-128, 128).astype(i8).reshape(1, 1, 8, 32)
    x[:, :, ::2] |= 1
    tensor = tflite_models.Tensor(x, 0.25, 3, is_input=True)
    steps = x.astype(int) - 3
    other = tflite_models.Tensor(x[:, :, ::-1].copy(), 0.25, 3)
    model = tflite_models.single("ADD", tensor, other, result=tflite_models.Tensor(x, 0.5, 1))
    assert_exact(model, [x], stored((steps + steps[:, :, ::-1]) / 2, 1, i8))
    window = {"strideW": 2, "strideH": 1, "filterWidth": 2, "filterHeight": 1}
    options = tflite_models.table("Pool2DOptions", **window)
    model = tflite_models.single("AVERAGE_POOL_2D", tensor, options=options)
    assert_exact(model, [x], stored(steps.reshape(1, 1, 4, 2, 32).mean(3), 3, i8))
