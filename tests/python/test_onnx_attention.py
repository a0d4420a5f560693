"""Attention and rotary embeddings beside ONNX Runtime. ONNX's node tests cover the standard
operators' attributes; here the batch and the lengths are known only during the run."""

from dataclasses import dataclass

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx.reference import ReferenceEvaluator

import sanderling as sl
from onnx_models import Input, single
from oracles import assert_agrees, run_in_order, run_onnxruntime, seeded

MS = "com.microsoft."


@dataclass
class Varying(Input):
    """An input of which only some axes are dynamic."""

    axes: tuple = ()

    def describe(self, name):
        shape = [None if i in self.axes else size for i, size in enumerate(self.array.shape)]
        kind = helper.np_dtype_to_tensor_dtype(self.array.dtype)
        return helper.make_tensor_value_info(name, kind, shape)


def tokens(length, width, seed=0, batch=2):
    return Varying(seeded((batch, length, width), seed=seed) / 2, axes=(0, 1))


def heads(count, length, size=4, seed=0, batch=2):
    return Varying(seeded((batch, count, length, size), seed=seed) / 2, axes=(0, 2))


def w(*shape, seed=1):
    return seeded(shape, seed=seed) / 4


def numbers(values, dtype=np.int32):
    return Input(np.array(values, dtype), dynamic=True)


def bias(*shape):
    return Input(seeded(shape), dynamic=True)


def case(kind, *operands, **attributes):
    return pytest.param(kind, operands, attributes, id=kind)


def given(operands):
    return [each.array for each in operands if isinstance(each, Input)]


Q, K, V = tokens(3, 8), tokens(5, 8, 1), tokens(5, 12, 2)
SELF = (Q, tokens(3, 8, 1), tokens(3, 8, 2))
PAST = (heads(2, 4, seed=1), heads(2, 4, seed=2))
STACKED_PAST = Varying(seeded((2, 2, 2, 4, 4)), axes=(1, 3))
PROJECTION = (tokens(3, 6), w(6, 24), w(24))
ANGLES = seeded((12, 8))
COSINES, SINES = np.cos(ANGLES), np.sin(ANGLES)
POSITIONS = numbers([[0, 1, 2], [7, 3, 11]], np.int64)
PADDING = numbers([[1, 1, 1, 1, 0, 1, 1], [0, 1, 1, 1, 1, 1, 0]])


def projected(*operands, **attributes):
    return case(MS + "Attention", *PROJECTION, *operands, num_heads=2, **attributes)


def quantized(scale, zero_point, padding=None, past=None, **attributes):
    x, weights = Varying(seeded((2, 3, 6), np.uint8), axes=(0, 1)), seeded((6, 24), np.uint8)
    operands = (x, weights, w(24), numbers(0.01, np.float32), scale, padding)
    zero_points = (numbers(120, np.uint8), zero_point)
    return case(MS + "QAttention", *operands, *zero_points, past, num_heads=2, **attributes)


def multi_head(*operands, **attributes):
    return case(MS + "MultiHeadAttention", *operands, num_heads=2, **attributes)


def grouped(length, past, ends, total, *rest, packed=False, **attributes):
    """Four heads of size 16 share two. `ends` counts each batch entry's tokens."""
    batch = len(ends)
    parts = [tokens(length, width, i, batch) for i, width in enumerate((64, 32, 32))]
    if packed:
        parts = [tokens(length, 128, 0, batch), None, None]
    cache = [None if past is None else heads(2, past, 16, seed, batch) for seed in (1, 2)]
    lengths = (numbers([end - 1 for end in ends]), numbers(total))
    attributes |= {"num_heads": 4, "kv_num_heads": 2, "outputs": 3}
    return case(MS + "GroupQueryAttention", *parts, *cache, *lengths, *rest, **attributes)


MICROSOFT = [
    projected(),
    projected(numbers([2, 3]), scale=0.3),
    projected(numbers([3, 2, 1, 0])),
    projected(Input(np.int32([3, 2, 1, 0]))),
    projected(numbers([[1, 0, 1], [1, 1, 0]]), mask_filter_value=-1.0),
    projected(numbers(np.tri(3)[None].repeat(2, 0)), None, bias(1, 2, 3, 3)),
    projected(unidirectional=1),
    projected(PADDING, STACKED_PAST, unidirectional=1, outputs=2),
    case(MS + "Attention", *PROJECTION, num_heads=2, qkv_hidden_sizes=[6, 6, 12]),
    quantized(np.float32(0.004), np.uint8(130), numbers([2, 3])),
    quantized(np.abs(w(24)) / 100, seeded((24,), np.uint8)),
    quantized(np.float32(0.004), np.uint8(130), PADDING, STACKED_PAST, unidirectional=1, outputs=2),
    multi_head(Q, K, V),
    multi_head(Q, K, V, w(28), numbers([5, 2]), scale=0.7),
    multi_head(Q, K, V, None, None, bias(2, 1, 3, 5)),
    multi_head(Q, heads(2, 5), heads(2, 5, seed=1), w(24)),
    multi_head(*SELF, unidirectional=1, outputs=3),
    multi_head(Q, K, V, unidirectional=1),
    multi_head(tokens(7, 8), K, V, unidirectional=1),
    multi_head(Q, K, K, None, None, None, *PAST, unidirectional=1, outputs=3),
    multi_head(tokens(7, 8), K, K, None, None, None, *PAST, unidirectional=1, outputs=3),
    multi_head(tokens(1, 8), K, V, unidirectional=1),
    multi_head(*SELF, w(24), PADDING, None, *PAST, unidirectional=1, outputs=3),
    grouped(3, None, [3, 3], 3),
    grouped(3, 0, [3, 3], 3, packed=True, softcap=1.5, scale=0.4),
    grouped(3, 0, [3, 2], 3),
    grouped(3, 0, [3, 1], 3, local_window_size=2),
    grouped(3, 7, [3, 3], 3),
    grouped(1, 4, [5, 5], 5),
    grouped(1, 4, [5, 2], 5),
    grouped(1, 9, [5, 3], 5, local_window_size=2),
    grouped(3, 4, [7], 7, local_window_size=3),
    grouped(3, 4, [7], 7, causal=0),
    grouped(3, 4, [7], 7, smooth_softmax=1),
    grouped(3, 0, [3, 3], 3, COSINES, SINES, do_rotary=1),
    grouped(1, 4, [5, 2], 5, COSINES, SINES, do_rotary=1, rotary_interleaved=1, packed=True),
    grouped(3, 4, [7], 7, COSINES, SINES, numbers([[9, 2, 5]], np.int64), do_rotary=1),
    grouped(3, 0, [3, 3], 3, COSINES, SINES, POSITIONS, do_rotary=1),
    grouped(1, 9, [5, 3], 5, None, None, None, bias(2, 1, 1, 5), w(4)),
    case(MS + "RotaryEmbedding", tokens(3, 32), POSITIONS, COSINES, SINES),
    case(MS + "RotaryEmbedding", tokens(3, 32), numbers([4], np.int64), COSINES, SINES),
    case(MS + "RotaryEmbedding", heads(2, 3, 16), POSITIONS, COSINES, SINES, interleaved=1),
    case(
        MS + "RotaryEmbedding",
        *(tokens(3, 40), POSITIONS, COSINES, SINES),
        num_heads=2,
        rotary_embedding_dim=16,
    ),
]

BLIND = numbers([[0] * 5, [1, 0, 1, 1, 0], [1] * 5], bool)
CACHE = (heads(4, 3), heads(2, 5, seed=1), heads(2, 5, 6))
STANDARD = [
    case("Attention", Q, K, V, q_num_heads=2, kv_num_heads=2),
    case("Attention", *CACHE, BLIND, qk_matmul_output_mode=3, outputs=4),
    case("Attention", *CACHE, bias(4, 3, 2), softcap=2.0, qk_matmul_output_mode=1, outputs=4),
    case("Attention", *CACHE, None, None, None, numbers([2, 5], np.int64), is_causal=1),
    case("Attention", *CACHE, left_window_size=1, right_window_size=2),
    case("Attention", *SELF, None, *PAST, q_num_heads=2, kv_num_heads=2, is_causal=1, outputs=3),
    case("RotaryEmbedding", heads(2, 3, 16), COSINES, SINES, POSITIONS),
    case(
        "RotaryEmbedding",
        *(tokens(3, 40), COSINES, SINES, POSITIONS),
        num_heads=2,
        rotary_embedding_dim=16,
        interleaved=1,
    ),
    case(
        "LinearAttention",
        *(tokens(3, 16), *SELF[1:], None, tokens(3, 2), tokens(3, 1)),
        q_num_heads=4,
        kv_num_heads=2,
        outputs=3,
    ),
]


@pytest.mark.parametrize(("kind", "operands", "attributes"), MICROSOFT)
def test_agrees_with_onnx_runtime(kind, operands, attributes):
    model = single(kind, *operands, **attributes)
    assert_agrees(model, given(operands), run_onnxruntime(model, given(operands)))


@pytest.mark.parametrize(("kind", "operands", "attributes"), STANDARD)
def test_agrees_with_onnx_reference(kind, operands, attributes):
    model = single(kind, *operands, opset=29, **attributes)
    reference = ReferenceEvaluator(onnx.load_from_string(model))
    inputs = given(operands)
    expected = reference.run(None, dict(zip(reference.input_names, inputs, strict=True)))
    assert_agrees(model, inputs, expected)


@pytest.mark.parametrize(("kind", "operands", "attributes"), MICROSOFT + STANDARD)
def test_lengths_are_not_deferred(kind, operands, attributes):
    model = sl.load(single(kind, *operands, opset=29, **attributes))
    inputs = zip(model.signature().inputs, given(operands), strict=True)
    plan = model.plan(shapes={info.name: array.shape for info, array in inputs})
    assert "deferred" not in {step.kernel for step in plan.steps}


@pytest.mark.parametrize(
    ("kind", "operands", "attributes"),
    [
        case("Attention", Q, K, V, q_num_heads=3, kv_num_heads=2),
        case("Attention", heads(3, 3), *CACHE[1:]),
        case("Attention", *CACHE, bias(3, 6)),
        case("Attention", *CACHE, None, PAST[0]),
        case("RotaryEmbedding", heads(2, 3, 12), COSINES, SINES, POSITIONS),
        case("LinearAttention", *SELF, q_num_heads=2, kv_num_heads=2),
        case("LinearAttention", Q, K, V, q_num_heads=2, kv_num_heads=2, update_rule="linear"),
        case(MS + "RotaryEmbedding", tokens(3, 32), numbers([10], np.int64), COSINES, SINES),
        projected(numbers([1, 2, 3])),
        projected(do_rotary=1),
        grouped(1, 4, [9], 5),
        grouped(1, 2, [5], 5),
        grouped(3, 4, [2], 7),
        grouped(1, 4, [5], 5, k_quant_type="PER_TENSOR"),
    ],
)
def test_malformed(kind, operands, attributes):
    with pytest.raises(sl.Error, match=f"{kind} 'node'"):
        run_in_order(sl.load(single(kind, *operands, opset=29, **attributes)), given(operands))


def test_a_dynamic_head_size_is_deferred():
    operands = [Input(each.array, dynamic=True) for each in CACHE]
    model = single("Attention", *operands, opset=23)
    assert "deferred" in {step.kernel for step in sl.load(model).plan().steps}
    assert_agrees(model, given(operands), run_onnxruntime(model, given(operands)))
