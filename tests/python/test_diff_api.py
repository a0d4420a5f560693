"""`sl.diff` and `sl.Comparison`."""

import dataclasses
import gc
import json
import threading

import numpy as np
import pytest

import sanderling as sl
from analyser_support import FAULTY, X, perceptron, perceptron_tensors, slow_model
from session_support import custom, echo, floats, raises


@pytest.fixture
def good(tmp_path):
    return perceptron(tmp_path / "good.onnx")


@pytest.fixture
def bad(tmp_path):
    return perceptron(tmp_path / "bad.onnx", second=FAULTY)


def output_of(result):
    [pair] = [pair for pair in result.pairs if pair.role == "output"]
    return pair


@pytest.mark.parametrize("form", [sl.load, str, lambda path: path, lambda path: path.read_bytes()])
def test_a_model_in_any_form(good, bad, form):
    for same in (sl.diff(form(good)), sl.diff(form(good), form(good))):
        assert (same.match, same.first_divergence) == (True, None)
    result = sl.diff(form(good), form(bad))
    divergence = result.first_divergence
    assert (result.match, divergence.cause) == (False, "weights")
    assert (divergence.a.name, divergence.b.name, divergence.a.type) == (
        "dense2",
        "dense2",
        "MatMul",
    )
    assert result.pairs[divergence.pair] == result.pairs[result.ranking[0]] == output_of(result)


def test_the_figures_are_those_of_the_formulas(good, bad):
    result = sl.diff(good, bad, {"x": X})
    a = perceptron_tensors()["y"].astype(float).ravel()
    b = perceptron_tensors(second=FAULTY)["y"].astype(float).ravel()
    relative = np.linalg.norm(a - b) / np.linalg.norm(a)
    pair = output_of(result)
    assert dataclasses.asdict(pair.distance) == pytest.approx(
        {
            "max_error": np.abs(a - b).max(),
            "mse": np.mean((a - b) ** 2),
            "relative_error": relative,
            "snr_db": -20 * np.log10(relative),
            "cosine": a @ b / np.linalg.norm(a) / np.linalg.norm(b),
        },
        rel=1e-4,
    )
    assert (pair.own_error, pair.inherited_error) == pytest.approx((relative, 0), abs=1e-4)
    assert (pair.a.tensor, pair.a.dtype, pair.a.shape) == ("y", np.float32, (4, 8))
    assert (pair.diverges, pair.range, sum(pair.b.histogram)) == (True, None, 32)
    assert (result.a, result.b, result.pairs[0].a.source) == ("good.onnx", "bad.onnx", None)


def test_a_diff_is_read_only_and_has_every_report(good, bad):
    result = sl.diff(good, bad)
    for owner, name in [(result, "match"), (result, "pairs"), (result.pairs[0], "role")]:
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(owner, name, 0)
    printed = json.loads(result.to_json())
    assert (printed["match"], printed["first_divergence"]["b"]["operator"]) == (False, "dense2")
    assert [pair["a"]["tensor"] for pair in printed["pairs"]] == [p.a.tensor for p in result.pairs]
    assert all("dense2" in text for text in [str(result), result.to_table(1), result.to_html()])


def test_recorded_tensors_in_any_form(good, bad, tmp_path):
    tensors, path = perceptron_tensors(), tmp_path / "RECORDED.NPZ"
    with path.open("wb") as file:
        np.savez_compressed(file, **tensors)
    with np.load(path) as opened:
        for recorded in (tensors, path, str(path), opened):
            assert sl.diff(good, recorded).match
            divergence = sl.diff(recorded, bad).first_divergence
            assert (divergence.a, divergence.b.name) == (None, "dense2")


def test_recorded_arrays_are_copied(good):
    tensors = {name: array.copy() for name, array in perceptron_tensors().items()}
    comparison = sl.Comparison(good, tensors)
    tensors["y"][:] = 0
    comparison.add()
    assert comparison.result().match


def test_a_comparison_gathers_samples_under_either_sides_names(good, tmp_path):
    comparison = sl.Comparison(good, perceptron(tmp_path / "b.onnx", prefix="b_", second=FAULTY))
    with raises("invalid_argument"):
        comparison.result()
    comparison.add({"x": X}, "first")
    earlier = comparison.result()
    with raises("wrong_shape"):
        comparison.add({"x": X[:, :5]}, "bad")
    comparison.add({"b_x": -X}, name="second")
    samples = comparison.result().samples
    assert ([sample.name for sample in samples], len(earlier.samples)) == (["first", "second"], 1)
    for sample, x in zip(samples, [X, -X], strict=True):
        a, b = perceptron_tensors(x)["y"], perceptron_tensors(x, FAULTY)["y"]
        expected = np.linalg.norm(a - b) / np.linalg.norm(a)
        assert sample.relative_error == pytest.approx(expected, rel=1e-4)


def test_options_reach_the_comparison(good, bad, tmp_path):
    assert sl.diff(good, bad, tolerance=10).match
    errors = [sl.diff(good, bad, seed=seed).samples[0].relative_error for seed in (1, 1, 2)]
    assert errors[0] == errors[1] != errors[2]
    renamed = perceptron(tmp_path / "renamed.onnx", prefix="b_", rows="rows")
    by_hand = sl.diff(good, renamed, pairs={"hidden": "b_hidden"}).pairs
    assert [pair.a.tensor for pair in by_hand if pair.paired_by == "hand"] == ["hidden"]
    assert output_of(sl.diff(renamed, shapes={"b_x": (7, 16)})).a.shape == (7, 8)


def test_signatures_are_chosen_for_each_side(corpus):
    model = sl.load(corpus / "tflite/multi_signatures.tflite")
    first, second = model.signatures
    assert sl.diff(model, model, signature_a=first, signature_b=first).match
    assert not sl.diff(model, model, signature_a=first, signature_b=second).match


def test_a_lone_string_is_an_input():
    assert sl.diff(echo(object, [1]), inputs={"x": "text"}).match


def test_a_comparison_keeps_its_callbacks_and_lets_other_threads_run():
    entered, may_finish = threading.Event(), threading.Event()

    def wait(call):
        entered.set()
        assert may_finish.wait(60)
        return call.inputs[0]

    operators = {"my.Operator": sl.CustomOperator(shape_rule=lambda node, types: types, run=wait)}
    comparison = sl.Comparison(
        sl.load(custom(), custom_operators=operators), should_abort=lambda: False
    )
    gc.collect()
    thread = threading.Thread(target=comparison.add, args=[{"x": floats(1, 2)}])
    thread.start()
    assert entered.wait(60)
    with raises("session_busy"):
        comparison.result()
    may_finish.set()
    thread.join()
    assert comparison.result().match


def test_a_diff_can_be_stopped(tmp_path):
    model = sl.load(slow_model(tmp_path / "slow.onnx"))
    with pytest.raises(sl.DeadlineExceeded):
        sl.diff(model, model, timeout=0.05)
    with pytest.raises(sl.Cancelled):
        sl.diff(model, model, should_abort=lambda: True)
    token = sl.CancelToken()
    threading.Timer(0.05, token.cancel).start()
    with pytest.raises(sl.Cancelled):
        sl.diff(model, model, cancel=token)


@pytest.mark.parametrize(
    ("arguments", "code", "phrase"),
    [
        ({"b": "missing.onnx"}, "file_access", "missing.onnx"),
        ({"b": "missing.npz"}, "file_access", "missing.npz"),
        ({"b": b"no model"}, "invalid_model", "not a TFLite, ONNX, OpenVINO IR or Core ML model"),
        ({"b": X}, "invalid_argument", "a side must be"),
        ({"b": {"y": [1.0]}}, "wrong_type", "'y'"),
        ({"inputs": [X]}, "invalid_argument", "mapping"),
        ({"inputs": {"z": X}}, "unknown_name", "'z'"),
        ({"pairs": {"hiden": "hidden"}}, "unknown_name", "'hiden'"),
        ({"pairs": ["x=x"]}, "invalid_argument", "pairs must be"),
        ({"tolerance": -1}, "invalid_argument", "tolerance"),
        ({"seed": -1}, "invalid_argument", "seed must be"),
        ({"signature_a": "train"}, "unknown_signature", "'train'"),
        ({"memory_limit": 600}, "memory_limit", "600"),
    ],
)
def test_bad_arguments(good, arguments, code, phrase):
    with raises(code, phrase):
        sl.diff(good, **arguments)
