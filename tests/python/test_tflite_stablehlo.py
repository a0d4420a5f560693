"""StableHLO's operators beside LiteRT, or beside NumPy where LiteRT has no kernel."""

import numpy as np
import pytest

import sanderling as sl
from oracles import assert_agrees, run_litert, seeded
from tflite_models import Builder, Tensor, table

f32, i32, i64 = np.float32, np.int32, np.int64
X = seeded((4, 5, 6))
BODY = 1


def model_of(kind, operands, fields, *, body=None, shape=(), dynamic=False):
    """A model of one operator. Its body applies the operator `body`, or none if that is empty."""
    builder = Builder()
    dtype = operands[0].dtype if operands else f32
    inputs = [
        builder.add_tensor(Tensor(np.asarray(each), is_input=True, dynamic=dynamic))
        for each in operands
    ]
    name = {"BROADCAST_IN_DIM": "BroadcastInDim"}.get(kind, kind.title().replace("_", ""))
    options = table(f"Stablehlo{name}Options", **fields) if fields else None
    builder.add_operator(f"STABLEHLO_{kind}", inputs, [Tensor(np.zeros(shape, dtype))], options)
    if body is not None:
        inner = builder.add_subgraph()
        pair = [inner.add_tensor(Tensor(np.zeros((), dtype), is_input=True)) for _ in range(2)]
        inner.subgraph.outputs = pair[1:]
        if body:
            inner.add_operator(body, pair, [Tensor(np.zeros((), dtype))])
    return builder.finish()


def check(kind, operands, fields, expected=None, *, rank=0, **details):
    inputs = [np.asarray(each) for each in operands]
    shape = (1,) * rank if expected is None else expected.shape
    for dynamic in (False, True):
        model = model_of(kind, inputs, fields, shape=shape, dynamic=dynamic, **details)
        assert_agrees(model, inputs, run_litert(model, inputs) if expected is None else [expected])


def gather_fields(window_axes, collapsed, indexed, index_axis, sizes):
    return {
        "offsetDims": window_axes,
        "collapsedSliceDims": collapsed,
        "startIndexMap": indexed,
        "indexVectorDim": index_axis,
        "sliceSizes": sizes,
    }


@pytest.mark.parametrize(
    ("indices", "fields"),
    [
        (seeded((2, 3, 2), i64) % 6, gather_fields([2, 3], [0], [1, 0], 2, [1, 2, 4])),
        (seeded((7, 1), i32) % 4, gather_fields([1, 2], [0], [0], 1, [1, 5, 6])),
        (seeded((2, 3), i32) % 5, gather_fields([0, 2], [1], [1, 2], 0, [4, 1, 3])),
    ],
)
def test_gather_agrees_with_litert(indices, fields):
    check("GATHER", [X, indices], fields, rank=indices.ndim - 1 + len(fields["offsetDims"]))


def test_gather_moves_windows_inside():
    fields = gather_fields([0, 2, 3], [], [1], 1, [4, 2, 6])
    check("GATHER", [X, i32([-3, 9])], fields, np.stack([X[:, :2], X[:, 3:]], axis=1))


def scatter_fields(window_axes, inserted, indexed, index_axis):
    return {
        "updateWindowDims": window_axes,
        "insertedWindowDims": inserted,
        "scatterDimsToOperandDims": indexed,
        "indexVectorDim": index_axis,
        "updateComputationSubgraphIndex": BODY,
    }


@pytest.mark.parametrize(
    "body", ["", "STABLEHLO_ADD", "STABLEHLO_MULTIPLY", "STABLEHLO_MAXIMUM", "STABLEHLO_MINIMUM"]
)
@pytest.mark.parametrize(
    ("indices", "shape", "fields"),
    [
        (seeded((2, 3, 2), i64) % 6, (2, 3, 2, 4), scatter_fields([2, 3], [0], [1, 0], 2)),
        (i32([[3], [0], [7]]), (3, 5, 6), scatter_fields([1, 2], [0], [0], 1)),
        (i32([[1], [4]]), (4, 2, 3), scatter_fields([0, 2], [1], [1], 1)),
    ],
)
def test_scatter_agrees_with_litert(indices, shape, fields, body):
    check("SCATTER", [X, indices, seeded(shape, seed=1)], fields, body=body)


def test_pad_agrees_with_litert():
    fields = {
        "edgePaddingLow": [1, -2, 0],
        "edgePaddingHigh": [0, 3, -1],
        "interiorPadding": [2, 1, 0],
    }
    check("PAD", [X, f32(7)], fields)


@pytest.mark.parametrize("body", ["ADD", "STABLEHLO_MAXIMUM", "MINIMUM"])
@pytest.mark.parametrize(
    ("sizes", "strides", "spread", "dilations", "pads"),
    [
        ([1, 3, 2], [1, 2, 2], [1, 1, 1], [1, 1, 1], [0, 0, 1, 1, 0, 1]),
        ([2, 2, 7], [3, 1, 1], [2, 1, 2], [2, 3, 1], [1, 0, 0, 2, 6, -1]),
    ],
)
def test_reduce_window_agrees_with_litert(sizes, strides, spread, dilations, pads, body):
    fields = {
        "windowDimensions": sizes,
        "windowStrides": strides,
        "baseDilations": spread,
        "windowDilations": dilations,
        "padding": pads,
        "bodySubgraphIndex": BODY,
    }
    check("REDUCE_WINDOW", [X, f32(0.5)], fields, body=body)


def updated():
    result = X.copy()
    result[3:, :2, 1:4] = 1
    return result


DOT = {
    "lhsBatchingDimensions": [1],
    "rhsBatchingDimensions": [2],
    "lhsContractingDimensions": [0],
    "rhsContractingDimensions": [1],
}
SLICE = {"startIndices": [1, 0, 2], "limitIndices": [3, 5, 6], "strides": [1, 2, 3]}
RIGHT = seeded((3, 4, 5))


@pytest.mark.parametrize(
    ("kind", "operands", "fields", "expected"),
    [
        ("RESHAPE", [X], {}, X.reshape(10, 12)),
        ("TRANSPOSE", [X], {"permutation": [2, 0, 1]}, X.transpose(2, 0, 1)),
        ("SLICE", [X], SLICE, X[1:3, ::2, 2::3]),
        ("CONCATENATE", [X, X[:, :2]], {"dimension": 1}, np.concatenate([X, X[:, :2]], 1)),
        (
            "BROADCAST_IN_DIM",
            [X[0]],
            {"broadcastDimensions": [2, 0]},
            np.broadcast_to(X[0].T[:, None], (6, 3, 5)),
        ),
        ("IOTA", [], {"iotaDimension": 1}, np.indices((2, 3, 4), f32)[1]),
        ("DYNAMIC_SLICE", [X, *i32([9, -1, 2])], {"sliceSizes": [2, 5, 3]}, X[2:, :, 2:5]),
        ("DYNAMIC_UPDATE_SLICE", [X, np.ones((1, 2, 3), f32), *i32([8, -2, 1])], {}, updated()),
        ("DOT_GENERAL", [X, RIGHT], DOT, np.einsum("kbm,nkb->bmn", X, RIGHT)),
    ],
)
def test_agrees_with_numpy(kind, operands, fields, expected):
    check(kind, operands, fields, expected)


REDUCE = {"dimensions": [0, 2], "bodySubgraphIndex": BODY}


def test_reduce_agrees_with_numpy():
    check("REDUCE", [X, f32(3)], REDUCE, X.sum((0, 2)) + 3, body="STABLEHLO_ADD")
    check("REDUCE", [X > 4, np.False_], REDUCE, (X > 4).any((0, 2)), body="STABLEHLO_OR")


@pytest.mark.parametrize(("body", "message"), [("SUB", "applies SUB"), ("", "0 operators")])
def test_other_bodies_are_refused(body, message):
    with pytest.raises(sl.Error, match=message) as caught:
        sl.load(model_of("REDUCE", [X, f32(0)], REDUCE, body=body))
    assert caught.value.code == sl.ErrorCode.UNSUPPORTED


@pytest.mark.parametrize(
    "fields",
    [
        gather_fields([1, 1], [0], [0], 1, [1, 5, 6]),
        gather_fields([1, 2], [3], [0], 1, [1, 5, 6]),
        gather_fields([1, 2], [0], [-1], 1, [1, 5, 6]),
        gather_fields([1, 2], [0], [0, 1], 1, [1, 5, 6]),
        gather_fields([1, 2], [0], [0], 1, [1, 5]),
    ],
)
def test_axes_that_do_not_fit_are_an_error(fields):
    with pytest.raises(sl.Error, match="not fit"):
        sl.load(model_of("GATHER", [X, i32([[0], [1]])], fields))
