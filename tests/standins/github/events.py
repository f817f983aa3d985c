"""What starts a workflow: the payload, and the ref and commit that GitHub gives the job."""

from dataclasses import dataclass

NO_COMMIT = "0" * 40


@dataclass
class Event:
    name: str
    payload: dict
    ref: str
    sha: str
    read_only: bool = False  # whether the job's token is


def pull_request(pull, action="synchronize"):
    """Also the fork's event, for a pull request opened with `fork=True`."""
    assert pull.merge_sha, "GitHub starts no run while a pull request has conflicts"
    payload = _payload(
        pull.github, pull.user, action=action, number=pull.number, pull_request=pull.full_json()
    )
    return Event("pull_request", payload, pull.merge_ref, pull.merge_sha, read_only=pull.fork)


def merge_group(pull):
    repo = pull.github.repo
    base = repo.resolve(pull.base)
    ref = f"refs/heads/gh-readonly-queue/{pull.base}/pr-{pull.number}-{base}"
    repo.set_ref(ref, pull.merge_sha)
    group = {
        "head_sha": pull.merge_sha,
        "head_ref": ref,
        "base_sha": base,
        "base_ref": f"refs/heads/{pull.base}",
    }
    payload = _payload(pull.github, "maintainer", action="checks_requested", merge_group=group)
    return Event("merge_group", payload, ref, pull.merge_sha)


def push(github, branch="main"):
    ref, after = f"refs/heads/{branch}", github.repo.resolve(branch)
    before = next(iter(github.repo.parents(after)), NO_COMMIT)
    facts = {"ref": ref, "before": before, "after": after, "created": before == NO_COMMIT, "deleted": False}
    return Event("push", _payload(github, "maintainer", **facts), ref, after)


def issue_comment(comment, action="created"):
    """A comment whose number is no pull request's is on a plain issue."""
    github = comment.github
    pull = github.pulls.get(comment.number)
    issue = pull.issue_json() if pull else {"number": comment.number, "state": "open"}
    payload = _payload(github, comment.user, action=action, issue=issue, comment=comment.json())
    return _on_main(github, "issue_comment", payload)


def workflow_run(run):
    payload = _payload(run.github, run.pull.user, action="completed", workflow_run=run.json())
    return _on_main(run.github, "workflow_run", payload)


def schedule(github):
    return _on_main(github, "schedule", {"schedule": "0 6 * * 1"})


def workflow_dispatch(github):
    return _on_main(
        github, "workflow_dispatch", _payload(github, "maintainer", ref="refs/heads/main", inputs=None)
    )


def _payload(github, sender, **fields):
    return {**fields, "repository": github.repository_json(), "sender": github.user_json(sender)}


def _on_main(github, name, payload):
    return Event(name, payload, "refs/heads/main", github.repo.resolve("main"))
