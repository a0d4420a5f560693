"""Small Core ML models, built with coremltools."""

import logging

import numpy as np
import pytest

# On Linux it reports each part of Apple's runtime that it cannot load.
logging.getLogger("coremltools").setLevel(logging.ERROR)

import coremltools as ct  # noqa: E402
from coremltools.converters.mil import Builder as mb  # noqa: E402
from coremltools.converters.mil.mil import Function, get_new_symbol, types  # noqa: E402

import onnx_models  # noqa: E402
import sanderling as sl  # noqa: E402
from oracles import run_in_order, run_onnxruntime  # noqa: E402

NEWEST = ct.target.iOS18
BOTH = pytest.mark.parametrize("target", [NEWEST, None], ids=["program", "network"])


def each(*names, **arguments):
    return [getattr(mb, name)(**arguments) for name in names]


def onnx(kind, *arrays, **attributes):
    operands = [None if array is None else onnx_models.Input(array) for array in arrays]
    model = onnx_models.single(kind, *operands, **attributes)
    return run_onnxruntime(model, [array for array in arrays if array is not None])


def as_list(results):
    return list(results) if isinstance(results, list | tuple) else [results]


def program(build, specs, target=NEWEST):
    """`specs` are arrays, or what mb.TensorSpec and mb.StateTensorSpec give."""

    def spec(each):
        if not isinstance(each, np.ndarray):
            return each
        return mb.TensorSpec(each.shape, types.numpy_type_to_builtin_type(each.dtype))

    return mb.program([spec(each) for each in specs], opset_version=target)(build)


def open_shape(array):
    return mb.TensorSpec(
        [get_new_symbol() for _ in array.shape], types.numpy_type_to_builtin_type(array.dtype)
    )


def convert(source, target=NEWEST, **options):
    """Runs none of coremltools' rewrites unless asked. No target gives a NeuralNetwork."""
    options.setdefault("pass_pipeline", ct.PassPipeline.EMPTY)
    if target is None:
        return ct.convert(source, convert_to="neuralnetwork", skip_model_load=True, **options)
    options.setdefault("compute_precision", ct.precision.FLOAT32)
    return ct.convert(source, minimum_deployment_target=target, skip_model_load=True, **options)


def save(folder, build, specs, target=NEWEST, **options):
    path = folder / ("model.mlmodel" if target is None else "model.mlpackage")
    convert(program(build, specs, target), target, **options).save(str(path))
    return path


def evaluate(build, arrays, target=NEWEST):
    """What coremltools computes for the operations when their inputs are constants."""
    with Function({}, opset_version=target):
        results = as_list(build(*(mb.const(val=each.copy()) for each in arrays)))
    unknown = [each.op.op_type for each in results if each.val is None]
    assert not unknown, f"coremltools cannot evaluate {unknown}"
    return [np.asarray(each.val) for each in results]


def assert_computes(path, arrays, expected, tolerance=2e-5):
    """Core ML has no scalars or booleans as outputs, so values are compared and types are not."""
    for optimize in (False, True):
        results = run_in_order(sl.load(path, optimize=optimize), arrays)
        for ours, theirs in zip(results, as_list(expected), strict=True):
            assert np.atleast_1d(ours).shape == np.atleast_1d(theirs).shape
            np.testing.assert_allclose(
                ours.astype(float), np.asarray(theirs, float), rtol=tolerance, atol=tolerance
            )


def check(folder, build, *arrays, expected=None, target=NEWEST):
    if expected is None:
        expected = evaluate(build, arrays, target)
    assert_computes(save(folder, build, arrays, target), arrays, expected)
