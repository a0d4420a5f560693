"""An ONNX Runtime script, with its import changed. It classifies with a torchvision model.

usage: compat_onnxruntime.py MODEL.onnx IMAGE
"""

import sys

import numpy as np
from PIL import Image

import sanderling.compat as ort  # In place of: import onnxruntime as ort

session = ort.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
pixels = np.asarray(Image.open(sys.argv[2]).convert("RGB").resize((224, 224))) / 255
normalized = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
batch = normalized.transpose(2, 0, 1)[None].astype(np.float32)
(scores,) = session.run(None, {session.get_inputs()[0].name: batch})
print("class", scores.argmax())
