"""One subgraph's tensors, read and written by index as LiteRT's are."""

import operator
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from sanderling._arrays import Array, as_array, name_of
from sanderling._errors import Error, ErrorCode
from sanderling._model import Model
from sanderling._model_info import TensorInfo
from sanderling._runner import Runner
from sanderling._session import Session
from sanderling.compat._support import BadValue, CallFailed
from sanderling.compat._tflite_file import Details, FileTensor, Shape, TfliteFile
from sanderling.compat._tflite_state import StatefulTensors


class Subgraph:
    """It can run if a signature names it, or if it is the first of a file that has none."""

    def __init__(
        self, file: TfliteFile, number: int, model: Model, session: Session, keeps_all: bool
    ) -> None:
        self._file = file
        self._number = number
        self._session = session
        self._state = StatefulTensors(file, number, model, session)
        self._capture = ["*"] if keeps_all else None
        self._tensors: dict[int, FileTensor] = {}
        # The Runner's names, by index.
        self._inputs: dict[int, str] = {}
        self._outputs: dict[int, str] = {}
        self._key = self._find_ports(model)
        self._shapes = {index: self.tensor(index).shape for index in self._inputs}
        self._buffers: dict[int, Array] = {}  # Of the inputs.
        self._results: dict[str, Array] = {}
        self._is_allocated = False
        self._has_run = False

    def tensor(self, index: int) -> FileTensor:
        index = operator.index(index)
        if index not in self._tensors:
            count = self._file.tensor_count(self._number)
            if not 0 <= index < count:
                message = f"there is no tensor {index}: the subgraph has {count} tensors"
                raise BadValue(ErrorCode.UNKNOWN_NAME, message)
            self._tensors[index] = self._file.tensor(self._number, index)
        return self._tensors[index]

    def details(self, index: int) -> Details:
        tensor = self.tensor(index)
        return tensor.details(self._shape_of(tensor))

    def has_stale_shapes(self) -> bool:
        """Whether inner tensors may have other shapes than those that `details` gives."""
        is_resized = any(self.tensor(i).shape != shape for i, shape in self._shapes.items())
        return is_resized and not (self._capture and self._results)

    def resize(self, index: int, shape: Shape, strict: bool) -> None:
        self._check_runnable()
        if index not in self._inputs:
            if index in self._outputs:
                return  # Scripts resize these too, but the inputs decide their shapes.
            message = f"tensor {index} is not an input; the inputs are {list(self._inputs)}"
            raise CallFailed(ErrorCode.INVALID_RESIZE, message)
        if shape == self._shapes[index]:
            return
        self._resize_runner(index, shape, strict)
        self._shapes[index] = shape
        self._buffers.pop(index, None)
        self._results = {}
        self._is_allocated = False

    def allocate(self) -> None:
        if self._is_allocated or self._key is None:
            return
        for index, shape in self._shapes.items():
            if index not in self._buffers:
                self._resize_runner(index, shape, False)
        try:
            self._runner.allocate()
            for index in self._shapes.keys() - self._buffers.keys():
                self._buffers[index] = self._make_buffer(index)
        except Error as error:
            raise CallFailed(error.code, str(error)) from None
        if self._has_run:
            self.reset_stateful_tensors()  # As LiteRT does whenever it plans its memory anew.
        self._is_allocated = True

    def reset_stateful_tensors(self) -> None:
        self._state.reset()

    def invoke(self) -> None:
        self._check_runnable()
        if not self._is_allocated:
            message = "the model is not ready: call allocate_tensors() first"
            raise CallFailed(ErrorCode.NOT_ALLOCATED, message)
        self._results = {}  # So that the Runner can use their memory again.
        self._has_run = True
        try:
            self._results = self._runner.invoke(capture=self._capture)
        except Error as error:
            raise CallFailed(error.code, str(error)) from None

    def write(self, index: int, value: object) -> None:
        self._check_runnable()
        tensor = self.tensor(index)
        if index not in self._inputs and not tensor.is_stateful:
            message = f"{_label(tensor)} cannot be set: the inputs are {list(self._inputs)}"
            raise BadValue(ErrorCode.UNSUPPORTED, message)
        array = self._checked(tensor, value)
        if index not in self._inputs:
            self._session.write_variable(self._state.variable_name(tensor), array)
        elif index not in self._buffers:
            raise _unallocated(tensor)
        elif tensor.type_name == "string":
            self._runner.set_input(self._inputs[index], array)
            self._buffers[index] = array.astype(object)
        else:
            self._buffers[index][...] = array

    def read(self, index: int) -> Array:
        """A copy."""
        tensor = self.tensor(index)
        array = self._elements(tensor)
        if tensor.type_name != "string":
            return array.copy()
        texts = [
            each.encode("utf-8", "surrogateescape") if isinstance(each, str) else each
            for each in array.flat
        ]
        return np.array(texts, object).reshape(array.shape)

    def view(self, index: int) -> Array:
        """An input's own memory. Any tensor to which a write would be lost is read-only."""
        tensor = self.tensor(index)
        is_text = tensor.type_name == "string"
        if index in self._outputs and index not in self._inputs and not is_text:
            name = self._outputs[index]
            if name in self._results and not self._results[name].flags.writeable:
                self._results[name] = self._results[name].copy()
        elif index not in self._inputs or is_text:
            array = self.read(index)
            array.flags.writeable = False
            return array
        return self._elements(tensor).view()

    def _find_ports(self, model: Model) -> str | None:
        """Gives the key of the signature that runs the subgraph."""
        signatures = self._file.signatures
        key = next((key for key in signatures if signatures[key].subgraph == self._number), None)
        if key is None and (signatures or self._number != 0):
            return None
        ours = model.signature(key or "serving_default")
        inputs, outputs = self._file.inputs(self._number), self._file.outputs(self._number)
        aliases = None if key is None else signatures[key]
        self._inputs = _match_ports(inputs, aliases.inputs if aliases else {}, ours.inputs)
        self._outputs = _match_ports(outputs, aliases.outputs if aliases else {}, ours.outputs)
        return ours.key

    def _check_runnable(self) -> None:
        if self._key is None:
            message = f"no signature runs subgraph {self._number}: use get_signature_runner()"
            raise CallFailed(ErrorCode.UNSUPPORTED, message)

    @cached_property
    def _runner(self) -> Runner:
        return self._session.runner(self._key)

    def _resize_runner(self, index: int, shape: Shape, strict: bool) -> None:
        parts = (2,) if self.tensor(index).type_name == "complex64" else ()
        try:
            self._runner.resize(self._inputs[index], shape + parts, strict=strict)
        except Error as error:
            raise CallFailed(error.code, str(error)) from None

    def _make_buffer(self, index: int) -> Array:
        name, tensor = self._inputs[index], self.tensor(index)
        if tensor.type_name != "string":
            return _in_file_type(tensor, self._runner.input_buffer(name))
        texts = np.full(self._shapes[index], b"", object)
        self._runner.set_input(name, texts)
        return texts

    def _checked(self, tensor: FileTensor, value: Any) -> Array:
        given = as_array(value, _label(tensor))
        array = np.asarray(value) if given is None else given
        wanted = tensor.type_name
        if name_of(array.dtype) != wanted:
            message = f"{_label(tensor)} holds {wanted}, but the value holds {array.dtype}"
            raise BadValue(ErrorCode.WRONG_TYPE, message)
        shape = self._shapes.get(tensor.index, tensor.shape)
        if array.shape != shape:
            message = f"{_label(tensor)} has shape {shape}, but the value has {array.shape}"
            raise BadValue(ErrorCode.WRONG_SHAPE, message)
        return array

    def _result(self, tensor: FileTensor) -> Array | None:
        """What the last invoke gave or captured."""
        name = self._outputs.get(tensor.index)
        if name is None and self._capture and self._file.is_named_uniquely(tensor):
            name = tensor.name
        found = None if name is None else self._results.get(name)
        return None if found is None else _in_file_type(tensor, found)

    def _shape_of(self, tensor: FileTensor) -> Shape:
        if tensor.index in self._shapes:
            return self._shapes[tensor.index]
        if (result := self._result(tensor)) is not None:
            return result.shape
        if self._is_allocated and tensor.index in self._outputs:
            shape = self._runner.output_info(self._outputs[tensor.index]).shape
            if shape is not None and -1 not in shape:
                return shape[:-1] if tensor.type_name == "complex64" else shape
        return tensor.shape

    def _elements(self, tensor: FileTensor) -> Array:
        if tensor.index in self._inputs:
            if tensor.index not in self._buffers:
                raise _unallocated(tensor)
            return self._buffers[tensor.index]
        if tensor.is_stateful and tensor.index not in self._outputs:
            return self._session.read_variable(self._state.variable_name(tensor))
        found = self._result(tensor)
        if found is None:
            found = self._file.constant(tensor)
        if found is None and self._is_allocated and not self._has_run:
            found = self._unwritten_output(tensor)
        if found is None:
            raise self._explain_absence(tensor)
        return found

    def _unwritten_output(self, tensor: FileTensor) -> Array | None:
        """Scripts read one before the first invoke, to learn its shape."""
        if tensor.index not in self._outputs or tensor.type_name == "string":
            return None
        warnings.warn(f"{_label(tensor)} is only zeros: call invoke() first", stacklevel=5)
        return np.zeros(self._shape_of(tensor), tensor.dtype)

    def _explain_absence(self, tensor: FileTensor) -> Error:
        code = ErrorCode.UNSUPPORTED
        if self._file.stored_bytes(tensor).size:
            reason = "is a packed, sparse or string constant, which cannot be read"
        elif tensor.index not in self._outputs and not self._capture:
            reason = "is an inner tensor, which needs experimental_preserve_all_tensors=True"
        elif not self._results:
            code, reason = ErrorCode.NOT_ALLOCATED, "has no value yet: call invoke() first"
        else:
            reason = "was not kept: it has no name of its own, or the run did not compute it"
        return BadValue(code, f"{_label(tensor)} {reason}")


def _match_ports(
    indices: Sequence[int], aliases: Mapping[str, int], ours: Sequence[TensorInfo]
) -> dict[int, str]:
    """The Model has a port for each alias and, in the subgraph's order, for each other tensor."""
    names = {index: name for name, index in aliases.items()}
    plain = [index for index in dict.fromkeys(indices) if index not in names]
    others = [info.name for info in ours if info.name not in aliases]
    # Of two ports with one name, the second has its index added, even if it is the alias.
    is_renamed = not {f"{name}_{index}" for name, index in aliases.items()}.isdisjoint(others)
    if is_renamed or len(plain) != len(others):
        message = "a signature gives one name to two tensors, so their indices are not certain"
        raise BadValue(ErrorCode.UNSUPPORTED, message)
    return names | dict(zip(plain, others, strict=True))


def _in_file_type(tensor: FileTensor, array: Array) -> Array:
    """The Model has a last axis of two floats for each complex number."""
    return array.view(np.complex64)[..., 0] if tensor.type_name == "complex64" else array


def _label(tensor: FileTensor) -> str:
    return f"tensor {tensor.index} ({tensor.name!r})"


def _unallocated(tensor: FileTensor) -> Error:
    message = f"{_label(tensor)} is unallocated: call allocate_tensors() first"
    return BadValue(ErrorCode.NOT_ALLOCATED, message)
