"""What the calibration report holds, in reading order: all judges side by side, then each in depth."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from evalbot.calibrate import result as r
from evalbot.calibrate.ranks import GOOD_ALPHA, GOOD_TAU, MOVED
from evalbot.core.errors import listed
from evalbot.core.vocabulary import percent, pluralize
from evalbot.report import blocks as b

WIDEST_TABLE = 11
MOST_QUERIES = 10
MOST_UNFOLDED_RUNS = 10
FEW_SYSTEMS = 5
_HOTTEST = 5
_SCORES = ("reference", "judge", "shift")
_KINDS: dict[r.Strengths, str] = {
    "grades_and_ranks": "grades well and ranks well",
    "ranks_only": "grades badly but still ranks well",
    "grades_only": "grades well but ranks badly",
    "neither": "grades badly and ranks badly",
}
_NOT_PEOPLE = "The reference is another judge. These figures are agreement with a model, not with people."


def outline(result: r.Calibration) -> b.Outline:
    body: list[b.Block] = []
    for part in result.parts or [result]:
        body += [b.Section(_title(part), [*_summary(part)])] if result.parts else []
        body += [b.Section(f"`{judge.name}`", [*_judge(judge, part)]) for judge in part.judges]
    footer = " ".join(filter(None, [result.stopped, result.usage.in_words if result.usage else ""]))
    return b.Outline(_title(result), [] if result.parts else [*_summary(result)], body, footer)


def _title(result: r.Calibration) -> str:
    names = [*(judge.name for judge in result.judges), *result.unmeasured]
    if result.parts:
        return f"Calibration of {listed(names)}"
    subject = f" of {listed(names)}" if len(names) == 1 else ""
    combined = "the lower median of " if result.reference[1:] else ""
    whose = "the judge " if result.reference_is_judge else combined
    return f"Calibration{subject} against {whose}{listed(result.reference)}"


def _summary(result: r.Calibration) -> Iterator[b.Block]:
    judges, failing = result.judges, [result.grades[grade] for grade in result.fail or ()]
    yield b.Paragraph(_best(judges) if judges[1:] else "")
    yield b.Notice([_NOT_PEOPLE] if result.reference_is_judge else [])
    if judges:
        yield b.Paragraph("" if failing in ([], ["fail"]) else f"Grades that fail: {listed(failing, 12)}.")
        yield from (_cuts(judges), _agreement(result))
        words = "Best first, by separation:" if judges[1:] else "Separation is"
        words += " one minus the shares of failures missed and of passes flagged"
        words += "." if failing else ", averaged over every cut of the scale."
        yield b.Paragraph(f"{words} A constant judge scores 0 on it, however often it agrees.", small=True)
        yield b.Paragraph(_ceiling(result.ceiling) if result.reference[1:] else "")
    yield b.Bullets(result.notes)


def _best(judges: Sequence[r.JudgeCalibration]) -> str:
    first, second, *others = judges
    if first.separation is None or second.separation is None:
        return "No judge can be called better: that takes both good and bad items in the reference."
    ahead, behind = _figure(first.separation), _figure(second.separation)
    if ahead == behind:
        return f"`{first.name}` and `{second.name}` tie, with a separation of {ahead}."
    if first.separation <= 0:
        return "No judge tells bad items from good ones better than a constant answer would."
    words = (
        f"`{first.name}` is the {'best' if others else 'better'} judge here, because it separates bad "
        f"items from good ones more surely: its separation is {ahead}, against {behind} for `{second.name}`."
    )
    if first.cut and second.cut:
        mine, theirs = first.cut.matrix, second.cut.matrix
        words += f" It misses {pluralize(mine['missed'], 'failure')} against {theirs['missed']:,},"
        words += f" with {pluralize(mine['false_alarms'], 'false alarm')} against {theirs['false_alarms']:,}."
    if {pair.id for pair in first.items} != {pair.id for pair in second.items}:
        words += " The two did not grade the same items."
    return words


def _cuts(judges: Sequence[r.JudgeCalibration]) -> b.Table:
    rows = []
    for name, cut in ((judge.name, judge.cut) for judge in judges if judge.cut):
        rates = {"missed": cut.missed_rate, "false_alarms": cut.false_alarm_rate}
        shares = {cell: f" ({percent(rate)})" for cell, rate in rates.items() if rate is not None}
        counts = [f"{count:,}{shares.get(cell, '')}" for cell, count in cut.matrix.items()]
        rows.append([f"`{name}`", *counts, f"{cut.agreement:.1%}", f"{cut.always_pass:.1%}"])
    return b.Table(["judge", "caught", "missed", "false alarms", "cleared", "agreement", "always pass"], rows)


def _agreement(result: r.Calibration) -> b.Table:
    # Two grades are always within one of each other.
    shares = ["exact"] if len(result.grades) == 2 else ["exact", "within_one"]
    rows: list[list[str]] = []
    # Judges that graded different items have different constants to beat. Each follows its own judges.
    for (n, constant), judges in groupby(result.judges, lambda judge: (judge.pairs.n, judge.pairs.constant)):
        for judge in judges:
            measures = [_figure(judge.separation), _alpha(judge.pairs), _figure(judge.pairs.kappa)]
            measures += [f"{getattr(judge.pairs, share):.1%}" for share in shares]
            rows.append([f"`{judge.name}`", f"{n:,}", *measures, f"{judge.pairs.lean:+.2f}"])
        scores = [f"{getattr(constant, share):.1%}" for share in shares]
        rows.append([f"(always `{result.grades[constant.grade]}`)", f"{n:,}", "", "", "", *scores, ""])
    names = [share.replace("_", " ") for share in shares]
    return b.Table(["judge", "pairs", "separation", "alpha (95%)", "kappa", *names, "lean"], rows)


def _ceiling(ceiling: r.RaterCeiling | None) -> str:
    if ceiling is None:
        return "The ceiling is undefined: no item has grades from two of the reference's raters."
    if ceiling.alpha is None:
        return "The ceiling is undefined: the reference's raters gave one and the same grade throughout."
    warning = " That is no better than chance: mend the reference before measuring a judge against it."
    return (
        f"The ceiling: the reference's raters agree with each other at alpha {_alpha(ceiling)}, "
        f"on {pluralize(ceiling.n, 'item')}.{warning if ceiling.no_better_than_chance else ''}"
    )


def _judge(judge: r.JudgeCalibration, part: r.Calibration) -> Iterator[b.Block]:
    labels = part.grades
    # With two grades, a heat map would only repeat the matrix.
    is_binary = bool(judge.cut) and len(labels) == 2
    table, *beside = _tables(judge, labels, is_binary)
    beside += [
        b.Paragraph(" ".join(_habits(judge.pairs, labels))),
        b.Paragraph(" ".join(_judge_ceiling(judge.ceiling, part.ceiling)) if judge.ceiling else ""),
        b.Bullets(judge.notes),
        b.Bullets([f"Cell `{cell.cell}` is empty." for cell in judge.cells if not cell.pairs]),
    ]
    # Pairs with nothing to read come last.
    items = [_item(pair, labels) for pair in sorted(judge.items, key=lambda p: not (p.text or p.explanation))]
    lists = {}
    for cell in (cell for cell in judge.cells if cell.pairs):
        key = _key(cell.pairs[0], by_outcome=is_binary or "," not in cell.cell)
        lists[key] = f"Cell `{cell.cell}`: {pluralize(len(cell.pairs), 'pair')}"
    columns = b.Columns([[table], beside])
    yield b.Explorer([columns], items, lists, open=next(iter(lists), ""), noun="pair", complete=True)
    if judge.ranks:
        kind = b.Paragraph(" ".join(_kind(judge.ranks, judge.pairs.alpha)))
        yield b.Section("Ranks, by nDCG@10", [kind, *_runs(judge.ranks.runs)])


def _tables(judge: r.JudgeCalibration, labels: Mapping[int, str], is_binary: bool) -> Iterator[b.Block]:
    """In brackets stand the disagreements on which the people split too."""
    disputed = [pair for pair in judge.items if pair.people_split and pair.judge != pair.reference]
    split = {key: [f"[{count:,}]"] for key, count in Counter(_key(p, is_binary) for p in disputed).items()}
    most = max(map(max, judge.pairs.table))

    def square(row: int, column: int, count: int) -> b.Count:
        # Heat follows the root of the count, or one crowded cell would leave all the others blank.
        key, heat = f"{row},{column}", math.ceil(_HOTTEST * math.sqrt(count / most))
        name = f"reference {labels[row]}, judge {labels[column]}"
        brackets, tone = "".join(split.get(key, ())), "warn" if count and row != column else ""
        return b.Count(key, f"{count:,}", brackets, tone=tone, heat=heat, name=name)

    if len(labels) > WIDEST_TABLE:
        yield b.Paragraph(f"The table of {len(labels)} grades is too wide to show; `--format json` has it.")
    elif not is_binary:
        rows = {
            f"reference `{labels[row]}`": [square(row, *each) for each in zip(labels, counts, strict=True)]
            for row, counts in zip(labels, judge.pairs.table, strict=True)
        }
        yield b.CountGrid(["judge →", *(f"`{label}`" for label in labels.values())], rows)
    if judge.cut:
        matrix = {str(cell): count for cell, count in judge.cut.matrix.items()}
        yield b.confusion_matrix(matrix, split, truth="reference")


def _key(pair: r.Pair, by_outcome: bool) -> str:
    return pair.outcome if by_outcome and pair.outcome else f"{pair.reference},{pair.judge}"


def _item(pair: r.Pair, labels: Mapping[int, str]) -> b.Item:
    remarks = [f"reference `{labels[pair.reference]}`, judge `{labels[pair.judge]}`"]
    if pair.people_split:
        remarks.append(f"the people split {listed((labels[grade] for grade in pair.people), 12)}")
    texts = [("explanation", pair.explanation), ("rated", pair.text)]
    return b.Item(pair.id, [_key(pair, False), *filter(None, [pair.outcome])], remarks=remarks, texts=texts)


def _habits(pairs: r.Pairs, labels: Mapping[int, str]) -> Iterator[str]:
    if (lean := pairs.lean) and len(labels) == 2:
        more, word = round(abs(lean) * pairs.n), labels[max(labels) if lean > 0 else min(labels)]
        yield f"The judge gives `{word}` to {pluralize(more, 'more item')} than the reference does."
    elif abs(lean) < 0.005:
        yield "On average the judge leans neither way."
    else:
        yield f"On average the judge grades {abs(lean):.2f} {'above' if lean > 0 else 'below'} the reference."
    totals = zip(labels.values(), pairs.table, zip(*pairs.table, strict=True), strict=True)
    if unused := [label for label, row, column in totals if any(row) and not any(column)]:
        yield f"It never gives {listed(unused)}, though the reference does."


def _judge_ceiling(own: r.JudgeCeiling, overall: r.RaterCeiling | None) -> Iterator[str]:
    yield f"On the {pluralize(own.n, 'item')} that several people graded, the judge's alpha is"
    chance = ", no better than chance" if own.no_better_than_chance else ""
    yield f"{_figure(own.judge_alpha)} and theirs with each other is {_figure(own.alpha)}{chance}."
    if overall and overall.n > own.n:
        yield f"Counting {overall.n - own.n:,} unjudged too, theirs is {_figure(overall.alpha)}."
    if own.people_split:
        disputed = f"{own.people_split:,} of the judge's {pluralize(own.disagreements, 'disagreement')}"
        yield f"The people also split on {disputed} there, shown in brackets:"
        yield "those labels are as suspect as the judge."


def _kind(ranks: r.Ranks, alpha: float | None) -> Iterator[str]:
    if ranks.kind is None:
        yield "Which kind of judge this is cannot be said, because alpha or tau is undefined."
        return
    systems, tau = len(ranks.runs), ranks.tau_same_items
    across = f"{systems} systems" if systems > 1 else "queries"
    yield f"This judge {_KINDS[ranks.kind]}: alpha is {_figure(alpha)} (good from {GOOD_ALPHA})"
    yield f"and tau across {across} is {_figure(tau)} (good from {GOOD_TAU})."
    if not ranks.same_items:
        yield "That is on the items that both sides graded."
        yield "The scores below use all of each side's grades, so the gaps move them too."
    if systems == 1:
        yield "Ranking systems is an easier job; measuring it takes several runs."
    elif systems < FEW_SYSTEMS:
        yield "So few systems can fall in the same order by luck."
    elif ranks.tau_queries is not None and ranks.tau_queries < GOOD_TAU <= (tau or 0):
        yield f"Across queries the median tau is only {_figure(ranks.tau_queries)},"
        yield "so use it to compare systems, not to find a system's weak queries."


def _runs(runs: Sequence[r.RunRanks]) -> Iterator[b.Block]:
    rows, details = [], []
    for run in runs:
        name, moved, queries = f"`{run.name}`", f"{run.queries_moved:,}", f"{len(run.queries):,}"
        rows.append([name, *_scores(run), _figure(run.tau_queries), f"{moved} of {queries}"])
        words = "{} scores {} by the reference and {} by the judge.".format(name, *_scores(run)[:2])
        words += f" {moved} of its {queries} queries moved by {MOVED} or more."
        details.append([b.Paragraph(words), _most_moved([run])])
    table = b.Table(["run", *_SCORES, "tau across queries", f"moved by {MOVED}+"], rows)
    yield b.Fold(f"All {len(runs)} runs", [table]) if len(runs) > MOST_UNFOLDED_RUNS else table
    dots = [
        [(s.query, round(s.ndcg_reference, 3), round(s.ndcg_judge, 3), s.moved) for s in run.queries]
        for run in runs
    ]
    context = {"runs": runs, "moved": MOVED, "details": details, "dots": dots}
    assets = ["scatter.css", "scatter.js"]
    yield b.Drawing(__package__, "scatter.html.j2", context, [_most_moved(runs)], assets)


def _most_moved(runs: Sequence[r.RunRanks]) -> b.Table:
    """Each query once, in the run where it moved most."""
    moved = [(s, f" in `{run.name}`" if runs[1:] else "") for run in runs for s in run.queries if s.moved]
    rows: dict[str, list[str]] = {}
    for score, where in sorted(moved, key=lambda each: -abs(each[0].ndcg_judge - each[0].ndcg_reference)):
        rows.setdefault(score.query, [f"`{score.query}`{where}", *_scores(score)])
    return b.Table(["queries that moved most", *_SCORES], [*rows.values()][:MOST_QUERIES])


def _scores(scored: r.QueryScore | r.RunRanks) -> list[str]:
    reference, judge = scored.ndcg_reference, scored.ndcg_judge
    return [_figure(reference), _figure(judge), f"{judge - reference:+.3f}"]


def _alpha(measured: r.Pairs | r.RaterCeiling) -> str:
    interval = " ({:.2f} to {:.2f})".format(*measured.alpha_interval) if measured.alpha_interval else ""
    return _figure(measured.alpha) + interval


def _figure(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"
