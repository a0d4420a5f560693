"""Published models on a Vulkan device, beside the CPU."""

import numpy as np
import pytest

from benchmarks.cases import PUBLISHED
from gpu_support import check_whole_on_gpu, silent_validation  # noqa: F401


@pytest.mark.parametrize("name", ["minilm", "resnet50"])
def test_runs_as_one_partition(name):
    check_whole_on_gpu(
        PUBLISHED / name / "model.onnx", dict(np.load(PUBLISHED / name / "inputs0.npz"))
    )
