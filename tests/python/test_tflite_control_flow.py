"""Subgraphs, and the parts of a graph that only a run can give a form to."""

import numpy as np
import pytest

import sanderling as sl
from oracles import assert_agrees, run_in_order, run_litert, seeded
from tflite_models import Builder, Tensor, add_input, apply, declared, table

FLAG = declared(dtype=np.bool_)
COUNT = declared(dtype=np.int32)
ONE = np.int32(1)


def check(builder, *inputs):
    model = builder.finish()
    inputs = [np.asarray(each) for each in inputs]
    assert_agrees(model, inputs, run_litert(model, inputs))


def error_of(action):
    with pytest.raises(sl.Error) as caught:
        action()
    return caught.value


def branch(main, kind, *constants, shape=(2, 3), result=None, options=None):
    """The index of a new subgraph of one operator."""
    inner = main.add_subgraph()
    apply(inner, kind, add_input(inner, *shape), *constants, result=result, options=options)
    return inner.index


def if_options(first, second):
    return table("IfOptions", thenSubgraphIndex=first, elseSubgraphIndex=second)


def loop_options(condition, body, kind="WhileOptions"):
    return table(kind, condSubgraphIndex=condition.index, bodySubgraphIndex=body.index)


def composite_options(index):
    return table("StableHLOCompositeOptions", name="f", decompositionSubgraphIndex=index)


@pytest.mark.parametrize("is_constant", [False, True])
@pytest.mark.parametrize("flag", [False, True])
def test_branches_may_give_different_shapes(flag, is_constant):
    main = Builder()
    condition = np.array([flag]) if is_constant else add_input(main, 1, dtype=np.bool_)
    options = if_options(
        branch(main, "TILE", np.int32([2, 1]), result=declared(4, 3)), branch(main, "NEG")
    )
    y = apply(main, "IF", condition, add_input(main, 2, 3), result=declared(-1, 3), options=options)
    apply(main, "TANH", y)
    check(main, *([] if is_constant else [[flag]]), seeded((2, 3)))


@pytest.mark.parametrize("index", [-1, 0, 1, 2, 7])
def test_the_last_case_takes_any_other_index(index):
    main = Builder()
    branches = [branch(main, kind) for kind in ("NEG", "ABS", "SQUARE")]
    options = table("StablehloCaseOptions", branchSubgraphIndices=branches)
    operands = [add_input(main, dtype=np.int32), add_input(main, 2, 3)]
    apply(main, "STABLEHLO_CASE", *operands, result=declared(2, 3), options=options)
    x = seeded((2, 3))
    assert_agrees(main.finish(), [np.int32(index), x], [{0: -x, 1: abs(x)}.get(index, x * x)])


def counted_loop(step, *shape, kind="WHILE", constant=None):
    """Takes a count and x, and applies `step(builder, x, i, constant)` that many times."""
    main = Builder()
    constant = np.int32([0]) if constant is None else constant
    kept = {"dtype": constant.dtype}

    def inputs(inner):
        i, count = (add_input(inner, dtype=np.int32) for _ in range(2))
        return i, count, add_input(inner, *shape), add_input(inner, *constant.shape, **kept)

    condition, body = main.add_subgraph(), main.add_subgraph()
    apply(condition, "LESS", *inputs(condition)[:2], result=FLAG)
    i, count, x, forwarded = inputs(body)
    next_x = step(body, x, i, forwarded)
    body.subgraph.outputs = [apply(body, "ADD", i, ONE), count, next_x, forwarded]

    first = [main.add_tensor(np.int32(0)), add_input(main, dtype=np.int32)]
    first += [add_input(main, *(abs(size) for size in shape)), main.add_tensor(constant)]
    results = [COUNT, COUNT, declared(*shape), declared(*constant.shape, **kept)]
    options = loop_options(
        condition, body, "WhileOptions" if kind == "WHILE" else "StablehloWhileOptions"
    )
    last = main.add_operator(kind, first, results, options)
    apply(main, "NEG", last[2])
    return main


def append_square(body, x, i, constant):
    square = apply(body, "SQUARE", x)
    return apply(body, "CONCATENATION", x, square, options=table("ConcatenationOptions", axis=0))


@pytest.mark.parametrize("count", [0, 1, 4])
def test_the_state_of_a_loop_may_grow(count):
    check(counted_loop(append_square, -1, 2), np.int32(count), seeded((1, 2)) / 4)


def test_stablehlo_loop():
    main = counted_loop(lambda body, x, *_: apply(body, "ADD", x, x), 3, kind="STABLEHLO_WHILE")
    x = seeded((3,))
    assert_agrees(main.finish(), [np.int32(3), x], [-8 * x])


def test_a_forwarded_constant_stays_one():
    def step(body, x, i, permutation):
        return apply(body, "TRANSPOSE", x, permutation)

    main = counted_loop(step, 3, 3, constant=np.int32([1, 0]))
    check(main, np.int32(3), seeded((3, 3)))
    # A transpose by a permutation that is not constant is deferred, and then has unknown sizes.
    assert sl.load(main.finish()).signature().outputs[0].shape == (3, 3)


def test_a_body_may_need_the_counter_as_a_constant():
    def step(body, x, i, constant):
        axis = apply(body, "FLOOR_MOD", i, np.int32(2))
        options = table("CumsumOptions", reverse=True)
        return apply(body, "CUMSUM", x, axis, options=options)

    check(counted_loop(step, 2, 3), np.int32(3), seeded((2, 3)))


def test_a_body_takes_the_row_that_its_counter_names():
    def step(body, x, i, rows):
        begin = apply(
            body, "PACK", i, np.int32(1), result=declared(2, dtype=np.int32), options=pack
        )
        options = table("StridedSliceOptions", shrinkAxisMask=1, endMask=2)
        row = apply(
            body,
            "STRIDED_SLICE",
            rows,
            begin,
            begin,
            np.int32([1, 1]),
            result=declared(2),
            options=options,
        )
        return apply(body, "ADD", x, row)

    pack = table("PackOptions", valuesCount=2)
    main = counted_loop(step, 2, constant=seeded((4, 3)))
    check(main, np.int32(4), seeded((2,)))
    # Had the slice been deferred, and so compiled for each round, this size would be unknown.
    assert sl.load(main.finish()).signature().outputs[0].shape == (2,)


def test_an_endless_loop_stops_at_its_deadline_and_the_session_goes_on():
    model = sl.load(counted_loop(lambda body, x, *_: apply(body, "NEG", x), 2).finish())
    count, name = (each.name for each in model.signature().inputs)
    session, x = model.session(), seeded((2,))
    with pytest.raises(sl.DeadlineExceeded):
        session.run({count: np.int32(2**31 - 1), name: x}, timeout=0.02)
    (y,) = session.run({count: np.int32(1), name: x}).values()
    np.testing.assert_array_equal(y, x)


def test_a_quantised_state_passes_through_a_branch():
    main, inner = Builder(), {}
    steps = {"dtype": np.int8, "scale": 0.1, "zero_point": 3}
    for kind in ("RELU", "ADD"):
        inner[kind] = main.add_subgraph()
        x = add_input(inner[kind], 8, **steps)
        apply(inner[kind], kind, *[x] * (1 + (kind == "ADD")))
    operands = [add_input(main, 1, dtype=np.bool_), add_input(main, 8, **steps)]
    options = if_options(inner["RELU"].index, inner["ADD"].index)
    y = apply(main, "IF", *operands, result=declared(8, **steps), options=options)
    apply(main, "DEQUANTIZE", y, result=declared(8))
    for flag in (False, True):
        check(main, [flag], seeded((8,), np.int8))


def calls(depth, fan_out):
    """Each subgraph calls the next `fan_out` times, and the last adds 1."""
    main = inner = Builder()
    for _ in range(depth):
        x = add_input(inner, 2)
        for _ in range(fan_out):
            x = apply(inner, "STABLEHLO_COMPOSITE", x, options=composite_options(inner.index + 1))
        inner = main.add_subgraph()
    apply(inner, "ADD", add_input(inner, 2), np.float32(1))
    return main


@pytest.mark.parametrize(("depth", "fan_out"), [(60, 1), (3, 3)])
def test_composites_run_their_decompositions(depth, fan_out):
    x = np.float32([1, 2])
    assert_agrees(calls(depth, fan_out).finish(), [x], [x + fan_out**depth])


@pytest.mark.parametrize(("depth", "fan_out", "cause"), [(70, 1, "nested"), (50, 2, "calls")])
def test_calls_beyond_the_limits(depth, fan_out, cause):
    error = error_of(lambda: sl.load(calls(depth, fan_out).finish()))
    assert error.code == "limit_exceeded"
    assert cause in str(error)


def test_a_subgraph_that_calls_itself():
    main = Builder()
    operands = [add_input(main, 1, dtype=np.bool_)] * 2
    apply(main, "IF", *operands, options=if_options(0, 0))
    assert "call itself" in str(error_of(lambda: sl.load(main.finish())))


@pytest.mark.parametrize(
    ("index", "operand_count", "dtype", "cause"),
    [
        (5, 1, np.float32, "no subgraph 5"),
        (1, 2, np.float32, "passes 2 inputs"),
        (1, 1, np.int32, "is float32, but is given int32"),
    ],
)
def test_a_call_that_does_not_fit(index, operand_count, dtype, cause):
    main = Builder()
    branch(main, "NEG")
    operands = [add_input(main, 2, 3, dtype=dtype)] * operand_count
    apply(main, "STABLEHLO_COMPOSITE", *operands, options=composite_options(index))
    error = error_of(lambda: sl.load(main.finish()))
    assert error.code == "invalid_model"
    assert cause in str(error)


@pytest.mark.parametrize("kind", ["SPLIT", "custom:FlexSplit"])
def test_an_operator_that_lists_no_output(kind):
    main = Builder()
    main.add_operator(kind, [main.add_tensor(ONE), add_input(main, 2, 2)], [])
    assert "it has no output" in str(error_of(lambda: sl.load(main.finish())))


def transposes(count):
    """Transposes its first input by each of the others."""
    main = Builder()
    x = add_input(main, 2, 3)
    for _ in range(count):
        x = apply(main, "TRANSPOSE", x, add_input(main, 2, dtype=np.int32), result=declared(-1, -1))
    return main


def test_an_operand_that_decides_the_form_may_change_between_runs():
    model = sl.load(transposes(1).finish())
    names = [each.name for each in model.signature().inputs]
    session, x = model.session(), seeded((2, 3))
    for order in ([1, 0], [0, 1], [1, 0]):
        (y,) = session.run(dict(zip(names, [x, np.int32(order)], strict=True))).values()
        np.testing.assert_array_equal(y, x.transpose(order), strict=True)


def test_any_number_of_operators_may_be_deferred():
    check(transposes(101), seeded((2, 3)), *[np.int32([1, 0])] * 101)


def test_types_in_a_deferred_part_are_checked_at_load():
    main = transposes(1)
    options = composite_options(branch(main, "custom:Hidden"))
    apply(main, "STABLEHLO_COMPOSITE", *main.subgraph.outputs, options=options)
    error = error_of(lambda: sl.load(main.finish()))
    assert error.code == "unsupported"
    assert "custom:Hidden" in str(error)


@pytest.mark.parametrize("shape", [(), (3,), (4, 1, 3)])
def test_an_input_of_unknown_rank(shape):
    main = Builder()
    unknown = Tensor(np.zeros((), np.float32), is_input=True)
    apply(main, "ADD", main.add_tensor(unknown), add_input(main, 2, 3))
    assert sl.load(main.finish()).signature().inputs[0].shape is None
    check(main, seeded(shape), seeded((2, 3)))


def test_free_resizing_reaches_into_subgraphs():
    main = Builder()
    options = composite_options(branch(main, "TANH"))
    apply(main, "STABLEHLO_COMPOSITE", add_input(main, 2, 3), options=options)
    runner = sl.load(main.finish()).session().runner()
    for shape in [(5, 3), (4,), (2, 3)]:
        runner.resize("t0", shape, strict=False)
        (y,) = runner.invoke({"t0": seeded(shape)}).values()
        np.testing.assert_allclose(y, np.tanh(seeded(shape)), atol=1e-6, strict=True)


def as_pairs(z):
    return np.stack([z.real, z.imag], -1)


@pytest.mark.parametrize(
    ("kind", "operand", "function"),
    [
        ("RESHAPE", np.int32([3, -1]), lambda z: z.reshape(3, -1)),
        ("EXPAND_DIMS", np.int32(-1), lambda z: z[..., None]),
        ("TRANSPOSE", np.int32([1, 0]), np.transpose),
        ("GATHER", np.int32([1, 1, 0]), lambda z: z[[1, 1, 0]]),
    ],
)
def test_complex_numbers_are_moved_as_pairs(kind, operand, function):
    z = (seeded((2, 3)) + 1j * seeded((2, 3), seed=1)).astype(np.complex64)
    for is_constant in (False, True):
        main = Builder()
        apply(main, kind, z if is_constant else add_input(main, 2, 3, dtype=z.dtype), operand)
        (y,) = run_in_order(sl.load(main.finish()), [] if is_constant else [as_pairs(z)])
        np.testing.assert_array_equal(y, as_pairs(function(z)), strict=True)


def test_a_spectrum_is_sliced_and_multiplied_as_in_a_cosine_transform():
    z = (seeded((2, 4)) + 1j * seeded((2, 4), seed=1)).astype(np.complex64)
    twiddles = np.exp(-1j * np.arange(1, 4)).astype(np.complex64)
    main = Builder()
    spectrum = add_input(main, 2, 4, dtype=z.dtype)
    bounds = np.int32([[0, 0], [2, 3], [1, 1]])
    result = declared(2, 3, dtype=z.dtype)
    part = apply(main, "custom:FlexStridedSlice", spectrum, *bounds, result=result)
    apply(main, "MUL", part, twiddles)
    (y,) = run_in_order(sl.load(main.finish()), [as_pairs(z)])
    np.testing.assert_allclose(y, as_pairs(z[:, :3] * twiddles), atol=1e-6, strict=True)


@pytest.mark.parametrize(
    ("kind", "given", "wanted"),
    [
        ("SQUARE", np.complex64, np.complex64),
        ("CAST", np.float32, np.complex64),
        ("SHAPE", np.complex64, np.int32),
    ],
)
def test_other_operators_refuse_complex_numbers(kind, given, wanted):
    main = Builder()
    apply(main, kind, add_input(main, 2, dtype=given), result=declared(2, dtype=wanted))
    error = error_of(lambda: sl.load(main.finish()))
    assert error.code == "unsupported"
    assert "complex64" in str(error)
