"""sanderling.compat beside ONNX Runtime."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import sanderling as sl
import sanderling.compat as ort
from compat_support import assert_script_agrees
from onnx_models import parse
from sanderling.compat.capi.onnxruntime_pybind11_state import Fail
from session_support import accumulator, floats, powers, raises

PAIR = parse("""
    pair (float[batch, 2] b, float[?, 2] a) => (float[batch, width] sum, int64[batch, 2] whole) {
        sum = Add(a, b)
        whole = Cast<to = 7>(b)
    }
""")
START = """
    import onnxruntime as ort
    ort.set_default_logger_severity(4)
    errors = ort.capi.onnxruntime_pybind11_state
    def describe(session):
        for each in session.get_inputs() + session.get_outputs():
            see(each.name, each.type, each.shape)
        meta = session.get_modelmeta()
        see(meta.producer_name, meta.graph_name, meta.domain, meta.description, meta.version)
        see(meta.graph_description, sorted(meta.custom_metadata_map.items()))
"""


def agree(script, **given):
    assert_script_agrees(START + script.replace("\n        ", "\n    "), **given)


def test_an_ordinary_script(tmp_path):
    model = onnx.load_from_string(PAIR)
    model.producer_name, model.domain, model.doc_string, model.model_version = "p", "d", "é", 3
    model.graph.doc_string = "adds"
    helper.set_model_props(model, {"names": "{0: 'cat'}", "stride": "32"})
    onnx.save(model, tmp_path / "pair.onnx")
    script = """
        options = ort.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.enable_cpu_mem_arena = False
        see("CPUExecutionProvider" in ort.get_available_providers(), ort.get_device())
        for source in (path, str(path), path.read_bytes()):
            session = ort.InferenceSession(source, options, [("CPUExecutionProvider", {})])
            session.get_inputs()[0].shape[0] = 1
            describe(session)
            see(session.get_providers(), session.get_provider_options(), session.end_profiling())
            see(session.get_session_options().intra_op_num_threads)
            feed = {"a": seeded((2, 3)).T, "b": [[1, 2], [3, 4], [5, 6]]}
            see(session.run(None, feed), session.run([], feed, ort.RunOptions()))
            see(session.run(output_names=("whole", "sum", "whole"), input_feed=feed))
            session.run(None, feed)[0][:] = 0
    """
    agree(script, path=tmp_path / "pair.onnx")


def test_the_exceptions_are_onnx_runtime_s(tmp_path):
    script = """
        see_raised(errors.NoSuchFile, ort.InferenceSession, missing)
        see_raised(errors.InvalidProtobuf, ort.InferenceSession, b"not a model")
        see_raised(errors.InvalidProtobuf, ort.InferenceSession, model[:-9])
        see_raised(errors.InvalidProtobuf, ort.InferenceSession, other_format)
        see_raised(TypeError, ort.InferenceSession, 7)
        see_raised(ValueError, ort.InferenceSession, model, providers=[7], enable_fallback=0)
        see_raised(AttributeError, setattr, ort.SessionOptions(), "threads", 2)
        run, x = ort.InferenceSession(model).run, seeded((2, 2))
        see_raised(ValueError, run, None, {"a": x})
        see_raised(TypeError, run, "sum", {"a": x, "b": x})
        see_raised(errors.InvalidArgument, run, ["nothing"], {"a": x, "b": x})
        see_raised(errors.InvalidArgument, run, None, {"a": x, "b": x, "c": x})
        for wrong in (x.astype(float), x[0], seeded((2, 3))):
            see_raised(errors.InvalidArgument, run, None, {"a": x, "b": wrong})
        see_raised(errors.Fail, run, None, {"a": x, "b": seeded((3, 2))})
        options = ort.RunOptions()
        options.terminate = True
        see_raised(errors.Fail, run, None, {"a": x, "b": x}, options)
        options.terminate = False
        see(run(None, {"a": x, "b": x}, options))
    """
    agree(script, model=PAIR, missing=tmp_path / "missing.onnx", other_format=accumulator())


def test_strings_and_scalars():
    model = parse("""
        g (string[n] words, double x) => (string[n] same, double y) {
            same = Identity(words)
            y = Neg(x)
        }
    """)
    script = """
        session = ort.InferenceSession(model)
        describe(session)
        see(session.run(None, {"words": ["café", ""], "x": np.array(2.0)}))
        see(session.run(None, {"words": np.array(["a"]), "x": np.array([2.0])}))
    """
    agree(script, model=model)


def test_a_named_dimension_is_fixed():
    script = """
        options = ort.SessionOptions()
        options.add_free_dimension_override_by_name("batch", 3)
        session = ort.InferenceSession(model, options)
        describe(session)
        see(session.run(None, dict.fromkeys("ab", seeded((3, 2)))))
        see_raised(errors.InvalidArgument, session.run, None, dict.fromkeys("ab", seeded((1, 2))))
    """
    agree(script, model=PAIR)


@pytest.mark.parametrize("opset", [13, 18])
def test_a_sequence_comes_out_as_a_list(opset):
    text = """
        g (float[n, 2] x, int64[m] sizes)
            => (seq(float[?, 2]) parts, float[n, 2] y, seq(float[2]) rows, seq(int64[]) mixed) {
            parts = SplitToSequence(x, sizes)
            y = Neg(x)
            rows = SplitToSequence<keepdims = 0>(x)
            count = SequenceLength(parts)
            mixed = SequenceConstruct(sizes, count)
        }
    """
    script = """
        session = ort.InferenceSession(model)
        describe(session)
        for sizes in ([1, 3], [2, 0, 1], [0]):
            feed = {"x": seeded((sum(sizes), 2)), "sizes": np.int64(sizes)}
            see(session.run(None, feed), session.run(["y", "parts"], feed))
    """
    agree(script, model=parse(text, opset=opset))


def zip_map(**labels):
    nodes = [
        helper.make_node("Softmax", ["x"], ["scores"]),
        helper.make_node("ZipMap", ["scores"], ["maps"], domain="ai.onnx.ml", **labels),
    ]
    key = TensorProto.STRING if "classlabels_strings" in labels else TensorProto.INT64
    entry = helper.make_map_type_proto(key, helper.make_tensor_type_proto(TensorProto.FLOAT, []))
    x, scores = (helper.make_tensor_value_info(n, 1, [None, 3]) for n in ("x", "scores"))
    maps = helper.make_value_info("maps", helper.make_sequence_type_proto(entry))
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid("ai.onnx.ml", 1)]
    graph = helper.make_graph(nodes, "g", [x], [maps, scores])
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


@pytest.mark.parametrize(
    "labels", [{"classlabels_strings": ["owl", "cat", "é"]}, {"classlabels_int64s": [300, -1, 2]}]
)
def test_a_classifiers_maps_come_out_as_dicts(labels):
    script = """
        session = ort.InferenceSession(model)
        describe(session)
        see(session.run(None, {"x": seeded((2, 3))}))
    """
    agree(script, model=zip_map(**labels))


def test_values_and_bindings():
    script = """
        session, a = ort.InferenceSession(model), seeded((3, 2))
        b = ort.OrtValue.ortvalue_from_numpy(a + 1)
        see(b.shape(), b.data_type(), b.device_name(), session.run(None, {"a": a, "b": b}))
        see([y.numpy() for y in session.run_with_ort_values(None, {"a": b, "b": b})])
        total = ort.OrtValue.ortvalue_from_shape_and_type([3, 2], np.float32)
        binding = session.io_binding()
        binding.bind_cpu_input("a", a)
        binding.bind_ortvalue_input("b", b)
        binding.bind_output("whole")
        binding.bind_ortvalue_output("sum", total)
        for turn in range(2):
            b.update_inplace(seeded((3, 2), seed=turn))
            session.run_with_iobinding(binding)
            see(binding.copy_outputs_to_cpu(), total.numpy().copy())
    """
    agree(script, model=PAIR)


def test_threads_share_a_session():
    session = ort.InferenceSession(powers())

    def run(size):
        return session.run(None, {"p0": np.eye(size, dtype=np.float32)})[0]

    with ThreadPoolExecutor(4) as pool:
        for size, y in enumerate(pool.map(run, range(40, 64)), 40):
            np.testing.assert_array_equal(y, np.eye(size))


def test_terminate_stops_a_run_that_has_begun():
    session, options = ort.InferenceSession(powers()), ort.RunOptions()
    threading.Timer(0.05, setattr, (options, "terminate", True)).start()
    with pytest.raises(Fail, match="terminate"):
        session.run(None, {"p0": np.eye(3000, dtype=np.float32)}, options)


def test_profiling_writes_a_trace(tmp_path):
    options = ort.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "trace")
    session = ort.InferenceSession(PAIR, options)
    session.run(None, dict.fromkeys("ab", floats([1, 2])))
    path = Path(session.end_profiling())
    assert list(tmp_path.iterdir()) == [path]
    assert any("dur" in event for event in json.loads(path.read_text())["traceEvents"])


def test_hints_that_are_not_followed_warn():
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    with pytest.warns(UserWarning, match="graph_optimization_level, session.intra_op"):
        ort.InferenceSession(PAIR, options)
    with pytest.warns(UserWarning, match="disabled_optimizers"):
        ort.InferenceSession(PAIR, disabled_optimizers=["ConstantFolding"])
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        ort.InferenceSession(PAIR, providers=["CUDAExecutionProvider", "CPUExecutionProvider"])


def test_what_cannot_be_honoured_says_so():
    options = ort.SessionOptions()
    with pytest.raises(AttributeError, match="has no 'register_custom_ops_library'"):
        options.register_custom_ops_library("operators.so")
    options.optimized_model_filepath = "optimized.onnx"
    with raises("unsupported", "optimized_model_filepath"):
        ort.InferenceSession(PAIR, options)
    with raises("unsupported", "a sequence"):
        ort.InferenceSession(parse("g (seq(float[2]) x) => (int64 n) { n = SequenceLength(x) }"))
    with raises("unsupported", "'cuda'"):
        ort.OrtValue.ortvalue_from_numpy(floats(1), "cuda", 0)
    model = parse("g (float[1] x, float[1] w = {2}) => (float[1] y) { y = Mul(x, w) }")
    with raises("unsupported", "'w'", "constant"):
        ort.InferenceSession(model).run(None, {"x": floats(1), "w": floats(3)})


def test_a_damaged_file_raises_only_our_errors():
    generator = np.random.default_rng(0)
    whole = np.frombuffer(zip_map(classlabels_int64s=[1, 2, 3]), np.uint8)
    refused = 0
    for place in range(whole.size):
        damaged = whole.copy()
        damaged[place] = generator.integers(256)
        try:
            ort.InferenceSession(damaged.tobytes())
        except sl.Error:
            refused += 1
    assert refused > whole.size / 2


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("onnx/basic_pitch.onnx", {}),
        ("onnx/dtln_1.onnx", {}),
        ("onnx/magika_standard_v3_3.onnx", {}),
        ("onnx/samplenet.onnx", {}),
        ("onnx/silero_vad.onnx", {"input": (1, 576), "state": (2, 1, 128)}),
        ("onnx/ultraface_rfb_320.onnx", {}),
        ("onnx/ultraface_slim_320.onnx", {}),
        ("onnx/yunet_n_dynamic.onnx", {"input": (1, 3, 64, 96)}),
        ("**/mnist.onnx", {}),
    ],
)
def test_an_ordinary_script_runs_a_real_model(corpus, name, sizes):
    script = """
        session = ort.InferenceSession(path, providers=["CPUExecutionProvider"])
        describe(session)
        feed = {}
        for each in session.get_inputs():
            shape = sizes.get(each.name) or [n if isinstance(n, int) else 1 for n in each.shape]
            dtype = {"tensor(float)": np.float32, "tensor(int32)": np.int32}.get(each.type)
            x = seeded(shape, dtype) if dtype else np.array(16000)
            feed[each.name] = np.abs(x) if dtype is np.int32 else x
        see(session.run(None, feed))
    """
    # ONNX Runtime's sigmoid is up to 1.3e-7 off, however small its result.
    agree(script, floor=2e-7, path=next(corpus.glob(name)), sizes=sizes)


@pytest.mark.filterwarnings("ignore:(Specified|Duplicate) provider")
def test_loose_habits_that_onnxruntime_allows():
    script = """
        options = ort.SessionOptions()
        options.intra_op_num_threads = -1
        session = ort.InferenceSession(model, options, providers="CPUExecutionProvider")
        see(session.run(None, {"a": x, "b": x, "unused": None}))
        for number in range(1, 14):
            if number != 8:
                see(ort.OrtValue.ortvalue_from_shape_and_type([2], number).data_type())
    """
    agree(script, model=PAIR, x=np.float32([[1, 2]]))


@pytest.mark.parametrize("padding", range(4))
def test_a_session_outlives_the_overwriting_of_its_file(tmp_path, padding):
    """Whether weights could stay in the file depends on their alignment there."""

    def save(value):
        model = onnx.load_from_string(parse("g (int64[1] i) => (float[1] y) { y = Gather(w, i) }"))
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(np.full(2**19, value, "f"), "w")
        )
        model.producer_name = "p" * padding + "p"
        onnx.save(model, tmp_path / "model.onnx")

    save(1)
    session = ort.InferenceSession(tmp_path / "model.onnx")
    save(2)
    assert session.run(None, {"i": np.int64([2**18])})[0] == 1
