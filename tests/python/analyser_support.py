"""Models for the fronts of profiling and of the diff. Their results are plain arithmetic."""

import numpy as np
from onnx.helper import make_node

import onnx_models
from command_support import save_model, value

_RANDOM = np.random.default_rng(0)
X = _RANDOM.uniform(-1, 1, (4, 16)).astype(np.float32)
FIRST = _RANDOM.uniform(-1, 1, (16, 32)).astype(np.float32)
BIAS = _RANDOM.uniform(-1, 1, 32).astype(np.float32)
SECOND = _RANDOM.uniform(-1, 1, (32, 8)).astype(np.float32)
FAULTY = np.roll(SECOND, 1, axis=0)
SYMBOLS = {
    "version": 1,
    "operators": {"dense2": {"symbol": "net.py:12", "module": "head.linear"}},
}


def perceptron(path, *, second=SECOND, prefix="", rows=4):
    """y = relu(x @ FIRST + BIAS) @ second. `prefix` starts the names of tensors and operators."""
    steps = [
        ("MatMul", ["x", "first"], "product", "dense1"),
        ("Add", ["product", "bias"], "sum", "shift"),
        ("Relu", ["sum"], "hidden", "rectify"),
        ("MatMul", ["hidden", "second"], "y", "dense2"),
    ]
    nodes = [
        make_node(kind, [prefix + name for name in inputs], [prefix + output], prefix + node)
        for kind, inputs, output, node in steps
    ]
    weights = {f"{prefix}first": FIRST, f"{prefix}bias": BIAS, f"{prefix}second": second}
    ends = [value(f"{prefix}x", [rows, 16])], [value(f"{prefix}y", [rows, 8])]
    return save_model(path, nodes, *ends, weights)


def perceptron_tensors(x=X, second=SECOND):
    """In the order in which they are computed."""
    product = x @ FIRST
    hidden = np.maximum(product + BIAS, 0)
    return {
        "x": x,
        "product": product,
        "sum": product + BIAS,
        "hidden": hidden,
        "y": hidden @ second,
    }


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5, strict=True)


def doubling_loop():
    """y = x * 2**turns, through the inner tensor "doubled"."""
    return onnx_models.parse("""
        main (int64 turns, float[2] x) => (float[2] y) {
            y = Loop <body = body (int64 i, bool go, float[2] old) => (bool on, float[2] doubled) {
                on = Identity(go)
                doubled = Add(old, old)
            }> (turns, , x)
        }""")


def hidden_nan(path):
    """y = isnan(log(x)), so the output holds no NaN even where "logarithm" gives one."""
    nodes = [make_node("Log", ["x"], ["log"], "logarithm"), make_node("IsNaN", ["log"], ["y"])]
    return save_model(path, nodes, [value("x", [2])], [value("y", [2], bool)])


def slow_model(path):
    """Takes over a TFLOP, so it is still running when it is stopped."""
    nodes = [make_node("MatMul", [f"x{i}", "x0"], [f"x{i + 1}"]) for i in range(500)]
    shape = [1024, 1024]
    return save_model(path, nodes, [value("x0", shape)], [value("x500", shape)])


def verdict(diff):
    """Whether the outputs match, and the cause of the first divergence or None."""
    return diff.match, diff.first_divergence and diff.first_divergence.cause
