"""What the libraries export and need, and that they share a process with other runtimes."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

import onnx_models
import sanderling as sl
import tflite_models
from packaging_support import ROOT, VERSION, dynamic_entries, output_of


def exported_symbols(library):
    listing = output_of("nm", "--dynamic", "--defined-only", "--demangle", library)
    return [line.split(maxsplit=2)[2] for line in listing.splitlines()]


@pytest.mark.parametrize("library", ["libsanderling.so", "libsanderling_vision.so"])
def test_a_library_exports_only_the_public_interface(build, library):
    headers = "".join(path.read_text() for path in (ROOT / "include" / "sanderling").iterdir())
    classes = re.findall(r"(?:class|struct) SANDERLING_API (\w+)", headers)
    functions = re.findall(r"^SANDERLING_API [^(]*?(\w+)\(", headers, re.MULTILINE)
    names = "|".join(classes + functions)
    public = re.compile(rf"((typeinfo( name)?|vtable) for )?sanderling::({names})\b(?!::State::)")
    symbols = exported_symbols(build / library)
    in_c = {name for name in functions if name.startswith("sl_") and "vision" not in library}
    assert in_c <= set(symbols)
    symbols = sorted(set(symbols) - in_c)
    assert symbols
    assert [symbol for symbol in symbols if not public.match(symbol)] == []


def test_the_extension_exports_only_its_entry_point():
    assert exported_symbols(sl._native.__file__) == ["PyInit__native"]


def test_the_core_needs_no_image_or_protobuf_library(build):
    needed = dynamic_entries(build / "libsanderling.so", "NEEDED")
    assert needed
    assert [name for name in needed if re.search("jpeg|png|exif|webp|protobuf", name)] == []


def test_the_stripped_core_is_at_most_8_mib(build, tmp_path):
    output_of("strip", "-o", tmp_path / "core.so", build / "libsanderling.so")
    assert (tmp_path / "core.so").stat().st_size <= 8 * 2**20


def test_there_is_one_version(command):
    assert sl.__version__ == VERSION
    assert VERSION in command("--version").stdout.split()
    environment = {"PYTHONPATH": str(Path(sl.__file__).parents[1])}
    assert VERSION in output_of(sys.executable, "-m", "sanderling", "--version", env=environment)


# With global symbols, a library that leaked any would take another's calls, as in a C++ program.
TOGETHER = """
import importlib, os, sys
import numpy as np
sys.setdlopenflags(os.RTLD_NOW | getattr(os, sys.argv[1]))
modules = {name: importlib.import_module(name) for name in sys.argv[2:]}
x = np.float32([1, -2])

def with_sanderling(sl):
    for path in ("model.onnx", "model.tflite"):
        model = sl.load(path)
        inputs = {model.signatures["serving_default"].inputs[0].name: x}
        yield from model.session().run(inputs).values()

def with_protobuf(wrappers):
    message = wrappers.BytesValue(value=(-x).tobytes()).SerializeToString()
    yield np.frombuffer(wrappers.BytesValue.FromString(message).value, np.float32)

def with_onnxruntime(ort):
    yield from ort.InferenceSession("model.onnx").run(None, {"x": x})

def with_ai_edge_litert(litert):
    interpreter = litert.Interpreter("model.tflite")
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
    interpreter.invoke()
    yield interpreter.get_tensor(interpreter.get_output_details()[0]["index"])

with_google = with_protobuf
for name, module in 2 * list(modules.items()):
    for result in globals()["with_" + name.split(".")[0]](module):
        print(result.tolist())
"""
RUNTIMES = [
    "sanderling",
    "google.protobuf.wrappers_pb2",
    "onnxruntime",
    "ai_edge_litert.interpreter",
]


@pytest.mark.parametrize("scope", ["RTLD_LOCAL", "RTLD_GLOBAL"])
@pytest.mark.parametrize("order", [RUNTIMES, RUNTIMES[::-1]], ids=["first", "last"])
def test_it_shares_a_process_with_protobuf_and_other_runtimes(tmp_path, order, scope):
    graph = onnx_models.parse("main (float[2] x) => (float[2] y) { y = Neg(x) }")
    (tmp_path / "model.onnx").write_bytes(graph)
    x = tflite_models.Tensor(np.zeros(2, np.float32), is_input=True)
    (tmp_path / "model.tflite").write_bytes(tflite_models.single("NEG", x))
    environment = {"PYTHONPATH": str(Path(sl.__file__).parents[1])}
    printed = output_of(
        sys.executable, "-c", TOGETHER, scope, *order, cwd=tmp_path, env=environment
    )
    assert printed.splitlines() == ["[-1.0, 2.0]"] * 10
