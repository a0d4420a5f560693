"""Records what TensorFlow's own kernels give for each Flex operator that has a native form.

It writes tests/data/training/flex_cases.json.gz, and needs TensorFlow as make_training_models.py
does. Set TF_ENABLE_ONEDNN_OPTS=0, since the Flex delegate has only TensorFlow's plain kernels.
"""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

PATH = Path(__file__).resolve().parents[1] / "tests" / "data" / "training" / "flex_cases.json.gz"
GENERATOR = np.random.default_rng(0)

Case = tuple[str, list[Any], dict[str, Any]]
"""An operator, its operands and its attributes."""


def x(*shape: int) -> Any:
    """Multiples of 1/4, so that ties, zeros and the bounds of activations come up."""
    return np.asarray(GENERATOR.integers(-28, 29, shape) / 4, np.float32)


def positive(*shape: int) -> Any:
    return np.abs(x(*shape)) + np.float32(1)


def ints(*values: int) -> Any:
    return np.array(values, np.int32)


def elementwise() -> Iterator[Case]:
    unary = """Abs Asinh Atan Ceil Cos Cosh Elu Erf Exp Expm1 Floor Identity L2Loss LeakyRelu
        LogSoftmax Neg Relu Relu6 Round Selu Shape Sigmoid Sign Sin Sinh Size Softmax Softplus
        Softsign Square StopGradient Tan Tanh ZerosLike"""
    binary = """Add AddV2 Atan2 DivNoNan Equal Greater GreaterEqual Less LessEqual Maximum Minimum
        Mul MulNoNan NotEqual SquaredDifference Sub"""
    yield from ((name, [x(2, 6)], {}) for name in unary.split())
    yield from (
        (name, [x(2, 4), np.array([0, 1, -2, 3], np.float32)], {}) for name in binary.split()
    )
    for name in ("Acosh", "Log", "Log1p", "Reciprocal", "Rsqrt", "Sqrt"):
        yield name, [positive(5)], {}
    for name in ("Acos", "Asin", "Atanh"):
        yield name, [x(5) / 8], {}
    for name in ("Div", "FloorDiv", "FloorMod", "RealDiv"):
        yield name, [x(2, 4), positive(4)], {}
    for name in ("Div", "FloorDiv", "FloorMod", "Mul", "Sub"):
        yield name, [np.array([7, -7, 7, -7], np.int64), np.array([2, 2, -2, -2], np.int64)], {}
    yield from ((name, [x(6) > 0, x(6) > 0], {}) for name in ("LogicalAnd", "LogicalOr"))
    yield "LogicalNot", [x(4) > 0], {}
    yield "Pow", [positive(4), x(4) / 4], {}
    yield "LeakyRelu", [x(6)], {"alpha": 0.5}
    yield "Cast", [x(6)], {"DstT": tf.int32}
    yield "Select", [x(3) > 0, x(3, 3), x(3, 3)], {}
    yield "SelectV2", [x(3) > 0, x(3, 3), x(1)], {}
    yield from ((name, [[x(2, 2), x(2, 2), x(2, 2)]], {}) for name in ("AddN", "IdentityN"))


def movement() -> Iterator[Case]:
    yield "BroadcastArgs", [ints(2, 1), ints(3)], {}
    yield "BroadcastTo", [x(3), ints(2, 3)], {}
    yield "ConcatV2", [[x(2, 1), x(2, 3)], np.int32(-1)], {}
    yield "ExpandDims", [x(2, 3), np.int32(1)], {}
    yield "Fill", [ints(2, 3), x()], {}
    yield "GatherNd", [x(3, 2), ints(2, 0).reshape(2, 1)], {}
    yield "GatherV2", [x(2, 3), ints(2, 0).reshape(2, 1), np.int32(1)], {"batch_dims": 1}
    yield "Pad", [x(2), ints(1, 2).reshape(1, 2)], {}
    yield "PadV2", [x(2), ints(1, 2).reshape(1, 2), x()], {}
    yield "Range", [np.int32(7), np.int32(0), np.int32(-2)], {}
    yield "Reshape", [x(2, 3), ints(-1, 2)], {}
    yield "ReverseV2", [x(2, 3), ints(1)], {}
    yield "ScatterNd", [ints(1, 3, 1).reshape(3, 1), x(3), ints(4)], {}
    yield "ShapeN", [[x(2, 3), x(4)]], {"out_type": tf.int64}
    yield "Slice", [x(3, 3), ints(1, 0), ints(-1, 2)], {}
    yield "Split", [np.int32(1), x(2, 4)], {"num_split": 2}
    yield "SplitV", [x(5), ints(2, -1), np.int32(0)], {"num_split": 2}
    yield "Squeeze", [x(1, 2, 1)], {"axis": [2]}
    yield "Tile", [x(2, 1), ints(2, 3)], {}
    yield "Transpose", [x(2, 3), ints(1, 0)], {}
    yield "UnsortedSegmentSum", [x(3, 2), ints(2, 0, 2), np.int32(3)], {}
    yield "Where", [x(2, 3) > 0], {}
    bounds = [ints(1, 0, 3), ints(0, 0, 0), ints(1, 1, -2)]
    for masks in ({"end_mask": 7}, {"shrink_axis_mask": 1, "new_axis_mask": 2, "end_mask": 4}):
        sliced = tf.strided_slice(x(3, 4, 5), *bounds, **masks)
        yield "StridedSlice", [x(3, 4, 5), *bounds], masks
        yield "StridedSliceGrad", [ints(3, 4, 5), *bounds, x(*sliced.shape)], masks


def sums() -> Iterator[Case]:
    for keep in (False, True):
        for name in ("All", "Any", "Max", "Mean", "Min", "Prod", "Sum"):
            operand = x(3, 2) > 0 if name in ("All", "Any") else x(3, 2)
            yield name, [operand, ints(1)], {"keep_dims": keep}
        yield "Cumsum", [x(2, 4), np.int32(1)], {"exclusive": keep, "reverse": not keep}
        yield "MatMul", [x(3, 3), x(3, 3)], {"transpose_a": keep, "transpose_b": not keep}
        yield "BatchMatMulV2", [x(2, 3, 3), x(3, 3)], {"adj_x": keep, "adj_y": not keep}
    for layout in ("NHWC", "NCHW"):
        yield "BiasAdd", [x(2, 3, 1, 3), x(3)], {"data_format": layout}
        yield "BiasAddGrad", [x(2, 3, 1, 3)], {"data_format": layout}


def gradients() -> Iterator[Case]:
    for name in ("Elu", "LeakyRelu", "Relu", "Relu6", "Selu", "Softplus"):
        yield f"{name}Grad", [x(6), np.array([-1, -0.25, 0, 2, 6, 7], np.float32)], {}
    for name in ("Reciprocal", "Rsqrt", "Sigmoid", "Sqrt", "Tanh"):
        yield f"{name}Grad", [positive(5), x(5)], {}
    for shapes in (((2, 1, 3), (4, 1)), ((1, 3), (1, 3)), ((1, 1, 3), (1, 3)), ((), (2, 1))):
        yield "BroadcastGradientArgs", [ints(*shape) for shape in shapes], {}
    yield "ConcatOffset", [np.int32(-1), [ints(2, 3), ints(2, 1), ints(2, 4)]], {}
    yield "SoftmaxCrossEntropyWithLogits", [x(3, 4), positive(3, 4) / 8], {}
    yield "SparseSoftmaxCrossEntropyWithLogits", [x(3, 4), ints(3, 0, 1)], {}
    for corners, centers in ((False, False), (True, False), (False, True)):
        how = {"align_corners": corners, "half_pixel_centers": centers}
        yield "ResizeNearestNeighborGrad", [x(1, 7, 2, 2), ints(3, 5)], how
        yield "ResizeBilinearGrad", [x(1, 7, 2, 2), x(1, 3, 5, 2)], how


def batch_norms() -> Iterator[Case]:
    for training, layout in ((True, "NHWC"), (True, "NCHW"), (False, "NHWC")):
        how = {"is_training": training, "data_format": layout, "epsilon": 0.01}
        image, scale, mean, variance = x(2, 3, 2, 3), x(3), x(3), positive(3)
        operands = [image, scale, x(3), mean, variance]
        yield "FusedBatchNorm", operands, how
        yield "FusedBatchNormV3", operands, how | {"exponential_avg_factor": 0.25}
        yield "FusedBatchNormGrad", [x(2, 3, 2, 3), image, scale, mean, variance], how
        yield "FusedBatchNormGradV3", [x(2, 3, 2, 3), image, scale, mean, variance, x()], how


def windows() -> Iterator[Case]:
    pads = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 2, 0, 1, 1, 0, 0]}
    settings: list[dict[str, Any]] = [
        {"padding": "SAME", "strides": [1, 1, 1, 1]},
        {"padding": "SAME", "strides": [1, 2, 2, 1]},
        {"padding": "VALID", "strides": [1, 2, 2, 1]},
        {"strides": [1, 2, 2, 1], **pads},
    ]
    for how in settings:
        image, weights = x(2, 6, 5, 2), x(3, 2, 2, 3)
        for name in ("Conv2D", "DepthwiseConv2dNative"):
            gradient = x(*getattr(tf.raw_ops, name)(input=image, filter=weights, **how).shape)
            yield name, [image, weights], how
            yield f"{name}BackpropFilter", [image, ints(*weights.shape), gradient], how
            yield f"{name}BackpropInput", [ints(*image.shape), weights, gradient], how
    # TensorFlow has no gradients for these two on a processor.
    yield "Conv2D", [x(1, 4, 4, 4), x(2, 2, 2, 6)], settings[1]
    yield "Conv2D", [x(2, 6, 5, 2), x(3, 2, 2, 3)], settings[0] | {"dilations": [1, 2, 1, 1]}
    for setting in settings[:3]:
        how = setting | {"ksize": [1, 3, 2, 1]}
        image = np.round(x(2, 6, 5, 2) / 4)
        pooled = tf.raw_ops.MaxPool(input=image, **how).numpy()
        yield from ((name, [image], how) for name in ("AvgPool", "MaxPool"))
        yield "MaxPoolGrad", [image, pooled, x(*pooled.shape)], how
        yield "AvgPoolGrad", [ints(*image.shape), x(*pooled.shape)], how


def volumes_and_patches() -> Iterator[Case]:
    for padding in ("SAME", "VALID"):
        how: dict[str, Any] = {"padding": padding, "strides": [1, 2, 1, 2, 1]}
        for name in ("AvgPool3D", "MaxPool3D"):
            yield name, [x(2, 5, 4, 5, 2)], how | {"ksize": [1, 3, 2, 2, 1]}
        for strides, rates in (([1, 2, 3, 1], [1, 1, 1, 1]), ([1, 1, 2, 1], [1, 2, 3, 1])):
            how = {"padding": padding, "strides": strides, "rates": rates}
            yield "ExtractImagePatches", [x(2, 6, 7, 2)], how | {"ksizes": [1, 3, 2, 1]}
    yield "Roll", [x(2, 5), np.int32(2), np.int32(-1)], {}
    yield "Roll", [x(3, 4, 5), ints(-7, 4, 1, 2), ints(0, 1, 2, 2)], {}
    yield "Roll", [x(3), ints(6), ints(0)], {}


def as_json(array: Any) -> dict[str, Any]:
    array = np.asarray(array)
    return {"dtype": array.dtype.name, "shape": array.shape, "values": array.ravel().tolist()}


def record(name: str, operands: list[Any], attributes: dict[str, Any]) -> dict[str, Any]:
    function = getattr(tf.raw_ops, name)
    names = list(function.__signature__.parameters)[: len(operands)]
    arguments = dict(zip(names, operands, strict=True)) | attributes
    with tf.Graph().as_default() as graph:
        function(**arguments)
    node = graph.get_operations()[-1].node_def
    del node.input[:]
    outputs = tf.nest.flatten(function(**arguments))
    # A batch normalisation leaves its last outputs unset.
    statistics = 2 if attributes.get("is_training") and "Grad" not in name else 0
    compared = 3 + statistics if "BatchNorm" in name else len(outputs)
    outputs[compared:] = map(np.zeros_like, outputs[compared:])
    return {
        "type": name,
        "node": node.SerializeToString(deterministic=True).hex(),
        "inputs": [as_json(each) for each in tf.nest.flatten(operands)],
        "outputs": [as_json(each) for each in outputs],
        "compared": compared,
    }


if __name__ == "__main__":
    families = (elementwise, movement, sums, gradients, batch_norms, windows, volumes_and_patches)
    cases = [record(*case) for family in families for case in family()]
    PATH.write_bytes(gzip.compress(json.dumps(cases).encode(), mtime=0))
