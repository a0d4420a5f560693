"""TFLite's comparisons, elementwise functions and reductions."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import sanderling as sl
from agreement import assert_gives, check_tflite, given, result
from oracles import run_in_order, seeded
from tflite_models import Builder, single, table

SHAPES = [((2, 1, 4), (3, 1)), ((), (5,)), ((), ()), ((0, 3), (0, 3))]
BOOLEANS = result(bool)


def whole(shape, dtype=np.float32, seed=0):
    """Small whole numbers, many of them equal."""
    return np.asarray(seeded(shape, seed=seed).round().astype(np.int32).astype(dtype))


def booleans(shape, seed=0):
    return given(seeded(shape, seed=seed) > 0)


@pytest.mark.parametrize(
    "kind", ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]
)
def test_comparisons(kind):
    for a, b in SHAPES:
        for dtype in (np.float32, np.int32, np.int64):
            check_tflite(kind, given(whole(a, dtype)), given(whole(b, dtype, 1)), result=BOOLEANS)
    for dtype in (np.int8, np.uint8):
        x = np.arange(20, dtype=dtype)
        check_tflite(kind, given(x[:, None], 0.5, 3), given(x, 0.25, 1), result=BOOLEANS)


def test_boolean_functions():
    for a, b in SHAPES:
        check_tflite("LOGICAL_NOT", booleans(a))
        for kind in ("LOGICAL_AND", "LOGICAL_OR"):
            check_tflite(kind, booleans(a), booleans(b, 1))


@pytest.mark.parametrize(("dtype", "scale"), [(np.float32, None), (np.int8, 0.5), (np.int16, 0.1)])
def test_selection(dtype, scale):
    a, b = (given(seeded((3, 2, 3), dtype, seed=seed), scale) for seed in (0, 1))
    for shape in ((), (3,), (3, 2, 3)):
        for kind in ("SELECT", "SELECT_V2"):
            check_tflite(kind, booleans(shape), a, b, result=result(dtype, scale))


@pytest.mark.parametrize("kind", ["FLOOR_DIV", "FLOOR_MOD"])
@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.int16, np.int32])
def test_floored_division(kind, dtype):
    divisors = np.array([-7.5, -2, 1, 3, 100]).astype(dtype)
    check_tflite(kind, given(seeded((9, 1), dtype) * 5), given(divisors))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.int32, np.uint32])
def test_bits(dtype):
    x = given(seeded((9, 1), dtype))
    other = given(np.array([-1, 0, 1, 7, 8, 31, 32, 100]).astype(dtype))
    check_tflite("BITWISE_XOR", x, other)
    check_tflite("RIGHT_SHIFT", x, other)


def test_other_functions():
    check_tflite("ATAN2", given(whole((4, 5))), given(whole((4, 5), seed=1)))
    check_tflite("POW", given(whole((6, 1), np.int32)), np.int32([0, 1, 5]))
    options = table("BucketizeOptions", boundaries=[-2.0, 0.0, 0.0, 1.5])
    for dtype in (np.float32, np.int32):
        x = given(whole((4, 5), dtype))
        check_tflite("SIGN", x)
        check_tflite("ZEROS_LIKE", x)
        check_tflite("BUCKETIZE", x, options=options, result=result(np.int32))


@pytest.mark.parametrize("kind", ["REDUCE_ANY", "REDUCE_ALL"])
def test_boolean_reductions(kind):
    for shape in ((4, 2, 2), (4, 0, 2)):
        for axes, keep in (([1], False), ([-1, 1], True), ([0, 1, 2], False)):
            options = table("ReducerOptions", keepDims=keep)
            check_tflite(kind, booleans(shape), np.int32(axes), options=options)


@pytest.mark.parametrize(("kind", "options"), [("ARG_MAX", "ArgMax"), ("ARG_MIN", "ArgMin")])
@pytest.mark.parametrize(
    ("dtype", "scale"),
    [(np.float32, None), (np.int32, None), (bool, None), (np.int8, 0.5), (np.uint8, 0.5)],
)
def test_places_of_extremes(kind, options, dtype, scale):
    x = given(whole((3, 7, 20), dtype), scale, 3)
    for axis, output in ((np.int32(0), "int32"), (given(np.int64([-1])), "int64")):
        details = table(f"{options}Options", outputType=getattr(schema.TensorType, output.upper()))
        check_tflite(kind, x, axis, options=details, result=result(output))


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.int64])
def test_cumulative_sum(dtype):
    for axis, exclusive, reverse in ((0, 0, 0), (1, 1, 0), (-1, 0, 1), (-2, 1, 1)):
        options = table("CumsumOptions", exclusive=exclusive, reverse=reverse)
        check_tflite("CUMSUM", given(seeded((2, 5, 3), dtype)), np.int32(axis), options=options)


@pytest.mark.parametrize("radius", [0, 2, 20])
def test_local_response_normalization(radius):
    options = table(
        "LocalResponseNormalizationOptions", radius=radius, bias=2.0, alpha=0.1, beta=0.75
    )
    # LiteRT's reference kernel leaves out each window's last channel; the one it runs does not.
    x = given(seeded((2, 3, 4, 7)))
    check_tflite("LOCAL_RESPONSE_NORMALIZATION", x, options=options, optimized=True)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_segments(dtype):
    x = given(whole((4, 2, 3), dtype))
    check_tflite("SEGMENT_SUM", x, given(np.int32([0, 0, 1, 2])))
    for name in ("MAX", "MIN", "PROD", "SUM"):
        for segments in ([2, 0, -1, 2], [[0, 1], [3, 3], [1, 0], [0, 0]]):
            check_tflite(f"UNSORTED_SEGMENT_{name}", x, given(np.int32(segments)), np.int32(5))


def test_a_negative_sorted_segment_fails_the_run():
    x, segments = seeded((2, 3)), np.int32([-1, 0])
    with pytest.raises(sl.Error, match="-1"):
        run_in_order(sl.load(single("SEGMENT_SUM", given(x), given(segments))), [x, segments])


X, Y = seeded((3, 4)), seeded((3, 4), seed=1)
BITS, SHIFTS = seeded((3, 4), np.int32), seeded((3, 4), np.int32, seed=1) % 8


@pytest.mark.parametrize(
    ("name", "formula", "operands"),
    [
        ("ABS", np.abs, [X]),
        ("ADD", np.add, [X, Y]),
        ("ADD", np.add, [X > 0, Y > 0]),
        ("AND", np.bitwise_and, [BITS, SHIFTS]),
        ("CBRT", np.cbrt, [X]),
        ("CLAMP", lambda low, x, high: np.clip(x, low, high), [np.float32(-1), X, abs(Y)]),
        ("CONVERT", np.int16, [X]),
        ("COSINE", np.cos, [X]),
        ("DIVIDE", np.divide, [X, Y]),
        ("EXPONENTIAL", np.exp, [X]),
        ("FLOOR", np.floor, [X]),
        ("LOG", np.log, [abs(X)]),
        ("LOGISTIC", lambda x: 1 / (1 + np.exp(-x)), [X]),
        ("MAXIMUM", np.maximum, [X, Y]),
        ("MINIMUM", np.minimum, [X, Y]),
        ("MULTIPLY", np.multiply, [X, Y]),
        ("MULTIPLY", np.multiply, [X > 0, Y > 0]),
        ("NEGATE", np.negative, [X]),
        ("OR", np.bitwise_or, [X > 0, Y > 0]),
        ("POWER", np.power, [abs(X), Y]),
        ("REMAINDER", np.fmod, [BITS, SHIFTS + 1]),
        ("RSQRT", lambda x: x**-0.5, [abs(X)]),
        ("SELECT", np.where, [X > 0, X, Y]),
        ("SHIFT_LEFT", np.left_shift, [BITS, SHIFTS]),
        ("SUBTRACT", np.subtract, [X, Y]),
        ("TANH", np.tanh, [X]),
    ],
)
def test_stablehlo_functions(name, formula, operands):
    """LiteRT has kernels for few of these, so NumPy gives the expected values."""
    expected = formula(*operands)
    model = single(f"STABLEHLO_{name}", *map(given, operands), result=result(expected.dtype))
    assert_gives(model, [*map(np.asarray, operands)], [expected])


@pytest.mark.parametrize("direction", ["eq", "ne", "ge", "gt", "le", "lt"])
def test_stablehlo_comparisons(direction):
    a, b = whole((20,)), whole((20,), seed=1)
    builder = Builder()
    inputs = [builder.add_tensor(given(each)) for each in (a, b)]
    builder.add_operator("STABLEHLO_COMPARE", inputs, [BOOLEANS])
    name = f"STABLEHLO_COMPARISON_DIRECTION_{direction.upper()}"
    operator = builder.subgraph.operators[0]
    operator.builtinOptions2Type = schema.BuiltinOptions2.StablehloCompareOptions
    operator.builtinOptions2 = table(
        "StablehloCompareOptions",
        comparisonDirection=getattr(schema.StablehloComparisonDirection, name),
    )
    assert_gives(builder.finish(), [a, b], [getattr(a, f"__{direction}__")(b)])
