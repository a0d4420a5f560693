"""Writes the fuzzers' fixtures, and the seeds of all but the model formats, under a folder."""

import io
import json
import shutil
import sys
import zipfile
from pathlib import Path

import flatbuffers
import numpy as np
from onnx import helper
from PIL import Image

import tflite_models
from command_support import save_model, value
from pipeline_support import save_weights, two_stages

DATA = Path(__file__).resolve().parents[1] / "python" / "data"
# As in support/harness.cc.
SEPARATOR = b"\n--part\n"
MODEL_INFO = {
    "labels": "cat dog sea_lion",
    "mean_values": "[1, 2, 3]",
    "scale_values": "58.4 57.1 57.4",
    "reverse_input_channels": "True",
    "layout": "x:NCHW",
    "resize_type": "fit_to_window_letterbox",
    "pad_value": "114",
    "orig_width": "6",
    "orig_height": "4",
    "topk": "2",
    "multilabel": "False",
    "confidence_threshold": "0.5",
    "hierarchical": "False",
    "embedded_processing": "False",
}


def write_seed(path, *parts):
    """A part is bytes, text, or what becomes JSON."""
    texts = [
        each if isinstance(each, str | bytes) else json.dumps(each, indent=1) for each in parts
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(SEPARATOR.join(t.encode() if isinstance(t, str) else t for t in texts))


def onnx_classifier(path, size=4, info=None):
    """Its three scores are the means of the colours."""
    nodes = [helper.make_node("ReduceMean", ["x"], ["y"], "mean", axes=[2, 3], keepdims=0)]
    inputs, outputs = [value("x", [1, 3, size, size], np.float32)], [value("y", [1, 3], np.float32)]
    return save_model(path, nodes, inputs, outputs, info=info).read_bytes()


def openvino_classifier():
    port = (
        '<port id="0" precision="FP32" names="x">' + "<dim>1</dim><dim>3</dim>" + "<dim>1</dim>" * 2
    )
    info = "\n".join(f'<{key} value="{text}"/>' for key, text in MODEL_INFO.items())
    return f"""<?xml version="1.0"?><net name="n" version="11"><layers>
<layer id="0" name="x" type="Parameter" version="opset1"><data shape="1,3,1,1" element_type="f32"/>
<output>{port}</port></output></layer>
<layer id="1" name="y" type="Result" version="opset1"><input>{port}</port></input></layer>
</layers><edges><edge from-layer="0" from-port="0" to-layer="1" to-port="0"/></edges>
<rt_info><model_info>\n{info}\n</model_info></rt_info></net>"""


def tflite_metadata():
    """By the slots of src/formats/tflite/metadata.fbs."""
    builder = flatbuffers.Builder()

    def table(offsets, numbers=None):
        builder.StartObject(8)
        for slot, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        for slot, number in (numbers or {}).items():
            builder.PrependInt8Slot(slot, number, 0)
        return builder.EndObject()

    def listed(offset):
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    levels = builder.CreateNumpyVector(np.float32([127.5, 127.5, 127.5]))
    step = table({1: table({0: levels, 1: levels})}, {0: 1})
    image = table({3: table({1: table({}, {0: 1})}, {0: 2}), 4: listed(step)})
    scores = table({6: listed(table({0: builder.CreateString("labels.txt")}, {2: 2}))})
    subgraph = table({2: listed(image), 3: listed(scores)})
    builder.Finish(table({3: listed(subgraph)}), file_identifier=b"M001")
    return bytes(builder.Output())


def tflite_classifier(compression):
    builder = tflite_models.Builder()
    x = tflite_models.add_input(builder, 1, 2, 2, 3)
    tflite_models.apply(builder, "MEAN", x, np.int32([1, 2]), result=tflite_models.declared(1, 3))
    buffer = builder.add_buffer(tflite_metadata())
    builder.model.metadata = [
        tflite_models.table("Metadata", name="TFLITE_METADATA", buffer=buffer)
    ]
    file = io.BytesIO(builder.finish())
    with zipfile.ZipFile(file, "a", compression) as archive:
        archive.writestr("labels.txt", "cat\r\ndog\nsea lion\n")
    return file.getvalue()


def metadata_seeds(fixtures):
    yield [onnx_classifier(fixtures / "described.onnx", "n", MODEL_INFO)]
    yield [openvino_classifier()]
    yield [tflite_classifier(zipfile.ZIP_STORED)]
    yield [tflite_classifier(zipfile.ZIP_DEFLATED)]
    levels = {"image_mean": [0.5, 0.4, 0.3], "image_std": 0.5, "rescale_factor": 0.004}
    for family in ("ConvNext", "Levit", "DeiT", "MobileViT"):
        kind = {"image_processor_type": family, "resample": 3, "do_normalize": True}
        yield [levels | kind | {"size": {"shortest_edge": 5}, "crop_size": [4, 4]}, "config"]
        yield [levels | kind | {"size": 4, "crop_pct": 0.9}, "config"]
    timm = {"mean": [0.5], "std": [1], "input_size": [3, 4, 4], "interpolation": "bicubic"}
    yield [{"pretrained_cfg": timm | {"crop_pct": 0.9, "crop_mode": "center"}}, "config"]
    symbol = {"symbol": "net.py:8", "module": "head.pool", "handles": [4, 5]}
    yield [{"version": 1, "operators": {"mean": symbol, "other": "net.py:9"}}, "debug"]
    yield [{"mean": "net.py:8"}, "debug"]
    entries = {"1": {"path": "com.apple.CoreML/model.mlmodel"}}
    yield [{"rootModelIdentifier": "1", "itemInfoEntries": entries}, "package"]


def npy_seeds(_):
    numbers = np.arange(6).reshape(2, 3)
    arrays = [
        numbers.astype(kind) for kind in ("<f4", ">i2", "?", ">f8", "<f2", "S2", ">U3", "<U1")
    ]
    arrays += [np.asfortranarray(numbers), np.asfortranarray(arrays[-1]), np.uint8(1), numbers[:0]]
    for index, array in enumerate(arrays):
        np.lib.format.write_array(file := io.BytesIO(), np.asarray(array), (1 + index % 3, 0))
        yield [file.getvalue()]
    for save in (np.savez, np.savez_compressed):
        save(file := io.BytesIO(), a=arrays[0], b=arrays[6])
        yield [file.getvalue()]


def state_seeds(_):
    whole = (DATA / "accumulator_version_1.safetensors").read_bytes()
    end = 8 + int.from_bytes(whole[:8], "little")
    yield [whole]
    yield [json.loads(whole[8:end]), whole[end:]]


def label_seeds(_):
    names = ["cat", "dog", "sea lion"]
    rows = ["{1}", "{1}, pet; animal", "n0144076{0} {1}, x", "{0}  {1}", "{0}: '{1}',", "{1},{0}"]
    for row in rows:
        yield ["\n".join(row.format(*each) for each in enumerate(names))]
    yield ["```\r\n# Classes\r\nid,name\r\n1,cat\r\n\r\n2,dog\r\n3,seal\r\n```"]
    yield ["background\ncat\ndog\nseal".encode("utf-16")]
    yield [names]
    yield [{"id2label": dict(enumerate(names))}]
    yield [{index: [f"n0144076{index}", name] for index, name in enumerate(names)}]
    yield [{name: index for index, name in enumerate(names)}]
    for truth in ["a.bmp cat\nb 1", '# Truth\n"dog";"x/a.bmp"', "n,label,file\n1,2,a\n2,-1,b.bmp"]:
        yield ["\n".join(names), truth]


def pipeline_seeds(fixtures):
    config = two_stages(fixtures)
    yield [config]
    weights = save_weights(fixtures / "weights", gain=np.float32([5])).read_bytes()
    config |= {"version": 1, "capacity": 8, "parameter_groups": {"head": ["second"]}}
    config["stages"]["second"] |= {"weights": "weights", "replicas": 2, "outputs": ["y"]}
    config["stages"]["first"] |= {"affinity": [0], "device": "cpu", "precision": "f32"}
    config["stages"]["third"] = {"function": "same", "inputs": {"x": {"input": "image"}}}
    config["outputs"]["same"] = {"stage": "third", "output": "x"}
    yield [config, "", "", weights]
    stage = {"model": "classifier.onnx", "inputs": {"x": {"input": "image"}}}
    stage["preprocess"] = {"mean": [1], "std": [2], "resize": "crop", "crop_fraction": 0.9}
    stage["postprocess"] = {"top": 2, "activation": "softmax"}
    yield [{"stages": {"a": stage}, "outputs": {"best": {"stage": "a", "output": "#0"}}}]
    modules = [
        {"mod_idx": 0, "lib_name": "double.onnx", "json_name": "a.json", "dev": "1,0"},
        {"mod_idx": 1, "lib_name": "triple.onnx", "params_name": "weights", "dev": "1,0"},
    ]
    readers = [{"mod_idx": 1, "input_name": "x"}, {"global_output_index": 0}]
    connections = {
        "module_connection": [
            {"mod_idx": i, "cpu_affinity": "0", "output": [{"output_idx": 0, "dependencies": [to]}]}
            for i, to in enumerate(readers)
        ],
        "input_connection": [
            {"global_interface_name": "image", "mod_idx": 0, "module_interface_name": "x"}
        ],
        "param_connection": [{"global_param_name": "head", "mod_idx": 1}],
    }
    names = {name: name for name in ("load_config", "pipeline_config")}
    yield [names, modules, connections, weights]


def write_fixtures(folder):
    inside = folder / "model.mlpackage/Data/com.apple.CoreML"
    for each in (inside, folder / "images"):
        each.mkdir(parents=True, exist_ok=True)
    (inside / "model.mlmodel").write_bytes(onnx_classifier(folder / "classifier.onnx"))
    shutil.copy(DATA / "accumulator.tflite", folder)
    for name in "ab":
        Image.new("RGB", (4, 4), "red").save(folder / f"images/{name}.bmp")


def main(work):
    write_fixtures(work / "fixtures")
    makers = {"metadata": metadata_seeds, "npy": npy_seeds, "state": state_seeds}
    makers |= {"labels": label_seeds, "pipeline": pipeline_seeds}
    for target, make in makers.items():
        for index, parts in enumerate(make(work / "fixtures")):
            write_seed(work / "seeds" / target / str(index), *parts)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
