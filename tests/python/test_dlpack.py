"""Other libraries' tensors, in and out."""

import ctypes
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import sanderling as sl
import sanderling.compat
from oracles import seeded
from session_support import accumulator, arithmetic, custom, echo, floats, raises

DEMO = Path(__file__).parents[2] / "demo"


class Foreign:
    """Offers an array through DLPack, and in no other way."""

    def __init__(self, array, device=1):
        self._array, self._device = array, device

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._device, 0


class Retyped(Foreign):
    """Labels unsigned integers with a type code that NumPy lacks."""

    def __init__(self, array, code):
        super().__init__(array.view(f"u{array.itemsize}"))
        self._code = code

    def __dlpack__(self, **options):
        capsule = self._array.__dlpack__()
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        # The code follows the address, the device and the rank.
        ctypes.c_uint8.from_address(tensor + 8 + 8 + 4).value = self._code
        return capsule


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "int64", "bool"])
@pytest.mark.parametrize("view", [np.asarray, np.transpose, lambda x: x[::-1, 1:], lambda x: x[:0]])
def test_a_session_takes_and_gives_dlpack(dtype, view):
    x = view(seeded((3, 4)).astype(dtype))
    (y,) = sl.load(echo(dtype, [None, None])).session().run({"x": Foreign(x)}).values()
    taken = np.from_dlpack(Foreign(y))
    np.testing.assert_array_equal(taken, x, strict=True)
    assert x.size == 0 or np.shares_memory(taken, y)


@pytest.mark.parametrize(
    ("name", "code"), [("bfloat16", 4), ("float8_e4m3fn", 10), ("float8_e5m2", 12)]
)
def test_types_that_numpy_lacks(name, code):
    x = seeded((3, 4)).astype(getattr(ml_dtypes, name))
    runner = sl.load(echo(x.dtype, [4, 3])).session().runner()
    y = np.zeros((4, 3), x.dtype)
    runner.bind_output("y", Retyped(y, code))
    runner.invoke({"x": Retyped(x.T, code)})
    assert y.tobytes() == x.T.tobytes()


def test_a_runner_works_in_the_tensors_own_memory():
    runner = sl.load(arithmetic()).session().runner()
    a, total = floats([1, 2]), floats([0, 0])
    runner.bind_input("a", Foreign(a))
    runner.set_input("b", Foreign(floats([10, 20])))
    runner.bind_output("sum", Foreign(total))
    a[:] = 5
    results = runner.invoke()
    assert total.tolist() == [[15, 25]]
    assert np.shares_memory(results["sum"], total)
    assert np.from_dlpack(results["product"]).tolist() == [[50, 100]]


def test_a_run_reads_a_contiguous_tensor_in_place_and_a_custom_operator_may_give_one():
    x = seeded((1000,))
    assert np.shares_memory(sl._arrays.pack(Foreign(x), "input", "x")[2], x)
    negate = sl.CustomOperator(lambda node, inputs: inputs, lambda call: Foreign(-call.inputs[0]))
    session = sl.load(custom(), custom_operators={"my.Operator": negate}).session()
    np.testing.assert_array_equal(session.run({"x": Foreign(x)})["y"], -x)


def test_variables_pipelines_diffs_and_the_stand_ins():
    session = sl.load(accumulator()).session()
    session.write_variable("total", Foreign(floats(1, 2)))
    assert session.read_variable("total").tolist() == [1, 2]
    inputs = dict.fromkeys("ab", Foreign(floats([1, 2])))
    stages = {
        "add": sl.Stage(sl.load(arithmetic()), {"a": "a", "b": "b"}),
        "negate": sl.Stage(lambda given: {"y": Foreign(-given["x"])}, {"x": ("add", "sum")}),
    }
    with sl.Pipeline(stages, {"y": ("negate", "y")}) as pipeline:
        assert pipeline.submit(inputs).result()["y"].tolist() == [[-2, -4]]
    assert sl.diff(arithmetic(), {"sum": Foreign(floats([2, 4]))}, inputs).match
    (total,) = sanderling.compat.InferenceSession(arithmetic()).run(["sum"], inputs)
    assert total.tolist() == [[2, 4]]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_classifier_takes_pixels():
    classifier = sl.Classifier(DEMO / "resnet18.onnx")
    pixels = sl.load_image(DEMO / "cat.png")
    expected = classifier.classify(pixels)
    assert classifier.classify(Foreign(pixels)) == expected
    assert classifier.classify(sl.ImageView(Foreign(pixels), *pixels.shape[1::-1])) == expected
    with raises("unsupported", "the image", "CUDA"):
        classifier.classify(Foreign(pixels, device=2))


def test_a_tensor_that_cannot_be_read_is_explained():
    session = sl.load(echo(np.float32, [1])).session()
    with raises("unsupported", "input 'x'", "CUDA", "copy it to the CPU"):
        session.run({"x": Foreign(floats(1), device=2)})
    with raises("unsupported", "output 'y'", "DLPack type 99"):
        session.runner().bind_output("y", Foreign(floats(1), device=99))
    with raises("wrong_type", "input 'x'", "DLPack"):
        session.run({"x": Foreign(np.array(["text"]))})
    with raises("wrong_type", "input 'x'", "DLPack"):
        session.run({"x": Retyped(np.zeros(1, np.uint8), code=3)})
    negated = Foreign(floats(1))
    negated.is_neg = lambda: True
    with raises("wrong_type", "resolve_neg"):
        session.run({"x": negated})
    assert session.run({"x": Foreign(floats(1))})["y"].tolist() == [1]
