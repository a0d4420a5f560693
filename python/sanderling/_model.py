"""Loading a model and looking at it."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import TypeAlias

from sanderling import _native
from sanderling._model_info import Metadata, Plan, Signature
from sanderling._session import Session

FilePath: TypeAlias = str | os.PathLike[str]
FileContent: TypeAlias = bytes | bytearray | memoryview


class Model:
    """A loaded and compiled model, immutable and safe to share between threads. See `load`."""

    def __init__(self, native: _native.Model) -> None:
        self._native = native

    def __repr__(self) -> str:
        return f"<sanderling.Model: {self.format}>"

    @property
    def format(self) -> str:
        """The file's format: "tflite" or "onnx"."""
        return self._native.format()

    @cached_property
    def metadata(self) -> Metadata:
        """The preprocessing and labels that the file carries."""
        return self._native.metadata()

    @cached_property
    def signatures(self) -> Mapping[str, Signature]:
        """By key, in the file's order. A file without any has one, "serving_default"."""
        return MappingProxyType({entry.key: entry for entry in self._native.signatures()})

    def signature(self, key: str | None = None) -> Signature:
        """The signature that a run uses. None means the only one, or else "serving_default"."""
        return self.signatures[self._native.resolve_key(key)]

    @cached_property
    def operator_counts(self) -> Mapping[str, int]:
        """How many operators of each type the file holds, by the format's own type names."""
        return MappingProxyType(self._native.operator_counts())

    def plan(
        self, signature: str | None = None, shapes: Mapping[str, Sequence[int]] | None = None
    ) -> Plan:
        """The steps that a run takes. An input left out of `shapes` has its `example_shape`."""
        return self._native.plan(signature, {} if shapes is None else shapes)

    def session(self) -> Session:
        """A new Session. All of a Model's Sessions share its weights."""
        return Session(self._native.session())


def load(
    source: FilePath | FileContent,
    *,
    threads: int = 0,
    precision: str = "f32",
    device: str = "cpu",
    optimize: bool = True,
    flush_subnormals: bool = True,
) -> Model:
    """Loads a TFLite or ONNX model, recognised by its content.

    Args:
        source: A path, or a file's bytes, which are copied. A file is mapped, so do not rewrite it
            in place while the Model lives.
        threads: The most threads that one run uses. 0 means all that the process may use.
        precision: The arithmetic of float operators. Only "f32" exists.
        device: Only "cpu" exists.
        optimize: False runs the graph as imported, on the slow reference operators.
        flush_subnormals: Treats subnormal floats as zero during a run.
    """
    native = _native.load(
        source,
        threads=threads,
        precision=precision,
        device=device,
        optimize=optimize,
        flush_subnormals=flush_subnormals,
    )
    return Model(native)
