"""Compares edited judges on unlabelled traces in the job that runs the product, for the gate in a later job.

Only the earlier job has the stored trials, and a cache that lasts from one push to the next.
"""

from contextlib import suppress

from pydantic import Field

from evalbot.core.errors import InputError
from evalbot.core.verdicts import Verdict
from evalbot.gate.result.parts import Part
from evalbot.gate.trials import ProductCase
from evalbot.pipeline.base import read_base
from evalbot.pipeline.measurement import measure
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project
from evalbot.pipeline.request import HandedOver
from evalbot.pipeline.saved_run import SavedCase
from evalbot.pipeline.trial_plan import TrialPlan
from evalbot.pipeline.trial_run import TrialRun
from evalbot.pipeline.unlabelled import UnlabelledRun, edited_judges


class SavedUnlabelled(Part):
    """The sampled trials, and the models' verdicts on the whole sample."""

    trials: list[SavedCase] = Field(default_factory=list)
    verdicts: dict[str, Verdict] = Field(default_factory=dict)
    """By the key of the model's job."""

    def restored(self) -> HandedOver:
        return HandedOver([case.restored() for case in self.trials], self.verdicts)


def may_edit_a_judge(project: Project, plan: TrialPlan) -> bool:
    """Whether the base has a judge that the head does not have in that form. It reads no record."""
    base = plan.earlier_project
    if base is None or plan.earlier is None or plan.earlier.against != "base":
        return False
    with suppress(InputError):
        for name in base.select():
            if name not in project.config.judges:
                return True
            if base.judge(name).definition() != project.judge(name).definition():
                return True
    return False


def judge_unlabelled(
    project: Project, plan: TrialPlan, run: TrialRun, caller: ModelCaller
) -> SavedUnlabelled:
    """Asks all that the gate will ask about unlabelled traces. The gate reports any bad input."""
    if plan.earlier is None or not may_edit_a_judge(project, plan):
        return SavedUnlabelled()
    try:
        head = {name: measure(project, name) for name in project.select()}
        base = read_base(plan.earlier.source, project, head)
    except InputError:
        return SavedUnlabelled()
    unlabelled = UnlabelledRun(project, caller, run.cases)
    trials = {}
    for judge in unlabelled.compare(edited_judges(base, head)):
        for pair in judge.pairs:
            subject = pair.subject
            if subject.case is not None:
                trials[id(subject.trace)] = SavedCase.of(ProductCase(subject.case, head=[subject.trace]))
    return SavedUnlabelled(trials=list(trials.values()), verdicts=unlabelled.answers)
