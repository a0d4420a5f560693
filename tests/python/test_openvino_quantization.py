"""FakeQuantize and compressed weights give the right numbers, on the narrow kernels."""

import numpy as np
import openvino as ov
import pytest

from openvino_models import build, check, const, load, ops, run_in_floats, serialize
from oracles import distance, run_in_order, seeded

X = seeded([1, 8, 9, 9])
EACH = np.linspace(1, 3, 8).reshape(1, 8, 1, 1)


def fake(x, low, high, levels=256, outputs=None):
    limits = [const(np.float32(each)) for each in (low, high, *(outputs or (low, high)))]
    return ops.fake_quantize(x, *limits, levels)


def signed(x, high):
    return fake(x, -high * 128 / 127, high)


def kernels(model):
    if model.plan().instruction_set == "none":
        pytest.skip("no SIMD target runs here")
    return [step.kernel for step in model.plan().steps]


@pytest.mark.parametrize(
    "limits",
    [
        (0, 3),
        (-2.56, 2.54),
        (-1, 1),
        (0.5, 3),
        (2, -1),
        (0.5, 0.5, 2, (-1, 1)),
        (-1.4, 1.6, 16),
        (-2.54, 2.54, 255),
        (-1, 3, 65536),
        (-2.56, 2.54, 256, (0, 255)),
        (0, EACH),
        (-EACH * 128 / 127, EACH),
        (-1, EACH),
    ],
)
def test_fake_quantize_follows_its_formula(limits):
    low, high, levels, outputs = (*limits, *(256, None)[len(limits) - 2 :])
    out_low, out_high = outputs or (low, high)
    with np.errstate(all="ignore"):
        share = np.rint((np.float64(X) - low) / (high - low) * (levels - 1)) / (levels - 1)
    share = np.where(np.minimum(low, high) >= X, 0, np.where(np.maximum(low, high) < X, 1, share))
    expected = [np.float32(share * (out_high - out_low) + out_low)]
    tolerance = 1e-4 if levels > 256 else 1e-5
    check(lambda x: fake(x, *limits), X, expected=expected, tolerance=tolerance)
    check(
        lambda x: ops.add(fake(const(X), *limits), x), 0 * X, expected=expected, tolerance=tolerance
    )


def codes(shape):
    return np.maximum(seeded(shape, np.int8), -127)


def steps(shape, axes=1):
    return np.float32(np.abs(seeded(shape[:axes] + [1] * (len(shape) - axes))) + 1) / 2000


def from_nncf(shape, axes=1):
    return ops.multiply(ops.convert(const(codes(shape)), np.float32), const(steps(shape, axes)))


def from_pot(shape, axes=1):
    stored = ops.convert(const(np.uint8(np.int16(codes(shape)) + 127)), np.float32)
    return fake(stored, 0, 254, 255, (-127 * steps(shape, axes), 127 * steps(shape, axes)))


def from_floats(shape, axes=1):
    high = 127 * steps(shape, axes)
    return fake(const(seeded(shape) / 20), -high, high, 255)


def convolve(x, weights):
    function = ops.group_convolution if len(weights.shape) == 5 else ops.convolution
    y = function(x, weights, [1, 1], [1, 1], [1, 1], [1, 1])
    return ops.add(y, const(seeded([1, y.shape[1], 1, 1]) / 4))


def mobile_block(x, weights):
    y = ops.clamp(convolve(signed(x, 6), weights([8, 8, 3, 3])), 0, 6)
    y = ops.relu(convolve(fake(y, 0, 2 * EACH), weights([8, 1, 1, 3, 3], 2)))
    return fake(y, 0, 4)


def branches(x, weights):
    x = signed(x, 6)
    parts = [fake(ops.relu(convolve(x, weights([n, 8, 3, 3]))), 0, n) for n in (5, 7)]
    pooled = ops.max_pool(ops.concat(parts, 1), [2, 2], [1, 1], [0, 0], [0, 0], [2, 2]).output(0)
    return convolve(pooled, weights([4, 12, 3, 3]))


def perceptron(x, weights):
    y = ops.gelu(ops.matmul(signed(x, 6), weights([16, 9]), False, True), "erf")
    return ops.matmul(fake(y, -0.25, 4), weights([5, 16]), False, True)


@pytest.mark.parametrize("weights", [from_nncf, from_pot, from_floats])
@pytest.mark.parametrize(("network", "count"), [(mobile_block, 2), (branches, 3), (perceptron, 2)])
def test_quantized_products_run_on_bytes(network, count, weights):
    files = serialize(build(lambda x: network(x, weights), X))
    (expected,) = run_in_floats(files, [X])
    for optimize in (False, True):
        model = load(files, optimize=optimize)
        assert distance(run_in_order(model, [X])[0], expected) <= 3 / 255 * np.ptp(expected)
    products = [k for k in kernels(model) if k.startswith(("conv", "depthwise", "gemm", "wino"))]
    assert len(products) == count
    assert all("u8" in kernel for kernel in products), products
    if network is mobile_block:
        assert not any("f32" in kernel for kernel in kernels(model))


@pytest.mark.parametrize(
    ("kind", "lowest", "highest"), [("u8", 0, 255), ("i8", -127, 127), ("u4", 0, 15), ("i4", -8, 7)]
)
@pytest.mark.parametrize("shape", [[256, 256], [256, 4, 64]])
def test_compressed_weights_stay_narrow(kind, lowest, highest, shape):
    generator, rows = np.random.default_rng(0), [*shape[:-1], 1]
    stored, zeros = (generator.integers(lowest, highest + 1, each) for each in (shape, rows))
    scales, x = np.float16(seeded(rows) / 50), seeded([3, 256])
    zeros *= lowest == 0

    def widened(array):
        constant = ov.op.Constant(
            getattr(ov.Type, kind), ov.Shape(array.shape), array.ravel().tolist()
        )
        return ops.convert(constant, np.float16)

    def network(x):
        weights = ops.subtract(widened(stored), widened(zeros)) if lowest == 0 else widened(stored)
        weights = ops.reshape(ops.multiply(weights, const(scales)), const([256, 256]), False)
        return ops.matmul(x, ops.convert(weights, np.float32), False, True)

    expected = x @ np.float32((stored - zeros) * np.float32(scales)).reshape(256, 256).T
    (kernel,) = kernels(check(network, x, expected=[expected]))
    assert kernel in ("gemm_f32_w8", "gemm_f32_w4")


def test_normal_floats():
    stored = ov.Tensor(ov.Type.nf4, [2, 16])
    stored.data.view(np.uint8)[:] = np.arange(16) * 31 % 256
    check(lambda x: x * ops.convert(ov.op.Constant(stored), np.float32), seeded([2, 16]))


@pytest.mark.parametrize(("dtype", "outputs"), [(np.uint8, (0, 255)), (np.int8, (-128, 127))])
def test_fake_quantize_to_integers(dtype, outputs):
    expected = [dtype(np.rint(X / np.float32(0.02)).clip(-128, 127) + 128 + outputs[0])]
    check(lambda x: ops.convert(fake(x, -2.56, 2.54, 256, outputs), dtype), X, expected=expected)
