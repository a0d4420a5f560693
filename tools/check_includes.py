"""Checks that includes point one way, as the table in docs/architecture.md says.

usage: check_includes.py [ROOT]
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC = "include/sanderling"

# The layers that each may include, and through them all that those may. Every layer may also
# include itself and the public headers. "*" stands for each folder there, hidden from the rest.
LAYERS: dict[str, list[str]] = {
    PUBLIC: [],
    "src/base": [],
    "src/graph": ["src/base"],
    "src/ops": ["src/graph"],
    "src/formats": ["src/ops"],
    "src/formats/*": ["src/formats"],
    "src/passes": ["src/ops"],
    "src/kernels": ["src/base"],
    "src/backends": ["src/ops", "src/kernels"],
    "src/backends/*": ["src/backends"],
    "src/io": ["src/base"],
    "src/runtime": ["src/formats/*", "src/passes", "src/backends/*", "src/io"],
    "src/analysis": ["src/runtime"],
    "src/pipeline": ["src/analysis"],
    "src/vision": [],
    "src/capi": [],
    "src/cli": [],
    "python": [],
}

_SUFFIXES = {".c", ".cc", ".cpp", ".h", ".hpp", ".inc"}
_INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
_STANDARD_HEADER = re.compile(r"[a-z_]+|std(bool|def|int)\.h")


def _layer_of(path: Path) -> tuple[str, Path] | None:
    """The row of LAYERS for a path from the root, and the folder that the row stands for."""
    if path.parent == Path("include"):
        return PUBLIC, Path(PUBLIC)
    for folder in path.parents:
        for layer in (folder.as_posix(), f"{folder.parent.as_posix()}/*"):
            if layer in LAYERS:
                return layer, folder
    return None


def _layers_below(layer: str) -> set[str]:
    return {PUBLIC, *LAYERS[layer]}.union(*map(_layers_below, LAYERS[layer]))


def _resolve(root: Path, source: Path, header: str) -> Path | None:
    """The header's path from the root, or None if it is not ours."""
    for folder in (source.parent, Path("src"), Path("include"), Path()):
        candidate = Path(os.path.normpath(folder / header))
        if (root / candidate).is_file():
            return candidate
    generated = Path("src", header)
    return generated if _layer_of(generated) else None


def _faults_in(root: Path, source: Path) -> Iterator[str]:
    own = _layer_of(source)
    if own is None:
        yield f"{source}: its folder is not a layer; add it to LAYERS in tools/check_includes.py"
        return
    layer, folder = own
    allowed = _layers_below(layer)
    for number, line in enumerate((root / source).read_text("utf-8").splitlines(), start=1):
        if not (include := _INCLUDE.match(line)):
            continue
        target = _resolve(root, source, include[1])
        if target is None:
            is_allowed = layer != PUBLIC or bool(_STANDARD_HEADER.fullmatch(include[1]))
        else:
            other = _layer_of(target)
            is_allowed = other is not None and (other == own or other[0] in allowed)
        if not is_allowed:
            yield f"{source}:{number}: {folder} may not include {target or include[1]}"


def main(arguments: list[str]) -> int:
    root = Path(arguments[0]) if arguments else Path(__file__).resolve().parents[1]
    sources = sorted(
        path.relative_to(root)
        for top in ("include", "python", "src")
        for path in (root / top).rglob("*")
        if path.suffix in _SUFFIXES
    )
    if not sources:
        print(f"there is no C++ under {root}", file=sys.stderr)
        return 2
    faults = [fault for source in sources for fault in _faults_in(root, source)]
    print(*faults, f"Includes: {len(sources)} files, {len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
