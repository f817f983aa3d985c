"""Small projects for the gate's tests. The model stand-in fails a trace that says BAD."""

RECORD = ".evalbot/records/tone.jsonl"
RUBRIC = "Fail a reply that is rude to the customer.\n"


def trace(id, label, judged=None, **fields):
    """A trace that people labelled `label` and that every kind of judge takes for `judged`."""
    judged = judged or label
    output = f"{'BAD' if judged == 'fail' else 'Fine'} reply to {id}"
    return {"id": id, "input": f"Question {id}", "output": output, "label": label, "tool": judged} | fields


def golden(caught=4, missed=0, false_alarms=0, cleared=4):
    cells = {
        "caught": (caught, "fail", "fail"),
        "missed": (missed, "fail", "pass"),
        "alarm": (false_alarms, "pass", "fail"),
        "cleared": (cleared, "pass", "pass"),
    }
    return [trace(f"{name}-{n}", *cell) for name, (count, *cell) in cells.items() for n in range(count)]


def judge(kind="prompt", **keys):
    how = {"prompt": "tone.md", "verdict": {"field": "tool"}, "rule": {"must_not_match": "BAD"}}
    return {"severity": "RISKY", "golden": "golden.jsonl", **({kind: how[kind]} if kind else {})} | keys


def set_up(project, rows=None, kind="prompt", top=None, **keys):
    project.write("tone.md", RUBRIC)
    project.traces("golden.jsonl", golden() if rows is None else rows)
    project.config({"model": "judge-1", "judges": {"tone": judge(kind, **keys)}} | (top or {}))


def start_in_format_1(project, name="tone"):
    """Gives the judge a record as an earlier release began it, whose one trace has since been deleted."""
    line = {"id": "deleted", "verdict": "pass", "reasoning": "", "fingerprint": {}, "format": 1}
    project.traces(f".evalbot/records/{name}.jsonl", [line])


def report(project, *args, **options):
    """The JSON report of a command, whose exit code must be its status's."""
    outcome = project.cli(*args, "--format", "json", **options)
    assert outcome.exit_code == {"pass": 0, "blocked": 1, "undecided": 3}[outcome.json["status"]]
    return outcome.json


def cells(judge):
    return tuple(judge["matrix"][cell] for cell in ("caught", "missed", "false_alarms", "cleared"))


def refusal(project, *args):
    """The message of a command that must exit 2."""
    outcome = project.cli(*args or ["check"])
    assert (outcome.exit_code, outcome.stdout) == (2, ""), outcome.output
    return outcome.stderr


def asked(model, project, *args):
    """The requests that one command made."""
    before = len(model.requests)
    outcome = project.cli(*args or ["run"])
    assert outcome.exit_code != 2, outcome.stderr
    return model.requests[before:]
