"""Runs those of ONNX's node tests whose inputs and outputs are tensors.

A case passes, is refused (the error `unsupported`, at load or in its first run), or is wrong. Each
runs with and without optimising. The status is 1 if any is wrong.

A few cases are excepted, and do not count as passed, because their stored values cannot be the
measure: see RANDOM_OPERATORS and COARSE_CASES. They are wrong if they fail the check given there.
"""

import argparse
import copy
import fnmatch
import multiprocessing
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from onnx.backend.test.case.test_case import TestCase
from onnx.backend.test.loader import load_model_tests
from onnx.reference import ReferenceEvaluator

import sanderling as sl
from onnx_backend import SanderlingBackend, to_array

REFUSED_LIST = Path(__file__).resolve().parents[1] / "tests/python/onnx_refused_cases.txt"
SECONDS_PER_CASE = 120
# ONNX leaves the draws to each runtime, so only the type and shape are compared.
RANDOM_OPERATORS = {"Bernoulli", "RandomUniformLike"}
# In the stored values, NumPy's rounding inside this operator exceeds the case's tolerance. They are
# computed again by onnx.reference, with that operator in float64, and the tolerance stays.
COARSE_CASES = {
    "test_attention_4d_causal_fp16_expanded": "Softmax",
    "test_dft_inverse": "DFT",
    "test_dft_inverse_opset19": "DFT",
}


@dataclass
class Outcome:
    name: str
    verdict: Literal["passed", "refused", "excepted", "wrong"]
    reason: str = ""


def has_only_tensors(case: TestCase) -> bool:
    assert case.model is not None
    ports = [*case.model.graph.input, *case.model.graph.output]
    return all(port.type.HasField("tensor_type") for port in ports)


def load_cases(patterns: Sequence[str]) -> list[TestCase]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The cases overflow and divide by zero on purpose.
        cases = load_model_tests(kind="node")
    globs = [f"*{pattern.lower()}*" for pattern in patterns or [""]]
    return [
        case
        for case in sorted(cases, key=lambda case: case.name)
        if has_only_tensors(case) and any(fnmatch.fnmatch(case.name.lower(), g) for g in globs)
    ]


def is_random(case: TestCase) -> bool:
    assert case.model is not None
    return any(node.op_type in RANDOM_OPERATORS for node in case.model.graph.node)


def run_widened(model: onnx.ModelProto, operator: str, inputs: Sequence[Any]) -> Any:
    """What onnx.reference gives when each node of this type computes in float64."""
    nodes = []
    for node in model.graph.node:
        if node.op_type != operator:
            nodes.append(node)
            continue
        x, y = node.input[0], node.output[0]
        wide = copy.deepcopy(node)
        wide.input[0], wide.output[0] = f"{y} operand", f"{y} result"
        widen = onnx.helper.make_node("Cast", [x], wide.input[:1], to=onnx.TensorProto.DOUBLE)
        nodes += [widen, wide, onnx.helper.make_node("CastLike", [wide.output[0], x], [y])]
    widened = copy.deepcopy(model)
    del widened.graph.node[:]
    widened.graph.node.extend(nodes)
    names = [port.name for port in model.graph.input]
    return ReferenceEvaluator(widened).run(None, dict(zip(names, inputs, strict=True)))


def to_text(strings: Any) -> list[str]:
    return [each.decode() if isinstance(each, bytes) else str(each) for each in strings.flat]


def compare(ours: Any, expected: Any, case: TestCase) -> None:
    """Raises AssertionError unless they agree, by the rules of ONNX's own runner."""
    assert ours.shape == expected.shape, f"shape {ours.shape}, not {expected.shape}"
    if expected.dtype.kind in "OSU":
        assert to_text(ours) == to_text(expected), f"{ours}, not {expected}"
        return
    assert ours.dtype == expected.dtype, f"{ours.dtype}, not {expected.dtype}"
    if is_random(case):
        return
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(ours, expected)
        return
    # The runner allows bfloat16 two units in the last place.
    rtol = max(case.rtol, 2**-6) if expected.dtype.name == "bfloat16" else case.rtol
    np.testing.assert_allclose(
        ours.astype(np.float64), expected.astype(np.float64), rtol=rtol, atol=case.atol
    )


def run_case(case: TestCase) -> Outcome:
    assert case.model is not None
    assert case.data_sets
    try:
        for optimize in (False, True):
            prepared = SanderlingBackend.prepare(case.model, optimize=optimize, threads=1)
            for inputs, outputs in case.data_sets:
                if case.name in COARSE_CASES:
                    outputs = run_widened(case.model, COARSE_CASES[case.name], inputs)
                for ours, expected in zip(prepared.run(inputs), outputs, strict=True):
                    compare(ours, to_array(expected), case)
    except Exception as error:
        if isinstance(error, sl.Error) and error.code == "unsupported" and not optimize:
            return Outcome(case.name, "refused", str(error))
        return Outcome(case.name, "wrong", f"{optimize=}: {' '.join(str(error).split())}")
    if is_random(case):
        return Outcome(case.name, "excepted", "random, so only its type and shape are compared")
    if case.name in COARSE_CASES:
        return Outcome(case.name, "excepted", f"compared with {COARSE_CASES[case.name]} in float64")
    return Outcome(case.name, "passed")


def send_outcomes(cases: Sequence[TestCase], connection: Connection) -> None:
    for case in cases:
        connection.send(run_case(case))


def run_cases(cases: Sequence[TestCase]) -> Iterator[Outcome]:
    """Runs them in a child process, and starts another after a case that crashes or hangs."""
    context = multiprocessing.get_context("fork")
    done = 0
    while done < len(cases):
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=send_outcomes, args=(cases[done:], sender), daemon=True)
        child.start()
        sender.close()
        fault = "it hangs"
        try:
            while done < len(cases) and receiver.poll(SECONDS_PER_CASE):
                yield receiver.recv()
                done += 1
        except EOFError:
            fault = "it crashes"
        child.kill()
        child.join()
        if done < len(cases):
            yield Outcome(cases[done].name, "wrong", fault)
            done += 1


def short_reason(message: str) -> str:
    """A refusal without the names and shapes that differ from case to case."""
    reason = message.rpartition("unsupported operators or features: ")[2]
    reason = re.sub(r" \(operands: [^()]*\)", "", reason)
    reason = re.sub(r"(^|; )([\w.]+) '[^']*'(, '[^']*')*( and \d+ more)?", r"\1\2", reason)
    return reason.removeprefix("cannot load the model from memory: ")


def report(outcomes: Sequence[Outcome]) -> None:
    refused = defaultdict(list)
    for each in outcomes:
        if each.verdict == "refused":
            refused[short_reason(each.reason)].append(each.name)
    for reason, names in sorted(refused.items(), key=lambda group: -len(group[1])):
        print(f"refused {len(names):4}: {reason[:200]}  [{names[0]}]")
    for each in outcomes:
        if each.verdict == "excepted":
            print(f"excepted {each.name}: {each.reason}")
        if each.verdict == "wrong":
            print(f"WRONG {each.name}: {each.reason[:400]}")
    verdicts = [each.verdict for each in outcomes]
    passed = verdicts.count("passed")
    print(
        f"{passed} of {len(verdicts)} passed ({passed / max(len(verdicts), 1):.1%}), "
        f"{verdicts.count('refused')} refused, {verdicts.count('excepted')} excepted, "
        f"{verdicts.count('wrong')} wrong"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help="parts of the names of the cases to run")
    parser.add_argument("--update", action="store_true", help="rewrite the list of refused cases")
    parser.add_argument("--list", type=Path, default=REFUSED_LIST, help="where that list is")
    arguments = parser.parse_args()
    if arguments.update and arguments.patterns:
        parser.error("--update needs every case, so give no pattern")
    outcomes = list(run_cases(load_cases(arguments.patterns)))
    report(outcomes)
    if arguments.update:
        refused = [each.name for each in outcomes if each.verdict == "refused"]
        arguments.list.write_text("".join(f"{name}\n" for name in refused), encoding="utf-8")
    return int(any(each.verdict == "wrong" for each in outcomes))


if __name__ == "__main__":
    sys.exit(main())
