"""Times loading graphs of 10,000 and 100,000 operators, and their first run, in processor time.

example:
  .venv/bin/python -m benchmarks.scaling --nodes 2000
"""

import argparse
import time

import numpy as np

import sanderling as sl
from benchmarks.large_graphs import SHAPES, WRITERS, Files
from benchmarks.report import line, table_head

_GROWTH = 10


def _measure(files: Files, rounds: int) -> tuple[float, float]:
    """The least seconds to load, and for a Session's first run, which plans its memory."""
    loads, runs = [], []
    for _ in range(rounds):
        start = time.process_time()
        model = sl.load(files[0], external_data={"model.bin": files[1]}, threads=1)
        loaded = time.process_time()
        model.session().run({"t0": np.ones((2, 2), np.float32)})
        loads.append(loaded - start)
        runs.append(time.process_time() - loaded)
        del model
    return min(loads), min(runs)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--nodes", type=int, default=10_000, help="in the smaller graphs")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    counts = (options.nodes, options.nodes * _GROWTH)
    loads = [f"Load {count:,} (ms)" for count in counts]
    print(table_head(["Format", "Graph", *loads, "Growth", "Growth of the first run"], 2))
    for name, write in WRITERS.items():
        for shape, make in SHAPES.items():
            small, large = (_measure(write(make(count)), options.rounds) for count in counts)
            times = [f"{1000 * each[0]:,.0f}" for each in (small, large)]
            growths = [f"{after / before:.1f}x" for before, after in zip(small, large, strict=True)]
            print(line([name, shape, *times, *growths]), flush=True)


if __name__ == "__main__":
    main()
