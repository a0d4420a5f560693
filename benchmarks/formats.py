"""Times one PyTorch model as ONNX, OpenVINO IR and Core ML. `make twin-models` converts them.

example:
  .venv/bin/python -m benchmarks.formats
"""

import functools
from pathlib import Path

import numpy as np

import sanderling as sl
from benchmarks.cases import PUBLISHED
from benchmarks.report import line, milliseconds, table_head
from benchmarks.timing import median_seconds

_FILES = ["model.onnx", "model.xml", "model.mlpackage", "model_fp16.mlpackage"]


def _time(folder: Path, threads: int) -> list[float]:
    given, runs = np.load(folder / "inputs.npz"), []
    for file in _FILES:
        model = sl.load(folder / file, threads=threads)
        inputs = {
            info.name: given[info.name].astype(info.dtype) for info in model.signature().inputs
        }
        runs.append(functools.partial(model.session().run, inputs))
    return median_seconds(runs, 2)


def main() -> None:
    print(
        table_head(["Model", "Threads", "ONNX, ms", "OpenVINO IR", "Core ML", "Core ML, fp16"], 1)
    )
    for name in ("resnet18", "minilm"):
        for threads in (1, 2):
            onnx, *others = _time(PUBLISHED / f"twins_{name}", threads)
            ratios = [f"{seconds / onnx:.2f}" for seconds in others]
            print(line([f"`{name}`", str(threads), milliseconds(onnx), *ratios]), flush=True)


if __name__ == "__main__":
    main()
