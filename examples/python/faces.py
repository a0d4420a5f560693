"""Finds faces with UltraFace, crops them, and has YuNet find the eyes, nose and mouth in each crop.

usage: faces.py ultraface_rfb_320.onnx yunet_n_dynamic.onnx IMAGE...
"""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

import sanderling as sl

Array = NDArray[Any]
LEAST_SCORE = 0.7
MOST_OVERLAP = 0.3
CROP_SIZE = 96
STRIDE = 16  # Of the grid on which YuNet finds faces as large as those in the crops.


def overlaps(box: Array, others: Array) -> Array:
    """Intersection over union. A box is left, top, right and bottom."""
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = sides.clip(0).prod(1)
    areas = (others[:, 2:] - others[:, :2]).prod(1)
    result: Array = shared / (areas + (box[2:] - box[:2]).prod() - shared)
    return result


def best_boxes(scores: Array, boxes: Array) -> Array:
    kept = np.empty((0, 4), np.float32)
    for place in np.argsort(-scores)[: np.count_nonzero(scores >= LEAST_SCORE)]:
        if (overlaps(boxes[place], kept) <= MOST_OVERLAP).all():
            kept = np.vstack([kept, boxes[place]])
    return kept


def crop(inputs: Mapping[str, Array]) -> dict[str, Array]:
    """Gives a batch of as many crops as there are faces, each with a margin around it."""
    image = inputs["image"][0]
    size = np.array(image.shape[1::-1])
    boxes = best_boxes(inputs["scores"][0, :, 1], inputs["boxes"][0]) * np.tile(size, 2)
    margins = (boxes[:, 2:] - boxes[:, :2]) / 4
    frames = boxes + np.hstack([-margins, margins])
    # YuNet takes no empty batch, so an image without faces gives one blank crop.
    crops = np.zeros((max(len(boxes), 1), CROP_SIZE, CROP_SIZE, 3), np.uint8)
    for face, frame in zip(crops, frames, strict=False):
        columns, rows = np.linspace(frame[:2], frame[2:], CROP_SIZE).clip(0, size - 1).astype(int).T
        face[:] = image[np.ix_(rows, columns)]
    return {"crops": crops, "boxes": boxes, "frames": frames}


def locate(inputs: Mapping[str, Array]) -> dict[str, Array]:
    """Gives each face's five landmarks, in the image's pixels."""
    points = np.empty((len(inputs["frames"]), 5, 2))
    for face, frame in enumerate(inputs["frames"]):
        cell = np.argmax(inputs["cls"][face] * inputs["obj"][face])
        row, column = divmod(cell, CROP_SIZE // STRIDE)
        in_crop = (inputs["kps"][face, cell].reshape(5, 2) + np.array([column, row])) * STRIDE
        points[face] = frame[:2] + in_crop / CROP_SIZE * (frame[2:] - frame[:2])
    return {"points": points}


def make_pipeline(detector: str, marker: str) -> sl.Pipeline:
    scaled = sl.Preprocess(mean=127, std=128)
    raw = sl.Preprocess(preset="raw", channel_order="BGR", width=CROP_SIZE, height=CROP_SIZE)
    marks = {name: ("mark", f"{name}_{STRIDE}") for name in ("cls", "obj", "kps")}
    stages = {
        "detect": sl.Stage(detector, {"input": "image"}, preprocess=scaled),
        "crop": sl.Stage(
            crop, {"image": "image", "scores": ("detect", "scores"), "boxes": ("detect", "boxes")}
        ),
        "mark": sl.Stage(marker, {"input": ("crop", "crops")}, preprocess=raw),
        "locate": sl.Stage(locate, {"frames": ("crop", "frames"), **marks}),
    }
    return sl.Pipeline(stages, {"boxes": ("crop", "boxes"), "points": ("locate", "points")})


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    detector, marker, *paths = sys.argv[1:]
    with make_pipeline(detector, marker) as pipeline:
        frames = ({"image": sl.load_image(path)[None]} for path in paths)
        for path, result in zip(paths, pipeline.map(frames), strict=True):
            print(f"{path}: {len(result['boxes'])} found")
            for box, points in zip(result["boxes"], result["points"], strict=True):
                print(
                    f"  {box.round().astype(int).tolist()}: {points.round().astype(int).tolist()}"
                )
        print(pipeline.statistics(), file=sys.stderr)


if __name__ == "__main__":
    main()
