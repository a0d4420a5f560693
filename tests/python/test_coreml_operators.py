"""Core ML's operations, as an ML Program and as the layers that coremltools makes of them.

Expected values are coremltools' constant evaluation where it has one, and else NumPy's arithmetic
or ONNX Runtime's result for the operator with the same definition.
"""

import numpy as np
import pytest

import operators
import sanderling as sl
from coreml_models import BOTH, assert_computes, check, ct, each, mb, onnx, open_shape, save
from oracles import run_in_order, seeded

X = seeded((2, 4, 6, 6))
Y = seeded((2, 4, 6, 6), seed=1)
C = [np.abs(seeded((4,), seed=seed)) + 0.5 for seed in range(4)]


def floats(results):
    return [mb.cast(x=result, dtype="fp32") for result in results]


def unary(x, y):
    small, positive = mb.mul(x=mb.tanh(x=x), y=0.9), mb.add(x=mb.abs(x=y), y=0.1)
    return [
        *each("abs", "atan", "ceil", "cos", "cosh", "erf", "exp", "exp2", "floor", x=x),
        *each("round", "sign", "sin", "sinh", "square", "tanh", x=x),
        *each("acos", "asin", "atanh", "tan", x=small),
        *each("log", "rsqrt", "inverse", x=positive, epsilon=0.25),
        *each("sqrt", "log", "rsqrt", "inverse", x=positive),
    ]


def activations(x, y):
    return [
        *each("relu", "relu6", "sigmoid", "softplus", "softsign", x=x),
        *each("elu", "leaky_relu", "threshold", x=x, alpha=0.3),
        *each("clip", "clamped_relu", "linear_activation", x=x, alpha=0.3, beta=1.5),
        *each("scaled_tanh", "sigmoid_hard", x=x, alpha=0.3, beta=0.6),
        *(mb.gelu(x=x, mode=m) for m in ("EXACT", "TANH_APPROXIMATION", "SIGMOID_APPROXIMATION")),
        mb.prelu(x=x, alpha=C[0]),
        mb.softplus_parametric(x=x, alpha=C[0], beta=C[1]),
        *(mb.softmax(x=x, axis=axis) for axis in (1, -1)),
        mb.thresholded_relu(x=mb.mul(x=y, y=2.0), alpha=0.3),
    ]


def binary(x, y):
    whole, other = mb.round(x=x), mb.round(x=y)
    tests = each("equal", "not_equal", "less", "less_equal", "greater", x=whole, y=other)
    return [
        *each("add", "sub", "mul", "real_div", "maximum", "minimum", "floor_div", x=x, y=y),
        *each("add", "sub", "mul", "real_div", x=x, y=C[0].reshape(4, 1, 1)),
        *each("pow", "mod", x=mb.abs(x=x), y=1.5),
        *floats([*tests, mb.greater_equal(x=whole, y=other), mb.logical_not(x=tests[0])]),
        *floats(each("logical_and", "logical_or", "logical_xor", x=tests[1], y=tests[3])),
        mb.select(cond=tests[2], a=x, b=y),
    ]


def reductions(x, y):
    names = "sum", "mean", "max", "min", "prod", "l1_norm", "l2_norm", "log_sum", "sum_square"
    names = [f"reduce_{name}" for name in (*names, "log_sum_exp")]
    return [
        *each(*names, x=mb.abs(x=x), axes=[-1]),
        *each(*names, x=mb.sigmoid(x=x), axes=[2, 3], keep_dims=True),
        mb.reduce_max(x=x),
        *floats(each("reduce_argmax", "reduce_argmin", x=x, axis=1)),
        *floats(mb.topk(x=x, k=2, axis=2)),
        *floats(mb.topk(x=x, k=3, ascending=True)),
    ]


def movement(x, y):
    return [
        mb.transpose(x=x, perm=[0, 2, -1, 1]),
        mb.reshape(x=x, shape=[-1, 12]),
        mb.squeeze(x=mb.expand_dims(x=x, axes=[1]), axes=[1]),
        mb.flatten2d(x=x, axis=2),
        mb.concat(values=[x, y], axis=1),
        mb.stack(values=[x, y], axis=1),
        *mb.split(x=x, num_splits=2, axis=1),
        *mb.split(x=x, split_sizes=[1, 5], axis=-1),
        mb.tile(x=x, reps=[1, 2, 1, 3]),
        mb.reverse(x=x, axes=[1, 3]),
        *(mb.pad(x=x, pad=[1, 2, 0, 3], mode=mode) for mode in ("reflect", "replicate")),
        mb.pad(x=x, pad=[0, 1, 1, 2, 0, 3], constant_val=1.5),
        mb.gather(x=x, indices=[[3, 0], [1, 1]], axis=1),
        mb.slice_by_index(x=x, begin=[0, 1, -5, 0], end=[2, 4, -1, 6], stride=[1, 2, 1, 3]),
        mb.slice_by_index(
            x=x,
            begin=[1, 0, -1, 4],
            end=[0, 0, 0, 1],
            stride=[1, -1, 1, -2],
            begin_mask=[False, True, False, False],
            end_mask=[True, True, False, False],
            squeeze_mask=[False, False, True, False],
        ),
    ]


def products(x, y):
    return [
        mb.matmul(x=x, y=y),
        mb.matmul(x=x, y=y, transpose_x=True, transpose_y=True),
        mb.matmul(x=x, y=seeded((6, 3))),
        mb.linear(x=mb.reshape(x=x, shape=[8, 6, 6]), weight=seeded((4, 6)), bias=C[0]),
        mb.layer_norm(x=x, axes=[-1], gamma=seeded((6,)), beta=seeded((6,), seed=1)),
        mb.l2_norm(x=x, epsilon=0.5),
    ]


def places(x, y):
    starts = mb.cast(x=mb.reduce_max(x=mb.sigmoid(x=x), axes=[0, 2, 3]), dtype="int32")
    starts = mb.add(x=starts, y=[0, 1, 2, 1])
    return [
        mb.cumsum(x=x, axis=2, reverse=True),
        *(mb.argsort(x=x, axis=1, ascending=ascending) for ascending in (False, True)),
        mb.band_part(x=x, lower=1, upper=2),
        mb.non_zero(x=mb.relu(x=x)),
        mb.range_1d(start=1, end=9, step=3),
        mb.range_1d(start=mb.reduce_min(x=x), end=mb.reduce_max(x=y), step=0.75),
        mb.gather_along_axis(x=x, indices=np.argsort(Y, 2).astype(np.int32), axis=2),
        mb.slice_by_index(x=x, begin=starts, end=[2, 4, -1, 6], stride=[1, 2, 1, 3]),
    ]


def only_in_programs(x, y):
    mask = np.tril(np.ones((6, 6), bool))
    return [
        mb.identity(x=x),
        mb.layer_norm(x=x, axes=[1], gamma=C[0], beta=C[1]),
        mb.layer_norm(x=x, axes=[2, 3], epsilon=0.1),
        mb.linear(x=mb.reshape(x=x, shape=[-1]), weight=seeded((2, X.size)) / 10),
        mb.einsum(values=[x, mb.transpose(x=y, perm=[0, 2, 3, 1])], equation="nchw,nwhu->nchu"),
        mb.scaled_dot_product_attention(query=x, key=y, value=x),
        mb.scaled_dot_product_attention(query=x, key=y, value=x, attn_mask=mask),
        mb.scaled_dot_product_attention(query=x, key=y, value=x, attn_mask=seeded((6, 6))),
        mb.reshape(x=x, shape=[1, 0, -1, 0, 0]),
        mb.slice_by_size(x=x, begin=[0, 1, -4, 2], size=[-1, 2, 2, 3]),
        mb.cast(x=x, dtype="int32"),
        mb.shape(x=x),
        mb.fill(shape=mb.shape(x=x), value=2.5),
        mb.fill_like(ref_tensor=x, value=3),
    ]


@BOTH
@pytest.mark.parametrize(
    "build", [unary, activations, binary, reductions, movement, products, places]
)
def test_agrees_with_constant_evaluation(tmp_path, build, target):
    check(tmp_path, build, X, Y, target=target)


def test_operations_that_no_layer_has(tmp_path):
    check(tmp_path, only_in_programs, X, Y)


@pytest.mark.parametrize("build", [binary, reductions])
def test_the_first_version_of_ml_programs(tmp_path, build):
    check(tmp_path, build, X, Y, target=ct.target.iOS15)


def test_sliding_windows_as_a_layer(tmp_path):
    def build(x):
        return mb.sliding_windows(x=x, axis=3, size=3, stride=2)

    check(tmp_path, build, X, expected=X[..., [[0, 1, 2], [2, 3, 4]]], target=None)


def test_quantised_activations(tmp_path):
    scales, zeros = C[0] / 9, np.uint8([1, 9, 90, 200])

    def build(x):
        parameters = {"scale": scales, "zero_point": zeros, "axis": 1}
        stored = mb.quantize(input=x, output_dtype="uint8", **parameters)
        return mb.cast(x=stored, dtype="fp32"), mb.dequantize(input=stored, **parameters)

    [stored] = onnx("QuantizeLinear", X, scales, zeros)
    check(tmp_path, build, X, expected=[stored, *onnx("DequantizeLinear", stored, scales, zeros)])


def test_a_type_is_listed_exactly_if_it_is_known():
    def is_known(kind):
        spec = ct.proto.Model_pb2.Model(specificationVersion=9)
        if kind.startswith("layer."):
            kind = kind.removeprefix("layer.")
            getattr(spec.neuralNetwork.layers.add(name="y", output=["y"]), kind).SetInParent()
            spec.description.output.add(name="y")
        else:
            block = spec.mlProgram.functions["main"].block_specializations[""]
            block.operations.add(type=kind).outputs.add(name="y")
            block.outputs.append("y")
        try:
            sl.load(spec.SerializeToString())
        except sl.Error as error:
            return not str(error).endswith(f"features: {kind} 'y'")
        return True

    layers = ct.proto.NeuralNetwork_pb2.NeuralNetworkLayer.DESCRIPTOR.oneofs_by_name["layer"].fields
    operations = ct.converters.mil.mil.ops.registry.SSAOpRegistry.core_ops
    kinds = {*operations, "write_state", *(f"layer.{each.name}" for each in layers)}
    assert set(filter(is_known, kinds)) == set(operators.read_types("coreml"))


def test_indexing(tmp_path):
    places, rows = np.int32([[3, 0, 1], [2, 2, 0]]), np.int32([[1, 3], [0, 2]])
    along = np.argsort(Y, 1)[:, :2].astype(np.int32)
    modes = {"update": lambda a, b: b, "add": np.add, "sub": np.subtract, "mul": np.multiply}
    modes |= {"div": np.divide, "max": np.maximum, "min": np.minimum}

    def build(x):
        return [
            mb.gather(x=x, indices=places, axis=2, batch_dims=1),
            mb.gather_nd(x=x, indices=rows),
            mb.scatter_nd(data=x, indices=rows, updates=Y[0, :2], mode="update"),
            mb.scatter_along_axis(data=x, indices=along, updates=Y[:, :2], axis=1, mode="update"),
            *(mb.scatter(data=x, indices=[3, 1], updates=Y[:, :2], axis=1, mode=m) for m in modes),
            mb.slice_update(
                x=x,
                update=Y[:, 0, :2],
                begin=[0, -1, 1, 0],
                end=[2, 0, 5, 6],
                stride=[1, 1, 2, 1],
                squeeze_mask=[False, True, False, False],
            ),
            mb.one_hot(indices=places, one_hot_vector_size=4, axis=1, on_value=2.0, off_value=-1.0),
            mb.reverse_sequence(x=x, lengths=[3, 1], seq_axis=1),
            mb.cumsum(x=x, axis=1, exclusive=True),
            mb.silu(x=x),
            mb.concat(values=[x, Y], axis=-2, interleave=True),
            mb.reshape_like(
                x=mb.reduce_sum(x=x, axes=[0]),
                ref_tensors=[x, x],
                begins=[2, 1],
                ends=[0, 2],
                end_masks=[True, False],
            ),
        ]

    def with_part(index, part):
        changed = X.copy()
        changed[index] = part
        return changed

    expected = [
        np.stack([X[b][:, places[b]] for b in range(2)]),
        X[tuple(rows.T)],
        with_part(tuple(rows.T), Y[0, :2]),
        *onnx("ScatterElements", X, along, Y[:, :2].copy(), axis=1),
        *(with_part(np.s_[:, [3, 1]], mode(X[:, [3, 1]], Y[:, :2])) for mode in modes.values()),
        with_part(np.s_[:, -1, 1:5:2], Y[:, 0, :2]),
        np.where(np.arange(4)[:, None] == places[:, None], 2, -1),
        with_part(np.s_[0, :3], X[0, 2::-1]),
        X.cumsum(1) - X,
        X / (1 + np.exp(-X)),
        np.stack([X, Y], 3).reshape(2, 4, 12, 6),
        X.sum(0).reshape(6, 6, 4),
    ]
    check(tmp_path, build, X, expected=expected)


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
def test_lstm(tmp_path, direction):
    ways = 2 if direction == "bidirectional" else 1
    x, state, memory = seeded((5, 2, 3)), seeded((ways, 2, 4)), seeded((ways, 2, 4), seed=1)
    shapes = {"weight_ih": (4, 4, 3), "weight_hh": (4, 4, 4), "bias": (4, 4), "peephole": (3, 4)}
    gates = {name: seeded((ways, *shape)) / 3 for name, shape in shapes.items()}
    arguments = {
        name + suffix: np.concatenate(gates[name][way])
        for name in gates
        for way, suffix in enumerate(["", "_back"][:ways])
    }
    arguments |= {"initial_h": np.hstack(state), "initial_c": np.hstack(memory)}

    def build(x):
        return mb.lstm(x=x, direction=direction, output_sequence=True, **arguments)

    # ONNX has the output gate before the forget gate.
    weights, recurrent, bias, peepholes = (
        np.stack([np.concatenate(way[[0, 2, 1, 3][: len(way)]]) for way in each])
        for each in gates.values()
    )
    steps, *last = onnx(
        "LSTM",
        x[::-1].copy() if direction == "reverse" else x,
        weights,
        recurrent,
        np.hstack([bias, 0 * bias]),
        None,
        state,
        memory,
        peepholes,
        hidden_size=4,
        direction="bidirectional" if ways == 2 else "forward",
        outputs=3,
    )
    expected = [steps.transpose(0, 2, 1, 3).reshape(5, 2, -1), *map(np.hstack, last)]
    check(tmp_path, build, x, expected=expected)


def test_gru_and_rnn(tmp_path):
    x, first = seeded((5, 2, 3)), seeded((2, 4))
    w, r, b, more = (
        seeded((3, 4, 3)) / 3,
        seeded((3, 4, 4)) / 3,
        seeded((3, 4)),
        seeded((3, 4), seed=1),
    )

    def build(x):
        cell = {"x": x, "initial_h": first, "weight_ih": np.vstack(w), "weight_hh": np.vstack(r)}
        return [
            mb.gru(**cell, bias=b.ravel())[0],
            mb.gru(**cell, bias=b.ravel(), input_bias=more.ravel(), reset_after=True)[1],
            mb.rnn(
                x=x, initial_h=first, weight_ih=w[0], weight_hh=r[0], bias=b[0], activation="relu"
            )[1],
        ]

    def gru_step(step, h, resets_after):
        given = [step @ w[i].T + more[i] * resets_after for i in range(3)]
        reset, update = (1 / (1 + np.exp(-given[i] - h @ r[i].T - b[i])) for i in (0, 2))
        own = reset * (h @ r[1].T + b[1]) if resets_after else (reset * h) @ r[1].T + b[1]
        return (1 - update) * np.tanh(given[1] + own) + update * h

    before = after = plain = first
    for step in x:
        before, after = gru_step(step, before, False), gru_step(step, after, True)
        plain = np.maximum(step @ w[0].T + plain @ r[0].T + b[0], 0)
    check(tmp_path, build, x, expected=[before[None], after, plain])


def test_random_draws_have_their_distributions(tmp_path):
    def build(x):
        return [
            mb.random_normal(shape=[4000], mean=3.0, stddev=2.0, seed=1),
            mb.random_uniform(shape=[4000], low=-1.0, high=5.0, seed=1),
            mb.random_bernoulli(shape=[4000], prob=0.2, seed=1),
            mb.random_categorical(x=x, mode="probs", size=4000, seed=1),
        ]

    chances = np.float32([[0.25, 0, 0.75]])
    draws = run_in_order(sl.load(save(tmp_path, build, [chances])), [chances])
    moments = [(each.mean(), each.std()) for each in draws]
    np.testing.assert_allclose(
        moments, [(3, 2), (2, 3**0.5), (0.2, 0.4), (1.5, 0.75**0.5)], rtol=0.1
    )


def test_sizes_that_only_a_run_tells(tmp_path):
    def build(x):
        sizes = mb.shape(x=x)
        last = mb.slice_by_index(x=sizes, begin=[-1], end=[0], squeeze_mask=[True])
        ends = mb.concat(values=[0, 0, 0, mb.sub(x=last, y=1)], axis=0)
        return [
            mb.reshape(x=x, shape=mb.concat(values=[-1, last], axis=0)),
            mb.slice_by_index(x=x, begin=[0] * 4, end=ends, end_mask=[True, True, True, False]),
            mb.slice_by_index(
                x=x,
                begin=ends,
                end=ends,
                end_mask=[True] * 4,
                squeeze_mask=[False, False, False, True],
            ),
            mb.range_1d(start=0, end=last, step=1),
            mb.upsample_nearest_neighbor(x=x, scale_factor_height=2, scale_factor_width=2),
            # Its scale depends on a size, so it is compiled in the run.
            mb.scaled_dot_product_attention(query=x, key=x, value=x),
        ]

    path = save(tmp_path, build, [open_shape(X)])
    for x in (X, seeded((1, 2, 3, 5))):
        weights = np.exp(x.astype(float) @ x.swapaxes(2, 3) / x.shape[3] ** 0.5)
        expected = [x.reshape(-1, x.shape[3]), x[..., :-1], x[..., -1], np.arange(x.shape[3])]
        expected += [x.repeat(2, 2).repeat(2, 3), weights / weights.sum(3, keepdims=True) @ x]
        assert_computes(path, [x], expected)
