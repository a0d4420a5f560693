"""A TFLite file's tensors by index, which the format-neutral Model does not keep.

The field numbers are those of src/formats/tflite/model.fbs.
"""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sanderling._arrays import Array, dtype_named
from sanderling.compat._flatbuffer import Table

Details = dict[str, Any]
Shape = tuple[int, ...]

# By TFLite's type number.
_TYPE_NAMES = (
    *("float32", "float16", "int32", "uint8", "int64", "string", "bool", "int16", "complex64"),
    *("int8", "float64", "complex128", "uint64", "resource", "variant", "uint32", "uint16"),
    *("int4", "bfloat16", "int2", "uint4", "float8_e4m3fn", "float8_e5m2"),
)
# The types whose elements are not stored as NumPy's are, and what LiteRT reports for them.
_STAND_INS = {"string": np.bytes_, "resource": np.object_, "variant": np.object_}
_STAND_INS |= {"int4": np.int8, "int2": np.int8, "uint4": np.uint8}
_INDEX_TYPES = {1: np.int32, 2: np.uint16, 3: np.uint8}
_BLOCKWISE = 2


@dataclass(frozen=True)
class FileSignature:
    """The names are in alphabetical order, and give tensors' indices."""

    subgraph: int
    inputs: dict[str, int]
    outputs: dict[str, int]


class FileTensor:
    def __init__(self, file: "TfliteFile", subgraph: int, index: int, table: Table) -> None:
        self._file = file
        self._subgraph = subgraph
        self._table = table
        self.index = index
        self.shape: Shape = tuple(table.array(0, np.int32).tolist())
        self.type_name = dict(enumerate(_TYPE_NAMES)).get(table.number(1, "b"), "variant")
        self.buffer = table.number(2, "I")
        self.name = table.text(3)
        self.is_stateful = bool(table.number(5, "B"))

    @property
    def dtype(self) -> type[np.generic]:
        return _STAND_INS.get(self.type_name) or dtype_named(self.type_name).type

    @property
    def is_plain(self) -> bool:
        """Whether its stored bytes are a NumPy array's."""
        return self.type_name not in _STAND_INS and self._table.table(6) is None

    def details(self, shape: Shape) -> Details:
        """LiteRT's description, given the shape that it has now."""
        signature = self._table.array(7, np.int32)
        parameters = self._quantization()
        scales, zero_points = parameters["scales"], parameters["zero_points"]
        return {
            "name": self.name,
            "index": self.index,
            "shape": np.array(shape, np.int32),
            "shape_signature": np.array(signature if signature.size else shape, np.int32),
            "dtype": self.dtype,
            "quantization": (
                (float(scales[0]), int(zero_points[0]))
                if scales.size == 1 and zero_points.size
                else (0.0, 0)
            ),
            "quantization_parameters": parameters,
            "sparsity_parameters": self._sparsity(),
        }

    def _quantization(self) -> Details:
        table = self._table.table(4)
        scales: Array = np.zeros(0, np.float32)
        zero_points: Array = np.zeros(0, np.int32)
        axis = block_size = 0
        if table and table.number(4, "B") == _BLOCKWISE and (blocks := table.table(5)):
            axis, block_size = table.number(6, "i"), blocks.number(2, "i")
            scales = self._block_parameters(blocks.number(0, "i"), scales)
            zero_points = self._block_parameters(blocks.number(1, "i"), zero_points)
        elif table and table.count(2):
            scales = table.array(2, np.float32).copy()
            zero_points = table.array(3, np.int64).astype(np.int32)
            axis = table.number(6, "i")
        return {
            "scales": scales,
            "zero_points": zero_points,
            "quantized_dimension": axis,
            "block_size": block_size,
        }

    def _block_parameters(self, index: int, default: Array) -> Array:
        """Blocks keep their scales and zero points in other tensors."""
        if not 0 <= index < self._file.tensor_count(self._subgraph):
            return default
        found = self._file.constant(self._file.tensor(self._subgraph, index))
        return default if found is None else found.flatten()

    def _sparsity(self) -> Details:
        table = self._table.table(6)
        if table is None:
            return {}
        found: Details = {"traversal_order": table.array(0, np.int32).copy()}
        if table.count(1):
            found["block_map"] = table.array(1, np.int32).copy()
        return found | {"dim_metadata": [_sparse_level(level) for level in table.tables(2)]}


def _sparse_level(level: Table) -> Details:
    def indices(field: int) -> Array:
        values, dtype = level.table(field + 1), _INDEX_TYPES.get(level.number(field, "B"))
        return np.array(values.array(0, dtype) if values and dtype else (), np.int32)

    if not level.number(0, "b"):
        return {"format": 0, "dense_size": level.number(1, "i")}
    return {"format": 1, "array_segments": indices(2), "array_indices": indices(4)}


class TfliteFile:
    def __init__(self, data: memoryview) -> None:
        self._data = data
        self._root = Table(data)
        self._subgraphs = self._root.tables(2)
        self.subgraph_count = len(self._subgraphs)
        self.signatures = {
            table.text(2): FileSignature(table.number(4, "I"), _ports(table, 0), _ports(table, 1))
            for table in self._root.tables(7)
        }

    def inputs(self, subgraph: int) -> list[int]:
        return list(self._subgraphs[subgraph].array(1, np.int32).tolist())

    def outputs(self, subgraph: int) -> list[int]:
        return list(self._subgraphs[subgraph].array(2, np.int32).tolist())

    def tensor_count(self, subgraph: int) -> int:
        return self._subgraphs[subgraph].count(0)

    def tensor(self, subgraph: int, index: int) -> FileTensor:
        return FileTensor(self, subgraph, index, self._subgraphs[subgraph].entry(0, index))

    @cached_property
    def tensors(self) -> list[list[FileTensor]]:
        """Of each subgraph."""
        return [
            [self.tensor(subgraph, index) for index in range(self.tensor_count(subgraph))]
            for subgraph in range(self.subgraph_count)
        ]

    def is_named_uniquely(self, tensor: FileTensor) -> bool:
        """Whether its name can mean nothing else, in any subgraph or signature."""
        return bool(tensor.name) and "#" not in tensor.name and self._name_counts[tensor.name] == 1

    def stored_bytes(self, tensor: FileTensor) -> Array:
        """Empty unless it is a constant."""
        if not 0 < tensor.buffer < self._root.count(4):
            return np.zeros(0, np.uint8)
        buffer = self._root.entry(4, tensor.buffer)
        offset, size = buffer.number(1, "Q"), buffer.number(2, "Q")
        if offset > 1:
            return np.frombuffer(self._data[offset : offset + size], np.uint8)
        return buffer.array(0, np.uint8)

    def constant(self, tensor: FileTensor) -> Array | None:
        """A read-only view, if the file holds the tensor's elements plainly."""
        if not tensor.is_plain or tensor.is_stateful:
            return None
        stored = self.stored_bytes(tensor)
        if stored.size != math.prod(tensor.shape) * np.dtype(tensor.dtype).itemsize:
            return None
        return stored.view(tensor.dtype).reshape(tensor.shape)

    @cached_property
    def _name_counts(self) -> Counter[str]:
        counts = Counter(tensor.name for tensors in self.tensors for tensor in tensors)
        for signature in self.signatures.values():
            counts.update([*signature.inputs, *signature.outputs])
        return counts


def _ports(signature: Table, field: int) -> dict[str, int]:
    return dict(sorted((port.text(0), port.number(1, "I")) for port in signature.tables(field)))
