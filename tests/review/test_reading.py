"""How the page shows a trace: search, Markdown, direction, focus and a small screen."""

import json

import pytest
from playwright.sync_api import expect

from tests.review.browsing import at, button, open_tab, search, visit
from tests.review.client import CONFIG, THREE, declare, trace
from tests.review.conftest import SCREENS

pytestmark = pytest.mark.browser

HEBREW = "iPhone שלי לא עובד, מה לעשות?"


def test_search_scrolls_to_a_match_in_a_turn_a_tools_name_or_a_note(
    project, review, page, conversations, any_screen
):
    call = {"role": "assistant", "tool_calls": [{"function": {"name": "wire_money", "arguments": "{}"}}]}
    ending = {"role": "assistant", "content": "It was **very** late."}
    declare(
        project,
        {"id": "a", "messages": [*conversations[0], ending]},
        {"id": "b", "messages": [*conversations[0], call]},
        {"id": "c", "messages": conversations[0], "label": "fail", "note": "Promised a voucher"},
        {"id": "d", "messages": conversations[0], "note_second": "Promised a voucher"},
    )
    visit(page, review(), "a")
    for words, id in {"wire_money": "b", "very** late": "a", "a voucher": "c"}.items():
        search(page, words, then=id)
        expect(page.locator("#trace mark")).to_have_text(words)
        expect(page.locator("#trace mark")).to_be_in_viewport()
        expect(page.locator("#trace .row small")).to_contain_text("1 of 1")


def test_markdown_is_formatted_and_can_be_read_raw(project, review, page):
    reply = "**Total:** $5\n\n1. One\n7. Seven\n\n|k|\n|-|\n|v|\n\n"
    reply += "[a](https://example.invalid) ![b](x.png) <i>c</i>"
    declare(project, trace("a", output=reply))
    visit(page, review(), "a")
    expect(page.locator(".said strong")).to_have_text("Total:")
    expect(page.locator(".said li").last).to_have_attribute("value", "7")
    expect(page.locator(".said td")).to_have_text("v")
    expect(page.locator(".said").last).to_contain_text("[a](https://example.invalid) ![b](x.png) <i>c</i>")
    assert page.locator(".said :is(a, img, i)").count() == 0
    page.keyboard.press("r")
    expect(page.locator(".said").last).to_have_text(reply)


def test_right_to_left_text_keeps_its_direction_in_arguments_and_questions(project, review, page):
    arguments = json.dumps({"reason": HEBREW, "amount": 5, "more": "x" * 300})
    messages = [
        {"role": "assistant", "tool_calls": [{"function": {"name": "refund", "arguments": arguments}}]}
    ]
    declare(project, trace("a", messages=messages), config=CONFIG.replace("The reply is curt.", HEBREW))
    visit(page, review(), "a")
    for place in ("#question", ".glimpse", ".step .body"):
        expect(page.locator(place).get_by_text(HEBREW)).to_have_css("direction", "rtl")
    # The name that follows stays to the right of the Hebrew value.
    value, name = (page.locator(".glimpse").get_by_text(text).bounding_box() for text in (HEBREW, "amount"))
    assert value["x"] + value["width"] <= name["x"]


def test_keyboard_focus_shows_and_stays_on_a_tile_that_is_redrawn(project, review, page):
    declare(project, trace("a"), config=THREE)
    visit(page, review(), "a")
    page.focus("[data-judge=curt]")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    tile = page.locator("[data-judge=lies][aria-current]")
    expect(tile).to_be_focused()
    expect(tile).to_have_css("outline-style", "solid")


def test_a_phone_shows_the_conversation_on_a_disagreements_first_screen(project, review, page, conversations):
    labels = dict.fromkeys(("curt", "lies", "slow"), "pass")
    rows = [
        {"id": id, "messages": conversations[0], "judged": "fail", "why": "Because. " * 60} for id in "ab"
    ]
    config = THREE.replace("verdict: judged", "verdict: {field: judged, reasoning: why}")
    declare(project, rows[0] | {"labels": labels}, rows[1], config=config)
    page.set_viewport_size(SCREENS["phone"])
    visit(page, review(), "b")
    open_tab(page, "Disagreements")
    at(page, "a")
    expect(button(page, "The judge is wrong")).to_be_in_viewport()
    first_turn = page.locator(".turn").first.bounding_box()
    assert first_turn["y"] + first_turn["height"] <= page.locator("#controls").bounding_box()["y"]
    assert page.evaluate("document.documentElement.scrollWidth") == SCREENS["phone"]["width"]
