"""What the text and Markdown reports say, and that users' words stay words."""

import html

import cmarkgfm
import pytest
from playwright.sync_api import expect

from tests.direction import ARABIC, left_edge
from tests.scenarios import set_up

HOSTILE = "[bold]x[/] :smile: <img src=x> | @octocat ![a](b)"


@pytest.fixture
def report(project):
    rows = [
        {"id": HOSTILE, "human": 0, "a|b": 1, "a|b_reasoning": f"```\n::error::no\n\x1b[2J{HOSTILE}"},
        {"id": "plain", "human": 1, "a|b": 1},
        {"id": "other", "human": 1, "a|b": 1},
    ]
    project.traces("ratings.jsonl", rows)
    args = "calibrate", "ratings.jsonl", "--reference=human", "--judge=a|b", "--fail=0", "--cell=missed"
    return lambda *more: project.cli(*args, *more).stdout


def test_text_is_no_markup_and_no_command(report):
    text = report()
    assert text.count(HOSTILE) == 2
    assert "\x1b" not in text
    assert not any(line.strip().startswith("::") for line in text.splitlines())


def test_markdown_is_no_markup(report):
    page = cmarkgfm.github_flavored_markdown_to_html(report("--format=markdown"))
    assert page.count(html.escape(HOSTILE)) == 2
    assert page.count("<code>a|b</code></td>") == 2
    assert "<img" not in page


@pytest.mark.parametrize("name", ["text", "markdown"])
def test_agreement_stands_beside_a_constant_judge(report, name):
    words = report("--format", name).replace("`", "")
    assert "always pass" in words
    assert "(always 1)" in words
    assert "never gives 0" in words
    assert "positive" not in words


def test_the_report_can_go_to_a_file(report, project):
    assert report("--output=out/report.txt") == ""
    assert project.read("out/report.txt") == report()


def search_results(project, *args, query="red shoes"):
    rows = [{"query": "red shoes", "id": n, "position": n, "human": n % 3, "llm": n % 2} for n in range(6)]
    project.traces("t.jsonl", [rows[0] | {"query": query}, *rows[1:]])
    return project.cli("calibrate", "t.jsonl", "--reference=human", "--format=json", *args).json


def test_a_sample_gives_no_ranks_since_its_gaps_would_flatter_any_judge(project):
    report = search_results(project, "--judge=llm", "--sample=5")
    assert report["judges"][0]["ranks"] is None
    assert "No ranks, since nDCG needs every grade: give `--sample 6`." in report["notes"]
    assert search_results(project, "--judge=llm", "--sample=6") == search_results(project, "--judge=llm")


def test_odd_spaces_do_not_split_a_query(project):
    plain = search_results(project, "--judge=llm")
    assert search_results(project, "--judge=llm", query="red\xa0 shoes") == plain


def test_a_reference_held_against_itself_is_pointed_out(project):
    assert "Flattered" in search_results(project, "--judge=human")["notes"][0]


def first_sentence(project, times, *args, **judges):
    """Each judge's grades on six items, which the reference grades 010101, repeated `times`."""
    rows = [{"human": n % 2} | {name: grades[n] for name, grades in judges.items()} for n in range(6)]
    project.traces("t.jsonl", rows * times)
    outcome = project.cli("calibrate", "t.jsonl", "--reference=human", f"--judge={','.join(judges)}", *args)
    return outcome.stdout.splitlines()[1]


def test_the_first_sentence_names_the_better_judge_and_why(project):
    said = first_sentence(project, 20, "--fail=0", a="110111", b="010100")
    assert said.startswith("`b` is the better judge") and "0.667, against 0.333 for `a`" in said
    assert "It misses 0 failures against 40, with 20 false alarms against 0." in said
    assert "No judge" in first_sentence(project, 20, a="111111", b="101010")
    assert "did not grade the same items" in first_sentence(project, 20, a="110111", b="01010 ")


@pytest.mark.parametrize("cut", [[], ["--fail=0"]])
def test_a_lead_that_chance_could_give_is_too_close_to_call(project, cut):
    said = first_sentence(project, 2, *cut, a="110111", b="010100")
    assert said == "`b` and `a` are too close to call on these items, with separations of 0.667 and 0.333."
    said = first_sentence(project, 20, *cut, a="010111", b="110101", c="111111")
    assert said == "`a` and `b` are too close to call: they tie, with a separation of 0.667."


def test_a_sure_lead_that_is_tiny_is_too_close_to_call(project):
    project.traces("t.jsonl", [{"human": n % 2, "a": n % 2, "b": int(n % 2 or n < 16)} for n in range(2000)])
    report = project.cli("calibrate", "t.jsonl", "--reference=human", "--judge=a,b", "--format=json").json
    assert [judge["separation"] for judge in report["judges"]] == pytest.approx([1, 0.992])
    assert report["too_close_to_call"] == ["a", "b"]


def test_a_label_is_suspect_only_where_a_person_gave_the_judges_grade(project):
    def calibrate(*more):
        project.traces("t.jsonl", rows)
        return project.cli("calibrate", "t.jsonl", "--reference=x,y,z", "--judge=llm", "--scale=1-5", *more)

    rows = [{"x": 4, "y": 5, "z": 5, "llm": 1}, {"x": 2, "y": 2, "z": 2, "llm": 2}]
    text = calibrate().stdout
    assert "No person sides with the judge in its 1 disagreement" in text
    assert "suspect" not in text
    assert "[1]" not in text

    rows.append({"x": 1, "y": 5, "z": 5, "llm": 1})
    text = calibrate().stdout
    assert "In 1 of the judge's 2 disagreements there, shown in brackets" in text
    assert "2 [1]" in text
    ceiling = calibrate("--format=json").json["judges"][0]["ceiling"]
    assert (ceiling["people_split"], ceiling["person_agrees"]) == (2, 1)


def test_a_cell_is_listed_whole(project):
    project.traces("t.jsonl", [{"id": f"t{n}", "human": int(n == 0), "llm": 1} for n in range(31)])
    text = project.cli(
        "calibrate", "t.jsonl", "--reference=human", "--judge=llm", "--cell=0,1", "--cell=1,0"
    ).stdout
    assert (text.count("reference `0`, judge `1`"), "Cell `1,0` is empty." in text) == (30, True)


@pytest.fixture
def qrels(project):
    project.write("people.qrels", "q1 0 a 1\nq1 0 b 0\nq2 0 a 1\nq2 0 b 0\n")
    project.write("llm.qrels", "q1 0 a 1\nq1 0 b 0\nq2 0 a 0\nq2 0 b 1\n")
    project.write("first.run", "q1 Q0 a 1 1 first\nq2 Q0 a 1 1 first\n")
    project.write("second.run", "q1 Q0 b 1 1 second\nq2 Q0 c 1 1 second\n")
    return "calibrate", "--reference=people.qrels", "--judge=llm.qrels"


def test_an_opened_cell_of_qrels_has_their_text_unless_quote_withholds_it(project, qrels):
    project.write("queries.tsv", "q1\tred shoes\nq2\tblue hats\n")
    project.write("passages.tsv", "a\tAll about hats.\nb\tAll about socks.\n")
    args = *qrels, "--queries=queries.tsv", "--passages=passages.tsv", "--cell=0,1"
    [pair] = project.cli(*args, "--format=json").json["judges"][0]["cells"][0]["pairs"]
    assert pair["text"] == "query: blue hats\npassage: All about socks."
    set_up(project)
    shared = project.cli(*args, "--format=json", env={"CI": "true"}).stdout
    assert "socks" not in shared and "withheld" in shared


def test_several_runs_name_the_queries_that_moved_most(project, qrels):
    assert "q2 in first" in project.cli(*qrels, "--run", "first.run", "second.run").stdout


@pytest.mark.browser
def test_the_caption_and_the_table_follow_the_chosen_run(project, qrels, browser):
    project.cli(*qrels, "--run", "first.run", "second.run", "--format=html", "--output=report.html")
    page = browser.new_page()
    page.goto((project / "report.html").as_uri())
    page.hover(".dot.series-2")
    expect(page.locator(".run:visible")).to_contain_text("first scores 1.000 by the reference and 0.500")
    expect(page.locator(".run:visible td")).to_have_text(["q2", "1.000", "0.000", "-1.000"])
    page.select_option("select", "second")
    expect(page.locator(".run:visible")).to_contain_text("second scores 0.000")
    expect(page.locator(".run:visible td")).to_have_count(0)
    expect(page.locator(".scatter [role=status]")).not_to_contain_text("q2")


@pytest.mark.browser
def test_on_a_phone_a_tapped_cells_list_is_in_view_and_keeps_the_focus(project, browser):
    project.traces("t.jsonl", [{"id": f"t{n}", "a": 0, "b": n % 2, "llm": 4} for n in range(30)])
    args = "t.jsonl --reference=a,b --judge=llm --scale=0-4 --fail=0 --format=html --output=report.html"
    project.cli("calibrate", *args.split())
    page = browser.new_page(viewport={"width": 390, "height": 700}, has_touch=True)
    page.goto((project / "report.html").as_uri())
    figure = page.locator(".wide td[data-name='missed']")
    expect(figure).to_be_in_viewport(ratio=1)
    assert figure.evaluate("cell => getComputedStyle(cell, '::before').content") == '"missed"'
    assert page.evaluate(
        "[...document.querySelectorAll('.scroll:has(.data)')].every(t => t.scrollWidth <= t.clientWidth)"
    )
    page.tap("[data-cell='0,4']")
    expect(page.locator(".entry").first).to_be_in_viewport()
    page.press(".more", "Enter")
    expect(page.locator(":focus")).to_contain_text("t25")
    expect(page.locator(":focus")).to_be_in_viewport()


@pytest.mark.browser
@pytest.mark.parametrize("width", [1100, 375])
def test_right_to_left_queries_keep_their_order_and_the_keyboards_focus_shows(project, browser, width):
    rows = [{"query": ARABIC, "id": n, "position": n, "human": n % 3, "llm": n // 4} for n in range(6)]
    project.traces("t.jsonl", rows)
    args = "t.jsonl --reference=human --judge=llm --cell=0,0 --format=html --output=report.html"
    project.cli("calibrate", *args.split())
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.goto((project / "report.html").as_uri())

    selected = page.locator(".cell[aria-pressed=true]")
    for control in (selected, page.locator(".scatter .dot")):
        unfocused = control.screenshot()
        page.keyboard.press("Tab")
        control.focus()
        assert control.screenshot() != unfocused
    status = page.locator(".scatter [role=status]")
    for text in (status, page.locator(".run:visible td").first):
        assert left_edge(text, "!") < left_edge(text, ARABIC[0])
