"""On `workflow_run`: posts the comment that a fork's read-only token could not. The result is untrusted."""

import io
import zipfile
import zlib
from contextlib import suppress
from urllib.request import Request, urlopen

from pydantic import ValidationError

from evalbot.core.errors import InputError
from evalbot.files.limits import MEGABYTE
from evalbot.gate.decide import status_from
from evalbot.gate.report import render_gate
from evalbot.gate.result import overall_severity
from evalbot.github.api import Api, ApiError
from evalbot.github.events import WorkflowRun
from evalbot.github.job import Job
from evalbot.github.results import SavedResult
from evalbot.report.destination import Destination

_PROVENANCE = "<sub>Relayed from the pull request's own run, which its author controls.</sub>"
_MOST_BYTES = 32 * MEGABYTE
_MOST_FILES = 100
# zipfile bounds what one read unpacks only for these.
_BOUNDED = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def relay(job: Job) -> int:
    """Exits 0 once the result is posted, whatever its status: the required check is the other run."""
    run = job.event(WorkflowRun, "workflow_run")
    # A run that waits for a maintainer's approval is `completed` too.
    has_run = run.conclusion not in (None, "action_required")
    if not (run.event == "pull_request" and has_run and (numbers := _pulls_at(job.api, run))):
        job.runner.log("Nothing to post: this is no finished run on the head of an open pull request.")
        return 0
    try:
        result = _read_result(job, run)
        numbers = [_owner_of(result, run, numbers)]
        _require_consistent(result, run)
        exit_code, comment = 0, _render(result, job.destination(job.api.pull(numbers[0]), run.id))
        job.runner.summarize(comment)
    except (InputError, ApiError) as error:
        exit_code, _ = job.fail(error)
        comment = job.no_result("The run's result cannot be shown", error, run.id)
    for number in numbers:
        job.post_report(number, run.head_sha, comment)
    return exit_code


def _pulls_at(api: Api, run: WorkflowRun) -> list[int]:
    """By GitHub's account of the run alone. Its `pull_requests` is empty for a fork."""
    if (source := run.repository) is None:
        return []
    with api.trying("find the pull request") as repo:
        return [
            pull.number
            for pull in repo.get_pulls(state="open", head=f"{source.partition('/')[0]}:{run.head_branch}")
            if pull.head.sha == run.head_sha and pull.head.repo and pull.head.repo.full_name == source
        ]


def _read_result(job: Job, run: WorkflowRun) -> SavedResult:
    """Only the config that the relay's workflow names, so that a fork cannot open further comments."""
    name, config = job.inputs.artifact, job.inputs.config
    for data in _json_files(job.api, run.id, name):
        with suppress(ValidationError):
            if (result := SavedResult.model_validate_json(data)).config == config:
                return result
    raise InputError(f"The artifact `{name}` holds no valid result for `{config}`.")


def _owner_of(result: SavedResult, run: WorkflowRun, numbers: list[int]) -> int:
    """One branch can have pull requests into several bases. The result may only choose among them."""
    origin = result.pull_request
    if origin is None and len(numbers) == 1:
        return numbers[0]
    if origin is None or origin.head_sha != run.head_sha or origin.number not in numbers:
        raise InputError("The result is for another pull request or commit.")
    return origin.number


def _require_consistent(result: SavedResult, run: WorkflowRun) -> None:
    if result.status != "pass":
        return
    if run.conclusion != "success":
        raise InputError(f"The result says pass, but the run ended in `{run.conclusion}`.")
    with suppress(KeyError):
        if status_from(result.findings) == "pass" and not overall_severity(result.judges)["FATAL"]:
            return
    raise InputError("The result says pass, but its own findings do not.")


def _render(result: SavedResult, destination: Destination) -> str:
    try:
        return f"{_PROVENANCE}\n\n{render_gate(result, destination, 'markdown')}"
    except (LookupError, ValueError, ArithmeticError, TypeError):
        raise InputError("The result holds counts that evalbot never writes.") from None


def _json_files(api: Api, run_id: int, name: str) -> list[bytes]:
    """Those in a run's artifact. A fork made it, so it is bounded, and never unpacked to disk."""
    data = _download(api, run_id, name)
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        entries = [entry for entry in archive.infolist() if entry.filename.endswith(".json")]
        if len(entries) > _MOST_FILES or sum(entry.file_size for entry in entries) > _MOST_BYTES:
            raise _too_large(name)
        return [archive.open(e).read(e.file_size) for e in entries if e.compress_type in _BOUNDED]
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise InputError(f"The artifact `{name}` is not a zip file that can be read.") from None


def _download(api: Api, run_id: int, name: str) -> bytes:
    with api.trying("download the run's artifact") as repo:
        named = [a for a in repo.get_workflow_run(run_id).get_artifacts() if a.name == name and not a.expired]
        if not named:
            raise InputError(f"The run left no artifact `{name}`.", fix="Its log says why.")
        # Each attempt of a run may leave one.
        artifact = max(named, key=lambda artifact: artifact.id)
        if artifact.size_in_bytes > _MOST_BYTES:
            raise _too_large(name)
        request = Request(f"{api.url}/repos/{api.repository}/actions/artifacts/{artifact.id}/zip")
        # The answer redirects to a storage host, which must not see the token.
        request.add_unredirected_header("Authorization", f"Bearer {api.token}")
        with urlopen(request, timeout=60) as response:
            return bytes(response.read(_MOST_BYTES))


def _too_large(name: str) -> InputError:
    limits = f"{_MOST_BYTES // MEGABYTE} MB and {_MOST_FILES} results"
    return InputError(f"The artifact `{name}` is above the limit of {limits}.", fix="Read the run's summary.")
