"""Time from a key press in `evalbot review` to the next trace being painted. Exits 1 at 100 ms.

It uses the Chromium on PATH, and tau-bench's conversations too where EVALBOT_REFERENCE_DATA is set.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median, quantiles
from time import perf_counter

from measuring import EVALBOT
from playwright.sync_api import sync_playwright

TARGET_MS = 100
PRESSES = 40
# Faster than anyone reads, so that every move but the first falls during a save or just after one.
PAUSE_MS = 300
CONFIG = "judges:\n  curt: {severity: RISKY, golden: traces.jsonl, verdict: judged}\n"
STOPWATCH = """
window.times = [];
addEventListener("keydown", ({ timeStamp }) => {
  new MutationObserver((_, observer) => {
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => times.push(performance.now() - timeStamp)));
  }).observe(document.getElementById("trace"), { childList: true });
}, true);
"""


def write_many(folder: Path) -> None:
    """10,000 traces of 1 KB, half of them labelled, with a judge."""
    with (folder / "traces.jsonl").open("w") as file:
        for number in range(10_000):
            row = {"id": f"t{number}", "input": f"Question {number}", "output": "An answer. " * 85}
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


def measure(browser, name: str, folder: Path) -> float:
    command = [*EVALBOT, "review", "traces.jsonl", "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            page = browser.new_page()
            page.goto(server.stdout.readline().strip())
            page.wait_for_selector("#trace-id")
            page.evaluate(f"() => {{{STOPWATCH}}}")
            found = {"skip": moves(page, "s"), "label": moves(page, "f")}
            save = median(one_save(page) for _ in range(5))
        finally:
            server.terminate()
    for action, times in found.items():
        figures = f"median {median(times):.0f}, 95% {quantiles(times, n=20)[-1]:.0f}, worst {max(times):.0f}"
        print(f"{name}, next trace after a {action}: {figures} ms")
    print(f"{name}, a save behind the page: median {save:.0f} ms")
    return max(map(max, found.values()))


def main() -> None:
    sets = {"10,000 traces": write_many}
    if os.environ.get("EVALBOT_REFERENCE_DATA"):
        sets["tau-bench"] = write_tau_bench
    worst = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, write in sets.items():
            with tempfile.TemporaryDirectory() as folder:
                write(Path(folder))
                worst.append(measure(browser, name, Path(folder)))
    sys.exit(max(worst) >= TARGET_MS)


if __name__ == "__main__":
    main()
