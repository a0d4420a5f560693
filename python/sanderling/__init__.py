"""Runs TFLite and ONNX models on the device.

import sanderling as sl

model = sl.load("model.tflite")
outputs = model.session().run({"x": x})
"""

from sanderling import _native
from sanderling._classifier import Classifier, Prediction
from sanderling._custom_operator import CustomOperator, OperatorCall, OperatorNode, TensorType
from sanderling._errors import Cancelled, DeadlineExceeded, Error, ErrorCode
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
from sanderling._runner import Runner
from sanderling._session import LogEvent, Session

__version__: str = _native.VERSION

__all__ = [
    "CacheEntry",
    "CancelToken",
    "Cancelled",
    "Classifier",
    "CustomOperator",
    "DeadlineExceeded",
    "Error",
    "ErrorCode",
    "LogEvent",
    "MemoryUsage",
    "Metadata",
    "Model",
    "OperatorCall",
    "OperatorNode",
    "Plan",
    "PlanStep",
    "Prediction",
    "Quantization",
    "Runner",
    "Session",
    "Signature",
    "TensorInfo",
    "TensorType",
    "clear_cache",
    "list_cache",
    "load",
]

# Tracebacks and pickles then give the public name, so the private modules are free to move.
for _name in __all__:
    globals()[_name].__module__ = __name__
del _name
