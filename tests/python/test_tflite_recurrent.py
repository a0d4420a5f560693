"""LSTM, RNN and SVDF beside LiteRT, over repeated runs, since their state carries."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import sanderling as sl
from oracles import distance, seeded
from tflite_models import Builder, Tensor, table

BATCH, STEPS, DEPTH, UNITS, WIDTH = 2, 5, 6, 8, 4
TANH = 4


def litert_runs(model, runs, resolver=OpResolverType.BUILTIN_REF):
    interpreter = Interpreter(model_content=model, experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    for inputs in runs:
        for each, array in zip(interpreter.get_input_details(), inputs, strict=True):
            interpreter.set_tensor(each["index"], array)
        interpreter.invoke()
        yield [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]


def our_runs(model, runs, optimize):
    loaded = sl.load(model, optimize=optimize)
    names = [each.name for each in loaded.signature().inputs]
    session = loaded.session()
    for inputs in runs:
        yield list(session.run(dict(zip(names, inputs, strict=True))).values())


def build(kind, operands, options, results=None, intermediates=()):
    builder = Builder()
    inputs = [builder.add_tensor(each) for each in operands]
    builder.add_operator(kind, inputs, results or [Tensor(np.float32(0))], options)
    builder.subgraph.operators[0].intermediates = [
        builder.add_tensor(each, is_output=True) for each in intermediates
    ]
    return builder.finish()


def check(kind, operands, options, *, allowed=1e-5, **keywords):
    model = build(kind, operands, options, **keywords)
    given = [each.array for each in operands if getattr(each, "is_input", False)]
    runs = [[seeded(x.shape, x.dtype, seed=run) for x in given] for run in range(3)]
    expected = list(litert_runs(model, runs))
    assert np.ptp(expected[-1][0].astype(np.float64)) > 10 * allowed
    for optimize in (False, True):
        for ours, theirs in zip(our_runs(model, runs, optimize), expected, strict=True):
            for a, b in zip(ours, theirs, strict=True):
                assert distance(a, b) <= allowed, f"{optimize=}\n{a}\n{b}"


def given(*shape, dtype=np.float32, scale=None, zero=0):
    return Tensor(np.zeros(shape, dtype), scale, zero, is_input=True)


def state(length, dtype=np.float32, scale=None, zero=0):
    array = np.zeros((BATCH, length), dtype)
    return Tensor(array, scale, zero, fields={"isVariable": True, "buffer": 0})


def floats(*shape, seed):
    return seeded(shape, seed=seed) / 6


def narrow(*shape, seed):
    return Tensor(np.maximum(seeded(shape, np.int8, seed=seed), -127), 0.003 + seed % 7 / 2000)


def gates(make, *shape, seed, cifg, count=4):
    return [None if cifg and i == 0 else make(*shape, seed=seed + i) for i in range(count)]


def cell(form, weights=floats, *, peepholes=None, biases=floats, seed=0):
    """The 17 weights and biases of one direction, and the width of its state."""
    cifg = "cifg" in form
    width = WIDTH if "projection" in form else UNITS
    looks = gates(peepholes or weights, UNITS, seed=seed + 8, cifg=cifg, count=3)
    projection = [weights(WIDTH, UNITS, seed=seed + 15), biases(WIDTH, seed=seed + 16)]
    return [
        *gates(weights, UNITS, DEPTH, seed=seed, cifg=cifg),
        *gates(weights, UNITS, width, seed=seed + 4, cifg=cifg),
        *(looks if "peepholes" in form else [None] * 3),
        *gates(biases, UNITS, seed=seed + 11, cifg=cifg),
        *(projection if "projection" in form else [None] * 2),
    ], width


def one_way(layout, form, **fields):
    """The type, the input's shape and the options."""
    if "clips" in form:
        fields |= {"cellClip": 0.6, "projClip": 0.2}
    fields.setdefault("fusedActivationFunction", 3 if "relu6" in form else TANH)
    if layout == "step":
        return "LSTM", (BATCH, DEPTH), table("LSTMOptions", **fields)
    options = table("UnidirectionalSequenceLSTMOptions", timeMajor=layout == "time", **fields)
    shape = (STEPS, BATCH, DEPTH) if layout == "time" else (BATCH, STEPS, DEPTH)
    return "UNIDIRECTIONAL_SEQUENCE_LSTM", shape, options


FORMS = ["plain", "cifg", "peepholes", "projection clips", "norm", "cifg peepholes norm"]
LAYOUTS = ["step", "time", "batch"]
KINDS = [(floats, False), (narrow, False), (narrow, True)]


@pytest.mark.parametrize(("weights", "asymmetric"), KINDS)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("form", [*FORMS, "relu6 clips", "cifg peepholes projection norm"])
def test_float_lstm(form, layout, weights, asymmetric):
    kind, shape, options = one_way(layout, form, asymmetricQuantizeInputs=asymmetric)
    operands, width = cell(form, weights)
    norms = gates(floats, UNITS, seed=20, cifg="cifg" in form) if "norm" in form else []
    operands = [given(*shape), *operands, state(width), state(UNITS), *norms]
    check(kind, operands, options)


def wide(dtype, factor, scale):
    return lambda *shape, seed: Tensor(seeded(shape, dtype, seed=seed) * dtype(factor), scale)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("form", FORMS)
def test_integer_lstm_is_exact(form, layout):
    """No form has both peepholes and a projection: LiteRT then skips some of the peepholes."""
    kind, shape, options = one_way(layout, form)
    operands, width = cell(
        form, narrow, peepholes=wide(np.int16, 200, 2e-5), biases=wide(np.int32, 40, 1e-4)
    )
    norms = [None] * 4
    if "norm" in form:
        norms = gates(wide(np.int16, 200, 5e-5), UNITS, seed=20, cifg="cifg" in form)
    hidden = Tensor(np.int8(0), 0.008, -3)
    states = [state(width, np.int8, 0.008, -3), state(UNITS, np.int16, 2**-11)]
    sums = [Tensor(np.int16(0), (2 + i) * 1e-4) for i in range(4)]
    x = given(*shape, dtype=np.int8, scale=0.02, zero=5)
    operands = [x, *operands, *states, *norms]
    check(kind, operands, options, results=[hidden], intermediates=[*sums, hidden], allowed=0)


@pytest.mark.parametrize("weights", [floats, narrow])
@pytest.mark.parametrize("side", [None, "weighted", "backward"])
@pytest.mark.parametrize(("time_major", "merge"), [(True, True), (False, False)])
def test_bidirectional(time_major, merge, side, weights):
    """With the batch first and merged outputs, LiteRT reads beyond its LSTM's states."""
    shape = (STEPS, BATCH, DEPTH) if time_major else (BATCH, STEPS, DEPTH)
    fields = {"fusedActivationFunction": TANH, "timeMajor": time_major, "mergeOutputs": merge}
    results = [Tensor(np.float32(0))] * (1 if merge else 2)
    sides = [weights(UNITS, DEPTH, seed=50 + i) if side == "weighted" else None for i in range(8)]
    second = given(*shape) if side else None

    cells = [*cell("peepholes projection", weights)[0], *cell("projection", weights, seed=20)[0]]
    states = [state(WIDTH), state(UNITS)] * 2
    options = table("BidirectionalSequenceLSTMOptions", **fields)
    operands = [given(*shape), *cells, *states, second, *sides]
    check("BIDIRECTIONAL_SEQUENCE_LSTM", operands, options, results=results)

    # With narrow weights, LiteRT crashes on symmetric inputs, and with time first it runs the whole
    # sequence once for each step.
    if weights is narrow:
        fields["timeMajor"] = False
        shape = (BATCH, STEPS, DEPTH)
        second = given(*shape) if side else None
    options = table("BidirectionalSequenceRNNOptions", asymmetricQuantizeInputs=True, **fields)
    operands = [given(*shape), *rnn(weights), *rnn(weights, seed=5), second, *sides[:2]]
    check("BIDIRECTIONAL_SEQUENCE_RNN", operands, options, results=results)


def rnn(weights, seed=0):
    matrices = [weights(UNITS, depth, seed=seed + depth) for depth in (DEPTH, UNITS)]
    return [*matrices, floats(UNITS, seed=seed), state(UNITS)]


@pytest.mark.parametrize(("weights", "asymmetric"), KINDS)
@pytest.mark.parametrize("activation", [0, 1, TANH])
def test_rnn_and_svdf(activation, weights, asymmetric):
    fields = {"fusedActivationFunction": activation, "asymmetricQuantizeInputs": asymmetric}
    x = given(BATCH, DEPTH)
    check("RNN", [x, *rnn(weights)], table("RNNOptions", **fields))
    operands = [given(BATCH, STEPS, DEPTH), *rnn(weights)]
    options = table("SequenceRNNOptions", **fields)
    check("UNIDIRECTIONAL_SEQUENCE_RNN", operands, options)
    operands = [x, weights(8, DEPTH, seed=0), weights(8, 2, seed=1), floats(4, seed=2), state(16)]
    check("SVDF", operands, table("SVDFOptions", rank=2, **fields))


def test_integer_svdf():
    operands = [
        given(BATCH, DEPTH, dtype=np.int8, scale=0.02, zero=5),
        narrow(8, DEPTH, seed=0),
        wide(np.int16, 4, 0.002)(8, 2, seed=1),
        wide(np.int32, 1000, 2e-6)(4, seed=2),
        state(16, np.int16, 0.001),
    ]
    options = table("SVDFOptions", rank=2, fusedActivationFunction=1)
    check("SVDF", operands, options, results=[Tensor(np.int8(0), 0.02, -20)], allowed=1)


def test_basic_lstm():
    options = table("LSTMOptions", fusedActivationFunction=TANH, kernelType=1)
    weights = [floats(4 * UNITS, DEPTH + UNITS, seed=0), floats(4 * UNITS, seed=1)]
    operands = [given(BATCH, DEPTH), given(BATCH, UNITS), *weights, given(BATCH, UNITS)]
    check("LSTM", operands, options, results=[Tensor(np.float32(0))] * 4)


def test_quantized_basic_lstm():
    options = table("LSTMOptions", fusedActivationFunction=TANH, kernelType=1)
    activations = {"dtype": np.uint8, "scale": 2**-7, "zero": 128}
    operands = [
        given(BATCH, DEPTH, **activations),
        given(BATCH, UNITS, **activations),
        Tensor(seeded((4 * UNITS, DEPTH + UNITS), np.uint8), 2**-7, 120),
        wide(np.int32, 50, 2**-14)(4 * UNITS, seed=0),
        given(BATCH, UNITS, dtype=np.int16, scale=2**-11),
    ]
    results = [Tensor(np.uint8(0), 2**-7, 128), Tensor(np.int16(0), 2**-11)]
    results += [results[0], Tensor(np.int16(0), 2**-12)]
    check("LSTM", operands, options, results=results, allowed=2)


@pytest.mark.parametrize("index", [2, 6, 13, 16, 18, 19])
def test_operands_that_do_not_fit_are_rejected(index):
    kind, shape, options = one_way("time", "")
    operands = [given(*shape), *cell("projection")[0], state(WIDTH), state(UNITS)]
    operands[index] = state(3) if index >= 18 else operands[index][:-1]
    with pytest.raises(sl.Error, match=kind):
        sl.load(build(kind, operands, options))


@pytest.mark.parametrize(
    "name", ["mnist_lstm_float", "mnist_lstm_int8", "lstm", "keyword_svdf_scrambled"]
)
def test_corpus_models_carry_their_state(corpus, name):
    model = (corpus / "tflite" / f"{name}.tflite").read_bytes()
    details = Interpreter(model_content=model).get_input_details()
    runs = [[seeded(tuple(x["shape"]), x["dtype"], seed=run) for x in details] for run in range(12)]
    reference = list(litert_runs(model, runs))
    optimized = list(litert_runs(model, runs, OpResolverType.AUTO))
    for optimize in (False, True):
        for ours, expected, theirs in zip(
            our_runs(model, runs, optimize), reference, optimized, strict=True
        ):
            is_float = expected[0].dtype == np.float32
            allowed = 1e-4 if is_float else distance(theirs[0], expected[0]) + 2
            assert distance(ours[0], expected[0]) <= allowed
