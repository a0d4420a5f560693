"""Where operators came from, by what exporters leave and by side files."""

import json

import numpy as np
import pytest
from onnx import helper

import sanderling as sl
from onnx_models import Input, build
from session_support import floats, raises
from tflite_models import Builder, add_input, apply


def source_in(model, **options):
    """Of the model's one operator."""
    found, loaded = [], sl.load(model, **options)
    inputs = {loaded.signature().inputs[0].name: floats(1)}
    loaded.session().run(inputs, capture=["*"], sink=sl.EventSink(on_tensor=found.append))
    return found[-1].source


def onnx_node(name="node", *, weights="w", doc_string=None, **properties):
    node = helper.make_node("Mul", ["x", weights], ["y"], name, doc_string)
    for key, value in properties.items():
        node.metadata_props.add(key=f"pkg.torch.onnx.{key}", value=value)
    return build([node], {"x": Input(floats(1)), weights: floats(2)}).SerializeToString()


def tflite_operator(name):
    builder = Builder()
    builder.subgraph.tensors[apply(builder, "ABS", add_input(builder, 1))].name = name
    return builder.finish()


# These two are laid out as PyTorch's exporters write them.
PYTHON_STACK = """\
File "/home/me/net.py", line 30, in forward
    x = self.block(x)
  File "/home/me/my blocks (new)/block.py", line 96, in forward
    return self.conv(x)
  File "/venv/lib/python3.11/site-packages/torch/nn/modules/conv.py", line 548, in forward
    return self._conv_forward(input, self.weight, self.bias)"""
TRACER_STACK = """\
/venv/lib/python3.11/site-packages/torch/nn/modules/conv.py(543): _conv_forward
/venv/lib/python3.11/site-packages/torch/nn/modules/module.py(1763): _slow_forward
/home/me/my blocks (new)/block.py(96): forward
/home/me/net.py(30): forward
"""


@pytest.mark.parametrize(
    ("notes", "symbol"),
    [
        ({"stack_trace": PYTHON_STACK}, "block.py:96"),
        ({"stack_trace": PYTHON_STACK.replace("/", "\\")}, "block.py:96"),
        ({"stack_trace": 'File "far.py", line 1, in f\n' * 9999 + PYTHON_STACK}, "block.py:96"),
        ({"stack_trace": PYTHON_STACK[PYTHON_STACK.rindex("File") :]}, "conv.py:548"),
        ({"doc_string": TRACER_STACK}, "block.py:96"),
        ({"doc_string": TRACER_STACK.replace("/", "\\").replace("\n", "\r\n")}, "block.py:96"),
        ({"doc_string": PYTHON_STACK}, "block.py:96"),
        (
            {"doc_string": "Scales the logits (twice): see below.\nMore."},
            "Scales the logits (twice): see below.",
        ),
        ({"doc_string": "long " * 100}, ""),
        ({"stack_trace": 'File "cut.py", line '}, ""),
        ({}, ""),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_the_line_of_an_onnx_node(notes, symbol):
    assert source_in(onnx_node(**notes)).debug_symbol == symbol


@pytest.mark.parametrize(
    ("notes", "module"),
    [
        (
            {"name_scopes": "['', 'layer1', 'layer1.0', 'layer1.0.conv1', 'conv2d']"},
            "layer1.0.conv1",
        ),
        ({"name_scopes": "['', 'add']", "weights": "other.weight"}, ""),
        ({"name_scopes": "['_empty_nn_module_stack_from_metadata_hook', 'size']"}, ""),
        ({"name_scopes": "['"}, ""),
        ({"name": "/layer1/layer1.0/conv1/Conv"}, "layer1.0.conv1"),
        ({"name": "/features/features.1/conv/conv.0/conv.0.0/Conv"}, "features.1.conv.0.0"),
        ({"name": "/encoder/layer.0/attention/self/MatMul_1"}, "encoder.layer.0.attention.self"),
        ({"name": "/Flatten"}, ""),
        ({"name": "/"}, ""),
        ({"name": "StatefulPartitionedCall/model/dense/MatMul__12"}, "model/dense"),
        ({"name": "Conv_3", "weights": "base_net.0.0.weight"}, "base_net.0.0"),
        ({"name": "Conv_3"}, ""),
    ],
)
def test_the_module_of_an_onnx_node(notes, module):
    assert source_in(onnx_node(**notes)).module == module


@pytest.mark.parametrize(
    ("name", "module", "symbol"),
    [
        ("MobilenetV2/expanded_conv_9/add", "MobilenetV2/expanded_conv_9", ""),
        ("model/relu/Relu;model/conv_8/Conv2D;model/conv/Conv2D1", "model/relu", "model/relu/Relu"),
        (
            "mul;net/cell/StatefulPartitionedCall/mul",
            "net/cell",
            "net/cell/StatefulPartitionedCall/mul",
        ),
        ("jit(wrapper)/jit(main)/Toy/block/mlp/integer_pow", "Toy/block/mlp", ""),
        (
            "my.Net/my._Block_conv_module/nn.Conv1d_0;6",
            "conv_module.0",
            "my.Net/my._Block_conv_module/nn.Conv1d_0",
        ),
        ("functional_1/basenet.6.2_relu/Relu", "functional_1/basenet.6.2_relu", ""),
        ("StatefulPartitionedCall:0", "", ""),
        (";/;", "", "/"),
    ],
)
def test_a_tflite_operator(name, module, symbol):
    source = source_in(tflite_operator(name))
    assert (source.name, source.module, source.debug_symbol) == (name, module, symbol)


@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("tflite/mobilenet_v1_0.25_128_uint8.tflite", "MobilenetV1/MobilenetV1/Conv2d_8_depthwise"),
        ("tflite/torchaudio_conformer.tflite", "conv_module.sequential.0"),
        ("onnx/ultraface_slim_320.onnx", "base_net.1.0"),
    ],
)
def test_a_profile_of_a_real_model_has_its_modules(corpus, name, module):
    model = sl.load(corpus / name)
    session = model.session()
    inputs = {
        each.name: np.ones(each.example_shape, each.dtype) for each in model.signature().inputs
    }
    session.run(inputs, profile=True)
    sources = [source for step in session.profile().steps for source in step.info.sources]
    assert module in {source.module for source in sources}


MODEL = onnx_node("/stem/Mul", doc_string="left")
FULL = {"symbol": "é.py:1", "module": "m", "handles": [3, 1]}
EXECUTORCH_PATH = [
    {"Type": "Program"},
    {"Type": "Operation", "Operator": "mul", "Output": "/stem/Mul"},
]


@pytest.fixture
def described(tmp_path):
    def describe(content, **options):
        path = tmp_path / "symbols.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        source = source_in(MODEL, debug_symbols=path, **options)
        return source.debug_symbol, source.module, list(source.debug_handles)

    return describe


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ({"version": 1, "operators": {"/stem/Mul": FULL}}, ("é.py:1", "m", [3, 1])),
        ({"/stem/Mul": "a.py:1", "absent": "b.py:2"}, ("a.py:1", "stem", [])),
        ({"/stem/Mul": {"module": "m", "symbol": None}}, ("left", "m", [])),
        ({"main//stem/Mul": "path", "/stem/Mul": FULL}, ("path", "m", [3, 1])),
        ({}, ("left", "stem", [])),
        (b'\xef\xbb\xbf{\r\n  // A note.\r\n  "/stem/Mul": "a"\r\n}\r\n', ("a", "stem", [])),
        (
            {
                "versionInfo": {"coremltools": "8.0"},
                "debugSymbolToOperationPath": {"any:mul": EXECUTORCH_PATH},
                "debugSymbolToHandles": {"any:mul": [12, 13]},
            },
            ("any:mul", "stem", [12, 13]),
        ),
        ({"debugSymbolToHandles": {"/stem/Mul:mul": [7]}}, ("/stem/Mul:mul", "stem", [7])),
    ],
)
def test_a_side_file(described, content, expected):
    assert described(content) == expected


def test_a_side_file_is_read_again_when_the_cache_has_the_model(described, tmp_path):
    for symbol in ("first", "second"):
        assert described({"/stem/Mul": symbol}, cache_folder=tmp_path / "cache")[0] == symbol


@pytest.mark.parametrize(
    ("content", "code", "cause"),
    [
        (b"", "invalid_file", "not JSON"),
        (b'{"a": "b",}', "invalid_file", "line 1, column 11"),
        ("{}".encode("utf-16"), "invalid_file", "UTF-8"),
        (b"[" * 100000 + b"]" * 100000, "invalid_file", "not a JSON object"),
        ({"version": 2, "operators": {}}, "unsupported", "version 2"),
        ({"version": 1}, "invalid_file", "no 'operators'"),
        ({"version": 1, "operators": []}, "invalid_file", "'operators' is not an object"),
        ({"a": 3}, "invalid_file", "entry 'a': it is neither"),
        ({"a": {"modul": "m"}}, "invalid_file", "unknown key 'modul'"),
        ({"a": {"symbol": 3}}, "invalid_file", "'symbol' is not a string"),
        ({"a": {"handles": 3}}, "invalid_file", "not a list"),
        ({"a": {"handles": [2**63]}}, "invalid_file", "64-bit"),
        ({"debugSymbolToOperationPath": {"a:b": [3]}}, "invalid_file", "symbol 'a:b': its path"),
        ({"debugSymbolToHandles": {"a:b": [1.5]}}, "invalid_file", "symbol 'a:b'"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_side_file(described, content, code, cause):
    with raises(code, "symbols.json", cause):
        described(content)


def test_a_side_file_that_is_missing_or_too_large(tmp_path):
    path = tmp_path / "symbols.json"
    with raises("file_access", "symbols.json"):
        sl.load(MODEL, debug_symbols=path)
    with path.open("wb") as file:
        file.truncate(2**26 + 1)
    with raises("limit_exceeded", "64 MiB"):
        sl.load(MODEL, debug_symbols=path)
