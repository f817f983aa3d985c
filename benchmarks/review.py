"""Time from a key press in `evalbot review` to the next trace being painted. Exits 1 at 100 ms.

It also times a save and `--export`, and on Linux gives the server's peak memory.
It uses the Chromium on PATH, and tau-bench's conversations too where EVALBOT_REFERENCE_DATA is set.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from time import perf_counter

from measuring import EVALBOT, measure
from playwright.sync_api import sync_playwright

TARGET_MS = 100
PRESSES = 40
# Faster than anyone reads, so that every move but the first falls during a save or just after one.
PAUSE_MS = 300
CONFIG = "judges:\n  curt: {severity: RISKY, golden: traces.jsonl, verdict: judged}\n"
TEXT = "An answer. " * 85
STOPWATCH = """
window.times = [];
addEventListener("keydown", ({ timeStamp }) => {
  new MutationObserver((_, observer) => {
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => times.push(performance.now() - timeStamp)));
  }).observe(document.getElementById("trace"), { childList: true });
}, true);
"""


def write_many(size: int, folder: Path) -> None:
    """Traces of 1 KB, half of them labelled, with a judge."""
    with (folder / "traces.jsonl").open("w") as file:
        for number in range(size):
            row = {"id": f"t{number}", "input": f"Question {number}", "output": f"Answer {number}. " + TEXT}
            label = {"label": "pass" if number % 7 else "fail"} if number % 2 else {}
            print(json.dumps(row | label | {"judged": "pass" if number % 5 else "fail"}), file=file)
    (folder / "evalbot.yml").write_text(CONFIG)


def write_tau_bench(folder: Path) -> None:
    source = Path(os.environ["EVALBOT_REFERENCE_DATA"]).resolve() / "tau-bench/gpt-4o-airline.json"
    subprocess.run([*EVALBOT, "import", source, "--output", folder / "traces.jsonl"], check=True)


def moves(page, key: str) -> list[float]:
    for pressed in range(1, PRESSES + 1):
        page.keyboard.press(key)
        page.wait_for_function(f"() => times.length === {pressed}")
        page.wait_for_timeout(PAUSE_MS)
    return page.evaluate("() => times.splice(0)")


def one_save(page) -> float:
    """Until a label is on disk, and the verdict and the counts are on the page."""
    saved = "() => document.getElementById('saving').textContent === 'Saved'"
    page.wait_for_function(saved, timeout=120_000)
    start = perf_counter()
    page.keyboard.press("p")
    page.wait_for_function(saved)
    return (perf_counter() - start) * 1000


def peak_memory(process: subprocess.Popen) -> str:
    status = Path(f"/proc/{process.pid}/status")
    if not status.exists():
        return "unknown"
    kilobytes = int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1])
    return f"{kilobytes * 1024 / 1e6:.0f} MB"


def measure_export(browser, name: str, folder: Path) -> None:
    cost = measure([*EVALBOT, "review", "traces.jsonl", "--rater", "ben", "--export", "page.html"], folder)
    megabytes = (folder / "page.html").stat().st_size / 1e6
    page = browser.new_page()
    start = perf_counter()
    page.goto((folder / "page.html").as_uri(), timeout=120_000)
    page.wait_for_selector("#trace-id", timeout=120_000)
    opening = perf_counter() - start
    traces = page.inner_text("#tabs [aria-current] small")
    page.close()
    print(f"{name}, export: {cost.seconds:.1f} s and {cost.megabytes:.0f} MB of memory")
    print(f"{name}, the exported page: {traces} traces in {megabytes:.1f} MB, which opens in {opening:.1f} s")


def measure_labelling(browser, name: str, folder: Path) -> float:
    command = [*EVALBOT, "review", "traces.jsonl", "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            page = browser.new_page()
            page.goto(server.stdout.readline().strip())
            page.wait_for_selector("#trace-id", timeout=120_000)
            page.evaluate(f"() => {{{STOPWATCH}}}")
            found = {"skip": moves(page, "s"), "label": moves(page, "p")}
            save = median(one_save(page) for _ in range(5))
            memory = peak_memory(server)
            page.close()
        finally:
            server.terminate()
    for action, times in found.items():
        figures = f"median {median(times):.0f}, 95% {quantiles(times, n=20)[-1]:.0f}, worst {max(times):.0f}"
        print(f"{name}, next trace after a {action}: {figures} ms")
    print(f"{name}, a save behind the page: median {save:.0f} ms")
    print(f"{name}, the server's peak memory: {memory}")
    return max(map(max, found.values()))


def main() -> None:
    sets = {f"{size:,} traces": partial(write_many, size) for size in (10_000, 100_000)}
    if os.environ.get("EVALBOT_REFERENCE_DATA"):
        sets["tau-bench"] = write_tau_bench
    worst = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, write in sets.items():
            with tempfile.TemporaryDirectory() as folder:
                write(Path(folder))
                measure_export(browser, name, Path(folder))
                worst.append(measure_labelling(browser, name, Path(folder)))
    sys.exit(max(worst) >= TARGET_MS)


if __name__ == "__main__":
    main()
