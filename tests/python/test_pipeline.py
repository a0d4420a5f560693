"""`sl.Pipeline`, built in code."""

import gc
import itertools
import json
import os
import subprocess
import sys
import threading
import time
import weakref
from pathlib import Path

import numpy as np
import pytest
from onnx import numpy_helper
from onnx.helper import make_node

import sanderling as sl
from analyser_support import FAULTY, FIRST, X, perceptron, perceptron_tensors, slow_model
from command_support import save_model, value
from pipeline_support import save_weights, scaler
from session_support import accumulator, arithmetic, echo, floats, raises
from tflite_models import Builder, Tensor, table


def lone(work, **options):
    """One stage, from x to x."""
    capacity = options.pop("capacity", 0)
    stage = sl.Stage(work, {"x": "x"}, **options)
    return sl.Pipeline({"only": stage}, {"x": ("only", "x")}, capacity=capacity)


def numbered(count):
    return ({"x": floats(number)} for number in range(count))


def test_fan_out_and_fan_in_with_changing_shapes(tmp_path):
    stages = {
        "join": sl.Stage(sl.load(arithmetic()), {"a": ("scale", "y"), "b": ("flip", "x")}),
        "scale": sl.Stage(scaler(tmp_path / "m.onnx", 2, ("n", 2)), {"x": "rows"}, replicas=2),
        "flip": sl.Stage(lambda inputs: {"x": inputs["x"][::-1]}, {"x": "rows"}, replicas=3),
    }
    outputs = {"sum": ("join", "sum"), "plus": ("scale", "z"), "same": "rows"}
    items = [np.arange(2 * rows, dtype=np.float32).reshape(rows, 2) for rows in [3, 1, 0, 7] * 9]
    with sl.Pipeline(stages, outputs) as pipeline:
        for x, result in zip(items, pipeline.map({"rows": x} for x in items), strict=True):
            assert list(result) == list(outputs)
            np.testing.assert_array_equal(list(result.values()), [2 * x + x[::-1], x + 2, x])
        port = pipeline.inputs["rows"]
        assert (port.endpoints, port.info.shape) == ((("scale", "x"), ("flip", "x")), (-1, 2))
        assert pipeline.outputs["same"].endpoints == ((None, "rows"),)
        assert [each.count for each in pipeline.statistics().stages.values()] == [36] * 3


def test_one_output_may_feed_two_inputs_of_a_stage():
    stages = {"both": sl.Stage(sl.load(arithmetic()), {"a": "x", "b": "x"})}
    with sl.Pipeline(stages, {"square": ("both", "product")}) as pipeline:
        assert pipeline.submit({"x": floats([2, 3])}).result()["square"].tolist() == [[4, 9]]


def test_a_stateful_stage_sees_items_in_order():
    def jitter(inputs):
        time.sleep(0.002 * (inputs.item % 3))
        return {"x": np.repeat(inputs["x"], 2)}

    model = sl.load(accumulator())
    stages = {
        "jitter": sl.Stage(jitter, {"x": "x"}, replicas=3),
        "count": sl.Stage(make_counter(), {"x": ("jitter", "x")}),
    }
    with sl.Pipeline(stages, {"total": ("count", "total")}) as pipeline:
        totals = [result["total"][0] for result in pipeline.map(numbered(20))]
    assert totals == list(itertools.accumulate(range(20)))
    with raises("invalid_argument", "stage 'only'", "'total'", "2 replicas"):
        lone(model, signature="add", replicas=2)


def make_counter():
    """total += step * x, from zero."""
    pair, main = floats(0, 0), Builder()
    start = main.add_subgraph()
    start.add_operator("ASSIGN_VARIABLE", [start.add_variable("sum"), start.add_tensor(pair)], [])
    main.add_operator("CALL_ONCE", [], [], table("CallOnceOptions", initSubgraphIndex=start.index))
    x, total = main.add_tensor(Tensor(pair, is_input=True)), main.add_variable("sum")
    step = main.add_tensor(Tensor(pair + 1, fields={"name": "step"}))
    (scaled,) = main.add_operator("MUL", [x, step], [pair])
    (old,) = main.add_operator("READ_VARIABLE", [total], [pair])
    (new,) = main.add_operator("ADD", [old, scaled], [pair])
    main.add_operator("ASSIGN_VARIABLE", [total, new], [])
    main.add_signature("serving_default", {"x": x}, {"total": new})
    return sl.load(main.finish())


def test_a_failure_names_its_stage_and_item_and_spares_the_rest():
    def picky(inputs):
        return {"x": floats(1 / (inputs.item - 2))}

    with lone(picky) as pipeline:
        results = list(pipeline.map([*numbered(4), {"y": X}], return_exceptions=True))
        assert [each["x"][0] for each in (*results[:2], results[3])] == [-0.5, -1, 1]
        assert "stage 'only' failed on item 2: ZeroDivisionError" in str(results[2])
        assert isinstance(results[2].__cause__, ZeroDivisionError)
        assert (results[2].code, results[4].code) == ("operator_failed", "unknown_name")
    with lone(picky) as pipeline:
        stream = pipeline.map(numbered(9))
        assert len([next(stream), next(stream)]) == 2
        with raises("operator_failed", "item 2"):
            next(stream)


@pytest.mark.parametrize(
    ("function", "phrase"),
    [
        (lambda inputs: {}, "no output named 'x'"),
        (lambda inputs: [1], "must give a mapping"),
        (lambda inputs: {"x": [1]}, "must be a NumPy array"),
        (lambda inputs: inputs["x"].fill(0), "read-only"),
    ],
)
def test_a_function_that_misbehaves_fails_its_item(function, phrase):
    with lone(function) as pipeline:
        assert phrase in str(pipeline.submit({"x": floats(1)}).exception())


def test_map_gives_the_earlier_results_before_a_failure_of_its_source():
    def source():
        yield from ({"x": floats(number)} for number in range(3))
        has_failed.set()
        raise OSError("unplugged")

    has_failed, seen = threading.Event(), []
    pipeline = lone(lambda inputs: has_failed.wait() and inputs)
    with pytest.raises(OSError, match="unplugged"):
        seen.extend(result["x"].item() for result in pipeline.map(source()))
    assert seen == [0, 1, 2]


def test_a_token_ends_a_map_that_returns_exceptions():
    token = sl.CancelToken()
    token.cancel()
    with lone(dict) as pipeline, pytest.raises(sl.Cancelled):
        list(pipeline.map([{"x": floats(1)}], cancel=token, return_exceptions=True))


def test_a_replica_keeps_its_thread_local_values():
    local = threading.local()

    def count(_):
        local.count = getattr(local, "count", 0) + 1
        return {"x": floats(local.count)}

    with lone(count) as pipeline:
        assert [each["x"] for each in pipeline.map([{"x": floats(0)}] * 3)] == [1, 2, 3]


def test_a_forked_process_is_refused_and_exits():
    script = """
import os, sys, sanderling as sl
pipeline = sl.Pipeline({"only": sl.Stage(lambda _: {}, {"x": "x"})}, {})
future = pipeline.submit({"x": "a"})
future.result()
if os.fork():
    sys.exit(os.wait()[1])
for call in (future.result, lambda: pipeline.submit({"x": "a"})):
    try:
        call()
    except sl.Error as error:
        print("fork" in str(error))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (result.returncode, result.stdout.split()) == (0, [b"True", b"True"])


def test_a_function_that_exits_ends_the_caller_and_not_its_thread():
    with lone(lambda inputs: sys.exit(3)) as pipeline:
        for inputs in numbered(2):
            with pytest.raises(SystemExit):
                pipeline.submit(inputs).result()


def test_arrays_move_without_copies_unless_they_could_change():
    addresses, reused = [], np.zeros(1 << 16, np.float32)

    def fresh(_):
        x = np.ones(1 << 16, np.float32)
        addresses.append(x.ctypes.data)
        return {"x": x}

    def reuse(inputs):
        reused[:] = inputs.item
        return {"x": reused}

    stages = {"a": sl.Stage(fresh), "b": sl.Stage(lambda inputs: inputs, {"x": ("a", "x")})}
    with sl.Pipeline(stages, {"x": ("b", "x")}) as pipeline:
        assert [pipeline.submit({}).result()["x"].ctypes.data] == addresses
    with lone(reuse) as pipeline:
        assert [each["x"][0] for each in list(pipeline.map(numbered(3)))] == [0, 1, 2]


def test_strings_pass_through():
    stages = {"echo": sl.Stage(sl.load(echo(object, [1])), {"x": "x"})}
    stages["shout"] = sl.Stage(lambda inputs: {"y": inputs["y"][0].upper()}, {"y": ("echo", "y")})
    with sl.Pipeline(stages, {"y": ("shout", "y")}) as pipeline:
        assert pipeline.submit({"x": "été"}).result()["y"] == "ÉTÉ"


def test_a_full_pipeline_pushes_back():
    gate = threading.Event()
    with lone(lambda inputs: gate.wait(60) and inputs, capacity=2) as pipeline:
        futures = [pipeline.submit(each) for each in numbered(2)]
        with raises("deadline_exceeded", "no room"):
            pipeline.submit({"x": floats(2)}, timeout=0.01)
        with pytest.raises(TimeoutError):
            futures[0].result(0.01)
        assert not futures[0].done()
        gate.set()
        read = []
        stream = pipeline.map(read.append(each) or each for each in numbered(100))
        next(stream)
        assert len(read) <= 2
    assert [future.result()["x"][0] for future in futures] == [0, 1]


def test_pushed_results_are_polled_in_order():
    with lone(lambda inputs: inputs, replicas=2) as pipeline:
        assert pipeline.poll() is None
        assert [pipeline.push(each) for each in numbered(3)] == [0, 1, 2]
        assert pipeline.next().item == 0
        pipeline.drain()
        assert [each.result()["x"][0] for each in iter(pipeline.poll, None)] == [1, 2]
    assert pipeline.next() is None
    with lone(lambda inputs: inputs) as pipeline, raises("invalid_argument", "push()"):
        pipeline.submit({"x": X})
        pipeline.poll()


def test_an_item_is_stopped_inside_a_model_or_while_it_waits(tmp_path):
    model = sl.load(slow_model(tmp_path / "slow.onnx"))
    signature, token = model.signature(), sl.CancelToken()
    inputs = {info.name: np.zeros(info.example_shape, info.dtype) for info in signature.inputs}
    stage = sl.Stage(model, {name: name for name in inputs})
    with sl.Pipeline({"slow": stage}, {"y": ("slow", signature.outputs[0].name)}) as pipeline:
        running, late = pipeline.submit(inputs), pipeline.submit(inputs, timeout=0.01)
        by_token = pipeline.submit(inputs, cancel=token)
        with raises("deadline_exceeded", "item 1", "stage 'slow'"):
            late.result()
        assert (running.done(), running.cancel(), running.cancel()) == (False, True, False)
        threading.Timer(0.05, token.cancel).start()
        assert isinstance(by_token.exception(), sl.Cancelled)
        pipeline.drain(timeout=30)


def test_closing_cancels_and_never_hangs():
    entered, gate = threading.Event(), threading.Event()
    pipeline = lone(lambda inputs: entered.set() or gate.wait(60) and inputs)  # noqa: RUF021
    futures = [pipeline.submit(each) for each in numbered(3)]
    assert entered.wait(60)
    assert not pipeline.close(patience=0.01)
    assert all("closed" in str(future.exception(0)) for future in futures)
    with raises("closed"):
        pipeline.submit({"x": X})
    gate.set()


def test_a_function_sees_that_its_item_is_cancelled_and_may_close_the_pipeline():
    def wait(inputs):
        pipeline.close()
        return inputs if inputs.cancelled() else {}

    pipeline = lone(wait)
    assert pipeline.submit({"x": X}).exception().code == "cancelled"


def test_draining_waits_neither_for_a_stopped_item_nor_for_itself():
    gate = threading.Event()
    pipeline = lone(lambda inputs: gate.wait(60))
    pipeline.submit({"x": X}, timeout=0.02)
    pipeline.drain(timeout=30)
    gate.set()
    circular = lone(lambda inputs: circular.drain())
    assert "its own pipeline" in str(circular.submit({"x": X}).exception(30))


def test_a_pipeline_that_refers_to_itself_is_collected():
    class Owner:
        def __init__(self):
            self.pipeline = lone(self.work)

        def work(self, inputs):
            return inputs

    owner = weakref.ref(Owner())
    gc.collect()
    assert owner() is None
    assert lone(lambda inputs: inputs).submit({"x": floats(5)}).result()["x"] == 5


def test_the_interpreter_exits_while_items_flow():
    script = """
import time, numpy as np, sanderling as sl
pipeline = sl.Pipeline({"s": sl.Stage(lambda inputs: time.sleep(0.05), {"x": "x"})}, {})
futures = [pipeline.submit({"x": np.zeros(1)}) for _ in range(4)]
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, b"")


def test_each_item_sees_one_set_of_weights_in_every_stage(tmp_path):
    path = scaler(tmp_path / "m.onnx", 1)
    stages = {"a": sl.Stage(path, {"x": "x"}), "b": sl.Stage(path, {"x": ("a", "y")}, replicas=2)}
    groups = {"gains": ["a", "b"]}
    with sl.Pipeline(stages, {"y": ("b", "y")}, parameter_groups=groups) as pipeline:

        def change():
            for gain in range(2, 30):
                pipeline.set_parameters("gains", {"gain": floats(gain)})

        changer = threading.Thread(target=change)
        changer.start()
        items = itertools.takewhile(
            lambda _: changer.is_alive(), itertools.repeat({"x": floats(1)})
        )
        seen = [result["y"][0] for result in pipeline.map(items)]
        assert seen == sorted(seen)
        assert set(seen) <= {gain * gain for gain in range(1, 30)}
        for group, weights, code in [
            ("gainz", {}, "unknown_name"),
            ("gains", {"gian": floats(1)}, "unknown_name"),
            ("gains", {"gain": floats(1, 2)}, "wrong_shape"),
            ("gains", {"gain": np.ones(1)}, "wrong_type"),
        ]:
            with raises(code, "gain"):
                pipeline.set_parameters(group, weights)
        assert pipeline.submit({"x": floats(1)}).result()["y"] == 29 * 29


def test_packed_weights_follow_and_changes_add_up(tmp_path):
    weights = save_weights(tmp_path / "w.safetensors", second=FAULTY)
    model = sl.load(perceptron(tmp_path / "m.onnx"), cache_folder=tmp_path / "cache")
    stages = {"net": sl.Stage(model, {"x": "x"}, weights=weights)}
    with sl.Pipeline(stages, {"y": ("net", "y")}, parameter_groups={"all": ["net"]}) as pipeline:
        before = pipeline.submit({"x": X})
        pipeline.set_parameters("all", {"first": -FIRST})
        for future, x in [(before, X), (pipeline.submit({"x": X}), -X)]:
            expected = perceptron_tensors(x, FAULTY)["y"]
            np.testing.assert_allclose(future.result()["y"], expected, atol=1e-4)


def test_constant_nodes_and_folded_normalisation_follow(tmp_path):
    kernel = numpy_helper.from_array(np.ones((1, 1, 1, 1), np.float32))
    nodes = [
        make_node("Constant", [], ["kernel"], value=kernel),
        make_node("Conv", ["x", "kernel"], ["c"]),
        make_node("BatchNormalization", ["c", "scale", "bias", "mean", "var"], ["y"], epsilon=0.0),
    ]
    stored = {"scale": floats(1), "bias": floats(0), "mean": floats(0), "var": floats(1)}
    x, y = (value(name, [1, 1, 1, 2]) for name in "xy")
    stages = {"m": sl.Stage(save_model(tmp_path / "m.onnx", nodes, [x], [y], stored), {"x": "x"})}
    with sl.Pipeline(stages, {"y": ("m", "y")}, parameter_groups={"all": ["m"]}) as pipeline:
        weights = {"kernel": floats(6).reshape(1, 1, 1, 1), "mean": floats(2), "var": floats(4)}
        pipeline.set_parameters("all", weights)
        result = pipeline.submit({"x": floats(1, 2).reshape(1, 1, 1, 2)}).result()
    assert result["y"].ravel().tolist() == [2, 5]


def test_state_outlasts_a_change_of_weights():
    stages = {"count": sl.Stage(make_counter(), {"x": "x"})}
    groups = {"step": ["count"]}
    with sl.Pipeline(stages, {"t": ("count", "total")}, parameter_groups=groups) as pipeline:
        pipeline.submit({"x": floats(1, 2)})
        pipeline.set_parameters("step", {"step": floats(10, 10)})
        assert pipeline.submit({"x": floats(1, 2)}).result()["t"].tolist() == [11, 22]


def test_stages_share_the_processors_and_keep_to_their_affinity(tmp_path):
    path, processors = scaler(tmp_path / "m.onnx", 2), sorted(os.sched_getaffinity(0))
    stages = {name: sl.Stage(path, {"x": "x"}) for name in "ab"}
    stages["where"] = sl.Stage(
        lambda _: {"set": np.array(list(os.sched_getaffinity(0)))}, affinity=processors[-1:]
    )
    with sl.Pipeline(stages, {"set": ("where", "set")}) as pipeline:
        assert pipeline.submit({"x": floats(1)}).result()["set"].tolist() == processors[-1:]
        assert pipeline.statistics().stages["a"].threads == max(1, sl.load(path).threads // 2)
    pinned = {"a": sl.Stage(path, {"x": "x"}, affinity=processors)}
    with sl.Pipeline(pinned, {"y": ("a", "y")}) as pipeline:
        assert (pipeline.submit({"x": np.ones(1 << 20, np.float32)}).result()["y"] == 2).all()


def test_statistics_name_the_bottleneck_and_the_trace_has_a_track_for_each_replica():
    stages = {
        "quick": sl.Stage(lambda inputs: inputs, {"x": "x"}),
        '"slow"': sl.Stage(lambda inputs: time.sleep(0.02), {"x": ("quick", "x")}, replicas=2),
    }
    with sl.Pipeline(stages, {}, trace=True) as pipeline:
        list(pipeline.map(numbered(6)))
    statistics = pipeline.statistics()
    assert (statistics.completed, statistics.bottleneck) == (6, '"slow"')
    assert statistics.stages['"slow"'].mean_ms >= 20
    assert "bottleneck" in str(statistics)
    events = json.loads(pipeline.to_trace())["traceEvents"]
    assert sum(event["ph"] == "X" for event in events) == 12
    assert sum(event["name"] == "thread_name" for event in events) == 3


def test_mistakes_are_refused_at_once(tmp_path):
    floats_in = scaler(tmp_path / "f.onnx", 2, (3,))
    first = sl.Stage(floats_in, {"x": "x"})

    def after(path, source=("a", "y"), **options):
        return {"a": first, "b": sl.Stage(path, {"x": source}, **options)}

    for stages, code, *words in [
        ({}, "invalid_argument", "needs a stage"),
        ({"a": "f.onnx"}, "invalid_argument", "must be a Stage"),
        ({"a": sl.Stage(floats_in)}, "missing_input", "input 'x' of stage 'a'"),
        ({"a": sl.Stage(floats_in, {"q": "x"})}, "unknown_name", "input 'q' of stage 'a'"),
        (after(floats_in, ("c", "y")), "unknown_name", "no stage 'c'"),
        (after(floats_in, ("a", "w")), "unknown_name", "stage 'b'", "'w'", "'y', 'z'"),
        (after(floats_in, ("b", "y")), "invalid_argument", "cycle: 'b' feeds 'b'"),
        (after(floats_in, 3), "invalid_argument", "a source must be"),
        (after(scaler(tmp_path / "i.onnx", 2, (3,), np.int32)), "wrong_type", "int32", "'y'"),
        (after(scaler(tmp_path / "s.onnx", 2, (4,))), "wrong_shape", "[4]", "[3]"),
        (after(tmp_path / "s.onnx", "x"), "wrong_shape", "another stage takes 'x'"),
        (after(floats_in, device="tpu"), "invalid_argument", "stage 'b'", "'tpu'"),
        (after(floats_in, affinity=[4096]), "invalid_argument", "processor 4096"),
        (after(floats_in, replicas=0), "invalid_argument", "replicas"),
        (after(floats_in, replicas=2000), "limit_exceeded", "1024"),
        (after(floats_in, outputs=["w"]), "unknown_name", "stage 'b'", "'w'"),
        (after(tmp_path / "gone.onnx"), "file_access", "stage 'b'", "gone.onnx"),
        (after(len, precision="bf16"), "invalid_argument", "model file"),
    ]:
        with raises(code, *words):
            sl.Pipeline(stages, {})
    with sl.Pipeline({"a": first}, {}) as pipeline:
        for inputs, code in [({}, "missing_input"), ({"x": floats(1)}, "wrong_shape")]:
            with raises(code, "'x'"):
                pipeline.submit(inputs)


def test_differently_quantised_tensors_do_not_connect(corpus):
    model = sl.load(corpus / "tflite/mlperf_ad_int8.tflite")
    (x,), (y,) = model.signature().inputs, model.signature().outputs
    stages = {"a": sl.Stage(model, {x.name: "x"}), "b": sl.Stage(model, {x.name: ("a", y.name)})}
    with raises("wrong_type", "with scale"):
        sl.Pipeline(stages, {})


def test_the_example_finds_faces(corpus):
    script = Path(__file__).parents[2] / "examples/python/faces.py"
    files = ["onnx/ultraface_rfb_320.onnx", "onnx/yunet_n_dynamic.onnx"]
    files += ["images/astronaut.png", "images/coffee.png", "images/grace_hopper.bmp"]
    command = [sys.executable, script, *(corpus / name for name in files)]
    lines = subprocess.check_output(command, text=True).splitlines()
    assert [line[-7:] for line in lines if "found" in line] == ["1 found", "0 found", "1 found"]
    for line in (lines[1], lines[4]):
        box, points = (np.array(json.loads(part)) for part in line.split(":"))
        assert ((box[:2] < points) & (points < box[2:])).all()
        # The eyes are above the nose, and that is above the corners of the mouth.
        assert points[:2, 1].max() < points[2, 1] < points[3:, 1].min()
