"""For tests on the first Vulkan device, which is Mesa's lavapipe where there is no GPU."""

import os

import numpy as np
import pytest
from onnx.helper import make_node

import sanderling as sl
from onnx_models import Input, build

# The loader reads these once, so they are set as tests are collected.
os.environ["VK_INSTANCE_LAYERS"] = "VK_LAYER_KHRONOS_validation"
os.environ["VK_LAYER_ENABLES"] = "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"

GPU = "vulkan:0"


@pytest.fixture(autouse=True)
def silent_validation(capfd):
    """The layer prints what it finds to standard output."""
    yield
    assert "Validation" not in capfd.readouterr().out


def partitions(plan):
    return len({step.partition for step in plan.steps} - {None})


def assert_agrees(actual, expected, tolerance=1e-3):
    """To within a share of each output's largest magnitude."""
    assert list(actual) == list(expected)
    for name, array in expected.items():
        if array.dtype.kind != "f":
            np.testing.assert_array_equal(actual[name], array, strict=True)
            continue
        scale = np.abs(array).max(initial=0)
        np.testing.assert_allclose(actual[name], array, rtol=0, atol=tolerance * scale, strict=True)


def check_whole_on_gpu(source, inputs):
    model = sl.load(source, device="vulkan")
    plan = model.plan(shapes={name: array.shape for name, array in inputs.items()})
    assert {(step.device, step.partition) for step in plan.steps} == {(GPU, 0)}
    session = model.session()
    session.start_profiling()
    assert_agrees(session.run(inputs), sl.load(source).session().run(inputs))
    assert [step.info.kernel for step in session.profile().steps].count("transfer") == 1


def floats(*shape, seed=0, scale=1.0):
    return (scale * np.random.default_rng(seed).standard_normal(shape)).astype(np.float32)


def branches(count=3):
    """A model and its inputs. Each branch has two products around a sine, which has no shader."""
    x = floats(128, 128)
    tensors, nodes = {"x": Input(x)}, []
    for i in range(count):
        tensors |= {f"{name}{i}": floats(128, 128, seed=i + 1, scale=0.1) for name in "vw"}
        nodes += [
            make_node("MatMul", ["x", f"v{i}"], [f"a{i}"], f"first{i}"),
            make_node("Sin", [f"a{i}"], [f"b{i}"], f"sine{i}"),
            make_node("MatMul", [f"b{i}", f"w{i}"], [f"y{i}"], f"second{i}"),
        ]
    return build(nodes, tensors, [f"y{i}" for i in range(count)]).SerializeToString(), {"x": x}


def encoder(layers=2, width=384, heads=12, vocabulary=1000):
    """MiniLM's layers as an exporter writes them, with random weights and any length."""
    tokens = np.zeros((1, 1), np.int64)
    tensors = {"ids": Input(tokens, dynamic=True), "mask": Input(tokens, dynamic=True)}
    nodes = []

    def add(kind, *operands, **attributes):
        names = []
        for operand in operands:
            names.append(operand if isinstance(operand, str) else f"constant{len(tensors)}")
            if not isinstance(operand, str):
                tensors[names[-1]] = np.asarray(operand)
        nodes.append(make_node(kind, names, [f"t{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def weights(*shape):
        return floats(*shape, seed=len(nodes), scale=shape[0] ** -0.5)

    def dense(x, inputs, outputs):
        return add("Add", add("MatMul", x, weights(inputs, outputs)), weights(outputs))

    def norm(x, y):
        return add("LayerNormalization", add("Add", x, y), 1 + weights(width), weights(width))

    def split(x, order):
        parts = add("Reshape", dense(x, width, width), [0, 0, heads, width // heads])
        return add("Transpose", parts, perm=order)

    one = np.float32(1)
    places = add("Slice", weights(512, width), [0], add("Shape", "ids", start=1), [0])
    x = norm(add("Gather", weights(vocabulary, width), "ids"), places)
    hidden = add("Sub", one, add("Cast", add("Unsqueeze", "mask", [1, 2]), to=1))
    mask = add("Mul", hidden, np.finfo(np.float32).min)
    for _ in range(layers):
        scores = add("MatMul", split(x, [0, 2, 1, 3]), split(x, [0, 2, 3, 1]))
        scores = add("Add", add("Div", scores, np.float32(np.sqrt(width // heads))), mask)
        mixed = add("MatMul", add("Softmax", scores), split(x, [0, 2, 1, 3]))
        mixed = add("Reshape", add("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, width])
        x = norm(dense(mixed, width, width), x)
        x = norm(dense(add("Gelu", dense(x, width, 4 * width)), 4 * width, width), x)
    return build(nodes, tensors, [x], opset=20).SerializeToString()
