"""On-device training, through the signatures train, infer, save and restore."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

import sanderling as sl
from tflite_models import Builder, add_input, apply, declared

DATA = Path(__file__).resolve().parents[1] / "data" / "training"
CONVERTED = ["dense", "convolutional", "fused_batch_norm"]
both_ways = pytest.mark.parametrize("optimize", [False, True])


def train(session, batches):
    runs = (session.run({"x": x, "y": y}, signature="train") for x, y in batches)
    return [float(outputs["loss"]) for outputs in runs]


def line_samples(count):
    """Points on y = 2x + 1."""
    xs = np.random.default_rng(0).uniform(-1, 1, (count, 1, 1)).astype(np.float32)
    return [(x, 2 * x + 1) for x in xs]


def litert_losses(corpus, batches):
    step = Interpreter(str(corpus / "tflite/training_linear.tflite")).get_signature_runner("train")
    return [float(step(x=x, y=y)["loss"]) for x, y in batches]


@both_ways
def test_a_line_follows_litert(corpus, optimize):
    session = sl.load(corpus / "tflite/training_linear.tflite", optimize=optimize).session()
    batches = line_samples(200)
    losses = train(session, batches)
    np.testing.assert_allclose(losses, litert_losses(corpus, batches), rtol=1e-4, atol=1e-7)
    assert np.mean(losses[-20:]) < np.mean(losses[:20]) / 10


RESTORE_AND_INFER = """
import sys
import numpy as np
import sanderling as sl
session = sl.load(sys.argv[1]).session()
session.run({"checkpoint_path": np.array([sys.argv[2]])}, signature="restore")
(y,) = session.run({"x": np.float32([[3]])}, signature="infer").values()
print(y.item())
"""


def test_a_line_is_trained_saved_and_restored_in_a_new_process(corpus, tmp_path):
    path, checkpoint = corpus / "tflite/training_linear_flex.tflite", tmp_path / "línea 1.ckpt"
    session, batches = sl.load(path).session(), line_samples(200)
    # The same model as training_linear, whose other signatures LiteRT's wheel cannot load.
    losses = train(session, batches)
    np.testing.assert_allclose(losses, litert_losses(corpus, batches), rtol=1e-4, atol=1e-7)
    session.run({"checkpoint_path": np.array([str(checkpoint)])}, signature="save")
    assert list(tmp_path.iterdir()) == [checkpoint]
    command = [sys.executable, "-c", RESTORE_AND_INFER, path, checkpoint]
    restored = float(subprocess.run(command, check=True, capture_output=True).stdout)
    weight, bias = (session.read_variable(name).item() for name in ("weight", "bias"))
    assert restored == pytest.approx(3 * weight + bias, rel=1e-6)
    assert restored == pytest.approx(7, rel=0.3)


def recorded(name):
    with np.load(DATA / f"{name}.npz") as record:
        batches = list(zip(record["x"], record["y"], strict=True))
        steps = [batches[step % len(batches)] for step in range(len(record["losses"]))]
        return steps, record["losses"], record["logits"]


def infer(session, x):
    return session.run({"x": x}, signature="infer")["logits"]


@both_ways
@pytest.mark.parametrize("name", CONVERTED)
def test_a_classifier_follows_tensorflow(name, optimize):
    steps, losses, logits = recorded(name)
    session = sl.load(DATA / f"{name}.tflite", optimize=optimize).session()
    np.testing.assert_allclose(train(session, steps), losses, rtol=1e-4)
    np.testing.assert_allclose(infer(session, steps[0][0]), logits, atol=1e-4 * abs(logits).max())


@pytest.mark.parametrize("name", CONVERTED)
def test_training_goes_on_from_a_checkpoint(name, tmp_path):
    steps, losses, _ = recorded(name)
    first, second = (sl.load(DATA / f"{name}.tflite").session() for _ in range(2))
    path = {"checkpoint_path": np.array(str(tmp_path / "checkpoint"))}
    train(first, steps[:10])
    first.run(path, signature="save")
    second.run(path, signature="restore")
    np.testing.assert_allclose(train(second, steps[10:]), losses[10:], rtol=1e-4)


def test_a_checkpoint_of_another_model_or_none_changes_nothing(tmp_path):
    steps, losses, _ = recorded("dense")
    session, other = (sl.load(DATA / f"{name}.tflite").session() for name in CONVERTED[:2])
    path = {"checkpoint_path": np.array(str(tmp_path / "checkpoint"))}
    for code in ("file_access", "state_mismatch"):
        with pytest.raises(sl.Error) as caught:
            session.run(path, signature="restore")
        assert caught.value.code == code
        other.run(path, signature="save")
    np.testing.assert_allclose(train(session, steps[:2]), losses[:2], rtol=1e-4)


def checkpoint_model(kind, path, part=""):
    """Saves its input to, or restores its output from, a path that is a constant of the file."""
    main = Builder()
    operands = [main.add_tensor(np.array(each)) for each in (str(path), ["x"], [part])]
    if kind == "SaveV2":
        main.add_operator("custom:FlexSaveV2", [*operands, add_input(main, 2)], [])
    else:
        apply(main, "custom:FlexRestoreV2", *operands, result=declared(2))
    return main.finish()


@pytest.mark.parametrize("kind", ["SaveV2", "RestoreV2"])
def test_a_path_that_the_model_makes_up_is_denied(kind, tmp_path):
    (tmp_path / "allowed").mkdir()
    model = sl.load(checkpoint_model(kind, tmp_path / "allowed" / ".." / "outside"))
    inputs = {each.name: np.float32([1, 2]) for each in model.signature().inputs}
    for folder in (None, tmp_path / "allowed"):
        with pytest.raises(sl.Error) as caught:
            model.session(allowed_folder=folder).run(inputs)
        assert caught.value.code == "path_not_allowed"
    assert not (tmp_path / "outside").exists()
    if kind == "SaveV2":
        model.session(allowed_folder=tmp_path).run(inputs)
        assert (tmp_path / "outside").exists()


@pytest.mark.parametrize("kind", ["SaveV2", "RestoreV2"])
def test_slices_of_tensors_are_refused(kind, tmp_path):
    with pytest.raises(sl.Error, match="a slice of a tensor") as caught:
        sl.load(checkpoint_model(kind, tmp_path / "checkpoint", "4 0,2"))
    assert caught.value.code == "unsupported"
