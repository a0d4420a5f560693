"""A model file with the inputs that every engine is given."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import sanderling as sl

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
            info.name: _random_array(random, info.dtype, shapes[info.name])
            for info in signature.inputs
        },
        output_names=[info.name for info in signature.outputs],
        quantized=any(step.dtype in (np.int8, np.uint8) for step in steps),
    )


def _random_array(
    random: np.random.Generator, dtype: np.dtype[Any], shape: tuple[int, ...]
) -> NDArray[Any]:
    if dtype.kind == "f":
        return random.random(shape).astype(dtype)
    # Wider integers are indices or masks, for which 0 and 1 are always valid.
    return random.integers(256 if dtype in (np.int8, np.uint8) else 2, size=shape).astype(dtype)
