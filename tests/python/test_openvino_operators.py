"""Seeded models of one operator agree with OpenVINO."""

import numpy as np
import openvino.opset1 as ops1
import openvino.opset4 as ops4
import openvino.opset5 as ops5
import pytest

from openvino_models import build, check, const, create, load, ops, serialize
from oracles import seeded

X = seeded([2, 6, 5, 4])
Y = seeded([6, 1, 4], seed=1)
POSITIVE = np.abs(X) + 0.5
WHOLE = seeded([2, 6, 5, 4], np.int32)
DIVISORS = seeded([5, 4], np.int32) | 1
MATRIX = seeded([5, 6])
TRUTH = X > 0


def cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=table.keys())


UNARY = """absolute asinh atan ceiling cos cosh erf exp floor hsigmoid hswish identity mish negative
relu sigmoid sign sin sinh softplus softsign swish tanh"""
BINARY = """add subtract multiply divide maximum minimum mod floor_mod squared_difference equal
not_equal less less_equal greater greater_equal"""


@pytest.mark.parametrize("name", UNARY.split())
def test_unary(name):
    check(getattr(ops, name), X)


@pytest.mark.parametrize("name", BINARY.split())
def test_binary(name):
    check(getattr(ops, name), X, Y)
    check(getattr(ops, name), WHOLE, DIVISORS)


@pytest.mark.parametrize("name", ["sum", "mean", "max", "min", "prod", "l1", "l2"])
@pytest.mark.parametrize(("axes", "keep"), [([2, 3], True), (-1, False), ([0, 2], False)])
def test_reduction(name, axes, keep):
    check(lambda x: getattr(ops, f"reduce_{name}")(x, const(axes), keep), X, dynamic=keep)


HALVES = np.float32([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 0.3, -0.7])
SPECIAL = np.float32([np.nan, np.inf, -np.inf, 0, 1])
ELEMENTWISE = {
    **{name: (getattr(ops, name), np.tanh(X / 3)) for name in ["acos", "asin", "atanh", "tan"]},
    **{name: (getattr(ops, name), POSITIVE + 1) for name in ["acosh", "log", "sqrt"]},
    **{f"logical_{n}": (getattr(ops, f"logical_{n}"), TRUTH, Y > 1) for n in ["and", "or", "xor"]},
    **{
        f"bitwise_{n}": (getattr(ops, f"bitwise_{n}"), np.abs(WHOLE), DIVISORS & 7)
        for n in ["and", "or", "xor", "left_shift", "right_shift"]
    },
    **{
        f"power {p}": (lambda x, p=p: ops.power(x, const(p)), POSITIVE)
        for p in [2.0, -1.0, 0.5, -0.5, 1.7]
    },
    "logical_not": (ops.logical_not, TRUTH),
    "bitwise_not": (ops.bitwise_not, WHOLE),
    "is_nan": (ops.is_nan, SPECIAL),
    "is_finite": (ops.is_finite, SPECIAL),
    "is_inf": (lambda x: ops.is_inf(x, {"detect_negative": False}), SPECIAL),
    "clamp": (lambda x: ops.clamp(x, -0.5, 1.5), X),
    "clamp integers": (lambda x: ops.clamp(x, -20.5, 30.5), WHOLE),
    "elu": (lambda x: ops.elu(x, 0.7), X),
    "selu": (lambda x: ops.selu(x, const([1.6]), const([1.05])), X),
    "hard_sigmoid": (lambda x: ops.hard_sigmoid(x, const(0.3), const(0.4)), X),
    "gelu": (lambda x: ops.gelu(x, "erf"), X),
    "gelu tanh": (lambda x: ops.gelu(x, "tanh"), X),
    "swish": (lambda x: ops.swish(x, const(1.7)), X),
    "prelu": (lambda x: ops.prelu(x, const([0.2])), X),
    "prelu channels": (lambda x: ops.prelu(x, const(seeded([6]))), seeded([2, 6, 6])),
    "prelu last axis": (lambda x: ops.prelu(x, const(seeded([4]))), X),
    "round even": (lambda x: ops.round(x, "half_to_even"), HALVES),
    "round away": (lambda x: ops.round(x, "half_away_from_zero"), HALVES),
    "select": (ops.select, TRUTH, X, Y),
    "to integers": (lambda x: ops.convert(x, np.int32), X),
    "to booleans": (lambda x: ops.convert(x, bool), WHOLE % 2),
    "from bytes": (lambda x: ops.convert(x, np.float32), seeded([7], np.uint8)),
    "to halves": (lambda x: ops.convert(x, np.float16), X),
    "through halves": (lambda x: ops.convert(ops.convert(x, np.float16), np.float32), X),
    "halves": (lambda x: ops.add(ops.multiply(x, x), x), np.float16(X)),
    "convert_like": (ops.convert_like, WHOLE, Y),
    "any": (lambda x: ops.reduce_logical_or(x, const([3])), TRUTH),
    "all": (lambda x: ops.reduce_logical_and(x, const([0])), TRUTH),
    "cumsum": (lambda x: ops.cum_sum(x, const(-2), exclusive=True, reverse=True), X),
}


@cases(ELEMENTWISE)
def test_elementwise(case):
    check(*case)


def strided(starts, ends, strides, *masks):
    masks = [list(map(int, mask)) for mask in masks]
    return lambda x: ops.strided_slice(x, const(starts), const(ends), const(strides), *masks), X


def padded(mode, before=(0, 1, 2, 1), *element):
    return lambda x: ops.pad(x, const(before), const([1, 0, 1, 3]), mode, *element), X


def reshape_by_shape(x):
    batch = ops.gather(ops.shape_of(x), const([0]), const(0))
    return ops.reshape(x, ops.concat([batch, const([-1, 2])], 0), False)


def reverse(mode, axes):
    return lambda x: create("opset1", "Reverse", [x, const(axes)], {"mode": mode})


BLOCKS = const([1, 2, 2, 1]), const([0, 1, 0, 0]), const([0, 1, 1, 0])
MOVEMENT = {
    "reshape": (lambda x: ops.reshape(x, const([0, -1, 2]), True), X),
    "shape arithmetic": (reshape_by_shape, X),
    "shape_of": (lambda x: ops.shape_of(x, "i32"), X),
    "squeeze": (lambda x: ops.squeeze(x, const([1])), Y),
    "squeeze all": (ops.squeeze, Y),
    "unsqueeze": (lambda x: ops.unsqueeze(x, const([0, -1])), Y),
    "broadcast": (lambda x: ops.broadcast(x, const([2, 6, 3, 4])), Y),
    "broadcast both": (lambda x: ops.broadcast(x, const([3, 1]), None, "BIDIRECTIONAL"), Y),
    "broadcast axes": (
        lambda x: ops.broadcast(x, const([5, 2, 6]), const([0, 2]), "EXPLICIT"),
        MATRIX,
    ),
    "transpose": (lambda x: ops.transpose(x, const([3, 0, 2, 1])), X),
    "transpose all": (lambda x: ops.transpose(x, const([], np.int64)), X),
    "concat": (lambda x, y: ops.concat([x, y, x], -2), X, POSITIVE),
    "split": (lambda x: ops.split(x, const(1), 3), X),
    "variadic_split": (lambda x: ops.variadic_split(x, const(-2), const([1, -1, 2])), X),
    "tile": (lambda x: ops.tile(x, const([2, 3])), Y),
    "tile more axes": (lambda x: ops.tile(x, const([2, 1, 2, 1])), Y),
    "slice": (lambda x: ops.slice(x, const([-1, 1]), const([-9, 99]), const([-2, 2])), X),
    "slice axes": (lambda x: ops.slice(x, const([1]), const([-1]), const([1]), const([-2])), X),
    "slice_scatter": (
        lambda x, y: ops.slice_scatter(x, y, const([1]), const([6]), const([2]), const([1])),
        X,
        seeded([2, 3, 5, 4]),
    ),
    "strided": strided([0, 1, 4], [1, 5, 0], [1, 2, -1], "100", "001"),
    "strided backward": strided([0, 2], [0, 2], [-1, -2], "11", "10"),
    "strided index": strided([1, 0, -2], [2, 0, -1], [1, 1, 1], "010", "010", "000", "101"),
    "strided ellipsis": strided(
        [1, 0, 0, 1], [2, 0, 0, 3], [1] * 4, "0000", "0000", "0010", "1000", "0100"
    ),
    **{f"pad {mode}": padded(mode) for mode in ["constant", "edge", "reflect", "symmetric"]},
    "pad and crop": padded("constant", (0, -1, 2, -2), const(1.5)),
    "roll": (lambda x: ops.roll(x, const([2, -7]), const([1, -1])), X),
    "reverse": (reverse("index", [1, 3]), X),
    "reverse mask": (reverse("mask", [True, False, True, False]), X),
    "reverse_sequence": (lambda x, n: ops.reverse_sequence(x, n, 0, 1), X, np.int32([4, 6])),
    "shuffle_channels": (lambda x: ops.shuffle_channels(x, 1, 3), X),
    **{
        f"{name} {mode}": (
            lambda x, name=name, mode=mode: getattr(ops, name)(x, mode, 2),
            seeded([2, 12, 4, 6]),
        )
        for name in ["depth_to_space", "space_to_depth"]
        for mode in ["blocks_first", "depth_first"]
    },
    "space_to_batch": (lambda x: ops.space_to_batch(x, *BLOCKS), X),
    "batch_to_space": (lambda x: ops.batch_to_space(x, *BLOCKS), seeded([8, 3, 4, 2])),
}


@cases(MOVEMENT)
@pytest.mark.parametrize("dynamic", [False, True])
def test_movement(case, dynamic):
    check(*case, dynamic=dynamic)


PLACES = seeded([2, 3], np.int32) % 4
ROWS = np.int32([[4, 0, 1, 1, 2, 3], [4, 2, 1, 0, 0, 3]])
INDEXING = {
    "gather": (lambda x, i: ops.gather(x, i, const(-2)), X, PLACES - 2),
    "gather batch": (lambda x, i: ops.gather(x, i, const(1), 1), X, PLACES),
    "gather batch and more": (lambda x, i: ops.gather(x, i, const(2), 1), X, PLACES),
    "gather_elements": (lambda x, i: ops.gather_elements(x, i, 0), MATRIX, ROWS),
    "gather_nd": (lambda x, i: ops.gather_nd(x, i, 1), X, PLACES),
    "gather_nd merged": (lambda x, i: ops5.gather_nd(x, i, 2), X, ROWS[..., None]),
    "scatter_update": (
        lambda x, y: ops.scatter_update(x, const([[3], [0]]), y, const(1)),
        X,
        seeded([2, 2, 1, 5, 4]),
    ),
    **{
        f"scatter_nd {mode}": (
            lambda x, y, mode=mode: ops.scatter_nd_update(x, const([[3], [0]]), y, mode),
            MATRIX,
            seeded([2, 6]),
        )
        for mode in ["none", "sum", "sub", "prod", "min", "max"]
    },
    **{
        f"scatter_elements {mode} {keeps}": (
            lambda x, y, mode=mode, keeps=keeps: ops.scatter_elements_update(
                x, const(ROWS), y, const(0), mode, keeps
            ),
            MATRIX,
            seeded([2, 6]),
        )
        for mode in ["sum", "prod", "min", "max"]
        for keeps in [False, True]
    },
    "range": (lambda n: ops.range(const(9), n, const(-2), "i64"), np.array(-3)),
    "range of floats": (lambda n: ops.range(const(0.5), n, const(0.25), "f32"), np.array(3)),
    "one_hot": (lambda i: ops.one_hot(i, const(4), const(2.0), const(-1.0), 1), PLACES - 1),
    "one_hot negative": (
        lambda i: ops.one_hot(i, const(4), const(2.0), const(-1.0), -1, "normalize"),
        PLACES - 2,
    ),
    "eye": (lambda k: ops.eye(const(3), const(4), k, "f32", const([2])), np.array(1)),
    **{
        f"topk {mode} {order}": (
            lambda x, mode=mode, order=order: ops.topk(x, const(3), 1, mode, order),
            X,
        )
        for mode in ["min", "max"]
        for order in ["value", "index"]
    },
    "argmax": (lambda x: ops.topk(x, const(1), -1, "max", "none"), X),
    "non_zero": (ops.non_zero, TRUTH),
    **{
        f"bucketize {right}": (
            lambda x, right=right: ops.bucketize(x, const([-1.5, 0.5, 2]), "i32", right),
            HALVES,
        )
        for right in [False, True]
    },
}


@cases(INDEXING)
def test_indexing(case):
    check(*case)


CHANNELS = [const(np.abs(seeded([6], seed=seed))) for seed in range(4)]
HEADS = [seeded([2, 3, 5, 8], seed=seed) / 2 for seed in range(3)]
attention = ops.scaled_dot_product_attention
NORMS_AND_PRODUCTS = {
    **{
        f"mvn {axes} {mode}": (
            lambda x, axes=axes, mode=mode: ops.mvn(x, const(axes), True, 0.1, mode),
            X,
        )
        for axes in [[-1], [2, 3], [1, 2, 3]]
        for mode in ["inside_sqrt", "outside_sqrt"]
    },
    "mvn mean": (lambda x: ops.mvn(x, const([3]), False, 0.1, "inside_sqrt"), X),
    "mvn 2": (lambda x: ops4.mvn(x, False, True, 0.1), X),
    "mvn 2 across": (lambda x: ops4.mvn(x, True, True, 0.1), X),
    "batch norm": (lambda x: ops.batch_norm_inference(x, *CHANNELS, 0.01), X),
    "group norm": (lambda x: ops.group_normalization(x, *CHANNELS[:2], 3, 0.01), X),
    "l2 add": (lambda x: ops.normalize_l2(x, const([1]), 9.0, "add"), X),
    "l2 max": (lambda x: ops.normalize_l2(x, const([-1]), 9.0, "max"), X),
    "grn": (lambda x: ops.grn(x, 0.5), X),
    "lrn": (lambda x: ops.lrn(x, const([1]), 0.3, 0.75, 2.0, 3), X),
    "lrn in space": (lambda x: ops.lrn(x, const([2, 3]), 0.3, 0.75, 2.0, 3), X),
    "softmax": (lambda x: ops.softmax(x, -3), X),
    "softmax 1": (lambda x: ops1.softmax(x, 2), X),
    "log_softmax": (lambda x: ops.log_softmax(x, 1), X),
    "matmul": (lambda a, b: ops.matmul(a, b, True, False), X, MATRIX),
    "matmul weights": (lambda a: ops.matmul(a, const(seeded([7, 4])), False, True), X),
    "vector by matrix": (lambda a, b: ops.matmul(a, b, True, True), seeded([6]), MATRIX),
    "matrix by vector": (lambda a, b: ops.matmul(a, b, False, True), MATRIX, seeded([6])),
    "einsum": (lambda a, b: ops.einsum([a, b], "abcd,cb->da"), X, MATRIX),
    "attention": (attention, *HEADS),
    "attention of rank 3": (attention, *(each[0] for each in HEADS)),
    "causal attention": (lambda *x: attention(*x, causal=True), *HEADS),
    "attention bias": (lambda *x: attention(*x, const(0.2)), *HEADS, seeded([2, 1, 5, 5])),
    "attention mask": (attention, *HEADS, (seeded([5, 5]) > 0) | np.eye(5, dtype=bool)),
}


@cases(NORMS_AND_PRODUCTS)
@pytest.mark.parametrize("dynamic", [False, True])
def test_norms_and_products(case, dynamic):
    check(*case, dynamic=dynamic)


def cell_weights(gates, *directions, extra=0):
    shapes = [(gates * 4, 3), (gates * 4, 4), ((gates + extra) * 4,)]
    return [const(seeded([*directions, *shape]) / 4) for shape in shapes]


def test_cells():
    x, state, memory = seeded([2, 3]), seeded([2, 4]), seeded([2, 4], seed=1)
    check(lambda *x: ops.lstm_cell(*x, *cell_weights(4), 4), x, state, memory)
    check(lambda *x: ops.lstm_cell(*x, *cell_weights(4), 4, clip=0.7), x, state, memory)
    check(lambda *x: ops.gru_cell(*x, *cell_weights(3), 4), x, state)
    weights = cell_weights(3, extra=1)
    check(lambda *x: ops.gru_cell(*x, *weights, 4, linear_before_reset=True), x, state)
    check(lambda *x: ops.rnn_cell(*x, *cell_weights(1), 4, ["relu"], [], []), x, state)


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize("lengths", [[5, 5], [3, 5]])
def test_sequences(direction, lengths):
    count = 2 if direction == "bidirectional" else 1
    x, state = seeded([2, 5, 3]), seeded([2, count, 4]) / 2

    def rest(gates, extra=0):
        return const(lengths, np.int32), *cell_weights(gates, count, extra=extra), 4, direction

    check(lambda *x: ops.lstm_sequence(*x, *rest(4)), x, state, -state)
    check(lambda *x: ops.gru_sequence(*x, *rest(3)), x, state)
    check(lambda *x: ops.gru_sequence(*x, *rest(3, 1), linear_before_reset=True), x, state)
    check(lambda *x: ops.rnn_sequence(*x, *rest(1)), x, state)


@pytest.mark.parametrize("name", ["dft", "idft", "rdft", "irdft"])
@pytest.mark.parametrize(
    ("axes", "sizes"), [([-1], None), ([2, 1], None), ([1, 2], [8, -1]), ([1, 2], [4, 6])]
)
def test_fourier_transforms_agree_with_numpy(name, axes, sizes):
    """OpenVINO fails on some of these sizes."""
    x = seeded([2, 6, 5] if name == "rdft" else [2, 6, 5, 2])
    transform = getattr(np.fft, name.replace("dft", "fftn"))
    lengths = sizes and [sizes[0], max(sizes[1], 0) or (8 if name == "irdft" else 5)]
    y = transform(x if name == "rdft" else x[..., 0] + 1j * x[..., 1], lengths, axes)
    expected = [np.float32(y if name == "irdft" else np.stack([y.real, y.imag], -1))]
    check(
        lambda x: getattr(ops, name)(x, const(axes), sizes and const(sizes)), x, expected=expected
    )


WINDOW = const(np.hanning(14)[1:-1])


@pytest.mark.parametrize("shape", [[50], [2, 50]])
@pytest.mark.parametrize("transposes", [False, True])
def test_short_time_transform(shape, transposes):
    check(lambda x: ops.stft(x, WINDOW, const(16), const(5), transposes), seeded(shape))


@pytest.mark.parametrize("centers", [False, True])
@pytest.mark.parametrize("normalizes", [False, True])
@pytest.mark.parametrize(("batch", "length"), [([], None), ([2], 30), ([2], 60)])
def test_inverse_short_time_transform(centers, normalizes, batch, length):
    spectra = np.fft.rfft(seeded([*batch, 16, 7]), axis=-2)
    sizes = const(16), const(4)
    check(
        lambda x: ops.istft(x, WINDOW, *sizes, centers, normalizes, length and const(length)),
        np.float32(np.stack([spectra.real, spectra.imag], -1)),
    )


def test_random_numbers_fill_their_range():
    model = build(lambda: ops.random_uniform(const([999]), const(2.0), const(5.0), "f32", 1, 2))
    (y,) = load(serialize(model)).session().run({}).values()
    assert 2 <= y.min() < 2.1
    assert 4.9 < y.max() <= 5
