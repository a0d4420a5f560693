"""Capture's options, on models whose tensors are plain arithmetic."""

import zipfile

import ml_dtypes
import numpy as np
import pytest
from onnx import helper

import sanderling as sl
from onnx_models import Input, build, parse
from oracles import onnx_tensors, seeded
from session_support import accumulator, floats, raises
from tflite_models import Builder, add_input, apply, declared, table

X = seeded((1, 8, 6, 5))


def layers(dtype=np.float32):
    """Two convolutions in NCHW. The first has a sum and an activation that fuse into it."""
    nodes = [
        helper.make_node("Conv", ["x", "w1"], ["conv"], "block/conv", pads=[1] * 4),
        helper.make_node("Add", ["conv", "bias"], ["sum"], "block/add"),
        helper.make_node("Relu", ["sum"], ["relu[0]"], "block/relu"),
        helper.make_node("Conv", ["relu[0]", "w2"], ["y"], "head"),
    ]
    shapes = {"w1": (16, 8, 3, 3), "bias": (16, 1, 1), "w2": (4, 16, 1, 1)}
    weights = {name: seeded(shape, dtype) / 8 for name, shape in shapes.items()}
    return build(nodes, {"x": Input(X.astype(dtype)), **weights})


def events(session, inputs, capture=("*",), **options):
    found = []
    session.run(inputs, capture=capture, sink=sl.EventSink(on_tensor=found.append), **options)
    return found


@pytest.fixture(params=[False, True], ids=["reference", "optimized"])
def open_session(request):
    def make(model):
        data = model if isinstance(model, bytes) else model.SerializeToString()
        return sl.load(data, optimize=request.param).session()

    return make


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-5), (np.float16, 2e-3)])
def test_tensors_keep_the_layout_and_type_of_the_file(open_session, dtype, tolerance):
    inputs = {"x": X.astype(dtype)}
    captured = open_session(layers(dtype)).run(inputs, capture=["*"])
    assert list(captured) == ["y", "x", "conv", "sum", "relu[0]"]
    for name, expected in (onnx_tensors(layers(dtype), inputs) | inputs).items():
        allowed = tolerance * abs(expected).max()
        np.testing.assert_allclose(captured[name], expected, rtol=0, atol=allowed, strict=True)


@pytest.mark.parametrize(
    ("patterns", "names"),
    [
        (["sum"], ["sum"]),
        (["block/add"], ["sum"]),
        (["main/block/add"], ["sum"]),
        (["relu[0]"], ["relu[0]"]),
        (["relu[*"], ["relu[0]"]),
        (["relu[?]"], ["relu[0]"]),
        (["block/*"], ["conv", "sum", "relu[0]"]),
        (["main/*/conv"], ["conv"]),
        (["s?m", "sum", "x"], ["x", "sum"]),
        (["w2"], ["w2"]),
    ],
)
def test_patterns(open_session, patterns, names):
    assert [each.name for each in events(open_session(layers()), {"x": X}, patterns)] == names


@pytest.mark.parametrize("pattern", ["missing", "missing*", "SUM", ""])
def test_a_pattern_that_matches_nothing_is_refused(open_session, pattern):
    session = open_session(layers())
    with raises("unknown_name", f"'{pattern}'"):
        session.run({"x": X}, capture=["sum", pattern])
    assert list(session.run({"x": X})) == ["y"]


def test_each_run_captures_what_it_asks_for(open_session):
    session = open_session(layers())
    for names in (["sum"], ["conv"], [], ["conv", "sum"]):
        assert list(session.run({"x": X}, capture=names)) == ["y", *names]


def test_only_tensors_that_were_fused_away_are_marked():
    def marked(optimize):
        session = sl.load(layers().SerializeToString(), optimize=optimize).session()
        return {each.name for each in events(session, {"x": X}) if each.recomputed}

    assert (marked(optimize=False), marked(optimize=True)) == (set(), {"conv", "sum"})


def test_an_event_names_its_operator(open_session):
    given, made = events(open_session(layers()), {"x": X}, ["x", "sum"])
    assert given.source is None
    source = made.source
    assert (source.name, source.type, source.path) == ("block/add", "Add", "main/block/add")


def test_captured_tensors_are_the_callers(open_session):
    session, x = open_session(layers()), X.copy()
    first = session.run({"x": x}, capture=["*"])
    copies = {name: each.copy() for name, each in first.items()}
    x *= -1
    session.run({"x": x}, capture=["*"])
    for name, each in copies.items():
        np.testing.assert_array_equal(first[name], each, name)


def test_a_runner_captures(open_session):
    captured = open_session(layers()).runner().invoke({"x": X}, capture=["sum"])
    np.testing.assert_allclose(captured["sum"], onnx_tensors(layers(), {"x": X})["sum"], atol=1e-4)


LOOP = """
    g (float[2] x, int64 turns) => (float[2] y) {
        half = Constant <value_float = 0.5> ()
        step = Mul(x, half)
        [loop] y = Loop(turns, "", x) <body = b (int64 i, bool go, float[2] v) => (
            bool more, float[2] next
        ) {
            more = Identity(go)
            [add] raised = Add(v, step)
            next = Relu(raised)
        }>
    }"""


@pytest.mark.parametrize("pattern", ["raised", "add", "main/loop/body/add", "*/body/a*"])
def test_each_turn_of_an_onnx_loop(open_session, pattern):
    inputs = {"x": floats(2, -2), "turns": np.array(3)}
    captured = open_session(parse(LOOP)).run(inputs, capture=[pattern])
    assert {name: each.tolist() for name, each in captured.items()} == {
        "y": [5, 0],
        "raised": [3, -3],
        "raised#2": [4, -1],
        "raised#3": [5, -1],
    }


def test_a_loop_does_not_repeat_what_it_reads_from_outside(open_session):
    found = events(open_session(parse(LOOP)), {"x": floats(2, -2), "turns": np.array(3)})
    counts = {each.name: each.occurrence for each in found}
    assert (counts["step"], counts["x"], counts["next"], counts["y"]) == (1, 1, 3, 1)


def test_a_loop_that_never_turns_gives_nothing(open_session):
    inputs = {"x": floats(2, -2), "turns": np.array(0)}
    assert list(open_session(parse(LOOP)).run(inputs, capture=["raised"])) == ["y"]


def test_each_turn_of_a_tflite_loop(open_session):
    """It doubles x until that reaches 10."""
    main = Builder()
    test, body = main.add_subgraph("test"), main.add_subgraph("body")
    apply(test, "LESS", add_input(test, 1), floats(10), result=declared(1, dtype=bool))
    doubled = apply(body, "MUL", add_input(body, 1), floats(2))
    body.subgraph.tensors[doubled].name = "doubled"
    options = table("WhileOptions", condSubgraphIndex=test.index, bodySubgraphIndex=body.index)
    apply(main, "WHILE", add_input(main, 1), options=options)
    found = events(open_session(main.finish()), {"t0": floats(1.5)}, ["doubled"])
    assert [(each.occurrence, *each.tensor) for each in found] == [(1, 3), (2, 6), (3, 12)]


@pytest.mark.parametrize(("choice", "name", "value"), [(True, "minus", -2), (False, "square", 4)])
def test_only_the_branch_that_runs(open_session, choice, name, value):
    model = parse("""
        g (bool c, float[1] x) => (float[1] y) {
            y = If(c) <then_branch = a () => (float[1] minus) { minus = Neg(x) },
                       else_branch = b () => (float[1] square) { square = Mul(x, x) }>
        }""")
    inputs = {"c": np.array(choice), "x": floats(2)}
    captured = open_session(model).run(inputs, capture=["minus", "square"])
    assert {key: each.item() for key, each in captured.items()} == {"y": value, name: value}


def test_tensors_whose_shapes_depend_on_values(open_session):
    model = parse("""
        g (float[N] x, int64[M] shape) => (float[] y) {
            shaped = Reshape(x, shape)
            raised = Exp(shaped)
            y = Neg(raised)
        }""")
    session = open_session(model)
    for shape in ((2, 3), (1, 2, 2), (2, 3)):
        x = seeded(shape)
        inputs = {"x": x.ravel(), "shape": np.int64(shape)}
        captured = session.run(inputs, capture=["*"])
        assert captured.keys() == {"y", "x", "shape", "shaped", "raised"}
        np.testing.assert_allclose(captured["raised"], np.exp(x), rtol=1e-5, strict=True)
    with raises("unknown_name", "'missing'"):
        session.run(inputs, capture=["missing"])


def test_a_state_change_happens_once(open_session):
    session = open_session(accumulator())
    session.run({"x": floats(1, 2)}, signature="set", capture=["*"])
    for turn in (1, 2):
        found = events(session, {"x": floats(10, 10)}, signature="add", check_finite=True)
        (old,) = [each for each in found if each.source and each.source.type == "READ_VARIABLE"]
        assert old.tensor.tolist() == [10 * turn - 9, 10 * turn - 8]
    assert session.read_variable("total").tolist() == [21, 22]


def test_a_sink_that_fails_changes_no_state(open_session):
    def refuse(event):
        if event.source and event.source.type == "ADD":
            raise KeyError(event.name)

    session = open_session(accumulator())
    session.run({"x": floats(1, 2)}, signature="set")
    with pytest.raises(KeyError):
        sink = sl.EventSink(on_tensor=refuse)
        session.run({"x": floats(10, 10)}, signature="add", capture=["*"], sink=sink)
    assert session.read_variable("total").tolist() == [1, 2]


def test_random_numbers_are_drawn_once():
    model = parse("""
        g (float[64] x) => (float[64] y) {
            noise = RandomNormalLike <seed = 1.0> (x)
            noisy = Add(noise, x)
            y = Relu(noisy)
        }""")
    watched, plain, inputs = (
        sl.load(model).session(),
        sl.load(model).session(),
        {"x": seeded((64,))},
    )
    for _ in range(2):
        captured = watched.run(inputs, capture=["*"])
        np.testing.assert_array_equal(captured["y"], plain.run(inputs)["y"])
        np.testing.assert_array_equal(captured["noisy"], captured["noise"] + inputs["x"])


def test_a_file_takes_what_memory_may_not(open_session, tmp_path):
    session, path = open_session(layers()), tmp_path / "tensors.npz"
    with raises("memory_limit", "capture_limit", "capture_file"):
        session.run({"x": X}, capture=["*"], capture_limit=X.nbytes)
    assert list(session.run({"x": X}, capture=["*"], capture_limit=1, capture_file=path)) == ["y"]
    expected = session.run({"x": X}, capture=["*"])
    with np.load(path) as saved:
        assert sorted(saved.files) == sorted(expected)
        for name, each in expected.items():
            np.testing.assert_array_equal(saved[name], each, strict=True)


def test_a_file_takes_more_tensors_than_a_plain_zip_can_list(tmp_path):
    turns, path = 66000, tmp_path / "tensors.npz"
    inputs = {"x": floats(2, 0), "turns": np.array(turns)}
    sl.load(parse(LOOP)).session().run(inputs, capture=["next"], capture_file=path)
    with zipfile.ZipFile(path) as archive, archive.open(f"next#{turns}.npy") as last:
        assert len(archive.namelist()) == turns + 1
        assert np.load(last).tolist() == [turns + 2, 0]


def test_a_file_takes_types_that_numpy_lacks(open_session, tmp_path):
    """They are widened, which changes no value."""
    model = parse(
        """
        g (float[2] x) => (float[2] y) {
            short = Cast <to = 16> (x)
            y = Cast <to = 1> (short)
        }"""
    )
    x = floats(1.2345, -100.7)
    open_session(model).run({"x": x}, capture=["*"], capture_file=tmp_path / "tensors.npz")
    with np.load(tmp_path / "tensors.npz") as saved:
        np.testing.assert_array_equal(saved["short"], np.float32(x.astype(ml_dtypes.bfloat16)))


def test_tensors_that_share_a_name_are_all_kept(open_session, tmp_path):
    builder = Builder()
    x = add_input(builder, 1)
    for name in ("twin", "twin#2", "twin", "y"):
        x = apply(builder, "ADD", x, floats(1))
        builder.subgraph.tensors[x].name = name
    path = tmp_path / "tensors.npz"
    open_session(builder.finish()).run({"t0": floats(0)}, capture=["*"], capture_file=path)
    with np.load(path) as saved:
        assert sorted(saved[name].item() for name in saved.files) == [0, 1, 2, 3, 4]


def test_an_outputs_name_means_the_output(open_session, tmp_path):
    builder = Builder()
    x = add_input(builder, 1)
    for name in ("y", "inner"):
        x = apply(builder, "ADD", x, floats(1))
        builder.subgraph.tensors[x].name = name
    builder.add_signature("serve", {"x": 0}, {"y": x, "alias": x})
    session, inputs, path = open_session(builder.finish()), {"x": floats(0)}, tmp_path / "out.npz"
    expected = {"y": 2, "alias": 2, "y#1": 1}
    for run in (session.run, session.runner().invoke):
        captured = run(inputs, capture=["y", "alias"])
        assert {name: each.item() for name, each in captured.items()} == expected
        run(inputs, capture=["y"], capture_file=path)
        with np.load(path) as saved:
            assert {name: each.item() for name, each in saved.items()} == expected


def test_a_run_that_fails_leaves_the_file_as_it_was(open_session, tmp_path):
    path = tmp_path / "tensors.npz"
    path.write_text("earlier")
    with raises("not_finite"):
        open_session(parse(LOGARITHM)).run(
            {"x": floats(1, -2)}, capture=["*"], capture_file=path, check_finite=True
        )
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


def test_a_file_that_cannot_be_written(open_session, tmp_path):
    with raises("file_access", "missing/tensors.npz"):
        path = tmp_path / "missing/tensors.npz"
        open_session(layers()).run({"x": X}, capture=["*"], capture_file=path)


LOGARITHM = """
    g (float[2] x) => (bool[2] y) {
        [double] twice = Add(x, x)
        [logarithm] log = Log(twice)
        [negate] minus = Neg(log)
        y = Greater(minus, x)
    }"""


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (-2, ("'logarithm'", "NaN")),
        (0, ("'logarithm'", "infinity")),
        (3e38, ("'double'", "infinity")),
        (np.nan, ("input 'x'", "NaN")),
    ],
)
def test_check_finite_names_the_first_operator(open_session, value, words):
    session = open_session(parse(LOGARITHM))
    with raises("not_finite", *words):
        session.run({"x": floats(1, value)}, check_finite=True)
    assert list(session.run({"x": floats(1, 2)}, check_finite=True)) == ["y"]


def test_check_finite_sees_what_a_fused_activation_hides(open_session):
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["product"], "overflow"),
        helper.make_node("Relu", ["product"], ["y"]),
    ]
    x = np.full((4, 8), 1e30, np.float32)
    session = open_session(build(nodes, {"x": Input(x), "w": -x.T}))
    assert not session.run({"x": x})["y"].any()
    with raises("not_finite", "'overflow'"):
        session.run({"x": x}, check_finite=True)


def test_check_finite_names_the_turn_of_a_loop(open_session):
    with raises("not_finite", "'add'", "turn 3"):
        inputs = {"x": floats(1.5e38, 0), "turns": np.array(5)}
        open_session(parse(LOOP)).run(inputs, check_finite=True)


def test_check_finite_allows_a_constant_infinity(open_session):
    nodes = [helper.make_node("Max", ["x", "floor"], ["y"])]
    model = build(nodes, {"x": Input(floats(1)), "floor": floats(-np.inf)})
    assert open_session(model).run({"x": floats(1)}, check_finite=True)["y"] == 1
