"""`sanderling diff`."""

import json
import os
import pty
import signal
import subprocess

import numpy as np
import pytest
from onnx.helper import make_node

from analyser_support import FAULTY, SYMBOLS, X, perceptron, perceptron_tensors, slow_model
from command_support import DEMO, assert_refused, random_pixels, save_image, save_model, value


@pytest.fixture
def good(tmp_path):
    return perceptron(tmp_path / "good.onnx")


@pytest.fixture
def bad(tmp_path):
    return perceptron(tmp_path / "bad.onnx", second=FAULTY, prefix="b_")


@pytest.fixture
def diff(command):
    """The JSON, once the exit status is known to agree with it."""

    def run(*arguments):
        result = command("diff", *arguments, "--json")
        assert result.stdout.count("\n") == 1, result.stderr
        printed = json.loads(result.stdout)
        assert result.returncode == (0 if printed["match"] else 1)
        return printed

    return run


def colour_model(path, layout="NCHW", info=None, batch=1):
    """A classifier whose three scores are the means of its 8 by 8 input's channels."""
    shape, axes = ([batch, 3, 8, 8], [2, 3]) if layout == "NCHW" else ([batch, 8, 8, 3], [1, 2])
    nodes = [make_node("ReduceMean", [layout], ["scores"], axes=axes, keepdims=0)]
    return save_model(path, nodes, [value(layout, shape)], [value("scores", [batch, 3])], info=info)


def colour_folder(folder, colours):
    for name, colour in colours.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        save_image(folder / name, np.full((9, 12, 3), colour, np.uint8))
    return folder


def error_on(x):
    a, b = perceptron_tensors(x)["y"], perceptron_tensors(x, FAULTY)["y"]
    return pytest.approx(np.linalg.norm(a - b) / np.linalg.norm(a), rel=1e-4)


def errors_of(printed):
    return [sample["relative_error"] for sample in printed["samples"]]


def test_twins_match(diff, good, tmp_path):
    for models in ([good], [good, perceptron(tmp_path / "twin.onnx", prefix="b_")]):
        printed = diff(*models)
        assert (printed["match"], printed["first_divergence"]) == (True, None)


def test_a_fault_is_named_in_each_report(command, diff, good, bad, tmp_path):
    page, symbols = tmp_path / "page.html", tmp_path / "symbols.json"
    symbols.write_text(json.dumps(SYMBOLS))
    divergence = diff(good, bad, "--html", page, "--debug-symbols-a", symbols)["first_divergence"]
    a, b = divergence["a"], divergence["b"]
    assert (a["operator"], a["tensor"], a["debug_symbol"]) == ("dense2", "y", "net.py:12")
    assert (b["operator"], b["tensor"], b["debug_symbol"]) == ("b_dense2", "b_y", "")
    assert "b_dense2" in page.read_text()
    table = command("diff", good, bad)
    assert table.returncode == 1
    assert "MatMul 'b_dense2'" in table.stdout


@pytest.mark.parametrize("name", ["", "x=", "b_x="])
def test_an_input_goes_by_either_name_or_none(diff, good, bad, tmp_path, name):
    np.save(tmp_path / "x.npy", X)
    assert errors_of(diff(good, bad, "--input", f"{name}{tmp_path / 'x.npy'}")) == [error_on(X)]


def test_options_reach_the_comparison(diff, good, bad, tmp_path):
    assert diff(good, bad, "--tolerance", 10)["match"]
    errors = [errors_of(diff(good, bad, "--seed", seed)) for seed in (1, 1, 2)]
    assert errors[0] == errors[1] != errors[2]
    pairs = diff(good, bad, "--pair", "hidden=b_hidden")["pairs"]
    assert [pair["b"]["tensor"] for pair in pairs if pair["paired_by"] == "hand"] == ["b_hidden"]
    a, b = (perceptron(tmp_path / f"{each}.onnx", prefix=each, rows="n") for each in "ab")
    for shape in ["7x16", "ax=7x16", "bx=7x16"]:
        assert diff(a, b, "--shape", shape)["pairs"][-1]["a"]["shape"] == [7, 8]


def test_either_side_may_be_recorded(command, diff, good, tmp_path):
    right, wrong, ours = (tmp_path / f"{name}.npz" for name in ["right", "wrong", "ours"])
    np.savez(right, **perceptron_tensors())
    np.savez_compressed(wrong, **perceptron_tensors(second=FAULTY))
    assert diff(good, right)["match"]
    assert diff(wrong, good)["first_divergence"]["b"]["operator"] == "dense2"
    np.save(tmp_path / "x.npy", X)
    command("run", good, "--input", tmp_path / "x.npy", "--capture", "*", "--output", ours)
    assert diff(ours, right)["match"]
    assert diff(ours, wrong)["first_divergence"]["a"]["tensor"] == "y"


def test_each_model_preprocesses_an_image_in_its_own_way(command, diff, tmp_path):
    keras = {"mean_values": "127.5", "scale_values": "127.5"}
    a = colour_model(tmp_path / "a.onnx", info=keras)
    b = colour_model(tmp_path / "b.onnx", "NHWC")
    arguments = [a, b, "--image", save_image(tmp_path / "image.png", random_pixels(20, 10))]
    for flags in [
        ["--preset-b", "keras"],
        ["--preset", "raw"],
        ["--mean", "127.5", "--std", "50", "--std-a", "127.5", "--std-b", "127.5"],
        ["--mean", "127.5", "--std", "127.5", "--resize", "crop", "--preset-b", "keras"],
    ]:
        assert diff(*arguments, *flags)["match"], flags
    for flags, cause in [
        (["--preset-b", "raw"], "normalization"),
        (["--mean", "127.5", "--std", "127.5", "--preset-b", "raw"], "normalization"),
        (["--preset", "raw", "--channel-order-a", "BGR"], "channel_order"),
    ]:
        assert diff(*arguments, *flags)["first_divergence"]["cause"] == cause, flags

    guessed = command("diff", *arguments, "--json")
    notice = guessed.stderr.splitlines()[-1]
    assert notice.startswith("sanderling: notice: B: ")
    assert notice.removeprefix("sanderling: notice: ") in json.loads(guessed.stdout)["notices"]
    explained = command("diff", *arguments, "--preset-b", "keras", "--explain").stdout
    recipe_a, _, recipe_b = explained.partition("B: Recipe")
    assert ("metadata" in recipe_a, "preset" in recipe_a, "preset" in recipe_b) == (
        True,
        False,
        True,
    )


def test_an_image_fills_a_fixed_batch(diff, tmp_path):
    model = colour_model(tmp_path / "m.onnx", batch=2)
    assert diff(model, "--image", DEMO / "cat.png")["match"]


def test_a_folder_of_images_shows_the_flipped_classes(diff, tmp_path):
    colours = {"a/red.PNG": (200, 0, 9), "b/green.bmp": (9, 200, 0), ".hidden/x.png": (0, 0, 0)}
    folder = colour_folder(tmp_path / "data", colours)
    (folder / "notes.txt").write_text("not a sample")
    (folder / "a" / "above").symlink_to(folder)
    model = colour_model(tmp_path / "m.onnx")
    printed = diff(model, model, "--data", folder, "--preset", "raw", "--channel-order-b", "BGR")
    assert [(each["name"], each["class_a"], each["class_b"]) for each in printed["samples"]] == [
        (f"{folder}/a/red.PNG", 0, 2),
        (f"{folder}/b/green.bmp", 1, 1),
    ]


def test_a_folder_of_tensors(diff, good, bad, tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    np.save(folder / "1.npy", X)
    np.savez(folder / "2.npz", -X)
    np.savez(folder / "3.npz", b_x=2 * X)
    assert errors_of(diff(good, bad, "--data", folder)) == [error_on(x) for x in (X, -X, 2 * X)]
    assert errors_of(diff(good, bad, "--data", folder / "2.npz")) == [error_on(-X)]


def test_samples_share_the_other_inputs(command, diff, tmp_path):
    inputs = [value("x", [2]), value("gain", [2])]
    nodes = [make_node("Mul", ["x", "gain"], ["y"])]
    model = save_model(tmp_path / "m.onnx", nodes, inputs, [value("y", [2])])
    np.save(tmp_path / "x.npy", np.float32([1, 2]))
    np.save(tmp_path / "gain.npy", np.float32([3, 4]))
    np.savez(tmp_path / "y.npz", y=np.float32([3, 8]))
    arguments = [model, tmp_path / "y.npz", "--data", tmp_path / "x.npy"]
    assert diff(*arguments, "--input", f"gain={tmp_path / 'gain.npy'}")["match"]
    assert_refused(command("diff", *arguments), "x.npy", "for 2 inputs")


def test_a_sample_that_cannot_be_read_spares_the_rest(command, tmp_path):
    folder = colour_folder(tmp_path / "data", {"2.png": (1, 2, 3)})
    (folder / "1.png").write_text("no image")
    arguments = ["diff", colour_model(tmp_path / "m.onnx"), "--data", folder, "--preset", "raw"]
    result = command(*arguments, "--json")
    printed = json.loads(result.stdout)
    assert (result.returncode, printed["match"], len(printed["samples"])) == (1, True, 1)
    assert "1.png" in result.stderr
    assert "1 of 2 samples could not be read" in printed["notices"]
    (folder / "2.png").unlink()
    assert_refused(command(*arguments), "1.png")


def test_bad_arguments(command, good, bad, tmp_path):
    folder, empty = tmp_path / "data", tmp_path / "empty"
    mixed = colour_folder(tmp_path / "mixed", {"a.png": (0, 0, 0)})
    recorded, given = tmp_path / "recorded.npz", folder / "1.npy"
    for each in (folder, empty):
        each.mkdir()
    for path, array in [(given, X), (folder / "2.npy", X[:, :5]), (mixed / "b.npy", X)]:
        np.save(path, array)
    np.savez(recorded, **perceptron_tensors())
    for arguments, phrase in [
        ([], "MODEL_A is required"),
        ([good, tmp_path / "missing.onnx"], "missing.onnx"),
        ([good, tmp_path / "missing.npz"], "missing.npz"),
        ([good, bad, "--pair", "hidden"], "--pair takes"),
        ([good, bad, "--pair", "y=b_y", "--pair", "y=b_sum"], "twice for 'y'"),
        ([good, bad, "--pair", "hiden=b_hidden"], "'hiden'"),
        ([good, bad, "--tolerance", "1%"], "--tolerance takes"),
        ([good, bad, "--tolerance", "-1"], "tolerance"),
        ([good, bad, "--signature-b", "train"], "no signature 'train'"),
        ([good, bad, "--memory-limit", "600"], "600"),
        ([good, bad, "--input", f"z={given}"], "no input named 'z'"),
        ([good, bad, "--html", bad], "it is an input"),
        ([good, bad, "--input", given, "--html", given], "it is an input"),
        ([good, bad, "--html", empty / "missing" / "page.html"], "there is no folder"),
        ([good, "--mean-b", "1"], "need two models"),
        ([good, recorded, "--mean-b", "1"], "takes no options"),
        ([good, "--image", DEMO / "cat.png"], "takes grey or RGB images"),
        ([good, "--image", given], "is not an image"),
        ([good, "--image", DEMO / "cat.png", "--data", folder], "not both"),
        ([good, "--data", tmp_path / "missing"], "cannot list"),
        ([good, "--data", empty], "holds no images"),
        ([good, "--data", mixed], "all images or all tensors"),
        ([good, "--data", folder], f"sample '{folder}/2.npy'"),
        ([good, recorded, "--data", folder], "of one sample"),
        ([recorded, recorded, "--input", given], "neither side is a model"),
        ([recorded, recorded, "--data", given], "neither side is a model"),
    ]:
        assert_refused(command("diff", *arguments), phrase)


def test_a_timeout_gives_124_and_writes_nothing(command, tmp_path):
    model = slow_model(tmp_path / "slow.onnx")
    result = command("diff", model, "--timeout", "300ms", "--html", tmp_path / "page.html")
    assert (result.returncode, result.stdout) == (124, "")
    assert list(tmp_path.iterdir()) == [model]


def test_a_terminal_shows_progress_and_ctrl_c_writes_nothing(build, tmp_path):
    folder, model = tmp_path / "data", DEMO / "resnet18.onnx"
    folder.mkdir()
    for number in range(2000):
        (folder / f"{number}.png").symlink_to(DEMO / "cat.png")
    arguments = ["diff", model, model, "--data", folder, "--html", tmp_path / "page.html"]
    screen, terminal = pty.openpty()
    with subprocess.Popen([build / "sanderling", *arguments], stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"/2000 samples" not in shown:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
    os.close(screen)
    assert process.returncode == 130
    assert list(tmp_path.iterdir()) == [folder]
