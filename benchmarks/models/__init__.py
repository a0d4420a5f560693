"""Models with seeded weights, built on first use and kept under build/."""

import hashlib
import importlib.metadata
from collections.abc import Callable
from pathlib import Path

from benchmarks.models import onnx_file, tflite_file
from benchmarks.models.network import Network

_SOURCES = Path(__file__).resolve().parent
_CACHE = _SOURCES.parents[1] / "build" / "benchmark_models"

Architecture = Callable[[], Network]


def float_onnx(architecture: Architecture) -> Path:
    name = f"{architecture.__name__}.onnx"
    return _cached(name, lambda path: onnx_file.write(architecture(), path))


def float_tflite(architecture: Architecture) -> Path:
    name = f"{architecture.__name__}.tflite"
    return _cached(name, lambda path: tflite_file.write(architecture(), path))


def int8_onnx(architecture: Architecture) -> Path:
    name = f"{architecture.__name__}_qdq.onnx"
    return _cached(name, lambda path: onnx_file.quantize(float_onnx(architecture), path))


def _cached(name: str, write: Callable[[Path], None]) -> Path:
    path = _CACHE / _recipe_digest() / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_stem(f"{path.stem}_unfinished")
        write(unfinished)
        unfinished.replace(path)
    return path


def _recipe_digest() -> str:
    """Changes with this folder's code and with the quantiser."""
    digest = hashlib.sha256(importlib.metadata.version("onnxruntime").encode())
    for source in sorted(_SOURCES.glob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:8]
