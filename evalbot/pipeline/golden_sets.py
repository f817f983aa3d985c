"""Each judge's golden traces. A file that several judges share is read once."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from evalbot.config.files import ConfigFiles
from evalbot.core.disclosure import quoting_golden_text
from evalbot.files.rows import Row, read_rows
from evalbot.judges.rubric import Rubric
from evalbot.traces.golden import GoldenReading
from evalbot.traces.trace import BOOKKEEPING_FIELDS, CONTENT_FIELDS, GoldenTrace


class _ReadingKey(NamedTuple):
    """Judges with the same files and the same id fields share one reading of them."""

    files: tuple[str, ...]
    id_fields: tuple[str, ...]


class GoldenSets:
    """Reads golden files when they are first needed, and keeps them."""

    def __init__(self, files: ConfigFiles, rubrics: Mapping[str, Rubric]) -> None:
        self._files = files
        self._rubrics = rubrics
        self._rows: dict[str, list[Row]] = {}
        self._readings: dict[_ReadingKey, GoldenReading] = {}
        self._traces: dict[str, list[GoldenTrace]] = {}

    def traces(self, name: str) -> list[GoldenTrace]:
        """The golden traces of the judge `name`, with its labels."""
        if name not in self._traces:
            config = self._files.config
            with quoting_golden_text(config.quote):
                self._traces[name] = self._reading(name).traces(config.judges[name], name)
        return self._traces[name]

    @cached_property
    def columns(self) -> list[str]:
        """Every field that the config and its rubrics name, so that readers can match headers to them."""
        config = self._files.config
        columns = [*BOOKKEEPING_FIELDS, *CONTENT_FIELDS]
        if config.group:
            columns.append(config.group)
        for name, judge in config.judges.items():
            columns += [f"severities.{name}", f"notes.{name}", *judge.named_fields]
        for rubric in self._rubrics.values():
            columns += rubric.placed
        return list(dict.fromkeys(columns))

    def _reading(self, name: str) -> GoldenReading:
        key = _ReadingKey(tuple(self._files.golden(name)), self._files.config.judges[name].id)
        if key not in self._readings:
            rows = {file: self._rows_of(file) for file in key.files}
            self._readings[key] = GoldenReading(rows, key.id_fields)
        return self._readings[key]

    def _rows_of(self, file: str) -> list[Row]:
        if file not in self._rows:
            with self._files.tree.open(file) as stream:
                self._rows[file] = list(read_rows(stream, file, self.columns))
        return self._rows[file]
