"""Python code that the runtime calls: custom operators, the log, should_abort and Ctrl-C."""

import gc
import signal
import subprocess
import sys
import threading
import time
import weakref

import numpy as np
import pytest
from flatbuffers import flexbuffers
from numpy.testing import assert_array_equal
from onnx import helper, numpy_helper

import onnx_models
import sanderling as sl
import tflite_models
from session_support import custom, floats, powers, raises

X = {"x": floats(1, 2)}
LONG_RUN = {"p0": np.eye(2048, dtype=np.float32)}


def like_inputs(node, inputs):
    return inputs


def load_with(run, shape_rule=like_inputs, model=None):
    operators = {"my.Operator": sl.CustomOperator(shape_rule, run)}
    return sl.load(model or custom(), custom_operators=operators)


@pytest.fixture(params=[None, 60], ids=["same thread", "helper thread"])
def open_session(request):
    return lambda *parts: load_with(*parts).session(graceful_shutdown_period=request.param)


class TestCustomOperators:
    def test_ways_to_give_an_output(self, open_session):
        def fill(call):
            call.outputs[0][:] = -call.inputs[0]

        def assign(call):
            call.outputs[0] = floats(-2, -1)[::-1]

        for run in fill, assign, lambda call: -call.inputs[0], lambda call: [-call.inputs[0]]:
            assert_array_equal(open_session(run).run(X)["y"], [-1, -2])

    def test_strings_and_a_shape_rule(self, open_session):
        def shape_rule(node, inputs):
            return [(object, [2 * inputs[0].shape[0]])]

        session = open_session(lambda call: call.inputs[0].repeat(2), shape_rule, custom(object))
        assert session.run({"x": np.array(["a", "b"])})["y"].tolist() == list("aabb")

    def test_onnx_attributes(self):
        plain = {"count": 3, "gain": 0.5, "mode": "up", "sizes": [1, 2], "names": ["a"]}
        model, calls = custom(table=numpy_helper.from_array(floats(7, 8)), **plain), []
        load_with(calls.append, model=model).session().run(X)
        node = calls[0].node
        assert_array_equal(node.attributes.pop("table"), [7, 8])
        assert (node.name, node.attributes) == ("mine", plain)

    def test_tflite_options_and_quantization(self):
        options, calls = bytes(flexbuffers.Dumps({"count": 3})), []
        x = tflite_models.Tensor(np.int8([1, 2]), scale=0.5, zero_point=1, is_input=True)
        model = tflite_models.single("custom:my.Operator", x, options=options)
        load_with(calls.append, model=model).session().run({"t0": x.array})
        node = calls[0].node
        assert (node.options, node.attributes) == (options, {"count": 3})
        (quantization,) = node.input_quantization
        assert (quantization.scales, quantization.zero_points) == ([0.5], [1])

    def test_what_an_operator_keeps_stays_whole(self, open_session):
        calls = []
        session = open_session(calls.append)
        for i in range(5):
            x = np.full(100_000, i, np.float32)
            y = session.run({"x": x})["y"]
            x[:] = y[:] = -1
        del session, x, y
        gc.collect()
        for i, call in enumerate(calls):
            assert (call.inputs[0] == i).all() and not call.outputs[0].any()
            assert call.cancelled() and not call.inputs[0].flags.writeable

    def test_an_exception_is_the_cause(self, open_session):
        def fail(*_):
            raise KeyError("lost")

        def picky(node, inputs):
            return fail() if inputs[0].shape == (2,) else inputs

        for session in open_session(fail), open_session(print, picky):
            with raises("operator_failed", "mine", "KeyError", "lost") as caught:
                session.run(X)
            assert isinstance(caught.value.__cause__, KeyError)
            assert caught.value.__cause__.__traceback__ is not None

    def test_an_order_to_quit_passes_on(self, open_session):
        with pytest.raises(SystemExit):
            open_session(lambda call: sys.exit()).run(X)

    @pytest.mark.parametrize("result", [floats(1), np.zeros(2), [floats(1, 2)] * 2, 7, [1, 2]])
    def test_a_wrong_result(self, result):
        with raises("operator_failed"):
            load_with(lambda call: result).session().run(X)

    @pytest.mark.parametrize("types", [None, [("f", [-1])], [(complex, [2])], [("f", [1.5])]])
    def test_a_wrong_shape_rule(self, types):
        with raises("operator_failed", "shape rule"):
            load_with(print, lambda node, inputs: types).session().run(X)

    def test_an_operator_sees_cancellation(self, open_session):
        def wait(call):
            while not call.cancelled():
                time.sleep(0.001)

        with pytest.raises(sl.DeadlineExceeded):
            open_session(wait).run(X, timeout=0.05)

    def test_an_operator_that_will_not_stop_is_abandoned(self):
        token, release, events = sl.CancelToken(), threading.Event(), []

        def stubborn(call):
            token.cancel()
            release.wait()

        session = load_with(stubborn).session(
            graceful_shutdown_period=0.001, extended_shutdown_period=0.001, log=events.append
        )
        with raises("operator_abandoned", "mine"):
            session.run(X, cancel=token)
        names = [event.name for event in events]
        assert names == ["interrupt_timeout", "interrupt_timeout_extended"]
        release.set()
        assert_array_equal(session.run(X)["y"], [0, 0])

    def test_an_object_that_lends_its_own_methods_is_collected(self):
        class Application:
            def __init__(self):
                self.runner = load_with(self.run).session(log=self.run).runner()

            def run(self, call):
                return call.inputs

        application = Application()
        gc.collect()
        assert_array_equal(application.runner.invoke(X)["y"], [1, 2])
        reference = weakref.ref(application)
        del application
        gc.collect()
        assert reference() is None


class TestShouldAbort:
    def test_it_is_asked_once_in_each_period(self):
        times = []

        def should_abort():
            times.append(time.monotonic())
            return len(times) == 2

        with pytest.raises(sl.Cancelled):
            sl.load(powers()).session().run(LONG_RUN, should_abort=should_abort, polling_period=0.2)
        assert len(times) == 2
        assert times[1] - times[0] > 0.1

    def test_what_it_raises_passes_on(self):
        with pytest.raises(ZeroDivisionError):
            sl.load(powers()).session().run(LONG_RUN, should_abort=lambda: 1 / 0)

    def test_loading_stops(self):
        token = sl.CancelToken()
        token.cancel()
        for options in {"cancel": token}, {"should_abort": lambda: True}:
            with pytest.raises(sl.Cancelled, match="loading"):
                sl.load(powers(), **options)
        with pytest.raises(sl.DeadlineExceeded):
            sl.load(powers(), timeout=0)


@pytest.fixture
def ctrl_c():
    """Sends this process SIGINT shortly."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
    yield timer.start
    timer.cancel()
    signal.signal(signal.SIGINT, previous)


class TestCtrlC:
    @pytest.mark.parametrize("options", [{}, {"should_abort": bool, "polling_period": 3600}])
    def test_in_a_run(self, ctrl_c, options):
        session = sl.load(powers(), optimize=False).session()
        ctrl_c()
        start = time.monotonic()
        with pytest.raises(KeyboardInterrupt):
            session.run(LONG_RUN, timeout=60, **options)
        assert time.monotonic() - start < 60
        assert session.run({"p0": floats([1])})["p200"] == 1

    def test_in_loading(self, ctrl_c):
        """Loading asks for each operator, so the sleeps make it last."""
        nodes = [helper.make_node("MatMul", [f"p{i}", "p0"], [f"p{i + 1}"]) for i in range(10_000)]
        model = onnx_models.build(nodes, {"p0": onnx_models.Input(floats([1]))}, ["p10000"])
        data, times = model.SerializeToString(), []

        def never():
            times.append(time.monotonic())
            time.sleep(0.001)

        ctrl_c()
        with pytest.raises(KeyboardInterrupt):
            sl.load(data, should_abort=never, polling_period=0)
        assert len(times) < 10_000


LEFT_RUNNING = """
import sys, threading, time
import numpy as np
import sanderling as sl

def endless(call):
    token.cancel()
    while True:
        call.cancelled()
        time.sleep(0)

def run_for_ever(session):
    while True:
        session.run(x, should_abort=bool)

class SlowExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)

def load(run):
    operator = sl.CustomOperator(lambda node, inputs: inputs, run)
    return sl.load(sys.argv[1], custom_operators={"my.Operator": operator})

x, token = {"x": np.zeros(2, np.float32)}, sl.CancelToken()
sys.slow_exit = SlowExit()
for period in None, 60:
    session = load(lambda call: None).session(graceful_shutdown_period=period)
    threading.Thread(target=run_for_ever, args=[session], daemon=True).start()
try:
    load(endless).session(graceful_shutdown_period=0).run(x, cancel=token)
except sl.Error as error:
    print(error.code)
"""


def test_the_interpreter_exits_cleanly_around_threads_left_running(tmp_path):
    (tmp_path / "model").write_bytes(custom())
    arguments = [sys.executable, "-c", LEFT_RUNNING, tmp_path / "model"]
    result = subprocess.run(arguments, capture_output=True, text=True, timeout=120, check=False)
    assert (result.returncode, result.stdout, result.stderr) == (0, "operator_abandoned\n", "")
