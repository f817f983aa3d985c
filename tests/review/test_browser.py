import json

import pytest
from playwright.sync_api import expect

from tests.review.browsing import END, at, button, open_tab, press, reload_at, saved, visit, write_note
from tests.review.client import THREE, changed_lines, declare, trace
from tests.standins.model import Completion

pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=\"document.title='run'\"></script><script>document.title='run'</script><b>&amp;"


def test_label_undo_and_settle_by_keyboard(project, review, page):
    declare(project, trace("a"), trace("b"), trace("c", judged="fail"), trace("d"), trace("e", "fail"))
    before = project.read("golden.jsonl")
    page.goto(review().url)
    expect(page.locator("#trace h2")).to_have_text("a")
    assert "Reason a" not in page.content()

    press(page, "p", then="b")
    expect(page.locator("#previous")).to_contain_text("Reason a")
    press(page, "s", then="c")
    page.keyboard.press("n")
    page.keyboard.type("Snaps, fully")
    page.keyboard.press("Enter")
    page.keyboard.press("2")
    press(page, "f", then="d")
    press(page, "p", then=END)
    press(page, "u", then="d")
    press(page, "q", then="e")
    expect(page.locator("#standing")).to_contain_text("Reason e")
    press(page, "l", then=END)
    saved(page)

    expect(page.locator("#progress")).to_contain_text("3 of 5 labelled")
    assert changed_lines(before, project.read("golden.jsonl")) == [
        trace("a", "pass"),
        trace("c", "fail", "fail", severity="RISKY", note="Snaps, fully"),
        trace("e", "pass"),
    ]


def test_a_trace_full_of_html_stays_text_with_its_tool_calls_folded(project, review, page):
    call = {"function": {"name": MARKUP, "arguments": json.dumps({MARKUP: MARKUP * 5})}}
    messages = [{"role": "user", "content": MARKUP}, {"role": "assistant", "tool_calls": [call]}]
    declare(project, {"id": MARKUP, "messages": messages, "judged": "pass", "why": MARKUP, "note": MARKUP})
    page.goto(review().url)
    expect(page.locator(".said")).to_have_text(MARKUP)
    expect(page.locator(".step .body")).to_be_hidden()
    page.keyboard.press("t")
    expect(page.locator(".step .body")).to_be_visible()
    page.keyboard.type("ff")
    expect(page.locator("#previous .reasoning")).to_have_text(MARKUP)
    page.get_by_role("button", name="Failure modes").click()
    expect(page.locator(".note-row .grow")).to_have_text(MARKUP)
    assert page.locator("main img, main script").count() == 0
    assert page.title() == "Review · evalbot"


def test_a_long_conversation_is_shown_whole_and_once(project, review, page):
    def messages(id):
        said = [{"role": "user", "content": f"{id} says {number}"} for number in range(40)]
        return [*said, {"role": "tool", "content": f"{id} " * 400}]

    project.traces("t.jsonl", [{"id": id, "messages": messages(id)} for id in "abc"])
    visit(page, review("t.jsonl"), "a")
    for keys, id in (("ss", "c"), ("bbbb", "a"), ("p", "b")):
        page.keyboard.type(keys)
        expect(page.locator(".said")).to_have_text([f"{id} says {number}" for number in range(40)])
    page.keyboard.press("t")
    expect(page.locator(".step .body")).to_be_visible()


def test_notes_become_a_draft_judge(project, review, page):
    notes = {"a": "Invented a refund", "b": "Invented a rule", "c": "Rude"}
    project.traces("t.jsonl", [trace(id, "fail", note=note) for id, note in notes.items()])
    page.goto(review("t.jsonl").url)
    page.get_by_role("button", name="Failure modes").click()
    expect(page.locator(".note-row")).to_have_count(3)
    page.fill("#mode-search", "invented")
    page.click("#tick-shown")
    page.fill("#mode-name", "Invents things")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Draft a judge").click()
    page.get_by_role("button", name="Create the draft").click()
    expect(page.locator("#alerts")).to_contain_text("Drafted invents-things")
    assert "gate: false" in project.read("evalbot.yml")
    open_tab(page, "Unlabelled")
    expect(page.locator("#trace h2")).to_have_text("c")


def test_one_reading_labels_for_three_judges(project, review, page):
    declare(project, trace("a"), trace("b"), trace("c"), config=THREE)
    visit(page, review(), "a")
    press(page, "p", then="b")
    write_note(page, "Typed before choosing", then="Enter")
    page.keyboard.type("c3a")
    write_note(page, "One line", then="Shift+Enter")
    page.keyboard.type("Another")
    page.keyboard.press("Enter")
    press(page, "p", then="c")
    press(page, "s", then=END)
    expect(page.locator("#trace")).to_contain_text("This queue still has 1 trace.")
    assert project.read_jsonl("golden.jsonl") == [
        trace("a", labels={"curt": "pass", "lies": "pass", "slow": "pass"}),
        trace(
            "b",
            labels={"curt": "fail", "lies": "fail", "slow": "pass"},
            severities={"lies": "MISSED"},
            notes={"lies": "Typed before choosing", "curt": "One line\nAnother"},
        ),
        trace("c"),
    ]

    open_tab(page, "Disagreements")
    page.keyboard.press("w")
    press(page, "l", then=END)
    row = project.read_jsonl("golden.jsonl")[1]
    assert (row["settled_as"], row["labels"]["lies"]) == ({"curt": "judge wrong"}, "pass")
    assert "severities" not in row


def test_a_trace_has_an_address_and_can_be_searched_for(project, review, page):
    result = {"role": "tool", "content": json.dumps({"city": "München", "more": "x" * 400})}
    declare(project, trace("a"), trace("b/1 #&"), trace("c", messages=[result]), trace("Answer"))
    app = visit(page, review(), "a")
    press(page, "p", then="b/1 #&")
    saved(page)
    assert app.address.fragment not in page.url
    reload_at(page, "b/1 #&")
    page.go_back()
    at(page, "a")
    for words, first in (("Answer", "Answer"), ("münchen", "c")):
        page.keyboard.press("/")
        page.keyboard.type(words)
        press(page, "Enter", then=first)
    expect(page.locator("mark")).to_be_visible()
    visit(page, review("--trace", "b/1 #&"), "b/1 #&")


def test_results_are_laid_out_and_no_address_is_fetched(project, review, page, refusing_url):
    pixel = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="
    images = [{"type": "image_url", "image_url": {"url": url}} for url in (pixel, f"{refusing_url}/x.png")]
    flights = [{"number": 12345678901234567890, "to": "JFK"}, {"number": 2, "to": "LAX"}]
    messages = [
        {"role": "system", "content": "The same policy."},
        {"role": "user", "content": [{"type": "text", "text": "שלום evalbot עולם"}, *images]},
        {"role": "tool", "name": "search", "content": json.dumps({"flights": flights})},
    ]
    project.traces("t.jsonl", [{"id": id, "messages": messages} for id in "ab"])
    visit(page, review("t.jsonl"), "a")
    expect(page.locator(".step .body", has_text="The same policy.")).to_be_hidden()
    expect(page.locator("td")).to_have_text(["12345678901234567890", "JFK", "2", "LAX"])
    expect(page.get_by_text("שלום")).to_have_css("direction", "rtl")
    assert [image.get_attribute("src") for image in page.locator("img").all()] == [pixel]


def test_a_phone_has_a_button_for_every_key_that_is_large_enough(project, review, page):
    declare(project, trace("a", output="word " * 500), trace("b"), config=THREE)
    page.set_viewport_size({"width": 390, "height": 800})
    visit(page, review(), "a")
    for name in ("Fail for lies", "RISKY"):
        button(page, name).click()
    boxes = [each.bounding_box() for each in page.locator("button:visible").all()]
    assert min(min(box["height"], box["width"]) for box in boxes) >= 44
    assert page.evaluate("() => document.documentElement.scrollWidth") == 390
    button(page, "Pass the rest").click()
    at(page, "b")
    saved(page)
    assert project.read_jsonl("golden.jsonl")[0]["severities"] == {"lies": "RISKY"}


def test_a_suggested_mode_is_saved_only_as_a_person_confirms_it(project, model, review, page):
    project.traces("t.jsonl", [trace(id, "fail", note=f"Note {id}") for id in "ab"])
    model.reply = lambda request: Completion(json.dumps({"modes": [{"name": MARKUP, "notes": [1, 2]}]}))
    page.goto(review("t.jsonl", "--suggest-modes").url)
    expect(page.get_by_label("Suggested name")).to_have_value(MARKUP)
    page.get_by_label("Suggested name").fill("Lies")
    page.locator(".suggestion .note-row", has_text="Note b").get_by_role("checkbox").uncheck()
    button(page, "Confirm").click()
    expect(page.locator(".suggestion")).to_have_count(0)
    assert [row.get("failure_mode") for row in project.read_jsonl("t.jsonl")] == ["Lies", None]
