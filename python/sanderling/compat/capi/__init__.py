"""The path by which ONNX Runtime's scripts name its exceptions."""

from sanderling.compat.capi import onnxruntime_pybind11_state

__all__ = ["onnxruntime_pybind11_state"]
