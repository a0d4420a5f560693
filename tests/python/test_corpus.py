"""Real models beside their own runtimes."""

from dataclasses import dataclass

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from PIL import Image

import sanderling as sl
from oracles import assert_agrees, assert_agrees_with_home, litert_tensors
from tflite_models import cut_out


@dataclass(frozen=True)
class Pixels:
    """A model takes (pixel - mean) / std, quantised if its input is."""

    mean: object
    std: object


SIGNED = Pixels(127.5, 127.5)
UNIT = Pixels(0, 255)
RAW = Pixels(0, 1)
IMAGENET = Pixels((123.675, 116.28, 103.53), (58.395, 57.12, 57.375))

# None marks a model that takes no image.
MODELS = {
    "tflite/face_detection_short_range.tflite": SIGNED,
    "tflite/mlperf_ad_float.tflite": None,
    "tflite/mlperf_ad_int8.tflite": None,
    "tflite/mlperf_ic_float.tflite": RAW,
    "tflite/mlperf_ic_int8.tflite": RAW,
    "tflite/mlperf_kws_int8.tflite": None,
    "tflite/mlperf_vww_float.tflite": UNIT,
    "tflite/mlperf_vww_int8.tflite": UNIT,
    "tflite/mobilenet_v1_0.25_128_keras_float.tflite": UNIT,
    "tflite/mobilenet_v1_0.25_128_keras_int8.tflite": UNIT,
    "tflite/mobilenet_v1_0.25_128_uint8.tflite": Pixels(128, 128),
    "tflite/mobilenet_v1_0.25_224_float.tflite": SIGNED,
    "tflite/mobilenet_v1_0.25_224_float_metadata.tflite": SIGNED,
    "tflite/mobilenet_v1_0.25_224_uint8_metadata.tflite": Pixels(128, 128),
    "tflite/mobilenet_v1_0.75_192_uint8.tflite": Pixels(128, 128),
    "tflite/mobilenet_v2_1.0_224_int8_metadata.tflite": Pixels(127, 127.5),
    "tflite/mobilenet_v2_1.0_224_torch_int8_nchw.tflite": IMAGENET,
    "tflite/mobilenet_v2_1.0_224_uint8.tflite": Pixels(128, 128),
    "tflite/mobilenet_v3_small_224_uint8.tflite": Pixels(128, 127),
    "tflite/ultraface_slim_320.tflite": SIGNED,
    "onnx/mnist_external/mnist.onnx": UNIT,
    "onnx/samplenet.onnx": Pixels(120, 51),
    "onnx/shufflenet_v2_int8.onnx": IMAGENET,
    "onnx/ultraface_rfb_320.onnx": Pixels(127, 128),
    "onnx/ultraface_slim_320.onnx": Pixels(127, 128),
    "onnx/yunet_n_dynamic.onnx": RAW,
}
CASES = [
    (name, source)
    for name, pixels in MODELS.items()
    for source in ["seeded", *(["parrot.jpg", "grace_hopper.bmp"] if pixels else [])]
]

# These miss the criterion. LiteRT computes the named operator in fixed point, and we in float32, so
# a few elements round the other way, and the layers after it spread the difference.
MISSES = {
    ("tflite/mobilenet_v2_1.0_224_int8_metadata.tflite", "seeded"): "ADD",
    ("tflite/mobilenet_v3_small_224_uint8.tflite", "grace_hopper.bmp"): "HARD_SWISH",
}


def seeded_input(info, shape=None):
    generator = np.random.default_rng(0)
    shape = shape or info.example_shape
    if info.dtype == np.float32:
        return generator.random(shape, np.float32)
    limits = np.iinfo(info.dtype)
    return generator.integers(limits.min, limits.max, shape, info.dtype, endpoint=True)


def image_input(info, path, pixels):
    channels_first = info.example_shape[1] <= 3
    order = (2, 3, 1) if channels_first else (1, 2, 3)
    height, width, channels = (info.example_shape[axis] for axis in order)
    with Image.open(path) as image:
        resized = image.convert("RGB" if channels == 3 else "L").resize((width, height))
    x = np.asarray(resized).reshape(1, height, width, channels) - np.array(pixels.mean, float)
    x /= pixels.std
    if info.quantization:
        limits = np.iinfo(info.dtype)
        steps = np.rint(x / info.quantization.scales[0]) + info.quantization.zero_points[0]
        x = steps.clip(limits.min, limits.max)
    return np.ascontiguousarray(x.transpose(0, 3, 1, 2) if channels_first else x, info.dtype)


def make_input(corpus, name, source):
    (info,) = sl.load(corpus / name, optimize=False).signature().inputs
    if source == "seeded":
        return seeded_input(info)
    return image_input(info, corpus / "images" / source, MODELS[name])


def marked(case):
    if case not in MISSES:
        return case
    reason = f"LiteRT rounds {MISSES[case]} in fixed point"
    return pytest.param(*case, marks=pytest.mark.xfail(reason=reason, raises=AssertionError))


@pytest.mark.parametrize(("name", "source"), [marked(case) for case in CASES])
def test_agrees_with_its_own_runtime(corpus, name, source):
    assert_agrees_with_home(corpus / name, make_input(corpus, name, source))


@pytest.mark.parametrize(("name", "source"), MISSES)
def test_no_operator_of_a_miss_is_more_than_one_step_off(corpus, name, source):
    data = (corpus / name).read_bytes()
    tensor = litert_tensors(data, [make_input(corpus, name, source)])
    model = schema.ModelT.InitFromPackedBuf(data)
    for operator in model.subgraphs[0].operators:
        alone, inputs = cut_out(model, operator)
        assert_agrees(alone, list(map(tensor, inputs)), [tensor(operator.outputs[0])], steps=1)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("onnx/yunet_n_dynamic.onnx", (2, 3, 96, 160)),
        ("tflite/mlperf_ad_int8.tflite", (5, 640)),
        ("tflite/mlperf_ic_float.tflite", (3, 32, 32, 3)),
        ("tflite/mobilenet_v1_0.25_128_keras_float.tflite", (2, 128, 128, 3)),
        ("tflite/ultraface_slim_320.tflite", (2, 240, 320, 3)),
    ],
)
def test_dynamic_dimensions_take_other_sizes(corpus, name, shape):
    (info,) = sl.load(corpus / name, optimize=False).signature().inputs
    assert -1 in info.shape
    assert_agrees_with_home(corpus / name, seeded_input(info, shape))
