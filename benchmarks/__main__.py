"""Times Sanderling beside ONNX Runtime, LiteRT and OpenVINO, and prints a Markdown table.

Outputs are checked against the format's home runtime first. The status is 1 if ours disagree.

examples:
  make bench
  make bench ARGS="mobilenet_v2 --threads 1 --seconds 0.5"
  make bench ARGS="model.onnx --shape input=1x3x320x320 --peers openvino"
"""

import argparse
import math
import re
import sys
from pathlib import Path

import sanderling as sl
from benchmarks import report
from benchmarks.cases import CASES, SHAPES
from benchmarks.contest import Result, compete
from benchmarks.engines import PEERS, SANDERLING
from benchmarks.workload import Shapes, Workload, prepare


def _named_shape(text: str) -> tuple[str, tuple[int, ...]]:
    match = re.fullmatch(r"(.+)=(\d+(?:x\d+)*)", text)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not like input=1x3x224x224")
    return match[1], tuple(map(int, match[2].split("x")))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help=f"a model file, or one of {', '.join(CASES)}")
    add("--threads", nargs="+", type=int, default=[1, 2], metavar="N", help="default: 1 2")
    add("--seconds", type=float, default=2, help="timed for each figure; default: 2")
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="default: all")
    add(
        "--shape",
        action="append",
        type=_named_shape,
        default=[],
        metavar="NAME=1x3x224x224",
        help="the shape of a dynamic input",
    )
    return parser


def _default_cases() -> list[str]:
    available = [name for name, files in CASES.items() if all(path.exists() for path in files())]
    for name in sorted(CASES.keys() - available):
        print(f"Skipping {name}: {CASES[name]()[0]} is missing", file=sys.stderr)
    return available


def _workloads(case: str, shapes: Shapes) -> list[Workload]:
    return [prepare(path, shapes) for path in (CASES[case]() if case in CASES else [Path(case)])]


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    if min(options.threads) < 1 or not 0 < options.seconds < math.inf:
        parser.error("--threads and --seconds must be positive")
    shapes = dict(options.shape)
    try:
        cases = [_workloads(case, SHAPES | shapes) for case in options.cases or _default_cases()]
    except sl.Error as error:
        parser.error(str(error))
    for name in shapes.keys() - {name for case in cases for each in case for name in each.inputs}:
        parser.error(f"--shape names {name!r}, which is no model's input")

    peers = [peer for name, peer in PEERS.items() if name in options.peers]
    engines = [SANDERLING, *peers]
    print(report.heading(engines), flush=True)
    results: list[Result] = []
    for workloads in cases:
        for threads in options.threads:
            for result in compete(workloads, peers, threads, options.seconds):
                print(report.row(result, engines), flush=True)
                results.append(result)
    print("", *report.notes(results), sep="\n")
    return 0 if all(SANDERLING in result.seconds for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
