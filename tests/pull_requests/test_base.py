import pytest

from tests.scenarios import RECORD, RUBRIC, asked, golden, judge, report, set_up, trace
from tests.standins.model import api_error, verdict

BASE = ("--base", "main")


def start(project, rows=None, **keys):
    set_up(project, rows, **keys)
    project.cli("run")
    project.commit()
    project.branch("change")


def test_changed_verdicts_stand_apart_from_changed_labels_and_traces(project, model):
    budget = {"missed": 2, "false_alarms": 2}
    start(project, golden(missed=1), budget=budget)
    rows = [row for row in golden(missed=1) if row["id"] != "cleared-3"] + [trace("new", "pass")]
    rows[1]["label"] = "pass"
    set_up(project, rows, budget=budget)
    project.write("tone.md", RUBRIC + "Reworded.")
    fails = ("caught-1", "caught-2", "caught-3", "missed-0")
    model.reply = lambda r: verdict("fail" if any(id in r.last for id in fails) else "pass", "New reasoning")
    base = report(project, "run", *BASE)["judges"][0]["base"]
    groups = {name: [shift["id"] for shift in base[name]] for name in ("broken", "fixed", "relabelled")}
    assert groups == {"broken": ["caught-0"], "fixed": ["missed-0"], "relabelled": ["caught-1"]}
    assert (base["added"], base["removed"]) == (["new"], ["cleared-3"])
    comment = project.cli("check", *BASE, "--format", "markdown").stdout
    assert "0 → 1 false alarm" in comment
    assert "reasoning: New reasoning\nreasoning before: The trace should fail." in comment
    assert comment.index("trace newly broken") < comment.index("other disagreement")


def test_no_config_on_the_base_is_a_first_run(project):
    project.write(".github/other.yml", "on: push\n")
    project.commit()
    (project / ".github/other.yml").unlink()
    set_up(project, kind="verdict")
    result = report(project, "check", *BASE)
    assert (result["status"], result["base"]["first_run"], result["goalposts"]["changes"]) == (
        "pass",
        True,
        [],
    )


@pytest.mark.parametrize("ref", ["nope", "--output=x", ""])
def test_a_base_that_cannot_be_read_is_undecided(project, ref):
    start(project, kind="verdict")
    assert report(project, "check", f"--base={ref}")["status"] == "undecided"


def test_the_change_that_mends_a_broken_base_can_be_accepted(project):
    start(project, golden() * 2, kind="verdict")
    set_up(project, kind="verdict")
    result = report(project, "check", *BASE)
    assert (result["status"], "Duplicate id" in result["base"]["unreadable"]) == ("undecided", True)
    accept = ("--accept", result["goalposts"]["code"])
    assert report(project, "check", *BASE, *accept)["status"] == "pass"
    set_up(project, kind="verdict", budget={"missed": 1})
    assert report(project, "check", *BASE, *accept)["status"] == "undecided"


def test_what_landed_on_the_base_since_is_not_held_against_the_branch(project):
    start(project, golden(missed=1), kind="verdict", budget={"missed": 1})
    project.commit()
    project.switch("main")
    set_up(project, kind="verdict")
    project.commit()
    project.switch("change")
    assert report(project, "check", *BASE)["goalposts"]["changes"] == []


@pytest.mark.parametrize("pattern", ["linked/**/*.jsonl", "*/**/*.jsonl"])
def test_globs_links_and_subfolders_read_the_same_from_git(project, pattern):
    project.traces("data/a.jsonl", golden(cleared=0, missed=1))
    project.traces("data/deep/b.jsonl", golden(caught=0))
    project.traces("data/.hidden.jsonl", golden())
    project.config({"judges": {"tone": judge("verdict", golden=pattern)}}, "evals/evalbot.yml")
    (project / "evals/linked").symlink_to("../data")
    project.commit()
    tone = report(project, "check", "--config", "evals/evalbot.yml", *BASE)["judges"][0]
    assert tone["inherited"]
    assert tone["base"]["matrix"] == {"caught": 4, "missed": 1, "false_alarms": 0, "cleared": 4}


def test_an_inherited_stale_judge_is_undecided_until_it_is_asked(project, model):
    set_up(project)
    project.commit()
    result = report(project, "check", *BASE)
    assert (result["status"], result["judges"][0]["inherited"]) == ("undecided", True)
    assert report(project, "check", *BASE, "--accept", result["missing"]["code"])["status"] == "pass"
    assert (report(project, "run", *BASE)["status"], len(model.requests)) == ("pass", 8)


@pytest.mark.parametrize(("severity", "status"), [("RISKY", "pass"), ("FATAL", "blocked")])
def test_an_inherited_judge_blocks_only_for_a_fatal(project, severity, status):
    start(project, golden(missed=1), kind="verdict", severity=severity)
    assert report(project, "check", *BASE)["status"] == status


@pytest.mark.parametrize(
    ("file", "text"), [("helper.py", "PREFIX = 'x'"), ("word.txt", "NEVER"), ("other.py", "")]
)
def test_a_python_judge_is_inherited_only_while_all_that_it_reads_is_unchanged(project, file, text):
    project.write("helper.py", "PREFIX = ''")
    project.write("word.txt", "BAD")
    project.write(
        "checks.py",
        "from pathlib import Path\nimport helper\n"
        "WORD = helper.PREFIX + Path(__file__).with_name('word.txt').read_text()\n"
        "def judge(trace): return 'fail' if WORD in trace['output'] else 'pass'\n",
    )
    start(project, golden(missed=1), kind=None, python="checks:judge")
    project.write(file, text)
    assert report(project, "check", *BASE)["status"] == ("pass" if file == "other.py" else "blocked")


def test_verdicts_that_an_earlier_step_fills_in_need_not_be_on_the_base(project):
    rows = golden(missed=1)
    start(project, [{k: v for k, v in row.items() if k != "tool"} for row in rows], kind="verdict")
    set_up(project, [row | {"tool": row["label"]} for row in rows], kind="verdict")
    assert report(project, "check", *BASE)["status"] == "pass"
    assert "→" not in project.cli("check", *BASE, "--format", "markdown").stdout
    set_up(project, golden(), kind="verdict")
    assert report(project, "check", *BASE)["status"] == "blocked"


def test_a_stale_judge_does_not_look_fixed(project, model):
    start(project, golden(missed=1), budget={"missed": 1})
    project.write("tone.md", RUBRIC + "Reworded.")
    assert "→" not in project.cli("check", *BASE, "--format", "markdown").stdout


class TestVerification:
    VERIFY = ("run", *BASE, "--verify", "changed")

    @pytest.fixture(autouse=True)
    def forged(self, project, model):
        """The author added a trace that the judge misses, and edited its verdict."""
        start(project)
        set_up(project, [*golden(), trace("z", "fail", "pass")])
        project.cli("run")
        *rest, last = project.read(RECORD).splitlines(keepends=True)
        project.write(RECORD, "".join(rest) + last.replace('"verdict": "pass"', '"verdict": "fail"'))
        model.requests.clear()

    @pytest.mark.parametrize(
        ("severity", "answers", "status", "finding"),
        [
            ("RISKY", "ppppp", "blocked", {"overturned": ["z"]}),
            ("RISKY", "ppppf", "pass", {"confirmed": 1, "unstable": ["z"]}),
            ("RISKY", "f", "pass", {"confirmed": 1}),
            ("RISKY", "p!", "undecided", {"unverified": 1}),
            ("FATAL", "ffffff", "pass", {"confirmed": 1}),
            ("FATAL", "fpffffff", "pass", {"confirmed": 1, "unstable": ["z"]}),
            ("FATAL", "fppppppp", "blocked", {"overturned": ["z"]}),
            ("FATAL", "fp" * 25, "blocked", {"overturned": ["z"]}),
            ("FATAL", "fffff!", "undecided", {"unverified": 1}),
        ],
    )
    def test_what_fresh_answers_show(self, project, model, severity, answers, status, finding):
        set_up(project, [*golden(), trace("z", "fail", "pass", severity=severity)], repeats=1)
        script = iter({"p": "pass", "f": "fail", "!": api_error(400)}[letter] for letter in answers)
        model.reply = lambda request: next(script)
        result = report(project, *self.VERIFY, "--concurrency", 1)
        found = {name: value for name, value in result["judges"][0]["verification"].items() if value}
        assert (result["status"], found, len(model.requests)) == (status, finding, len(answers))
        assert result["judges"][0]["wavering"] == (["z"] if answers in ("ppppf", "fp" * 25) else [])

    def test_it_never_improves_a_result(self, project, model):
        set_up(project, [*golden(), trace("z", "pass", "pass")])
        assert report(project, *self.VERIFY)["judges"][0]["matrix"]["false_alarms"] == 1
        assert model.requests == []

    def test_it_reads_no_cache_and_all_asks_for_everything(self, project, model):
        model.reply = lambda request: "pass" if "cleared" in request.last else "fail"
        assert [len(asked(model, project, *self.VERIFY)) for _ in range(2)] == [1, 1]
        assert len(asked(model, project, "run", "--verify", "all")) == 9

    def test_a_line_smuggled_in_for_an_unlabelled_trace_is_verified_once_it_counts(self, project, model):
        set_up(project, [*golden(), trace("z", "", "pass")])
        project.commit()
        set_up(project, [*golden(), trace("z", "fail", "pass")])
        assert report(project, "run", "--base", "HEAD", "--verify", "changed")["status"] == "blocked"

    def test_a_drafts_record_is_verified_once_it_gates(self, project, model):
        rows = project.read_jsonl("golden.jsonl")
        set_up(project, rows, gate=False)
        project.commit()
        set_up(project, rows)
        assert report(project, "run", "--base", "HEAD", "--verify", "changed")["status"] == "blocked"

    def test_a_second_line_left_on_the_base_vouches_for_nothing(self, project, model):
        forged, rubric = project.read(RECORD), project.read("tone.md")
        project.write("tone.md", "An earlier rubric.")
        project.cli("run")
        project.write(RECORD, project.read(RECORD) + forged)
        project.commit()
        project.write("tone.md", rubric)
        project.write(RECORD, forged)
        assert report(project, "run", "--base", "HEAD", "--verify", "changed")["status"] == "blocked"

    @pytest.mark.parametrize("report_format", ["text", "markdown"])
    def test_the_report_says_why_a_verdict_is_unverified(self, project, model, report_format):
        model.reply = lambda request: api_error(401, code="invalid_api_key")
        outcome = project.cli(*self.VERIFY, "--format", report_format)
        assert outcome.exit_code == 3
        assert "could not be verified" in outcome.stdout and "rejected the API key" in outcome.stdout
