"""Builds small ONNX models."""

from dataclasses import dataclass

import numpy as np
from onnx import helper, numpy_helper, parser


@dataclass
class Input:
    """An operand that is given during the run. A bare array is a constant."""

    array: np.ndarray
    dynamic: bool = False

    def describe(self, name):
        shape = [None if self.dynamic else size for size in self.array.shape]
        return helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(self.array.dtype), shape
        )


def build(nodes, tensors, outputs=("y",), *, opset=18):
    """A ModelProto. `tensors` maps names to Inputs and constants."""
    inputs = {name: each for name, each in tensors.items() if isinstance(each, Input)}
    graph = helper.make_graph(
        nodes,
        "test",
        [each.describe(name) for name, each in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [
            numpy_helper.from_array(np.asarray(each), name)
            for name, each in tensors.items()
            if name not in inputs
        ],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def single(kind, *operands, opset=18, outputs=1, **attributes):
    """The bytes of a model of one node. None is an operand left out."""
    names = ["" if each is None else f"x{i}" for i, each in enumerate(operands)]
    results = [f"y{i}" for i in range(outputs)]
    domain, _, kind = kind.rpartition(".")
    node = helper.make_node(kind, names, results, name="node", domain=domain, **attributes)
    tensors = {name: each for name, each in zip(names, operands, strict=True) if name}
    return build([node], tensors, results, opset=opset).SerializeToString()


def parse(text, *, opset=18):
    """The bytes of a graph, and any functions after it, in ONNX's text syntax."""
    imports = f'"" : {opset}, "local" : 1'
    model = parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]> {text}")
    return model.SerializeToString()
