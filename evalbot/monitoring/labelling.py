"""Sampled traces for people to label, each marked with how it was drawn."""

import io
from collections.abc import Iterator
from pathlib import Path

from evalbot.digest import digest
from evalbot.errors import InputError
from evalbot.files.atomic import write_atomically
from evalbot.files.editing import append_rows
from evalbot.files.formats import FORMATS, suffix_of
from evalbot.files.rows import read_rows
from evalbot.monitoring.locking import exclusive
from evalbot.monitoring.sampling import Sample
from evalbot.monitoring.tally import Rulings
from evalbot.pipeline.product import id_of
from evalbot.pipeline.project import Project
from evalbot.traces.fields import without
from evalbot.traces.trace import BOOKKEEPING_FIELDS, Fields
from evalbot.verdicts import Verdict


def draw_for_labelling(sampled: int, rulings: Rulings, each: int) -> dict[int, Fields]:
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
    """It only ever grows, so no label in it is lost."""

    def __init__(self, path: Path, project: Project) -> None:
        if FORMATS.get(suffix_of(path.name)) != "jsonl":
            raise InputError("Traces to label go in JSONL.", fix="End the name in `.jsonl`.", file=str(path))
        self.path = path
        self._project = project
        labels = (field for judge in project.config.judges.values() for field in judge.label.field)
        self._added_by_people = {*BOOKKEEPING_FIELDS, "labels", *labels}
        self._rows(self._data())  # A damaged file is refused before anything is paid for.

    def add(self, sample: Sample, marks: dict[int, Fields]) -> int:
        """Returns how many traces were new to the file."""
        with exclusive(self.path):
            data = self._data()
            new = list(self._new(sample, marks, self._rows(data)))
            if new:
                write_atomically(self.path, append_rows(data, str(self.path), new, self._project.columns))
        return len(new)

    def _new(self, sample: Sample, marks: dict[int, Fields], present: list[Fields]) -> Iterator[Fields]:
        ids = {id_of(row, self._project) for row in present}
        contents = {digest(self._content(row)) for row in present}
        for position, mark in marks.items():
            fields = sample.traces[position].fields
            content = self._content(fields)
            if (key := digest(content)) in contents:
                continue
            own = id_of(fields, self._project)
            # A log's ids may start again every day, and a golden file's must not repeat.
            id = f"{own}-{key[:8]}" if own in ids and own else own or key
            ids.add(id)
            contents.add(key)
            yield {"id": id, **content, "drawn": mark}

    def _content(self, fields: Fields) -> Fields:
        kept = without(fields, self._added_by_people)
        return {name: value for name, value in kept.items() if value != {}}

    def _data(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""

    def _rows(self, data: bytes) -> list[Fields]:
        return [row.fields for row in read_rows(io.BytesIO(data), str(self.path), self._project.columns)]
