"""The whole of `calibrate`, from what the user named to the result."""

import re
from collections.abc import Callable
from typing import Any

from evalbot.calibrate.analysis import analyse, best_first
from evalbot.calibrate.declared.outside import against_outside
from evalbot.calibrate.declared.own_labels import own_labels
from evalbot.calibrate.ratings import Ratings
from evalbot.calibrate.request import Request
from evalbot.calibrate.result import Calibration
from evalbot.calibrate.sources import declared_judges, load_ratings
from evalbot.core.disclosure import may_quote
from evalbot.core.errors import InputError
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project

_NUMBER = re.compile(r"[-+]?\d{1,9}(?:[.,]\d+)?")


def calibrate(request: Request, caller_for: Callable[[Project], ModelCaller]) -> Calibration:
    """Reads the grades, asks any judge that the config declares, and measures the judges."""
    _require_both_sides(request)
    declared = declared_judges(request)
    if request.reference and not declared:
        ratings = load_ratings(request)
        if request.sample:
            ratings = ratings.sampled(ratings.people, request.sample, request.seed)
        return _analysed(ratings, request)

    with caller_for(request.project) as caller:
        rated = [against_outside(request, declared, caller)] if declared else own_labels(request, caller)
    result = _joined([_analysed(ratings, request) for ratings in rated])
    usage = caller.usage(request.project.config)
    return result.model_copy(update={"usage": usage, "stopped": caller.stopped})


def _require_both_sides(request: Request) -> None:
    if request.reference:
        if not request.judges:
            raise InputError(
                "There is no judge to measure.", fix="Give at least one --judge with --reference."
            )
        return
    cause = "There is no reference to compare with."
    sources = [request.table, request.scale, request.runs, request.queries, request.passages, request.columns]
    if any(sources):
        raise InputError(
            cause, fix="Give --reference for the grades to trust, and --judge for those to measure."
        )
    if not request.config.is_file():
        fix = f"Give --reference and --judge, or run this beside {request.config} to use its judges' labels."
        raise InputError(cause, fix=fix)


def _analysed(ratings: Ratings, request: Request) -> Calibration:
    if not may_quote(request.quote, golden=ratings.is_golden):
        ratings = ratings.rewritten(_without_words)
        if ratings.texts or any(judge.explanations for judge in ratings.judges):
            ratings = ratings.noting(f"Text and explanations are withheld under `quote: {request.quote}`.")
    return analyse(ratings, request.cells, request.seed)


def _without_words(text: str, grade: int | None) -> str:
    """Withholds what a rater wrote, unless it is a grade or a number.

    Anything else may be a trace's text, and it would go into the notes, which `quote` does not cover.
    """
    if grade is not None or _NUMBER.fullmatch(text):
        return text
    return "(withheld)"


def _joined(parts: list[Calibration]) -> Calibration:
    """One result from a calibration for each judge. Its top level has only what they all share."""
    first = parts[0]
    if len(parts) == 1:
        return first
    shared: dict[str, Any] = {"reference": [], "grades": {}, "fail": None, "ceiling": None}
    for name in shared:
        value = getattr(first, name)
        if all(getattr(part, name) == value for part in parts):
            shared[name] = value
    notes = [note for part in parts for note in part.notes]
    judges = [judge for part in parts for judge in part.judges]
    return Calibration(
        **shared,
        reference_is_judge=all(part.reference_is_judge for part in parts),
        notes=list(dict.fromkeys(notes)),
        judges=sorted(judges, key=best_first),
        unmeasured=[name for part in parts for name in part.unmeasured],
        errors=sum(part.errors for part in parts),
        stale=sum(part.stale for part in parts),
        parts=parts,
    )
