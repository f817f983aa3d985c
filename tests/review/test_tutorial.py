"""Runs the tutorial's commands, doing through the review page's calls what the reader would."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from tests.real.tools import ROOT
from tests.standins.model import Completion

ASKS_FOR_A_PERSON = ("through to a human", "your manager", "call me")
IN_DANGER = ("brake gave out", "smells burnt", "hurt my wrist", "sparked", "came loose")


def judge_by_the_rubric(request):
    if "You improve the rubric" in request.text:
        assert "Needed a person" in request.last
        cause = {"name": "danger", "mistakes": [1], "rule": "A safety risk calls for a person."}
        return Completion(json.dumps({"causes": [cause]}))
    signs = ASKS_FOR_A_PERSON + (IN_DANGER if "safety risk" in request.text else ())
    return "fail" if any(sign in request.last for sign in signs) else "pass"


def label_and_draft(app):
    for id in app.queue("unlabelled"):
        fails = any(sign in str(app.call("trace", id=id)) for sign in ASKS_FOR_A_PERSON + IN_DANGER)
        app.decide(id, **({"label": "fail", "note": "Needed a person"} if fails else {"label": "pass"}))
    (ungrouped,) = app.call("modes")["modes"]
    assert len(ungrouped["traces"]) == 8
    app.call("group", {"traces": {trace["id"]: "" for trace in ungrouped["traces"]}, "mode": "handoff"})
    names = dict.fromkeys(("mode", "name", "failure"), "handoff")
    app.call("draft", names | {"severity": "FATAL", "model": "gpt-6-luna", "with_passes": True})


def settle(app):
    assert app.queue("disagreements")
    for id in app.queue("disagreements"):
        app.decide(id, settle="judge wrong")


def test_the_tutorial_ends_in_a_blocked_change(project, model, review):
    model.reply = judge_by_the_rubric
    environment = os.environ | {
        "CHECKOUT": str(ROOT),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "GIT_CONFIG_GLOBAL": os.devnull,
        **{f"GIT_{role}_NAME": "Reader" for role in ("AUTHOR", "COMMITTER")},
        **{f"GIT_{role}_EMAIL": "reader@example.com" for role in ("AUTHOR", "COMMITTER")},
    }
    in_the_page, exits = [label_and_draft, settle], []
    for block in re.findall(
        r"```sh\n(.*?)```", (ROOT / "docs/guide/tutorial.md").read_text("utf-8"), re.DOTALL
    ):
        if block.startswith("evalbot review"):
            in_the_page.pop(0)(review(*shlex.split(block)[2:]))
        else:
            exits.append(subprocess.run(["sh", "-ec", block], cwd=project.root, env=environment).returncode)

    assert (in_the_page, exits) == ([], [0, 0, 0, 0, 0, 1])
    assert re.search(r"Blocked: handoff made \d FATAL mistakes", project.read("report.html"))
    assert "newly broken" in project.read("report.html")
    assert "repeats: auto" in project.read("evalbot.yml")
    project.git("restore", ".")
    assert project.cli("check").exit_code == 0
