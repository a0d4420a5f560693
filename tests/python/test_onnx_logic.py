"""ONNX's comparisons, booleans and bits."""

import numpy as np
import pytest
from onnx import helper, numpy_helper

import sanderling as sl
from agreement import assert_gives, check_onnx, run_onnx_reference
from onnx_models import Input, build, single
from oracles import run_onnxruntime, seeded

COMPARISONS = ["Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"]
SHAPES = [((2, 1, 4), (3, 1)), ((), (5,)), ((), ()), ((0, 3), (1, 3))]
SPECIAL = np.array([-np.inf, -1, -0.0, 0, 1, np.inf, np.nan], np.float32)


def ends(dtype):
    """Neighbours that a double could not tell apart."""
    limits = np.iinfo(dtype)
    return np.array([limits.min, limits.min + 1, 0, 1, limits.max - 1, limits.max], dtype)


def booleans(shape, seed=0):
    return np.asarray(seeded(shape, seed=seed) > 0)


@pytest.mark.parametrize("kind", COMPARISONS)
def test_comparisons(kind):
    for a, b in SHAPES:
        check_onnx(kind, np.asarray(seeded(a).round()), np.asarray(seeded(b, seed=1).round()))
    for values in (SPECIAL, SPECIAL.astype(np.float16), *map(ends, (np.int64, np.uint64, np.int8))):
        check_onnx(kind, values[:, None], values, oracle=run_onnx_reference)


def test_strings_are_compared_and_selected():
    words = np.array(["", "a", "a longer word than fits inline", "é"], object)
    check_onnx("Equal", words[:, None], words)
    check_onnx("Where", booleans((3, 4)), words, words[:3, None])


@pytest.mark.parametrize("kind", ["And", "Or", "Xor"])
def test_boolean_functions(kind):
    for a, b in SHAPES:
        check_onnx(kind, booleans(a), booleans(b, seed=1))


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.uint64])
def test_bits(dtype):
    values = np.concatenate([ends(dtype), seeded((5,), dtype)])
    check_onnx("BitwiseNot", values)
    for kind in ("BitwiseAnd", "BitwiseOr", "BitwiseXor"):
        check_onnx(kind, values[:, None], values)
    shifts = np.array([0, 1, 7, 8, 31, 32, 63, 64, 100, -1]).astype(dtype)
    for direction in ("LEFT", "RIGHT"):
        check_onnx(
            "BitShift",
            values[:, None],
            shifts,
            direction=direction,
            opset=28,
            oracle=run_onnx_reference,
        )


def test_not_and_special_numbers():
    check_onnx("Not", booleans((2, 5)))
    check_onnx("IsNaN", SPECIAL)
    for negative in (0, 1):
        for positive in (0, 1):
            check_onnx("IsInf", SPECIAL, detect_negative=negative, detect_positive=positive)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.uint8, np.int64])
def test_where(dtype):
    for condition in ((), (4, 1, 1, 1), (1,)):
        for a, b in SHAPES:
            check_onnx("Where", booleans(condition), seeded(a, dtype), seeded(b, dtype, seed=1))


def test_the_sizes_of_an_exported_expand_are_followed():
    one = numpy_helper.from_array(np.array([1]))
    nodes = [
        helper.make_node("Shape", ["x"], ["shape"]),
        helper.make_node("Concat", ["shape", "tail"], ["sizes"], axis=0),
        helper.make_node("Shape", ["sizes"], ["rank"]),
        helper.make_node("ConstantOfShape", ["rank"], ["ones"], value=one),
        helper.make_node("Mul", ["ones", "minus_one"], ["kept"]),
        helper.make_node("Equal", ["sizes", "kept"], ["is_kept"]),
        helper.make_node("Where", ["is_kept", "ones", "sizes"], ["target"]),
        helper.make_node("Expand", ["row", "target"], ["y"]),
    ]
    x = seeded((2,))
    tensors = {"x": Input(x, True), "tail": [5, -1], "minus_one": -1, "row": seeded((3,))}
    model = build(nodes, tensors).SerializeToString()
    assert_gives(model, [x], run_onnxruntime(model, [x]))
    assert list(sl.load(model).signature().outputs[0].shape[1:]) == [5, 3]


@pytest.mark.parametrize("kind", COMPARISONS)
def test_sizes_are_compared_soundly(kind):
    nodes = [
        helper.make_node("Shape", ["x"], ["shape"]),
        helper.make_node("Add", ["shape", "offsets"], ["sizes"]),
        helper.make_node(kind, ["sizes", "bounds"], ["holds"]),
        helper.make_node("Where", ["holds", "sizes", "bounds"], ["y"]),
    ]
    tensors = {"offsets": [-1, 0, 1], "bounds": [[-1], [0], [1], [2**63 - 1]]}
    model = build(nodes, {"x": Input(seeded((1,)), True)} | tensors, ["holds", "y"])
    model = model.SerializeToString()
    for x in map(np.float32, ([], [1], [1, 2])):
        assert_gives(model, [x], run_onnxruntime(model, [x]))


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (single("Less", Input(seeded((2,))), seeded((3,))), "do not broadcast"),
        (single("Equal", Input(seeded((2,))), seeded((2,), np.int32)), "types differ"),
        (single("Where", *[Input(seeded((2,)))] * 3), "must hold booleans"),
        (single("BitShift", *[Input(seeded((2,), np.uint8))] * 2), "direction"),
        (single("BitwiseAnd", *[Input(seeded((2,)))] * 2), "float32"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_nodes_are_named(model, cause):
    with pytest.raises(sl.Error, match=cause):
        sl.load(model)
