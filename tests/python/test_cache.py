"""The cache of packed weights."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import pytest

import sanderling as sl
from onnx_models import Input, single
from oracles import run_in_order, seeded

X = seeded((3, 300))


def product(seed=0, columns=400):
    """A model and, by arithmetic, its result."""
    weights = seeded((300, columns), seed=seed + 1)
    return onnx.load_from_string(single("MatMul", Input(X), weights)), X.astype(
        np.float64
    ) @ weights


def check(model, expected, folder, **options):
    """Loads through the cache, and returns the Model, which keeps its entry in use."""
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    loaded = sl.load(source, cache_folder=folder, **options)
    np.testing.assert_allclose(
        run_in_order(loaded, [X])[0], expected, atol=1e-5 * np.abs(expected).max()
    )
    return loaded


def identity_of(path):
    return path.stat().st_ino, path.read_bytes()


@pytest.fixture(autouse=True)
def needs_packing():
    if sl.load(product()[0].SerializeToString()).plan().instruction_set == "none":
        pytest.skip("no SIMD target runs here")


def test_a_second_load_maps_the_entry(tmp_path):
    folder, path = tmp_path / "new" / "cache", tmp_path / "<b>\n.onnx"
    model, expected = product()
    onnx.save(model, path)
    check(path, expected, folder)
    (entry,) = sl.list_cache(folder)
    assert (entry.model, entry.bytes, entry.in_use) == (path.name, entry.path.stat().st_size, False)
    assert abs(entry.last_used - time.time()) < 60
    before = identity_of(entry.path)
    # The key is the content, wherever it comes from.
    kept = check(model, expected, folder)
    maps = Path("/proc/self/maps").read_text("utf-8").splitlines()
    assert any("r--p" in line and entry.path.name in line for line in maps)
    assert identity_of(entry.path) == before
    assert [each.in_use for each in sl.list_cache(folder)] == [True]
    del kept


@pytest.mark.parametrize(
    "name",
    ["tflite/mobilenet_v2_1.0_224_int8_metadata.tflite", "onnx/yunet_n_dynamic.onnx"],
)
def test_real_models_give_the_same_bits(corpus, tmp_path, name):
    plain = sl.load(corpus / name)
    inputs = [seeded(each.example_shape, each.dtype) for each in plain.signature().inputs]
    for _ in range(2):
        results = run_in_order(sl.load(corpus / name, cache_folder=tmp_path), inputs)
        for ours, expected in zip(results, run_in_order(plain, inputs), strict=True):
            np.testing.assert_array_equal(ours, expected)


def test_the_key_holds_weights_options_and_processor(tmp_path, monkeypatch):
    folder, path = tmp_path / "cache", tmp_path / "model.onnx"
    for seed in range(2):  # Only the file beside the model differs.
        model, expected = product(seed)
        (tmp_path / "weights").unlink(missing_ok=True)
        onnx.save(model, path, save_as_external_data=True, location="weights")
        check(path, expected, folder)
    check(path, expected, folder, save_memory=True)
    sl.load(path, cache_folder=folder, precision="bf16")
    monkeypatch.setenv("SANDERLING_MAX_ISA", "none")
    check(path, expected, folder)
    check(path, expected, folder, threads=1)
    assert len(sl.list_cache(folder)) == 5


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:100],
        lambda data: data[:-1],
        lambda data: data + b"\0",
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
        *(lambda data, i=i: data[:i] + b"\xff" * 8 + data[i + 8 :] for i in (0, 24, 32, 40, 304)),
    ],
)
def test_a_damaged_entry_is_rebuilt(tmp_path, damage):
    model, expected = product()
    check(model, expected, tmp_path)
    (path,) = tmp_path.iterdir()
    whole = path.read_bytes()
    path.write_bytes(damage(whole))
    assert len(sl.list_cache(tmp_path)) == 1
    check(model, expected, tmp_path)
    assert path.read_bytes() == whole


def test_eviction_takes_the_least_recently_used_that_is_idle(tmp_path):
    def load(seed, limit=10 << 30):
        path = tmp_path / f"{seed}.onnx"
        model, expected = product(seed)
        onnx.save(model, path)
        time.sleep(0.02)  # Files' times are coarse.
        return check(path, expected, tmp_path, cache_limit=limit)

    def names():
        return [entry.model for entry in sl.list_cache(tmp_path)]

    kept = load(0)
    size = sl.list_cache(tmp_path)[0].bytes
    for seed in (1, 2, 1):
        load(seed)
    load(3, limit=3 * size)
    assert names() == ["3.onnx", "1.onnx", "0.onnx"]
    load(4, limit=size - 1)  # Too large to store.
    assert names() == ["0.onnx"]
    assert sl.clear_cache(tmp_path) == []
    del kept
    assert [entry.model for entry in sl.clear_cache(tmp_path)] == ["0.onnx"]
    assert len(list(tmp_path.iterdir())) == 5  # The models, which are no entries.


LOADER = """
import resource, signal, sys, sanderling
if len(sys.argv) > 3:  # The system ends the process once a file has grown to this size.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
    signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[3]))
sanderling.load(sys.argv[1], cache_folder=sys.argv[2])
"""


def start_loading(tmp_path, *arguments):
    command = [sys.executable, "-B", "-c", LOADER, tmp_path / "model.onnx", tmp_path / "cache"]
    return subprocess.Popen([*command, *arguments])


def test_processes_that_race_leave_one_good_entry(tmp_path):
    model, expected = product(columns=8000)
    onnx.save(model, tmp_path / "model.onnx")
    assert [each.wait() for each in [start_loading(tmp_path) for _ in range(3)]] == [0] * 3
    (path,) = (tmp_path / "cache").iterdir()
    before = identity_of(path)
    check(model, expected, tmp_path / "cache")
    assert identity_of(path) == before


def test_a_kill_or_a_full_disk_in_mid_write_does_no_harm(tmp_path):
    folder, (model, expected) = tmp_path / "cache", product()
    onnx.save(model, tmp_path / "model.onnx")
    assert start_loading(tmp_path, "SIG_IGN").wait() == 0
    assert not list(folder.iterdir())
    assert start_loading(tmp_path, "SIG_DFL").wait() == -signal.SIGXFSZ
    (partial,) = folder.iterdir()
    assert sl.list_cache(folder) == []
    os.utime(partial, (0, 0))
    check(model, expected, folder)
    assert [path.suffix for path in folder.iterdir()] == [".slcache"]


def test_bad_options(tmp_path):
    data, file = product()[0].SerializeToString(), tmp_path / "file"
    file.write_text("mine")
    for action in (lambda: sl.load(data, cache_folder=file), lambda: sl.clear_cache(file)):
        with pytest.raises(sl.Error, match="as the cache folder: Not a directory"):
            action()
    with pytest.raises(sl.Error, match="cache_limit is -1"):
        sl.load(data, cache_folder=tmp_path, cache_limit=-1)
    assert sl.list_cache(tmp_path / "absent") == []
    assert file.read_text() == "mine"


def test_command(command, tmp_path, monkeypatch):
    folder, path = tmp_path / "cache", tmp_path / "a\x1b[31m.onnx"
    onnx.save(product()[0], path)
    monkeypatch.delenv("SANDERLING_CACHE", raising=False)
    assert "the cache is off" in command("cache", "list").stderr
    assert command("run", path, "--cache", folder).returncode == 0
    monkeypatch.setenv("SANDERLING_CACHE", str(folder))
    assert r"a\x1b[31m.onnx" in command("cache", "list").stdout
    (entry,) = json.loads(command("cache", "list", "--json").stdout)["entries"]
    assert (entry["model"], entry["in_use"]) == (path.name, False)
    assert command("cache", "purge").returncode == 2
    assert "Removed 1 entry" in command("cache", "clear").stdout
    assert not list(folder.iterdir())
