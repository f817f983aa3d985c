"""What every reader does with the cells that it finds: grades become raters, and positions become runs."""

from collections import Counter
from collections.abc import Iterable, Sequence

from evalbot.calibrate.ratings import RatedItem, Rater, Ratings, Run
from evalbot.calibrate.scale import GradeScale
from evalbot.core.errors import InputError
from evalbot.traces.labels import whole_number

# An item, the trimmed text of its cell, and the line.
Entries = Iterable[tuple[RatedItem, str, int | None]]
KEEP_ONE = "Keep one of the two."


def written_grades(name: str, entries: Entries, file: str, fix: str = KEEP_ONE) -> dict[RatedItem, str]:
    """A blank grade is missing, and a repeated one counts once."""
    written: dict[RatedItem, str] = {}
    for item, grade, line in entries:
        if grade and (earlier := written.setdefault(item, grade)) != grade and _differ(earlier, grade):
            cause = f"`{name}` grades `{item}` twice, as `{earlier}` and as `{grade}`."
            raise InputError(cause, fix=fix, file=file, line=line)
    return written


def on_scale(reference: Sequence[Rater], judges: Sequence[Rater], scale: GradeScale | None) -> Ratings:
    """By default the range of the reference's grades. The judges' count only where that has no range."""
    if scale is None:
        if not (grades := _whole_numbers(reference)):
            fix = "If its grades are words, list them from lowest to highest: --scale fail,pass."
            raise InputError("The reference holds no whole-number grade.", fix=fix)
        grades |= _whole_numbers(judges) if len(grades) == 1 else set()
        scale = GradeScale(min(grades), max(grades), inferred=True)
    return Ratings(scale, reference, judges)


def with_positions(ratings: Ratings, name: str, entries: Entries, file: str) -> Ratings:
    """With a run made of positions. A blank one means that the system did not return the document."""
    places: dict[RatedItem, int] = {}
    for item, position, line in (entry for entry in entries if entry[1]):
        if (place := whole_number(position)) is None or places.setdefault(item, place) != place:
            cause = f"`{position}` cannot be the `{name}` of `{item}`."
            fix = "Give each result one whole number, lowest for the top, or leave it blank."
            raise InputError(cause, fix=fix, file=file, line=line)
    rankings: dict[str, list[str]] = {}
    # As in a run file, ties go to the higher id, so the order of the rows changes nothing.
    for item in sorted(places, key=lambda item: (-places[item], item.id), reverse=True):
        rankings.setdefault(item.query, []).append(item.id)
    tied = sum(n for n in Counter((item.query, place) for item, place in places.items()).values() if n > 1)
    note = f"{tied:,} results share their `{name}` with another; ids break the ties." if tied else ""
    return ratings.noting(note, runs=[*ratings.runs, Run(name, rankings)]) if places else ratings


def search_fields(query: str, passage: object) -> dict[str, object]:
    """Under `input` and `output` too, which a judge is shown by default."""
    return {"query": query, "passage": passage, "input": query, "output": passage}


def _differ(grade: str, other: str) -> bool:
    number = whole_number(grade)
    return grade.casefold() != other.casefold() if number is None else number != whole_number(other)


def _whole_numbers(raters: Sequence[Rater]) -> set[int]:
    texts = {text for rater in raters for text in rater.written.values()}
    return {grade for text in texts if (grade := whole_number(text)) is not None}
