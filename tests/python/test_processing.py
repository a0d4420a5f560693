"""Preprocess and Postprocess as load options, against Pillow, OpenCV and arithmetic."""

import json

import cv2
import numpy as np
import pytest
from onnx import helper
from PIL import Image

import sanderling as sl
from command_support import (
    DEMO,
    assert_refused,
    mirror_model,
    predictions_of,
    random_pixels,
    save_model,
    value,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PILLOW = {"nearest": Image.NEAREST, "bilinear": Image.BILINEAR, "bicubic": Image.BICUBIC}
OPENCV = {"nearest": cv2.INTER_NEAREST, "bilinear": cv2.INTER_LINEAR, "bicubic": cv2.INTER_CUBIC}
SIZES = [(1, 1), (7, 5), (48, 32), (96, 64), (97, 31), (640, 480), (33, 900)]


def seen(model, pixels, optimize=True, **settings):
    loaded = sl.load(model, preprocess=sl.Preprocess(**settings), optimize=optimize)
    return loaded.session().run({"x": pixels[None]})["y"].ravel()


@pytest.fixture
def mirror(tmp_path):
    return mirror_model(tmp_path, [1, 32, 48, 3])


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("interpolation", PILLOW)
def test_resizing_gives_pillows_bytes(mirror, interpolation, optimize):
    for size in SIZES:
        pixels = random_pixels(*size)
        expected = np.asarray(Image.fromarray(pixels).resize((48, 32), PILLOW[interpolation]))
        ours = seen(mirror, pixels, optimize, preset="raw", interpolation=interpolation)
        assert (ours == expected.ravel()).all(), size


@pytest.mark.parametrize("interpolation", OPENCV)
def test_resizing_like_opencv(mirror, interpolation):
    """OpenCV's own result differs by a level between its vector and scalar code."""
    for size in SIZES:
        pixels = random_pixels(*size)
        expected = cv2.resize(pixels, (48, 32), interpolation=OPENCV[interpolation])
        ours = seen(mirror, pixels, preset="raw", interpolation=interpolation, resize_like="opencv")
        assert np.abs(ours - expected.ravel()).max() <= (interpolation != "nearest"), size


def test_the_torchvision_preset(tmp_path):
    pixels = random_pixels(500, 375)
    cropped = Image.fromarray(pixels).resize((341, 256), Image.BILINEAR).crop((58, 16, 282, 240))
    expected = (np.asarray(cropped) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    ours = seen(mirror_model(tmp_path, [1, 3, 224, 224]), pixels, preset="torchvision")
    np.testing.assert_allclose(ours, expected.transpose(2, 0, 1).ravel(), atol=1e-5)


def test_a_pad_value_and_a_size_for_a_dynamic_model(tmp_path):
    model, pixels = mirror_model(tmp_path, ["n", "h", "w", 3]), random_pixels(6, 2)
    ours = seen(model, pixels, preset="raw", resize="letterbox", pad_value=114, width=6, height=4)
    assert (ours == np.pad(pixels, [(1, 1), (0, 0), (0, 0)], constant_values=114).ravel()).all()


def test_a_pad_value_that_has_no_effect_is_announced(mirror):
    assert "no effect" in sl.Classifier(mirror, preset="raw", pad_value=114).notices[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_hugging_face_configuration(tmp_path, mirror, encoding):
    config = {"size": {"height": 32, "width": 48}, "resample": 3, "do_normalize": True}
    config |= {"image_mean": [0.1, 0.2, 0.3], "image_std": [0.5, 0.6, 0.7]}
    path, pixels = tmp_path / "preprocessor_config.json", random_pixels(70, 50)
    path.write_text(json.dumps(config, indent=1), encoding, newline="\r\n")
    resized = np.asarray(Image.fromarray(pixels).resize((48, 32), Image.BICUBIC))
    expected = (resized / 255 - config["image_mean"]) / config["image_std"]
    np.testing.assert_allclose(seen(mirror, pixels, config_file=path), expected.ravel(), atol=1e-5)


@pytest.mark.parametrize(
    ("family", "edge", "order"), [("MobileViT", 28, slice(None, None, -1)), ("Levit", 32, slice(3))]
)
def test_what_a_processors_class_does_unasked(tmp_path, family, edge, order):
    config = {"feature_extractor_type": f"{family}FeatureExtractor", "size": 28, "crop_size": 28}
    (path := tmp_path / "preprocessor_config.json").write_text(json.dumps(config))
    pixels, margin = random_pixels(edge, edge), (edge - 28) // 2
    expected = pixels[margin : margin + 28, margin : margin + 28, order] / 255
    ours = seen(mirror_model(tmp_path, [1, 28, 28, 3]), pixels, config_file=path)
    np.testing.assert_allclose(ours, expected.ravel(), atol=1e-6)


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("{", "not JSON"),
        ('{"hidden_size": 768}', "describes no preprocessing"),
        ('{"size": 224}', "width of 48"),
        ('{"do_resize": true, "resample": 1}', "'resample' is 1"),
        ('{"do_resize": true, "resample": 2.5}', "'resample' is 2.5"),
        ('{"do_resize": true, "resample": 1e38}', "'resample' is 1e+38"),
        ('{"image_mean": "a"}', "'image_mean' holds the wrong kind"),
    ],
)
def test_bad_configurations(command, tmp_path, mirror, text, phrase):
    (tmp_path / "c.json").write_text(text)
    assert_refused(
        command("classify", mirror, "--explain", "--config", tmp_path / "c.json"), phrase
    )


def test_both_are_built_in_and_run_on_tuned_kernels(tmp_path):
    path = mirror_model(tmp_path, ["n", 4, 5, 3], output_shape=(0, -1))
    model = sl.load(
        path, preprocess=sl.Preprocess(preset="keras"), postprocess=sl.Postprocess(top=3)
    )
    (pixels,) = model.signature().inputs
    assert (pixels.dtype, pixels.shape) == (np.uint8, (-1, -1, -1, 3))
    batch = random_pixels(5, 8).reshape(2, 4, 5, 3)
    outputs = model.session().run({"x": batch})
    powers = np.exp(batch.reshape(2, -1) / 127.5 - 1)
    best = np.argsort(-powers, kind="stable")[:, :3]
    assert (outputs["indices"] == best).all()
    expected = np.take_along_axis(powers / powers.sum(1, keepdims=True), best, 1)
    np.testing.assert_allclose(outputs["scores"], expected, rtol=1e-5)
    steps = model.plan().steps
    assert not [step.kernel for step in steps if step.reference]
    assert {"preprocess/resize", "postprocess/top"} <= {
        name for step in steps for name in step.sources
    }
    assert [each.index for each in sl.Classifier(model).classify(batch[0])] == [*best[0]]
    with pytest.raises(sl.Error, match="no second one"):
        sl.Classifier(model, mean=0)


def test_any_model_takes_a_preprocess(corpus):
    path, pixels = (
        corpus / "onnx/ultraface_slim_320.onnx",
        sl.load_image(corpus / "images/astronaut.png"),
    )
    plain = sl.load(path)
    name = plain.signature().inputs[0].name
    resized = np.asarray(Image.fromarray(pixels).resize((320, 240), Image.BILINEAR), np.float32)
    expected = plain.session().run({name: ((resized - 127) / 128).transpose(2, 0, 1)[None]})
    ours = (
        sl.load(path, preprocess=sl.Preprocess(mean=127, std=128))
        .session()
        .run({name: pixels[None]})
    )
    for key, tensor in expected.items():
        np.testing.assert_allclose(ours[key], tensor, atol=1e-5)


def test_explain_says_where_each_part_came_from(command, tmp_path):
    model = mirror_model(tmp_path, [1, 4, 5, 3], info={"resize_type": "fit_to_window"})
    result = command("classify", model, "--explain", "--json", "--preset", "keras", "--std", "2")
    recipe = {e["setting"]: (e["value"], e["source"]) for e in json.loads(result.stdout)["recipe"]}
    assert recipe["mean"] == ("127.5", "preset")
    assert recipe["std"] == ("2", "given")
    assert recipe["resize"] == ("fit", "metadata")
    assert recipe["layout"] == ("NHWC", "model")
    assert recipe["interpolation"] == ("bilinear", "default")
    assert ["mean", "guessed", "127.5"] in map(
        str.split, command("classify", model, "--explain").stdout.splitlines()
    )


def test_the_input_can_be_saved(command, tmp_path, mirror):
    image, saved = DEMO / "cat.png", tmp_path / "input.npz"
    assert (
        command("classify", mirror, image, "--preset", "raw", "--save-input", saved).returncode == 0
    )
    expected = np.asarray(Image.open(image).convert("RGB").resize((48, 32), Image.BILINEAR))
    assert (np.load(saved)["x"] == expected).all()
    assert (sl.Classifier(mirror, preset="raw").input_for(image) == expected).all()


def test_multi_label_models_get_a_sigmoid_and_a_threshold(command, tmp_path):
    pixels = np.uint8([[[0, 100, 128], [140, 200, 255]]])
    Image.fromarray(pixels).save(image := tmp_path / "a.png")
    sigmoids = 1 / (1 + np.exp(1 - pixels.ravel() / 127.5))

    def best(*flags, **info):
        model = mirror_model(tmp_path, [1, 1, 2, 3], info=info)
        flags = ("--json", "--preset", "keras", "--layout", "NHWC", *flags)
        return {
            p["index"]: p["score"]
            for p in predictions_of(command("classify", model, image, *flags))
        }

    assert best("--multi-label") == pytest.approx({i: sigmoids[i] for i in (5, 4, 3, 2)})
    assert [*best(multilabel="True", confidence_threshold="0.6")] == [5, 4]
    assert [*best("--multi-label", "--top", "1")] == [5]
    assert best("--multi-label", "--threshold", "0.99") == {}
    assert [*best(topk="2")] == [5, 4]


def classifier_of(tmp_path, nodes, outputs, batch=1, **options):
    row = helper.make_node("Flatten", ["x"], ["row"])
    path = save_model(
        tmp_path / "m.onnx",
        [row, *nodes],
        [value("x", [batch, 4, 5, 3])],
        [value(name, [None, None]) for name in outputs],
        {"axes": np.int64([1])},
    )
    return sl.Classifier(path, preset="keras", top=1, **options)


PIXELS = random_pixels(5, 4)
POWERS = np.exp(PIXELS.ravel() / 127.5)
SOFTMAX = pytest.approx(POWERS.max() / POWERS.sum(), rel=1e-5)


def test_a_softmax_that_is_spelled_out_is_not_repeated(tmp_path):
    nodes = [
        helper.make_node("Exp", ["row"], ["powers"]),
        helper.make_node("ReduceSum", ["powers", "axes"], ["sum"]),
        helper.make_node("Div", ["powers", "sum"], ["y"]),
    ]
    assert classifier_of(tmp_path, nodes, ["y"]).classify(PIXELS)[0].score == SOFTMAX


def test_logarithms_of_probabilities_become_probabilities(tmp_path):
    nodes = [helper.make_node("LogSoftmax", ["row"], ["y"])]
    assert classifier_of(tmp_path, nodes, ["y"]).classify(PIXELS)[0].score == SOFTMAX


def test_a_fixed_batch(tmp_path):
    assert classifier_of(tmp_path, [], ["row"], batch=3).classify(PIXELS)[0].score == SOFTMAX


def test_several_outputs(tmp_path):
    nodes = [helper.make_node("Softmax", ["row"], ["y"]), helper.make_node("Neg", ["row"], ["z"])]
    both = classifier_of(tmp_path, nodes, ["row", "y"])
    assert (both.recipe.output, both.classify(PIXELS)[0].score) == ("y", SOFTMAX)
    with pytest.raises(sl.Error, match="name the output"):
        classifier_of(tmp_path, nodes, ["row", "z"])
    named = classifier_of(tmp_path, nodes, ["row", "z"], output="z")
    assert named.classify(PIXELS)[0].index == PIXELS.argmin()


def test_scores_that_the_model_has_ranked_are_not_taken_for_classes(tmp_path):
    """Model API saves its classifiers so, with the whole row as `raw_scores` on request."""

    def ranking(*more_outputs):
        nodes = [
            helper.make_node("Flatten", ["x"], ["row"]),
            helper.make_node("Softmax", ["row"], ["raw_scores"]),
            helper.make_node("TopK", ["raw_scores", "k"], ["best", "places"]),
        ]
        outputs = [value("best", [1, 5]), value("places", [1, 5], np.int64), *more_outputs]
        inputs = [value("x", [1, 4, 5, 3])]
        return save_model(tmp_path / "m.onnx", nodes, inputs, outputs, {"k": np.int64([5])})

    with pytest.raises(sl.Error, match="picks its own best classes"):
        sl.Classifier(ranking())
    with pytest.raises(sl.Error, match="not one for each class"):
        sl.load(ranking(), postprocess=sl.Postprocess(output="best"))
    best = sl.Classifier(ranking(value("raw_scores", [1, 60])), preset="keras").classify(PIXELS)[0]
    assert (best.index, best.score) == (PIXELS.argmax(), SOFTMAX)


def test_no_sigmoid_follows_a_softmax(tmp_path):
    nodes = [helper.make_node("Softmax", ["row"], ["y"])]
    classifier = classifier_of(tmp_path, nodes, ["y"], multi_label=True, threshold=0)
    assert classifier.classify(PIXELS)[0].score == SOFTMAX
    assert "no sigmoid is applied" in classifier.notices[-1]


def test_a_built_in_postprocess_follows_the_metadata(tmp_path):
    def load(**info):
        path = mirror_model(tmp_path, [1, 4, 5, 3], info=info)
        return sl.load(path, postprocess=sl.Postprocess())

    best = sl.Classifier(load(multilabel="True"), preset="keras").classify(PIXELS)[0]
    assert best.score == pytest.approx(1 / (1 + np.exp(1 - PIXELS.max() / 127.5)))
    with pytest.raises(sl.Error, match="several classifications"):
        load(hierarchical="True")
    with pytest.raises(sl.Error, match="applies a softmax"):
        sl.Classifier(load(), multi_label=True)


def test_a_channel_order_that_the_metadata_leaves_out_is_announced(tmp_path):
    model = mirror_model(tmp_path, [1, 4, 5, 3], last="Softmax", info={"scale_values": "255"})
    assert sl.Classifier(model).notices == [
        "the model's metadata states no channel order; guessed RGB"
    ]
    assert sl.Classifier(model, channel_order="BGR").notices == []
