"""The command in a comment shows the withheld text on the reader's machine, and asks no model."""

import os
import re
import shutil
import subprocess
import sys
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.action.scene import reports
from tests.action.two_jobs import TwoJobs
from tests.product.test_pull_request import check
from tests.product.test_where_it_went_wrong import MISTAKE, RUN, further_questions, quoting, write_sides
from tests.scenarios import refusal, report, set_up
from tests.standins.github import events
from tests.standins.model import quotation, verdict

# It takes `run download RUN --name NAME --dir FOLDER`, and overwrites no file.
GH = '#!/bin/sh\nmkdir -p "$7" && cp -rn "$ARTIFACTS/$5/." "$7"'


@pytest.fixture
def artifacts(tmp_path):
    return tmp_path / "artifacts"


def follow_the_comment(scene, pull, artifacts):
    """Runs the comment's command in a checkout with no cache, and returns the page that it writes."""
    [command] = re.findall(r"```sh\n(.*?)```", reports(pull)[0], re.DOTALL)
    gh = artifacts / "bin/gh"
    gh.parent.mkdir()
    gh.write_text(GH)
    gh.chmod(0o755)
    shutil.rmtree(scene.project / ".evalbot/cache", ignore_errors=True)
    path = os.pathsep.join([str(gh.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "TMPDIR": str(artifacts), "ARTIFACTS": str(artifacts)}
    scene.model.requests.clear()
    ran = subprocess.run(["sh", "-c", command], cwd=scene.project.root, env=env, capture_output=True)
    assert (ran.returncode, ran.stderr, scene.model.requests) == (1, b"", [])
    return scene.project.read("evalbot-report.html")


def giving_reasons(request):
    if request.asks_where:
        return quotation("BAD reply")
    return verdict("fail", "It is curt, secretly.") if "BAD" in request.last else "pass"


def test_traces_from_files_come_with_the_runs_own_reasoning(scene, artifacts):
    pull = scene.open_pull()
    scene.model.reply = giving_reasons
    ran = check(scene, pull)
    result = ran.workspace / ran.job.outputs["result"]
    assert "secretly" not in result.read_text() + reports(pull)[0]
    shutil.copytree(result.parent, artifacts / "evalbot-result")
    shutil.copytree(ran.workspace / "evalbot-traces", artifacts / "evalbot-traces")

    page = follow_the_comment(scene, pull, artifacts)
    for text in ("BAD reply to t0-0", "Fine reply to t0-0", "It is curt, secretly.", "Where it went wrong"):
        assert text in page


def test_trials_bring_their_quotations_from_the_first_job(scene, artifacts):
    jobs = TwoJobs(scene)
    scene.project.write("reply.txt", "A BAD reply")
    pull = scene.open_pull()
    scene.model.reply = giving_reasons
    ran = jobs.run(events.pull_request(pull))
    assert (ran.exit_code, ran.gate_calls, len(further_questions(scene.model))) == (1, 0, 5)
    places = [failure.get("where") for failure in ran.gate.result["traces"]["failures"]]
    assert places.count({"field": "output", "quote": None}) == 5
    [trials] = ran.run.artifacts
    ZipFile(BytesIO(trials.archive)).extractall(artifacts / trials.name)

    page = follow_the_comment(scene, pull, artifacts)
    assert "It is curt, secretly." in page and "Where it went wrong" in page
    assert jobs.run_log.read_text().count("run") == ran.product_runs


def test_on_the_machine_that_ran_it_the_cache_has_the_verdicts(project, model):
    set_up(project)
    write_sides(project)
    quoting(model, quotation(MISTAKE))
    ran = report(project, *RUN)
    model.requests.clear()
    assert report(project, "show", *RUN[1:])["traces"] == ran["traces"]

    project.write("tone.md", "Another rubric.")
    assert "No verdict of `tone` was saved for 10 traces" in project.cli("show", *RUN[1:]).stderr
    assert model.requests == []


def test_a_wrong_file_is_refused(project):
    set_up(project)
    write_sides(project)
    assert "no trials to show" in refusal(project, "show")
    assert "not a file of trials" in refusal(project, "show", "head.jsonl")
    assert "not a result of the Action" in refusal(project, "show", "head.jsonl", *RUN[1:])
