"""One PyTorch model in several formats. See torch_twins.py."""

import functools
import itertools
import shutil
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pytest
from coremltools.proto import Model_pb2
from test_published import CACHE

import sanderling as sl
from openvino_models import run_openvino
from oracles import distance

FILES = {"onnx": "model.onnx", "openvino": "model.xml", "coreml": "model.mlpackage"}
pytestmark = pytest.mark.parametrize("name", ["resnet18", "minilm"])


def folder(name):
    path = CACHE / f"twins_{name}"
    assert path.exists(), f"{path} is missing: run `make test-models`"
    return path


@functools.cache
def twin(name, file):
    return sl.load(folder(name) / file)


def inputs(name):
    return dict(np.load(folder(name) / "inputs.npz"))


def error(name, output):
    """Its distance from PyTorch's output, as a share of the largest."""
    expected = np.load(folder(name) / "expected.npz")["output"]
    return distance(output, expected) / np.abs(expected).max()


def inputs_for(name, file):
    """Core ML has no int64."""
    given, infos = inputs(name), twin(name, file).signature().inputs
    return {info.name: given[info.name].astype(info.dtype) for info in infos}


def output_of(name, file):
    return twin(name, file).session().run(inputs_for(name, file))["output"]


def costly_kernels(model):
    """Those of the steps that take a thousandth of the arithmetic or more."""
    steps = model.plan().steps
    total = sum(step.flops for step in steps)
    return Counter(step.kernel for step in steps if step.flops >= total / 1000)


def plant_in_openvino(source, target):
    """Scales the weights of a product in the middle. Gives the model, and that product's name."""
    path = shutil.copyfile(source / "model.xml", target / "model.xml")
    net = ElementTree.parse(path).getroot()
    layers = {layer.get("id"): layer for layer in net.find("layers")}
    ends = [
        [layers[edge.get(f"{end}-layer")] for end in ("from", "to")] for edge in net.find("edges")
    ]
    products = [
        (weights.find("data"), product)
        for weights, product in ends
        if weights.get("type") == "Const" and product.get("type") in ("Convolution", "MatMul")
    ]
    data, product = products[len(products) // 2]
    contents = np.fromfile(source / "model.bin", np.uint8)
    contents[int(data.get("offset")) :][: int(data.get("size"))].view(np.float32)[::2] *= 1.25
    contents.tofile(target / "model.bin")
    return path, product.get("name")


def plant_in_coreml(source, target):
    path = shutil.copytree(source / "model.mlpackage", target / "model.mlpackage")
    data = path / "Data/com.apple.CoreML"
    spec = Model_pb2.Model.FromString((data / "model.mlmodel").read_bytes())
    (block,) = spec.mlProgram.functions["main"].block_specializations.values()
    makers = {each.outputs[0].name: each for each in block.operations}
    products = [each for each in block.operations if each.type in ("conv", "linear")]
    product = products[len(products) // 2]
    stored = makers[product.inputs["weight"].arguments[0].name].attributes["val"].blobFileValue
    contents = np.fromfile(data / "weights/weight.bin", np.uint8)
    _, size, offset = contents[stored.offset :][:24].view(np.int64)
    contents[offset:][:size].view(np.float32)[::2] *= 1.25
    contents.tofile(data / "weights/weight.bin")
    return path, product.attributes["name"].immediateValue.tensor.strings.values[0]


PLANTERS = {"openvino": plant_in_openvino, "coreml": plant_in_coreml}


@pytest.mark.parametrize("kind", FILES)
def test_it_agrees_with_pytorch(name, kind):
    assert twin(name, FILES[kind]).format == kind
    assert error(name, output_of(name, FILES[kind])) <= 1e-5


@pytest.mark.parametrize("file", ["model_fp16.xml", "model_int8.xml"])
def test_compressed_weights_cost_no_more_accuracy_than_in_openvino(name, file):
    (theirs,) = run_openvino(folder(name) / file, inputs(name).values())
    assert error(name, output_of(name, file)) <= 1.25 * error(name, theirs)


def test_nncfs_products_run_on_bytes(name):
    kernels = costly_kernels(twin(name, "model_int8.xml"))
    products = [each for each in kernels if each.startswith(("conv", "gemm", "winograd"))]
    assert products
    assert all("_u8" in kernel for kernel in products)


@pytest.mark.parametrize("file", [*list(FILES.values())[1:], "model_fp16.xml"])
def test_it_has_the_steps_of_the_onnx_file(name, file):
    assert costly_kernels(twin(name, file)) == costly_kernels(twin(name, FILES["onnx"]))


@pytest.mark.parametrize(("a", "b"), list(itertools.permutations(FILES, 2)))
def test_a_diff_matches_each_pair(name, a, b):
    found = sl.diff(twin(name, FILES[a]), twin(name, FILES[b]), inputs(name))
    assert found.match
    assert found.first_divergence is None
    # ResNet-18 has 20 convolutions and 8 sums, and MiniLM has more.
    assert sum(pair.role == "inner" for pair in found.pairs) >= 28


@pytest.mark.parametrize("faulty", PLANTERS)
@pytest.mark.parametrize("healthy", FILES)
def test_a_diff_finds_a_planted_fault(name, healthy, faulty, tmp_path):
    path, operator = PLANTERS[faulty](folder(name), tmp_path)
    found = sl.diff(twin(name, FILES[healthy]), sl.load(path), inputs_for(name, FILES[healthy]))
    assert not found.match
    assert found.first_divergence.b.name == operator
