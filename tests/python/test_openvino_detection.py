"""The last stages of detectors agree with OpenVINO."""

import numpy as np
import openvino.opset8 as ops8
import pytest

from openvino_models import check, const, ops
from oracles import seeded

MATRIX = seeded([5, 6])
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


@pytest.mark.parametrize("case", PRIORS.values(), ids=PRIORS.keys())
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
