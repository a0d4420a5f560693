"""Runs TFLite and ONNX models on the device.

import sanderling as sl

model = sl.load("model.tflite")
outputs = model.session().run({"x": x})
"""

from sanderling import _native
from sanderling._classifier import Classifier, Prediction
from sanderling._errors import Cancelled, DeadlineExceeded, Error, ErrorCode
from sanderling._model import Model, load
from sanderling._model_info import Metadata, Plan, PlanStep, Quantization, Signature, TensorInfo
from sanderling._native import CancelToken
from sanderling._session import Session

__version__: str = _native.VERSION

__all__ = [
    "CancelToken",
    "Cancelled",
    "Classifier",
    "DeadlineExceeded",
    "Error",
    "ErrorCode",
    "Metadata",
    "Model",
    "Plan",
    "PlanStep",
    "Prediction",
    "Quantization",
    "Session",
    "Signature",
    "TensorInfo",
    "load",
]

# Tracebacks and pickles then give the public name, so the private modules are free to move.
for _name in __all__:
    globals()[_name].__module__ = __name__
del _name
