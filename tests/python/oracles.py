"""The formats' own runtimes, which give the expected values."""

import numpy as np
import onnx
import onnxruntime as ort
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import sanderling as sl


def invoke_litert(model, inputs, **options):
    interpreter = Interpreter(model_content=model, num_threads=1, **options)
    indices = [details["index"] for details in interpreter.get_input_details()]
    for index, array in zip(indices, inputs, strict=True):
        interpreter.resize_tensor_input(index, array.shape)
    interpreter.allocate_tensors()
    for index, array in zip(indices, inputs, strict=True):
        interpreter.set_tensor(index, array)
    interpreter.invoke()
    return interpreter


def run_litert(model, inputs, *, optimized=False):
    """Takes and gives arrays in the order of the first subgraph."""
    resolver = OpResolverType.AUTO if optimized else OpResolverType.BUILTIN_REF
    try:
        interpreter = invoke_litert(model, inputs, experimental_op_resolver_type=resolver)
    except RuntimeError as error:
        # The plain loop for blockwise weights is among the kernels that run without XNNPACK.
        if optimized or "only supports blockwise" not in str(error):
            raise
        resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        interpreter = invoke_litert(model, inputs, experimental_op_resolver_type=resolver)
    return [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]


def litert_tensors(model, inputs):
    """Runs the reference kernels, and gives a function from any tensor's index to its array."""
    interpreter = invoke_litert(
        model,
        inputs,
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=True,
    )
    return lambda index: interpreter.get_tensor(int(index))


# For each 8-bit product: the places of the input's zero point, the weights and their zero point.
BYTE_PRODUCTS = {
    "DynamicQuantizeMatMul": (None, 1, 3),
    "MatMulInteger": (2, 1, 3),
    "MatMulIntegerToFloat": (4, 1, 5),
    "QGemm": (2, 3, 5),
    "QLinearConv": (2, 3, 5),
    "QLinearMatMul": (2, 3, 5),
}


def with_exact_sums(source):
    """Without VNNI, ONNX Runtime's uint8-by-int8 sums saturate, and the option against that works
    only while optimising. This gives such products the same weights as uint8."""
    model = onnx.load_from_string(source) if isinstance(source, bytes) else onnx.load(source)
    graph = model.graph
    constants = {each.name: each for each in graph.initializer}
    types = {each.name: each.type.tensor_type.elem_type for each in graph.input}
    types |= {name: each.data_type for name, each in constants.items()}
    signed = {name for name, kind in types.items() if kind == onnx.TensorProto.INT8}
    count = len(graph.initializer)
    for node in (each for each in graph.node if each.op_type in BYTE_PRODUCTS):
        input_zero, weights, zero = BYTE_PRODUCTS[node.op_type]
        names = dict(enumerate(node.input))
        if {names[0], names.get(input_zero)} & signed or names[weights] not in signed:
            continue
        if any(names.get(place) and names[place] not in constants for place in (weights, zero)):
            continue
        node.input.extend([""] * (zero + 1 - len(names)))
        for place in (weights, zero):
            stored = constants.get(names.get(place))
            array = np.int8(0) if stored is None else onnx.numpy_helper.to_array(stored)
            if stored is None and node.op_type != "MatMulInteger":
                scales = constants[names[zero - 1 if input_zero != 4 else 3]]
                array = np.zeros(tuple(scales.dims), np.int8)
            node.input[place] = f"unsigned_{len(graph.initializer)}"
            unsigned = np.asarray(array.astype(np.int16) + 128, np.uint8)
            graph.initializer.append(onnx.numpy_helper.from_array(unsigned, node.input[place]))
    return model.SerializeToString() if len(graph.initializer) > count else source


def run_onnxruntime(model, inputs, *, optimized=False):
    """Takes and gives arrays in the order of the graph. `model` is bytes or a path."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    # Without this, 8-bit sums saturate on processors that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    if not optimized:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        model = with_exact_sums(model)
    session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]
    return session.run(None, dict(zip(names, inputs, strict=True)))


def onnx_tensors(model, inputs, names=None):
    """ONNX Runtime's arrays for the names, or else for the outputs of all the nodes."""
    names = names or [name for node in model.graph.node for name in node.output if name]
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    declared = {each.name for each in model.graph.output}
    exposed.graph.output.extend(
        onnx.helper.make_empty_tensor_value_info(name) for name in names if name not in declared
    )
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = ort.InferenceSession(
        with_exact_sums(exposed.SerializeToString()), options, providers=["CPUExecutionProvider"]
    )
    return dict(zip(names, session.run(names, inputs), strict=True))


def run_in_order(model, inputs):
    """Runs a loaded model of ours as the two above do."""
    names = [each.name for each in model.signature().inputs]
    return list(model.session().run(dict(zip(names, inputs, strict=True))).values())


def distance(a, b):
    """The greatest difference between two arrays of one type and shape."""
    assert (a.dtype, a.shape) == (b.dtype, b.shape)
    return np.abs(a.astype(np.float64) - b.astype(np.float64)).max(initial=0)


def assert_agrees(model, inputs, expected, *, steps=0):
    """With and without optimising, floats are within 1e-5 of the largest, and integers `steps`."""
    for optimize in (False, True):
        results = run_in_order(sl.load(model, optimize=optimize), inputs)
        for ours, theirs in zip(results, expected, strict=True):
            is_float = np.issubdtype(theirs.dtype, np.floating)
            allowed = 1e-5 * float(np.abs(theirs).max(initial=0)) if is_float else steps
            assert distance(ours, theirs) <= allowed, f"{optimize=}\n{ours}\n{theirs}"


def run_at_home(path, inputs, *, optimized):
    if path.suffix == ".onnx":
        return run_onnxruntime(path, inputs, optimized=optimized)
    return run_litert(path.read_bytes(), inputs, optimized=optimized)


def onnx_rounding(path):
    graph = onnx.load(path).graph
    constants = {each.name: each for each in graph.initializer}
    last = {
        node.output[0]: onnx.numpy_helper.to_array(constants[node.input[1]]).max()
        for node in graph.node
        if node.op_type == "DequantizeLinear"
        and node.input[0] not in constants
        and node.input[1] in constants
    }
    rounds = ("QuantizeLinear", "DynamicQuantize", "QLinear", "QGemm", "QAttention")
    inside = any(node.op_type.startswith(rounds) for node in graph.node)
    return inside, [last.get(each.name) for each in graph.output]


def tflite_rounding(path):
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    kinds = schema.BuiltinOperator
    codes = [max(each.builtinCode, each.deprecatedBuiltinCode) for each in model.operatorCodes]
    only_read = {kinds.DENSIFY, kinds.DEQUANTIZE, kinds.EMBEDDING_LOOKUP, kinds.GATHER}
    floats = {schema.TensorType.FLOAT32, schema.TensorType.FLOAT16}

    def is_quantized(tensor):
        given = tensor.quantization
        return (
            tensor.type not in floats
            and given is not None
            and (given.details is not None or (given.scale is not None and np.any(given.scale)))
        )

    inside = any(
        is_quantized(graph.tensors[index])
        for graph in model.subgraphs
        for operator in graph.operators or []
        if codes[operator.opcodeIndex] not in only_read and operator.inputs is not None
        for index in [*operator.inputs, *operator.outputs]
        if index >= 0
    )
    graph = model.subgraphs[0]
    last = {
        operator.outputs[0]: graph.tensors[operator.inputs[0]].quantization.scale.max()
        for operator in graph.operators or []
        if codes[operator.opcodeIndex] == kinds.DEQUANTIZE
        and is_quantized(graph.tensors[operator.inputs[0]])
    }
    return inside, [last.get(index) for index in graph.outputs]


def step_sizes(path, outputs, arrays):
    """One step of each output, or None where no activation is rounded. A float output that no
    scale precedes has 255 steps across its values and zero."""
    inside, scales = (onnx_rounding if path.suffix == ".onnx" else tflite_rounding)(path)

    def step(output, array, scale):
        if output.quantization:
            return 1
        if scale is not None or not inside or not np.issubdtype(array.dtype, np.floating):
            return scale
        return float(array.max(initial=0) - array.min(initial=0)) / 255 or None

    return [step(*each) for each in zip(outputs, arrays, scales, strict=True)]


def assert_agrees_with_home(path, *inputs):
    """Floats are within 1e-4 of the largest, and other types equal. A quantised model is no further
    from its runtime's reference than that runtime's optimised run is, plus two steps."""
    reference = run_at_home(path, inputs, optimized=False)
    optimized = run_at_home(path, inputs, optimized=True)
    for optimize in (False, True):
        model = sl.load(path, optimize=optimize)
        outputs = model.signature().outputs
        results = run_in_order(model, inputs)
        sizes = step_sizes(path, outputs, reference)
        for output, ours, expected, theirs, step in zip(
            outputs, results, reference, optimized, sizes, strict=True
        ):
            context = f"{output.name}, {optimize=}"
            if step is not None:
                steps, their_steps = (round(distance(y, expected) / step) for y in (ours, theirs))
                assert steps <= their_steps + 2, context
            elif np.issubdtype(expected.dtype, np.floating):
                # ONNX Runtime's sigmoid is up to 1.3e-7 off however small its result, so such an
                # output is measured against the model's largest. Any other has its own scale.
                is_coarse = path.suffix == ".onnx" and output.producer == "sigmoid"
                scope = reference if is_coarse else [expected]
                largest = max(np.abs(y).max(initial=0) for y in scope)
                assert distance(ours, expected) <= 1e-4 * largest, context
            else:
                np.testing.assert_array_equal(ours, expected, context, strict=True)


def seeded(shape, dtype=np.float32, *, seed=0):
    """Floats around 0, or integers that fill 8 bits. The shape is part of the seed."""
    generator = np.random.default_rng([seed, *shape])
    if np.issubdtype(dtype, np.floating):
        return np.asarray(generator.normal(0, 2, shape), dtype)
    lowest = -128 if np.issubdtype(dtype, np.signedinteger) else 0
    return np.asarray(generator.integers(lowest, lowest + 256, shape), dtype)
