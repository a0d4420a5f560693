"""Times ResNet-50 in two stages, beside the same stages on ONNX Runtime and Python threads; then
the cost of a hop, and the memory of a long stream.

example:
  .venv/bin/python -m benchmarks.pipeline --items 20
"""

import argparse
import json
import queue
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

import sanderling as sl
from benchmarks.cases import BUILD, CASES
from benchmarks.report import line, table_head
from benchmarks.workload import Tensors, prepare

_HOPS = BUILD / "pipeline_hops"
_ROUNDS = 7
_Stream = Callable[[list[Tensors]], list[Tensors]]


def _open(path: Path) -> Callable[[Tensors], Tensors]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    names = [each.name for each in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(None, inputs), strict=True))


def _wire_by_hand(model: Path, config: Path) -> _Stream:
    """ONNX Runtime on the two parts that a pipeline file names, with a queue between them."""
    parts = []
    for name, stage in json.loads(config.read_text("utf-8"))["stages"].items():
        path = config.with_name(f"{name}.onnx")
        onnx.utils.extract_model(model, path, list(stage["inputs"]), stage["outputs"])
        parts.append(_open(path))
    first, second = parts

    def stream(items: list[Tensors]) -> list[Tensors]:
        between: queue.Queue[Tensors] = queue.Queue(4)

        def feed() -> None:
            for inputs in items:
                between.put(first(inputs))

        threading.Thread(target=feed).start()
        return [second(between.get()) for _ in items]

    return stream


def _serially(run: Callable[[Tensors], Tensors]) -> _Stream:
    return lambda items: [run(inputs) for inputs in items]


def _rates(streams: list[_Stream], items: list[Tensors]) -> list[float]:
    """Items a second. The streams take turns, and must agree."""
    expected, *others = (stream(items[:2])[0] for stream in streams)
    for outputs in others:
        for name, array in expected.items():
            np.testing.assert_allclose(outputs[name], array, atol=1e-3 * np.abs(array).max())
    seconds: list[list[float]] = [[] for _ in streams]
    for _ in range(_ROUNDS):
        for times, stream in zip(seconds, streams, strict=True):
            start = time.perf_counter()
            stream(items)
            times.append(time.perf_counter() - start)
    return [len(items) / statistics.median(times) for times in seconds]


def _report_split(count: int) -> None:
    model = next(path for path in CASES["resnet50"]() if path.suffix == ".onnx")
    with tempfile.TemporaryDirectory() as folder, sl.Pipeline.split(model, 2) as pipeline:
        config = Path(folder, "pipeline.json")
        pipeline.save(config)
        streams: list[_Stream] = [
            _serially(sl.load(model, threads=1).session().run),
            lambda items: list(pipeline.map(items)),
            _serially(_open(model)),
            _wire_by_hand(model, config),
        ]
        rates = _rates(streams, [prepare(model, {}).inputs] * count)
    print(table_head(["ResNet-50, images a second", "One thread", "Two stages", "Ratio"], 1))
    for title, (alone, staged) in {"Sanderling": rates[:2], "ONNX Runtime": rates[2:]}.items():
        print(line([title, f"{alone:.1f}", f"{staged:.1f}", f"{staged / alone:.2f}"]), flush=True)


def _run_hops(stages: int, items: int, consumer_microseconds: int) -> tuple[float, float]:
    """The seconds and the peak MiB."""
    command = [str(each) for each in (_HOPS, stages, items, consumer_microseconds)]
    seconds, kibibytes = subprocess.check_output(command, text=True).split()
    return float(seconds), float(kibibytes) / 1024


def _report_hops() -> None:
    items = 100_000
    print("\n" + table_head(["Empty stages", "Microseconds a hop"], 0))
    for stages in (1, 2, 4, 16):
        seconds = _run_hops(stages, items, 0)[0]
        print(line([str(stages), f"{seconds / items / stages * 1e6:.1f}"]), flush=True)
    print("\n" + table_head(["Items, with a slow consumer", "Peak MiB"], 0))
    for items in (10_000, 1_000_000):
        print(line([f"{items:,}", f"{_run_hops(2, items, 30)[1]:.1f}"]), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.pipeline",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--items", type=int, default=50, help="images in a round; default: 50")
    options = parser.parse_args()
    if options.items < 1:
        parser.error("--items must be positive")
    _report_split(options.items)
    _report_hops()


if __name__ == "__main__":
    main()
