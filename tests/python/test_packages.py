"""Each way to get Sanderling, tried outside the checkout.

Every build here lies at build/<name> in a copy of the sources, so that ccache has its objects from
the release build.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import coreml_models
import openvino_models
import tflite_models
from packaging_support import (
    CAT,
    MODEL,
    PHOTOGRAPH,
    ROOT,
    VERSION,
    copy_checkout,
    dynamic_entries,
    output_of,
    snippets,
)

pytestmark = pytest.mark.slow

# Of the libraries that manylinux lets a wheel take from the system, those that C++ programs use.
MANYLINUX = r"ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z)\.so.*"

CLASSIFY = """
import importlib.metadata, importlib.resources, json, sys
import sanderling as sl
print(json.dumps({
    "versions": [sl.__version__, importlib.metadata.version("sanderling")],
    "packages": [each.name for each in importlib.metadata.distributions()],
    "files": [each.name for each in importlib.resources.files(sl).iterdir()],
    "label": sl.Classifier(sys.argv[1]).classify(sys.argv[2])[0].label,
}))
"""


@pytest.fixture
def source(tmp_path, monkeypatch):
    # pip builds a git URL in a temporary folder.
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("CCACHE_BASEDIR", str(tmp_path))
    return copy_checkout(tmp_path / "source")


def make_package(source, kind):
    """The sources and their build are then gone."""
    script = source / "tools" / "package.py"
    package = Path(output_of(sys.executable, script, kind, "--output", source.parent).strip())
    shutil.rmtree(source)
    return package


def check_pip_installs(requirement, folder):
    """Gives the package's folder."""
    output_of(sys.executable, "-m", "venv", folder)
    python, command = folder / "bin" / "python", folder / "bin" / "sanderling"
    output_of(python, "-m", "pip", "install", requirement, env={"CXX": "c++"})
    report = json.loads(output_of(python, "-c", CLASSIFY, MODEL, PHOTOGRAPH, cwd=folder))
    assert CAT.search(report["label"])
    assert report["versions"] == [VERSION, VERSION]
    assert set(report["packages"]) - {"pip", "setuptools"} == {"numpy", "sanderling"}
    assert {"py.typed", "_native.pyi"} <= set(report["files"])
    assert CAT.search(output_of(command, "classify", MODEL, PHOTOGRAPH, "--top", 1))

    (package,) = folder.glob("lib/python*/site-packages/sanderling")
    ours = ROOT / "python" / "sanderling"
    assert all((package / each.relative_to(ours)).is_file() for each in ours.rglob("*.py"))
    return package


def test_the_wheel_stands_alone(source, tmp_path):
    wheel = make_package(source, "wheel")
    assert re.fullmatch(rf"sanderling-{VERSION}-.*-manylinux.*\.whl", wheel.name)
    package = check_pip_installs(wheel, tmp_path / "venv")

    for binary in (package / "sanderling", *package.glob("*.so*")):
        for name, path in re.findall(r"(\S+) => (\S+)", output_of("ldd", binary)):
            assert path.startswith(str(tmp_path)) or re.fullmatch(MANYLINUX, name), (binary, name)
    (notices,) = package.parent.glob("sanderling-*.dist-info/licenses/third-party")
    names = " ".join(each.name for each in notices.iterdir())
    bundled = [each.name for each in package.with_name("sanderling.libs").iterdir()]
    assert bundled
    for name in bundled:
        stem = re.fullmatch(r"(\w+)-[0-9a-f]{8}\.so.*", name)[1]
        assert stem.replace("libcrypto", "libssl") in names


def test_pip_installs_from_a_git_url(source, tmp_path):
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add all"]):
        output_of("git", *identity, *step, cwd=source)
    check_pip_installs(f"git+{source.as_uri()}", tmp_path / "venv")


def test_the_debian_package(source, tmp_path):
    package = make_package(source, "deb")
    assert output_of("dpkg-deb", "--field", package, "Version").strip() == VERSION
    output_of("dpkg-deb", "--extract", package, tmp_path / "root")
    usr = tmp_path / "root" / "usr"
    command = usr / "bin" / "sanderling"
    assert CAT.search(output_of(command, "classify", MODEL, PHOTOGRAPH, "--top", 1))
    for pattern in ("sanderling.h", "sanderling.pc", "sanderlingConfig.cmake", "third-party/*.txt"):
        assert any(usr.rglob(pattern)), pattern

    binaries = [command, *usr.rglob("*.so.0")]
    needed = {name for binary in binaries for name in dynamic_entries(binary, "NEEDED")}
    needed -= {binary.name for binary in binaries}
    owners = [output_of("dpkg-query", "--search", f"*/{name}") for name in needed]
    depends = output_of("dpkg-deb", "--field", package, "Depends").split(",")
    depends = {each.split()[0] for each in depends}
    # Cross-compilers bring further copies of some libraries.
    owners = [{line.partition(":")[0] for line in each.splitlines()} for each in owners]
    assert all(each & depends for each in owners)
    assert depends <= set().union(*owners)


def test_fetch_content_leaves_the_parent_as_it_was(source, tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    shutil.copy(ROOT / "examples" / "cpp" / "classify.cc", project / "app.cc")
    ours = source / "build" / "fetched"
    (lists,) = (each for each in snippets("install.md", "cmake") if "FetchContent" in each)
    lists = re.sub(r"GIT_REPOSITORY[^)]*", f"SOURCE_DIR {source} BINARY_DIR {ours}", lists)
    (project / "CMakeLists.txt").write_text(lists + "install(TARGETS app)\n")
    # The compiler's paths are absolute, and ccache makes them relative to its working folder.
    launcher = tmp_path / "launcher"
    launcher.write_text(f'#!/bin/sh\ncd {ours} && exec ccache "$@"\n')
    launcher.chmod(0o755)
    build = project / "build"
    output_of("cmake", "-S", project, "-B", build, "-G", "Ninja", f"-DSANDERLING_CCACHE={launcher}")
    output_of("cmake", "--build", build, "--target", "app")
    assert CAT.search(output_of(build / "app", MODEL, PHOTOGRAPH))

    commands = output_of("ninja", "-C", build, "-t", "commands", "app").splitlines()
    (theirs,) = (each for each in commands if each.endswith("/app.cc"))
    assert not re.search(r" -[OWf]|launcher", theirs.replace(str(tmp_path), ""))
    assert all(" -O2 " in each for each in commands if each.endswith(".cc") and each != theirs)
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (build / "CMakeCache.txt").read_text()
    assert not (build / "compile_commands.json").exists()
    output_of("cmake", "--install", build, "--prefix", tmp_path / "prefix")
    assert [each.name for each in (tmp_path / "prefix").rglob("*")] == ["bin", "app"]


@pytest.fixture
def models(tmp_path):
    """Paths by format."""
    x = np.zeros(2, np.float32)
    tflite, xml = tmp_path / "model.tflite", tmp_path / "model.xml"
    tflite.write_bytes(tflite_models.single("NEG", tflite_models.Tensor(x, is_input=True)))
    graph, weights = openvino_models.serialize(openvino_models.build(openvino_models.ops.relu, x))
    xml.write_bytes(graph)
    xml.with_suffix(".bin").write_bytes(weights)
    mb = coreml_models.mb
    package = coreml_models.save(tmp_path, lambda x: mb.relu(x=x), [mb.TensorSpec((2,))])
    coreml = [package, *package.rglob("*.mlmodel")]
    return {"tflite": [tflite], "onnx": [MODEL], "openvino": [xml], "coreml": coreml}


def check_reads_only(formats, command, models):
    for name, paths in models.items():
        for path in paths:
            result = subprocess.run([command, "inspect", path], capture_output=True, text=True)
            is_kept = name in formats
            assert result.returncode == (0 if is_kept else 2), result.stderr
            assert is_kept or re.search(f"left out .* '{name}'", result.stderr), result.stderr


def test_formats_can_be_left_out(source, models):
    build = source / "build" / "release"
    cache = build / "CMakeCache.txt"
    unneeded = {"onnx": "pugixml|flat", "tflite;coreml": "pugixml", "openvino": "protozero|flat"}
    for formats, libraries in unneeded.items():
        output_of("cmake", "--preset", "release", f"-DSANDERLING_FORMATS={formats}", cwd=source)
        output_of("cmake", "--build", build)
        assert not re.search(f"^({libraries})", cache.read_text(), re.IGNORECASE | re.MULTILINE)
        check_reads_only(formats, build / "sanderling", models)
        cache.unlink()
