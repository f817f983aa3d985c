"""The traces of one import, redacted, and kept on disk until all of the input is known to be readable."""

from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

from evalbot.core.errors import InputError, listed
from evalbot.importing.identity import cells, content_id, fingerprint, id_of, own_id, text_fields
from evalbot.importing.labels import LabelFields
from evalbot.pipeline.redaction import Redaction, RedactionChanges
from evalbot.traces.fields import trace_id
from evalbot.traces.importers import Skipped, SourceTrace
from evalbot.traces.importers.disk import Spool
from evalbot.traces.trace import Fields


class RedactedTrace(NamedTuple):
    source: SourceTrace
    original: Fields
    """The source's fields, with the id that the options give them."""
    fields: Fields
    changes: RedactionChanges
    other_ids: list[str]


class IncomingTrace(NamedTuple):
    id: str
    fields: Fields
    """Redacted."""
    changes: RedactionChanges
    other_ids: list[str]
    """Those under which a file may hold it unredacted or unconverted."""
    fingerprint: int
    """That of all its fields."""
    text_fingerprints: tuple[int, ...]
    """That of its text, with and without redaction."""
    file: str
    line: int

    def skipped(self, reason: str) -> Skipped:
        return Skipped(self.file, self.line, reason, self.id)


class Incoming:
    """Redacts traces, gives each its id, and keeps them. It can be read several times."""

    def __init__(
        self,
        file: IO[bytes],
        redaction: Redaction,
        id_fields: Sequence[str],
        labels: LabelFields,
        *,
        may_be_stored: bool,
    ) -> None:
        """The traces' other ids are worked out only if they `may_be_stored` in the output already."""
        self._spool: Spool[IncomingTrace] = Spool(file)
        self._labels = labels
        self._redaction = redaction
        self._id_fields = id_fields
        self._fingerprints: set[int] = set()
        self._texts: set[int] = set()
        self._may_be_stored = may_be_stored
        self._ids: set[str] = set()
        self.repeated_ids: set[str] = set()
        """Those that different traces have."""
        self.size_of_values = 0
        """The characters in the different traces' fields."""
        self.size_of_names = 0
        """What JSON needs beside those, for each field's name and punctuation."""

    def redact(self, source: SourceTrace, id_name: str) -> RedactedTrace:
        """`id_name` is the field that its id came from, since a name such as `phone` gives it away."""
        original = source.fields
        other_ids = []
        if self._may_be_stored and source.row and source.row is not original:
            other_ids.append(id_of(source.row))
        if self._id_fields:
            original = original | {"id": self._joined_id(source)}
            other_ids.append(trace_id(source.fields, self._id_fields))
        elif id_name and own_id(original):
            other_ids.append(own_id(original))
            original = original | {"id": self._redaction.safe_id(own_id(original), id_name)}
        fields, changes = self._redaction.redact(original)
        return RedactedTrace(source, original, fields, changes, other_ids)

    def add(self, redacted: RedactedTrace) -> None:
        source, original, fields, changes, other_ids = redacted
        stored = cells(fields)
        texts = [fingerprint(text_fields(stored, self._labels))]
        if self._may_be_stored and fields != original:
            other_ids = [id_of(original), *other_ids]
            texts.append(fingerprint(cells(text_fields(original, self._labels))))
        id = own_id(fields) or content_id(stored)
        trace = IncomingTrace(
            id, fields, changes, other_ids, fingerprint(stored), tuple(texts), source.file, source.line
        )
        self._spool.add(trace)
        self._texts.update(texts)
        if trace.fingerprint not in self._fingerprints:
            self._fingerprints.add(trace.fingerprint)
            if id in self._ids:
                self.repeated_ids.add(id)
            self._ids.add(id)
            self.size_of_values += sum(map(len, stored.values()))
            self.size_of_names += sum(map(len, stored)) + len(stored) * len('"": "", ')

    def __iter__(self) -> Iterator[IncomingTrace]:
        return iter(self._spool)

    def has_text_of(self, fields: Fields) -> bool:
        """Whether any of the traces has the same text as these fields."""
        return fingerprint(cells(text_fields(fields, self._labels))) in self._texts

    def _joined_id(self, source: SourceTrace) -> str:
        parts = []
        for field in self._id_fields:
            part = trace_id(source.fields, [field])
            if not part:
                cause = f"The trace has nothing in `{field}`, which `--id` names."
                fix = f"It has {listed(source.fields, 12)}."
                raise InputError(cause, fix=fix, file=source.file, line=source.line)
            parts.append(self._redaction.safe_id(part, field))
        return "/".join(parts)
