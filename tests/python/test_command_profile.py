"""`sanderling profile`, and capture in `sanderling run`."""

import json
import resource
import signal
import subprocess

import numpy as np
import pytest
from onnx.helper import make_node

from analyser_support import (
    SYMBOLS,
    X,
    assert_close,
    doubling_loop,
    hidden_nan,
    perceptron,
    perceptron_tensors,
    slow_model,
)
from command_support import assert_refused, save_model, value
from session_support import accumulator, floats


@pytest.fixture
def model(tmp_path):
    return perceptron(tmp_path / "model.onnx")


def saved(path, array):
    np.save(path, array)
    return path


def json_of(result):
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("\n") == 1
    return json.loads(result.stdout)


def test_json_has_each_step_and_leaves_out_the_warm_up(command, model):
    profile = json_of(command("profile", model, "--json", "--runs", 6, "--warmup", 4))
    assert profile["runs"] == 6
    assert [step["sources"] for step in profile["steps"]] == [
        ["dense1", "shift", "rectify"],
        ["dense2"],
    ]
    for step in profile["steps"]:
        assert step["kernel"]
        assert step["count"] == 6
        assert 0 < step["median_ms"] <= profile["total_ms"]


def test_the_table_has_the_slowest_steps(command, model):
    whole = command("profile", model, "--runs", 2)
    assert whole.returncode == 0
    assert "random values" in whole.stderr
    assert all(name in whole.stdout for name in ["dense1", "shift", "rectify", "dense2"])
    short = command("profile", model, "--runs", 2, "--top", 1).stdout
    assert ("dense1" in short) != ("dense2" in short)


def test_shapes_files_and_model_options_reach_the_run(command, tmp_path):
    model = perceptron(tmp_path / "model.onnx", rows="rows")
    given = saved(tmp_path / "x.npy", X[:3])
    for flags, rows in [(["--shape", "x=7x16"], 7), (["--input", given], 3)]:
        profile = json_of(command("profile", model, "--json", "--runs", 1, *flags))
        assert profile["steps"][-1]["outputs"] == [{"dtype": "float32", "shape": [rows, 8]}]
    flags = ["--json", "--runs", 1, "--warmup", 0, "--no-optimize", "--threads", 1]
    profile = json_of(command("profile", model, *flags))
    assert profile["threads"] == 1
    assert [step["reference"] for step in profile["steps"]] == [True] * 4


def test_trace_page_and_debug_symbols(command, model, tmp_path):
    trace, page, symbols = (tmp_path / name for name in ["trace.json", "page.html", "symbols.json"])
    symbols.write_text(json.dumps(SYMBOLS))
    page.write_text("an older page")
    flags = ["--trace", trace, "--html", page, "--debug-symbols", symbols]
    profile = json_of(command("profile", model, "--json", "--runs", 3, *flags))
    assert profile["steps"][-1]["operators"][0]["debug_symbol"] == "net.py:12"
    spans = [event for event in json.loads(trace.read_text())["traceEvents"] if event["ph"] == "X"]
    assert [span["name"] for span in spans] == ["dense1", "dense2"] * 3
    assert "net.py:12" in page.read_text()
    assert sorted(tmp_path.iterdir()) == sorted([model, trace, page, symbols])


def test_bad_arguments_are_refused_before_the_runs(command, tmp_path):
    model = slow_model(tmp_path / "slow.onnx")
    given, page = saved(tmp_path / "x.npy", X), tmp_path / "page.html"
    for flags, phrase in [
        (["--runs", 0], "--runs is 0"),
        (["--top", "all"], "--top takes a count"),
        (["--html", tmp_path / "missing" / "page.html"], "there is no folder"),
        (["--html", tmp_path], "it is a folder"),
        (["--trace", model], "it is the model"),
        (["--trace", given, "--input", given], "it is an input"),
        (["--trace", page, "--html", page], "both name"),
        (["--debug-symbols", tmp_path / "symbols.json"], "symbols.json"),
    ]:
        assert_refused(command("profile", model, *flags), phrase)


def test_a_page_that_cannot_be_finished_leaves_the_old_one(build, model, tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    page = tmp_path / "page.html"
    page.write_text("an older page")
    arguments = [build / "sanderling", "profile", model, "--runs", "1", "--html", page]
    result = subprocess.run(
        arguments, preexec_fn=limit_files, capture_output=True, text=True, check=False
    )
    assert (result.returncode, result.stdout) == (2, "")
    assert f"cannot write '{page}': File too large" in result.stderr
    assert page.read_text() == "an older page"
    assert sorted(tmp_path.iterdir()) == [model, page]


@pytest.mark.parametrize("flags", [["profile", "--html"], ["run", "--capture", "*", "--output"]])
def test_a_stopped_command_writes_nothing(build, command, tmp_path, flags):
    model = slow_model(tmp_path / "slow.onnx")
    arguments = [*flags, tmp_path / "result", model]
    result = command(*arguments, "--timeout", "300ms")
    assert (result.returncode, result.stdout) == (124, "")
    with subprocess.Popen([build / "sanderling", *arguments], stderr=subprocess.PIPE) as process:
        assert b"random values" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.stderr.read() == b"sanderling: interrupted\n"
    assert process.returncode == 130
    assert list(tmp_path.iterdir()) == [model]


def test_captured_tensors_join_the_outputs_in_the_file(command, model, tmp_path):
    plain, captured = tmp_path / "plain.npz", tmp_path / "captured.npz"
    arguments = ["run", model, "--input", saved(tmp_path / "x.npy", X), "--json"]
    assert "captured" not in json_of(command(*arguments, "--output", plain))
    flags = ["--capture", "sum", "--capture", "rect*", "--output", captured]
    printed = json_of(command(*arguments, *flags))
    assert [output["name"] for output in printed["outputs"]] == ["y"]
    common = {"dtype": "float32", "shape": [4, 32]}
    assert sorted(printed["captured"], key=lambda tensor: tensor["name"]) == [
        {"name": "hidden", "operator": "rectify", "recomputed": False, **common},
        {"name": "sum", "operator": "shift", "recomputed": True, **common},
    ]
    with np.load(captured) as tensors, np.load(plain) as outputs:
        assert sorted(tensors) == ["hidden", "sum", "y"]
        assert tensors["y"].tobytes() == outputs["y"].tobytes()
        for name in tensors:
            assert_close(tensors[name], perceptron_tensors()[name])


def test_outputs_keep_their_signature_names_and_state_changes_once(command, tmp_path):
    model, state, output = (tmp_path / name for name in ["m.tflite", "state", "all.npz"])
    model.write_bytes(accumulator())
    arguments = ["run", model, "--input", saved(tmp_path / "x.npy", floats(1, 2))]
    assert command(*arguments, "--signature", "set", "--save-state", state).returncode == 0
    flags = ["--signature", "add", "--load-state", state, "--save-state", state]
    for total in ([2, 4], [3, 6]):
        result = command(*arguments, *flags, "--capture", "*", "--output", output)
        assert result.returncode == 0, result.stderr
        with np.load(output) as tensors:
            assert tensors["total"].tolist() == total


def test_each_turn_of_a_loop_is_printed(command, tmp_path):
    model = tmp_path / "loop.onnx"
    model.write_bytes(doubling_loop())
    flags = ["--input", f"turns={saved(tmp_path / 'turns.npy', np.int64(2))}"]
    flags += ["--input", f"x={saved(tmp_path / 'x.npy', floats(1, 5))}"]
    printed = command("run", model, *flags, "--capture", "doubled").stdout
    assert [line.split() for line in printed.partition("Captured\n")[2].splitlines()] == [
        ["doubled", "float32[2]", "2", "10"],
        ["doubled#2", "float32[2]", "4", "20"],
    ]


def test_capturing_everything_stays_within_the_memory_limit(command, tmp_path):
    count, shape = 64, [256, 256]  # 16 MiB in all.
    nodes = [make_node("Softmax", [f"x{i}"], [f"x{i + 1}"]) for i in range(count)]
    model = save_model(tmp_path / "m.onnx", nodes, [value("x0", shape)], [value("x64", shape)])
    output = tmp_path / "all.npz"
    result = command("run", model, "--capture", "*", "--memory-limit", "2MiB", "--output", output)
    assert result.returncode == 0, result.stderr
    with np.load(output) as tensors:
        assert list(tensors) == [f"x{i}" for i in range(count + 1)]
        assert_close(tensors["x64"].sum(axis=1), np.ones(256, np.float32))


def test_a_failed_capture_writes_nothing(command, tmp_path):
    model, output = hidden_nan(tmp_path / "nan.onnx"), tmp_path / "out.npz"
    given = saved(tmp_path / "x.npy", floats(1, -1))
    arguments = ["run", model, "--input", given, "--output", output]
    assert_refused(command(*arguments, "--capture", "lag"), "cannot capture 'lag'")
    for flags in ([], ["--capture", "*"]):
        assert_refused(command(*arguments, "--check-finite", *flags), "'logarithm'", "NaN")
    assert sorted(tmp_path.iterdir()) == [model, given]
    saved(given, floats(1, 2))
    assert command(*arguments, "--check-finite").returncode == 0
