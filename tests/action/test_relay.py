import io
import json
import re
import zipfile

import cmarkgfm
import pytest

from tests.action.scene import FATAL, GOLDEN, reports
from tests.standins.github import events
from tests.standins.github.runs import zipped

HOSTILE = "`x` ``` <img src=x> ![a](https://example.com/a) @victim | \\|\n\n# big\n</details>)../../../x"


def relay(scene, pull, content, conclusion="failure", **run):
    run = scene.github.add_run(pull, conclusion=conclusion, **run)
    if content is not None:
        files = content if isinstance(content, bytes) else {"evalbot.yml.json": json.dumps(content)}
        run.add_artifact("evalbot-result", files)
    return scene.act(events.workflow_run(run), key=False)


@pytest.fixture
def fork(scene):
    """A fork's pull request whose first, green, result has been relayed."""
    pull = scene.open_pull(fork=True)
    pull.green = scene.check(pull).result
    assert relay(scene, pull, pull.green, "success").exit_code == 0
    assert "Pass" in reports(pull)[0]
    return pull


def block(scene, pull):
    scene.add(FATAL)
    scene.record()
    scene.push(pull)
    return scene.check(pull).result


def assert_refused(ran, pull, cause):
    [comment] = reports(pull)
    assert ran.exit_code == 2 and cause in comment and "Pass" not in comment


def test_a_blocked_run_is_relayed_into_the_same_comment(scene, fork):
    assert relay(scene, fork, block(scene, fork)).exit_code == 0
    [comment] = reports(fork)
    assert "made 1 FATAL mistake" in comment and f"/blob/{fork.head_sha}/golden.jsonl#L7" in comment
    assert "Relayed" in comment


def test_a_pass_cannot_contradict_the_run(scene, fork):
    assert_refused(relay(scene, fork, fork.green), fork, "the run ended in `failure`")


def test_a_pass_cannot_contradict_its_own_findings(scene, fork):
    forged = block(scene, fork) | {"status": "pass"}
    assert_refused(relay(scene, fork, forged, "success"), fork, "its own findings do not")


def test_a_result_cannot_choose_its_pull_request_commit_or_comment(scene, fork):
    victim = scene.open_pull("other")
    elsewhere = fork.green | {"pull_request": {"number": victim.number, "head_sha": fork.head_sha}}
    assert_refused(relay(scene, fork, elsewhere, "success"), fork, "another pull request or commit")
    assert victim.comments == []
    assert_refused(
        relay(scene, fork, fork.green | {"config": "more.yml"}, "success"), fork, "no valid result"
    )
    scene.project.switch("feature")
    scene.push(fork)
    assert_refused(relay(scene, fork, fork.green, "success"), fork, "another pull request or commit")


def test_a_run_for_an_older_head_or_another_event_posts_nothing(scene, fork):
    before, older = reports(fork), scene.github.add_run(fork)
    assert relay(scene, fork, None, event="push").exit_code == 0
    assert relay(scene, fork, None, "action_required").exit_code == 0
    scene.push(fork)
    assert scene.act(events.workflow_run(older)).exit_code == 0
    assert reports(fork) == before


def bzipped(text):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("evalbot.yml.json", text)
    return stream.getvalue()


def test_a_bad_artifact_replaces_the_green_comment(scene, fork):
    uncounted = [judge | {"severity": {}} for judge in fork.green["judges"]]
    for content, cause in [
        (None, "left no artifact"),
        (b"no zip", "not a zip file"),
        (zipped({"a.json": " " * 40_000_000}), "above the limit"),
        (zipped({f"{n}.json": "{}" for n in range(101)}), "above the limit"),
        (zipped({"../../a.json": "[" * 100_000}), "no valid result"),
        (bzipped(json.dumps(fork.green)), "no valid result"),
        (fork.green | {"status": "<b>pass</b>"}, "no valid result"),
        (fork.green | {"status": "blocked", "judges": uncounted}, "never writes"),
    ]:
        assert_refused(relay(scene, fork, content, "success"), fork, cause)


ENUMS = {
    "about",
    "offer_acceptance",
    "status",
    "severity",
    "cell",
    "was",
    "kind",
    "split",
    "quote",
    "config",
    "head_sha",
}


def poisoned(value, key=None):
    if isinstance(value, dict):
        free_keys = key in ("text", "files", "splits", "stale_causes")
        return {HOSTILE + k if free_keys else k: poisoned(v, k) for k, v in value.items()}
    if isinstance(value, list):
        return [poisoned(item) for item in value]
    return HOSTILE if isinstance(value, str) and key not in ENUMS else value


@pytest.mark.parametrize("judges", [1, 5])
def test_every_string_stays_text(scene, judges):
    scene.project.traces(
        "golden.jsonl", [GOLDEN[0] | {"label": "pass"}, *GOLDEN[1:], FATAL | {"split": "dev"}]
    )
    scene.project.traces("a.jsonl", [{"id": "a", "output": "BAD"}])
    scene.project.traces("b.jsonl", [{"id": "b", "output": "BAD"}])
    scene.configure({"quote": "all"}, budget={"missed": 1}, waivers={"p1": "Old"}, failure="Keeps it.")
    pull = scene.open_pull()
    result = scene.check(pull, {"traces": "a.jsonl\nb.jsonl", "comment": "false"}).result
    [judge] = result["judges"]
    judge["problems"] = [{"id": "x", "file": "x", "cause": "x", "detail": "x"}]
    judge["base"] |= dict.fromkeys(["broken", "fixed"], judge["base"]["relabelled"]) | {"removed": ["x"]}
    judge |= {"reference": "x", "verification": {"overturned": ["x"], "unstable": ["x"]}}
    result["traces"]["failures"][0] |= {"dismissed": "x", "labelled_as": "x"}
    result["goalposts"]["accepted_by"] = result["stopped"] = result["base"]["unreadable"] = "x"
    assert relay(scene, pull, poisoned(result | {"judges": [judge] * judges})).exit_code == 0

    html = cmarkgfm.github_flavored_markdown_to_html(reports(pull)[0], cmarkgfm.Options.CMARK_OPT_UNSAFE)
    live = re.sub(r"<code.*?</code>", "", html, flags=re.DOTALL)
    assert "victim" in live and not re.search(r"<img|<h1|@victim", live)
    assert live.count("<details") == live.count("</details>")
    for link in re.findall(r'href="([^"]*)"', live):
        assert link.startswith(f"{scene.github.origin}/acme/assistant/") and "/../" not in link


def test_dependabots_own_comment_is_left_alone(scene):
    pull = scene.open_pull("dependabot-pip-click-9", user="dependabot[bot]")
    scene.check(pull, key=False)
    before = reports(pull)
    assert relay(scene, pull, None).exit_code == 0
    assert reports(pull) == before


def test_after_an_acceptance_the_relayed_comment_does_not_stay_undecided(scene, fork):
    scene.add({"id": "new", "output": "Good day.", "label": "pass"})
    scene.record()
    scene.push(fork)
    undecided = scene.check(fork).result
    relay(scene, fork, undecided)
    assert "Undecided" in reports(fork)[0]

    assert scene.command(fork, f"/evalbot accept {undecided['missing']['code']}").exit_code == 0
    assert "Undecided" not in reports(fork)[0] and "acceptance by `maintainer`" in reports(fork)[0]
    relay(scene, fork, scene.check(fork).result, "success")
    assert "Pass" in reports(fork)[0]
