"""A Quepid book export: query-document pairs, each with its raters' judgements."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from evalbot.calibrate.ratings import RatedItem, Rater, Ratings
from evalbot.calibrate.request import Request
from evalbot.calibrate.scale import GradeScale
from evalbot.calibrate.sources.entries import on_scale, search_fields, with_positions, written_grades
from evalbot.core.errors import InputError, describe_invalid, suggest
from evalbot.traces.fields import as_text

EVERYONE = "people"


class Exported(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True, defer_build=True)


class BookJudgement(Exported):
    rating: str | None = None
    unrateable: bool | None = None
    judge_later: bool | None = None
    user_email: str | None = None
    judge_name: str | None = None
    explanation: str | None = None


class QueryDocPair(Exported):
    query_text: str
    doc_id: str
    position: str | None = None
    information_need: str | None = None
    document_fields: Any = None
    judgements: list[BookJudgement] = []

    @property
    def item(self) -> RatedItem:
        return RatedItem(self.doc_id, self.query_text)


class Book(Exported):
    scale: list[int] | None = None
    query_doc_pairs: list[QueryDocPair]

    @classmethod
    def of(cls, fields: Mapping[str, Any], file: str) -> Self:
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise InputError(f"{describe_invalid(error)}.", fix="Export the book again.", file=file) from None

    def by_rater(self, names: Sequence[str]) -> dict[str, list[tuple[RatedItem, BookJudgement]]]:
        """People go by e-mail address and AI judges by name, in the letter case that `names` has."""
        spellings = {name.casefold(): name for name in names}
        given: dict[str, list[tuple[RatedItem, BookJudgement]]] = {}
        for pair in self.query_doc_pairs:
            unnamed = count(1)
            for each in pair.judgements:
                name = each.judge_name or each.user_email or f"anonymous {next(unnamed)}"
                given.setdefault(spellings.setdefault(name.casefold(), name), []).append((pair.item, each))
        return given


def is_book(fields: Mapping[str, Any]) -> bool:
    return "query_doc_pairs" in fields


def read_book(book: Book, request: Request) -> Ratings:
    """`people` is every person who is not a judge."""
    file, pairs = str(request.table), book.query_doc_pairs
    given = book.by_rater([*request.reference, *request.judges])

    def rater(name: str) -> Rater:
        if name not in given:
            raise InputError(f"Nobody called `{name}` rated this book.", fix=suggest(name, given), file=file)
        rated = [(item, j) for item, j in given[name] if not (j.unrateable or j.judge_later)]
        written = written_grades(name, ((item, j.rating or "", None) for item, j in rated), file)
        return Rater(name, written, {item: j.explanation for item, j in rated if j.explanation})

    models = {name for name in given if any(each.judge_name for _, each in given[name])}
    people = sorted(given.keys() - models - set(request.judges))
    trusted = dict.fromkeys(n for name in request.reference for n in (people if name == EVERYONE else [name]))
    reference, judges = [*map(rater, trusted)], [*map(rater, request.judges)]
    if not reference:
        raise InputError("No person is left to be the reference.", fix="Name one rater.", file=file)
    own = GradeScale(min(book.scale), max(book.scale)) if book.scale else None
    ratings = on_scale(reference, judges, request.scale or own)
    ratings = with_positions(ratings, "position", ((p.item, p.position or "", None) for p in pairs), file)
    return ratings.noting(
        f"The book was rated on {own}, not on {ratings.scale}." if own and own != ratings.scale else "",
        texts={pair.item: as_text(pair.document_fields) for pair in pairs},
        material={
            pair.item: search_fields(pair.query_text, pair.document_fields)
            | dict.fromkeys(["information_need", "context"], pair.information_need)
            for pair in pairs
            if pair.document_fields
        },
    )
