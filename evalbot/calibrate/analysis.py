"""From ratings to the result, with notes on all that was assumed or left out. It touches no file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from evalbot.calibrate import result as r
from evalbot.calibrate.ranks import Ranking
from evalbot.calibrate.ratings import Grades, Rater, Ratings, naming
from evalbot.calibrate.scale import GradeScale
from evalbot.core.errors import InputError, listed
from evalbot.core.vocabulary import CELLS, Label, pluralize
from evalbot.stats.alpha import alpha_interval, ordinal_alpha
from evalbot.stats.kappa import kappa
from evalbot.stats.separation import mean_separation, separation


def analyse(ratings: Ratings, cells: Sequence[str], seed: int) -> r.Calibration:
    """Measures every judge. `cells`, such as `0,3` or `missed`, are listed in full."""
    # A model that never answered is no fault of the input, as a file with no item in common is.
    silent = [judge for judge in ratings.judges if not judge.written and (judge.errors or judge.unasked)]
    judges = [_measure(judge, ratings, cells, seed) for judge in ratings.judges if judge not in silent]
    raters = [*ratings.reference, *ratings.judges]
    return r.Calibration(
        reference=[rater.name for rater in ratings.reference],
        reference_is_judge=ratings.reference_is_judge,
        grades={grade: ratings.scale.label(grade) for grade in ratings.scale.grades},
        fail=sorted(ratings.fail) if ratings.fail else None,
        ceiling=_ceiling(ratings.people.values(), seed),
        notes=[*_notes_on_gaps(raters), *ratings.notes, *_notes_on_reference(ratings)],
        judges=sorted(judges, key=best_first),
        unmeasured=[judge.name for judge in silent],
        errors=sum(len(rater.errors) for rater in raters),
        stale=sum(rater.unasked for rater in raters),
    )


def best_first(judge: r.JudgeCalibration) -> tuple[bool, bool, float, str]:
    """Never agreement, nor even alpha: on a lopsided reference both can favour a judge that passes all."""
    return judge.reference_is_judge, judge.separation is None, -(judge.separation or 0), judge.name


def _measure(judge: Rater, ratings: Ratings, cells: Sequence[str], seed: int) -> r.JudgeCalibration:
    scale, fail, truth, grades = ratings.scale, ratings.fail, ratings.truth, judge.grades(ratings.scale)
    left_out = r.LeftOut(
        off_scale=judge.off_scale(scale),
        missing=[str(item) for item in truth if item not in judge.written],
        no_reference=[str(item) for item in grades if item not in truth],
    )
    notes = [
        *naming("Left out, off the scale", [f"{id} = {text}" for id, text in left_out.off_scale.items()]),
        *naming("Left out, no grade from the judge", left_out.missing),
        *naming("Left out, no grade from the reference", left_out.no_reference),
    ]
    items = list(_paired(ratings, judge, grades))
    if not items:
        raise InputError(
            " ".join([f"`{judge.name}` and the reference have no graded item in common.", *notes]),
            fix=f"Check that both use the same ids, and the scale {scale}.",
        )
    pairs = _agreement(items, scale, seed)
    ranking = Ranking(ratings.runs, truth, grades) if ratings.runs else None
    failing = {grade - scale.low for grade in fail or ()}
    return r.JudgeCalibration(
        name=judge.name,
        reference=[rater.name for rater in ratings.reference],
        reference_is_judge=ratings.reference_is_judge,
        errors=len(judge.errors),
        stale=judge.unasked,
        separation=separation(pairs.table, failing) if failing else mean_separation(pairs.table),
        pairs=pairs,
        left_out=left_out,
        cut=_cut(items) if fail else None,
        ceiling=_judge_ceiling(items, seed),
        ranks=ranking and ranking.measure(pairs.alpha),
        notes=[*notes, *(ranking.notes() if ranking else ())],
        cells=[r.OpenedCell(cell=cell, pairs=_in_cell(cell, items, ratings)) for cell in cells],
        items=items,
        is_golden=ratings.is_golden,
    )


def _paired(ratings: Ratings, judge: Rater, grades: Grades) -> Iterator[r.Pair]:
    fail = ratings.fail or ()
    labels: dict[int, Label] = {grade: "fail" if grade in fail else "pass" for grade in ratings.scale.grades}
    for item, truth in ratings.truth.items():
        if (grade := grades.get(item)) is not None:
            people, outcome = ratings.people[item], CELLS[labels[truth], labels[grade]] if fail else None
            words = judge.explanations.get(item), ratings.texts.get(item)
            words = (None, None) if item in ratings.held_out else words
            yield r.Pair(str(item), truth, grade, people, len(set(people)) > 1, outcome, *words)


def _agreement(pairs: Sequence[r.Pair], scale: GradeScale, seed: int) -> r.Pairs:
    units = [(pair.reference, pair.judge) for pair in pairs]
    counts, n = Counter(units), len(units)
    table = [[counts[row, column] for column in scale.grades] for row in scale.grades]
    given = {grade: sum(row) for grade, row in zip(scale.grades, table, strict=True)}
    commonest = max(given, key=given.__getitem__)
    return r.Pairs(
        n=n,
        alpha=ordinal_alpha(units),
        alpha_interval=alpha_interval(units, seed),
        kappa=kappa(table),
        exact=sum(counts[grade, grade] for grade in scale.grades) / n,
        within_one=sum(count for (row, column), count in counts.items() if abs(column - row) <= 1) / n,
        lean=sum(count * (column - row) for (row, column), count in counts.items()) / n,
        table=table,
        constant=r.Constant(
            grade=commonest,
            exact=given[commonest] / n,
            within_one=sum(count for grade, count in given.items() if abs(grade - commonest) <= 1) / n,
        ),
    )


def _cut(pairs: Sequence[r.Pair]) -> r.Cut:
    counts = Counter(pair.outcome for pair in pairs)
    failures, passes = counts["caught"] + counts["missed"], counts["false_alarms"] + counts["cleared"]
    return r.Cut(
        matrix={name: counts[name] for name in CELLS.values()},
        missed_rate=counts["missed"] / failures if failures else None,
        false_alarm_rate=counts["false_alarms"] / passes if passes else None,
        agreement=(counts["caught"] + counts["cleared"]) / len(pairs),
        always_pass=passes / len(pairs),
    )


def _ceiling(people: Iterable[Sequence[int]], seed: int) -> r.RaterCeiling | None:
    """None unless some item has two grades."""
    if not (units := [grades for grades in people if len(grades) > 1]):
        return None
    alpha, interval = ordinal_alpha(units), alpha_interval(units, seed)
    lowest = interval[0] if interval else alpha
    at_chance = lowest is not None and lowest <= 0
    return r.RaterCeiling(alpha=alpha, alpha_interval=interval, n=len(units), no_better_than_chance=at_chance)


def _judge_ceiling(pairs: Sequence[r.Pair], seed: int) -> r.JudgeCeiling | None:
    shared = [pair for pair in pairs if len(pair.people) > 1]
    if not (ceiling := _ceiling((pair.people for pair in shared), seed)):
        return None
    disagreements = [pair for pair in shared if pair.judge != pair.reference]
    return r.JudgeCeiling(
        **ceiling.model_dump(),
        judge_alpha=ordinal_alpha((pair.reference, pair.judge) for pair in shared),
        disagreements=len(disagreements),
        people_split=sum(pair.people_split for pair in disagreements),
    )


def _in_cell(cell: str, pairs: Sequence[r.Pair], ratings: Ratings) -> list[r.Pair]:
    if ratings.fail and cell in CELLS.values():
        return [pair for pair in pairs if pair.outcome == cell]
    if cell.count(",") != 1:
        raise InputError(
            f"`{cell}` is not a cell.",
            fix="Write the reference's grade and then the judge's, as in --cell 0,3. "
            f"With --fail, {listed(CELLS.values())} are cells too.",
        )
    grades = tuple(map(ratings.scale.require, cell.split(",")))
    return [pair for pair in pairs if (pair.reference, pair.judge) == grades]


def _notes_on_gaps(raters: Sequence[Rater]) -> Iterator[str]:
    """A model's errors are seldom random, so what is left can flatter it."""
    for rater in raters:
        gaps = [f"{pluralize(n, 'error')} ({cause})" for cause, n in Counter(rater.errors).items()]
        gaps += [f"{rater.unasked:,} not asked"] if rater.unasked else []
        if gaps:
            total = len(rater.written) + len(rater.errors) + rater.unasked
            yield f"Incomplete: `{rater.name}` rated {len(rater.written):,} of {total:,}; {', '.join(gaps)}."


def _notes_on_reference(ratings: Ratings) -> Iterator[str]:
    if ratings.scale.inferred:
        yield f"The scale {ratings.scale} is taken from the reference's grades. Set it with `--scale`."
    for rater in ratings.reference:
        off_scale = [f"{id} = {text}" for id, text in rater.off_scale(ratings.scale).items()]
        yield from naming(f"Left out, off the scale in `{rater.name}`", off_scale)
    alone = [item for item, grades in ratings.people.items() if len(grades) == 1]
    if len(alone) < len(ratings.people):
        yield from naming("Graded by one rater only, so not in the ceiling", alone)
