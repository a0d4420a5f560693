"""Times how long a run takes to return once it is cancelled, beside ONNX Runtime.

A second thread cancels at a seeded random moment of the run. The clock starts when the flag is set,
so a late wake-up does not count. That thread then blocks, which frees the GIL for the run's return.
A trial in which it was descheduled while setting the flag is repeated.

example:
  .venv/bin/python -m benchmarks.cancellation --trials 500 --threads 1
"""

import argparse
import contextlib
import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper

import sanderling as sl
from benchmarks import models
from benchmarks.models import architectures
from benchmarks.workload import Tensors

_LONGEST_CANCEL_CALL = 100e-6
_ENDLESS_WINDOW = 0.02
_FEWEST_TRIALS = 5

Attempt = tuple[Callable[[], None], Callable[[], None]]
"""One run, which returns quietly if it is cancelled, and what cancels it."""


@dataclass(frozen=True)
class Case:
    title: str
    model: bytes
    inputs: Tensors
    ends: bool = True


def _serialize(graph: onnx.GraphProto) -> bytes:
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    data: bytes = model.SerializeToString()
    return data


def _matmul() -> Case:
    shape = 4096, 4096
    a, b, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in "aby")
    graph = helper.make_graph([helper.make_node("MatMul", "ab", "y")], "matmul", [a, b], [y])
    matrix = np.random.default_rng(0).random(shape, np.float32)
    return Case("MatMul 4096³", _serialize(graph), {"a": matrix, "b": matrix})


def _resnet50() -> Case:
    model = models.float_onnx(architectures.resnet50).read_bytes()
    (image,) = sl.load(model, optimize=False).signature().inputs
    pixels = np.random.default_rng(0).random(image.example_shape, np.float32)
    return Case("ResNet-50", model, {image.name: pixels})


def _endless_loop() -> Case:
    def scalar(name: str, element: int = TensorProto.FLOAT) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, element, [])

    body = helper.make_graph(
        [helper.make_node("Identity", ["on"], ["still_on"]), helper.make_node("Neg", "a", "b")],
        "body",
        [scalar("i", TensorProto.INT64), scalar("on", TensorProto.BOOL), scalar("a")],
        [scalar("still_on", TensorProto.BOOL), scalar("b")],
    )
    loop = helper.make_node("Loop", ["", "go", "x"], ["y"], body=body)
    declared = [scalar("go", TensorProto.BOOL), scalar("x")]
    graph = helper.make_graph([loop], "loop", declared, [scalar("y")])
    inputs = {"go": np.array(True), "x": np.array(1, np.float32)}
    return Case("Endless Loop", _serialize(graph), inputs, ends=False)


def _open_sanderling(case: Case, threads: int) -> Callable[[], Attempt]:
    session = sl.load(case.model, threads=threads).session()

    def attempt() -> Attempt:
        token = sl.CancelToken()

        def run() -> None:
            with contextlib.suppress(sl.Cancelled):
                session.run(case.inputs, cancel=token)

        return run, token.cancel

    return attempt


def _open_onnxruntime(case: Case, threads: int) -> Callable[[], Attempt]:
    onnxruntime.set_default_logger_severity(4)  # It logs each termination as an error.
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    settings.log_severity_level = 4
    session = onnxruntime.InferenceSession(case.model, settings, ["CPUExecutionProvider"])

    def attempt() -> Attempt:
        options = onnxruntime.RunOptions()
        options.log_severity_level = 4

        def run() -> None:
            try:
                session.run(None, case.inputs, options)
            except Exception as error:
                if "terminate flag" not in str(error):
                    raise

        return run, lambda: setattr(options, "terminate", True)

    return attempt


def _trial(attempt: Attempt, delay: float) -> float | None:
    """Seconds from the cancel to the return, or None if the trial shows nothing."""
    run, cancel = attempt
    before = after = 0.0
    running = threading.Lock()

    def cancel_later() -> None:
        nonlocal before, after
        time.sleep(delay)
        before = time.perf_counter()
        cancel()
        after = time.perf_counter()
        running.acquire()

    canceller = threading.Thread(target=cancel_later)
    with running:
        canceller.start()
        run()
        returned = time.perf_counter()
    canceller.join()
    is_sound = before < returned and after - before < _LONGEST_CANCEL_CALL
    return returned - before if is_sound else None


def _run_time(new_attempt: Callable[[], Attempt]) -> float:
    new_attempt()[0]()
    start = time.perf_counter()
    new_attempt()[0]()
    return time.perf_counter() - start


def measure(
    case: Case, new_attempt: Callable[[], Attempt], trials: int, seconds: float = float("inf")
) -> list[float]:
    """Stops early once `seconds` have passed."""
    window = _run_time(new_attempt) if case.ends else _ENDLESS_WINDOW
    _trial(new_attempt(), min(window / 2, _ENDLESS_WINDOW))  # A process's first throw is slow.
    moments = random.Random(0)
    latencies: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(latencies) < trials:
        if len(latencies) >= _FEWEST_TRIALS and time.perf_counter() > deadline:
            break
        latency = _trial(new_attempt(), moments.uniform(0, window))
        if latency is not None:
            latencies.append(latency)
    return latencies


def _row(case: Case, engine: str, latencies: list[float]) -> str:
    median, high, highest = 1e3 * np.quantile(latencies, [0.5, 0.99, 1], method="inverted_cdf")
    figures = f"{len(latencies)} | {median:.3f} | {high:.3f} | {highest:.3f}"
    return f"| {case.title} | {engine} | {figures} |"


_CASES = {"matmul": _matmul, "resnet50": _resnet50, "loop": _endless_loop}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.cancellation",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--cases", nargs="+", choices=_CASES, default=list(_CASES), help="default: all")
    add("--threads", type=int, default=2, help="default: 2")
    add("--trials", type=int, default=200, help="default: 200")
    add("--seconds", type=float, default=15, help="the most for ONNX Runtime's trials; default: 15")
    options = parser.parse_args()
    if min(options.threads, options.trials) < 1:
        parser.error("--threads and --trials must be positive")
    print(f"Milliseconds from cancel to return. Threads: {options.threads}.\n")
    print("| Model | Engine | Trials | Median | 99th percentile | Highest |")
    print("|---|---|--:|--:|--:|--:|")
    for name in options.cases:
        case = _CASES[name]()
        ours = measure(case, _open_sanderling(case, options.threads), options.trials)
        print(_row(case, "Sanderling", ours), flush=True)
        peer = _open_onnxruntime(case, options.threads)
        print(_row(case, "ONNX Runtime", measure(case, peer, options.trials, options.seconds)))
        del peer  # Its workers spin.


if __name__ == "__main__":
    main()
