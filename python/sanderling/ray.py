"""A predictor for Ray Data's `map_batches`. Importing this does not import Ray."""

import itertools
import sys
import threading
import uuid
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

import numpy as np

from sanderling._arrays import Array, FilePath
from sanderling._batches import BatchRunner
from sanderling._errors import Error, ErrorCode
from sanderling._model import load, to_dict

__all__ = ["Predictor"]

# Ray unpickles a function anew for its tasks, so the process keeps the models. A worker outlives a
# job, so it keeps only the latest few.
_MOST_KEPT = 4
_kept: OrderedDict[tuple[uuid.UUID, int], BatchRunner] = OrderedDict()
_kept_lock = threading.Lock()


class Predictor:
    """Adds a model's outputs to a batch of columns. Give Ray the class, or an instance.

    Each worker loads the model once, with its first batch.

    Args:
        model: A path that every worker can read, or the file's bytes.
        inputs: The column for each input. One that is left out has the column of its own name.
        outputs: The outputs wanted, and the column for each. None means all, under their names.
        signature: None means the only one, or else "serving_default".
        keep_inputs: False leaves the inputs' columns out of the result.
        timeout: Seconds after which one run raises DeadlineExceeded.
        memory_limit: As for `Model.session`.
        options: Those of `load`. `threads` can only lower the worker's share.
    """

    def __init__(
        self,
        model: FilePath | bytes,
        *,
        inputs: Mapping[str, str] | None = None,
        outputs: Mapping[str, str] | None = None,
        signature: str | None = None,
        keep_inputs: bool = True,
        timeout: float | None = None,
        memory_limit: int = 0,
        **options: Any,
    ) -> None:
        self._source = model
        self._inputs = to_dict(inputs, "inputs")
        self._outputs = None if outputs is None else to_dict(outputs, "outputs")
        self._signature = signature
        self._keep_inputs = keep_inputs
        self._timeout = timeout
        self._memory_limit = memory_limit
        self._most_threads: int = options.pop("threads", 0)
        self._options = options
        self._identity = uuid.uuid4()
        self._loaded: tuple[int, BatchRunner] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_loaded": None}

    @property
    def threads(self) -> int:
        """The most that one run uses in this process. It loads the model."""
        return self._runner().model.threads

    def __call__(self, batch: Mapping[str, Array]) -> dict[str, Array]:
        if not isinstance(batch, Mapping):
            message = f'a batch cannot be a {type(batch).__name__}: use batch_format="numpy"'
            raise Error(ErrorCode.INVALID_ARGUMENT, message)
        runner = self._runner()
        sources = {info.name: info.name for info in runner.signature.inputs} | self._inputs
        for name, column in sources.items():
            if column not in batch:
                message = f"input {name!r} needs a column {column!r}; the batch has {list(batch)}"
                raise Error(ErrorCode.MISSING_INPUT, message)
        dropped = () if self._keep_inputs else sources.values()
        passed = {column: values for column, values in batch.items() if column not in dropped}
        targets = self._outputs
        if targets is None:
            targets = {info.name: info.name for info in runner.signature.outputs}
        for first, second in itertools.pairwise(sorted([*passed, *targets.values()])):
            if first == second:
                message = f"two columns would be named {first!r}: rename one with `outputs`"
                raise Error(ErrorCode.INVALID_ARGUMENT, message)
        inputs = {name: np.asarray(batch[column]) for name, column in sources.items()}
        results = runner.run(inputs, list(targets), self._timeout)
        return passed | {column: results[name] for name, column in targets.items()}

    def _runner(self) -> BatchRunner:
        threads = min(filter(None, (_worker_threads(), self._most_threads)), default=0)
        if self._loaded is None or self._loaded[0] != threads:
            key = self._identity, threads
            with _kept_lock:
                if key not in _kept:
                    model = load(self._source, threads=threads, **self._options)
                    _kept[key] = BatchRunner(model, self._signature, self._memory_limit)
                _kept.move_to_end(key)
                self._loaded = threads, _kept[key]
                if len(_kept) > _MOST_KEPT:
                    _kept.popitem(last=False)
        return self._loaded[1]


def _worker_threads() -> int:
    """The whole processors that Ray gave this worker, and at least 1. Outside a worker, 0."""
    ray = sys.modules.get("ray")
    if ray is None or not ray.is_initialized():
        return 0
    context = ray.get_runtime_context()
    if context.worker.mode != ray.WORKER_MODE:
        return 0
    return max(1, int(context.get_assigned_resources().get("CPU", 1)))
