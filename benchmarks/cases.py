"""What the benchmark runs."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks import models
from benchmarks.models import architectures

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / os.environ.get("SANDERLING_BUILD", "build/release")
CORPUS = Path(os.environ.get("SANDERLING_CORPUS") or ROOT.parent / "shared" / "corpus")
PUBLISHED = Path(os.environ.get("SANDERLING_MODEL_CACHE") or ROOT / "build" / "published_models")

Case = Callable[[], list[Path]]
"""Gives the files that hold one network at one precision."""


def _float(architecture: models.Architecture) -> Case:
    return lambda: [models.float_onnx(architecture)]


def _qdq(architecture: models.Architecture) -> Case:
    return lambda: [models.int8_onnx(architecture)]


def _from_corpus(name: str) -> Case:
    return lambda: [CORPUS / Path(name).suffix.removeprefix(".") / name]


def _published(name: str) -> Case:
    return lambda: [PUBLISHED / name]


SHAPES = dict.fromkeys(("input_ids", "attention_mask", "token_type_ids"), (1, 128))
"""For inputs whose files suggest no size."""

CASES: dict[str, Case] = {
    "resnet18": _float(architectures.resnet18),
    "resnet50": _float(architectures.resnet50),
    "mobilenet_v2": lambda: [
        models.float_onnx(architectures.mobilenet_v2),
        models.float_tflite(architectures.mobilenet_v2),
    ],
    "mobilenet_v3_small": _float(architectures.mobilenet_v3_small),
    "efficientnet_b0": _float(architectures.efficientnet_b0),
    "minilm": _published("minilm/model.onnx"),
    "vit": _published("vit/model.onnx"),
    "yunet": _from_corpus("yunet_n_dynamic.onnx"),
    "deeplab": _from_corpus("deeplabv3_257_float_metadata.tflite"),
    "selfie": _from_corpus("selfie_segmentation.tflite"),
    "face_short_range": _from_corpus("face_detection_short_range.tflite"),
    "face_full_range": _from_corpus("face_detection_full_range_sparse.tflite"),
    "dtln": _from_corpus("dtln_1_float.tflite"),
    "basic_pitch": _from_corpus("basic_pitch.tflite"),
    "resnet50_qdq": _qdq(architectures.resnet50),
    "mobilenet_v2_qdq": _qdq(architectures.mobilenet_v2),
    "minilm_quantized": _published("minilm/model_quantized.onnx"),
    "mobilenet_v2_int8": _from_corpus("mobilenet_v2_1.0_224_int8_metadata.tflite"),
    "mobilenet_v2_int8_nchw": _from_corpus("mobilenet_v2_1.0_224_torch_int8_nchw.tflite"),
    "mobilenet_v2_uint8": _from_corpus("mobilenet_v2_1.0_224_uint8.tflite"),
    "ssd": _from_corpus("ssd_mobilenet_v1_coco_uint8_metadata.tflite"),
    "movenet": _from_corpus("movenet_lightning_int8.tflite"),
}


def available_cases() -> list[str]:
    """Reports the others."""
    missing = {name: path for name, case in CASES.items() for path in case() if not path.exists()}
    for name, path in missing.items():
        print(f"Skipping {name}: {path} is missing", file=sys.stderr)
    return [name for name in CASES if name not in missing]
