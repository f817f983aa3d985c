"""What every command works on, and can do: one pull request, at the head that it had when it was read."""

import base64
import posixpath
from dataclasses import dataclass, replace
from datetime import timedelta
from urllib.parse import quote

from github import InputGitTreeElement

from evalbot.core.errors import InputError, listed
from evalbot.core.vocabulary import Status
from evalbot.github.api import ApiError
from evalbot.github.base import PullFiles
from evalbot.github.events import Command, Comment
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.report.escaping import prose

MAX_CALLS = 500
# GitHub repeats no run that is older.
_OLDEST = timedelta(days=30)


@dataclass(frozen=True)
class Reply:
    markdown: str
    status: Status = "pass"


@dataclass
class Context(PullFiles):
    comment: Comment
    command: Command

    @property
    def head(self) -> str:
        return self.pull.head.sha[:7]

    def require_pushable(self, by_hand: str) -> None:
        if self.pull.from_fork:
            raise InputError("The bot cannot push to a fork.", fix=by_hand)
        if self.pull.head.ref == self.pull.head.default_branch:
            raise InputError("The bot never pushes to the default branch.", fix=by_hand)

    def caller_for_a_commit(self, by_hand: str, max_calls: int = MAX_CALLS) -> ModelCaller:
        """Refuses before any call is spent on what could not be committed."""
        self.require_pushable(by_hand)
        if (caller := self.job.inputs.caller(max_calls)) is None:
            raise InputError("The bot has no key: its input `api-key` is empty.", fix=by_hand)
        return caller

    def commit(self, message: str, by_hand: str) -> str:
        """Commits what was written to the head's files. Says how the check gets run, in Markdown."""
        job = self.job
        # The pull request chose these paths, and through a link it could choose any.
        if any(path.startswith(".github/workflows/") for path in self.files.written):
            raise InputError("The bot never writes to `.github/workflows`.", fix=by_hand)
        message += f"\n\nAsked for by {self.comment.user.login} in #{self.pull.number}."
        try:
            sha = self._push(job.runner.redact(message))
        except ApiError as error:
            raise InputError(str(error), fix=by_hand) from None
        if job.inputs.app_token:
            return f"Committed {sha}. The check starts on it by itself."
        return (
            f"Committed {sha} with the workflow's own token, so its checks wait until a maintainer "
            "approves them on this page. With the input `app-token` they start by themselves."
        )

    def _push(self, message: str) -> str:
        """One commit on top of the pinned head, or none."""
        files, head = self.files, self.pull.head
        api = replace(self.job.api, token=self.job.inputs.app_token or self.job.api.token)
        with api.trying("push the commit") as repo:
            entries = []
            for path, data in files.written.items():
                blob = repo.create_git_blob(base64.b64encode(data).decode(), "base64")
                mode = files.blobs[path].mode if path in files.blobs else "100644"
                entries.append(InputGitTreeElement(path, mode, "blob", sha=blob.sha))
            parent = repo.get_git_commit(head.sha)
            commit = repo.create_git_commit(message, repo.create_git_tree(entries, parent.tree), [parent])
            # After a reset to an ancestor, even an unforced update would bring the dropped commits back.
            if repo.get_git_ref(f"heads/{head.ref}").object.sha != head.sha:
                raise InputError(f"The branch has moved on from {self.head}.", fix="Give the command again.")
            branch = f"{repo.url}/git/refs/heads/{quote(head.ref)}"
            repo.requester.requestJsonAndCheck("PATCH", branch, input={"sha": commit.sha, "force": False})
            return commit.sha

    def rerun_check(self) -> str:
        """A job that a comment started satisfies no required check. Says what happened."""
        workflows = self.job.inputs.workflows
        pending, said = {posixpath.basename(workflow) for workflow in workflows}, []
        try:
            with self.job.api.trying("run the check again") as repo:
                for run in repo.get_workflow_runs(head_sha=self.pull.head.sha, event="pull_request"):
                    name = posixpath.basename(run.path.partition("@")[0])
                    if name not in pending or run.head_branch != self.pull.head.ref:
                        continue
                    pending.remove(name)
                    check = f"[The check]({self.job.run_url(run.id)})"
                    if "action_required" in (run.status, run.conclusion):
                        said.append(f"{check} is waiting for a maintainer to approve it.")
                    elif run.status != "completed":
                        said.append(f"{check} is still running. If it misses this, comment `/evalbot run`.")
                    elif self.comment.created_at - run.created_at > _OLDEST:
                        said.append(f"{check} is too old to repeat, so push again. An empty commit will do.")
                    else:
                        # Jobs that passed keep their artifacts, so the gate meets the same traces.
                        which = "" if run.conclusion == "success" else "-failed-jobs"
                        # WorkflowRun's own methods would hide the reason for a refusal.
                        repo.requester.requestJsonAndCheck("POST", run.rerun_url + which)
                        said.append(f"{check} is running again.")
        except ApiError as error:
            return prose(f"{error} Re-run it from the Checks tab, or give the bot `actions: write`.")
        if pending:
            missing = f"This head has no run of {listed(sorted(pending))}, which the input `workflow` names."
            said.append(prose(f"{missing} Re-run the check from the Checks tab."))
        return " ".join(said)


def misused(usage: str) -> InputError:
    return InputError("The command is incomplete.", fix=f"Write `/evalbot {usage}` on one line.")
