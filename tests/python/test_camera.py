"""Camera frames against OpenCV and the standards' arithmetic, and streams of them."""

import gc
import threading
import weakref

import cv2
import numpy as np
import pytest
from onnx import helper

import sanderling as sl
import tflite_models
from command_support import DEMO, mirror_model, random_pixels, save_model, value

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

WIDTH, HEIGHT = 70, 38
FORMATS = {
    "bgr": ((HEIGHT, WIDTH, 3), cv2.COLOR_BGR2RGB),
    "rgba": ((HEIGHT, WIDTH, 4), cv2.COLOR_RGBA2RGB),
    "bgra": ((HEIGHT, WIDTH, 4), cv2.COLOR_BGRA2RGB),
    "grey": ((HEIGHT, WIDTH), cv2.COLOR_GRAY2RGB),
    "nv12": ((HEIGHT * 3 // 2, WIDTH), cv2.COLOR_YUV2RGB_NV12),
    "nv21": ((HEIGHT * 3 // 2, WIDTH), cv2.COLOR_YUV2RGB_NV21),
    "i420": ((HEIGHT * 3 // 2, WIDTH), cv2.COLOR_YUV2RGB_I420),
    "yuyv": ((HEIGHT, WIDTH, 2), cv2.COLOR_YUV2RGB_YUYV),
}


def levels(*shape):
    return np.random.default_rng(sum(shape)).integers(16, 236, shape, np.uint8)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("rotation", [0, 90, 180, 270, -90])
def test_each_format_with_a_crop_and_a_rotation(name, rotation):
    shape, conversion = FORMATS[name]
    frame = levels(*shape)
    whole = cv2.cvtColor(frame, conversion).astype(int)
    for x, y, width, height in [
        (0, 0, WIDTH, HEIGHT),
        (3, 5, 67, 33),
        (69, 37, 1, 1),
        (2, 1, 5, 2),
    ]:
        view = sl.ImageView(
            frame, WIDTH, HEIGHT, format=name, crop=(x, y, width, height), rotation=rotation
        )
        expected = np.rot90(whole[y : y + height, x : x + width], -rotation // 90)
        assert view.to_rgb().shape == expected.shape
        assert np.abs(view.to_rgb() - expected).max() <= (name in ("nv12", "nv21", "i420", "yuyv"))


@pytest.mark.parametrize(
    ("yuv", "red", "blue"), [("bt601", 0.299, 0.114), ("bt709", 0.2126, 0.0722)]
)
@pytest.mark.parametrize("is_full", [False, True])
def test_separate_padded_planes_of_odd_size(yuv, red, blue, is_full):
    luma, u, v = levels(5, 16), levels(3, 8), levels(3, 8)[::-1].copy()
    planes = {"chroma": u, "second_chroma": v, "stride": 16, "chroma_stride": 8}
    view = sl.ImageView(luma, 7, 5, format="i420", yuv=yuv + "_full" * is_full, **planes)
    y = luma[:, :7] / 255 if is_full else (luma[:, :7] - 16) / 219
    pb, pr = (
        (c.repeat(2, 0).repeat(2, 1)[:5, :7] - 128.0) / (255 if is_full else 224) for c in (u, v)
    )
    r, b = y + 2 * (1 - red) * pr, y + 2 * (1 - blue) * pb
    expected = 255 * np.dstack([r, (y - red * r - blue * b) / (1 - red - blue), b]).clip(0, 1)
    assert np.abs(view.to_rgb() - expected).max() <= 0.51


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"format": "rgba"}, "too few for the pixels"),
        ({"format": "nv12", "stride": 12}, "too few for the chroma"),
        ({"format": "yuv"}, "one of rgb, bgr"),
        ({"stride": 11}, "a row takes 12"),
        ({"stride": 2**63}, "too few"),
        ({"crop": (2, 0, 3, 1)}, "does not lie inside"),
        ({"crop": (2**31 - 1, 0, 3, 1)}, "does not lie inside"),
        ({"rotation": 45}, "multiple of 90"),
    ],
)
def test_bad_views(options, phrase):
    with pytest.raises(sl.Error, match=phrase):
        sl.ImageView(bytes(48), 4, 4, **options).to_rgb()


@pytest.mark.parametrize(
    ("shape", "name"),
    [((4, 6, 4), "rgb"), ((6, 4, 3), "rgb"), ((3, 4, 6), "rgb"), ((4, 6, 3), "nv12")],
)
def test_an_array_of_another_format_or_width_is_refused(shape, name):
    with pytest.raises(sl.Error, match="does not hold rows of 6"):
        sl.ImageView(levels(*shape), 6, 4, format=name)


@pytest.mark.parametrize("shape", [(72,), (1, 72), (24, 3), (4, 18), (1, 4, 6, 3)])
def test_an_array_may_be_flat_or_have_a_batch_axis(shape):
    pixels = levels(4, 6, 3)
    assert (sl.ImageView(pixels.reshape(shape), 6, 4).to_rgb() == pixels).all()


@pytest.fixture
def classifier(tmp_path):
    return sl.Classifier(mirror_model(tmp_path, [1, 4, 5, 3]), preset="keras")


def test_a_frame_is_classified_like_its_pixels(classifier):
    pixels = random_pixels(50, 40)
    padded = np.pad(pixels[..., ::-1], [(0, 0), (0, 3), (0, 0)])
    view = sl.ImageView(padded, 50, 40, format="bgr", stride=159)
    assert classifier.classify(view) == classifier.classify(pixels)
    token = sl.CancelToken()
    token.cancel()
    with pytest.raises(sl.Cancelled):
        classifier.classify(view, cancel=token)


@pytest.mark.parametrize("in_order", [True, False])
def test_a_stream_gives_the_serial_results(classifier, in_order):
    images = [random_pixels(5 + 37 * (i % 7), 4 + i) for i in range(60)]
    images[7], images[8] = b"not an image", DEMO / "cat.png"
    with classifier.stream(workers=3, in_order=in_order) as stream:
        for number, image in enumerate(images):
            assert stream.submit(image, number, {"mine": number})
    results = list(stream)
    if not in_order:
        results.sort(key=lambda result: result.id)
    assert [(r.id, r.metadata) for r in results] == [(i, {"mine": i}) for i in range(60)]
    assert results.pop(7).error.code == "invalid_file"
    assert [r.predictions for r in results] == [*map(classifier.classify, images[:7] + images[8:])]
    assert stream.poll() is None
    with pytest.raises(sl.Error, match="closed"):
        stream.submit(images[0])


class Gate:
    """Holds each run until it is opened."""

    def __init__(self):
        self.entered, self.opened = threading.Event(), threading.Event()

    def run(self, call):
        self.entered.set()
        assert self.opened.wait(60)
        call.outputs[0][...] = call.inputs[0]


@pytest.fixture
def held(tmp_path):
    """Gives a stream whose one worker is held in frame 0, and what lets it go on."""
    gate = Gate()
    nodes = [
        helper.make_node("Flatten", ["x"], ["row"]),
        helper.make_node("Gate", ["row"], ["y"], domain="test"),
    ]
    path = save_model(tmp_path / "m.onnx", nodes, [value("x", [1, 4, 5, 3])], [value("y", [1, 60])])
    classifier = sl.Classifier(
        sl.load(
            path,
            custom_operators={"test.Gate": sl.CustomOperator(lambda _, types: types, gate.run)},
        )
    )

    def start(**options):
        stream = classifier.stream(workers=1, **options)
        stream.submit(random_pixels(5, 4), 0)
        assert gate.entered.wait(60)
        return stream, gate.opened.set

    yield start
    gate.opened.set()


def test_a_full_stream_refuses(held):
    stream, release = held(capacity=2, when_full="refuse")
    assert [stream.submit(random_pixels(5, 4), i) for i in (1, 2, 3)] == [True, True, False]
    release()
    stream.close()
    assert [result.id for result in stream] == [0, 1, 2]


def test_a_full_stream_keeps_the_newest_and_reports_the_drops(held):
    stream, release = held(when_full="keep_newest")
    assert all(stream.submit(random_pixels(5, 4), i, f"frame {i}") for i in (1, 2, 3))
    release()
    stream.close()
    outcomes = [(r.id, r.metadata, r.dropped, len(r.predictions)) for r in stream]
    assert outcomes[1:] == [
        (1, "frame 1", True, 0),
        (2, "frame 2", True, 0),
        (3, "frame 3", False, 5),
    ]


def test_a_full_stream_blocks_and_a_waiting_frame_can_be_cancelled(held):
    stream, release = held(capacity=1)
    token = sl.CancelToken()
    stream.submit(random_pixels(5, 4), 1, cancel=token)
    with pytest.raises(sl.DeadlineExceeded):
        stream.submit(random_pixels(5, 4), 2, timeout=0.01)
    with pytest.raises(sl.DeadlineExceeded):
        stream.next(timeout=0.01)
    token.cancel()
    release()
    stream.submit(random_pixels(5, 4), 3)
    stream.close()
    assert [(r.id, type(r.error)) for r in stream] == [
        (0, type(None)),
        (1, sl.Cancelled),
        (3, type(None)),
    ]


def test_an_abandoned_stream_lets_go_of_its_frames(classifier):
    stream, metadata = classifier.stream(capacity=50), threading.Event()
    for number in range(50):
        stream.submit(DEMO / "cat.png", number, metadata)
    reference = weakref.ref(metadata)
    del stream, metadata
    gc.collect()
    assert reference() is None


def test_a_classifier_follows_its_sessions_variables():
    builder = tflite_models.Builder()
    x = tflite_models.add_input(builder, 1, 1, 1, 3)
    read = tflite_models.apply(
        builder, "READ_VARIABLE", builder.add_variable("bias"), result=tflite_models.declared(3)
    )
    builder.add_signature("infer", {"x": x}, {"y": tflite_models.apply(builder, "ADD", x, read)})
    session = sl.load(builder.finish()).session()
    classifier = sl.Classifier(session, labels=["r", "g", "b"], preset="raw", layout="NHWC", top=1)
    pixel = np.uint8([[[1, 2, 3]]])
    for bias, label in [([0, 0, 0], "b"), ([9, 0, 0], "r"), ([0, 9, 0], "g")]:
        session.write_variable("bias", np.float32(bias))
        assert classifier.classify(pixel)[0].label == label
        with classifier.stream(workers=2) as stream:
            for _ in range(8):
                stream.submit(pixel)
        assert {result.predictions[0].label for result in stream} == {label}
