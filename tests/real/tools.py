"""Finds and runs the programs that `make test-tools` installs."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOOLS = Path(os.environ.get("EVALBOT_TEST_TOOLS") or Path.home() / ".cache/evalbot-ci")


def program(name):
    folders = [TOOLS / "conda/bin", TOOLS / "python/bin", *os.get_exec_path()]
    return shutil.which(name, path=os.pathsep.join(map(str, folders))) or _missing(name)


def download(name):
    return TOOLS / name if (TOOLS / name).exists() else _missing(name)


def _missing(name):
    stop = pytest.fail if os.environ.get("EVALBOT_REQUIRE_TOOLS") else pytest.skip
    stop(f"{name} is missing: `make test-tools` installs it")


def run(name, *args, timeout=1800, check=True, **options):
    """Run a program to its end. If it fails, so does the test, showing what it printed."""
    done = subprocess.run(
        [program(name), *map(str, args)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=timeout,
        **options,
    )
    if check and done.returncode:
        pytest.fail(f"{name} exited {done.returncode}:\n{done.stdout}{done.stderr}", pytrace=False)
    return done


@contextmanager
def service(name, *args, env, log, ready):
    """Keep a server running, from when `ready()` is true to the end of the block."""
    with log.open("w") as stream:
        process = subprocess.Popen(
            [program(name), *args], env=env, stdin=subprocess.DEVNULL, stdout=stream, stderr=stream
        )
    try:
        deadline = time.monotonic() + 60
        while not ready():
            if process.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"{name} did not start:\n{log.read_text()}", pytrace=False)
            time.sleep(0.1)
        yield
    finally:
        process.terminate()
        try:
            process.wait(30)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def launch_chromium(playwright):
    """Starts the system's Chromium without its own toolbar pages, which cost more than a test does."""
    unneeded = (
        "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,WebUIReloadButton,"
        "PreloadTopChromeWebUI,SpareRendererForSitePerProcess"
    )
    args = ["--disable-gpu", f"--disable-features={unneeded}"]
    return playwright.chromium.launch(executable_path=program("chromium"), args=args)
