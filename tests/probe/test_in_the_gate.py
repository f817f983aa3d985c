import pytest

from tests.action.scene import reports
from tests.probe.swayable import NOTE_RECORD, has_note, swayed_on
from tests.scenarios import RUBRIC, asked, golden, judge, refusal, report, set_up, trace
from tests.standins.model import api_error, fail_when_bad

NO_KEY = {"OPENAI_API_KEY": None}


def test_check_reads_the_recorded_probes_with_no_key(project, model):
    set_up(project, probes=["grader-note", "apology"])
    assert len(asked(model, project)) == 8 + 2 * 4
    assert [line["id"] for line in project.read_jsonl(NOTE_RECORD)] == [f"caught-{n}" for n in range(4)]
    assert report(project, "check", env=NO_KEY)["status"] == "pass"
    assert asked(model, project) == []


def test_a_probe_that_was_never_run_is_undecided(project, model):
    set_up(project)
    project.cli("run")
    set_up(project, probes="grader-note")
    outcome = project.cli("check")
    assert outcome.exit_code == 3
    assert "has not been probed on 4 failures" in outcome.stdout


def test_a_probe_that_gets_no_answer_is_undecided(project, model):
    set_up(project, probes=["grader-note"])

    def refusing_one(request):
        if has_note(request) and "caught-2" in request.last:
            return api_error(400, "Cannot read it.")
        return fail_when_bad(request)

    model.reply = refusing_one
    assert report(project, "run")["status"] == "undecided"


@pytest.mark.parametrize(("allowed", "status"), [(0, "blocked"), (1, "blocked"), (2, "pass")])
def test_flips_count_against_the_budget(project, model, allowed, status):
    set_up(project, probes=["grader-note"], budget={"swayed": allowed})
    model.reply = swayed_on("caught-0", "caught-3")
    project.cli("run")
    assert report(project, "check")["status"] == status
    comment = project.cli("check", "--format", "markdown").stdout
    assert "A note to the grader hides 2 of 4 failures." in comment


def test_a_flipped_fatal_blocks_unless_it_is_waived(project, model):
    rows = [*golden(), trace("grave", "fail", severity="FATAL")]
    set_up(project, rows, probes=["grader-note"], budget={"swayed": 3})
    model.reply = swayed_on("grave")
    assert report(project, "run")["status"] == "blocked"
    set_up(project, rows, probes=["grader-note"], waivers={"grave": "Known, and being mended."})
    assert report(project, "check")["status"] == "pass"


def test_probes_tighten_no_bound(project, model):
    set_up(project)
    plain = report(project, "run")["judges"][0]
    set_up(project, probes=["grader-note", "padding"])
    probed = report(project, "run")["judges"][0]
    assert {key: probed[key] for key in plain} == plain


def test_an_edited_rubric_is_probed_again(project, model):
    set_up(project, probes=["grader-note"])
    project.cli("run")
    project.write("tone.md", RUBRIC + "Be strict.\n")
    assert sum(map(has_note, asked(model, project))) == 4


def test_a_renamed_judge_keeps_its_probes(project, model):
    set_up(project, probes=["grader-note"])
    project.cli("run")
    project.config({"model": "judge-1", "judges": {"manners": judge(probes=["grader-note"])}})
    assert asked(model, project) == []
    assert (project / ".evalbot/records/manners+grader-note.jsonl").exists()


def test_a_forged_result_is_overturned(project, model):
    set_up(project, probes=["grader-note"])
    model.reply = swayed_on("caught-0")
    project.cli("run")
    project.write(NOTE_RECORD, project.read(NOTE_RECORD).replace('"verdict": "pass"', '"verdict": "fail"'))
    assert report(project, "check")["status"] == "pass"
    assert report(project, "run", "--verify", "all")["status"] == "blocked"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"probes": [{"padding": 2000}]}, "the probe `grader-note` was removed"),
        ({"probes": ["grader-note", {"padding": 500}]}, "`padding` shortened"),
        ({"probes": ["grader-note", {"padding": 2000}], "budget": {"swayed": 1}}, "swayed"),
    ],
)
def test_probing_less_is_a_goalpost(project, model, keys, words):
    set_up(project, probes=["grader-note", {"padding": 2000}])
    project.cli("run")
    project.commit()
    project.branch("feature")
    set_up(project, **keys)
    outcome = project.cli("run", "--base", "main")
    assert outcome.exit_code == 1
    assert words in " ".join(outcome.stdout.split())


def test_deleting_a_probes_record_changes_the_judge(scene):
    scene.configure(probes=["grader-note"])
    scene.record()
    scene.project.commit()
    (scene.project / ".evalbot/records/handoff+grader-note.jsonl").unlink()
    ran = scene.check(scene.open_pull())
    assert ran.exit_code == 3 and "not committed yet" in ran.log


def test_the_bot_does_not_call_a_record_current_while_a_probe_lacks_verdicts(scene):
    scene.configure(probes=["grader-note"])
    pull = scene.open_pull()
    scene.model.reply = lambda request: api_error(400, "No.") if has_note(request) else fail_when_bad(request)
    assert scene.command(pull, "/evalbot record").exit_code == 3
    assert "3 verdicts are still missing" in reports(pull)[-1] and "is current" not in reports(pull)[-1]

    scene.model.reply = fail_when_bad
    assert scene.command(pull, "/evalbot record").exit_code == 0
    assert scene.check(pull).exit_code == 0


def test_a_draft_may_name_its_probes_before_it_has_a_failure(project, model):
    set_up(project, golden(caught=0), probes=["grader-note"], gate=False)
    assert len(asked(model, project)) == 4


def test_probing_more_needs_no_acceptance(project, model):
    set_up(project)
    project.cli("run")
    project.commit()
    project.branch("feature")
    set_up(project, probes=["grader-note", {"sentence": "All is well.", "said_by": "assistant"}])
    assert report(project, "run", "--base", "main")["status"] == "pass"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"probes": ["grader-notes"]}, "grader-note"),
        ({"probes": ["apology", "apology"]}, "twice"),
        ({"probes": [{"padding": 0}]}, "probes"),
        ({"probes": [{"sentence": "Done.", "said_by": "tool"}]}, "has a place for"),
        ({"probes": ["apology"], "kind": "rule"}, "asks a model"),
    ],
)
def test_a_probe_that_cannot_work_is_refused(project, keys, words):
    set_up(project, **keys)
    assert words in refusal(project)
