"""Random operators, by their statistics. Each bound is at least six standard errors wide."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import TensorProto

import onnx_models
import sanderling as sl
import tflite_models
from agreement import given, result
from onnx_models import Input
from oracles import run_in_order

SHAPE = [200, 200]
ZEROS = np.zeros(SHAPE, np.float32)
CHANCES = np.float32([[0.1, 0, 0.6, 0.3], [0.5, 0.5, 0, 0]])
with np.errstate(divide="ignore"):
    LOGITS = np.log(CHANCES) + 500
SEEDS = tflite_models.table("RandomOptions", seed=1, seed2=2)


def draw(model, *inputs):
    return run_in_order(sl.load(model), inputs)[0]


def draw_onnx(kind, *inputs, **attributes):
    operands = [Input(each, dynamic=True) for each in inputs]
    return draw(onnx_models.single(kind, *operands, seed=1.0, **attributes), *inputs)


def draw_tflite(kind):
    return draw(
        tflite_models.single(kind, np.int32(SHAPE), options=SEEDS, result=result(np.float32))
    )


def assert_shares(y, bounds, shares):
    """Checks the share of y below each bound."""
    np.testing.assert_allclose([np.mean(y < bound) for bound in bounds], shares, atol=0.015)


def test_normal():
    for y in (
        draw_onnx("RandomNormal", shape=SHAPE),
        (draw_onnx("RandomNormalLike", ZEROS, mean=3.0, scale=2.0) - 3) / 2,
        draw_tflite("RANDOM_STANDARD_NORMAL"),
    ):
        assert (y.dtype, y.shape) == (np.float32, ZEROS.shape)
        assert_shares(y, [-2, -1, 0, 1, 2], [0.0228, 0.1587, 0.5, 0.8413, 0.9772])
        assert abs(np.mean(y[:, 1:] * y[:, :-1])) < 0.031


def test_uniform():
    half = draw_onnx("RandomUniformLike", ZEROS, dtype=TensorProto.FLOAT16)
    assert half.dtype == np.float16
    for y in (
        half,
        (draw_onnx("RandomUniform", shape=SHAPE, low=-1.0, high=3.0) + 1) / 4,
        draw_tflite("RANDOM_UNIFORM"),
    ):
        assert y.shape == ZEROS.shape
        assert y.min() >= 0 and y.max() < 1
        assert_shares(y, [0.1, 0.5, 0.8], [0.1, 0.5, 0.8])


def test_bernoulli():
    y = draw_onnx("Bernoulli", np.tile(np.float32([0, 0.2, 1]), (40000, 1)), dtype=TensorProto.BOOL)
    assert y.dtype == bool
    assert list(y.mean(0)) == [0, pytest.approx(0.2, abs=0.015), 1]


def test_multinomial():
    model = tflite_models.single(
        "MULTINOMIAL", given(LOGITS), np.int32(40000), options=SEEDS, result=result(np.int64)
    )
    for y in (draw_onnx("Multinomial", LOGITS, sample_size=40000), draw(model, LOGITS)):
        shares = np.array([np.bincount(row, minlength=4) for row in y]) / 40000
        np.testing.assert_allclose(shares, CHANCES, atol=0.015)
        assert not shares[CHANCES == 0].any()


def test_a_seed_repeats_a_model_and_no_seed_does_not():
    def first_draw(**seed):
        return draw(onnx_models.single("RandomUniform", shape=[8], **seed)).tobytes()

    assert first_draw(seed=5.0) == first_draw(seed=5.0) != first_draw(seed=6.0)
    assert first_draw() != first_draw()


def test_every_run_of_every_session_draws_anew():
    model = sl.load(onnx_models.single("RandomNormalLike", np.zeros(8, np.float32), seed=0.0))

    def draw_many(_):
        session = model.session()
        return [session.run({})["y0"].tobytes() for _ in range(25)]

    with ThreadPoolExecutor(4) as pool:
        assert len({y for draws in pool.map(draw_many, range(4)) for y in draws}) == 100


def test_bad_attributes_are_named():
    with pytest.raises(sl.Error, match="negative"):
        draw_onnx("RandomNormal", shape=[-2])
    with pytest.raises(sl.Error, match="int32"):
        draw_onnx("RandomUniform", shape=[2], dtype=TensorProto.INT32)
