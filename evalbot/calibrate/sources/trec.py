"""TREC's files: qrels hold grades, runs hold a system's results, and others the text behind ids."""

import io
import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from evalbot.calibrate.ratings import RatedItem, Rater, Ratings, Run
from evalbot.calibrate.request import Request
from evalbot.calibrate.sources.entries import KEEP_ONE, on_scale, search_fields, written_grades
from evalbot.core.errors import InputError, listed
from evalbot.files.blocks import read_text
from evalbot.files.rows import read_rows
from evalbot.files.text import refuse_conflict_markers
from evalbot.traces.fields import as_text

QRELS_LINE = "query 0 document grade"
RUN_LINE = "query Q0 document rank score tag"
ID_FIELDS = ("id", "_id", "docid", "doc_id", "pid", "qid", "query_id")
TEXT_FIELDS = ("text", "passage", "doc", "contents", "query")


def read_qrels(request: Request) -> Ratings:
    reference = [Path(name) for name in request.reference]
    judges = [Path(name) for name in request.judges]
    raters = {path: _rater(path, name) for path, name in _names([*reference, *judges]).items()}
    return on_scale([raters[path] for path in reference], [raters[path] for path in judges], request.scale)


def read_runs(paths: Sequence[Path]) -> list[Run]:
    return [_run(path, name) for path, name in _names(paths).items()]


def _names(paths: Sequence[Path]) -> dict[Path, str]:
    """File stems, or whole paths where two stems are the same."""
    stems = {path: Path(path.name.removesuffix(".gz")).stem for path in paths}
    uses = Counter(stems.values())
    ambiguous = {path: path.as_posix() for path, stem in stems.items() if uses[stem] > 1}
    return stems | ambiguous


def _rater(path: Path, name: str) -> Rater:
    entries = (
        (RatedItem(id, query), grade, line) for line, (query, _, id, grade) in _lines(path, QRELS_LINE)
    )
    return Rater(name, written_grades(name, entries, str(path)))


def _run(path: Path, name: str) -> Run:
    scores: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for line, (query, _, id, _, text, _) in _lines(path, RUN_LINE):
        try:
            score = float(text)
        except ValueError:
            score = math.nan
        if math.isnan(score):
            fix = "Write it like 10.25."
            raise InputError(f"`{text}` is not a score.", fix=fix, file=str(path), line=line)
        if scores[query].setdefault(id, score) != score:
            raise InputError(f"`{query}/{id}` has two scores.", fix=KEEP_ONE, file=str(path), line=line)
    return Run(name, {query: _ranking(results) for query, results in scores.items()})


def _ranking(scores: dict[str, float]) -> list[str]:
    """trec_eval's order, which published scores depend on: float32 score, then id, both descending."""
    ranked = sorted(zip(array("f", scores.values()), scores, strict=True), reverse=True)
    return [document for _, document in ranked]


def _lines(path: Path, shape: str) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and fields. `shape` names the fields that a line must have."""
    if not path.exists():
        fix = "Check the path. To name columns, give their table first: evalbot calibrate TABLE ..."
        raise InputError("There is no such file.", fix=fix, file=str(path))
    text = read_text(path)
    refuse_conflict_markers(text, str(path))
    width = len(shape.split())
    empty = True
    for number, line in enumerate(text.splitlines(), start=1):
        fields = line.split()
        if not fields or fields[0].startswith("#"):
            continue
        if len(fields) != width:
            cause = f"Expected {width} fields, and found {len(fields)}."
            fix = f"Write `{shape}`, separated by spaces or tabs."
            raise InputError(cause, fix=fix, file=str(path), line=number)
        empty = False
        yield number, fields
    if empty:
        raise InputError("The file is empty.", fix=f"Each line must be `{shape}`.", file=str(path))


def with_texts(ratings: Ratings, queries: Path, passages: Path) -> Ratings:
    """The ratings with the text behind the qrels' ids."""
    query_texts = _texts(queries, {item.query for item in ratings.people})
    passage_texts = _texts(passages, {item.id for item in ratings.people})
    texts = {}
    material = {}
    for item in ratings.people:
        query = query_texts.get(item.query)
        passage = passage_texts.get(item.id)
        if query and passage:
            texts[item] = f"query: {query}\npassage: {passage}"
            material[item] = search_fields(query, passage)
    return replace(ratings, texts=texts, material=material)


def _texts(path: Path, wanted: set[str]) -> dict[str, str]:
    """The text of each wanted id that the file has."""
    is_trec = path.name.lower().removesuffix(".gz").endswith((".tsv", ".txt"))
    entries = _tabbed(path) if is_trec else _rows(path)
    texts: dict[str, str] = {}
    for line, id, text in entries:
        if id in wanted and text.strip() and texts.setdefault(id, text) != text:
            raise InputError(f"`{id}` has two texts.", fix=KEEP_ONE, file=str(path), line=line)
    if not texts:
        fix = f"The qrels name {listed(sorted(wanted), 3)}."
        raise InputError("No id here is one of the reference's.", fix=fix, file=str(path))
    return texts


def _tabbed(path: Path) -> Iterator[tuple[int, str, str]]:
    """Each line's number, id and text. These files have no header or quoting, so they are not read as CSV."""
    for number, line in enumerate(io.StringIO(read_text(path), newline=None), 1):
        id, tab, text = line.removesuffix("\n").partition("\t")
        if line.strip() and not tab:
            fix = "Write the id, a tab and the text."
            raise InputError("The line has no tab.", fix=fix, file=str(path), line=number)
        yield number, id.strip(), text


def _rows(path: Path) -> Iterator[tuple[int, str, str]]:
    with path.open("rb") as stream:
        for row in read_rows(stream, str(path), (*ID_FIELDS, *TEXT_FIELDS), unlimited=True):
            ids = [row.fields[name] for name in ID_FIELDS if name in row.fields]
            texts = [row.fields[name] for name in TEXT_FIELDS if name in row.fields]
            if not ids or not texts:
                fix = f"Give each an `id` and a `text`. This one has {listed(row.fields)}."
                raise InputError("The row lacks an id or a text.", fix=fix, file=str(path), line=row.line)
            yield row.line, as_text(ids[0]).strip(), as_text(texts[0])
