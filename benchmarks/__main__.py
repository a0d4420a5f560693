"""Times Sanderling beside ONNX Runtime, LiteRT and OpenVINO, and prints a Markdown table.

Outputs are checked against the format's home runtime first. The status is 1 if ours disagree.

examples:
  make bench ARGS="mobilenet_v2 --threads 1 --seconds 0.5"
  make bench ARGS="model.onnx --shape input=1x3x320x320 --peers openvino"
"""

import argparse
import math
import os
import re
import sys
from pathlib import Path

import sanderling as sl
from benchmarks import report
from benchmarks.cases import CASES, SHAPES, available_cases
from benchmarks.chart import bar_chart
from benchmarks.contest import Result, compete
from benchmarks.engines import PEERS, SANDERLING, Settings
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
    add("--precision", choices=["f32", "bf16"], default="f32", help="bf16 is beside OpenVINO alone")
    add("--avx2", action="store_true", help="hold us and OpenVINO, the only peer then, to AVX2")
    add("--chart", type=Path, metavar="FILE.svg", help="also draw the ratios")
    add(
        "--shape",
        action="append",
        type=_named_shape,
        default=[],
        metavar="NAME=1x3x224x224",
        help="the shape of a dynamic input",
    )
    return parser


def _workloads(case: str, shapes: Shapes) -> list[Workload]:
    return [prepare(path, shapes) for path in (CASES[case]() if case in CASES else [Path(case)])]


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    if min(options.threads) < 1 or not 0 < options.seconds < math.inf:
        parser.error("--threads and --seconds must be positive")
    if options.avx2:
        os.environ.update(SANDERLING_MAX_ISA="avx2", ONEDNN_MAX_CPU_ISA="AVX2")
    if options.precision == "bf16" and "bf16" not in report.peak_rates():
        print("This processor has no bf16 instructions.")
        return 0
    shapes = dict(options.shape)
    try:
        cases = [_workloads(case, SHAPES | shapes) for case in options.cases or available_cases()]
    except sl.Error as error:
        parser.error(str(error))
    for name in shapes.keys() - {name for case in cases for each in case for name in each.inputs}:
        parser.error(f"--shape names {name!r}, which is no model's input")

    peers = [peer for name, peer in PEERS.items() if name in options.peers]
    if options.avx2 or options.precision == "bf16":
        peers = [PEERS["openvino"]]
        cases = [case for case in cases if options.cases or not case[0].quantized]
    engines = [SANDERLING, *peers]
    print(
        report.machine(engines), report.heading(engines, options.precision), sep="\n\n", flush=True
    )
    results: list[Result] = []
    for workloads in cases:
        for threads in options.threads:
            settings = Settings(threads, options.precision)
            for result in compete(workloads, peers, settings, options.seconds):
                print(report.row(result, engines), flush=True)
                results.append(result)
    print("", *report.summary(results), "", *report.notes(results), sep="\n")
    if options.chart:
        options.chart.write_text(bar_chart(results), encoding="utf-8")
    return 0 if all(SANDERLING in result.seconds for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
