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
    outside = request.table or request.scale or request.runs or request.queries or request.passages
    if not request.reference and (outside or request.columns or not request.config.is_file()):
        raise InputError(
            "There is no reference to compare with.",
            fix="Give --reference and --judge. Without a table, scale or run, "
            f"the judges in {request.config}, if it exists, are held to their own labels.",
        )
    if request.reference and not request.judges:
        raise InputError("There is nothing to compare.", fix="Give at least one --judge with --reference.")
    declared = declared_judges(request)
    if request.reference and not declared:
        ratings = load_ratings(request)
        if request.sample:
            ratings = ratings.sampled(ratings.people, request.sample, request.seed)
        return _analysed(ratings, request)
    with caller_for(request.project) as caller:
        rated = [against_outside(request, declared, caller)] if declared else own_labels(request, caller)
    result = _joined([_analysed(ratings, request) for ratings in rated])
    return result.model_copy(
        update={"usage": caller.usage(request.project.config), "stopped": caller.stopped}
    )


def _analysed(ratings: Ratings, request: Request) -> Calibration:
    if not may_quote(request.quote, golden=ratings.is_golden):
        ratings = ratings.rewritten(_without_words)
        if ratings.texts or any(judge.explanations for judge in ratings.judges):
            ratings = ratings.noting(f"Text and explanations are withheld under `quote: {request.quote}`.")
    return analyse(ratings, request.cells, request.seed)


def _without_words(text: str, grade: int | None) -> str:
    """Words in a grade's place may be any text, and go into notes, which no renderer can withhold."""
    return text if grade is not None or _NUMBER.fullmatch(text) else "(withheld)"


def _joined(parts: list[Calibration]) -> Calibration:
    """At the top level stands only what all the parts share."""
    first = parts[0]
    if len(parts) == 1:
        return first
    shared: dict[str, Any] = {
        name: getattr(first, name) if all(getattr(p, name) == getattr(first, name) for p in parts) else blank
        for name, blank in (("reference", ()), ("grades", {}), ("fail", None), ("ceiling", None))
    }
    return Calibration(
        **shared,
        reference_is_judge=all(part.reference_is_judge for part in parts),
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        judges=sorted((judge for part in parts for judge in part.judges), key=best_first),
        unmeasured=[name for part in parts for name in part.unmeasured],
        errors=sum(part.errors for part in parts),
        stale=sum(part.stale for part in parts),
        parts=parts,
    )
