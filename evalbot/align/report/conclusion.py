"""The headline of `align`'s report, and the sentences that explain it."""

from collections.abc import Iterator

from evalbot.align.result import Alignment, HeldOutResult
from evalbot.core.errors import listed
from evalbot.core.vocabulary import pluralize
from evalbot.gate.result.parts import Matrix


def headline(result: Alignment) -> str:
    """Whether an edit was found, and what it does on `test`."""
    judge = f"`{result.judge}`"
    test = result.test
    if result.usage.planned_calls:
        return f"A new edit to {judge} would take at least {pluralize(result.usage.planned_calls, 'call')}"
    if test is None:
        return _headline_without_test(result)
    if test.conclusion == "worse":
        return f"Keep {judge} as it is: the edit is worse on `test`"
    verb = "Applied" if result.applied else "Found"
    edit = {"gain": "a proven gain", "unproven": "an unproven edit"}[test.conclusion]
    counts = f"{_mistakes(test.before):,} → {pluralize(_mistakes(test.after), 'mistake')}"
    return f"{verb} {edit} for {judge}: {counts} on `test`"


def explanation(result: Alignment) -> Iterator[str]:
    """The paragraphs under the headline."""
    if result.stopped:
        yield result.stopped
    if result.test:
        yield _test_in_words(result.test)
    yield _status_in_words(result)
    if result.also_stale:
        yield f"The edit also changes {listed(result.also_stale)}. Run `evalbot run` to measure that."


def files_in_words(result: Alignment) -> str:
    """What was written, and must be committed."""
    files = result.files_written
    if not files:
        return ""
    if len(files) > 1:
        return f"Wrote {listed(files)}. Commit them."
    if result.test:
        return f"Wrote {listed(files)}, which counts how often these `test` traces were used. Commit it."
    return f"Wrote {listed(files)}. Commit it."


def _headline_without_test(result: Alignment) -> str:
    judge = f"`{result.judge}`"
    dev = result.dev
    if dev and dev.before.total and not result.causes:
        waived = " that is not waived" if _mistakes(dev.before) else ""
        return f"Nothing to improve: {judge} makes no mistake on `dev`{waived}"
    if result.stopped or result.has_edit or result.status == "undecided":
        return f"Aligning {judge} did not finish"
    return f"Keep {judge} as it is: no edit did better on `dev`"


def _test_in_words(test: HeldOutResult) -> str:
    flips = f"On `test` it fixes {pluralize(test.fixed, 'mistake')} and makes {test.broken:,} new"
    if test.fixed - test.broken != _mistakes(test.before) - _mistakes(test.after):
        flips += ", counting the copies of a trace once"
    if test.conclusion == "worse":
        return f"{flips}. Given their severity and the budget, that is worse, so it cannot be applied."
    needed = f"a gain needs {test.p_needed:.2g}"
    if test.looks > 1:
        needed += f" on look {test.looks:,} at these traces"
    chance = {"gain": "is more than chance explains", "unproven": "could be chance"}[test.conclusion]
    return f"{flips}. That {chance} (one-sided McNemar p = {test.p:.2g}; {needed})."


def _status_in_words(result: Alignment) -> str:
    """What the gate would say of the judge that `--apply` leaves."""
    reasons = "; ".join(result.reasons)
    if result.has_edit and not result.test:
        sentence = "The edit could not be tested, so it cannot be applied"
        return f"{sentence}: {reasons}." if reasons else f"{sentence}."
    if not reasons:
        return "With the edit, the judge is within its budget." if result.can_be_applied else ""
    state = "still blocks" if result.status == "blocked" else "cannot decide on"
    if result.can_be_applied:
        return f"With the edit, the gate {state} this judge: {reasons}."
    return f"The gate {state} this judge: {reasons}."


def _mistakes(matrix: Matrix) -> int:
    return matrix.missed + matrix.false_alarms
