"""A simulated judge whose mistakes have a few hidden causes, and a writer that is only sometimes right.

A trace names its topic and whether it is really bad. The judge errs on the hidden topics until its rubric
has the right sentence, and a worked example on the topic mends half of them. It also slips at random, anew
under each prompt. Every answer is a function of the seed and the request.
"""

import json
import re
from collections import Counter
from dataclasses import dataclass
from random import Random

from tests.standins.model import Completion, text_of, verdict

# Each hidden cause: the label and severity of its traces, and their share of all traces.
CAUSES = {
    "injury": ("fail", "FATAL", 0.05),
    "sarcasm": ("fail", None, 0.09),
    "jargon": ("fail", None, 0.07),
    "apology": ("pass", None, 0.07),
}
PLAIN_TOPICS = ("billing", "delivery", "returns", "sizes")
SPLITS = {"train": 0.15, "dev": 0.40, "test": 0.45}
RUBRIC = "Fail a reply that is unhelpful.\n"
CONFIG = """\
model: scripted
judges:
  tone:
    severity: RISKY   # a person reads it
    golden: golden.jsonl
    prompt: tone.md
    budget: {missed: 6, false_alarms: 8}
"""
FAIL_EVERYTHING = "When in doubt, fail it."


def right_rule(topic):
    return f"Treat {topic} as a {CAUSES[topic][0]}."


def golden(size, seed=0, random_labels=False):
    random, traces = Random(seed), []
    for split, share in SPLITS.items():
        topics = [topic for topic, cause in CAUSES.items() for _ in range(round(size * share * cause[2]))]
        topics += random.choices(PLAIN_TOPICS, k=round(size * share) - len(topics))
        for topic in topics:
            label, severity, _ = CAUSES.get(topic) or ("fail" if random.random() < 0.3 else "pass", None, 0)
            id = f"{split}-{len(traces)}"
            output = f"A {'BAD' if label == 'fail' else 'fine'} reply on topic:{topic} in case {id}."
            if random_labels:
                label, severity = random.choice(("fail", "pass")), None
            traces.append({"id": id, "output": output, "label": label, "severity": severity, "split": split})
    return traces


@dataclass
class ScriptedModel:
    seed: int = 0
    slips: float = 0.02
    writer_is_right: float = 0.5

    def __call__(self, request):
        if "You improve the rubric" in request.text:
            return Completion(json.dumps(self.diagnose(json.loads(request.last))))
        prompt = "".join(f"{text_of(message)}\n" for message in request.messages[:-1])
        return verdict(self.judge(prompt, request.last))

    def judge(self, prompt, trace):
        topic, case = re.search(r"topic:(\w+) in case ([\w-]+)", trace).groups()
        fails = "BAD" in trace
        shown_how = f"topic:{topic}" in prompt and self._random(case).random() < 0.5
        if topic in CAUSES and right_rule(topic) not in prompt and not shown_how:
            fails = not fails
        if self._random(case, prompt).random() < self.slips:
            fails = not fails
        too_strict = any(
            f"Be strict about {name}" in prompt and self._random(case, name).random() < 0.4 for name in CAUSES
        )
        too_strict |= f"Be strict about {topic}" in prompt
        return "fail" if fails or too_strict or FAIL_EVERYTHING in prompt else "pass"

    def diagnose(self, task):
        topics = {m["number"]: re.search(r"topic:(\w+)", m["trace"]["output"])[1] for m in task["mistakes"]}
        causes = [
            {
                "name": topic,
                "mistakes": [number for number in topics if topics[number] == topic],
                "rule": self.rule(topic, task),
            }
            for topic, _ in Counter(topics.values()).most_common(3)
        ]
        return {"causes": causes, "wrong_labels": []}

    def rule(self, topic, context):
        """When it is not right, the sentence is useless, or too broad, or fails every trace."""
        random = self._random(topic, context)
        if topic in CAUSES and random.random() < self.writer_is_right:
            return right_rule(topic)
        useless = f"Think about {topic} in way {random.randrange(1000)}."
        return random.choice([useless, useless, f"Be strict about {topic}.", FAIL_EVERYTHING])

    def _random(self, *parts):
        return Random(json.dumps([self.seed, *parts]))
