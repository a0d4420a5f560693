"""Stateful tensors, such as an LSTM's. LiteRT resets these, and leaves resource variables alone."""

from collections import Counter
from functools import cached_property

from sanderling._errors import ErrorCode
from sanderling._model import Model
from sanderling._session import Session
from sanderling.compat._support import BadValue
from sanderling.compat._tflite_file import FileTensor, TfliteFile


class StatefulTensors:
    """Those of one subgraph, among a Session's variables."""

    def __init__(self, file: TfliteFile, subgraph: int, model: Model, session: Session) -> None:
        self._file = file
        self._subgraph = subgraph
        self._model = model
        self._session = session

    def reset(self) -> None:
        if not self._variables or not self._own:
            return
        if self._are_the_only_variables:
            self._session.reset()
            return
        fresh = self._model.session()
        for name in map(self.variable_name, self._own):
            self._session.write_variable(name, fresh.read_variable(name))

    def variable_name(self, tensor: FileTensor) -> str:
        """A variable has its tensor's name, followed by its own place if an earlier one has too."""
        name = tensor.name
        is_shared = self._name_counts[name] > 1 or any(
            other == f"{name}_{place}" and other not in self._name_counts
            for place, other in enumerate(self._variables)
        )
        if is_shared or name not in self._variables:
            message = f"stateful tensor {tensor.index} ({name!r}) has no name of its own"
            raise BadValue(ErrorCode.UNSUPPORTED, message)
        return name

    @cached_property
    def _variables(self) -> list[str]:
        return [info.name for info in self._session.variables()]

    @cached_property
    def _own(self) -> list[FileTensor]:
        return [tensor for tensor in self._file.tensors[self._subgraph] if tensor.is_stateful]

    @cached_property
    def _name_counts(self) -> Counter[str]:
        return Counter(
            tensor.name for each in self._file.tensors for tensor in each if tensor.is_stateful
        )

    @cached_property
    def _are_the_only_variables(self) -> bool:
        types = {tensor.type_name for each in self._file.tensors for tensor in each}
        return "resource" not in types and self._name_counts.total() == len(self._own)
