"""Runs a model on zeros, and prints what goes in and comes out.

usage: run_model.py MODEL
"""

import sys

import numpy as np

import sanderling as sl

model = sl.load(sys.argv[1])
inputs = {info.name: np.zeros(info.example_shape, info.dtype) for info in model.signature().inputs}
outputs = model.session().run(inputs)
for name, array in (inputs | outputs).items():
    print(f"{name}: {array.dtype}{list(array.shape)}")
