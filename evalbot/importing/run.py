"""One import, from its sources to its output, and the sentences that say what it did."""

import io
import json
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from evalbot.core.vocabulary import pluralize
from evalbot.files.editing import set_fields, write_with_rows
from evalbot.files.formats import editable_format
from evalbot.files.limits import check_file_size
from evalbot.files.rewriting import rewrite_large
from evalbot.files.rows import read_rows
from evalbot.importing.identity import COLUMNS, own_id
from evalbot.importing.incoming import Incoming
from evalbot.importing.labels import LabelFields
from evalbot.importing.merging import Merge, StoredLabel, Updates
from evalbot.importing.reading import Reading, Sources
from evalbot.importing.size import SizeLimit
from evalbot.importing.stored_rows import StoredRows
from evalbot.pipeline.redaction import Redaction
from evalbot.traces.fields import as_choice
from evalbot.traces.importers import Skipped
from evalbot.traces.importers.disk import Spool, temporary_database
from evalbot.traces.trace import Fields


class Import:
    """Nothing is written until every source has been read. `say` gets each sentence for the user."""

    def __init__(
        self, sources: Sources, redaction: Redaction, labels: LabelFields, say: Callable[[str], None]
    ) -> None:
        self._sources = sources
        self._redaction = redaction
        self._labels = labels
        self._say = say
        self._reading = Reading(sources, say)

    def to_stream(self, stream: BinaryIO) -> None:
        """Writes the traces as JSON lines."""
        encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
        with TemporaryFile() as file, temporary_database() as database:
            incoming = Incoming(
                file, self._redaction, self._sources.id_fields, self._labels, may_be_stored=False
            )
            self._reading.read_into(incoming)
            nothing = StoredRows([], database, self._redaction, self._labels)
            merge = Merge(incoming, nothing, self._redaction, self._labels, Updates())
            stream.writelines(f"{encode(row)}\n".encode() for row in merge.new_rows())
            stream.flush()
        self._summarise(merge, destination="")

    def to_file(self, output: Path, updates: Updates) -> None:
        """Adds the traces to a file, which no other command can change meanwhile."""
        name = str(output)
        editable_format(name)
        if output.is_file():
            check_file_size(output.stat().st_size, name)
        with TemporaryFile() as file, temporary_database() as database:
            id_fields = self._sources.id_fields
            incoming = Incoming(file, self._redaction, id_fields, self._labels, may_be_stored=output.exists())
            self._reading.read_into(incoming, SizeLimit(incoming, name))
            attempts = []

            def write(data: bytes, target: BinaryIO) -> None:
                rows = read_rows(io.BytesIO(data), name, COLUMNS)
                stored = StoredRows(rows, database, self._redaction, self._labels)
                merge = Merge(incoming, stored, self._redaction, self._labels, updates)
                attempts.append(merge)
                _write_merged(merge, data, name, target)

            rewrite_large(output, write)
            if updates.text:
                self._say_updates(attempts[-1], name)
        self._say_labels(attempts[-1].differing_labels, name, were_taken=updates.labels)
        self._summarise(attempts[-1], destination=f" into {name}")

    def _summarise(self, merge: Merge, destination: str) -> None:
        for sentence in merge.notes.sentences():
            self._say(sentence)
        for id, changes in merge.redacted:
            self._redaction.count(id, changes)
        if merge.added or merge.updated:
            for sentence in self._redaction.summary():
                self._say(sentence)
        formats = ", ".join(f"{name} {count:,}" for name, count in self._reading.formats.most_common())
        total = self._reading.formats.total()
        self._say(f"Imported {merge.added:,} of {total:,} traces{destination}. Read as: {formats}.")

    def _say_updates(self, merge: Merge, name: str) -> None:
        places = [Skipped(name, row.line, "", own_id(row.fields)).place for row in merge.unmatched()]
        if places:
            self._say(f"Could not match {len(places):,}, which stay as they are:")
        for place in places:
            self._say(f"  {place}")
        changed = sum("second_look" in edit for edit in merge.edits.values())
        sentence = f"Updated {merge.updated:,}, of which {changed:,} changed in their text."
        if changed:
            sentence += " `evalbot review` shows those for a second look."
        self._say(sentence)

    def _say_labels(self, labels: list[StoredLabel], name: str, *, were_taken: bool) -> None:
        if not labels:
            return
        counted = pluralize(len(labels), "label")
        if were_taken:
            self._say(f"Took {counted} from the source:")
        else:
            self._say(f"Kept {counted} that the source has otherwise. `--update-labels` takes the source's:")
        for id, line, (field, stored, source) in labels:
            change = f"was {_shown(stored)}, and is now {_shown(source)}"
            if not were_taken:
                change = f"is {_shown(stored)} here, and {_shown(source)} in the source"
            self._say(f"  {Skipped(name, line, '', id).place}: `{field}` {change}.")


def _write_merged(merge: Merge, data: bytes, name: str, target: BinaryIO) -> None:
    with TemporaryFile() as file:
        new_rows: Spool[Fields] = Spool(file)
        for row in merge.new_rows():
            new_rows.add(row)
        write_with_rows(target, set_fields(data, name, merge.edits, COLUMNS), name, new_rows, COLUMNS)


def _shown(label: object) -> str:
    text = as_choice(label)[:60]
    return f"`{text}`" if text else "blank"
