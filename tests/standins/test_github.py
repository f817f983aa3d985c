"""Other tests trust the GitHub stand-in, so it is checked against the real PyGithub."""

import base64
import io
import zipfile
from pathlib import Path

import pytest
import requests
from github import Auth, Github, GithubException, InputGitTreeElement

from tests.standins.github import events


def connect(github, token=None):
    pauses = {"seconds_between_requests": 0, "seconds_between_writes": 0}
    return Github(base_url=github.origin, auth=Auth.Token(token or github.token), retry=None, **pauses)


def refusal(call, *args):
    with pytest.raises(GithubException) as raised:
        call(*args)
    return raised.value.status


@pytest.fixture
def repo(github):
    return connect(github).get_repo(github.repository)


@pytest.fixture
def pull(github, project):
    project.write("golden/señor.jsonl", "base\r\n")
    project.commit()
    project.branch("feature")
    project.write("new.txt", "head\n")
    project.commit()
    return github.open_pull(project)


def test_comments_are_paged_edited_and_limited(repo, pull):
    for number in range(132):
        pull.comment(f"Comment {number}")
    issue = repo.get_issue(pull.number)
    ours = issue.create_comment("first")
    ours.edit("second")
    ours.create_reaction("eyes")
    listed = list(issue.get_comments())
    assert (len(listed), listed[-1].body, listed[-1].user.type) == (133, "second", "Bot")
    assert listed[-1].updated_at > listed[-1].created_at
    assert pull.comments[-1].reactions == ["eyes"]
    assert refusal(issue.create_comment, "x" * 65_537) == 422


def test_tokens_and_permissions(github, repo, pull):
    client = connect(github, github.read_only_token)
    assert refusal(lambda: client.get_user().login) == 403
    _, reply = client.requester.graphql_query("query { viewer { login } }", {})
    assert reply["data"]["viewer"]["login"] == "github-actions[bot]"
    assert refusal(client.get_repo(github.repository).get_issue(1).create_comment, "hello") == 403
    assert refusal(connect(github, "wrong").get_repo, github.repository) == 401
    permissions = [repo.get_collaborator_permission(login) for login in ("maintainer", "triager", "outsider")]
    assert permissions == ["write", "read", "read"]


def test_a_scripted_failure_can_follow_the_write(github, repo, pull):
    github.fail("POST", "/comments", applied=True)
    assert refusal(repo.get_issue(1).create_comment, "first") == 502
    repo.get_issue(1).create_comment("second")
    assert [comment.body for comment in pull.comments] == ["first", "second"]
    assert github.log.count("POST /issues/1/comments") == 2


def test_trees_and_blobs_are_the_repositorys(github, repo, pull):
    tree = repo.get_git_tree(pull.base_sha, recursive=True)
    assert [entry.path for entry in tree.tree] == ["golden", "golden/señor.jsonl"]
    assert base64.b64decode(repo.get_git_blob(tree.tree[1].sha).content) == b"base\r\n"
    assert repo.compare("main", pull.head_sha).merge_base_commit.sha == pull.base_sha
    github.tree_limit = 1
    assert repo.get_git_tree(pull.base_sha, recursive=True).raw_data["truncated"]


def test_a_commit_moves_the_pull_request_but_only_forward(repo, pull):
    parent = repo.get_git_commit(pull.head_sha)
    blob = repo.create_git_blob("verdicts\n", "utf-8")
    changes = [
        InputGitTreeElement("records/tone.jsonl", "100644", "blob", sha=blob.sha),
        InputGitTreeElement("new.txt", "100644", "blob", sha=None),
    ]
    commit = repo.create_git_commit("Record", repo.create_git_tree(changes, parent.tree), [parent])
    ref = repo.get_git_ref("heads/feature")
    ref.edit(commit.sha)
    assert repo.get_pull(1).head.sha == commit.sha
    assert pull.read("records/tone.jsonl") == "verdicts\n"
    assert [entry.path for entry in repo.get_git_tree(commit.sha).tree] == ["golden", "records"]
    assert refusal(ref.edit, parent.sha) == 422
    repo.get_commit(commit.sha).create_status("success", context="evalbot")
    assert [status.state for status in repo.get_commit(commit.sha).get_statuses()] == ["success"]


def test_the_checkout_is_a_shallow_test_merge_on_the_newest_base(github, project, pull):
    project.switch("main")
    project.write("later.txt", "main moved on\n")
    project.commit()
    main = github.push(project)
    workspace = github.checkout(pull.merge_ref)
    assert workspace.git("rev-list", "HEAD") == pull.merge_sha
    assert f"parent {main}\nparent {pull.head_sha}" in workspace.git("cat-file", "-p", "HEAD")
    assert (workspace.read("new.txt"), workspace.read("later.txt")) == ("head\n", "main moved on\n")
    assert pull.base_sha != main


def test_a_forks_run_and_artifact(github, project, repo, pull):
    fork = github.open_pull(project, fork=True)
    github.add_run(fork).add_artifact("evalbot-result", {"result.json": "{}"})
    assert [found.number for found in repo.get_pulls(head="outsider:feature")] == [fork.number]
    (run,) = repo.get_workflow_runs(head_sha=fork.head_sha, event="pull_request")
    (artifact,) = run.get_artifacts()
    download = requests.get(artifact.archive_download_url, headers={"Authorization": f"token {github.token}"})
    assert zipfile.ZipFile(io.BytesIO(download.content)).read("result.json") == b"{}"
    assert (run.pull_requests, run.rerun(), github.runs[run.id].attempt) == ([], True, 2)
    assert github.job(events.pull_request(fork), project).env["INPUT_GITHUB-TOKEN"] == github.read_only_token


def test_outputs_are_read_as_the_runner_reads_them(github, project, pull):
    job = github.job(events.merge_group(pull), project)
    output = Path(job.env["GITHUB_OUTPUT"])
    output.write_text("status=a<<b\nresult<<END\none\n\nx=2\nEND\n")
    assert job.outputs == {"status": "a<<b", "result": "one\n\nx=2"}
    output.write_text("result<<END\none\n")
    with pytest.raises(AssertionError, match="never closed"):
        _ = job.outputs
