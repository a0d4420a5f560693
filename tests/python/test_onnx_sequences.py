"""Sequences and optionals inside a graph, beside ONNX Runtime."""

import numpy as np
import pytest

import sanderling as sl
from onnx_checks import assert_runs_agree, failure
from onnx_models import parse
from oracles import run_in_order, seeded

X = seeded((5, 3))


def model_of(nodes, *, outputs="y", sizes="N, 3"):
    return parse(f"""
        g (float[{sizes}] x, int64 p) => ({outputs})
          <int64 zero = {{0}}, int64 two = {{2}}, int64 back = {{-1}}, int64[3] cuts = {{1, 0, 4}}>
        {{ {nodes} }}""")


# A fixed size lets the importer take the sequence apart, and a dynamic one leaves it to the run.
@pytest.mark.parametrize("sizes", ["5, 3", "N, M"])
@pytest.mark.parametrize(
    "nodes",
    [
        "s = SplitToSequence(x)  y = SequenceAt(s, back)",
        "s = SplitToSequence<axis = -1, keepdims = 0>(x)  y = SequenceAt(s, p)",
        "s = SplitToSequence(x, two)  y = SequenceAt(s, two)",
        "s = SplitToSequence(x, cuts)  y = SequenceAt(s, p)",
        "s = SplitToSequence(x, two)  y = SequenceLength(s)",
        "s = SplitToSequence<keepdims = 0>(x)  y = ConcatFromSequence<axis = -1, new_axis = 1>(s)",
        "s = SplitToSequence(x, two)  t = SequenceErase(s, p)  y = ConcatFromSequence<axis = 0>(t)",
        "s = SplitToSequence<axis=1>(x)  t = SequenceErase(s)  y = ConcatFromSequence<axis=0>(t)",
        "s = SplitToSequence(x)  t = SequenceInsert(s, x, p)  y = ConcatFromSequence<axis = 0>(t)",
        "s = SplitToSequence(x)  t = SequenceInsert(s, x, back)  y = ConcatFromSequence<axis=0>(t)",
        "e = SequenceEmpty()  s = SequenceInsert(e, x)  t = Identity(s)  y = SequenceAt(t, zero)",
        """r = ReduceMax<keepdims = 0>(x)  s = SequenceConstruct(x, r, x)
           a = SequenceAt(s, p)  y = Neg(a)""",
    ],
)
def test_sequence_operators(nodes, sizes):
    assert_runs_agree(model_of(nodes, sizes=sizes), *([X, p] for p in (0, 1, -1)))


def test_pieces_of_a_sequence_have_sizes_of_their_own():
    nodes = """s = SplitToSequence(x, p)  a = SequenceAt(s, zero)  b = SequenceAt(s, back)
               y = Shape(a)  z = Shape(b)"""
    assert_runs_agree(model_of(nodes, outputs="y, z"), [X, 2], [X, 3], [X, 9])


def test_two_sequences_grow_from_one():
    nodes = """s = SplitToSequence(x)  n = Neg(x)
               a = SequenceInsert(s, x)  b = SequenceInsert(s, n)
               y = ConcatFromSequence<axis = 0>(a)  z = ConcatFromSequence<axis = 0>(b)
               w = ConcatFromSequence<axis = 0>(s)"""
    assert_runs_agree(model_of(nodes, outputs="y, z, w"), [X, 0])


APPEND_IN_A_LOOP = """
    e = SequenceEmpty()
    s = Loop(p, "", e) <body = b (int64 i, bool c, seq(float[]) r) => (go, seq(float[]) t) {
        go = Identity(c)
        f = Cast<to = 1>(i)
        item = Mul(x, f)
        t = SequenceInsert(r, item)
    }>
    y = ConcatFromSequence<axis = 1, new_axis = 1>(s)"""


def test_a_loop_appends_to_a_sequence():
    model = model_of(APPEND_IN_A_LOOP)
    assert_runs_agree(model, [X, 7], [X[:2], 1])
    assert tuple(sl.load(model).signature().outputs[0].shape) == (-1, -1, 3)


def test_if_gives_a_sequence_to_a_deferred_part():
    nodes = """
        c = Equal(p, zero)
        s, r = If(c) <
            then_branch = t () => (a, b) { a = SplitToSequence(x)  b = Neg(x) },
            else_branch = e () => (a, b) { a = SequenceConstruct(x)  b = ReduceMax<keepdims=0>(x) }>
        last = SequenceAt(s, back)
        sum = Add(last, r)
        t = SequenceInsert(s, sum)
        y = ConcatFromSequence<axis = 0>(t)"""
    assert_runs_agree(model_of(nodes), [X, 0], [X, 1])


def test_sequence_map():
    nodes = """
        s = SplitToSequence(x, two)
        a, b = SequenceMap(s, s, p) <
          body = f (float[] u, float[] v, int64 k) => (float[] m, int64[] n) {
            top = ReduceMax(x)
            w = Mul(u, v)
            m = Add(w, top)
            size = Shape(u)
            n = Add(size, k)
        }>
        y = ConcatFromSequence<axis = 0>(a)
        z = ConcatFromSequence<axis = 0>(b)"""
    assert_runs_agree(model_of(nodes, outputs="y, z"), [X, 10])


MAYBE = """
    c = Equal(p, zero)
    o = If(c) <then_branch = t () => (a) { a = Optional<type = float[?, 3]>() },
               else_branch = e () => (a) { a = Optional(x) }>"""


def test_an_optional_that_a_run_decides():
    nodes = """
        z = OptionalHasElement(o)
        y = If(z) <then_branch = t () => (b) { b = OptionalGetElement(o) },
                   else_branch = e () => (b) { b = Neg(x) }>"""
    assert_runs_agree(model_of(MAYBE + nodes, outputs="y, z"), [X, 0], [X, 1])


def test_a_loop_fills_an_optional_sequence():
    nodes = """
        none = Optional<type = seq(float[])>()
        s = Loop(p, "", none) <body = b (int64 i, bool c, optional(seq(float[])) o) => (go, t) {
            go = Identity(c)
            has = OptionalHasElement(o)
            r = If(has) <then_branch = yes () => (a) { a = OptionalGetElement(o) },
                         else_branch = no () => (a) { a = SequenceConstruct(x) }>
            t = SequenceInsert(r, x)
        }>
        y = ConcatFromSequence<axis = 0>(s)"""
    assert_runs_agree(model_of(nodes), [X, 3])


@pytest.mark.parametrize(
    ("nodes", "p", "cause"),
    [
        (
            "s = SplitToSequence(x)  y = SequenceAt(s, p)",
            5,
            "position 5 is outside a sequence of 5",
        ),
        ("s = SplitToSequence(x)  y = SequenceAt(s, p)", -6, "position -6 is outside"),
        ("e = SequenceEmpty()  s = SequenceErase(e)  y = SequenceLength(s)", 0, "sequence of 0"),
        ("s = SplitToSequence(x, p)  y = SequenceLength(s)", 0, "do not add up to 5"),
        ("s = SplitToSequence(x, p)  y = ConcatFromSequence<axis = 1>(s)", 2, "cannot join"),
        (APPEND_IN_A_LOOP, 0, "the sequence is empty"),
        (MAYBE + "y = OptionalGetElement(o)", 0, "the optional is empty"),
        ("s = SequenceConstruct(x, p)  y = SequenceLength(s)", 0, "must have one type"),
        ("s = SequenceConstruct(x)  y = Neg(s)", 0, "input 0 is not a tensor"),
        ("y = SequenceLength(x)", 0, "input 0 is not a sequence"),
    ],
)
def test_misuse_names_its_cause(nodes, p, cause):
    with pytest.raises(sl.Error, match=cause):
        run_in_order(sl.load(model_of(nodes)), [X, np.array(p)])


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        (
            "(seq(float[]) s) => (y) { y = SequenceLength(s) }",
            "input 's' (a sequence, not a tensor)",
        ),
        ("(optional(float[]) o) => (y) { y = OptionalHasElement(o) }", "input 'o' (an optional"),
        ("(map(int64, float[]) m) => (y) { y = Identity(m) }", "input 'm' (a map"),
        ("(float[2] x) => (y) { y = SequenceConstruct(x) }", "output 'y' (a sequence"),
    ],
)
def test_a_model_takes_and_gives_only_tensors(graph, cause):
    assert cause in failure("unsupported", sl.load, parse(f"g {graph}"))
