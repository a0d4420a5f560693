"""Stands in for LiteRT's and ONNX Runtime's Python packages. docs/compat.md says what differs.

import sanderling.compat as tflite
import sanderling.compat as ort
"""

from types import SimpleNamespace

from sanderling import __version__
from sanderling.compat import capi
from sanderling.compat._interpreter import (
    Interpreter,
    OpResolverType,
    SignatureRunner,
    load_delegate,
)
from sanderling.compat._onnx_file import ModelMetadata, NodeArg
from sanderling.compat._onnx_options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    disable_telemetry_events,
    get_all_providers,
    get_available_providers,
    get_device,
    set_default_logger_severity,
    set_default_logger_verbosity,
)
from sanderling.compat._onnx_session import InferenceSession
from sanderling.compat._onnx_values import IOBinding, OrtValue

# Where TensorFlow keeps these: tf.lite.Interpreter, tf.lite.experimental.load_delegate.
experimental = SimpleNamespace(OpResolverType=OpResolverType, load_delegate=load_delegate)
lite = SimpleNamespace(Interpreter=Interpreter, experimental=experimental)

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "Interpreter",
    "ModelMetadata",
    "NodeArg",
    "OpResolverType",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "SignatureRunner",
    "__version__",
    "capi",
    "disable_telemetry_events",
    "experimental",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "lite",
    "load_delegate",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
]
