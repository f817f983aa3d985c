"""The traces whose verdict an edit changed lead the queue, in both directions and blind."""

import json

import pytest
from playwright.sync_api import expect

from tests.scenarios import RUBRIC, golden, report, set_up
from tests.unlabelled.edit import EDITED, edit, reply, start, unlabelled

PRODUCT = [
    {"id": "p1", "input": "Mail jo.ng@gmail.com", "output": "CURT from the product"},
    {"id": "p2", "input": "Hi", "output": "Fine from the product"},
]
RUN = ("run", "--base", "main", "--traces", "product.jsonl")
CHANGED = {"curt-0", "curt-1", "curt-2", "slow-0", "slow-1"}


@pytest.fixture
def compared(project, model):
    start(project, model, unlabelled())
    edit(project, model)
    project.traces("product.jsonl", PRODUCT)
    report(project, *RUN)
    model.requests.clear()


def test_they_come_first_and_opening_writes_and_asks_nothing(project, model, review, compared):
    before = project.read("golden.jsonl")
    app = review()
    changed = app.queue("changed")
    [from_product] = set(changed) - CHANGED
    assert (len(changed), app.text(from_product)["output"]) == (6, ["CURT from the product"])
    assert set(app.queue("unlabelled")[:5]) == CHANGED
    sent = json.dumps([app.call("trace", id=id) for id in changed])
    assert not any(word in sent for word in ("should pass", "should fail", "jo.ng@gmail.com"))
    assert (project.read("golden.jsonl"), model.requests) == (before, [])


def test_their_labels_count_in_the_matrix_and_tighten_no_bound(project, review, compared):
    before = report(project, "check")["judges"][0]
    app = review()
    for id in app.queue("changed"):
        app.decide(id, label="fail")
    app.decide("fine-0", label="pass")
    assert app.queue("changed") == []
    marked = {row["id"] for row in project.read_jsonl("golden.jsonl") if "drawn" in row}
    assert (len(marked), "fine-0" in marked) == (6, False)

    result = report(project, *RUN)
    [after] = result["judges"]
    assert (result["status"], after["matrix"]["missed"], after["matrix"]["caught"]) == ("blocked", 4, 6)
    assert after["missed"]["sample_size"] == before["missed"]["sample_size"]
    [changes] = result["unlabelled"]
    assert (changes["compared"], changes["now_pass"], changes["now_fail"]) == (5, [], [])


def test_undo_takes_the_mark_back_too(project, review, compared):
    before = project.read("golden.jsonl")
    app = review()
    app.undo(app.decide("curt-0", label="fail"))
    assert project.read("golden.jsonl") == before


def test_the_list_holds_only_for_the_judge_that_made_it(project, review, compared):
    project.write("tone.md", RUBRIC)
    app = review()
    assert app.queue("changed") == []
    project.write("tone.md", RUBRIC + EDITED)
    assert len(review().queue("changed")) == 6


@pytest.mark.browser
def test_the_page_opens_at_them(project, model, review, page, any_screen):
    model.reply = reply
    set_up(project, [*golden(), *unlabelled()])
    project.commit()
    project.branch("edit")
    project.write("tone.md", EDITED)
    # In a process of its own, since Playwright holds this one's event loop.
    project.process("run", "--base", "main")
    page.goto(review().url)
    expect(page.locator("#tabs [aria-current]")).to_have_text("Changed by the edit5")
