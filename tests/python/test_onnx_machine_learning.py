"""The operators of ai.onnx.ml beside ONNX Runtime, and the optimisers beside onnx.reference."""

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx.reference import ReferenceEvaluator

import sanderling as sl
from onnx_checks import failure
from onnx_models import Input, single
from oracles import assert_agrees, run_in_order, run_onnxruntime, seeded

X = seeded((4, 3))
WITH_GAPS = np.float32([[1, np.nan, 0], [np.nan, 0, -2]])
WITH_ZERO_ROW = np.float32([[1, -4, 2], [0, 0, 0], [-1, -2, -3]])
NUMBERS = np.int64([[3, 0, -1], [7, 3, 2]])
WORDS = np.array([["b", "?"], ["é", "b"]], object)
LINEAR = {"coefficients": seeded((6,)).tolist(), "intercepts": [0.5, -1.0]}


def model_of(domain, version, kind, inputs, **attributes):
    operands = [Input(each, dynamic=True) for each in inputs]
    model = onnx.load_from_string(single(f"{domain}.{kind}", *operands, **attributes))
    model.opset_import.append(helper.make_opsetid(domain, version))
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("kind", "inputs", "attributes"),
    [
        ("ArrayFeatureExtractor", [X, np.int64([[2], [0]])], {}),
        ("ArrayFeatureExtractor", [X[0], np.int64([1, 1])], {}),
        ("Binarizer", [X], {"threshold": 0.5}),
        ("Scaler", [X], {"offset": [1.0, 2.0, 3.0], "scale": [0.5, 2.0, -1.0]}),
        ("Scaler", [NUMBERS], {"offset": [0.5], "scale": [3.0]}),
        ("Scaler", [X.astype(np.float64)], {"offset": [0.5], "scale": [3.0]}),
        (
            "Imputer",
            [WITH_GAPS],
            {"imputed_value_floats": [7.0, 8.0, 9.0], "replaced_value_float": np.nan},
        ),
        ("Imputer", [WITH_GAPS], {"imputed_value_floats": [7.0], "replaced_value_float": 0.0}),
        ("Imputer", [NUMBERS], {"imputed_value_int64s": [9], "replaced_value_int64": 3}),
        *(("Normalizer", [WITH_ZERO_ROW], {"norm": norm}) for norm in ("MAX", "L1", "L2")),
        ("Normalizer", [NUMBERS[0]], {"norm": "L1"}),
        ("LabelEncoder", [WORDS], {"keys_strings": ["é", "b"], "values_int64s": [5, 6]}),
        ("LabelEncoder", [NUMBERS], {"keys_int64s": [3, 7], "values_strings": ["x", "y"]}),
        (
            "LabelEncoder",
            [NUMBERS],
            {"keys_int64s": [3], "values_strings": ["x"], "default_string": ""},
        ),
        (
            "LabelEncoder",
            [NUMBERS],
            {"keys_int64s": [3], "values_floats": [0.5], "default_float": 2.0},
        ),
        *(
            ("CategoryMapper", [x], {"cats_strings": ["é", "b"], "cats_int64s": [7, 3]})
            for x in (WORDS, NUMBERS)
        ),
        ("LinearRegressor", [X], {"targets": 2, **LINEAR}),
        ("LinearRegressor", [X[0]], {"coefficients": [1.0, 2.0, 3.0]}),
        ("LinearClassifier", [X], {"outputs": 2, "classlabels_strings": ["no", "yes"], **LINEAR}),
        *(
            (
                "LinearClassifier",
                [X],
                {"outputs": 2, "classlabels_ints": [4, 9], "post_transform": each, **LINEAR},
            )
            for each in ("LOGISTIC", "SOFTMAX")
        ),
    ],
)
def test_agrees_with_onnxruntime(kind, inputs, attributes):
    model = model_of("ai.onnx.ml", 3, kind, inputs, **attributes)
    expected = run_onnxruntime(model, inputs)
    for optimize in (False, True):
        results = run_in_order(sl.load(model, optimize=optimize), inputs)
        for ours, theirs in zip(results, expected, strict=True):
            if theirs.dtype == object:
                assert ours.tolist() == theirs.tolist()
            else:
                np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6, strict=True)


@pytest.mark.parametrize(
    ("kind", "attributes", "code", "cause"),
    [
        ("LabelEncoder", {"keys_floats": [1.0], "values_floats": [2.0]}, "unsupported", "float32"),
        ("LinearRegressor", {"post_transform": "PROBIT", **LINEAR}, "unsupported", "PROBIT"),
        ("LinearRegressor", {"targets": 0, **LINEAR}, "invalid_model", "do not make 0 rows"),
        ("LinearClassifier", {"classlabels_ints": [0, 1, 2], **LINEAR}, "unsupported", "intercept"),
    ],
)
def test_refusals(kind, attributes, code, cause):
    assert cause in failure(code, sl.load, model_of("ai.onnx.ml", 3, kind, [X], **attributes))


@pytest.mark.parametrize("steps", [0, 3])
@pytest.mark.parametrize(
    ("kind", "states", "attributes"),
    [
        ("Momentum", 1, {"alpha": 0.9, "beta": 0.5, "mode": "standard"}),
        ("Momentum", 1, {"alpha": 0.9, "beta": 0.5, "mode": "nesterov"}),
        ("Adagrad", 1, {"decay_factor": 0.1, "epsilon": 0.01}),
        ("Adam", 2, {"alpha": 0.8, "beta": 0.9, "norm_coefficient_post": 0.05}),
    ],
)
def test_optimizers(kind, states, attributes, steps):
    tensors = [np.abs(seeded((n,), seed=i)) for i in range(2 + states) for n in (3, 2)]
    inputs = [np.array(0.1, np.float32), np.array(steps), *tensors]
    attributes = {"outputs": 2 + 2 * states, "norm_coefficient": 0.01, **attributes}
    model = model_of("ai.onnx.preview.training", 1, kind, inputs, **attributes)
    expected = ReferenceEvaluator(model).run(None, {f"x{i}": x for i, x in enumerate(inputs)})
    assert_agrees(model, inputs, [each.astype(np.float32) for each in expected])
