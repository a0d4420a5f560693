"""Makes a self-contained wheel or a Debian package, on Debian or Ubuntu, and prints its path."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
import venv
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
_WHEEL_TOOLS = ["auditwheel>=6", "patchelf", "wheel"]
# The Debian packages whose headers become part of our binaries.
_COMPILED_IN = [
    "libcli11-dev",
    "libflatbuffers-dev",
    "libfmt-dev",
    "libhwy-dev",
    "libprotozero-dev",
    "libstb-dev",
    "nlohmann-json3-dev",
]


def _run(*command: str | Path, **environment: str) -> None:
    # With this, ccache has most objects from any other build of the same sources.
    environment = os.environ | environment | {"CCACHE_BASEDIR": str(ROOT)}
    subprocess.run(command, cwd=ROOT, env=environment, stdout=sys.stderr, check=True)


def _output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def _only(folder: Path, pattern: str) -> Path:
    (path,) = folder.glob(pattern)
    return path


def _write_notices(packages: Iterable[str], folder: Path) -> None:
    """Each package's copyright file and source, and the licences that those files refer to."""
    folder.mkdir(parents=True)
    for package in packages:
        source = _output_of("dpkg-query", "-Wf${source:Package} ${source:Version}\n", package)
        text = Path("/usr/share/doc", package, "copyright").read_text("utf-8")
        heading = f"From the distribution's source package {source.splitlines()[0]}\n\n"
        (folder / f"{package}.txt").write_text(heading + text, "utf-8")
        for licence in re.findall(r"/usr/share/common-licenses/[\w.-]*\w", text):
            if Path(licence).is_file():
                shutil.copy(licence, folder)


def _package_of(bundled: Path) -> str:
    """The Debian package that a library came from, before auditwheel put a hash in its name."""
    name = re.sub(r"-[0-9a-f]{8}(?=\.so)", "", bundled.name)
    return _output_of("dpkg-query", "--search", f"*/{name}").partition(":")[0]


def _add_wheel_notices(contents: Path, tools: Path) -> None:
    bundled = map(_package_of, (contents / "sanderling.libs").iterdir())
    folder = _only(contents, "*.dist-info") / "licenses" / "third-party"
    _write_notices({*_COMPILED_IN, *bundled}, folder)
    site = _only(tools, "lib/python*/site-packages")
    shutil.copy(_only(site, "nanobind-*.dist-info/**/LICENSE"), folder / "nanobind.txt")
    # nanobind ships this library's headers, which begin with its licence, and no file beside them.
    header = _only(site, "nanobind/**/robin_map.h").read_text("utf-8")
    (folder / "robin-map.txt").write_text(header[: header.index("*/") + 2] + "\n", "utf-8")


def make_wheel(scratch: Path) -> Path:
    # The tools keep their paths from build to build, which pip's isolation would not, for ccache.
    tools = ROOT / "build" / f"wheel-tools-{sys.implementation.cache_tag}"
    venv.create(tools, symlinks=True, with_pip=True)
    python = tools / "bin" / "python"
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    requirements = project["build-system"]["requires"] + _WHEEL_TOOLS
    _run(python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *requirements)

    # Left alone, the wheel's build would name the compiler as Python's did, and so miss the cache.
    compiler = os.environ.get("CXX", "c++")
    plain, repaired, unpacked = scratch / "plain", scratch / "repaired", scratch / "unpacked"
    options = ["--verbose", "--no-deps", "--no-build-isolation", f"--wheel-dir={plain}"]
    _run(python, "-m", "pip", "wheel", *options, ROOT, CXX=compiler)
    path = f"{python.parent}{os.pathsep}{os.environ['PATH']}"
    _run(python, "-m", "auditwheel", "repair", "-w", repaired, _only(plain, "*.whl"), PATH=path)

    _run(python, "-m", "wheel", "unpack", "--dest", unpacked, _only(repaired, "*.whl"))
    _add_wheel_notices(_only(unpacked, "*"), tools)
    _run(python, "-m", "wheel", "pack", "--dest-dir", scratch, _only(unpacked, "*"))
    return _only(scratch, "*.whl")


def make_deb(scratch: Path) -> Path:
    build = ROOT / "build" / "deb"
    _run("cmake", "--preset", "release", "-B", build, "-DCMAKE_INSTALL_PREFIX=/usr")
    _run("cmake", "--build", build)
    notices = scratch / "notices"
    _write_notices(_COMPILED_IN, notices)
    extra = f"CPACK_INSTALLED_DIRECTORIES={notices};/usr/share/doc/sanderling/third-party"
    _run("cpack", "--config", build / "CPackConfig.cmake", "-B", scratch, "-D", extra)
    return _only(scratch, "*.deb")


def main() -> int:
    makers = {"wheel": make_wheel, "deb": make_deb}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=makers)
    parser.add_argument("--output", type=Path, default=ROOT / "dist", help="default: dist/")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    # Beside the result, so that the package appears whole or not at all.
    with tempfile.TemporaryDirectory(dir=options.output.resolve()) as scratch:
        try:
            package = makers[options.kind](Path(scratch))
        except subprocess.CalledProcessError as error:
            command = " ".join(map(str, error.cmd))
            print(f"package.py: this step failed: {command}", file=sys.stderr)
            return 1
        print(package.replace(options.output / package.name))
    return 0


if __name__ == "__main__":
    sys.exit(main())
