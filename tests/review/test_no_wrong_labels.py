"""Ways in which the page could write a label that nobody gave, or lose one."""

import csv
import io

import pytest
from playwright.sync_api import expect

from tests.review.browsing import (
    END,
    at,
    button,
    draft,
    fail_and_go_on,
    group,
    open_tab,
    press,
    saved,
    visit,
    write_note,
)
from tests.review.client import THREE, declare, trace

pytestmark = pytest.mark.browser


def test_a_sample_labelled_for_one_judge_is_unlabelled_for_the_other(project, review, page):
    def configure(*more):
        judge = {"severity": "RISKY", "verdict": "judged"}
        project.config({"judges": {n: judge | {"golden": [f"{n}.jsonl", *more]} for n in ("curt", "lies")}})

    configure()
    for name in ("curt", "lies"):
        project.traces(f"{name}.jsonl", [trace(f"{name}1", "fail", "fail"), trace(f"{name}2", "pass")])
    project.traces("live.jsonl", [trace("new", judged="fail")])
    project.cli("monitor", "live.jsonl", "--to-label", "sample.jsonl")
    visit(page, review("sample.jsonl"), "new")
    page.select_option("#judge", "curt")
    expect(button(page, "Fail f$")).to_be_visible()
    fail_and_go_on(page, then=END)
    page.select_option("#judge", "lies")
    at(page, "new")
    expect(page.locator("#progress")).to_contain_text("0 of 1 labelled")

    configure("sample.jsonl")
    judges = project.cli("check", "--format", "json").json["judges"]
    assert {judge["name"]: judge["matrix"]["caught"] for judge in judges} == {"curt": 2, "lies": 1}


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [("Pass", None, "pass"), ("Fail f$", None, "fail"), ("The label was wrong", "fail", "pass")],
)
def test_a_double_click_gives_one_label(project, review, page, name, before, after):
    declare(project, trace("a", before), trace("b", before))
    visit(page, review(), "a")
    button(page, name).dblclick(delay=60)
    at(page, "a" if after == "fail" else "b")
    saved(page)
    assert project.read_jsonl("golden.jsonl") == [trace("a", after), trace("b", before)]


def test_a_trace_that_was_corrected_to_pass_passes_the_draft(project, review, page):
    project.traces("t.jsonl", [trace("a"), trace("b", "fail", note="Second", failure_mode="lies")])
    visit(page, review("t.jsonl"), "a")
    write_note(page, "First", then="Enter")
    fail_and_go_on(page, then=END)
    group(page, "First", "lies")
    page.locator(".note-row", has_text="First").get_by_role("button").click()
    at(page, "a")
    press(page, "p", then="b")
    open_tab(page, "Failure modes")
    draft(page)
    assert [row["labels"] for row in project.read_jsonl("t.jsonl")] == [{"lies": "pass"}, {"lies": "fail"}]


def test_work_after_a_draft_reaches_the_judge_and_notes_outlast_a_restart(project, review, page):
    rows = [trace("a", "fail", note="Early note", failure_mode="lies"), trace("b"), trace("c"), trace("d")]
    project.traces("t.jsonl", rows)
    visit(page, review("t.jsonl"), "b")
    open_tab(page, "Failure modes")
    draft(page)
    open_tab(page, "Unlabelled")
    press(page, "p", then="c")
    page.keyboard.press("a")
    press(page, "p", then="d")
    page.keyboard.press("f")
    write_note(page, "Late note", then="Enter")
    group(page, "Late note", "lies")
    assert [row["labels"]["lies"] for row in project.read_jsonl("t.jsonl")] == [
        "fail",
        "pass",
        "fail",
        "fail",
    ]

    for args in (["t.jsonl"], []):
        visit(page, review(*args), "a")
        open_tab(page, "Failure modes")
        expect(page.locator(".note-row .text")).to_have_text(["Early note", "Late note"])


@pytest.mark.parametrize("ids", ["a", "ab"])
@pytest.mark.parametrize("cause", ["does not answer", "changed elsewhere"])
def test_a_failed_save_gives_one_error_and_keeps_the_trace_and_note(project, review, page, cause, ids):
    declare(project, *map(trace, ids))
    app = visit(page, review(), "a")
    if cause == "does not answer":
        app.process.stop()
    else:
        app.decide("a", label="fail")
    before = project.read("golden.jsonl")
    page.fill("#note", "My words")
    button(page, "Pass").click()
    expect(page.locator("#saving")).to_have_text("Not saved")
    expect(page.locator("#alerts .notice")).to_contain_text([cause])
    assert page.locator("#alerts .notice").count() == 1
    at(page, "a")
    expect(page.locator("#note")).to_have_value("My words")
    assert project.read("golden.jsonl") == before

    if cause == "does not answer":
        page.evaluate(
            "(token) => { location.hash = token; }", review("--port", app.address.port).address.fragment
        )
        expect(page.locator("#saving")).to_have_text("Saved")
    press(page, "p", then="b" if "b" in ids else END)
    saved(page)
    assert project.read_jsonl("golden.jsonl")[0] == trace("a", "pass", note="My words")


def test_enter_in_the_search_box_only_searches_and_ungrouping_can_be_undone(project, review, page):
    before = project.traces("t.jsonl", [trace("a", "fail", note="Invented", failure_mode="Lies")]).read_text()
    visit(page, review("t.jsonl"), "a")
    open_tab(page, "Failure modes")
    page.get_by_role("checkbox").check()
    for box in ("#mode-search", "#mode-name"):
        page.press(box, "Enter")
    saved(page)
    assert project.read("t.jsonl") == before
    button(page, "Ungroup").click()
    expect(page.locator("#mode-list h2")).to_have_text("Not grouped yet")
    button(page, "Undo").click()
    expect(page.locator("#mode-list h2")).to_have_text("Lies")
    assert project.read("t.jsonl") == before


def test_undo_keeps_a_typed_note_and_escape_cancels_one(project, review, page):
    declare(project, trace("a"), trace("b"), trace("c"))
    visit(page, review(), "a")
    press(page, "p", then="b")
    write_note(page, "Keep me")
    button(page, "Undo").click()
    at(page, "a")
    press(page, "s", then="b")
    expect(page.locator("#note")).to_have_value("Keep me")
    fail_and_go_on(page, then="c")
    write_note(page, "Forget me", then="Escape")
    press(page, "p", then=END)
    assert project.read_jsonl("golden.jsonl") == [
        trace("a"),
        trace("b", "fail", note="Keep me"),
        trace("c", "pass"),
    ]


def test_a_second_rater_settles_only_their_own_disagreement(project, review, page):
    declare(project, trace("a", "fail", label_second="fail"))
    second = visit(page, review("--rater", "second"), "a")
    press(page, "w", then=END)
    assert (second.queue("disagreements"), review().queue("disagreements")) == ([], ["a"])


def test_the_page_says_when_grouping_changes_a_label(project, review, page):
    labels = {"curt": "fail", "lies": "pass", "slow": "pass"}
    declare(project, trace("a", labels=labels, notes={"curt": "Odd"}), config=THREE)
    visit(page, review(), "a")
    group(page, "Odd", "Lies")
    expect(page.locator("#alerts")).to_contain_text("That changed 1 label for lies")


def test_a_pass_keeps_no_severity(project, review, page):
    declare(project, trace("a"), trace("b"))
    visit(page, review(), "a")
    fail_and_go_on(page, then="b", key="1")
    press(page, "b", then="a")
    press(page, "p", then="b")
    saved(page)
    assert project.read_jsonl("golden.jsonl")[0] == trace("a", "pass")


def test_a_new_label_column_leaves_no_row_short(project, review, page):
    project.write("t.csv", "id,input\na,x\nb,y\nc,z\n")
    visit(page, review("t.csv"), "a")
    fail_and_go_on(page, then="b", key="2")
    saved(page)
    header, *rows = csv.reader(io.StringIO(project.read("t.csv")))
    assert header == ["id", "input", "label", "severity"]
    assert rows == [["a", "x", "fail", "RISKY"], ["b", "y", "", ""], ["c", "z", "", ""]]


def test_keys_pressed_faster_than_the_saves_never_pass_what_was_failed(project, review, page):
    declare(project, trace("a"), config=THREE)
    visit(page, review(), "a")
    held = []
    page.route("**/api/decide*", lambda route: held.append(route))
    page.keyboard.type("ac")
    for number, key in enumerate(["", "p", ""]):
        for _ in range(500):
            if not held[number:]:
                page.wait_for_timeout(20)
        page.keyboard.type(key)
        held[number].continue_()
    at(page, END)
    assert project.read_jsonl("golden.jsonl")[0]["labels"] == {"curt": "fail", "lies": "fail", "slow": "pass"}
