"""Times several functions in turn, so that a machine's changing speed affects them alike."""

import random
import statistics
import time
from collections.abc import Callable, Sequence

_BURST_SECONDS = 0.1
_FEWEST_BURSTS = 3


def median_seconds(runs: Sequence[Callable[[], object]], seconds_each: float) -> list[float]:
    """For each of `runs`, the median over its bursts of the median time of a call."""
    burst_count = max(_FEWEST_BURSTS, round(seconds_each / _BURST_SECONDS))
    medians: list[list[float]] = [[] for _ in runs]
    order = random.Random(0)
    for _ in range(burst_count):
        for index in order.sample(range(len(runs)), len(runs)):
            _wait_for_idle_workers()
            medians[index].append(_time_burst(runs[index], seconds_each / burst_count))
    return [statistics.median(bursts) for bursts in medians]


def _time_burst(run: Callable[[], object], seconds: float) -> float:
    run()  # Wakes the workers and fills the caches.
    durations: list[float] = []
    deadline = time.perf_counter() + seconds
    while not durations or time.perf_counter() < deadline:
        start = time.perf_counter()
        run()
        durations.append(time.perf_counter() - start)
    return statistics.median(durations)


def _wait_for_idle_workers() -> None:
    """Some engines' workers spin after a run, which would take a core from the next engine."""
    pause, most_pauses = 0.02, 50
    for _ in range(most_pauses):
        used = time.process_time()
        time.sleep(pause)
        if time.process_time() - used < pause / 10:
            return
