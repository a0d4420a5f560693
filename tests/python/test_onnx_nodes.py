"""ONNX's own node tests, through tools/node_tests.py."""

import copy
import subprocess
import sys

import pytest

import node_tests


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """The runner's report and its list of refused cases. It forks, so it gets a new process."""
    refused = tmp_path_factory.mktemp("nodes") / "refused.txt"
    run = subprocess.run(
        [sys.executable, node_tests.__file__, "--update", "--list", refused],
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    assert refused.exists(), run.stderr
    return run, refused.read_text("utf-8").split()


def test_no_case_is_wrong(outcomes):
    run, _ = outcomes
    assert [line for line in run.stdout.splitlines() if line.startswith("WRONG")] == []
    assert run.returncode == 0


def test_nine_in_ten_pass(outcomes):
    run, _ = outcomes
    passed, _, total, *_ = run.stdout.splitlines()[-1].split()
    assert int(total) > 2000
    assert int(passed) >= 0.9 * int(total)


def test_the_refused_cases_are_the_committed_ones(outcomes):
    refused = set(outcomes[1])
    committed = set(node_tests.REFUSED_LIST.read_text("utf-8").split())
    assert not refused - committed, "these are newly refused"
    assert not committed - refused, "strike these off: `python tools/node_tests.py --update`"


@pytest.mark.parametrize(
    "spoil", [lambda y: y * 1.01, lambda y: y[None], lambda y: y.astype("float64")]
)
def test_the_runner_notices_a_wrong_answer(spoil):
    [case] = [
        copy.copy(each) for each in node_tests.load_cases(["test_abs"]) if each.name == "test_abs"
    ]
    assert node_tests.run_case(case).verdict == "passed"
    [(inputs, [y])] = case.data_sets
    case.data_sets = [(inputs, [spoil(y)])]
    assert node_tests.run_case(case).verdict == "wrong"
