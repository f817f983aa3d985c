"""The comparison in each format."""

import pytest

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
def test_six_variants_take_one_screen_that_starts_with_the_recommendation(project, model, format):
    set_up(project, model, TRACES)
    lines = report(project, format, "--prompt", "third.md", "--model", "small").stdout.strip().splitlines()
    assert ("Recommended for" in lines[0], len(lines) < 35) == (True, True)


@pytest.mark.browser
def test_a_flip_opens_onto_its_trace_as_text(project, model, browser):
    set_up(project, model, TRACES)
    # In a process of its own, since Playwright holds this one's event loop.
    project.process("compare", "tone", "--prompt", "new.md", "--format", "html", "--output", "report.html")
    page = browser.new_page()
    page.goto((project / "report.html").as_uri())
    page.click('[data-cell="fixed"]')
    page.click(".entry summary")
    assert "<img src=x>" in page.inner_text(".entry")
    assert "old thinks pass" in page.inner_text(".entry")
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
