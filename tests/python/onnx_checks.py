"""Checks of whole ONNX graphs that several test files share."""

import numpy as np
import pytest

import sanderling as sl
from oracles import run_onnxruntime


def assert_runs_agree(model, *runs):
    """One Session gives what ONNX Runtime does for each list of inputs in turn."""
    runs = [[np.asarray(each) for each in inputs] for inputs in runs]
    expected = [run_onnxruntime(model, inputs) for inputs in runs]
    for optimize in (False, True):
        loaded = sl.load(model, optimize=optimize)
        names = [each.name for each in loaded.signature().inputs]
        session = loaded.session()
        for inputs, wanted in zip(runs, expected, strict=True):
            results = session.run(dict(zip(names, inputs, strict=True))).values()
            for ours, theirs in zip(results, wanted, strict=True):
                np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5, strict=True)


def failure(code, function, *arguments, **options):
    """The message of the error that the call raises, which must have this code."""
    with pytest.raises(sl.Error) as caught:
        function(*arguments, **options)
    assert caught.value.code == code, caught.value
    return str(caught.value)
