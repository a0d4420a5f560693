"""Classifies a folder of images on a Ray cluster, or on this machine if there is none.

usage: ray_classify.py MODEL FOLDER
"""

import sys
from pathlib import Path

import ray

import sanderling as sl
from sanderling.ray import Predictor

model = Path(sys.argv[1]).resolve()
signature = sl.load(model, optimize=False).signature()

images = ray.data.read_images(sys.argv[2], mode="RGB", include_paths=True)
predictor = Predictor(
    model,
    inputs={signature.inputs[0].name: "image"},
    outputs={signature.outputs[0].name: "scores"},
    keep_inputs=False,
    preprocess=sl.Preprocess(),  # So that the model takes pixels of any size.
)
for row in images.map_batches(predictor, batch_size=16, num_cpus=1).iter_rows():
    print(f"{row['path']}: class {row['scores'].argmax()}")
