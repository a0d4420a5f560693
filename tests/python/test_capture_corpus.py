"""Every tensor of real models, beside their own runtimes."""

import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import OpResolverType

import sanderling as sl
from oracles import distance, invoke_litert, litert_tensors, onnx_tensors, run_litert, seeded
from test_corpus import (
    BY_SIGNATURE,
    MODELS,
    OTHERS,
    SEGMENTERS,
    VOICE,
    WAKE_WORD,
    WITH_STRINGS,
    image_input,
    inputs_for,
    sound,
)
from tflite_models import cut_out

pytestmark = pytest.mark.filterwarnings("ignore:.*experimental_preserve_all_tensors")

GIVEN = {
    **OTHERS,
    **BY_SIGNATURE,
    **{name: dict(enumerate(arrays)) for name, arrays in WITH_STRINGS.items()},
    VOICE: {0: sound((1, 576)), 1: np.zeros((2, 1, 128), np.float32), 2: np.array(16000)},
    "onnx/yunet_n_dynamic.onnx": {0: abs(50 * seeded((1, 3, 96, 160)))},
    WAKE_WORD: {},
}


def inputs_of(corpus, name, signature, seed=0):
    if name not in GIVEN and (pixels := (MODELS | SEGMENTERS)[name]):
        (info,) = signature.inputs
        return {info.name: image_input(info, corpus / "images/grace_hopper.bmp", pixels)}
    return inputs_for(signature, GIVEN.get(name, {}), seed)


def capture_all(corpus, name):
    """The inputs, and each tensor's event."""
    model, found = sl.load(corpus / name), []
    inputs = inputs_of(corpus, name, model.signature())
    model.session().run(inputs, capture=["*"], sink=sl.EventSink(on_tensor=found.append))
    return inputs, {each.name: each for each in found if each.occurrence == 1}


def assert_near(ours, theirs, name, tolerance=1e-4):
    if theirs.dtype.kind == "f":
        assert distance(ours, theirs) <= tolerance * np.abs(theirs).max(initial=1e-2), name
    else:
        np.testing.assert_array_equal(ours, theirs, name, strict=True)


def results_of_operators(model):
    """The index and name of each tensor that follows from the first subgraph's inputs."""
    graph = model.subgraphs[0]
    varying = set(graph.inputs)
    for operator in graph.operators:
        if varying.intersection(operator.inputs):
            varying.update(operator.outputs)
    return {index: graph.tensors[index].name.decode() for index in sorted(varying)}


@pytest.mark.parametrize(
    "name",
    [
        "deeplabv3_257_float_metadata",
        "dtln_1_float",
        "dtln_aec_128_1",
        "face_detection_short_range",  # Its weights are float16.
        "mlperf_ic_float",
        "mobilenet_v1_0.25_128_keras_float",
        "recommendation_rnn_i10o100",
        "text_classifier_metadata",
        "torchaudio_conformer",
        "ultraface_slim_320",
    ],
)
def test_floats_agree_with_litert(corpus, name):
    inputs, captured = capture_all(corpus, f"tflite/{name}.tflite")
    data = (corpus / f"tflite/{name}.tflite").read_bytes()
    theirs = litert_tensors(data, inputs.values())
    for index, tensor in results_of_operators(schema.ModelT.InitFromPackedBuf(data)).items():
        assert_near(captured[tensor].tensor, theirs(index), tensor)


@pytest.mark.parametrize(
    "name",
    [
        "micro_speech_int8",
        "mlperf_ic_int8",
        "mlperf_kws_int8",
        "mobilenet_v1_0.25_128_uint8",
        "mobilenet_v2_1.0_224_torch_int8_nchw",
    ],
)
def test_integers_agree_with_litert(corpus, name):
    """Roundings that go the other way add up from layer to layer. So each tensor is within one
    step of what LiteRT's operator makes of the captured inputs. On average, it is no further from
    LiteRT's reference than LiteRT's own optimised kernels are, plus two steps."""
    inputs, captured = capture_all(corpus, f"tflite/{name}.tflite")
    data = (corpus / f"tflite/{name}.tflite").read_bytes()
    theirs, model = litert_tensors(data, inputs.values()), schema.ModelT.InitFromPackedBuf(data)
    graph = model.subgraphs[0]
    optimized = invoke_litert(
        data,
        inputs.values(),
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        experimental_preserve_all_tensors=True,
    )
    for operator in graph.operators:
        alone, operands = cut_out(model, operator)
        (index,), stored = operator.outputs, graph.tensors[operator.outputs[0]]
        event = captured[stored.name.decode()]
        arrays = [captured[graph.tensors[each].name.decode()].tensor for each in operands]
        assert distance(event.tensor, run_litert(alone, arrays)[0]) <= 1, event.name
        steps, their_steps = (
            np.abs(y.astype(int) - theirs(index)).mean()
            for y in (event.tensor, optimized.get_tensor(int(index)))
        )
        assert steps <= their_steps + 2, event.name
        assert list(event.quantization.scales) == list(stored.quantization.scale)
        assert list(event.quantization.zero_points) == list(stored.quantization.zeroPoint)


def varying_names(graph):
    varying = {each.name for each in graph.input} - {each.name for each in graph.initializer}
    for node in graph.node:
        if varying.intersection(node.input):
            varying.update(filter(None, node.output))
    return varying


@pytest.mark.parametrize(
    "name",
    [
        "onnx/dtln_1.onnx",
        "onnx/magika_standard_v3_3.onnx",
        "onnx/samplenet.onnx",
        "onnx/ultraface_rfb_320.onnx",
        "onnx/yunet_n_dynamic.onnx",
        VOICE,
    ],
)
def test_floats_agree_with_onnx_runtime(corpus, name):
    (inputs, captured), model = capture_all(corpus, name), onnx.load(corpus / name)
    theirs = onnx_tensors(model, inputs) | inputs
    # These are Identities of tensors of unknown rank, and so go by their operands' names.
    aliases = {"output": "If_0_outputs_0", "stateN": "If_0_outputs_1"} if name == VOICE else {}
    for tensor in varying_names(model.graph):
        event = captured.get(tensor) or captured[aliases[tensor]]
        assert_near(event.tensor, theirs[tensor], tensor)


def test_integers_agree_with_onnx_runtime(corpus):
    name = "onnx/shufflenet_v2_int8.onnx"
    (inputs, captured), model = capture_all(corpus, name), onnx.load(corpus / name)
    theirs = onnx_tensors(model, inputs) | inputs
    for tensor in varying_names(model.graph):
        ours, expected = captured[tensor].tensor, theirs[tensor]
        step = np.abs(expected).max() / 127 if expected.dtype.kind == "f" else 1
        assert (ours.dtype, ours.shape) == (expected.dtype, expected.shape), tensor
        assert np.abs(ours.astype(float) - expected).mean() <= 2 * step, tensor


def test_the_inside_of_a_real_branch_agrees_with_onnx_runtime(corpus):
    """ONNX Runtime cannot give a branch's tensors, so it runs the branch as a model."""
    (inputs, captured), model = capture_all(corpus, VOICE), onnx.load(corpus / VOICE)
    (choice,) = (node for node in model.graph.node if node.op_type == "If")
    (branch,) = (each.g for each in choice.attribute if each.name == "then_branch")
    graph = onnx.helper.make_graph(branch.node, "", model.graph.input, branch.output)
    graph.name = "branch"
    graph.initializer.extend([*model.graph.initializer, *branch.initializer])
    alone = onnx.helper.make_model(graph, opset_imports=model.opset_import, ir_version=8)
    theirs, names = onnx_tensors(alone, inputs), varying_names(graph) - inputs.keys()
    assert len(names) > 20
    for tensor in names:
        assert_near(captured[tensor].tensor, theirs[tensor], tensor)


def state_of(session):
    return {each.name: session.read_variable(each.name).tobytes() for each in session.variables()}


def bits(outputs):
    return {
        name: (y.dtype, y.shape, y.tolist() if y.dtype.kind in "OT" else y.tobytes())
        for name, y in outputs.items()
    }


@pytest.mark.parametrize("name", sorted({*MODELS, *SEGMENTERS, *GIVEN}))
def test_capture_changes_no_bit_of_an_output_or_of_the_state(corpus, name):
    model = sl.load(corpus / name)
    watched, plain = model.session(), model.session()
    for turn, key in enumerate([*model.signatures] * 2):
        inputs, names = inputs_of(corpus, name, model.signatures[key], 10 * turn), set()
        sink = sl.EventSink(on_tensor=lambda event, names=names: names.add(event.name))
        outputs = watched.run(inputs, signature=key, capture=["*"], sink=sink)
        assert names
        assert bits(outputs) == bits(plain.run(inputs, signature=key))
        assert state_of(watched) == state_of(plain)
