"""A table with a row for each item and a column for each rater."""

from collections.abc import Iterable, Sequence
from itertools import chain, compress
from unicodedata import normalize

from evalbot.calibrate.ratings import BIASED, RatedItem, Rater, Ratings, naming
from evalbot.calibrate.request import Request
from evalbot.calibrate.sources.entries import on_scale, with_positions, written_grades
from evalbot.core.errors import InputError, listed, suggest
from evalbot.files.rows import Row
from evalbot.traces.drawn import biased_ids, may_hold_marks
from evalbot.traces.fields import as_choice, as_text, lookup
from evalbot.traces.trace import Trace

USUAL_DOCUMENTS = ("doc_id", "id")
USUAL_QUERIES = ("query_id", "query")
USUAL_POSITIONS = ("position", "rank")
EXPLANATION_SUFFIXES = ("_explanation", "_reasoning")


def wanted_columns(request: Request, declared_fields: Sequence[str]) -> list[str]:
    explanations = (judge + suffix for judge in request.judges for suffix in EXPLANATION_SUFFIXES)
    usual = (*USUAL_DOCUMENTS, *USUAL_QUERIES, *USUAL_POSITIONS, "drawn", *explanations, *declared_fields)
    named = [*request.reference, *request.judges, *request.columns]
    taken = {column.casefold() for column in named}
    return [*named, *(column for column in usual if column.casefold() not in taken)]


def has_column(rows: Sequence[Row], column: str) -> bool:
    return any(column in row.fields or lookup(row.fields, column) is not None for row in rows)


def read_table(rows: Sequence[Row], request: Request, keeps_fields: bool) -> Ratings:
    """Columns that `request` does not name are looked for by their usual names."""
    file, columns = str(request.table), dict.fromkeys(chain.from_iterable(row.fields for row in rows))
    for column in (*request.reference, *request.judges, *request.columns):
        if not has_column(rows, column):
            raise InputError(f"There is no column `{column}`.", fix=suggest(column, columns), file=file)

    def usual(names: Iterable[str]) -> list[str]:
        return [name for name in names if name in columns][:1]

    queries = [request.query] if request.query else usual(USUAL_QUERIES)
    ids = request.ids or usual(USUAL_DOCUMENTS if queries else ["id"])
    if request.positions and not queries:
        raise InputError("Positions need a query.", fix="Name its column with --query.", file=file)
    rows = _filtered(rows, request.where, file)
    names = _keys(rows, ids, file) if ids else [f"line {row.line}" for row in rows]
    items = list(map(RatedItem, names, _keys(rows, queries, file)) if queries else map(RatedItem, names))
    biased: set[str] = set()
    # A golden file is a table too.
    if may_hold_marks(columns):
        rated = [any(as_choice(lookup(row.fields, name)) for name in request.reference) for row in rows]
        traces = (Trace(str(item), row.fields) for item, row in zip(items, rows, strict=True))
        biased = biased_ids(compress(traces, rated))
        fair = [str(item) not in biased for item in items]
        if not any(fair):
            fix = "Label some that were drawn uniformly."
            raise InputError("Every row was drawn by a judge's verdict.", fix=fix, file=file)
        items, rows = [*compress(items, fair)], [*compress(rows, fair)]
    lines = [row.line for row in rows]

    def by_item(columns: Sequence[str]) -> dict[RatedItem, str]:
        texts = map("\n".join, zip(*(_cells(rows, column) for column in columns), strict=True))
        return {item: text for item, text in zip(items, texts, strict=False) if text}

    def rater(name: str) -> Rater:
        entries = zip(items, (as_choice(lookup(row.fields, name)) for row in rows), lines, strict=True)
        fix = "Remove one of the rows, or name the columns that tell them apart: --id A,B."
        explanations = by_item(usual(name + suffix for suffix in EXPLANATION_SUFFIXES))
        return Rater(name, written_grades(name, entries, file, fix), explanations)

    ratings = on_scale([*map(rater, request.reference)], [*map(rater, request.judges)], request.scale).noting(
        f"Only the rows with {listed(request.where)}." if request.where else "",
        *naming(BIASED, sorted(biased)),
        texts=by_item(request.show),
        material={item: row.fields for item, row in zip(items, rows, strict=True)} if keeps_fields else {},
    )
    for column in request.positions or usual(USUAL_POSITIONS if queries else ()):
        ratings = with_positions(ratings, column, zip(items, _cells(rows, column), lines, strict=True), file)
    return ratings


def _filtered(rows: Sequence[Row], conditions: Sequence[str], file: str) -> Sequence[Row]:
    wanted: dict[str, set[str]] = {}
    for condition in conditions:
        column, equals, value = condition.partition("=")
        if not equals:
            raise InputError(f"`{condition}` is not a filter.", fix="Write --where COLUMN=VALUE.")
        wanted.setdefault(column.strip(), set()).add(value.strip().casefold())
    for column, kept in wanted.items():
        values = [cell.casefold() for cell in _cells(rows, column)]
        if absent := sorted(kept.difference(values)):
            fix = suggest(absent[0], dict.fromkeys(values))
            raise InputError(f"No row has `{column}` = `{absent[0]}`.", fix=fix, file=file)
        rows = [row for row, value in zip(rows, values, strict=True) if value in kept]
    return rows


def _keys(rows: Sequence[Row], columns: Sequence[str], file: str) -> list[str]:
    """A stray space, or an accent that was typed in two parts, must not make one query into two."""
    parts = [[" ".join(cell.split()) for cell in _cells(rows, column)] for column in columns]
    for column, cells in zip(columns, parts, strict=True):
        if "" in cells:
            fix, line = "Fill it in, or remove the row.", rows[cells.index("")].line
            raise InputError(f"`{column}` is blank.", fix=fix, file=file, line=line)
    first: dict[str, str] = {}
    return [first.setdefault(normalize("NFC", key), key) for key in map("/".join, zip(*parts, strict=True))]


def _cells(rows: Sequence[Row], column: str) -> list[str]:
    return [as_text(lookup(row.fields, column)).strip() for row in rows]
