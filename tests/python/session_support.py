"""Models for the tests of Sessions, Runners and the command. Their results are plain arithmetic."""

from contextlib import contextmanager

import numpy as np
import pytest
from onnx import helper

import onnx_models
import sanderling as sl
from tflite_models import Builder, Tensor


@contextmanager
def raises(code, *words):
    with pytest.raises(sl.Error) as caught:
        yield caught
    assert caught.value.code == code, caught.value
    assert all(word in str(caught.value) for word in words), caught.value


def floats(*values):
    return np.array(values, np.float32)


def echo(dtype, shape):
    """y = x. A shape of None leaves the rank open."""
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    x, y = (helper.make_tensor_value_info(name, element, shape) for name in "xy")
    graph = helper.make_graph([helper.make_node("Identity", "x", "y")], "echo", [x], [y])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 25)]).SerializeToString()


def arithmetic():
    """sum = a + b and product = a * b, on float32[-1, 2]."""
    nodes = [helper.make_node("Add", "ab", ["sum"]), helper.make_node("Mul", "ab", ["product"])]
    inputs = dict.fromkeys("ab", onnx_models.Input(floats([0, 0])))
    model = onnx_models.build(nodes, inputs, ["sum", "product"])
    for declared in model.graph.input:
        declared.type.tensor_type.shape.dim[0].dim_param = "rows"
    return model.SerializeToString()


def accumulator():
    """Has the variable "total", of float32[2], and the signatures set(x), add(x) and get()."""
    pair = floats(0, 0)
    setter = Builder()
    x = setter.add_tensor(Tensor(pair, is_input=True))
    setter.add_operator("ASSIGN_VARIABLE", [setter.add_variable("total"), x], [])
    setter.add_signature("set", {"x": x}, {})

    adder = setter.add_subgraph()
    x, total = adder.add_tensor(Tensor(pair, is_input=True)), adder.add_variable("total")
    (old,) = adder.add_operator("READ_VARIABLE", [total], [pair])
    (new,) = adder.add_operator("ADD", [old, x], [pair])
    adder.add_operator("ASSIGN_VARIABLE", [total, new], [])
    adder.add_signature("add", {"x": x}, {"total": new})

    getter = setter.add_subgraph()
    (value,) = getter.add_operator("READ_VARIABLE", [getter.add_variable("total")], [pair])
    getter.add_signature("get", {}, {"total": value})
    return setter.finish()


def custom(dtype=np.float32, **attributes):
    """y = my.Operator(x), where x is a list of any length."""
    node = helper.make_node("Operator", "x", "y", name="mine", domain="my", **attributes)
    model = onnx_models.build([node], {"x": onnx_models.Input(np.zeros(1, dtype), dynamic=True)})
    model.opset_import.append(helper.make_opsetid("my", 1))
    return model.SerializeToString()


def powers():
    """200 products of matrices "p0": quick when they are small, and minutes long when large."""
    nodes = [helper.make_node("MatMul", [f"p{i}", "p0"], [f"p{i + 1}"]) for i in range(200)]
    inputs = {"p0": onnx_models.Input(floats([0]), dynamic=True)}
    return onnx_models.build(nodes, inputs, ["p200"]).SerializeToString()
