"""The section on the product's own traces, and what the headline says of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalbot.core.errors import listed
from evalbot.core.vocabulary import SEVERITIES, pluralize
from evalbot.gate.change_in_words import change_in_words, ranked
from evalbot.gate.report.items import Reader, problem_item
from evalbot.gate.report.withheld import how_to_open_locally
from evalbot.gate.result.gate import GateResult
from evalbot.gate.result.parts import Matrix, Problem, by_reason
from evalbot.gate.result.product import ProductFailure, ProductJudge, ProductResult
from evalbot.report import blocks as b


def product_pass_headline(product: ProductResult) -> str:
    """The title of a report that passes with nothing accepted."""
    compared = ranked(product.against_base or [])
    if not compared:
        title = f"Pass: nothing blocks in {pluralize(product.total, 'product trace')}"
    elif compared[0].worse:
        title = f"Pass, though {change_in_words(compared[0])}"
    else:
        title = f"Pass: {change_in_words(compared[0])}"
    unfinished = product.unfinished
    if unfinished and unfinished.head:
        title += f"; {unfinished.head:,} of {pluralize(unfinished.head_trials, 'trial')} unfinished"
    return title


def fatals_let_through(result: GateResult) -> str:
    """Ends a headline with the FATALs that do not block, so that no reviewer has to find them in a fold."""
    failures = result.traces.failures if result.traces else []
    fatal = [failure for failure in failures if failure.severity == "FATAL" and not failure.draft]
    uncompared = [failure for failure in fatal if failure.known and failure.on_base is None]
    groups = {
        "dismissed": _cases([failure for failure in fatal if failure.dismissed is not None]),
        "newly waived": _newly_waived(result),
        "allowed by `known_failures`": _cases(uncompared),
    }
    return "".join(f"; FATAL {how}: {listed(names, 3)}" for how, names in groups.items() if names)


def _cases(failures: Sequence[ProductFailure]) -> list[str]:
    return list(dict.fromkeys(failure.case or failure.id for failure in failures))


def _newly_waived(result: GateResult) -> list[str]:
    """The golden traces with a FATAL mistake, whose waiver is not on the base."""
    changes = result.goalposts.changes if result.goalposts else []
    waived = []
    for judge in result.judges:
        if not judge.gate:
            continue
        new = {change.id for change in changes if change.kind == "waived" and change.judge == judge.name}
        if judge.base:
            new.update(judge.base.added)
        is_new_judge = "new judge" in judge.changes
        for case in judge.disagreements:
            if case.severity == "FATAL" and case.waiver is not None and (is_new_judge or case.id in new):
                waived.append(case.id)
    return list(dict.fromkeys(waived))


def product_section(result: GateResult, reader: Reader) -> Iterator[b.Block]:
    product = result.traces
    if product is None or not product.total:
        return
    has_errors = any(judge.problems for judge in product.judges)
    is_over = product.severity["FATAL"] or product.over_limits
    tone: str = product.status
    # What the comparison with the base found has a section of its own.
    if product.base and not is_over and not has_errors:
        tone = ""
    is_calm = result.status == "pass" and not is_over
    note = _failure_count(product).text if is_calm else tone
    blocks: list[b.Block] = [_explorer(product, reader, note), _sources(product)]
    blocks += how_to_open_locally(product, reader)
    yield b.Section("The product's outputs", blocks, tone, note, folded=is_calm)


def _explorer(product: ProductResult, reader: Reader, note: str) -> b.Explorer:
    """The counts and the lists. `note` is what stands beside the section's title."""
    from evalbot.gate.report.failing_traces import failing_trace_items

    errors = []
    for judge in product.judges:
        errors += [replace(problem_item(problem), badges=[judge.name]) for problem in judge.problems]
    unfinished = []
    if product.unfinished:
        unfinished = _unfinished_items(product.unfinished.trials)
    failures = failing_trace_items(product, reader)
    judged = by_reason((judge.name, _judged(judge)) for judge in product.judges)
    items = [*failures, *unfinished, *errors]
    counts = list(_counts(product, len(errors)))
    repeats_note = [count.text for count in counts] == [note]
    return b.Explorer(
        [b.Counts(counts, in_lists=repeats_note), b.Bullets([" ".join(line) for line in judged])],
        items,
        lists={
            "failures": f"{pluralize(len(failures), 'failing trace')}, worst first",
            "unfinished": f"{pluralize(len(unfinished), 'unfinished trial')}, which no judge saw",
            "errors": f"{pluralize(len(errors), 'error')}, with no verdict",
        },
        open=items[0].keys[0] if items else "failures",
        noun="finding",
    )


def _unfinished_items(trials: Sequence[Problem]) -> list[b.Item]:
    """A row for each trial. A traceback that several share is shown only with the first."""
    first_with_detail: dict[str, str] = {}
    items = []
    for trial in trials:
        item = problem_item(trial, "unfinished")
        if trial.detail in first_with_detail:
            remark = f"same detail as `{first_with_detail[trial.detail]}`"
            item = replace(item, remarks=[*item.remarks, remark], texts=[])
        elif trial.detail:
            first_with_detail[trial.detail] = trial.id
        items.append(item)
    return items


def _failed_traces(product: ProductResult) -> int:
    """Several judges can fail one trace."""
    failed = [failure for failure in product.failures if failure.counts or failure.known]
    return len({(failure.source, failure.source_key) for failure in failed})


def _failure_count(product: ProductResult) -> b.Count:
    """The failing traces, of those that were judged. A trace with no verdict must not look like a pass."""
    judged = max((judge.judged for judge in product.judges), default=0)
    if not judged:
        return b.Count("failures", "0", f"of {pluralize(product.total, 'trace')} judged", name="failures")
    failed = _failed_traces(product)
    noun = "trace" if judged == product.total else "judged trace"
    return b.Count(
        "failures", f"{failed:,}", f"of {pluralize(max(judged, failed), noun)} failed", name="failures"
    )


def _counts(product: ProductResult, errors: int) -> Iterator[b.Count]:
    yield _failure_count(product)
    for severity in filter(product.severity.get, SEVERITIES):
        notes = []
        if severity in product.limits:
            per = " a round" if product.severity_per_round and severity != "FATAL" else ""
            notes.append(f"limit {product.limits[severity]:,}{per}")
        yield b.Count(severity, f"{product.severity[severity]:,}", severity, notes, severity)
    if product.unfinished and product.unfinished.head:
        yield b.Count("unfinished", f"{product.unfinished.head:,}", "unfinished", tone="warn")
    if errors:
        yield b.Count("errors", f"{errors:,}", "in error", tone="warn")


def _judged(judge: ProductJudge) -> str:
    words = f"flagged {judge.flagged:,} of {judge.judged:,}"
    if not judge.gate:
        words = f"(draft) {words}"
    if judge.expected_false_alarms:
        words += f"; the golden traces predict {judge.expected_false_alarms:.1f} false alarms"
    if judge.labelled:
        words += f"; {_against_labels(judge.labelled)}"
    if judge.cleared_by_label:
        words += f"; a golden label cleared {listed(judge.cleared_by_label)}"
    if judge.unjudged:
        words += f"; {judge.unjudged:,} not judged"
    return f"{words}."


def _against_labels(matrix: Matrix) -> str:
    """How the judge does on this very product, which its other golden traces cannot tell."""
    labelled = f"people have labelled {matrix.total:,} of these traces"
    wrong = matrix.false_alarms + matrix.missed
    if not wrong:
        return f"{labelled}, and agree with it"
    mistakes = f"{pluralize(matrix.false_alarms, 'false alarm')}, {matrix.missed:,} missed"
    return f"{labelled}, and it is wrong on {wrong:,} ({mistakes})"


def _sources(product: ProductResult) -> b.Table:
    """The figures of each `--traces` argument, where there are several."""
    if len(product.files) == 1:
        return b.Table([], [])
    occurring = list(filter(product.severity.get, SEVERITIES))
    rows = []
    for file in product.files:
        figures = [file.traces, *(file.severity[severity] for severity in occurring), file.unjudged]
        rows.append([f"`{file.path}`", *(f"{figure:,}" for figure in figures)])
    return b.Table(["source", "traces", *occurring, "not judged"], rows)
