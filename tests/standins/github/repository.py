"""The bare git repository behind the API. dulwich does the work, since a process for each step is slow."""

import stat
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dulwich.graph import find_merge_base
from dulwich.index import commit_tree
from dulwich.object_store import iter_tree_contents
from dulwich.objects import S_ISGITLINK, Blob, Commit, Tag, Tree
from dulwich.repo import Repo

from tests.standins.git import GitError, git


@dataclass
class Entry:
    path: str
    mode: str
    kind: str
    sha: str


class Repository:
    def __init__(self, folder):
        self._folder = folder

    @cached_property
    def _repo(self):
        self._folder.mkdir(parents=True)
        repo = Repo.init_bare(self._folder, default_branch=b"main")
        with (self._folder / "config").open("a") as config:
            config.write("[uploadpack]\n\tallowAnySHA1InWant = true\n")
        return repo

    @property
    def folder(self):
        return Path(self._repo.path)

    def git(self, *args, **options):
        """The real git, for a test that looks into the repository."""
        return git(self.folder, *args, **options)

    def receive(self, project, branch, ref):
        """A forced push of the project's branch to `ref`."""
        with Repo(project.root) as source:
            tip = source.refs[f"refs/heads/{branch}".encode()]
            _copy_commits(source, self._repo, tip)
        self.set_ref(ref, tip.decode())

    def set_ref(self, ref, sha):
        """A `sha` of None deletes the ref."""
        if sha is None:
            self._repo.refs.remove_if_equals(ref.encode(), None)
        else:
            self._repo.refs[ref.encode()] = sha.encode()

    def resolve(self, name, kind="commit"):
        """The SHA of the commit, tree or blob that a SHA, ref, branch or tag stands for, or None."""
        found = self._lookup(name)
        if isinstance(found, Tag):
            found = self._repo[found.object[1]]
        if isinstance(found, Commit) and kind == "tree":
            return found.tree.decode()
        if found is not None and found.type_name.decode() == kind:
            return found.id.decode()
        return None

    def _lookup(self, name):
        for candidate in (name, f"refs/heads/{name}", f"refs/tags/{name}"):
            try:
                return self._repo[candidate.encode()]
            except (KeyError, ValueError):
                continue
        return None

    def commit(self, sha):
        return self._repo[sha.encode()]

    def parents(self, sha):
        return [parent.decode() for parent in self.commit(sha).parents]

    def merge_base(self, one, other):
        bases = find_merge_base(self._repo, [one.encode(), other.encode()])
        return bases[0].decode() if bases else None

    def commits_between(self, base, head):
        """The commits that `head` has and `base` lacks, oldest first."""
        walker = self._repo.get_walker([head.encode()], exclude=[base.encode()], order="topo", reverse=True)
        return [entry.commit.id.decode() for entry in walker]

    def blob(self, sha):
        return self._repo[sha.encode()].data

    def read(self, ref, path):
        tree = self._repo[self.resolve(ref, "tree").encode()]
        _, sha = tree.lookup_path(self._repo.__getitem__, path.encode())
        return self._repo[sha].data.decode()

    def entries(self, tree, recursive, folder=""):
        for name, mode, sha in self._repo[tree.encode()].iteritems():
            entry = Entry(folder + name.decode(), f"{mode:06o}", _kind_of(mode), sha.decode())
            yield entry
            if recursive and entry.kind == "tree":
                yield from self.entries(entry.sha, recursive, f"{entry.path}/")

    def write_blob(self, data):
        return self._add(Blob.from_string(data))

    def write_tree(self, base, changes):
        """`changes` are entries, where a SHA of None removes the path."""
        store = self._repo.object_store
        files = {}
        if base:
            for path, mode, sha in iter_tree_contents(store, self._existing(base, "tree")):
                files[path] = (path, sha, mode)
        for change in changes:
            path = change.path.encode()
            if change.sha is None:
                files.pop(path, None)
            else:
                files[path] = (path, self._existing(change.sha, "blob"), int(change.mode, 8))
        return commit_tree(store, files.values()).decode()

    def write_commit(self, tree, parents, message, author):
        commit = Commit()
        commit.tree = self._existing(tree, "tree")
        commit.parents = [self._existing(parent, "commit") for parent in parents]
        commit.author = commit.committer = f"{author} <{author}@example.com>".encode()
        commit.author_time = commit.commit_time = int(time.time())
        commit.author_timezone = commit.commit_timezone = 0
        commit.message = message.encode()
        return self._add(commit)

    def merge(self, base, head):
        """A merge commit whose first parent is `base`, or None on a conflict."""
        if self.merge_base(base, head) == base:
            tree = self.resolve(head, "tree")
        else:
            try:
                tree = self.git("merge-tree", "--write-tree", base, head)
            except GitError:
                return None
        return self.write_commit(tree, [base, head], f"Merge {head} into {base}", "GitHub")

    def check_out(self, sha, folder, origin):
        """Make `folder` a detached depth-1 clone, as actions/checkout does."""
        commit = self.commit(sha)
        with Repo.init(folder, default_branch=b"main") as clone:
            _copy_tree(self._repo, clone, commit.tree)
            clone.object_store.add_object(commit)
            clone.update_shallow([commit.id], None)
            (folder / ".git/HEAD").write_text(f"{sha}\n")
            with (folder / ".git/config").open("a") as config:
                config.write(f'[remote "origin"]\n\turl = {origin}\n')
            clone.get_worktree().reset_index(commit.tree)

    def _existing(self, name, kind):
        sha = self.resolve(name, kind)
        if sha is None:
            raise GitError(f"There is no {kind} {name}.")
        return sha.encode()

    def _add(self, git_object):
        self._repo.object_store.add_object(git_object)
        return git_object.id.decode()


def _copy_commits(source, target, tip):
    """Copy a commit with its files and its history."""
    pending = [tip]
    while pending:
        sha = pending.pop()
        if sha not in target.object_store:
            commit = source[sha]
            _copy_tree(source, target, commit.tree)
            target.object_store.add_object(commit)
            pending += commit.parents


def _copy_tree(source, target, sha):
    if sha in target.object_store:
        return
    git_object = source[sha]
    if isinstance(git_object, Tree):
        for entry in git_object.iteritems():
            if not S_ISGITLINK(entry.mode):
                _copy_tree(source, target, entry.sha)
    target.object_store.add_object(git_object)


def _kind_of(mode):
    if S_ISGITLINK(mode):
        return "commit"
    return "tree" if stat.S_ISDIR(mode) else "blob"
