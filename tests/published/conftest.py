"""These tests use the oracles of tests/python."""

import sys
from pathlib import Path

# Importing this switches the oracles' telemetry off.
import benchmarks  # noqa: F401

sys.path.append(str(Path(__file__).resolve().parents[1] / "python"))
