"""Runs every benchmark, each in its own process, and writes the results into docs/performance.md.

A result goes between the comments that name it. Arguments choose which to run.
"""

import re
import subprocess
import sys

from benchmarks.cases import ROOT

_PAGE = ROOT / "docs" / "performance.md"
_SECTIONS = {
    "inference": ["benchmarks", "--chart", "docs/performance.svg"],
    "avx2": ["benchmarks", "--avx2", "--seconds", "1"],
    "bf16": ["benchmarks", "--precision", "bf16", "--seconds", "1"],
    "startup": ["benchmarks.startup"],
    "scaling": ["benchmarks.scaling"],
    "folder": ["benchmarks.folder"],
    "formats": ["benchmarks.formats"],
    "habits": ["benchmarks.habits"],
    "profiling": ["benchmarks.profiling"],
    "pipeline": ["benchmarks.pipeline"],
    "cancellation": ["benchmarks.cancellation"],
}


def _run(arguments: list[str]) -> tuple[str, int]:
    """Shows the output as it comes, and returns it with the exit status."""
    command = [sys.executable, "-m", *arguments]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        lines = []
        for line in process.stdout or []:
            print(line, end="", flush=True)
            lines.append(line)
    return "".join(lines).strip(), process.returncode


def main() -> int:
    if unknown := set(sys.argv[1:]) - _SECTIONS.keys():
        sys.exit(f"There is no {', '.join(unknown)}; there are {', '.join(_SECTIONS)}.")
    failures = 0
    for name in sys.argv[1:] or _SECTIONS:
        print(f"\n## {name}\n", flush=True)
        text, status = _run(_SECTIONS[name])
        if status != 0:
            failures += 1
            continue
        before, _, after = re.split(f"<!-- /?{name} -->", _PAGE.read_text("utf-8"))
        _PAGE.write_text(f"{before}<!-- {name} -->\n{text}\n<!-- /{name} -->{after}", "utf-8")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
