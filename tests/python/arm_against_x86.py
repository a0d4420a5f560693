"""Whole quantised models give the same bytes on Arm as on x86. tools/test_arm.sh builds for Arm and
names this file, which pytest does not collect by itself."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from benchmarks import models
from benchmarks.models import architectures

BUILDS = Path(__file__).resolve().parents[2] / "build"
PROCESSORS = {"cortex-a72": "neon", "max": "neon_dot"}
CORPUS_MODELS = [
    "onnx/shufflenet_v2_int8.onnx",
    "openvino/face-detection-retail-0004_fp16-int8.xml",
    "openvino/landmarks-regression-retail-0009_fp16-int8.xml",
    "tflite/deeplabv3_mnv2_dm05_513_uint8.tflite",
    "tflite/micro_speech_int8.tflite",
    "tflite/mlperf_ad_int8.tflite",
    "tflite/mlperf_ic_int8.tflite",
    "tflite/mlperf_kws_int8.tflite",
    "tflite/mlperf_vww_int8.tflite",
    "tflite/mnist_lstm_int8.tflite",
    "tflite/mobilenet_v1_0.25_128_keras_int8.tflite",
    "tflite/mobilenet_v1_0.75_192_uint8.tflite",
    "tflite/mobilenet_v2_1.0_224_int8_metadata.tflite",
    "tflite/mobilenet_v2_1.0_224_torch_int8_nchw.tflite",
    "tflite/mobilenet_v2_1.0_224_uint8.tflite",
    "tflite/mobilenet_v3_small_224_uint8.tflite",
    "tflite/movenet_lightning_int8.tflite",
    "tflite/ssd_mobilenet_v1_coco_uint8_metadata.tflite",
    "tflite/wake_word_okay_nabu_int8.tflite",
]


def on_arm(processor, *arguments):
    emulator = ["qemu-aarch64", "-L", BUILDS / "arm-sysroot", "-cpu", processor]
    return subprocess.check_output([*emulator, BUILDS / "arm/sanderling", *arguments], timeout=600)


def is_exact(name, tensor):
    """OpenVINO IR keeps 8-bit values in floats: those of FakeQuantize, which are named so."""
    return tensor.dtype.kind in "iu" or "/fq_input_" in name


def assert_same_bytes(model, command, folder):
    """The command's random inputs are the same on both. Inner tensors are compared too, since the
    last softmax of a classifier hides most differences."""
    arguments = ["run", model, "--capture", "*", "--json", "--output"]
    result = command(*arguments, folder / "x86.npz")
    assert result.returncode == 0, result.stderr
    outputs = {output["name"] for output in json.loads(result.stdout)["outputs"]}
    with np.load(folder / "x86.npz") as file:
        expected = {name: x for name, x in file.items() if name in outputs or is_exact(name, x)}
    assert any(is_exact(name, x) and 8 < np.unique(x).size <= 256 for name, x in expected.items())
    for processor in PROCESSORS:
        on_arm(processor, *arguments, folder / "arm.npz")
        with np.load(folder / "arm.npz") as actual:
            differing = [n for n, x in expected.items() if actual[n].tobytes() != x.tobytes()]
        assert differing == [], processor


@pytest.mark.parametrize("processor", PROCESSORS)
def test_each_processor_gets_its_tuned_kernels(processor):
    model = models.int8_onnx(architectures.mobilenet_v2)
    report = json.loads(on_arm(processor, "inspect", model, "--plan", "--json"))
    plan = report["signatures"][0]["plan"]
    assert plan["instruction_set"] == PROCESSORS[processor]
    assert plan["steps"]
    assert [step["kernel"] for step in plan["steps"] if step["reference"]] == []


def test_built_model(command, tmp_path):
    assert_same_bytes(models.int8_onnx(architectures.mobilenet_v2), command, tmp_path)


@pytest.mark.parametrize("name", CORPUS_MODELS)
def test_corpus_model(name, corpus, command, tmp_path):
    assert_same_bytes(corpus / name, command, tmp_path)
