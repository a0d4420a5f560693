"""Makes float ONNX models and int8 TFLite ones from the same weights, some of them with a fault.

Usage: convert.py CORPUS CACHE. It runs in an environment of its own, from
requirements-tensorflow.txt, and makes CACHE/resnet18_twins/ if that is missing:

| File | Takes |
|---|---|
| float.onnx, int8.tflite | Normalised pixels |
| int8_narrow.tflite | The same, but calibrated on images of too little contrast |
| int8_wide.tflite | The same, but calibrated on pixels that were not normalised |
| pixels_float.onnx, pixels_int8.tflite | Pixels from 0 to 255, which they normalise |
| pixels_int8_normalization.tflite | The same, which it normalises as MobileNet would |
| pixels.npy | Photographs that no calibration saw, in NHWC |
"""

import os
import sys
from pathlib import Path

# These are read when the libraries are imported.
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", TF_CPP_MIN_LOG_LEVEL="2")

import numpy as np
import onnx
import tensorflow as tf
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper
from PIL import Image, ImageOps
from safetensors.numpy import load_file

SIZE = 224
IMAGENET = np.float32([123.675, 116.28, 103.53]), np.float32([58.395, 57.12, 57.375])
SIGNED = np.float32([127.5] * 3), np.float32([127.5] * 3)
CALIBRATION = [
    *("astronaut.png", "cat_720p.jpg", "coffee.png", "dragonfly.bmp", "grace_hopper.bmp"),
    *("monkey16.png", "pets.jpg", "rose_baseline.jpg", "samoyed.bmp", "sunflower.bmp"),
]
HELD_OUT = ["parrot.jpg", "bird.bmp", "chelsea.png", "hot_dog.jpg"]


class OnnxLayers:
    """In NCHW, and named as PyTorch names them."""

    def __init__(self):
        self.nodes, self.constants = [], []

    def node(self, kind, name, *operands, **attributes):
        name, inputs = f"/{name}/{kind}" if name else f"/{kind}", []
        for place, operand in enumerate(operands):
            inputs.append(operand if isinstance(operand, str) else f"{name}_constant_{place}")
            if not isinstance(operand, str):
                self.constants.append(numpy_helper.from_array(operand, inputs[-1]))
        self.nodes.append(helper.make_node(kind, inputs, [f"{name}_output_0"], name, **attributes))
        return self.nodes[-1].output[0]

    def normalize(self, x, mean, deviation):
        x = self.node("Sub", "", x, mean.reshape(3, 1, 1))
        return self.node("Div", "", x, deviation.reshape(3, 1, 1))

    def convolve(self, name, x, weights, bias, stride):
        pads = [weights.shape[-1] // 2] * 4
        return self.node("Conv", name, x, weights, bias, pads=pads, strides=[stride] * 2)

    def relu(self, name, x):
        return self.node("Relu", name, x)

    def add(self, name, x, y):
        return self.node("Add", name, x, y)

    def pool(self, x):
        return self.node("MaxPool", "maxpool", x, kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2])

    def classify(self, x, weights, bias):
        x = self.node("Flatten", "pool", self.node("GlobalAveragePool", "pool", x))
        return self.node("Gemm", "fc", x, weights, bias, transB=1)


class TensorFlowLayers:
    """In NHWC, and under TensorFlow's own numbered names, so that no name is shared."""

    def normalize(self, x, mean, deviation):
        return (x - mean) * (1 / deviation)

    def pad(self, x, size):
        return tf.pad(x, [[0, 0], [size, size], [size, size], [0, 0]]) if size else x

    def convolve(self, name, x, weights, bias, stride):
        size, filters = weights.shape[-1] // 2, weights.transpose(2, 3, 1, 0)
        if stride == 1:
            return tf.nn.conv2d(x, filters, 1, "SAME") + bias
        return tf.nn.conv2d(self.pad(x, size), filters, stride, "VALID") + bias

    def relu(self, name, x):
        return tf.nn.relu(x)

    def add(self, name, x, y):
        return x + y

    def pool(self, x):
        return tf.nn.max_pool2d(self.pad(x, 1), 3, 2, "VALID")

    def classify(self, x, weights, bias):
        return tf.matmul(tf.reduce_mean(x, [1, 2]), weights, transpose_b=True) + bias


def resnet18(layers, weights, x, normalization):
    def convolve(name, norm, x, stride=1):
        scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
        folded = weights[f"{name}.weight"] * scale.reshape(-1, 1, 1, 1)
        return layers.convolve(name, x, folded, bias, stride)

    if normalization:
        x = layers.normalize(x, *normalization)
    x = layers.pool(layers.relu("act1", convolve("conv1", "bn1", x, 2)))
    for block in (f"layer{layer}.{index}" for layer in range(1, 5) for index in range(2)):
        stride = 2 if f"{block}.downsample.0.weight" in weights else 1
        y = layers.relu(f"{block}.act1", convolve(f"{block}.conv1", f"{block}.bn1", x, stride))
        y = convolve(f"{block}.conv2", f"{block}.bn2", y)
        if stride == 2:
            x = convolve(f"{block}.downsample.0", f"{block}.downsample.1", x, stride)
        x = layers.relu(f"{block}.act2", layers.add(block, y, x))
    return layers.classify(x, weights["fc.weight"], weights["fc.bias"])


def to_onnx(weights, normalization=None):
    layers = OnnxLayers()
    resnet18(layers, weights, "image", normalization)
    layers.nodes[-1].output[0] = "logits"
    image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, SIZE, SIZE])
    logits = helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, [1, 1000])
    graph = helper.make_graph(layers.nodes, "resnet18", [image], [logits], layers.constants)
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


def to_tflite(weights, calibration, normalization=None, interface=tf.float32):
    function = tf.function(lambda x: resnet18(TensorFlowLayers(), weights, x, normalization))
    traced = function.get_concrete_function(tf.TensorSpec([1, SIZE, SIZE, 3], name="pixels"))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = interface
    converter.representative_dataset = lambda: ([image[None]] for image in calibration)
    return converter.convert()


def photographs(corpus, names):
    images = (Image.open(corpus / "images" / name).convert("RGB") for name in names)
    return np.float32([np.asarray(ImageOps.fit(image, (SIZE, SIZE))) for image in images])


def make_twins(corpus, cache, folder):
    source = hf_hub_download(
        "timm/resnet18.a1_in1k", "model.safetensors", cache_dir=cache / "downloads"
    )
    weights, pixels = load_file(source), photographs(corpus, CALIBRATION)
    normalized = (pixels - IMAGENET[0]) / IMAGENET[1]
    np.save(folder / "pixels.npy", photographs(corpus, HELD_OUT))
    models = {
        "float.onnx": to_onnx(weights),
        "int8.tflite": to_tflite(weights, normalized, interface=tf.int8),
        "int8_narrow.tflite": to_tflite(weights, normalized[:3] / 4),
        "int8_wide.tflite": to_tflite(weights, pixels[:3]),
        "pixels_float.onnx": to_onnx(weights, IMAGENET),
        "pixels_int8.tflite": to_tflite(weights, pixels, IMAGENET),
        "pixels_int8_normalization.tflite": to_tflite(weights, pixels, SIGNED),
    }
    for name, model in models.items():
        (folder / name).write_bytes(model)


def main(corpus, cache):
    folder = cache / "resnet18_twins"
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        partial.mkdir(parents=True, exist_ok=True)
        make_twins(corpus, cache, partial)
        partial.rename(folder)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
