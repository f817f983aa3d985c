"""The real git, cut off from the settings of whoever runs the tests."""

import os
import subprocess

SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    # Otherwise each commit starts a second process, to see whether the repository needs tidying.
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "maintenance.auto",
    "GIT_CONFIG_VALUE_0": "false",
    "GIT_AUTHOR_NAME": "author",
    "GIT_AUTHOR_EMAIL": "author@example.com",
    "GIT_COMMITTER_NAME": "author",
    "GIT_COMMITTER_EMAIL": "author@example.com",
}


class GitError(Exception):
    pass


def git_bytes(folder, *args, stdin=b"", env=None):
    # Under a git hook, GIT_DIR and its like would point at the developer's own repository.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    done = subprocess.run(
        ["git", *map(str, args)],
        cwd=folder,
        input=stdin,
        env=inherited | SETTINGS | (env or {}),
        capture_output=True,
    )
    if done.returncode:
        raise GitError(f"git {args}: {(done.stdout + done.stderr).decode(errors='replace')}")
    return done.stdout


def git(folder, *args, **options):
    return git_bytes(folder, *args, **options).decode().strip()
