"""The HTML reports share their look, and these tests' browser, with the review page."""

import json

import pytest
from playwright.sync_api import expect

from tests.review.client import CONFIG, declare, trace

MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!--"


def open_report(page, project, *args):
    outcome = project.cli(*args, "--format", "html", "--output", "report.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((project / "report.html").as_uri())
    assert requests == [page.url]
    return outcome


def test_the_format_keeps_the_exit_code_and_holds_the_test_split_out(project):
    declare(project, trace("held", "fail", split="test"), trace("shown", "fail"), trace("right", "pass"))
    outcome = project.cli("check", "--format", "html")
    assert outcome.exit_code == 1
    assert all(text in outcome.stdout for text in ("missed 2 of 2", "Reason shown", "Reason right", '"held"'))
    assert "Answer held" not in outcome.stdout
    assert "Answer held" in project.cli("check", "--format", "html", "--show-test").stdout


def test_in_github_actions_quote_applies(project):
    declare(project, trace("a", "fail"), trace("b", "pass"), config=f"quote: none\n{CONFIG}")
    html = project.cli("check", "--format", "html", env={"GITHUB_ACTIONS": "true"}).stdout
    assert "missed 1 of 1" in html
    assert not any(text in html for text in ("Answer a", "Reason a", "Answer b", "Reason b"))


@pytest.mark.browser
def test_every_cell_lists_its_traces_with_search(project, page):
    cleared = (trace(f"ok-{n}", "pass") for n in range(10_000))
    declare(project, trace(MARKUP, "fail", why=MARKUP, output=MARKUP), trace("got", "fail", "fail"), *cleared)
    open_report(page, project, "check")
    expect(page.locator(".entry-id")).to_have_text([MARKUP])
    page.click(".entry summary")
    expect(page.locator(".entry dd").first).to_have_text(MARKUP)
    assert page.locator("img").count() == 0
    page.click("[data-cell=caught]")
    expect(page.locator(".entry-id")).to_have_text(["got"])
    page.click("[data-cell=cleared]")
    page.click(".more")
    expect(page.locator(".entry")).to_have_count(50)
    expect(page.locator(".entry").nth(25)).to_be_in_viewport()
    page.fill("[type=search]", "REASON ok-9999")
    expect(page.locator(".entry-id")).to_have_text(["ok-9999"])


@pytest.mark.browser
def test_it_opens_at_the_cell_that_blocks(project, page):
    rows = [
        trace("slip", "fail"),
        trace("got", "fail", "fail"),
        trace("ok", "pass"),
        trace("wolf", "pass", "fail"),
    ]
    declare(project, *rows, config=CONFIG + "    budget: {missed: 1}\n")
    open_report(page, project, "check")
    expect(page.locator(".entry-id")).to_have_text(["wolf"])


@pytest.mark.browser
def test_a_search_covers_every_cell_and_marks_its_hits(project, page):
    call = {"id": "1", "function": {"name": "book", "arguments": json.dumps({"to": "München"})}}
    booked = trace("call", "pass", messages=[{"role": "assistant", "tool_calls": [call]}])
    declare(project, trace("slip", "fail", output="To München"), trace("other", "fail", "fail"), booked)
    open_report(page, project, "check")
    page.fill("[type=search]", "MÜNCHEN")
    expect(page.locator(".entry-id")).to_have_text(["slip", "call"])
    expect(page.locator(".preview mark")).to_have_text(["München", "München"])
    for listed in (["call"], ["slip", "call"]):
        page.click("[data-cell=cleared]")
        expect(page.locator(".entry-id")).to_have_text(listed)


@pytest.mark.browser
def test_each_line_reads_in_its_own_direction_and_only_embedded_images_show(project, page):
    dot = "data:image/gif;base64,R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"
    parts = [
        {"type": "image_url", "image_url": {"url": url}} for url in (dot, "https://example.invalid/a.png")
    ]
    text = "iPhone שלי לא עובד, מה לעשות?\nHe said שלום and left."
    rows = [
        trace("a", "fail", output=text, messages=[{"role": "user", "content": parts}]),
        trace("b", "pass"),
    ]
    declare(project, *rows)
    open_report(page, project, "check")
    page.click(".entry summary")
    expect(page.locator(".text div", has_text="iPhone")).to_have_css("direction", "rtl")
    expect(page.locator(".text div", has_text="He said")).to_have_css("direction", "ltr")
    expect(page.locator("img")).to_have_js_property("naturalWidth", 1)
    expect(page.locator(".entry")).to_contain_text("[image, not shown: https://example.invalid/a.png]")


@pytest.mark.browser
def test_on_a_phone_a_tap_shows_the_list_and_more_keeps_the_focus(project, page):
    page.set_viewport_size({"width": 390, "height": 600})
    declare(project, trace("slip", "fail"), *(trace(f"ok-{n}", "pass") for n in range(30)))
    open_report(page, project, "check")
    page.click("[data-cell=cleared]")
    expect(page.locator(".entry").first).to_be_in_viewport()
    page.press(".more", "Enter")
    expect(page.locator(".entry summary").nth(25)).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator(".entry summary").nth(26)).to_be_focused()
    expect(page.locator(".entry summary").nth(26)).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_judges_that_share_a_trace_store_it_once_and_count_it_once(project):
    judge = {"severity": "RISKY", "golden": "golden.jsonl", "verdict": {"field": "judged"}}
    project.config({"judges": dict.fromkeys("abcd", judge)})
    project.traces(
        "golden.jsonl",
        [{"id": v, "output": f"Golden {v}", "label": v, "judged": v} for v in ("pass", "fail")],
    )
    project.traces(
        "outputs.jsonl", [{"id": f"p{n}", "output": f"Live {n}", "judged": "fail"} for n in range(4)]
    )
    html = project.cli("run", "--traces", "outputs.jsonl", "--format", "html").stdout
    assert (html.count("Golden pass"), html.count("Live 0")) == (1, 1)
    assert "<b>4</b> of 4 traces failed" in html


@pytest.mark.browser
def test_it_shows_the_base_goalposts_waivers_errors_and_product(project, page):
    steady = [trace("got", "fail", "fail"), trace("fine", "pass")]
    declare(project, *steady, trace("slips", "fail", "fail"), trace("gone", "fail"))
    project.commit()
    project.branch("change")
    waived = CONFIG + "    waivers: {slips: Policy unclear}\n"
    declare(project, *steady, trace("slips", "fail"), trace("mute", "pass", ""), config=waived)
    project.traces("outputs.jsonl", [trace("live", judged="fail")])
    open_report(page, project, "run", "--base", "main", "--traces", "outputs.jsonl")
    for text in ("What to do", "Goalposts moved", "Policy unclear", "2 → 1"):
        expect(page.locator("main")).to_contain_text(text)
    expect(page.locator("[data-section*=product] .entry")).to_contain_text("Reason live")
    for cell, id in {"broken": "slips", "removed": "gone", "errors": "mute"}.items():
        page.click(f"[data-section=curt] [data-cell={cell}]")
        expect(page.locator("[data-section=curt] .entry-id")).to_have_text([id])


@pytest.mark.browser
def test_a_heat_map_cell_lists_its_pairs_and_explanations(project, page):
    grades = [("a", 0, 2, MARKUP), ("b", 0, 0, "Off topic"), ("c", 2, 2, "Exact")]
    project.traces(
        "t.jsonl", [dict(zip(("id", "person", "llm", "llm_explanation"), g, strict=True)) for g in grades]
    )
    open_report(
        page, project, "calibrate", "t.jsonl", "--reference", "person", "--judge", "llm", "--scale", "0-2"
    )
    page.click("[data-cell='0,2']")
    expect(page.locator(".entry-id")).to_have_text(["a"])
    expect(page.locator(".preview")).to_have_text(MARKUP)


@pytest.mark.browser
def test_the_scatter_plot_has_a_dot_for_each_query_of_the_chosen_run(project, page):
    project.write("people.qrels", "q1 0 a 1\nq1 0 b 0\nq2 0 a 1\nq2 0 b 0\n")
    project.write("llm.qrels", "q1 0 a 1\nq1 0 b 0\nq2 0 a 0\nq2 0 b 1\n")
    for run, document in (("first", "a"), ("second", "b")):
        project.write(f"{run}.run", f"q1 Q0 {document} 1 1 {run}\nq2 Q0 {document} 1 1 {run}\n")
    sides = ["--reference", "people.qrels", "--judge", "llm.qrels"]
    open_report(page, project, "calibrate", *sides, "--run", "first.run", "second.run")
    for run, moved in (("first", "reference 1, judge 0"), ("second", "reference 0, judge 1")):
        page.select_option("select", run)
        expect(page.locator(".dot")).to_have_count(2)
        page.hover(".dot.series-2")
        # The name is isolated, so that right-to-left text cannot reorder the figures.
        expect(page.locator(".scatter [role=status]")).to_have_text(f"\u2068q2\u2069: {moved}")
