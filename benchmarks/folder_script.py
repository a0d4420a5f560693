"""The peer of the folder benchmark: what one writes with Pillow and ONNX Runtime.

usage: python -m benchmarks.folder_script MODEL FOLDER WORKERS THREADS
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime as ort
from PIL import Image, ImageOps

MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)


def classify(session: ort.InferenceSession, path: Path) -> str:
    with Image.open(path) as stored:
        ImageOps.exif_transpose(stored, in_place=True)
        image = stored.convert("RGB")
    width, height = (256 * side // min(image.size) for side in image.size)
    left, top = round((width - 224) / 2), round((height - 224) / 2)
    image = image.resize((width, height), Image.Resampling.BILINEAR)
    pixels = np.asarray(image.crop((left, top, left + 224, top + 224)), np.float32)
    x = ((pixels / 255 - MEAN) / STD).transpose(2, 0, 1)[None]
    logits = session.run(None, {session.get_inputs()[0].name: x})[0].ravel()
    powers = np.exp(logits - logits.max())
    best = np.argsort(-logits, kind="stable")[:5]
    predictions = [{"index": int(i), "score": float(powers[i] / powers.sum())} for i in best]
    return json.dumps({"image": str(path), "predictions": predictions})


def main(model: str, folder: str, workers: str, threads: str) -> None:
    options = ort.SessionOptions()
    options.intra_op_num_threads = int(threads)
    options.log_severity_level = 3
    session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    paths = sorted(Path(folder).rglob("*.jpg"))
    start = time.perf_counter()
    with ThreadPoolExecutor(int(workers)) as pool:
        for line in pool.map(lambda path: classify(session, path), paths):
            print(line)
    rate = len(paths) / (time.perf_counter() - start)
    print(json.dumps({"images_per_second": rate}), file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
