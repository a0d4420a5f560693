"""Streams images through a classifier and a function, which run side by side.

usage: pipeline.py MODEL IMAGE...
"""

import sys

import numpy as np

import sanderling as sl


def choose(inputs: sl.StageInputs) -> dict[str, np.intp]:
    return {"index": inputs["scores"].argmax()}


# With `preprocess`, the model takes pixels of any size, and resizes and normalises them itself.
model = sl.load(sys.argv[1], preprocess=sl.Preprocess())
signature = model.signature()
stages = {
    "score": sl.Stage(model, {signature.inputs[0].name: "image"}),
    "choose": sl.Stage(choose, {"scores": ("score", signature.outputs[0].name)}),
}

paths = sys.argv[2:]
with sl.Pipeline(stages, {"index": ("choose", "index")}) as pipeline:
    frames = ({"image": sl.load_image(path)[None]} for path in paths)
    for path, result in zip(paths, pipeline.map(frames), strict=True):
        print(f"{path}: class {result['index']}")
    print(pipeline.statistics())
