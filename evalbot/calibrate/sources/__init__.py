"""Picks the reader for what the user named: a table's columns, a Quepid book's raters, or qrels files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from evalbot.calibrate.ratings import Ratings
from evalbot.calibrate.request import Request
from evalbot.calibrate.sources.quepid import Book, is_book, read_book
from evalbot.calibrate.sources.table import has_column, read_table, wanted_columns
from evalbot.calibrate.sources.trec import read_qrels, read_runs, with_texts
from evalbot.core.errors import InputError, listed, suggest
from evalbot.files.rows import Row, read_rows


def load_ratings(request: Request, declared_fields: Sequence[str] = ()) -> Ratings:
    """The grades in the user's files.

    `declared_fields` are those that the config names, where one of its judges is to read a table's rows.
    """
    texts = [path for path in (request.queries, request.passages) if path]
    if texts and (request.table or len(texts) == 1):
        fix = "Give both with qrels. A table holds its own text."
        raise InputError("--queries and --passages go together, and are for qrels.", fix=fix)
    ratings = _read_grades(request, declared_fields)

    on_both_sides = [name for name in request.judges if name in request.reference]
    if on_both_sides:
        ratings = ratings.noting(f"Flattered by being in the reference too: {listed(on_both_sides)}.")
    if request.runs:
        if not all(item.query for rater in ratings.reference for item in rater.written):
            fix = "Name their columns with --query and --id."
            raise InputError("Runs need a query and a document.", fix=fix)
        ratings = replace(ratings, runs=read_runs(request.runs))
    if request.fail:
        ratings = replace(ratings, fail=ratings.scale.cut(request.fail))
    if request.queries and request.passages:
        ratings = with_texts(ratings, request.queries, request.passages)
    return ratings


def declared_judges(request: Request) -> list[str]:
    """The named judges that the config declares, and for which there is no file, column or rater."""
    if not request.reference or not request.config.is_file():
        return []
    absent = _judges_without_grades(request)
    if not absent:
        return []
    declared = request.project.config.judges
    for name in absent:
        if name not in declared and request.table is None:
            raise InputError(f"There is no file or judge `{name}`.", fix=suggest(name, declared))
    return [name for name in absent if name in declared]


def _read_grades(request: Request, declared_fields: Sequence[str]) -> Ratings:
    if request.table is None:
        _refuse_columns(request, "Qrels files have")
        return read_qrels(request)
    content = _read(request.table, wanted_columns(request, declared_fields))
    if isinstance(content, Book):
        _refuse_columns(request, "A Quepid book has")
        return read_book(content, request)
    return read_table(content, request, keeps_fields=bool(declared_fields))


def _refuse_columns(request: Request, subject: str) -> None:
    if request.columns:
        fix = "--where, --id, --query, --position and --show are for tables."
        raise InputError(f"{subject} no column {listed(request.columns)}.", fix=fix)


def _judges_without_grades(request: Request) -> list[str]:
    if request.table is None:
        return [name for name in request.judges if not Path(name).is_file()]
    content = _read(request.table, [*request.reference, *request.judges])
    if isinstance(content, Book):
        raters = content.by_rater(request.judges)
        return [name for name in request.judges if name not in raters]
    return [name for name in request.judges if not has_column(content, name)]


def _read(table: Path, columns: Sequence[str]) -> list[Row] | Book:
    with table.open("rb") as stream:
        rows = list(read_rows(stream, str(table), columns, is_row=is_book))
    if not rows:
        raise InputError("There are no rows.", fix="Give a row for each rated item.", file=str(table))
    if len(rows) == 1 and is_book(rows[0].fields):
        return Book.of(rows[0].fields, str(table))
    return rows
