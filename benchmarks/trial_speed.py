"""The time that `evalbot trial` itself takes, through the command line. Exits 1 if a target is missed."""

import argparse
import json
import os
import resource
import shutil
import sys
import tempfile
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from statistics import median

from endpoint import Endpoint
from measuring import EVALBOT, measure
from product import FINE, MODEL, RULE, commit, git, report, write_project

JOBS = 8
SLOW = f"sleep 1; {FINE}"
TURNS = 200
PARTS = ("unchanged", "slow", "sizes")


@dataclass(frozen=True)
class Timing:
    seconds: float
    processor_seconds: float
    """Those of git and the product too."""
    megabytes: float
    runs: int


def timed(folder: Path, *arguments: str) -> Timing:
    before = _processor_seconds()
    cost = measure([*EVALBOT, "trial", "--format=json", f"--jobs={JOBS}", *arguments], folder)
    runs = json.loads(cost.output)["trial"]["runs"]
    return Timing(cost.seconds, _processor_seconds() - before, cost.megabytes, runs)


def print_row(name: str, timing: Timing) -> None:
    figures = f"{timing.seconds:.2f} s | {timing.processor_seconds:.2f} s | {timing.megabytes:.0f} MB"
    print(f"| {name} | {timing.runs:,} | {figures} |", flush=True)


def changed_product(folder: Path, judge: dict, script: str, cases: int = 50) -> Path:
    """A repository whose work tree has a harmless change."""
    write_project(folder, judge, script, cases)
    commit(folder)
    (folder / "app/prompt.md").write_text("An edit.\n")
    return folder


def unchanged_product(folder: Path) -> dict[str, bool]:
    write_project(folder, RULE, paths=["!README.md", "!docs/"])
    for number in range(50_000):
        file = folder / f"src/part-{number % 500}/module-{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"NUMBER = {number}\n")
    commit(folder)
    # A clone has its objects in a pack.
    git(folder, "gc", "--quiet")
    (folder / "README.md").write_text("An edit.\n")
    timings = [timed(folder, "--base=main") for _ in range(7)]
    seconds = median(timing.seconds for timing in timings)
    print_row("unchanged, among 50,000 files", next(each for each in timings if each.seconds == seconds))
    return {f"unchanged, among 50,000 files: {seconds:.2f} s; under 1 s": seconds < 1}


def slow_product(root: Path) -> dict[str, bool]:
    """The ideal is a second for each wave of trials that can run at once."""
    targets = {}
    for kind, judge in (("a rule", RULE), ("a model", MODEL)):
        folder = changed_product(root / kind, judge, SLOW)
        for name, arguments in (("against the base", ["--base=main"]), ("alone", [])):
            shutil.rmtree(folder / ".evalbot/cache", ignore_errors=True)
            timing = timed(folder, *arguments)
            print_row(f"1 s a case, {name}, under {kind}", timing)
            ratio = timing.seconds / ceil(timing.runs / JOBS)
            targets[f"1 s a case, {name}, under {kind}: {ratio:.2f}× the ideal; at most 1.2×"] = ratio <= 1.2
    return targets


def other_sizes(root: Path) -> None:
    """Products that answer at once, so that all the time is evalbot's and the shell's."""
    conversation = root / "conversation.txt"
    turns = [{"role": ("user", "assistant")[turn % 2], "content": "word " * 100} for turn in range(TURNS)]
    conversation.write_text(json.dumps(turns)[:-3])
    long_trace = f"""printf '{{"messages": '; cat {conversation}; echo "$$\\"}}]}}" """
    inputs = {
        "3 cases": (RULE, FINE, 3),
        "2,000 cases": (RULE, FINE, 2000),
        "50 traces of 100 KB, under a model": (MODEL, long_trace, 50),
    }
    for number, (name, (judge, script, cases)) in enumerate(inputs.items()):
        folder = changed_product(root / f"size-{number}", judge, script, cases)
        print_row(name, timed(folder, "--base=main"))
        print_row(f"{name}, again", timed(folder, "--base=main"))


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    endpoint = Endpoint()
    os.environ |= {"OPENAI_BASE_URL": endpoint.url, "OPENAI_API_KEY": "benchmark"}
    targets = {}
    print("| work | runs | time | processor time | peak memory |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        if "unchanged" in options.only:
            targets |= unchanged_product(root / "large")
        if "slow" in options.only:
            targets |= slow_product(root)
        if "sizes" in options.only:
            other_sizes(root)
    return report(targets)


if __name__ == "__main__":
    sys.exit(main())
