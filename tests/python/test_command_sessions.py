"""The command with strings, several signatures, variables and limits."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sanderling as sl
from command_support import assert_refused
from session_support import accumulator, arithmetic, echo, floats, powers


@pytest.fixture
def run(command, tmp_path):
    """Runs a subcommand on a model's bytes, in a folder that holds x.npy."""
    np.save(tmp_path / "x.npy", floats(1, 2))

    def run(subcommand, model, *arguments):
        (tmp_path / "model").write_bytes(model)
        return command(subcommand, "model", *arguments, cwd=tmp_path)

    return run


def parsed(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("shape", [[], [1], [None, None]])
def test_a_string_input_takes_text(run, shape):
    text = "a=b é\x1b"
    (output,) = parsed(run("run", echo(object, shape), "--input", f"x={text}", "--json"))["outputs"]
    assert (output["shape"], output["values"]) == ([1] * len(shape), [text])
    assert '"a=b é\\x1b"' in run("run", echo(object, shape), "--input", f"x={text}").stdout


@pytest.mark.parametrize(
    "words",
    [
        np.array([["", "naïve"], ["日本\0語", "🐦"]]),
        np.array([["a", "bc"], ["def", "g"]], ">U5").T,
        np.array([[b"\xff", b"ab"]]),
        np.zeros((0, 2), "U1"),
    ],
)
def test_strings_pass_through_numpy_files(run, tmp_path, words):
    np.save(tmp_path / "words.npy", words)
    result = run("run", echo(object, [None, 2]), "--input", "words.npy", "--output", "y.npz")
    assert result.returncode == 0, result.stderr
    y = np.load(tmp_path / "y.npz")["y"]
    assert (y.shape, y.tolist()) == (words.shape, words.tolist())


def test_strings_that_cannot_be_read(run, tmp_path):
    model = echo(object, [2])
    assert_refused(run("run", model, "--input", "x=one"), ".npy file of strings")
    np.save(tmp_path / "x.npy", np.array(["a", "b"], object))
    assert_refused(run("run", model, "--input", "x.npy"), "pickled")
    np.save(tmp_path / "x.npy", np.array(["a", "\ud800"]))
    assert_refused(run("run", model, "--input", "x.npy"), "not Unicode")


def test_outputs_are_chosen(run):
    result = run("run", arithmetic(), "--select", "product", "--select", "sum", "--json")
    assert [output["name"] for output in parsed(result)["outputs"]] == ["product", "sum"]
    assert "'ratio'" in run("run", arithmetic(), "--select", "ratio").stderr


def test_state_passes_from_run_to_run(run, tmp_path):
    model, state = accumulator(), ["--load-state", "state", "--save-state", "state"]
    first = run("run", model, "--signature", "set", "--input", "x.npy", *state[2:])
    assert (first.returncode, first.stdout) == (0, "")
    assert run("run", model, "--signature", "add", "--input", "x.npy", *state).returncode == 0
    assert run("run", model, "--signature", "get", *state[:2], "--output", "y.npz").returncode == 0
    assert_array_equal(np.load(tmp_path / "y.npz")["total"], [2, 4])
    for signature in "set", "get":
        timed = run("bench", model, "--signature", signature, *state[:2], "--runs", 2, "--json")
        assert parsed(timed)["runs"] == 2


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ("", "name one of the signatures"),
        ("--signature get", "read before it has been assigned"),
        ("--signature get --input x.npy", "has no inputs"),
        ("--signature set --output y.npz", "has no outputs"),
        ("--signature set --load-state x.npy", "not a safetensors file"),
        ("--signature set --save-state model", "it is the model"),
        ("--signature add --input x.npy --output ./x.npy", "it is an input"),
        ("--signature set --input x.npy --save-state x.npy", "it is an input"),
        ("--signature add --save-state both --output ./both", "the file of the state"),
        ("--signature set --allowed-folder absent", "not a folder"),
        ("--signature set --memory-limit lots", "--memory-limit takes"),
    ],
)
def test_slips_are_named(run, arguments, phrase):
    assert_refused(run("run", accumulator(), *arguments.split()), phrase)


@pytest.mark.parametrize(("limit", "size"), [("1000", 1000), ("2 kB", 2000), ("0.5MiB", 2**19)])
def test_a_memory_limit(run, limit, size):
    result = run("run", powers(), "--shape", "512x512", "--memory-limit", limit)
    assert result.returncode == 2
    assert result.stderr.endswith(f"memory limit of {size}\n")


def test_inspect_shows_signatures_variables_and_unknown_ranks(run):
    report = parsed(run("inspect", accumulator(), "--plan", "--json"))
    assert [signature["key"] for signature in report["signatures"]] == ["set", "add", "get"]
    assert [(each["name"], each["shape"]) for each in report["variables"]] == [("total", [2])]
    assert "variable  total  float32[2]" in run("inspect", accumulator()).stdout
    open_rank = echo(np.float32, None)
    assert "x  float32[...]" in run("inspect", open_rank).stdout
    (signature,) = parsed(run("inspect", open_rank, "--json"))["signatures"]
    assert signature["inputs"][0]["shape"] is None
    assert parsed(run("run", open_rank, "--shape", "2x3", "--json"))["outputs"][0]["shape"] == [
        2,
        3,
    ]


def test_a_training_model_saves_where_it_is_told(run, corpus, tmp_path):
    model = (corpus / "tflite/training_linear_flex.tflite").read_bytes()
    saving = ["--signature", "save", "--input", "checkpoint_path=weights.ckpt"]
    (tmp_path / "other").mkdir()
    assert_refused(run("run", model, *saving, "--allowed-folder", "other"), "outside")
    assert run("run", model, *saving).returncode == 0
    sl.load(model).session().run(
        {"checkpoint_path": tmp_path / "weights.ckpt"}, signature="restore"
    )
