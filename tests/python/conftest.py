"""Fixtures that all the Python tests share."""

import os
import subprocess
from pathlib import Path

import pytest

# Importing this switches the oracles' telemetry off, here and in child processes. pytest reads this
# file before any test module imports an oracle.
import benchmarks  # noqa: F401

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def corpus():
    """The folder of real models, images and labels."""
    folder = Path(os.environ.get("SANDERLING_CORPUS") or ROOT.parent / "shared" / "corpus")
    if not folder.is_dir():
        reason = f"no corpus at {folder}: set SANDERLING_CORPUS"
        if os.environ.get("SANDERLING_REQUIRE_CORPUS") == "1":
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)
    return folder.resolve()


@pytest.fixture(scope="session")
def build():
    """The folder with the command and the libraries: build/release, or SANDERLING_BUILD."""
    return ROOT / os.environ.get("SANDERLING_BUILD", "build/release")


@pytest.fixture(scope="session")
def command(build):
    """Runs `sanderling`, whatever its status. `env` adds to the environment."""

    def run(*arguments, env=None, cwd=None):
        return subprocess.run(
            [build / "sanderling", *map(str, arguments)],
            env={**os.environ, **(env or {})},
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=300,
            check=False,
        )

    return run
