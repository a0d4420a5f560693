"""Builds small TFLite models."""

import copy
from dataclasses import dataclass, field

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


@dataclass
class Tensor:
    """A constant, unless it is an input. An output's array gives its type alone."""

    array: np.ndarray
    scale: object = None
    zero_point: int = 0
    axis: int = 0
    is_input: bool = False
    dynamic: bool = False
    fields: dict = field(default_factory=dict)
    """Overrides fields of the schema's tensor."""


def table(kind, /, **fields):
    """An object of the schema, such as table("Conv2DOptions", strideW=1)."""
    made = getattr(schema, f"{kind}T")()
    for key, value in fields.items():
        assert hasattr(made, key), key
        setattr(made, key, value)
    return made


class Builder:
    """A model with one subgraph. `model` and `subgraph` are there to be changed."""

    def __init__(self):
        self.subgraph = table("SubGraph", tensors=[], inputs=[], outputs=[], operators=[])
        self.model = table(
            "Model", version=3, operatorCodes=[], subgraphs=[self.subgraph], buffers=[]
        )
        self.add_buffer(None)

    def add_buffer(self, data):
        self.model.buffers.append(table("Buffer", data=data and np.frombuffer(data, np.uint8)))
        return len(self.model.buffers) - 1

    def add_tensor(self, tensor, *, is_output=False):
        if tensor is None:
            return -1
        if not isinstance(tensor, Tensor):
            tensor = Tensor(np.asarray(tensor))
        index = len(self.subgraph.tensors)
        array = tensor.array
        fields = {
            "name": f"t{index}",
            "shape": list(array.shape),
            "type": getattr(schema.TensorType, array.dtype.name.upper()),
            "buffer": 0
            if tensor.is_input or is_output
            else self.add_buffer(array.tobytes() or None),
            "shapeSignature": [-1] * array.ndim if tensor.dynamic else None,
        }
        if tensor.scale is not None:
            scales = np.atleast_1d(tensor.scale).astype(np.float32)
            fields["quantization"] = table(
                "QuantizationParameters",
                scale=scales,
                zeroPoint=np.full(len(scales), tensor.zero_point, np.int64),
                quantizedDimension=tensor.axis,
            )
        self.subgraph.tensors.append(table("Tensor", **fields | tensor.fields))
        if tensor.is_input:
            self.subgraph.inputs.append(index)
        return index

    def add_operator(self, kind, inputs, results, options=None):
        """Takes the indices of its inputs, and gives those of its outputs."""
        code = getattr(schema.BuiltinOperator, kind)
        self.model.operatorCodes.append(
            table(
                "OperatorCode",
                builtinCode=code,
                deprecatedBuiltinCode=min(code, 127),
                version=2 if kind == "BROADCAST_TO" else 1,  # It has no first version.
            )
        )
        outputs = [self.add_tensor(each, is_output=True) for each in results]
        operator = table(
            "Operator",
            opcodeIndex=len(self.model.operatorCodes) - 1,
            inputs=inputs,
            outputs=outputs,
        )
        if options is not None:
            operator.builtinOptions = options
            operator.builtinOptionsType = getattr(
                schema.BuiltinOptions, type(options).__name__[:-1]
            )
        self.subgraph.operators.append(operator)
        self.subgraph.outputs = outputs
        return outputs

    def finish(self):
        return pack(self.model)


def pack(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def single(kind, *operands, options=None, result=None, outputs=1):
    """The bytes of a model of one operator, whose result is by default like its first input."""
    if result is None:
        like = next(each for each in operands if isinstance(each, Tensor) and each.is_input)
        result = Tensor(np.zeros((), like.array.dtype), like.scale, like.zero_point)
    builder = Builder()
    inputs = [builder.add_tensor(each) for each in operands]
    builder.add_operator(kind, inputs, [result] * outputs, options)
    return builder.finish()


def cut_out(model, operator):
    """The bytes of one operator of a model, and the model's indices of the inputs that it takes."""
    builder = Builder()
    builder.model.operatorCodes = model.operatorCodes
    indices = list(dict.fromkeys([*operator.inputs, *operator.outputs]))
    for index in indices:
        tensor = copy.copy(model.subgraphs[0].tensors[index])
        data = model.buffers[tensor.buffer].data
        tensor.buffer = 0 if data is None or len(data) == 0 else builder.add_buffer(data.tobytes())
        builder.subgraph.tensors.append(tensor)
    alone = copy.copy(operator)
    alone.inputs = [indices.index(each) for each in operator.inputs]
    alone.outputs = builder.subgraph.outputs = [indices.index(each) for each in operator.outputs]
    builder.subgraph.operators = [alone]
    builder.subgraph.inputs = [i for i in alone.inputs if builder.subgraph.tensors[i].buffer == 0]
    return builder.finish(), [indices[i] for i in builder.subgraph.inputs]
