"""The report of one run, and the words that it shares with the dashboard."""

from collections.abc import Iterator, Sequence

from evalbot.core.errors import listed
from evalbot.core.vocabulary import STATUSES, Status, pluralize
from evalbot.gate.result.parts import Matrix, Usage
from evalbot.monitor.estimate import as_set
from evalbot.monitor.result import Draw, JudgeRate, MonitorResult, SliceRate
from evalbot.report.blocks import Bullets, Notice, Outline, Paragraph, Section, Table, Toned

COLUMNS = ("flagged", "observed", "corrected", "95% interval", "ceiling")
NONE = "–"


def outline(result: MonitorResult) -> Outline:
    judges = sorted(result.judges, key=worst_first)
    obstacles = [f"`{j.name}`: {'; '.join(j.reasons)}." for j in judges if j.gate and j.reasons]
    rows: list[list[str | Toned]] = [[f"`{j.name}`", state(j), j.severity, *figures(j)] for j in judges]
    usage = f" {result.usage.in_words}" if result.usage != Usage() else ""
    return Outline(
        headline(result.status, judges),
        [
            Notice([*obstacles, *filter(None, [result.stopped])], result.status),
            Notice(result.usage.notes or []),
        ],
        [
            Table(["judge", "status", "severity", *COLUMNS], rows, text_columns=3),
            Bullets([f"`{judge.name}`: {' '.join(notes(judge))}" for judge in judges]),
            *_slices(result.by, judges),
        ],
        footer=scope(result.sample) + usage,
        status=result.status,
    )


def _slices(field: str | None, judges: Sequence[JudgeRate]) -> Iterator[Section]:
    rows = [
        [
            f"`{judge.name}`",
            "(none)" if part.value is None else f"`{part.value.replace('`', chr(39))}`",
            *_measured(part, judge),
        ]
        for judge in judges
        for part in judge.slices or ()
    ]
    caveat = "The correction assumes that a judge errs alike in each slice. No ceiling applies to a slice."
    if rows:
        table = Table(["judge", f"`{field}`", *COLUMNS[:-1]], rows, text_columns=2)
        yield Section(f"By `{field}`", [table, Paragraph(caveat, small=True)])


def headline(status: Status, judges: Sequence[JudgeRate], when: str = "") -> str:
    """It claims only what was measured."""
    gating = [judge for judge in judges if judge.gate]
    named = listed([judge.name for judge in gating if judge.status == status], 3)
    if status == "blocked":
        return f"Blocked{when}: the failure rate is above its ceiling for {named}"
    if status == "undecided":
        lacking = f"evidence is missing for {named or 'part of the sample'}"
        return f"Undecided{when}: {lacking if gating else 'every judge is a draft'}"
    capped = [judge.name for judge in gating if judge.max_rate is not None]
    flagged = sum(judge.flagged for judge in gating if judge.severity == "FATAL")
    fatal = f", with {flagged:,} FATAL flagged" if flagged else ""
    broken = max(gating, key=lambda judge: judge.unfinished, default=None)
    whole = "the whole sample"
    if broken and broken.unfinished:
        whole = "every finished trace"
        fatal += f"; {_rate(broken.unfinished / broken.sampled)} of the sample is unfinished"
    if not capped:
        return f"Pass{when}: no ceiling is set, and {whole} was judged{fatal}"
    return f"Pass{when}: the failure rate is within its ceiling for {listed(capped, 3)}{fatal}"


def worst_first(judge: JudgeRate) -> tuple[bool, int]:
    return not judge.gate, STATUSES.index(judge.status)


def state(judge: JudgeRate) -> Toned:
    word = judge.status if judge.gate else "draft"
    return Toned(word, word)


def figures(judge: JudgeRate) -> list[str]:
    """One for each of COLUMNS."""
    return [*_measured(judge, judge), NONE if judge.max_rate is None else as_set(judge.max_rate)]


def _measured(part: JudgeRate | SliceRate, judge: JudgeRate) -> list[str]:
    span = " to ".join(map(_rate, part.interval)) if part.interval else NONE
    return [
        f"{part.flagged:,} of {part.sampled - part.unfinished:,}",
        _rate(part.observed_rate),
        _rate(part.corrected_rate),
        span + (" (sampling only)" if judge.basis == "observed" else ""),
    ]


def _rate(rate: float | None) -> str:
    return NONE if rate is None else "<0.1%" if 0 < rate < 0.0005 else f"{rate:.1%}"


def scope(draw: Draw) -> str:
    skipped = f" Skipped {pluralize(draw.skipped, 'row or file', 'rows or files')}." if draw.skipped else ""
    return f"Sampled {draw.sampled:,} of {pluralize(draw.traces, 'trace')} (seed {draw.seed}).{skipped}"


def notes(judge: JudgeRate) -> Iterator[str]:
    """What a reader must know to read this judge's figures rightly."""
    if not judge.gate:
        yield "A draft: it neither blocks nor clears anything."
    if judge.not_corrected:
        yield f"No corrected rate: {judge.not_corrected}."
    if judge.basis == "observed":
        yield "The interval is the observed rate's, and covers sampling error only."
    if judge.matrix and judge.corrected_rate is not None:
        yield from _correction(judge, judge.matrix)
    if judge.left_out:
        yield f"The correction leaves out {pluralize(judge.left_out, 'golden trace')} drawn by verdict."
    if judge.unfinished:
        share = _rate(judge.unfinished / judge.sampled)
        broke_off = pluralize(judge.unfinished, "conversation")
        yield f"The rates leave out {broke_off} that the product did not finish, {share} of the sample."
    if judge.errors:
        causes = "; ".join(f"{cause} ({count:,})" for cause, count in judge.error_causes.items())
        causes = causes and f": {causes}"
        yield (
            f"No verdict on {pluralize(judge.errors, 'trace')}{causes}. These count as passes for the rates "
            "and the interval's low end, and as failures for its high end."
        )
    ceiling = judge.max_rate
    if ceiling is not None and judge.interval and judge.interval[0] < ceiling < judge.interval[1]:
        yield "The ceiling lies inside the interval, so the true rate may be on either side of it."


def _correction(judge: JudgeRate, matrix: Matrix) -> Iterator[str]:
    yield (
        f"Corrected for missing {matrix.missed:,} of {pluralize(matrix.failures, 'failure')} and flagging "
        f"{matrix.false_alarms:,} of {pluralize(matrix.passes, 'pass', 'passes')} in "
        f"{'the `test` split' if judge.split else 'its golden traces'}."
    )
    if judge.reference:
        yield (
            f"It is measured against the judge `{judge.reference}`, not people: the corrected rate is what "
            "that judge would flag, with that judge's own mistakes left in."
        )
    if judge.interval and (judge.interval[1] == 0 or judge.interval[0] == 1):
        yield "No true rate fits the number of flags, so the golden traces are probably unlike production."
