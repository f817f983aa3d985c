"""What comparing an edited judge with its old version adds to `run --base`, on many unlabelled traces.

python -m benchmarks.unlabelled [TRACES]
"""

import json
import resource
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import FAILURE, write_traces
from tests.standins.model import Model
from tests.standins.project import Project

LABELLED = 100
JUDGE = {"severity": "RISKY", "golden": "traces.jsonl", "prompt": "rubric.md"}


def set_up(project, model, unlabelled):
    """Records a judge on main, and opens a branch."""
    write_traces(project / "traces.jsonl", LABELLED + unlabelled)
    rows = project.read_jsonl("traces.jsonl")
    for row in rows[LABELLED:]:
        del row["label"]
    project.traces("traces.jsonl", rows)
    project.config({"model": "judge-1", "judges": {"sorry": JUDGE}})
    project.write("rubric.md", "Fail a reply that apologises.")
    project.process("run", env=model.env)
    project.commit()
    project.branch("edit")


def cpu_seconds_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def report_run(title, project, model):
    before = cpu_seconds_of_children()
    result = json.loads(project.process("run", "--base", "main", "--format", "json", env=model.env).stdout)
    seconds = cpu_seconds_of_children() - before
    compared = sum(judge["compared"] for judge in result.get("unlabelled", []))
    print(f"| {title} | {compared} | {result['usage']['calls']} | {seconds:.1f} s |")


def main(unlabelled=20_000):
    with tempfile.TemporaryDirectory() as folder, Model() as model:
        model.reply = lambda request: "fail" if FAILURE in request.last else "pass"
        project = Project(Path(folder))
        set_up(project, model, unlabelled)
        print("| `run --base main` | traces compared | calls | CPU time |\n|---|--:|--:|--:|")
        report_run("with no edit", project, model)
        for title, rubric in (("a first edit", "Fail an apology."), ("a second edit", "Fail any apology.")):
            project.write("rubric.md", rubric)
            # The golden traces are recorded first, so that only the comparison is measured.
            project.process("run", env=model.env)
            report_run(f"after {title}", project, model)
            report_run("again", project, model)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
