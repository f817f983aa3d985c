"""A second rater acts at random, and some saves are lost. The file may change only as each action says."""

import json
from dataclasses import dataclass
from random import Random

import pytest

from tests.review.browsing import button, visit
from tests.review.client import declare
from tests.review.conftest import SCREENS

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
  has_failed: document.getElementById('saving').textContent.startsWith('Not'),
  notes: document.querySelectorAll("#modes:not([hidden]) .note-row").length,
  everything: document.body.innerHTML + location.search,
})"""


@dataclass
class Screen:
    trace: str | None
    only: str
    selected: str | None
    disputed: bool
    hint: str
    has_failed: bool
    notes: int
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
    if action in ("0", "1", "2") or (action == "f" and len(asked) == 1):
        return {selected: "fail"}
    if action.lower() in JUDGE_KEYS and len(asked) > 1:
        return {JUDGE_KEYS[action.lower()]: "pass" if action.isupper() else "fail"}
    if action == "l" and screen.disputed:
        return {selected: {"pass": "fail", "fail": "pass"}[labels[screen.trace, selected]]}
    if action == "m":
        return {selected: "pass"}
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
    if chance < 0.3:
        page.fill("#words", random.choice(["t1", "On t", "get_user"]))
        page.press("#words", "Enter")
        return "search"
    if chance < 0.38:
        button(page, "Failure modes").click()
        return "tab"
    if chance < 0.42 and screen.disputed:
        page.keyboard.press("m")
        page.keyboard.type("Another kind\n")
        return "m"
    if chance < 0.8 and screen.notes:
        page.locator(".note-row input").nth(random.randrange(screen.notes)).check()
        page.fill("#mode-name", random.choice(["Invents", "Stalls"]))
        page.press("#mode-name", "Enter")
        return "group"
    if not screen.trace and chance < 0.9:
        page.get_by_role("button", name="All").first.click()
        return "tab"
    key = random.choice(KEYS)
    page.keyboard.press(f"Shift+{key}" if key.isupper() else key)
    return key


def lose_some_requests(page, seed):
    random = Random(seed)

    def maybe_lose(route):
        if random.random() < 0.1:
            route.abort()
        else:
            route.continue_()

    page.route("**/api/{decide,undo}*", maybe_lose)


def draft_and_undo(page, project):
    """A draft fails the traces of its mode, passes none that were passed for a judge, and can be undone."""
    before = project.read("golden.jsonl")
    old = second_labels(before)
    modes = {row["id"]: row.get("failure_mode_second") for row in project.read_jsonl("golden.jsonl")}
    button(page, "Draft a judge").first.click()
    button(page, "Create the draft").wait_for()
    mode = page.input_value("[name=mode]")
    failed = {(id, page.input_value("[name=name]")): "fail" for id in modes if modes[id] == mode}
    assert f"{len(failed)} fail and 0 pass" in page.inner_text("#draft-counts")
    button(page, "Create the draft").click()
    look(page)
    assert second_labels(project.read("golden.jsonl")) == old | failed
    drafted = list(map(first_raters_work, project.read_jsonl("golden.jsonl")))
    assert drafted == [first_raters_work(json.loads(line)) for line in before.splitlines()]
    page.keyboard.press("u")
    look(page)
    assert project.read("golden.jsonl") == before


@pytest.mark.parametrize(
    ("seed", "judges", "width"),
    [(1, ["curt"], "desktop"), (2, ["curt", "lies", "slow"], "desktop"), (3, ["curt", "lies"], "phone")],
)
def test_no_action_writes_what_it_does_not_say(project, review, page, conversations, seed, judges, width):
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
    page.set_viewport_size(SCREENS[width])
    lose_some_requests(page, seed)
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
        assert action not in KEYS or now.hint or now.has_failed or after != before or now != screen, where
        for row in project.read_jsonl("golden.jsonl"):
            notes = [note for field, note in row["notes"].items() if field.endswith("_second")]
            lines = [line for note in notes for line in note.splitlines()]
            assert all(line.startswith(f"On {row['id']} ") for line in lines), where
            assert len(set(lines)) == len(lines), where
        if action == "group" and random.random() < 0.5:
            page.unroute_all()
            draft_and_undo(page, project)
            lose_some_requests(page, step)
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
