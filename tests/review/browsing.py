"""The review page in a browser, used as a person uses it."""

import re
from urllib.parse import quote_plus

from playwright.sync_api import expect

END = "That was the last one"
expect.set_options(timeout=60_000)


def at(page, heading):
    expect(page.locator("#trace h2")).to_have_text(heading)


def visit(page, app, heading):
    page.goto(app.url)
    at(page, heading)
    return app


def press(page, key, then):
    page.keyboard.press(key)
    at(page, then)


def reload_at(page, heading):
    # The address follows a move only after the trace is painted.
    expect(page).to_have_url(re.compile(re.escape(f"?trace={quote_plus(heading)}&")))
    page.reload()
    at(page, heading)


def fail_and_go_on(page, then, key="f"):
    """With one question, a fail stays on the trace, and `f` then moves on."""
    page.keyboard.press(key)
    press(page, "f", then)


def saved(page):
    expect(page.locator("#saving")).to_have_text("Saved")


def write_note(page, text, then=None):
    page.keyboard.press("n")
    page.keyboard.type(text)
    if then:
        page.keyboard.press(then)


def button(page, name):
    return page.get_by_role("button", name=re.compile(f"^{name}"))


def open_tab(page, name):
    page.locator("#tabs").get_by_role("button", name=name).click()
    expect(page.locator("#tabs [aria-current]")).to_contain_text(name)
    saved(page)


def group(page, note, mode):
    open_tab(page, "Failure modes")
    page.locator(".note-row", has_text=note).get_by_role("checkbox").check()
    page.fill("#mode-name", mode)
    page.keyboard.press("Enter")
    expect(page.locator("#mode-list .card", has_text=note).locator("h2")).to_have_text(mode)


def draft(page):
    button(page, "Draft a judge").click()
    button(page, "Create the draft").click()
    expect(page.locator("#alerts")).to_contain_text("Drafted")
    saved(page)


def hinted(page, words):
    expect(page.locator("#hint")).to_contain_text(words)


def search(page, words, then):
    page.fill("#words", words)
    press(page, "Enter", then)
