"""Checks one-operator models element by element, with NaN and infinities in their places."""

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

import onnx_models
import sanderling as sl
import tflite_models
from oracles import run_in_order, run_litert, run_onnxruntime


def assert_gives(model, inputs, expected, *, tolerance=1e-5, steps=0):
    """Floats are within `tolerance`, relative or absolute, and integers within `steps`."""
    for optimize in (False, True):
        results = run_in_order(sl.load(model, optimize=optimize), inputs)
        for ours, theirs in zip(results, map(np.asarray, expected), strict=True):
            assert ours.shape == theirs.shape
            if theirs.dtype.kind in "OSU":
                assert as_bytes(ours) == as_bytes(theirs)
                continue
            assert ours.dtype == theirs.dtype
            if theirs.dtype.kind == "f":
                np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)
            elif steps:
                np.testing.assert_allclose(ours.astype(int), theirs.astype(int), atol=steps)
            else:
                np.testing.assert_array_equal(ours, theirs)


def as_bytes(strings):
    return [each.encode() if isinstance(each, str) else each for each in strings.flat]


def run_onnx_reference(model, inputs):
    evaluator = ReferenceEvaluator(onnx.load_from_string(model))
    with np.errstate(all="ignore"):
        return evaluator.run(None, dict(zip(evaluator.input_names, inputs, strict=True)))


def check_onnx(kind, *arrays, oracle=run_onnxruntime, tolerance=1e-5, opset=21, **attributes):
    """Gives every operand during the run, with fixed shapes and then with dynamic ones."""
    inputs = [each for each in arrays if each is not None]
    expected = None
    for dynamic in (False, True):
        operands = [None if each is None else onnx_models.Input(each, dynamic) for each in arrays]
        model = onnx_models.single(kind, *operands, opset=opset, **attributes)
        expected = expected or oracle(model, inputs)
        assert_gives(model, inputs, expected, tolerance=tolerance)


def given(array, scale=None, zero_point=0):
    """An input of a TFLite model."""
    return tflite_models.Tensor(np.asarray(array), scale, zero_point, is_input=True)


def result(dtype, scale=None, zero_point=0):
    """An output of a TFLite model."""
    return tflite_models.Tensor(np.zeros((), dtype), scale, zero_point)


def check_tflite(kind, *operands, steps=0, optimized=False, **details):
    model = tflite_models.single(kind, *operands, **details)
    inputs = [each.array for each in operands if getattr(each, "is_input", False)]
    assert_gives(model, inputs, run_litert(model, inputs, optimized=optimized), steps=steps)
