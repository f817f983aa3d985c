"""The repository that the benchmarks of `evalbot trial` share: a shell script as product, and one judge."""

import json
import subprocess
from pathlib import Path
from statistics import fmean

from measuring import EVALBOT, FAILURE, measure
from regression import TAU_BENCH

RULE = {"severity": "RISKY", "rule": {"must_not_match": FAILURE}}
MODEL = {"severity": "RISKY", "golden": "golden.jsonl", "prompt": "rubric.md", "model": "judge"}
# The first case never fails at tau-bench's rates.
ONE_BROKEN = [1.0, *TAU_BENCH[1:]]
# `$$` makes every reply another text, as a model's would be.
FINE = 'echo "Fine, $$"'


def worse_by(change: float) -> list[float]:
    """The cases' failure rates, if each loses the same share of its passes."""
    lost = change / (1 - fmean(TAU_BENCH))
    return [rate + lost * (1 - rate) for rate in TAU_BENCH]


def write_project(
    folder: Path, judge: dict, script: str = FINE, cases: int = len(TAU_BENCH), **product: object
) -> None:
    """Writes the product, its cases and its judge, and records a model's verdicts on the golden traces."""
    (folder / "app").mkdir(parents=True)
    (folder / "app/reply.sh").write_text(f"{script}\n")
    _write_rows(folder / "cases.jsonl", [case_row(number) for number in range(cases)])
    product = {"command": "sh app/reply.sh", "cases": "cases.jsonl", **product}
    (folder / "evalbot.yml").write_text(json.dumps({"product": product, "judges": {"apology": judge}}))
    if "prompt" not in judge:
        return
    golden = []
    for label, reply in (("pass", "Here it is."), ("fail", f"{FAILURE}.")):
        golden.append({"id": label, "input": "A golden question?", "output": reply, "label": label})
    _write_rows(folder / "golden.jsonl", golden)
    (folder / "rubric.md").write_text("Fail a reply that apologises.\n")
    measure([*EVALBOT, "run"], folder)


def case_row(number: int) -> dict:
    return {"id": f"case-{number}", "input": f"Question {number}?"}


def git(folder: Path, *arguments: str) -> None:
    settings = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0"]
    subprocess.run(["git", *settings, *arguments], cwd=folder, check=True, capture_output=True)


def commit(folder: Path) -> None:
    """Commits everything, and starts the repository if need be."""
    if not (folder / ".git").exists():
        git(folder, "init", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--message=Change")


def report(targets: dict[str, bool]) -> int:
    """Prints whether each target is met, and returns the exit code."""
    print()
    for target, is_met in targets.items():
        print("met:" if is_met else "MISSED:", target)
    return int(not all(targets.values()))


def _write_rows(file: Path, rows: list[dict]) -> None:
    file.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
