"""The project's own tools, run on small trees."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.agreement import disagreement

ROOT = Path(__file__).resolve().parents[2]


def run_python(*arguments, env=None):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=ROOT,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=300,
    )


def write_tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def check_include(root, source, header):
    layers = "base graph ops formats formats/onnx formats/tflite passes kernels backends"
    layers += " backends/cpu io runtime vision cli"
    write_tree(root, {f"src/{layer}/a.h": "" for layer in layers.split()})
    write_tree(root, {"include/sanderling/a.h": "", source: f"// First.\n#include {header}\n"})
    return run_python("tools/check_includes.py", root)


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("src/base/b.cc", "<sanderling/a.h>"),
        ("src/base/b.cc", "<fmt/core.h>"),
        ("src/passes/b.cc", '"base/a.h"'),
        ("src/formats/onnx/b.cc", '"formats/a.h"'),
        ("src/formats/onnx/rules/b.cc", '"formats/onnx/a.h"'),
        ("src/formats/tflite/b.cc", '"formats/tflite/schema_generated.h"'),
        ("src/backends/cpu/b.cc", '"kernels/a.h"'),
        ("src/runtime/b.cc", '"formats/onnx/a.h"'),
        ("src/analysis/b.cc", '"graph/a.h"'),
        ("src/cli/b.cc", '"a.h"'),
        ("include/sanderling/b.h", "<string_view>"),
    ],
)
def test_include_along_the_layers_passes(tmp_path, source, header):
    result = check_include(tmp_path, source, header)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("src/base/b.cc", '"graph/a.h"'),
        ("src/base/b.cc", "<graph/a.h>"),
        ("src/base/b.cc", '"../graph/a.h"'),
        ("src/kernels/b.cc", '"ops/a.h"'),
        ("src/passes/b.cc", '"backends/a.h"'),
        ("src/passes/b.cc", '"formats/tflite/schema_generated.h"'),
        ("src/formats/b.cc", '"formats/onnx/a.h"'),
        ("src/formats/onnx/b.cc", '"formats/tflite/a.h"'),
        ("src/runtime/b.cc", '"vision/a.h"'),
        ("src/vision/b.cc", '"base/a.h"'),
        ("src/cli/b.cc", '"vision/a.h"'),
        ("python/native/b.cc", '"../../src/base/a.h"'),
        ("include/sanderling/b.h", '"base/a.h"'),
        ("include/sanderling/b.h", "<fmt/core.h>"),
    ],
)
def test_include_against_the_layers_fails(tmp_path, source, header):
    result = check_include(tmp_path, source, header)
    assert result.returncode == 1
    assert result.stdout.startswith(f"{source}:2: ")


def test_a_new_folder_needs_a_layer(tmp_path):
    result = check_include(tmp_path, "src/novel/b.cc", "<vector>")
    assert result.returncode == 1
    assert "src/novel/b.cc: its folder is not a layer" in result.stdout


def test_include_checker_refuses_an_empty_tree(tmp_path):
    assert run_python("tools/check_includes.py", tmp_path).returncode == 2


@pytest.fixture
def tidy(tmp_path):
    """Writes files into a checkout and runs tools/tidy.py on it. The cache is the test's own."""
    if not shutil.which("clang-tidy-19"):
        pytest.skip("clang-tidy-19 is missing: `make lint` installs it")

    def run(files, checkout="first checkout"):
        root = tmp_path / checkout
        write_tree(root, files)
        shutil.copy(ROOT / ".clang-tidy", root)
        commands = [
            {"directory": str(root), "file": str(path), "command": f'c++ -o a.o -c "{path}"'}
            for path in sorted(root.rglob("*.cc"))
        ]
        (root / "compile_commands.json").write_text(json.dumps(commands))
        cache = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
        return run_python("tools/tidy.py", root, "--root", root, env=cache)

    return run


def test_tidy_skips_only_what_it_has_passed(tidy):
    files = {"src/a.cc": '#include "a.h"\n', "src/a.h": "int good();\n", "src/b.cc": "int b();\n"}
    assert "2 checked afresh, 2 passed" in tidy(files).stdout
    assert "0 checked afresh, 2 passed" in tidy(files, checkout="second").stdout
    for _ in range(2):
        result = tidy({"src/a.h": "int BadName();\n"})
        assert result.returncode == 1
        assert "'BadName'" in result.stdout
        assert "1 checked afresh, 1 passed" in result.stdout


def test_tidy_checks_files_whose_private_names_clash(tidy):
    helper = "namespace { int helper() { return 1; } }\n"
    assert tidy({f"src/{name}.cc": helper for name in "abc"}).returncode == 0
    result = tidy({"src/d.cc": helper, "src/e.cc": helper + "int BadName();\n"})
    assert result.returncode == 1
    assert "'BadName'" in result.stdout
    assert "redefinition" not in result.stdout


def test_tidy_fails_on_a_file_that_does_not_compile(tidy):
    result = tidy({"src/a.cc": "int a();\n", "src/b.cc": '#include "absent.h"\n'})
    assert result.returncode == 1
    assert "absent.h" in result.stdout


def test_packages_are_listed_where_there_is_no_apt(tmp_path):
    result = subprocess.run(
        [ROOT / "tools" / "packages.sh", "install", "build"],
        env={"PATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0
    assert "libhwy-dev" in result.stderr


def test_benchmark_notices_wrong_outputs():
    values = np.linspace(-1, 1, 100, dtype=np.float32)
    assert not disagreement({"y": values * 1.00001}, {"y": values}, quantized=False)
    for wrong in [values * 1.003, values * np.nan, values[1:]]:
        assert disagreement({"y": wrong}, {"y": values}, quantized=False)
    steps = np.arange(200, 240, dtype=np.uint8)
    assert not disagreement({"y": steps - 1}, {"y": steps}, quantized=True)
    assert disagreement({"y": steps[::-1]}, {"y": steps}, quantized=True)


def test_benchmark_checks_and_times_every_engine():
    cases = ["mobilenet_v2", "mobilenet_v2_qdq"]
    result = run_python("-m", "benchmarks", *cases, "--threads", 2, "--seconds", 0.01)
    assert result.returncode == 0, result.stdout + result.stderr
    lines = result.stdout.splitlines()
    rows = [line.strip("| ").split(" | ") for line in lines if line.startswith("| `")]
    assert [(row[:2], [cell != "-" for cell in row[3:8]]) for row in rows] == [
        (["`mobilenet_v2.onnx`", "float32"], [True, True, False, True, True]),
        (["`mobilenet_v2.tflite`", "float32"], [True, False, True, True, True]),
        (["`mobilenet_v2_qdq.onnx`", "int8"], [True, True, False, True, True]),
    ]
