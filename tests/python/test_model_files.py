"""What model files say besides their operators: signatures, metadata and outside weights."""

import io
import zipfile

import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from onnx import helper

import sanderling as sl
from onnx_models import Input, build
from oracles import assert_agrees, seeded
from tflite_models import Builder, Tensor, pack, table

X = seeded((2, 3))
WITH_METADATA = "tflite/mobilenet_v1_0.25_224_float_metadata.tflite"


@pytest.mark.parametrize(
    "name", ["reverse_signature_model", "multi_signatures", "multi_signature_def"]
)
def test_signature_names_reach_the_right_tensors(corpus, name):
    path = corpus / "tflite" / f"{name}.tflite"
    interpreter = Interpreter(model_path=str(path))
    model = sl.load(path)
    assert set(model.signatures) == set(interpreter.get_signature_list())
    for key, signature in model.signatures.items():
        inputs = {
            info.name: seeded(info.example_shape, seed=i) for i, info in enumerate(signature.inputs)
        }
        outputs = model.session().run(inputs, signature=key)
        np.testing.assert_equal(outputs, interpreter.get_signature_runner(key)(**inputs))


def test_a_file_without_signatures_has_one_by_tensor_names(corpus):
    path = corpus / "tflite/mobilenet_v1_0.25_128_keras_int8.tflite"
    interpreter = Interpreter(model_path=str(path))
    signature = sl.load(path).signatures["serving_default"]
    theirs = interpreter.get_input_details() + interpreter.get_output_details()
    for info, details in zip(signature.inputs + signature.outputs, theirs, strict=True):
        assert (info.name, info.dtype) == (details["name"], details["dtype"])
        assert info.shape == tuple(details["shape_signature"])
        quantization = info.quantization
        assert (*quantization.scales, *quantization.zero_points) == details["quantization"]


def test_tensors_without_distinct_names_get_them():
    builder = Builder()
    inputs = [builder.add_tensor(Tensor(X, is_input=True, fields={"name": "x"})) for _ in "ab"]
    builder.add_operator("SUB", inputs, [Tensor(X, fields={"name": None})])
    outputs = sl.load(builder.finish()).session().run({"x": X, "x_1": 3 * X})
    np.testing.assert_equal(outputs, {"tensor_2": X - 3 * X})


def test_tflite_weights_may_follow_the_flatbuffer():
    builder = Builder()
    inputs = [builder.add_tensor(Tensor(X, is_input=True)), builder.add_tensor(X)]
    builder.add_operator("MUL", inputs, [Tensor(X)])
    builder.model.buffers[1] = table("Buffer", offset=4096, size=X.nbytes)
    model = builder.finish().ljust(4096, b"\0") + X.tobytes()
    assert_agrees(model, [X], [X * X])
    with pytest.raises(sl.Error, match="truncated"):
        sl.load(model[:-1])


def test_tflite_metadata(corpus):
    metadata = sl.load(corpus / WITH_METADATA).metadata
    assert (metadata.mean, metadata.std, metadata.channel_order) == ([127.5], [127.5], "RGB")
    with zipfile.ZipFile(corpus / WITH_METADATA) as archive:
        assert metadata.labels == archive.read("labels.txt").decode().splitlines()


@pytest.mark.parametrize(
    "text", ["a b\n\nç", "a b\r\n\r\nç\r\n\r\n", "a b\r\rç\r", "\ufeffa b\n\nç\n", None]
)
def test_packed_labels_as_people_save_them(corpus, text):
    unpacked = schema.ModelT.InitFromPackedBuf((corpus / WITH_METADATA).read_bytes())
    file = io.BytesIO(pack(unpacked))
    if text is not None:
        with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("labels.txt", text)
    assert sl.load(file.getvalue()).metadata.labels == (["a b", "", "ç"] if text else [])


def onnx_with_properties(**properties):
    model = build([helper.make_node("Relu", ["x"], ["y"])], {"x": Input(X)})
    helper.set_model_props(model, {f"model_info {key}": text for key, text in properties.items()})
    return model.SerializeToString()


def test_onnx_metadata():
    model = onnx_with_properties(
        labels="tabby_cat dog\r\n",
        mean_values="1 2.5 3",
        scale_values="[4, 5, 6]",
        reverse_input_channels="true",
        layout="mask:NHW,x:NCHW",
        resize_type="crop",
    )
    assert sl.load(model).metadata == sl.Metadata(
        mean=[1, 2.5, 3],
        std=[4, 5, 6],
        channel_order="RGB",
        layout="NCHW",
        resize="crop",
        labels=["tabby cat", "dog"],
        **dict.fromkeys(["pad_value", "width", "height", "top", "threshold"]),
        multi_label=False,
        hierarchical=False,
    )


@pytest.mark.parametrize(
    ("key", "text"), [("mean_values", "127,5"), ("scale_values", "0"), ("resize_type", "zoom")]
)
def test_onnx_metadata_that_makes_no_sense(key, text):
    with pytest.raises(sl.Error, match=f"model_info {key}"):
        sl.load(onnx_with_properties(**{key: text}))


def test_onnx_nodes_may_be_in_any_order():
    nodes = [helper.make_node("Neg", ["a"], ["y"]), helper.make_node("Abs", ["x"], ["a"])]
    assert_agrees(build(nodes, {"x": Input(X)}).SerializeToString(), [X], [-abs(X)])


def save_with_external_data(folder, **entries):
    """A model that adds the weights at the given place to its input."""
    model = build([helper.make_node("Add", ["x", "w"], ["y"])], {"x": Input(X), "w": X})
    weights = model.graph.initializer[0]
    weights.ClearField("raw_data")
    weights.data_location = onnx.TensorProto.EXTERNAL
    for key, value in entries.items():
        weights.external_data.add(key=key, value=str(value))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def test_external_data_in_a_subfolder_at_a_large_odd_offset(tmp_path):
    offset = 2**32 + 1
    (tmp_path / "data").mkdir()
    with (tmp_path / "data/w.bin").open("wb") as file:
        file.seek(offset)
        file.write(X.tobytes())
    path = save_with_external_data(tmp_path, location="data/w.bin", offset=offset, length=X.nbytes)
    assert_agrees(path, [X], [X + X])


def test_external_data_in_the_hugging_face_cache(tmp_path):
    path = save_with_external_data(tmp_path / "snapshots/main", location="w.bin")
    (tmp_path / "blobs").mkdir()
    (tmp_path / "blobs/1234").write_bytes(X.tobytes())
    path.with_name("w.bin").symlink_to("../../blobs/1234")
    assert_agrees(path, [X], [X + X])


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "missing.bin"}, "No such file"),
        ({"location": "w.bin", "offset": 1}, "too short"),
        ({"location": "w.bin", "offset": 2**64 - 1}, "too short"),
        ({"location": "w.bin", "offset": -1}, "not a count of bytes"),
        ({"location": "w.bin", "length": 4}, "needs 24 bytes"),
        ({"location": "../outside.bin"}, "inside the model's folder"),
        ({"location": "{outside}"}, "inside the model's folder"),
        ({"location": "link.bin"}, "leads out of the model's folder"),
        ({"location": ""}, "not a file name"),
    ],
)
def test_bad_external_data_names_the_tensor_and_the_file(tmp_path, entries, cause):
    outside = tmp_path / "outside.bin"
    location = entries["location"].format(outside=outside)
    path = save_with_external_data(tmp_path / "model", **entries | {"location": location})
    outside.write_bytes(X.tobytes())
    path.with_name("w.bin").write_bytes(X.tobytes())
    path.with_name("link.bin").symlink_to(outside)
    with pytest.raises(sl.Error, match=cause) as caught:
        sl.load(path)
    assert f"tensor 'w': external data '{location}'" in str(caught.value)


def test_external_data_needs_a_path(tmp_path):
    with pytest.raises(sl.Error, match="load it by its path"):
        sl.load(save_with_external_data(tmp_path, location="w.bin").read_bytes())
