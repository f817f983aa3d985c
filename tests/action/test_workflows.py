"""The shipped workflows' own shell steps, run as a runner would."""

import os
import subprocess

from ruamel.yaml import YAML

from tests.action.scene import FATAL, RECORD
from tests.real.tools import ROOT
from tests.standins.github import events

WORKFLOWS = ROOT / "examples/workflows"


def run_step(workflow, job, word, workspace, **env):
    """The step's shell works out evalbot's arguments, which then run in this process, as that is quicker."""
    steps = YAML(typ="safe").load(WORKFLOWS / workflow)["jobs"][job]["steps"]
    [script] = [step["run"] for step in steps if word in step.get("run", "")]
    env = os.environ | {name: str(value) for name, value in env.items()}
    command = ["bash", "-ec", 'evalbot() { printf "%s\\n" "$@"; }\n' + script]
    arguments = subprocess.check_output(command, cwd=workspace.root, env=env, text=True)
    return workspace.cli(*arguments.splitlines()).exit_code


def sharded_check(scene, pull, tmp_path, shards=(1, 2)):
    """The workflow's own shard step, and then its gate, which has no key."""
    workspace = scene.github.checkout(pull.merge_ref)
    for shard in shards:
        checkout = scene.github.checkout(pull.merge_ref)
        checkout.git("fetch", "--quiet", "--unshallow", scene.github.repo.folder, pull.merge_ref)
        env = {"RUNNER_TEMP": tmp_path, "GITHUB_EVENT_NAME": "pull_request", "SHARD": shard, "SHARDS": 2}
        assert run_step("evalbot-sharded.yml", "shard", "--shard", checkout, **env) == 0
        answers = (tmp_path / f"shards/shard-{shard}.json").read_bytes()
        # download-artifact gives each artifact a folder, unless there is only one.
        folder = f"evalbot-shard-{shard}/" if len(shards) > 1 else ""
        workspace.write(f".evalbot/shards/{folder}shard-{shard}.json", answers)
    # Its version 3, which Enterprise Server needs, also downloads the artifacts of an earlier attempt.
    workspace.write(".evalbot/shards/evalbot-result/evalbot.yml.json", "{}")
    steps = YAML(typ="safe").load(WORKFLOWS / "evalbot-sharded.yml")["jobs"]["evalbot"]["steps"]
    [inputs] = [step["with"] for step in steps if step.get("id") == "gate"]
    return scene.check(pull, inputs, key=False, workspace=workspace)


def test_the_sharded_gate_needs_every_shard_and_the_committed_record(scene, tmp_path):
    scene.project.write("handoff.md", "A new rubric.\n")
    pull = scene.open_pull()
    gate = sharded_check(scene, pull, tmp_path)
    assert (gate.exit_code, len(scene.model.requests)) == (3, 6)

    scene.project.write(RECORD, gate.workspace.read(RECORD))
    scene.push(pull)
    assert sharded_check(scene, pull, tmp_path, shards=()).exit_code == 2
    assert sharded_check(scene, pull, tmp_path, shards=[1]).exit_code == 3
    passed = sharded_check(scene, pull, tmp_path)
    assert (passed.exit_code, passed.result["judges"][0]["verification"]["confirmed"]) == (0, 6)


def test_the_sharded_gate_overturns_a_forged_verdict(scene, tmp_path):
    scene.add(FATAL)
    scene.record()
    scene.forge("hard", "fail")
    ran = sharded_check(scene, scene.open_pull(), tmp_path)
    assert (ran.exit_code, ran.result["judges"][0]["verification"]["overturned"]) == (1, ["hard"])


def test_the_scheduled_verification_fails_without_a_key(scene):
    scene.github.push(scene.project)
    ran = (scene.act(events.schedule(scene.github), {"verify": "all"}, key=key) for key in (True, False))
    assert [run.exit_code for run in ran] == [0, 3]
