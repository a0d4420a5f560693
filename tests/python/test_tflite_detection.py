"""Non-maximum suppression and the detectors' post-processing, beside LiteRT."""

import numpy as np
import pytest
from flatbuffers import flexbuffers

import sanderling as sl
from oracles import assert_agrees, run_in_order, run_litert
from tflite_models import Builder, Tensor

COUNT = 40
OPTIONS = {
    "max_detections": 6,
    "max_classes_per_detection": 1,
    "nms_score_threshold": 0.25,
    "nms_iou_threshold": 0.3,
    "num_classes": 4,
    "y_scale": 10.0,
    "x_scale": 9.0,
    "h_scale": 5.0,
    "w_scale": 4.0,
}


def uniform(low, high, *shape):
    return np.random.default_rng(shape).uniform(low, high, shape).astype(np.float32)


def build(kind, operands, results, options=None):
    builder = Builder()
    inputs = [builder.add_tensor(each) for each in operands]
    builder.add_operator(kind, inputs, [Tensor(np.zeros((), dtype)) for dtype in results])
    if options is not None:
        builder.model.operatorCodes[0].customCode = "TFLite_Detection_PostProcess"
        builder.subgraph.operators[0].customOptions = np.frombuffer(options, np.uint8)
    return builder.finish(), [each.array for each in operands if getattr(each, "is_input", False)]


@pytest.mark.parametrize("sigma", [None, 0, 0.3])
@pytest.mark.parametrize(("most", "overlap", "score"), [(5, 0.3, 0), (50, 0.2, 0.4), (3, 1, 2)])
def test_non_max_suppression(most, overlap, score, sigma):
    operands = [
        Tensor(uniform(0, 1, COUNT, 4), is_input=True),
        Tensor(uniform(0, 1, COUNT), is_input=True),
        Tensor(np.asarray(most, np.int32), is_input=most == 5),
        np.float32(overlap),
        np.float32(score),
    ]
    if sigma is None:
        model, inputs = build("NON_MAX_SUPPRESSION_V4", operands, [np.int32] * 2)
    else:
        results = [np.int32, np.float32, np.int32]
        model, inputs = build("NON_MAX_SUPPRESSION_V5", [*operands, np.float32(sigma)], results)
    assert_agrees(model, inputs, run_litert(model, inputs))


def detector(options, *, columns=5, quantized=False):
    def tensor(array, scale, zero, **keywords):
        if quantized:
            return Tensor(np.uint8(np.round(array / scale + zero)), scale, zero, **keywords)
        return Tensor(array, **keywords)

    operands = [
        tensor(uniform(-2, 2, 1, COUNT, 6), 0.02, 128, is_input=True),
        tensor(uniform(0, 0.99, 1, COUNT, columns), 1 / 16, 0, is_input=True),
        tensor(uniform(0.2, 0.8, COUNT, 4), 0.004, 0),
    ]
    if isinstance(options, dict):
        options = bytes(flexbuffers.Dumps(OPTIONS | options))
    return build("CUSTOM", operands, [np.float32] * 4, options)


@pytest.mark.parametrize("quantized", [False, True])
@pytest.mark.parametrize("columns", [4, 5])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_detections": 3},
        {"use_regular_nms": True},
        {"use_regular_nms": True, "detections_per_class": 1},
        {"use_regular_nms": True, "max_detections": 200, "nms_score_threshold": 0.5},
    ],
    ids=str,
)
def test_post_process(options, columns, quantized):
    model, inputs = detector(options, columns=columns, quantized=quantized)
    assert_agrees(model, inputs, run_litert(model, inputs))


@pytest.mark.parametrize("slots", [1, 3])
def test_places_that_the_fast_form_leaves_unset_are_zero(slots):
    model, inputs = detector({"max_detections": 60, "max_classes_per_detection": slots})
    *lists, count = run_litert(model, inputs)
    for each in lists:
        each[:, int(count[0]) * slots :] = 0
    assert_agrees(model, inputs, [*lists, count])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (b"\x01\x02\x03", "damaged"),
        ({"num_classes": 9}, "num_classes"),
        ({"max_detections": -1}, "max_detections"),
        ({"y_scale": "ten"}, "y_scale"),
        ({"nms_iou_threshold": 2.0}, "overlap threshold"),
    ],
    ids=str,
)
def test_bad_options(options, message):
    model, inputs = detector(options)
    with pytest.raises(sl.Error, match=message):
        run_in_order(sl.load(model), inputs)
