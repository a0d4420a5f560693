"""Profiling and capture from Python."""

import dataclasses
import json
import threading
import time

import numpy as np
import pytest

import sanderling as sl
from analyser_support import (
    SYMBOLS,
    X,
    assert_close,
    doubling_loop,
    hidden_nan,
    perceptron,
    perceptron_tensors,
)
from session_support import accumulator, custom, floats, powers, raises

OPERATORS = {"dense1": "MatMul", "shift": "Add", "rectify": "Relu", "dense2": "MatMul"}


@pytest.fixture
def session(tmp_path):
    return sl.load(perceptron(tmp_path / "perceptron.onnx")).session()


@pytest.fixture(params=["session", "runner"])
def run(request, session):
    """Each way to run takes the same options."""
    call = session.run if request.param == "session" else session.runner().invoke
    return lambda **options: call({"x": X}, **options)


class Recorder(sl.EventSink):
    def __init__(self):
        super().__init__()
        self.steps, self.runs, self.tensors = [], [], []

    def on_step(self, event):
        self.steps.append(event)

    def on_run(self, event):
        self.runs.append(event)

    def on_tensor(self, event):
        self.tensors.append(event)


@pytest.mark.parametrize("profile", [False, True])
@pytest.mark.parametrize("capture", [[], ["hidden"]])
def test_a_run_chooses_profiling_capture_both_or_neither(session, run, profile, capture):
    expected = run()["y"].tobytes()
    results = run(profile=profile, capture=capture)
    assert list(results) == ["y", *capture]
    assert results["y"].tobytes() == expected
    assert session.profile().runs == profile


def test_profiling_starts_stops_and_resets_on_a_live_session(session, run):
    def counts_after(runs):
        for _ in range(runs):
            run()
        profile = session.profile()
        assert {step.count for step in profile.steps} <= {profile.runs}
        return profile.runs

    assert counts_after(2) == 0
    session.start_profiling()
    assert counts_after(2) == 2
    earlier = session.profile()
    session.reset_profile()
    assert session.profile().steps == ()
    assert counts_after(3) == 3
    session.stop_profiling()
    assert counts_after(1) == 3
    assert {step.count for step in earlier.steps} == {2}


def test_a_profile_has_the_original_names_fused_operators_included(session):
    for _ in range(7):
        session.run({"x": X}, profile=True)
    profile = session.profile()
    assert (profile.model, profile.runs) == ("perceptron.onnx", 7)
    sources = [source for step in profile.steps for source in step.info.sources]
    assert {source.name: source.type for source in sources} == OPERATORS
    assert all(source.path.endswith(source.name) for source in sources)
    assert len(profile.steps) < len(OPERATORS)
    for timing in [profile.total, *(step.timing for step in profile.steps)]:
        assert 0 < timing.min_ms <= timing.p10_ms <= timing.median_ms
        assert timing.median_ms <= timing.p90_ms <= timing.max_ms
    assert sum(step.share for step in profile.steps) == pytest.approx(1)
    assert sum(step.estimated_share for step in profile.steps) == pytest.approx(1)
    assert [(total.name, total.steps) for total in profile.by_type] == [("MatMul", 2)]
    assert {entry.step for entry in profile.timeline} == set(range(len(profile.steps)))
    assert {entry.run for entry in profile.timeline} == set(range(7))

    last = profile.steps[-1].info
    assert (last.device, last.supported_devices) == ("cpu", ("cpu",))
    assert last.inputs[0] == (np.float32, (4, 32))
    assert last.outputs == (sl.TensorType(np.dtype(np.float32), (4, 8)),)
    assert (last.flops, last.bytes) == (2 * 4 * 32 * 8, 4 * (4 * 32 + 32 * 8 + 4 * 8))


def test_a_profile_is_read_only_and_has_every_report(session):
    session.run({"x": X}, profile=True)
    profile = session.profile()
    for owner, name in [(profile, "runs"), (profile, "steps"), (profile.steps[0], "count")]:
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(owner, name, 0)
    printed = json.loads(profile.to_json())
    assert printed["total_ms"] == profile.total.median_ms
    for step, entry in zip(profile.steps, printed["steps"], strict=True):
        assert dataclasses.asdict(step.timing).items() <= entry.items()
        assert entry["sources"] == [source.name for source in step.info.sources]
    spans = [event for event in json.loads(profile.to_trace())["traceEvents"] if event["ph"] == "X"]
    assert len(spans) == len(profile.timeline)
    assert all(name in str(profile) and name in profile.to_html() for name in OPERATORS)
    assert ("dense1" in profile.to_table(1)) != ("dense2" in profile.to_table(1))
    with raises("invalid_argument", "rows"):
        profile.to_table(-1)


def test_a_sink_takes_the_events(session, run):
    sink = Recorder()
    start = time.monotonic()
    results = run(profile=True, capture=["*"], sink=sink)
    end = time.monotonic()
    assert list(results) == ["y"]
    [whole] = sink.runs
    assert whole.signature == "serving_default"
    assert [event.step for event in sink.steps] == [step.info for step in session.profile().steps]
    for event in [whole, *sink.steps, *sink.steps[0].threads]:
        assert start <= event.begin <= event.begin + event.duration <= end

    session.run({"x": -X}, capture=["*"])  # A later run changes nothing that was kept.
    tensors = {event.name: event for event in sink.tensors}
    assert tensors.keys() == perceptron_tensors().keys()
    for name, expected in perceptron_tensors().items():
        assert_close(tensors[name].tensor, expected)
    assert (tensors["x"].source, tensors["sum"].source.name) == (None, "shift")
    assert (tensors["sum"].recomputed, tensors["hidden"].recomputed) == (True, False)


def test_a_sink_without_on_tensor_leaves_the_tensors_among_the_results(run):
    events = []
    results = run(profile=True, capture="rect*", sink=sl.EventSink(on_run=events.append))
    assert (list(results), len(events)) == (["y", "hidden"], 1)
    assert_close(results["hidden"], perceptron_tensors()["hidden"])


def test_a_captured_tensor_keeps_its_quantization(corpus):
    model = sl.load(corpus / "tflite/mlperf_ic_int8.tflite")
    [image] = model.signature().inputs
    sink = Recorder()
    model.session().run(
        {image.name: np.zeros(image.example_shape, np.int8)}, capture=["*"], sink=sink
    )
    assert sink.tensors[0].quantization == image.quantization
    assert {event.tensor.dtype for event in sink.tensors} == {np.dtype(np.int8)}


def test_capture_inside_a_loop():
    session = sl.load(doubling_loop()).session()
    inputs = {"turns": np.int64(3), "x": floats(1, 5)}
    results = session.run(inputs, capture=["doubled"], profile=True)
    assert {name: array[1] for name, array in results.items()} == {
        "y": 40,
        "doubled": 10,
        "doubled#2": 20,
        "doubled#3": 40,
    }
    assert max(step.count for step in session.profile().steps) == 3


def test_capture_streams_to_a_file_beyond_its_limit(run, tmp_path):
    with raises("memory_limit", "capture_limit"):
        run(capture=["*"], capture_limit=600)
    path = tmp_path / "tensors.npz"
    assert list(run(capture=["sum", "hidden"], capture_limit=600, capture_file=path)) == ["y"]
    with np.load(path) as saved:
        assert sorted(saved) == ["hidden", "sum", "y"]
        for name in saved:
            assert_close(saved[name], perceptron_tensors()[name])


def test_check_finite_names_the_first_operator(tmp_path):
    session = sl.load(hidden_nan(tmp_path / "nan.onnx")).session()
    assert list(session.run({"x": floats(1, 2)}, check_finite=True)) == ["y"]
    with raises(sl.ErrorCode.NOT_FINITE, "'logarithm'", "NaN"):
        session.run({"x": floats(1, -1)}, check_finite=True)
    assert session.run({"x": floats(1, -1)})["y"].tolist() == [False, True]


def test_capture_repeats_no_change_of_state():
    session = sl.load(accumulator()).session()
    session.run({"x": floats(1, 2)}, signature="set")
    session.run({"x": floats(10, 10)}, signature="add", capture=["*"], profile=True)
    assert session.read_variable("total").tolist() == [11, 12]


@pytest.mark.parametrize("method", ["on_step", "on_run", "on_tensor"])
def test_an_error_in_one_part_fails_the_whole_run(tmp_path, method):
    def refuse(event):
        raise LookupError(method)

    session = sl.load(accumulator()).session()
    session.run({"x": floats(1, 2)}, signature="set")
    options = {"capture": ["*"], "capture_file": tmp_path / "tensors.npz", "profile": True}
    with pytest.raises(LookupError, match=method):
        session.run(
            {"x": floats(10, 10)}, signature="add", sink=sl.EventSink(**{method: refuse}), **options
        )
    assert session.read_variable("total").tolist() == [1, 2]
    assert (session.profile().runs, list(tmp_path.iterdir())) == (0, [])
    assert session.run({"x": floats(1, 1)}, signature="add")["total"].tolist() == [2, 3]


def test_a_failed_run_gives_no_times():
    session, sink = sl.load(powers()).session(), Recorder()
    session.start_profiling()
    with pytest.raises(sl.DeadlineExceeded):
        session.run({"p0": np.zeros((2048, 2048), np.float32)}, timeout=0.2, sink=sink)
    assert (sink.steps, sink.runs, session.profile().runs) == ([], [], 0)
    assert session.profile().steps == ()
    session.run({"p0": np.zeros((2, 2), np.float32)})
    assert {step.count for step in session.profile().steps} == {1}


def test_another_thread_reads_the_profile_during_a_run():
    entered, may_finish = threading.Event(), threading.Event()

    def wait(call):
        entered.set()
        assert may_finish.wait(60)
        return call.inputs[0]

    operator = sl.CustomOperator(shape_rule=lambda node, inputs: inputs, run=wait)
    session = sl.load(custom(), custom_operators={"my.Operator": operator}).session()
    session.start_profiling()
    thread = threading.Thread(target=session.run, args=[{"x": floats(1)}])
    thread.start()
    assert entered.wait(60)
    session.reset_profile()
    during = session.profile()
    may_finish.set()
    thread.join()
    assert (during.runs, session.profile().runs) == (0, 1)


def test_debug_symbols_come_from_a_side_file(tmp_path):
    model, symbols = perceptron(tmp_path / "model.onnx"), tmp_path / "symbols.json"
    with raises("file_access", "symbols.json"):
        sl.load(model, debug_symbols=symbols)
    symbols.write_text(json.dumps(SYMBOLS))
    session = sl.load(model, debug_symbols=symbols).session()
    session.run({"x": X}, profile=True)
    profile = session.profile()
    source = profile.steps[-1].info.sources[0]
    assert (source.debug_symbol, source.module) == ("net.py:12", "head.linear")
    assert {"head", "head.linear"} <= {total.name for total in profile.by_module}


@pytest.mark.parametrize(
    ("options", "code", "phrase"),
    [
        ({"capture": ["hiden"]}, "unknown_name", "'hiden'"),
        ({"capture": [3]}, "invalid_argument", "capture must be"),
        ({"capture_file": "tensors.npz"}, "invalid_argument", "needs capture"),
        ({"capture": ["*"], "capture_file": "no/such/folder.npz"}, "file_access", "folder.npz"),
        ({"capture_limit": "1GB"}, "invalid_argument", "capture_limit must be"),
        ({"check_finite": "yes"}, "invalid_argument", "check_finite must be"),
        ({"profile": None}, "invalid_argument", "profile must be"),
        ({"sink": print}, "invalid_argument", "on_step, on_run or on_tensor"),
        ({"sink": sl.EventSink(on_step=3)}, "invalid_argument", "on_step must be"),
    ],
)
def test_bad_options(run, options, code, phrase):
    with raises(code, phrase):
        run(**options)
    assert_close(run(sink=None, profile=True)["y"], perceptron_tensors()["y"])
