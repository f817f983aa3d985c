"""A user's repository in a temporary folder, and evalbot's command line inside it."""

import io
import json
import os
import subprocess
import sys
from contextlib import chdir
from dataclasses import dataclass
from textwrap import dedent

from click.testing import CliRunner
from dulwich.repo import Repo
from ruamel.yaml import YAML

from tests.standins.git import git


@dataclass
class Outcome:
    exit_code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.stdout.strip(), f"no report; exit {self.exit_code}: {self.stderr}"
        return json.loads(self.stdout)

    @property
    def output(self):
        return self.stdout + self.stderr


def to_yaml(data):
    stream = io.StringIO()
    YAML().dump(data, stream)
    return stream.getvalue()


class Project:
    def __init__(self, root):
        root.mkdir(parents=True, exist_ok=True)
        self.root = root
        self._processes = []

    def __truediv__(self, name):
        return self.root / name

    def write(self, name, content):
        """Write text or bytes exactly as given, line ends included."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def config(self, content, name="evalbot.yml"):
        return self.write(name, dedent(content) if isinstance(content, str) else to_yaml(content))

    def traces(self, name, rows):
        return self.write(name, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))

    def read_jsonl(self, name):
        return [json.loads(line) for line in self.read(name).split("\n") if line.strip()]

    def git(self, *args):
        return git(self.root, *args)

    def git_init(self):
        self.git("init", "--quiet", "--initial-branch=main")

    def commit(self, message="Change files"):
        """Commit everything, starting the repository on `main` if need be. Returns the SHA."""
        if not (self.root / ".git").exists():
            self.git_init()
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        with Repo(self.root) as repository:
            return repository.head().decode()

    def branch(self, name):
        self.git("switch", "--quiet", "--create", name)

    def switch(self, name):
        self.git("switch", "--quiet", name)

    def cli(self, *args, env=None, stdin=None):
        """Run evalbot in this process, where a crash fails the test. None in `env` unsets a variable."""
        from evalbot.cli import main

        with chdir(self.root):
            result = CliRunner().invoke(
                main, list(map(str, args)), input=stdin, env=env, catch_exceptions=False, prog_name="evalbot"
            )
        return Outcome(result.exit_code, result.stdout, result.stderr)

    def spawn(self, *args, env=None, **popen):
        """Start evalbot as a real process. It is killed when the test ends."""
        environment = {name: value for name, value in (os.environ | (env or {})).items() if value is not None}
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [sys.executable, "-I", "-m", "evalbot", *map(str, args)],
            cwd=self.root,
            env=environment,
            encoding="utf-8",
            **(streams | popen),
        )
        self._processes.append(process)
        return process

    def process(self, *args, timeout=120, **options):
        """As `cli`, but in a real process."""
        process = self.spawn(*args, **options)
        stdout, stderr = process.communicate(timeout=timeout)
        assert "Traceback (most recent call last)" not in (stderr or ""), stderr
        return Outcome(process.returncode, stdout, stderr)

    def close(self):
        for process in self._processes:
            with process:
                process.kill()
