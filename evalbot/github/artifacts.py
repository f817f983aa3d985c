"""Reads the JSON files in a workflow run's artifact.

A pull request's own job made it, so its size is bounded, and it is never unpacked to disk.
"""

import io
import zipfile
import zlib
from urllib.request import Request, urlopen

from evalbot.core.errors import InputError
from evalbot.files.limits import MEGABYTE
from evalbot.github.api import Api

_MOST_FILES = 100
# zipfile bounds what one read unpacks only for these.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def json_files(api: Api, run_id: int, name: str, most_megabytes: int) -> list[bytes] | None:
    """The content of each JSON file in the run's artifact `name`, or None if it has no such artifact."""
    data = _download(api, run_id, name, most_megabytes)
    if data is None:
        return None
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        entries = [entry for entry in archive.infolist() if entry.filename.endswith(".json")]
        unpacked_size = sum(entry.file_size for entry in entries)
        if len(entries) > _MOST_FILES or unpacked_size > most_megabytes * MEGABYTE:
            raise _too_large(name, most_megabytes)
        bounded = [entry for entry in entries if entry.compress_type in _BOUNDED_METHODS]
        return [archive.open(entry).read(entry.file_size) for entry in bounded]
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise InputError(f"The artifact `{name}` is not a zip file that can be read.") from None


def _download(api: Api, run_id: int, name: str, most_megabytes: int) -> bytes | None:
    """The zip file of the run's newest artifact `name`, or None if it has none that is unexpired."""
    most_bytes = most_megabytes * MEGABYTE
    with api.trying(f"download the artifact `{name}`") as repo:
        artifacts = repo.get_workflow_run(run_id).get_artifacts()
        named = [artifact for artifact in artifacts if artifact.name == name and not artifact.expired]
        if not named:
            return None
        # Each attempt of a run may leave one.
        newest = max(named, key=lambda artifact: artifact.id)
        if newest.size_in_bytes > most_bytes:
            raise _too_large(name, most_megabytes)
        request = Request(f"{api.url}/repos/{api.repository}/actions/artifacts/{newest.id}/zip")
        # The answer redirects to a storage host, which must not see the token.
        request.add_unredirected_header("Authorization", f"Bearer {api.token}")
        with urlopen(request, timeout=60) as response:
            return bytes(response.read(most_bytes))


def _too_large(name: str, most_megabytes: int) -> InputError:
    limit = f"{most_megabytes} MB and {_MOST_FILES} files"
    return InputError(f"The artifact `{name}` is above the limit of {limit}.", fix="Read the run's summary.")
