"""Running a model on any number of rows, whatever batch size it takes."""

import itertools
import threading
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from sanderling._arrays import Array
from sanderling._errors import Error, ErrorCode
from sanderling._model import Model
from sanderling._model_info import Signature


class BatchRunner:
    """The first axis of every input and output is the row. Threads that call it take turns."""

    def __init__(self, model: Model, signature: str | None, memory_limit: int) -> None:
        self.model = model
        self.signature = model.signature(signature)
        self._size = _fixed_size(self.signature)
        self._session = model.session(memory_limit=memory_limit)
        self._has_state = bool(self._session.variables())
        self._lock = threading.Lock()

    def run(
        self, columns: Mapping[str, Array], outputs: Sequence[str], timeout: float | None
    ) -> dict[str, Array]:
        """A column whose rows differ in shape is an object array of arrays, as in Ray Data."""
        counts = {name: len(column) if column.ndim else None for name, column in columns.items()}
        count, *others = set(counts.values())
        if others or count is None:
            raise Error(ErrorCode.WRONG_SHAPE, f"the inputs' numbers of rows differ: {counts}")
        if count == 0:
            return self._no_rows(outputs)
        with self._lock:
            parts = [
                self._run_once(_take(columns, rows), len(rows), outputs, timeout)
                for rows in self._groups(columns, count)
            ]
        return {name: _join([part[name] for part in parts]) for name in outputs}

    def _groups(self, columns: Mapping[str, Array], count: int) -> Iterator[range]:
        """Neighbouring rows of one shape, and no more than the model takes at once."""
        nested = [column for column in columns.values() if _holds_arrays(column)]
        ends = [
            row
            for row in (range(1, count) if nested else ())
            if any(np.shape(column[row]) != np.shape(column[row - 1]) for column in nested)
        ]
        most = self._size or count
        for start, end in itertools.pairwise([0, *ends, count]):
            yield from (range(row, min(row + most, end)) for row in range(start, end, most))

    def _run_once(
        self, inputs: dict[str, Array], count: int, outputs: Sequence[str], timeout: float | None
    ) -> dict[str, Array]:
        size = self._size or count
        if size > count:
            # A real row is valid for the model, which zeros might not be.
            rows = np.minimum(np.arange(size), count - 1)
            inputs = {name: x[rows] for name, x in inputs.items()}
        if self._has_state:
            self._session.reset()  # Or a result would depend on the rows that its worker had seen.
        results = self._session.run(
            inputs, signature=self.signature.key, outputs=outputs, timeout=timeout
        )
        for name, result in results.items():
            if result.shape[:1] != (size,):
                message = (
                    f"output {name!r} has shape {list(result.shape)} for {size} rows, so its first "
                    "axis is not the row: leave it out with `outputs`"
                )
                raise Error(ErrorCode.WRONG_SHAPE, message)
        return {name: result[:count] for name, result in results.items()}

    def _no_rows(self, outputs: Sequence[str]) -> dict[str, Array]:
        runner = self._session.runner(self.signature.key)
        return {
            info.name: np.empty([0, *(max(size, 0) for size in (info.shape or ())[1:])], info.dtype)
            for info in map(runner.output_info, outputs)
        }


def _fixed_size(signature: Signature) -> int | None:
    sizes = {info.name: info.shape[:1] for info in signature.inputs if info.shape is not None}
    fixed = set(sizes.values()) - {(-1,)}
    if not signature.inputs or len(fixed) > 1 or fixed & {(), (0,)}:
        shapes = {info.name: info.shape for info in signature.inputs}
        message = f"the model's inputs have no first axis in common to be the row: {shapes}"
        raise Error(ErrorCode.WRONG_SHAPE, message)
    return fixed.pop()[0] if fixed else None


def _holds_arrays(column: Array) -> bool:
    return column.dtype == object and isinstance(column[0], np.ndarray)


def _take(columns: Mapping[str, Array], rows: range) -> dict[str, Array]:
    taken = {name: column[rows.start : rows.stop] for name, column in columns.items()}
    return {name: np.stack(list(x)) if _holds_arrays(x) else x for name, x in taken.items()}


def _join(parts: Sequence[Array]) -> Array:
    if len(parts) == 1:
        return parts[0]
    if len({part.shape[1:] for part in parts}) == 1:
        return np.concatenate(parts)
    return np.fromiter(itertools.chain(*parts), object)
