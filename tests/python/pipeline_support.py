"""Models and files for the tests of pipelines. Their results are plain arithmetic."""

import json
import struct

import numpy as np
from onnx.helper import make_node

from command_support import save_model, value


def scaler(path, gain, shape=("n",), dtype=np.float32):
    """y = gain * x and z = x + gain."""
    nodes = [make_node("Mul", ["x", "gain"], ["y"]), make_node("Add", ["x", "gain"], ["z"])]
    x, y, z = (value(name, list(shape), dtype) for name in "xyz")
    return save_model(path, nodes, [x], [y, z], {"gain": np.array([gain], dtype)})


def save_weights(path, **arrays):
    """A safetensors file of float32 arrays."""
    header, data = {}, b""
    for name, array in arrays.items():
        offsets = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": "F32", "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)
    return path


def two_stages(folder):
    """The content of a file in `folder` that gives out = 6 * image."""
    scaler(folder / "double.onnx", 2)
    scaler(folder / "triple.onnx", 3)
    return {
        "stages": {
            "second": {"model": "triple.onnx", "inputs": {"x": {"stage": "first", "output": "y"}}},
            "first": {"model": "double.onnx", "threads": 1, "inputs": {"x": {"input": "image"}}},
        },
        "outputs": {"out": {"stage": "second", "output": "y"}},
    }


def write_json(path, content):
    path.write_text(json.dumps(content, indent=1, ensure_ascii=False), "utf-8")
    return path
