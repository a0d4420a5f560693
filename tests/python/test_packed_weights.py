"""The forms that weights take when they are packed, on trained ones."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import sanderling as sl
from onnx_models import Input, single
from oracles import distance, run_in_order, run_onnxruntime, seeded

DEMO = Path(__file__).resolve().parents[2] / "demo" / "resnet18.onnx"


def kernels_of(model):
    plan = model.plan()
    if plan.instruction_set == "none":
        pytest.skip("no SIMD target runs here")
    return [step.kernel for step in plan.steps]


def with_float_weights(path):
    """Replaces each DequantizeLinear of symmetric weights by its result."""
    model = onnx.load(path)
    constants = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
    for node in [each for each in model.graph.node if each.op_type == "DequantizeLinear"]:
        stored, scales = (constants[name] for name in node.input[:2])
        weights = stored * scales.reshape(-1, *[1] * (stored.ndim - 1))
        model.graph.initializer.append(numpy_helper.from_array(weights, node.output[0]))
        model.graph.node.remove(node)
    return model.SerializeToString()


@pytest.mark.parametrize(("save_memory", "transformed"), [(False, 13), (True, 0)])
def test_winograd_is_accurate_and_can_be_turned_off(save_memory, transformed):
    data = with_float_weights(DEMO)
    model = sl.load(data, save_memory=save_memory)
    assert sum(kernel.startswith("winograd") for kernel in kernels_of(model)) == transformed
    inputs = [seeded((1, 3, 224, 224))]
    (expected,) = run_onnxruntime(data, inputs)
    assert distance(run_in_order(model, inputs)[0], expected) <= 1e-5 * np.abs(expected).max()


def test_large_quantized_weights_stay_in_bytes():
    weights = [each for each in onnx.load(DEMO).graph.initializer if np.prod(each.dims) > 1 << 15]
    assert sum("_w8" in kernel for kernel in kernels_of(sl.load(DEMO))) == len(weights)


def test_bf16_is_off_by_default_and_errs_by_under_a_hundredth():
    data, inputs = with_float_weights(DEMO), [seeded((1, 3, 224, 224))]
    assert not any("bf16" in kernel for kernel in kernels_of(sl.load(data)))
    model = sl.load(data, precision="bf16")
    has_instructions = model.plan().instruction_set == "avx512_bf16"
    assert any("bf16" in kernel for kernel in kernels_of(model)) == has_instructions
    (expected,) = run_onnxruntime(data, inputs)
    assert distance(run_in_order(model, inputs)[0], expected) <= 1e-2 * np.abs(expected).max()


@pytest.mark.parametrize("depth", [17, 32])
def test_bf16_keeps_a_nan_in_its_own_row(depth):
    x = seeded((30, depth))
    x[5, 0] = np.nan
    model = sl.load(single("MatMul", Input(x), seeded((depth, 40))), precision="bf16")
    assert np.isnan(run_in_order(model, [x])[0]).any(axis=1).nonzero()[0].tolist() == [5]
