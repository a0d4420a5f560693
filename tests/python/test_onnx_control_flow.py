"""If, Loop and Scan, beside ONNX Runtime."""

import numpy as np
import onnx
import pytest

import sanderling as sl
from onnx_checks import assert_runs_agree, failure
from onnx_models import parse
from oracles import run_in_order, run_onnxruntime, seeded

X = seeded((2, 3))


def test_if_reads_inputs_results_and_weights_from_outside():
    model = parse("""
        g (bool c, bool d, float[N, 3] x) => (y, z) <float[3, 2] w = {1, 2, 3, 4, 5, 6}> {
            y, z = If(c) <
                then_branch = t () => (a, b) {
                    a = If(d) <
                        then_branch = tt () => (p) { p = MatMul(r, w) },
                        else_branch = te () => (q) { q = MatMul(x, v) }>
                    b = Identity(r)
                },
                else_branch = e () => (a, b) { a = Neg(x)  b = Transpose(v) }>
            r = Relu(x)
            v = Abs(w)
        }""")
    flags = [(True, True), (True, False), (False, True)]
    assert_runs_agree(model, *([c, d, x] for c, d in flags for x in (X, seeded((5, 3)))))


def test_if_with_a_constant_condition_is_inlined():
    model = parse("""
        g (float[2, 3] x) => (y) <bool c = {0}> {
            [choice] y = If(c) <then_branch = t () => (a) { a = Flatten<axis = 0>(x) },
                                else_branch = e () => (a) { [sine] a = Sin(x) }>
        }""")
    assert_runs_agree(model, [X])
    assert tuple(sl.load(model).signature().outputs[0].shape) == (2, 3)


def test_branches_of_different_ranks():
    model = parse("""
        g (bool c, float[N, 3] x) => (y, s) <int64[1] first = {0}> {
            r = If(c) <then_branch = t () => (a) { a = Unsqueeze(x, first) },
                       else_branch = e () => (a) { a = Neg(x) }>
            y = Softmax<axis = 0>(r)
            s = Shape(y)
        }""")
    assert_runs_agree(model, [True, X], [False, X], [True, seeded((4, 3))], [False, X])


def test_a_branch_need_only_suit_the_runs_that_take_it():
    model = parse("""
        g (bool c, float[2, 3] x) => (y) <int64[1] size = {7}> {
            y = If(c) <then_branch = t () => (a) { [odd] a = Reshape(x, size) },
                       else_branch = e () => (a) { a = Neg(x) }>
        }""")
    session = sl.load(model).session()
    assert "Reshape 'odd'" in failure("wrong_shape", session.run, {"c": np.array(True), "x": X})
    np.testing.assert_array_equal(session.run({"c": np.array(False), "x": X})["y"], -X)


SUM_UNTIL = """
    g (int64 n, bool start, float[2, 3] x) => (last, all, indices) <float limit = {40}> {
        last, all, indices = Loop(COUNT, START, x) <
            body = b (int64 i, bool c, float[2, 3] s) => (bool go, t, float[2, 3] u, int64 j) {
                step = Abs(x)
                t = Add(s, step)
                u = Identity(t)
                j = Identity(i)
                total = ReduceSum<keepdims = 0>(t)
                go = Less(total, limit)
            }>
    }"""


@pytest.mark.parametrize(("count", "start"), [("n", "start"), ('""', "start"), ("n", '""')])
def test_loop_ends_by_count_or_condition(count, start):
    model = parse(SUM_UNTIL.replace("COUNT", count).replace("START", start))
    assert_runs_agree(model, *([n, go, X] for n in (2, 0, -1, 100) for go in (True, False)))


@pytest.mark.parametrize(
    "step",
    ["Concat<axis = 0>(s, x)", "Unsqueeze(s, first)", "Transpose(s)", "ReduceSum(s, first)"],
)
def test_a_carried_value_changes_its_shape(step):
    model = parse(f"""
        g (int64 n, float[2, 3] x) => (y) <int64[1] first = {{0}}> {{
            r = Loop(n, "", x) <body = b (int64 i, bool c, float[] s) => (go, float[] t) {{
                go = Identity(c)
                t = {step}
            }}>
            y = Neg(r)
        }}""")
    assert_runs_agree(model, *([n, X] for n in (3, 0, 1, 4)))


def test_nested_loops_with_indices_declared_as_lists():
    model = parse("""
        g (int64[1] n, float[N] x) => (y, z) {
            y, z = Loop(n, "", x) <body = b (int64[1] i, bool[1] c, s) => (go, t, j) {
                go = Identity(c)
                j = Identity(i)
                t = Loop(i, c, s) <body = inner (int64[1] k, bool[1] d, u) => (on, v) {
                    on = Identity(d)
                    f = Cast<to = 1>(k)
                    w = Add(u, f)
                    v = Add(w, x)
                }>
            }>
        }""")
    assert_runs_agree(model, [[4], seeded((3,))], [[1], seeded((0,))])


def test_a_body_whose_form_depends_on_the_index():
    model = parse("""
        g (int64 n, float[2, 3] x) => (y) <int64[1] first = {0}> {
            y = Loop(n, "") <body = b (int64 i, bool c) => (bool go, int64[3] s) {
                axes = Unsqueeze(i, first)
                t = Unsqueeze(x, axes)
                s = Shape(t)
                go = Equal(i, i)
            }>
        }""")
    assert_runs_agree(model, [3, X], [0, X])


def test_outer_constants_stay_constants_in_a_body():
    model = parse("""
        g (int64 n, float[2, 3] x) => (y) <int64[1] axes = {1}> {
            y = Loop(n, "") <body = b (int64 i, bool c) => (go, t) {
                go = Identity(c)
                t = Unsqueeze(x, axes)
            }>
        }""")
    assert_runs_agree(model, [2, X], [0, X])
    # Axes that only a run could tell would leave the rank unknown.
    assert tuple(sl.load(model).signature().outputs[0].shape) == (-1, 2, 1, 3)


def test_a_long_loop_collects_every_iteration():
    model = parse("""
        g (int64 n) => (y) {
            y = Loop(n, "") <body = b (int64 i, bool c) => (go, j) {
                go = Identity(c)
                j = Mul(i, i)
            }>
        }""")
    [y] = run_in_order(sl.load(model), [np.array(100_000)])
    np.testing.assert_array_equal(y, np.arange(100_000) ** 2)


def test_an_endless_loop_meets_its_deadline():
    model = parse("""
        g (float[2, 3] x) => (y) {
            y = Loop("", "", x) <body = b (i, c, s) => (go, t) { go = Identity(c)  t = Neg(s) }>
        }""")
    failure("deadline_exceeded", sl.load(model).session().run, {"x": X}, timeout=0.01)


def scan_model(attributes, *, opset=18, lengths="", rank=3):
    sizes = ", ".join("?" * rank)
    declared = "int64[?] lengths," if lengths == "lengths," else ""
    state = "?, ?" if opset == 8 else "?"
    return parse(
        f"""
        g ({declared} float[{state}] s, float[{sizes}] a, float[{sizes}] b) => (last, y, z)
          <float k = {{0.5}}> {{
            last, y, z = Scan({lengths} s, a, b) <num_scan_inputs = 2, {attributes}
                body = b (float[?] p, float[?] q, float[?] r) => (t, u, v) {{
                    m = Mul(p, k)
                    t = Add(m, q)
                    u = Mul(t, r)
                    v = Identity(p)
                }}>
        }}""",
        opset=opset,
    )


@pytest.mark.parametrize(
    ("attributes", "second"),
    [
        ("", (4, 3)),
        ("scan_input_directions = [1, 0], scan_output_directions = [0, 1],", (4, 3)),
        ("scan_input_axes = [0, -1], scan_output_axes = [-1, 1],", (3, 4)),
    ],
)
def test_scan(attributes, second):
    inputs = [seeded((3,)), seeded((4, 3)), seeded(second, seed=1)]
    assert_runs_agree(scan_model(attributes, rank=2), inputs)


def test_scan_inputs_of_different_lengths():
    model = sl.load(scan_model("", rank=2))
    failure("wrong_shape", run_in_order, model, [seeded((3,)), seeded((4, 3)), seeded((5, 3))])


def test_scan_of_nothing():
    model = parse("""
        g (float[3] s, float[N, 3] x) => (last, y) {
            last, y = Scan(s, x) <num_scan_inputs = 1, scan_output_axes = [1],
                body = b (p, q) => (t, u) { t = Add(p, q)  u = Neg(t) }>
        }""")
    last, y = run_in_order(sl.load(model), [X[0], X[:0]])
    np.testing.assert_array_equal(last, X[0])
    assert y.shape == (3, 0)


@pytest.mark.parametrize("directions", ["", "directions = [1, 0],"])
def test_batched_scan_of_opset_8(directions):
    inputs = [X, seeded((2, 4, 3)), seeded((2, 4, 3), seed=1)]
    assert_runs_agree(scan_model(directions, opset=8, lengths='"",'), inputs)
    assert_runs_agree(scan_model(directions, opset=8, lengths="lengths,"), [[2, 4], *inputs])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("(i, c) => (go, t) { go = Identity(c)  t = Neg(x) }", "do not suit 1 carried"),
        ("(i, c, s) => (go, t) { go = Identity(c)  t = Shape(s) }", "turns a carried float32"),
        ("(i, c, s) => (go, t) { go = Neg(s)  t = Neg(s) }", "condition must be one bool"),
        ("(i, c, s) => (go, t) { go = Identity(c)  t = Neg(lost) }", "defines tensor 'lost'"),
        ("(i, c, s) => (go, t) { go = Identity(c)  t = Neg(y) }", "cycle through tensor 'y'"),
    ],
)
def test_malformed_loops(body, cause):
    model = parse(f'g (int64 n, float[2] x) => (y) {{ y = Loop(n, "", x) <body = b {body}> }}')
    assert cause in failure("invalid_model", sl.load, model)


def field(number, payload):
    """A length-delimited protobuf field. The protobuf library refuses to nest this deep."""
    size, prefix = len(payload), bytearray([number << 3 | 2])
    while size >= 128:
        prefix.append(size & 127 | 128)
        size >>= 7
    return bytes([*prefix, size]) + payload


def test_nesting_is_limited():
    graph = b""
    for _ in range(2000):
        graph = field(1, field(5, field(6, graph)))
    model = onnx.ModelProto(ir_version=10).SerializeToString() + field(7, graph)
    assert "limit of 64" in failure("limit_exceeded", sl.load, model)


def test_nested_loops_that_never_settle_are_refused():
    nodes = "r25 = Identity(x)"
    for n in reversed(range(25)):
        nodes = f"""r{n} = Loop(n, "", x) <body = b (i{n}, c{n}, s{n}) => (c{n}, t{n}) {{
            {nodes}
            t{n} = Concat<axis = 0>(s{n}, r{n + 1})
        }}>"""
    model = parse(f"g (int64 n, float[2] x) => (r0) {{ {nodes} }}")
    assert "do not settle" in failure("limit_exceeded", sl.load, model)


@pytest.mark.parametrize("optimize", [False, True])
def test_silero_vad_over_a_stream_at_both_rates(corpus, optimize):
    path = corpus / "onnx/silero_vad.onnx"
    session = sl.load(path, optimize=optimize).session()
    for rate, frame, batch in [(16000, 576, 1), (8000, 288, 2)]:
        ours = theirs = np.zeros((2, batch, 128), np.float32)
        for index in range(6):
            tone = np.sin(np.arange(frame) * 2000 / rate * (1 + index / 8), dtype=np.float32)
            x = 0.3 * tone + 0.02 * seeded((batch, frame), seed=index)
            speech, ours = session.run({"input": x, "state": ours, "sr": np.array(rate)}).values()
            expected, theirs = run_onnxruntime(path, [x, theirs, np.array(rate)])
            np.testing.assert_allclose(speech, expected, atol=1e-5, strict=True)
            np.testing.assert_allclose(ours, theirs, atol=1e-4 * np.abs(theirs).max(), strict=True)
