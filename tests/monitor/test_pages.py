"""The HTML report of a run and the dashboard, in a browser."""

import json

import pytest
from playwright.sync_api import expect

from tests.direction import ARABIC, left_edge
from tests.monitor.projects import RULE, day, keep, set_up, traffic

pytestmark = pytest.mark.browser

WIDTHS = (1100, 375)


def pages(project, browser):
    """The report and the dashboard, each at a desktop's and a phone's width."""
    page = browser.new_page(offline=True)
    for name in ("report.html", "index.html"):
        page.goto((project / name).as_uri())
        for width in WIDTHS:
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") == width
            yield page


def write_pages(project, *args, **options):
    return keep(project, "--format", "html", "--output", "report.html", *args, **options)


def test_both_pages_show_tau_benchs_slices_worst_first(project, browser, reference_data):
    set_up(project, RULE, rule={"must_not_call": "transfer_to_human_agents"}, max_rate=0.2)
    path = reference_data / "tau-bench/gpt-4o-airline.json"
    handoffs = dict.fromkeys("0123", 0)
    for row in json.loads(path.read_text()):
        calls = [call for turn in row["traj"] for call in turn.get("tool_calls") or ()]
        names = {call["function"]["name"] for call in calls}
        handoffs[str(row["trial"])] += "transfer_to_human_agents" in names
    worst_first = sorted(handoffs, key=lambda trial: -handoffs[trial])
    assert worst_first != sorted(handoffs)

    assert write_pages(project, "--by", "trial", path=path).exit_code == 1
    for page in pages(project, browser):
        expect(page.locator(".slices tbody th")).to_have_text(worst_first)
        expect(page.locator(".slices .count")).to_have_text([f"{handoffs[n]} of 50" for n in worst_first])


def test_slices_are_text_and_read_in_their_own_direction(project, browser):
    set_up(project, max_rate=0.05)
    channels = {"<b>mail</b>": traffic(3, 60, "m"), ARABIC: traffic(10, 20, "a"), "x" * 60: traffic(4, 20)}
    project.traces("live.jsonl", [row | {"channel": name} for name, rows in channels.items() for row in rows])
    write_pages(project, "--by", "channel")
    for page in pages(project, browser):
        names = page.locator(".slices tbody th")
        expect(names).to_have_text([ARABIC, "x" * 60, "<b>mail</b>"])
        for name in (names.first, page.locator(".notice code").last):
            assert left_edge(name, "!") < left_edge(name, ARABIC[0])
        bars = [bar.bounding_box()["width"] for bar in page.locator(".slices .bar").all()]
        assert bars[0] > bars[1] > bars[2]


def test_the_report_is_of_its_own_run_and_the_dashboard_of_the_latest(project, browser):
    set_up(project, max_rate=0.2)
    day(project, "2026-03-02", 50)
    project.traces("live.jsonl", traffic(10))
    assert write_pages(project, "--date", "2026-03-01").exit_code == 0
    headlines = [page.inner_text("h1").split(":")[0] for page in pages(project, browser)]
    assert headlines == ["Pass", "Pass", "Blocked on 2 Mar 2026", "Blocked on 2 Mar 2026"]


def test_the_keyboard_opens_the_table_of_runs_and_its_focus_shows(project, browser):
    set_up(project)
    day(project, "2026-03-01")
    page = browser.new_page()
    page.goto((project / "index.html").as_uri())
    page.keyboard.press("Tab")
    expect(page.locator(":focus")).to_have_text("1 run as a table")
    expect(page.locator(":focus")).to_have_css("outline-style", "solid")
    page.keyboard.press("Enter")
    expect(page.get_by_text("2026-03-01", exact=True)).to_be_visible()
