"""Small ONNX models whose results are known, and checks on what the command prints."""

import json
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from PIL import Image

DEMO = Path(__file__).resolve().parents[2] / "demo"
UNCHANGED = ("--mean", "0", "--std", "1")


def value(name, shape, dtype=np.float32):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def save_model(path, nodes, inputs, outputs, constants=None, info=None):
    """`info` holds Model API keys, without their prefix."""
    tensors = [numpy_helper.from_array(array, name) for name, array in (constants or {}).items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, tensors)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {f"model_info {key}": text for key, text in (info or {}).items()})
    onnx.save(model, path)
    return path


def mirror_model(folder, shape, dtype=np.float32, output_shape=(1, -1), last="Identity", info=None):
    """A classifier whose scores are its input's elements, passed through the operator `last`."""
    nodes = [
        helper.make_node("Reshape", ["x", "shape"], ["row"]),
        helper.make_node(last, ["row"], ["y"]),
    ]
    inputs, outputs = [value("x", shape, dtype)], [value("y", [None] * len(output_shape), dtype)]
    constants = {"shape": np.array(output_shape, np.int64)}
    return save_model(folder / "mirror.onnx", nodes, inputs, outputs, constants, info)


def random_pixels(width, height, channels=3):
    return np.random.default_rng(0).integers(0, 256, (height, width, channels), np.uint8)


def save_image(path, pixels):
    Image.fromarray(pixels).save(path)
    return path


def predictions_of(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["predictions"]


def all_predictions(command, model, image, classes, *flags):
    """Every class's prediction, in the model's order."""
    result = command("classify", model, image, "--json", "--top", classes, *flags)
    return sorted(predictions_of(result), key=lambda prediction: prediction["index"])


def all_scores(command, model, image, classes, *flags):
    return np.array([p["score"] for p in all_predictions(command, model, image, classes, *flags)])


def assert_refused(result, *phrases):
    """Status 2, no result, and one line that holds the phrases."""
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    [message] = result.stderr.splitlines()
    assert message.startswith("sanderling: error: ")
    for phrase in phrases:
        assert str(phrase) in message
