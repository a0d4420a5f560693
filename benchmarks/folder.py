"""Times `sanderling classify` on a folder, beside a script of Pillow and ONNX Runtime."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks import models
from benchmarks.cases import BUILD, CORPUS, ROOT
from benchmarks.models import architectures
from benchmarks.report import line, table_head

_PHOTOGRAPHS = 1000
_ROUNDS = 3
_CORES = 2


@dataclass(frozen=True)
class _Outcome:
    rate: float
    best_classes: list[int]
    peak_bytes: int


def _write_photographs(folder: Path) -> None:
    """Crops of the corpus's larger photographs, with sizes around ImageNet's usual 500 by 375."""
    opened = (Image.open(path) for path in sorted((CORPUS / "images").glob("*.*")))
    sources = [image.convert("RGB") for image in opened if min(image.size) >= 300]
    random = np.random.default_rng(0)
    folder.mkdir()
    for number in range(_PHOTOGRAPHS):
        size = (500, int(random.integers(300, 450)))[:: random.choice([1, 1, 1, -1])]
        source, bleed = sources[number % len(sources)], random.uniform(0, 0.1)
        photograph = ImageOps.fit(source, (size[0], size[1]), bleed=bleed)
        photograph.save(folder / f"{number:04}.jpg", quality=90)


def _run(*command: object) -> _Outcome:
    """A child starts with its parent's peak memory, so GNU time forks the one that is measured."""
    with tempfile.NamedTemporaryFile("r") as peak:
        timed = ["time", "--format=%M", f"--output={peak.name}", *map(str, command)]
        done = subprocess.run(timed, cwd=ROOT, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(f"{' '.join(timed)} failed:\n{done.stderr}")
        return _Outcome(
            json.loads(done.stderr.splitlines()[-1])["images_per_second"],
            [json.loads(each)["predictions"][0]["index"] for each in done.stdout.splitlines()],
            int(peak.read()) << 10,
        )


def _ours(model: Path, folder: Path) -> _Outcome:
    flags = ["--preset", "torchvision", "--threads", _CORES, "--json", "--summary"]
    return _run(BUILD / "sanderling", "classify", model, folder, *flags)


def _compare(model: Path, folder: Path) -> None:
    script = [sys.executable, "-m", "benchmarks.folder_script", model, folder]
    rounds = [
        (_ours(model, folder), _run(*script, 1, _CORES), _run(*script, _CORES, 1))
        for _ in range(_ROUNDS)
    ]
    rates = [
        statistics.median(each.rate for each in column) for column in zip(*rounds, strict=True)
    ]
    agreement = np.mean(np.equal(rounds[0][0].best_classes, rounds[0][1].best_classes))
    cells = [
        *(f"{rate:.0f}" for rate in rates),
        f"{rates[0] / max(rates[1:]):.2f}",
        f"{agreement:.1%}",
    ]
    print(line([f"`{model.name}`", *cells]), flush=True)


def _scale(model: Path, folder: Path) -> None:
    larger = folder.with_name("larger")
    for copy in range(10):
        (larger / str(copy + 2000)).mkdir(parents=True)
        for path in folder.iterdir():
            os.link(path, larger / str(copy + 2000) / path.name)
    print("\n" + table_head([f"Photographs, with `{model.name}`", "Seconds", "Peak MiB"]))
    for outcome in (_ours(model, folder), _ours(model, larger)):
        count = len(outcome.best_classes)
        print(
            line([f"{count:,}", f"{count / outcome.rate:.2f}", f"{outcome.peak_bytes / 2**20:.1f}"])
        )


def main() -> None:
    networks = [
        architectures.mobilenet_v3_small,
        architectures.mobilenet_v2,
        architectures.resnet18,
    ]
    paths = [CORPUS / "onnx" / "shufflenet_v2_int8.onnx", *map(models.float_onnx, networks)]
    with tempfile.TemporaryDirectory() as scratch:
        _write_photographs(folder := Path(scratch, "photographs"))
        print(
            table_head(
                [
                    "Model",
                    "Sanderling",
                    "Script, one worker",
                    "Script, two workers",
                    "Ratio",
                    "Same best class",
                ]
            )
        )
        for model in paths:
            _compare(model, folder)
        _scale(paths[2], folder)


if __name__ == "__main__":
    main()
