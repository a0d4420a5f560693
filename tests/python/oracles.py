"""The formats' own runtimes, which give the expected values."""

import numpy as np
import onnx
import onnxruntime as ort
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


def run_onnxruntime(model, inputs, *, optimized=False):
    """Takes and gives arrays in the order of the graph. `model` is bytes or a path."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    # Without this, 8-bit sums saturate on processors that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    if not optimized:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]
    return session.run(None, dict(zip(names, inputs, strict=True)))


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


def run_at_home(path, x, *, optimized):
    if path.suffix == ".onnx":
        return run_onnxruntime(path, [x], optimized=optimized)
    return run_litert(path.read_bytes(), [x], optimized=optimized)


def step_size(path, output):
    """One step of a quantised model's output, or None for a float model."""
    if output.quantization:
        return 1
    if path.suffix == ".onnx":
        graph = onnx.load(path).graph
        last = next(node for node in graph.node if output.name in node.output)
        if last.op_type == "DequantizeLinear":
            scale = next(each for each in graph.initializer if each.name == last.input[1])
            return onnx.numpy_helper.to_array(scale).item()
    return None


def assert_agrees_with_home(path, x):
    """Floats are within 1e-4 of the largest. A quantised model is no further from its runtime's
    reference than that runtime's optimised run is, plus two steps."""
    reference = run_at_home(path, x, optimized=False)
    optimized = run_at_home(path, x, optimized=True)
    for optimize in (False, True):
        model = sl.load(path, optimize=optimize)
        results = run_in_order(model, [x])
        for output, ours, expected, theirs in zip(
            model.signature().outputs, results, reference, optimized, strict=True
        ):
            context = f"{output.name}, {optimize=}"
            step = step_size(path, output)
            if step is None:
                # ONNX Runtime's sigmoid is up to 1.3e-7 off however small its result, so such an
                # output is measured against the model's largest. Any other has its own scale.
                is_coarse = path.suffix == ".onnx" and output.producer == "sigmoid"
                largest = max(np.abs(y).max() for y in (reference if is_coarse else [expected]))
                assert distance(ours, expected) <= 1e-4 * largest, context
            else:
                steps, their_steps = (round(distance(y, expected) / step) for y in (ours, theirs))
                assert steps <= their_steps + 2, context


def seeded(shape, dtype=np.float32, *, seed=0):
    """Floats around 0, or integers that fill 8 bits. The shape is part of the seed."""
    generator = np.random.default_rng([seed, *shape])
    if np.issubdtype(dtype, np.floating):
        return np.asarray(generator.normal(0, 2, shape), dtype)
    lowest = -128 if np.issubdtype(dtype, np.signedinteger) else 0
    return np.asarray(generator.integers(lowest, lowest + 256, shape), dtype)
