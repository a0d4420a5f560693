"""Converts the models of torch_twins.py to Core ML.

Usage: export_coreml.py CACHE, after torch_twins.py. It adds to CACHE/twins_NAME/ model.mlpackage,
in float32, and model_fp16.mlpackage, in the half precision that is coremltools' default.
"""

import os
import sys
from pathlib import Path

import coremltools as ct
import numpy as np
import torch
from torch_twins import MODELS

PRECISIONS = {"model": ct.precision.FLOAT32, "model_fp16": ct.precision.FLOAT16}
# coremltools lacks these operators, with which transformers makes an attention mask.
NEW_ONES = torch.ops.aten.new_ones.default
STAND_INS = {
    NEW_ONES: torch.export.default_decompositions()[NEW_ONES],
    torch.ops.aten.__and__.Tensor: torch.logical_and,
}


def save_coreml(name: str, folder: Path) -> None:
    missing = [stem for stem in PRECISIONS if not (folder / f"{stem}.mlpackage").exists()]
    if not missing:
        return
    model, inputs = MODELS[name]()
    program = torch.export.export(model, tuple(inputs.values())).run_decompositions(STAND_INS)
    for stem in missing:
        converted = ct.convert(
            program,
            # Core ML has no int64.
            inputs=[
                ct.TensorType(key, each.shape, np.float32 if each.is_floating_point() else np.int32)
                for key, each in inputs.items()
            ],
            outputs=[ct.TensorType("output", dtype=np.float32)],
            compute_precision=PRECISIONS[stem],
            minimum_deployment_target=ct.target.iOS18,
            skip_model_load=True,
        )
        partial = folder / f"{stem}.partial.mlpackage"
        converted.save(str(partial))
        partial.rename(folder / f"{stem}.mlpackage")


if __name__ == "__main__":
    os.environ["SANDERLING_MODEL_CACHE"] = sys.argv[1]
    torch.set_num_threads(1)
    for each in MODELS:
        save_coreml(each, Path(sys.argv[1]) / f"twins_{each}")
