"""Variables, hash tables and the signatures that share them."""

import numpy as np
import pytest

import sanderling as sl
from oracles import run_in_order, run_litert, seeded
from tflite_models import Builder, Tensor, add_input, apply, declared, handle, table

both_ways = pytest.mark.parametrize("optimize", [False, True])


def assign(builder, variable, value):
    value = value if type(value) is int else builder.add_tensor(value)
    builder.add_operator("ASSIGN_VARIABLE", [variable, value], [])


def with_initializer(fill):
    main = Builder()
    initializer = main.add_subgraph()
    fill(initializer)
    main.add_operator(
        "CALL_ONCE", [], [], table("CallOnceOptions", initSubgraphIndex=initializer.index)
    )
    return main


def add_to(builder, variable, amount):
    value = apply(builder, "READ_VARIABLE", variable, result=declared(2))
    total = apply(builder, "ADD", value, amount)
    assign(builder, variable, total)
    return total


def fill_two_containers(initializer):
    for container, value in [("a", [1, 2]), ("b", [10, 20])]:
        assign(initializer, initializer.add_variable("v", container), np.float32(value))


@both_ways
def test_containers_keep_variables_apart(optimize):
    main = with_initializer(fill_two_containers)
    x = add_input(main, 2)
    outputs = {name: add_to(main, main.add_variable("v", name), x) for name in "ab"}
    main.add_signature("add", {"x": x}, outputs)
    session = sl.load(main.finish(), optimize=optimize).session()
    for turn in (1, 2, 3):
        sums = {name: y.tolist() for name, y in session.run({"x": np.float32([1, 0])}).items()}
        assert sums == {"a": [1 + turn, 2], "b": [10 + turn, 20]}
    assert sorted(each.name for each in session.variables()) == ["a/v", "b/v"]


def add_loop(builder, variable, step):
    """Calls `step(body, variable)`, which gives the handle to forward, in three rounds."""
    condition, body = builder.add_subgraph(), builder.add_subgraph()
    (counter, _), (i, inner) = (
        (add_input(each, dtype=np.int32), each.add_tensor(handle(is_input=True)))
        for each in (condition, body)
    )
    apply(condition, "LESS", counter, np.int32(3), result=declared(dtype=np.bool_))
    forwarded = step(body, inner)
    body.subgraph.outputs = [apply(body, "ADD", i, np.int32(1)), forwarded]
    options = table("WhileOptions", condSubgraphIndex=condition.index, bodySubgraphIndex=body.index)
    operands = [builder.add_tensor(np.int32(0)), variable]
    return builder.add_operator("WHILE", operands, [declared(dtype=np.int32), handle()], options)[1]


@both_ways
def test_a_handle_passes_through_nested_loops(optimize):
    def count(body, variable):
        add_to(body, variable, np.float32(1))
        return variable

    main = with_initializer(fill_two_containers)
    variable = add_loop(main, main.add_variable("v", "b"), lambda body, v: add_loop(body, v, count))
    apply(main, "READ_VARIABLE", variable, result=declared(2))
    session = sl.load(main.finish(), optimize=optimize).session()
    for expected in ([19, 29], [28, 38]):
        assert [y.tolist() for y in session.run({}).values()] == [expected]
    session.reset()
    assert session.read_variable("b/v").tolist() == [10, 20]


@both_ways
def test_signatures_without_inputs_or_outputs_share_a_variable_that_grows(optimize):
    main = Builder()
    x = add_input(main, -1)
    assign(main, main.add_variable("v"), x)
    main.add_signature("set", {"x": x}, {})
    getter = main.add_subgraph()
    value = apply(getter, "READ_VARIABLE", getter.add_variable("v"), result=declared(-1))
    getter.add_signature("get", {}, {"y": apply(getter, "NEG", value)})
    session = sl.load(main.finish(), optimize=optimize).session()
    with pytest.raises(sl.Error) as caught:
        session.run({}, signature="get")
    assert caught.value.code == "unassigned_variable"
    for x in (seeded((2,)), seeded((5,))):
        assert session.run({"x": x}, signature="set") == {}
        np.testing.assert_array_equal(session.run({}, signature="get")["y"], -x, strict=True)


@both_ways
def test_a_deferred_part_assigns_and_a_failed_run_does_not(optimize):
    main = with_initializer(fill_two_containers)
    x, order, index = add_input(main, 2), *(add_input(main, 1, dtype=np.int32) for _ in range(2))
    total = add_to(main, main.add_variable("v", "a"), apply(main, "TRANSPOSE", x, order))
    y = apply(main, "GATHER", total, index, result=declared(1))
    main.add_signature("add", {"x": x, "order": order, "index": index}, {"y": y})
    session = sl.load(main.finish(), optimize=optimize).session()
    inputs = {"x": np.float32([5, 5]), "order": np.int32([0])}
    with pytest.raises(sl.Error, match="GATHER"):
        session.run(inputs | {"index": np.int32([2])})
    assert session.run(inputs | {"index": np.int32([1])})["y"].tolist() == [7]
    assert session.read_variable("a/v").tolist() == [6, 7]


def test_a_stateful_tensor_starts_at_real_zero():
    main = Builder()
    state = Tensor(np.zeros(3, np.int8), 0.5, -7, is_variable=True, fields={"name": "state"})
    apply(main, "DEQUANTIZE", main.add_tensor(state), result=declared(3))
    session = sl.load(main.finish()).session()
    assert [y.tolist() for y in session.run({}).values()] == [[0, 0, 0]]
    session.write_variable("state", np.int8([-7, -6, -5]))
    assert [y.tolist() for y in session.run({}).values()] == [[0, 0.5, 1]]


def test_a_huge_stateful_tensor_is_refused():
    main = Builder()
    state = Tensor(np.zeros(1, np.float32), is_variable=True, fields={"shape": [2**17, 2**17]})
    apply(main, "NEG", main.add_tensor(state))
    with pytest.raises(sl.Error, match="stateful tensors") as caught:
        sl.load(main.finish())
    assert caught.value.code == "limit_exceeded"


WORDS = np.array([b"pear", b"", b"apple", b"pear", b"caf\xc3\xa9"], object)
NUMBERS = np.int64([4, -1, 2**40, 7, 4])


def add_table(builder, keys, values):
    types = [5 if each.dtype == object else 4 for each in (keys, values)]
    options = table("HashtableOptions", tableId=3, keyDtype=types[0], valueDtype=types[1])
    return apply(builder, "HASHTABLE", result=handle(), options=options)


def texts_as_bytes(array):
    return [each.encode() if isinstance(each, str) else each for each in array.ravel().tolist()]


@pytest.mark.parametrize(
    ("keys", "values", "queries"),
    [
        (WORDS, NUMBERS, np.array([[b"pear", b"plum"], [b"", b"caf\xc3\xa9"]])),
        (NUMBERS, WORDS, np.int64([[4, 5], [2**40, -1]])),
    ],
)
def test_hash_tables(keys, values, queries):
    def fill(initializer):
        operands = [
            add_table(initializer, keys, values),
            *map(initializer.add_tensor, (keys, values)),
        ]
        initializer.add_operator("HASHTABLE_IMPORT", operands, [])

    main = with_initializer(fill)
    operands = [add_table(main, keys, values), add_input(main, 2, 2, dtype=keys.dtype), values[2:3]]
    found = apply(main, "HASHTABLE_FIND", *operands, result=declared(2, 2, dtype=values.dtype))
    size = apply(main, "HASHTABLE_SIZE", operands[0], result=declared(1, dtype=np.int64))
    main.subgraph.outputs = [found, size]
    expected = run_litert(main.finish(), [queries], optimized=True)
    for optimize in (False, True):
        results = run_in_order(sl.load(main.finish(), optimize=optimize), [queries])
        assert [y.shape for y in results] == [(2, 2), (1,)]
        assert list(map(texts_as_bytes, results)) == list(map(texts_as_bytes, expected))


def test_a_table_filled_during_a_run_is_refused():
    main = Builder()
    entries = [add_input(main, 2, dtype=dtype) for dtype in (object, np.int64)]
    main.add_operator("HASHTABLE_IMPORT", [add_table(main, WORDS, NUMBERS), *entries], [])
    with pytest.raises(sl.Error, match=r"HASHTABLE_IMPORT .* constants") as caught:
        sl.load(main.finish())
    assert caught.value.code == "unsupported"


@pytest.mark.parametrize(
    ("kind", "operand", "cause"),
    [
        ("NEG", lambda main: main.add_variable("v"), "element type resource"),
        ("READ_VARIABLE", lambda main: np.int32(0), "must be a resource"),
        ("READ_VARIABLE", lambda main: add_table(main, WORDS, NUMBERS), "no variable"),
        ("HASHTABLE_SIZE", lambda main: main.add_variable("v"), "no hash table"),
    ],
)
def test_handles_are_not_mistaken_for_other_things(kind, operand, cause):
    main = Builder()
    apply(main, kind, operand(main), result=declared(dtype=np.int32))
    with pytest.raises(sl.Error, match=cause):
        sl.load(main.finish())
