"""The product's workflow without a runner: the composite action's steps, and then the gate.

tests/real/test_example.py runs the same under act, from trial/action.yml itself.
"""

import io
import tarfile
from dataclasses import dataclass
from pathlib import Path

from tests.action.scene import Ran

# It answers with reply.txt, in words that vary, and counts its runs outside the checkout.
APP = 'echo run >> "$RUN_LOG"\nprintf "%s (%s)" "$(cat reply.txt)" "$$"\n'
PRODUCT = {"command": "sh app.sh", "cases": ["cases.jsonl"], "paths": ["app.sh", "reply.txt"], "trials": 2}
CASES = [{"id": f"case-{number}", "input": f"Question {number}?"} for number in range(5)]


@dataclass
class Workflow:
    """One run of both jobs."""

    gate: Ran
    trial_exit_code: int
    trial_log: str
    product_runs: int
    trial_calls: int
    gate_calls: int
    run: object

    @property
    def exit_code(self):
        return self.gate.exit_code

    @property
    def cost(self):
        return self.product_runs + self.trial_calls + self.gate_calls


class TwoJobs:
    def __init__(self, scene):
        self.scene = scene
        self.github = scene.github
        self.run_log = scene.github.folder.with_name("product-runs")
        self.configure()
        scene.project.write("app.sh", APP)
        scene.project.write("reply.txt", "A colleague will help")
        scene.project.traces("cases.jsonl", CASES)
        scene.project.commit()

    def configure(self, judge=None, top=None, **product):
        self.scene.configure({"product": PRODUCT | product} | (top or {}), **(judge or {}))

    def run(self, event, *, key=True, env=None):
        run = self.github.start_run()
        requests = self.scene.model.requests
        self.run_log.write_text("")
        requests.clear()
        trial = self._trial_job(event, run, key and not event.read_only, env or {})
        trial_calls = len(requests)
        gate = self.gate(event, run, key=key)
        product_runs = len(self.run_log.read_text().split())
        gate_calls = len(requests) - trial_calls
        return Workflow(gate, trial.exit_code, trial.output, product_runs, trial_calls, gate_calls, run)

    def gate(self, event, run, inputs=None, **options):
        """The second job alone, as when only the failed jobs are run again."""
        return self.scene.act(event, inputs, env={"GITHUB_RUN_ID": str(run.id)}, **options)

    def _trial_job(self, event, run, has_key, product_env):
        workspace = self.github.checkout(event.sha)
        job = self.github.job(event, workspace)
        env = {name: value for name, value in job.env.items() if not name.startswith("INPUT_")}
        env |= {"GITHUB_RUN_ID": str(run.id), "OPENAI_API_KEY": None, "RUN_LOG": str(self.run_log)}
        prepared = workspace.cli("action", "prepare-trial", env=env | {"INPUT_GITHUB-TOKEN": job.token})
        if prepared.exit_code:
            return prepared

        plan = job.outputs
        cache = workspace / plan["cache"]
        if plan["own-prefix"] != plan["branch-prefix"]:
            self._restore(event, plan["branch-prefix"], Path(plan["branch-cache"]))
        self._restore(event, plan["own-prefix"], cache)
        inputs = {"INPUT_AGAINST": plan["against"], "INPUT_REF": plan["ref"]}
        if has_key:
            inputs["INPUT_API-KEY"] = self.scene.model.api_key
        tried = workspace.cli("action", "trial", env=env | inputs | product_env)

        if job.outputs.get("uses-cache"):
            archive = io.BytesIO()
            with tarfile.open(fileobj=archive, mode="w") as files:
                files.add(cache, ".")
            self.github.cache.save(event.ref, plan["key"], archive.getvalue())
        if job.outputs.get("hand-over"):
            run.add_artifact(plan["artifact"], {"trials.json": Path(job.outputs["hand-over"]).read_bytes()})
        return tried

    def _restore(self, event, prefix, folder):
        archive = self.github.cache.restore(event.ref, prefix)
        if archive:
            with tarfile.open(fileobj=io.BytesIO(archive)) as files:
                files.extractall(folder, filter="data")
