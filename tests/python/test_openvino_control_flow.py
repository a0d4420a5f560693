"""Branches, loops and variables agree with OpenVINO."""

import numpy as np
import openvino as ov
import openvino.opset3 as ops3
import pytest

from openvino_models import (
    assert_close,
    build,
    check,
    compile_at_home,
    const,
    load,
    ops,
    serialize,
)
from oracles import seeded

X = seeded([2, 6, 3])
START = seeded([2, 2, 3], seed=1)


def parameter(shape, dtype=np.float32):
    return ops.parameter(shape, dtype)


def branch(condition, x, y, otherwise):
    a, b, c = parameter(x.partial_shape), parameter(y.partial_shape), parameter(y.partial_shape)
    first = [ops.result(ops.reduce_sum(ops.add(a, a), const([1]), True)), ops.result(ops.relu(b))]
    second = [ops.result(ops.tanh(c)), ops.result(otherwise(c))]
    node = ops.if_op(condition)
    node.set_then_body(ov.Model(first, [a, b]))
    node.set_else_body(ov.Model(second, [c]))
    node.set_input(x.output(0), a, None)
    node.set_input(y.output(0), b, c)
    return [node.set_output(first[0], second[1]), node.set_output(first[1], second[0])]


@pytest.mark.parametrize("holds", [False, True])
def test_if(holds):
    check(lambda *x: branch(*x, ops.negative), np.array(holds), X, START)
    check(lambda *x: branch(const(holds), *x, ops.negative), X, START)


def test_what_follows_branches_of_different_rank_is_deferred():
    def network(*inputs):
        uneven, _ = branch(*inputs, lambda y: ops.reshape(y, const([-1]), False))
        return ops.add(ops.sin(uneven), const(1.0))

    model = load(serialize(build(network, np.array(True), X, START)))
    for holds, inner in [(True, 2 * X.sum(1, keepdims=True)), (False, START.ravel())]:
        results = model.session().run({"x0": np.array(holds), "x1": X, "x2": START})
        assert_close(results.values(), [np.sin(inner) + 1])


@pytest.mark.parametrize("slicing", [(0, 2, 2, -1, 1), (-1, -2, 2, 0, 1)])
def test_tensor_iterator(slicing):
    def network(x, start, factor):
        part, state, same = parameter([2, 2, 3]), parameter([2, 2, 3]), parameter([3])
        after = ops.result(ops.tanh(ops.add(part, ops.multiply(state, same))))
        other = ops.result(ops.negative(part))
        node = ops.tensor_iterator()
        node.set_body(ov.Model([after, other], [part, state, same]))
        node.set_sliced_input(part, x.output(0), *slicing)
        node.set_merged_input(state, start.output(0), after.output(0))
        node.set_invariant_input(same, factor.output(0))
        return [
            node.get_concatenated_slices(after.output(0), *slicing),
            node.get_iter_value(other.output(0), -1),
            node.get_iter_value(after.output(0), -1),
        ]

    model = check(network, X, START, seeded([3]))
    assert tuple(model.signature().outputs[0].shape) == X.shape


@pytest.mark.parametrize(("count", "last"), [(4, 99), (9, 2), (-1, 5)])
def test_loop(count, last):
    def network(trips, start):
        index, state = parameter([], np.int64), parameter([2, 2, 3])
        after = ops.result(ops.add(ops.sin(state), ops.convert(index, np.float32)))
        node = ops.loop(trips, const(True))
        node.set_function(
            ov.Model([ops.result(ops.less(index, const(last))), after], [index, state])
        )
        node.set_special_body_ports([0, 0])
        node.set_merged_input(state, start.output(0), after.output(0))
        return [
            node.get_iter_value(after.output(0), -1),
            node.get_concatenated_slices(after.output(0), 0, 1, 1, -1, 0),
        ]

    # OpenVINO leaves the first output unwritten if the count is an input.
    states = [START]
    for index in range(count if 0 <= count <= last else last + 1):
        states.append(np.sin(states[-1]) + index)
    expected = [states[-1], np.concatenate(states[1:])]
    check(network, np.array(count), START, expected=expected)
    check(lambda start: network(const(count), start), START, expected=expected)


def stateful(read, update, shape):
    x = ops.parameter(shape, np.float32, name="x")
    before = read(x)
    after = update(before, x)
    assign = (ops3 if before.get_type_info().version_id == "opset3" else ops).assign
    results = [ops.result(ops.sin(after)), ops.result(ops.relu(before))]
    return serialize(ov.Model(results, [assign(after, "memory")], [x]))


def empty_like(x):
    batch = ops.gather(ops.shape_of(x), const([0]), const(0))
    return ops.broadcast(const(0.0), ops.concat([batch, const([0, 3])], 0))


STATES = {
    "constant": lambda x: ops.read_value(const(X), "memory", np.float32, [2, 6, 3]),
    "zeros": lambda x: ops.read_value("memory", np.float32, [2, 6, 3]),
    "opset3": lambda x: ops3.read_value(const(X), "memory"),
    "computed": lambda x: ops.read_value(ops.sin(x), "memory", np.float32, [2, 6, 3]),
}


@pytest.mark.parametrize("name", STATES)
@pytest.mark.parametrize("optimize", [False, True])
def test_a_variable_lasts_until_it_is_reset(name, optimize):
    files = stateful(STATES[name], ops.add, [2, 6, 3])
    request = compile_at_home(files).create_infer_request()
    session = load(files, optimize=optimize).session()
    for step in range(5):
        if step == 3:
            request.reset_state()
            session.reset()
        x = seeded([2, 6, 3], seed=step)
        assert_close(session.run({"x": x}).values(), request.infer([x]).to_tuple())


def test_a_variable_may_grow_from_a_first_value_that_is_computed():
    files = stateful(
        lambda x: ops.read_value(empty_like(x), "memory", np.float32, [-1, -1, 3]),
        lambda before, x: ops.concat([before, x], 1),
        [-1, -1, 3],
    )
    session = load(files).session()
    assert [each.name for each in session.variables()] == ["memory"]
    for batch in (2, 3):
        session.reset()
        seen = np.zeros((batch, 0, 3), np.float32)
        for length in (4, 1, 2):
            x = seeded([batch, length, 3])
            before, seen = seen, np.concatenate([seen, x], 1)
            assert_close(session.run({"x": x}).values(), [np.sin(seen), np.maximum(before, 0)])
