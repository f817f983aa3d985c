"""evalbot import"""

import io
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from evalbot.cli.options import field_list
from evalbot.cli.output import say
from evalbot.cli.overwriting import WrittenFile
from evalbot.core.errors import InputError
from evalbot.files.formats import format_of
from evalbot.files.rows import read_rows
from evalbot.traces.conversation import as_turns
from evalbot.traces.fields import as_text, is_blank
from evalbot.traces.importers import Skipped, SourceTrace, stream_traces
from evalbot.traces.importers.merging import COLUMNS, Merge
from evalbot.traces.importers.source import FORMATS, PLAIN_ROWS
from evalbot.traces.values import unpacked

_PLACES_SHOWN = 3


class _Tally:
    def __init__(self) -> None:
        self.read: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()
        self._places: dict[str, list[str]] = defaultdict(list)

    def note(self, sentence: str, place: str) -> None:
        """`sentence` has `{count}` where the number of such places goes."""
        self._counts[sentence] += 1
        if self._counts[sentence] <= _PLACES_SHOWN:
            self._places[sentence].append(place)

    def skip(self, skipped: Skipped) -> None:
        self.note(f"Skipped {{count}}: {skipped.reason}.", skipped.place)

    def say_notes(self) -> None:
        for sentence, count in self._counts.items():
            counted = sentence.replace("{count}", f"{count:,}", 1)
            more = f" and {count - _PLACES_SHOWN:,} more" if count > _PLACES_SHOWN else ""
            say(f"{counted} See {', '.join(self._places[sentence])}{more}.")


@click.command("import")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option(
    "--output",
    type=WrittenFile(adds_traces=True),
    help="Add the traces to this file, which keeps all that it has. Default: JSONL on standard output.",
)
@click.option(
    "--update",
    is_flag=True,
    help="Also replace the text of traces that --output has. Labels stay, and get a second look.",
)
@click.option(
    "--id",
    "id_fields",
    metavar="FIELD[,FIELD]",
    default="",
    callback=field_list,
    help="Make each id from these fields.",
)
@click.option(
    "--from",
    "only",
    type=click.Choice(FORMATS),
    help="Take only this format. `rows` takes every row as it is.",
)
@click.option("--config", expose_value=False, metavar="PATH", help="Ignored: import needs no config.")
def command(
    paths: tuple[str, ...], output: Path | None, update: bool, id_fields: Sequence[str], only: str | None
) -> None:
    """Turn provider logs, spans and eval logs into traces.

    Each PATH is a file, a folder, a glob, or - for standard input.
    """
    if update and (output is None or not output.is_file()):
        raise InputError("`--update` needs a file to update.", fix="Name one that exists with `--output`.")
    tally = _Tally()
    traces = _read(paths, [*COLUMNS, *id_fields], only, tally)
    merge = _add_to(output, traces, id_fields, update) if output else _print(traces, id_fields)
    if update and tally.read:
        _say_updates(merge, str(output))
    for skipped in merge.skipped:
        tally.skip(skipped)
    tally.say_notes()
    if not tally.read:
        raise InputError("Found no trace to import.", fix="`evalbot import --help` lists the formats.")
    formats = ", ".join(f"{name} {count:,}" for name, count in tally.read.most_common())
    destination = f" into {output}" if output else ""
    say(f"Imported {merge.added:,} of {tally.read.total():,} traces{destination}. Read as: {formats}.")


def _read(paths: Sequence[str], columns: list[str], only: str | None, tally: _Tally) -> Iterator[SourceTrace]:
    for trace in stream_traces(paths, columns, tally.skip, convert=only != PLAIN_ROWS, to_store=True):
        if only in (None, trace.format):
            tally.read[trace.format] += 1
            for gap in _gaps(trace):
                tally.note(gap, trace.skipped("", as_text(trace.fields.get("id"))).place)
            yield trace
        else:
            tally.skip(trace.skipped(f"reads as {trace.format}, not as {only}"))


def _gaps(trace: SourceTrace) -> Iterator[str]:
    kinds = [part.kind for part in trace.unread or ()]
    if trace.unread is None and not is_blank(messages := unpacked(trace.fields.get("messages"))):
        turns = as_turns(messages)
        kinds = [p.kind for t in turns for p in t.unread] if turns else ["`messages` in an unknown shape"]
    for kind in dict.fromkeys(kinds):
        yield f"Unread in {{count}}: {kind}. It stays as it came; a rule that needs it gives no verdict."
    if trace.fields.get("previous_response_id"):
        yield "Incomplete {count}: no file holds the earlier response that this one continues."


def _print(traces: Iterator[SourceTrace], id_fields: Sequence[str]) -> Merge:
    merge, encode = Merge([], id_fields), json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
    sys.stdout.buffer.writelines(f"{encode(fields)}\n".encode() for fields in merge.new_traces(traces))
    sys.stdout.buffer.flush()
    return merge


def _add_to(output: Path, traces: Iterator[SourceTrace], id_fields: Sequence[str], update: bool) -> Merge:
    from evalbot.files.editing import append_rows, set_fields
    from evalbot.files.rewriting import rewrite

    format_of(name := str(output))
    found = list(traces)  # The sources first, so that no other writer waits while they are read.
    attempts: list[Merge] = []

    def merged(data: bytes) -> bytes:
        attempts.append(merge := Merge(read_rows(io.BytesIO(data), name, COLUMNS), id_fields, update=update))
        new = list(merge.new_traces(found))
        return append_rows(set_fields(data, name, merge.edits, COLUMNS), name, new, COLUMNS)

    rewrite(output, merged, create=True)
    return attempts[-1]


def _say_updates(merge: Merge, name: str) -> None:
    if unmatched := merge.unmatched:
        say(f"Could not match {len(unmatched):,}, which stay as they are:")
        for row in unmatched:
            say(f"  {Skipped(name, row.line, '', as_text(row.fields.get('id'))).place}")
    changed = sum("second_look" in edit for edit in merge.edits.values())
    advice = " `evalbot review` shows those for a second look." if changed else ""
    say(f"Updated {len(merge.edits):,}, of which {changed:,} changed in their text.{advice}")
