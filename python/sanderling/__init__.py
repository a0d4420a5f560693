"""Runs TFLite, ONNX, OpenVINO IR and Core ML models on the device.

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
from sanderling._comparison import Comparison, diff
from sanderling._custom_operator import CustomOperator, OperatorCall, OperatorNode, TensorType
from sanderling._devices import DeviceInfo, devices
from sanderling._diff import (
    Diff,
    Distance,
    Divergence,
    PairedTensor,
    RangeUse,
    SampleDiff,
    TensorPair,
)
from sanderling._errors import Cancelled, DeadlineExceeded, Error, ErrorCode
from sanderling._events import (
    EventSink,
    RunEvent,
    SourceOperator,
    StepEvent,
    StepInfo,
    TensorEvent,
    ThreadSpan,
)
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
from sanderling._pipeline import Future, Pipeline
from sanderling._processing import Postprocess, Preprocess, Recipe, RecipeEntry
from sanderling._profile import Profile, ProfileTotal, StepProfile, TimelineEntry, Timing
from sanderling._runner import Runner
from sanderling._session import LogEvent, Session
from sanderling._stage import PipelinePort, PipelineStatistics, Stage, StageInputs, StageStatistics

__version__: str = _native.VERSION

__all__ = [
    "CacheEntry",
    "CancelToken",
    "Cancelled",
    "Classifier",
    "ClassifierStream",
    "Comparison",
    "Confusion",
    "CustomOperator",
    "DeadlineExceeded",
    "DeviceInfo",
    "Diff",
    "Distance",
    "Divergence",
    "Error",
    "ErrorCode",
    "EventSink",
    "FileResult",
    "FolderSummary",
    "FrameResult",
    "Future",
    "ImageView",
    "LogEvent",
    "MemoryUsage",
    "Metadata",
    "Model",
    "OperatorCall",
    "OperatorNode",
    "PairedTensor",
    "Pipeline",
    "PipelinePort",
    "PipelineStatistics",
    "Plan",
    "PlanStep",
    "Postprocess",
    "Prediction",
    "Preprocess",
    "Profile",
    "ProfileTotal",
    "Quantization",
    "RangeUse",
    "Recipe",
    "RecipeEntry",
    "RunEvent",
    "Runner",
    "SampleDiff",
    "Session",
    "Signature",
    "SourceOperator",
    "Stage",
    "StageInputs",
    "StageStatistics",
    "StageTimes",
    "StepEvent",
    "StepInfo",
    "StepProfile",
    "TensorEvent",
    "TensorInfo",
    "TensorPair",
    "TensorType",
    "ThreadSpan",
    "TimelineEntry",
    "Timing",
    "clear_cache",
    "devices",
    "diff",
    "list_cache",
    "load",
    "load_image",
]

# Tracebacks and pickles then give the public name, so the private modules are free to move.
for _name in __all__:
    globals()[_name].__module__ = __name__
del _name
