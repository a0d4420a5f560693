"""Choosing a Vulkan device, and what the rest of the runtime does with one."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from onnx.helper import make_node

import sanderling as sl
from gpu_support import (
    GPU,
    assert_agrees,
    branches,
    check_whole_on_gpu,
    floats,
    partitions,
    silent_validation,  # noqa: F401
)
from onnx_models import Input, build, parse
from oracles import run_onnxruntime

NO_DRIVER = {"VK_ICD_FILENAMES": "/missing.json", "VK_DRIVER_FILES": "/missing.json"}


@pytest.fixture
def model_file(tmp_path):
    (path := tmp_path / "branches.onnx").write_bytes(branches()[0])
    return path


def test_validation_layer_is_watching():
    assert [device.name for device in sl.devices()][:2] == ["cpu", GPU]
    assert "libVkLayer_khronos_validation" in Path("/proc/self/maps").read_text()


def test_clustering_lowers_the_partition_count_with_the_same_results():
    source, inputs = branches()
    clustered, plain = (sl.load(source, device=GPU, clustering=each) for each in (True, False))
    assert (partitions(clustered.plan()), partitions(plain.plan())) == (2, 4)
    assert [step.sources[0] for step in plain.plan().steps][:4] == [
        "first0",
        "sine0",
        "second0",
        "first1",
    ]
    results = clustered.session().run(inputs)
    assert_agrees(results, plain.session().run(inputs), 0)
    assert_agrees(
        results, dict(zip(results, run_onnxruntime(source, [inputs["x"]]), strict=True)), 1e-5
    )


def test_fusion_never_keeps_a_product_off_the_gpu():
    tensors = {"x": Input(x := floats(128, 128)), "t0": floats(128, 128, seed=1, scale=0.1)}
    nodes = [make_node("MatMul", ["x", "t0"], ["t1"])]
    nodes += [make_node("Add", [f"t{i}", "x"], [f"t{i + 1}"]) for i in range(1, 6)]
    check_whole_on_gpu(build(nodes, tensors, ["t6"]).SerializeToString(), {"x": x})


def test_small_partition_stays_on_the_cpu():
    source = parse("g (float[100] x) => (float[100] y) { y = Relu(x) }")
    (step,) = sl.load(source, device=GPU).plan().steps
    assert (step.device, step.partition) == ("cpu", None)
    assert "too small to repay" in step.reason
    (step,) = sl.load(source, device=GPU, offload_small=True).plan().steps
    assert (step.device, step.partition, step.reason) == (GPU, 0, "")


def test_a_dynamic_batch_does_not_hide_a_window_that_is_too_long():
    source = parse("""g (float[b, 2, 9000] x) => (whole, part) {
        whole = MaxPool<kernel_shape = [9000]>(x)
        part = MaxPool<kernel_shape = [8999]>(x)
    }""")
    model = sl.load(source, device=GPU, offload_small=True)
    assert "its window has more than 8192 cells" in {step.reason for step in model.plan().steps}
    assert ("max_pool_f32", GPU) in {(step.kernel, step.device) for step in model.plan().steps}
    x = floats(3, 2, 9000)
    expected = dict(zip(["whole", "part"], run_onnxruntime(source, [x]), strict=True))
    assert_agrees(model.session().run({"x": x}), expected, 0)


def test_float16_leaves_tiny_weights_in_float32():
    if "f16" not in sl.devices()[1].precisions:
        pytest.skip("the device has no float16")
    x, weights = floats(64, 64, scale=1e4), floats(64, 64, seed=1, scale=1e-8)
    source = build([make_node("MatMul", ["x", "w"], ["y"])], {"x": Input(x), "w": weights})
    model = sl.load(source.SerializeToString(), device=GPU, precision="f16", offload_small=True)
    assert_agrees(model.session().run({"x": x}), {"y": x @ weights}, 1e-5)


def test_loops_and_sizes_that_depend_on_data():
    source = parse("""
        g (float[10, 9] x, int64 turns, int64[1] end) => (float[?, 9] y) {
          looped = Loop(turns, , x) <body = body (int64 i, bool go, float[10, 9] s)
                                          => (bool again, float[10, 9] next) {
            again = Identity(go)
            grown = Mul(s, x)
            next = Tanh(grown)
          }>
          zero = Constant<value = int64[1] {0}>()
          raised = Exp(looped)
          part = Slice(raised, zero, end, zero)
          y = Softmax(part)
        }""")
    model = sl.load(source, device=GPU, offload_small=True)
    on_gpu = {name for step in model.plan().steps if step.device == GPU for name in step.sources}
    assert {"grown", "next", "raised", "y"} <= on_gpu
    session = model.session()
    for end in (3, 0, 8):
        inputs = {"x": floats(10, 9), "turns": np.array(3), "end": np.array([end])}
        (expected,) = run_onnxruntime(source, list(inputs.values()))
        assert_agrees(session.run(inputs), {"y": expected}, 1e-5)


def test_variables_keep_their_order(corpus):
    path = corpus / "tflite" / "training_linear.tflite"
    gpu, cpu = sl.load(path, device=GPU, offload_small=True), sl.load(path)
    assert partitions(gpu.plan("train")) > 0
    inputs = {info.name: floats(*info.example_shape) for info in cpu.signature("train").inputs}
    ours, theirs = gpu.session(), cpu.session()
    for _ in range(3):
        assert_agrees(
            ours.run(inputs, signature="train"), theirs.run(inputs, signature="train"), 1e-5
        )


def test_profile_gives_each_steps_device_and_time():
    source, inputs = branches(1)
    session = sl.load(source, device=GPU).session()
    session.start_profiling()
    session.run(inputs)
    steps = session.profile().steps
    assert [(step.info.kernel, step.info.device) for step in steps if step.info.device == GPU] == [
        ("gemm_f32", GPU),
        ("transfer", GPU),
    ] * 2
    assert all(step.timing.median_ms > 0 for step in steps)
    assert steps[0].info.supported_devices == ("cpu", GPU)
    assert (steps[2].info.device, steps[2].info.reason) == ("cpu", "sin has no shader")
    assert "sin has no shader" in session.profile().to_table()


def test_capture_gives_inner_tensors_and_changes_no_output():
    tensors = {"x": Input(x := floats(1, 8, 20, 20)), "w": floats(8, 8, 3, 3, scale=0.2)}
    nodes = [
        make_node("Conv", ["x", "w"], ["sums"], pads=[1] * 4),
        make_node("Relu", ["sums"], ["active"]),
        make_node("Conv", ["active", "w"], ["again"]),
        make_node("Softmax", ["again"], ["y"], axis=1),
    ]
    source = build(nodes, tensors).SerializeToString()
    session = sl.load(source, device=GPU).session()
    names = ["sums", "active", "again"]
    captured = session.run({"x": x}, capture=names)
    np.testing.assert_array_equal(captured["y"], session.run({"x": x})["y"])
    exposed = build(nodes, tensors, list(captured)).SerializeToString()
    assert_agrees(captured, dict(zip(captured, run_onnxruntime(exposed, [x]), strict=True)), 1e-5)


def test_diff_matches_the_reference_and_finds_a_planted_fault():
    source, inputs = branches(1)
    assert sl.diff(sl.load(source, device=GPU), inputs=inputs).match
    weights = floats(128, 128, seed=1, scale=0.1).tobytes()
    start = source.rindex(weights)
    faulty = source[:start] + bytes(2048) + source[start + 2048 :]
    result = sl.diff(sl.load(source), sl.load(faulty, device=GPU), inputs)
    assert result.first_divergence.b.name == "second0"


def test_pipeline_runs_one_stage_on_each_device(model_file):
    stages = {
        "on_gpu": sl.Stage(model_file, {"x": "x"}, device="vulkan"),
        "on_cpu": sl.Stage(model_file, {"x": ("on_gpu", "y0")}),
    }
    items = [{"x": floats(128, 128, seed=seed)} for seed in range(4)]
    with sl.Pipeline(stages, {"y": ("on_cpu", "y1"), "inner": ("on_gpu", "y0")}) as pipeline:
        results = list(pipeline.map(items))
    gpu, cpu = sl.load(model_file, device=GPU).session(), sl.load(model_file).session()
    for item, result in zip(items, results, strict=True):
        # The two devices round differently, so the bits tell which one ran.
        assert not np.array_equal(gpu.run(item)["y0"], cpu.run(item)["y0"])
        np.testing.assert_array_equal(result["inner"], gpu.run(item)["y0"])
        np.testing.assert_array_equal(result["y"], cpu.run({"x": result["inner"]})["y1"])


def test_sessions_on_several_threads_give_the_serial_results():
    model = sl.load(branches()[0], device=GPU)

    def run(seed):
        session = model.session()
        return [session.run({"x": floats(128, 128, seed=seed)})["y2"] for _ in range(3)]

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(
            list(pool.map(run, range(4))), [run(seed) for seed in range(4)]
        )


def test_deadline_stops_one_long_operator():
    """The large input is copied in a few milliseconds, and then takes 3 * 10^10 comparisons."""
    source = parse("g (float[1, 1, h, w] x) => (y) { y = MaxPool<kernel_shape = [90, 90]>(x) }")
    session = sl.load(source, device=GPU, offload_small=True).session()
    small, large = floats(1, 1, 91, 92), np.ones((1, 1, 2000, 2000), np.float32)
    session.prewarm({"x": small.shape})
    with pytest.raises(sl.DeadlineExceeded):
        session.run({"x": large}, timeout=0.2 if sl.devices()[1].kind == "software" else 0.005)
    (expected,) = run_onnxruntime(source, [small])
    assert_agrees(session.run({"x": small}), {"y": expected}, 0)


def test_device_memory_counts_toward_a_sessions_limit():
    source, inputs = branches(1)
    model = sl.load(source, device=GPU)
    on_host = 3 * inputs["x"].nbytes
    with pytest.raises(sl.Error) as caught:
        model.session(memory_limit=on_host).run(inputs)
    assert caught.value.code == sl.ErrorCode.MEMORY_LIMIT
    session = model.session()
    session.run(inputs)
    assert session.memory_usage().total > on_host
    session.trim()
    assert session.memory_usage().total == 0


def test_cache_keeps_the_drivers_shaders(tmp_path):
    source, inputs = branches(1)
    expected = sl.load(source, device=GPU, cache_folder=tmp_path).session().run(inputs)
    (entry,) = sl.list_cache(tmp_path)
    assert entry.model == f"shaders for {sl.devices()[1].description}"
    for content in (entry.path.read_bytes(), b"damaged"):
        entry.path.write_bytes(content)
        assert_agrees(
            sl.load(source, device=GPU, cache_folder=tmp_path).session().run(inputs), expected, 0
        )


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ({"device": "vulkan:99"}, "DEVICE_UNAVAILABLE", "there is no device 'vulkan:99': the last"),
        ({"device": "vulkan:"}, "INVALID_ARGUMENT", "unknown device"),
        ({"device": "vulkan:-1"}, "INVALID_ARGUMENT", "unknown device"),
        ({"device": "vulkan:0x"}, "INVALID_ARGUMENT", "unknown device"),
        ({"precision": "f16"}, "INVALID_ARGUMENT", "is for a GPU"),
        ({"device": GPU, "precision": "bf16"}, "UNSUPPORTED", "cannot compute in precision 'bf16'"),
        ({"device": GPU, "optimize": False}, "INVALID_ARGUMENT", "reference operators"),
    ],
)
def test_options_that_cannot_be_met_are_refused(model_file, options, code, message):
    with pytest.raises(sl.Error, match=message) as caught:
        sl.load(model_file, **options)
    assert caught.value.code == sl.ErrorCode[code]


def test_forked_process_gets_an_error(model_file):
    script = """if True:
        import os, sys, numpy, sanderling as sl
        session = sl.load(sys.argv[1], device="vulkan").session()
        inputs = {"x": numpy.ones((128, 128), "f")}
        session.run(inputs)
        if os.fork() == 0:
            try:
                session.run(inputs)
            except sl.Error as error:
                print(error, flush=True)
            del session
            os._exit(0)
        assert os.wait()[1] == 0
        session.run(inputs)"""
    printed = subprocess.check_output(
        [sys.executable, "-c", script, model_file], text=True, timeout=120
    )
    assert "before this process was forked" in printed


def test_without_a_driver_only_the_cpu_is_listed_and_nothing_falls_back(command, model_file):
    listed = command("devices", "--json", env=NO_DRIVER)
    assert [device["name"] for device in json.loads(listed.stdout)["devices"]] == ["cpu"]
    assert "no driver" in listed.stderr
    refused = command("run", model_file, "--device", "vulkan", env=NO_DRIVER)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "there is no device 'vulkan': no driver" in refused.stderr


def test_library_works_without_the_loader(command, model_file, tmp_path):
    (tmp_path / "libvulkan.so.1").write_text("This hides the real loader, and cannot be opened.")
    hidden = {"LD_LIBRARY_PATH": str(tmp_path)}
    assert command("inspect", model_file, env=hidden).returncode == 0
    refused = command("inspect", model_file, "--device", "vulkan", env=hidden)
    assert refused.returncode == 2
    assert "Vulkan's loader cannot be opened" in refused.stderr


def test_command_shows_devices_and_reasons(command, model_file):
    assert GPU in command("devices").stdout
    shown = command("inspect", model_file, "--plan", "--device", "vulkan").stdout
    assert "sine0 (sin has no shader)" in shown
    assert "Partitions on vulkan: 2" in shown
    report = command("inspect", model_file, "--plan", "--device", GPU, "--no-clustering", "--json")
    plan = json.loads(report.stdout)["signatures"][0]["plan"]
    assert plan["partitions"] == 4
    assert [step["device"] for step in plan["steps"]] == [GPU, "cpu", GPU] * 3
    compared = command("diff", model_file, model_file, "--device-b", GPU, "--json")
    assert json.loads(compared.stdout)["match"]
