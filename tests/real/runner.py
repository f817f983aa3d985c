"""Runs workflows under act, a real Actions runner, against the GitHub stand-in.

evalbot's two actions are the real ones. GitHub's own are replaced by `standin_actions.py`.
"""

import json
import os
import shutil
import uuid
from dataclasses import dataclass, field
from pathlib import Path

from ruamel.yaml import YAML

from tests.real import standin_actions
from tests.real.tools import ROOT, run
from tests.standins.project import Project, to_yaml

EVALBOT = "local/evalbot"
STANDINS = "local/standins"
# All that the composite action installs evalbot from.
SOURCES = ("pyproject.toml", "uv.lock", "README.md", "LICENSE")
STANDIN_INPUTS = ("name", "path", "key", "restore-keys")


@dataclass
class JobResult:
    result: str | None  # "success", "failure", or None when the job was skipped
    log: str
    outputs: dict[str, str]
    summary: str
    workspace: Project = field(repr=False)
    jobs: dict[str, str] = field(default_factory=dict)  # each job's own result


class Runner:
    def __init__(self, folder, github, image, docker_host):
        self.folder = folder
        self.github = github
        self.image = image
        self.docker_host = docker_host

    def run(self, event, inputs=None, *, workflow=None, secrets=None, variables=None):
        """Run a workflow for `event`, in a new depth-1 checkout of its commit.

        It is the `workflow` file, or else a single evalbot step with `inputs`.
        """
        files = Project(self.folder / uuid.uuid4().hex)
        workspace = self.github.checkout(event.sha)
        self._write_evalbot(files)
        self._write_standins(files)
        definition = YAML().load(workflow) if workflow else _one_step(event, inputs or {})
        for job in definition["jobs"].values():
            _use_local_actions(job["steps"])
        # act names containers after the workflow, so a fixed name would collide across test runs.
        definition["name"] = files.root.name

        token = self.github.read_only_token if event.read_only else self.github.token
        # Without these, act would hand the job the public GitHub API, and the SDKs would use their makers'.
        env = self.github.env | {name: os.environ[name] for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL")}
        env |= {"GITHUB_REF": event.ref, "SHA_REF": event.sha, "GITHUB_RUN_ID": self.github.start_run().id}
        done = run(
            "act",
            event.name,
            f"--workflows={files.write('workflow.yml', to_yaml(definition))}",
            f"--eventpath={files.write('event.json', json.dumps(event.payload))}",
            f"--local-repository={EVALBOT}@v0={files / 'evalbot'}",
            f"--local-repository={STANDINS}@v0={files / 'standins'}",
            f"--platform=ubuntu-latest={self.image.containers.runner_image}",
            *_options("env", env),
            *_options("secret", {"GITHUB_TOKEN": token} | (secrets or {})),
            *_options("var", variables or {}),
            *("--bind", "--json", "--rm", "--pull=false", "--action-offline-mode", "--no-cache-server"),
            *("--artifact-server-addr=127.0.0.1", "--container-daemon-socket=-"),
            cwd=workspace.root,
            env={
                "PATH": os.environ["PATH"],
                "HOME": str(files.root),
                "DOCKER_HOST": self.docker_host,
                "ACT_DISABLE_VERSION_CHECK": "1",
            },
            check=False,
        )
        return _read_log(done, workspace)

    def _write_evalbot(self, files):
        """A copy of this repository as a release has it, with an action.yml that names the image."""
        action = YAML(typ="safe").load(ROOT / "action.yml")
        action["runs"]["image"] = f"docker://{self.image.name}"
        files.write("evalbot/action.yml", to_yaml(action))
        trial = YAML().load(ROOT / "trial/action.yml")
        _use_local_actions(trial["runs"]["steps"])
        files.write("evalbot/trial/action.yml", to_yaml(trial))
        for name in SOURCES:
            shutil.copy(ROOT / name, files / "evalbot")
        shutil.copytree(ROOT / "evalbot", files / "evalbot/evalbot", ignore=shutil.ignore_patterns("__py*"))

    def _write_standins(self, files):
        script = Path(standin_actions.__file__).read_text()
        for name in standin_actions.ACTIONS:
            step = {
                "shell": "bash",
                "run": f"python3 -I - {name} <<'END'\n{script}END\n",
                "env": {"INPUTS": "${{ toJSON(inputs) }}", "RUNTIME_TOKEN": self.github.token},
            }
            inputs = {input: {"default": ""} for input in STANDIN_INPUTS}
            action = {"name": name, "inputs": inputs, "runs": {"using": "composite", "steps": [step]}}
            files.write(f"standins/{name}/action.yml", to_yaml(action))


def _options(name, values):
    return [f"--{name}={key}={value}" for key, value in values.items()]


def _one_step(event, inputs):
    steps = [{"uses": "OWNER/evalbot@v0", "with": inputs}]
    return {"on": event.name, "jobs": {"evalbot": {"runs-on": "ubuntu-latest", "steps": steps}}}


def _use_local_actions(steps):
    for step in steps:
        action = step.get("uses", "").partition("@")[0]
        if action.startswith("OWNER/evalbot"):
            step["uses"] = f"{action.replace('OWNER/evalbot', EVALBOT)}@v0"
        elif action:
            assert action in standin_actions.ACTIONS, f"act would download {action}"
            step["uses"] = f"{STANDINS}/{action}@v0"


def _read_log(done, workspace):
    entries = [json.loads(line) for line in done.stdout.split("\n") if line.startswith("{")]
    results = [entry["jobResult"] for entry in entries if "jobResult" in entry]
    assert results or not done.returncode, f"act ran no job:\n{done.stdout}{done.stderr}"
    return JobResult(
        result=next((result for result in ("failure", "success") if result in results), None),
        log="\n".join(entry["msg"].rstrip("\n") for entry in entries),
        outputs={entry["name"]: entry["arg"] for entry in entries if entry.get("command") == "set-output"},
        summary="".join(entry["content"] for entry in entries if entry.get("command") == "summary"),
        workspace=workspace,
        jobs={entry["jobID"]: entry["jobResult"] for entry in entries if "jobResult" in entry},
    )
