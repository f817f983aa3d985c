"""The comparison in each format."""

import json

import pytest
from playwright.sync_api import expect

from tests.compare.judged import CASCADE, CONFIG, easy, favouring_new, set_up, trace

FORMATS = ("text", "json", "markdown", "html")
TRACES = [
    *easy(),
    trace("slip", "fail", "fools:old", "<img src=x> @someone PRIVATE"),
    trace("held", "fail", "fools:new", "PRIVATE", split="test", severity="FATAL"),
    trace("held-pass", "pass", split="test"),
]


def report(project, format, *args, **options):
    return project.cli("compare", "tone", "--prompt", "new.md", "--format", format, *args, **options)


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_shows_the_flip_and_exits_alike(project, model, format):
    set_up(project, model, TRACES)
    outcome = report(project, format)
    assert outcome.exit_code == 0
    assert all(
        words in outcome.stdout for words in ("prompt=new.md", "reply-slip", "new thinks fail", "noise")
    )


@pytest.mark.parametrize("format", FORMATS)
def test_quote_none_keeps_text_from_github(project, model, format):
    set_up(project, model, TRACES, f"{CONFIG}quote: none\n")
    shown = report(
        project, format, "--apply", env={} if format == "markdown" else {"GITHUB_ACTIONS": "true"}
    ).stdout
    assert "slip" in shown and "held" in shown
    assert "PRIVATE" not in shown and "thinks" not in shown


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_a_cascade_shows_its_sweep(project, model, format):
    set_up(project, model, easy(), CASCADE)
    assert "0.9 (current)" in project.cli("compare", "tone", "--format", format).stdout


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_six_variants_fit_the_first_screen_under_the_recommendation(project, model, format):
    set_up(project, model, TRACES)
    lines = report(project, format, "--prompt", "third.md", "--model", "small").stdout.strip().splitlines()
    assert "Recommended for" in lines[0]
    assert "third.md model=small" in " ".join(lines[:20])
    assert len(lines) < 50


@pytest.mark.browser
def test_a_flip_opens_onto_its_trace_as_text(project, model, browser):
    set_up(project, model, TRACES)
    # In a process of its own, since Playwright holds this one's event loop.
    project.process("compare", "tone", "--prompt", "new.md", "--format", "html", "--output", "report.html")
    page = browser.new_page()
    page.goto((project / "report.html").as_uri())
    page.click('[data-cell="fixed"]')
    page.click(".entry summary")
    expect(page.locator(".entry")).to_contain_text("<img src=x>", use_inner_text=True)
    expect(page.locator(".entry")).to_contain_text("old thinks pass", use_inner_text=True)
    assert page.locator("img").count() == 0


@pytest.mark.parametrize("format", ["text", "html"])
def test_without_an_answer_there_are_no_figures(project, model, format):
    set_up(project, model, easy())
    for outcome in (
        project.cli("compare", "tone", "--format", format, "--dry-run"),
        project.cli("compare", "tone", "--format", format, env={"OPENAI_API_KEY": None}),
    ):
        assert (outcome.exit_code, "qualifies" in outcome.stdout) == (3, False)


def test_after_applying_every_test_trace_is_listed_by_id_and_a_block_comes_first(project, model):
    slip = trace("slip", "fail", "fools:new", split="test", severity="FATAL")
    set_up(project, model, [*favouring_new(), *easy(1, "test"), slip])
    page = project.cli("compare", "tone", "--prompt", "new.md", "--apply", "--format", "html").stdout
    assert page.index("the gate is <code>blocked") < page.index("qualifies")
    assert ('"test-pass0"' in page, "reply-test-pass0" in page) == (True, False)


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_the_winner_comes_first_although_another_ranks_higher(project, model, format):
    set_up(project, model, [*easy(), trace("slip", "fail", "fools:small")])
    shown = project.cli("compare", "tone", "--model", "small", "--format", format).stdout
    table = shown.partition("qualifies")[2]
    assert table.index("model=small") < table.index("chosen") < table.index("current")


def test_it_shows_the_sentences_and_the_model_that_differ(project, model):
    set_up(project, model, easy())
    project.write(
        "old.md", "Rubric old: be fair. Read it all. Think. Fail what is rude. Be brief. Go on. End."
    )
    project.write("new.md", project.read("old.md").replace("rude", "curt"))
    lines = [line.strip() for line in report(project, "text", "--model", "small").stdout.splitlines()]
    start = lines.index("`prompt=new.md` changes the rubric:")
    assert lines[start + 1 : start + 5] == [
        "Think.",
        "-Fail what is rude.",
        "+Fail what is curt.",
        "Be brief.",
    ]
    assert lines[start - 1] == "`model=small` asks `small` in place of `large`."


def test_it_shows_how_a_saved_run_and_a_minimum_differ(project, model):
    set_up(project, model, easy(), CASCADE)
    project.cli("compare", "tone", "--format", "json", "--output", "before.json")
    project.write("old.md", project.read("new.md"))
    shown = project.cli("compare", "tone", "--against", "before.json", "--min-confidence", 0.6).stdout
    assert "+Rubric old: fail what is rude." in shown
    assert "`min_confidence=0.6` escalates below a confidence of 0.6, and not 0.9." in shown


def test_a_run_saved_without_its_rubric_is_still_ranked(project, model):
    set_up(project, model, easy())
    saved = project.cli("compare", "tone", "--format", "json").json
    del saved["variants"][0]["setup"]
    project.write("before.json", json.dumps(saved))
    outcome = project.cli("compare", "tone", "--against", "before.json")
    assert (outcome.exit_code, "saved by an earlier version" in outcome.stdout) == (0, True)


@pytest.mark.parametrize("format", FORMATS)
def test_a_rubric_that_quotes_a_test_trace_is_not_shown(project, model, format):
    quoted = trace("q", "fail", "Go and read the manual yourself", split="test")
    set_up(project, model, [*easy(), quoted])
    project.write("new.md", f"Rubric new: fail replies like this: {quoted['output']}")
    assert "read the manual" not in report(project, format).stdout


def test_the_table_counts_what_each_variant_fixes_and_breaks(project, model):
    slips = [
        trace(f"slip{n}", "fail", mark) for n, mark in enumerate(["fools:old", "fools:new", "fools:new"])
    ]
    set_up(project, model, [*easy(), *slips])
    lines = report(project, "text").stdout.splitlines()
    assert next(line for line in lines if line.startswith("prompt=new.md")).split()[-2:] == ["1", "2"]
