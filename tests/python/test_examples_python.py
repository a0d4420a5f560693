"""The programs in examples/python. test_pipeline.py and test_ray_cluster.py run the other two."""

import subprocess
import sys
from pathlib import Path

from onnx_models import parse

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples/python"
MODEL, CAT = ROOT / "demo/resnet18.onnx", ROOT / "demo/cat.png"
CATS = [f"class {index}" for index in range(281, 286)]  # Among ImageNet's.


def run(script, *arguments, status=0):
    command = [sys.executable, EXAMPLES / script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == status, done.stderr
    return done.stdout.splitlines()


def test_every_example_is_run():
    names = ("test_examples_python.py", "test_pipeline.py", "test_ray_cluster.py")
    tests = "".join(Path(__file__).with_name(name).read_text() for name in names)
    assert [path for path in EXAMPLES.glob("*.py") if f'{path.name}"' not in tests] == []


def test_running():
    shapes = [line.split(": ")[1] for line in run("run_model.py", MODEL)]
    assert shapes == ["float32[1, 3, 224, 224]", "float32[1, 1000]"]


def test_classifying():
    lines = run("classify.py", MODEL, CAT)
    assert len(lines) == 3
    assert lines[0].endswith(("cat", "tabby"))


def test_cancelling():
    timed, cancelled, finished = run("cancel.py", MODEL)
    assert (timed, cancelled) == ("stopped: deadline_exceeded", "stopped: cancelled")
    assert finished.startswith("finished: ")


def test_profiling(tmp_path):
    assert "conv" in "".join(run("profile_model.py", MODEL, tmp_path / "page.html"))
    assert "<html" in (tmp_path / "page.html").read_text()


def test_diffing(tmp_path):
    for kind in ("Relu", "Abs"):
        text = f"g (float[64] x) => (float[64] y) {{ t = Neg(x) [culprit] y = {kind}(t) }}"
        (tmp_path / kind).write_bytes(parse(text))
    run("diff.py", tmp_path / "Relu", tmp_path / "Relu")
    assert "culprit" in "".join(run("diff.py", tmp_path / "Relu", tmp_path / "Abs", status=1))


def test_a_pipeline():
    lines = run("pipeline.py", MODEL, CAT, CAT)
    assert all(line.endswith(tuple(CATS)) for line in lines[:2])


def test_training(corpus, tmp_path):
    lines = run("train.py", corpus / "tflite/training_linear.tflite", tmp_path / "state")
    assert lines[1] == "2 * 3 + 1 = 7.0"


def both_ways(script, *arguments):
    """What it prints as it is, and with the import that its comment gives."""
    text = (EXAMPLES / script).read_text()
    start, end = text.index("import sanderling.compat"), text.index("# In place of: ")
    original = text[:start] + text[end:].removeprefix("# In place of: ")
    theirs = subprocess.check_output([sys.executable, "-c", original, *arguments], text=True)
    return run(script, *arguments), theirs.splitlines()


def test_an_onnx_runtime_script():
    ours, theirs = both_ways("compat_onnxruntime.py", MODEL, CAT)
    assert ours == theirs
    assert ours[0] in CATS


def test_a_litert_script(corpus):
    name = "tflite/mobilenet_v2_1.0_224_uint8.tflite"
    ours, theirs = both_ways("compat_litert.py", corpus / name, corpus / "images/grace_hopper.bmp")
    assert ours == theirs != []
