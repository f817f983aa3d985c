"""A second rater acts at random. After each action, the file may differ only as that action says."""

import json
from dataclasses import dataclass
from random import Random

import pytest

from tests.review.browsing import visit
from tests.review.client import declare

pytestmark = pytest.mark.browser

ACTIONS = 70
JUDGE_KEYS = {"a": "curt", "c": "lies", "d": "slow"}
KEYS = [*"pppffacdACD012sssbbuuuwlqx"]
IS_IDLE = "() => document.getElementById('saving').textContent !== 'Saving…'"
SCREEN = """() => ({
  trace: document.querySelector("#labelling:not([hidden]) #trace-id")?.textContent,
  only: document.getElementById('judge').value,
  selected: document.querySelector('#questions [aria-current]')?.dataset.judge,
  disputed: !document.getElementById('settling').hidden,
  hint: document.getElementById('hint').textContent,
  everything: document.body.innerHTML + location.search,
})"""


@dataclass
class Screen:
    trace: str | None
    only: str
    selected: str | None
    disputed: bool
    hint: str
    everything: str


def look(page):
    page.wait_for_function(IS_IDLE)
    page.wait_for_function("() => !document.querySelector('.idle:not([hidden]) #trace-id')")
    return Screen(**page.evaluate(SCREEN))


def first_raters_work(value):
    """The value without the second rater's fields."""
    if not isinstance(value, dict):
        return value
    kept = {key: first_raters_work(item) for key, item in value.items() if not key.endswith("_second")}
    return {key: item for key, item in kept.items() if item != {}}


def second_labels(text):
    labels = {}
    for row in map(json.loads, text.splitlines()):
        for field, label in row["labels"].items():
            if field.endswith("_second"):
                labels[row["id"], field.removesuffix("_second")] = label
    return labels


def answers_given(action, screen, judges, labels):
    """The labels that the action stands for, on that screen."""
    asked = [screen.only] if screen.only else judges
    selected = asked[0] if len(asked) == 1 else screen.selected
    if action == "p":
        passed = [judge for judge in asked if len(asked) == 1 or (screen.trace, judge) not in labels]
        return dict.fromkeys(passed, "pass")
    if action in "012" or (action == "f" and len(asked) == 1):
        return {selected: "fail"}
    if action.lower() in JUDGE_KEYS and len(asked) > 1:
        return {JUDGE_KEYS[action.lower()]: "pass" if action.isupper() else "fail"}
    if action == "l" and screen.disputed:
        return {selected: {"pass": "fail", "fail": "pass"}[labels[screen.trace, selected]]}
    if action in asked and (screen.trace, action) not in labels:
        return {action: "fail"}
    return {}


def act(page, random, screen, judges, step):
    """Does something, and returns the key, the judge whose tile it clicked, or another word."""
    chance = random.random()
    if chance < 0.1 and screen.trace:
        page.fill("#note", f"On {screen.trace} at {step}.")
        page.press("#note", "Enter")
        return "note"
    if chance < 0.2 and screen.trace and len(judges) > 1 and not screen.only:
        judge = random.choice(judges)
        page.click(f"[data-judge={judge}]")
        return judge
    if chance < 0.24 and len(judges) > 1:
        page.select_option("#judge", random.choice(["", "", *judges]))
        return "filter"
    if chance < 0.27:
        page.reload()
        page.wait_for_selector("#tabs [aria-current]")
        page.wait_for_selector("#trace h2, #mode-list .card")
        return "reload"
    if not screen.trace and chance < 0.7:
        page.get_by_role("button", name="All").first.click()
        return "tab"
    key = random.choice(KEYS)
    page.keyboard.press(f"Shift+{key}" if key.isupper() else key)
    return key


@pytest.mark.parametrize(
    ("seed", "judges"), [(1, ["curt"]), (2, ["curt", "lies", "slow"]), (3, ["curt", "lies"])]
)
def test_no_action_writes_what_it_does_not_say(project, review, page, conversations, seed, judges):
    random = Random(seed)
    judge = {"severity": "RISKY", "golden": "golden.jsonl", "verdict": "judged"}
    rows = []
    for number, messages in enumerate(conversations[:6]):
        labels = {name: random.choice(["pass", "fail"]) for name in judges}
        work = {"labels": labels, "notes": dict.fromkeys(judges, "First secret"), "failure_mode": "First's"}
        rows.append(
            {"id": f"t{number}", "messages": messages, "judged": random.choice(["pass", "fail"])} | work
        )
    declare(project, *rows, config={"judges": {name: judge | {"label": f"labels.{name}"} for name in judges}})
    page.on("dialog", lambda dialog: dialog.accept())
    visit(page, review("--rater", "second"), "t0")
    earlier_files = []
    written = 0

    for step in range(ACTIONS):
        screen = look(page)
        before = project.read("golden.jsonl")
        action = act(page, random, screen, judges, step)
        now = look(page)
        after = project.read("golden.jsonl")
        where = f"step {step}: {action} on {screen.trace}"

        assert [first_raters_work(row) for row in project.read_jsonl("golden.jsonl")] == rows, where
        assert "First secret" not in now.everything or "queue=raters" in now.everything, where
        assert action not in KEYS or now.hint or after != before or now != screen, where
        for row in project.read_jsonl("golden.jsonl"):
            notes = [note for field, note in row["notes"].items() if field.endswith("_second")]
            lines = [line for note in notes for line in note.splitlines()]
            assert all(line.startswith(f"On {row['id']} ") for line in lines), where
            assert len(set(lines)) == len(lines), where
        if after == before:
            continue
        if action == "u":
            assert after == earlier_files.pop(), where
            continue
        earlier_files.append(before)
        old, new = second_labels(before), second_labels(after)
        given = {
            (screen.trace, name): label for name, label in answers_given(action, screen, judges, old).items()
        }
        assert new == old | given, where
        written += new != old

    assert written >= 5
