"""ONNX's matrix operators."""

import numpy as np
import pytest

import sanderling as sl
from agreement import assert_gives, check_onnx, run_onnx_reference
from onnx_models import Input, single
from oracles import seeded

REFERENCE = {"oracle": run_onnx_reference, "opset": 29}


def check_einsum(equation, shapes, dtype=np.float32):
    arrays = [seeded(shape, dtype, seed=i) for i, shape in enumerate(shapes)]
    expected = [np.einsum(equation, *arrays)]
    check_onnx("Einsum", *arrays, equation=equation, oracle=lambda *_: expected, tolerance=2e-4)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("->", [()]),
        ("ba", [(2, 3)]),
        ("aB", [(2, 3)]),
        ("ii", [(3, 3)]),
        ("iji i -> ji", [(3, 2, 3, 3)]),
        ("...ii->...i", [(2, 3, 3)]),
        ("i,i", [(4,), (4,)]),
        ("i,j", [(4,), (3,)]),
        (",ij->ji", [(), (2, 3)]),
        ("ij,ji->ij", [(2, 3), (3, 2)]),
        ("ij,jk", [(2, 0), (0, 3)]),
        ("ij,jk", [(0, 2), (2, 3)]),
        ("bhid,bhjd->bhij", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("bhij,bjhd->bihd", [(2, 3, 4, 6), (2, 6, 3, 5)]),
        ("bqc,bchw->bqhw", [(2, 3, 4), (2, 4, 5, 6)]),
        ("abcd,dce->abe", [(2, 3, 4, 5), (5, 4, 6)]),
        ("ij,ij->", [(1, 3), (3, 1)]),
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("i...j,j->i...", [(2, 3, 4, 5), (5,)]),
        ("bn,anm,bm->ba", [(2, 5), (3, 5, 4), (2, 4)]),
    ],
)
def test_einsum(equation, shapes):
    check_einsum(equation, shapes)
    check_einsum(equation, shapes, np.int64)


def test_random_equations():
    generator = np.random.default_rng(0)
    sizes = dict(zip("abcde", (2, 3, 1, 2, 4), strict=True))
    for _ in range(60):
        count = generator.integers(1, 4)
        terms = ["".join(generator.choice([*sizes], generator.integers(4))) for _ in range(count)]
        used = generator.permutation(sorted(set("".join(terms))))
        output = "".join(used[: generator.integers(len(used) + 1)])
        shapes = [tuple(sizes[label] for label in term) for term in terms]
        check_einsum(f"{','.join(terms)}->{output}", shapes)


@pytest.mark.parametrize(
    ("equation", "cause"),
    [
        ("ij,jk", "a term for each"),
        ("ijk", "does not fit"),
        ("i1", "letters"),
        ("i......", "one ellipsis"),
        ("ij->k", "in no input"),
        ("ij->ii", "repeated"),
        ("ii", "two sizes"),
    ],
)
def test_bad_equations_are_named(equation, cause):
    with pytest.raises(sl.Error, match=cause):
        sl.load(single("Einsum", Input(seeded((2, 3))), equation=equation))


def test_determinants():
    for x in (seeded((1, 1)), seeded((2, 3, 5, 5)), np.float32([[0, 1], [2, 0]])):
        check_onnx("Det", x, **REFERENCE)
    check_onnx("Det", np.float32([[0, 1], [0, 2]]))
    with pytest.raises(sl.Error, match="not square"):
        sl.load(single("Det", Input(seeded((2, 3)))))


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint32, np.uint64])
def test_integer_products_wrap_around(dtype):
    large = np.iinfo(dtype).max // 1000
    for a, b in (((2, 1, 3, 4), (5, 4, 2)), ((4,), (4, 2)), ((3, 4), (4,)), ((2, 0), (0, 3))):
        check_onnx("MatMul", seeded(a, dtype) * large, seeded(b, dtype), **REFERENCE)
    a, b, c = (seeded(shape, dtype) for shape in ((4, 3), (2, 4), (2,)))
    model = single("Gemm", Input(a), b, c, transA=1, transB=1, alpha=2.0, beta=3.0)
    assert_gives(model, [a], [2 * a.T @ b.T + 3 * c])


def test_gemm_takes_any_rank():
    for shape, transposed in (((4,), 1), ((2, 3, 4), 0), ((2, 4, 3), 1)):
        for alpha in (1.0, 0.5):
            operands = seeded(shape), seeded((4, 5)), seeded((5,))
            check_onnx("Gemm", *operands, transA=transposed, alpha=alpha, **REFERENCE)


def test_grouped_products():
    x, groups = seeded((5, 4)), seeded((5, 2), np.int64) % 3
    check_onnx("GroupedMatMul", x, seeded((3, 4, 6)), groups, **REFERENCE)
    check_onnx("GroupedMatMul", x, seeded((3, 6, 4)), groups, seeded((3, 6)), transB=1, **REFERENCE)
