"""Writes sampled traces for people to label: redacted, and each marked with how it was drawn."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from evalbot.core.digest import digest
from evalbot.core.errors import InputError
from evalbot.core.verdicts import Verdict
from evalbot.files.editing import append_rows
from evalbot.files.formats import FORMATS, suffix_of
from evalbot.files.limits import read_whole
from evalbot.files.rewriting import rewrite
from evalbot.files.rows import read_rows
from evalbot.monitor.tally import Outcomes
from evalbot.pipeline.project import Project
from evalbot.pipeline.redaction import Redaction
from evalbot.traces.drawn import mark_of, picked_by_verdict
from evalbot.traces.fields import trace_id, without
from evalbot.traces.trace import Fields, Trace, is_bookkeeping


@dataclass(frozen=True)
class _Draw:
    """A trace that was drawn for labelling."""

    fields: Fields
    mark: Fields
    """Its `drawn` field."""
    content: str
    """A digest that it shares with any copy of it, redacted or not."""


class LabelFile:
    """The file of traces to label. It only ever grows, so no label is lost, and it can be a golden file."""

    def __init__(self, path: Path, project: Project, judges: Sequence[str]) -> None:
        if FORMATS.get(suffix_of(path.name)) != "jsonl":
            raise InputError("Traces to label go in JSONL.", fix="End the name in `.jsonl`.", file=str(path))
        self.path = path
        self._columns = project.columns
        self._golden = [trace.fields for name in judges for trace in project.golden(name)]
        self.redaction = Redaction.of(project)
        configs = project.config.judges.values()
        # Shortest first: once that id is unique, so is any longer one that holds it.
        self._ids = sorted({tuple(judge.id) for judge in configs}, key=lambda id: (len(id), id))
        self._label_fields = {field for judge in configs for field in judge.label.field}
        self._not_content = self._label_fields.union(["id"], project.config.redact.drop, *self._ids)
        # A damaged file is refused before anything is paid for.
        self._rows(read_whole(path, missing_ok=True))

    def add(self, sample: Sequence[Trace], outcomes: Outcomes, each: int) -> int:
        """Draws up to `each` traces of every kind, and appends the new ones. Returns how many were new."""
        draws = []
        for position, mark in _marks(len(sample), outcomes, each).items():
            fields = _without(sample[position].fields, self._label_fields)
            draws.append(_Draw(fields, mark, self._content_digest(fields)))
        added: list[Fields] = []

        def extended(data: bytes) -> bytes:
            added[:] = self._new_rows(draws, [*self._golden, *self._rows(data)])
            return append_rows(data, str(self.path), added, self._columns)

        rewrite(self.path, extended, create=True)
        return len(added)

    def _new_rows(self, draws: Sequence[_Draw], present: Sequence[Fields]) -> list[Fields]:
        taken = {id: {trace_id(row, id) for row in present} for id in self._ids}
        contents = [self._content_digest(row) for row in present]
        seen = set(contents)
        rows = []
        for draw in draws:
            if draw.content not in seen:
                seen.add(draw.content)
                row = self._with_unique_ids(self.redaction.apply(draw.fields), taken)
                rows.append(row | {"drawn": dict(draw.mark)})

        uniform = {draw.content for draw in draws if not picked_by_verdict(draw.mark)}
        drawn_again = [row for row, content in zip(present, contents, strict=True) if content in uniform]
        self._note_drawn_again(rows, drawn_again)
        return rows

    def _with_unique_ids(self, row: Fields, taken: dict[tuple[str, ...], set[str]]) -> Fields:
        """The row with every id that a judge reads filled in and unique. It adds those ids to `taken`."""
        content_id = digest(_without(row, self._not_content))
        for id in self._ids:
            row = row | {field: content_id for field in id if not trace_id(row, [field])}
            # A log's ids may start again every day, and a golden file's must not repeat.
            if trace_id(row, id) in taken[id]:
                row[id[-1]] = f"{trace_id(row, id[-1:])}-{content_id[:8]}"
            taken[id].add(trace_id(row, id))
        return row

    def _note_drawn_again(self, new_rows: Sequence[Fields], drawn_again: Iterable[Fields]) -> None:
        """Lists, under `also` in the new uniform draws, those that are in the file already by a verdict.

        The correction needs them, or flagged traces would be too rare among the uniform draws. But they may
        have labels already while the new draws have none, so each counts only once a new draw is labelled.
        """
        uniform_marks = [row["drawn"] for row in new_rows if not picked_by_verdict(row["drawn"])]
        picked_earlier = [row for row in drawn_again if picked_by_verdict(mark_of(Trace("", row)))]
        for mark, row in zip(cycle(uniform_marks), picked_earlier):
            ids = {trace_id(row, id) for id in self._ids} - {""}
            mark["also"] = sorted(ids.union(mark.get("also", ())))

    def _content_digest(self, fields: Fields) -> str:
        return self.redaction.content_digest(_without(fields, self._not_content))

    def _rows(self, data: bytes) -> list[Fields]:
        return [row.fields for row in read_rows(io.BytesIO(data), str(self.path), self._columns)]


def _marks(sampled: int, outcomes: Outcomes, each: int) -> dict[int, Fields]:
    """The `drawn` mark of each trace to label, by its position in the sample.

    Every kind takes the first traces in one random order. So a trace is drawn as often as the likeliest
    of its kinds, and its weight, the number of sampled traces that it stands for, is that kind's.
    """
    uniform = min(each, sampled // 3)
    marks: dict[int, Fields] = {}
    for judge, by_position in outcomes.items():
        by_flag: dict[bool, list[int]] = {True: [], False: []}
        for position, outcome in by_position.items():
            if position >= uniform and isinstance(outcome, Verdict):
                by_flag[outcome.verdict == "fail"].append(position)
        for flagged, positions in by_flag.items():
            weight = round(max(len(positions) / each, 1.0), 4)
            for position in positions[:each]:
                if position not in marks or weight < marks[position]["weight"]:
                    marks[position] = {"by": "verdict", "judge": judge, "flagged": flagged, "weight": weight}
    for position in range(uniform):
        marks[position] = {"by": "uniform", "weight": round(sampled / uniform, 4)}
    return dict(sorted(marks.items()))


def _without(fields: Fields, paths: set[str]) -> Fields:
    """The trace without these fields, and without all that people have said of it, apart from its id."""
    kept = {}
    for name, value in without(fields, paths).items():
        if value != {} and (name == "id" or not is_bookkeeping(name, value)):
            kept[name] = value
    return kept
