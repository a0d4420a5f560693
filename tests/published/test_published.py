"""Published models on real input, beside ONNX Runtime. `make test-models` runs export.py first."""

import os
import re
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest

import sanderling as sl
from benchmarks.cases import CORPUS
from oracles import distance, run_onnxruntime

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("SANDERLING_MODEL_CACHE") or ROOT / "build" / "published_models")
TOLERANCE = 1e-4  # Of an output's largest magnitude.


def saved_inputs(name):
    paths = sorted((CACHE / name).glob("inputs*.npz"))
    assert paths, f"{CACHE / name} has no inputs: run `make test-models`"
    return [dict(np.load(path)) for path in paths]


def load(path):
    """A model that is compiled whole at load, so that a new length costs no compilation."""
    model = sl.load(path)
    assert not [step for step in model.plan().steps if "deferred" in step.kernel]
    return model


class Pair:
    """One model in both runtimes."""

    def __init__(self, path):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        self.theirs = ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self.ours = load(path).session()

    def run(self, our_inputs, their_inputs):
        """Checks that the two agree, and gives both lists of outputs."""
        ours = self.ours.run(our_inputs)
        theirs = self.theirs.run(None, their_inputs)
        for (name, result), expected in zip(ours.items(), theirs, strict=True):
            assert distance(result, expected) <= TOLERANCE * np.abs(expected).max(), name
        return list(ours.values()), theirs


def next_token(*logits):
    """The greedy choice, on which the runtimes must agree, as a batch of one."""
    (token,) = {int(each[0, -1].argmax()) for each in logits}
    return np.array([[token]])


@pytest.mark.parametrize(
    "name", ["minilm", "fused_minilm", "resnet50", "vit", "distilbert", "detr"]
)
def test_float_model(name):
    pair = Pair(CACHE / name / "model.onnx")
    for inputs in saved_inputs(name):
        pair.run(inputs, inputs)


@pytest.mark.filterwarnings("ignore:the model does not end in a softmax")
@pytest.mark.parametrize("name", ["resnet18", "resnet50", "vit"])
def test_photographs_get_the_publishers_classes(name):
    folder = CACHE / f"{name}_photographs"
    classifier = sl.Classifier(folder / "model.onnx", config_file=folder / "config.json")
    published = np.load(folder / "probabilities.npz")
    assert len(published) >= 28
    for image, expected in published.items():
        indices, _, scores = zip(*classifier.classify(CORPUS / "images" / image), strict=True)
        assert [*indices] == [*np.argsort(-expected)[:5]], image
        assert np.abs(scores - expected[[*indices]]).max() <= 0.01, image


def test_piper_speaks():
    """The vocoder magnifies rounding until ONNX Runtime's own two runs are a tolerance apart."""
    path = CACHE / "piper" / "model.onnx"
    session = load(path).session()
    for inputs in saved_inputs("piper"):
        (ours,) = session.run(inputs).values()
        (plain,) = run_onnxruntime(path, inputs.values())
        (optimized,) = run_onnxruntime(path, inputs.values(), optimized=True)
        allowed = distance(optimized, plain) + TOLERANCE * np.abs(plain).max()
        assert distance(ours, plain) <= allowed


@pytest.mark.parametrize("name", ["minilm", "fused_minilm"])
def test_quantized_model(name):
    """One rounding that falls the other way changes all that follows it, so the whole model is held
    to the error that quantising itself makes, and each quantised operator is checked below."""
    path = CACHE / name / "model_quantized.onnx"
    session = load(path).session()
    for inputs in saved_inputs(name):
        (ours,) = session.run(inputs).values()
        (theirs,) = run_onnxruntime(path, inputs.values())
        (exact,) = run_onnxruntime(CACHE / name / "model.onnx", inputs.values())
        their_error = np.linalg.norm(theirs - exact)
        assert np.linalg.norm(ours - theirs) < their_error
        assert np.linalg.norm(ours - exact) < 1.02 * their_error


def cut_out(model, node, tensors):
    """A model of the node alone, and its inputs from `tensors`."""
    inputs = {name: tensors[name] for name in node.input if name in tensors}
    graph = onnx.helper.make_graph(
        [node],
        "alone",
        [
            onnx.helper.make_tensor_value_info(
                name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
            )
            for name, array in inputs.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in node.output if name],
        [each for each in model.graph.initializer if each.name in node.input],
    )
    alone = onnx.helper.make_model(graph, opset_imports=model.opset_import)
    return alone.SerializeToString(), inputs


@pytest.mark.parametrize("name", ["minilm", "fused_minilm"])
def test_each_quantized_operator_on_the_tensors_of_onnx_runtime(name):
    model = onnx.load(CACHE / name / "model_quantized.onnx")
    names = [each for node in model.graph.node for each in node.output if each]
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=each) for each in names)
    given = saved_inputs(name)[-1]
    results = run_onnxruntime(model.SerializeToString(), given.values())
    tensors = given | dict(zip(names, results, strict=True))
    nodes = [node for node in model.graph.node if re.search("Q|Integer", node.op_type)]
    assert len(nodes) > 20
    for node in nodes:
        alone, inputs = cut_out(model, node, tensors)
        for output, ours in sl.load(alone).session().run(inputs).items():
            expected = tensors[output]
            allowed = TOLERANCE * np.abs(expected).max() if ours.dtype.kind == "f" else 0
            assert distance(ours, expected) <= allowed, node.name


def test_whisper_transcribes():
    (heard,) = saved_inputs("whisper")
    (ours,), (theirs,) = Pair(CACHE / "whisper" / "encoder.onnx").run(heard, heard)
    decoder = Pair(CACHE / "whisper" / "decoder.onnx")
    ids = np.load(CACHE / "whisper" / "prompt.npy")
    for _ in range(10):
        (our_logits,), (their_logits,) = decoder.run(
            {"input_ids": ids, "encoded": ours}, {"input_ids": ids, "encoded": theirs}
        )
        ids = np.hstack([ids, next_token(our_logits, their_logits)])


@pytest.mark.parametrize("name", ["distilgpt2", "fused_distilgpt2"])
def test_decoding_with_a_cache(name):
    (prompt,) = saved_inputs(name)
    past_names = [each for each in prompt if each.startswith("past.")]
    pair = Pair(CACHE / name / "model.onnx")
    inputs = [prompt, prompt]
    length = prompt["input_ids"].shape[1]
    for position in range(length, length + 12):
        ours, theirs = pair.run(*inputs)
        step = {
            "input_ids": next_token(ours[0], theirs[0]),
            "attention_mask": np.ones((1, position + 1), np.int64),
            "position_ids": np.array([[position]]),
        }
        # Each runtime goes on from its own cache.
        inputs = [step | dict(zip(past_names, each[1:], strict=True)) for each in (ours, theirs)]
