"""A table with a row for each item and a column for each rater."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from unicodedata import normalize

from evalbot.calibrate.ratings import BIASED, RatedItem, Rater, Ratings, naming
from evalbot.calibrate.request import Request
from evalbot.calibrate.sources.entries import Entries, on_scale, with_positions, written_grades
from evalbot.core.errors import InputError, listed, suggest
from evalbot.files.rows import Row
from evalbot.traces.drawn import biased_ids, may_hold_marks
from evalbot.traces.fields import as_choice, as_text, lookup
from evalbot.traces.trace import Trace

USUAL_DOCUMENTS = ("doc_id", "id")
USUAL_QUERIES = ("query_id", "query")
USUAL_POSITIONS = ("position", "rank")
EXPLANATION_SUFFIXES = ("_explanation", "_reasoning")


@dataclass(frozen=True)
class _Table:
    """The rows that count, each with the item that it rates."""

    file: str
    columns: Collection[str]
    rows: Sequence[Row]
    items: Sequence[RatedItem]

    def entries(self, cells: Iterable[str]) -> Entries:
        """`cells` has a text for each row."""
        lines = (row.line for row in self.rows)
        return zip(self.items, cells, lines, strict=True)

    def texts(self, columns: Sequence[str]) -> dict[RatedItem, str]:
        """What each item has in these columns, a line for each."""
        if not columns:
            return {}
        cells_by_row = zip(*(_cells(self.rows, column) for column in columns), strict=True)
        texts = map("\n".join, cells_by_row)
        return {item: text for item, text in zip(self.items, texts, strict=True) if text}

    def rater(self, name: str) -> Rater:
        grades = (as_choice(lookup(row.fields, name)) for row in self.rows)
        fix = "Remove one of the rows, or name the columns that tell them apart: --id A,B."
        written = written_grades(name, self.entries(grades), self.file, fix)
        explanation_columns = [name + suffix for suffix in EXPLANATION_SUFFIXES]
        return Rater(name, written, self.texts(_first_present(explanation_columns, self.columns)))

    def picked_by_verdict(self, reference: Sequence[str]) -> set[str]:
        """The items that a judge's verdict picked for labelling. A golden file is a table too."""
        if not may_hold_marks(self.columns):
            return set()
        labelled = []
        for item, row in zip(self.items, self.rows, strict=True):
            if any(as_choice(lookup(row.fields, name)) for name in reference):
                labelled.append(Trace(str(item), row.fields))
        return biased_ids(labelled)

    def without(self, names: Collection[str]) -> "_Table":
        kept = [index for index, item in enumerate(self.items) if str(item) not in names]
        rows = [self.rows[index] for index in kept]
        return replace(self, rows=rows, items=[self.items[index] for index in kept])


def wanted_columns(request: Request, declared_fields: Sequence[str]) -> list[str]:
    """Every column that may be read, so that a header in another letter case is still found."""
    explanations = (judge + suffix for judge in request.judges for suffix in EXPLANATION_SUFFIXES)
    usual = (*USUAL_DOCUMENTS, *USUAL_QUERIES, *USUAL_POSITIONS, "drawn", *explanations, *declared_fields)
    named = [*request.reference, *request.judges, *request.columns]
    taken = {column.casefold() for column in named}
    return [*named, *(column for column in usual if column.casefold() not in taken)]


def has_column(rows: Sequence[Row], column: str) -> bool:
    return any(column in row.fields or lookup(row.fields, column) is not None for row in rows)


def read_table(rows: Sequence[Row], request: Request, keeps_fields: bool) -> Ratings:
    """The ratings in a table. Columns that `request` does not name are looked for by their usual names.

    With `keeps_fields`, each row is kept for a declared judge to read.
    """
    file = str(request.table)
    columns = dict.fromkeys(chain.from_iterable(row.fields for row in rows))
    for column in (*request.reference, *request.judges, *request.columns):
        if not has_column(rows, column):
            raise InputError(f"There is no column `{column}`.", fix=suggest(column, columns), file=file)

    query_columns = [request.query] if request.query else _first_present(USUAL_QUERIES, columns)
    if query_columns:
        id_columns = request.ids or _first_present(USUAL_DOCUMENTS, columns)
        position_columns = request.positions or _first_present(USUAL_POSITIONS, columns)
    elif request.positions:
        raise InputError("Positions need a query.", fix="Name its column with --query.", file=file)
    else:
        id_columns = request.ids or _first_present(["id"], columns)
        position_columns = []

    rows = _filtered(rows, request.where, file)
    table = _Table(file, columns, rows, _items(rows, id_columns, query_columns, file))
    biased = table.picked_by_verdict(request.reference)
    if biased:
        table = table.without(biased)
        if not table.rows:
            fix = "Label some that were drawn uniformly."
            raise InputError("Every row was drawn by a judge's verdict.", fix=fix, file=file)

    reference = [table.rater(name) for name in request.reference]
    judges = [table.rater(name) for name in request.judges]
    ratings = on_scale(reference, judges, request.scale)
    if request.where:
        ratings = ratings.noting(f"Only the rows with {listed(request.where)}.")
    ratings = ratings.noting(*naming(BIASED, sorted(biased)), texts=table.texts(request.show))
    if keeps_fields:
        material = {item: row.fields for item, row in zip(table.items, table.rows, strict=True)}
        ratings = replace(ratings, material=material)
    for column in position_columns:
        ratings = with_positions(ratings, column, table.entries(_cells(table.rows, column)), file)
    return ratings


def _first_present(names: Iterable[str], columns: Collection[str]) -> list[str]:
    """The first of these names that is a column, or nothing."""
    return [name for name in names if name in columns][:1]


def _items(
    rows: Sequence[Row], id_columns: Sequence[str], query_columns: Sequence[str], file: str
) -> list[RatedItem]:
    ids = _keys(rows, id_columns, file) if id_columns else [f"line {row.line}" for row in rows]
    if not query_columns:
        return [RatedItem(id) for id in ids]
    queries = _keys(rows, query_columns, file)
    return [RatedItem(id, query) for id, query in zip(ids, queries, strict=True)]


def _filtered(rows: Sequence[Row], conditions: Sequence[str], file: str) -> Sequence[Row]:
    """The rows that `--where` selects. Several values for one column are alternatives."""
    wanted: dict[str, set[str]] = {}
    for condition in conditions:
        column, equals, value = condition.partition("=")
        if not equals:
            raise InputError(f"`{condition}` is not a filter.", fix="Write --where COLUMN=VALUE.")
        wanted.setdefault(column.strip(), set()).add(value.strip().casefold())
    for column, kept in wanted.items():
        values = [cell.casefold() for cell in _cells(rows, column)]
        absent = sorted(kept.difference(values))
        if absent:
            fix = suggest(absent[0], dict.fromkeys(values))
            raise InputError(f"No row has `{column}` = `{absent[0]}`.", fix=fix, file=file)
        rows = [row for row, value in zip(rows, values, strict=True) if value in kept]
    return rows


def _keys(rows: Sequence[Row], columns: Sequence[str], file: str) -> list[str]:
    """Each row's values in these columns, as one name.

    A stray space, or an accent that was typed in two parts, must not make one query into two.
    """
    cells_by_column = []
    for column in columns:
        cells = [" ".join(cell.split()) for cell in _cells(rows, column)]
        if "" in cells:
            line = rows[cells.index("")].line
            raise InputError(
                f"`{column}` is blank.", fix="Fill it in, or remove the row.", file=file, line=line
            )
        cells_by_column.append(cells)
    keys = map("/".join, zip(*cells_by_column, strict=True))
    first_spelling: dict[str, str] = {}
    return [first_spelling.setdefault(normalize("NFC", key), key) for key in keys]


def _cells(rows: Sequence[Row], column: str) -> list[str]:
    return [as_text(lookup(row.fields, column)).strip() for row in rows]
