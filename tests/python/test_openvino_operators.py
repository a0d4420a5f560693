"""Seeded models of one operator agree with OpenVINO."""

import numpy as np
import openvino.opset1 as ops1
import openvino.opset4 as ops4
import openvino.opset5 as ops5
import openvino.opset8 as ops8
import openvino.opset14 as ops14
import pytest
from openvino.utils.node_factory import NodeFactory

from openvino_models import build, check, const, load, ops, serialize
from oracles import seeded

X = seeded([2, 6, 5, 4])
Y = seeded([6, 1, 4], seed=1)
POSITIVE = np.abs(X) + 0.5
WHOLE = seeded([2, 6, 5, 4], np.int32)
DIVISORS = seeded([5, 4], np.int32) | 1
MATRIX = seeded([5, 6])
TRUTH = X > 0


def create(opset, kind, inputs, options):
    return NodeFactory(opset).create(kind, [each.output(0) for each in inputs], options)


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


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("padding", ["explicit", "valid", "same_upper", "same_lower"])
def test_convolution(count, padding):
    x, taps = seeded([2, 6, 9, 8, 7][: 2 + count]), [2, 3, 2][:count]
    window = [each[:count] for each in ([2, 1, 2], [1, 0, 1], [2, 1, 0], [1, 2, 1])]
    weights, grouped = const(seeded([4, 6, *taps])), const(seeded([3, 4, 2, *taps]))
    check(lambda x: ops.convolution(x, weights, *window, padding), x)
    check(lambda x: ops.group_convolution(x, grouped, *window, padding), x)


@pytest.mark.parametrize("padding", ["explicit", "valid", "same_upper", "same_lower"])
@pytest.mark.parametrize("sizes", [None, [10, 10]])
@pytest.mark.parametrize("extra", [[0, 0], [1, 2]])
def test_transposed_convolution(padding, sizes, extra):
    options = {"strides": [2, 3], "pads_begin": [1, 0], "pads_end": [0, 2], "auto_pad": padding}
    options |= {"output_padding": extra, "output_shape": sizes and const(sizes)}
    weights, grouped = const(seeded([6, 3, 3, 4])), const(seeded([2, 3, 2, 3, 4]))
    check(lambda x: ops.convolution_backprop_data(x, weights, **options), X)
    check(lambda x: ops.group_convolution_backprop_data(x, grouped, **options), X)


@pytest.mark.parametrize("rounding", ["floor", "ceil", "ceil_torch"])
@pytest.mark.parametrize("padding", ["explicit", "valid", "same_upper", "same_lower"])
@pytest.mark.parametrize(("kernel", "strides"), [([3, 2], [2, 2]), ([4, 3], [3, 2])])
def test_pooling(rounding, padding, kernel, strides):
    x, pads = seeded([2, 3, 8, 7]), ([1, 0], [1, 1])
    check(lambda x: ops.max_pool(x, strides, [1, 1], *pads, kernel, rounding, padding, axis=2), x)
    for skips in (False, True):
        options = {"exclude_pad": skips, "rounding_type": rounding, "auto_pad": padding}
        check(lambda x, o=options: ops14.avg_pool(x, strides, *pads, kernel, **o), x)


def test_dilated_pooling():
    window = [2, 1], [1, 2], [1, 0], [0, 1], [2, 2]
    check(lambda x: ops.max_pool(x, *window), X, dynamic=True)
    options = {"strides": [2, 1], "dilations": [1, 2], "pads_begin": [1, 0], "pads_end": [0, 1]}
    options |= {"kernel": [2, 2], "exclude-pad": True}
    check(lambda x: create("opset16", "AvgPool", [x], options), X)


@pytest.mark.parametrize("sizes", [[1, 1], [5, 2], [3, 3], [7, 1]])
def test_adaptive_pooling(sizes):
    check(lambda x: ops.adaptive_avg_pool(x, const(sizes)), X)
    check(lambda x: [ops.adaptive_max_pool(x, const(sizes), "i32").output(0)], X)


COORDINATES = ["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "simple"]


@pytest.mark.parametrize("coordinates", COORDINATES)
@pytest.mark.parametrize(
    ("mode", "rounding"),
    [("nearest", each) for each in ROUNDINGS]
    + [(each, "floor") for each in ["linear", "linear_onnx", "cubic"]],
)
def test_interpolation(coordinates, mode, rounding):
    options = {"coordinate_transformation_mode": coordinates, "nearest_mode": rounding}
    options["axes"] = const([2, 3])
    for kind, targets in [("sizes", [10, 7]), ("sizes", [3, 2]), ("scales", [1.5, 2.0])]:
        check(lambda x, k=kind, t=targets: ops.interpolate(x, const(t), mode, k, **options), X)


@pytest.mark.parametrize("mode", ["bilinear_pillow", "bicubic_pillow"])
def test_interpolation_as_in_pillow(mode):
    options = {"axes": const([2, 3]), "cube_coeff": -0.5}
    check(lambda x: ops.interpolate(x, const([3, 9]), mode, "sizes", **options), X)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize("aligns", [False, True])
def test_older_interpolation(mode, aligns):
    first = {"axes": [2, 3], "mode": mode, "align_corners": aligns, "antialias": False}
    first |= {"pads_begin": [0], "pads_end": [0]}
    check(lambda x: ops1.interpolate(x, const([8, 7]), first), X)
    targets = const([12, 10]), const([2.0, 2.0]), const([2, 3])
    options = {"mode": mode, "pads_begin": [0, 0, 1, 0], "pads_end": [0, 0, 0, 1]}
    options["shape_calculation_mode"] = "sizes" if aligns else "scales"
    check(lambda x: create("opset4", "Interpolate", [x, *targets], options), X)


@pytest.mark.parametrize("mode", ["bilinear", "nearest", "bicubic"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_grid_sample(mode, padding):
    options = {"mode": mode, "padding_mode": padding, "align_corners": mode == "nearest"}
    check(lambda x, grid: ops.grid_sample(x, grid, options), X, seeded([2, 3, 3, 2]) / 3)


@pytest.mark.parametrize("alignment", ["asymmetric", "half_pixel_for_nn"])
def test_roi_align(alignment):
    regions = const([[0.5, 1, 6, 7], [2, 2, 5, 9]]), const([1, 0])
    check(lambda x: ops.roi_align(x, *regions, 2, 3, 2, 0.5, "avg", alignment), X)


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


PRIORS = {
    "plain": {"min_size": [8.0, 12.0], "max_size": [16.0, 20.0], "aspect_ratio": [2.0, 3.0]},
    "clipped": {"min_size": [30.0], "aspect_ratio": [1.0, 2.0], "clip": True, "step": 0.0},
    "squares last": {
        "min_size": [8.0],
        "max_size": [16.0],
        "aspect_ratio": [2.0],
        "min_max_aspect_ratios_order": False,
    },
    "mxnet": {"min_size": [0.2, 0.4], "aspect_ratio": [2.0], "scale_all_sizes": False, "step": 0.3},
    "dense": {"fixed_size": [9.0, 16.0], "density": [2.0, 3.0], "aspect_ratio": [2.0]},
    "dense ratios": {"fixed_size": [16.0], "density": [2.0], "fixed_ratio": [2.0]},
}


@cases(PRIORS)
def test_prior_boxes(case):
    options = {"offset": 0.4, "step": 10.0, "flip": True, "variance": [0.1, 0.1, 0.2, 0.2]} | case
    check(lambda x: ops8.prior_box(ops.shape_of(x), const([40, 60]), options), MATRIX, dynamic=True)


@pytest.mark.parametrize("steps", [{}, {"step_widths": 7.0, "step_heights": 9.0}])
def test_clustered_prior_boxes(steps):
    options = {"width": [9.0, 30.0], "height": [14.0, 20.0], "offset": 0.5, "clip": bool(steps)}
    check(
        lambda x: ops.prior_box_clustered(ops.shape_of(x), const([40, 60]), options | steps), MATRIX
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"code_type": "caffe.PriorBoxParameter.CORNER", "clip_before_nms": True},
        {"keep_top_k": [7], "clip_after_nms": True, "background_label_id": 2},
        {"keep_top_k": [-1], "top_k": 4},
        {"keep_top_k": [-1], "background_label_id": -1},
        {"share_location": False},
        {"variance_encoded_in_target": True},
        {"decrease_label_id": True},
        {"normalized": False, "input_height": 2, "input_width": 3},
    ],
    ids=str,
)
def test_detection_output(options):
    usual = {"keep_top_k": [50], "nms_threshold": 0.3, "confidence_threshold": 0.4}
    usual |= {"normalized": True, "code_type": "caffe.PriorBoxParameter.CENTER_SIZE"}
    generator = np.random.default_rng(0)
    corners = generator.uniform(0, 0.7, (20, 2))
    priors = np.hstack([corners, corners + 0.4])
    if not options.get("normalized", True):
        priors = np.hstack([np.zeros((20, 1)), priors])
    rows = [priors.ravel(), generator.uniform(0.1, 0.2, priors.size)]
    rows = rows[: 1 if options.get("variance_encoded_in_target") else 2]
    offsets = seeded([2, 80 if options.get("share_location", True) else 240]) / 8
    scores = np.float32(generator.uniform(0, 1, (2, 60)))
    check(lambda *x: ops.detection_output(*x, const([rows]), usual | options), offsets, scores)


@pytest.mark.parametrize(("encoding", "sorts"), [("corner", True), ("center", False)])
def test_non_max_suppression(encoding, sorts):
    limits = const(4), const(0.2), const(0.5)
    check(
        lambda *x: ops.non_max_suppression(*x, *limits, None, encoding, sorts),
        np.abs(seeded([2, 12, 4])),
        seeded([2, 3, 12]),
    )


@pytest.mark.parametrize("softmax", [False, True])
def test_region_yolo(softmax):
    check(lambda x: ops.region_yolo(x, 4, 3, 2, softmax, [0, 1], 1, 3), seeded([1, 16, 3, 3]))
