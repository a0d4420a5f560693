"""Element types that C++ lacks: in files, in casts and through whole models."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

import sanderling as sl
from onnx_models import Input, build, single
from oracles import distance, run_in_order, run_onnxruntime, seeded

FLOATS = ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float4_e2m1fn"]
INTEGERS = ["int4", "uint4", "int2", "uint2"]


def dtype_of(name):
    return np.dtype(getattr(ml_dtypes, name))


def every_value(name):
    dtype = dtype_of(name)
    bits = (ml_dtypes.iinfo if name in INTEGERS else ml_dtypes.finfo)(dtype).bits
    return np.arange(2**bits).astype(np.uint8).view(dtype)


def assert_gives(model, inputs, expected):
    for optimize in (False, True):
        (ours,) = run_in_order(sl.load(model, optimize=optimize), inputs)
        assert (ours.dtype, ours.shape) == (expected.dtype, expected.shape)
        with np.errstate(invalid="ignore"):
            np.testing.assert_array_equal(ours.astype(np.float64), expected.astype(np.float64))


def assert_matches_reference(kind, *operands, **attributes):
    model = single(kind, *operands, opset=onnx.defs.onnx_opset_version(), **attributes)
    feeds = {f"x{i}": each.array for i, each in enumerate(operands) if isinstance(each, Input)}
    with np.errstate(all="ignore"):
        (expected,) = ReferenceEvaluator(model).run(None, feeds)
    assert_gives(model, list(feeds.values()), expected)


@pytest.mark.parametrize("storage", ["raw", "listed", "external", "input"])
@pytest.mark.parametrize("name", [*FLOATS, "float8_e8m0fnu", *INTEGERS])
def test_every_value_is_read(tmp_path, name, storage):
    values = np.resize(every_value(name), (7, 37))
    node = helper.make_node("Cast", ["x"], ["y"], to=TensorProto.DOUBLE)
    model = build([node], {"x": Input(values) if storage == "input" else values}, opset=25)
    if storage == "listed":
        (tensor,) = model.graph.initializer
        tensor.int32_data.extend(tensor.raw_data)
        tensor.ClearField("raw_data")
    path = tmp_path / "model.onnx"
    onnx.save(model, path, save_as_external_data=storage == "external", size_threshold=0)
    with np.errstate(invalid="ignore"):
        expected = values.astype(np.float64)
    assert_gives(path, [values] if storage == "input" else [], expected)


def around_every_tie(name):
    with np.errstate(invalid="ignore", over="ignore"):
        values = every_value(name).astype(np.float64)
        values = np.unique(values[np.isfinite(values)])
        ties = np.float32(
            [*(values[1:] + values[:-1]) / 2, *values, *values[-1] * np.arange(17) / 8]
        )
        ties = ties[np.isfinite(ties)]
        return np.concatenate([ties, *(np.nextafter(ties, np.float32(x)) for x in (-1e38, 1e38))])


@pytest.mark.parametrize("saturate", [0, 1])
@pytest.mark.parametrize("name", FLOATS)
def test_rounding_to_narrow_floats(name, saturate):
    x = np.append(around_every_tie(name), np.float32([np.inf, -np.inf, np.nan, -1e30, 1e-30]))
    to = helper.np_dtype_to_tensor_dtype(dtype_of(name))
    assert_matches_reference("Cast", Input(x), to=to, saturate=saturate)


@pytest.mark.parametrize("round_mode", ["up", "down", "nearest"])
def test_rounding_to_powers_of_two(round_mode):
    x = around_every_tie("float8_e8m0fnu")
    x = Input(np.append(x[x > 2e-38], np.float32([0, np.nan])))
    for saturate in (0, 1):
        assert_matches_reference(
            "Cast", x, to=TensorProto.FLOAT8E8M0, saturate=saturate, round_mode=round_mode
        )


@pytest.mark.parametrize(
    ("x", "to"),
    [
        (np.float32([0.47892547, -0.0, 1e-9, 3e20, 100, np.nan, np.inf, -np.inf]), "STRING"),
        (np.int64([0, -5, 2**62]), "STRING"),
        (np.uint64([2**64 - 1]), "STRING"),
        (np.array(["0.25", "-1e3", "+INF", "-inf", "NaN", " 7"], object), "FLOAT"),
        (np.array(["9007199254740993", "-4", "100.5"], object), "INT64"),
    ],
)
def test_strings_and_numbers(x, to):
    model = single("Cast", Input(x), to=getattr(TensorProto, to))
    (ours,) = run_in_order(sl.load(model), [x])
    np.testing.assert_array_equal(ours, run_onnxruntime(model, [x])[0])


def test_a_string_that_is_no_number_is_named():
    x = np.array(["1", "one"], object)
    with pytest.raises(sl.Error, match="'one' is not a number"):
        run_in_order(sl.load(single("Cast", Input(x), to=TensorProto.FLOAT)), [x])


@pytest.mark.parametrize("word", [TensorProto.UINT8, TensorProto.UINT32])
@pytest.mark.parametrize(
    "layout",
    [
        *({"bits": bits} for bits in (1, 2, 3, 4, 7, 8)),
        {"radix": 3, "group_size": 5},
        {"radix": 2, "group_size": 2},
        {"radix": 200, "group_size": 8},
    ],
)
def test_packing_and_unpacking(layout, word):
    radix = layout.get("radix") or 2 ** layout["bits"]
    codes = (seeded((3, 19, 37), np.uint8).astype(int) % radix).astype(np.uint8)
    for axis in (1, -1):
        assert_matches_reference("Pack", Input(codes), axis=axis, output_type=word, **layout)
        model = single("Pack", codes, opset=29, axis=axis, output_type=word, **layout)
        (words,) = ReferenceEvaluator(model).run(None, {})
        count = np.int64(codes.shape[axis])
        model = single("Unpack", Input(words), count, opset=29, axis=axis, **layout)
        assert_gives(model, [words], codes)


@pytest.mark.parametrize(
    ("name", "size"),
    [
        *[("q4_0", 18), ("q4_1", 20), ("q5_0", 22), ("q5_1", 24)],
        *[("q8_0", 34), ("q8_1", 36), ("iq4_nl", 18), ("mxfp4", 17)],
    ],
)
def test_gguf_blocks(name, size):
    blocks = seeded((6, size), np.uint8)
    blocks[:, :4] &= 0xBF  # Finite scales.
    assert_matches_reference(
        "DequantizePacked", blocks.ravel(), format=f"gguf:{name}", shape=[3, 64]
    )


@pytest.mark.parametrize(
    ("kind", "operands", "attributes", "cause"),
    [
        ("Unpack", [np.uint8([1, 2]), np.int64(6)], {"bits": 3}, "too short"),
        ("Pack", [np.uint8([1])], {"radix": 3, "group_size": 10**12}, "cannot be grouped"),
        ("BitCast", [np.float32([1])], {"to": TensorProto.INT16}, "differ in width"),
        ("DequantizePacked", [np.uint8([1])], {"format": "gguf:q4_0", "shape": [32]}, "not hold"),
        ("DequantizePacked", [np.uint8([1])], {"format": "gguf:q4_k", "shape": [256]}, "gguf:q4_k"),
        ("Cast", [np.float32([1])], {"to": TensorProto.FLOAT6E2M3}, "float6e2m3"),
    ],
)
def test_bad_nodes_name_the_cause(kind, operands, attributes, cause):
    with pytest.raises(sl.Error, match=cause):
        sl.load(single(kind, *operands, opset=29, **attributes))


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(np.float16, 3e-3), (ml_dtypes.bfloat16, 3e-2), (np.float64, 1e-12)]
)
def test_a_network_of_other_floats(dtype, tolerance):
    nodes = [
        helper.make_node("Conv", ["x", "taps", "bias"], ["a"], pads=[1] * 4),
        helper.make_node("Relu", ["a"], ["b"]),
        helper.make_node("GlobalAveragePool", ["b"], ["c"]),
        helper.make_node("Flatten", ["c"], ["d"]),
        helper.make_node("MatMul", ["d", "matrix"], ["y"]),
    ]
    shapes = {"x": (2, 3, 6, 6), "taps": (8, 3, 3, 3), "bias": (8,), "matrix": (8, 5)}
    arrays = {name: seeded(shape).astype(dtype) for name, shape in shapes.items()}

    def network(kind):
        tensors = {name: each.astype(kind) for name, each in arrays.items()}
        return build(nodes, tensors | {"x": Input(tensors["x"])}, opset=22).SerializeToString()

    (exact,) = ReferenceEvaluator(network(np.float64)).run(None, {"x": np.float64(arrays["x"])})
    for optimize in (False, True):
        (ours,) = run_in_order(sl.load(network(dtype), optimize=optimize), [arrays["x"]])
        assert ours.dtype == dtype
        assert distance(ours.astype(np.float64), exact) <= tolerance * np.abs(exact).max()


@pytest.mark.parametrize("name", ["int4", "float8_e5m2"])
def test_numpy_files_refuse_narrow_types(command, tmp_path, name):
    to = helper.np_dtype_to_tensor_dtype(dtype_of(name))
    path = tmp_path / "model.onnx"
    path.write_bytes(single("Cast", np.float32([1, 2]), opset=21, to=to))
    finished = command("run", path, "--output", tmp_path / "y.npz")
    assert finished.returncode != 0
    assert f"cannot hold {name}" in finished.stderr
    assert list(tmp_path.iterdir()) == [path]
