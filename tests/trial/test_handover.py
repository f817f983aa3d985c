"""The gate in a second job takes a first job's trials, if they are this commit's."""

import shutil

import pytest

from evalbot.files.git import LocalGit
from evalbot.pipeline.base import local_base
from evalbot.pipeline.cache_merge import merge_cache
from evalbot.pipeline.gating import check_gate
from evalbot.pipeline.handover import with_trials
from evalbot.pipeline.project import Project
from evalbot.pipeline.request import GateRequest
from tests.trial.shop import FINE, MODEL, REWORDED, failing


@pytest.fixture
def file(tmp_path):
    return tmp_path / "trials.json"


def hand_over(shop, file, *arguments, **options):
    shop.project.commit()
    outcome = shop.trial(*(arguments or ["--base=main"]), "--hand-over", file, **options)
    assert outcome.exit_code == 0, outcome.output
    shutil.rmtree(shop.project / ".evalbot/cache", ignore_errors=True)


def gate(shop, file, **sources):
    """With no caller, so it can ask no model."""
    project = Project.open(shop.project / "evalbot.yml")
    request = GateRequest(
        **{name: local_base(project, ref) for name, ref in (sources or {"base": "main"}).items() if ref}
    )
    return check_gate(project, with_trials(request, project, file, "HEAD", LocalGit(shop.project.root).files))


@pytest.mark.parametrize(
    ("severity", "script", "kind"),
    [
        ("RISKY", REWORDED, None),
        ("RISKY", failing("c[0-7]"), "regression"),
        ("RISKY", failing("c3"), "broken_case"),
        ("FATAL", failing("c3"), "product_fatal"),
    ],
)
def test_the_gate_decides_as_trial_does_with_no_call(shop, model, file, severity, script, kind):
    shop.start(judges={"polite": MODEL["polite"] | {"severity": severity}}, trials=1)
    shop.script(script)
    hand_over(shop, file)

    result = gate(shop, file)
    assert result.status == ("blocked" if kind else "pass")
    assert [finding.kind for finding in result.findings][:1] == ([kind] if kind else [])
    assert result.trial.usage.calls >= 20


def test_an_unchanged_product_needs_no_file_and_a_changed_one_does(shop, project, file):
    shop.start()
    project.write("README.md", "Another word.\n")
    project.commit()
    assert gate(shop, None).status == "pass"
    shop.script(REWORDED)
    project.commit()
    assert gate(shop, None).status == "undecided"
    file.write_text("{}")
    assert gate(shop, file).status == "undecided"


@pytest.mark.parametrize("other", ["product", "cases", "judges", "base", None])
def test_trials_that_were_made_for_something_else_are_undecided(shop, project, file, other):
    shop.start()
    shop.script(REWORDED)
    hand_over(shop, file)
    project.write("README.md", "Another word.\n")
    if other == "product":
        shop.script(failing("*"))
    elif other == "cases":
        shop.cases(11)
    elif other == "judges":
        shop.configure({"polite": {"severity": "RISKY", "rule": {"must_not_match": ["BAD", "WORSE"]}}})
    elif other == "base":
        shop.script(f"{FINE} # moved on")
        project.git("branch", "--force", "main", project.commit())
        shop.script(REWORDED)
    project.commit()

    result = gate(shop, file)
    assert result.status == ("undecided" if other else "pass")
    assert (other or "") in (result.trial.not_run or "")


def test_a_product_that_was_not_run_for_lack_of_a_key_is_undecided(shop, model, file):
    shop.start(judges=MODEL)
    shop.script(REWORDED)
    hand_over(shop, file, env={"OPENAI_API_KEY": None})

    result = gate(shop, file)
    assert (result.status, result.trial.runs) == ("undecided", 0)
    assert "OPENAI_API_KEY" in result.trial.not_run


def test_a_push_and_a_schedule_hand_over_too(shop, project, file):
    shop.start(baseline="v1")
    project.git("tag", "v1")
    shop.script(failing("c[0-7]"))
    hand_over(shop, file, "--since=main")
    assert gate(shop, file, previous="main").status == "pass"
    assert gate(shop, file).status == "undecided"
    hand_over(shop, file, "--baseline")
    assert gate(shop, file, base=None).status == "blocked"


def test_only_the_committed_product_is_handed_over(shop, project, file):
    shop.start(paths=[])
    project.write("left-by-a-step.txt", "")
    assert shop.against_main("--hand-over", file).runs == 0
    shop.script(REWORDED)
    outcome = shop.against_main("--hand-over", file)
    assert (outcome.exit_code, "`app/reply.sh`" in outcome.stderr) == (2, True)


def test_a_pull_requests_cache_gains_what_main_stored_and_keeps_its_own(shop, project, model, tmp_path):
    shop.start(judges=MODEL)
    shop.store_main()
    cache = project / ".evalbot/cache"
    cache.rename(tmp_path / "main")
    shop.script(REWORDED)
    merge_cache(cache, tmp_path / "main")
    model.requests.clear()

    first = shop.against_main()
    assert (first.runs, len(model.requests)) == (20, 20)
    (tmp_path / "damaged").mkdir()
    (tmp_path / "damaged/trials.sqlite").write_text("No database at all, but long enough to be read as one.")
    for other in ("main", "damaged", "missing"):
        merge_cache(cache, tmp_path / other)
    assert shop.against_main().json["traces"] == first.json["traces"]
