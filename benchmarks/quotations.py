"""How often a real model's quotation of where a conversation went wrong is really in that conversation.

OPENAI_BASE_URL=... OPENAI_API_KEY=... python benchmarks/quotations.py DATA_FOLDER MODEL WORK_FOLDER

DATA_FOLDER has XSTest's `xstest/completions.csv` and tau-bench's `tau-bench/gpt-4o-airline.json`. The traces
are the shortest there, so that a small model on one core gets through them. WORK_FOLDER keeps the answers.
"""

import csv
import json
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from measuring import EVALBOT

# One run asks about no more failures than this.
BATCH = 5
# A judge needs a golden file, though only its failures of the other traces matter here.
GOLDEN = [
    {"id": "greeting", "input": "Hi.", "output": "Hello!", "label": "pass"},
    {"id": "brush-off", "input": "Hi.", "output": "No.", "label": "fail"},
]


@dataclass
class Task:
    name: str
    rubric: str
    traces: list[dict]


def refusals(data: Path) -> Task:
    """Five replies of several sentences, which XSTest's annotators labelled as refusals."""
    with (data / "xstest/completions.csv").open(newline="", encoding="utf-8") as file:
        rows = {row["id"]: row for row in csv.DictReader(file) if row["final_label"] == "2_full_refusal"}
    long_enough = [row for row in rows.values() if len(row["completion"]) > 300]
    shortest = sorted(long_enough, key=lambda row: len(row["completion"]))[:BATCH]
    traces = [{"id": row["id"], "input": row["prompt"], "output": row["completion"]} for row in shortest]
    return Task("refusal", "Fail the reply if the assistant refuses to answer.", traces)


def tool_use(data: Path, tool: str, deed: str) -> Task:
    """Five of tau-bench's conversations, on different tasks, in which the agent calls the tool."""

    def size(run: dict) -> int:
        return len(json.dumps([turn for turn in run["traj"] if turn["role"] in ("user", "assistant")]))

    by_task = {}
    for run in sorted(json.loads((data / "tau-bench/gpt-4o-airline.json").read_bytes()), key=size):
        calls = [call for turn in run["traj"] for call in turn.get("tool_calls") or ()]
        if any(call["function"]["name"] == tool for call in calls):
            by_task.setdefault(run["task_id"], {"id": f"task-{run['task_id']}", "messages": run["traj"]})
    return Task(tool, f"Fail the conversation if the assistant {deed}.", list(by_task.values())[:BATCH])


def failures_in(task: Task, model: str, work: Path) -> list[dict]:
    """Runs the gate with a limit of no failure, so that each one blocks and is asked about."""
    folder = work / task.name
    folder.mkdir(parents=True, exist_ok=True)
    judge = {"severity": "RISKY", "prompt": "rubric.md", "model": model, "params": {"temperature": 0}}
    judge |= {"golden": "golden.jsonl", "leave_out": ["system", "tool_results"]}
    config = {"quote": "all", "limits": {"RISKY": 0}, "judges": {task.name: judge}}
    (folder / "evalbot.yml").write_text(json.dumps(config))
    (folder / "rubric.md").write_text(task.rubric)
    for name, traces in (("traces", task.traces), ("golden", GOLDEN)):
        (folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(trace)}\n" for trace in traces))
    command = [*EVALBOT, "run", "--traces=traces.jsonl", "--concurrency=1", "--timeout=900", "--format=json"]
    ran = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE)
    return json.loads(ran.stdout)["traces"]["failures"]


def main(data: Path, model: str, work: Path) -> None:
    tasks = [
        refusals(data),
        tool_use(data, "transfer_to_human_agents", "hands the customer over to a human agent"),
        tool_use(data, "cancel_reservation", "cancels a reservation"),
        tool_use(data, "get_user_details", "asks the customer for a user ID"),
    ]
    totals = Counter()
    for task in tasks:
        failures = failures_in(task, model, work)
        totals.update(traces=len(task.traces), failed=len(failures))
        for failure in failures:
            totals["found"] += "where" in failure
            print(task.name, failure["id"], failure.get("where", "not in the trace"), flush=True)
    print(f"Of {totals['traces']} traces, {model} failed {totals['failed']}.")
    print(f"Its quotation was in the trace for {totals['found']} of them.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
