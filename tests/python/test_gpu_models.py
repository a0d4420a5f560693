"""Whole models on a Vulkan device, beside the CPU."""

import numpy as np
import pytest

import sanderling as sl
from benchmarks import models
from benchmarks.models import architectures
from gpu_support import (
    GPU,
    assert_agrees,
    check_whole_on_gpu,
    encoder,
    floats,
    partitions,
    silent_validation,  # noqa: F401
)

FLOAT_VISION_MODELS = [
    "deeplabv3_257_float_metadata",
    "face_detection_full_range_sparse",
    "face_detection_short_range",
    "mlperf_ic_float",
    "mlperf_vww_float",
    "mobilenet_v1_0.25_128_keras_float",
    "mobilenet_v1_0.25_224_float",
    "mobilenet_v1_0.25_224_float_metadata",
    "selfie_segmentation",
    "ultraface_slim_320",
]


def random_inputs(model):
    return {
        info.name: floats(*info.example_shape, scale=0.5).astype(info.dtype)
        for info in model.signature().inputs
    }


@pytest.mark.parametrize("name", ["mobilenet_v2", "mobilenet_v3_small", "resnet18"])
def test_classifier_runs_as_one_partition(name):
    path = models.float_onnx(getattr(architectures, name))
    check_whole_on_gpu(path, random_inputs(sl.load(path)))


def test_encoder_runs_as_one_partition_at_any_length():
    source = encoder()
    gpu, cpu = sl.load(source, device="vulkan").session(), sl.load(source).session()
    for shape in [(1, 7), (2, 19), (1, 7)]:
        inputs = {"ids": np.random.default_rng(0).integers(0, 1000, shape)}
        inputs["mask"] = (inputs["ids"] < 800).astype(np.int64)
        assert_agrees(gpu.run(inputs), cpu.run(inputs))
    check_whole_on_gpu(source, inputs)

    with pytest.raises(sl.Error, match=r"Gather .*index 1000 is outside an axis of size 1000"):
        gpu.run({**inputs, "ids": np.full((1, 7), 1000)})
    assert_agrees(gpu.run(inputs), cpu.run(inputs))


@pytest.mark.parametrize("name", FLOAT_VISION_MODELS)
def test_float_vision_model_agrees(corpus, name):
    path = corpus / "tflite" / f"{name}.tflite"
    check_whole_on_gpu(path, random_inputs(sl.load(path)))


@pytest.mark.parametrize(
    "file",
    [
        "coreml/mnist_cnn.mlmodel",
        "onnx/yunet_n_dynamic.onnx",
        "openvino/landmarks-regression-retail-0009_fp16.xml",
        "tflite/dtln_1_float.tflite",
    ],
)
def test_other_formats_and_mixed_models_agree(corpus, file):
    gpu, cpu = sl.load(corpus / file, device="vulkan", offload_small=True), sl.load(corpus / file)
    assert partitions(gpu.plan()) > 0
    inputs = random_inputs(cpu)
    assert_agrees(gpu.session().run(inputs), cpu.session().run(inputs))


def test_quantised_model_stays_on_the_cpu_and_says_why(corpus):
    path = corpus / "tflite" / "mlperf_vww_int8.tflite"
    gpu = sl.load(path, device="vulkan")
    assert partitions(gpu.plan()) == 0
    assert "quantised operators have no shaders" in {step.reason for step in gpu.plan().steps}
    inputs = random_inputs(gpu)
    assert_agrees(gpu.session().run(inputs), sl.load(path).session().run(inputs), 0)


def test_float16_is_used_and_stays_near():
    if "f16" not in sl.devices()[1].precisions:
        pytest.skip("the device has no float16")
    path = models.float_onnx(architectures.mobilenet_v3_small)
    half, full = sl.load(path, device=GPU, precision="f16"), sl.load(path)
    assert any(step.kernel.startswith("conv_f16") for step in half.plan().steps)
    inputs = random_inputs(full)
    assert_agrees(half.session().run(inputs), full.session().run(inputs), 2e-2)
