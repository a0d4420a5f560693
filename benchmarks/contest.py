"""Checks and times every engine on the files of one case."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from benchmarks.agreement import disagreement, largest_error
from benchmarks.engines import HOME_RUNTIMES, SANDERLING, Engine, Run, Settings
from benchmarks.timing import median_seconds
from benchmarks.workload import Workload


@dataclass
class Result:
    """One file on one number of threads."""

    workload: Workload
    settings: Settings
    seconds: dict[Engine, float] = field(default_factory=dict)
    ratio: float | None = None
    """The fastest peer's time, on any of the case's files, over ours on this one."""
    errors: dict[Engine, float] = field(default_factory=dict)
    """From the home runtime's outputs, as a share of the largest."""
    notes: list[str] = field(default_factory=list)

    @property
    def precision(self) -> str:
        if self.workload.quantized:
            return "int8"
        return "bf16" if self.settings.precision == "bf16" else "float32"


def compete(
    workloads: Sequence[Workload], peers: Sequence[Engine], settings: Settings, seconds_each: float
) -> list[Result]:
    results = [Result(workload, settings) for workload in workloads]
    entrants = [
        (result, engine, run)
        for result in results
        for engine, run in _open_and_check(result, [SANDERLING, *peers]).items()
    ]
    times = median_seconds([run for _, _, run in entrants], seconds_each)
    for (result, engine, _), seconds in zip(entrants, times, strict=True):
        result.seconds[engine] = seconds
    peer_times = [result.seconds[engine] for result, engine, _ in entrants if engine in peers]
    for result in results:
        if peer_times and SANDERLING in result.seconds:
            result.ratio = min(peer_times) / result.seconds[SANDERLING]
    return results


def _open_and_check(result: Result, engines: Sequence[Engine]) -> dict[Engine, Run]:
    """A peer that disagrees with the home runtime is noted, but still counts. We do not."""
    workload = result.workload
    home = HOME_RUNTIMES[workload.format]
    try:
        expected = home.open(workload, Settings(1))()
        plain = home.open(workload, Settings(1, plain=True))() if workload.quantized else None
    except Exception as error:  # The engines' errors have no other common base.
        result.notes.append(f"nothing is timed, as {home.title} failed: {_summary(error)}")
        return {}
    runs = {}
    for engine in engines:
        if workload.format not in engine.formats:
            continue
        try:
            run = engine.open(workload, result.settings)
            outputs = run()
            result.errors[engine] = largest_error(outputs, expected)
            fault = disagreement(
                outputs, expected, quantized=result.precision != "float32", plain=plain
            )
        except Exception as error:
            cause = f": {_summary(error)}" if engine is SANDERLING else "."
            result.notes.append(f"{engine.title} cannot run it{cause}")
            continue
        if fault:
            result.notes.append(f"{engine.title} disagrees with {home.title}: {fault}")
        if not (fault and engine is SANDERLING):
            runs[engine] = run
    return runs


def _summary(error: Exception) -> str:
    return " ".join(str(error).split())[:300]
