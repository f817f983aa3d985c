"""Reads the sources of an import, and says what could not be read or may have been misread."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from evalbot.core.batches import read_ahead
from evalbot.core.errors import InputError
from evalbot.core.vocabulary import pluralize
from evalbot.importing.advice import fields_found, options_to_try
from evalbot.importing.doubts import doubts_about_conversation, doubts_about_row
from evalbot.importing.identity import COLUMNS, own_id
from evalbot.importing.incoming import Incoming, RedactedTrace
from evalbot.importing.notes import Notes
from evalbot.importing.size import SizeLimit
from evalbot.traces.importers import Skipped, SourceTrace, stream_to_store
from evalbot.traces.importers.mapping import NO_MAPPING, FieldMapping
from evalbot.traces.importers.source import MAPPED_ROWS, PLAIN_ROWS
from evalbot.traces.trace import Fields

_ROWS_FOR_ADVICE = 50
_PATHS_SHOWN = 10
_ANY_MAP = ("--map", "input=PATH", "--map", "output=PATH")


@dataclass(frozen=True)
class Sources:
    paths: Sequence[str]
    id_fields: Sequence[str] = ()
    only_format: str | None = None
    mapping: FieldMapping = NO_MAPPING
    typed_paths: Sequence[str] = ()
    """Those of the mapping that were given on the command line, and so must lead to something."""


class Reading:
    def __init__(self, sources: Sources, say: Callable[[str], None]) -> None:
        self._sources = sources
        self._say = say
        self._notes = Notes()
        self._unreadable = 0
        self._rows_to_map: list[Fields] = []
        self._any_rows: list[Fields] = []
        self.formats: Counter[str] = Counter()
        """How many traces were read in each format."""

    def read_into(self, incoming: Incoming, limit: SizeLimit | None = None) -> None:
        """Raises InputError where there is no trace, or most cannot be read."""
        for redacted in read_ahead(self._redacted(incoming, limit)):
            if isinstance(redacted, Skipped):
                self._skip(redacted)
                continue
            incoming.add(redacted)
            trace = redacted.source
            self.formats[trace.format] += 1
            self._any_rows = self._any_rows or [trace.row or trace.fields]
            for sentence in self._doubts(trace):
                self._notes.add(sentence, trace.skipped("", own_id(redacted.fields)).place)
            if limit:
                limit.check(trace)
        self._refuse_unused_paths()
        for sentence in self._notes.sentences():
            self._say(sentence)
        self._refuse_or_advise()

    def _redacted(self, incoming: Incoming, limit: SizeLimit | None) -> Iterator[RedactedTrace | Skipped]:
        sources = self._sources
        id_name = sources.mapping.join or sources.mapping.paths.get("id", "")
        for found in stream_to_store(
            sources.paths,
            [*COLUMNS, *sources.id_fields],
            sources.mapping,
            convert=sources.only_format != PLAIN_ROWS,
            watch=limit.watch if limit else None,
        ):
            if isinstance(found, Skipped):
                yield found
            elif sources.only_format in (None, found.format):
                yield incoming.redact(found, id_name)
            else:
                yield found.skipped(f"reads as {found.format}, not as {sources.only_format}")

    def _skip(self, skipped: Skipped) -> None:
        self._notes.skip(skipped)
        if skipped.unread_rows:
            if not self._unreadable:
                self._rows_to_map = []  # Advice on what is lost comes before advice on what is kept.
            self._unreadable += 1
            self._keep_for_advice(skipped.unread_rows)

    def _keep_for_advice(self, rows: Sequence[Fields]) -> None:
        self._rows_to_map += rows[: max(_ROWS_FOR_ADVICE - len(self._rows_to_map), 0)]

    def _doubts(self, trace: SourceTrace) -> list[str]:
        doubts = list(doubts_about_conversation(trace))
        if self._sources.only_format == PLAIN_ROWS or trace.format == MAPPED_ROWS:
            return doubts
        about_row = list(doubts_about_row(trace))
        if about_row and not self._unreadable and trace.format == PLAIN_ROWS:
            self._keep_for_advice([trace.fields])
        return doubts + about_row

    def _refuse_unused_paths(self) -> None:
        rows = self._rows_to_map or self._any_rows
        for path in self._sources.typed_paths:
            if path not in self._sources.mapping.used:
                fix = f"The fields are {fields_found(rows)}." if rows else "Check the path."
                raise InputError(f"`{path}` leads to nothing in any row, so nothing was imported.", fix=fix)

    def _refuse_or_advise(self) -> None:
        read = self.formats.total()
        options = options_to_try(self._rows_to_map)
        command = shlex.join(
            ["evalbot", "import", *self._sources.paths[:_PATHS_SHOWN], *(options or _ANY_MAP)]
        )
        advice = (
            f"The fields are {fields_found(self._rows_to_map)}. To say where things are, try:\n  {command}"
        )
        if self._unreadable > read:
            total = pluralize(self._unreadable + read, "trace")
            cause = f"{self._unreadable:,} of {total} cannot be read in full, so nothing was imported."
            raise InputError(cause, fix=f"{advice}\n`--from rows` takes each row as it is.")
        if not read:
            raise InputError("Found no trace to import.", fix="`evalbot import --help` lists the formats.")
        if options or self._unreadable:
            self._say(advice)
