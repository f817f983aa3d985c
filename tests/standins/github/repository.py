"""The bare git repository behind the API."""

import tempfile
from functools import cached_property
from pathlib import Path

from tests.standins.git import GitError, git, git_bytes


class Repository:
    def __init__(self, folder):
        self._folder = folder

    @cached_property
    def folder(self):
        self._folder.mkdir(parents=True)
        git(self._folder, "init", "--quiet", "--bare", "--initial-branch=main")
        git(self._folder, "config", "uploadpack.allowAnySHA1InWant", "true")
        return self._folder

    def git(self, *args, **options):
        return git(self.folder, *args, **options)

    def attempt(self, *args):
        """git's answer, or None where it says no."""
        try:
            return self.git(*args)
        except GitError:
            return None

    def receive(self, project, branch, ref):
        project.git("push", "--quiet", "--force", self.folder, f"{branch}:{ref}")

    def resolve(self, name, kind="commit"):
        return self.attempt("rev-parse", "--verify", "--end-of-options", f"{name}^{{{kind}}}")

    def blob(self, name):
        return git_bytes(self.folder, "cat-file", "blob", name)

    def read(self, ref, path):
        return self.blob(f"{ref}:{path}").decode()

    def entries(self, tree, recursive):
        """(mode, type, sha, size, path) for each entry."""
        listing = git_bytes(
            self.folder, "ls-tree", "-z", "--long", *(["-r", "-t"] if recursive else []), tree
        )
        rows = (row.split("\t", 1) for row in listing.decode().split("\0") if row)
        return [(*facts.split(), path) for facts, path in rows]

    def write_blob(self, data):
        return self.git("hash-object", "-w", "--stdin", stdin=data)

    def write_tree(self, base, changes):
        """`changes` holds (mode, sha, path), where a sha of None removes the path."""
        rows = "".join(f"{mode if sha else 0} {sha or '0' * 40}\t{path}\0" for mode, sha, path in changes)
        with tempfile.TemporaryDirectory() as scratch:
            env = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
            self.git("read-tree", base or "--empty", env=env)
            self.git("update-index", "-z", "--index-info", stdin=rows.encode(), env=env)
            return self.git("write-tree", env=env)

    def write_commit(self, tree, parents, message, author):
        flags = [word for parent in parents for word in ("-p", parent)]
        env = {"GIT_AUTHOR_NAME": author, "GIT_AUTHOR_EMAIL": f"{author}@example.com"}
        return self.git("commit-tree", tree, *flags, stdin=message.encode(), env=env)

    def merge(self, base, head):
        """A merge commit whose first parent is `base`, or None on a conflict."""
        tree = self.attempt("merge-tree", "--write-tree", base, head)
        return tree and self.write_commit(tree, [base, head], f"Merge {head} into {base}", "GitHub")
