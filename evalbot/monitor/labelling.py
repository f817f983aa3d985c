"""Sampled traces for people to label, each marked with how it was drawn."""

import io
from collections.abc import Iterator, Sequence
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
from evalbot.monitor.tally import Rulings
from evalbot.pipeline.project import Project
from evalbot.traces.drawn import mark_of, picked_by_verdict
from evalbot.traces.fields import trace_id, without
from evalbot.traces.trace import Fields, Trace, is_bookkeeping


def _marks(sampled: int, rulings: Rulings, each: int) -> dict[int, Fields]:
    """The `drawn` mark of each trace to label, by its position in the sample.

    Every kind takes the first traces in one random order. So a trace is drawn as often as the likeliest
    of its kinds, and its weight, the number of sampled traces that it stands for, is that kind's.
    """
    uniform = min(each, sampled // 3)
    marks: dict[int, Fields] = {}
    for judge, outcomes in rulings.items():
        verdicts = {at: o.verdict for at, o in outcomes.items() if at >= uniform and isinstance(o, Verdict)}
        for flagged in (True, False):
            kind = [at for at, verdict in verdicts.items() if (verdict == "fail") == flagged]
            weight = round(max(len(kind) / each, 1.0), 4)
            for at in kind[:each]:
                if at not in marks or weight < marks[at]["weight"]:
                    marks[at] = {"by": "verdict", "judge": judge, "flagged": flagged, "weight": weight}
    marks |= {at: {"by": "uniform", "weight": round(sampled / uniform, 4)} for at in range(uniform)}
    return dict(sorted(marks.items()))


class LabelFile:
    """It only ever grows, so no label in it is lost, and it can join the golden files as it is."""

    def __init__(self, path: Path, project: Project, judges: Sequence[str]) -> None:
        if FORMATS.get(suffix_of(path.name)) != "jsonl":
            raise InputError("Traces to label go in JSONL.", fix="End the name in `.jsonl`.", file=str(path))
        self._path = path
        self._columns = project.columns
        self._golden = [trace.fields for name in judges for trace in project.golden(name)]
        configs = project.config.judges.values()
        # Shortest first: once that id is unique, so is any longer one that holds it.
        self._ids = sorted({tuple(judge.id) for judge in configs}, key=lambda id: (len(id), id))
        labels = (field for judge in configs for field in judge.label.field)
        self._added_by_people = set(labels)
        self._not_content = self._added_by_people.union(["id"], *self._ids)
        # A damaged file is refused before anything is paid for.
        self._rows(read_whole(path, missing_ok=True))

    def add(self, sample: Sequence[Trace], rulings: Rulings, each: int) -> int:
        """Returns how many traces were new."""
        drawn = [(sample[at].fields, mark) for at, mark in _marks(len(sample), rulings, each).items()]
        new: list[Fields] = []

        def extended(data: bytes) -> bytes:
            present = [*self._golden, *self._rows(data)]
            new[:] = self._new(drawn, present)
            uniform = [row["drawn"] for row in new if not picked_by_verdict(row["drawn"])]
            # Counted at once, they would be the only draws with a label. So each waits for a new one's.
            for mark, row in zip(cycle(uniform), self._drawn_again(drawn, present)):
                ids = {trace_id(row, id) for id in self._ids} - {""}
                mark["also"] = sorted(ids.union(mark.get("also", ())))
            return append_rows(data, str(self._path), new, self._columns)

        rewrite(self._path, extended, create=True)
        return len(new)

    def _new(self, drawn: list[tuple[Fields, Fields]], present: list[Fields]) -> Iterator[Fields]:
        taken = {id: {trace_id(row, id) for row in present} for id in self._ids}
        contents = set(map(self._digest, present))
        for fields, mark in drawn:
            row = _without(fields, self._added_by_people)
            if (key := self._digest(row)) in contents:
                continue
            contents.add(key)
            for id in self._ids:
                row |= {field: key for field in id if not trace_id(row, [field])}
                # A log's ids may start again every day, and a golden file's must not repeat.
                if trace_id(row, id) in taken[id]:
                    row[id[-1]] = f"{trace_id(row, id[-1:])}-{key[:8]}"
                taken[id].add(trace_id(row, id))
            yield row | {"drawn": dict(mark)}

    def _drawn_again(self, drawn: list[tuple[Fields, Fields]], present: list[Fields]) -> list[Fields]:
        """The uniform draws that a verdict picked earlier. Without them, too few draws would be flagged."""
        uniform = {self._digest(fields) for fields, mark in drawn if not picked_by_verdict(mark)}
        picked = (row for row in present if picked_by_verdict(mark_of(Trace("", row))))
        return [row for row in picked if self._digest(row) in uniform]

    def _digest(self, fields: Fields) -> str:
        return digest(_without(fields, self._not_content))

    def _rows(self, data: bytes) -> list[Fields]:
        return [row.fields for row in read_rows(io.BytesIO(data), str(self._path), self._columns)]


def _without(fields: Fields, paths: set[str]) -> Fields:
    """Also without all that people have said of the trace, apart from its id."""
    kept = ((name, value) for name, value in without(fields, paths).items() if value != {})
    return {name: value for name, value in kept if name == "id" or not is_bookkeeping(name, value)}
