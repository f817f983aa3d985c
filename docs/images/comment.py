"""Prints the comment on a pull request that adds a trace which the support example's LLM judge gets wrong.

It runs the Action against the GitHub stand-in, on the committed record. To retake comment.png, run this in
the clone's root:

    .venv/bin/python -m docs.images.comment > comment.md
    .venv/bin/python docs/images/screenshot.py comment.md docs/images/comment.png
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from ruamel.yaml import YAML

from tests.real.tools import ROOT
from tests.standins.github import GitHub, events
from tests.standins.project import Project

GOLDEN = "golden/support.jsonl"
FALSE_ALARM = "conv-21"


def open_pull_request(project, github):
    """Main lacks the trace that the judge flags wrongly, and allows no false alarm. The change adds it."""
    shutil.copytree(ROOT / "examples/support", project.root, dirs_exist_ok=True)
    shutil.copy(ROOT / "examples/workflows/evalbot-bot.yml", project / ".github/workflows")
    config = YAML().load(project.read("evalbot.yml"))
    del config["product"]
    del config["judges"]["apology"]
    del config["judges"]["card-number"]
    config["judges"]["brush-off"]["budget"]["false_alarms"] = 0
    project.config(config)
    traces = project.read_jsonl(GOLDEN)
    project.traces(GOLDEN, [trace for trace in traces if trace["id"] != FALSE_ALARM])
    project.commit()

    project.branch("label-a-complaint")
    # As a `dev` trace, its text may be shown.
    for trace in traces:
        if trace["id"] == FALSE_ALARM:
            trace["split"] = "dev"
    project.traces(GOLDEN, traces)
    project.commit()
    return github.open_pull(project)


def main():
    with TemporaryDirectory() as folder, GitHub(Path(folder, "github")) as github:
        pull = open_pull_request(Project(Path(folder, "shop")), github)
        workspace = github.checkout(pull.merge_ref)
        job = github.job(events.pull_request(pull), workspace, {"verify": "none"})
        workspace.cli("action", env=job.env | {"OPENAI_API_KEY": None})
        print(pull.comments[0].body)


if __name__ == "__main__":
    main()
