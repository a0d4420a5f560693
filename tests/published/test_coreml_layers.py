"""PyTorch's layers, as coremltools converts them. See export_coreml_layers.py."""

import numpy as np
import pytest
from test_published import CACHE

import sanderling as sl
from oracles import distance

MODELS = sorted(CACHE.glob("coreml_layers/*/*.ml*"))


def test_the_models_have_been_made():
    assert MODELS, "run `make test-models`"


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_it_agrees_with_pytorch(path, optimize):
    tensors = np.load(path.with_name("tensors.npz"))
    [ours] = sl.load(path, optimize=optimize).session().run({"x": tensors["x"]}).values()
    # Weights and a result in float16 are each within 2**-11 of the original.
    share = 2e-3 if "fp16" in path.name else 1e-5
    assert (
        distance(ours.astype(np.float32), tensors["expected"])
        <= share * abs(tensors["expected"]).max()
    )
