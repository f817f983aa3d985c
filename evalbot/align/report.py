"""The outline of `align`'s report: what `test` says, the diff, and then how it was found."""

from collections import Counter
from collections.abc import Iterator, Sequence

from evalbot.align.result import Alignment, Attempt, DoubtfulLabel, Proof
from evalbot.core.errors import listed
from evalbot.core.vocabulary import SEVERITIES, pluralize
from evalbot.gate.result.parts import Matrix, SeverityCounts
from evalbot.report import blocks as b

_APPLY = (b.Paragraph("The same command with `--apply` writes it, from the cached answers."),)
_WITHHELD = b.Paragraph(
    "`quote: none` withholds it here, since the writer read traces and notes. "
    "Outside CI, the text report shows it."
)


def outline(result: Alignment, how_to_apply: Sequence[b.Block] = _APPLY) -> b.Outline:
    to_apply = how_to_apply if result.can_be_applied and not result.applied else ()
    limit = (
        f" It would stop at {result.max_calls:,}." if result.usage.planned_calls and result.max_calls else ""
    )
    return b.Outline(
        _headline(result),
        [
            *map(b.Paragraph, _findings(result)),
            b.Notice(result.notes),
            b.Paragraph(" ".join(_files(result)), small=True),
        ],
        list(_sections(result, to_apply)),
        footer=result.usage.in_words + limit,
        status=result.status,
    )


def _headline(result: Alignment) -> str:
    name, test = f"`{result.judge}`", result.test
    if result.usage.planned_calls:
        return f"A new edit to {name} would take at least {pluralize(result.usage.planned_calls, 'call')}"
    if test is None:
        if result.dev and not _mistakes(result.dev.before) and result.dev.before.total:
            return f"Nothing to mend: {name} makes no mistake on `dev`"
        if result.stopped or result.kept or result.status == "undecided":
            return f"Aligning {name} did not finish"
        return f"Keep {name} as it is: no edit did better on `dev`"
    counts = f"{_mistakes(test.before):,} → {pluralize(_mistakes(test.after), 'mistake')} on `test`"
    if test.conclusion == "worse":
        return f"Keep {name} as it is: the edit is worse on `test`"
    words = "a proven gain" if test.conclusion == "gain" else "an unproven edit"
    return f"{'Applied' if result.applied else 'Found'} {words} for {name}: {counts}"


def _findings(result: Alignment) -> Iterator[str]:
    yield result.stopped or ""
    if result.test:
        yield _evidence(result.test)
    reasons = "; ".join(result.reasons)
    if result.kept and not result.test:
        yield f"The edit lacks verdicts, so it cannot be applied{f': {reasons}' if reasons else ''}."
    elif reasons:
        state = "still blocks" if result.status == "blocked" else "cannot decide on"
        opening = "With the edit, the" if result.can_be_applied else "The"
        yield f"{opening} gate {state} this judge: {reasons}."
    elif result.can_be_applied:
        yield "With the edit, the judge is within its budget."
    if result.also_stale:
        yield f"The edit also changes {listed(result.also_stale)}, which only `evalbot run` will measure."


def _evidence(test: Proof) -> str:
    flips = f"On `test` it fixes {pluralize(test.fixed, 'mistake')} and makes {test.broken:,} new"
    if test.conclusion == "worse":
        return f"{flips}. Weighed by severity and the budget, that is worse, so it cannot be applied."
    look = f" on look {test.looks:,} at these traces" if test.looks > 1 else ""
    chance = "more than chance explains" if test.conclusion == "gain" else "which could be chance"
    return f"{flips}, {chance} (one-sided McNemar p = {test.p:.2g}; a gain needs {test.p_needed:.2g}{look})."


def _files(result: Alignment) -> Iterator[str]:
    if result.files_written:
        only_the_look = result.test and len(result.files_written) == 1
        why = ", which counts this look at `test`" if only_the_look else ""
        them = "them" if result.files_written[1:] else "it"
        yield f"Wrote {listed(result.files_written)}{why}. Commit {them}."


def _sections(result: Alignment, to_apply: Sequence[b.Block]) -> Iterator[b.Section]:
    if result.causes:
        rows = [
            [
                cause.name or f"Cause {number}",
                listed(cause.traces, 3),
                f"{len(cause.traces):,}",
                f"{cause.fixed:,}",
            ]
            for number, cause in enumerate(result.causes, 1)
        ]
        table = b.Table(["cause", "traces", "mistakes", "fixed"], rows, text_columns=2)
        yield b.Section("Why it errs on `dev`", [table], note=f"according to `{result.writer}`")
    if result.diff or result.test:
        yield b.Section("The edit", [b.Code(result.diff, "diff") if result.diff else _WITHHELD, *to_apply])
    if test := result.test:
        sides = (("Before", test.before, test.severity_before), ("After", test.after, test.severity_after))
        matrices: list[list[b.Block]] = [
            [b.Paragraph(f"{when}: {_by_severity(counts)}"), b.confusion_matrix(dict(matrix))]
            for when, matrix, counts in sides
        ]
        yield b.Section(
            "On `test`", [b.Columns(matrices)], note=pluralize(test.after.total, "held-out trace")
        )
    if result.doubtful_labels:
        advice = f"Settle them in `evalbot review --judge {result.judge}`. No label was changed."
        labels = b.Explorer([], [*map(_doubtful, result.doubtful_labels)], {"doubtful": "Labels"})
        yield b.Section("Labels that look wrong", [b.Paragraph(advice), labels], tone="warn")
    if result.attempts and (dev := result.dev):
        fitted = f"`dev` went from {_by_severity(dev.severity_before)} to {_by_severity(dev.severity_after)}."
        blocks = (b.Bullets(list(_attempts(result.attempts))), b.Paragraph(fitted, small=True))
        note = f"{len(result.kept)} of {len(result.attempts)} kept"
        yield b.Section("What was tried", blocks, note=note, folded=True)


def _attempts(attempts: Sequence[Attempt]) -> Iterator[str]:
    for kept in (attempt for attempt in attempts if not attempt.dropped):
        edit = f"the worked examples {listed(kept.examples)}" if kept.examples else kept.rule or "a sentence"
        yield f"Kept, since it fixes {kept.fixed:,} and breaks {kept.broken:,}: {edit}"
    for why, count in Counter(attempt.dropped for attempt in attempts if attempt.dropped).most_common():
        yield f"Dropped {pluralize(count, 'edit')}: {why.rstrip('.')}."


def _doubtful(label: DoubtfulLabel) -> b.Item:
    remarks = [f"labelled {label.label}"]
    if label.contradicts:
        remarks.append(f"the other label is on a copy of it: {listed(label.contradicts, 3)}")
    place = f"{label.file}:{label.line}"
    return b.Item(label.id, ["doubtful"], remarks=remarks, texts=[("writer", label.why)], place=place)


def _mistakes(matrix: Matrix) -> int:
    return matrix.missed + matrix.false_alarms


def _by_severity(counts: SeverityCounts) -> str:
    return ", ".join(f"{counts[each]:,} {each}" for each in SEVERITIES if counts[each]) or "no mistake"
