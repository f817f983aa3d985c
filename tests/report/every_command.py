"""A project on which every command has much to report. Each text that `quote` covers holds `MARK`."""

import json

from tests.scenarios import judge, trace
from tests.standins.model import Completion, api_error, verdict

MARK = "zqmark"
CHECKS = """
def check(trace):
    if "BROKEN" in trace["output"]:
        raise ValueError(trace["output"])
    return "fail" if "BAD" in trace["output"] else "pass", trace["output"]
"""
PRODUCT = "--traces head.jsonl --base-traces base.jsonl"
COMMANDS = [
    "check --base main --show-test",
    f"run --base main --verify all --show-test {PRODUCT}",
    "calibrate --cell missed --show-test",
    "calibrate table.jsonl --reference=label --judge=tone,tool --scale=fail,pass --show=output --cell=missed",
    "compare tone --prompt other.md --apply --show-test",
    "align tone",
    "monitor head.jsonl",
]


def marked(id, label, judged=None, words="", **fields):
    row = trace(id, label, judged, **fields)
    texts = {name: f"{MARK} {words} {row[name]}" for name in ("input", "output")}
    return row | texts | {"why": f"{MARK} said the tool", "note": f"{MARK} said a person"}


def reply(request):
    if "You improve the rubric" in request.text:
        cause = {"name": f"{MARK} cause", "mistakes": [1], "rule": "Fail what is sly."}
        return Completion(json.dumps({"causes": [cause], "wrong_labels": []}))
    if "BROKEN" in request.last:
        return api_error(400, f"Cannot read {MARK}") if "one" in request.last else Completion(f"Well, {MARK}")
    fails = "BAD" in request.last or ("sly" in request.messages[0]["content"] and "missed" in request.last)
    return verdict("fail" if fails else "pass", f"Because of {MARK}.")


def plant(project, model, quote="none"):
    """A base, and a change to it with mistakes, errors, shifts, and a product that got worse."""
    model.reply = reply
    cells = [("caught", "fail", "fail"), ("missed", "fail", "pass"), ("cleared", "pass", "pass")]
    rows = [
        marked(f"{name}-{split}-{n}", *cell, split=split)
        for name, *cell in cells
        for split in ("train", "dev", "test")
        for n in range(3)
    ]
    judges = {
        "tone": judge(),
        "erring": judge(golden=["golden.jsonl", "broken.jsonl"]),
        "rule": judge(None, rule={"must_not_match": r"\w+ +BAD", "json_schema": {"type": "object"}}),
        "field": judge(None, verdict={"field": "tool", "reasoning": "why"}, golden="*en.jsonl"),
        "code": judge(None, python="checks:check", golden="*en.jsonl"),
    }
    project.config({"model": "judge-1", "quote": quote, "judges": judges})
    project.write("checks.py", CHECKS)
    project.write("tone.md", "Fail a rude reply.\n")
    project.write("other.md", "Fail a rude or sly reply.\n")
    project.traces("golden.jsonl", rows)
    broken = [marked(id, "pass", words="BROKEN", tool=f"{MARK}?") for id in ("one", "two")]
    project.traces("broken.jsonl", broken)
    project.traces("table.jsonl", [*rows, *broken, marked("odd", f"{MARK}!", "pass")])
    for side, judged in (("base", "pass"), ("head", "fail")):
        project.traces(f"{side}.jsonl", [*(marked(f"case-{n}", judged) for n in range(8)), *broken])
    project.cli("run")
    project.commit()
    project.traces(
        "golden.jsonl",
        [rows[0], *(row | {"tool": "fail"} for row in rows[1:-1]), marked("new", "fail", "pass")],
    )
    project.cli("run")
