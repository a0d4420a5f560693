"""Prints a model's slowest steps, and writes a page with them all.

usage: profile_model.py MODEL PAGE.html
"""

import sys
from pathlib import Path

import numpy as np

import sanderling as sl

model = sl.load(sys.argv[1])
session = model.session()
inputs = {info.name: np.zeros(info.example_shape, info.dtype) for info in model.signature().inputs}

session.run(inputs)  # A warm-up, which is not counted.
session.start_profiling()
for _ in range(10):
    session.run(inputs)

profile = session.profile()
print(profile.to_table(rows=5))
Path(sys.argv[2]).write_text(profile.to_html(), encoding="utf-8")
