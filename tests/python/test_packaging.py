"""What the libraries export, and what `pip install .` gives."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sanderling as sl

ROOT = Path(__file__).resolve().parents[2]


def output_of(*command, **options):
    return subprocess.check_output([*map(str, command)], text=True, **options)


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
    assert symbols
    assert [symbol for symbol in symbols if not public.match(symbol)] == []


def test_the_extension_exports_only_its_entry_point():
    assert exported_symbols(sl._native.__file__) == ["PyInit__native"]


def test_the_core_needs_no_image_or_protobuf_library(build):
    dynamic_section = output_of("readelf", "--dynamic", build / "libsanderling.so")
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic_section)
    assert needed
    assert [name for name in needed if re.search("jpeg|png|exif|webp|protobuf", name)] == []


INSTALLED = """
import importlib.metadata, importlib.resources, pathlib, sys
import sanderling as sl
assert sl.__version__ == importlib.metadata.version("sanderling")
assert importlib.resources.files(sl).joinpath("py.typed").is_file()
assert importlib.resources.files(sl).joinpath("_native.pyi").is_file()
for line in pathlib.Path("/proc/self/maps").read_text().splitlines():
    assert "libsanderling" not in line or sys.prefix in line, line
print(sl.Classifier(sys.argv[1]).classify(sys.argv[2])[0].index)
"""


@pytest.mark.slow
def test_pip_installs_a_package_that_stands_alone(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns("build", ".git", ".venv"))
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    python = tmp_path / "venv" / "bin" / "python"
    output_of(sys.executable, "-m", "venv", tmp_path / "venv")
    output_of(python, "-m", "pip", "install", source, env=environment)
    shutil.rmtree(source)

    demo = [ROOT / "demo" / "resnet18.onnx", ROOT / "demo" / "cat.png"]
    best = int(output_of(python, "-c", INSTALLED, *demo, cwd=tmp_path, env=environment))
    assert best in range(281, 286)  # ImageNet's domestic cats.
