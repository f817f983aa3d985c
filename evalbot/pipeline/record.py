"""A judge's record, held against its golden traces: which verdicts are current, and which are stale."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from evalbot.core.errors import InputError
from evalbot.core.verdicts import Fingerprint, Outcome, Stale, Verdict
from evalbot.gate.claims import Claim
from evalbot.judges.base import ModelJudge
from evalbot.pipeline.golden_views import GoldenView
from evalbot.pipeline.project import Project
from evalbot.pipeline.record_file import RecordLine, format_line, read_record
from evalbot.pipeline.record_file import record_path as record_path
from evalbot.pipeline.record_file import reference_record as reference_record
from evalbot.pipeline.record_lookup import left_under_an_old_name
from evalbot.redaction.masking import mask
from evalbot.traces.trace import GoldenTrace, Trace


def recall(judge: ModelJudge, line: RecordLine, fingerprint: Fingerprint) -> Verdict | Stale:
    """A recorded verdict, if it was given for this fingerprint. Otherwise, which parts have changed since."""
    recorded = line.fingerprint
    if recorded == fingerprint:
        return judge.recall(line.as_verdict())
    parts = fingerprint | recorded
    return Stale(tuple(part for part in parts if fingerprint.get(part) != recorded.get(part)))


def recaller(project: Project, name: str, judge: ModelJudge) -> Callable[[Trace], Verdict | None]:
    """A function that gives a trace's current verdict. It digests only the traces that it is given."""
    own = read_record(project.tree, record_path(project.path, name)).lines
    lines_by_id: dict[str, list[RecordLine]] = {}
    for line in own or left_under_an_old_name(project.files, judge):
        lines_by_id.setdefault(line.id, []).append(line)

    def current_verdict(trace: Trace) -> Verdict | None:
        for line in lines_by_id.get(trace.id, ()):
            outcome = recall(judge, line, judge.fingerprint(trace))
            if isinstance(outcome, Verdict):
                return outcome
        return None

    return current_verdict


def hashable(fingerprint: Fingerprint) -> Hashable:
    """A fingerprint as a dictionary's key."""
    return frozenset(fingerprint.items())


@dataclass(frozen=True)
class RecordState:
    """How a record's file differs from what saving it would write."""

    conflict_line: int | None = None
    has_surplus_lines: bool = False
    """It has two lines for one trace, or a line for a trace that is gone."""
    has_renamed_lines: bool = False
    """Some verdicts were found under the judge's old name, or a trace's old id."""

    @property
    def is_tidy(self) -> bool:
        return not (self.conflict_line or self.has_surplus_lines or self.has_renamed_lines)


@dataclass(frozen=True, eq=False)
class RecordedVerdicts:
    """One record's outcome for each trace that it must cover. `load` reads them."""

    project: Project
    name: str
    judge: ModelJudge
    traces: Sequence[GoldenTrace]
    golden_ids: set[str]
    """Those of all the golden traces, so that a line survives a label that is blank for a while."""
    digests: Mapping[str, str | None]
    """Each trace's part of its fingerprint, as far as that is known already."""
    brief: bool
    outcomes: Mapping[str, Outcome] = field(default_factory=dict)
    state: RecordState = RecordState()
    asked: Mapping[str, Verdict] = field(default_factory=dict)
    """The verdicts that come from this run, and not from the file as it was found."""
    claims: Sequence[Claim] = ()
    was_written: bool = False

    @classmethod
    def load(
        cls,
        project: Project,
        name: str,
        judge: ModelJudge,
        traces: Sequence[GoldenTrace],
        view: GoldenView | None = None,
        brief: bool = False,
    ) -> Self:
        """Reads the record of that name. A `view` shares the traces' digests with other judges.

        With `brief`, a right verdict loses its reasoning, so that memory does not grow with the judges.
        """
        if view is None:
            return cls(project, name, judge, traces, {trace.id for trace in traces}, {}, brief).read_again()
        return cls(project, name, judge, traces, view.ids, view.digests(traces), brief).read_again()

    @cached_property
    def path(self) -> str:
        return record_path(self.project.path, self.name)

    @cached_property
    def counted(self) -> dict[str, GoldenTrace]:
        return {trace.id: trace for trace in self.traces}

    def fingerprint(self, trace: Trace) -> Fingerprint:
        """What a verdict on this trace must have been given for, to be current."""
        digest = self.digests.get(trace.id)
        if digest is None:
            return self.judge.fingerprint(trace)
        return {"trace": digest, **self._common_parts}

    def cache_scope(self, id: str) -> str:
        """The part of the cache that holds a trace's answers, until they are in the record."""
        return f"{self.path}\n{id}"

    def refuse_conflict(self) -> None:
        """Raises InputError if the file has merge-conflict markers."""
        if self.state.conflict_line:
            cause = "The record has merge-conflict markers."
            fix = "`evalbot run` resolves them, with no call for a verdict that either side holds."
            raise InputError(cause, fix=fix, file=self.path, line=self.state.conflict_line)

    def read_again(self) -> Self:
        """A copy with the outcomes that the file gives now."""
        lines, state = self.read_lines()
        outcomes: dict[str, Outcome] = {}
        shared: dict[Hashable, Verdict] = {}
        for trace in self.traces:
            line = lines.get(trace.id)
            if line is None:
                outcomes[trace.id] = Stale()
                continue
            fingerprint = self.fingerprint(trace)
            if self.brief and line.fingerprint == fingerprint:
                verdict = _without_reasoning(self.judge, line, shared)
                if verdict.verdict == trace.label:
                    outcomes[trace.id] = verdict
                    continue
            outcomes[trace.id] = recall(self.judge, line, fingerprint)
        return replace(self, outcomes=outcomes, state=state)

    def updated(self, answers: Mapping[str, Outcome], claims: Sequence[Claim] = ()) -> Self:
        """A copy with these outcomes, by trace id. `save` puts their verdicts into the file."""
        outcomes = dict(self.outcomes)
        asked = dict(self.asked)
        for id, answer in answers.items():
            if isinstance(answer, Verdict):
                asked[id] = answer
            if not isinstance(answer, Stale):
                outcomes[id] = answer
            elif not isinstance(outcomes[id], Stale):
                # A fresh answer was wanted, and none came.
                outcomes[id] = Stale(set_aside=True)
        return replace(self, outcomes=outcomes, asked=asked, claims=claims)

    def save(self) -> bool:
        """Writes the verdicts that were asked for into the file. Returns whether any byte changed."""
        if self.state.is_tidy and not self.asked:
            return False
        lines, _ = self.read_lines()
        texts = {}
        for id, line in lines.items():
            if id in self.golden_ids:
                texts[id] = format_line(id, line.as_verdict(), line.fingerprint)
        for id, verdict in self.asked.items():
            # A model's reasoning can repeat the trace, and the record is committed.
            shown = replace(verdict, reasoning=verdict.reasoning and mask(verdict.reasoning))
            texts[id] = format_line(id, shown, self.fingerprint(self.counted[id]))
        data = "".join(texts[id] for id in sorted(texts)).encode()
        if data == self.project.tree.read(self.path):
            return False
        self.project.tree.write(self.path, data)
        return True

    def read_lines(self) -> tuple[dict[str, RecordLine], RecordState]:
        """The line that stands for each trace id, current or not, and the state of the file."""
        file = read_record(self.project.tree, self.path)
        found = file.lines or left_under_an_old_name(self.project.files, self.judge)
        lines = {line.id: line for line in found}
        has_duplicates = len(lines) < len(found)
        if has_duplicates:
            best_first = sorted(found, key=self._precedence, reverse=True)
            lines = {line.id: line for line in reversed(best_first)}
        orphans = [lines[id] for id in sorted(lines.keys() - self.golden_ids)]
        adopted = self._under_old_ids(orphans, lines)
        lines.update(adopted)
        state = RecordState(
            conflict_line=file.conflict_line,
            has_surplus_lines=has_duplicates or bool(orphans),
            has_renamed_lines=bool(adopted) or bool(found and not file.lines),
        )
        return lines, state

    @cached_property
    def _common_parts(self) -> Fingerprint:
        return self.judge.common_parts

    def _under_old_ids(
        self, orphans: list[RecordLine], lines: Mapping[str, RecordLine]
    ) -> dict[str, RecordLine]:
        """For each trace with a new id, the line that its old id left behind."""
        if not orphans:
            return {}
        by_fingerprint = {hashable(line.fingerprint): line for line in orphans}
        adopted = {}
        for trace in self.traces:
            if trace.id not in lines:
                line = by_fingerprint.get(hashable(self.fingerprint(trace)))
                if line:
                    adopted[trace.id] = line
        return adopted

    def _precedence(self, line: RecordLine) -> tuple[bool, bool]:
        """Ranks a current line highest. Of two current ones that differ after a merge, the mistake stands."""
        trace = self.counted.get(line.id)
        if trace is None:
            return False, False
        return line.fingerprint == self.fingerprint(trace), line.verdict != trace.label


def _without_reasoning(judge: ModelJudge, line: RecordLine, shared: dict[Hashable, Verdict]) -> Verdict:
    """One object for all the recorded verdicts that differ only in their reasoning and confidence."""
    votes = tuple(line.votes.items()) if line.votes else None
    key = (line.verdict, line.model, line.grade, line.stage, votes)
    verdict = shared.get(key)
    if verdict is None:
        verdict = judge.recall(replace(line.as_verdict(), reasoning=None, confidence=None))
        shared[key] = verdict
    return verdict
