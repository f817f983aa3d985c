"""The product's trials as `--traces` and `--base-traces` give them: in files that something else wrote."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from evalbot.core.errors import InputError, listed
from evalbot.gate.product_evidence import GoldenJudge, ProductEvidence
from evalbot.gate.trials import Pairing, ProductCase, ProductTrials
from evalbot.pipeline.base import Base
from evalbot.pipeline.measurement import Measurement
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.own_changes import own_changes
from evalbot.pipeline.pairing import group_into_cases
from evalbot.pipeline.product import product_evidence, require_fit
from evalbot.pipeline.project import Project
from evalbot.traces.trace import Trace


@dataclass
class TraceFiles:
    """Both sides' traces, as they were read from their files."""

    project: Project
    sets: dict[str, list[Trace]]
    """The head's traces, by the argument that named them."""
    base_paths: Sequence[str]
    base: Sequence[Trace] = ()
    why_base_unreadable: str | None = None
    """A change cannot mend the base's traces, so this is missing evidence and no error."""

    @classmethod
    def read(
        cls, project: Project, head: Sequence[str], base: Sequence[str], read: Callable[[str], list[Trace]]
    ) -> "TraceFiles":
        """Reads both sides. An error in the head's files is raised, and one in the base's is kept."""
        if not head:
            fix = "Give the head's with `--traces`, or in the Action with the input `traces`."
            raise InputError("The base's traces have nothing to be compared with.", fix=fix)
        sets = {path: read(path) for path in head}
        try:
            return cls(project, sets, base, [trace for path in base for trace in read(path)])
        except InputError as error:
            return cls(project, sets, base, why_base_unreadable=str(error.without_quotation()))
        except OSError as error:
            return cls(project, sets, base, why_base_unreadable=str(error))

    def validate(self, judges: Collection[Measurement]) -> None:
        """Raises InputError if the judges cannot read the head, or the sides cannot be compared."""
        for traces in self.sets.values():
            require_fit(judges, traces)
        if not self.base:
            return
        _require_apart(self.base, self._head)
        try:
            require_fit(judges, self.base)
        except InputError as error:
            self.base = ()
            self.why_base_unreadable = str(error.without_quotation())
            return
        if not any(case.is_reworded or (case.base and case.head) for case in self._cases):
            cause = f"No trace has the same {listed(self.project.config.case)} on the head and on the base."
            fix = "Set `case` in the config to the field that names the test, such as `case: task_id`."
            raise InputError(cause, fix=fix)

    def evidence(
        self, judges: Sequence[GoldenJudge], base: Base | None, caller: ModelCaller | None, fresh: bool
    ) -> ProductEvidence:
        """The traces, paired into cases, with these judges' outcomes on them."""
        trials = ProductTrials(self.sets, head_cases=self._cases, own_changes=own_changes(self.project, base))
        if self.base_paths:
            trials = replace(trials, pairing=Pairing(self.base_paths, self._cases, self.why_base_unreadable))
        return product_evidence(self.project, trials, judges, base, caller, fresh=fresh)

    @cached_property
    def _head(self) -> list[Trace]:
        return [trace for traces in self.sets.values() for trace in traces]

    @cached_property
    def _cases(self) -> list[ProductCase]:
        return group_into_cases(self.project, _once_each(self.base), _once_each(self._head))


def _require_apart(base: Sequence[Trace], head: Sequence[Trace]) -> None:
    """Refuses sides that share only some files. Those would hide lost trials, and halve a regression."""
    on_base = _files(base)
    on_head = _files(head)
    shared = on_base.keys() & on_head.keys()
    if shared and on_base.keys() != on_head.keys():
        fix = "Give the head's traces and the base's paths that do not overlap."
        raise InputError("This file is on both sides of the comparison.", fix=fix, file=on_base[min(shared)])


def _once_each(traces: Sequence[Trace]) -> list[Trace]:
    """The traces without the repeats from a file that two patterns match."""
    names = {None, *_files(traces).values()}
    distinct = {(trace.file, trace.line, trace.id): trace for trace in traces if trace.file in names}
    return list(distinct.values())


def _files(traces: Sequence[Trace]) -> dict[Path, str]:
    """One name for each file."""
    names = dict.fromkeys(trace.file for trace in traces)
    return {Path(name).resolve(): name for name in names if name}
