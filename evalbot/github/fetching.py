"""Brings one more commit into a job's shallow checkout, so that the product can be run there too."""

import base64

from evalbot.files.git import LocalGit
from evalbot.files.tree import Unreachable
from evalbot.github.job import Job


def fetch_commit(job: Job, ref: str) -> None:
    """Makes a commit or tag available in the checkout, without its history. Raises Unreachable."""
    git = LocalGit(job.workspace.root)
    if _has_commit(git, ref):
        return
    options = ["--no-tags", "--no-recurse-submodules"]
    if git.run("rev-parse", "--is-shallow-repository").strip() == b"true":
        options.append("--depth=1")
    try:
        git.run("fetch", *options, "--end-of-options", "origin", ref, env=_git_credentials(job))
    except Unreachable as error:
        advice = "It must be a tag or a whole commit SHA, and the job needs `contents: read`."
        raise Unreachable(f"Could not fetch `{ref}` to compare the product with. {advice} {error}") from None
    if not _has_commit(git, ref):
        git.run("update-ref", f"refs/tags/{ref}", "FETCH_HEAD")


def _has_commit(git: LocalGit, ref: str) -> bool:
    try:
        git.commit_of(ref)
    except Unreachable:
        return False
    return True


def _git_credentials(job: Job) -> dict[str, str]:
    """Variables that sign one git command in. Nothing is left on disk for the product to find."""
    variables = {"GIT_TERMINAL_PROMPT": "0"}
    if not job.inputs.token:
        return variables
    setting = f"http.{job.server_url}/.extraheader"
    login = base64.b64encode(f"x-access-token:{job.inputs.token}".encode()).decode()
    return variables | {
        "GIT_CONFIG_COUNT": "2",
        # An empty value drops a header that the checkout step kept. GitHub refuses a request with two.
        "GIT_CONFIG_KEY_0": setting,
        "GIT_CONFIG_VALUE_0": "",
        "GIT_CONFIG_KEY_1": setting,
        "GIT_CONFIG_VALUE_1": f"Authorization: Basic {login}",
    }
