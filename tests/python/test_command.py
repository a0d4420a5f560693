"""What all the subcommands share: help, bad input, stopping, and users' text."""

import json
import os
import signal
import subprocess

import numpy as np
import pytest
from onnx.helper import make_node

import analyser_support
from command_support import DEMO, assert_refused, mirror_model, save_model, value

SUBCOMMANDS = ["classify", "inspect", "run", "bench", "profile", "diff"]
MODEL, IMAGE = DEMO / "resnet18.onnx", DEMO / "cat.png"


def arguments_for(subcommand, model):
    return [subcommand, model, IMAGE] if subcommand == "classify" else [subcommand, model]


@pytest.fixture
def slow_model(tmp_path):
    return analyser_support.slow_model(tmp_path / "slow.onnx")


def test_version(command):
    result = command("--version")
    name, version = result.stdout.split()
    assert (result.returncode, name, version.count(".")) == (0, "sanderling", 2)


@pytest.mark.parametrize("subcommand", SUBCOMMANDS)
def test_help_has_examples(command, subcommand):
    for result in (command("--help"), command(subcommand, "--help")):
        assert (result.returncode, result.stderr) == (0, "")
        assert f"\n  sanderling {subcommand} " in result.stdout.partition("Examples:")[2]


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ([], "classify, inspect, run, bench"),
        (["clasify", MODEL], "unknown command 'clasify'"),
        (["run"], "MODEL is required"),
        (["classify", MODEL], "IMAGE_OR_FOLDER is required"),
        (["run", MODEL, "--fast"], "--fast"),
        (["run", MODEL, "inspect", MODEL], "inspect"),
        (["run", MODEL, "--threads", "-1"], "--threads takes a count"),
        (["run", MODEL, "--precision", "f8"], "unknown precision 'f8'"),
        (["run", MODEL, "--device", "tpu"], "unknown device 'tpu'"),
        (["run", MODEL, "--signature", "train"], "no signature 'train'"),
        (["run", MODEL, "--timeout", "soon"], "--timeout takes"),
        (["run", MODEL, "--timeout", "-5ms"], "--timeout takes"),
        (["run", MODEL, "--timeout", "1,5s"], "--timeout takes"),
        (["bench", MODEL, "--runs", "0"], "--runs is 0"),
    ],
)
def test_bad_arguments(command, arguments, phrase):
    assert_refused(command(*arguments), phrase)


@pytest.mark.parametrize("subcommand", SUBCOMMANDS)
def test_bad_model_files(command, tmp_path, subcommand):
    path = tmp_path / "model.onnx"
    assert_refused(command(*arguments_for(subcommand, path)), path, "No such file")
    assert_refused(command(*arguments_for(subcommand, tmp_path)), tmp_path)
    for data, reason in [
        (b"", "empty"),
        (IMAGE.read_bytes(), "not a TFLite, ONNX, OpenVINO IR or Core ML model"),
        (MODEL.read_bytes()[:100_000], "truncated"),
    ]:
        path.write_bytes(data)
        assert_refused(command(*arguments_for(subcommand, path)), path, reason)


def test_truncated_and_unsupported_tflite_models(command, corpus, tmp_path):
    path = tmp_path / "model.tflite"
    path.write_bytes((corpus / "tflite/mlperf_ic_int8.tflite").read_bytes()[:50_000])
    assert_refused(command("run", path), path, "truncated")
    assert_refused(
        command("run", corpus / "tflite/split_concat_edgetpu.tflite"), "edgetpu-custom-op"
    )


@pytest.mark.parametrize("subcommand", ["run", "bench"])
def test_a_timeout_gives_124(command, slow_model, subcommand):
    result = command(subcommand, slow_model, "--timeout", "50ms")
    assert (result.returncode, result.stdout) == (124, "")
    assert "sanderling: error: " in result.stderr


@pytest.mark.parametrize("subcommand", SUBCOMMANDS)
def test_a_timeout_covers_loading(command, subcommand):
    result = command(*arguments_for(subcommand, MODEL), "--timeout", "0")
    assert result.returncode == 124
    assert "loading passed its deadline" in result.stderr


@pytest.mark.parametrize("timeout", ["60", "60s", "1.5 MIN", "60000ms", "1e30h"])
def test_ways_to_type_a_timeout(command, tmp_path, timeout):
    assert command("run", mirror_model(tmp_path, [4]), "--timeout", timeout).returncode == 0


def test_ctrl_c_gives_130_and_writes_nothing(build, slow_model, tmp_path):
    arguments = [build / "sanderling", "run", slow_model, "--output", tmp_path / "out.npz"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        assert "random values" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.stderr.read() == "sanderling: interrupted\n"
    assert process.returncode == 130
    assert list(tmp_path.iterdir()) == [slow_model]


def test_output_that_cannot_be_written_is_an_error(build):
    with IMAGE.open("rb") as read_only:
        arguments = [build / "sanderling", "inspect", MODEL]
        result = subprocess.run(arguments, stdout=read_only, stderr=subprocess.PIPE, check=False)
    assert result.returncode == 2
    assert b"cannot write to standard output" in result.stderr


def test_paths_and_labels_stay_text(command, tmp_path):
    label = '\x1b[2J\x9b\u202e"猫"\\'
    image = tmp_path / os.fsdecode(b"a\n\x1b[31m\xff.png")
    image.write_bytes(IMAGE.read_bytes())
    (tmp_path / "labels.json").write_text(json.dumps([label] * 4))
    arguments = ["classify", mirror_model(tmp_path, [1, 1, 2, 2]), image]
    arguments += ["--labels", tmp_path / "labels.json"]

    text = command(*arguments, env={"LC_ALL": "C"}).stdout
    assert r"a\x0a\x1b[31m\xff.png" in text
    assert '\\x1b[2J\\xc2\\x9b\\xe2\\x80\\xae"猫"\\\n' in text
    printed = command(*arguments, "--json").stdout
    assert printed.isascii()
    assert json.loads(printed)["image"].endswith("a\n\x1b[31m\ufffd.png")
    assert json.loads(printed)["predictions"][0]["label"] == label
    image.unlink()
    assert_refused(command(*arguments), r"a\x0a\x1b[31m\xff.png")


@pytest.mark.parametrize(
    "arguments",
    [
        ["inspect", "--plan"],
        ["run", "--capture", "*"],
        ["bench", "--runs", "1"],
        ["profile", "--runs", "1"],
        ["diff"],
    ],
)
def test_names_in_a_model_stay_text(command, tmp_path, arguments):
    x, y = "x\x1b]0;{}\x07", "y\r\n"
    nodes = [make_node("Relu", [x], [y], "\x1b[2J")]
    model = save_model(tmp_path / "m.onnx", nodes, [value(x, ["n"])], [value(y, ["n"], np.float32)])
    result = command(*arguments, model)
    assert result.returncode == 0
    assert (result.stdout + result.stderr).replace("\n", "").isprintable()
    assert r"x\x1b]0;{}\x07" in result.stdout + result.stderr
