"""What a classifier is fed and how its output is read, against arithmetic."""

import numpy as np
import pytest
from PIL import Image

from command_support import (
    UNCHANGED,
    all_scores,
    assert_refused,
    mirror_model,
    random_pixels,
    save_image,
)

PIXELS = random_pixels(5, 4)
MEAN, STD = np.array([10, 20, 30]), np.array([50, 60, 70])
FLAGS = ("--mean", "10,20,30", "--std", "50,60,70")
NORMALIZED = (PIXELS - MEAN) / STD
RAW = ("--activation", "none")


@pytest.fixture
def image(tmp_path):
    return save_image(tmp_path / "image.png", PIXELS)


@pytest.fixture
def check(command, image):
    def compare(model, expected, *flags, tolerance=1e-6):
        scores = all_scores(command, model, image, expected.size, *flags)
        np.testing.assert_allclose(scores, expected.ravel(), rtol=tolerance, atol=1e-7)

    return compare


def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum()


@pytest.mark.parametrize("shape", [[1, 4, 5, 3], ["batch", 4, 5, 3], [4, 5, 3]])
def test_channels_last(check, tmp_path, shape):
    check(mirror_model(tmp_path, shape), NORMALIZED, *FLAGS, *RAW)


@pytest.mark.parametrize("shape", [[1, 3, 4, 5], ["batch", 3, 4, 5], [3, 4, 5]])
def test_channels_first(check, tmp_path, shape):
    check(mirror_model(tmp_path, shape), NORMALIZED.transpose(2, 0, 1), *FLAGS, *RAW)


@pytest.mark.parametrize("shape", [[1, 1, 4, 5], [1, 4, 5, 1], [1, 4, 5], ["batch", 4, 5]])
def test_grey(check, tmp_path, shape):
    grey = np.asarray(Image.fromarray(PIXELS).convert("L"))
    check(mirror_model(tmp_path, shape), grey / 255, *RAW)


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_other_float_types(check, tmp_path, dtype):
    check(mirror_model(tmp_path, [1, 4, 5, 3], dtype), NORMALIZED.astype(dtype), *FLAGS, *RAW)


def test_plain_bytes_are_passed_on_even_if_metadata_describes_floats(check, tmp_path):
    info = {"mean_values": "127.5", "scale_values": "127.5", "reverse_input_channels": "True"}
    check(mirror_model(tmp_path, [1, 4, 5, 3], np.uint8, info=info), PIXELS, *RAW)


def test_an_input_of_any_size_is_announced(command, tmp_path, image):
    result = command("classify", mirror_model(tmp_path, ["n", 3, "h", "w"]), image)
    assert result.returncode == 0
    assert "using 224x224" in result.stderr


def test_an_ambiguous_layout_is_announced_and_can_be_given(command, tmp_path):
    pixels = random_pixels(3, 3)
    image, model = save_image(tmp_path / "a.png", pixels), mirror_model(tmp_path, [1, 3, 3, 3])
    assert "guessed NCHW" in command("classify", model, image).stderr
    scores = all_scores(command, model, image, 27, *UNCHANGED, *RAW, "--layout", "nhwc")
    assert (scores == pixels.ravel()).all()


def test_flags_stay_red_green_blue_for_a_bgr_model(check, tmp_path):
    model = mirror_model(tmp_path, [1, 4, 5, 3])
    check(model, NORMALIZED[..., ::-1], *FLAGS, *RAW, "--channel-order", "BGR")


def test_metadata_is_in_the_models_order_and_flags_override_it(check, tmp_path):
    info = {
        "mean_values": "10 20 30",
        "scale_values": "50 60 70",
        "reverse_input_channels": "False",
    }
    model = mirror_model(tmp_path, [1, 4, 5, 3], info=info)
    check(model, (PIXELS[..., ::-1] - MEAN) / STD, *RAW)
    check(model, PIXELS, *RAW, *UNCHANGED, "--channel-order", "rgb")
    check(model, PIXELS[..., ::-1] / STD, *RAW, "--mean", "0")


@pytest.mark.parametrize("mean", ["10, 20, 30", "10 20 30", "[10,20,30]", "(1e1, 20.0, 30)"])
def test_ways_to_type_a_mean(check, tmp_path, mean):
    check(mirror_model(tmp_path, [1, 4, 5, 3]), PIXELS - MEAN, *RAW, "--mean", mean)


def test_a_mean_in_the_wrong_unit_is_noticed(command, tmp_path, image):
    model = mirror_model(tmp_path, [1, 4, 5, 3])
    result = command("classify", model, image, "--mean", "0.5", "--std", "0.5")
    assert "multiply both by 255" in result.stderr


@pytest.mark.parametrize(
    ("last", "shape"),
    [
        *[("Identity", shape) for shape in [(1, -1), (-1,), (1, -1, 1, 1), (1, 1, 1, -1)]],
        *[("Softmax", shape) for shape in [(1, -1), (1, 1, 1, -1)]],
    ],
)
def test_softmax_is_applied_exactly_once(check, tmp_path, shape, last):
    model = mirror_model(tmp_path, [1, 4, 5, 3], output_shape=shape, last=last)
    check(model, softmax(NORMALIZED), *FLAGS, tolerance=1e-5)


def test_a_sigmoid_is_kept_or_can_be_asked_for(check, tmp_path):
    expected = 1 / (1 + np.exp(-NORMALIZED))
    check(mirror_model(tmp_path, [1, 4, 5, 3], last="Sigmoid"), expected, *FLAGS, tolerance=1e-5)
    check(mirror_model(tmp_path, [1, 4, 5, 3]), expected, *FLAGS, "--activation", "sigmoid")


def test_scores_that_are_not_numbers_are_an_error(command, tmp_path, image):
    model = mirror_model(tmp_path, [1, 4, 5, 3], last="Sqrt")
    assert_refused(command("classify", model, image), "NaN")


@pytest.mark.parametrize(
    ("shape", "output_shape", "phrase"),
    [
        ([1, 4, 5, 2], (1, -1), "[1,4,5,2]"),
        ([2, 4, 5, 3], (1, -1), "[2,4,5,3]"),
        ([1, 4, 5, 3], (1, 20, 3), "[1,20,3]"),
        ([1, 1, 1, 1], (1, 1), "one score"),
    ],
)
def test_shapes_that_are_not_a_classifiers(command, tmp_path, image, shape, output_shape, phrase):
    model = mirror_model(tmp_path, shape, output_shape=output_shape)
    assert_refused(command("classify", model, image), phrase)


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (("--mean", "127,5"), "2 values"),
        (("--mean", "1,,3"), "--mean takes"),
        (("--mean", "nan"), "finite"),
        (("--mean", ""), "--mean"),
        (("--std", "1,0,1"), "zero"),
        (("--resize", "zoom"), "stretch, crop, fit, letterbox"),
        (("--layout", "NCHW"), "as NCHW"),
        (("--channel-order", "GBR"), "RGB, BGR"),
        (("--activation", "relu"), "softmax, sigmoid, none"),
        (("--top", "many"), "--top takes"),
    ],
)
def test_bad_options(command, tmp_path, image, flags, phrase):
    assert_refused(command("classify", mirror_model(tmp_path, [1, 4, 5, 3]), image, *flags), phrase)
