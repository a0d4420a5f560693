"""A pytest plugin that keeps the small models which the tests load, as the fuzzers' seeds."""

import collections
import contextlib
import copy
import hashlib
import os
from pathlib import Path

import numpy as np
import pytest
from coremltools.proto import Model_pb2
from onnx import numpy_helper
from seeds import write_seed

import node_tests
import sanderling as sl
from onnx_backend import to_array

LARGEST_SEED = 60_000
# Of the models that one test function builds from the same operators.
MOST_ALIKE = 4
# As in support/run_model.cc.
CHOSEN_ELEMENTS = 16
LARGEST_PLAIN_VALUE = 100
OPTIONS = (0, 1, 1, 17, 33, 7, 9)


def read_files(source, external_data):
    """The model, and its weights."""
    weights = next(iter((external_data or {}).values()), b"")
    if not isinstance(source, str | Path):
        return bytes(source), bytes(weights)
    path = Path(source)
    if path.is_dir():
        path /= "Data/com.apple.CoreML/model.mlmodel"
    for other in [path.with_suffix(".bin"), path.parent / "weights/weight.bin"]:
        weights = other.read_bytes() if other.is_file() else weights
    return path.read_bytes() if path.is_file() else b"", bytes(weights)


def choices_for(signature, inputs):
    """The bytes that make the fuzzer give inputs like these, such as a valid shape or axis."""
    codes = []
    for info in signature.inputs:
        array = np.asarray(inputs[info.name])
        declared = [-1] * array.ndim if info.shape is None else info.shape
        codes += [array.ndim] if info.shape is None else []
        codes += [size for size, each in zip(array.shape, declared, strict=True) if each == -1]
        first = array.ravel()[:CHOSEN_ELEMENTS]
        values = first.astype(float) if first.dtype.kind in "biuf" else np.ones(first.size)
        codes += list(
            np.ceil(np.nan_to_num(values)).clip(-LARGEST_PLAIN_VALUE, LARGEST_PLAIN_VALUE)
        )
    return bytes(int(code) % 256 for code in codes)


def coreml_parts(source):
    """A model for each output, since a test has many, and one refusal would hide the rest."""
    whole = Model_pb2.Model.FromString(source)
    if len(whole.description.output) <= 1 or len(whole.mlProgram.functions) > 1:
        return [source]
    parts = []
    for output in whole.description.output:
        part = Model_pb2.Model.FromString(source)
        part.description.ClearField("metadata")
        part.description.output.sort(key=lambda each, kept=output.name: each.name != kept)
        del part.description.output[1:]
        if part.HasField("mlProgram"):
            (block,) = part.mlProgram.functions["main"].block_specializations.values()
            if any(each.blocks for each in block.operations):
                return [source]
            block.outputs[:] = [output.name]
            nodes = block.operations
            inputs = [[a.name for each in n.inputs.values() for a in each.arguments] for n in nodes]
            outputs = [[each.name for each in node.outputs] for node in nodes]
        else:
            nodes = getattr(part, part.WhichOneof("Type")).layers
            inputs, outputs = [n.input for n in nodes], [n.output for n in nodes]
        needed = {output.name}
        for index in reversed(range(len(nodes))):
            if needed.isdisjoint(outputs[index]):
                del nodes[index]
            else:
                needed.update(inputs[index])
        parts.append(part.SerializeToString())
    return parts


def with_constants(model, arrays, first):
    """The bytes of an ONNX model whose inputs from `first` on have become constants."""
    frozen = copy.deepcopy(model)
    for port, array in list(zip(model.graph.input, arrays, strict=True))[first:]:
        frozen.graph.initializer.append(numpy_helper.from_array(np.asarray(array), port.name))
    del frozen.graph.input[first:]
    return frozen.SerializeToString()


class Harvest:
    def __init__(self):
        self.counts = collections.Counter()
        self.seen = set()
        self.test = None
        self.latest = None
        """The newest model, its seeds and their options, until a run shows what inputs it takes."""

    def loaded(self, model, source, external_data):
        self.latest = None
        files = read_files(source, external_data)
        digest = hashlib.sha1(b"".join(files)).hexdigest()
        kind = (self.test, *sorted(model.operator_counts))
        size = sum(map(len, files))
        if digest in self.seen or not 0 < size <= LARGEST_SEED or self.counts[kind] >= MOST_ALIKE:
            return
        self.seen.add(digest)
        self.counts[kind] += 1
        path = Path(os.environ["SANDERLING_FUZZ_WORK"], "seeds", model.format, digest)
        options = bytes([OPTIONS[len(self.seen) % len(OPTIONS)]])
        parts = coreml_parts(files[0]) if model.format == "coreml" else [files[0]]
        seeds = {path.with_suffix(f".{i}"): (each, files[1]) for i, each in enumerate(parts)}
        self.latest = (model, seeds, options)
        self.write(b"")

    def write(self, choices):
        _, seeds, options = self.latest
        for path, files in seeds.items():
            write_seed(path, *files, options + choices)

    def ran(self, inputs):
        if self.latest is None:
            return
        signature = next(iter(self.latest[0].signatures.values()))
        if {info.name for info in signature.inputs} == set(inputs):
            self.write(choices_for(signature, inputs))
        self.latest = None


HARVEST = Harvest()


def pytest_sessionfinish():
    """Adds ONNX's node cases, but for those that only spell out a function in other operators."""
    for case in node_tests.load_cases([]):
        if "_expanded" in case.name:
            continue
        arrays = [to_array(each) for each in case.data_sets[0][0]]
        names = [each.name for each in case.model.graph.input]
        for first in {0, min(1, len(names)), len(names)}:
            HARVEST.test = f"node cases with {first} inputs"
            source = with_constants(case.model, arrays, first)
            with contextlib.suppress(sl.Error):
                HARVEST.loaded(sl.load(source), source, None)
                HARVEST.ran(dict(zip(names[:first], arrays, strict=False)))


@pytest.fixture(autouse=True)
def keep_models(request, monkeypatch):
    load, run = sl.load, sl.Session.run
    HARVEST.test = request.node.originalname

    def load_and_keep(source, **options):
        model = load(source, **options)
        HARVEST.loaded(model, source, options.get("external_data"))
        return model

    def run_and_keep(session, inputs, **options):
        results = run(session, inputs, **options)
        HARVEST.ran(inputs)
        return results

    monkeypatch.setattr(sl, "load", load_and_keep)
    monkeypatch.setattr(sl.Session, "run", run_and_keep)
