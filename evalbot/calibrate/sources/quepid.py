"""A Quepid book export: query-document pairs, each with its raters' judgements."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from evalbot.calibrate.ratings import RatedItem, Rater, Ratings
from evalbot.calibrate.request import Request
from evalbot.calibrate.scale import GradeScale
from evalbot.calibrate.sources.entries import on_scale, search_fields, with_positions, written_grades
from evalbot.core.errors import InputError, describe_invalid, suggest
from evalbot.traces.fields import as_text

# In `--reference`, this stands for every person who is not named as a judge.
EVERYONE = "people"


class Exported(BaseModel):
    """The base of every part of an export."""

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True, defer_build=True)


class BookJudgement(Exported):
    rating: str | None = None
    unrateable: bool | None = None
    judge_later: bool | None = None
    user_email: str | None = None
    judge_name: str | None = None
    explanation: str | None = None


# The items that one rater judged.
Judgements = list[tuple[RatedItem, BookJudgement]]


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

    def by_rater(self, names: Sequence[str]) -> dict[str, Judgements]:
        """Each rater's judgements. People go by e-mail address and AI judges by name.

        A name that is among `names` takes the letter case that it has there.
        """
        spellings = {name.casefold(): name for name in names}
        given: dict[str, Judgements] = {}
        for pair in self.query_doc_pairs:
            unnamed = count(1)
            for each in pair.judgements:
                name = each.judge_name or each.user_email or f"anonymous {next(unnamed)}"
                name = spellings.setdefault(name.casefold(), name)
                given.setdefault(name, []).append((pair.item, each))
        return given


def is_book(fields: Mapping[str, Any]) -> bool:
    return "query_doc_pairs" in fields


def read_book(book: Book, request: Request) -> Ratings:
    file = str(request.table)
    given = book.by_rater([*request.reference, *request.judges])
    reference = [_rater(name, given, file) for name in _reference_names(request, given)]
    judges = [_rater(name, given, file) for name in request.judges]
    if not reference:
        raise InputError("No person is left to be the reference.", fix="Name one rater.", file=file)

    own_scale = None
    if book.scale:
        own_scale = GradeScale(min(book.scale), max(book.scale))
    ratings = on_scale(reference, judges, request.scale or own_scale)
    positions = [(pair.item, pair.position or "", None) for pair in book.query_doc_pairs]
    ratings = with_positions(ratings, "position", positions, file)
    if own_scale and own_scale != ratings.scale:
        ratings = ratings.noting(f"The book was rated on {own_scale}, not on {ratings.scale}.")

    texts = {}
    material = {}
    for pair in book.query_doc_pairs:
        texts[pair.item] = as_text(pair.document_fields)
        if pair.document_fields:
            need = {"information_need": pair.information_need, "context": pair.information_need}
            material[pair.item] = search_fields(pair.query_text, pair.document_fields) | need
    return replace(ratings, texts=texts, material=material)


def _reference_names(request: Request, given: Mapping[str, Judgements]) -> list[str]:
    people = []
    for name in sorted(given):
        is_model = any(judgement.judge_name for _, judgement in given[name])
        if not is_model and name not in request.judges:
            people.append(name)
    names = []
    for name in request.reference:
        names += people if name == EVERYONE else [name]
    return list(dict.fromkeys(names))


def _rater(name: str, given: Mapping[str, Judgements], file: str) -> Rater:
    if name not in given:
        raise InputError(f"Nobody called `{name}` rated this book.", fix=suggest(name, given), file=file)
    entries = []
    explanations = {}
    for item, judgement in given[name]:
        if judgement.unrateable or judgement.judge_later:
            continue
        entries.append((item, judgement.rating or "", None))
        if judgement.explanation:
            explanations[item] = judgement.explanation
    return Rater(name, written_grades(name, entries, file), explanations)
