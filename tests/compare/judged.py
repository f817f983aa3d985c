"""A project whose stand-in model errs exactly where a trace tells it to."""

import json
import math
import re

from tests.standins.model import Completion, api_error, usage, verdict

CONFIG = """\
# Judges for the support bot.
model:   large   # the default

prices:
  large: {input: 10, output: 30}
  small: {input: 1, output: 3}

judges:
    tone:
        severity: RISKY      # a person reads it
        golden: 'golden.jsonl'
        prompt: old.md       # since spring
        budget: {missed: 1,   false_alarms: 1}
"""
CASCADE = """\
prices:
  large: {input: 10, output: 30}
  small: {input: 1, output: 3}
judges:
  cheap: {severity: RISKY, prompt: old.md, model: small}
  costly: {severity: RISKY, prompt: old.md, model: large}
  tone:
    severity: RISKY
    golden: golden.jsonl
    stages:
      - judge: cheap   # first
        min_confidence: 0.9
      - costly
    budget: {missed: 1, false_alarms: 1}
"""


def trace(id, label, *marks, split="dev", **fields):
    """`fools:X` and `breaks:X` act on the rubric or model X, and `sure:P` sets the confidence."""
    text = " ".join(["BAD" if label == "fail" else "fine", *marks, f"reply-{id}."])
    return {"id": id, "output": text, "label": label, "split": split, **fields}


def easy(count=4, split="dev"):
    labels = ("fail", "pass")
    return [trace(f"{split}-{label}{n}", label, split=split) for label in labels for n in range(count)]


def favouring_new():
    """Eight `dev` traces, of which the old rubric misses one."""
    return [trace("dev-slip", "fail", "fools:old"), *easy()[1:]]


def reply(request):
    rubric = re.search(r"Rubric (\w+)", request.text)[1]
    asked = (rubric, request.body["model"])
    if any(f"breaks:{name} " in request.last for name in asked):
        return api_error(400, "Cannot judge this.")
    wrong = any(f"fools:{name} " in request.last for name in asked)
    answer = "fail" if ("BAD" in request.last) != wrong else "pass"
    tokens = usage(500 if rubric == "new" else 1000, 10)
    if not (request.body.get("logprobs") and (sure := re.search(r"sure:([\d.]+)", request.last))):
        return verdict(answer, f"{rubric} thinks {answer}", usage=tokens)
    pieces = [('{"reasoning": "Hm.", "verdict": "', 0), (answer, math.log(float(sure[1]))), ('"}', 0)]
    logprobs = {"content": [{"token": token, "logprob": logprob} for token, logprob in pieces]}
    return Completion(json.dumps({"reasoning": "Hm.", "verdict": answer}), logprobs=logprobs, usage=tokens)


def set_up(project, model, traces, config=CONFIG):
    model.reply = reply
    project.write("evalbot.yml", config)
    project.traces("golden.jsonl", traces)
    for name in ("old", "new", "third"):
        project.write(f"{name}.md", f"Rubric {name}: fail what is rude.")


def compare(project, *args):
    return project.cli("compare", "tone", "--format", "json", *args)


def by_name(report):
    return {variant["name"]: variant for variant in report["variants"]}
