"""Times a Vulkan device beside our CPU and, where there is CUDA, PyTorch. The batch is 1.

example:
  .venv/bin/python -m benchmarks.gpu --device vulkan:1
"""

import argparse
import functools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

import sanderling as sl
from benchmarks.cases import CASES, ROOT, SHAPES
from benchmarks.report import line, milliseconds, table_head
from benchmarks.timing import median_seconds

_MODELS = ("resnet50", "mobilenet_v2", "minilm")
_TOLERANCE = 1e-3


def _torch_seconds(python: Path, device: str, seconds: float) -> dict[str, float]:
    if not python.exists():
        return {}
    command = [str(python), "-m", "benchmarks.gpu_torch", device, str(seconds)]
    times: dict[str, float] = json.loads(subprocess.check_output(command, cwd=ROOT))
    return times


def _our_seconds(path: Path, gpu: sl.DeviceInfo, seconds: float) -> list[float]:
    """On the CPU, and then in each of the GPU's precisions."""
    models = [sl.load(path)]
    models += [sl.load(path, device=gpu.name, precision=each) for each in gpu.precisions]
    random = np.random.default_rng(0)
    inputs = {
        info.name: random.uniform(1, 2, SHAPES.get(info.name, info.example_shape)).astype(
            info.dtype
        )
        for info in models[0].signature().inputs
    }
    runs = [functools.partial(model.session().run, inputs) for model in models]
    expected, actual = (next(iter(run().values())) for run in runs[:2])
    if not np.abs(actual - expected).max() <= _TOLERANCE * np.abs(expected).max():
        sys.exit(f"{path.name} gives another result on {gpu.name}")
    return median_seconds(runs, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--device", default="vulkan:0")
    parser.add_argument("--seconds", type=float, default=2, help="for each model and engine")
    parser.add_argument("--torch-python", type=Path, default=ROOT / "build/export-venv/bin/python")
    parser.add_argument("--torch-device", default="cuda")
    options = parser.parse_args()
    gpus = {device.name: device for device in sl.devices()[1:]}
    if options.device not in gpus:
        parser.error(f"there is no {options.device}; see `sanderling devices`")
    gpu = gpus[options.device]
    torch = _torch_seconds(options.torch_python, options.torch_device, options.seconds)

    print(f"{gpu.description} ({gpu.kind}). Times are in ms; a ratio above 1 favours it.\n")
    ours = [f"Vulkan {precision}" for precision in gpu.precisions]
    print(table_head(["Model", "CPU", *ours, "PyTorch", "CPU / Vulkan", "PyTorch / Vulkan"]))
    for name in _MODELS:
        path = CASES[name]()[0]
        if not path.exists():
            print(f"Skipping {name}: {path} is missing", file=sys.stderr)
            continue
        times = _our_seconds(path, gpu, options.seconds)
        peer = torch.get(name)
        cells = [*map(milliseconds, times), milliseconds(peer) if peer else "-"]
        ratios = [f"{times[0] / times[1]:.2f}", f"{peer / times[1]:.2f}" if peer else "-"]
        print(line([f"`{name}`", *cells, *ratios]), flush=True)


if __name__ == "__main__":
    main()
