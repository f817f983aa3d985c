"""What every reader does with the cells that it finds: grades become raters, and positions become runs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from evalbot.calibrate.ratings import RatedItem, Rater, Ratings, Run
from evalbot.calibrate.scale import GradeScale
from evalbot.core.errors import InputError
from evalbot.traces.labels import whole_number

# An item, the trimmed text of its cell, and the line.
Entries = Iterable[tuple[RatedItem, str, int | None]]
KEEP_ONE = "Keep one of the two."


def written_grades(name: str, entries: Entries, file: str, fix: str = KEEP_ONE) -> dict[RatedItem, str]:
    """One rater's grade for each item. A blank grade is missing, and a repeated one counts once."""
    written: dict[RatedItem, str] = {}
    for item, grade, line in entries:
        if not grade:
            continue
        earlier = written.setdefault(item, grade)
        if earlier != grade and _differ(earlier, grade):
            cause = f"`{name}` grades `{item}` twice, as `{earlier}` and as `{grade}`."
            raise InputError(cause, fix=fix, file=file, line=line)
    return written


def on_scale(reference: Sequence[Rater], judges: Sequence[Rater], scale: GradeScale | None) -> Ratings:
    """Ratings on the given scale, or else on the range of the reference's grades."""
    if scale is not None:
        return Ratings(scale, reference, judges)
    grades = _whole_numbers(reference)
    if not grades:
        fix = "If its grades are words, list them from lowest to highest: --scale fail,pass."
        raise InputError("The reference holds no whole-number grade.", fix=fix)
    # A reference with a single grade has no range of its own.
    if len(grades) == 1:
        grades |= _whole_numbers(judges)
    return Ratings(GradeScale(min(grades), max(grades), inferred=True), reference, judges)


def with_positions(ratings: Ratings, name: str, entries: Entries, file: str) -> Ratings:
    """The ratings with a run made of positions. A blank one means that the system did not return the item."""
    places: dict[RatedItem, int] = {}
    for item, position, line in entries:
        if not position:
            continue
        place = whole_number(position)
        if place is None or places.setdefault(item, place) != place:
            cause = f"`{position}` cannot be the `{name}` of `{item}`."
            fix = "Give each result one whole number, lowest for the top, or leave it blank."
            raise InputError(cause, fix=fix, file=file, line=line)
    if not places:
        return ratings

    rankings: dict[str, list[str]] = {}
    # As in a run file, ties go to the higher id, so the order of the rows changes nothing.
    for item in sorted(places, key=lambda item: (-places[item], item.id), reverse=True):
        rankings.setdefault(item.query, []).append(item.id)
    results_at = Counter((item.query, place) for item, place in places.items())
    tied = sum(count for count in results_at.values() if count > 1)
    if tied:
        ratings = ratings.noting(f"{tied:,} results share their `{name}` with another; ids break the ties.")
    return replace(ratings, runs=[*ratings.runs, Run(name, rankings)])


def search_fields(query: str, passage: object) -> dict[str, object]:
    """A search result as a trace. It has `input` and `output` too, which a judge is shown by default."""
    return {"query": query, "passage": passage, "input": query, "output": passage}


def _differ(grade: str, other: str) -> bool:
    """Whether two texts are different grades, and not just two spellings of one."""
    number = whole_number(grade)
    if number is None:
        return grade.casefold() != other.casefold()
    return number != whole_number(other)


def _whole_numbers(raters: Sequence[Rater]) -> set[int]:
    texts = {text for rater in raters for text in rater.written.values()}
    return {number for number in map(whole_number, texts) if number is not None}
