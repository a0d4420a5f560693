"""A file that cannot be run gives an error that names the cause, and never a crash or a hang."""

import math

import numpy as np
import pytest
from onnx import TensorProto, helper

import sanderling as sl
from onnx_models import Input, build
from oracles import seeded
from tflite_models import Builder, Tensor

X = seeded((2, 3))
MODELS = [
    "tflite/mlperf_ic_int8.tflite",
    "tflite/ultraface_slim_320.tflite",
    "tflite/mobilenet_v1_0.25_224_uint8_metadata.tflite",
    "onnx/samplenet.onnx",
    "onnx/yunet_n_dynamic.onnx",
]


def refusal(model, code):
    with pytest.raises(sl.Error) as caught:
        sl.load(model)
    assert caught.value.code == code, caught.value
    return str(caught.value)


def test_missing_empty_and_folder(tmp_path):
    path = tmp_path / "model.onnx"
    assert str(path) in refusal(path, "file_access")
    assert str(tmp_path) in refusal(tmp_path, "file_access")
    path.touch()
    assert "empty" in refusal(path, "invalid_model")


@pytest.mark.parametrize(
    "name",
    [
        "images/parrot.jpg",
        "labels/coco_90.txt",
        "openvino/gesture_embedder.bin",
    ],
)
def test_another_kind_of_file(corpus, name):
    assert name in refusal(corpus / name, "invalid_model")


@pytest.mark.parametrize(("name", "suffix"), [(MODELS[0], "onnx"), (MODELS[3], "tflite")])
def test_the_content_decides_the_format(corpus, tmp_path, name, suffix):
    path = tmp_path / f"model.{suffix}"
    path.write_bytes((corpus / name).read_bytes())
    assert sl.load(path).format == name.partition("/")[0]


@pytest.mark.parametrize("name", MODELS)
def test_truncated(corpus, name):
    whole = (corpus / name).read_bytes()
    for size in [*range(64), *range(64, len(whole), len(whole) // 100), len(whole) - 30]:
        message = refusal(whole[:size], "invalid_model")
        assert size < 8 or "truncated" in message


def load_and_run(data):
    model = sl.load(data)
    inputs = model.signature().inputs
    # A damaged size may be valid and huge.
    shapes = [info.example_shape for info in inputs] + [step.shape for step in model.plan().steps]
    if all(abs(math.prod(shape)) < 10**7 for shape in shapes):
        arrays = {info.name: np.ones(info.example_shape, info.dtype) for info in inputs}
        model.session().run(arrays, timeout=0.02)


@pytest.mark.parametrize("name", MODELS)
def test_flipped_bytes_load_or_give_an_error(corpus, name):
    whole = np.fromfile(corpus / name, np.uint8)
    # Weights fill most of a file, and its structure is where small numbers run together.
    structure = np.flatnonzero(np.convolve(whole < 32, np.ones(8), "same") >= 6)
    generator = np.random.default_rng(0)
    refused = 0
    for _ in range(150):
        damaged = whole.copy()
        damaged[generator.choice(structure, 2)] ^= generator.choice(np.uint8([1, 2, 16, 128, 255]))
        try:
            load_and_run(damaged.tobytes())
        except sl.Error as error:
            assert error.code != "internal", error
            refused += error.code != "deadline_exceeded"
    assert refused > 10


@pytest.mark.parametrize(
    ("name", "causes"),
    [
        ("tflite/split_concat_edgetpu.tflite", ["custom:edgetpu-custom-op", "edgetpu_compiler"]),
        ("tflite/whitespace_tokenizer_flex.tflite", ["FlexRaggedRange", "custom_operators"]),
        ("onnx/mnist_2017.onnx", ["opset 1 ", "version_converter"]),
    ],
)
def test_unsupported_models(corpus, name, causes):
    message = refusal(corpus / name, "unsupported")
    assert [cause for cause in causes if cause not in message] == []


def test_every_unsupported_onnx_node_is_listed():
    nodes = [
        helper.make_node("ImageDecoder", ["x"], ["a"], name="first"),
        helper.make_node("Relu", ["a"], ["b"], name="fine"),
        helper.make_node("ImageDecoder", ["b"], ["c"]),
        helper.make_node("Magic", ["c"], ["y"], name="last", domain="org.example"),
    ]
    message = refusal(build(nodes, {"x": Input(X)}).SerializeToString(), "unsupported")
    assert message.endswith(": ImageDecoder 'first', 'c'; org.example.Magic 'last'")


def test_every_unsupported_tflite_operator_is_listed():
    builder = Builder()
    tensors = [builder.add_tensor(Tensor(X, is_input=True))]
    for kind in ["SKIP_GRAM", "RELU", "LSH_PROJECTION", "SKIP_GRAM"]:
        tensors = builder.add_operator(kind, tensors, [Tensor(X)])
    message = refusal(builder.finish(), "unsupported")
    assert message.endswith(": LSH_PROJECTION 't3'; SKIP_GRAM 't1', 't4'")


@pytest.mark.parametrize(
    ("declared", "cause"),
    [
        (helper.make_tensor_type_proto(TensorProto.COMPLEX64, [1]), "element type complex64"),
        (helper.make_sparse_tensor_type_proto(TensorProto.FLOAT, [1]), "a sparse tensor"),
    ],
)
def test_unsupported_onnx_inputs(declared, cause):
    model = build([helper.make_node("Identity", ["x"], ["y"])], {})
    model.graph.input.append(helper.make_value_info("x", declared))
    assert f"input 'x' ({cause}" in refusal(model.SerializeToString(), "unsupported")


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [(["x", "y"], "cycle"), (["x", "z"], "nothing defines tensor 'z'"), (["x", "w"], "[2, 3]")],
)
def test_inconsistent_onnx_graphs(inputs, cause):
    model = build([helper.make_node("Add", inputs, ["y"])], {"x": Input(X), "w": X.T})
    assert cause in refusal(model.SerializeToString(), "invalid_model")
