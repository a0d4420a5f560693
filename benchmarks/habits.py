"""Times the ways in which applications use models, each over the cost of plain repeated runs.

example:
  .venv/bin/python -m benchmarks.habits --threads 1
"""

import argparse
import itertools
import random
import statistics
import time
from collections.abc import Callable, Iterable

import numpy as np

import sanderling as sl
from benchmarks.cases import CASES, SHAPES
from benchmarks.engines import Run, Settings, open_sanderling
from benchmarks.report import line, table_head
from benchmarks.timing import median_seconds
from benchmarks.workload import Tensors, prepare

_FRAME_SECONDS = 1 / 30
_BATCH = 10
_LENGTHS = range(8, 129, 3)  # More than a Session keeps bound.


def _open(case: str, threads: int) -> Run:
    return open_sanderling(prepare(CASES[case]()[0], {}), Settings(threads))


def _paced(threads: int, seconds: float) -> float:
    """All the processor time of frames, over that of the runs within them."""
    run = _open("mobilenet_v2", threads)
    run()
    busy, start = 0.0, time.process_time()
    for _ in range(max(round(seconds / _FRAME_SECONDS), 1)):
        due, before = time.perf_counter() + _FRAME_SECONDS, time.process_time()
        run()
        busy += time.process_time() - before
        time.sleep(max(due - time.perf_counter(), 0))
    return (time.process_time() - start) / busy


def _in_turn(threads: int, seconds: float) -> float:
    runs = [_open(case, threads) for case in ("mobilenet_v2", "resnet18", "efficientnet_b0")]
    *alone, together = median_seconds([*runs, lambda: [run() for run in runs]], seconds)
    return together / sum(alone)


def _changing_lengths(threads: int, seconds: float) -> float:
    """Each new length is run, and at once run again."""
    session = sl.load(CASES["minilm"]()[0], threads=threads).session()
    lengths = random.Random(0).sample(_LENGTHS, len(_LENGTHS))
    times: dict[int, list[tuple[float, float]]] = {length: [] for length in lengths}
    deadline = time.perf_counter() + 3 * seconds
    while time.perf_counter() < deadline or not all(times.values()):
        for length in lengths:
            inputs: Tensors = dict.fromkeys(SHAPES, np.ones((1, length), np.int64))
            times[length].append((_time(session.run, inputs), _time(session.run, inputs)))
    new, known = (
        sum(statistics.median(pair[i] for pair in pairs) for pairs in times.values())
        for i in range(2)
    )
    return new / known


def _time(run: Callable[[Tensors], object], inputs: Tensors) -> float:
    start = time.perf_counter()
    run(inputs)
    return time.perf_counter() - start


def _batched(case: str) -> Callable[[int, float], float]:
    def measure(threads: int, seconds: float) -> float:
        workload = prepare(CASES[case]()[0], {})
        ((name, image),) = workload.inputs.items()
        model = sl.load(workload.path, threads=threads)
        runners = [model.session().runner() for _ in range(2)]
        for runner, batch in zip(runners, (1, _BATCH), strict=True):
            images = np.concatenate([image] * batch)
            runner.resize(name, images.shape, strict=False)
            runner.set_input(name, images)
        single, batched = median_seconds([runner.invoke for runner in runners], seconds)
        return batched / single / _BATCH

    return measure


def _habits() -> Iterable[tuple[str, Callable[[int, float], float]]]:
    yield "Processor time at 30 MobileNetV2 runs a second, over that inside the runs", _paced
    yield "MobileNetV2, ResNet-18 and EfficientNet-B0 in turn, over their sum", _in_turn
    if CASES["minilm"]()[0].exists():
        yield "MiniLM at a new length from 8 to 128, over the same length again", _changing_lengths
    yield f"MobileNetV2 at batch {_BATCH}, over {_BATCH} single runs", _batched("mobilenet_v2")
    yield f"ResNet-50 at batch {_BATCH}, over {_BATCH} single runs", _batched("resnet50")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.habits",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2], help="default: 1 2")
    parser.add_argument("--seconds", type=float, default=2, help="for each time; default: 2")
    options = parser.parse_args()
    print(table_head(["Use", *(f"Threads: {count}" for count in options.threads)]))
    for title, measure in _habits():
        ratios = map(measure, options.threads, itertools.repeat(options.seconds))
        print(line([title, *(f"{ratio:.2f}" for ratio in ratios)]), flush=True)


if __name__ == "__main__":
    main()
