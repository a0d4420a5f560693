"""ONNX's elementwise functions and reductions."""

import numpy as np
import pytest
from onnx import helper

import sanderling as sl
from agreement import assert_gives, check_onnx, run_onnx_reference
from onnx_models import Input, build, single
from oracles import run_in_order, run_onnxruntime, seeded

REFERENCE = {"oracle": run_onnx_reference, "opset": 29}
NUMBERS = np.array([-50, -3, -1, -0.5, -1e-4, 0, 1e-4, 0.3, 1, 1.5, 20, 50], np.float32)
SPECIAL = np.array([-np.inf, -3, -0.0, 0, 2, 7.5, np.inf, np.nan], np.float32)


def axes(*values):
    return np.array(values, np.int64)


@pytest.mark.parametrize(
    ("kind", "attributes"),
    [
        *((kind, {}) for kind in ("Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cosh")),
        *((kind, {}) for kind in ("Sinh", "Tan", "Sign", "Mish", "Softplus", "Softsign")),
        ("Celu", {"alpha": 2.5}),
        ("Shrink", {}),
        ("Shrink", {"lambd": 1.0, "bias": 0.25}),
        ("ThresholdedRelu", {}),
        ("ThresholdedRelu", {"alpha": -0.75}),
        ("Expm1", REFERENCE),
        ("Log1p", REFERENCE),
        ("Swish", {"alpha": 1.7} | REFERENCE),
    ],
)
def test_functions(kind, attributes):
    for x in (NUMBERS, NUMBERS[:0], np.asarray(NUMBERS[7])):
        check_onnx(kind, x, **attributes)


def test_a_function_without_a_kernel_follows_a_product():
    nodes = [helper.make_node("MatMul", ["x", "w"], ["p"]), helper.make_node("Mish", ["p"], ["y"])]
    x = seeded((5, 8))
    model = build(nodes, {"x": Input(x), "w": seeded((8, 19))}).SerializeToString()
    assert_gives(model, [x], run_onnxruntime(model, [x]))


def test_gated_activations():
    a, b = seeded((3, 5)), seeded((3, 5), seed=1)
    check_onnx("GeGLU", a, b, **REFERENCE)
    check_onnx("GeGLU", a, b, approximate="tanh", **REFERENCE)
    check_onnx("SwiGLU", a, b, **REFERENCE)
    check_onnx("SwiGLU", a, b, alpha=0.5, **REFERENCE)


@pytest.mark.parametrize("fmod", [0, 1])
def test_remainders(fmod):
    check_onnx("Mod", SPECIAL[:, None], SPECIAL, fmod=fmod, **REFERENCE)
    for dtype in (np.int8, np.int64, np.uint16, np.uint64):
        limits = np.iinfo(dtype)
        values = np.append(np.array([-7, -1, 3, 7]).astype(dtype), dtype([limits.max]))
        dividends = np.append(values, dtype([0, limits.min]))[:, None]
        check_onnx("Mod", dividends, values, fmod=fmod, **REFERENCE)


def test_powers():
    bases, exponents = np.array([[-3], [1], [2], [7]]), np.array([0, 1, 2, 5])
    for base in (np.int32, np.int64, np.float32, np.float64):
        for exponent in (np.int32, np.int64, np.float32):
            check_onnx("Pow", bases.astype(base), exponents.astype(exponent))
    check_onnx("Pow", np.int32([2, 9]), np.float32([0.5, 1.5]))
    check_onnx("Pow", np.int64([[-2], [-1], [1], [3]]), np.int64([-1, -2]))
    x = np.int64([3])
    assert_gives(single("Pow", Input(x), np.int64(39)), [x], [np.int64([3**39])])


@pytest.mark.parametrize("dtype", [np.uint64, np.int64, np.int8])
def test_integers_are_exact(dtype):
    limits = np.iinfo(dtype)
    x = np.array([limits.max, limits.max - 1, limits.min + 1, 2, 3], dtype)
    for kind in ("Add", "Sub", "Mul", "Div", "Max", "Min"):
        check_onnx(kind, x[:, None], x, **REFERENCE)
    for kind in ("Abs", "Sign", "ReduceMax", "ReduceMin", "ArgMax", "ArgMin"):
        check_onnx(kind, x, **REFERENCE)
    for bounds in ((3, limits.max - 1), (None, 2), (3, None), (3, 2)):
        check_onnx("Clip", x, *(None if each is None else np.array(each, dtype) for each in bounds))


@pytest.mark.parametrize("kind", ["Div", "Mod"])
def test_a_zero_divisor_fails_the_run(kind):
    x = np.int32([1, 0])
    with pytest.raises(sl.Error, match="divided by zero"):
        run_in_order(sl.load(single(kind, Input(x), Input(x))), [x, x])


@pytest.mark.parametrize(
    "name", ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]
)
def test_reductions(name):
    kind = f"Reduce{name}"
    x = np.abs(seeded((2, 3, 4))) + 0.5
    for keep in (0, 1):
        for given in (None, axes(), axes(1), axes(-1, 0)):
            check_onnx(kind, x, given, keepdims=keep)
    check_onnx(kind, x, axes(), noop_with_empty_axes=1, **REFERENCE)
    check_onnx(kind, np.asarray(x[0, 0, 0]))
    check_onnx(kind, (x * 2).astype(np.int32), axes(1))
    if name != "Mean":
        check_onnx(kind, x[:, :0], axes(1), **REFERENCE)


@pytest.mark.parametrize("kind", ["ReduceMax", "ReduceMin"])
def test_booleans_are_reduced(kind):
    x = np.array([[True, True], [True, False], [False, False]])
    check_onnx(kind, x, axes(1))
    check_onnx(kind, x[:, :0], axes(1), **REFERENCE)


def test_log_sum_exp_is_stable():
    x = np.float32([[1e3, 1e3], [-1e3, -999], [-np.inf] * 2, [np.inf] * 2, [1, np.nan]])
    with np.errstate(invalid="ignore"):
        running = np.logaddexp.accumulate(x, 1)
    assert_gives(single("ReduceLogSumExp", Input(x), [1]), [x], [running[:, 1:]])
    assert_gives(single("LogCumSumExp", Input(x), axis=-1, opset=29), [x], [running])


@pytest.mark.parametrize("summed_axis", [0, 1])
def test_a_written_out_log_softmax_keeps_small_logarithms(summed_axis):
    """Along another axis than the maximum's it is no log-softmax, and its sums may be tiny."""
    nodes = [
        helper.make_node("ReduceMax", ["x", "last"], ["greatest"]),
        helper.make_node("Sub", ["x", "greatest"], ["shifted"]),
        helper.make_node("Exp", ["shifted"], ["weights"]),
        helper.make_node("ReduceSum", ["weights", "summed"], ["total"], keepdims=0),
        helper.make_node("Log", ["total"], ["y"]),
    ]
    x = np.float32([[3, -20, -30], [0, -40, -25]])
    model = build(nodes, {"x": Input(x), "last": [1], "summed": [summed_axis]})
    expected = np.logaddexp.reduce(np.float64(x) - x.max(1, keepdims=True), summed_axis)
    for optimize in (False, True):
        [y] = run_in_order(sl.load(model.SerializeToString(), optimize=optimize), [x])
        np.testing.assert_allclose(y, expected, rtol=1e-5)


@pytest.mark.parametrize("kind", ["ArgMax", "ArgMin"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int8, np.uint8, np.int32])
def test_places_of_extremes(kind, dtype):
    x = seeded((3, 9, 4)).round().astype(np.int32).astype(dtype)
    for axis in (0, 1, -1):
        for last in (0, 1):
            check_onnx(kind, x, axis=axis, keepdims=axis % 2, select_last_index=last)
    check_onnx(kind, x[:0], axis=1, **REFERENCE)


@pytest.mark.parametrize("opset", [11, 13])
def test_hardmax(opset):
    x = seeded((3, 4, 5)).round()
    for attributes in ({}, {"axis": 0}, {"axis": 1}, {"axis": -1}):
        check_onnx("Hardmax", x, opset=opset, **attributes)


@pytest.mark.parametrize("kind", ["CumSum", "CumProd"])
def test_running_results(kind):
    for x in (seeded((2, 5, 3)), seeded((4, 3), np.int64), seeded((0, 3))):
        for axis, exclusive, reverse in ((0, 0, 0), (1, 1, 0), (-1, 0, 1), (-2, 1, 1)):
            check_onnx(kind, x, np.array(axis), exclusive=exclusive, reverse=reverse, **REFERENCE)


@pytest.mark.parametrize("kind", ["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"])
@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
def test_losses(kind, reduction):
    details = {"reduction": reduction, "outputs": 1 + kind.startswith("Softmax")} | REFERENCE
    for scores in (seeded((6, 4)), seeded((2, 4, 3, 2))):
        labels = seeded(scores[:, 0].shape, np.int64) % 4
        for weights in ((), (np.float32([0.5, 1, 2, 3]),)):
            check_onnx(kind, scores, labels, *weights, **details)
            ignored = np.where(labels == labels.flat[0], -100, labels)
            check_onnx(kind, scores, ignored, *weights, ignore_index=-100, **details)


@pytest.mark.parametrize(
    ("kind", "operands", "attributes", "cause"),
    [
        ("ArgMax", [seeded((2, 0))], {"axis": 1}, "is empty"),
        ("ArgMax", [seeded(())], {}, "outside"),
        ("CumSum", [seeded((2,)), np.array(1)], {}, "outside"),
        ("SwiGLU", [seeded((2,)), seeded((1,))], {}, "shapes differ"),
        ("NegativeLogLikelihoodLoss", [seeded((2, 3)), axes(0)], {}, "do not fit"),
        ("NegativeLogLikelihoodLoss", [seeded((2, 3)), axes(0, -1)], {}, "-1"),
    ],
)
def test_bad_operands_are_named(kind, operands, attributes, cause):
    model = single(kind, *map(Input, operands), opset=29, **attributes)
    with pytest.raises(sl.Error, match=cause):
        run_in_order(sl.load(model), operands)
