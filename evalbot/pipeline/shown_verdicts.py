"""Keeps the verdicts that `evalbot show` read from another machine's file, for `review` to order by.

They stay out of the cache of answers, since no gate here may rest on them.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from evalbot.core.verdicts import Outcome, Verdict
from evalbot.files.atomic import write_atomically
from evalbot.llm.cache import Cache
from evalbot.pipeline.model_caller import ModelCaller, ModelJob, Until
from evalbot.pipeline.project import Project
from evalbot.pipeline.replay import Playback, Recorder

_BY_JOB = TypeAdapter(dict[str, Verdict])


class VerdictKeeper(Recorder):
    """Passes each job on, and saves the verdicts without their reasoning."""

    def __init__(self, project: Project, caller: ModelCaller) -> None:
        super().__init__(caller)
        self._project = project

    def ask(self, jobs: Sequence[ModelJob], until: Until | None = None) -> list[Outcome]:
        outcomes = super().ask(jobs, until)
        verdicts = {}
        for key, outcome in self.outcomes.items():
            if isinstance(outcome, Verdict):
                verdicts[key] = replace(outcome, reasoning=None)
        with Cache(self._project.files.cache_folder).exclusive("show"):
            write_atomically(_file(self._project), _BY_JOB.dump_json(verdicts, exclude_none=True))
        return outcomes


def shown_verdicts(project: Project) -> Playback:
    """A caller that answers with the verdicts that were saved last."""
    try:
        return Playback(_BY_JOB.validate_json(_file(project).read_bytes()))
    except (FileNotFoundError, ValidationError):
        return Playback({})


def _file(project: Project) -> Path:
    return project.files.cache_folder / "shown-verdicts.json"
