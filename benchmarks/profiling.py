"""Times MobileNetV2 with profiling on and off, beside ONNX Runtime's own profiler.

Runs with and without profiling alternate, and the overhead is the median ratio of such a pair.

example:
  .venv/bin/python -m benchmarks.profiling --runs 500
"""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import onnxruntime

import sanderling as sl
from benchmarks.cases import CASES
from benchmarks.report import line, milliseconds, table_head
from benchmarks.workload import Workload, prepare

_WARMUP = 10
# ONNX Runtime's profiler stops at a million events, and a run makes about a hundred.
_MOST_RUNS = 5000


@dataclass(frozen=True)
class _Figures:
    seconds: float
    """Of a run that is not profiled."""
    overhead: float
    covered: float
    """The steps' times added up, over those of the profiled runs as the caller saw them."""


def _alternate(
    plain: Callable[[], object], profiled: Callable[[], object], runs: int
) -> tuple[list[float], list[float]]:
    """The seconds that each call took. The two take turns to go first."""
    times: tuple[list[float], list[float]] = [], []
    for turn in range(runs):
        for side in (turn % 2, 1 - turn % 2):
            start = time.perf_counter()
            (profiled if side else plain)()
            times[side].append(time.perf_counter() - start)
    return times


def _figures(plain: list[float], profiled: list[float], step_seconds: float) -> _Figures:
    ratio = statistics.median(on / off for off, on in zip(plain, profiled, strict=True))
    return _Figures(statistics.median(plain), ratio - 1, step_seconds / sum(profiled))


def _sanderling(workload: Workload, threads: int, runs: int) -> _Figures:
    session = sl.load(workload.path, threads=threads).session()
    calls = (
        lambda: session.run(workload.inputs),
        lambda: session.run(workload.inputs, profile=True),
    )
    _alternate(*calls, _WARMUP)
    session.reset_profile()
    times = _alternate(*calls, runs)
    step_ms = sum(step.timing.mean_ms for step in session.profile().steps)
    return _figures(*times, step_ms * runs / 1e3)


def _open_onnxruntime(
    workload: Workload, threads: int, trace: Path | None
) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3  # Errors only.
    # Otherwise the idle session's workers would take a core from the other.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if trace:
        options.enable_profiling = True
        options.profile_file_prefix = str(trace)
    return onnxruntime.InferenceSession(workload.path, options, ["CPUExecutionProvider"])


def _onnxruntime(workload: Workload, threads: int, runs: int) -> _Figures:
    """Its profiling is set when a session is made, so this takes two."""
    with tempfile.TemporaryDirectory() as folder:
        plain = _open_onnxruntime(workload, threads, None)
        profiled = _open_onnxruntime(workload, threads, Path(folder, "trace"))
        calls = (
            lambda: plain.run(None, workload.inputs),
            lambda: profiled.run(None, workload.inputs),
        )
        _alternate(*calls, _WARMUP)
        times = _alternate(*calls, runs)
        events = json.loads(Path(profiled.end_profiling()).read_text("utf-8"))
    start = [event["ts"] for event in events if event["name"] == "model_run"][_WARMUP]
    kernels = (event for event in events if event["name"].endswith("_kernel_time"))
    return _figures(*times, sum(event["dur"] for event in kernels if event["ts"] >= start) / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.profiling",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--threads", nargs="+", type=int, default=[1, 2], metavar="N", help="default: 1 2")
    add("--runs", type=int, default=1000, help="with profiling, and as many without; default: 1000")
    options = parser.parse_args()
    if min(options.threads) < 1 or not 1 <= options.runs <= _MOST_RUNS:
        parser.error(f"--threads must be positive, and --runs from 1 to {_MOST_RUNS}")
    titles = ["Model", "Engine", "Threads", "Run, ms", "Overhead", "Steps' sum over the run"]
    print(table_head(titles, text_columns=2))
    for workload in (prepare(path, {}) for path in CASES["mobilenet_v2"]()):
        engines = {"Sanderling": _sanderling}
        if workload.format == "onnx":
            engines["ONNX Runtime"] = _onnxruntime
        for threads in options.threads:
            for title, measure in engines.items():
                figures = measure(workload, threads, options.runs)
                cells = [f"`{workload.title}`", title, str(threads), milliseconds(figures.seconds)]
                shares = [f"{figures.overhead:.1%}", f"{figures.covered:.1%}"]
                print(line([*cells, *shares]), flush=True)


if __name__ == "__main__":
    main()
