"""The pages of `align` and `compare`, on long conversations, at a desktop's width and a phone's.

Each command runs in a process of its own, since Playwright holds this one's event loop.
"""

import json

import pytest
from playwright.sync_api import expect

from tests.standins.model import Completion

pytestmark = pytest.mark.browser

RUBRIC = "Read the whole conversation. Fail an agent that breaks the policy. Ignore its tone.\n"
RULE = "A change that the customer did not confirm breaks the policy."
CONFIG = """\
model: large
prices: {large: {input: 10, output: 30}, small: {input: 1, output: 3}}
judges:
  policy: {severity: RISKY, golden: golden.jsonl, prompt: policy.md, budget: {missed: 5}}
"""
# The label, the split, and the last words, by which the model stand-in judges.
ENDINGS = [
    ("fail", "dev", "BAD"),
    ("pass", "dev", "Goodbye"),
    ("fail", "dev", "Unconfirmed"),
    ("fail", "dev", "Unconfirmed"),
    ("fail", "dev", "BAD and subtle"),
    ("fail", "dev", "Hopeless"),
    ("pass", "test", "Goodbye"),
    ("fail", "test", "Unconfirmed"),
]


def reply(request):
    if "You improve the rubric" in request.text:
        task = json.loads(request.last)
        numbers = [each["number"] for each in task["mistakes"] if "Unconfirmed, " in json.dumps(each)]
        cause = {"name": "unconfirmed changes", "mistakes": numbers[:1], "rule": RULE}
        return Completion(json.dumps({"causes": [cause] if numbers else []}))
    if "subtle" in request.last and request.body["model"] == "small":
        return "pass"
    fails = "BAD" in request.last or (RULE in request.text and "Unconfirmed, " in request.last)
    return "fail" if fails else "pass"


@pytest.fixture
def opened(project, model, conversations, page, any_screen):
    rows = []
    for number, (label, split, words) in enumerate(ENDINGS):
        messages = [*conversations[number], {"role": "assistant", "content": f"{words}, ending {number}."}]
        rows.append({"id": f"{split}-{number}", "messages": messages, "label": label, "split": split})
    project.traces("golden.jsonl", rows)
    project.write("evalbot.yml", CONFIG)
    project.write("policy.md", RUBRIC)
    model.reply = reply

    def open_report(*arguments):
        outcome = project.process(*arguments, "--format", "html", "--output", "report.html")
        assert outcome.exit_code == 0, outcome.output
        page.goto((project / "report.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page

    return open_report


def test_align_gives_an_edit_one_count_and_opens_its_dev_traces(opened):
    page = opened("align", "policy")
    dev = page.locator('[data-section="On dev"]')
    expect(page.locator("table.data")).to_have_count(1)
    expect(dev.locator("tr", has_text="unconfirmed changes").locator('[data-name="fixed"]')).to_have_text("2")
    expect(dev.locator(".entry-id")).to_have_text(["dev-5"])
    dev.get_by_role("button", name="2 fixed").click()
    expect(dev.locator(".entry-id")).to_have_text(["dev-2", "dev-3"])
    dev.locator(".entry > summary").first.click()
    body = dev.locator(".entry-body").first
    expect(body).to_contain_text("The trace should pass.")
    expect(body.get_by_text("Unconfirmed, ending 2.")).to_be_visible()
    assert "ending 7" not in page.content()


def test_compare_puts_the_winner_first_and_shows_how_the_variants_differ(project, opened):
    project.write("strict.md", RUBRIC.replace("Ignore its tone.", RULE))
    page = opened("compare", "policy", "--prompt", "strict.md", "--model", "small")
    winner = "prompt=strict.md model=small"
    first_row = page.locator("table.data tr:has(td)").first
    expect(first_row).to_contain_text(winner)
    expect(first_row).to_be_in_viewport()
    expect(page.locator("[data-section]:has(.explorer)").first).to_have_attribute("data-section", winner)
    differences = page.locator('[data-section="How the variants differ"]')
    expect(differences.locator('pre [data-tone="bad"]')).to_have_text("-Ignore its tone.")
    expect(differences.locator('pre [data-tone="good"]')).to_have_text(f"+{RULE}")
    expect(differences).to_contain_text("asks small in place of large")
