"""An ONNX model as ONNX Runtime presents it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sanderling._arrays import Array, FilePath, Value, name_of
from sanderling._errors import Error, ErrorCode
from sanderling._model import Model, load
from sanderling.compat import _onnx_file
from sanderling.compat._onnx_containers import find_containers, with_tensor_outputs
from sanderling.compat._onnx_file import GRAPH_INPUT, GRAPH_OUTPUT, MODEL_GRAPH, PORT_NAME, NodeArg
from sanderling.compat._onnx_options import FLUSH_SUBNORMALS, SessionOptions
from sanderling.compat._onnx_values import OrtValue
from sanderling.compat._protobuf import Message
from sanderling.compat._support import BadValue, content_of
from sanderling.compat.capi import onnxruntime_pybind11_state as errors

_LOAD_ERRORS = {
    ErrorCode.FILE_ACCESS: errors.NoSuchFile,
    ErrorCode.INVALID_MODEL: errors.InvalidGraph,
    ErrorCode.UNSUPPORTED: errors.NotImplemented,
    ErrorCode.INVALID_ARGUMENT: errors.InvalidArgument,
}


class OnnxModel:
    """A Model, the file's declarations, and the conversions on either side of a run."""

    def __init__(self, source: FilePath | bytes, options: SessionOptions) -> None:
        label = "the model" if isinstance(source, bytes) else os.fspath(source)
        try:
            self._open(source, options)
        except OSError as error:
            raise errors.NoSuchFile(ErrorCode.FILE_ACCESS, f"{label}: {error.strerror}") from None
        except ValueError as error:
            message = f"{label} is not an ONNX file: {error}"
            raise errors.InvalidProtobuf(ErrorCode.INVALID_MODEL, message) from None

    def _open(self, source: FilePath | bytes, options: SessionOptions) -> None:
        file = Message(content_of(source))
        if MODEL_GRAPH not in file:
            raise ValueError("it has no graph")
        graph = file.message(MODEL_GRAPH)
        self.metadata = _onnx_file.read_metadata(file, graph)
        self._containers = find_containers(graph)
        edited = with_tensor_outputs(file, self._containers) if self._containers else source
        self.model = _load(edited, options)
        self._infos = {info.name: info for info in self.model.signature().inputs}
        shapes = {
            port.text(PORT_NAME): _onnx_file.declared_shape(port)
            for port in graph.messages(GRAPH_INPUT)
        }
        self._initializers = shapes.keys() - self._infos.keys()
        self.inputs = [
            _onnx_file.describe(info, shapes[name], options._sizes)
            for name, info in self._infos.items()
        ]
        self._shapes = {
            each.name: tuple(size if isinstance(size, int) else -1 for size in each.shape)
            for each in self.inputs
        }
        self.outputs = self._describe_outputs(graph, options._sizes)
        self._output_names = {each.name for each in self.outputs}

    def _describe_outputs(self, graph: Message, sizes: Mapping[str, int]) -> list[NodeArg]:
        infos = {info.name: info for info in self.model.signature().outputs}
        outputs = []
        for port in graph.messages(GRAPH_OUTPUT):
            name = port.text(PORT_NAME)
            if container := self._containers.get(name):
                element = name_of(infos[container.tensors[0]].dtype)
                outputs.append(NodeArg(name, container.type(element), []))
            else:
                declared = _onnx_file.declared_shape(port)
                outputs.append(_onnx_file.describe(infos[name], declared, sizes))
        return outputs

    def check_output_names(self, names: Sequence[str]) -> None:
        if isinstance(names, str):
            raise TypeError(f"output_names must be a list, such as [{names!r}]")
        for name in names:
            if name not in self._output_names:
                known = [each.name for each in self.outputs]
                message = f"there is no output named {name!r}; the outputs are {known}"
                raise errors.InvalidArgument(ErrorCode.UNKNOWN_NAME, message)

    def to_inputs(self, feed: Mapping[str, object]) -> dict[str, Value]:
        feed = {name: value for name, value in feed.items() if value is not None}
        if feed.keys() != self._infos.keys():
            raise self._explain_names(feed)
        return {name: self._to_input(name, value) for name, value in feed.items()}

    def widened_scalars(self, inputs: Mapping[str, Any]) -> list[str]:
        """ONNX Runtime lets an input that is declared as a scalar have any shape."""
        return [
            name
            for name, info in self._infos.items()
            if info.shape == () and getattr(inputs[name], "ndim", 0) > 0
        ]

    def to_outputs(self, names: Sequence[str], results: Mapping[str, Array]) -> list[Any]:
        containers = self._containers
        return [
            containers[name].assemble(results) if name in containers else results[name]
            for name in names
        ]

    def _explain_names(self, feed: Mapping[str, object]) -> Error:
        if missing := [name for name in self._infos if name not in feed]:
            message = f"the inputs {missing} are missing from the feed, which has {list(feed)}"
            return BadValue(ErrorCode.MISSING_INPUT, message)
        name = next(name for name in feed if name not in self._infos)
        if name in self._initializers:
            message = f"{name!r} is an initialiser, which Sanderling takes as a constant"
            return errors.NotImplemented(ErrorCode.UNSUPPORTED, message)
        message = f"there is no input named {name!r}; the inputs are {list(self._infos)}"
        return errors.InvalidArgument(ErrorCode.UNKNOWN_NAME, message)

    def _to_input(self, name: str, value: Any) -> Value:
        """As in ONNX Runtime, a list takes the input's type, and an array must have it."""
        if isinstance(value, OrtValue):
            value = value.numpy()
        elif isinstance(value, list):
            value = np.array(value, self._infos[name].dtype)
        wanted, shape = self._shapes[name], getattr(value, "shape", None)
        if wanted and shape is not None and shape != wanted and not _fits(shape, wanted):
            message = f"input {name!r} has shape {list(shape)}, but the model takes {list(wanted)}"
            raise errors.InvalidArgument(ErrorCode.WRONG_SHAPE, message)
        array: Value = value
        return array


def _fits(shape: Sequence[int], wanted: Sequence[int]) -> bool:
    pairs = zip(shape, wanted, strict=True)
    return len(shape) == len(wanted) and all(size in (-1, given) for given, size in pairs)


def _load_copy(source: FilePath | bytes, **options: Any) -> Model:
    """Scripts save over a file that a session was made from, so it is read and not mapped."""
    if isinstance(source, bytes):
        return load(source, **options)
    try:
        return load(Path(source).read_bytes(), **options)
    except Error:
        # Only a path leads to weights in other files, and its errors name the file.
        return load(source, **options)


def _load(source: FilePath | bytes, options: SessionOptions) -> Model:
    flush = options._entries.get(FLUSH_SUBNORMALS) != "0"
    threads = max(options.intra_op_num_threads, 0)
    try:
        model = _load_copy(source, threads=threads, flush_subnormals=flush)
    except Error as error:
        raise _LOAD_ERRORS.get(error.code, errors.Fail)(error.code, str(error)) from None
    if model.format != "onnx":
        raise ValueError(f"it is {model.format}")
    return model
