"""`sanderling inspect`."""

import json

import numpy as np
import pytest
from onnx.helper import make_node

from command_support import assert_refused, mirror_model, save_model, value


@pytest.fixture
def convolution(tmp_path):
    """3x3, from 3 channels to 8, with no padding, on images of any size."""
    nodes = [make_node("Conv", ["x", "w"], ["y"], "stem")]
    inputs, outputs = [value("x", [1, 3, "h", "w"])], [value("y", [1, 8, None, None])]
    weights = {"w": np.ones((8, 3, 3, 3), np.float32)}
    return save_model(tmp_path / "conv.onnx", nodes, inputs, outputs, weights)


def test_a_quantised_model_as_text(command, corpus):
    result = command("inspect", corpus / "tflite/mobilenet_v1_0.25_224_uint8_metadata.tflite")
    assert (result.returncode, result.stderr) == (0, "")
    text = " ".join(result.stdout.split())
    for phrase in [
        "(tflite) Signature 'serving_default'",
        "uint8[1,224,224,3] scale 0.0078125, zero point 128",
        "uint8[1,1001] scale 0.00390625, zero point 0",
        "Operators (31)",
        "13 DEPTHWISE_CONV_2D",
        "labels 1001",
    ]:
        assert phrase in text


def test_a_quantised_model_as_json(command, corpus):
    report = json.loads(
        command("inspect", corpus / "tflite/mlperf_ic_int8.tflite", "--json").stdout
    )
    [signature] = report["signatures"]
    [image] = signature["inputs"]
    assert (report["format"], signature["key"]) == ("tflite", "serving_default")
    assert (image["dtype"], image["shape"]) == ("int8", [-1, 32, 32, 3])
    assert (image["quantization"]["scales"], image["quantization"]["zero_points"]) == ([1], [-128])
    assert sum(report["operators"].values()) == 16
    assert "plan" not in signature


def test_flops_follow_the_shape(command, convolution):
    for flags, positions in [((), 222 * 222), (("--shape", "x=1x3x12x22"), 10 * 20)]:
        report = json.loads(command("inspect", convolution, "--json", *flags).stdout)
        assert report["signatures"][0]["flops"] == 2 * positions * 8 * 3 * 3 * 3
    text = command("inspect", convolution, "--shape", "1x3x12x22").stdout
    assert "86.4 k, with 'x' at 1x3x12x22" in text


def test_the_plan_flags_reference_steps(command, convolution):
    arguments = ("inspect", convolution, "--plan", "--no-optimize")
    plan = json.loads(command(*arguments, "--json").stdout)["signatures"][0]["plan"]
    [step] = [step for step in plan["steps"] if step["flops"] > 0]
    assert (step["kernel"], step["reference"], step["sources"]) == (
        "reference_conv",
        True,
        ["stem"],
    )
    text = command(*arguments).stdout
    [line] = [line for line in text.splitlines() if "reference_conv" in line]
    assert line.split()[0] == "!"
    assert "steps are left on a reference operator" in text


def test_a_model_that_refuses_the_default_sizes_is_still_shown(command, tmp_path):
    model = mirror_model(tmp_path, ["n", "m"], output_shape=(3, -1))
    result = command("inspect", model)
    assert result.returncode == 0
    assert "float32[-1,-1]" in result.stdout
    assert "give --shape" in result.stderr
    assert_refused(command("inspect", model, "--plan"), "give --shape")
    assert command("inspect", model, "--plan", "--shape", "x=3x5").returncode == 0
