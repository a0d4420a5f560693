"""Convolution, pooling and resizing agree with OpenVINO."""

import openvino.opset1 as ops1
import openvino.opset14 as ops14
import pytest

from openvino_models import check, const, create, ops
from oracles import seeded

X = seeded([2, 6, 5, 4])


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
