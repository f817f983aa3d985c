import json
import os
import pty
import re
from contextlib import suppress
from html.parser import HTMLParser
from xml.etree import ElementTree

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests.scenarios import golden, judge, report, set_up, trace
from tests.standins.model import verdict

FORMATS = ["text", "json", "markdown", "junit", "html"]
PIECES = [
    "`",
    "``",
    "```",
    "~~~",
    "|",
    "\\",
    "\n",
    "\r",
    "\n\n",
    " ",
    "@someone",
    "#12",
    "<img src=x>",
    "</details>",
]
PIECES += [
    "![a](http://127.0.0.1/a.png)",
    "http://127.0.0.1",
    "www.example.com",
    "<!--",
    "*",
    "# ",
    "&lt;",
    "\x1b[2J",
]
PIECES += ["::error::x", "##[error]x", "a@example.com", "\u2028", "$x$", "\x00"]
HOSTILE = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map(
    lambda pieces: "x" + "".join(pieces) + "y"
)


class Rendered(HTMLParser):
    """A comment as GitHub would show it: its elements, and the text that it scans for mentions."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.live_text, self._in_code = [], "", 0
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, options=Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attributes):
        self._in_code += tag == "code"
        self.tags += [] if tag == "code" else [tag]

    def handle_endtag(self, tag):
        self._in_code -= tag == "code"

    def handle_data(self, data):
        self.live_text += "" if self._in_code else data


def with_text(project, text):
    rows = [
        *golden(),
        trace(text, "fail", "pass", output=text, why=text),
        trace("w", "pass", "fail", **{text: text}),
    ]
    keys = {
        "verdict": {"field": "tool", "reasoning": "why"},
        "failure": text,
        "waivers": {"w": text, f"{text}2": text},
    }
    project.traces("golden.jsonl", rows)
    project.config(json.dumps({"judges": {"tone": judge(None, **keys)}}))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], phases=[Phase.generate])
@given(HOSTILE)
def test_users_text_stays_text(project, text):
    with_text(project, "plain")
    expected = Rendered(project.cli("check", "--format", "markdown").stdout)
    with_text(project, text)
    rendered = Rendered(project.cli("check", "--format", "markdown").stdout)
    assert rendered.tags == expected.tags
    assert not re.search(r"@\w|#\d", rendered.live_text)
    for report_format in ("text", "json", "markdown", "junit"):
        log = project.cli("check", "--format", report_format, env={"GITHUB_ACTIONS": "true"}).stdout
        assert not re.search(r"(^|[\r\n])\s*::|##\[|\x1b", log)
    ElementTree.fromstring(log)


@pytest.mark.parametrize("report_format", FORMATS)
@pytest.mark.parametrize(
    ("rows", "code"), [(golden(), 0), (golden(missed=1), 1), ([*golden(), trace("x", "fail", tool="")], 3)]
)
def test_the_format_never_changes_the_exit_code(project, report_format, rows, code):
    set_up(project, rows, "verdict")
    outcome = project.cli("check", "--format", report_format, "--output", "out/report")
    assert (outcome.exit_code, outcome.stdout) == (code, "")
    assert "tone" in project.read("out/report")
    if report_format == "junit":
        totals = ElementTree.fromstring(project.read("out/report")).attrib
        assert (totals["failures"], totals["errors"]) == {0: ("0", "0"), 1: ("1", "0"), 3: ("0", "1")}[code]


def test_the_comment_leads_with_the_verdict_and_lists_fatal_first(project):
    set_up(
        project,
        [*golden(false_alarms=1, missed=1), trace("grave", "fail", "pass", severity="FATAL")],
        "verdict",
    )
    comment = project.cli("check", "--format", "markdown").stdout
    assert comment.startswith("### ⛔ Blocked: `tone` made 1 FATAL mistake\n")
    assert comment.index("`grave`") < comment.index("`missed-0`") < comment.index("`alarm-0`")
    assert "(golden.jsonl#L11)" in comment
    assert "Agreement 73%; a judge that always passes scores 45%." in comment


def test_a_pass_claims_nothing_about_the_product(project):
    set_up(project, kind="verdict")
    assert "product outputs not judged" in project.cli("check", "--format", "markdown").stdout.splitlines()[0]


def test_the_verdict_and_every_matrix_survive_the_size_limit(project):
    project.traces("golden.jsonl", [row | {"input": "long\n" * 400} for row in golden(missed=100)])
    judges = {f"judge-{n}": judge("verdict", budget={"missed": 100 if n < 19 else 7}) for n in range(20)}
    project.config({"judges": judges})
    comment = project.cli("check", "--format", "markdown").stdout
    assert len(comment) < 65_000
    assert comment.count("100 disagreements") == 20
    assert comment.count("**label says fail**") >= 20
    assert comment.count("<details") == comment.count("</details>")
    assert re.findall(r"judge-\d+", comment)[2] == "judge-19"


@pytest.mark.parametrize("report_format", FORMATS)
def test_quote_none_keeps_golden_text_from_github(project, model, report_format):
    model.reply = lambda request: verdict("pass", "Private reasoning")
    set_up(project, [row | {"input": "Private question"} for row in golden()], top={"quote": "none"})
    assert "Private reasoning" in str(report(project, "run"))
    shown = project.cli("check", "--format", report_format, env={"GITHUB_ACTIONS": "true"}).stdout
    assert "caught-0" in shown
    assert "Private" not in shown


def test_a_terminal_gets_a_progress_bar_and_the_report_counts_calls_and_cost(project, model):
    set_up(project, top={"prices": {"judge-1": {"input": 1e6, "output": 0}}})
    ours, theirs = pty.openpty()
    process = project.spawn("run", "--format", "json", stderr=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    # A terminal that nobody reads fills up, and then holds the process up. Its end is an OSError.
    drawn = b""
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        for piece in iter(lambda: terminal.read(4096), b""):
            drawn += piece
    assert b"Judging" in drawn
    usage = json.loads(process.communicate()[0])["usage"]
    assert usage["calls"] == 8
    assert usage["cost"] == usage["prompt_tokens"] == sum(len(r.text) // 4 + 1 for r in model.requests)


def test_agreement_reads_100_only_with_no_mistake(project):
    set_up(project, golden(missed=1, cleared=400), kind="verdict")
    assert "Agreement 99.8%" in project.cli("check").stdout


def test_a_reader_that_stops_early_does_not_change_the_exit_code(project):
    set_up(project, kind="verdict")
    process = project.spawn("check")
    process.stdout.close()
    assert (process.wait(60), process.stderr.read()) == (0, "")
