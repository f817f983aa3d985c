"""Which lines of a history the dashboard draws, and under which judge."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from evalbot.monitor.history_line import HistoryLine


@dataclass
class JudgeRuns:
    """One judge's lines, oldest first, including those from before it was renamed."""

    name: str
    lines: list[HistoryLine]
    former_names: list[str] = field(default_factory=list)


def runs_by_judge(lines: Sequence[HistoryLine], declared: Collection[str]) -> list[JudgeRuns]:
    """`lines` are oldest first, and `declared` are the names in today's config."""
    by_name = defaultdict(list)
    for line in lines:
        by_name[line.judge.name].append(line)
    judges = [JudgeRuns(name, by_name[name]) for name in sorted(by_name) if name in declared]

    # The latest goes first, so that a judge that was renamed twice is followed all the way back.
    undeclared = [name for name in by_name if name not in declared]
    for name in sorted(undeclared, key=lambda name: by_name[name][-1].date, reverse=True):
        renamed = _with_definition_of(by_name[name][-1], judges)
        if renamed:
            _add_former_runs(renamed, name, by_name[name])
        else:
            judges.append(JudgeRuns(name, by_name[name]))

    for judge in judges:
        judge.lines = _without_superseded(judge.lines)
    return judges


def _with_definition_of(last: HistoryLine, judges: Sequence[JudgeRuns]) -> JudgeRuns | None:
    """The judge that has run with this line's fingerprint. Of several, the one that began last."""
    alike = []
    for judge in judges:
        if any(line.judge.fingerprint == last.judge.fingerprint for line in judge.lines):
            alike.append(judge)
    return max(alike, key=lambda judge: judge.lines[0].date, default=None)


def _add_former_runs(judge: JudgeRuns, former_name: str, former_lines: Sequence[HistoryLine]) -> None:
    """A run under the new name replaces the run on the same traces under the former one."""
    taken = {line.key for line in judge.lines}
    added = []
    for line in former_lines:
        renamed = line.model_copy(update={"judge": line.judge.model_copy(update={"name": judge.name})})
        if renamed.key not in taken:
            added.append(renamed)
    judge.lines = sorted([*added, *judge.lines], key=lambda line: line.date)
    judge.former_names.append(former_name)


def _without_superseded(lines: Sequence[HistoryLine]) -> list[HistoryLine]:
    """Leaves out a run on part of a day, where another run of that day includes its traces."""
    kept = []
    for _, group in groupby(lines, lambda line: line.date):
        of_day = list(group)
        for line in of_day:
            if not any(other.supersedes(line) for other in of_day):
                kept.append(line)
    return kept
