"""docs/operators.md says what the importers know."""

import re

import numpy as np
import onnx.defs
import pytest
from ai_edge_litert import schema_py_generated as schema

import onnx_models
import operators
import sanderling as sl
import tflite_models

X = np.zeros(1, np.float32)


def is_known(format_name, kind):
    """A node with one operand and no options is mostly an error, but not for its type."""
    if format_name == "onnx":
        model = onnx_models.single(kind, onnx_models.Input(X))
        unknown = rf"features: {re.escape(kind)} 'node'$"
    else:
        model = tflite_models.single(kind, tflite_models.Tensor(X, is_input=True))
        unknown = rf"features: {re.escape(kind)} 't1'($| \(.*custom_operators\))"
    try:
        sl.load(model, optimize=False)
    except sl.Error as error:
        return not re.search(unknown, str(error))
    return True


def test_the_page_is_current():
    current = operators.PAGE.read_text("utf-8")
    assert current == operators.render(), "run `python tools/operators.py`"


@pytest.mark.parametrize(
    ("format_name", "others"),
    [
        (
            "onnx",
            {f"{s.domain}.{s.name}".removeprefix(".") for s in onnx.defs.get_all_schemas()}
            | {"com.microsoft.Nonesuch"},
        ),
        (
            "tflite",
            {name for name in vars(schema.BuiltinOperator) if name.isupper() and name != "CUSTOM"}
            | {"custom:Nonesuch", "custom:FlexNonesuch"},
        ),
    ],
)
def test_a_type_is_listed_exactly_if_it_is_known(format_name, others):
    listed = set(operators.read_types(format_name))
    assert {kind for kind in listed | others if is_known(format_name, kind)} == listed
