"""What a runner hands to the Action, and reads back from it."""

import json
from functools import cache
from pathlib import Path

from ruamel.yaml import YAML

ACTION = Path(__file__).parents[3] / "action.yml"


class Job:
    def __init__(self, github, event, workspace, inputs):
        run_id = github.next_id()
        self.folder = github.folder / f"job-{run_id}"
        self.folder.mkdir(parents=True)
        (self.folder / "event.json").write_text(json.dumps(event.payload))
        (self.folder / "output").touch()
        (self.folder / "summary").touch()
        self.token = github.read_only_token if event.read_only else github.token
        self.env = {
            **github.env,
            **input_variables({"github-token": self.token} | inputs),
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTOR": event.payload.get("sender", {}).get("login", "maintainer"),
            "GITHUB_EVENT_NAME": event.name,
            "GITHUB_EVENT_PATH": str(self.folder / "event.json"),
            "GITHUB_OUTPUT": str(self.folder / "output"),
            "GITHUB_REF": event.ref,
            "GITHUB_RUN_ID": str(run_id),
            "GITHUB_SHA": event.sha,
            "GITHUB_STEP_SUMMARY": str(self.folder / "summary"),
            "GITHUB_WORKSPACE": str(workspace.root),
            "RUNNER_TEMP": str(self.folder),
        }

    @property
    def summary(self):
        return (self.folder / "summary").read_text(encoding="utf-8")

    @property
    def outputs(self):
        """GITHUB_OUTPUT, read as strictly as the runner reads it."""
        outputs = {}
        lines = iter((self.folder / "output").read_text(encoding="utf-8").split("\n"))
        for line in filter(None, lines):
            name, equals, value = line.partition("=")
            if "<<" in name:
                name, _, delimiter = line.partition("<<")
                value = "\n".join(_until(delimiter, lines))
            else:
                assert equals, f"malformed output line: {line!r}"
            outputs[name] = value
        return outputs


def input_variables(given):
    """A runner sets every input that action.yml declares, the unused ones to their default or to nothing."""
    declared = _declared_inputs()
    assert given.keys() <= declared.keys(), f"action.yml lacks {given.keys() - declared.keys()}"
    values = {name: spec.get("default", "") for name, spec in declared.items()} | given
    return {
        f"INPUT_{name.upper()}": value if isinstance(value, str) else json.dumps(value)
        for name, value in values.items()
    }


@cache
def _declared_inputs():
    return YAML(typ="safe").load(ACTION)["inputs"]


def _until(delimiter, lines):
    for line in lines:
        if line == delimiter:
            return
        yield line
    raise AssertionError(f"the output delimiter {delimiter} is never closed")
