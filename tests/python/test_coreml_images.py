"""Core ML's windows, resizing and suppression, beside ONNX Runtime and NumPy."""

import numpy as np
import pytest

import sanderling as sl
from coreml_models import BOTH, NEWEST, check, ct, each, mb, onnx
from oracles import seeded

X = seeded((2, 4, 6, 6))
C = [np.abs(seeded((4,), seed=seed)) + 0.5 for seed in range(4)]


def padding_for_onnx(pad_type, pad):
    if pad_type == "custom":
        return {"pads": [*pad[::2], *pad[1::2]]}
    return {"auto_pad": {"same": "SAME_UPPER"}.get(pad_type, pad_type.upper())}


@pytest.mark.parametrize(("target", "rank"), [(NEWEST, 1), (NEWEST, 2), (NEWEST, 3), (None, 2)])
def test_windows(tmp_path, target, rank):
    x, weights = seeded((2, 4, *[7, 6, 5][:rank])), seeded((4, 2, *[3, 2, 3][:rank])) / 4
    strides, kernel, pad = [2, 1, 2][:rank], [3, 2, 3][:rank], [1, 2, 0, 1, 1, 1][: 2 * rank]
    kinds = ["valid", "same", "same_lower", "custom"]

    def build(x):
        results = []
        for kind in kinds:
            window = {"x": x, "strides": strides, "pad_type": kind}
            window |= {"pad": pad} if kind == "custom" else {}
            results += [
                mb.conv(**window, weight=weights, bias=C[0], groups=2),
                mb.max_pool(**window, kernel_sizes=kernel),
                mb.avg_pool(**window, kernel_sizes=kernel),
                mb.avg_pool(**window, kernel_sizes=kernel, exclude_padding_from_average=True),
            ]
            if kind != "same_lower":
                results.append(mb.conv_transpose(**window, weight=weights, bias=C[0], groups=2))
        return results

    expected = []
    for kind in kinds:
        window = {"strides": strides, **padding_for_onnx(kind, pad)}
        expected += onnx("Conv", x, weights, C[0], group=2, **window)
        expected += onnx("MaxPool", x, kernel_shape=kernel, **window)
        expected += onnx("AveragePool", x, kernel_shape=kernel, count_include_pad=1, **window)
        expected += onnx("AveragePool", x, kernel_shape=kernel, **window)
        if kind != "same_lower":
            expected += onnx("ConvTranspose", x, weights, C[0], group=2, **window)
    check(tmp_path, build, x, expected=expected, target=target)


@BOTH
def test_volumes(tmp_path, target):
    x = seeded((1, 2, 3, 4, 5))

    def build(x):
        pooled = mb.max_pool(x=x, kernel_sizes=[3, 2, 1], strides=[1, 2, 2], pad_type="valid")
        return pooled, mb.reduce_mean(x=x, axes=[2, 3, 4], keep_dims=True)

    [pooled] = onnx("MaxPool", x, kernel_shape=[3, 2, 1], strides=[1, 2, 2])
    check(tmp_path, build, x, expected=[pooled, x.mean((2, 3, 4), keepdims=True)], target=target)


@BOTH
def test_images(tmp_path, target):
    weights, ceil = seeded((3, 4, 2, 2)), {"strides": [2, 2], "ceil_mode": True}

    def build(x):
        scales = {"x": x, "scale_factor_height": 2, "scale_factor_width": 3}
        sizes = {"x": x, "target_size_height": 9, "target_size_width": 4}
        return [
            mb.conv(x=x, weight=weights, dilations=[2, 3]),
            *each("max_pool", "avg_pool", x=x, kernel_sizes=[3, 3], pad_type="valid", **ceil),
            mb.l2_pool(x=x, kernel_sizes=[2, 3], pad_type="valid"),
            mb.batch_norm(x=x, gamma=C[0], beta=C[1], mean=C[2], variance=C[3], epsilon=0.1),
            mb.instance_norm(x=x, gamma=C[0], beta=C[1], epsilon=0.1),
            mb.local_response_norm(x=x, size=3, alpha=0.2, beta=0.6, k=2.0),
            *each("depth_to_space", "space_to_depth", x=x, block_size=2),
            mb.pixel_shuffle(x=mb.concat(values=[x, mb.relu(x=x)], axis=1), upscale_factor=2),
            mb.crop(x=x, crop_height=[1, 0], crop_width=[2, 1]),
            mb.upsample_nearest_neighbor(**scales),
            *(mb.upsample_bilinear(**scales, align_corners=each) for each in (True, False)),
            *(
                mb.resize_bilinear(**sizes, sampling_mode=m)
                for m in ("DEFAULT", "STRICT_ALIGN_CORNERS")
            ),
        ]

    def resized(height, width, coordinates):
        sizes = np.int64([2, 4, height, width])
        options = {"mode": "linear", "coordinate_transformation_mode": coordinates}
        return onnx("Resize", X, None, None, sizes, **options)

    ceil_for_onnx = {"kernel_shape": [3, 3], "strides": [2, 2], "ceil_mode": 1}
    expected = [
        *onnx("Conv", X, weights, dilations=[2, 3]),
        *onnx("MaxPool", X, **ceil_for_onnx),
        *onnx("AveragePool", X, **ceil_for_onnx),
        *onnx("LpPool", X, kernel_shape=[2, 3]),
        *onnx("BatchNormalization", X, *C, epsilon=0.1),
        *onnx("InstanceNormalization", X, *C[:2], epsilon=0.1),
        *onnx("LRN", X, size=3, alpha=0.2, beta=0.6, bias=2.0),
        *onnx("DepthToSpace", X, blocksize=2),
        *onnx("SpaceToDepth", X, blocksize=2),
        *onnx("DepthToSpace", np.concatenate([X, X.clip(0)], 1), blocksize=2, mode="CRD"),
        X[:, :, 1:, 2:-1],
        X.repeat(2, 2).repeat(3, 3),
        *resized(12, 18, "align_corners"),
        *resized(12, 18, "half_pixel"),
        *resized(9, 4, "asymmetric"),
        *resized(9, 4, "align_corners"),
    ]
    check(tmp_path, build, X, expected=expected, target=target)


def test_sampling(tmp_path):
    points, margins = seeded((2, 3, 5, 2)) / 2, np.int32([[1, 1], [0, 0]])
    modes = {"constant": "zeros", "border": "border", "symmetric": "reflection"}

    def build(x):
        blocks = mb.space_to_batch(x=x, block_shape=[2, 3], paddings=margins)
        return [
            mb.resize_nearest_neighbor(x=x, target_size_height=8, target_size_width=3),
            mb.resize(
                x=x, shape=[0, 12], resized_dims=np.uint32(2), interpolation_mode="NEAREST_NEIGHBOR"
            ),
            mb.upsample_nearest_neighbor(x=x, scale_factor_height=1.5, scale_factor_width=0.5),
            mb.pixel_unshuffle(x=x, downscale_factor=np.uint32(2)),
            blocks,
            mb.batch_to_space(x=blocks, block_shape=[2, 3], crops=margins),
            mb.sliding_windows(x=x, axis=3, size=3, stride=2),
            *(
                mb.resample(
                    x=x,
                    coordinates=points,
                    sampling_mode="bilinear",
                    padding_mode=mode,
                    padding_value=0.0,
                    coordinates_mode="normalized_minus_one_to_one",
                    align_corners=False,
                )
                for mode in modes
            ),
        ]

    padded = np.pad(X, [(0, 0), (0, 0), (1, 1), (0, 0)])
    expected = [
        X[:, :, (2 * np.arange(8) + 1) * 6 // 16][..., [1, 3, 5]],
        X.repeat(2, 3),
        X[:, :, np.arange(9) * 6 // 9, ::2],
        X.reshape(2, 4, 3, 2, 3, 2).transpose(0, 1, 3, 5, 2, 4).reshape(2, 16, 3, 3),
        np.concatenate([padded[:, :, i::2, j::3] for i in range(2) for j in range(3)]),
        X,
        X[..., [[0, 1, 2], [2, 3, 4]]],
        *(onnx("GridSample", X, points, padding_mode=mode)[0] for mode in modes.values()),
    ]
    check(tmp_path, build, X, expected=expected)


@pytest.mark.parametrize("aligns", [False, True])
@pytest.mark.parametrize(("mode", "padding"), [("reflection", "reflect"), ("symmetric",) * 2])
def test_a_mirror_lies_where_its_mode_says(tmp_path, mode, padding, aligns):
    columns, rows = np.meshgrid(np.arange(-3, 9), np.arange(-3, 9))
    places = np.float32([np.stack([columns, rows], -1)] * 2)
    points = places / 2.5 - 1 if aligns else (places + 0.5) / 3 - 1

    def build(x):
        return mb.resample(
            x=x,
            coordinates=points,
            sampling_mode="bilinear",
            padding_mode=mode,
            padding_value=0.0,
            coordinates_mode="normalized_minus_one_to_one",
            align_corners=aligns,
        )

    expected = np.pad(X, [(0, 0), (0, 0), (3, 3), (3, 3)], padding)
    if aligns == (mode == "reflection"):
        check(tmp_path, build, X, expected=expected)
    else:
        with pytest.raises(sl.Error, match=f"padding_mode '{mode}'"):
            check(tmp_path, build, X, expected=expected)


def test_affine(tmp_path):
    matrices = seeded((2, 2, 3)) / 3
    [points] = onnx("AffineGrid", matrices, np.int64([2, 4, 3, 5]), align_corners=1, opset=20)

    def build(x):
        return mb.affine(
            x=x,
            transform_matrix=matrices.reshape(2, 6),
            output_height=3,
            output_width=5,
            sampling_mode="bilinear",
            padding_mode="constant",
            padding_value=0.0,
            coordinates_mode="normalized_minus_one_to_one",
            align_corners=True,
        )

    check(tmp_path, build, X, expected=onnx("GridSample", X, points, align_corners=1, opset=20))


@pytest.mark.parametrize("target", [ct.target.iOS15, NEWEST])
def test_non_maximum_suppression(tmp_path, target):
    # The second box overlaps the first by 3/5, and has the better score.
    boxes = np.float32([[[0, 0, 4, 4], [1, 0, 4, 4], [9, 9, 2, 2]]])
    scores = np.float32([[[0.7, 0.1], [0.2, 0.8], [0.3, 0.1]]])
    kept = [np.pad(each[:, 1:], [(0, 0), (0, 2), (0, 0)]) for each in (boxes, scores)]
    if target == NEWEST:
        boxes, scores, *kept = (each.transpose(0, 2, 1).copy() for each in (boxes, scores, *kept))
    more, count = ({}, []) if target == NEWEST else ({"score_threshold": 0.3}, [[2]])

    def build(boxes, scores):
        return mb.non_maximum_suppression(
            boxes=boxes, scores=scores, iou_threshold=0.5, max_boxes=4, **more
        )

    check(tmp_path, build, boxes, scores, expected=[*kept, [[1, 2, -1, -1]], *count], target=target)
