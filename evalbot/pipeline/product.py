"""Has every judge rule on the product's own traces, and pairs those with the base's."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from itertools import product
from pathlib import Path

from evalbot.core.errors import InputError, listed
from evalbot.core.verdicts import Outcome
from evalbot.gate.against_base import Pairing, ProductCase
from evalbot.gate.product import GoldenJudge, JudgedProduct, ProductEvidence, labelled_twins
from evalbot.judges.base import BaseJudge
from evalbot.pipeline.admission import Admission, judge_traces
from evalbot.pipeline.measurement import Measurement
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project
from evalbot.traces.fields import lookup, overlaps, trace_id
from evalbot.traces.trace import CONTENT_FIELDS, Trace
from evalbot.traces.values import as_string

_LONGEST_NAME = 80


class Product:
    def __init__(
        self, project: Project, head: Sequence[str], base: Sequence[str], read: Callable[[str], list[Trace]]
    ) -> None:
        """A change cannot mend what its base wrote, so a fault there is missing evidence, not bad input."""
        if not head:
            fix = "Give the head's with `--traces`, or in the Action with the input `traces`."
            raise InputError("The base's traces have nothing to be compared with.", fix=fix)
        self._project, self._base_paths = project, base
        self.sets = {path: read(path) for path in head}
        self._head = [trace for traces in self.sets.values() for trace in traces]
        self._pairing: Pairing | None = None
        self._fault: Exception | None = None
        try:
            self._base = [trace for path in base for trace in read(path)]
        except (InputError, OSError) as error:
            self._base, self._fault = [], error

    def validate(self, judges: Collection[Measurement]) -> None:
        self._pairing = self.pairing(judges)

    def pairing(self, judges: Collection[Measurement]) -> Pairing | None:
        """None with no base. Bad input is refused here, before anything is paid for."""
        gating, fault = [measurement for measurement in judges if measurement.config.gate], self._fault
        for measurement, traces in product(gating, self.sets.values()):
            Admission.of(measurement.judge, measurement.golden).require_fit(traces)
        if not self._base_paths:
            return None
        _require_apart(self._base, self._head)
        try:
            for measurement in gating if self._base else ():
                Admission.of(measurement.judge, measurement.golden).require_fit(self._base)
        except InputError as unlike:
            fault = unlike
        cases = self._cases([] if fault else self._base, self._case_is_text(judges))
        reason = fault.without_quotation() if isinstance(fault, InputError) else fault
        pairing = Pairing(self._base_paths, cases, str(reason) if reason else None)
        if not fault and not pairing.paired:
            cause = f"No trace has the same {listed(self._project.config.case)} on the head and on the base."
            fix = "Set `case` in the config to the field that names the test, such as `case: task_id`."
            raise InputError(cause, fix=fix)
        return pairing

    def evidence(
        self, judges: Sequence[GoldenJudge], caller: ModelCaller | None, fresh: bool
    ) -> ProductEvidence:
        paired = self._pairing.paired if self._pairing else []
        compared = [trace for case in paired for trace in (*case.base, *case.head)]
        outcomes: dict[tuple[str, int], Outcome] = {}
        work: dict[tuple[str, int], tuple[BaseJudge, Trace]] = {}
        judged = []

        def outcome(judge: str, trace: Trace) -> Outcome:
            return outcomes[judge, id(trace)]

        for golden in judges:
            twins = labelled_twins(golden.evidence, self._head, golden.may_clear)
            judge = self._project.judge(golden.evidence.name)
            traces = [*(trace for trace in self._head if id(trace) not in twins), *compared]
            work |= {(judge.name, id(trace)): (judge, trace) for trace in traces}
            judged.append(JudgedProduct(golden.evidence, paired, partial(outcome, judge.name), twins))
        # Both sides go in one batch, so that a trace that did not change gets one verdict and one call.
        answers = judge_traces(self._project, list(work.values()), caller, fresh=fresh)
        outcomes.update(zip(work, answers, strict=True))
        return ProductEvidence(self.sets, judged, self._pairing, self._project.config.limits)

    def _cases(self, base: Sequence[Trace], is_text: bool) -> list[ProductCase]:
        fields = self._project.config.case
        cases: dict[str, ProductCase] = {}
        names: set[str] = set()
        for side, traces in (("head", self._head), ("base", base)):
            for trace in _once_each(traces):
                value = trace.id if fields == ("id",) else trace_id(trace.fields, fields)
                key = value or f"{side}\0{trace.file}\0{trace.id}"
                if key not in cases:
                    name = value if 0 < len(value) <= _LONGEST_NAME and not is_text else trace.id
                    cases[key] = ProductCase(f"{name} ({trace.file}:{trace.line})" if name in names else name)
                    names.add(name)
                getattr(cases[key], side).append(trace)
        return list(cases.values())

    def _case_is_text(self, judges: Iterable[Measurement]) -> bool:
        """With `case: input`, or a copy of it, a case is the user's own words, which no report may quote."""
        fields, head, configs = self._project.config.case, self._head, [m.config for m in judges]
        content = {*CONTENT_FIELDS, *(path for config in configs for path in config.show)}
        content |= {config.rule.field for config in configs if config.rule and config.rule.field}
        content |= {path for rubric in self._project.rubrics.values() for path in rubric.placed}

        def is_copied(trace: Trace, field: str) -> bool:
            value = as_string(lookup(trace.fields, field))
            is_words = " " in value or not value.isascii()
            return is_words and any(value in as_string(lookup(trace.fields, path)) for path in content)

        return fields != ("id",) and any(
            any(overlaps(field, path) for path in content)
            or 2 * sum(is_copied(t, field) for t in head) > len(head)
            for field in fields
        )


def _require_apart(base: Sequence[Trace], head: Sequence[Trace]) -> None:
    """A folder that holds both sides would make up for lost trials, and halve a regression."""
    on_base, on_head = _files(base), _files(head)
    if on_base.keys() != on_head.keys() and (shared := on_base.keys() & on_head.keys()):
        fix = "Give the head's traces and the base's paths that do not overlap."
        raise InputError("This file is on both sides of the comparison.", fix=fix, file=on_base[min(shared)])


def _once_each(traces: Sequence[Trace]) -> Iterable[Trace]:
    """A file that two patterns match holds no more trials than it does for one."""
    names = set(_files(traces).values())
    return {(t.file, t.line, t.id): t for t in traces if t.file is None or t.file in names}.values()


def _files(traces: Sequence[Trace]) -> dict[Path, str]:
    """One name for each file."""
    return {Path(file).resolve(): file for file in dict.fromkeys(t.file for t in traces) if file}
