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
    """`declared_fields` are those that the config names, where one of its judges is to read the rows."""
    table, queries, passages = request.table, request.queries, request.passages
    if (queries or passages) and (table or not (queries and passages)):
        fix = "Give both with qrels. A table holds its own text."
        raise InputError("--queries and --passages go together, and are for qrels.", fix=fix)
    content = table and _read(table, wanted_columns(request, declared_fields))
    if isinstance(content, list):
        ratings = read_table(content, request, keeps_fields=bool(declared_fields))
    elif request.columns:
        subject = "A Quepid book has" if content else "Qrels files have"
        fix = "--where, --id, --query, --position and --show are for tables."
        raise InputError(f"{subject} no column {listed(request.columns)}.", fix=fix)
    else:
        ratings = read_book(content, request) if content else read_qrels(request)
    if both := [name for name in request.judges if name in request.reference]:
        ratings = ratings.noting(f"Flattered by being in the reference too: {listed(both)}.")
    if request.runs and not all(item.query for rater in ratings.reference for item in rater.written):
        raise InputError("Runs need a query and a document.", fix="Name their columns with --query and --id.")
    fail = ratings.scale.cut(request.fail) if request.fail else None
    ratings = replace(ratings, runs=read_runs(request.runs) or ratings.runs, fail=fail)
    return with_texts(ratings, queries, passages) if queries and passages else ratings


def declared_judges(request: Request) -> list[str]:
    """The judges that the config declares, and for which there is no file, column or rater."""
    if not (request.reference and request.config.is_file()):
        return []
    content = request.table and _read(request.table, [*request.reference, *request.judges])
    if isinstance(content, list):
        absent = [name for name in request.judges if not has_column(content, name)]
    elif content:
        raters = content.by_rater(request.judges)
        absent = [name for name in request.judges if name not in raters]
    else:
        absent = [name for name in request.judges if not Path(name).is_file()]
        for name in absent:
            if name not in (known := request.project.config.judges):
                raise InputError(f"There is no file or judge `{name}`.", fix=suggest(name, known))
    return [name for name in absent if name in request.project.config.judges]


def _read(table: Path, columns: Sequence[str]) -> list[Row] | Book:
    with table.open("rb") as stream:
        rows = list(read_rows(stream, str(table), columns, is_row=is_book))
    if not rows:
        raise InputError("There are no rows.", fix="Give a row for each rated item.", file=str(table))
    return Book.of(rows[0].fields, str(table)) if len(rows) == 1 and is_book(rows[0].fields) else rows
