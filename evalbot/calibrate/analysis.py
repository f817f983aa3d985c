"""Turns ratings into the result, with notes on what was assumed or left out. It touches no file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from evalbot.calibrate import result as r
from evalbot.calibrate.ranks import Ranking
from evalbot.calibrate.ratings import Grades, Rater, Ratings, naming
from evalbot.calibrate.scale import GradeScale
from evalbot.core.errors import InputError, listed
from evalbot.core.vocabulary import CELLS, Cell, Label, pluralize
from evalbot.stats.alpha import alpha_interval, ordinal_alpha
from evalbot.stats.kappa import kappa
from evalbot.stats.separation import every_cut, item_shares, leads_clearly, mean_separation, separation


def analyse(ratings: Ratings, cells: Sequence[str], seed: int) -> r.Calibration:
    """Measures every judge. `cells`, such as `0,3` or `missed`, are listed in full."""
    judges = []
    unmeasured = []
    for judge in ratings.judges:
        # A model that never answered is reported. Only input with no item in common is an error.
        if not judge.written and (judge.errors or judge.unasked):
            unmeasured.append(judge.name)
        else:
            judges.append(_measure(judge, ratings, cells, seed))
    judges.sort(key=best_first)
    raters = [*ratings.reference, *ratings.judges]
    notes = [*_notes_on_gaps(raters), *ratings.notes, *_notes_on_reference(ratings)]
    return r.Calibration(
        reference=[rater.name for rater in ratings.reference],
        reference_is_judge=ratings.reference_is_judge,
        grades={grade: ratings.scale.label(grade) for grade in ratings.scale.grades},
        fail=sorted(ratings.fail or ()) or None,
        ceiling=_ceiling(ratings.people.values(), seed),
        notes=notes,
        judges=judges,
        too_close_to_call=_too_close_to_call(judges, ratings),
        unmeasured=unmeasured,
        errors=sum(len(rater.errors) for rater in raters),
        stale=sum(rater.unasked for rater in raters),
    )


def best_first(judge: r.JudgeCalibration) -> tuple[bool, bool, float, str]:
    """A sort key by separation. With few failures, agreement and alpha favour a judge that passes all."""
    return judge.reference_is_judge, judge.separation is None, -(judge.separation or 0), judge.name


def _too_close_to_call(judges: Sequence[r.JudgeCalibration], ratings: Ratings) -> list[str]:
    """The first judge and those that it does not clearly beat, or none if it beats them all."""
    measured = [judge for judge in judges if judge.separation is not None]
    if len(measured) < 2:
        return []
    first, *others = measured
    first_shares = _shares(first, ratings)
    close = []
    for other in others:
        differences = dict(first_shares)
        for id, share in _shares(other, ratings).items():
            differences[id] = differences.get(id, 0) - share
        if not leads_clearly(list(differences.values())):
            close.append(other.name)
    if not close:
        return []
    return [first.name, *close]


def _shares(judge: r.JudgeCalibration, ratings: Ratings) -> dict[str, float]:
    """What each item adds to a judge's separation, by id."""
    table = judge.pairs.table
    cuts = [_failing_indexes(ratings)] if ratings.fail else every_cut(table)
    shares = item_shares(table, cuts)
    low = ratings.scale.low
    return {pair.id: shares[pair.reference - low][pair.judge - low] for pair in judge.items}


def _failing_indexes(ratings: Ratings) -> set[int]:
    """The failing grades, as rows of a table."""
    return {grade - ratings.scale.low for grade in ratings.fail or ()}


def _measure(judge: Rater, ratings: Ratings, cells: Sequence[str], seed: int) -> r.JudgeCalibration:
    grades = judge.grades(ratings.scale)
    left_out = r.LeftOut(
        off_scale=judge.off_scale(ratings.scale),
        missing=[str(item) for item in ratings.truth if item not in judge.written],
        no_reference=[str(item) for item in grades if item not in ratings.truth],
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
            fix=f"Check that both use the same ids, and the scale {ratings.scale}.",
        )

    pairs = _agreement(items, ratings.scale, seed)
    if ratings.fail:
        cut = _cut(items)
        judge_separation = separation(pairs.table, _failing_indexes(ratings))
    else:
        cut = None
        judge_separation = mean_separation(pairs.table)
    ranks = None
    if ratings.runs:
        ranking = Ranking(ratings.runs, ratings.truth, grades)
        ranks = ranking.measure(pairs.alpha)
        notes += ranking.notes()
    return r.JudgeCalibration(
        name=judge.name,
        reference=[rater.name for rater in ratings.reference],
        reference_is_judge=ratings.reference_is_judge,
        errors=len(judge.errors),
        stale=judge.unasked,
        separation=judge_separation,
        pairs=pairs,
        left_out=left_out,
        cut=cut,
        ceiling=_judge_ceiling(items, seed),
        ranks=ranks,
        notes=notes,
        cells=[r.OpenedCell(cell=cell, pairs=_in_cell(cell, items, ratings)) for cell in cells],
        items=items,
        is_golden=ratings.is_golden,
    )


def _paired(ratings: Ratings, judge: Rater, grades: Grades) -> Iterator[r.Pair]:
    """The items that both the reference and the judge graded."""
    labels: dict[int, Label] = dict.fromkeys(ratings.scale.grades, "pass")
    for grade in ratings.fail or ():
        labels[grade] = "fail"
    for item, truth in ratings.truth.items():
        if item not in grades:
            continue
        people = ratings.people[item]
        outcome: Cell | None = None
        if ratings.fail:
            outcome = CELLS[labels[truth], labels[grades[item]]]
        pair = r.Pair(
            id=str(item),
            reference=truth,
            judge=grades[item],
            people=people,
            people_split=len(set(people)) > 1,
            outcome=outcome,
            explanation=None,
            text=None,
        )
        if item not in ratings.held_out:
            pair.explanation = judge.explanations.get(item)
            pair.text = ratings.texts.get(item)
        yield pair


def _agreement(pairs: Sequence[r.Pair], scale: GradeScale, seed: int) -> r.Pairs:
    units = [(pair.reference, pair.judge) for pair in pairs]
    n = len(units)
    counts = Counter(units)
    table = [[counts[row, column] for column in scale.grades] for row in scale.grades]
    given = {grade: sum(row) for grade, row in zip(scale.grades, table, strict=True)}
    commonest = max(given, key=lambda grade: given[grade])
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
    failures = counts["caught"] + counts["missed"]
    passes = counts["false_alarms"] + counts["cleared"]
    return r.Cut(
        matrix={name: counts[name] for name in CELLS.values()},
        missed_rate=_share(counts["missed"], failures),
        false_alarm_rate=_share(counts["false_alarms"], passes),
        agreement=(counts["caught"] + counts["cleared"]) / len(pairs),
        always_pass=passes / len(pairs),
    )


def _share(count: int, total: int) -> float | None:
    return count / total if total else None


def _ceiling(people: Iterable[Sequence[int]], seed: int) -> r.RaterCeiling | None:
    """How well the reference's raters agree with each other. None unless some item has two grades."""
    units = [grades for grades in people if len(grades) > 1]
    if not units:
        return None
    alpha = ordinal_alpha(units)
    interval = alpha_interval(units, seed)
    lowest = interval[0] if interval else alpha
    at_chance = lowest is not None and lowest <= 0
    return r.RaterCeiling(alpha=alpha, alpha_interval=interval, n=len(units), no_better_than_chance=at_chance)


def _judge_ceiling(pairs: Sequence[r.Pair], seed: int) -> r.JudgeCeiling | None:
    shared = [pair for pair in pairs if len(pair.people) > 1]
    ceiling = _ceiling((pair.people for pair in shared), seed)
    if ceiling is None:
        return None
    disagreements = [pair for pair in shared if pair.judge != pair.reference]
    return r.JudgeCeiling(
        **ceiling.model_dump(),
        judge_alpha=ordinal_alpha((pair.reference, pair.judge) for pair in shared),
        disagreements=len(disagreements),
        people_split=sum(pair.people_split for pair in disagreements),
        person_agrees=sum(pair.is_suspect_label for pair in disagreements),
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
    """Names each judge that left items unrated. Its errors are seldom random, so the rest can flatter it."""
    for rater in raters:
        gaps = [f"{pluralize(n, 'error')} ({cause})" for cause, n in Counter(rater.errors).items()]
        if rater.unasked:
            gaps.append(f"{rater.unasked:,} not asked")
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
        yield from naming("Graded by one rater only, so left out of the raters' agreement", alone)
