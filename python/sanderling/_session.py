"""Running a model."""

from collections.abc import Mapping

import numpy as np

from sanderling import _native
from sanderling._arrays import Array, dtype_named, to_input
from sanderling._errors import Error, ErrorCode


class Session:
    """Working memory for running a Model, which it keeps alive. `Model.session` makes one.

    One thread uses it at a time: a second gets the error `session_busy`. It stays usable after any
    failed run.
    """

    def __init__(self, native: _native.Session) -> None:
        self._native = native

    def run(
        self,
        inputs: Mapping[str, Array | np.generic],
        *,
        signature: str | None = None,
        timeout: float | None = None,
        cancel: _native.CancelToken | None = None,
    ) -> dict[str, Array]:
        """Returns the outputs by name, in the model's order. The caller owns them.

        Args:
            inputs: An array for each input, of exactly its type. They must not change during the
                call.
            signature: None means the only one, or else "serving_default".
            timeout: Seconds after which the run raises DeadlineExceeded.
            cancel: The run raises Cancelled once this token is cancelled.
        """
        if not isinstance(inputs, Mapping):
            message = f"inputs must be a mapping from names to arrays, not {type(inputs).__name__}"
            raise Error(ErrorCode.INVALID_ARGUMENT, message)
        arrays = [to_input(name, value) for name, value in inputs.items()]
        return {
            name: np.ndarray(shape, dtype_named(type_name), memory)
            for name, type_name, shape, memory in self._native.run(
                arrays, signature, timeout, cancel
            )
        }
