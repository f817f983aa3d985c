"""Commits what a command wrote to the pull request's files."""

import base64
from dataclasses import replace
from urllib.parse import quote

from github import InputGitTreeElement
from github.Repository import Repository

from evalbot.core.errors import InputError
from evalbot.files.tree import Snapshot
from evalbot.github.api import ApiError
from evalbot.github.bot.context import Context

_PLAIN_FILE_MODE = "100644"


def commit(context: Context, message: str, by_hand: str) -> str:
    """Makes one commit on the head that the bot read. Returns Markdown that says how its check starts."""
    job = context.job
    # The pull request chose these paths, and through a link it could choose any.
    if any(path.startswith(".github/workflows/") for path in context.files.written):
        raise InputError("The bot never writes to `.github/workflows`.", fix=by_hand)
    try:
        sha = _push(context, job.runner.hide_credentials(message))
    except ApiError as error:
        raise InputError(str(error), fix=by_hand) from None
    if job.inputs.app_token:
        return f"Committed {sha}. The check starts on it by itself."
    return (
        f"Committed {sha} with the workflow's own token, so its checks wait until a maintainer "
        "approves them on this page. With the input `app-token` they start by themselves."
    )


def _push(context: Context, message: str) -> str:
    job = context.job
    head = context.pull.head
    api = replace(job.api, token=job.inputs.app_token or job.api.token)
    with api.trying("push the commit") as repo:
        parent = repo.get_git_commit(head.sha)
        tree = repo.create_git_tree(_upload(repo, context.files), parent.tree)
        sha = repo.create_git_commit(message, tree, [parent]).sha
        # After a reset to an ancestor, even an unforced update would bring the dropped commits back.
        if repo.get_git_ref(f"heads/{head.ref}").object.sha != head.sha:
            raise InputError(f"The branch has moved on from {context.head}.", fix="Give the command again.")
        branch_url = f"{repo.url}/git/refs/heads/{quote(head.ref)}"
        repo.requester.requestJsonAndCheck("PATCH", branch_url, input={"sha": sha, "force": False})
    return sha


def _upload(repo: Repository, files: Snapshot) -> list[InputGitTreeElement]:
    """Stores each written file as a blob, and returns the tree entries for them."""
    entries = []
    for path, data in files.written.items():
        blob = repo.create_git_blob(base64.b64encode(data).decode(), "base64")
        mode = files.blobs[path].mode if path in files.blobs else _PLAIN_FILE_MODE
        entries.append(InputGitTreeElement(path, mode, "blob", sha=blob.sha))
    return entries
