"""Stops runs with a timeout and from another thread, and then uses the Session again.

usage: cancel.py MODEL
"""

import sys
import threading

import numpy as np

import sanderling as sl

model = sl.load(sys.argv[1])
session = model.session()
inputs = {info.name: np.zeros(info.example_shape, info.dtype) for info in model.signature().inputs}

try:
    session.run(inputs, timeout=0.0001)
except sl.DeadlineExceeded as error:
    print("stopped:", error.code)

token = sl.CancelToken()
threading.Timer(0.05, token.cancel).start()
try:
    while True:
        session.run(inputs, cancel=token)
except sl.Cancelled as error:
    print("stopped:", error.code)

print("finished:", *session.run(inputs))
