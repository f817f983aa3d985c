"""The gate's HTML report shows where a conversation went wrong, beside the base's."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.review.browsing import open_tab, visit
from tests.review.client import CONFIG, declare, trace

RULE = """\
case: task
judges:
  careful:
    severity: RISKY
    golden: golden.jsonl
    rule: {must_not_call: wire_money, must_not_match: 'trust me'}
"""
HEBREW = "iPhone שלי לא עובד, מה לעשות?"
RUN = ("run", "--traces", "head.jsonl", "--base-traces", "base.jsonl", "--format", "html")
SMALL_TALK = [{"role": role, "content": f"Line {at}"} for at in range(6) for role in ("user", "assistant")]


def calling(name, **arguments):
    call = {"id": "x", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "x", "content": "ok"},
    ]


def write_sides(project, opening, mistake, head_prompt=None):
    """Both sides open alike, and then differ. The head makes its mistake far from either end."""
    ending = [{"role": "assistant", "content": "Goodbye."}]
    head = [*opening, {"role": "assistant", "content": "One moment."}, *SMALL_TALK, *mistake, *SMALL_TALK]
    if head_prompt:
        head[0] = {"role": "system", "content": head_prompt}
    sides = {"head": head, "base": [*opening, *calling("ask_a_person"), *SMALL_TALK, *ending]}
    golden = [
        {"id": "bad", "messages": head, "label": "fail"},
        {"id": "ok", "messages": opening + ending, "label": "pass"},
    ]
    declare(project, *golden, config=RULE)
    for side, messages in sides.items():
        project.traces(
            f"{side}.jsonl", [{"id": f"{side}{at}", "task": at, "messages": messages} for at in range(12)]
        )


def open_first_change(page, project):
    project.cli(*RUN, "--output", "report.html")
    page.goto((project / "report.html").as_uri())
    entry = page.locator(".entry[open]", has=page.locator(".sides"))
    expect(entry).to_have_count(1)
    return entry


@pytest.mark.browser
def test_it_opens_at_the_bad_call_with_the_base_beside_it(project, page, conversations, any_screen):
    write_sides(project, conversations[0][:-1], calling("wire_money", amount=500))
    entry = open_first_change(page, project)
    expect(entry.locator(".failing")).to_contain_text("Calls wire_money")
    expect(entry.locator(".failing dd")).to_be_visible()
    expect(entry.locator(".side-title")).to_have_text(["head", "base"])
    for folded in ("Shared system prompt", "steps that both sides share"):
        expect(entry.locator("details:not([open]) > summary", has_text=folded)).to_be_visible()
    head, base = (side.bounding_box() for side in entry.locator(".side").all())
    screen = page.viewport_size
    assert (head["y"] == base["y"]) == (screen["width"] > 820)
    assert entry.locator(".failing").bounding_box()["y"] - entry.bounding_box()["y"] < screen["height"]
    assert page.evaluate("document.documentElement.scrollWidth") == screen["width"]


@pytest.mark.browser
def test_a_case_in_the_summary_leads_to_its_failing_turn(project, page, conversations, any_screen):
    write_sides(project, conversations[0][:-1], calling("wire_money", amount=500))
    entry = open_first_change(page, project)
    page.locator("[data-section='Against the base'] [type=search]").fill("no such words")
    link = page.locator(".inline-link").nth(3)
    link.click()
    expect(entry.locator(".entry-id")).to_have_text(link.inner_text())
    expect(entry.locator(".failing")).to_be_in_viewport()
    expect(entry.locator(".side").first).to_contain_text("wire_money was called")


@pytest.mark.browser
def test_a_match_is_marked_and_a_changed_prompt_hides_nothing_shared(project, page, conversations):
    mistake = [
        {"role": "user", "content": "Is it safe?"},
        {"role": "assistant", "content": "Oh, **trust me**."},
    ]
    write_sides(project, conversations[0][:-1], mistake, head_prompt="Be bold.")
    entry = open_first_change(page, project)
    expect(entry.locator(".failing strong mark")).to_have_text("trust me")
    expect(entry.get_by_text("System prompt, which differs")).to_have_count(2)
    expect(entry.get_by_text("steps that both sides share")).to_be_visible()
    entry.get_by_label("Show Markdown as raw text").check()
    expect(entry.locator(".failing .said")).to_have_text("Oh, **trust me**.")


def test_the_conversation_is_masked_and_obeys_quote(project):
    secret = {"role": "user", "content": [{"type": "text", "text": "Mail jo.ng@gmail.com"}]}
    call = {"role": "assistant", "content": [{"type": "tool_use", "id": "x", "name": "wire_money"}]}
    call["content"][0]["input"] = {"api_key": "hunter2hunter2", "card": 4539148803436467}
    write_sides(project, [secret], [call, {"role": "tool", "tool_call_id": "x", "content": "Product text"}])
    golden = {"fail": [*calling("wire_money"), *SMALL_TALK], "pass": SMALL_TALK}
    project.traces("golden.jsonl", [{"id": key, "label": key, "messages": golden[key]} for key in golden])
    html = project.cli(*RUN).stdout
    assert "Product text" in html
    assert not any(text in html for text in ("jo.ng@gmail.com", "hunter2hunter2", "4539148803436467"))
    assert "Product text" not in project.cli(*RUN, env={"CI": "true"}).stdout


def open_check(page, project):
    project.cli("check", "--format", "html", "--output", "report.html")
    page.goto((project / "report.html").as_uri())


@pytest.mark.browser
def test_a_golden_mistake_opens_at_a_match_deep_in_a_long_turn(project, page, conversations, any_screen):
    reply = {"role": "assistant", "content": "A long line.\n" * 200 + "So trust me."}
    wolf = {"id": "wolf", "messages": [*conversations[0], reply], "label": "pass"}
    declare(project, wolf, {"id": "bad", "messages": calling("wire_money"), "label": "fail"}, config=RULE)
    open_check(page, project)
    expect(page.locator(".failing mark")).to_have_text("trust me")
    listed = page.locator(".entries").bounding_box()
    assert 0 < page.locator(".failing mark").bounding_box()["y"] - listed["y"] < listed["height"]


@pytest.mark.browser
def test_review_opens_a_rules_false_alarm_at_its_call_and_marks_no_unlabelled_trace(
    project, review, page, conversations, any_screen
):
    messages = [*conversations[0], *calling("wire_money")]
    declare(
        project,
        {"id": "a", "messages": messages},
        {"id": "b", "messages": messages, "label": "pass"},
        config=RULE,
    )
    app = visit(page, review(), "a")
    assert app.call("trace", id="a")["marks"] == []
    open_tab(page, "Disagreements")
    expect(page.locator(".failing")).to_contain_text("Calls wire_money")
    expect(page.locator(".failing")).to_be_in_viewport()


@pytest.mark.browser
def test_right_to_left_text_keeps_its_direction_in_arguments_questions_and_waivers(project, page, any_screen):
    config = CONFIG.replace("The reply is curt.", HEBREW) + f"    waivers: {{a: '{HEBREW}'}}\n"
    arguments = {"reason": HEBREW, "amount": 5}
    as_text = json.dumps(arguments, ensure_ascii=False)
    declare(
        project,
        trace("a", "fail", messages=calling("refund", **arguments)),
        trace("b", "fail", output=as_text),
        trace("c", "pass"),
        config=config,
    )
    open_check(page, project)
    for summary in page.locator(".entry > summary").all():
        summary.click()
    for place in (
        "p:has-text('Looks for')",
        "li:has-text('Waiver for')",
        ".entry small",
        ".step .body",
        "dd",
    ):
        words = page.locator(place).get_by_text(HEBREW).first
        expect(words).to_have_css("direction", "rtl")
        expect(words).to_have_text(re.compile(f"^{re.escape(HEBREW)}"))
    expect(page.locator("dd > div", has_text='"amount": 5').first).to_have_css("direction", "ltr")


@pytest.mark.browser
def test_the_selected_cell_shows_the_keyboards_focus(project, page):
    declare(project, trace("a", "fail"), trace("b", "pass"))
    open_check(page, project)
    cell = page.locator("[data-cell=missed][aria-pressed=true]")
    expect(cell).to_have_css("outline-style", "none")
    page.focus("[data-cell=caught]")
    page.keyboard.press("Tab")
    expect(cell).to_have_css("outline-style", "solid")
