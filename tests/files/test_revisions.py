from evalbot.files.git import Checkout, LocalGit, checked_out
from evalbot.files.tree import Folder

FILES = [
    "a.jsonl",
    ".hidden.jsonl",
    "g/a.jsonl",
    "g/B.JSONL",
    "g/[x].csv",
    "g/.old/a.jsonl",
    "g/d/e/{a,b}.csv",
]
PATTERNS = [
    "*.jsonl",
    ".*",
    "**/*.jsonl",
    "g/**",
    "*/?.*",
    "g/[!a]*",
    "g/[[]x].csv",
    "**/{a,b}.csv",
    "l/*",
    "*/*/*/*",
]


def test_a_commit_matches_the_same_files_as_its_checkout(project):
    for name in FILES:
        project.write(name, "{}")
    (project / "l").symlink_to("g")
    project.commit()
    commit, checkout = LocalGit(project.root).files("HEAD"), Folder(project.root)
    for pattern in PATTERNS:
        assert commit.glob(pattern) == checkout.glob(pattern) != [], pattern


def test_what_is_checked_out_is_known_without_git(project, monkeypatch, tmp_path):
    assert checked_out(tmp_path) is None
    project.git_init()
    project.write("a.txt", "a")
    project.commit()
    project.branch("fix/one")
    commit = project.git("rev-parse", "HEAD").strip()
    project.git("pack-refs", "--all")
    project.git("worktree", "add", "--detach", str(tmp_path / "detached"))
    project.git("worktree", "add", "-b", "other", str(tmp_path / "linked"))
    monkeypatch.setenv("PATH", "")
    assert checked_out(project.root) == Checkout("fix/one", commit)
    assert checked_out(tmp_path / "detached") == Checkout(None, commit)
    assert checked_out(tmp_path / "linked") == Checkout("other", commit)
