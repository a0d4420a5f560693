"""Quantisation in TFLite beyond 8 bits throughout, and the ways to store weights, beside LiteRT."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import sanderling as sl
from oracles import assert_agrees, run_litert, seeded
from tflite_models import Builder, Tensor, single, table

f32, i8, i16 = np.float32, np.int8, np.int16


def check(kind, *operands, steps=0, **settings):
    model = single(kind, *operands, **settings)
    inputs = [each.array for each in operands if isinstance(each, Tensor) and each.is_input]
    assert_agrees(model, inputs, run_litert(model, inputs), steps=steps)


def floats(*shape, dynamic=False):
    return Tensor(seeded(shape) + f32(0.7), is_input=True, dynamic=dynamic)


def words(*shape, scale=1e-4, seed=0):
    values = np.random.default_rng(seed).integers(-32767, 32767, shape).astype(i16)
    return Tensor(values, scale, is_input=True)


def result(dtype, scale=None, zero_point=0):
    return Tensor(np.zeros((), dtype), scale, zero_point)


def scales(count):
    return np.abs(seeded((count,), seed=3)) / 500 + f32(0.001)


def packed(values, bits):
    codes = np.resize(
        values.ravel().astype(np.uint8) % 2**bits, -(-values.size * bits // 8) * 8 // bits
    )
    return (codes.reshape(-1, 8 // bits) << np.arange(0, 8, bits)).sum(1).astype(np.uint8)


def weights(*shape, axis=None, bits=8):
    values = np.maximum(seeded(shape, i8, seed=1) >> (8 - bits), -127)
    scale = scales(1 if axis is None else shape[axis]) * 2 ** (8 - bits)
    if bits == 8:
        return Tensor(values, scale, axis=axis or 0)
    fields = {"type": getattr(schema.TensorType, f"INT{bits}"), "shape": list(shape)}
    return Tensor(packed(values, bits), scale, axis=axis or 0, fields=fields)


def conv_options(kind="Conv2DOptions", **fields):
    return table(kind, **{"strideW": 2, "strideH": 1, "dilationHFactor": 2} | fields)


@pytest.mark.parametrize("asymmetric", [False, True])
@pytest.mark.parametrize(("axis", "bits"), [(None, 8), (0, 8), (None, 4), (0, 4)])
def test_dynamic_range_fully_connected(axis, bits, asymmetric):
    x = floats(2, 3, 38, dynamic=True)
    x.array[0, 1] = 0
    options = table(
        "FullyConnectedOptions",
        asymmetricQuantizeInputs=asymmetric,
        keepNumDims=True,
        fusedActivationFunction=schema.ActivationFunctionType.RELU,
    )
    check("FULLY_CONNECTED", x, weights(7, 38, axis=axis, bits=bits), seeded((7,)), options=options)


def test_old_dynamic_range_weights_are_signed():
    check("FULLY_CONNECTED", floats(2, 38), Tensor(seeded((7, 38), np.uint8) | 1, 0.01), None)


@pytest.mark.parametrize("padding", [schema.Padding.SAME, schema.Padding.VALID])
@pytest.mark.parametrize("dynamic", [False, True])
def test_dynamic_range_convolutions(padding, dynamic):
    x, bias = floats(2, 7, 6, 4, dynamic=dynamic), seeded((8,))
    for taps in (weights(8, 3, 3, 4), weights(8, 3, 3, 4, axis=0)):
        check("CONV_2D", x, taps, bias, options=conv_options(padding=padding))
    grouped = weights(8, 3, 2, 2, axis=0)
    check("CONV_2D", floats(2, 7, 6, 4), grouped, bias, options=conv_options(padding=padding))
    options = conv_options("DepthwiseConv2DOptions", padding=padding, depthMultiplier=2)
    check("DEPTHWISE_CONV_2D", x, weights(1, 3, 3, 8, axis=3), bias, options=options)


def test_dynamic_range_transposed_convolution():
    options = table("TransposeConvOptions", strideW=2, strideH=2)
    operands = np.int32([2, 10, 8, 6]), weights(6, 3, 3, 4, axis=0), floats(2, 5, 4, 4)
    check("TRANSPOSE_CONV", *operands, seeded((6,)), options=options)


@pytest.mark.parametrize("asymmetric", [False, True])
@pytest.mark.parametrize(("shape", "transposed"), [((20, 7), False), ((2, 7, 20), True)])
def test_dynamic_range_batch_matmul(shape, transposed, asymmetric):
    options = table("BatchMatMulOptions", adjY=transposed, asymmetricQuantizeInputs=asymmetric)
    check("BATCH_MATMUL", floats(2, 3, 20), weights(*shape), options=options)


def test_blockwise_weights():
    builder = Builder()
    x, matrix = floats(3, 96), weights(8, 96, bits=4)
    sizes = builder.add_tensor(scales(24).reshape(8, 3).astype(np.float16))
    matrix.fields["quantization"] = table(
        "QuantizationParameters",
        detailsType=schema.QuantizationDetails.BlockwiseQuantization,
        details=table("BlockwiseQuantization", scales=sizes, zeroPoints=-1, blockSize=32),
    )
    inputs = [builder.add_tensor(each) for each in (x, matrix, seeded((8,)))]
    options = table("FullyConnectedOptions", asymmetricQuantizeInputs=True)
    builder.add_operator("FULLY_CONNECTED", inputs, [result(f32)], options)
    model = builder.finish()
    assert_agrees(model, [x.array], run_litert(model, [x.array]))


@pytest.mark.parametrize(("activations", "bits"), [(i16, 8), (i8, 4), (i16, 4), (i8, 2)])
def test_fully_connected_of_other_widths(activations, bits):
    matrix = weights(7, 40, axis=0, bits=bits)
    is_wide = activations is i16
    x = words(3, 40) if is_wide else Tensor(seeded((3, 40), i8), 0.02, -7, is_input=True)
    bias = Tensor(seeded((7,), np.int64 if is_wide else np.int32) * 9, x.scale * matrix.scale)
    y = result(activations, 1e-3 if is_wide else 0.2)
    bias_type = schema.TensorType.INT64 if is_wide else schema.TensorType.INT32
    options = table("FullyConnectedOptions", quantizedBiasType=bias_type)
    check("FULLY_CONNECTED", x, matrix, bias, options=options, result=y, steps=1)


@pytest.mark.parametrize("bias_type", [np.int32, np.int64])
def test_16_bit_convolutions(bias_type):
    x, y = words(2, 7, 6, 4), result(i16, 1e-3)
    bias = Tensor(seeded((8,), bias_type) * 5000, 1e-4 * scales(8))
    options = conv_options(quantizedBiasType=getattr(schema.TensorType, bias_type.__name__.upper()))
    check("CONV_2D", x, weights(8, 3, 3, 4, axis=0), bias, options=options, result=y, steps=1)
    if bias_type is np.int64:
        options = conv_options("DepthwiseConv2DOptions", depthMultiplier=2)
        taps = weights(1, 3, 3, 8, axis=3)
        check("DEPTHWISE_CONV_2D", x, taps, bias, options=options, result=y, steps=1)


POOL = table("Pool2DOptions", strideW=2, strideH=2, filterWidth=3, filterHeight=2)
WORDS = words(2, 5, 6, 4)


@pytest.mark.parametrize(
    ("kind", "operands", "options", "scale"),
    [
        ("ADD", [WORDS, words(4, scale=3e-4, seed=1)], table("AddOptions"), 3e-4),
        ("SUB", [WORDS, words(4, scale=3e-4, seed=1)], table("SubOptions"), 3e-4),
        ("MUL", [WORDS, words(4, seed=1)], table("MulOptions"), 3e-4),
        ("BATCH_MATMUL", [WORDS, words(4, 3, seed=1)], table("BatchMatMulOptions"), 1e-3),
        ("AVERAGE_POOL_2D", [WORDS], POOL, 1e-4),
        ("MAX_POOL_2D", [WORDS], POOL, 1e-4),
        ("MEAN", [WORDS, np.int32([1, 2])], table("ReducerOptions"), 5e-5),
        ("RELU", [WORDS], None, 2e-4),
    ],
)
def test_16_bit_operator(kind, operands, options, scale):
    check(kind, *operands, options=options, result=result(i16, scale), steps=1)


@pytest.mark.parametrize(
    ("kind", "function"),
    [
        ("SOFTMAX", lambda x: np.exp(x) / np.exp(x).sum(-1, keepdims=True)),
        ("LOGISTIC", lambda x: 1 / (1 + np.exp(-x))),
        ("TANH", np.tanh),
    ],
)
def test_16_bit_functions_are_rounded_correctly(kind, function):
    """LiteRT interpolates in tables, which is within a thousandth of the range."""
    options = table("SoftmaxOptions", beta=1) if kind == "SOFTMAX" else None
    settings = {"options": options, "result": result(i16, 2**-15)}
    exact = np.rint(function(WORDS.array * 1e-4) * 2**15).astype(i16)
    assert_agrees(single(kind, WORDS, **settings), [WORDS.array], [exact], steps=1)
    check(kind, WORDS, steps=32, **settings)


def test_a_bias_counts_as_it_is_stored():
    x = Tensor(seeded((1, 7, 6, 4), i8), 0.02, -7, is_input=True)
    bias = Tensor(seeded((8,), np.int32) * 300, scales(8) * 5)
    taps = weights(8, 3, 3, 4, axis=0)
    check("CONV_2D", x, taps, bias, options=conv_options(), result=result(i8, 0.1), steps=1)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        *[(f32, i16), (i16, i8), (i16, i16), (i16, np.int32), (np.int32, i8), (np.int32, i16)],
        *[(i8, i16), (i8, np.uint8), (np.uint8, i8), (np.uint8, i16)],
    ],
)
def test_quantize_between_types(source, target):
    def zero_point(dtype):
        return 9 if np.dtype(dtype).itemsize == 1 else 0

    x = Tensor(seeded((99,), source), 0.03, zero_point(source), is_input=True)
    check("QUANTIZE", x, result=result(target, 0.017, zero_point(target)), steps=1)


@pytest.mark.parametrize("bits", [2, 4])
def test_dequantize_of_packed_weights(bits):
    check("DEQUANTIZE", weights(3, 7, axis=0, bits=bits), result=result(f32))


@pytest.mark.parametrize(("lowest", "highest", "bits"), [(-1.3, 2.9, 8), (0.5, 3, 4), (-4, -1, 16)])
def test_fake_quant(lowest, highest, bits):
    options = table("FakeQuantOptions", min=lowest, max=highest, numBits=bits)
    check("FAKE_QUANT", floats(200), options=options)


@pytest.mark.parametrize("dtype", [np.int32, np.uint8, np.int64])
def test_bitcast(dtype):
    check("BITCAST", floats(3, 2), result=result(dtype))


def test_shuffled_weights():
    x = Tensor(seeded((4, 32), np.uint8), 0.02, 128, is_input=True)
    matrix = Tensor(seeded((8, 32), np.uint8) | 1, 0.01, 128)
    builder = Builder()
    inputs = [
        builder.add_tensor(each) for each in (x, matrix, Tensor(seeded((8,), np.int32), 2e-4))
    ]
    outputs = [result(i16, 2**-10), Tensor(x.array, 0.02, 128)]
    options = table("FullyConnectedOptions", weightsFormat=1)
    builder.subgraph.outputs = builder.add_operator("FULLY_CONNECTED", inputs, outputs, options)[:1]
    model = builder.finish()
    assert_agrees(model, [x.array], run_litert(model, [x.array]), steps=1)


def sparse(starts=(0, 2, 3), indices=(0, 3, 1), count=12, block=2):
    """A matrix of 4 by 8 in blocks of 2 by 2."""
    rows = table(
        "DimensionMetadata",
        format=schema.DimensionType.SPARSE_CSR,
        arraySegmentsType=schema.SparseIndexVector.Int32Vector,
        arraySegments=table("Int32Vector", values=list(starts)),
        arrayIndicesType=schema.SparseIndexVector.Uint16Vector,
        arrayIndices=table("Uint16Vector", values=list(indices)),
    )
    outer, *inner = (table("DimensionMetadata", denseSize=size) for size in (2, 2, block))
    sparsity = table(
        "SparsityParameters",
        traversalOrder=[0, 1, 2, 3],
        blockMap=[0, 1],
        dimMetadata=[outer, rows, *inner],
    )
    return Tensor(seeded((count,)), fields={"shape": [4, 8], "sparsity": sparsity})


def test_sparse_weights():
    check("DENSIFY", sparse(), result=result(f32))
    check("FULLY_CONNECTED", floats(3, 8), sparse(), seeded((4,)))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"starts": [0, 2]}, "too few rows"),
        ({"starts": [0, 2, 9]}, "out of range"),
        ({"indices": [0, 4, 1]}, "index 4"),
        ({"count": 11}, "too few values"),
        ({"block": 3}, "blocks"),
    ],
)
def test_damaged_sparse_weights(damage, cause):
    with pytest.raises(sl.Error, match=cause):
        sl.load(single("DENSIFY", sparse(**damage), result=result(f32)))


class TestExternalWeights:
    X, MATRIX = floats(3, 8), seeded((4, 8))
    DATA = bytes(5) + MATRIX.tobytes()

    def model(self, name):
        builder = Builder()
        builder.model.externalBufferGroups = [
            table("ExternalBufferGroup", name=each) for each in (None, name)
        ]
        builder.model.externalBuffers = [
            table("ExternalBuffer", id=7, group=1, offset=5, length=128)
        ]
        matrix = Tensor(self.MATRIX, fields={"buffer": 0, "externalBuffer": 7})
        inputs = [builder.add_tensor(each) for each in (self.X, matrix, None)]
        builder.add_operator("FULLY_CONNECTED", inputs, [result(f32)])
        return builder.finish()

    def test_beside_the_model_or_from_memory(self, tmp_path):
        expected = self.X.array @ self.MATRIX.T
        (tmp_path / "model.tflite").write_bytes(self.model("weights.bin"))
        (tmp_path / "weights.bin").write_bytes(self.DATA)
        assert_agrees(tmp_path / "model.tflite", [self.X.array], [expected])
        model = sl.load(self.model("weights.bin"), external_data={"weights.bin": self.DATA})
        (ours,) = model.session().run({"t0": self.X.array}).values()
        np.testing.assert_allclose(ours, expected, atol=1e-5)

    @pytest.mark.parametrize(
        ("name", "cause"),
        [("absent", "cannot open"), ("short", "too short"), ("../outside", "model's folder")],
    )
    def test_errors_name_the_tensor_and_the_file(self, tmp_path, name, cause):
        folder = tmp_path / "model"
        folder.mkdir()
        (tmp_path / "outside").write_bytes(self.DATA)
        (folder / "short").write_bytes(self.DATA[:-1])
        (folder / "model.tflite").write_bytes(self.model(name))
        with pytest.raises(sl.Error, match=f"'t1'.*'{name}'.*{cause}"):
            sl.load(folder / "model.tflite")
