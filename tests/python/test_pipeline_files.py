"""Pipeline files, TVM's configuration, and models split into stages."""

import json
import shutil

import numpy as np
import pytest
from onnx.helper import make_node

import sanderling as sl
from analyser_support import X, perceptron, perceptron_tensors
from command_support import save_model, value
from pipeline_support import save_weights, scaler, two_stages, write_json
from session_support import accumulator, floats, raises
from test_corpus import seeded_input
from tflite_models import Builder, Tensor


def run(path, inputs=None, **options):
    with sl.Pipeline.load(path, **options) as pipeline:
        result = pipeline.submit(inputs or {"image": floats(1, 2)}).result()
    return {name: array.tolist() for name, array in result.items()}


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("first", "première étape").replace("double", "二倍"),
        lambda text: "// My pipeline.\n" + text.replace("{", '{"version": 1,', 1),
    ],
)
def test_a_file_as_people_save_it(tmp_path, spoil):
    text = json.dumps(two_stages(tmp_path), indent=1)
    shutil.copy(tmp_path / "double.onnx", tmp_path / "二倍.onnx")
    (tmp_path / "pipeline.json").write_bytes(spoil(text).encode())
    assert run(tmp_path / "pipeline.json") == run(tmp_path) == {"out": [6, 12]}


@pytest.mark.parametrize(
    ("old", "new", "code", "words"),
    [
        ('"threads"', '"thread"', "invalid_file", ["stages.first", "'thread'", "threads"]),
        ('"threads": 1', '"threads": "1"', "invalid_file", ["stages.first.threads", "number"]),
        ('"threads": 1,', '"threads": 1', "invalid_file", ["line 15"]),
        ('"second": {', '"first": {', "invalid_file", ["'first' twice"]),
        ('"input":', '"inptu":', "invalid_file", ["stages.first.inputs.x", "'inptu'"]),
        ('"outputs"', '"output"', "invalid_file", ["the top", "'output'"]),
        ('"stages"', '"version": 2, "new": 1, "stages"', "unsupported", ["version 2"]),
        ('"model": "double.onnx"', '"function": "f"', "unknown_name", ["stage 'first'", "'f'"]),
        ('"stage": "second"', '"stage": "third"', "unknown_name", ["output 'out'", "'third'"]),
        ('"input": "image"', '"stage": "second", "output": "y"', "invalid_argument", ["cycle"]),
        ('"image"', "[" * 99, "limit_exceeded", ["deep"]),
    ],
)
def test_a_mistake_is_given_with_its_place(tmp_path, old, new, code, words):
    path = write_json(tmp_path / "mine.json", two_stages(tmp_path))
    path.write_text(path.read_text().replace(old, new))
    with raises(code, "mine.json", *words):
        sl.Pipeline.load(path)


def test_a_saved_pipeline_loads_from_wherever_its_folder_goes(tmp_path):
    home = tmp_path / "home"
    (home / "deep").mkdir(parents=True)
    path, weights = scaler(home / "m.onnx", 2), save_weights(home / "w.st", gain=floats(5))
    stages = {
        "a": sl.Stage(sl.load(path), {"x": "image"}, replicas=2),
        "b": sl.Stage(path, {"x": ("a", "y")}, weights=weights, outputs=["z"], threads=1),
        "c": sl.Stage(lambda inputs: inputs, {"z": ("b", "z")}, function_name="negate"),
    }
    groups = {"g": ["b"]}
    with sl.Pipeline(stages, {"out": ("c", "z")}, parameter_groups=groups, capacity=3) as pipeline:
        pipeline.save(home / "deep/p.json")
    saved = home.rename(tmp_path / "moved") / "deep/p.json"
    functions = {"negate": lambda inputs: {"z": -inputs["z"]}}
    assert run(saved, functions=functions) == {"out": [-7, -9]}
    with sl.Pipeline.load(saved, functions=functions) as pipeline:
        assert (pipeline.capacity, pipeline.parameter_groups) == (3, groups)
        pipeline.save(saved.with_name("again.json"))
    assert saved.with_name("again.json").read_text() == saved.read_text()
    assert json.loads(saved.read_text())["version"] == 1
    from_memory = sl.Stage(sl.load(saved.parents[1].joinpath("m.onnx").read_bytes()), {"x": "x"})
    with raises("invalid_argument", "stage 'a'", "no file"):
        sl.Pipeline({"a": from_memory}, {}).save(tmp_path / "no.json")
    assert not (tmp_path / "no.json").exists()


def tvm_files(folder, change=lambda text: text):
    """0 = 5 * (2 * image) and 1 = 2 * image. The paths are from where it was exported."""
    two_stages(folder)
    save_weights(folder / "b.params", gain=floats(5))
    modules = [
        {"mod_idx": 0, "lib_name": "double.onnx", "json_name": "a.json", "dev": "1,0"},
        {"mod_idx": 1, "lib_name": "triple.onnx", "params_name": "b.params", "dev": "1,0"},
    ]
    readers = [{"mod_idx": 1, "input_name": "x"}, {"global_output_index": 1}]
    connections = {
        "module_connection": [
            {
                "mod_idx": index,
                "cpu_affinity": "",
                "output": [{"output_idx": 0, "dependencies": to}],
            }
            for index, to in enumerate([readers, [{"global_output_index": 0}]])
        ],
        "input_connection": [
            {"global_interface_name": "image", "mod_idx": 0, "module_interface_name": "x"}
        ],
        "param_connection": [{"global_param_name": "head", "mod_idx": 1}],
    }
    (folder / "load_config").write_text(change(json.dumps(modules)))
    (folder / "pipeline_config").write_text(change(json.dumps(connections)))
    names = {name: f"/exported/here/{name}" for name in ("load_config", "pipeline_config")}
    return write_json(folder / "config", names)


def test_tvms_configuration(tmp_path):
    with pytest.warns(UserWarning, match="json_name of mod0 is ignored"):
        pipeline = sl.Pipeline.load(tvm_files(tmp_path))
    assert pipeline.inputs["image"].endpoints == (("mod0", "x"),)
    assert pipeline.parameter_groups == {"head": ["mod1"]}
    pipeline.save(tmp_path / "ours.json")
    assert run(tmp_path / "ours.json") == {"0": [10, 20], "1": [2, 4]}
    pipeline.set_parameters("head", {"gain": floats(7)})
    assert pipeline.submit({"image": floats(1)}).result()["0"] == 14
    with raises("invalid_file", "half of a TVM"):
        sl.Pipeline.load(tmp_path / "pipeline_config")


@pytest.mark.parametrize(
    ("old", "new", "code", "words"),
    [
        ("double.onnx", "lib.so", "unsupported", ["'lib.so'", "compiled from"]),
        ("double.onnx", "", "invalid_file", ["[0].lib_name"]),
        ('"1,0"', '"2,0"', "invalid_file", ["[0].dev", "type 2"]),
        ('"mod_idx": 1, "input', '"mod_idx": 5, "input', "invalid_file", ["no module 5"]),
        ('index": 1', 'index": 2', "invalid_file", ["global_output_index 1"]),
        ('"output_idx": 0', '"output_idx": 9', "unknown_name", ["stage 'mod0'", "#9"]),
        ('"cpu_affinity": ""', '"cpu_affinity": "0,x"', "invalid_file", ["cpu_affinity"]),
        ("b.params", "double.onnx", "invalid_file", ["stage 'mod1'", "safetensors"]),
    ],
)
def test_mistakes_in_tvms_configuration(tmp_path, old, new, code, words):
    with raises(code, *words):
        sl.Pipeline.load(tvm_files(tmp_path, lambda text: text.replace(old, new)))


def test_a_model_is_cut_at_named_tensors(tmp_path):
    path = perceptron(tmp_path / "m.onnx", rows="n")
    with sl.Pipeline.split(path, at=["hidden", "product"]) as pipeline:
        pipeline.save(tmp_path / "pipeline.json")
    stages = json.loads((tmp_path / "pipeline.json").read_text())["stages"].values()
    assert [(each["model"], *each["inputs"], *each["outputs"]) for each in stages] == [
        ("m.onnx", "x", "product"),
        ("m.onnx", "product", "hidden"),
        ("m.onnx", "hidden", "y"),
    ]
    for x in (X, X[:1]):
        np.testing.assert_allclose(
            run(tmp_path, {"x": x})["y"], perceptron_tensors(x)["y"], atol=1e-4
        )


def test_an_output_may_have_the_name_of_an_input(tmp_path):
    builder, pair = Builder(), floats(0, 0)
    x = builder.add_tensor(Tensor(pair, is_input=True))
    (doubled,) = builder.add_operator("ADD", [x, x], [pair])
    (squared,) = builder.add_operator("MUL", [doubled, doubled], [pair])
    builder.add_signature("step", {"state": x}, {"state": doubled, "y": squared})
    (tmp_path / "m.tflite").write_bytes(builder.finish())
    for options in ({"stages": 1}, {"stages": 2}, {"at": ["state"]}):
        sl.Pipeline.split(tmp_path / "m.tflite", **options).save(tmp_path)
        assert run(tmp_path, {"state": floats(1, 2)}) == {"state": [2, 4], "y": [4, 16]}


def test_sizes_that_all_layers_share_do_not_merge_the_stages(tmp_path):
    nodes = []
    for layer in range(4):
        x, sizes, product = f"x{layer}", f"sizes{layer}", f"product{layer}"
        nodes += [
            make_node("Shape", [x], [sizes]),
            make_node("Reshape", [x, "rows"], [f"flat{layer}"]),
            make_node("MatMul", [f"flat{layer}", "w"], [product]),
            make_node("Reshape", [product, sizes], [f"x{layer + 1}"]),
        ]
    constants = {"rows": np.array([-1, 256]), "w": 2 * np.eye(256, dtype=np.float32)}
    ends = [[value(name, ["b", "n", 256])] for name in ("x0", "x4")]
    path = save_model(tmp_path / "m.onnx", nodes, *ends, constants)
    with sl.Pipeline.split(path, 4, shapes={"x0": [2, 64, 256]}) as pipeline:
        assert len(pipeline.statistics().stages) == 4
        assert (
            pipeline.submit({"x0": np.ones((3, 5, 256), np.float32)}).result()["x4"] == 16
        ).all()


def test_a_concatenation_does_not_draw_its_operands_into_one_stage(tmp_path):
    nodes = [make_node("MatMul", ["x", f"w{each}"], [f"p{each}"]) for each in range(3)]
    nodes.append(make_node("Concat", ["p0", "p1", "p2"], ["y"], axis=0))
    weights = {f"w{each}": np.full((64, 64), each + 2, np.float32) for each in range(3)}
    ends = [value("x", [8, 64])], [value("y", [24, 64])]
    with sl.Pipeline.split(save_model(tmp_path / "m.onnx", nodes, *ends, weights), 3) as pipeline:
        assert len(pipeline.statistics().stages) == 3


def test_a_part_keeps_the_metadata_with_the_input_that_it_describes(tmp_path):
    nodes = [make_node("Neg", ["x"], ["inner"]), make_node("Add", ["inner", "a"], ["y"])]
    x, a, y = (value(name, [1, 2, 2, 3]) for name in "xay")
    path = save_model(tmp_path / "m.onnx", nodes, [x, a], [y], info={"mean_values": "100 100 100"})
    inputs = {"pixels": np.ones((1, 2, 2, 3), np.uint8), "a": np.zeros((1, 2, 2, 3), np.float32)}
    settings = sl.Preprocess(input="x", channel_order="RGB")
    stage = sl.Stage(path, {"x": "pixels", "a": "a"}, outputs=["y"], preprocess=settings)
    with sl.Pipeline({"m": stage}, {"y": ("m", "y")}) as pipeline:
        assert (pipeline.submit(inputs).result()["y"] == 99).all()


def test_what_cannot_be_split(tmp_path):
    path = perceptron(tmp_path / "m.onnx")
    (tmp_path / "state.tflite").write_bytes(accumulator())
    for model, options, code, phrase in [
        (path, {}, "invalid_argument", "either"),
        (path, {"stages": 9}, "invalid_argument", "too few"),
        (path, {"at": ["hiden"]}, "unknown_name", "'hiden'"),
        (path, {"at": ["x"]}, "invalid_argument", "'x'"),
        (tmp_path / "state.tflite", {"stages": 2}, "unsupported", "state"),
    ]:
        with raises(code, phrase):
            sl.Pipeline.split(model, **options)


@pytest.mark.parametrize(
    "name",
    [
        "onnx/basic_pitch.onnx",
        "onnx/samplenet.onnx",
        "onnx/shufflenet_v2_int8.onnx",
        "onnx/ultraface_rfb_320.onnx",
        "onnx/yunet_n_dynamic.onnx",
        "tflite/dtln_1_float.tflite",
        "tflite/mlperf_ic_int8.tflite",
        "tflite/ultraface_slim_320.tflite",
    ],
)
def test_the_parts_give_what_the_whole_does(corpus, name):
    model = sl.load(corpus / name)
    inputs = {info.name: seeded_input(info) for info in model.signature().inputs}
    with sl.Pipeline.split(corpus / name, 4) as pipeline:
        actual = pipeline.submit(inputs).result()
        assert len(pipeline.statistics().stages) == 4
    expected = model.session().run(inputs)
    assert list(actual) == list(expected)
    for key, array in expected.items():
        np.testing.assert_allclose(actual[key], array, atol=1e-4 * np.abs(array).max())
