"""What the tests of packages and examples share."""

import os
import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MODEL = ROOT / "demo" / "resnet18.onnx"
PHOTOGRAPH = ROOT / "demo" / "cat.png"
CAT = re.compile("tabby|tiger cat|Egyptian cat")
VERSION = re.search(r"project\(sanderling VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]


def output_of(*command, env=None, cwd=None):
    """Runs it without the paths by which the checkout's build could be found."""
    hidden = ("PYTHONPATH", "LD_LIBRARY_PATH")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    return subprocess.check_output(
        [*map(str, command)], text=True, env=environment | (env or {}), cwd=cwd
    )


def dynamic_entries(binary, kind):
    section = output_of("readelf", "--dynamic", binary)
    return re.findall(rf"\({kind}\).*\[(.*)\]", section)


def copy_checkout(folder):
    """The files that git tracks or would track, as they are now."""
    names = output_of(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT
    )
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


def snippets(page, language):
    """The code blocks of a page in docs/."""
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
