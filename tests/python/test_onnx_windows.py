"""Transposed convolution, windows over three axes and the rarer pools, beside ONNX Runtime."""

import numpy as np
import pytest
from onnx import helper

import sanderling as sl
from onnx_models import Input, build, single
from oracles import assert_agrees, run_onnxruntime, seeded


def check(kind, *operands, steps=0, **attributes):
    model = single(kind, *operands, **attributes)
    inputs = [each.array for each in operands if isinstance(each, Input)]
    assert_agrees(model, inputs, run_onnxruntime(model, inputs), steps=steps)


@pytest.mark.parametrize("seed", range(48))
def test_conv_transpose_with_seeded_attributes(seed):
    generator = np.random.default_rng(seed)
    count = 1 + seed % 3
    groups = int(generator.choice([1, 1, 2, 4]))

    def draw(low, high, length=count):
        return generator.integers(low, high + 1, length).tolist()

    strides = draw(1, 4)
    x = Input(seeded((2, 4, *draw(7, 8))[: 2 + count]), dynamic=seed % 2 == 0)
    weights = seeded((4, 3, *draw(1, 4)))
    check(
        "ConvTranspose",
        x,
        Input(weights) if seed % 5 == 0 else weights,
        seeded((3 * groups,)) if seed % 4 else None,
        group=groups,
        strides=strides,
        dilations=draw(1, 3),
        pads=draw(0, 3, 2 * count),
        output_padding=[int(generator.integers(stride)) for stride in strides],
    )


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    "attributes",
    [
        {"auto_pad": "SAME_UPPER", "strides": [2, 3]},
        {"auto_pad": "SAME_LOWER", "strides": [2, 3]},
        {"auto_pad": "SAME_UPPER", "strides": [4, 2], "output_padding": [0, 1]},
        {"auto_pad": "VALID", "strides": [2, 2]},
        {"output_shape": [8, 11], "strides": [2, 2]},
        {"output_shape": [8, 11], "strides": [2, 2], "auto_pad": "SAME_UPPER"},
        {"output_shape": [10, 13], "strides": [2, 2]},
    ],
    ids=str,
)
def test_conv_transpose_works_out_its_padding(attributes, dynamic):
    check("ConvTranspose", Input(seeded((1, 2, 4, 5)), dynamic), seeded((2, 3, 3, 4)), **attributes)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"strides": [0, 1]}, "stride"),
        ({"group": 3}, "reshape"),
        ({"pads": [4, 0, 4, 0]}, "fit|no output"),
        ({"kernel_shape": [2, 2]}, "not that of the weights"),
        ({"output_shape": [1]}, "output_shape"),
        ({"strides": [1 << 16, 1 << 16]}, "product is above"),
        ({"strides": [1 << 20, 1]}, "stride or dilated window"),
    ],
    ids=str,
)
def test_malformed_conv_transpose(attributes, message):
    model = single("ConvTranspose", Input(seeded((1, 2, 4, 5))), seeded((2, 3, 3, 4)), **attributes)
    with pytest.raises(sl.Error, match=message):
        sl.load(model)


VOLUMES = [
    {},
    {"strides": [2, 1, 3], "pads": [1, 0, 1, 2, 1, 0]},
    {"dilations": [2, 1, 2], "pads": [1, 1, 1, 1, 1, 1]},
    {"auto_pad": "SAME_UPPER", "strides": [2, 2, 2]},
    {"auto_pad": "SAME_LOWER", "strides": [2, 1, 2]},
]


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("groups", [1, 2])
@pytest.mark.parametrize("attributes", VOLUMES, ids=str)
def test_conv_over_three_axes(attributes, groups, dynamic):
    x = Input(seeded((2, 4, 6, 5, 7)), dynamic)
    check("Conv", x, seeded((6, 4 // groups, 3, 2, 3)), seeded((6,)), group=groups, **attributes)


def test_conv_over_four_axes():
    check("Conv", Input(seeded((1, 2, 4, 3, 4, 5))), seeded((3, 2, 2, 2, 3, 2)), pads=[1] * 8)


def test_quantized_conv_over_three_axes():
    x = [Input(seeded((1, 2, 4, 5, 3), np.uint8)), np.float32(0.02), np.uint8(120)]
    weights = [seeded((3, 2, 2, 3, 2), np.uint8), np.float32([1, 2, 3]) / 200, np.uint8([128] * 3)]
    check("QLinearConv", *x, *weights, np.float32(0.1), np.uint8(99), pads=[1] * 6, steps=1)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("attributes", [*VOLUMES, {"strides": [2, 2, 3], "ceil_mode": 1}], ids=str)
@pytest.mark.parametrize(
    ("kind", "more"),
    [
        ("MaxPool", {}),
        ("AveragePool", {}),
        ("AveragePool", {"count_include_pad": 1}),
        ("LpPool", {}),
        ("LpPool", {"p": 3}),
    ],
    ids=str,
)
def test_pools_over_three_axes(kind, more, attributes, dynamic):
    x = Input(seeded((2, 3, 6, 5, 7)), dynamic)
    check(kind, x, kernel_shape=[3, 2, 3], opset=19, **more, **attributes)


@pytest.mark.parametrize("p", [1, 2, 3])
@pytest.mark.parametrize("shape", [(2, 3, 8), (2, 3, 6, 5)])
def test_lp_pools(shape, p):
    count = len(shape) - 2
    window = {"kernel_shape": [3] * count, "strides": [2] * count, "pads": [1] * 2 * count}
    check("LpPool", Input(seeded(shape)), p=p, ceil_mode=1, **window)
    check("GlobalLpPool", Input(seeded(shape)), p=p)


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.uint8])
@pytest.mark.parametrize("storage_order", [0, 1])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_max_pool_gives_the_first_of_equal_maxima(count, storage_order, dtype):
    x = Input((seeded((2, 3, 6, 5, 7)[: 2 + count], np.uint8) // 64).astype(dtype), count == 2)
    window = {"kernel_shape": [3, 2, 2][:count], "strides": [2] * count, "pads": [1] * 2 * count}
    check("MaxPool", x, outputs=2, ceil_mode=1, storage_order=storage_order, **window)


@pytest.mark.parametrize("shape", [None, np.int64([1, 2, 5, 7]), Input(np.int64([1, 2, 5, 7]))])
def test_max_unpool(shape):
    places = Input(np.arange(12).reshape(1, 2, 2, 3) * 4 + 1)
    x = Input(seeded((1, 2, 2, 3)), dynamic=True)
    check(
        "MaxUnpool",
        x,
        places,
        *([] if shape is None else [shape]),
        kernel_shape=[2, 2],
        strides=[2, 2],
    )


@pytest.mark.parametrize(
    ("image", "block", "windows", "attributes"),
    [
        ([7], [3], 5, {}),
        ([5, 6], [2, 3], 16, {}),
        ([5, 6], [2, 3], 9, {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 0, 1]}),
        ([3, 4, 5], [2, 2, 2], 24, {}),
    ],
)
def test_col2im(image, block, windows, attributes):
    x = Input(seeded((2, 3 * int(np.prod(block)), windows)), dynamic=True)
    check("Col2Im", x, np.int64(image), np.int64(block), **attributes)


@pytest.mark.parametrize("taps", [1, 3])
def test_causal_conv_in_pieces_is_one_padded_conv(taps):
    x, weights, bias = seeded((2, 3, 8)), seeded((3, 1, taps)), seeded((3,))
    history = 2 * (taps - 1)
    whole = single("Conv", Input(x), weights, bias, group=3, dilations=[2], pads=[history, 0])
    (y,) = run_onnxruntime(whole, [x])
    padded = np.pad(x, [(0, 0), (0, 0), (history, 0)])
    for start, end in [(0, 2), (2, 2), (2, 8)]:
        inputs = [x[..., start:end].copy(), padded[..., start : start + history].copy()]
        piece, past = Input(inputs[0], dynamic=end == 8), Input(inputs[1]) if start else None
        model = single(
            "CausalConvWithState", piece, weights, bias, past, dilation=2, outputs=2, opset=29
        )
        expected = [y[..., start:end], padded[..., end : end + history]]
        assert_agrees(model, inputs[: 2 if start else 1], expected)


@pytest.mark.parametrize("scales", [np.float32(0.01), np.float32([0.01, 0.02, 0.005])], ids=np.size)
def test_conv_transpose_between_quantize_pairs(scales):
    nodes = [
        helper.make_node("DequantizeLinear", ["x", "scale", "zero"], ["real"]),
        helper.make_node("DequantizeLinear", ["stored", "scales"], ["weights"], axis=1),
        helper.make_node("ConvTranspose", ["real", "weights"], ["z"], strides=[2, 2], pads=[1] * 4),
        helper.make_node("QuantizeLinear", ["z", "step", "zero"], ["y"]),
    ]
    x = seeded((1, 4, 5, 6), np.uint8)
    tensors = {"x": Input(x), "stored": seeded((4, 3, 3, 4), np.int8), "scales": scales}
    tensors |= {"scale": np.float32(0.02), "step": np.float32(0.1), "zero": np.uint8(120)}
    model = build(nodes, tensors).SerializeToString()
    assert_agrees(model, [x], run_onnxruntime(model, [x]), steps=1)
