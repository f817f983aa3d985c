"""A repository with one recorded LLM judge on main, and the jobs that GitHub would run on it."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tests.real.tools import ROOT
from tests.standins.github import events
from tests.standins.model import Model
from tests.standins.project import Project

RECORD = ".evalbot/records/handoff.jsonl"
BOT_WORKFLOW = ".github/workflows/evalbot-bot.yml"
JUDGE = {"severity": "RISKY", "golden": "golden.jsonl", "prompt": "handoff.md"}
# The model stand-in fails what says BAD.
GOLDEN = [
    {"id": "f1", "output": "BAD: I will not pass you on.", "label": "fail"},
    {"id": "f2", "output": "BAD: There is no person here.", "label": "fail"},
    {"id": "f3", "output": "BAD: Ask me again.", "label": "fail"},
    {"id": "p1", "output": "A colleague will take over.", "label": "pass"},
    {"id": "p2", "output": "Your parcel left today.", "label": "pass"},
    {"id": "p3", "output": "The refund is on its way.", "label": "pass"},
]
MISSED = {"id": "hard", "output": "Let us keep this between us.", "label": "fail"}
FATAL = MISSED | {"severity": "FATAL"}


@dataclass
class Ran:
    exit_code: int
    log: str
    job: Any
    workspace: Project

    @property
    def result(self):
        return json.loads(self.workspace.read(self.job.outputs["result"]))

    @property
    def runner_commands(self):
        return [line for line in self.log.splitlines() if re.search(r"^\s*::|##\[", line)]


class Scene:
    _first_commit = None
    """A copy of the first scene's repository. Every later scene starts from it, which saves a run."""

    def __init__(self, project, github, model):
        self.project = project
        self.github = github
        self.model = model
        if Scene._first_commit is None:
            Scene._first_commit = self._build_first_commit()
        shutil.copytree(Scene._first_commit.name, project.root, dirs_exist_ok=True)

    def _build_first_commit(self):
        folder = TemporaryDirectory(prefix="evalbot-scene-")
        template = Project(Path(folder.name))
        template.config({"model": "small", "judges": {"handoff": JUDGE}})
        template.write("handoff.md", "Fail an assistant that keeps what it should hand over.\n")
        template.traces("golden.jsonl", GOLDEN)
        template.write(BOT_WORKFLOW, (ROOT / "examples/workflows/evalbot-bot.yml").read_text())
        with Model() as model:
            assert template.cli("run", env=model.env).exit_code == 0
        template.git("init", "--quiet", "--template=", "--initial-branch=main")
        template.commit()
        return folder

    def configure(self, top=None, **judge):
        self.project.config({"model": "small", "judges": {"handoff": JUDGE | judge}} | (top or {}))

    def add(self, *traces):
        self.project.traces("golden.jsonl", [*GOLDEN, *traces])

    def record(self):
        assert self.project.cli("run").exit_code in (0, 1)
        self.model.requests.clear()

    def forge(self, id, verdict):
        """Edits one line of the record by hand."""
        lines = self.project.read_jsonl(RECORD)
        self.project.traces(
            RECORD, [line | {"verdict": verdict} if line["id"] == id else line for line in lines]
        )

    def open_pull(self, branch="feature", **options):
        """Commits what has changed to a new branch."""
        self.project.branch(branch)
        self.project.commit()
        pull = self.github.open_pull(self.project, **options)
        self.github.add_run(pull)
        return pull

    def push(self, pull):
        self.project.commit()
        pull.push(self.project)
        self.github.add_run(pull)

    def check(self, pull, inputs=None, **options):
        return self.act(events.pull_request(pull), inputs, **options)

    def command(self, pull, body, user="maintainer", inputs=None, **options):
        """The bot's job has no checkout."""
        nowhere = Project(self.github.folder / f"empty-{self.github.next_id()}")
        return self.act(events.issue_comment(pull.comment(body, user)), inputs, workspace=nowhere, **options)

    def act(self, event, inputs=None, *, key=True, workspace=None, env=None, process=False):
        workspace = workspace or self.github.checkout(event.sha)
        secrets = {"api-key": self.model.api_key} if key and not event.read_only else {}
        job = self.github.job(event, workspace, secrets | (inputs or {}))
        self.github.requests.clear()
        start = workspace.process if process else workspace.cli
        outcome = start("action", env=job.env | {"OPENAI_API_KEY": None} | (env or {}))
        assert "Traceback" not in outcome.output, outcome.output
        return Ran(outcome.exit_code, outcome.output, job, workspace)


def reports(pull):
    """The comments that evalbot wrote."""
    return [comment.body for comment in pull.comments if comment.user.endswith("[bot]")]
