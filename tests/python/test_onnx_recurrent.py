"""LSTM, GRU and RNN beside ONNX Runtime."""

import numpy as np
import pytest

import sanderling as sl
from onnx_models import Input, single
from oracles import assert_agrees, run_in_order, run_onnxruntime, seeded

GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}
UNITS = 19


def operands(kind, *, steps=4, directions=1, lengths=None, peepholes=False, dynamic=False):
    rows = GATES[kind] * UNITS
    state = (directions, 3, UNITS)
    common = [
        Input(seeded((steps, 3, 5)), dynamic),
        seeded((directions, rows, 5)) / 8,
        seeded((directions, rows, UNITS)) / 12,
        seeded((directions, 2 * rows)) / 8,
        None if lengths is None else Input(np.int32(lengths)),
        Input(seeded(state) / 4, dynamic),
    ]
    if kind != "LSTM":
        return common
    return [
        *common,
        Input(seeded(state, seed=1), dynamic),
        seeded((directions, 3 * UNITS)) / 8 if peepholes else None,
    ]


def build(kind, given, **attributes):
    model = single(kind, *given, outputs=2 + (kind == "LSTM"), hidden_size=UNITS, **attributes)
    return model, [each.array for each in given if isinstance(each, Input)]


def check(kind, given, **attributes):
    model, inputs = build(kind, given, **attributes)
    assert_agrees(model, inputs, run_onnxruntime(model, inputs))


@pytest.mark.parametrize("kind", GATES)
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    "form",
    [{}, {"steps": 1}, {"dynamic": True}, {"lengths": [4, 1, 3]}, {"lengths": [2, 0, 3]}],
    ids=str,
)
def test_directions_and_lengths(kind, direction, form):
    given = operands(kind, directions=1 + (direction == "bidirectional"), **form)
    check(kind, given, direction=direction)


@pytest.mark.parametrize("steps", [1, 4])
@pytest.mark.parametrize(
    ("kind", "attributes"),
    [
        ("GRU", {"linear_before_reset": 1}),
        ("GRU", {"linear_before_reset": 1, "clip": 0.5}),
        ("GRU", {"activations": ["Softsign", "Elu"], "activation_alpha": [0.7]}),
        ("LSTM", {"input_forget": 1}),
        ("LSTM", {"clip": 0.5}),
        ("LSTM", {"activations": ["HardSigmoid", "Relu", "Tanh"]}),
        ("LSTM", {"activations": ["Sigmoid", "Softplus", "LeakyRelu"]}),
        (
            "LSTM",
            {
                "activations": ["Sigmoid", "ScaledTanh", "Affine"],
                "activation_alpha": [1.5, 0.25],
                "activation_beta": [0.5, 0.125],
            },
        ),
        ("RNN", {"activations": ["Relu"], "clip": 0.75}),
        ("RNN", {"activations": ["ThresholdedRelu"], "activation_alpha": [0.25]}),
    ],
    ids=str,
)
def test_attributes(kind, attributes, steps):
    check(kind, operands(kind, steps=steps), **attributes)


def test_peepholes():
    check("LSTM", operands("LSTM", directions=2, peepholes=True), direction="bidirectional")


@pytest.mark.parametrize("kind", GATES)
def test_no_bias_or_state(kind):
    check(kind, operands(kind)[:3])


@pytest.mark.parametrize("steps", [1, 4])
@pytest.mark.parametrize("kind", GATES)
def test_batch_first_layout_is_the_other_transposed(kind, steps):
    given = operands(kind, steps=steps, directions=2)
    y, *states = run_onnxruntime(*build(kind, given, direction="bidirectional"))
    swapped = [
        Input(np.ascontiguousarray(each.array.swapaxes(0, 1))) if isinstance(each, Input) else each
        for each in given
    ]
    model, inputs = build(kind, swapped, direction="bidirectional", layout=1)
    assert_agrees(model, inputs, [y.transpose(2, 0, 1, 3), *(x.swapaxes(0, 1) for x in states)])


@pytest.mark.parametrize("steps", [1, 4])
@pytest.mark.parametrize("index", [1, 2, 3, 5, 6])
def test_operands_that_do_not_fit_are_rejected(index, steps):
    given = operands("LSTM", steps=steps)
    given[index] = getattr(given[index], "array", given[index])[:, :-1]
    with pytest.raises(sl.Error, match="LSTM"):
        sl.load(build("LSTM", given)[0])


def test_a_length_beyond_the_sequence_fails_the_run():
    model, inputs = build("GRU", operands("GRU", lengths=[1, 5, 1]))
    with pytest.raises(sl.Error, match="a sequence length is 5"):
        run_in_order(sl.load(model), inputs)
