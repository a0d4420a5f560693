"""Real models beside their own runtimes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from PIL import Image

import sanderling as sl
from oracles import (
    assert_agrees,
    assert_agrees_with_home,
    distance,
    litert_tensors,
    run_in_order,
    run_litert,
    run_onnxruntime,
    seeded,
)
from tflite_models import cut_out, pack


@dataclass(frozen=True)
class Pixels:
    """A model takes (pixel - mean) / std, quantised if its input is."""

    mean: object
    std: object


SIGNED = Pixels(127.5, 127.5)
UNIT = Pixels(0, 255)
RAW = Pixels(0, 1)
IMAGENET = Pixels((123.675, 116.28, 103.53), (58.395, 57.12, 57.375))

# None marks a model that takes no image.
MODELS = {
    "tflite/face_detection_full_range_sparse.tflite": SIGNED,
    "tflite/face_detection_short_range.tflite": SIGNED,
    "tflite/micro_speech_int8.tflite": None,
    "tflite/mlperf_ad_float.tflite": None,
    "tflite/mlperf_ad_int8.tflite": None,
    "tflite/mlperf_ic_float.tflite": RAW,
    "tflite/mlperf_ic_int8.tflite": RAW,
    "tflite/mlperf_kws_float.tflite": None,
    "tflite/mlperf_kws_int8.tflite": None,
    "tflite/mlperf_vww_float.tflite": UNIT,
    "tflite/mlperf_vww_int8.tflite": UNIT,
    "tflite/mobilenet_v1_0.25_128_keras_float.tflite": UNIT,
    "tflite/mobilenet_v1_0.25_128_keras_int8.tflite": UNIT,
    "tflite/mobilenet_v1_0.25_128_uint8.tflite": Pixels(128, 128),
    "tflite/mobilenet_v1_0.25_224_float.tflite": SIGNED,
    "tflite/mobilenet_v1_0.25_224_float_metadata.tflite": SIGNED,
    "tflite/mobilenet_v1_0.25_224_uint8_metadata.tflite": Pixels(128, 128),
    "tflite/mobilenet_v1_0.75_192_uint8.tflite": Pixels(128, 128),
    "tflite/mobilenet_v2_1.0_224_int8_metadata.tflite": Pixels(127, 127.5),
    "tflite/mobilenet_v2_1.0_224_torch_int8_nchw.tflite": IMAGENET,
    "tflite/mobilenet_v2_1.0_224_uint8.tflite": Pixels(128, 128),
    "tflite/mobilenet_v3_small_224_uint8.tflite": Pixels(128, 127),
    "tflite/movenet_lightning_int8.tflite": RAW,
    "tflite/ssd_mobilenet_v1_coco_uint8_metadata.tflite": Pixels(128, 128),
    "tflite/ultraface_slim_320.tflite": SIGNED,
    "onnx/mnist_external/mnist.onnx": UNIT,
    "onnx/samplenet.onnx": Pixels(120, 51),
    "onnx/shufflenet_v2_int8.onnx": IMAGENET,
    "onnx/ultraface_rfb_320.onnx": Pixels(127, 128),
    "onnx/ultraface_slim_320.onnx": Pixels(127, 128),
    "onnx/yunet_n_dynamic.onnx": RAW,
}
CASES = [
    (name, source)
    for name, pixels in MODELS.items()
    for source in ["seeded", *(["parrot.jpg", "grace_hopper.bmp"] if pixels else [])]
]

# These miss the criterion. LiteRT computes the named operator in fixed point, and we in float32, so
# a few elements round the other way, and the layers after it spread the difference.
MISSES = {
    ("tflite/mobilenet_v2_1.0_224_int8_metadata.tflite", "seeded"): "ADD",
    ("tflite/mobilenet_v3_small_224_uint8.tflite", "grace_hopper.bmp"): "HARD_SWISH",
    # Here ARG_MAX magnifies it: LiteRT's own two runs part on most of the keypoints.
    ("tflite/movenet_lightning_int8.tflite", "seeded"): "ADD",
    ("tflite/movenet_lightning_int8.tflite", "parrot.jpg"): "ADD",
}


def seeded_input(info, shape=None, seed=0):
    generator = np.random.default_rng(seed)
    shape = shape or info.example_shape
    if info.dtype == np.float32:
        return generator.random(shape, np.float32)
    limits = np.iinfo(info.dtype)
    return generator.integers(limits.min, limits.max, shape, info.dtype, endpoint=True)


def image_input(info, path, pixels):
    channels_first = info.example_shape[1] <= 3
    order = (2, 3, 1) if channels_first else (1, 2, 3)
    height, width, channels = (info.example_shape[axis] for axis in order)
    with Image.open(path) as image:
        resized = image.convert("RGB" if channels == 3 else "L").resize((width, height))
    x = np.asarray(resized).reshape(1, height, width, channels) - np.array(pixels.mean, float)
    x /= pixels.std
    if info.quantization:
        limits = np.iinfo(info.dtype)
        steps = np.rint(x / info.quantization.scales[0]) + info.quantization.zero_points[0]
        x = steps.clip(limits.min, limits.max)
    return np.ascontiguousarray(x.transpose(0, 3, 1, 2) if channels_first else x, info.dtype)


def make_input(corpus, name, source):
    (info,) = sl.load(corpus / name, optimize=False).signature().inputs
    if source == "seeded":
        return seeded_input(info)
    return image_input(info, corpus / "images" / source, MODELS[name])


def marked(case):
    if case not in MISSES:
        return case
    reason = f"LiteRT rounds {MISSES[case]} in fixed point"
    return pytest.param(*case, marks=pytest.mark.xfail(reason=reason, raises=AssertionError))


@pytest.mark.parametrize(("name", "source"), [marked(case) for case in CASES])
def test_agrees_with_its_own_runtime(corpus, name, source):
    assert_agrees_with_home(corpus / name, make_input(corpus, name, source))


@pytest.mark.parametrize(("name", "source"), MISSES)
def test_no_operator_of_a_miss_is_more_than_one_step_off(corpus, name, source):
    data = (corpus / name).read_bytes()
    tensor = litert_tensors(data, [make_input(corpus, name, source)])
    model = schema.ModelT.InitFromPackedBuf(data)
    for operator in model.subgraphs[0].operators:
        alone, inputs = cut_out(model, operator)
        assert_agrees(
            alone, list(map(tensor, inputs)), list(map(tensor, operator.outputs)), steps=1
        )


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("onnx/yunet_n_dynamic.onnx", (2, 3, 96, 160)),
        ("tflite/mlperf_ad_int8.tflite", (5, 640)),
        ("tflite/mlperf_ic_float.tflite", (3, 32, 32, 3)),
        ("tflite/mobilenet_v1_0.25_128_keras_float.tflite", (2, 128, 128, 3)),
        ("tflite/ultraface_slim_320.tflite", (2, 240, 320, 3)),
    ],
)
def test_dynamic_dimensions_take_other_sizes(corpus, name, shape):
    (info,) = sl.load(corpus / name, optimize=False).signature().inputs
    assert -1 in info.shape
    assert_agrees_with_home(corpus / name, seeded_input(info, shape))


SEGMENTERS = {
    "tflite/deeplabv3_257_float_metadata.tflite": SIGNED,
    "tflite/deeplabv3_mnv2_dm05_513_uint8.tflite": Pixels(128, 128),
    "tflite/selfie_segmentation.tflite": UNIT,
}


def portrait_for(corpus, name):
    (info,) = sl.load(corpus / name, optimize=False).signature().inputs
    return image_input(info, corpus / "images/grace_hopper.bmp", SEGMENTERS[name])


def test_segmentation_in_floats(corpus):
    name = "tflite/deeplabv3_257_float_metadata.tflite"
    assert_agrees_with_home(corpus / name, portrait_for(corpus, name))


def test_segmentation_into_classes(corpus, tmp_path):
    """One step can change a pixel's class, as it does between LiteRT's own two runs. So the scores
    are compared with LiteRT's, and the classes with the scores."""
    name = "tflite/deeplabv3_mnv2_dm05_513_uint8.tflite"
    x, path = portrait_for(corpus, name), tmp_path / "scores.tflite"
    model = schema.ModelT.InitFromPackedBuf((corpus / name).read_bytes())
    model.subgraphs[0].outputs = model.subgraphs[0].operators.pop().inputs[:1]
    path.write_bytes(pack(model))
    assert_agrees_with_home(path, x)
    (scores,), (classes,) = (run_in_order(sl.load(each), [x]) for each in (path, corpus / name))
    np.testing.assert_array_equal(classes, scores.argmax(-1), strict=True)


@pytest.mark.parametrize("optimize", [False, True])
def test_segmentation_with_an_operator_that_only_xnnpack_has(corpus, optimize):
    name = "tflite/selfie_segmentation.tflite"
    x = portrait_for(corpus, name)
    (expected,) = run_litert((corpus / name).read_bytes(), [x], optimized=True)
    (mask,) = run_in_order(sl.load(corpus / name, optimize=optimize), [x])
    assert distance(mask, expected) <= 1e-4 * expected.max()


def below(end):
    return lambda shape: np.random.default_rng(0).integers(end, size=shape).astype(np.int32)


def sound(shape):
    """Two tones, under noise."""
    time = np.arange(np.prod(shape)).reshape(shape)
    return np.float32(0.3 * np.sin(time / 8) + 0.2 * np.sin(time / 5) + seeded(shape) / 100)


# These get seeded inputs, but where a place is given an array, or a function of the shape.
OTHERS = {
    "tflite/basic_pitch.tflite": {0: sound},
    "tflite/dtln_1_dynamic_range.tflite": {},
    "tflite/dtln_1_float.tflite": {},
    "tflite/dtln_aec_128_1.tflite": {},
    "tflite/dynamic_shapes.tflite": {2: np.float32([[37]])},
    "tflite/keyword_svdf_scrambled.tflite": {},
    "tflite/l2_norm_composite.tflite": {},
    "tflite/lstm.tflite": {},
    "tflite/mnist_lstm_float.tflite": {},
    "tflite/mnist_lstm_int8.tflite": {},
    "tflite/multi_subgraphs_while.tflite": {},
    "tflite/nested_while.tflite": {0: np.array(1, np.float32)},
    "tflite/qwen_fc_blockwise_quantized.tflite": {},
    "tflite/recommendation_rnn_i10o100.tflite": {0: below(1000)},
    "tflite/simple_add_dynamic_shape.tflite": {},
    "tflite/text_classifier_metadata.tflite": {0: below(1000)},
    "tflite/torchaudio_conformer.tflite": {1: lambda shape: seeded(shape) > 2},
    "tflite/yamnet_metadata.tflite": {0: sound},
    "onnx/basic_pitch.onnx": {},
    "onnx/dtln_1.onnx": {},
    "onnx/magika_standard_v3_3.onnx": {0: below(257)},
}


def inputs_for(signature, given, seed=0):
    def make(place, info):
        if place not in given:
            return seeded_input(info, seed=seed + place)
        return given[place](info.example_shape) if callable(given[place]) else given[place]

    return {info.name: make(place, info) for place, info in enumerate(signature.inputs)}


@pytest.mark.parametrize("name", OTHERS)
def test_a_model_of_no_image_agrees_with_its_own_runtime(corpus, name):
    signature = sl.load(corpus / name, optimize=False).signature()
    assert_agrees_with_home(corpus / name, *inputs_for(signature, OTHERS[name]).values())


def litert(path, resolver=OpResolverType.BUILTIN_REF, **options):
    return Interpreter(str(path), experimental_op_resolver_type=resolver, **options)


BY_SIGNATURE = {
    "tflite/call_once_mul.tflite": {},
    "tflite/multi_signature_def.tflite": {},
    "tflite/multi_signatures.tflite": {},
    "tflite/reverse_signature_model.tflite": {},
    "tflite/toy_transformer_kv_cache.tflite": {2: below(100), 3: below(100)},
    "tflite/training_linear.tflite": {},
}


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize("name", BY_SIGNATURE)
def test_every_signature_in_turn(corpus, name, optimize):
    model, interpreter = sl.load(corpus / name, optimize=optimize), litert(corpus / name)
    assert model.signatures.keys() == interpreter.get_signature_list().keys()
    session = model.session()
    for turn, key in enumerate([*model.signatures] * 2):
        inputs = inputs_for(model.signatures[key], BY_SIGNATURE[name], seed=10 * turn)
        ours = session.run(inputs, signature=key)
        theirs = interpreter.get_signature_runner(key)(**inputs)
        assert ours.keys() == theirs.keys()
        for output, expected in theirs.items():
            assert distance(ours[output], expected) <= 1e-4 * abs(expected).max(), (key, output)


WORDS = np.array([b"", b"a", b"caf\xc3\xa9", *(b"word" * count for count in range(1, 8))])
WITH_STRINGS = {
    "tflite/gather_string.tflite": [WORDS, np.int64([9, 0, 2])],
    "tflite/string_input_model_with_signature.tflite": [WORDS[:6].reshape(2, 3)],
}


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize("name", WITH_STRINGS)
def test_strings_go_in_and_out(corpus, name, optimize):
    inputs = WITH_STRINGS[name]
    ours = run_in_order(sl.load(corpus / name, optimize=optimize), inputs)
    theirs = run_litert((corpus / name).read_bytes(), inputs)
    decoded = [
        np.char.decode(y.astype(bytes), "utf-8") if y.dtype.kind in "OS" else y for y in theirs
    ]
    assert [y.tolist() for y in ours] == [y.tolist() for y in decoded]


FORWARDING = "tflite/while_op_with_forwarding_input.tflite"


@pytest.mark.parametrize("optimize", [False, True])
def test_a_loop_forwards_a_string(corpus, optimize):
    """LiteRT cannot give this string back, so only the numbers are compared with it."""
    inputs = [np.int32([5]), WORDS[2:3]]
    *numbers, string = run_in_order(sl.load(corpus / FORWARDING, optimize=optimize), inputs)
    tensor = litert_tensors((corpus / FORWARDING).read_bytes(), inputs)
    assert numbers == [tensor(9), tensor(10)]
    assert string.tolist() == ["café"]


WAKE_WORD = "tflite/wake_word_okay_nabu_int8.tflite"


@pytest.mark.filterwarnings("ignore:.*experimental_preserve_all_tensors")
@pytest.mark.parametrize("optimize", [False, True])
def test_a_stream_through_int8_variables(corpus, optimize):
    """The output is all but zero on noise, so the last layer's state is compared too. Both are held
    to the criterion of assert_agrees_with_home."""
    last_state, its_tensor = "stream_5/states", 55
    frames = seeded((200, 1, 3, 40), np.int8)

    def at_home(resolver):
        interpreter = litert(corpus / WAKE_WORD, resolver, experimental_preserve_all_tensors=True)
        run = interpreter.get_signature_runner()
        return [(*run(input_audio=x).values(), interpreter.get_tensor(its_tensor)) for x in frames]

    def step(x):
        state = session.read_variable(last_state)
        return (*session.run({"input_audio": x}).values(), state)

    session = sl.load(corpus / WAKE_WORD, optimize=optimize).session()
    assert all(each.quantization for each in session.variables())
    runs = [map(step, frames), at_home(OpResolverType.BUILTIN_REF), at_home(OpResolverType.AUTO)]
    outputs, states = zip(*(map(np.stack, zip(*run, strict=True)) for run in runs), strict=True)
    for ours, reference, optimized in (outputs, states):
        assert distance(ours, reference) <= distance(optimized, reference) + 2


VOICE = "onnx/silero_vad.onnx"


@pytest.mark.parametrize(("rate", "length"), [(16000, 576), (8000, 288)])
def test_a_stream_through_the_branches_of_an_onnx_model(corpus, rate, length):
    state = np.zeros((2, 2, 128), np.float32)
    for x in sound((3, 2, length)):
        inputs = [x, state, np.array(rate, np.int64)]
        assert_agrees_with_home(corpus / VOICE, *inputs)
        state = run_onnxruntime(corpus / VOICE, inputs)[1]


EINSUM = "tflite/static_w8_a16_quantized_k_einsum.tflite"


def test_a_product_that_litert_gets_wrong_agrees_with_arithmetic(corpus):
    """LiteRT's BATCH_MATMUL takes weights with a scale for each column to have a scale of 0."""
    data = (corpus / EINSUM).read_bytes()
    signature = sl.load(data, optimize=False).signature()
    x = seeded_input(signature.inputs[0]) // np.int16(4)
    assert not run_litert(data, [x])[0].any()
    model = schema.ModelT.InitFromPackedBuf(data)
    stored = model.subgraphs[0].tensors[1]
    weights = model.buffers[stored.buffer].data.view(np.int8).reshape(stored.shape)
    x_scale, y_scale = (
        each[0].quantization.scales[0] for each in (signature.inputs, signature.outputs)
    )
    steps = np.float64(x) @ weights * stored.quantization.scale * x_scale / y_scale
    expected = np.rint(steps).clip(-(2**15), 2**15 - 1).astype(np.int16)
    assert_agrees(data, [x], [expected.reshape(signature.outputs[0].shape)], steps=1)


# LiteRT's wheel cannot run Flex operators, and the last three are refused.
TESTED_ELSEWHERE = {
    "tflite/multi_add_flex.tflite": "test_tflite_flex.py",
    "tflite/training_linear_flex.tflite": "test_training.py",
    "tflite/split_concat_edgetpu.tflite": "test_bad_models.py",
    "tflite/whitespace_tokenizer_flex.tflite": "test_bad_models.py",
    "onnx/mnist_2017.onnx": "test_bad_models.py",
}


def test_every_model_of_the_corpus_is_tested(corpus):
    files = {
        path.relative_to(corpus).as_posix()
        for suffix in ("onnx", "tflite")
        for path in corpus.rglob(f"*.{suffix}")
    }
    here = {
        *MODELS,
        *SEGMENTERS,
        *OTHERS,
        *BY_SIGNATURE,
        *WITH_STRINGS,
        WAKE_WORD,
        VOICE,
        EINSUM,
        FORWARDING,
    }
    assert files - here == TESTED_ELSEWHERE.keys()
    for name, module in TESTED_ELSEWHERE.items():
        assert name in Path(__file__).with_name(module).read_text(encoding="utf-8")
