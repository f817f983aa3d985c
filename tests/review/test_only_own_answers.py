"""A label is written only where this rater was asked and answered, and nobody else's work is touched."""

import json

import pytest
from playwright.sync_api import expect

from tests.review.browsing import (
    END,
    at,
    button,
    draft,
    group,
    hinted,
    open_tab,
    press,
    reload_at,
    saved,
    visit,
    write_note,
)
from tests.review.client import THREE, declare, trace
from tests.standins.model import Completion

pytestmark = pytest.mark.browser

ALL_PASS = {"curt": "pass", "lies": "pass", "slow": "pass"}


@pytest.fixture
def talk(conversations):
    """Makes a trace that holds a long conversation."""

    def make(id, label=None, **more):
        row = trace(id, label, messages=conversations[ord(id) % len(conversations)], **more)
        return {field: value for field, value in row.items() if field not in ("input", "output")}

    return make


def rows(project, name="golden.jsonl"):
    return project.read_jsonl(name)


def test_a_pass_for_one_judge_does_not_pass_a_draft(project, review, page, talk, any_screen):
    failed = talk("a", "fail", note="Invented", failure_mode="Makes things up")
    declare(project, failed, talk("b", "pass"), talk("c"), config=THREE)
    visit(page, review("--judge", "curt"), "a")
    press(page, "s", then="b")
    press(page, "s", then="c")
    press(page, "p", then=END)
    visit(page, review(), "a")
    open_tab(page, "Failure modes")
    button(page, "Draft a judge").click()
    expect(page.locator("#draft-counts")).to_contain_text("2 labels: 1 fail and 1 pass")
    page.uncheck("[name=with_passes]")
    expect(page.locator("#draft-counts")).to_contain_text("1 label: 1 fail and 0 pass")
    page.check("[name=with_passes]")
    button(page, "Create the draft").click()
    expect(page.locator("#alerts")).to_contain_text("Drafted")
    assert [row["labels"].get("makes-things-up") for row in rows(project)] == ["fail", "pass", None]


def test_a_pass_for_a_judge_in_a_file_that_it_does_not_list_clears_nothing(project, review):
    declare(project, trace("old", "pass"))
    project.traces("new.jsonl", [trace("a", "fail", failure_mode="Lies"), trace("b")])
    review("new.jsonl", "--judge", "curt").decide("b", label="pass")
    assert review("new.jsonl").call("draft", mode="Lies")["passes"] == 0


def test_a_second_rater_groups_and_drafts_beside_the_first(project, review, page, talk, any_screen):
    first = [talk("a", "fail", note="Mine", failure_mode="Rude"), talk("b", "pass")]
    project.traces("t.jsonl", first)
    visit(page, review("t.jsonl", "--rater", "second"), "a")
    expect(page.locator("#rater")).to_have_text("Rating as second")
    press(page, "p", then="b")
    page.keyboard.press("f")
    write_note(page, "Invented", then="Enter")
    group(page, "Invented", "lies")
    assert "Rude" not in page.content()
    draft(page)
    failed = {"label_second": "fail", "note_second": "Invented", "failure_mode_second": "lies"}
    assert rows(project, "t.jsonl") == [
        first[0] | {"label_second": "pass", "labels": {"lies_second": "pass"}},
        first[1] | failed | {"labels": {"lies_second": "fail"}},
    ]
    assert review("t.jsonl").text("b").keys().isdisjoint(failed)


def test_the_first_rater_shows_only_under_raters_split(project, review, page, talk, any_screen):
    declare(project, talk("a", "fail", note="First secret"), talk("b", "pass"))
    visit(page, review("--rater", "second"), "a")
    press(page, "p", then="b")
    expect(page.locator("#previous")).to_contain_text("Just saved")
    saved(page)
    expect(button(page, "Raters split")).to_have_text("Raters split")
    press(page, "b", then="a")
    assert "First secret" not in page.content()
    open_tab(page, "Raters split")
    expect(page.locator("#standing")).to_contain_text("First secret")


def test_undo_takes_back_a_draft_and_then_the_grouping(project, review, page, talk, any_screen):
    before = project.traces("t.jsonl", [talk("a", "fail", note="Invented"), talk("b", "pass")]).read_text()
    visit(page, review("t.jsonl"), "a")
    group(page, "Invented", "Lies")
    grouped = project.read("t.jsonl")
    draft(page)
    page.keyboard.press("u")
    hinted(page, "Undid the draft of lies")
    assert [path.name for path in project.root.iterdir()] == ["t.jsonl"]
    assert project.read("t.jsonl") == grouped
    page.keyboard.press("u")
    hinted(page, "Undid the grouping")
    assert project.read("t.jsonl") == before


def test_undo_keeps_a_draft_whose_rubric_was_edited(project, review):
    project.traces("t.jsonl", [trace("a", "fail", failure_mode="lies")])
    app = review("t.jsonl")
    names = dict.fromkeys(("mode", "name", "failure", "model"), "lies")
    drafted = app.call("draft", names | {"severity": "FATAL", "with_passes": True})
    project.write("judges/lies.md", "An hour's work")
    assert "has been edited" in app.undo(drafted, status=409)["error"]
    assert project.read("judges/lies.md") == "An hour's work"
    assert rows(project, "t.jsonl")[0]["labels"] == {"lies": "fail"}


@pytest.mark.parametrize("reaches_the_server", [False, True])
def test_an_undo_that_is_tried_again_undoes_the_same_change(project, review, page, talk, reaches_the_server):
    def lose(route):
        if reaches_the_server:
            route.fetch()
        route.abort()

    declare(project, talk("a"), talk("b"), talk("c"))
    visit(page, review(), "a")
    press(page, "p", then="b")
    press(page, "p", then="c")
    page.route("**/api/undo*", lose, times=1)
    page.keyboard.press("u")
    expect(page.locator("#saving")).to_have_text("Not undone")
    press(page, "u", then="b")
    saved(page)
    assert [row.get("label") for row in rows(project)] == ["pass", None, None]


def test_undo_outlasts_a_reload_and_says_when_nothing_is_left(project, review, page, talk, any_screen):
    declare(project, talk("a"), talk("b"))
    visit(page, review(), "a")
    press(page, "p", then="b")
    saved(page)
    reload_at(page, "b")
    press(page, "u", then="a")
    assert rows(project) == [talk("a"), talk("b")]
    page.keyboard.press("u")
    hinted(page, "nothing to undo")


def suggest(project, model, review, page, talk):
    project.traces("t.jsonl", [talk(id, "fail", note=f"Note {id}") for id in "abcdef"])
    modes = [{"name": f"Mode {number}", "notes": [number, number + 3]} for number in (1, 2, 3)]
    model.reply = lambda request: Completion(json.dumps({"modes": modes}))
    page.goto(review("t.jsonl", "--suggest-modes").url)
    expect(page.locator(".suggestion")).to_have_count(3)


def test_edits_to_one_suggestion_outlast_confirming_another(project, model, review, page, talk, any_screen):
    suggest(project, model, review, page, talk)
    page.get_by_label("Suggested name").first.fill("My name")
    page.locator(".suggestion").first.get_by_role("checkbox").first.uncheck()
    for left in (2, 1, 0):
        button(page, "Confirm").last.click()
        expect(page.locator(".suggestion")).to_have_count(left)
        saved(page)
    modes = sorted(row.get("failure_mode", "") for row in rows(project, "t.jsonl"))
    assert modes == ["", "Mode 2", "Mode 2", "Mode 3", "Mode 3", "My name"]


def test_a_double_click_dismisses_one_suggestion(project, model, review, page, talk, any_screen):
    suggest(project, model, review, page, talk)
    button(page, "Dismiss").first.dblclick(delay=60)
    expect(page.locator(".suggestion")).to_have_count(2)


def test_ticks_outlast_a_search_and_a_visit_to_a_trace(project, review, page, talk, any_screen):
    project.traces("t.jsonl", [talk(id, "fail", note=f"Note {id}") for id in "abc"])
    visit(page, review("t.jsonl"), "a")
    open_tab(page, "Failure modes")
    page.get_by_role("checkbox").first.check()
    page.locator(".note-row button").last.click()
    at(page, "c")
    open_tab(page, "Failure modes")
    page.fill("#mode-search", "Note b")
    page.click("#tick-shown")
    page.fill("#mode-name", "Lies")
    button(page, "Group 2").click()
    expect(page.locator("#mode-list h2").first).to_have_text("Lies")
    assert [row.get("failure_mode") for row in rows(project, "t.jsonl")] == ["Lies", "Lies", None]


@pytest.fixture
def disputed(project, review, page, talk):
    """Opens a trace that the rater passed and three judges fail, and returns its row."""
    row = talk("a", judged="fail", labels=ALL_PASS)
    declare(project, row, config=THREE)
    visit(page, review(), "a")
    return row


def test_choosing_another_judges_dispute_changes_no_label(project, page, any_screen, disputed):
    page.click("[data-judge=lies]")
    expect(page.locator("#dispute")).to_contain_text("lies says fail")
    page.keyboard.press("d")
    expect(page.locator("#dispute")).to_contain_text("slow says fail")
    open_tab(page, "All")
    assert rows(project) == [disputed]


def test_keeping_the_labels_keeps_a_typed_kind_of_failure(project, page, any_screen, disputed):
    button(page, "A new kind").click()
    page.keyboard.type("Wrong airport")
    button(page, "Keep these labels").click()
    at(page, END)
    settled = {"failure_mode": "Wrong airport", "settled_as": {"curt": "new failure"}}
    assert rows(project) == [disputed | settled]


@pytest.mark.parametrize("name", ["Curt", "lies"])
def test_a_new_kind_of_failure_cannot_have_a_judges_name(project, page, disputed, name):
    page.keyboard.type(f"m{name}")
    page.keyboard.press("Enter")
    expect(page.locator("#alerts")).to_contain_text("is not a new kind of failure")
    expect(page.locator("#new-mode")).to_have_value(name)
    assert rows(project) == [disputed]


@pytest.mark.parametrize("key", "f2")
def test_a_note_after_a_fail_lands_on_the_failed_trace(project, review, page, talk, any_screen, key):
    declare(project, talk("a"), talk("b"))
    visit(page, review(), "a")
    page.keyboard.press(key)
    saved(page)
    assert "Reason a" not in page.content()
    write_note(page, "Why", then="Enter")
    button(page, "Failed. Next").click()
    at(page, "b")
    expect(page.locator("#previous")).to_contain_text("Reason a")
    assert [(row.get("label"), row.get("note")) for row in rows(project)] == [("fail", "Why"), (None, None)]


@pytest.mark.parametrize("note", ["Invented", ""])
def test_f_then_p_passes_nothing_until_a_judge_is_chosen(project, review, page, talk, any_screen, note):
    declare(project, talk("a"), config=THREE)
    visit(page, review(), "a")
    write_note(page, note, then="Enter")
    for key in "fp":
        page.keyboard.press(key)
        hinted(page, "Which failure?")
    page.keyboard.press("c")
    press(page, "p", then=END)
    (row,) = rows(project)
    assert row["labels"] == ALL_PASS | {"lies": "fail"}
    assert row.get("notes", {"lies": ""}) == {"lies": note}


def test_a_note_for_no_judge_is_never_given_to_all(project, review, page, talk):
    declare(project, talk("a"), talk("b"), config=THREE)
    visit(page, review(), "a")
    write_note(page, "Odd", then="Enter")
    page.keyboard.press("p")
    hinted(page, "Nothing was passed")
    press(page, "s", then="b")
    hinted(page, "is not saved")
    press(page, "b", then="a")
    expect(page.locator("#note")).to_have_value("Odd")
    assert rows(project) == [talk("a"), talk("b")]
