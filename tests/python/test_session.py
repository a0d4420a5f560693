"""A Session's strings, options, variables and saved state, from Python."""

import json
import shutil
import struct
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal
from onnx import helper

import onnx_models
import sanderling as sl
from session_support import accumulator, arithmetic, echo, floats, powers, raises

DATA = Path(__file__).parent / "data"
WORDS = ["", "naïve", "日本語"]
NARROW_TYPES = "float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu"
NARROW_TYPES += " float4_e2m1fn int4 uint4 int2 uint2"


def echoed(value, shape):
    y = sl.load(echo(object, shape)).session().run({"x": value})["y"]
    assert y.dtype == object
    return y.tolist()


class TestTypes:
    @pytest.mark.parametrize("dtype", [object, "U", ">U8"])
    def test_arrays_of_str(self, dtype):
        columns = np.array([WORDS, WORDS[::-1]], dtype).T
        assert echoed(columns, [None, 2]) == columns.tolist()
        assert echoed(columns[:0], [None, 2]) == []

    @pytest.mark.parametrize("dtype", [object, "S"])
    def test_bytes_that_are_not_utf8_survive(self, dtype):
        given = [b"\xff\0\xfe", "é".encode()]
        twice = echoed(np.array(echoed(np.array(given, dtype), [2]), object), [2])
        assert [text.encode("utf-8", "surrogateescape") for text in twice] == given

    @pytest.mark.parametrize("value", ["a/b", b"a/b", Path("a/b"), np.str_("a/b")])
    def test_a_lone_string_takes_the_rank_of_its_input(self, value):
        assert echoed(value, []) == "a/b"
        assert echoed(value, [1]) == echoed(value, [None]) == ["a/b"]
        with raises("wrong_shape"):
            echoed(value, [2])

    def test_what_is_not_a_string(self):
        with raises("wrong_type", "'x'", "NoneType"):
            echoed(np.array(["a", None]), [2])
        with raises("invalid_argument", "'x'"):
            echoed("\ud800", [])

    @pytest.mark.parametrize("name", NARROW_TYPES.split())
    def test_narrow_types(self, name):
        x = floats(1, 1, 2 if "float" in name else 0).astype(getattr(ml_dtypes, name))
        model = sl.load(echo(x.dtype, [3]))
        y = model.session().run({"x": x})["y"]
        assert model.signature().inputs[0].dtype == y.dtype == x.dtype
        assert y.tolist() == x.tolist()

    @pytest.mark.parametrize(
        ("dtype", "declared", "shape", "size"),
        [
            ("f", [2, 3], (2, 3), 24),
            ("f", [None], (-1,), None),
            ("f", None, None, None),
            (object, [2], (2,), None),
        ],
    )
    def test_shapes_and_sizes(self, dtype, declared, shape, size):
        (info,) = sl.load(echo(dtype, declared)).signature().inputs
        assert (info.shape, info.bytes) == (shape, size)


class TestOptions:
    def test_outputs_are_chosen_and_ordered(self):
        session, inputs = sl.load(arithmetic()).session(), dict.fromkeys("ab", floats([2, 3]))
        assert list(session.run(inputs, outputs=("product", "sum"))) == ["product", "sum"]
        (product,) = session.run(inputs, outputs=["product"]).values()
        assert_array_equal(product, [[4, 9]])
        with raises("unknown_name", "'ratio'"):
            session.run(inputs, outputs=["ratio"])
        for outputs in ["sum", [], [0]]:
            with raises("invalid_argument", "outputs"):
                session.run(inputs, outputs=outputs)

    def test_weights_from_memory(self):
        tensors = {"x": onnx_models.Input(floats(1, 2)), "w": floats(0, 0)}
        model = onnx_models.build([helper.make_node("Add", "xw", "y")], tensors)
        onnx.external_data_helper.set_external_data(model.graph.initializer[0], "weights.bin")
        model.graph.initializer[0].ClearField("raw_data")
        files = {"weights.bin": bytearray(floats(10, 20).tobytes())}
        loaded = sl.load(model.SerializeToString(), external_data=files, optimize=False)
        files["weights.bin"][:] = bytes(8)
        assert_array_equal(loaded.session().run({"x": floats(1, 2)})["y"], [11, 22])

    @pytest.mark.parametrize(
        ("name", "value"),
        [
            ("external_data", [b""]),
            ("external_data", {"a": 1}),
            ("custom_operators", {"a": print}),
            ("should_abort", True),
            ("polling_period", -1),
        ],
    )
    def test_bad_load_option(self, name, value):
        with raises("invalid_argument", name):
            sl.load(arithmetic(), **{name: value})

    @pytest.mark.parametrize(
        ("name", "value"),
        [
            ("memory_limit", -1),
            ("memory_limit", "1MB"),
            ("large_tensor_threshold", 1.5),
            ("release_dynamic_tensors", None),
            ("graceful_shutdown_period", -1),
            ("allowed_folder", 3),
            ("log", "stderr"),
        ],
    )
    def test_bad_session_option(self, name, value):
        with raises("invalid_argument", name):
            sl.load(arithmetic()).session(**{name: value})

    def test_memory(self):
        model, x = sl.load(powers(), threads=1), np.eye(64, dtype=np.float32)
        plain, releasing, lean = (
            model.session(),
            model.session(release_dynamic_tensors=True),
            model.session(large_tensor_threshold=x.nbytes),
        )
        for session in plain, releasing, lean:
            session.prewarm({"p0": x.shape})
        assert plain.memory_usage().total - releasing.memory_usage().total == x.nbytes
        assert plain.memory_usage().arena - lean.memory_usage().arena >= x.nbytes
        limited = model.session(memory_limit=plain.memory_usage().peak)
        with raises("memory_limit"):
            limited.run({"p0": np.eye(256, dtype=np.float32)})
        assert_array_equal(limited.run({"p0": x})["p200"], x)
        plain.trim()
        assert plain.memory_usage() == sl.MemoryUsage(total=0, peak=0, arena=0, variables=0)


class TestVariables:
    @pytest.fixture
    def session(self):
        session = sl.load(accumulator()).session()
        assert session.run({"x": floats(1, 2)}, signature="set") == {}
        return session

    def test_list_read_write_and_reset(self, session):
        (info,) = session.variables()
        assert (info.name, info.dtype, info.shape, info.bytes) == ("total", np.float32, (2,), 8)
        session.write_variable("total", session.read_variable("total")[::-1])
        with raises("wrong_type"):
            session.write_variable("total", np.zeros(2))
        with raises("unknown_name", "'total'"):
            session.read_variable("other")
        assert_array_equal(session.run({"x": floats(10, 10)}, signature="add")["total"], [12, 11])
        session.reset()
        with raises("unassigned_variable", "total"):
            session.run({}, signature="get")

    def test_saved_state_follows_the_safetensors_format(self, session, tmp_path):
        session.save_state(tmp_path / "state")
        data = (tmp_path / "state").read_bytes()
        (length,) = struct.unpack_from("<Q", data)
        header = json.loads(data[8 : 8 + length])
        metadata = header.pop("__metadata__")
        assert header == {"total": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}}
        assert data[8 + length :] == floats(1, 2).tobytes()
        assert all(isinstance(value, str) for value in metadata.values())
        assert (metadata["format"], metadata["version"]) == ("sanderling-state", "1")

    @pytest.mark.parametrize(
        "change", [{"shape": [2.5]}, {"shape": [-1e38]}, {"data_offsets": [0.5, 8]}]
    )
    def test_state_with_sizes_that_are_not_whole(self, session, tmp_path, change):
        session.save_state(tmp_path / "state")
        header = json.loads((tmp_path / "state").read_bytes()[8:-8])
        header["total"] |= change
        text = json.dumps(header).encode()
        data = struct.pack("<Q", len(text)) + text + floats(1, 2).tobytes()
        (tmp_path / "state").write_bytes(data)
        with raises("invalid_file", "whole numbers"):
            session.restore_state(tmp_path / "state")

    def test_state_returns_to_its_own_model_only(self, session, tmp_path):
        session.save_state(str(tmp_path / "state"))
        fresh = sl.load(accumulator()).session()
        fresh.restore_state(tmp_path / "state")
        assert_array_equal(fresh.read_variable("total"), [1, 2])
        with raises("state_mismatch"):
            sl.load(arithmetic()).session().restore_state(tmp_path / "state")

    def test_state_of_version_1_always_opens(self):
        """Never write these two files again: they stand for what users have stored."""
        session = sl.load(DATA / "accumulator.tflite").session()
        session.restore_state(DATA / "accumulator_version_1.safetensors")
        assert_array_equal(session.run({}, signature="get")["total"], [1.5, -2])

    def test_an_allowed_folder_confines_a_models_checkpoints(self, corpus, tmp_path):
        model = sl.load(corpus / "tflite/training_linear_flex.tflite")
        (inside := tmp_path / "inside").mkdir()
        session = model.session(allowed_folder=inside)
        session.run({"checkpoint_path": inside / "a"}, signature="save")
        shutil.copy(inside / "a", tmp_path / "b")
        with raises("path_not_allowed"):
            session.run({"checkpoint_path": inside / "../b"}, signature="restore")
        model.session().run({"checkpoint_path": inside / "../b"}, signature="restore")
