"""A run's trials as JSON: for the gate in another job, and for `review` afterwards."""

from typing import Any, Self

from pydantic import ValidationError

from evalbot.files.atomic import write_atomically
from evalbot.gate.result.parts import Part
from evalbot.gate.result.trial import TrialSummary
from evalbot.gate.trials import ProductCase
from evalbot.pipeline.project import Project
from evalbot.pipeline.trial_run import TrialRun
from evalbot.traces.trace import Trace
from evalbot.traces.unfinished import CrashedTrace

_LAST_RUN = "last-trial.json"


class SavedTrial(Part):
    """One trial's trace, with the cause of its crash if it had one."""

    id: str
    fields: dict[str, Any]
    cause: str | None = None
    stderr: str | None = None

    @classmethod
    def of(cls, trace: Trace) -> Self:
        if isinstance(trace, CrashedTrace):
            return cls(id=trace.id, fields=trace.fields, cause=trace.cause, stderr=trace.stderr)
        return cls(id=trace.id, fields=trace.fields)

    def restored(self) -> Trace:
        if self.cause:
            return CrashedTrace(self.id, self.fields, cause=self.cause, stderr=self.stderr)
        return Trace(self.id, self.fields)


class SavedCase(Part):
    """One case with all its trials."""

    name: str
    is_new: bool
    base: list[SavedTrial]
    head: list[SavedTrial]
    base_follow_ups: list[SavedTrial]
    head_follow_ups: list[SavedTrial]

    @classmethod
    def of(cls, case: ProductCase) -> Self:
        return cls(
            name=case.name,
            is_new=case.is_new,
            base=_saved(case.base),
            head=_saved(case.head),
            base_follow_ups=_saved(case.base_follow_ups),
            head_follow_ups=_saved(case.head_follow_ups),
        )

    def restored(self) -> ProductCase:
        return ProductCase(
            self.name,
            is_new=self.is_new,
            base=_restored(self.base),
            head=_restored(self.head),
            base_follow_ups=_restored(self.base_follow_ups),
            head_follow_ups=_restored(self.head_follow_ups),
        )


class SavedRun(Part):
    """All the trials of one run."""

    summary: TrialSummary
    cases: list[SavedCase]

    @classmethod
    def of(cls, run: TrialRun) -> Self:
        return cls(summary=run.summary, cases=list(map(SavedCase.of, run.cases)))

    def restored(self) -> TrialRun:
        return TrialRun(self.summary, [case.restored() for case in self.cases])


def save_last_run(project: Project, run: TrialRun) -> None:
    write_atomically(project.files.cache_folder / _LAST_RUN, SavedRun.of(run).model_dump_json().encode())


def last_run(project: Project) -> TrialRun | None:
    """The trials of the last `evalbot trial` in this checkout that had any to try."""
    try:
        return SavedRun.model_validate_json((project.files.cache_folder / _LAST_RUN).read_bytes()).restored()
    except (FileNotFoundError, ValidationError):
        return None


def _saved(traces: list[Trace]) -> list[SavedTrial]:
    return [SavedTrial.of(trace) for trace in traces]


def _restored(trials: list[SavedTrial]) -> list[Trace]:
    return [trial.restored() for trial in trials]
