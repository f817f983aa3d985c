"""Each command's report, word for word. After a deliberate change, pass --snapshot-update."""

import pytest

from tests.report.every_command import COMMANDS, plant


def key_paths(value, path=""):
    if isinstance(value, list):
        return {found for item in value for found in key_paths(item, f"{path}[]")} or {path}
    if isinstance(value, dict) and value:
        return {found for key, item in value.items() for found in key_paths(item, f"{path}.{key}")}
    return {path}


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: " ".join(command.split()[:2]))
def test_reports(project, model, snapshot, command):
    plant(project, model, quote="all")
    config = project.read("evalbot.yml")
    for name in ("text", "markdown", "json"):
        outcome = project.cli(*command.split(), "--format", name)
        report = "\n".join(sorted(key_paths(outcome.json))) if name == "json" else outcome.stdout
        assert report == snapshot(name=name)
        project.write("evalbot.yml", config)
