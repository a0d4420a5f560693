"""The results as Markdown."""

import functools
import json
import os
import platform
import re
import statistics
import subprocess
from collections.abc import Sequence
from pathlib import Path

from benchmarks.cases import BUILD
from benchmarks.contest import Result
from benchmarks.engines import SANDERLING, Engine


@functools.cache
def peak_rates() -> dict[str, float]:
    """Operations a second on one core, by precision."""
    program = BUILD / "peak_rates"
    rates: dict[str, float] = json.loads(
        subprocess.check_output([program, os.environ.get("SANDERLING_MAX_ISA", "")])
    )
    return rates


def machine(engines: Sequence[Engine]) -> str:
    versions = ", ".join(f"{engine.title} {engine.version}" for engine in engines)
    peaks = ", ".join(f"{rate / 1e9:.0f} in {name}" for name, rate in peak_rates().items())
    return (
        f"{_processor()}, {len(os.sched_getaffinity(0))} logical processors. "
        f"One core's peak, in billions of operations a second: {peaks}. {versions}."
    )


def heading(engines: Sequence[Engine], precision: str) -> str:
    titles = ["Model", "Precision", "Threads", *(engine.title for engine in engines), "Ratio"]
    return table_head([*titles, "Errors" if precision == "bf16" else "Of peak"], text_columns=2)


def row(result: Result, engines: Sequence[Engine]) -> str:
    times = [result.seconds.get(engine) for engine in engines]
    errors = [f"{error:.1%}" for error in result.errors.values()]
    return line(
        [
            _code(result.workload.title),
            result.precision,
            str(result.settings.threads),
            *("-" if seconds is None else milliseconds(seconds) for seconds in times),
            "-" if result.ratio is None else f"{result.ratio:.2f}",
            "; ".join(errors) if result.settings.precision == "bf16" else _share_of_peak(result),
        ]
    )


def summary(results: Sequence[Result]) -> list[str]:
    """The geometric mean and the lowest ratio for each precision and number of threads."""
    groups: dict[tuple[str, int], list[tuple[float, str]]] = {}
    for result in results:
        if result.ratio is not None:
            group = groups.setdefault((result.precision, result.settings.threads), [])
            group.append((result.ratio, result.workload.title))
    lines = [table_head(["Precision", "Threads", "Geometric mean", "Lowest"])]
    for (precision, threads), group in sorted(groups.items()):
        mean = statistics.geometric_mean(ratio for ratio, _ in group)
        lowest, title = min(group)
        lines.append(line([precision, str(threads), f"{mean:.2f}", f"{_code(title)} {lowest:.2f}"]))
    return lines


def notes(results: Sequence[Result]) -> list[str]:
    lines = [
        f"- {_code(result.workload.title)}: {note}" for result in results for note in result.notes
    ]
    return list(dict.fromkeys(lines))


def table_head(titles: Sequence[str], text_columns: int = 1) -> str:
    return f"{line(titles)}\n|{'---|' * text_columns}{'--:|' * (len(titles) - text_columns)}"


def line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.{2 if seconds >= 1e-3 else 3}f}"


def _share_of_peak(result: Result) -> str:
    seconds, peak = result.seconds.get(SANDERLING), peak_rates().get(result.precision)
    if not seconds or not peak:
        return "-"
    return f"{result.workload.flops / seconds / peak / result.settings.threads:.0%}"


def _code(name: str) -> str:
    return "`" + "".join(c if c.isprintable() and c != "`" else "?" for c in name) + "`"


def _processor() -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return name[1] if name else platform.machine()
