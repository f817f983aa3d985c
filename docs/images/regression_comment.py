"""Prints the comment on a pull request that makes the support example worse, for screenshot.py.

It runs the example's two rules, which need no model.
"""

import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from evalbot.gate.report import render_gate
from evalbot.gate.result import GateResult
from evalbot.report.destination import Destination

EXAMPLE = Path(__file__).parents[2] / "examples/support"
SIDES = ("--traces", "evalbot-traces/head.jsonl", "--base-traces", "evalbot-traces/base.jsonl")


def replay(side: str, seed: int) -> None:
    traces = subprocess.check_output([sys.executable, "-B", "replay.py", "--trials=4", f"--seed={seed}"])
    Path(f"evalbot-traces/{side}.jsonl").write_bytes(traces)


with tempfile.TemporaryDirectory() as folder, chdir(folder):
    shutil.copytree(
        EXAMPLE, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__", "cache")
    )
    for git in ("init -q", "add .", "-c user.name=base -c user.email=base@example.com commit -qm base"):
        subprocess.run(["git", *git.split()], check=True)
    Path("evalbot-traces").mkdir()
    replay("base", 1)
    Path("app.py").write_text(Path("app.py").read_text().replace("HANDED_OVER = 0.9", "HANDED_OVER = 0.4"))
    replay("head", 2)
    gate = ["run", "--base=HEAD", "--judge=apology", "--judge=card-number", "--format=json", *SIDES]
    report = subprocess.run([sys.executable, "-m", "evalbot", *gate], stdout=subprocess.PIPE).stdout

destination = Destination(on_github=True, run_url="https://github.com/OWNER/shop/actions/runs/1042")
print(render_gate(GateResult.model_validate_json(report), destination, "markdown"))
