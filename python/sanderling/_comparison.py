"""Comparing two models, or a model and recorded tensors."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeAlias

from sanderling import _native
from sanderling._arrays import FileContent, FilePath, Packed, Value, pack, pack_inputs
from sanderling._diff import Diff
from sanderling._errors import Error, ErrorCode
from sanderling._model import Model, load
from sanderling._model_info import Signature

Side: TypeAlias = Model | FilePath | FileContent | Mapping[str, Value]
"""A model or its file, or recorded tensors or their .npz file."""
_OpenSide: TypeAlias = Model | Path | dict[str, Packed]

_DEFAULT_MEMORY_LIMIT = 4 << 30


class Comparison:
    """Compares two sides over any number of samples. One thread uses it at a time.

    Args:
        a: A Model, a model's path or bytes, or tensors that another runtime computed: a mapping
            from the model's names to arrays, or the path of an .npz file.
        b: The same. None compares `a` on the reference operators, as A, with itself as loaded.
        signature_a: None means the only one, or else "serving_default".
        signature_b: The same.
        pairs: Inputs, outputs or inner tensors of A, each with its twin in B. The rest pair by
            themselves.
        tolerance: The relative error up to which tensors agree. None suits their types.
        seed: For the inputs that are not given.
        shapes: For those too, by either side's names.
        memory_limit: The most bytes of one side's tensors to hold. More raises `memory_limit`.
        timeout: This and the rest stop loading, and each sample, as they stop `Session.run`.
    """

    def __init__(
        self,
        a: Side,
        b: Side | None = None,
        *,
        signature_a: str | None = None,
        signature_b: str | None = None,
        pairs: Mapping[str, str] | None = None,
        tolerance: float | None = None,
        seed: int = 0,
        shapes: Mapping[str, Sequence[int]] | None = None,
        memory_limit: int = _DEFAULT_MEMORY_LIMIT,
        timeout: float | None = None,
        cancel: _native.CancelToken | None = None,
        should_abort: Callable[[], object] | None = None,
        polling_period: float = 0.001,
    ) -> None:
        load_model = partial(
            load,
            timeout=timeout,
            cancel=cancel,
            should_abort=should_abort,
            polling_period=polling_period,
        )
        # The extension holds these two's callbacks only weakly.
        self._stopping = timeout, cancel, should_abort, polling_period
        self._sides = _open(a, load_model), None if b is None else _open(b, load_model)
        self._keys = signature_a, signature_b
        self._lock = threading.Lock()
        first, second = (side._native if isinstance(side, Model) else side for side in self._sides)
        self._native = _native.make_comparison(
            first,
            second,
            self._stopping,
            signature_a=signature_a,
            signature_b=signature_b,
            pairs={} if pairs is None else pairs,
            tolerance=tolerance,
            seed=seed,
            shapes={} if shapes is None else shapes,
            memory_limit=memory_limit,
        )

    def add(self, inputs: Mapping[str, Value] | None = None, name: str | None = None) -> None:
        """Runs both sides from their initial state. A call that raises has added nothing.

        An input goes by either side's name, and is laid out and quantised for each. One that is
        left out comes from recorded tensors, or else is random. Tensors are paired on the first
        sample. `name` is for reports.
        """
        packed = {} if inputs is None else pack_inputs(inputs, self._all_inputs)
        with self._claim():
            self._native.add(packed, name)

    def result(self) -> Diff:
        """Over the samples so far. Raises `invalid_argument` before the first."""
        with self._claim():
            return self._native.result()

    @contextmanager
    def _claim(self) -> Iterator[None]:
        if not self._lock.acquire(blocking=False):
            raise Error(ErrorCode.SESSION_BUSY, "another thread is using this Comparison")
        try:
            yield
        finally:
            self._lock.release()

    def _all_inputs(self) -> Signature:
        inputs = [
            info
            for side, key in zip(self._sides, self._keys, strict=True)
            if isinstance(side, Model)
            for info in side.signature(key).inputs
        ]
        return Signature(key="", inputs=inputs, outputs=[])


def diff(
    a: Side,
    b: Side | None = None,
    inputs: Mapping[str, Value] | None = None,
    *,
    signature_a: str | None = None,
    signature_b: str | None = None,
    pairs: Mapping[str, str] | None = None,
    tolerance: float | None = None,
    seed: int = 0,
    shapes: Mapping[str, Sequence[int]] | None = None,
    memory_limit: int = _DEFAULT_MEMORY_LIMIT,
    timeout: float | None = None,
    cancel: _native.CancelToken | None = None,
    should_abort: Callable[[], object] | None = None,
    polling_period: float = 0.001,
) -> Diff:
    """Finds where two sides part on one sample. `Comparison` explains the arguments."""
    comparison = Comparison(
        a,
        b,
        signature_a=signature_a,
        signature_b=signature_b,
        pairs=pairs,
        tolerance=tolerance,
        seed=seed,
        shapes=shapes,
        memory_limit=memory_limit,
        timeout=timeout,
        cancel=cancel,
        should_abort=should_abort,
        polling_period=polling_period,
    )
    comparison.add(inputs)
    return comparison.result()


def _open(side: Side, load_model: Callable[[FilePath | FileContent], Model]) -> _OpenSide:
    if isinstance(side, Model):
        return side
    if isinstance(side, Mapping):
        return {name: pack(value, "tensor", name) for name, value in side.items()}
    if isinstance(side, str | os.PathLike) and os.fsdecode(side).lower().endswith(".npz"):
        return Path(os.fsdecode(side))
    if not isinstance(side, str | os.PathLike | FileContent):
        message = f"a side must be a Model, a path or a mapping, not {type(side).__name__}"
        raise Error(ErrorCode.INVALID_ARGUMENT, message)
    return load_model(side)
