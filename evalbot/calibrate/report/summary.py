"""The top of the calibration report: which judge is best, and all of them side by side."""

from collections.abc import Sequence
from itertools import groupby

from evalbot.calibrate.report.figures import alpha_with_interval, figure
from evalbot.calibrate.result import Calibration, Constant, JudgeCalibration, Pairs, RaterCeiling
from evalbot.core.errors import listed
from evalbot.core.vocabulary import percent, pluralize
from evalbot.gate.result.parts import named
from evalbot.report.blocks import Block, Bullets, Notice, Paragraph, Table

_NOT_PEOPLE = "The reference is another judge. These figures are agreement with a model, not with people."


def summary_blocks(result: Calibration) -> list[Block]:
    blocks: list[Block] = []
    if len(result.judges) > 1:
        blocks.append(Paragraph(_best(result)))
    if result.reference_is_judge:
        blocks.append(Notice([_NOT_PEOPLE]))
    if result.judges:
        failing = [result.grades[grade] for grade in result.fail or ()]
        if failing not in ([], ["fail"]):
            blocks.append(Paragraph(f"Grades that fail: {listed(failing, 12)}."))
        blocks += [_cuts_table(result.judges), _agreement_table(result)]
        blocks.append(Paragraph(_about_separation(result), small=True))
        if len(result.reference) > 1:
            blocks.append(Paragraph(_about_ceiling(result.ceiling)))
    return [*blocks, Bullets(result.notes)]


def _best(result: Calibration) -> str:
    """Names the best judge, or says why none can be named."""
    first, second, *_ = result.judges
    if first.separation is None or second.separation is None:
        return "No judge can be called better: that takes both good and bad items in the reference."
    if first.separation <= 0:
        return "No judge tells bad items from good ones better than a constant answer would."
    if result.too_close_to_call:
        compared = [judge for judge in result.judges if judge.name in result.too_close_to_call]
        words = _too_close(compared)
    else:
        compared = [first, second]
        words = _clear_lead(first, second, "best" if len(result.judges) > 2 else "better")
    graded = {frozenset(pair.id for pair in judge.items) for judge in compared}
    if len(graded) > 1:
        words += " They did not grade the same items."
    return words


def _too_close(judges: Sequence[JudgeCalibration]) -> str:
    words = f"{named([judge.name for judge in judges])} are too close to call"
    separations = [figure(judge.separation) for judge in judges]
    if len(set(separations)) == 1:
        return f"{words}: they tie, with a separation of {separations[0]}."
    return f"{words} on these items, with separations of {', '.join(separations[:-1])} and {separations[-1]}."


def _clear_lead(first: JudgeCalibration, second: JudgeCalibration, rank: str) -> str:
    words = (
        f"`{first.name}` is the {rank} judge here, because it separates bad items from good ones more "
        f"surely: its separation is {figure(first.separation)}, against {figure(second.separation)} "
        f"for `{second.name}`."
    )
    if first.cut and second.cut:
        own = first.cut.matrix
        other = second.cut.matrix
        words += f" It misses {pluralize(own['missed'], 'failure')} against {other['missed']:,},"
        words += f" with {pluralize(own['false_alarms'], 'false alarm')} against {other['false_alarms']:,}."
    return words


def _cuts_table(judges: Sequence[JudgeCalibration]) -> Table:
    rows = []
    for judge in judges:
        cut = judge.cut
        if cut is None:
            continue
        counts = {cell: f"{count:,}" for cell, count in cut.matrix.items()}
        if cut.missed_rate is not None:
            counts["missed"] += f" ({percent(cut.missed_rate)})"
        if cut.false_alarm_rate is not None:
            counts["false_alarms"] += f" ({percent(cut.false_alarm_rate)})"
        rows.append([f"`{judge.name}`", *counts.values(), f"{cut.agreement:.1%}", f"{cut.always_pass:.1%}"])
    return Table(["judge", "caught", "missed", "false alarms", "cleared", "agreement", "always pass"], rows)


def _agreement_table(result: Calibration) -> Table:
    # Two grades are always within one of each other.
    share_names = ["exact"] if len(result.grades) == 2 else ["exact", "within one"]

    def shares(of: Pairs | Constant) -> list[str]:
        return [f"{of.exact:.1%}", f"{of.within_one:.1%}"][: len(share_names)]

    rows = []
    # Judges that graded different items have different constants to beat. Each follows its own judges.
    for (n, constant), judges in groupby(result.judges, lambda judge: (judge.pairs.n, judge.pairs.constant)):
        for judge in judges:
            pairs = judge.pairs
            measures = [figure(judge.separation), alpha_with_interval(pairs), figure(pairs.kappa)]
            rows.append([f"`{judge.name}`", f"{n:,}", *measures, *shares(pairs), f"{pairs.lean:+.2f}"])
        rows.append(
            [f"(always `{result.grades[constant.grade]}`)", f"{n:,}", "", "", "", *shares(constant), ""]
        )
    return Table(["judge", "pairs", "separation", "alpha (95%)", "kappa", *share_names, "lean"], rows)


def _about_separation(result: Calibration) -> str:
    words = "Separation is one minus the shares of failures missed and of passes flagged"
    if not result.fail:
        words += ", averaged over every cut of the scale"
    words += ". A judge that always gives the same grade scores 0 on it, however often it agrees."
    if len(result.judges) > 1:
        words += " The highest is listed first."
    return words


def _about_ceiling(ceiling: RaterCeiling | None) -> str:
    if ceiling is None:
        return "The ceiling is undefined: no item has grades from two of the reference's raters."
    if ceiling.alpha is None:
        return "The ceiling is undefined: the reference's raters gave one and the same grade throughout."
    words = (
        f"The reference's raters agree with each other at alpha {alpha_with_interval(ceiling)}, "
        f"on {pluralize(ceiling.n, 'item')}."
    )
    if ceiling.no_better_than_chance:
        return (
            f"{words} That is no better than chance: mend the reference before measuring a judge against it."
        )
    return f"{words} That is the ceiling: about the most to expect of a judge."
