"""`review --export` and `--merge`: labels from a rater who has only a browser."""

import pytest
from playwright.sync_api import expect

from tests.review.browsing import END, at, button, open_tab, press, saved, search, write_note
from tests.review.client import CONFIG, THREE, declare, trace
from tests.review.exporting import answer_all, exported


def open_export(page, project, heading):
    page.goto((project / "page.html").as_uri())
    at(page, heading)


def save_answers(page, project, name="Save answers"):
    with page.expect_download() as download:
        button(page, name).click()
    assert download.value.suggested_filename == "page-answers.json"
    download.value.save_as(project / "answers.json")


@pytest.mark.browser
def test_an_expert_labels_offline_goes_on_later_and_is_merged(project, page, conversations, any_screen):
    work = {"labels": {"curt": "pass"}, "notes": {"curt": "First secret"}, "judged": "fail"}
    rows = [{"id": id, "messages": conversations[at]} | work for at, id in enumerate("abc")]
    declare(project, *rows, config=THREE)
    said = project.cli("review", "--export", "page.html", "--rater", "dana").stderr
    assert "evalbot review --rater dana --merge page-answers.json" in said
    assert "First secret" not in project.read("page.html")
    requests = []
    page.context.on("request", lambda request: requests.append(request.url))

    open_export(page, project, "a")
    expect(page.locator("#rater")).to_have_text("Rating as dana")
    press(page, "p", then="b")
    page.keyboard.type("a1")
    write_note(page, "Half a thought")
    saved(page)
    later = page.context.new_page()
    page.close()
    open_export(later, project, "b")
    later.click("[data-judge=curt]")
    expect(later.locator("#note")).to_have_value("Half a thought")
    press(later, "p", then="c")
    press(later, "p", then=END)
    press(later, "u", then="c")
    search(later, "half a", then="b")
    save_answers(later, project)
    assert all(url.startswith("file:") for url in requests)
    assert len(project.read("answers.json")) < 1500

    outcome = project.cli("review", "--merge", "answers.json")
    assert "Merged 6 answers as `dana`" in outcome.stdout
    assert "Another rater labelled 1 trace otherwise: `b`" in outcome.stdout
    passed = {"curt": "pass", "curt_dana": "pass", "lies_dana": "pass", "slow_dana": "pass"}
    failed = {"labels": passed | {"curt_dana": "fail"}, "severities": {"curt_dana": "FATAL"}}
    failed["notes"] = {"curt": "First secret", "curt_dana": "Half a thought"}
    assert project.read_jsonl("golden.jsonl") == [rows[0] | {"labels": passed}, rows[1] | failed, rows[2]]
    assert "6 were there already" in project.cli("review", "--merge", "answers.json").stdout


@pytest.mark.browser
def test_saved_answers_can_be_taken_up_in_another_browser(project, page):
    declare(project, trace("a"), trace("b"))
    exported(project)
    open_export(page, project, "a")
    press(page, "p", then="b")
    save_answers(page, project)
    page.evaluate("localStorage.clear()")
    open_export(page, project, "a")
    page.set_input_files("#answers-file", project / "evalbot.yml")
    expect(page.locator("#alerts")).to_contain_text("is not a file of answers")
    page.set_input_files("#answers-file", project / "answers.json")
    at(page, "b")
    open_tab(page, "All")
    expect(page.locator("#progress")).to_contain_text("1 of 2 labelled")


def test_the_page_holds_no_verdict_and_no_label_and_each_prompt_once(project):
    messages = [{"role": "system", "content": "The long policy."}, {"role": "user", "content": "</script>"}]
    hidden = {"why": "Secret", "label_second": "fail", "note_second": "Secret", "drawn": {"by": "Secret"}}
    declare(project, *(trace(id, messages=messages, **hidden) for id in "abc"), trace("done", "pass"))
    assert len(exported(project)["traces"]) == 3
    html = project.read("page.html")
    assert html.count("The long policy.") == 1
    assert not any(text in html for text in ("Secret", "Answer done", "connect-src"))
    assert len(exported(project, "--size", 2)["traces"]) == 2


def test_merging_reports_and_leaves_what_changed_meanwhile(project):
    declare(project, *map(trace, "abcde"))
    answer_all(project, label="fail", note="Curt")
    now = [trace("a", output="Rewritten"), trace("b", "pass"), trace("d", "fail", note="Mine"), trace("e")]
    project.traces("golden.jsonl", now)
    said = project.cli("review", "--merge", "answers.json").stdout
    assert "`a` for `curt`: its text has changed" in said
    assert "`b` for `curt`: it has been labelled pass meanwhile" in said
    assert "`c` for `curt`: the trace is no longer in its file" in said
    merged = [trace("d", "fail", note="Mine\nCurt"), trace("e", "fail", note="Curt")]
    assert project.read_jsonl("golden.jsonl") == [*now[:2], *merged]


def test_an_answer_to_a_question_that_was_reworded_is_left_out(project):
    declare(project, trace("a"))
    answer_all(project, label="pass")
    project.config(CONFIG.replace("is curt", "is wrong"))
    assert "`failure` sentence has changed" in project.cli("review", "--merge", "answers.json").stdout
    assert project.read_jsonl("golden.jsonl") == [trace("a")]


def test_raw_traces_in_a_table_are_merged_under_the_rater_that_is_named(project):
    project.write("t.csv", "key,text\r\na,=1+1\r\n")
    answer_all(project, "t.csv", "--id", "key", label="fail", severity="RISKY")
    project.cli("review", "t.csv", "--id", "key", "--rater", "ben", "--merge", "answers.json")
    assert project.read("t.csv") == "key,text,label_ben,severity_ben\r\na,=1+1,fail,RISKY\r\n"


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--export", "golden.jsonl"], "would overwrite"),
        (["--export", "page.html"], "labelled every trace"),
        (["--merge", "evalbot.yml"], "not a file of answers"),
        (["--merge", "golden.jsonl"], "`evalbot_answers`"),
        (["--size", 3], "--size is for --export"),
    ],
)
def test_bad_usage_exits_2_and_writes_nothing(project, args, cause):
    declare(project, trace("a", "pass"))
    outcome = project.cli("review", *args)
    assert outcome.exit_code == 2
    assert cause in outcome.stderr
    assert project.read_jsonl("golden.jsonl") == [trace("a", "pass")]


@pytest.mark.browser
def test_a_note_that_was_being_typed_when_the_page_closed_is_saved(project, page, any_screen):
    declare(project, trace("a"), trace("b"))
    exported(project)
    open_export(page, project, "a")
    page.keyboard.press("f")
    saved(page)
    write_note(page, "Never entered")
    open_export(page, project, "b")
    press(page, "p", then=END)
    save_answers(page, project, "Save my answers")
    project.cli("review", "--merge", "answers.json")
    assert project.read_jsonl("golden.jsonl") == [
        trace("a", "fail", note="Never entered"),
        trace("b", "pass"),
    ]


@pytest.mark.browser
def test_it_works_where_the_page_has_no_storage_and_no_address(project, page, conversations):
    declare(project, *({"id": id, "messages": conversations[0]} for id in "ab"))
    turns = sum(block.get("role") is not None for block in exported(project)["blocks"])
    page.set_content(project.read("page.html"))
    at(page, "a")
    press(page, "p", then="b")
    expect(page.locator(".turn").nth(turns - 1)).to_be_visible()
    expect(page.locator("#alerts")).to_contain_text("This browser does not keep your answers")
    save_answers(page, project)
    assert "Merged 1 answer" in project.cli("review", "--merge", "answers.json").stdout


def test_a_page_stays_small_enough_to_mail_unless_a_size_is_given(project):
    declare(project, *(trace(id, output=id * 6_000_000) for id in "abc"))
    said = project.cli("review", "--export", "page.html").stderr
    assert "Wrote 2 traces" in said
    assert "1 more wait" in said
    assert "Wrote 3 traces" in project.cli("review", "--export", "page.html", "--size", 3).stderr


def test_it_says_which_judge_has_no_question_and_which_labels_do_not_count_yet(project):
    declare(project, trace("a", "pass"), config=CONFIG.replace("    failure: The reply is curt.\n", ""))
    said = project.cli("review", "--export", "page.html", "--rater", "dana").stderr
    assert "what to look for under `curt`" in said
    answer_all(project, "--rater", "dana", label="pass")
    assert "also lists `label_dana`" in project.cli("review", "--merge", "answers.json").stdout
