"""Builds the fuzzers and runs them. The status is 1 if any finds a fault.

Everything is kept under build/fuzz: seeds/, the corpus/ that grows from run to run, logs/, and in
findings/ the inputs that failed. Seeds come from the Python tests, so run `make develop` first.
"""

import argparse
import os
import re
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build" / "fuzz"
SOURCE = ROOT / "tests" / "fuzz"
FORMATS = ("tflite", "onnx", "openvino", "coreml")
TARGETS = (*FORMATS, "metadata", "npy", "state", "labels", "pipeline")
# The tests whose models become seeds.
HARVESTED = (*FORMATS, "element_types", "pitfalls", "random_operators", "packed_weights")
# A hang is whatever outlasts the targets' own timeouts, of 0.3 s to load and 0.03 s to run, by this
# much. One allocation may pass the 1 GiB that docs/limits.md allows at load only by a little.
CEILINGS = ["-timeout=10", "-malloc_limit_mb=1100", "-rss_limit_mb=2560"]
SEARCH = ["-len_control=0", "-mutate_depth=3", "-entropic_scale_per_exec_time=1", "-print_funcs=0"]
ENVIRONMENT = os.environ | {
    "SANDERLING_FUZZ_WORK": str(WORK),
    "ASAN_OPTIONS": "quarantine_size_mb=32:malloc_context_size=8:handle_abort=1",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}


def build(targets: list[str], jobs: int) -> None:
    compilers = {"CC": "clang-19", "CXX": "clang++-19"}
    configure = ["cmake", "-S", str(SOURCE), "-B", str(WORK), "-G", "Ninja"]
    subprocess.run(configure, env=os.environ | compilers, check=True)
    programs = [f"fuzz_{target}" for target in targets]
    subprocess.run(["ninja", "-C", str(WORK), f"-j{jobs}", *programs], check=True)


def make_seeds() -> None:
    shutil.rmtree(WORK / "seeds", ignore_errors=True)
    folders = [str(SOURCE), str(ROOT / "tests/python"), str(ROOT), os.getenv("PYTHONPATH", "")]
    # With no corpus, the tests that would load a real model are skipped.
    environment = ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(folders)}
    environment |= {"SANDERLING_CORPUS": str(WORK / "none"), "SANDERLING_REQUIRE_CORPUS": "0"}
    tests = [path for name in HARVESTED for path in ROOT.glob(f"tests/python/test_{name}*.py")]
    tests.remove(ROOT / "tests/python/test_onnx_nodes.py")
    pytest = [sys.executable, "-m", "pytest", "-q", "-r", "N", "-p", "harvest", *map(str, tests)]
    subprocess.run(pytest, env=environment, cwd=ROOT, check=True)
    subprocess.run([sys.executable, SOURCE / "seeds.py", WORK], env=environment, check=True)


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fuzz(target: str, seconds: int, keep_going: bool) -> bool:
    """Prints one line about the run, and returns whether it found nothing."""
    corpus, findings, log = (WORK / kind / target for kind in ("corpus", "findings", "logs"))
    for folder in (corpus, findings, log.parent):
        folder.mkdir(parents=True, exist_ok=True)
    command = [str(WORK / f"fuzz_{target}"), *CEILINGS, f"-max_total_time={seconds}"]
    command += [*SEARCH, f"-max_len={65536 if target in FORMATS else 4096}"]
    command += [f"-artifact_prefix={findings}/"]
    if keep_going:
        command += ["-fork=1", "-ignore_crashes=1", "-ignore_timeouts=1", "-ignore_ooms=1"]
    command += [str(corpus), str(WORK / "seeds" / target)]
    began, start, used = time.time(), time.monotonic(), processor_seconds()
    with log.open("wb") as file:
        status = subprocess.call(command, env=ENVIRONMENT, stdout=file, stderr=file)
    wall, processor = time.monotonic() - start, processor_seconds() - used
    progress = re.findall(r"^#(\d+)\D.*?cov: (\d+)", log.read_text("utf-8", "replace"), re.M)
    runs, edges = progress[-1] if progress else ("0", "0")
    failed = [path for path in findings.iterdir() if not path.name.startswith("slow-unit")]
    failed = [path for path in failed if path.stat().st_mtime >= began]
    print(f"{target}: {wall:.0f} s, {processor:.0f} s of CPU, {runs} runs, {edges} edges, ", end="")
    print(f"{len(failed)} findings", *failed, sep="\n  ", flush=True)
    if status != 0:
        print(f"  see {log}")
    return status == 0 and not failed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(TARGETS)}; default: all")
    parser.add_argument("--seconds", type=int, help="for each; default: 900 for a format, else 180")
    parser.add_argument("--keep-going", action="store_true", help="go on after a finding")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="run one target on one input")
    parser.add_argument("--new-seeds", action="store_true", help="make the seeds again")
    parser.add_argument("--no-build", action="store_true", help="use the fuzzers as they are")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="for the build")
    options = parser.parse_args()
    targets = options.targets or list(TARGETS)
    if unknown := set(targets) - set(TARGETS):
        parser.error(f"there is no fuzzer for {', '.join(sorted(unknown))}")
    if options.replay and len(targets) != 1:
        parser.error("--replay needs one target")

    if not options.no_build:
        build(targets, options.jobs)
    if options.new_seeds or not (WORK / "fixtures").exists():
        make_seeds()
    if options.replay:
        command = [str(WORK / f"fuzz_{targets[0]}"), *CEILINGS, str(options.replay)]
        return int(
            subprocess.call(command, env=ENVIRONMENT | {"SANDERLING_FUZZ_VERBOSE": "1"}) != 0
        )
    clean = [
        fuzz(target, options.seconds or (900 if target in FORMATS else 180), options.keep_going)
        for target in targets
    ]
    # Each process has a folder there, named by its number. Another run's may still be in use.
    for folder in WORK.glob("scratch/*"):
        if not Path("/proc", folder.name).exists():
            shutil.rmtree(folder, ignore_errors=True)
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
