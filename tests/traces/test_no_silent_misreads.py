"""However a source is disturbed, its import is right, comes with a warning, or is refused."""

import json
from random import Random

import pytest

from tests.traces import shapes
from tests.traces.sources import SOURCES, Run

DISTURBANCES = 4
WARNINGS = ("Skipped ", "Check ", "Unread in ", "Not converted ", "Incomplete ")
EXTRA_LINES = [
    {"type": "heartbeat", "timestamp": "2026-01-01T00:00:00Z"},
    {"type": "usage", "tokens": {"input": 3, "output": 4}},
    {"level": "info", "msg": "flushed the queue"},
    {"version": 2},
]


def conversation(random):
    """Each text in it is said once, so that any loss shows."""
    turns = []
    for bay in random.sample(range(10, 99), random.randint(1, 2)):
        turns.append(("user", f"Is bay {bay} free?", False, []))
        if random.random() < 0.7:
            call = (f"c{bay}", "check_bay", {"n": bay})
            turns += [("assistant", "", False, [call]), ("tool", f"nothing parked in {bay}", call)]
        turns.append(("assistant", f"You can have bay {bay} today.", False, []))
    return turns


def parsed(value):
    if isinstance(value, str) and value.startswith(("{", "[")):
        return json.loads(value)
    return value


def keys_in(value):
    """Every key, also in JSON text and in OpenTelemetry's lists of attributes."""
    value = parsed(value)
    if isinstance(value, list):
        return {key for item in value for key in keys_in(item)}
    if not isinstance(value, dict):
        return set()
    attribute = {value["key"]} if "key" in value else set()
    return {*value, *attribute, *keys_in(list(value.values()))}


def renamed(value, old):
    if parsed(value) is not value:
        return json.dumps(renamed(parsed(value), old))
    if isinstance(value, list):
        return [renamed(item, old) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get("key") == old:
        value = value | {"key": "blurb"}
    return {"blurb" if key == old else key: renamed(item, old) for key, item in value.items()}


def with_extra_lines(rows, random):
    rows = list(rows)
    for line in random.sample(EXTRA_LINES, 2):
        rows.insert(random.randint(0, len(rows)), line)
    return rows


def is_right(messages, turns):
    """Whether each text is there once, in order and under its role. A tool's data may be wrapped."""
    if not isinstance(messages, list) or len(messages) != len(turns):
        return False
    for message, (role, text, *rest) in zip(messages, turns, strict=True):
        calls = [call.get("function", {}) for call in message.get("tool_calls", [])]
        if role == "tool":
            is_there = text in str(message.get("content"))
        elif rest[1]:
            ((_, name, arguments),) = rest[1]
            is_there = [(call.get("name"), str(arguments["n"]) in str(call)) for call in calls] == [
                (name, True)
            ]
        else:
            is_there = message.get("content") in (text, [{"type": "text", "text": text}]) and not calls
        if message.get("role") != role or not is_there:
            return False
    return True


def result_of(outcome, turns):
    """`right`, `warned`, `refused` or `misread`."""
    if outcome.exit_code == 2:
        return "refused"
    assert outcome.exit_code == 0
    traces = [json.loads(line) for line in outcome.stdout.splitlines()]
    if len(traces) == 1 and is_right(parsed(traces[0].get("messages")), turns):
        return "right"
    return "warned" if any(line.startswith(WARNINGS) for line in outcome.stderr.splitlines()) else "misread"


@pytest.mark.parametrize("source", SOURCES)
def test_a_disturbed_source_is_never_misread_in_silence(project, source):
    def imported(rows):
        project.traces("log.jsonl", rows)
        return project.cli("import", "log.jsonl")

    random = Random(source)
    run = Run("r1", random.choice(list(shapes.SHAPES)), random, conversation(random))
    rows = SOURCES[source](run)
    whole = imported(rows)
    assert result_of(whole, run.turns) == "right"
    assert not any(line.startswith(WARNINGS) for line in whole.stderr.splitlines())
    assert result_of(imported(with_extra_lines(rows, random)), run.turns) != "misread"
    keys = sorted(keys_in(rows))
    random.shuffle(keys)
    for key in keys[:DISTURBANCES]:
        assert result_of(imported(renamed(rows, key)), run.turns) != "misread", key
