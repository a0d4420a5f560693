"""Trains a model through its signatures, saves its variables, and restores them in a new Session.

usage: train.py MODEL STATE_FILE

The model fits a line, and has the signatures train(x, y) and infer(x).
"""

import sys

import numpy as np

import sanderling as sl

model = sl.load(sys.argv[1])
print("signatures:", *model.signatures)

session = model.session()
for step in range(500):
    x = np.full((1, 1), step % 3 - 1, np.float32)
    session.run({"x": x, "y": 2 * x + 1}, signature="train")
session.save_state(sys.argv[2])

later = model.session()
later.restore_state(sys.argv[2])
(y,) = later.run({"x": np.full((1, 1), 3, np.float32)}, signature="infer").values()
print(f"2 * 3 + 1 = {y.item():.1f}")
