"""The part of GitHub's API that evalbot uses, backed by a real git repository.

pull = github.open_pull(project)            # the project's current branch, into main
workspace = github.checkout(pull.merge_ref) # depth 1, as actions/checkout leaves it
job = github.job(events.pull_request(pull), workspace, inputs={"verify": "none"})
workspace.cli("action", env=job.env)
job.outputs, job.summary, pull.comments, github.requests
"""

from tests.standins.github.server import GitHub

__all__ = ["GitHub"]
