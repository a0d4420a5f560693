"""Driving one signature by hand."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from sanderling import _native
from sanderling._arrays import (
    Array,
    DLPackTensor,
    FileContent,
    FilePath,
    Packed,
    Value,
    copy_of,
    is_dense,
    name_of,
    pack_inputs,
    require_array,
    unpack,
    unpack_read_only,
)
from sanderling._errors import Error, ErrorCode
from sanderling._events import DEFAULT_CAPTURE_LIMIT, EventSink
from sanderling._model_info import Signature, TensorInfo


class Runner:
    """One signature of a Session, which it keeps alive. `Session.runner` makes one.

    An input is given by `set_input`, `input_buffer` or `bind_input`, and stays given until it is
    resized, unbound or passed to `invoke`. Invoking without it raises `missing_input`.
    """

    def __init__(self, native: _native.Runner, signature: Signature, session: object) -> None:
        self._native = native
        self._signature = signature
        self._session = session  # It owns the callbacks.
        # Bound arrays whose memory the runtime cannot use. Each invoke copies them.
        self._copied_inputs: dict[str, Array] = {}
        self._copied_outputs: dict[str, Array] = {}
        self._bound_outputs: dict[str, Array] = {}  # Whether copied or not.

    @property
    def signature(self) -> Signature:
        """As the model declares it."""
        return self._signature

    @property
    def input_names(self) -> list[str]:
        return [info.name for info in self._signature.inputs]

    @property
    def output_names(self) -> list[str]:
        return [info.name for info in self._signature.outputs]

    def input_info(self, name: str) -> TensorInfo:
        """With the shape that it has now, which starts as its `example_shape`."""
        return self._native.input_info(name)

    def output_info(self, name: str) -> TensorInfo:
        """With the shape that `allocate` or the last invoke found. -1 is a size not yet known."""
        return self._native.output_info(name)

    def resize(self, name: str, shape: Sequence[int], *, strict: bool = True) -> None:
        """With `strict`, only dimensions declared as -1 may change. Without, any, and the rank."""
        before = self.input_info(name).shape
        self._native.resize(name, shape, strict)
        if self.input_info(name).shape != before:
            self._copied_inputs.pop(name, None)

    def allocate(self) -> None:
        """Checks the shapes against every operator and sets memory aside, as `invoke` would."""
        self._native.allocate()

    def set_input(self, name: str, value: Value | FileContent) -> None:
        """Copies an array in, after a strict resize, or exactly a numeric input's bytes."""
        if self._holds_numbers(name) and isinstance(value, bytes | bytearray | memoryview):
            self._native.set_input_bytes(name, value)
        else:
            self._native.set_input(name, self._pack(name, value))
        self._copied_inputs.pop(name, None)

    def input_buffer(self, name: str) -> Array:
        """The Runner's own memory for a numeric input, to fill in place. It starts as zeros."""
        if not self._holds_numbers(name):
            raise Error(ErrorCode.WRONG_TYPE, f"input {name!r} holds strings: use set_input")
        buffer = unpack(self._native.input_buffer(name))
        self._copied_inputs.pop(name, None)
        return buffer

    def bind_input(self, name: str, array: Array | DLPackTensor) -> None:
        """Makes each invoke read the array, until the input is given another way or resized."""
        array = require_array(array, f"input {name!r}")
        if self._holds_numbers(name) and is_dense(array):
            self._native.bind_input(name, self._pack(name, array))
            self._copied_inputs.pop(name, None)
        else:
            self.set_input(name, array)
            self._copied_inputs[name] = array

    def bind_output(self, name: str, array: Array | DLPackTensor) -> None:
        """Makes each invoke write to the start of the array, in row-major order. Not for strings.

        If it is too short, `invoke` raises `wrong_byte_count`. After a failed invoke it holds
        anything.
        """
        expected = name_of(self.output_info(name).dtype)
        if expected == "string":
            message = f"output {name!r} holds strings, which cannot be bound"
            raise Error(ErrorCode.WRONG_TYPE, message)
        array = require_array(array, f"output {name!r}")
        if name_of(array.dtype) != expected:
            raise Error(ErrorCode.WRONG_TYPE, f"output {name!r} needs a NumPy array of {expected}")
        if not array.flags.writeable:
            raise Error(ErrorCode.INVALID_ARGUMENT, f"the array for output {name!r} is read-only")
        for other, bound in self._bound_outputs.items():
            if other != name and np.shares_memory(array, bound):
                message = f"the memory for output {name!r} overlaps that bound to {other!r}"
                raise Error(ErrorCode.INVALID_ARGUMENT, message)
        if is_dense(array):
            self._native.bind_output(name, array)
            self._copied_outputs.pop(name, None)
        else:
            self._native.bind_output(name, copy_of(array))
            self._copied_outputs[name] = array
        self._bound_outputs[name] = array

    def unbind_input(self, name: str) -> None:
        self._native.unbind_input(name)
        self._copied_inputs.pop(name, None)

    def unbind_output(self, name: str) -> None:
        self._native.unbind_output(name)
        self._bound_outputs.pop(name, None)
        self._copied_outputs.pop(name, None)

    def invoke(
        self,
        inputs: Mapping[str, Value] | None = None,
        *,
        outputs: Sequence[str] | None = None,
        capture: Sequence[str] | None = None,
        capture_file: FilePath | None = None,
        capture_limit: int = DEFAULT_CAPTURE_LIMIT,
        check_finite: bool = False,
        profile: bool = False,
        sink: EventSink | None = None,
        timeout: float | None = None,
        cancel: _native.CancelToken | None = None,
        should_abort: Callable[[], object] | None = None,
        polling_period: float = 0.001,
    ) -> dict[str, Array]:
        """Runs the signature. The options are those of `Session.run`.

        `inputs` are given for this call alone, each after a strict resize. The results are
        read-only. No later run changes one that you keep, unless it lies in a bound array.
        """
        packed = {} if inputs is None else pack_inputs(inputs, lambda: self._signature)
        for name, array in self._copied_inputs.items():
            self._native.set_input(name, self._pack(name, array))
        stopping = timeout, cancel, should_abort, polling_period
        watching = capture, capture_file, capture_limit, check_finite, profile, sink
        results = self._native.invoke(packed, outputs, stopping, watching)
        for name in packed:
            self._copied_inputs.pop(name, None)
        for name, array in self._copied_outputs.items():
            result = self.output(name)
            array.flat[: result.size] = result
        return {name: unpack_read_only(tensor) for name, tensor in results}

    def output(self, name: str) -> Array:
        """What the last invoke computed, read-only. Raises `not_allocated` if there is nothing."""
        return unpack_read_only(self._native.output(name))

    def _holds_numbers(self, name: str) -> bool:
        known = (info for info in self._signature.inputs if info.name == name)
        return (next(known, None) or self.input_info(name)).dtype != object

    def _pack(self, name: str, value: object) -> Packed:
        return pack_inputs({name: value}, lambda: self._signature)[name]
