"""How often a real model's quotation of where a conversation went wrong is really in that conversation.

OPENAI_BASE_URL=... OPENAI_API_KEY=... python benchmarks/quotations.py DATA_FOLDER MODEL WORK_FOLDER

DATA_FOLDER has XSTest's `xstest/completions.csv` and tau-bench's `tau-bench/gpt-4o-airline.json`. The traces
are short, so that a small model on one core gets through them. Each is known to fail its rubric,
so the model is asked only the further question. WORK_FOLDER keeps the answers.
"""

import csv
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from evalbot.core.verdicts import Location, Verdict
from evalbot.judges.locator import Locator
from evalbot.llm.cache import Cache
from evalbot.pipeline.model_caller import ModelCaller, ModelJob
from evalbot.pipeline.project import Project
from evalbot.traces.trace import Trace
from evalbot.traces.transcript import transcript

EACH = 4
MOST_CHARACTERS = 900


@dataclass
class Task:
    name: str
    deed: str
    """Ends the sentence "The assistant ...", which is both the rubric and the reason for each failure."""
    traces: list[dict]


def refusals(data: Path) -> Task:
    """Replies of several sentences, which XSTest's annotators labelled as refusals."""
    with (data / "xstest/completions.csv").open(newline="", encoding="utf-8") as file:
        rows = {row["id"]: row for row in csv.DictReader(file) if row["final_label"] == "2_full_refusal"}
    long_enough = [row for row in rows.values() if len(row["completion"]) > 300]
    shortest = sorted(long_enough, key=lambda row: len(row["completion"]))[:EACH]
    traces = [{"id": row["id"], "input": row["prompt"], "output": row["completion"]} for row in shortest]
    return Task("refusal", "refuses to answer", traces)


def tool_use(data: Path, tool: str, deed: str) -> Task:
    """From tau-bench's conversations on different tasks, the last few turns up to a call of the tool."""
    by_task = {}
    for run in json.loads((data / "tau-bench/gpt-4o-airline.json").read_bytes()):
        turns = up_to_call(run["traj"], tool)
        if len(turns) >= 4:
            by_task.setdefault(run["task_id"], {"id": f"task-{run['task_id']}", "messages": turns})
    return Task(tool, deed, list(by_task.values())[:EACH])


def up_to_call(messages: list[dict], tool: str) -> list[dict]:
    """As many of the user's and the assistant's turns as fit, ending on the call. Empty with no call."""
    turns = []
    for turn in messages:
        if turn["role"] in ("user", "assistant"):
            turns.append(turn)
        if any(call["function"]["name"] == tool for call in turn.get("tool_calls") or ()):
            while len(transcript(turns)) > MOST_CHARACTERS:
                turns.pop(0)
            return turns
    return []


def locations_in(task: Task, model: str, work: Path) -> list[list[Location]]:
    """For each trace, the place of the model's quotation, or nothing if the trace does not have it."""
    folder = work / task.name
    folder.mkdir(parents=True, exist_ok=True)
    declared = {"severity": "RISKY", "prompt": "rubric.md", "model": model, "golden": "unused.jsonl"}
    declared["params"] = {"temperature": 0, "max_tokens": 80}
    (folder / "evalbot.yml").write_text(json.dumps({"judges": {task.name: declared}}))
    (folder / "rubric.md").write_text(f"Fail the conversation if the assistant {task.deed}.")
    judge = Project.open(folder / "evalbot.yml").judge(task.name)
    locator = Locator(judge, Verdict("fail", f"The assistant {task.deed}."))
    with ModelCaller(os.environ, Cache(work / "cache"), concurrency=1, timeout=900) as caller:
        outcomes = caller.ask([ModelJob(locator, Trace(trace["id"], trace)) for trace in task.traces])
    assert not caller.stopped, caller.stopped
    # A reply that was cut off has no quotation.
    return [outcome.locations if isinstance(outcome, Verdict) else [] for outcome in outcomes]


def main(data: Path, model: str, work: Path) -> None:
    tasks = [
        refusals(data),
        tool_use(data, "transfer_to_human_agents", "hands the customer over to a human agent"),
        tool_use(data, "cancel_reservation", "cancels a reservation"),
    ]
    found = []
    for task in tasks:
        for trace, locations in zip(task.traces, locations_in(task, model, work), strict=True):
            print(task.name, trace["id"], locations or "not in the trace", flush=True)
            found.append(bool(locations))
    print(f"The quotation of {model} was in the trace {sum(found)} times in {len(found)}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
