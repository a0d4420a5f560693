"""Whether two engines computed the same thing, so that their times can be compared.

This catches a broken or cheapened run. The tests hold results to tighter bounds.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.workload import Tensors

# Tight enough to expose bf16 arithmetic, which is off by 3e-3 or more.
FLOAT_TOLERANCE = 1e-4
# ONNX Runtime's sigmoid has an absolute error, so outputs near zero are judged as if this large.
_SMALLEST_SCALE = 0.01
# Runtimes round differently, and each layer amplifies the last one's differences.
QUANTIZED_TOLERANCE = 0.25


def disagreement(
    actual: Tensors, expected: Tensors, *, quantized: bool, plain: Tensors | None = None
) -> str | None:
    """Describes the first output that is too far from that expected. bf16 counts as quantised.

    `plain` comes from the home runtime's unoptimised kernels, whose distance is allowed too.
    """
    for name, wanted in expected.items():
        if actual[name].shape != wanted.shape:
            return f"output {name!r} has shape {actual[name].shape}, not {wanted.shape}"
        error = _relative_error(actual[name], wanted, quantized=quantized)
        tolerance = QUANTIZED_TOLERANCE if quantized else FLOAT_TOLERANCE
        if plain:
            tolerance = max(tolerance, _relative_error(plain[name], wanted, quantized=quantized))
        if not error <= tolerance:  # NaN fails too.
            return f"output {name!r} is off by {error:.2g}, and {tolerance:g} is allowed"
    return None


def largest_error(actual: Tensors, expected: Tensors) -> float:
    """Over the outputs whose shapes agree, each as a share of its largest value."""
    errors = (
        _relative_error(actual[name], wanted, quantized=False)
        for name, wanted in expected.items()
        if actual[name].shape == wanted.shape
    )
    return max(errors, default=0)


def _relative_error(actual: NDArray[Any], expected: NDArray[Any], *, quantized: bool) -> float:
    """The largest error over the largest value. If quantised, the RMS error over the deviation,
    which no zero point inflates."""
    if np.array_equal(actual, expected):
        return 0
    wanted = expected.astype(np.float64)
    errors = actual - wanted
    if quantized and wanted.size > 1:
        return float(np.sqrt(np.mean(errors**2)) / max(wanted.std(), _SMALLEST_SCALE))
    return float(np.abs(errors).max() / max(np.abs(wanted).max(), _SMALLEST_SCALE))
