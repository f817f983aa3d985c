"""Time and peak memory of `evalbot monitor` sampling 1,000 traces of 1 KB. Exits 1 past 200 MB."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random
from time import perf_counter

SIZES = (10_000, 1_000_000)
SAMPLE = 1000
MOST_MEGABYTES = 200
CONFIG = "judges: {apology: {severity: HARMLESS, rule: {must_not_match: sorry}}}\n"
WORDS = ("order", "refund", "flight", "booking", "please", "thanks", "today", "account", "change", "seat")


def write_traces(path: Path, size: int) -> None:
    random = Random(0)
    texts = [" ".join(random.choices(WORDS, k=100))[:490] for _ in range(1000)]
    with path.open("w") as file:
        for number in range(size):
            reply = random.choice(texts) + (" sorry" if random.random() < 0.1 else " there")
            print(json.dumps({"id": f"t{number}", "input": random.choice(texts), "output": reply}), file=file)


def measure(folder: Path, size: int) -> tuple[float, float, float]:
    command = [sys.executable, "-m", "evalbot", "monitor", "traces.jsonl", f"--sample={SAMPLE}"]
    start = perf_counter()
    with subprocess.Popen([*command, "--format=json"], cwd=folder, stdout=subprocess.PIPE) as process:
        report = json.load(process.stdout)
        _, status, usage = os.wait4(process.pid, 0)
    elapsed = perf_counter() - start
    assert (status, report["sample"]["traces"], report["judges"][0]["sampled"]) == (0, size, SAMPLE)
    # macOS counts bytes, and Linux kilobytes.
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return elapsed, usage.ru_utime + usage.ru_stime, megabytes


def main() -> int:
    print("| traces | file | time | CPU time | peak memory |\n|---|---|---|---|---|")
    peaks = []
    with tempfile.TemporaryDirectory() as name:
        traces = Path(name) / "traces.jsonl"
        (Path(name) / "evalbot.yml").write_text(CONFIG)
        for size in SIZES:
            write_traces(traces, size)
            seconds, cpu, megabytes = measure(Path(name), size)
            peaks.append(megabytes)
            on_disk = traces.stat().st_size / 1e6
            print(f"| {size:,} | {on_disk:,.0f} MB | {seconds:.1f} s | {cpu:.1f} s | {megabytes:.0f} MB |")
    return int(max(peaks) >= MOST_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
