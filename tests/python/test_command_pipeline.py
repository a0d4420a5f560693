"""`sanderling pipeline`, and `inspect` on a pipeline."""

import json
import shutil

import numpy as np
import pytest

from analyser_support import slow_model
from command_support import DEMO, assert_refused
from pipeline_support import two_stages, write_json
from session_support import arithmetic, floats


@pytest.fixture
def config(tmp_path):
    return write_json(tmp_path / "pipeline.json", two_stages(tmp_path))


def save_arrays(folder, *arrays):
    folder.mkdir()
    for number, array in enumerate(arrays):
        np.save(folder / f"{number}.npy", array)
    return folder


def test_files_stream_to_a_folder_and_a_bad_one_spares_the_rest(command, config, tmp_path):
    data = save_arrays(tmp_path / "data", floats(1), np.ones(2), floats(2, 3), floats(0))
    (data / "3.npy").write_text("no array")
    results, trace = tmp_path / "results", tmp_path / "trace.json"
    result = command(
        "pipeline", "run", config, data, "--output", results, "--trace", trace, "--json"
    )
    printed = json.loads(result.stdout)
    assert (result.returncode, printed["completed"], printed["failed"]) == (1, 2, 2)
    assert [(each["name"], each["count"]) for each in printed["stages"]] == [
        ("first", 2),
        ("second", 2),
    ]
    assert all(name in result.stderr for name in ("1.npy", "3.npy"))
    saved = {path.name: np.load(path)["out"].tolist() for path in results.iterdir()}
    assert saved == {"0.npz": [6], "2.npz": [12, 18]}
    assert sum(event["ph"] == "X" for event in json.loads(trace.read_text())["traceEvents"]) == 4
    table = command("pipeline", "run", config, "--input", f"image={data / '0.npy'}", "--repeat", 5)
    assert all(text in table.stdout for text in ("5 items done", "bottleneck is stage", "Wait ms"))


def test_a_result_never_replaces_another_items_input(command, config, tmp_path):
    data = save_arrays(tmp_path / "data", floats(1))
    np.savez(data / "0.npz", image=floats(2))
    assert_refused(command("pipeline", "run", config, data, "--output", data), "is an input")


def test_inspect_knows_a_pipeline_behind_a_byte_order_mark(command, config, tmp_path):
    (tmp_path / "config").write_text(config.read_text(), "utf-8-sig")
    assert "Stage first" in command("inspect", tmp_path / "config").stdout


def test_a_folder_for_one_input_and_a_file_for_another(command, tmp_path):
    (tmp_path / "m.onnx").write_bytes(arithmetic())
    stage = {"model": "m.onnx", "inputs": {name: {"input": name} for name in "ab"}}
    content = {"stages": {"s": stage}, "outputs": {"sum": {"stage": "s", "output": "sum"}}}
    config = write_json(tmp_path / "p.json", content)
    data = save_arrays(tmp_path / "data", floats([1, 2]), floats([3, 4]))
    arguments = ["pipeline", "run", config, data, "--output", tmp_path / "out"]
    assert command(*arguments, "--input", f"b={data / '0.npy'}").returncode == 0
    assert np.load(tmp_path / "out/1.npz")["sum"].tolist() == [[4, 6]]


def test_a_split_classifier_takes_images(command, tmp_path):
    model, parts = shutil.copy(DEMO / "resnet18.onnx", tmp_path), tmp_path / "parts"
    split = command("pipeline", "split", model, "--stages", 3, "--output", parts)
    assert (split.returncode, split.stdout.count("part of resnet18.onnx")) == (0, 3)
    assert "../resnet18.onnx" in (parts / "pipeline.json").read_text()
    assert command("pipeline", "run", parts, DEMO / "cat.png", "--output", parts).returncode == 0
    (scores,) = np.load(parts / "cat.npz").values()
    whole = json.loads(command("classify", model, DEMO / "cat.png", "--json").stdout)
    assert scores.argmax() == whole["predictions"][0]["index"]


def test_inspect_prints_the_graph_and_names_stay_text(command, tmp_path):
    content, name = two_stages(tmp_path), 'a"\\\x1b[2J'
    content["stages"][name] = {"function": "crop", "inputs": {"x": {"input": "image"}}}
    config = write_json(tmp_path / "p.json", content)
    text = command("inspect", config).stdout
    assert all(each in text for each in ("function crop", "from 'y' of first", "float32[-1]"))
    printed = json.loads(command("inspect", config, "--json").stdout)
    assert [stage["name"] for stage in printed["stages"]] == ["first", "second", name]
    graph = command("inspect", config, "--graphviz").stdout
    assert all(edge in graph for edge in ("input0 -> stage0", "stage0 -> stage1", "1 -> output0"))
    assert r'label="a\"\\\\x1b[2J\nfunction crop"' in graph
    assert "\x1b" not in text + graph


def test_an_item_that_takes_too_long_gives_124(command, tmp_path):
    slow_model(tmp_path / "slow.onnx")
    inputs = json.loads(command("inspect", tmp_path / "slow.onnx", "--json").stdout)
    inputs = inputs["signatures"][0]["inputs"]
    stage = {"model": "slow.onnx", "inputs": {x["name"]: {"input": x["name"]} for x in inputs}}
    config = write_json(tmp_path / "p.json", {"stages": {"slow": stage}, "outputs": {}})
    np.savez(tmp_path / "x.npz", **{x["name"]: np.zeros(x["shape"], x["dtype"]) for x in inputs})
    result = command("pipeline", "run", config, tmp_path / "x.npz", "--timeout", "20ms")
    assert (result.returncode, "stage 'slow'" in result.stderr) == (124, True)


def test_bad_arguments(command, config, tmp_path):
    model, item = tmp_path / "double.onnx", tmp_path / "x.npz"
    np.savez(item, image=floats(1))
    for arguments, phrase in [
        (["pipeline"], "sanderling pipeline --help"),
        (["pipeline", "run"], "sanderling pipeline run --help"),
        (["pipeline", "run", config], "'image'"),
        (["pipeline", "run", model, item], "not valid JSON"),
        (["pipeline", "run", config, "--input", f"z={item}"], "no input named 'z'"),
        (["pipeline", "run", config, item, "--output", tmp_path], "it is an input"),
        (["pipeline", "run", config, item, "--preset", "raw"], "need images"),
        (["pipeline", "split", model, "--stages", 2], "--output is required"),
        (["pipeline", "split", model, "--output", tmp_path / "new"], "number of stages"),
        (["inspect", model, "--graphviz"], "for a pipeline"),
    ]:
        assert_refused(command(*arguments), phrase)
    assert not (tmp_path / "new").exists()
