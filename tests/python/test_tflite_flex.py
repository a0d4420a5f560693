"""Flex operators beside what TensorFlow recorded, and custom operators that the caller gives."""

import gzip
import json
import re
from pathlib import Path

import numpy as np
import pytest
from flatbuffers import flexbuffers

import sanderling as sl
from oracles import assert_agrees, run_in_order, seeded
from tflite_models import Builder, Tensor, add_input, apply, declared, handle

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data" / "training"
CASES = json.loads(gzip.decompress((DATA / "flex_cases.json.gz").read_bytes()))


def arrays(entries):
    return [np.array(each["values"], each["dtype"]).reshape(each["shape"]) for each in entries]


def options_of(case):
    """A list of the operator's name and its NodeDef, both as strings."""
    builder = flexbuffers.Builder()
    node = bytes.fromhex(case["node"])
    with builder.Vector():
        builder.String(case["type"])
        builder.String("?" * len(node))
    return builder.Finish().replace(b"?" * len(node), node)


def attribute(name, value):
    """A NodeDef of one short attribute. It and the value are in hexadecimal."""

    def field(tag, content):
        return f"{tag}{len(content) // 2:02x}{content}"

    return field("2a", field("0a", name.encode().hex()) + field("12", value))


def flex_model(kind, operands, results, options):
    builder = Builder()
    inputs = [builder.add_tensor(each) for each in operands]
    results = [Tensor(np.zeros((), each.dtype)) for each in results]
    builder.add_operator(f"custom:Flex{kind}", inputs, results, options)
    return builder.finish()


@pytest.mark.parametrize("form", ["constant lists", "fixed shapes", "dynamic shapes"])
@pytest.mark.parametrize("case", CASES, ids=[each["type"] for each in CASES])
def test_agrees_with_tensorflow(case, form):
    inputs, expected = arrays(case["inputs"]), arrays(case["outputs"])
    operands = [
        Tensor(
            x, is_input=form != "constant lists" or x.dtype != np.int32, dynamic="dynamic" in form
        )
        for x in inputs
    ]
    model = flex_model(case["type"], operands, expected, options_of(case))
    for optimize in (False, True):
        given = [each.array for each in operands if each.is_input]
        results = run_in_order(sl.load(model, optimize=optimize), given)
        for ours, theirs in list(zip(results, expected, strict=True))[: case["compared"]]:
            allowed = 1e-5 * np.abs(theirs).max(initial=0) if theirs.dtype.kind == "f" else 0
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=allowed, strict=True)


def test_every_flex_rule_has_a_case():
    rules = (ROOT / "src/formats/tflite/rules").glob("flex_*.cc")
    names = {name for path in rules for name in re.findall(r'"custom:Flex(\w+)"', path.read_text())}
    in_whole_models = {name for name in names if name.startswith(("Restore", "Save", "TensorList"))}
    assert names - in_whole_models == {each["type"] for each in CASES}


@pytest.mark.parametrize("case", [each for each in CASES if each["type"] == "Conv2D"][-2:])
def test_gradients_of_grouped_and_dilated_convolutions(case):
    """A convolution is linear in x and in w, so <y, dy> = <x, dx> = <w, dw>."""
    (x, w), (y,) = arrays(case["inputs"]), arrays(case["outputs"])
    dy = seeded(y.shape)
    for kind, operands, other in [
        ("Conv2DBackpropInput", [np.int32(x.shape), w, dy], x),
        ("Conv2DBackpropFilter", [x, np.int32(w.shape), dy], w),
    ]:
        (gradient,) = run_in_order(sl.load(flex_model(kind, operands, [x], options_of(case))), [])
        assert gradient.shape == other.shape
        assert np.vdot(other, gradient) == pytest.approx(np.vdot(y, dy), rel=1e-4)


def test_flex_additions_of_the_corpus(corpus):
    a, b, c, d = inputs = [seeded((1,), seed=seed) for seed in range(4)]
    assert_agrees(corpus / "tflite/multi_add_flex.tflite", inputs, [b + c + a, b + c + d])


@pytest.mark.parametrize("optimize", [False, True])
def test_recurrent_layers_as_loops_over_lists(optimize):
    session = sl.load(DATA / "recurrent.tflite", optimize=optimize).session()
    with np.load(DATA / "recurrent.npz") as record:
        for batch in (3, 1):
            ours = session.run({"x": record["x"][:batch]})["logits"]
            np.testing.assert_allclose(ours, record["logits"][:batch], atol=1e-5, strict=True)


@pytest.mark.parametrize("element_shape", [[2], [-1]])
def test_an_item_that_was_never_set_is_zero_or_an_error(element_shape):
    main = Builder()
    shape, items = np.int32(element_shape), Tensor(np.float32(0), fields={"type": 14})
    options = options_of({"type": "", "node": attribute("element_dtype", "3001")})  # float32
    items_of = {"result": items, "options": options}
    reserved = apply(main, "custom:FlexTensorListReserve", shape, np.int32(2), **items_of)
    operands = [reserved, np.int32(0), add_input(main, 2)]
    filled = apply(main, "custom:FlexTensorListSetItem", *operands, **items_of)
    operands = [filled, add_input(main, dtype=np.int32), shape]
    apply(main, "custom:FlexTensorListGetItem", *operands, result=declared(2))
    model, x = sl.load(main.finish()), np.float32([1, 2])
    assert run_in_order(model, [x, np.int32(0)])[0].tolist() == [1, 2]
    if element_shape == [2]:
        assert run_in_order(model, [x, np.int32(1)])[0].tolist() == [0, 0]
    else:
        with pytest.raises(sl.Error, match="TensorListGetItem"):
            run_in_order(model, [x, np.int32(1)])


def test_flex_variables():
    options = options_of({"type": "", "node": attribute("shared_name", "120176")})  # "v"
    main = Builder()
    x = add_input(main, 2)

    variable = apply(main, "custom:FlexVarHandleOp", result=handle(), options=options)
    square = apply(main, "SQUARE", x)
    for kind, value in [("Assign", x), ("AssignAdd", x), ("AssignSub", square)]:
        main.add_operator(f"custom:Flex{kind}VariableOp", [variable, value], [])
    apply(main, "custom:FlexReadVariableOp", variable, result=declared(2))
    assert_agrees(main.finish(), [np.float32([3, 5])], [np.float32([-3, -15])])
    assert [each.name for each in sl.load(main.finish()).session().variables()] == ["v"]


@pytest.mark.parametrize("kind", ["Conv2DBackpropFilter", "MaxPoolGrad", "FusedBatchNormV3"])
def test_damaged_options_give_an_error_or_load(kind):
    case = next(each for each in CASES if each["type"] == kind)
    options, generator, refused = options_of(case), np.random.default_rng(0), 0
    for _ in range(100):
        damaged = bytearray(options)
        damaged[generator.integers(len(damaged))] ^= 1 << int(generator.integers(8))
        try:
            model = flex_model(kind, arrays(case["inputs"]), arrays(case["outputs"]), damaged)
            run_in_order(sl.load(model), [])
        except sl.Error as error:
            assert error.code != "internal", error
            refused += 1
    assert refused > 10


def custom_model(options, code="Scale"):
    main = Builder()
    x = add_input(main, -1, dtype=np.int8, scale=0.5, zero_point=1)
    result = declared(-1, dtype=np.int8, scale=0.25)
    y = main.add_operator(f"custom:{code}", [x, -1], [result], options)[0]
    apply(main, "DEQUANTIZE", y, result=declared(-1))
    return main.finish()


def same_type(node, inputs):
    return inputs[:1]


ATTRIBUTES = {"n": 2, "on": True, "x": 0.5, "s": "text", "ns": [1, 2], "xs": [1, 0.5], "ss": ["a"]}


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize(
    ("options", "attributes"),
    [
        (bytes(flexbuffers.Dumps(ATTRIBUTES)), ATTRIBUTES),
        (b"\xff\x24\x01", {}),
        (b"raw bytes", {}),
        (b"", {}),
    ],
)
def test_a_custom_operator_sees_its_options_and_stored_integers(options, attributes, optimize):
    nodes = []

    def run(call):
        nodes.append(call.node)
        assert call.inputs[1].size == 0
        return call.inputs[0] * np.int8(2)

    operators = {"Scale": sl.CustomOperator(same_type, run)}
    model = sl.load(custom_model(options), custom_operators=operators, optimize=optimize)
    assert run_in_order(model, [np.int8([-8, 0, 6])])[0].tolist() == [-4, 0, 3]
    (node,) = nodes
    assert (node.name, node.options, node.attributes) == ("t1", options, attributes)
    assert [each and each.scales[0] for each in node.input_quantization] == [0.5, None]
    assert node.output_quantization[0].scales[0] == 0.25


def test_a_registered_operator_comes_before_a_native_one():
    operators = {"FlexAbs": sl.CustomOperator(same_type, lambda call: call.inputs[0])}
    model = sl.load(custom_model(None, "FlexAbs"), custom_operators=operators)
    assert run_in_order(model, [np.int8([-8])])[0].tolist() == [-2]


@pytest.mark.parametrize(
    ("outputs", "cause"), [([], "0 outputs"), ([(np.float32, [1])], "float32 for output 0")]
)
def test_a_shape_rule_must_fit_the_model(outputs, cause):
    operators = {"Scale": sl.CustomOperator(lambda *_: outputs, print)}
    with pytest.raises(sl.Error, match=cause) as caught:
        sl.load(custom_model(None), custom_operators=operators)
    assert caught.value.code == "operator_failed"
