"""Runs clang-tidy on the C++ files of a build, but for those that it has already passed.

Nearly all of clang-tidy's time goes into the standard headers. So each folder's files are checked
as a few translation units, several times faster than one by one. Files whose private names clash go
in different units.

A pass is remembered in ~/.cache/sanderling/tidy, by the content of the file and all that it
includes, the flags, the configuration and the tool's version. Other checkouts share it.
"""

import argparse
import functools
import hashlib
import json
import os
import platform
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

_CLANG_TIDY = "clang-tidy-19"
_FOLDERS = ("benchmarks", "examples", "include", "python", "src", "tests", "tools")
# One SIMD target is enough, and warnings are the compiler's business.
_EXTRA_FLAGS = ["-DSANDERLING_ONE_TARGET", "-w"]
if platform.machine() == "x86_64":
    # Highway repeats only a unit's first file for each target. The rest get the baseline target
    # alone, so AVX2 must be the baseline.
    _EXTRA_FLAGS += ["-march=haswell", "-maes"]
# Options that name one file's results, that only GCC knows, or that bring in a precompiled header,
# with how many values follow each.
_DROPPED_FLAGS = {
    "-c": 1,
    "-o": 1,
    "-mtls-dialect=gnu2": 0,
    "-fno-tree-coalesce-vars": 0,
    "-fpch-preprocess": 0,
    "-Winvalid-pch": 0,
    "-include": 1,
}
_COMPILE_ERROR = re.compile(r"^(.+?):\d+:\d+: (?:fatal )?error: .*\[clang-diagnostic-", re.M)
# What a line that starts at the margin declares: a type, or what precedes the first bracket or "=".
_DECLARED = re.compile(
    r"^(?:(?:struct|class|enum class|enum) (\w+)|(?!TEST|HWY|SAND|using enum|template|namespace)"
    r"\w[^({=\[\n]*? [*&]?(\w+) ?[({=\[])",
    re.M,
)
# Every file of rules has a table of this name, so each gets its own by a macro.
_RULE_TABLE = "kRules"
_FORGET_AFTER_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True)
class Source:
    path: Path
    directory: Path
    compiler: str
    flags: tuple[str, ...]


def _read_sources(build: Path, scopes: list[Path]) -> list[Source]:
    sources = {}
    for entry in json.loads((build / "compile_commands.json").read_text("utf-8")):
        path = Path(entry["directory"], entry["file"]).resolve()
        if any(map(path.is_relative_to, scopes)):
            compiler, *flags = shlex.split(entry["command"])
            for flag, value_count in _DROPPED_FLAGS.items():
                if flag in flags:
                    del flags[flags.index(flag) : flags.index(flag) + 1 + value_count]
            sources[path] = Source(
                path, Path(entry["directory"]), compiler, (*flags, *_EXTRA_FLAGS)
            )
    return list(sources.values())


@functools.cache
def _digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


class Passes:
    """The sources that have passed: an empty file for each, named by all that it depends on."""

    def __init__(self, root: Path) -> None:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self._folder = cache / "sanderling" / "tidy"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._root = root
        version = subprocess.check_output([_CLANG_TIDY, "--version"]).splitlines()[0]
        self._tool = version + _digest_of(root / ".clang-tidy") + _digest_of(Path(__file__))

    def marker(self, source: Source) -> Path | None:
        """None if the source's headers cannot all be found."""
        command = [source.compiler, *source.flags, "-M", str(source.path)]
        listing = subprocess.run(command, cwd=source.directory, capture_output=True, text=True)
        if listing.returncode != 0:
            return None
        digest = hashlib.sha256(self._tool)
        digest.update(
            shlex.join(word.replace(str(self._root), ".") for word in command[1:]).encode()
        )
        for name in shlex.split(listing.stdout.replace("\\\n", " "))[1:]:
            digest.update(_digest_of(source.directory / name))
        return self._folder / digest.hexdigest()

    def forget_old(self) -> None:
        for marker in self._folder.iterdir():
            if time.time() - marker.stat().st_mtime > _FORGET_AFTER_SECONDS:
                marker.unlink(missing_ok=True)


def _run_tidy(root: Path, sources: list[Source]) -> subprocess.CompletedProcess[str]:
    ours = f"^{re.escape(str(root))}/({'|'.join(_FOLDERS)})/"
    with tempfile.NamedTemporaryFile("w", suffix=sources[0].path.suffix, encoding="utf-8") as unit:
        for index, source in enumerate(sources):
            unit.write(f"#define {_RULE_TABLE} {_RULE_TABLE}{index} // NOLINT\n")
            unit.write(f'#include "{source.path}"\n#undef {_RULE_TABLE}\n')
        unit.flush()
        options = ["--quiet", f"--config-file={root / '.clang-tidy'}", f"--header-filter={ours}"]
        return subprocess.run(
            [_CLANG_TIDY, *options, unit.name, "--", *sources[0].flags, "-ferror-limit=0"],
            cwd=sources[0].directory,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )


def _check(root: Path, sources: list[Source]) -> list[Source]:
    """Prints the findings, and returns the sources that passed."""
    result = _run_tidy(root, sources)
    if result.returncode == 0:
        return sources
    broken = set(map(Path, _COMPILE_ERROR.findall(result.stdout)))
    if not broken or len(sources) == 1:
        print(result.stdout, end="", flush=True)
        return []
    apart = [source for source in sources if source.path in broken]
    if len(apart) in (0, len(sources)):
        apart = sources[len(sources) // 2 :]
    return _check(root, [source for source in sources if source not in apart]) + _check(root, apart)


def _units(sources: list[Source]) -> list[list[Source]]:
    """Groups by folder and flags, largest first, so that the processors finish together."""
    units: dict[object, list[tuple[list[Source], set[str]]]] = defaultdict(list)
    for source in sources:
        declared = _DECLARED.findall(source.path.read_text("utf-8"))
        names = {kind or other for kind, other in declared} - {_RULE_TABLE}
        siblings = units[source.path.parent, source.flags]
        if all(names & taken for _, taken in siblings):
            siblings.append(([], set()))
        unit, taken = next(each for each in siblings if not names & each[1])
        unit.append(source)
        taken |= names
    return sorted((unit for each in units.values() for unit, _ in each), key=len, reverse=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("paths", nargs="*", type=Path, help="files or folders; default: all")
    parser.add_argument("--root", type=Path, default=Path(__file__).parents[1])
    options = parser.parse_args()
    root = options.root.resolve()
    scopes = [path.resolve() for path in options.paths] or [root / name for name in _FOLDERS]
    if not (options.build / "compile_commands.json").is_file():
        parser.error(f"{options.build} has no compile_commands.json: run `make develop`")
    if not (sources := _read_sources(options.build, scopes)):
        parser.error(f"{options.build} compiles none of those files")

    passes = Passes(root)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        markers = dict(zip(sources, pool.map(passes.marker, sources), strict=True))
        passed = [source for source, marker in markers.items() if marker and marker.exists()]
        fresh = [source for source in sources if source not in passed]
        for clean in pool.map(functools.partial(_check, root), _units(fresh)):
            passed += clean
    for marker in filter(None, map(markers.get, passed)):
        marker.touch()
    passes.forget_old()
    print(f"clang-tidy: {len(sources)} files, {len(fresh)} checked afresh, {len(passed)} passed")
    return 0 if len(passed) == len(sources) else 1


if __name__ == "__main__":
    sys.exit(main())
