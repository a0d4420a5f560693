"""The Python interface, on small models whose results are plain arithmetic."""

import gc
import os
import pickle
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import helper, numpy_helper
from PIL import Image

import sanderling as sl
from session_support import raises

ROOT = Path(__file__).resolve().parents[2]
X = np.arange(6, dtype=np.float32).reshape(2, 3)
Y = X * 10


def make_model(nodes, inputs, outputs, dtype=np.float32, constants=None):
    """`nodes` are (type, inputs, output), with names split by spaces. Returns the file's bytes."""
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    graph = helper.make_graph(
        [helper.make_node(kind, operands.split(), [result]) for kind, operands, result in nodes],
        "graph",
        [helper.make_tensor_value_info(name, element, shape) for name, shape in inputs.items()],
        [helper.make_tensor_value_info(name, element, shape) for name, shape in outputs.items()],
        [numpy_helper.from_array(array, name) for name, array in (constants or {}).items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return model.SerializeToString()


def identity(shape, dtype=np.float32):
    return make_model([("Identity", "x", "y")], {"x": shape}, {"y": shape}, dtype)


ARITHMETIC = make_model(
    [("Add", "x y", "sum"), ("Mul", "x y", "product")],
    inputs={"y": ["n", 3], "x": ["n", 3]},
    outputs={"sum": ["n", 3], "product": ["n", 3]},
)
# 200 products of matrices: quick when they are small, and minutes long when they are large.
POWERS = make_model(
    [("MatMul", f"p{i} p0", f"p{i + 1}") for i in range(200)],
    inputs={"p0": ["n", "n"]},
    outputs={"p200": ["n", "n"]},
)
LONG_RUN = {"p0": np.eye(4096, dtype=np.float32)}
SHORT_RUN = {"p0": np.eye(4, dtype=np.float32)}
CHANNEL_MEANS = make_model(
    [("GlobalAveragePool", "image", "pooled"), ("Flatten", "pooled", "means")],
    inputs={"image": [1, 3, 8, 8]},
    outputs={"means": [1, 3]},
)


def assert_arithmetic(session, x=X, y=Y):
    outputs = session.run({"x": x, "y": y})
    assert list(outputs) == ["sum", "product"]
    assert_array_equal(outputs["sum"], x + y, strict=True)
    assert_array_equal(outputs["product"], x * y, strict=True)


def assert_powers(session):
    assert_array_equal(session.run(SHORT_RUN)["p200"], np.eye(4))


@pytest.fixture
def session():
    return sl.load(ARITHMETIC).session()


@pytest.fixture
def model_file(tmp_path):
    path = tmp_path / "modèle.bin"
    path.write_bytes(ARITHMETIC)
    return path


class TestLoading:
    @pytest.mark.parametrize("kind", [str, Path])
    def test_from_a_path(self, model_file, kind):
        assert_arithmetic(sl.load(kind(model_file)).session())

    @pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
    def test_from_bytes(self, kind):
        assert_arithmetic(sl.load(kind(ARITHMETIC), threads=2, optimize=False).session())

    def test_bytes_are_copied(self):
        nodes = [("Add", "x w", "y")]
        data = bytearray(make_model(nodes, {"x": [2, 3]}, {"y": [2, 3]}, constants={"w": Y}))
        model = sl.load(data, optimize=False)
        data[:] = bytes(len(data))
        assert_array_equal(model.session().run({"x": X})["y"], X + Y)

    @pytest.mark.parametrize("data", [b"", b"hello", ARITHMETIC[: len(ARITHMETIC) // 2]])
    def test_bad_bytes(self, data):
        with raises("invalid_model"):
            sl.load(data)

    @pytest.mark.parametrize("name", ["absent.onnx", os.fsdecode(b"absent\xff.onnx")])
    def test_missing_file(self, tmp_path, name):
        with raises("file_access", "absent"):
            sl.load(tmp_path / name)

    @pytest.mark.parametrize("source", [None, 7, ["a.onnx"], "a\0b", memoryview(ARITHMETIC)[::2]])
    def test_wrong_kind_of_source(self, source):
        with raises("invalid_argument", "the model"):
            sl.load(source)

    @pytest.mark.parametrize(
        ("name", "value"),
        [
            ("threads", -1),
            ("threads", "2"),
            ("threads", 2**40),
            ("precision", "f8"),
            ("device", None),
            ("optimize", "no"),
        ],
    )
    def test_bad_option(self, name, value):
        with raises("invalid_argument", name):
            sl.load(ARITHMETIC, **{name: value})

    def test_description(self):
        model = sl.load(ARITHMETIC)
        signature = model.signatures["serving_default"]
        assert model.format == "onnx"
        assert model.signature() == signature
        assert [(i.name, i.dtype, i.shape, i.quantization) for i in signature.inputs] == [
            ("y", np.float32, (-1, 3), None),
            ("x", np.float32, (-1, 3), None),
        ]
        assert [info.name for info in signature.outputs] == ["sum", "product"]
        assert model.operator_counts == {"Add": 1, "Mul": 1}
        steps = model.plan(shapes={"x": (5, 3), "y": (5, 3)}).steps
        assert {(*step.sources, step.shape) for step in steps} == {
            ("sum", (5, 3)),
            ("product", (5, 3)),
        }

    def test_quantization_and_metadata(self, corpus):
        model = sl.load(corpus / "tflite" / "mobilenet_v2_1.0_224_int8_metadata.tflite")
        scores = model.signature().outputs[0]
        assert (model.format, scores.dtype, scores.shape) == ("tflite", np.uint8, (1, 1001))
        assert (scores.quantization.scales, scores.quantization.zero_points) == ([1 / 256], [0])
        assert len(model.metadata.labels) == 1001


class TestInputs:
    @pytest.mark.parametrize(
        ("inputs", "code", "words"),
        [
            ({"x": X, "why": Y}, "unknown_name", ["'why'", "'y'"]),
            ({"x": X}, "missing_input", ["'y'"]),
            ({"x": X, "y": Y.astype(np.float64)}, "wrong_type", ["'y'", "float64", "float32"]),
            ({"x": X, "y": Y.astype(np.complex64)}, "wrong_type", ["'y'", "complex64"]),
            ({"x": X, "y": Y.astype("datetime64[s]")}, "wrong_type", ["'y'", "datetime64"]),
            ({"x": X, "y": Y.astype(object)}, "wrong_type", ["'y'", "object"]),
            ({"x": X, "y": Y.tolist()}, "wrong_type", ["'y'", "list"]),
            ({"x": X, "y": None}, "wrong_type", ["'y'"]),
            ({"x": X, "y": Y.T}, "wrong_shape", ["'y'"]),
            ({"x": X, "y": Y[0]}, "wrong_shape", ["'y'"]),
            ({"x": X, "y": np.tile(Y, (2, 1))}, "wrong_shape", []),
            ({"x": X, 1: Y}, "invalid_argument", ["name"]),
            ([X, Y], "invalid_argument", ["mapping"]),
        ],
    )
    def test_rejected_input_leaves_the_session_usable(self, session, inputs, code, words):
        with raises(code, *words):
            session.run(inputs)
        assert_arithmetic(session)

    @pytest.mark.parametrize(
        ("name", "value"),
        [("timeout", "1s"), ("timeout", float("nan")), ("cancel", True), ("signature", 0)],
    )
    def test_bad_option(self, session, name, value):
        with raises("invalid_argument", name):
            session.run({"x": X, "y": Y}, **{name: value})

    def test_unknown_signature(self, session):
        with raises("unknown_signature", "train", "serving_default"):
            session.run({"x": X, "y": Y}, signature="train")

    @pytest.mark.parametrize(
        "x",
        [
            np.asfortranarray(X),
            X[::-1, ::-1],
            np.tile(X, 2)[:, ::2],
            np.broadcast_to(X[0], (2, 3)),
            np.frombuffer(X.tobytes(), np.float32).reshape(2, 3),
            np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1).reshape(2, 3),
            X.astype(X.dtype.newbyteorder()),
        ],
        ids=["fortran", "reversed", "strided", "broadcast", "read-only", "unaligned", "swapped"],
    )
    def test_any_memory_layout(self, session, x):
        assert_arithmetic(session, x)

    def test_sizes_may_change_and_be_empty(self, session):
        for rows in [2, 0, 1000, 1]:
            assert_arithmetic(session, np.resize(X, (rows, 3)), np.resize(Y, (rows, 3)))

    @pytest.mark.parametrize("dtype", [*"?bBhHiIlLefd", ml_dtypes.bfloat16])
    def test_each_type_goes_in_and_out(self, dtype):
        x = X.astype(dtype)
        y = sl.load(identity([2, 3], dtype)).session().run({"x": x})["y"]
        assert (y.dtype, y.shape, y.tobytes()) == (x.dtype, x.shape, x.tobytes())

    def test_scalar(self):
        y = sl.load(identity([])).session().run({"x": np.float32(7)})["y"]
        assert_array_equal(y, np.array(7, np.float32), strict=True)


class TestLifetimes:
    def test_a_session_outlives_its_model_and_file(self, model_file):
        session = sl.load(model_file).session()
        model_file.unlink()
        gc.collect()
        assert_arithmetic(session)

    def test_outputs_outlive_later_runs_and_their_session(self):
        session = sl.load(ARITHMETIC).session()
        first = session.run({"x": X, "y": Y})["sum"]
        session.run({"x": Y, "y": Y})
        del session
        gc.collect()
        assert_array_equal(first, X + Y)

    def test_an_output_never_shares_memory_with_an_input(self):
        y = sl.load(identity([2, 3])).session().run({"x": X})["y"]
        assert not np.shares_memory(X, y)

    def test_writing_to_an_output_spares_the_weights(self):
        data = make_model([("Identity", "w", "y")], {}, {"y": [2, 3]}, constants={"w": X})
        session = sl.load(data).session()
        session.run({})["y"][:] = -1
        assert_array_equal(session.run({})["y"], X)

    def test_runs_keep_no_reference_to_their_inputs(self, session):
        x = X.copy()
        before = sys.getrefcount(x)
        session.run({"x": x, "y": Y})
        with raises("missing_input"):
            session.run({"x": x})
        gc.collect()
        assert sys.getrefcount(x) == before


class TestThreadsAndStopping:
    def test_threads_share_a_model(self):
        random = np.random.default_rng(0)
        weights = {"w": random.integers(-4, 5, (256, 256)).astype(np.float32)}
        shape = [64, 256]
        data = make_model([("MatMul", "x w", "y")], {"x": shape}, {"y": shape}, constants=weights)
        model = sl.load(data)

        def work(x):
            session = model.session()
            for _ in range(10):
                assert_array_equal(session.run({"x": x})["y"], x @ weights["w"])

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, random.integers(-4, 5, (8, *shape)).astype(np.float32)))

    @pytest.mark.parametrize("optimize", [True, False])
    def test_timeout(self, optimize):
        session = sl.load(POWERS, optimize=optimize).session()
        for timeout in [0, -1, 0.02]:
            with pytest.raises(sl.DeadlineExceeded):
                session.run(LONG_RUN, timeout=timeout)
        assert_powers(session)

    def test_a_distant_timeout_does_not_overflow(self, session):
        for timeout in [1000, 1e30, float("inf")]:
            assert session.run({"x": X, "y": Y}, timeout=timeout)

    def test_another_thread_cancels(self):
        """That thread can act only because the run has released the GIL."""
        session, token = sl.load(POWERS).session(), sl.CancelToken()
        assert not token.cancelled()
        threading.Timer(0.1, token.cancel).start()
        with pytest.raises(sl.Cancelled):
            session.run(LONG_RUN, cancel=token, timeout=30)
        assert token.cancelled()
        with raises("cancelled"):
            session.run(SHORT_RUN, cancel=token)
        assert_powers(session)

    def test_a_second_thread_finds_the_session_busy(self):
        session, token = sl.load(POWERS).session(), sl.CancelToken()

        def run(_):
            with pytest.raises(sl.Error) as caught:
                session.run(LONG_RUN, cancel=token, timeout=30)
            token.cancel()
            return caught.value.code

        with ThreadPoolExecutor(2) as pool:
            assert set(pool.map(run, range(2))) == {"session_busy", "cancelled"}
        assert_powers(session)


class TestErrors:
    def test_codes_are_those_of_the_header(self):
        header = (ROOT / "include" / "sanderling" / "error.h").read_text()
        names = [code.title().replace("_", "") for code in sl.ErrorCode]
        assert names == re.findall(r"\bk(\w+) = \d+", header)

    def test_an_error_can_leave_a_worker_process(self, session):
        with pytest.raises(sl.DeadlineExceeded) as caught:
            session.run({"x": X, "y": Y}, timeout=0)
        copy = pickle.loads(pickle.dumps(caught.value))
        assert type(copy) is sl.DeadlineExceeded
        assert (copy.code, str(copy)) == ("deadline_exceeded", str(caught.value))


@pytest.mark.filterwarnings("ignore::UserWarning")
class TestClassifier:
    PIXELS = np.full((8, 8, 3), [51, 255, 102], np.uint8)

    @pytest.fixture
    def classifier(self):
        labels = ["red", "green", "blue"]
        return sl.Classifier(CHANNEL_MEANS, labels=labels, mean=0, std=255, activation="none")

    def test_each_kind_of_image(self, classifier, tmp_path):
        path = tmp_path / "image.png"
        Image.fromarray(self.PIXELS).save(path)
        for image in [self.PIXELS, self.PIXELS[::2, ::-1], path, str(path), path.read_bytes()]:
            indices, labels, scores = zip(*classifier.classify(image), strict=True)
            assert (indices, labels) == ((1, 2, 0), ("green", "blue", "red"))
            assert_allclose(scores, [1, 0.4, 0.2], rtol=1e-5)

    def test_labels_from_a_file(self, tmp_path):
        path = tmp_path / "labels.txt"
        path.write_text("red\ngreen\nblue\n")
        classifier = sl.Classifier(sl.load(CHANNEL_MEANS), labels=str(path), top=1)
        assert [best.label for best in classifier.classify(self.PIXELS)] == ["green"]

    def test_a_guess_is_a_warning(self):
        with pytest.warns(UserWarning) as caught:
            classifier = sl.Classifier(CHANNEL_MEANS)
        assert [str(warning.message) for warning in caught] == classifier.notices

    @pytest.mark.parametrize(
        ("image", "code"),
        [
            (PIXELS.astype(np.float32), "wrong_type"),
            (PIXELS[..., :2], "wrong_shape"),
            (b"not an image", "invalid_file"),
            (None, "invalid_argument"),
        ],
    )
    def test_bad_image(self, classifier, image, code):
        with raises(code):
            classifier.classify(image)

    def test_timeout(self, classifier):
        with pytest.raises(sl.DeadlineExceeded):
            classifier.classify(self.PIXELS, timeout=0)


COEXISTENCE = """
import importlib, sys
import numpy as np
for name in sys.argv[2:]:
    importlib.import_module(name)
import onnx, onnxruntime, sanderling
inputs = {"x": np.full((2, 3), 2, np.float32), "y": np.full((2, 3), 3, np.float32)}
data = onnx.load(sys.argv[1], format="protobuf").SerializeToString()
ours = sanderling.load(data).session().run(inputs)["sum"]
theirs = onnxruntime.InferenceSession(data).run(["sum"], inputs)[0]
print(ours.sum(), theirs.sum())
"""
OTHER_LIBRARIES = ["onnxruntime", "google.protobuf.descriptor_pb2", "ai_edge_litert.interpreter"]


@pytest.mark.parametrize(
    "order", [["sanderling", *OTHER_LIBRARIES], [*OTHER_LIBRARIES, "sanderling"]]
)
def test_other_libraries_coexist(model_file, order):
    command = [sys.executable, "-c", COEXISTENCE, model_file, *order]
    assert subprocess.check_output(command, text=True, timeout=120) == "30.0 30.0\n"
