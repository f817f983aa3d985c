"""Brings an earlier run's product traces to the gate again, with the verdicts that they got then."""

import os
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from evalbot.core.errors import InputError
from evalbot.files.limits import read_whole
from evalbot.gate.result.parts import Part
from evalbot.llm.cache import Cache
from evalbot.pipeline.handover import read_handover
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project
from evalbot.pipeline.replay import Playback
from evalbot.pipeline.request import GateRequest
from evalbot.pipeline.saved_run import last_run, save_last_run
from evalbot.pipeline.sealed_verdicts import Unsealer
from evalbot.pipeline.shown_verdicts import VerdictKeeper
from evalbot.pipeline.trial_run import with_trial_run


class _ActionResult(Part):
    """What is needed here of the result that the Action saves."""

    config: str
    sealed_verdicts: dict[str, str] | None = None


def with_earlier_trials(request: GateRequest, project: Project, file: Path | None) -> GateRequest:
    """The request, with the trials that were handed over in `file`, or else with this checkout's last."""
    if file is None:
        run = last_run(project)
        if run is None:
            fix = "Run `evalbot trial`, or name the file of trials from another machine, or give `--traces`."
            raise InputError("There are no trials to show in this checkout.", fix=fix)
        return with_trial_run(request, project, run, _from_cache(project))
    handover = read_handover(file)
    if handover is None:
        fix = "Use the version of evalbot that wrote it. If it is the Action's result, give `--traces` too."
        raise InputError("This is not a file of trials that can be read.", fix=fix, file=str(file))
    run = handover.run.restored()
    # So that `evalbot review` opens these very traces. The lock also has git ignore their folder.
    with Cache(project.files.cache_folder).exclusive("show"):
        save_last_run(project, run)
    return with_trial_run(request, project, run, VerdictKeeper(project, Playback(handover.outcomes)))


def with_earlier_traces(request: GateRequest, project: Project, file: Path | None) -> GateRequest:
    """The request, whose traces get their verdicts from the Action's result, or else from the cache."""
    if file is None:
        return replace(request, product_caller=_from_cache(project))
    return replace(request, product_caller=VerdictKeeper(project, _from_result(file)))


def _from_cache(project: Project) -> ModelCaller:
    return ModelCaller(os.environ, Cache(project.files.cache_folder), dry_run=True)


def _from_result(file: Path) -> ModelCaller:
    try:
        result = _ActionResult.model_validate_json(read_whole(file, str(file)))
    except ValidationError:
        fix = "Name the JSON file in the artifact `evalbot-result`. A file of trials needs no `--traces`."
        raise InputError("This is not a result of the Action.", fix=fix, file=str(file)) from None
    return Unsealer(result.sealed_verdicts or {})
