"""A judge's quotation opens the page at its turn, and labels on those traces lead to fixing the judge."""

import pytest
from playwright.sync_api import expect

from tests.review.client import declare
from tests.standins.model import fail_when_bad, quotation

CONFIG = "judges:\n  curt: {severity: RISKY, golden: golden.jsonl, prompt: curt.md, model: m}\n"
SIDES = ("--traces", "head.jsonl", "--base-traces", "base.jsonl")
MISTAKE = "That is a BAD question."


@pytest.fixture
def regression(project, model, conversations):
    """In each conversation, the head adds one sentence to a reply that is far from the end."""
    golden = [
        {"id": label, "label": label, "messages": [{"role": "assistant", "content": words}]}
        for label, words in (("fail", "BAD"), ("pass", "Fine"))
    ]
    declare(project, *golden, config=CONFIG)
    project.write("curt.md", "Is it curt?")
    for side, words in (("head", f"Well. {MISTAKE}"), ("base", "Well.")):
        rows = []
        for number, messages in enumerate(conversations):
            reply = {"role": "assistant", "content": f"{words} This is case {number}."}
            rows.append({"id": f"case-{number}", "messages": [*messages[:2], reply, *messages[2:]]})
        project.traces(f"{side}.jsonl", rows)
    model.reply = lambda request: quotation(MISTAKE) if request.asks_where else fail_when_bad(request)


@pytest.mark.browser
def test_the_page_opens_at_the_quoted_words(project, page, regression, any_screen):
    project.cli("run", *SIDES, "--format", "html", "--output", "report.html")
    page.goto((project / "report.html").as_uri())
    expect(page.get_by_text(f"fails curt in turn 3, assistant: “{MISTAKE}”")).to_have_count(5)
    expect(page.locator(".entry[open] .sides .failing mark")).to_have_text(MISTAKE)
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def test_labels_from_the_page_turn_the_report_against_the_judge(project, review, regression):
    assert "people have confirmed 0 of its 8 flags" in project.cli("run", *SIDES).stdout
    app = review(*SIDES)
    for id in app.queue("product"):
        app.decide(id, label="pass")
    shown = project.cli("run", *SIDES).stdout
    assert "Blocked: `curt` raised 8 false alarms, 8 on this product's own traces" in shown
    assert "`evalbot align curt`" in shown and "fix the product" not in shown
