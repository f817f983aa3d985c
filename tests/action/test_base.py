import hashlib

import pytest

from tests.action.scene import MISSED, reports
from tests.standins.github import events

# In a process of its own, since the GitHub stand-in needs git.
NO_GIT = {"env": {"PATH": "/nowhere"}}


@pytest.mark.parametrize("options", [{}, NO_GIT], ids=["git", "no git"])
def test_touching_no_judge_costs_no_call_and_few_requests(scene, options):
    scene.project.write("README.md", "Unrelated.\n")
    pull = scene.open_pull()
    for _ in range(2):
        assert scene.check(pull, **options).exit_code == 0
        assert len(scene.github.log) <= 7, scene.github.log
        assert not any("/git/blobs" in request for request in scene.github.log)
    assert scene.model.requests == []


def test_only_changed_files_are_fetched(scene):
    scene.configure(budget={"missed": 1})
    ran = scene.check(scene.open_pull())
    assert [change["kind"] for change in ran.result["goalposts"]["changes"]] == ["budget_raised"]
    assert sum("/git/blobs" in request for request in scene.github.log) == 1


def main_moves_on(scene):
    """Main raises a budget after the pull request's last push."""
    pull = scene.open_pull()
    left_at = pull.base_sha
    scene.project.switch("main")
    scene.configure(budget={"missed": 1})
    scene.project.commit()
    return pull, left_at, scene.github.push(scene.project)


@pytest.mark.parametrize("options", [{}, NO_GIT], ids=["git", "no git"])
def test_the_base_is_the_merges_first_parent(scene, options):
    pull, _, main = main_moves_on(scene)
    result = scene.check(pull, **options).result
    assert (result["base"]["ref"], result["goalposts"]["changes"]) == (main, [])


@pytest.mark.parametrize("on_branch", [False, True])
def test_a_checkout_of_the_head_is_compared_with_the_merge_base(scene, on_branch):
    pull, left_at, pull.base_sha = main_moves_on(scene)
    workspace = scene.github.checkout(pull.head_sha)
    if on_branch:
        workspace.branch("feature")
    assert scene.check(pull, workspace=workspace).result["base"]["ref"] == left_at


def test_a_full_clone_needs_no_token(scene):
    ran = scene.check(scene.open_pull(), {"github-token": "", "comment": "false"}, workspace=scene.project)
    assert (ran.exit_code, ran.result["judges"][0]["inherited"], scene.github.log) == (0, True, [])


def test_a_checkout_of_something_else_is_undecided(scene):
    pull = scene.open_pull()
    assert scene.check(pull, workspace=scene.github.checkout("main")).exit_code == 3
    assert "neither this pull request's head nor its test merge" in reports(pull)[0]


@pytest.mark.parametrize(
    ("path", "status"), [("/git/commits/", 403), ("/git/trees/", 404), ("/git/blobs/", 403), ("/git/", None)]
)
def test_a_base_that_cannot_be_read_is_undecided(scene, path, status):
    scene.configure(budget={"missed": 1})
    pull = scene.open_pull()
    scene.github.fail("GET", path, status, times=99)
    ran = scene.check(pull, **NO_GIT)
    assert (ran.exit_code, ran.result["goalposts"]["changes"][0]["kind"]) == (3, "base_unreadable")
    assert "cannot be read" in reports(pull)[0]


def test_a_passing_fault_is_retried(scene):
    pull = scene.open_pull()
    scene.github.fail("GET", "/git/trees/", 502)
    assert scene.check(pull).exit_code == 0


def test_a_truncated_tree_hides_no_file(scene):
    scene.add(MISSED)
    scene.record()
    scene.project.commit()
    scene.configure(budget={"missed": 1})
    scene.github.tree_limit = 1
    ran = scene.check(scene.open_pull())
    assert (ran.exit_code, ran.result["judges"][0]["base"]["matrix"]["missed"]) == (1, 1)


def test_an_lfs_pointer_stands_for_the_checked_out_file(scene):
    data = (scene.project / "golden.jsonl").read_bytes()
    oid = hashlib.sha256(data).hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(data)}\n"
    scene.project.write("golden.jsonl", pointer)
    scene.project.commit()
    pull = scene.open_pull()
    workspace = scene.github.checkout(pull.merge_ref)
    workspace.write("golden.jsonl", data)
    ran = scene.check(pull, workspace=workspace)
    assert (ran.exit_code, ran.result["judges"][0]["inherited"]) == (0, True)


def test_a_block_in_the_merge_queue_is_posted_on_the_pull_request(scene):
    pull = scene.open_pull()
    assert scene.act(events.merge_group(pull)).exit_code == 0
    assert pull.comments == []

    scene.add(MISSED)
    scene.record()
    scene.push(pull)
    ran = scene.act(events.merge_group(pull))
    assert (ran.exit_code, ran.result["judges"][0]["base"]["added"]) == (1, ["hard"])
    [comment] = reports(pull)
    assert "did not pass in the merge queue" in comment and "Blocked" in comment

    scene.add()
    scene.record()
    scene.push(pull)
    assert scene.act(events.merge_group(pull)).exit_code == 0
    [comment] = reports(pull)
    assert "The latest one" in comment and "Blocked" not in comment


@pytest.fixture
def stacked(scene):
    """A green pull request into a branch that raised a budget, which nobody has accepted."""
    scene.configure(budget={"missed": 1})
    scene.open_pull("loosening")
    scene.project.write("README.md", "Unrelated.\n")
    pull = scene.open_pull(base="loosening")
    assert scene.check(pull).exit_code == 0
    return pull


def test_a_retargeted_pull_request_answers_for_what_it_was_stacked_on(scene, stacked):
    stacked.retarget("main")
    assert scene.act(events.pull_request(stacked, "edited")).exit_code == 1


def test_a_run_from_before_the_retargeting_is_undecided(scene, stacked):
    earlier = events.pull_request(stacked)
    stacked.retarget("main")
    ran = scene.act(earlier)
    assert (ran.exit_code, ran.result["findings"][0]["kind"]) == (3, "retargeted")
    assert "it now merges into `main`" in reports(stacked)[0]

    scene.github.fail("GET", r"/pulls/\d+$", 403, times=99)
    assert scene.act(earlier, env={"GITHUB_RUN_ATTEMPT": "2"}).exit_code == 3


def test_a_test_merge_with_the_old_base_is_undecided(scene, stacked):
    stacked.retarget("main", remerge=False)
    assert scene.act(events.pull_request(stacked, "edited")).exit_code == 3
    assert "which is not on `main`" in reports(stacked)[0]
