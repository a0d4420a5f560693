"""Fixtures that all the Python tests share."""

import os
import shutil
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


@pytest.fixture
def open_page():
    """Opens a file in headless Chromium. A dialog, a script's error or a request fails the test."""
    from playwright.sync_api import sync_playwright

    faults = []
    # No name resolves, so the browser's own services reach nothing either.
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)

        def open_file(path):
            page = browser.new_page(viewport={"width": 1280, "height": 900}, offline=True)
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.on("pageerror", faults.append)
            page.on(
                "request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url)
            )
            page.goto(path.as_uri())
            return page

        yield open_file
        browser.close()
    assert faults == []
