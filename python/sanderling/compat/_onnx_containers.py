"""Outputs that are sequences of tensors or of maps.

A Model gives only tensors. So the graph is edited to give each such output's contents as tensors,
which are put together again after a run.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from sanderling._arrays import Array
from sanderling._errors import Error, ErrorCode
from sanderling.compat._onnx_file import (
    GRAPH_INPUT,
    GRAPH_NAME,
    GRAPH_NODE,
    GRAPH_OUTPUT,
    MODEL_GRAPH,
    PORT_NAME,
    PORT_TYPE,
    TYPE_SEQUENCE,
    TYPE_TENSOR,
    tensor_type,
)
from sanderling.compat._protobuf import Message, encode

_NODE_INPUT, _NODE_OUTPUT, _NODE_TYPE, _NODE_ATTRIBUTE = 1, 2, 4, 5
_INT64 = 7
_PREFIX = "sanderling.compat/"


@dataclass(frozen=True)
class TensorList:
    """Comes as all the elements in a row, and each item's rank and shape in a row."""

    name: str
    element_type: int

    @property
    def tensors(self) -> list[str]:
        return [self._part("elements"), self._part("shapes")]

    def type(self, dtype_name: str) -> str:
        return f"seq({tensor_type(dtype_name)})"

    def assemble(self, results: Mapping[str, Array]) -> list[Any]:
        elements, shapes = (results[name] for name in self.tensors)
        items, start, sizes = [], 0, iter(shapes.tolist())
        for rank in sizes:
            shape = [next(sizes) for _ in range(rank)]
            end = start + math.prod(shape)
            items.append(elements[start:end].reshape(shape))
            start = end
        return items

    def nodes(self) -> list[bytes]:
        part = self._part
        body = [
            _constant(part("any"), _INT64, [-1]),
            _node("Reshape", [part("item"), part("any")], [part("flat")]),
            _node("Shape", [part("item")], [part("shape")]),
            _node("Shape", [part("shape")], [part("rank")]),
            _node("Concat", [part("rank"), part("shape")], [part("header")], _first_axis()),
        ]
        graph = encode(GRAPH_NAME, "flatten") + encode(GRAPH_NODE, *body)
        graph += _ports(GRAPH_INPUT, [part("item")])
        graph += _ports(GRAPH_OUTPUT, [part("flat"), part("header")])
        lists = [f"{name}/list" for name in self.tensors]
        nodes = [_node("SequenceMap", [self.name], lists, _attribute("body", 5, encode(6, graph)))]
        for name, element_type in zip(self.tensors, (self.element_type, _INT64), strict=True):
            # An empty sequence cannot be joined, so each gets a last item of no elements.
            nodes += [
                _constant(f"{name}/nothing", element_type, []),
                _node("SequenceInsert", [f"{name}/list", f"{name}/nothing"], [f"{name}/all"]),
                _node("ConcatFromSequence", [f"{name}/all"], [name], _first_axis()),
            ]
        return nodes

    def _part(self, role: str) -> str:
        return f"{_PREFIX}{self.name}/{role}"


@dataclass(frozen=True)
class MapList:
    """What ZipMap gives: for each row of scores, a map from the labels."""

    name: str
    scores: str
    labels: Sequence[str] | Sequence[int]

    @property
    def tensors(self) -> list[str]:
        return [f"{_PREFIX}{self.name}/scores"]

    def type(self, dtype_name: str) -> str:
        key = "string" if isinstance(self.labels[0], str) else "int64"
        return f"seq(map({key},{tensor_type(dtype_name)}))"

    def assemble(self, results: Mapping[str, Array]) -> list[Any]:
        scores = results[self.tensors[0]]
        if scores.ndim not in (1, 2) or scores.shape[-1] != len(self.labels):
            message = f"{self.name!r} has {len(self.labels)} labels for scores of {scores.shape}"
            raise Error(ErrorCode.WRONG_SHAPE, message)
        rows = scores.reshape(-1, len(self.labels)).tolist()
        return [dict(sorted(zip(self.labels, row, strict=True))) for row in rows]

    def nodes(self) -> list[bytes]:
        return [_node("Identity", [self.scores], self.tensors)]


Container: TypeAlias = TensorList | MapList


def find_containers(graph: Message) -> dict[str, Container]:
    """Any other output that is not a tensor is left for loading to refuse."""
    found: dict[str, Container] = {}
    others = set()
    for port in graph.messages(GRAPH_OUTPUT):
        name, declared = port.text(PORT_NAME), port.message(PORT_TYPE)
        item = declared.message(TYPE_SEQUENCE).message(1)
        if element_type := item.message(TYPE_TENSOR).number(1):
            found[name] = TensorList(name, element_type)
        elif TYPE_SEQUENCE in declared:
            others.add(name)
    for node in graph.messages(GRAPH_NODE) if others else ():
        name = node.text(_NODE_OUTPUT)
        if node.text(_NODE_TYPE) == "ZipMap" and name in others:
            for attribute in node.messages(_NODE_ATTRIBUTE):
                if labels := attribute.texts(9) or attribute.numbers(8):
                    found[name] = MapList(name, node.text(_NODE_INPUT), labels)
    return found


def with_tensor_outputs(model: Message, containers: Mapping[str, Container]) -> bytes:
    """The bytes of a model that gives the containers' `tensors` in their place."""
    graph = model.message(MODEL_GRAPH)
    nodes = [
        node.data
        for node in graph.messages(GRAPH_NODE)
        if not isinstance(containers.get(node.text(_NODE_OUTPUT)), MapList)
    ]
    ports = graph.messages(GRAPH_OUTPUT)
    parts = [
        graph.without(GRAPH_NODE, GRAPH_OUTPUT),
        encode(GRAPH_NODE, *nodes),
        encode(GRAPH_OUTPUT, *(port.data for port in ports if port.text(1) not in containers)),
    ]
    for container in containers.values():
        parts += encode(GRAPH_NODE, *container.nodes()), _ports(GRAPH_OUTPUT, container.tensors)
    return model.without(MODEL_GRAPH) + encode(MODEL_GRAPH, b"".join(parts))


def _ports(field: int, names: Iterable[str]) -> bytes:
    return encode(field, *(encode(PORT_NAME, name) for name in names))


def _node(kind: str, inputs: Sequence[str], outputs: Sequence[str], *attributes: bytes) -> bytes:
    wiring = encode(_NODE_INPUT, *inputs) + encode(_NODE_OUTPUT, *outputs)
    return wiring + encode(_NODE_TYPE, kind) + encode(_NODE_ATTRIBUTE, *attributes)


def _attribute(name: str, kind: int, value: bytes) -> bytes:
    return encode(1, name) + encode(20, kind) + value


def _first_axis() -> bytes:
    return _attribute("axis", 2, encode(3, 0))


def _constant(name: str, element_type: int, values: Sequence[int]) -> bytes:
    tensor = encode(1, len(values)) + encode(2, element_type) + encode(7, *values)
    return _node("Constant", [], [name], _attribute("value", 4, encode(5, tensor)))
