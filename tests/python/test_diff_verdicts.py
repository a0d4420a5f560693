"""When a diff says that the outputs match, and what it blames when they do not."""

import numpy as np
import onnx
import pytest

import sanderling as sl
from analyser_support import X, doubling_loop, perceptron, perceptron_tensors, verdict
from onnx_models import parse
from session_support import floats


def compare(a, b, samples, **options):
    comparison = sl.Comparison(a, b, **options)
    for number, inputs in enumerate(samples):
        comparison.add(inputs, f"sample_{number}")
    return comparison.result()


def function(body, x="float[n] x", y="float[m] y"):
    return parse(f"main ({x}) => ({y}) {{ {body} }}")


def test_good_samples_do_not_make_up_for_a_wrong_one():
    a, b = function("y = Abs(x)"), function("y = Relu(x)")
    samples = [{"x": floats(1e4, 2e4)}] * 20 + [{"x": floats(-1e-3, 1e-3, 0)}]
    assert compare(a, b, samples[:-1]).match
    for options in ({}, {"tolerance": 0.1}):
        result = compare(a, b, samples, **options)
        assert verdict(result) == (False, "activation")
        assert result.notices == (
            "the outputs are far off in 1 of 21 samples, first in 'sample_20'",
        )


def rounded(last, step):
    """The result of an operator, on a grid of 256 steps from zero."""
    return function(f"""
        step = Constant <value = float {{{step}}}> ()
        z = {last}(x)
        q = QuantizeLinear(z, step)
        y = DequantizeLinear(q, step)""")


def test_one_sample_that_saturates_spoils_a_quantised_set():
    a, b = function("y = Abs(x)"), rounded("Abs", 0.01)
    good = [{"x": np.linspace(0, 2.5, 5000, dtype=np.float32)}] * 20
    assert verdict(compare(a, b, good)) == (True, None)
    assert verdict(compare(a, b, [*good, {"x": floats(6, 1)}])) == (False, "saturated_range")


def test_many_zeros_excuse_no_wrong_score():
    x = np.zeros(10_000, np.float32)
    x[7] = 0.25
    model = rounded("Abs", 1 / 256)
    assert sl.diff(model, {"x": x, "y": x}).match
    assert not sl.diff(model, {"x": x, "y": np.roll(x, 1)}).match


def test_an_output_that_one_model_lacks():
    a = function("y = Abs(x) z = Neg(y)", y="float[m] y, float[m] z")
    b = function("y = Abs(x)")
    for result in (sl.diff(a, b), sl.diff(b, a)):
        assert verdict(result) == (False, "missing_output")
        assert "output 'z'" in result.first_divergence.message
        assert "begins at" not in result.to_table()
    assert sl.diff(a, b, pairs={"y": "y"}).match


def test_a_wrong_recorded_output_under_another_name(tmp_path):
    model, tensors = perceptron(tmp_path / "m.onnx"), perceptron_tensors()
    y = tensors.pop("y")
    assert sl.diff(model, tensors | {"result": y}).match
    assert sl.diff(model, tensors | {"result": y[::-1]}).first_divergence.a.name == "dense2"


def test_recorded_sides_that_drift_apart():
    a = {f"t{i}": X + i for i in range(7)}
    b = {name: array * np.float32(1 + 1e-4 * 4**i) for i, (name, array) in enumerate(a.items())}
    assert verdict(sl.diff(a, b)) == (False, "rounding")


def test_outputs_whose_names_are_swapped():
    ends = "float[m] y, float[m] z"
    a, b = function("y = Sin(x) z = Cos(x)", y=ends), function("z = Sin(x) y = Cos(x)", y=ends)
    assert verdict(sl.diff(a, b)) == (False, "swapped_outputs")
    assert verdict(sl.diff(a, b, pairs={"y": "z"})) == (True, None)


@pytest.mark.parametrize("base", [10**6, 2**62])
def test_an_integer_that_is_off_by_one(base):
    def offset(number):
        body = f"""
            base = Constant <value = int64 {{{number}}}> ()
            best = ArgMax(x)
            y = Add(best, base)"""
        return function(body, y="int64[1] y")

    assert sl.diff(offset(base)).match
    assert verdict(sl.diff(offset(base), offset(base + 1))) == (False, "operator")


def test_a_near_class_is_a_wrong_one():
    a = function("z = Abs(x) y = ArgMax(z)", y="int64[1] y")
    b = function(
        """step = Constant <value = float {0.01}> ()
        z = Abs(x)
        q = QuantizeLinear(z, step)
        r = DequantizeLinear(q, step)
        y = ArgMax(r)""",
        y="int64[1] y",
    )
    x = np.ones(1000, np.float32)
    x[[900, 901]] = 2, 2.001
    assert verdict(sl.diff(a, b, {"x": x})) == (False, "rounding")


def test_nans_and_masks_hide_nothing():
    a, b = function("y = Sqrt(x)"), function("z = Abs(x) y = Sqrt(z)")
    x = {"x": floats(-1, 4)}
    assert verdict(sl.diff(a, a, x)) == (True, None)
    assert verdict(sl.diff(a, b, x)) == (False, "not_finite")
    mask = np.float32(-1e30)
    assert not sl.diff({"y": floats(mask, 1)}, {"y": floats(np.nextafter(mask, 0), 2)}).match


def test_empty_tensors():
    a, b = function("y = Abs(x)"), function("y = Neg(x)")
    empty = {"x": floats()}
    assert verdict(compare(a, b, [empty])) == (True, None)
    assert verdict(compare(a, b, [empty, {"x": floats(1, 2)}])) == (False, "activation")


def test_sizes_that_depend_on_values():
    def kept(test):
        return function(f"""
            one = Constant <value = float {{1}}> ()
            keeps = {test}(x, one)
            kept = Compress(x, keeps)
            y = Exp(kept)""")

    a, b = kept("Greater"), kept("GreaterOrEqual")
    samples = [{"x": floats(0, 2, 3)}, {"x": floats(0, 0)}, {"x": floats(1, 2, 3, 4)}]
    assert verdict(compare(a, b, samples[:2])) == (True, None)
    result = compare(a, b, samples)
    assert (result.match, result.first_divergence.b.type) == (False, "GreaterOrEqual")


def branching(otherwise):
    return function(
        f"""y = If(go) <
            then_branch = yes () => (float[m] t) {{ s = Sin(x) t = Exp(s) }},
            else_branch = no () => (float[m] e) {{ c = {otherwise}(x) e = Exp(c) }}>""",
        x="bool go, float[n] x",
    )


def test_a_fault_in_a_branch():
    yes, no = ({"go": np.array(go), "x": floats(1, 2, 3)} for go in (True, False))
    a, b = branching("Cos"), branching("Tan")
    assert compare(a, b, [yes]).match
    assert compare(a, b, [no, yes]).first_divergence.b.type == "Tan"
    assert compare(a, b, [yes, no]).first_divergence.b.type == "If"


def test_a_twin_that_a_later_sample_does_not_compute():
    flat = function(
        "s = Sin(x) t = Exp(s) c = Cos(x) e = Exp(c) y = Where(go, t, e)", x="bool go, float[n] x"
    )
    samples = [{"go": np.array(go), "x": floats(1, 2, 3)} for go in (True, False, True)]
    assert verdict(compare(flat, branching("Cos"), samples)) == (True, None)
    assert not compare(flat, branching("Tan"), samples).match


def test_a_fault_in_a_loop():
    faulty = onnx.load_from_string(doubling_loop())
    faulty.graph.node[0].attribute[0].g.node[1].op_type = "Mul"
    inputs = {"turns": np.array(20), "x": floats(0.5, 1)}
    assert sl.diff(doubling_loop(), inputs=inputs).match
    result = sl.diff(doubling_loop(), faulty.SerializeToString(), inputs)
    assert (result.match, result.first_divergence.b.type) == (False, "Mul")


def scaled_twice(first, second):
    return function(f"""
        first = Constant <value = float {{{first}}}> ()
        second = Constant <value = float {{{second}}}> ()
        z = Mul(x, first)
        y = Mul(z, second)""")


def test_own_error_is_parted_from_inherited_error():
    _, inner, output = sl.diff(scaled_twice(2, 3), scaled_twice(2.5, 3.3)).pairs
    assert (inner.own_error, inner.inherited_error) == pytest.approx((0.25, 0), abs=1e-5)
    # From B's z, A's last operator gives 7.5x where B's gives 8.25x. A itself gives 6x.
    assert (output.own_error, output.inherited_error) == pytest.approx((0.125, 0.25), abs=1e-5)


def test_a_long_chain_under_other_names():
    def chain(prefix, faulty=None):
        lines = [
            f"{prefix}{i + 1} = {'Sinh' if i == faulty else ('Sin', 'Neg')[i % 2]}({prefix}{i})"
            for i in range(5000)
        ]
        return function("\n".join(lines), f"float[32] {prefix}0", f"float[32] {prefix}5000")

    assert verdict(sl.diff(chain("a"), chain("b"))) == (True, None)
    assert sl.diff(chain("a"), chain("b", faulty=10)).first_divergence.b.type == "Sinh"
