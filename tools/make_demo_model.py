"""Builds demo/resnet18.onnx from timm's resnet18.a1_in1k, which it downloads from Hugging Face.

    pip install huggingface_hub numpy onnx safetensors
    python tools/make_demo_model.py

Batch norm is folded into the convolutions. Weights are stored as int8, with a scale for each output
channel, which brings the file under 12 MiB; the arithmetic stays float32.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

# Repositories and their revisions. timm's holds no class names.
WEIGHTS = ("timm/resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf")
CLASS_NAMES = ("microsoft/resnet-50", "34c2154c194f829b11125337b98c8f5f9965ff19")

BATCH_NORM_EPSILON = 1e-5
MAX_BYTES = 12 << 20

Array = NDArray[Any]


def download(source: tuple[str, str], name: str) -> Path:
    repository, revision = source
    return Path(hf_hub_download(repository, name, revision=revision))


class ResNet18:
    """The network's nodes and constants, named after timm's modules."""

    def __init__(self, parameters: dict[str, Array]) -> None:
        self.parameters = {name: array.astype(np.float64) for name, array in parameters.items()}
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

        x = self.node("Relu", "act1", [self.convolution("conv1", "bn1", "image", stride=2)])
        x = self.node("MaxPool", "maxpool", [x], kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for layer in range(1, 5):
            x = self.block(f"layer{layer}.0", x, stride=1 if layer == 1 else 2)
            x = self.block(f"layer{layer}.1", x, stride=1)
        x = self.node("Flatten", "flatten", [self.node("GlobalAveragePool", "global_pool", [x])])
        weights = self.weights("fc", self.parameters["fc.weight"], self.parameters["fc.bias"])
        self.node("Softmax", "scores", [self.node("Gemm", "fc", [x, *weights], transB=1)])

    def node(self, operator: str, name: str, inputs: list[str], **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def constant(self, name: str, array: Array) -> str:
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def weights(self, name: str, weight: Array, bias: Array) -> list[str]:
        peaks = np.abs(weight).reshape(len(weight), -1).max(axis=1)
        # Some channels are dead, and must not get a scale of zero.
        scales = (np.maximum(peaks, 1e-12) / 127).astype(np.float32)
        stored = np.rint((weight.T / scales).T).astype(np.int8)
        inputs = [self.constant(f"{name}.int8", stored), self.constant(f"{name}.scale", scales)]
        return [
            self.node("DequantizeLinear", f"{name}.weight", inputs, axis=0),
            self.constant(f"{name}.bias", bias.astype(np.float32)),
        ]

    def convolution(self, name: str, norm: str, x: str, stride: int = 1) -> str:
        gain, shift, mean, variance = (
            self.parameters[f"{norm}.{part}"]
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        factor = gain / np.sqrt(variance + BATCH_NORM_EPSILON)
        weight = self.parameters[f"{name}.weight"] * factor.reshape(-1, 1, 1, 1)
        inputs = [x, *self.weights(name, weight, shift - mean * factor)]
        size = weight.shape[-1]
        window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
        return self.node("Conv", name, inputs, **window)

    def block(self, name: str, x: str, stride: int) -> str:
        y = self.convolution(f"{name}.conv1", f"{name}.bn1", x, stride)
        y = self.node("Relu", f"{name}.act1", [y])
        y = self.convolution(f"{name}.conv2", f"{name}.bn2", y)
        if stride != 1:
            x = self.convolution(f"{name}.downsample.0", f"{name}.downsample.1", x, stride)
        return self.node("Relu", f"{name}.act2", [self.node("Add", f"{name}.add", [y, x])])


def metadata(config: dict[str, Any], class_names: dict[str, str]) -> dict[str, str]:
    """OpenVINO Model API keys. They assume BGR images, and separate list items with spaces."""
    names = (class_names[str(index)].split(",")[0] for index in range(config["num_classes"]))
    values = {
        "model_type": "Classification",
        "labels": " ".join(name.replace(" ", "_") for name in names),
        "mean_values": " ".join(f"{255 * value:g}" for value in config["mean"]),
        "scale_values": " ".join(f"{255 * value:g}" for value in config["std"]),
        "reverse_input_channels": "True",
        "layout": "NCHW",
        "resize_type": "crop",
    }
    return {f"model_info {key}": value for key, value in values.items()}


def build_model() -> onnx.ModelProto:
    config = json.loads(download(WEIGHTS, "config.json").read_bytes())["pretrained_cfg"]
    class_names = json.loads(download(CLASS_NAMES, "config.json").read_bytes())["id2label"]
    network = ResNet18(load_file(download(WEIGHTS, "model.safetensors")))
    real = onnx.TensorProto.FLOAT
    image = helper.make_tensor_value_info("image", real, [1, *config["input_size"]])
    scores = helper.make_tensor_value_info("scores", real, [1, config["num_classes"]])
    model = helper.make_model(
        helper.make_graph(network.nodes, "resnet18", [image], [scores], network.constants),
        ir_version=7,
        opset_imports=[helper.make_opsetid("", 13)],
        doc_string=f"{'@'.join(WEIGHTS)} (Apache-2.0), with batch norm folded and int8 weights",
    )
    helper.set_model_props(model, metadata(config, class_names))
    onnx.checker.check_model(model, full_check=True)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    default = Path(__file__).resolve().parents[1] / "demo" / "resnet18.onnx"
    parser.add_argument("--output", type=Path, default=default)
    output = parser.parse_args().output
    data = build_model().SerializeToString()
    if len(data) > MAX_BYTES:
        raise SystemExit(f"the model takes {len(data)} bytes, above the limit of {MAX_BYTES}")
    output.write_bytes(data)
    print(f"wrote {output} ({len(data) / (1 << 20):.1f} MiB)")


if __name__ == "__main__":
    main()
