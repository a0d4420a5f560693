"""What the benchmark runs."""

import os
from collections.abc import Callable
from pathlib import Path

from benchmarks import models
from benchmarks.models.architectures import mobilenet_v2

_ROOT = Path(__file__).resolve().parents[1]
CORPUS = Path(os.environ.get("SANDERLING_CORPUS") or _ROOT.parent / "shared" / "corpus")


def _from_corpus(name: str) -> Callable[[], list[Path]]:
    return lambda: [CORPUS / name]


# Each case gives the files that hold one network at one precision.
CASES: dict[str, Callable[[], list[Path]]] = {
    "mobilenet_v2_f32": lambda: [
        models.float_onnx(mobilenet_v2),
        models.float_tflite(mobilenet_v2),
    ],
    "mobilenet_v2_qdq": lambda: [models.int8_onnx(mobilenet_v2)],
    "mobilenet_v2_int8": _from_corpus("tflite/mobilenet_v2_1.0_224_int8_metadata.tflite"),
    "mobilenet_v2_int8_nchw": _from_corpus("tflite/mobilenet_v2_1.0_224_torch_int8_nchw.tflite"),
    "mobilenet_v2_uint8": _from_corpus("tflite/mobilenet_v2_1.0_224_uint8.tflite"),
}
