"""Runs TFLite and ONNX models on the device.

import sanderling as sl

model = sl.load("model.tflite")
outputs = model.session().run({"x": x})
"""

from sanderling import _native
from sanderling._classified import (
    Confusion,
    FileResult,
    FolderSummary,
    FrameResult,
    Prediction,
    StageTimes,
)
from sanderling._classifier import Classifier
from sanderling._classifier_stream import ClassifierStream
from sanderling._custom_operator import CustomOperator, OperatorCall, OperatorNode, TensorType
from sanderling._errors import Cancelled, DeadlineExceeded, Error, ErrorCode
from sanderling._image import ImageView, load_image
from sanderling._model import Model, clear_cache, list_cache, load
from sanderling._model_info import (
    CacheEntry,
    MemoryUsage,
    Metadata,
    Plan,
    PlanStep,
    Quantization,
    Signature,
    TensorInfo,
)
from sanderling._native import CancelToken
from sanderling._processing import Postprocess, Preprocess, Recipe, RecipeEntry
from sanderling._runner import Runner
from sanderling._session import LogEvent, Session

__version__: str = _native.VERSION

__all__ = [
    "CacheEntry",
    "CancelToken",
    "Cancelled",
    "Classifier",
    "ClassifierStream",
    "Confusion",
    "CustomOperator",
    "DeadlineExceeded",
    "Error",
    "ErrorCode",
    "FileResult",
    "FolderSummary",
    "FrameResult",
    "ImageView",
    "LogEvent",
    "MemoryUsage",
    "Metadata",
    "Model",
    "OperatorCall",
    "OperatorNode",
    "Plan",
    "PlanStep",
    "Postprocess",
    "Prediction",
    "Preprocess",
    "Quantization",
    "Recipe",
    "RecipeEntry",
    "Runner",
    "Session",
    "Signature",
    "StageTimes",
    "TensorInfo",
    "TensorType",
    "clear_cache",
    "list_cache",
    "load",
    "load_image",
]

# Tracebacks and pickles then give the public name, so the private modules are free to move.
for _name in __all__:
    globals()[_name].__module__ = __name__
del _name
