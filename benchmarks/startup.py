"""Times a new process from opening a model to its first result, and finds its peak memory.

Each trial has its own process, with the engines imported and the files in the system's cache.
Memory is the peak resident size beyond that at the start, mapped files included.

example:
  .venv/bin/python -m benchmarks.startup --trials 9
"""

import argparse
import multiprocessing
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.cases import CASES
from benchmarks.engines import PEERS, Run, Settings, open_sanderling
from benchmarks.report import line, table_head
from benchmarks.workload import Workload, prepare

Open = Callable[[Workload, Settings], Run]


def _status_bytes(field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) << 10


def _start(open_model: Open, workload: Workload, settings: Settings) -> tuple[float, int]:
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before = _status_bytes("VmRSS")
    start = time.perf_counter()
    run = open_model(workload, settings)
    run()
    seconds = time.perf_counter() - start
    run()
    return seconds, _status_bytes("VmHWM") - before


def _measure(
    entrants: dict[str, Open], workload: Workload, settings: Settings, trials: int
) -> dict[str, tuple[float, float]]:
    """Each entrant's median seconds and bytes. A first round, which fills caches, is dropped."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["benchmarks.engines", "benchmarks.report"])
    samples: dict[str, list[tuple[float, int]]] = {title: [] for title in entrants}
    for _ in range(trials + 1):
        for title, open_model in entrants.items():
            with context.Pool(1) as pool:
                samples[title].append(pool.apply(_start, (open_model, workload, settings)))
    return {
        title: (
            statistics.median(t for t, _ in each[1:]),
            statistics.median(b for _, b in each[1:]),
        )
        for title, each in samples.items()
    }


def _print_rows(workload: Workload, settings: Settings, trials: int, cache: str) -> None:
    peers = {peer.title: peer.open for peer in PEERS.values() if workload.format in peer.formats}
    ours: dict[str, Open] = {
        "Sanderling": open_sanderling,
        "Sanderling, cached": partial(open_sanderling, cache_folder=cache),
        "Sanderling, `save_memory`": partial(open_sanderling, save_memory=True),
    }
    figures = _measure(ours | peers, workload, settings, trials)
    fastest, leanest = (min(figures[title][i] for title in peers) for i in range(2))
    for title, (seconds, size) in figures.items():
        ratios = (
            [f"{fastest / seconds:.2f}", f"{leanest / size:.2f}"] if title in ours else ["", ""]
        )
        cells = [f"{seconds * 1e3:.1f}", ratios[0], f"{size / 2**20:.1f}", ratios[1]]
        print(line([f"`{workload.title}`", title, *cells]), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.startup",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--cases", nargs="+", choices=CASES, default=["resnet50", "mobilenet_v2"], metavar="CASE")
    add("--threads", type=int, default=2, help="default: 2")
    add("--trials", type=int, default=5, help="default: 5")
    options = parser.parse_args()
    if min(options.threads, options.trials) < 1:
        parser.error("--threads and --trials must be positive")
    print(table_head(["Model", "Engine", "First result, ms", "Ratio", "Peak MiB", "Ratio"], 2))
    with tempfile.TemporaryDirectory() as cache:
        for path in (path for case in options.cases for path in CASES[case]()):
            _print_rows(prepare(path, {}), Settings(options.threads), options.trials, cache)


if __name__ == "__main__":
    main()
