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
    is_variable: bool = False
    """A stateful tensor, whose array gives its type and shape alone."""
    fields: dict = field(default_factory=dict)
    """Overrides fields of the schema's tensor."""


def table(kind, /, **fields):
    """An object of the schema, such as table("Conv2DOptions", strideW=1)."""
    made = getattr(schema, f"{kind}T")()
    for key, value in fields.items():
        assert hasattr(made, key), key
        setattr(made, key, value)
    return made


def handle(*, is_input=False):
    """The tensor of a variable or a hash table."""
    fields = {"type": schema.TensorType.RESOURCE}
    return Tensor(np.zeros((), np.int32), is_input=is_input, fields=fields)


def holds_strings(array):
    return array.dtype.kind in "OSU"


def stored_bytes(array):
    if not holds_strings(array):
        return array.tobytes()
    texts = [each.encode() if isinstance(each, str) else bytes(each) for each in array.flat]
    offsets = np.cumsum([4 * (len(texts) + 2), *map(len, texts)])
    return np.int32([len(texts), *offsets]).tobytes() + b"".join(texts)


class Builder:
    """Builds one subgraph of a model. `model` and `subgraph` are there to be changed."""

    def __init__(self, model=None, name=None):
        self.model = model or table(
            "Model", version=3, operatorCodes=[], subgraphs=[], buffers=[table("Buffer")]
        )
        self.subgraph = table(
            "SubGraph", tensors=[], inputs=[], outputs=[], operators=[], name=name
        )
        self.index = len(self.model.subgraphs)
        self.model.subgraphs.append(self.subgraph)

    def add_subgraph(self, name=None):
        """The Builder of another subgraph, which options name by its `index`."""
        return Builder(self.model, name)

    def add_signature(self, key, inputs, outputs):
        """Both map names to indices, and become the subgraph's own."""

        def ports(tensors):
            return [table("TensorMap", name=name, tensorIndex=i) for name, i in tensors.items()]

        self.subgraph.inputs, self.subgraph.outputs = list(inputs.values()), list(outputs.values())
        signature = table(
            "SignatureDef",
            signatureKey=key,
            subgraphIndex=self.index,
            inputs=ports(inputs),
            outputs=ports(outputs),
        )
        self.model.signatureDefs = [*(self.model.signatureDefs or []), signature]

    def add_variable(self, name, container=""):
        """The index of the handle of a resource variable."""
        options = table("VarHandleOptions", container=container, sharedName=name)
        return self.add_operator("VAR_HANDLE", [], [handle()], options)[0]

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
        type_name = "STRING" if holds_strings(array) else array.dtype.name.upper()
        is_constant = not (tensor.is_input or tensor.is_variable or is_output)
        fields = {
            "name": f"t{index}",
            "shape": list(array.shape),
            "type": getattr(schema.TensorType, type_name),
            "buffer": self.add_buffer(stored_bytes(array) or None) if is_constant else 0,
            "isVariable": tensor.is_variable,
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
        """Takes the indices of its inputs, and gives those of its outputs. A kind such as
        "custom:Name" takes bytes for options."""
        kind, _, custom_code = kind.partition(":")
        code = getattr(schema.BuiltinOperator, kind.upper())
        self.model.operatorCodes.append(
            table(
                "OperatorCode",
                builtinCode=code,
                customCode=custom_code or None,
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
        name = type(options).__name__[:-1]
        if isinstance(options, bytes | bytearray):
            operator.customOptions = np.frombuffer(options, np.uint8)
        elif hasattr(schema.BuiltinOptions, name):
            operator.builtinOptions = options
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, name)
        elif options is not None:
            operator.builtinOptions2 = options
            operator.builtinOptions2Type = getattr(schema.BuiltinOptions2, name)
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
    operands = dict.fromkeys(alone.inputs)
    builder.subgraph.inputs = [i for i in operands if builder.subgraph.tensors[i].buffer == 0]
    return builder.finish(), [indices[i] for i in builder.subgraph.inputs]


def declared(*shape, dtype=np.float32, is_input=False, **quantization):
    """A tensor as a converter declares it, with -1 for a dynamic size."""
    fields = {"hasRank": True, "shapeSignature": list(shape) if -1 in shape else None}
    array = np.zeros([abs(size) for size in shape], dtype)
    return Tensor(array, is_input=is_input, fields=fields, **quantization)


def add_input(builder, *shape, **options):
    return builder.add_tensor(declared(*shape, is_input=True, **options))


def apply(builder, kind, *operands, result=None, options=None):
    """Adds an operator with one output, by default declared like the first operand. Operands are
    indices, or arrays for constants."""
    inputs = [each if type(each) is int else builder.add_tensor(each) for each in operands]
    if result is None:
        like = builder.subgraph.tensors[inputs[0]]
        names = ("shape", "shapeSignature", "type", "hasRank", "quantization")
        result = Tensor(np.zeros(()), fields={name: getattr(like, name) for name in names})
    return builder.add_operator(kind, inputs, [result], options)[0]
