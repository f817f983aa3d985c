"""A repository's commits and files, read through GitHub's API.

The Action's image has no git, a checkout holds one commit, and the bot has no checkout at all.
"""

import base64
import hashlib
import posixpath
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from github.GitTreeElement import GitTreeElement
from github.Repository import Repository

from evalbot.core.errors import InputError
from evalbot.files.tree import Blob, Snapshot
from evalbot.github.api import Api, ApiError

LFS_POINTER_START = b"version https://git-lfs.github.com/spec/v1\n"

# A job's token may make 1,000 requests an hour. So after this many files, the next ones come in batches.
_FILES_FETCHED_SINGLY = 8
_MOST_FILES_IN_A_BATCH = 250
_MOST_BYTES_IN_A_BATCH = 4_000_000
# GraphQL cuts a longer text short.
_MOST_BYTES_IN_A_TEXT = 500_000


class ApiRevisions:
    """Answers as `files.git.Revisions` asks. Each file's content is fetched once, when it is first read."""

    def __init__(self, api: Api, root: Path) -> None:
        self._api = api
        self._root = root
        self._trees: dict[str, dict[str, GitTreeElement]] = {}
        self._contents: dict[str, bytes] = {}
        self._batched: set[str] = set()
        """The blobs that a batch has asked for, whether or not it got them."""

    def files(self, commit: str) -> Snapshot:
        blobs = {}
        submodules = {}
        with self._api.trying(f"list the files of `{_short(commit)}`") as repo:
            for path, entry in self._entries(repo, commit).items():
                if entry.type == "blob":
                    blobs[path] = Blob(entry.sha, entry.mode, entry.size)
                elif entry.type == "commit":
                    submodules[path] = entry.sha
        return replace(self.snapshot(blobs), submodules=submodules)

    def snapshot(self, blobs: Mapping[str, Blob]) -> Snapshot:
        """These blobs, as if they were one commit's files."""
        return Snapshot(self._root, blobs, partial(self._read, blobs))

    def parents(self, commit: str) -> list[str]:
        with self._api.trying(f"read the commit `{_short(commit)}`") as repo:
            return [parent.sha for parent in repo.get_git_commit(commit).parents]

    def merge_base(self, one: str, other: str) -> str:
        with self._api.trying("find where the branch left its base") as repo:
            return repo.compare(one, other).merge_base_commit.sha

    def messages(self, base: str, head: str) -> list[str]:
        """The message of each commit that `head` has and `base` lacks."""
        with self._api.trying("read the pull request's commits") as repo:
            return [each.commit.message for each in repo.compare(base, head).commits]

    def _entries(self, repo: Repository, tree: str) -> dict[str, GitTreeElement]:
        """Each entry at any depth, by its path. A folder that two commits share is listed once."""
        if tree in self._trees:
            return self._trees[tree]
        listing = repo.get_git_tree(tree, recursive=True)
        if listing.truncated:
            # A file that a cut listing left out would look as if the commit never had it.
            entries = self._entries_by_folder(repo, tree)
        else:
            entries = {entry.path: entry for entry in listing.tree}
        self._trees[tree] = entries
        return entries

    def _entries_by_folder(self, repo: Repository, tree: str) -> dict[str, GitTreeElement]:
        entries = {}
        for entry in repo.get_git_tree(tree).tree:
            entries[entry.path] = entry
            if entry.type == "tree":
                for path, inner in self._entries(repo, entry.sha).items():
                    entries[f"{entry.path}/{path}"] = inner
        return entries

    def _read(self, blobs: Mapping[str, Blob], path: str) -> bytes:
        blob = blobs[path]
        if len(self._contents) >= _FILES_FETCHED_SINGLY and self._can_batch(blob):
            self._fetch_batch(self._likely_next(blobs, path))
        if blob.sha not in self._contents:
            with self._api.trying(f"fetch `{path}`") as repo:
                self._contents[blob.sha] = base64.b64decode(repo.get_git_blob(blob.sha).content)
        content = self._contents[blob.sha]
        if content.startswith(LFS_POINTER_START):
            raise InputError(
                "This file is stored in Git LFS, so GitHub's API gives only a pointer to it.",
                fix="Run evalbot on your own machine for this change, or move the file out of Git LFS.",
                file=path,
            )
        return content

    def _can_batch(self, blob: Blob) -> bool:
        is_new = blob.sha not in self._contents and blob.sha not in self._batched
        return is_new and blob.size <= _MOST_BYTES_IN_A_TEXT

    def _likely_next(self, blobs: Mapping[str, Blob], path: str) -> list[str]:
        """The SHAs of `path` and of the files of its type after it, since a glob is read in that order."""
        suffix = posixpath.splitext(path)[1]
        following = sorted(other for other in blobs if other >= path and other.endswith(suffix))
        shas: list[str] = []
        size = 0
        for other in following:
            blob = blobs[other]
            if self._can_batch(blob):
                shas.append(blob.sha)
                size += blob.size
            if len(shas) >= _MOST_FILES_IN_A_BATCH or size >= _MOST_BYTES_IN_A_BATCH:
                break
        return shas

    def _fetch_batch(self, shas: list[str]) -> None:
        """Fetches these blobs in one request. What it does not get whole is left to be fetched singly."""
        self._batched.update(shas)
        owner, _, name = self._api.repository.partition("/")
        fields = " ".join(f'b{sha}: object(oid: "{sha}") {{ ... on Blob {{ text }} }}' for sha in set(shas))
        repository = f"repository(owner: $owner, name: $name) {{ {fields} }}"
        query = f"query($owner: String!, $name: String!) {{ {repository} }}"
        try:
            answer = self._api.query("fetch files", query, owner=owner, name=name)
        except ApiError:
            return
        for found in answer["repository"].values():
            if found and found.get("text") is not None:
                # GraphQL sends text, which may not be the file's bytes. Then the SHA is no file's either.
                content = found["text"].encode(errors="replace")
                self._contents[blob_sha(content)] = content


def blob_sha(content: bytes) -> str:
    """The name under which git stores this content."""
    stored = b"blob %d\0%b" % (len(content), content)
    return hashlib.sha1(stored, usedforsecurity=False).hexdigest()


def _short(commit: str) -> str:
    """A SHA's first seven digits, or a tag's whole name."""
    return commit[:7] if len(commit) >= 40 else commit
