"""Both kinds of Core ML model as the stages of a pipeline."""

import numpy as np
import pytest

import sanderling as sl
from coreml_models import NEWEST, mb, save
from oracles import seeded
from pipeline_support import save_weights

X = seeded((3, 8))
FIRST, SECOND, OTHER = (seeded((8, 8), seed=seed) for seed in (1, 2, 3))


def two_layers(x):
    hidden = mb.relu(x=mb.linear(x=x, weight=mb.const(val=FIRST, name="w"), name="a"), name="h")
    return mb.linear(x=hidden, weight=SECOND, name="y")


@pytest.fixture(params=[NEWEST, None], ids=["program", "network"])
def path(request, tmp_path):
    return save(tmp_path, two_layers, [X], request.param)


def one_stage(path, **settings):
    stages = {"only": sl.Stage(path, {"x": "x"}, **settings)}
    return sl.Pipeline(stages, {"y": ("only", "y")}, parameter_groups={"all": ["only"]})


def assert_uses(pipeline, weights):
    expected = (X @ weights.T).clip(0) @ SECOND.T
    np.testing.assert_allclose(pipeline.submit({"x": X}).result()["y"], expected, atol=1e-4)


def test_weights_are_replaced(path, tmp_path):
    replacement = {"w" if path.is_dir() else "a/weights": OTHER}
    with one_stage(path) as pipeline:
        assert_uses(pipeline, FIRST)
        pipeline.set_parameters("all", replacement)
        assert_uses(pipeline, OTHER)
    save_weights(tmp_path / "other.safetensors", **replacement)
    with one_stage(path, weights=tmp_path / "other.safetensors") as pipeline:
        assert_uses(pipeline, OTHER)


def test_a_saved_pipeline_finds_its_model(path, tmp_path):
    with one_stage(path) as pipeline:
        pipeline.save(tmp_path / "pipeline.json")
    with sl.Pipeline.load(tmp_path) as pipeline:
        assert_uses(pipeline, FIRST)


@pytest.mark.parametrize("cut", [("--at", "h"), ("--stages", 2)])
def test_a_model_is_split(path, tmp_path, command, cut):
    result = command("pipeline", "split", path, *cut, "--output", tmp_path / "parts")
    assert result.returncode == 0, result.stderr
    with sl.Pipeline.load(tmp_path / "parts") as pipeline:
        assert_uses(pipeline, FIRST)
