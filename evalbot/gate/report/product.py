"""The sections on the product's own traces: against the base's, and by themselves."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil, floor

from evalbot.core.errors import listed
from evalbot.core.vocabulary import SEVERITIES, percent, pluralize
from evalbot.gate.report.items import Reader, checks_of, place_of, problem_item
from evalbot.gate.result import GateResult
from evalbot.gate.result.parts import by_reason, over_limits
from evalbot.gate.result.product import (
    AgainstBase,
    BaseTraces,
    ChangedCase,
    ProductFailure,
    ProductJudge,
    ProductResult,
)
from evalbot.report import blocks as b

TRACES_ARTIFACT = "evalbot-traces"


def ranked(judges: Sequence[AgainstBase]) -> list[AgainstBase]:
    """The comparisons that have figures, the most worrying first."""

    def rank(judge: AgainstBase) -> tuple[bool, bool, bool, float]:
        assert judge.interval
        return not judge.blocks, not judge.can_block, not judge.worse, -judge.interval[1]

    return sorted((judge for judge in judges if judge.interval), key=rank)


def product_pass_headline(product: ProductResult) -> str:
    """The title of a report that passes with nothing accepted."""
    compared = ranked(product.against_base or [])
    if not compared:
        return f"Pass: nothing blocks in {pluralize(product.total, 'product trace')}"
    if compared[0].worse:
        return f"Pass, though {change_in_words(compared[0])}"
    return f"Pass: {change_in_words(compared[0])}"


def change_in_words(judge: AgainstBase) -> str:
    low, high = _rounded(judge)
    if judge.worse:
        worse = f"the product got worse on `{judge.judge}`"
        if low < 0:  # The test weighs a case by its trials, and the rates do not.
            return f"{worse} in the cases with the most trials, though {_rates(judge)} over all"
        return f"{worse}: {_rates(judge)}, by {_span(low, high)}"
    bound = f"{_span(-high, -low)} better" if high < 0 else f"could be up to {_points(high)} worse"
    return f"`{judge.judge}` failures {_rates(judge)}; {bound}"


def against_base_section(result: GateResult) -> Iterator[b.Block]:
    if not (result.traces and (base := result.traces.base)):
        return
    judges = ranked(result.traces.against_base or [])
    rows: list[list[str | b.Toned]] = [
        [f"`{judge.judge}`", _finding(judge), _rates(judge), _interval(judge), _p(judge.p or 0)]
        for judge in judges
    ]
    items = [_changed_case(judge, case) for judge in judges for case in judge.changed]
    for judge in result.traces.against_base or ():
        items += [replace(problem_item(problem), badges=[judge.judge]) for problem in judge.base_problems]
    is_blocked = any(judge.blocks for judge in judges)
    kinds = {
        "rose": ("newly failing", "bad" if is_blocked else ""),
        "fell": ("newly fixed", ""),
        "errors": ("in error on the base", "warn"),
    }
    # Several judges can list one case.
    sizes = Counter(key for key, _ in {(item.keys[0], item.id) for item in items})
    counts = [b.Count(k, f"{sizes[k]:,}", words, tone=tone) for k, (words, tone) in kinds.items() if sizes[k]]
    lists = {count.key: count.text for count in counts}
    # One FATAL blocks by itself, so what the test would miss there is of no account.
    cleared = (judge for judge in judges if judge.can_block and not judge.worse and judge.severity != "FATAL")
    sensitivities = by_reason((judge.judge, _sensitivity(judge)) for judge in cleared)
    blocks: list[b.Block] = [
        b.Table(["judge", "finding", "failure rate", "change, in points", "p"], rows, text_columns=2),
        b.Bullets([*_gaps(base), *(f"On {names}, {words}" for names, words in sensitivities)]),
    ]
    if items:
        blocks.append(b.Explorer([b.Counts(counts, in_lists=True)], items, lists, counts[0].key, "finding"))
    tone = "blocked" if is_blocked else "undecided" if base.missing else "pass"
    yield b.Section("Against the base", blocks, tone, pluralize(base.paired_cases, "paired case"))


def _finding(judge: AgainstBase) -> b.Toned:
    if not judge.worse:
        return b.Toned("better" if judge.interval and judge.interval[1] < 0 else "within noise")
    if judge.accepted_by:
        return b.Toned(f"worse, accepted by `{judge.accepted_by}`", "warn")
    if judge.can_block:
        return b.Toned("worse", "blocked")
    return b.Toned(f"worse, but {'HARMLESS' if judge.severity == 'HARMLESS' else 'a draft'}", "warn")


def _rates(judge: AgainstBase) -> str:
    return f"{percent(judge.base_rate or 0)} → {percent(judge.head_rate or 0)}"


def _interval(judge: AgainstBase) -> str:
    return " to ".join(f"{end:+g}".replace("-", "−") if end else "0" for end in _rounded(judge))


def _rounded(judge: AgainstBase) -> tuple[float, float]:
    """In points, and outwards, so that rounding claims nothing."""
    low, high = judge.interval or (-1, 1)
    low_steps, high_steps = (10 if abs(end) < 0.02 else 1 for end in (low, high))
    return floor(low * 100 * low_steps) / low_steps, ceil(high * 100 * high_steps) / high_steps


def _span(least: float, most: float) -> str:
    return f"{least:g} to {_points(most)}"


def _points(points: float) -> str:
    figure = f"{round(points, 2):g}"
    return f"{figure} point{'' if figure == '1' else 's'}"


def _p(p: float) -> str:
    return "<0.0001" if p < 0.0001 else f"{p:.2g}"


def _gaps(base: BaseTraces) -> Iterator[str]:
    if base.unreadable:
        yield f"The base's traces cannot be read. {base.unreadable}"
    if short := base.short_cases:
        named = [f"`{c.case}` ({c.head_trials:,} of {c.base_trials:,})" for c in short[:10]]
        rest = f" and {len(short) - 10:,} more" if short[10:] else ""
        yield f"Fewer trials than on the base: {', '.join(named)}{rest}."
    if base.new_cases:
        yield f"{pluralize(len(base.new_cases), 'new case')}, not compared: {listed(base.new_cases, 10)}."


def _sensitivity(judge: AgainstBase) -> str:
    rise = judge.detectable and f"catch a rise of {_points(100 * judge.detectable)} about 9 times in 10"
    words = f"this suite would {rise or 'not reliably catch any rise'}."
    if judge.smaller:
        change, trials = judge.smaller
        words += f" With {pluralize(trials, 'trial')} a side, it would catch {_points(100 * change)}."
    return words


def _changed_case(judge: AgainstBase, case: ChangedCase) -> b.Item:
    rose = case.head_failed * case.base_trials > case.base_failed * case.head_trials
    before, after = f"{case.base_failed} of {case.base_trials}", f"{case.head_failed} of {case.head_trials}"
    remarks = [
        f"`{judge.judge}` failed {before} → {after}",
        f"head `{case.head.id}`, base `{case.base.id}`",
        *(checks_of(case.head) if rose else (f"the base {check}" for check in checks_of(case.base))),
    ]
    texts = []
    for side, trial in (("head", case.head), ("base", case.base)):
        conversation = "\n".join(f"{name}: {text}" for name, text in trial.text.items())
        texts += [(f"reasoning on the {side}", trial.reasoning), (side, conversation)]
    return b.Item(case.case, ["rose" if rose else "fell"], (), remarks, texts)


def product_section(result: GateResult, reader: Reader) -> Iterator[b.Block]:
    if not (product := result.traces):
        return
    errors = [replace(problem_item(p), badges=[j.name]) for j in product.judges for p in j.problems]
    # Beside a base, a dismissal changes nothing but FATAL and the limits.
    dismissible = (product.limits if product.base else SEVERITIES) if reader.on_pull_request else ()
    withheld = result.quote != "all" and product.failures and not any(f.text for f in product.failures)
    judged = [f"{names} {words}" for names, words in by_reason((j.name, _judged(j)) for j in product.judges)]
    explorer = b.Explorer(
        [b.Counts(list(_counts(product, len(errors)))), b.Bullets(judged)],
        [*(_item(failure, failure.severity in dismissible) for failure in product.failures), *errors],
        lists={
            "failures": f"{pluralize(len(product.failures), 'failure')}, in repair order",
            "errors": f"{pluralize(len(errors), 'error')}, with no verdict",
        },
        open="failures" if product.failures or not errors else "errors",
        noun="finding",
    )
    blocks: list[b.Block] = [explorer, _sources(product)]
    if withheld:
        why = "Their text is withheld, unless the config says `quote: all`. To read it on this branch:"
        blocks.append(b.Fold(why, [b.Code(_opening_command(product, reader), "sh")]))
    # What the comparison with the base found has a section of its own.
    is_quiet = product.base and not over_limits(product.severity, product.limits) and not errors
    tone = "" if is_quiet else product.status
    yield b.Section("The product's outputs", blocks, tone, tone)


def _opening_command(product: ProductResult, reader: Reader) -> str:
    """Where the workflow uploaded the traces as the shipped one does, it starts by fetching them."""
    options = [("--traces", file.path) for file in product.files]
    options += [("--base-traces", path) for path in product.base.paths] if product.base else []
    fetch = []
    url = reader.destination.run_url
    if url and all(path.startswith(f"{TRACES_ARTIFACT}/") for _, path in options):
        run = url.rpartition("/")[2]
        # gh overwrites no file, so each download gets a new folder.
        download = f'gh run download {run} --name {TRACES_ARTIFACT} --dir "$d/{TRACES_ARTIFACT}"'
        fetch = [f"d=$(mktemp -d) && {download} &&"]
    folder = '"$d"/' if fetch else ""
    named = " ".join(f"{option} {folder}{shlex.quote(path)}" for option, path in options)
    return " \\\n  ".join([*fetch, f"{reader.run} {named}", "--format html --output evalbot-report.html"])


def _counts(product: ProductResult, errors: int) -> Iterator[b.Count]:
    # Several judges can fail one trace.
    failed = len({(f.source, f.file, f.line, f.id) for f in product.failures if f.counts})
    yield b.Count(
        "failures", f"{failed:,}", f"of {pluralize(product.total, 'trace')} failed", name="failures"
    )
    for severity in filter(product.severity.get, SEVERITIES):
        limit = [f"limit {product.limits[severity]:,}"] if severity in product.limits else []
        yield b.Count(severity, f"{product.severity[severity]:,}", severity, limit, severity)
    if errors:
        yield b.Count("errors", f"{errors:,}", "in error", tone="warn")


def _judged(judge: ProductJudge) -> str:
    words = f"{'' if judge.gate else '(draft) '}flagged {judge.flagged:,} of {judge.judged:,}"
    if judge.expected_false_alarms:
        words += f"; the golden traces predict {judge.expected_false_alarms:.1f} false alarms"
    if judge.cleared_by_label:
        words += f"; a golden label cleared {listed(judge.cleared_by_label)}"
    return words + (f"; {judge.unjudged:,} not judged." if judge.unjudged else ".")


def _item(failure: ProductFailure, dismissible: bool) -> b.Item:
    """The product's traces are not in the repository, so nothing links to them."""
    remarks = [f"failed by `{failure.judge}`{' (draft)' if failure.draft else ''}", *checks_of(failure)]
    if failure.case is not None:
        ages = {True: "also on the base", False: "new", None: "not judged on the base"}
        remarks.append(ages[failure.on_base])
    if failure.labelled_as:
        remarks.append(f"by the label of the identical golden trace `{failure.labelled_as}`")
    if failure.dismissed is not None:
        remarks.append(f"dismissed: {failure.dismissed}")
    elif dismissible and failure.code and failure.counts:
        remarks.append(f"`/evalbot dismiss {failure.code} REASON`")
    keys = ["failures", failure.severity] if failure.counts else ["failures"]
    texts = [("reasoning", failure.reasoning), *failure.text.items()]
    return b.Item(failure.id, keys, [failure.severity], remarks, texts, *place_of(failure))


def _sources(product: ProductResult) -> b.Table:
    occurring = list(filter(product.severity.get, SEVERITIES))
    figures = {f.path: (f.traces, *map(f.severity.get, occurring), f.unjudged) for f in product.files}
    rows = [[f"`{path}`", *(f"{n:,}" for n in figures[path])] for path in figures]
    return b.Table(["source", "traces", *occurring, "not judged"], rows if rows[1:] else [])
