"""A model file with the inputs that every engine is given."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import sanderling as sl
from benchmarks.cases import CORPUS

_PORTRAIT = CORPUS / "images" / "grace_hopper.bmp"

Tensors = dict[str, NDArray[Any]]
Shapes = Mapping[str, tuple[int, ...]]


@dataclass(frozen=True)
class Workload:
    """Names are those of the signature, which is the file's first."""

    path: Path
    format: str
    signature: str
    inputs: Tensors
    output_names: list[str]
    quantized: bool
    flops: int

    @property
    def title(self) -> str:
        """The file's name, with its folder's if that alone tells the model."""
        return "/".join(self.path.parts[-2 if self.path.name.startswith("model") else -1 :])


def prepare(path: Path, shapes: Shapes) -> Workload:
    """An input that `shapes` does not name has its example shape."""
    model = sl.load(path)
    signature = next(iter(model.signatures.values()))
    shapes = {info.name: shapes.get(info.name, info.example_shape) for info in signature.inputs}
    random = np.random.default_rng(0)
    steps = model.plan(signature.key, shapes).steps
    return Workload(
        path=path,
        format=model.format,
        signature=signature.key,
        inputs={
            info.name: _example_array(random, info.dtype, shapes[info.name])
            for info in signature.inputs
        },
        output_names=[info.name for info in signature.outputs],
        quantized=any(step.dtype in (np.int8, np.uint8) for step in steps),
        flops=sum(step.flops for step in steps),
    )


def _example_array(
    random: np.random.Generator, dtype: np.dtype[Any], shape: tuple[int, ...]
) -> NDArray[Any]:
    if dtype.kind == "f":
        return random.uniform(-1, 1, shape).astype(dtype)
    # In noise a pose model finds nothing, so its outputs could not be compared.
    if dtype == np.uint8 and len(shape) == 4 and shape[3] == 3 and _PORTRAIT.exists():
        pixels = Image.open(_PORTRAIT).convert("RGB").resize((shape[2], shape[1]))
        return np.tile(np.asarray(pixels), (shape[0], 1, 1, 1))
    # Wider integers are indices or masks, for which 0 and 1 are always valid.
    return random.integers(256 if dtype in (np.int8, np.uint8) else 2, size=shape).astype(dtype)
