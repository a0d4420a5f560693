"""ONNX's indexing, movement and signal operators beside ONNX Runtime or onnx.reference."""

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx.reference import ReferenceEvaluator

import sanderling as sl
from onnx_models import Input, build, single
from oracles import assert_agrees, run_in_order, run_onnxruntime, seeded

f32, i32, i64 = np.float32, np.int32, np.int64
WORDS = np.array([["pear", "", "fig"], ["fig", "pear", "apple"]], object)


def x(*shape, dtype=f32):
    return seeded(shape, dtype)


def other(*shape, dtype=f32):
    return seeded(shape, dtype, seed=1)


def places(size, *shape):
    """Indices into an axis of this size, negative ones too."""
    return seeded(shape, i64) % (2 * size) - size


def case(kind, *operands, **details):
    return pytest.param(kind, operands, details, id=kind)


def forms(operands):
    """The operands after the first as constants, then as inputs, then with dynamic shapes."""
    for count, dynamic in ((1, False), (len(operands), False), (len(operands), True)):
        given = [
            each if each is None or i >= count else Input(np.asarray(each), dynamic)
            for i, each in enumerate(operands)
        ]
        yield given, [each.array for each in given if isinstance(each, Input)]


def run_reference(model, inputs):
    evaluator = ReferenceEvaluator(onnx.load_from_string(model))
    return evaluator.run(None, dict(zip(evaluator.input_names, inputs, strict=True)))


def check(oracle, kind, operands, details):
    for given, inputs in forms(operands):
        model = single(kind, *given, **details)
        assert_agrees(model, inputs, oracle(model, inputs))


CASES = [
    case("Range", i64(3), i64(11), i64(3)),
    case("Range", i32(10), i32(-4), i32(-7)),
    case("Range", np.int16(4), np.int16(4), np.int16(1)),
    case("Range", i64(9), i64(2), i64(2)),
    case("Range", f32(0), f32(0.3), f32(0.1)),
    case("Range", np.float64(2), np.float64(-1), np.float64(-0.4)),
    *[case("Trilu", x(2, 3, 5), i64(k), upper=upper) for k in (-9, -1, 2) for upper in (0, 1)],
    case("Trilu", x(4, 4, dtype=i64)),
    case("Trilu", x(0, 4)),
    case("EyeLike", x(3, 5), k=1),
    case("EyeLike", x(4, 2, dtype=i32), k=-1, dtype=onnx.TensorProto.DOUBLE),
    *[case("OneHot", i64([[0, -1], [7, -9]]), i64(4), f32([2, 5]), axis=a) for a in (0, 1, -1)],
    case("OneHot", f32([1.5, 2]), f32([3]), f32([0, 1])),
    case("GatherElements", x(3, 4, 5), places(4, 2, 6, 5), axis=-2),
    case("GatherElements", x(3, 700, dtype=np.int8), places(700, 1, 600).astype(i32), axis=1),
    case("GatherElements", x(3, 4), places(3, 0, 4)),
    case("GatherND", x(3, 4, 5), places(3, 2, 6, 2)),
    case("GatherND", x(3, 4, 5), places(3, 3)),
    case("GatherND", x(2, 3, 4, 5), places(4, 2, 3, 7, 1), batch_dims=2),
    case("GatherND", x(2, 3, 4), places(3, 2, 2), batch_dims=1),
    case("Scatter", x(3, 3), i64([[1, 0, 2], [0, 2, 1]]), other(2, 3), opset=10),
    *[
        case(kind, x(4, 5, dtype=t), indices, other(*shape, dtype=t), reduction=reduction)
        for kind, indices, shape in (
            ("ScatterElements", places(4, 6, 3), (6, 3)),
            ("ScatterND", places(4, 2, 3, 1), (2, 3, 5)),
        )
        for reduction in ("none", "add", "mul", "max", "min")
        for t in (f32, np.int8)
    ],
    case("ScatterElements", x(2, 4) > 0, places(4, 2, 6), other(2, 6) > 0, axis=1, reduction="add"),
    case("ScatterND", x(3, 4), i64([1, -1]), f32(7)),
    case("ScatterND", x(3, 4), places(3, 0, 2), other(0)),
    case("ReverseSequence", x(4, 3, 2), i64([4, 1, 3])),
    case("ReverseSequence", x(3, 5), i64([0, 5, 2]), batch_axis=0, time_axis=1),
    *[
        case("TopK", x(3, 9, 4, dtype=i32) % 4, i64([3]), axis=a, largest=largest, outputs=2)
        for a in (0, 1, -1)
        for largest in (0, 1)
    ],
    case("TopK", f32([-0.0, 0, -np.inf, 2, -1]), i64([4]), outputs=2),
    case("TopK", x(2, 5), i64([0]), outputs=2),
    case("TopK", x(2, 5), k=2, outputs=2, opset=9),
    case("NonZero", x(3, 4, 2) > 1),
    case("NonZero", f32([0, -0.0, np.nan, 3])),
    case("NonZero", np.zeros((2, 3), i64)),
    case("Compress", x(3, 4), np.array([True, False, True]), axis=-1),
    case("Compress", x(3, 2), x(5) > 0),
    case("Compress", x(3, 2), np.zeros(3, bool), axis=0),
    *[case("Unique", x(4, 5, dtype=i64) % 6 - 3, sorted=s, outputs=4) for s in (0, 1)],
    *[case("Unique", f32(x(2, 9, 1) > 0), axis=1, sorted=s, outputs=4) for s in (0, 1)],
    case("Unique", x(6)),
    case("CenterCropPad", x(5, 8, 3), i64([8, 5, 3])),
    case("CenterCropPad", x(5, 8, 3), i64([6, 2]), axes=[-1, 0]),
    case("Pad", x(3, 4), i64([2, 1, 1, 3]), mode="wrap", opset=19),
    case("Pad", x(2, 3, 4), i64([1, 0, 2, -1]), f32(5), i64([-1, 0])),
    case("Tile", x(2, 1, 3), i64([2, 3, 1])),
    case("Tile", x(2, 3), i64([0, 2])),
    case("Split", x(2, 7), i64([3, 0, 4]), axis=1, outputs=3),
    case("Slice", x(4, 5, 6), i64([-1, 1]), i64([0, 99]), i64([2, 0]), i64([-2, 2])),
    case("HannWindow", i32(9)),
    case("HammingWindow", i64(8), periodic=0),
    case("BlackmanWindow", i32(12), output_datatype=onnx.TensorProto.DOUBLE),
    case("MelWeightMatrix", i64(8), i64(16), i64(8192), f32(0), f32(4096)),
    case("MelWeightMatrix", i32(80), i32(400), i32(16000), f32(20), f32(7600)),
    case("STFT", x(2, 70, 1), i64(8), other(16)),
    case("STFT", x(1, 40, 1), i64(7), None, i64(8), onesided=0),
]

# ONNX Runtime lacks these, or computes long transforms coarsely.
REFERENCE_CASES = [
    *[
        case("ScatterND", x(4, 2, dtype=t), places(4, 7, 1), other(7, 2, dtype=t), **mean)
        for t in (f32, np.int8)
        for mean in [{"reduction": "mean", "opset": 29}]
    ],
    case(
        "ScatterElements",
        i64([2**62, -5]),
        i64([0, 0, 1]),
        i64([2**62, 2**62 + 4, 2]),
        reduction="mean",
        opset=29,
    ),
    case("TensorScatter", x(2, 3, 6, 2), other(2, 3, 2, 2), i64([4, 1]), opset=24),
    case("TensorScatter", x(2, 6, 2), other(2, 3, 2), i64([5, 13]), mode="circular", opset=24),
    case("TensorScatter", x(2, 6), other(2, 4), axis=1, opset=24),
    case("SpaceToDepth", x(1, 2, 4, 6), blocksize=2, mode="CRD", opset=28),
    case("Pad", x(2, 3), i64([5, 0, 0, 7]), mode="wrap", opset=19),
    case("TopK", np.uint64([1, 2**63 + 1, 2**63, 5]), i64([2]), largest=0, outputs=2),
    *[case("DFT", x(2, n, 2), inverse=i) for n in (1, 2, 7, 64, 400, 1031) for i in (0, 1)],
    *[case("DFT", x(5, 3, 2, 1), i64(n), axis=0, onesided=1) for n in (3, 8)],
    *[case("DFT", x(2, 5, 2), n, onesided=1, inverse=1, opset=20) for n in (None, i64(7), i64(14))],
    case("DFT", x(3, 6, 4, 2, dtype=np.float64), None, i64(-3), opset=20),
    case("STFT", x(2, 50, 2), i64(3), other(10), i64(10), onesided=0),
    case("HammingWindow", i32(7), alpha=0.6, beta=0.4, opset=29),
]


@pytest.mark.parametrize(("kind", "operands", "details"), CASES)
def test_agrees_with_onnx_runtime(kind, operands, details):
    check(run_onnxruntime, kind, operands, details)


@pytest.mark.parametrize(("kind", "operands", "details"), REFERENCE_CASES)
def test_agrees_with_the_reference(kind, operands, details):
    check(run_reference, kind, operands, details)


@pytest.mark.parametrize(
    ("kind", "operands", "details"),
    [
        case("GatherElements", WORDS, places(3, 2, 4), axis=1),
        case("GatherND", WORDS, places(2, 4, 2)),
        case("ScatterND", WORDS, i64([[0, 1]]), np.array(["plum"], object)),
        case("OneHot", i64([2, 0]), i64(3), np.array(["off", "on"], object)),
        case("Compress", WORDS, np.array([False, True]), axis=0),
        case("Unique", WORDS, outputs=4),
        case("Tile", WORDS, i64([2, 1])),
    ],
)
def test_strings_agree_with_onnx_runtime(kind, operands, details):
    for given, inputs in forms(operands):
        model = single(kind, *given, **details)
        expected = [each.tolist() for each in run_onnxruntime(model, inputs)]
        assert [each.tolist() for each in run_in_order(sl.load(model), inputs)] == expected


def test_operands_computed_from_shapes_serve_every_length():
    node = helper.make_node
    nodes = [
        node("Shape", ["x"], ["shape"]),
        node("Gather", ["shape", "zero"], ["length"]),
        node("Range", ["zero", "length", "one"], ["places"]),
        node("Tile", ["places", "shape"], ["tiled"]),
        node("Sub", ["shape", "one"], ["most"]),
        node("Concat", ["most", "ones"], ["lengths"], axis=0),
        node("Split", ["x", "lengths"], ["front", "back"]),
    ]
    tensors = {"x": Input(x(3), dynamic=True), "zero": i64(0), "one": i64(1), "ones": i64([1])}
    model = build(nodes, tensors, ["tiled", "front", "back"]).SerializeToString()
    for length in (1, 5, 70):
        assert_agrees(model, [x(length)], run_onnxruntime(model, [x(length)]))


@pytest.mark.parametrize(
    ("kind", "operands", "details"),
    [
        case("GatherElements", x(2, 3), i64([[3]]), axis=1, message="index 3 is outside"),
        case("GatherElements", x(2, 3), i64([[0]] * 3), axis=1, message="index 2 is outside"),
        case("GatherND", x(2, 3), i64([[-3, 0]]), message="index -3 is outside"),
        case("GatherND", x(2, 3), i64([[0, 0, 0]]), message="do not fit"),
        case("ScatterND", x(2, 3), i64([[2]]), x(1, 3), message="index 2 is outside"),
        case("ScatterND", x(2, 3), i64([[1]]), x(1, 2), message="updates must have shape"),
        case("TensorScatter", x(1, 4, 2), x(1, 2, 2), i64([3]), opset=24, message="index 4"),
        case("ReverseSequence", x(3, 1), i64([4]), message="index 3 is outside"),
        case("Range", i64(0), i64(4), i64(0), message="step is zero"),
        case("Range", f32(0), f32(np.nan), f32(1), message="limit on sizes"),
        case("TopK", x(3), i64([4]), outputs=2, message="k is 4"),
        case("Split", x(6), i64([2, 3]), outputs=2, message="add up|cannot reshape"),
        case("Tile", x(2), i64([-1]), message="negative"),
        case("DFT", x(1, 4, 3), message="size 1 or 2"),
        case("DFT", x(1, 4, 2), i64(0), message="the length is"),
        case("MelWeightMatrix", i64(4), i64(8), i64(10), f32(0), f32(99), message="upper edge"),
    ],
)
def test_bad_operands_are_named(kind, operands, details):
    attributes = {name: each for name, each in details.items() if name != "message"}
    for given, inputs in forms(operands):
        with pytest.raises(sl.Error, match=details["message"]):
            run_in_order(sl.load(single(kind, *given, **attributes)), inputs)
