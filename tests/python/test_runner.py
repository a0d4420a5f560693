"""Runners, from Python."""

import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sanderling as sl
from session_support import accumulator, arithmetic, echo, floats, raises

A, B = floats([1, 2], [3, 4]), floats([10, 20], [30, 40])
LAYOUTS = {
    "dense": lambda: np.zeros((2, 2), np.float32),
    "fortran": lambda: np.zeros((2, 2), np.float32).T,
    "strided": lambda: np.zeros((2, 4), np.float32)[:, ::2],
    "swapped": lambda: np.zeros((2, 2), ">f4"),
    "unaligned": lambda: np.ndarray((2, 2), np.float32, bytearray(17), offset=1),
}


@pytest.fixture
def runner():
    runner = sl.load(arithmetic()).session().runner()
    gc.collect()
    runner.set_input("b", B)
    return runner


def test_resize_allocate_fill_and_invoke(runner):
    assert (runner.input_names, runner.output_names) == (["a", "b"], ["sum", "product"])
    runner.resize("a", (2, 2))
    runner.allocate()
    assert (runner.input_info("a").bytes, runner.output_info("sum").shape) == (16, (2, 2))
    with raises("missing_input", "'a'"):
        runner.invoke()
    with raises("not_allocated"):
        runner.output("sum")
    runner.input_buffer("a")[:] = A
    assert list(runner.invoke(outputs=["product"])) == ["product"]
    assert_array_equal(runner.output("sum"), A + B)
    runner.set_input("a", B.tobytes())
    assert_array_equal(runner.invoke()["sum"], B + B)


def test_a_free_resize(runner):
    with raises("invalid_resize"):
        runner.resize("a", [4])
    for name in "ab":
        runner.resize(name, [4], strict=False)
    assert_array_equal(runner.invoke({"a": A.ravel(), "b": B.ravel()})["sum"], (A + B).ravel())


@pytest.mark.parametrize(
    ("method", "arguments", "code"),
    [
        ("set_input", ("b", bytes(15)), "wrong_byte_count"),
        ("set_input", ("b", B.astype(int)), "wrong_type"),
        ("set_input", ("b", "text"), "wrong_type"),
        ("set_input", ("c", B), "unknown_name"),
        ("set_input", (0, B), "invalid_argument"),
        ("resize", ("b", None), "invalid_argument"),
        ("bind_input", ("b", B.tolist()), "wrong_type"),
        ("bind_input", ("b", B[:, :1]), "wrong_shape"),
        ("bind_output", ("sum", np.zeros(4)), "wrong_type"),
        ("bind_output", ("sum", np.broadcast_to(A, (2, 2))), "invalid_argument"),
        ("unbind_output", ("b",), "unknown_name"),
        ("output", (None,), "invalid_argument"),
    ],
)
def test_a_rejected_call_changes_nothing(runner, method, arguments, code):
    with raises(code):
        getattr(runner, method)(*arguments)
    assert_array_equal(runner.invoke({"a": A})["sum"], A + B)


def test_results_are_read_only_and_keep_their_memory():
    runner = sl.load(arithmetic()).session().runner()
    kept = [runner.invoke({"a": A * i, "b": B})["sum"] for i in range(6)]
    del runner
    gc.collect()
    for i, result in enumerate(kept):
        assert_array_equal(result, A * i + B)
        assert not result.flags.writeable


@pytest.mark.parametrize("layout", LAYOUTS)
def test_bound_arrays_of_any_layout(runner, layout):
    a, result = LAYOUTS[layout](), LAYOUTS[layout]()
    runner.bind_input("a", a)
    runner.bind_output("sum", result)
    for scale in 1, 2:
        a[:] = A * scale
        returned = runner.invoke()["sum"]
        assert_array_equal([result, returned], [A * scale + B] * 2)
    assert np.shares_memory(returned, result) == (layout in ("dense", "unaligned"))
    runner.unbind_output("sum")
    runner.set_input("a", B)
    assert_array_equal(runner.invoke()["sum"], B + B)
    assert_array_equal(result, A * 2 + B)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_array_may_be_input_and_output(runner, layout):
    state = LAYOUTS[layout]()
    runner.bind_input("a", state)
    runner.bind_output("sum", state)
    for _ in range(3):
        product = runner.invoke()["product"]
    assert_array_equal([state, product], [3 * B, 2 * B * B])
    runner.resize("a", (1, 2))
    with raises("missing_input"):
        runner.invoke()


@pytest.mark.parametrize("step", [1, 2])
def test_a_bound_output_may_be_longer_but_not_shorter(runner, step):
    result = np.full(5 * step, -1, np.float32)[::step]
    runner.bind_output("sum", result)
    runner.invoke({"a": A})
    assert_array_equal(result, [11, 22, 33, 44, -1])
    runner.bind_output("sum", result[:3])
    with raises("wrong_byte_count"):
        runner.invoke({"a": A})


@pytest.mark.parametrize("layout", LAYOUTS)
def test_two_outputs_cannot_share_an_array(runner, layout):
    result = LAYOUTS[layout]()
    runner.bind_output("sum", result)
    with raises("invalid_argument"):
        runner.bind_output("product", result)
    runner.unbind_output("sum")
    runner.bind_output("product", result)
    runner.invoke({"a": A})
    assert_array_equal(result, A * B)


def test_two_outputs_may_interleave(runner):
    both = np.zeros((2, 2, 2), np.float32)
    runner.bind_output("sum", both[..., 0])
    runner.bind_output("product", both[..., 1])
    runner.invoke({"a": A})
    assert_array_equal(both, np.stack([A + B, A * B], -1))


def test_bound_arrays_live_while_they_are_needed(runner):
    arrays = [A.copy(), A.copy()]
    references = [weakref.ref(array) for array in arrays]
    runner.bind_input("a", arrays[0])
    runner.bind_output("sum", arrays[1])
    arrays.clear()
    result = runner.invoke()["sum"]
    runner.unbind_input("a")
    runner.unbind_output("sum")
    assert [reference() is None for reference in references] == [True, False]
    assert_array_equal(result, A + B)
    del result
    assert references[1]() is None


def test_strings():
    runner = sl.load(echo(object, [None])).session().runner()
    runner.set_input("x", b"bytes")
    assert runner.invoke()["y"].tolist() == ["bytes"]
    words = np.array(["a", "b"], object)
    runner.bind_input("x", words)
    words[1] = "changed"
    assert runner.invoke()["y"].tolist() == ["a", "changed"]
    with raises("wrong_type"):
        runner.input_buffer("x")
    with raises("wrong_type"):
        runner.bind_output("y", words)


def test_runners_share_their_sessions_variables():
    session = sl.load(accumulator()).session()
    with raises("unknown_signature", "'add'"):
        session.runner()
    session.runner("set").invoke({"x": A[0]})
    session.runner("add").invoke({"x": B[0]})
    assert_array_equal(session.runner("get").invoke()["total"], A[0] + B[0])


def test_a_running_runner_is_busy(runner):
    with raises("session_busy"):
        runner.invoke({"a": A}, should_abort=lambda: runner.unbind_input("b"))
    assert_array_equal(runner.invoke({"a": A})["sum"], A + B)
