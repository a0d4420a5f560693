"""What the ONNX importer does around its rules: deferral, functions, custom operators, weights."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import sanderling as sl
from onnx_checks import assert_runs_agree, failure
from onnx_models import Input, build, parse, single
from oracles import assert_agrees, run_in_order, seeded

X = seeded((2, 3))
LOCAL = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'


def test_an_input_of_unknown_rank():
    model = parse("g (float[] x) => (float[] y) { y = Softmax(x) }")
    assert_runs_agree(model, [X], [seeded((4,))], [seeded((2, 1, 5))], [X])


def test_operands_that_decide_the_form_may_change_from_run_to_run():
    model = parse("""
        g (float[N, 3] x, int64[1] a, int64[1] b) => (r, y) <float[3] w = {1, 2, 3}> {
            r = Mul(x, w)
            s = Shape(r)
            u = Unsqueeze(r, a)
            v = Unsqueeze(u, b)
            f = Reshape(v, s)
            t = Add(f, w)
            y = Unsqueeze(t, b)
        }""")
    runs = [[seeded((n, 3)), [a], [b]] for n in (1, 2) for a in (0, 1, 2) for b in (0, 1, -1)]
    assert_runs_agree(model, *runs, *runs)
    assert tuple(sl.load(model).signature().outputs[0].shape) == (-1, 3)


def test_a_wrong_declared_shape_breaks_no_deferred_output():
    model = parse("g (float[2, 3] x, int64[1] a) => (float[7] y) { y = Unsqueeze(x, a) }")
    assert_runs_agree(model, [X, [1]])


def test_a_run_that_a_deferred_part_rejects_leaves_the_session_whole():
    model = parse("g (float[2, 3] x, int64[1] a) => (y) { [grow] y = Unsqueeze(x, a) }")
    session = sl.load(model).session()
    assert "Unsqueeze 'grow'" in failure("wrong_shape", session.run, {"x": X, "a": np.array([9])})
    assert session.run({"x": X, "a": np.array([2])})["y"].shape == (2, 3, 1)


def test_quantised_weights_reach_a_deferred_part_and_a_branch():
    model = parse("""
        g (float[] x, bool c) => (y, z)
          <int8[3, 2] q = {1, -2, 3, 4, -5, 6}, float[2] scales = {0.5, 0.25}> {
            w = DequantizeLinear<axis = 1>(q, scales)
            z = If(c) <then_branch = t () => (a) { a = Neg(w) },
                       else_branch = e () => (a) { a = MatMul(x, w) }>
            y = MatMul(x, w)
        }""")
    assert_runs_agree(model, [X, True], [X, False])


def test_one_error_lists_types_in_deferred_parts_bodies_and_functions():
    model = parse(f"""
        g (float[] x, bool c) => (y) {{
            a = Neg(x)
            [late] b = local.First(a)
            d = If(c) <then_branch = t () => (p) {{ [deep] p = local.Second(b) }},
                       else_branch = e () => (p) {{ p = Neg(b) }}>
            [call] y = local.F(d)
        }}
        {LOCAL} F (u) => (v) {{ [inner] v = local.Third(u) }}""")
    message = failure("unsupported", sl.load, model)
    assert message.endswith("local.First 'late'; local.Second 'deep'; local.Third 'call/inner'")


def test_free_resizing():
    model = parse("g (float[2, 3] x) => (y) { s = Shape(x)  f = Neg(x)  y = Reshape(f, s) }")
    runner = sl.load(model).session().runner()
    x = seeded((4, 1, 5))
    runner.resize("x", x.shape, strict=False)
    np.testing.assert_array_equal(runner.invoke({"x": x})["y"], -x, strict=True)


def test_functions_with_attributes_defaults_and_optional_operands():
    model = parse(f"""
        g (float[2, 3] x, bool c) => (a, b, d, e) <float low = {{-0.1}}> {{
            a = local.Outer<slope = 0.5>(x, c)
            b = local.Outer(a, c)
            d = local.Leaky(x, low)
            e = local.Leaky<k = 3.0>(x)
        }}
        {LOCAL} Outer <slope: float = 0.25> (x, c) => (y) {{
            a = Neg(x)
            y = If(c) <then_branch = t () => (r) {{ r = local.Leaky<k: float = @slope>(a) }},
                       else_branch = e () => (r) {{ r = Elu<alpha: float = @slope>(x) }}>
        }}
        {LOCAL} Leaky <k> (x, low) => (y) {{
            a = LeakyRelu<alpha: float = @k>(x)
            y = Clip(a, low)
        }}""")
    assert_runs_agree(model, [X, True], [X, False])


def test_overloads_and_a_functions_own_opset():
    model = parse("""
        g (float[2, 2, 3] x) => (a, b, c) { a = local.F:old(x)  b, c = local.F:new(x) }
        <domain: "local", overload: "old", opset_import: ["" : 11]>
        F (x) => (y) { y = Softmax(x) }
        <domain: "local", overload: "new", opset_import: ["" : 18]>
        F (x) => (y, x) { y = Softmax(x) }""")
    x = seeded((2, 2, 3))
    weights = np.exp(x)
    expected = [weights / weights.sum(axes, keepdims=True) for axes in [(1, 2), 2]]
    assert_agrees(model, [x], [*expected, x])


def test_a_function_may_be_deferred_midway():
    model = parse(f"""
        g (float[2, 3] x, int64[1] a) => (y) {{ t = local.F(x, a)  y = local.F(t, a) }}
        {LOCAL} F (x, a) => (y) {{ n = Neg(x)  u = Unsqueeze(n, a)  y = Add(u, u) }}""")
    assert_runs_agree(model, [X, [0]], [X, [-1]])


def test_recursive_functions_are_refused():
    model = parse(f"""g (float[2] x) => (y) {{ y = local.F(x) }}
        {LOCAL} F (x) => (y) {{ t = local.F(x)  y = local.F(t) }}""")
    assert "call itself" in failure("limit_exceeded", sl.load, model)


def test_functions_that_double_at_each_level_are_refused():
    levels = "".join(
        f"{LOCAL} F{n} (x) => (y) {{ t = local.F{n + 1}(x)  y = local.F{n + 1}(t) }}"
        for n in range(50)
    )
    last = f"{LOCAL} F50 (x) => (y) {{ y = Neg(x) }}"
    model = parse(f"g (float[2] x) => (y) {{ y = local.F0(x) }} {levels} {last}")
    assert "expand beyond the limit" in failure("limit_exceeded", sl.load, model)


@pytest.mark.parametrize("key", ["local.Repeat", "Repeat"])
@pytest.mark.parametrize("sizes", ["2, 3", "N, 3", ""])
def test_a_custom_operator(key, sizes):
    seen = {}

    def shape_rule(node, inputs):
        rows, columns = inputs[0].shape
        return [(np.float32, (rows * node.attributes["times"], columns))]

    def run(call):
        seen.update(call.node.attributes)
        return np.tile(call.inputs[0], (call.node.attributes["times"], 1))

    model = parse(f"""g (float[{sizes}] x) => (y) {{
        r = local.Repeat<times = 2, gain = 0.5, mode = "a", steps = [1, 2], words = ["b", "c"],
                         table = int64[2] {{3, 4}}>(x)
        y = Neg(r)
    }}""")
    loaded = sl.load(model, custom_operators={key: sl.CustomOperator(shape_rule, run)})
    np.testing.assert_array_equal(run_in_order(loaded, [X])[0], -np.tile(X, (2, 1)))
    assert seen.pop("table").tolist() == [3, 4]
    assert seen == {"times": 2, "gain": 0.5, "mode": "a", "steps": [1, 2], "words": ["b", "c"]}


def test_a_custom_operator_takes_the_place_of_a_rule_or_a_function():
    model = parse(f"""g (float[2, 3] x) => (y) {{ t = Relu(x)  y = local.F(t) }}
        {LOCAL} F (x) => (y) {{ y = Neg(x) }}""")
    double = sl.CustomOperator(lambda _, inputs: inputs, lambda call: call.inputs[0] * 2)
    loaded = sl.load(model, custom_operators={"Relu": double, "local.F": double})
    np.testing.assert_array_equal(run_in_order(loaded, [X])[0], X * 4)


def test_a_shape_rule_that_gives_too_few_outputs():
    model = parse("g (float[2, 3] x) => (y, z) { y, z = local.Pair(x) }")
    operators = {"Pair": sl.CustomOperator(lambda _, inputs: inputs, lambda _: None)}
    message = failure("operator_failed", sl.load, model, custom_operators=operators)
    assert "gave 1 outputs, but the node has 2" in message


def with_external_weights(sizes):
    model = onnx.load_from_string(parse(f"g (float[{sizes}] x) => (y) {{ y = Add(x, w) }}"))
    weights = model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=X.shape)
    weights.data_location = TensorProto.EXTERNAL
    weights.external_data.add(key="location", value="./w.bin")
    weights.external_data.add(key="offset", value="3")
    return model.SerializeToString()


@pytest.mark.parametrize("sizes", ["2, 3", ""])
def test_external_data_from_memory(sizes):
    model = with_external_weights(sizes)
    loaded = sl.load(model, external_data={"w.bin": b"pad" + X.tobytes()})
    np.testing.assert_array_equal(run_in_order(loaded, [X])[0], X + X)
    short = failure("invalid_model", sl.load, model, external_data={"w.bin": X.tobytes()})
    assert "tensor 'w': external data './w.bin': the file is too short" in short
    missing = failure("file_access", sl.load, model, external_data={"v.bin": b""})
    assert "tensor 'w': external data './w.bin'" in missing


def sparse(indices):
    values = numpy_helper.from_array(np.float32([5, 7]), "w")
    return helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [2, 3])


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_weights(indices):
    dense = np.float32([[0, 5, 0], [0, 0, 7]])
    model = build([helper.make_node("Add", ["x", "w"], ["y"])], {"x": Input(X)})
    model.graph.sparse_initializer.append(sparse(indices))
    assert_agrees(model.SerializeToString(), [X], [X + dense])
    assert_agrees(single("Constant", sparse_value=sparse(indices)), [], [dense])


@pytest.mark.parametrize("indices", [[1, 6], [-1, 2], [[0, 3], [1, 2]], [1], [0.0, 1.0]])
def test_sparse_indices_are_checked(indices):
    model = single("Constant", sparse_value=sparse(indices))
    assert "sparse" in failure("invalid_model", sl.load, model)


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"value_string": "é"}, "é"),
        ({"value_strings": ["a", ""]}, ["a", ""]),
        ({"value": numpy_helper.from_array(np.array([["a"], ["b"]], object))}, [["a"], ["b"]]),
    ],
)
def test_string_constants(attributes, expected):
    [y] = run_in_order(sl.load(single("Constant", **attributes)), [])
    assert y.tolist() == expected


def test_dropout_gives_its_mask_and_trains_only_where_it_drops_nothing():
    model = parse("g (float[N, 3] x, float r, bool t) => (y, m) { y, m = Dropout(x, r, t) }")
    assert_runs_agree(model, [X, np.float32(0.5), False], [X, np.float32(0), True])
    inputs = [X, np.array(0.5, np.float32), np.array(True)]
    assert "at random" in failure("unsupported", run_in_order, sl.load(model), inputs)
