"""The section on the product's own traces."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from evalbot.core.errors import listed
from evalbot.core.vocabulary import SEVERITIES, counted
from evalbot.gate.report.advice import run_command, takes_commands
from evalbot.gate.report.items import checks_of, place_of, problem_item
from evalbot.gate.result import GateResult
from evalbot.gate.result.product import Finding, ProductJudge, ProductResult, over_limits
from evalbot.report import blocks as b
from evalbot.report.destination import Destination

TRACES_ARTIFACT = "evalbot-traces"


def product_section(result: GateResult, destination: Destination) -> Iterator[b.Block]:
    if not (product := result.traces):
        return
    errors = [
        replace(problem_item(problem), badges=[judge.name])
        for judge in product.judges
        for problem in judge.problems
    ]
    # Beside a base, a dismissal changes nothing but FATAL and the limits.
    dismissible = (
        (product.limits if product.base else SEVERITIES) if takes_commands(result, destination) else ()
    )
    withheld = result.quote != "all" and product.failures and not any(f.text for f in product.failures)
    explorer = b.Explorer(
        [b.Counts(list(_counts(product, len(errors)))), b.Bullets(list(map(_judged, product.judges)))],
        [*(_item(failure, failure.severity in dismissible) for failure in product.failures), *errors],
        lists={
            "failures": f"{counted(len(product.failures), 'failure')}, in repair order",
            "errors": f"{counted(len(errors), 'error')}, with no verdict",
        },
        open="failures" if product.failures or not errors else "errors",
        noun="finding",
    )
    blocks: list[b.Block] = [explorer, _sources(product)]
    if withheld:
        why = "Their text is withheld, unless the config says `quote: all`. To read them on this branch, run:"
        blocks += [b.Paragraph(why, small=True), b.Code(_opening_command(result, product, destination), "sh")]
    # What the comparison with the base found has a section of its own.
    is_quiet = product.base and not over_limits(product.severity, product.limits) and not errors
    tone = "" if is_quiet else product.status
    yield b.Section("The product's outputs", blocks, tone, tone)


def _opening_command(result: GateResult, product: ProductResult, destination: Destination) -> str:
    """Where the workflow uploaded the traces as the shipped one does, it starts by fetching them."""
    options = [("--traces", file.path) for file in product.files]
    options += [("--base-traces", path) for path in product.base.paths] if product.base else []
    fetch = []
    if destination.run_url and all(path.startswith(f"{TRACES_ARTIFACT}/") for _, path in options):
        run = destination.run_url.rpartition("/")[2]
        # gh overwrites no file, so each download gets a new folder.
        download = f'gh run download {run} --name {TRACES_ARTIFACT} --dir "$d/{TRACES_ARTIFACT}"'
        fetch = [f"d=$(mktemp -d) && {download} &&"]
    folder = '"$d"/' if fetch else ""
    named = " ".join(f"{option} {folder}{shlex.quote(path)}" for option, path in options)
    return " \\\n  ".join(
        [*fetch, f"{run_command(result, destination)} {named}", "--format html --output evalbot-report.html"]
    )


def _counts(product: ProductResult, errors: int) -> Iterator[b.Count]:
    # Several judges can fail one trace.
    failed = len({(f.source, f.file, f.line, f.id) for f in product.failures if f.counts})
    yield b.Count("failures", f"{failed:,}", f"of {counted(product.total, 'trace')} failed", name="failures")
    for severity in filter(product.severity.get, SEVERITIES):
        limit = [f"limit {product.limits[severity]:,}"] if severity in product.limits else []
        yield b.Count(severity, f"{product.severity[severity]:,}", severity, limit, severity)
    if errors:
        yield b.Count("errors", f"{errors:,}", "in error", tone="warn")


def _judged(judge: ProductJudge) -> str:
    words = f"`{judge.name}`{'' if judge.gate else ' (draft)'} flagged {judge.flagged:,} of {judge.judged:,}"
    if judge.expected_false_alarms is not None:
        words += f"; its matrix predicts {judge.expected_false_alarms:.1f} false alarms"
    if judge.cleared_by_label:
        words += f"; a golden label cleared {listed(judge.cleared_by_label)}"
    return words + (f"; {judge.unjudged:,} not judged." if judge.unjudged else ".")


def _item(failure: Finding, dismissible: bool) -> b.Item:
    """The product's traces are not in the repository, so nothing links to them."""
    remarks = [f"failed by `{failure.judge}`{' (draft)' if failure.draft else ''}", *checks_of(failure)]
    if failure.case is not None:
        remarks.append(
            "also on the base"
            if failure.on_base
            else "new"
            if failure.on_base is False
            else "not judged on the base"
        )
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
    rows = [
        [
            f"`{file.path}`",
            *(f"{n:,}" for n in (file.traces, *map(file.severity.get, occurring), file.unjudged)),
        ]
        for file in product.files
    ]
    return b.Table(["source", "traces", *occurring, "not judged"], rows if rows[1:] else [])
