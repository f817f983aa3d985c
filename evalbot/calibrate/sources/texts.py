"""The queries and passages that qrels name only by id."""

import io
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from evalbot.calibrate.ratings import Ratings
from evalbot.core.errors import InputError, listed
from evalbot.files.blocks import read_text
from evalbot.files.rows import read_rows
from evalbot.traces.fields import as_text
from evalbot.traces.trace import Fields

ID_FIELDS = ("id", "_id", "docid", "doc_id", "pid", "qid", "query_id")
TEXT_FIELDS = ("text", "passage", "doc", "contents", "query")


def search_fields(query: str, passage: object) -> Fields:
    """Under `input` and `output` too, which a judge is shown by default."""
    return {"query": query, "passage": passage, "input": query, "output": passage}


def with_texts(ratings: Ratings, queries: Path, passages: Path) -> Ratings:
    items = ratings.people
    asked = _texts(queries, {item.query for item in items})
    found = _texts(passages, {item.id for item in items})
    complete = {
        item: (asked[item.query], found[item.id])
        for item in items
        if item.query in asked and item.id in found
    }
    return replace(
        ratings,
        material={item: search_fields(*both) for item, both in complete.items()},
        texts={item: "query: {}\npassage: {}".format(*both) for item, both in complete.items()},
    )


def _texts(path: Path, wanted: set[str]) -> dict[str, str]:
    is_trec = path.name.lower().removesuffix(".gz").endswith((".tsv", ".txt"))
    texts: dict[str, str] = {}
    for line, id, text in _tabbed(path) if is_trec else _rows(path):
        if id in wanted and text.strip() and texts.setdefault(id, text) != text:
            raise InputError(f"`{id}` has two texts.", fix="Keep one of the two.", file=str(path), line=line)
    if not texts:
        fix = f"The qrels name {listed(sorted(wanted), 3)}."
        raise InputError("No id here is one of the reference's.", fix=fix, file=str(path))
    return texts


def _tabbed(path: Path) -> Iterator[tuple[int, str, str]]:
    """TREC's files have no header and no quoting, so a CSV reader would misread them."""
    for number, line in enumerate(io.StringIO(read_text(path), newline=None), 1):
        id, tab, text = line.removesuffix("\n").partition("\t")
        if line.strip() and not tab:
            fix = "Write the id, a tab and the text."
            raise InputError("The line has no tab.", fix=fix, file=str(path), line=number)
        yield number, id.strip(), text


def _rows(path: Path) -> Iterator[tuple[int, str, str]]:
    with path.open("rb") as stream:
        for row in read_rows(stream, str(path), (*ID_FIELDS, *TEXT_FIELDS), unlimited=True):
            id, text = (
                next((n for n in names if n in row.fields), None) for names in (ID_FIELDS, TEXT_FIELDS)
            )
            if id is None or text is None:
                fix = f"Give each an `id` and a `text`. This one has {listed(row.fields)}."
                raise InputError("The row lacks an id or a text.", fix=fix, file=str(path), line=row.line)
            yield row.line, as_text(row.fields[id]).strip(), as_text(row.fields[text])
