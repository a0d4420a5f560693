"""The results as Markdown, a row at a time."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

from benchmarks.contest import Result
from benchmarks.engines import Engine


def heading(engines: Sequence[Engine]) -> str:
    versions = ", ".join(f"{engine.title} {engine.version}" for engine in engines)
    titles = ["Model", "Precision", "Threads", *(engine.title for engine in engines), "Ratio"]
    return "\n".join(
        [
            f"{_processor()}, {len(os.sched_getaffinity(0))} logical processors. {versions}.",
            "Median milliseconds. The ratio is the fastest peer's time, in any format, over ours.",
            "",
            _line(titles),
            "|---|---|" + "--:|" * (len(titles) - 2),
        ]
    )


def row(result: Result, engines: Sequence[Engine]) -> str:
    times = [result.seconds.get(engine) for engine in engines]
    return _line(
        [
            _code(result.workload.title),
            "int8" if result.workload.quantized else "float32",
            str(result.threads),
            *("-" if seconds is None else _milliseconds(seconds) for seconds in times),
            "-" if result.ratio is None else f"{result.ratio:.2f}",
        ]
    )


def notes(results: Sequence[Result]) -> list[str]:
    lines = [
        f"- {_code(result.workload.title)}: {note}" for result in results for note in result.notes
    ]
    return list(dict.fromkeys(lines))


def _line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _code(name: str) -> str:
    return "`" + "".join(c if c.isprintable() and c != "`" else "?" for c in name) + "`"


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.{2 if seconds >= 1e-3 else 3}f}"


def _processor() -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return name[1] if name else platform.machine()
