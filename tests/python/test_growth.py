"""Small files that would otherwise take time or memory out of all proportion."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node

import sanderling as sl
from onnx_models import Input, build
from oracles import run_onnxruntime, seeded
from session_support import raises

# Far above what any of these takes, and far below what each would if its time doubled at each step.
PATIENCE = 60


def chain(kind, count, other=lambda i: f"v{i}", **attributes):
    """v{i + 1} = kind(v{i}, other(i))"""
    return [make_node(kind, [f"v{i}", other(i)], [f"v{i + 1}"], **attributes) for i in range(count)]


def test_a_sum_of_many_inputs_with_dynamic_sizes():
    arrays = {f"x{i}": np.full((3, 8), i, np.float32) for i in range(60)}
    tensors = {name: Input(array, dynamic=True) for name, array in arrays.items()}
    source = build([make_node("Sum", list(arrays), ["y"])], tensors).SerializeToString()
    result = sl.load(source, timeout=PATIENCE).session().run(arrays)["y"]
    np.testing.assert_array_equal(result, np.full((3, 8), sum(range(60))))


def test_many_strided_windows_on_a_dynamic_size():
    window = {"kernel_shape": [3], "strides": [2], "pads": [1, 1]}
    nodes = [make_node("MaxPool", [f"v{i}"], [f"v{i + 1}"], **window) for i in range(60)]
    x = seeded((1, 2, 50))
    source = build(nodes, {"v0": Input(x, dynamic=True)}, ["v60"]).SerializeToString()
    result = sl.load(source, timeout=PATIENCE).session().run({"v0": x})["v60"]
    np.testing.assert_array_equal(result, x.max(axis=2, keepdims=True))


def test_capturing_a_huge_tensor_that_the_run_does_not_need():
    nodes = [make_node("Expand", ["x", "shape"], ["huge"]), make_node("Shape", ["huge"], ["y"])]
    x = np.ones(1, np.float32)
    model = build(nodes, {"x": Input(x), "shape": np.int64([2**28])}, ["y"])
    session = sl.load(model.SerializeToString()).session(memory_limit=1 << 20)
    assert session.run({"x": x})["y"] == [2**28]
    with raises("memory_limit") as caught:
        session.run({"x": x}, capture=["*"], capture_limit=1 << 20)
    assert "the captured tensors" not in str(caught.value)  # That is found only after computing.


def doubled_text(start, count):
    return build(chain("StringConcat", count), {"v0": start}, [f"v{count}"], opset=20)


@pytest.mark.parametrize("is_constant", [False, True])
def test_text_counts_toward_the_memory_limit_and_is_not_folded(is_constant):
    letter = np.array(["a"], object)
    start, inputs = (letter, {}) if is_constant else (Input(letter), {"v0": letter})
    session = sl.load(doubled_text(start, 30).SerializeToString()).session(memory_limit=16 << 20)
    with raises("memory_limit"):
        session.run(inputs)
    session = sl.load(doubled_text(start, 20).SerializeToString()).session(memory_limit=16 << 20)
    for _ in range(20):
        assert session.run(inputs)["v20"][0] == "a" * 2**20
    assert session.memory_usage().peak > 2**20


def test_text_that_is_repeated_beyond_the_limit():
    tensors = {"text": np.array(["a" * 100_000], object), "shape": np.int64([20_000])}
    source = build([make_node("Expand", ["text", "shape"], ["y"])], tensors).SerializeToString()
    with raises("limit_exceeded", "text", str(2**30)):
        sl.load(source).session().run({})


def test_products_share_one_packing_of_their_weights():
    """A packing for each would be beyond the limit."""
    x, weights = seeded((8, 512)), np.roll(np.eye(512, dtype=np.float32), 1, axis=1)
    model = build(chain("MatMul", 1300, lambda _: "w"), {"v0": Input(x), "w": weights}, ["v1300"])
    result = sl.load(model.SerializeToString()).session().run({"v0": x})["v1300"]
    np.testing.assert_array_equal(result, np.roll(x, 1300, axis=1))


@pytest.mark.parametrize("kind", ["Add", "Mul"])
def test_a_scalar_after_a_product_that_declares_billions_of_columns(kind):
    nodes = [make_node("MatMul", ["a", "b"], ["product"]), make_node(kind, ["product", "c"], ["y"])]
    one = np.ones((1, 1), np.float32)
    model = build(nodes, {"a": Input(one), "b": Input(one), "c": np.float32([2])}, ["y"])
    model.graph.input[1].type.tensor_type.shape.dim[1].dim_value = 2**35
    assert sl.load(model.SerializeToString()).signature().outputs[0].shape == (1, 2**35)


@pytest.mark.parametrize(
    ("node", "shapes"),
    [
        (make_node("LRN", ["a"], ["y"], size=5), {"a": [1, 5, 1, 2**33]}),
        (make_node("MaxPool", ["a"], ["y"], kernel_shape=[1, 2]), {"a": [1, 2**34, 1, 3]}),
        (make_node("MatMul", ["a", "b"], ["y"]), {"a": [2, 2], "b": [2, 2**35]}),
    ],
    ids=["LRN", "MaxPool", "MatMul"],
)
def test_planning_makes_no_table_for_an_axis_of_billions(node, shapes):
    model = build([node], {name: Input(np.float32([0])) for name in shapes})
    for declared, (name, shape) in zip(model.graph.input, shapes.items(), strict=True):
        declared.CopyFrom(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
    assert any(step.reference for step in sl.load(model.SerializeToString()).plan().steps)


def test_many_resizes_of_a_long_axis():
    """Each has a table of 24 bytes for each of its columns."""
    x = np.ones((1, 1, 2), np.float32)
    tensors = {"v0": Input(x), "s0": np.int64([1, 1, 2**20]), "s1": np.int64([1, 1, 2**20 - 1])}
    nodes = [
        make_node("Resize", [f"v{i}", "", "", f"s{i % 2}"], [f"v{i + 1}"], mode="linear")
        for i in range(1000)
    ]
    session = sl.load(build(nodes, tensors, ["v1000"]).SerializeToString()).session()
    with raises("limit_exceeded", "tables of positions", "512 MiB"):
        session.run({"v0": x})


def test_one_weight_that_each_use_scales_differently():
    """A scaled copy for each would be beyond the limit."""
    count = 1300
    x, weights = seeded((8, 512)), np.roll(np.eye(512, dtype=np.float32), 1, axis=1)
    factors = np.float32(1 + np.arange(count) / 2**20)
    tensors, nodes = {"v0": Input(x), "w": weights}, []
    for i, factor in enumerate(factors):
        tensors[f"c{i}"] = np.array(factor)
        nodes += [
            make_node("MatMul", [f"v{i}", "w"], [f"p{i}"]),
            make_node("Mul", [f"p{i}", f"c{i}"], [f"v{i + 1}"]),
        ]
    model = sl.load(build(nodes, tensors, [f"v{count}"]).SerializeToString())
    expected = np.roll(x, count, axis=1) * factors.prod(dtype=np.float64)
    np.testing.assert_allclose(model.session().run({"v0": x})[f"v{count}"], expected, rtol=1e-4)


def test_weights_that_differ_only_in_the_middle_are_not_shared():
    x, first = seeded((4, 128)), seeded((128, 128))
    second = first.copy()
    second[64, 64] += 1
    nodes = [make_node("MatMul", ["x", name], [f"y{name}"]) for name in "ab"]
    source = build(nodes, {"x": Input(x), "a": first, "b": second}, ["ya", "yb"])
    results = sl.load(source.SerializeToString()).session().run({"x": x})
    expected = run_onnxruntime(source.SerializeToString(), [x])
    np.testing.assert_allclose(list(results.values()), expected, atol=1e-4)


def test_tensors_that_overlap_in_a_file_of_weights():
    count, length = 1300, 2**18
    model = build(
        chain("Mul", count, lambda i: f"w{i}"),
        {"v0": Input(np.zeros(length, np.float32))},
        [f"v{count}"],
    )
    for i in range(count):
        tensor = model.graph.initializer.add(name=f"w{i}", data_type=TensorProto.FLOAT)
        tensor.dims.append(length)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="w.bin")
        tensor.external_data.add(key="offset", value=str(4 * i))
    with raises("limit_exceeded", "reuses its weights"):
        sl.load(
            model.SerializeToString(), external_data={"w.bin": seeded((length + count,)).tobytes()}
        )


def test_a_path_that_another_stage_made_is_denied(corpus, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    path = numpy_helper.from_array(np.array([str(notes)], object))
    nodes = [helper.make_node("Constant", [], ["y"], value=path)]
    naming = build(nodes, {"x": Input(np.float32([1]))})
    (tmp_path / "naming.onnx").write_bytes(naming.SerializeToString())
    saving = corpus / "tflite" / "training_linear_flex.tflite"
    (output,) = (info.name for info in sl.load(saving).signature("save").outputs)

    def save(source, **inputs):
        stages = {
            "name": sl.Stage(tmp_path / "naming.onnx", {"x": "x"}),
            "save": sl.Stage(saving, {"checkpoint_path": source}, signature="save"),
        }
        with sl.Pipeline(stages, {"y": ("name", "y"), "saved": ("save", output)}) as pipeline:
            pipeline.submit({"x": np.float32([1]), **inputs}).result()

    with raises("path_not_allowed", "another model"):
        save(("name", "y"))
    assert notes.read_text() == "mine"
    save("path", path=np.array([str(tmp_path / "chosen")], object))
    assert (tmp_path / "chosen").exists()
