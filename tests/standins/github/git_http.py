"""Serves `git fetch` over HTTP, as a private repository does: only with a token."""

import base64
import gzip

from tests.standins.git import GitError, git_bytes
from tests.standins.server import Response

PATHS = ("info/refs", "git-upload-pack")
_ANNOUNCEMENT = b"001e# service=git-upload-pack\n0000"


def answer_git(github, request):
    credentials = request.headers.get_all("Authorization") or []
    if len(credentials) != 1 or _token_in(credentials[0]) not in github.logins:
        return Response(401, "Authentication failed", {"WWW-Authenticate": "Basic"})
    command = (github.repo.folder, "upload-pack", "--stateless-rpc")
    if request.method == "GET":
        refs = git_bytes(*command, "--advertise-refs", ".")
        return Response(200, _ANNOUNCEMENT + refs, _of_type("advertisement"))
    wanted = request.raw
    if request.headers.get("Content-Encoding") == "gzip":
        wanted = gzip.decompress(wanted)
    try:
        return Response(200, git_bytes(*command, ".", stdin=wanted), _of_type("result"))
    except GitError:
        return Response(404, "not our ref")


def _token_in(header):
    return base64.b64decode(header.partition(" ")[2]).decode().partition(":")[2]


def _of_type(kind):
    return {"Content-Type": f"application/x-git-upload-pack-{kind}"}
