"""A float ONNX model beside int8 ones from TensorFlow's converter. See convert.py."""

import numpy as np
import pytest
from test_published import CACHE

import sanderling as sl
from oracles import run_litert, run_onnxruntime

TWINS = CACHE / "resnet18_twins"
MEAN, DEVIATION = np.float32([123.675, 116.28, 103.53]), np.float32([58.395, 57.12, 57.375])
FAULTS = {
    "int8_narrow.tflite": "saturated_range",
    "int8_wide.tflite": "coarse_range",
    "pixels_int8_normalization.tflite": "normalization",
}
GOOD = ["int8.tflite", "pixels_int8.tflite"]


def float_twin(name):
    return TWINS / ("pixels_float.onnx" if name.startswith("pixels") else "float.onnx")


def photographs(name):
    """Batches of one, in NCHW."""
    assert TWINS.exists(), f"{TWINS} is missing: run `make test-models`"
    pixels = np.load(TWINS / "pixels.npy")
    images = pixels if name.startswith("pixels") else (pixels - MEAN) / DEVIATION
    return np.ascontiguousarray(images.transpose(0, 3, 1, 2)[:, None])


def compare(name, image):
    return sl.diff(sl.load(float_twin(name)), sl.load(TWINS / name), {"image": image})


def error_at_home(name):
    """The relative error of the logits, between LiteRT and ONNX Runtime."""
    image, signature = photographs(name)[0], sl.load(TWINS / name).signature()
    (expected,) = run_onnxruntime(float_twin(name), [image], optimized=True)
    x = np.ascontiguousarray(image.transpose(0, 2, 3, 1))
    if given := signature.inputs[0].quantization:
        x = np.int8((np.rint(x / given.scales[0]) + given.zero_points[0]).clip(-128, 127))
    (y,) = run_litert((TWINS / name).read_bytes(), [x], optimized=True)
    if given := signature.outputs[0].quantization:
        y = (np.float32(y) - given.zero_points[0]) * given.scales[0]
    return np.linalg.norm(y - expected) / np.linalg.norm(expected)


def test_the_faults_are_real():
    assert max(map(error_at_home, GOOD)) < min(map(error_at_home, FAULTS))


@pytest.mark.parametrize("name", GOOD)
def test_a_good_twin_matches(name):
    for image in photographs(name):
        found = compare(name, image)
        assert found.match
        assert found.first_divergence is None
        # The 20 convolutions and 8 sums, at the least.
        assert sum(pair.role == "inner" for pair in found.pairs) >= 28


@pytest.mark.parametrize(("name", "cause"), FAULTS.items())
def test_a_fault_is_named_for_what_it_is(name, cause):
    for image in photographs(name):
        assert compare(name, image).first_divergence.cause == cause
