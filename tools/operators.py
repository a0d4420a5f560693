"""Writes docs/operators.md from the rows of the importers' rule tables."""

import re
import textwrap
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/operators.md"

INTRODUCTION = """\
# Operators

These are the operator types that Sanderling imports. A node of any other type, or with an attribute
that it cannot honour, is refused by name; [formats.md](formats.md) says what and why.
`python tools/operators.py` writes this page from the tables in `src/formats/*/rules/`.
"""


def read_types(format_name: str) -> list[str]:
    """Every type that has a rule, spelled as in errors."""
    types = []
    for path in (ROOT / "src/formats" / format_name / "rules").glob("*.cc"):
        table = re.search(r"Rule kRules\[\] = \{(.*?)\};", path.read_text("utf-8"), re.DOTALL)
        if table is None:
            raise ValueError(f"{path} has no table named kRules")
        types += re.findall(r'\{\s*"([^"]+)",', table[1])
    return sorted(types, key=str.casefold)


def place_onnx(kind: str) -> tuple[str, str]:
    """A type's heading, and its name under that heading."""
    domain, _, name = kind.rpartition(".")
    return f"ONNX: {domain}" if domain else "ONNX", name


def place_tflite(kind: str) -> tuple[str, str]:
    for prefix, heading in [
        ("custom:Flex", "TFLite: Select TensorFlow (Flex)"),
        ("custom:", "TFLite: custom"),
    ]:
        if kind.startswith(prefix):
            return heading, kind.removeprefix(prefix)
    return "TFLite", kind


def place_coreml(kind: str) -> tuple[str, str]:
    name = kind.removeprefix("layer.")
    return "Core ML: ML Program" if name == kind else "Core ML: NeuralNetwork", name


def render() -> str:
    groups = defaultdict(list)
    places = [*map(place_onnx, read_types("onnx")), *map(place_tflite, read_types("tflite"))]
    places += [("OpenVINO IR", kind) for kind in read_types("openvino")]
    places += map(place_coreml, read_types("coreml"))
    for heading, name in places:
        groups[heading].append(f"`{name}`")
    sections = [
        f"## {heading} ({len(names)})\n\n{textwrap.fill(' '.join(names), 100)}\n"
        for heading, names in sorted(groups.items(), key=lambda group: group[0].casefold())
    ]
    return "\n".join([INTRODUCTION, *sections])


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
