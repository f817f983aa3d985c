import pytest
from playwright.sync_api import expect

from tests.review.client import changed_lines, declare, trace

pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=\"document.title='run'\"></script><script>document.title='run'</script><b>&amp;"


def press(page, key, then):
    page.keyboard.press(key)
    expect(page.locator("#trace h2")).to_have_text(then)


def saved(page):
    expect(page.locator("#saving")).to_have_text("Saved")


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
    press(page, "2", then="d")
    press(page, "f", then="That was the last one")
    press(page, "u", then="d")
    press(page, "q", then="e")
    expect(page.locator("#standing")).to_contain_text("Reason e")
    press(page, "l", then="That was the last one")
    saved(page)

    expect(page.locator("#progress")).to_contain_text("3 of 5 labelled")
    assert changed_lines(before, project.read("golden.jsonl")) == [
        trace("a", "pass"),
        trace("c", "fail", "fail", severity="RISKY", note="Snaps, fully"),
        trace("e", "pass"),
    ]


def test_a_stale_tab_is_told_and_keeps_its_note(project, review, page):
    declare(project, trace("a"), trace("b"))
    app = review()
    page.goto(app.url)
    expect(page.locator("#trace h2")).to_have_text("a")
    app.decide("a", label="fail")
    page.fill("#note", "My words")
    page.get_by_role("button", name="Pass").click()
    expect(page.locator("#alerts")).to_contain_text("changed elsewhere")
    assert project.read_jsonl("golden.jsonl")[0] == trace("a", "fail")
    page.get_by_role("button", name="Open it").click()
    expect(page.locator("#note")).to_have_value("My words")
    expect(page.locator("#standing")).to_contain_text("fail")


def test_a_trace_full_of_html_stays_text_with_its_tool_calls_folded(project, review, page):
    call = {"function": {"name": MARKUP, "arguments": '{"order": "folded away"}'}}
    messages = [{"role": "user", "content": MARKUP}, {"role": "assistant", "tool_calls": [call]}]
    declare(project, {"id": MARKUP, "messages": messages, "judged": "pass", "why": MARKUP, "note": MARKUP})
    page.goto(review().url)
    expect(page.locator(".said")).to_have_text(MARKUP)
    expect(page.locator(".folded pre")).to_be_hidden()
    page.keyboard.press("t")
    expect(page.locator(".folded pre")).to_be_visible()
    page.keyboard.press("f")
    expect(page.locator("#previous .reasoning")).to_have_text(MARKUP)
    page.get_by_role("button", name="Failure modes").click()
    expect(page.locator(".note-row .grow")).to_have_text(MARKUP)
    assert page.locator("main img, main script").count() == 0
    assert page.title() == "Review · evalbot"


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
    page.select_option("#judge", "invents-things")
    expect(page.locator("#trace h2")).to_have_text("c")
