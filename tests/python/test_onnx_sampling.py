"""The rarer ways of resizing, sampling at points, and boxes, beside ONNX Runtime or, where that
lacks a form, ONNX's reference."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import sanderling as sl
from onnx_models import Input, single
from oracles import assert_agrees, run_in_order, run_onnxruntime, seeded

IMAGE = seeded((2, 3, 7, 6))


def run_reference(model, inputs):
    evaluator = ReferenceEvaluator(onnx.load_from_string(model))
    return evaluator.run(None, dict(zip(evaluator.input_names, inputs, strict=True)))


def check(kind, *operands, oracle=run_onnxruntime, opset=20, steps=0, **attributes):
    model = single(kind, *operands, opset=opset, **attributes)
    inputs = [each.array for each in operands if isinstance(each, Input)]
    assert_agrees(model, inputs, oracle(model, inputs), steps=steps)


@pytest.mark.parametrize(
    "coordinates",
    ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"],
)
@pytest.mark.parametrize(
    "attributes",
    [
        {"mode": "nearest"},
        {"mode": "linear"},
        {"mode": "linear", "antialias": 1},
        {"mode": "cubic"},
        {"mode": "cubic", "cubic_coeff_a": -0.5, "exclude_outside": 1},
        {"mode": "cubic", "antialias": 1},
        {"mode": "cubic", "antialias": 1, "exclude_outside": 1},
    ],
    ids=str,
)
def test_resize(attributes, coordinates):
    attributes = attributes | {"coordinate_transformation_mode": coordinates}
    check("Resize", Input(IMAGE), None, np.float32([1, 1, 1.7, 0.6]), **attributes)
    check("Resize", Input(IMAGE, True), None, Input(np.float32([1, 1, 0.45, 2])), **attributes)
    check("Resize", Input(IMAGE, True), None, None, Input(np.int64([2, 3, 3, 11])), **attributes)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("policy", ["not_larger", "not_smaller"])
def test_resize_keeps_the_aspect_ratio(policy, mode):
    attributes = {"axes": [3, 2], "keep_aspect_ratio_policy": policy, "mode": mode}
    check("Resize", Input(IMAGE, True), None, None, np.int64([5, 10]), **attributes)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("sizes", [[5, 9], [1, 4]])
def test_crop_and_resize(sizes, mode):
    check(
        "Resize",
        Input(IMAGE),
        Input(np.float32([0.21, -0.33, 1.2, 0.87])),
        None,
        np.int64(sizes),
        axes=[2, 3],
        mode=mode,
        coordinate_transformation_mode="tf_crop_and_resize",
        extrapolation_value=9.0,
        oracle=run_reference,
    )


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int32])
def test_linear_resize_of_integers_is_within_a_step(dtype):
    x = Input(seeded((1, 2, 5, 4), dtype))
    check("Resize", x, None, np.float32([1, 1, 2, 1.5]), mode="linear", steps=1)


def test_opset_10_resize_with_scales_from_the_run():
    check("Resize", Input(IMAGE), Input(np.float32([1, 1, 0.6, 0.7])), opset=10)


@pytest.mark.parametrize("align_corners", [0, 1])
@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(
    ("mode", "count"), [("linear", 2), ("nearest", 2), ("cubic", 2), ("linear", 3), ("nearest", 3)]
)
def test_grid_sample(mode, count, padding_mode, align_corners):
    x = Input(seeded((2, 3, 4, 5, 3)[: 2 + count]), dynamic=align_corners == 1)
    grid = Input(seeded((2, *(3, 6, 2)[:count], count)) * 0.6)
    check("GridSample", x, grid, mode=mode, padding_mode=padding_mode, align_corners=align_corners)


def test_grid_sample_stays_inside_for_any_coordinate():
    grid = np.float32([[[[np.inf, 0], [-1e30, 0], [np.nan, 0]]]])
    x = np.ones((1, 1, 2, 2), np.float32)
    model = single("GridSample", Input(x), Input(grid), opset=20)
    assert_agrees(model, [x, grid], [np.zeros((1, 1, 1, 3), np.float32)])


@pytest.mark.parametrize("align_corners", [0, 1])
@pytest.mark.parametrize("size", [[2, 3, 4, 5], [2, 1, 3, 4, 2]])
def test_affine_grid(size, align_corners):
    theta = Input(seeded((2, len(size) - 2, len(size) - 1)))
    for sizes in (np.int64(size), Input(np.int64(size))):
        check("AffineGrid", theta, sizes, align_corners=align_corners)


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize(("groups", "shifts"), [(1, 1), (2, 1), (1, 2), (2, 4)])
def test_deform_conv(groups, shifts, masked):
    check(
        "DeformConv",
        Input(seeded((2, 4, 6, 5)), dynamic=masked),
        seeded((2, 4 // groups, 3, 2)),
        Input(seeded((2, 12 * shifts, 3, 4))),
        seeded((2,)) if masked else None,
        Input(seeded((2, 6 * shifts, 3, 4))) if masked else None,
        group=groups,
        offset_group=shifts,
        strides=[2, 1],
        dilations=[1, 2],
        pads=[1, 0, 1, 1],
    )


REGIONS = np.float32([[0, 0, 11, 13], [2.5, 1, 3, 1.5], [-5, 4, 20, 9.5], [4, 4, 4, 4]])


@pytest.mark.parametrize("samples", [0, 2])
@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize(
    "more", [{"opset": 10}, {}, {"coordinate_transformation_mode": "output_half_pixel"}], ids=str
)
def test_roi_align(more, mode, samples):
    operands = [Input(IMAGE), Input(REGIONS, True), Input(np.int64([1, 0, 1, 0]), True)]
    sizes = {"output_height": 2, "output_width": 3, "sampling_ratio": samples}
    check("RoiAlign", *operands, mode=mode, spatial_scale=0.5, **sizes, **more)


def test_a_region_outside_the_batch_fails_the_run():
    model = sl.load(single("RoiAlign", Input(IMAGE), REGIONS, np.int64([0, 1, 2, 0])))
    with pytest.raises(sl.Error, match="index 2 is outside a batch of 2"):
        run_in_order(model, [IMAGE])


@pytest.mark.parametrize("centered", [0, 1])
@pytest.mark.parametrize("count", [0, 1, 30])
@pytest.mark.parametrize(
    "bounds",
    [
        [],
        [np.int64([3])],
        [Input(np.int64([4])), Input(np.float32([0.3])), Input(np.float32([0.5]))],
        [np.int64([2**63 - 1]), np.float32([0.2]), np.float32([0])],
    ],
    ids=len,
)
def test_non_max_suppression(bounds, count, centered):
    boxes = Input(np.abs(seeded((2, count, 4))), dynamic=bool(centered))
    scores = Input(np.round(seeded((2, 3, count)) * 2) / 2, dynamic=bool(centered))
    check("NonMaxSuppression", boxes, scores, *bounds, center_point_box=centered)
