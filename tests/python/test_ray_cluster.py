"""The predictor on a local Ray cluster, which can reach nothing but loopback."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import sanderling as sl
from onnx_models import parse
from ray_cluster import ROWS

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
# With a namespace of processes too, none of Ray's can outlive the test.
ISOLATED = [
    *("unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"),
    *("sh", "-c", 'ip link set lo up && "$@"', "sh"),
]
SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Makes loopback the machine's address.
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
    "PATH": os.environ["PATH"] + ":/usr/sbin",  # For ip.
}


def why_not(environment):
    if importlib.util.find_spec("ray") is None:
        return "Ray is not installed: pip install -r requirements-ray.txt"
    trial = subprocess.run(
        ["env", *ISOLATED, "true"], env=environment, capture_output=True, text=True, check=False
    )
    return trial.returncode and f"no network namespace can be made: {trial.stderr.strip()}"


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    """The report, the folder that it lies in, and what the example printed."""
    environment = os.environ | SETTINGS
    if reason := why_not(environment):
        (pytest.fail if os.environ.get("SANDERLING_REQUIRE_CORPUS") == "1" else pytest.skip)(reason)
    folder = tmp_path_factory.mktemp("ray")
    (folder / "model.onnx").write_bytes(
        parse("g (float[8, 2] x) => (float[8, 2] y) { y = Mul(x, x) }")
    )
    (folder / "images").mkdir()
    for name in "abc":
        shutil.copy(ROOT / "demo/cat.png", folder / f"images/{name}.png")
    program = [sys.executable, Path(__file__).with_name("ray_cluster.py"), folder]
    example = ROOT / "examples/python/ray_classify.py"
    # pytest's own folders are too deep for the paths of Ray's sockets.
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run(
            [*ISOLATED, *program, example, ROOT / "demo/resnet18.onnx", folder / "images"],
            env=environment | {"RAY_TMPDIR": scratch},
            capture_output=True,
            text=True,
            timeout=900,
            check=False,
        )
    assert done.returncode == 0, done.stderr[-8000:]
    return json.loads((folder / "report.json").read_text()), folder, done.stdout


def test_no_row_is_lost_or_repeated_when_a_worker_is_killed(outcome):
    report, folder, _ = outcome
    rows = sorted(report["rows"], key=lambda row: row["id"])
    assert [row["id"] for row in rows] == list(range(ROWS))
    assert [row["y"] for row in rows] == [[number**2] * 2 for number in range(ROWS)]
    assert len({row["node"] for row in rows}) == 2
    assert rows[ROWS // 2]["pid"] != int((folder / "killed").read_text())


def test_a_worker_keeps_to_its_share(outcome):
    report, folder, _ = outcome
    assert {row["threads"] for row in report["rows"]} == {1}
    assert report["threads"] == [1, 1, 1, sl.load(folder / "model.onnx", threads=2).threads]


def test_the_example_classifies_a_folder(outcome):
    assert sorted(re.findall(r"(\w)\.png: class 28[1-5]$", outcome[2], re.MULTILINE)) == [*"abc"]
