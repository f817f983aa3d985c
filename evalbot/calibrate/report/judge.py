"""One judge in depth: its tables of grades, its habits, and the items in each cell."""

import math
from collections import Counter
from collections.abc import Mapping

from evalbot.calibrate.report.figures import figure
from evalbot.calibrate.report.ranks import ranks_section
from evalbot.calibrate.result import Calibration, JudgeCalibration, JudgeCeiling, Pair, Pairs, RaterCeiling
from evalbot.core.errors import listed
from evalbot.core.vocabulary import pluralize
from evalbot.report import blocks as b

WIDEST_TABLE = 11
_HOTTEST = 5

# What each grade of the scale is called, lowest first.
Labels = Mapping[int, str]


def judge_blocks(judge: JudgeCalibration, result: Calibration) -> list[b.Block]:
    labels = result.grades
    # With two grades, a heat map would only repeat the matrix.
    has_only_matrix = judge.cut is not None and len(labels) == 2
    first_table, *beside = _tables(judge, labels, has_only_matrix)
    beside.append(b.Paragraph(_habits(judge.pairs, labels)))
    if judge.ceiling:
        beside.append(b.Paragraph(_against_people(judge.ceiling, result.ceiling)))
    beside.append(b.Bullets(judge.notes))
    beside.append(b.Bullets([f"Cell `{cell.cell}` is empty." for cell in judge.cells if not cell.pairs]))

    readable_first = sorted(judge.items, key=lambda pair: not (pair.text or pair.explanation))
    lists = _opened_cells(judge, has_only_matrix)
    explorer = b.Explorer(
        [b.Columns([[first_table], beside])],
        [_item(pair, labels) for pair in readable_first],
        lists,
        open=next(iter(lists), ""),
        noun="pair",
        complete=True,
    )
    if judge.ranks:
        return [explorer, ranks_section(judge.ranks, judge.pairs.alpha)]
    return [explorer]


def _opened_cells(judge: JudgeCalibration, has_only_matrix: bool) -> dict[str, str]:
    """The title of each list that `--cell` asked for, by the key of its cell."""
    titles = {}
    for cell in judge.cells:
        if cell.pairs:
            is_in_matrix = has_only_matrix or "," not in cell.cell
            key = _cell_key(cell.pairs[0], in_matrix=is_in_matrix)
            titles[key] = f"Cell `{cell.cell}`: {pluralize(len(cell.pairs), 'pair')}"
    return titles


def _cell_key(pair: Pair, *, in_matrix: bool) -> str:
    """The pair's cell in the matrix, such as `missed`, or else in the heat map, such as `0,3`."""
    if in_matrix and pair.outcome:
        return pair.outcome
    return f"{pair.reference},{pair.judge}"


def _tables(judge: JudgeCalibration, labels: Labels, has_only_matrix: bool) -> list[b.Block]:
    """The heat map and the matrix. Brackets count the disagreements where a person sides with the judge."""
    suspect = [pair for pair in judge.items if pair.is_suspect_label]
    counts = Counter(_cell_key(pair, in_matrix=has_only_matrix) for pair in suspect)
    brackets = {key: f"[{count:,}]" for key, count in counts.items()}
    tables: list[b.Block] = []
    if len(labels) > WIDEST_TABLE:
        too_wide = f"The table of {len(labels)} grades is too wide to show; `--format json` has it."
        tables.append(b.Paragraph(too_wide))
    elif not has_only_matrix:
        tables.append(_heat_map(judge.pairs, labels, brackets))
    if judge.cut:
        matrix = {str(cell): count for cell, count in judge.cut.matrix.items()}
        notes = {key: [text] for key, text in brackets.items()}
        tables.append(b.confusion_matrix(matrix, notes, truth="reference"))
    return tables


def _heat_map(pairs: Pairs, labels: Labels, brackets: Mapping[str, str]) -> b.CountGrid:
    most = max(map(max, pairs.table))
    rows = {}
    for reference, counts in zip(labels, pairs.table, strict=True):
        row = []
        for judge, count in zip(labels, counts, strict=True):
            key = f"{reference},{judge}"
            tone = "warn" if count and reference != judge else ""
            # Heat follows the root of the count, or one crowded cell would leave all the others blank.
            heat = math.ceil(_HOTTEST * math.sqrt(count / most))
            name = f"reference {labels[reference]}, judge {labels[judge]}"
            row.append(b.Count(key, f"{count:,}", brackets.get(key, ""), tone=tone, heat=heat, name=name))
        rows[f"reference `{labels[reference]}`"] = row
    return b.CountGrid(["judge →", *(f"`{label}`" for label in labels.values())], rows)


def _item(pair: Pair, labels: Labels) -> b.Item:
    keys = [_cell_key(pair, in_matrix=False)]
    if pair.outcome:
        keys.append(pair.outcome)
    remarks = [f"reference `{labels[pair.reference]}`, judge `{labels[pair.judge]}`"]
    if pair.people_split:
        remarks.append(f"the people split {listed((labels[grade] for grade in pair.people), 12)}")
    texts = [("explanation", pair.explanation), ("rated", pair.text)]
    return b.Item(pair.id, keys, remarks=remarks, texts=texts)


def _habits(pairs: Pairs, labels: Labels) -> str:
    """Which way the judge leans, and which of the reference's grades it never gives."""
    never_given = []
    for index, label in enumerate(labels.values()):
        reference_gives_it = any(pairs.table[index])
        judge_gives_it = any(row[index] for row in pairs.table)
        if reference_gives_it and not judge_gives_it:
            never_given.append(label)
    words = _lean(pairs, labels)
    if never_given:
        words += f" It never gives {listed(never_given)}, though the reference does."
    return words


def _lean(pairs: Pairs, labels: Labels) -> str:
    lean = pairs.lean
    if lean and len(labels) == 2:
        favoured = max(labels) if lean > 0 else min(labels)
        more = pluralize(round(abs(lean) * pairs.n), "more item")
        return f"The judge gives `{labels[favoured]}` to {more} than the reference does."
    if abs(lean) < 0.005:
        return "On average the judge leans neither way."
    side = "above" if lean > 0 else "below"
    return f"On average the judge grades {abs(lean):.2f} {side} the reference."


def _against_people(own: JudgeCeiling, overall: RaterCeiling | None) -> str:
    """The judge's agreement with the people, beside theirs with each other."""
    words = (
        f"On the {pluralize(own.n, 'item')} that several people graded, the judge's alpha is "
        f"{figure(own.judge_alpha)} and theirs with each other is {figure(own.alpha)}"
    )
    if own.no_better_than_chance:
        words += ", no better than chance"
    words += "."
    if overall and overall.n > own.n:
        words += f" Counting {overall.n - own.n:,} unjudged too, theirs is {figure(overall.alpha)}."

    disagreements = pluralize(own.disagreements, "disagreement")
    if own.person_agrees:
        words += (
            f" In {own.person_agrees:,} of the judge's {disagreements} there, shown in brackets, a person "
            "gave the judge's grade: those labels are as suspect as the judge."
        )
    elif own.disagreements:
        words += f" No person sides with the judge in its {disagreements} there."
    return words
