"""Builds IR with OpenVINO's Python API, and runs it there, held to float32."""

import tempfile
from pathlib import Path

import numpy as np
import openvino as ov
import openvino.opset16 as ops
from openvino.utils.node_factory import NodeFactory

import sanderling as sl
from oracles import distance, run_in_order

CORE = ov.Core()
EXACT = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
EXACT |= {"DYNAMIC_QUANTIZATION_GROUP_SIZE": 0, "KV_CACHE_PRECISION": "f32"}


def const(value, dtype=None):
    """Python's floats become float32."""
    array = np.asarray(value, dtype)
    return ops.constant(np.float32(array) if array.dtype == np.float64 else array)


def create(opset, kind, inputs, options):
    return NodeFactory(opset).create(kind, [each.output(0) for each in inputs], options)


def build(function, *inputs, dynamic=False):
    """`function` takes a parameter for each array, and gives one node or a list of outputs."""
    parameters = [
        ops.parameter([-1] * x.ndim if dynamic else list(x.shape), x.dtype, name=f"x{index}")
        for index, x in enumerate(inputs)
    ]
    results = function(*parameters)
    return ov.Model(results if isinstance(results, list) else results.outputs(), parameters)


def serialize(model, *, half=False):
    """The bytes of the .xml and of the .bin."""
    with tempfile.TemporaryDirectory() as folder:
        ov.save_model(model, Path(folder, "model.xml"), compress_to_fp16=half)
        return Path(folder, "model.xml").read_bytes(), Path(folder, "model.bin").read_bytes()


def load(files, **options):
    return sl.load(files[0], external_data={"model.bin": files[1]}, **options)


def read_at_home(source):
    """`source` is a path, or what serialize() gives."""
    return CORE.read_model(source) if isinstance(source, Path) else CORE.read_model(*source)


def compile_at_home(source):
    return CORE.compile_model(read_at_home(source), "CPU", EXACT)


def run_in_floats(source, inputs):
    """Runs with each FakeQuantize written out in arithmetic, since OpenVINO's own 8-bit sums
    saturate on processors that lack VNNI."""
    model = read_at_home(source)
    for node in model.get_ordered_ops():
        if node.get_type_name() != "FakeQuantize":
            continue
        x, low, high, out_low, out_high = (ops.convert(v, np.float32) for v in node.input_values())
        last = const(node.get_attributes()["levels"] - 1.0)
        steps = (ops.minimum(ops.maximum(x, low), high) - low) / (high - low) * last
        y = ops.round(steps, "half_to_even") / last * (out_high - out_low) + out_low
        node.output(0).replace(ops.convert(y, node.get_element_type()).output(0))
    return list(CORE.compile_model(model, "CPU", EXACT)(list(inputs)).to_tuple())


def run_openvino(source, inputs):
    return list(compile_at_home(source)(list(inputs)).to_tuple())


def assert_close(results, expected, tolerance=1e-5):
    """Floats are within the tolerance of the largest, and other types equal."""
    for ours, theirs in zip(results, expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        allowed = tolerance * float(np.abs(theirs).max(initial=0)) if ours.dtype.kind == "f" else 0
        assert distance(ours, theirs) <= allowed, f"\n{ours}\n{theirs}"


def check(function, *inputs, tolerance=1e-5, dynamic=False, half=False, expected=None):
    """Compares with OpenVINO, with and without optimising. Gives the optimised model."""
    files = serialize(build(function, *inputs), half=half)
    # OpenVINO is given fixed sizes in any case, since it fails on some operators without.
    expected = expected or run_openvino(files, inputs)
    if dynamic:
        files = serialize(build(function, *inputs, dynamic=True), half=half)
    for optimize in (False, True):
        model = load(files, optimize=optimize)
        assert_close(run_in_order(model, inputs), expected, tolerance)
    return model
