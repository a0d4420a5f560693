"""The first form of NeuralNetwork, whose blobs have five axes, against NumPy."""

import numpy as np
import pytest

import sanderling as sl
from coreml_models import assert_computes, ct
from oracles import seeded

X = seeded((4, 6, 5))
C = seeded((4,))
WEIGHTS = seeded((3, X.size)) / 10
LAST = X.transpose(1, 2, 0)
CENTERED = X - X.mean((1, 2), keepdims=True)
BETWEEN = {"input_name": "x", "output_name": "y"}


def network(output_shape, input_shape=X.shape):
    array = ct.models.datatypes.Array
    return ct.models.neural_network.NeuralNetworkBuilder(
        [("x", array(*input_shape))], [("y", array(*output_shape))]
    )


@pytest.mark.parametrize(
    ("layer", "arguments", "expected"),
    [
        ("flatten", {"mode": 0}, X.ravel()),
        ("flatten", {"mode": 1}, LAST.ravel()),
        ("reshape", {"target_shape": (2, 12, 5), "mode": 0}, X.reshape(2, 12, 5)),
        (
            "reshape",
            {"target_shape": (1, 2, 12, 5), "mode": 1},
            LAST.reshape(12, 5, 2).transpose(2, 0, 1),
        ),
        ("permute", {"dim": (0, 2, 3, 1)}, LAST),
        ("softmax", {}, np.exp(X) / np.exp(X).sum(0)),
        ("slice", {"axis": "height", "start_index": 1, "end_index": -1, "stride": 2}, X[:, 1:-1:2]),
        ("reduce", {"axis": "HW", "mode": "avg"}, X.mean((1, 2))),
        ("reduce", {"axis": "C", "mode": "argmax"}, X.argmax(0)[None]),
        ("mvn", {"across_channels": False, "normalize_variance": False}, CENTERED),
        ("mvn", {"epsilon": 0.5}, (X - X.mean()) / np.sqrt(X.var() + 0.5)),
        ("unary", {"mode": "abs", "scale": 2, "shift": 1}, abs(2 * X + 1)),
        ("bias", {"b": X[:1], "shape_bias": [1, 6, 5]}, X + X[:1]),
        (
            "scale",
            {"W": C, "b": C[:1], "has_bias": True, "shape_scale": [4], "shape_bias": [1]},
            X * C[:, None, None] + C[0],
        ),
        ("activation", {"non_linearity": "PRELU", "params": C[:1]}, np.where(X > 0, X, X * C[0])),
        (
            "inner_product",
            {
                "W": WEIGHTS,
                "b": C[:3],
                "input_channels": X.size,
                "output_channels": 3,
                "has_bias": True,
            },
            WEIGHTS @ X.ravel() + C[:3],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_layers(layer, arguments, expected):
    builder = network(expected.shape)
    getattr(builder, f"add_{layer}")(name="layer", **BETWEEN, **arguments)
    assert_computes(builder.spec.SerializeToString(), [X], expected)


def test_layers_of_several_blobs():
    builder = network((4, 2, 3))
    builder.add_split("split", "x", ["a", "b"])
    builder.add_elementwise("average", ["a", "b"], "mean", "AVE")
    builder.add_elementwise("greatest", ["a", "b"], "most", "MAX")
    builder.add_elementwise("join", ["mean", "most"], "both", "CONCAT")
    builder.add_load_constant("constant", "like", np.zeros(6), (1, 2, 3))
    builder.add_crop("crop", 0, 0, 0, 0, [3, 1], ["both", "like"], "y")
    expected = np.concatenate([(X[:2] + X[2:]) / 2, np.maximum(X[:2], X[2:])])[:, 3:5, 1:4]
    assert_computes(builder.spec.SerializeToString(), [X], expected)


PLACES = np.argsort(X, 1)
ROWS = np.array([[3, 1], [0, 5]])


def with_part(index, part):
    changed = X.copy()
    changed[index] = part
    return changed


@pytest.mark.parametrize(
    ("layer", "blobs", "arguments", "expected"),
    [
        ("gather_nd", [X, ROWS], {}, X[[3, 0], [1, 5]]),
        ("gather_nd", [X, [1, 2, 3]], {}, X[1, 2, 3:4]),
        (
            "scatter",
            [X, [4, 0], X[:, :2]],
            {"axis": 1, "mode": "SUB"},
            with_part(np.s_[:, [4, 0]], X[:, [4, 0]] - X[:, :2]),
        ),
        (
            "scatter_nd",
            [X, ROWS, X[0, :2]],
            {"mode": "MUL"},
            with_part(tuple(ROWS.T), X[tuple(ROWS.T)] * X[0, :2]),
        ),
        ("scatter_along_axis", [-X, PLACES, np.sort(X, 1)], {"axis": 1, "mode": "MAX"}, abs(X)),
        (
            "slice_dynamic",
            [X, [1, 4, 0], [3, 0, 0]],
            {"strides": [1, -2, 1], "end_masks": [False, False, True]},
            X[1:3, 4:0:-2],
        ),
        ("slice_dynamic", [X, [1, 0, 2]], {"end_ids": [2, -1, 4]}, X[1:2, :-1, 2:4]),
        ("range_dynamic", [[-4], [5], [-2]], {}, np.arange(5, -4, -2)),
        ("range_dynamic", [[7]], {"start": 2, "step": 2}, np.arange(2, 7, 2)),
        (
            "one_hot",
            [ROWS],
            {"one_hot_vector_size": 6, "on_value": 2, "off_value": -1},
            np.eye(6)[ROWS] * 3 - 1,
        ),
        ("cumsum", [X], {"axis": 1, "exclusive": True}, X.cumsum(1) - X),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_layers_that_take_places(layer, blobs, arguments, expected):
    arrays = {f"x{index}": np.float32(blob) for index, blob in enumerate(blobs)}
    builder = ct.models.neural_network.NeuralNetworkBuilder(
        [(name, ct.models.datatypes.Array(*array.shape)) for name, array in arrays.items()],
        [("y", None)],
        disable_rank5_shape_mapping=True,
    )
    getattr(builder, f"add_{layer}")("layer", list(arrays), "y", **arguments)
    assert_computes(builder.spec.SerializeToString(), list(arrays.values()), expected)


def test_a_mean_image_is_subtracted():
    builder = network(X[:3].shape, X[:3].shape)
    builder.add_activation("layer", "RELU", **BETWEEN)
    builder.set_pre_processing_parameters(["x"])
    builder.nn_spec.preprocessing[0].meanImage.meanImage.extend(X[1:].ravel())
    assert_computes(builder.spec.SerializeToString(), [X[None, :3]], (X[:3] - X[1:]).clip(0))


@pytest.mark.parametrize(
    ("bits", "mode"),
    [
        (16, None),
        (8, "_linear_quantization"),
        (3, "_linear_quantization"),
        (5, "_lookup_table_quantization_linear"),
    ],
)
def test_narrow_weights(bits, mode):
    builder = network((3,))
    builder.add_inner_product("layer", WEIGHTS, None, X.size, 3, False, **BETWEEN)
    stored = builder.nn_spec.layers[0].innerProduct.weights
    tools = ct.models.neural_network.quantization_utils
    if bits == 16:
        stored.ClearField("floatValue")
        stored.float16Value = WEIGHTS.astype(np.float16).tobytes()
        model, weights = builder.spec.SerializeToString(), WEIGHTS.astype(np.float16)
    else:
        tools._quantize_wp_field(stored, bits, mode, WEIGHTS.shape)
        model = builder.spec.SerializeToString()
        tools._dequantize_wp(stored, WEIGHTS.shape)
        weights = np.reshape(stored.floatValue, WEIGHTS.shape)
    assert_computes(model, [X], weights @ X.ravel())


def test_unsupported_layers_are_listed_by_name():
    builder = network(X.shape)
    builder.add_sequence_repeat("again", 2, "x", "a")
    builder.add_custom("mine", ["a"], ["y"], ct.proto.NeuralNetwork_pb2.CustomLayerParams())
    with pytest.raises(sl.Error, match="custom 'mine'; sequenceRepeat 'again'"):
        sl.load(builder.spec.SerializeToString())
