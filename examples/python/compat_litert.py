"""A LiteRT script, with its import changed. It classifies with a model that takes uint8 pixels.

usage: compat_litert.py MODEL.tflite IMAGE
"""

import sys

import numpy as np
from PIL import Image

import sanderling.compat as tflite  # In place of: import ai_edge_litert.interpreter as tflite

interpreter = tflite.Interpreter(model_path=sys.argv[1], num_threads=2)
interpreter.allocate_tensors()
image_input = interpreter.get_input_details()[0]
_, height, width, _ = image_input["shape"]
pixels = np.asarray(Image.open(sys.argv[2]).convert("RGB").resize((width, height)))
interpreter.set_tensor(image_input["index"], pixels[None])
interpreter.invoke()
scores = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
print("class", scores.argmax())
