"""Resizing keeps its format's coordinates, and an average at the border has its format's divisor.
Every expected value is worked out by hand."""

import numpy as np
import pytest

import onnx_models
import sanderling as sl
import tflite_models
from onnx_models import Input
from oracles import assert_agrees
from tflite_models import Tensor, table

# Element i is 12 * i, so linear resizing gives 12 times the coordinate that it reads.
RAMP = np.float32([0, 12, 24, 36])


def check_onnx_row(kind, row, operands, expected, **attributes):
    x = np.float32(row).reshape(1, 1, 1, -1)
    model = onnx_models.single(kind, Input(x), *operands, **attributes)
    assert_agrees(model, [x], [np.float32(expected).reshape(1, 1, 1, -1)])


@pytest.mark.parametrize(
    ("coordinates", "expected"),
    [
        ("half_pixel", [0, 6, 14, 22, 30, 36]),  # (i + 1/2) * 2/3 - 1/2
        ("asymmetric", [0, 8, 16, 24, 32, 36]),  # i * 2/3
        ("align_corners", [0, 7.2, 14.4, 21.6, 28.8, 36]),  # i * 3/5
    ],
)
def test_linear_resizing_keeps_the_coordinate_convention(coordinates, expected):
    attributes = {"mode": "linear", "coordinate_transformation_mode": coordinates}
    check_onnx_row("Resize", RAMP, [None, None, np.int64([1, 1, 1, 6])], expected, **attributes)

    x = RAMP.reshape(1, 1, -1, 1)
    options = table(
        "ResizeBilinearOptions",
        alignCorners=coordinates == "align_corners",
        halfPixelCenters=coordinates == "half_pixel",
    )
    operands = [Tensor(x, is_input=True), np.int32([1, 6])]
    model = tflite_models.single("RESIZE_BILINEAR", *operands, options=options)
    assert_agrees(model, [x], [np.float32(expected).reshape(1, 1, -1, 1)])


@pytest.mark.parametrize(
    ("kind", "opset", "mode", "expected"),
    [
        ("Upsample", 9, "linear", [0, 8, 16, 24, 32, 36]),
        ("Resize", 10, "linear", [0, 8, 16, 24, 32, 36]),
        ("Resize", 11, "linear", [0, 6, 14, 22, 30, 36]),
        ("Upsample", 9, "nearest", [0, 0, 12, 24, 24, 36]),  # i * 2/3, rounded down
        ("Resize", 10, "nearest", [0, 0, 12, 24, 24, 36]),
        ("Resize", 11, "nearest", [0, 0, 12, 24, 24, 36]),  # 1/2 and 5/2 round down
    ],
)
def test_resizing_has_the_defaults_of_its_opset(kind, opset, mode, expected):
    operands = [np.float32([])] * (opset >= 11) + [np.float32([1, 1, 1, 1.5])]
    check_onnx_row(kind, RAMP, operands, expected, mode=mode, opset=opset)


@pytest.mark.parametrize(
    ("opset", "expected"),
    [(10, [0, 24, 36]), (11, [0, 12, 36])],  # 0, 4/3 and 8/3 round up; 1/6, 3/2 and 17/6 to nearest
)
def test_nearest_shrinking_has_the_rounding_of_its_opset(opset, expected):
    operands = [np.float32([])] * (opset >= 11) + [np.float32([1, 1, 1, 0.75])]
    check_onnx_row("Resize", RAMP, operands, expected, opset=opset)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, [0, 12, 24]),  # i * 4/3, rounded down
        ({"halfPixelCenters": True}, [0, 24, 36]),  # (i + 1/2) * 4/3, rounded down
        ({"alignCorners": True}, [0, 24, 36]),  # i * 3/2, with the tie going up
    ],
    ids=str,
)
def test_tflite_nearest_resizing_keeps_its_rounding(fields, expected):
    x = RAMP.reshape(1, 1, -1, 1)
    options = table("ResizeNearestNeighborOptions", **fields)
    operands = [Tensor(x, is_input=True), np.int32([1, 3])]
    model = tflite_models.single("RESIZE_NEAREST_NEIGHBOR", *operands, options=options)
    assert_agrees(model, [x], [np.float32(expected).reshape(1, 1, -1, 1)])


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"mode": "linear"}, [6, 30]),
        # Weights of 1/8, 3/8, 3/8 and 1/8, of which the outermost lies beyond the edge.
        ({"mode": "linear", "antialias": 1}, [7.5, 28.5]),
        ({"mode": "linear", "antialias": 1, "exclude_outside": 1}, [60 / 7, 192 / 7]),
        # Weights of -3/32, 19/32, 19/32 and -3/32.
        ({"mode": "cubic"}, [4.875, 31.125]),
    ],
    ids=str,
)
def test_a_resizing_mode_is_never_approximated_by_another(attributes, expected):
    check_onnx_row("Resize", RAMP, [None, np.float32([1, 1, 1, 0.5])], expected, **attributes)


@pytest.mark.parametrize("name", ["mode", "coordinate_transformation_mode", "nearest_mode"])
def test_an_unknown_resizing_mode_is_refused_by_name(name):
    model = onnx_models.single("Resize", Input(RAMP), None, np.float32([2]), **{name: "lanczos"})
    with pytest.raises(sl.Error, match=f"{name} 'lanczos'"):
        sl.load(model)


ROW = [6, 12, 18, 24]


@pytest.mark.parametrize(
    ("attributes", "sums", "without_padding", "with_padding"),
    [
        ({"pads": [0, 1, 0, 1]}, [18, 36, 54, 42], [2, 3, 3, 2], [3, 3, 3, 3]),
        ({"auto_pad": "SAME_UPPER", "strides": [1, 2]}, [36, 42], [3, 2], [3, 3]),
        ({"auto_pad": "SAME_LOWER", "strides": [1, 2]}, [18, 54], [2, 3], [3, 3]),
        # What ceil_mode adds beyond the padding never counts.
        ({"ceil_mode": 1, "strides": [1, 2]}, [36, 42], [3, 2], [3, 2]),
        (
            {"ceil_mode": 1, "strides": [1, 2], "pads": [0, 1, 0, 1]},
            [18, 54, 24],
            [2, 3, 1],
            [3, 3, 2],
        ),
        ({"dilations": [1, 2], "pads": [0, 1, 0, 1]}, [36, 24], [2, 2], [3, 3]),
    ],
    ids=str,
)
def test_onnx_average_at_the_border_has_the_prescribed_divisor(
    attributes, sums, without_padding, with_padding
):
    for counted, divisors in enumerate([without_padding, with_padding]):
        window = {"kernel_shape": [1, 3], "count_include_pad": counted, "opset": 19}
        check_onnx_row("AveragePool", ROW, [], np.divide(sums, divisors), **window, **attributes)


def test_onnx_average_in_the_corner_of_a_volume():
    x = np.ones((1, 1, 3, 3, 3), np.float32)
    model = onnx_models.single(
        "AveragePool", Input(x), kernel_shape=[3] * 3, pads=[1] * 6, count_include_pad=1
    )
    cells = np.float32([2, 3, 2])
    assert_agrees(model, [x], [np.einsum("i,j,k", cells, cells, cells)[None, None] / 27])


@pytest.mark.parametrize(
    ("dtype", "scale", "zero"), [(np.float32, None, 0), (np.uint8, 0.5, 100), (np.int8, 0.5, -100)]
)
def test_tflite_average_at_the_border_leaves_out_the_padding(dtype, scale, zero):
    x = (np.arange(9).reshape(1, 3, 3, 1) * 12 + zero).astype(dtype)
    sums = np.array([[8, 15, 12], [21, 36, 27], [20, 33, 24]]) * 12
    divisors = np.array([[4, 6, 4], [6, 9, 6], [4, 6, 4]])
    options = table("Pool2DOptions", strideH=1, strideW=1, filterHeight=3, filterWidth=3)
    model = tflite_models.single(
        "AVERAGE_POOL_2D", Tensor(x, scale, zero, is_input=True), options=options
    )
    assert_agrees(model, [x], [(sums // divisors + zero).astype(dtype).reshape(x.shape)])


def test_an_average_whose_divisor_is_disputed_is_refused():
    window = {"kernel_shape": [1, 2], "strides": [1, 2], "dilations": [1, 2], "opset": 19}
    window |= {"ceil_mode": 1, "count_include_pad": 1}
    with pytest.raises(sl.Error, match="divisor is disputed"):
        check_onnx_row("AveragePool", ROW, [], [], **window)
    check_onnx_row("AveragePool", ROW, [], [12, 18], pads=[0] * 4, **window)
