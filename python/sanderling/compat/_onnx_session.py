"""ONNX Runtime's InferenceSession."""

import copy
import os
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from sanderling._arrays import Array, FilePath
from sanderling._errors import Error, ErrorCode
from sanderling._native import CancelToken
from sanderling._session import Session
from sanderling.compat._onnx_file import ModelMetadata, NodeArg
from sanderling.compat._onnx_model import OnnxModel
from sanderling.compat._onnx_options import (
    CPU_PROVIDER,
    RunOptions,
    SessionOptions,
    check_options,
    check_providers,
)
from sanderling.compat._onnx_values import IOBinding, OrtValue
from sanderling.compat._support import CallFailed, PartialInterface
from sanderling.compat.capi import onnxruntime_pybind11_state as errors

_ARGUMENT_CODES = (ErrorCode.WRONG_TYPE, ErrorCode.INVALID_ARGUMENT)


class InferenceSession(PartialInterface):
    """Runs an ONNX model. Any number of threads may call `run` at once.

    Providers other than the CPU's get a warning, as do the keywords that tune ONNX Runtime.
    """

    def __init__(
        self,
        path_or_bytes: FilePath | bytes,
        sess_options: SessionOptions | None = None,
        providers: Sequence[object] | None = None,
        provider_options: Sequence[object] | None = None,
        **kwargs: object,
    ) -> None:
        if not isinstance(path_or_bytes, str | os.PathLike | bytes):
            raise TypeError(f"the model must be a path or bytes, not {type(path_or_bytes)}")
        if not isinstance(sess_options, SessionOptions | None):
            message = f"sess_options must be sanderling.compat's, not {type(sess_options)}"
            raise TypeError(message)
        self._options = copy.deepcopy(sess_options) or SessionOptions()
        check_options(self._options, kwargs.keys() - {"enable_fallback"})
        check_providers(providers)
        self._onnx = OnnxModel(path_or_bytes, self._options)
        # A Session serves one thread at a time, so each run borrows one.
        self._idle: deque[Session] = deque()
        # A profile is one Session's, so profiled runs take turns.
        self._profiled = self._new_session() if self._options.enable_profiling else None
        self._profile_lock = threading.Lock()
        self._profile_path = ""
        if self._profiled:
            self._profiled.start_profiling()

    def get_inputs(self) -> list[NodeArg]:
        return _copies(self._onnx.inputs)

    def get_outputs(self) -> list[NodeArg]:
        return _copies(self._onnx.outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """None, since every initialiser is a constant."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        return self._onnx.metadata

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return [CPU_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU_PROVIDER: {}}

    def set_providers(
        self, providers: Sequence[object] | None = None, provider_options: object = None
    ) -> None:
        check_providers(providers)

    def disable_fallback(self) -> None:
        """With one provider, there is none to fall back to."""

    def enable_fallback(self) -> None:
        """With one provider, there is none to fall back to."""

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, object],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Gives the outputs that are named, or all. A sequence is a list, and a map a dict."""
        inputs = self._onnx.to_inputs(input_feed)
        names = output_names or [each.name for each in self._onnx.outputs]
        self._onnx.check_output_names(names)
        cancel = None if run_options is None else run_options._token
        try:
            return self._onnx.to_outputs(names, self._run_on_any_session(inputs, cancel))
        except Error as error:
            if error.code == ErrorCode.CANCELLED:
                raise errors.Fail(error.code, "the run's terminate flag is set") from None
            kind = errors.InvalidArgument if error.code in _ARGUMENT_CODES else errors.Fail
            raise kind(error.code, str(error)) from None

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return [OrtValue(y) for y in self.run(output_names, input_dict_ort_values, run_options)]

    def io_binding(self) -> IOBinding:
        return IOBinding()

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        if not iobinding._outputs:
            raise CallFailed(ErrorCode.INVALID_ARGUMENT, "no output is bound")
        iobinding._store(self.run(list(iobinding._outputs), iobinding._inputs, run_options))

    def end_profiling(self) -> str:
        """Writes the latest runs in Chrome's trace format, and gives the file's path."""
        with self._profile_lock:
            if self._profiled:
                time = f"{datetime.now():%Y-%m-%d_%H-%M-%S_%f}"
                path = f"{self._options.profile_file_prefix}_{time}.json"
                Path(path).write_text(self._profiled.profile().to_trace(), encoding="utf-8")
                self._profiled, self._profile_path = None, path
            return self._profile_path

    def _new_session(self) -> Session:
        releases = not self._options.enable_cpu_mem_arena
        return self._onnx.model.session(release_dynamic_tensors=releases)

    def _run_on_any_session(
        self, inputs: Mapping[str, Any], cancel: CancelToken | None
    ) -> dict[str, Array]:
        if profiled := self._profiled:
            with self._profile_lock:
                return self._run_on(profiled, inputs, cancel)
        try:
            session = self._idle.pop()
        except IndexError:
            session = self._new_session()
        try:
            return self._run_on(session, inputs, cancel)
        finally:
            self._idle.append(session)

    def _run_on(
        self, session: Session, inputs: Mapping[str, Any], cancel: CancelToken | None
    ) -> dict[str, Array]:
        widened = self._onnx.widened_scalars(inputs)
        if not widened:
            return session.run(inputs, cancel=cancel)
        runner = session.runner()
        for name in widened:
            runner.resize(name, inputs[name].shape, strict=False)
        for name, value in inputs.items():
            if name in widened:
                runner.bind_input(name, value)
            else:
                runner.set_input(name, value)
        return {name: y.copy() for name, y in runner.invoke(cancel=cancel).items()}


def _copies(ports: Sequence[NodeArg]) -> list[NodeArg]:
    """Scripts often fill in the dynamic sizes of the shape that they were given."""
    return [NodeArg(port.name, port.type, list(port.shape)) for port in ports]
