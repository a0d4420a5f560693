"""Real classifiers on real photographs."""

import json

import pytest

from command_support import DEMO, assert_refused, predictions_of

BYTES = ("--mean", "0", "--std", "1")
MINUS_128 = ("--mean", "128", "--std", "1")
UNIT = ("--mean", "0", "--std", "255")
SIGNED_UNIT = ("--mean", "127.5", "--std", "127.5")
TORCHVISION = ("--mean", "123.675,116.28,103.53", "--std", "58.395,57.12,57.375")

# Each with the normalisation that the corpus states, and its index for "macaw".
IMAGENET_MODELS = {
    "tflite/mobilenet_v1_0.25_224_float_metadata.tflite": (SIGNED_UNIT, 89),
    "tflite/mobilenet_v1_0.25_224_float.tflite": (SIGNED_UNIT, 89),
    "tflite/mobilenet_v1_0.25_224_uint8_metadata.tflite": (BYTES, 89),
    "tflite/mobilenet_v1_0.25_128_uint8.tflite": (BYTES, 89),
    "tflite/mobilenet_v1_0.75_192_uint8.tflite": (BYTES, 89),
    "tflite/mobilenet_v1_0.25_128_keras_float.tflite": (UNIT, 88),
    "tflite/mobilenet_v1_0.25_128_keras_int8.tflite": (MINUS_128, 88),
    "tflite/mobilenet_v2_1.0_224_uint8.tflite": (BYTES, 89),
    "tflite/mobilenet_v2_1.0_224_int8_metadata.tflite": (BYTES, 89),
    "tflite/mobilenet_v2_1.0_224_torch_int8_nchw.tflite": (TORCHVISION, 88),
    "tflite/mobilenet_v3_small_224_uint8.tflite": (BYTES, 89),
    "onnx/shufflenet_v2_int8.onnx": (TORCHVISION, 88),
}


@pytest.fixture
def classify_parrot(command, corpus):
    return lambda model, *flags: command(
        "classify", corpus / model, corpus / "images/parrot.jpg", "--json", *flags
    )


def test_the_demo_names_a_cat_with_nothing_guessed(command):
    result = command("classify", DEMO / "resnet18.onnx", DEMO / "cat.png")
    assert (result.returncode, result.stderr) == (0, "")
    heading, best, *others = result.stdout.splitlines()
    assert heading == str(DEMO / "cat.png")
    score, index, label = best.split(maxsplit=2)
    assert (index, label, len(others)) == ("285", "Egyptian cat", 4)
    assert 0.5 < float(score) <= 1
    assert (DEMO / "resnet18.onnx").stat().st_size <= 12 << 20


@pytest.mark.parametrize("model", IMAGENET_MODELS)
def test_the_parrot_is_a_macaw(classify_parrot, corpus, model):
    flags, index = IMAGENET_MODELS[model]
    result = classify_parrot(model, "--labels", corpus / "labels/imagenet_1000_plain.txt", *flags)
    predictions = predictions_of(result)
    assert (predictions[0]["label"], predictions[0]["index"]) == ("macaw", index)
    scores = [prediction["score"] for prediction in predictions]
    assert scores == sorted(scores, reverse=True)
    # A second softmax would leave at most e / 1000, and none would leave a logit.
    assert 0.1 < scores[0] <= sum(scores) < 1.02
    assert "guessed" not in result.stderr
    assert ("background" in result.stderr) == (index == 89)
    assert ("stored integers" in result.stderr) == (flags in (BYTES, MINUS_128))


@pytest.mark.parametrize("model", [name for name in IMAGENET_MODELS if "metadata" in name])
def test_metadata_gives_the_labels_and_the_normalisation(classify_parrot, model):
    result = classify_parrot(model)
    assert predictions_of(result)[0]["label"] == "macaw"
    assert result.stderr == ""


@pytest.mark.parametrize(
    "model",
    [
        "tflite/mobilenet_v1_0.25_224_float.tflite",
        "tflite/mobilenet_v1_0.25_128_keras_int8.tflite",
        "tflite/mobilenet_v2_1.0_224_uint8.tflite",
        "onnx/shufflenet_v2_int8.onnx",
    ],
)
def test_a_guess_is_announced_and_without_labels_indices_are_printed(classify_parrot, model):
    result = classify_parrot(model)
    assert predictions_of(result)[0]["label"] == str(IMAGENET_MODELS[model][1])
    assert "guessed" in result.stderr


@pytest.mark.parametrize(
    ("model", "stored", "real"),
    [
        ("tflite/mobilenet_v1_0.25_128_uint8.tflite", BYTES, ("--mean", "128", "--std", "128")),
        ("tflite/mobilenet_v1_0.25_128_keras_int8.tflite", MINUS_128, UNIT),
        ("tflite/mlperf_ic_int8.tflite", MINUS_128, BYTES),
    ],
)
def test_stored_integers_and_real_values_give_one_result(classify_parrot, model, stored, real):
    as_stored, as_real = classify_parrot(model, *stored), classify_parrot(model, *real)
    assert predictions_of(as_stored) == predictions_of(as_real)
    assert "stored integers" in as_stored.stderr
    assert "stored integers" not in as_real.stderr


def test_a_normalisation_outside_the_quantised_range_is_reported(classify_parrot):
    model = "tflite/mobilenet_v1_0.25_128_keras_int8.tflite"
    assert "50% of pixel values" in classify_parrot(model, *SIGNED_UNIT).stderr
    assert_refused(classify_parrot(model, *BYTES), "0 to 255", "holds 0 to 1")


def test_a_grey_model_reads_a_digit(command, corpus):
    model, image = corpus / "onnx/mnist_external/mnist.onnx", corpus / "images/mnist_nine.bmp"
    assert predictions_of(command("classify", model, image, "--json"))[0]["index"] == 9


def test_the_default_top_clamps_but_an_explicit_one_must_fit(classify_parrot):
    model = "tflite/mlperf_vww_int8.tflite"
    assert len(json.loads(classify_parrot(model).stdout)["predictions"]) == 2
    assert_refused(classify_parrot(model, "--top", 3), "top is 3", "2 classes")
    assert_refused(classify_parrot(model, "--top", 0), "top is 0")


@pytest.mark.parametrize(
    ("model", "shapes"),
    [
        ("tflite/face_detection_short_range.tflite", ["[1,128,128,3]", "[1,896,16]", "[1,896,1]"]),
        ("tflite/mlperf_ad_float.tflite", ["[-1,640]"]),
        ("onnx/basic_pitch.onnx", ["43844,1]"]),
        ("onnx/ultraface_slim_320.onnx", ["[1,3,240,320]", "[1,4420,2]"]),
    ],
)
def test_other_models_are_refused_with_their_shapes(classify_parrot, model, shapes):
    assert_refused(classify_parrot(model), "not an image classifier", *shapes)


def test_a_model_that_may_be_for_sound_is_announced(classify_parrot):
    assert "grey strip of 10x49" in classify_parrot("tflite/mlperf_kws_int8.tflite").stderr
    assert "strip" not in classify_parrot("onnx/mnist_external/mnist.onnx").stderr
