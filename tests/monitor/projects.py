"""A judge with a chosen matrix, and production traffic with a chosen number of flags."""

import re


def golden(caught=18, missed=2, false_alarms=1, cleared=19, **fields):
    cells = [("fail", "fail", caught), ("fail", "pass", missed)]
    cells += [("pass", "fail", false_alarms), ("pass", "pass", cleared)]
    prefix = fields.pop("prefix", fields.get("split", "g"))
    return [
        trace(f"{prefix}-{label}-{verdict}-{number}", verdict, label=label, **fields)
        for label, verdict, count in cells
        for number in range(count)
    ]


def trace(id, verdict, **fields):
    """A `verdict` judge, the rule below and the model stand-in all give it `verdict`."""
    return {
        "id": id,
        "output": f"{'BAD' if verdict == 'fail' else 'fine'} {id}",
        "verdict": verdict,
        **fields,
    }


def traffic(flagged=20, total=100, prefix="SECRET"):
    return [trace(f"{prefix}-{n}", "fail" if n < flagged else "pass") for n in range(total)]


RULE = {"severity": "HARMLESS", "rule": {"must_not_match": "BAD"}}
FIELD = {"severity": "RISKY", "golden": "golden.jsonl", "verdict": "verdict"}
LLM = {"severity": "RISKY", "golden": "golden.jsonl", "prompt": "rubric.md", "model": "small"}


def set_up(project, judge=FIELD, labelled=None, others=None, **settings):
    project.config({"judges": {"tone": judge | settings, **(others or {})}})
    project.write("rubric.md", "Fail a rude reply.")
    project.traces("golden.jsonl", labelled or golden())
    project.traces("live.jsonl", traffic())


def monitor(project, *args, path="live.jsonl", **options):
    return project.cli("monitor", path, "--format", "json", *args, **options)


def first_judge(project, *args, exit_code=0, **options):
    outcome = monitor(project, *args, **options)
    assert outcome.exit_code == exit_code, outcome.output
    return outcome.json["judges"][0]


def keep(project, *args, **options):
    return monitor(project, "--history", "history.jsonl", "--dashboard", "index.html", *args, **options)


def day(project, date, flagged=20):
    project.traces("live.jsonl", traffic(flagged, prefix=f"SECRET-{date}"))
    return keep(project, "--date", date)


def kept(project):
    return [(line["date"], line["flagged"]) for line in project.read_jsonl("history.jsonl")]


def headline(project):
    return re.sub("<.*?>", "", re.search("<h1>(.*)</h1>", project.read("index.html"))[1])
