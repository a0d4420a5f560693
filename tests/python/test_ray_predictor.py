"""The predictor for Ray Data, without Ray."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

import sanderling.ray
from onnx_models import parse
from oracles import seeded
from sanderling.ray import Predictor
from session_support import arithmetic, floats, raises
from tflite_models import Builder, Tensor, add_input, apply, declared, table


def squares(rows, columns=2):
    shape = f"float[{rows}, {columns}]"
    return parse(f"g ({shape} x) => ({shape} y) {{ y = Mul(x, x) }}")


def nested(*rows):
    return np.fromiter(rows, object)


def test_importing_does_not_import_ray():
    code = "import sys, sanderling, sanderling.ray; sys.exit('ray' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("size", ["n", 1, 4])
@pytest.mark.parametrize("count", [0, 1, 3, 4, 9])
def test_any_number_of_rows_suits_any_batch_size(size, count):
    batch = {"id": np.arange(count), "x": seeded((count, 2))}
    result = Predictor(squares(size))(batch)
    assert list(result) == ["id", "x", "y"]
    assert result["id"] is batch["id"]
    np.testing.assert_array_equal(result["y"], batch["x"] ** 2, strict=True)


def test_a_short_batch_is_padded_with_rows_that_are_valid():
    model = parse("g (int32[4] x) => (int32[4] y) <int32 c = {12}> { y = Div(c, x) }")
    assert Predictor(model)({"x": np.int32([3])})["y"].tolist() == [4]


def test_columns_are_chosen_and_named():
    predictor = Predictor(
        arithmetic(), inputs={"a": "left"}, outputs={"product": "b"}, keep_inputs=False
    )
    result = predictor({"left": floats([1, 2]), "b": floats([3, 4]), "note": np.array(["kept"])})
    assert {name: x.tolist() for name, x in result.items()} == {"note": ["kept"], "b": [[3, 8]]}


@pytest.mark.parametrize("size", ["n", 2])
def test_rows_may_differ_in_shape(size):
    predictor = Predictor(squares(size, "m"))
    result = predictor({"x": nested(floats(1), floats(2), floats(3), floats(4, 5))})
    assert [row.tolist() for row in result["y"]] == [[1], [4], [9], [16, 25]]
    assert predictor({"x": nested(floats(1, 2), floats(3, 4))})["y"].shape == (2, 2)


def test_no_row_sees_the_state_of_another():
    main = Builder()
    x = add_input(main, 1, 1)
    state = main.add_tensor(Tensor(floats([0]), is_variable=True))
    weights = floats([2]), floats([1]), floats(0)
    y = apply(main, "RNN", x, *weights, state, result=declared(1, 1), options=table("RNNOptions"))
    main.add_signature("step", {"x": x}, {"y": y})
    assert Predictor(main.finish())({"x": floats([1], [2], [3])})["y"].tolist() == [[2], [4], [6]]


def test_a_process_loads_once_however_often_it_unpickles(tmp_path):
    path = tmp_path / "model.onnx"
    predictor = Predictor(path)
    path.write_bytes(squares("n"))
    predictor({"x": floats([1, 2])})
    path.unlink()
    pickled = pickle.dumps(predictor)
    assert pickle.loads(pickled)({"x": floats([2, 3])})["y"].tolist() == [[4, 9]]
    with raises("file_access"):
        Predictor(path)({"x": floats([1, 2])})


def test_another_process_runs_a_pickled_predictor():
    predictor = Predictor(squares(2), threads=1)
    batch = {"x": floats([1, 2])}
    predictor(batch)
    code = (
        "import pickle, sys; f, batch = pickle.load(sys.stdin.buffer);"
        "print(f(batch)['y'].tolist(), f.threads)"
    )
    given = pickle.dumps((predictor, batch))
    assert subprocess.check_output([sys.executable, "-c", code], input=given) == b"[[1.0, 4.0]] 1\n"


@pytest.mark.parametrize(("share", "asked"), [(1, 0), (1, 8), (8, 1)])
def test_threads_are_the_lesser_of_the_share_and_the_option(monkeypatch, share, asked):
    monkeypatch.setattr(sanderling.ray, "_worker_threads", lambda: share)
    assert Predictor(squares(1), threads=asked).threads == 1


def test_what_does_not_fit_is_explained():
    x = floats([1, 2])
    with raises("missing_input", "'x'", "['data']"):
        Predictor(squares(1))({"data": x})
    with raises("invalid_argument", "'y'", "`outputs`"):
        Predictor(squares(1))({"x": x, "y": x})
    with raises("invalid_argument", "batch_format"):
        Predictor(squares(1))([x])
    with raises("unknown_name", "'z'"):
        Predictor(squares(1), inputs={"z": "x"})({"x": x})
    with raises("wrong_type", "float64"):
        Predictor(squares(1))({"x": x.astype(float)})
    with raises("wrong_shape", "numbers of rows"):
        Predictor(arithmetic())({"a": x, "b": floats([1, 2], [3, 4])})
    with raises("wrong_shape", "'y'", "first axis"):
        Predictor(parse("g (float[n, 2] x) => (float[2, n] y) { y = Transpose(x) }"))({"x": x})
    with raises("wrong_shape", "no first axis"):
        Predictor(parse("g (float x) => (float y) { y = Neg(x) }"))({"x": floats(1)})


def test_a_memory_limit_bounds_each_run():
    model = parse("g (float[n, 2] x) => (float[n, 2] y) { e = Softmax(x) y = Mul(e, x) }")
    predictor = Predictor(model, memory_limit=100_000)
    assert len(predictor({"x": seeded((10, 2))})["y"]) == 10
    with raises("memory_limit"):
        predictor({"x": seeded((100_000, 2))})
