"""TFLite's indexing, movement and signal operators beside LiteRT's reference kernels."""

from dataclasses import replace

import numpy as np
import pytest

import sanderling as sl
from oracles import assert_agrees, run_in_order, run_litert, seeded
from tflite_models import Builder, Tensor, single, table

f32, i8, i32, i64 = np.float32, np.int8, np.int32, np.int64


def x(*shape, dtype=f32):
    return seeded(shape, dtype)


def other(*shape, dtype=f32):
    return seeded(shape, dtype, seed=1)


def int8(*shape):
    return Tensor(x(*shape, dtype=i8), 0.05, -9)


def places(size, *shape):
    return seeded(shape, i32) % size


def like(dtype):
    return Tensor(np.zeros((), dtype))


def case(kind, *operands, results=None, **options):
    """`options` holds at most one table, by its name. The result is by default like operand 0."""
    made = [table(f"{name}Options", **fields) for name, fields in options.items()]
    return pytest.param(kind, operands, results, *made or [None], id=kind)


def forms(kind, operands, results, options):
    """The operands after the first as constants, then as inputs, then with dynamic shapes."""
    tensors = [each if isinstance(each, Tensor) else Tensor(np.asarray(each)) for each in operands]
    results = results or [replace(tensors[0], array=np.zeros((), tensors[0].array.dtype))]
    for count, dynamic in ((1, False), (len(tensors), False), (len(tensors), True)):
        builder = Builder()
        indices = [
            builder.add_tensor(replace(each, is_input=True, dynamic=dynamic) if i < count else each)
            for i, each in enumerate(tensors)
        ]
        builder.add_operator(kind, indices, results, options)
        yield builder.finish(), [each.array for each in tensors[:count]]


def sparse_lookup(combiner, coordinates, shape):
    weights = f32([2, 0.5, 1, 3])
    operands = (i32([1, 3, 0, 1]), i32(coordinates), i32(shape), weights, x(4, 2, 3))
    options = {"EmbeddingLookupSparse": {"combiner": combiner}}
    return case("EMBEDDING_LOOKUP_SPARSE", *operands, results=[like(f32)], **options)


def strided(starts, ends, strides, **fields):
    operands = (x(4, 5, 6), i32(starts), i32(ends), i32(strides))
    return case("STRIDED_SLICE", *operands, StridedSlice=fields)


CASES = [
    case("RANGE", i32(2), i32(11), i32(4)),
    case("RANGE", i64(5), i64(-5), i64(-3)),
    case("RANGE", f32(0), f32(0.3), f32(0.1)),
    case("RANK", x(2, 1, 3), results=[like(i32)]),
    case("BROADCAST_ARGS", i32([4, 1, 3]), i32([5, 1])),
    *[
        case("GATHER", x(2, 3, 4, 5), places(3, *shape), Gather={"axis": a, "batchDims": batch})
        for shape, a, batch in (((2, 6), 1, 1), ((2, 2, 3), 3, 1), ((2, 3), 2, 2), ((2, 4), -2, -1))
    ],
    case("GATHER", int8(2, 5), places(5, 2, 3), Gather={"axis": 1, "batchDims": 1}),
    case("GATHER_ND", x(3, 4, 5), places(3, 2, 6, 2)),
    case("GATHER_ND", int8(3, 4), places(3, 2).astype(i64)),
    *[
        case("EMBEDDING_LOOKUP", places(5, 7), rows, results=[like(dtype)])
        for rows, dtype in (
            (x(5, 2, 3), f32),
            (x(5, 3, dtype=i32), i32),
            (Tensor(x(5, 4, dtype=i8), 0.03), f32),
            (Tensor(x(5, 4, dtype=np.uint8), 0.03), f32),
            (Tensor(x(5, 2, 4, dtype=i8), [0.1, 0.2, 0.3, 0.4, 0.5]), f32),
        )
    ],
    *[sparse_lookup(each, [[0, 0], [0, 1], [1, 0], [3, 2]], [4, 3]) for each in range(3)],
    sparse_lookup(1, [[0], [1], [2], [4]], [5]),
    case("SCATTER_ND", places(3, 8, 1), x(8, 2), i32([3, 2]), results=[like(f32)]),
    case("SCATTER_ND", places(3, 2, 4, 2), x(2, 4, dtype=i32), i32([3, 4])),
    *[
        case("SPARSE_TO_DENSE", i32(at), i32(shape), f32(values), f32(-1), results=[like(f32)])
        for at, shape, values in ((2, [4], 5), ([0, 3], [5], 7), ([[0, 1], [2, 0]], [3, 2], [4, 5]))
    ],
    *[
        case("ONE_HOT", i32([[0, -1], [2, 9]]), i32(3), i32(5), i32(-2), OneHot={"axis": axis})
        for axis in (0, 1, -1)
    ],
    case("WHERE", x(3, 4, 2) > 1, results=[like(i64)]),
    case("WHERE", f32([0, 3, 0, -1]), results=[like(i64)]),
    case("UNIQUE", places(5, 20), results=[like(i32), like(i32)], Unique={"idxOutType": 2}),
    case("UNIQUE", f32([2, -1, 2]), results=[like(f32), like(i64)], Unique={"idxOutType": 4}),
    case("TOPK_V2", places(4, 3, 9), i32(5), results=[like(i32), like(i32)]),
    case("TOPK_V2", int8(2, 300), i32(7), results=[int8(), like(i32)]),
    case("REVERSE_V2", x(2, 3, 4), i32([1])),
    case("REVERSE_V2", int8(2, 3, 4), i32([1, 2])),
    case(
        "REVERSE_SEQUENCE", x(2, 4, 3), i32([4, 0, 2]), ReverseSequence={"seqDim": 1, "batchDim": 2}
    ),
    case("MATRIX_DIAG", x(2, 3)),
    case("MATRIX_DIAG", int8(4)),
    case("MATRIX_SET_DIAG", x(2, 3, 5), other(2, 3)),
    case("MATRIX_SET_DIAG", x(4, 2, dtype=i32), other(2, dtype=i32)),
    case("SPACE_TO_BATCH_ND", x(2, 5, 4, 3), i32([2, 3]), i32([[1, 0], [0, 2]])),
    case("SPACE_TO_BATCH_ND", int8(1, 5, 2), i32([3]), i32([[2, 2]])),
    case("BATCH_TO_SPACE_ND", x(12, 3, 2, 2), i32([2, 3]), i32([[1, 0], [0, 2]])),
    case("BATCH_TO_SPACE_ND", int8(4, 3, 2), i32([2]), i32([[0, 1]])),
    *[
        case("DYNAMIC_UPDATE_SLICE", x(2, 6, 3), other(*shape), i32(starts))
        for shape, starts in (
            ((2, 2, 3), [0, 3, 0]),
            ((1, 4, 2), [-5, 9, 1]),
            ((2, 6, 3), [1, 1, 1]),
        )
    ],
    case("DILATE", x(3, 1, 4), i32([2, 3, 3]), f32(9)),
    *[
        case("REDUCE_WINDOW", values, initial, i64([3, 2]), i64([2, 1]), i64([1, 3]), **options)
        for function, values, initial in (
            (1, x(8, 7), f32(1)),
            (2, places(3, 8, 7) + 1, i32(2)),
            (3, x(8, 7), f32(-1)),
            (4, x(8, 7, dtype=i8), i8(90)),
            (5, x(8, 7) > -2, True),
            (6, x(8, 7) > 2, False),
        )
        for options in [{"ReduceWindow": {"reduceFunction": function}}]
    ],
    strided([1, -4, 0], [2, 3, 4], [1, 1, 2], offset=True),
    strided([3, 9, 2], [-2, -3, 1], [-1, -1, 1], offset=True),
    strided([2, 1, 1], [2, 2, 2], [1, 1, 1], offset=True, beginMask=1, shrinkAxisMask=2),
    strided([-1, 0, 4], [0, 0, 5], [1, 1, 1], beginMask=2, endMask=2, shrinkAxisMask=5),
    strided([0, 0, 0], [0, 0, 0], [1, 1, 1], beginMask=7, endMask=7),
    case("TILE", int8(2, 3), i32([2, 3])),
    case("PAD", x(2, 3), i32([[1, 0], [2, 1]])),
    case(
        "SPLIT_V",
        x(2, 7),
        i32([2, -1, 1]),
        i32(1),
        results=[like(f32)] * 3,
        SplitV={"numSplits": 3},
    ),
]


@pytest.mark.parametrize(("kind", "operands", "results", "options"), CASES)
def test_agrees_with_litert(kind, operands, results, options):
    variants = list(forms(kind, operands, results, options))
    expected = run_litert(*variants[0])
    for model, inputs in variants:
        assert_agrees(model, inputs, expected)


def test_a_backward_slice_with_an_offset_reaches_the_first_element():
    """The offset gives the length: three elements, from the third to the first."""
    values = Tensor(f32([5, 6, 7, 8]), is_input=True)
    options = table("StridedSliceOptions", offset=True)
    model = single("STRIDED_SLICE", values, i32([2]), i32([-3]), i32([-1]), options=options)
    assert_agrees(model, [values.array], [f32([7, 6, 5])])


def spectrum_model(signal, lengths, part):
    builder = Builder()
    inputs = [builder.add_tensor(each) for each in (Tensor(signal, is_input=True), i32(lengths))]
    spectrum = builder.add_operator("RFFT2D", inputs, [like(np.complex64)])
    builder.add_operator(part, spectrum, [like(f32)])
    return builder.finish()


@pytest.mark.parametrize("part", ["REAL", "IMAG", "COMPLEX_ABS"])
@pytest.mark.parametrize(
    ("signal", "lengths"),
    [(x(3, 1, 50), [1, 64]), (x(2, 5, 12), [8, 8]), (x(4, 4) * f32(1e25), [2, 4])],
)
def test_spectra_agree_with_litert(signal, lengths, part):
    model = spectrum_model(signal, lengths, part)
    assert_agrees(model, [signal], run_litert(model, [signal]))


def test_a_spectrum_has_any_length():
    expected = np.abs(np.fft.rfft2(x(4, 9), (3, 11))).astype(f32)
    assert_agrees(spectrum_model(x(4, 9), [3, 11], "COMPLEX_ABS"), [x(4, 9)], [expected])


@pytest.mark.parametrize(
    ("kind", "operands", "results", "options"),
    [
        case("GATHER", x(3, 2), i32([-1])),
        case("GATHER", x(2, 3), i32([[0], [3]]), Gather={"axis": 1, "batchDims": 1}),
        case("GATHER_ND", x(3, 2), i32([[0, -1]])),
        case(
            "EMBEDDING_LOOKUP", i32([3]), Tensor(x(3, 2, dtype=i8), [1, 2, 3]), results=[like(f32)]
        ),
        case("SCATTER_ND", i32([[4]]), i32([1]), i32([4])),
        case("SPARSE_TO_DENSE", i32([-1]), i32([4]), i32(1), i32(0)),
        case("DYNAMIC_UPDATE_SLICE", x(2), x(3), i32([0])),
    ],
)
def test_an_index_outside_its_axis_is_an_error(kind, operands, results, options):
    for model, inputs in forms(kind, operands, results, options):
        with pytest.raises(sl.Error, match="is outside an axis"):
            run_in_order(sl.load(model), inputs)


def test_a_block_that_does_not_divide_the_image_is_an_error():
    image = Tensor(x(1, 5, 4, 1), is_input=True)
    with pytest.raises(sl.Error, match="cannot reshape"):
        sl.load(single("SPACE_TO_BATCH_ND", image, i32([2, 2]), np.zeros((2, 2), i32)))
