"""Plants one fault at a random operator of a real model, and has its own runtime confirm it."""

import copy
from dataclasses import dataclass

import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import OpResolverType
from onnx import numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as ort_errors

from oracles import invoke_litert, onnx_tensors
from tflite_models import Builder, Tensor, table

KINDS = ("weight", "padding", "activation", "scale")
ROUNDING = 1e-5  # Of a tensor's largest magnitude. A smaller change shows no fault.


@dataclass
class Fault:
    model: bytes
    kind: str
    what: str
    operator: str
    """Its name, as Sanderling gives it."""
    partner: str | None = None
    """Where a PAD operator pads for a convolution, the other of the two."""


def pick(generator, choices):
    return choices[generator.integers(len(choices))]


def damage(generator, weights, filter_axis):
    """Changes one weight, one filter or all of them, and says which."""
    is_float = weights.dtype.kind == "f"
    changed = weights.astype(np.float64)
    middle = 128 if weights.dtype == np.uint8 else 0
    largest = np.abs(changed - middle).max()
    what = pick(generator, ["one weight", "one filter", "every weight"])
    if what == "one weight":
        place = generator.integers(changed.size)
        changed.flat[place] += largest if changed.flat[place] < middle else -largest
    elif what == "one filter":
        filters = np.moveaxis(changed, filter_axis, 0)
        place = generator.integers(len(filters))
        filters[place] = 2 * middle - filters[place]
    else:
        changed += generator.normal(0, changed.std() / 10, changed.shape)
    if not is_float:
        changed = changed.round().clip(middle - 127, middle + 127)
    return changed.astype(weights.dtype), what


def shifted(before, after):
    """The same amount of padding, one place along."""
    return (before - 1, after + 1) if before else (before + 1, after - 1)


def differ(a, b):
    if a.shape != b.shape:
        return True
    allowed = ROUNDING * np.abs(a).max() if a.dtype.kind == "f" else 0
    return not np.allclose(a, b, rtol=0, atol=allowed)


class Subject:
    """A model and its inputs. Subclasses give the places for each kind of fault."""

    def kinds(self):
        return [kind for kind in KINDS if self.places[kind]]

    def plant(self, generator, kind):
        """Gives None if the model's runtime refuses the result, or the fault changes nothing."""
        place = pick(generator, self.places[kind])
        fault, changes = self.plant_at(generator, kind, place)
        return fault if changes else None


class TfliteSubject(Subject):
    Code, Activation = schema.BuiltinOperator, schema.ActivationFunctionType
    CONVOLUTIONS = (Code.CONV_2D, Code.DEPTHWISE_CONV_2D)
    PRODUCTS = (*CONVOLUTIONS, Code.FULLY_CONNECTED)
    CURVES = (Code.LOGISTIC, Code.TANH)

    def __init__(self, path, inputs):
        self.path, self.inputs, self.bytes = path, inputs, path.read_bytes()
        self.model = schema.ModelT.InitFromPackedBuf(self.bytes)
        self.graph = self.model.subgraphs[0]
        self.healthy = self.run(self.bytes)
        tests = (self.has_weights, self.pads, self.has_activation, self.is_quantized)
        self.places = {
            kind: [place for place, each in enumerate(self.graph.operators) if test(each)]
            for kind, test in zip(KINDS, tests, strict=True)
        }

    def run(self, model):
        return invoke_litert(
            model,
            self.inputs.values(),
            experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
            experimental_preserve_all_tensors=True,
        )

    def code(self, operator):
        entry = self.model.operatorCodes[operator.opcodeIndex]
        return max(entry.builtinCode, entry.deprecatedBuiltinCode)

    def value(self, index):
        return self.healthy.get_tensor(int(index))

    def name(self, operator):
        return self.graph.tensors[operator.outputs[0]].name.decode()

    def has_weights(self, operator):
        return self.code(operator) in self.PRODUCTS

    def same_padding(self, operator):
        """Before and after, along each axis of a convolution's input."""
        options, (_, *sizes, _) = operator.builtinOptions, self.value(operator.inputs[0]).shape
        windows = self.graph.tensors[operator.inputs[1]].shape[1:3]
        strides = (options.strideH, options.strideW)
        totals = [
            max((-(-size // stride) - 1) * stride + window - size, 0)
            for size, window, stride in zip(sizes, windows, strides, strict=True)
        ]
        return np.int32([(total // 2, total - total // 2) for total in (0, *totals, 0)])

    def pads(self, operator):
        if self.code(operator) in self.CONVOLUTIONS:
            is_same = operator.builtinOptions.padding == schema.Padding.SAME
            return is_same and self.same_padding(operator).any()
        is_pad = self.code(operator) in (self.Code.PAD, self.Code.MIRROR_PAD)
        return is_pad and self.value(operator.inputs[1]).any()

    def has_activation(self, operator):
        return self.code(operator) in (*self.PRODUCTS, self.Code.ADD, *self.CURVES)

    def is_quantized(self, operator):
        return self.has_weights(operator) and self.value(operator.outputs[0]).dtype.kind in "iu"

    def plant_at(self, generator, kind, place):
        # Only what changes is copied.
        builder = Builder()
        builder.model, builder.subgraph = copy.copy(self.model), copy.copy(self.graph)
        builder.model.subgraphs = [builder.subgraph, *self.model.subgraphs[1:]]
        builder.model.buffers = list(self.model.buffers)
        builder.model.operatorCodes = list(self.model.operatorCodes)
        builder.subgraph.tensors = list(self.graph.tensors)
        builder.subgraph.operators = list(self.graph.operators)
        operator = builder.subgraph.operators[place] = copy.deepcopy(self.graph.operators[place])
        what, partner = getattr(self, f"plant_{kind}")(generator, builder, operator)
        fault = Fault(builder.finish(), kind, what, self.name(operator), partner)
        try:
            faulty = self.run(fault.model)
            # LiteRT lets a window overhang its input, and gives nothing.
            if not all(faulty.get_tensor(int(index)).size for index in self.graph.outputs):
                return fault, False
        except (RuntimeError, ValueError):
            return fault, False
        index = int(operator.outputs[0])
        return fault, differ(self.value(index), faulty.get_tensor(index))

    def replace_constant(self, builder, operator, operand, array):
        """Other operators may share the old tensor or its buffer."""
        tensor = copy.deepcopy(self.graph.tensors[operator.inputs[operand]])
        tensor.buffer = builder.add_buffer(array.tobytes())
        operator.inputs[operand] = len(builder.subgraph.tensors)
        builder.subgraph.tensors.append(tensor)
        return tensor

    def plant_weight(self, generator, builder, operator):
        axis = 3 if self.code(operator) == self.Code.DEPTHWISE_CONV_2D else 0
        weights, what = damage(generator, self.value(operator.inputs[1]), axis)
        self.replace_constant(builder, operator, 1, weights)
        return what, None

    def plant_padding(self, generator, builder, operator):
        is_pad = self.code(operator) not in self.CONVOLUTIONS
        amounts = self.value(operator.inputs[1]) if is_pad else self.same_padding(operator)
        axis = pick(generator, np.flatnonzero(amounts.any(1)))
        amounts[axis] = shifted(*amounts[axis])
        if is_pad:
            self.replace_constant(builder, operator, 1, amounts)
            readers = [each for each in self.graph.operators if operator.outputs[0] in each.inputs]
            is_for_one = len(readers) == 1 and self.code(readers[0]) in self.CONVOLUTIONS
            return "PAD shifted", self.name(readers[0]) if is_for_one else None
        operator.builtinOptions.padding = schema.Padding.VALID
        if generator.random() < 0.25:
            return "SAME made VALID", None
        x = self.value(operator.inputs[0])
        fields = {
            "name": "planted_pad",
            "quantization": self.graph.tensors[operator.inputs[0]].quantization,
        }
        inputs = [operator.inputs[0], builder.add_tensor(amounts)]
        padded = Tensor(np.pad(x, amounts), fields=fields)
        (operator.inputs[0],) = builder.add_operator("PAD", inputs, [padded])
        operators, builder.subgraph.outputs = builder.subgraph.operators, self.graph.outputs
        operators.insert(operators.index(operator), operators.pop())
        return "SAME made a shifted PAD", "planted_pad"

    def plant_activation(self, generator, builder, operator):
        if self.code(operator) in self.CURVES:
            (other,) = set(self.CURVES) - {self.code(operator)}
            entry = table("OperatorCode", builtinCode=other, deprecatedBuiltinCode=other, version=1)
            operator.opcodeIndex = len(builder.model.operatorCodes)
            builder.model.operatorCodes.append(entry)
            return "LOGISTIC and TANH swapped", None
        options = operator.builtinOptions
        names = ["NONE", "RELU", "RELU6", "RELU_N1_TO_1"]
        del names[
            [getattr(self.Activation, n) for n in names].index(options.fusedActivationFunction)
        ]
        name = pick(generator, names)
        options.fusedActivationFunction = getattr(self.Activation, name)
        return f"activation made {name}", None

    def plant_scale(self, generator, builder, operator):
        factor = np.float32(pick(generator, [0.5, 0.8, 1.25, 2]))
        if generator.random() < 0.5:
            index = operator.outputs[0]
            tensor = builder.subgraph.tensors[index] = copy.deepcopy(self.graph.tensors[index])
            tensor.quantization.scale *= factor
            return f"output's scale times {factor:g}", None
        # A bias's scale must follow its weights'.
        for operand, index in enumerate(operator.inputs):
            if operand > 0 and index >= 0:
                tensor = self.replace_constant(builder, operator, operand, self.value(index))
                tensor.quantization.scale *= factor
        return f"weights' scale times {factor:g}", None


def attribute(node, name):
    return next((each for each in node.attribute if each.name == name), None)


class OnnxSubject(Subject):
    # The operand that holds the weights, and the axis of their filters.
    WEIGHTS = (
        ("Conv", 1, 0),
        ("Gemm", 1, 0),
        ("MatMul", 1, 1),
        ("LSTM", 1, 1),
        ("QLinearConv", 3, 0),
        ("QLinearMatMul", 3, 1),
    )
    ACTIVATIONS = ("Relu", "Sigmoid", "Tanh", "LeakyRelu", "Identity")

    def __init__(self, path, inputs):
        self.path, self.inputs, self.model = path, inputs, onnx.load(path)
        self.bytes = self.model.SerializeToString()
        self.constants = {each.name: each for each in self.model.graph.initializer}
        self.healthy = onnx_tensors(self.model, inputs)
        tests = (self.weights, self.pads, self.is_activation, self.is_quantized)
        self.places = {
            kind: [place for place, each in enumerate(self.model.graph.node) if test(each)]
            for kind, test in zip(KINDS, tests, strict=True)
        }

    def weights(self, node):
        for kind, operand, axis in self.WEIGHTS:
            if node.op_type == kind and node.input[operand] in self.constants:
                return operand, axis
        return None

    def value(self, name):
        return numpy_helper.to_array(self.constants[name]).copy()

    def pads(self, node):
        if node.op_type == "Pad":
            return node.input[1] in self.constants and self.value(node.input[1]).any()
        return attribute(node, "pads") is not None and any(attribute(node, "pads").ints)

    def is_activation(self, node):
        return node.op_type in self.ACTIVATIONS[:3]

    def is_quantized(self, node):
        return node.op_type in ("QLinearConv", "QLinearMatMul")

    def plant_at(self, generator, kind, place):
        model = copy.deepcopy(self.model)
        del model.graph.value_info[:]
        node = model.graph.node[place]
        what = getattr(self, f"plant_{kind}")(generator, model.graph, node)
        fault = Fault(model.SerializeToString(), kind, what, node.name or node.output[0])
        names = [node.output[0], *(each.name for each in model.graph.output)]
        try:
            result = onnx_tensors(model, self.inputs, list(dict.fromkeys(names)))[names[0]]
        except (ort_errors.Fail, ort_errors.InvalidArgument, ort_errors.RuntimeException):
            return fault, False
        return fault, differ(self.healthy[names[0]], result)

    def replace_constant(self, graph, node, operand, array):
        """Other nodes may share the old one, which then stays."""
        name = node.input[operand]
        if sum(list(each.input).count(name) for each in graph.node) > 1:
            node.input[operand] = f"{name}_planted"
            graph.initializer.append(numpy_helper.from_array(array, node.input[operand]))
            return
        stored = next(each for each in graph.initializer if each.name == name)
        stored.CopyFrom(numpy_helper.from_array(array, name))

    def plant_weight(self, generator, graph, node):
        operand, axis = self.weights(node)
        weights, what = damage(generator, self.value(node.input[operand]), axis)
        self.replace_constant(graph, node, operand, weights)
        return what

    def plant_padding(self, generator, graph, node):
        is_pad = node.op_type == "Pad"
        amounts = self.value(node.input[1]) if is_pad else np.int64(attribute(node, "pads").ints)
        by_axis = amounts.reshape(2, -1).T
        axis = pick(generator, np.flatnonzero(by_axis.any(1)))
        by_axis[axis] = shifted(*by_axis[axis])
        if is_pad:
            self.replace_constant(graph, node, 1, amounts)
            return "Pad shifted"
        is_dropped = generator.random() < 0.25
        attribute(node, "pads").ints[:] = amounts * (not is_dropped)
        return "pads dropped" if is_dropped else "pads shifted"

    def plant_activation(self, generator, graph, node):
        old = node.op_type
        node.op_type = pick(generator, [each for each in self.ACTIVATIONS if each != old])
        return f"{old} made {node.op_type}"

    def plant_scale(self, generator, graph, node):
        factor = np.float32(pick(generator, [0.5, 0.8, 1.25, 2]))
        owner, operand = pick(generator, [("weights'", 4), ("output's", 6)])
        scale = np.asarray(self.value(node.input[operand]) * factor)
        self.replace_constant(graph, node, operand, scale)
        return f"{owner} scale times {factor:g}"


def subject_for(path, inputs):
    return (OnnxSubject if path.suffix == ".onnx" else TfliteSubject)(path, inputs)


def confirmed_faults(subjects, count, seed):
    """Gives (subject, fault) `count` times. The kinds that the subjects allow take turns."""
    kinds = [kind for kind in KINDS if any(kind in each.kinds() for each in subjects)]
    for trial in range(count):
        generator, kind = np.random.default_rng([seed, trial]), kinds[trial % len(kinds)]
        able = [each for each in subjects if kind in each.kinds()]
        for _ in range(50):
            subject = pick(generator, able)
            if fault := subject.plant(generator, kind):
                yield subject, fault
                break
        else:
            raise AssertionError(f"no fault of a {kind} changes anything")
