"""`sanderling run` and `sanderling bench`."""

import json

import numpy as np
import pytest
from onnx.helper import make_node

from command_support import assert_refused, mirror_model, save_model, value

A = np.array([[1, 2, 3], [4, 5, 6]], np.float32)
B = np.array([10, 20, 30], np.float32)
BOTH = ("--input", "a=a.npy", "--input", "b:0=b=1.npy")


@pytest.fixture
def run(command, tmp_path):
    """Runs a subcommand in a folder that holds a model of two inputs, and values for them."""
    nodes = [
        make_node("Add", ["a", "b:0"], ["sum"]),
        make_node("Mul", ["a", "b:0"], ["out/product"]),
    ]
    inputs = [value("a", ["n", 3]), value("b:0", [3])]
    outputs = [value("sum", ["n", 3]), value("out/product", ["n", 3])]
    save_model(tmp_path / "model.onnx", nodes, inputs, outputs)
    np.save(tmp_path / "a.npy", A)
    np.save(tmp_path / "b=1.npy", B)
    return lambda subcommand, *flags: command(subcommand, *flags, "model.onnx", cwd=tmp_path)


def test_npy_in_and_npz_out(run, tmp_path):
    result = run("run", "--output", "out.npz", *BOTH)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.split()[:8] == ["sum", "float32[2,3]", "11", "22", "33", "14", "25", "36"]
    with np.load(tmp_path / "out.npz") as outputs:
        assert list(outputs) == ["sum", "out/product"]
        np.testing.assert_array_equal(outputs["sum"], A + B, strict=True)
        np.testing.assert_array_equal(outputs["out/product"], A * B, strict=True)


def test_run_as_json(run):
    report = json.loads(run("run", "--shape", "a=7x3", "--json").stdout)
    assert report["outputs"][0] == {"name": "sum", "dtype": "float32", "shape": [7, 3]}
    assert report["run_ms"] > 0


def test_a_sole_input_needs_no_name(command, tmp_path):
    np.save(tmp_path / "b.npy", B)
    result = command("run", mirror_model(tmp_path, [3]), "--input", tmp_path / "b.npy")
    assert result.stdout.split() == ["y", "float32[1,3]", "10", "20", "30"]


def random_input(command, folder, dtype):
    result = command("run", mirror_model(folder, [20000], dtype), "--output", folder / "out.npz")
    assert "notice: no input was given" in result.stderr
    with np.load(folder / "out.npz") as outputs:
        return outputs["y"]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_random_floats_are_seeded_and_uniform_below_one(command, tmp_path, dtype):
    values = random_input(command, tmp_path, dtype)
    assert (values == random_input(command, tmp_path, dtype)).all()
    assert 0 <= values.min() < values.max() < 1
    # Each tenth expects 2000, with a deviation of 42.
    counts, _ = np.histogram(values.astype(np.float64), 10, (0, 1))
    assert np.abs(counts - 2000).max() < 200


@pytest.mark.parametrize(
    ("dtype", "low", "high"), [(np.int8, -128, 127), (np.uint8, 0, 255), (np.int64, 0, 1)]
)
def test_random_integers(command, tmp_path, dtype, low, high):
    values = random_input(command, tmp_path, dtype)
    assert (values.min(), values.max()) == (low, high)


@pytest.mark.parametrize("subcommand", ["run", "bench"])
@pytest.mark.parametrize(
    ("flags", "phrases"),
    [
        (("--input", "c=a.npy"), ["no input named 'c'", "'a', 'b:0'"]),
        (("--input", "a.npy"), ["input's name"]),
        (("--input", "a=a.npy"), ["'b:0'", "not given"]),
        (("--input", "a=a.npy", *BOTH), ["twice"]),
        (("--input", "a=a.npy", "--input", "b:0=a.npy"), ["'b:0' has shape", "[3]"]),
        (("--shape", "c=2x3"), ["no input named 'c'"]),
        (("--shape", "a=2x4"), ["'a' has shape"]),
        (("--shape", "a=2by3"), ["--shape takes"]),
        (("--shape", "a=-1x3"), ["--shape takes"]),
        (("--shape", "a=99999999999999x3"), ["99999999999999"]),
        (("--shape", "a=2x3", *BOTH), ["its own shape"]),
    ],
)
def test_wrong_names_and_shapes(run, subcommand, flags, phrases):
    assert_refused(run(subcommand, *flags), *phrases)


def test_bad_input_files_leave_an_earlier_output_alone(run, tmp_path):
    path, output = tmp_path / "a.npy", tmp_path / "out.npz"
    output.write_bytes(b"earlier")
    whole = path.read_bytes()
    for data in (b"", whole[:30], whole[:-1], b"1,2,3\n4,5,6\n"):
        path.write_bytes(data)
        assert_refused(run("run", *BOTH, "--output", output), "a.npy")
    np.save(path, A.astype(np.float64))
    assert_refused(run("run", *BOTH, "--output", output), "'a' is float64", "takes float32")
    path.unlink()
    assert_refused(run("run", *BOTH, "--output", output), "a.npy", "No such file")
    assert output.read_bytes() == b"earlier"


@pytest.mark.parametrize(
    ("output", "phrase"),
    [("absent/out.npz", "no folder"), (".", "is a folder"), ("./model.onnx", "is the model")],
)
def test_bad_output_paths(run, output, phrase):
    assert_refused(run("run", "--output", output), phrase)


@pytest.mark.parametrize("shape", ["64x3", "64X3", "64,3", "[64, 3]"])
def test_bench_as_json(run, shape):
    result = run("bench", "--shape", f"a={shape}", "--runs", 7, "--threads", 1, "--json")
    assert "'a' float32[64,3]" in result.stderr
    report = json.loads(result.stdout)
    assert report["runs"] == 7
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["p90_ms"] <= report["max_ms"]
    assert report["min_ms"] <= report["mean_ms"] <= report["max_ms"]
    assert min(report["load_ms"], report["first_run_ms"]) > 0


def test_bench_as_text(run):
    result = run("bench", *BOTH)
    assert (result.returncode, result.stderr) == (0, "")
    rows = {line.split()[0]: line.split()[1:] for line in result.stdout.splitlines()}
    assert int(rows["runs"][0]) >= 5
    assert rows["median"][1] == "ms"
