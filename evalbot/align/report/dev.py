"""The sections of `align`'s report that show traces: the mistakes on `dev`, and the doubtful labels."""

from collections.abc import Iterator
from dataclasses import replace

from evalbot.align.result import Alignment, Cause, DevResult, DoubtfulLabel
from evalbot.core.errors import listed
from evalbot.core.vocabulary import pluralize
from evalbot.gate.report.items import case_item, conversation_of, place_of
from evalbot.report import blocks as b

_HEADER = ["cause", "edit", "mistakes", "fixed", "newly wrong"]


def dev_section(result: Alignment, dev: DevResult) -> b.Section:
    """One table of the causes with their edits, and the traces behind its counts."""
    names = [_name_of(cause, number) for number, cause in enumerate(result.causes, 1)]
    rows = []
    cause_of = {}
    for name, cause in zip(names, result.causes, strict=True):
        counts = (len(cause.traces), cause.fixed, cause.broken)
        rows.append([name, _edit_of(cause), *(f"{count:,}" for count in counts)])
        cause_of.update(dict.fromkeys(cause.traces, name))

    items = []
    for key, cases in (("broken", dev.broken), ("still_wrong", dev.still_wrong), ("fixed", dev.fixed)):
        for case in cases:
            item = case_item(case, [key])
            if case.id in cause_of:
                item = replace(item, remarks=[*item.remarks, f"cause: {cause_of[case.id]}"])
            items.append(item)

    def others() -> Iterator[b.Item]:
        return (case_item(case, ["others"]) for case in dev.others)

    counts_to_open = _counts(dev)
    blocks: list[b.Block] = [
        b.Table(_HEADER, rows, text_columns=2),
        b.Paragraph(f"The causes are as `{result.writer}` named them.", small=True),
        b.Counts(counts_to_open, in_lists=True),
    ]
    titles = {"broken": "Newly wrong", "still_wrong": "Still wrong"}
    explorer = b.Explorer(blocks, items, titles, open=counts_to_open[0].key, page_items=others)
    return b.Section("On `dev`", [explorer], note=_totals(dev))


def doubtful_labels_section(result: Alignment) -> b.Section:
    """The labels that a person should look at again."""
    advice = f"No label was changed. Check them in `evalbot review --judge {result.judge}`."
    items = list(map(_doubtful_item, result.doubtful_labels))
    explorer = b.Explorer([], items, {"doubtful": "Labels"})
    return b.Section("Labels that look wrong", [b.Paragraph(advice), explorer], tone="warn")


def _name_of(cause: Cause, number: int) -> str:
    if cause.name is None:
        return f"cause {number}"
    return cause.name or "not diagnosed"


def _edit_of(cause: Cause) -> str:
    if cause.sentence:
        return f"sentence {cause.sentence}"
    if cause.examples:
        return f"examples {listed(cause.examples)}"
    return "none"


def _counts(dev: DevResult) -> list[b.Count]:
    """The figures that open a list, the most worrying first."""
    counts = [
        b.Count("broken", f"{len(dev.broken):,}", "newly wrong", tone="bad"),
        b.Count("still_wrong", f"{len(dev.still_wrong):,}", "still wrong", tone="warn"),
        b.Count("fixed", f"{len(dev.fixed):,}", "fixed", tone="good"),
        b.Count("others", f"{len(dev.others):,}", "others"),
    ]
    return [count for count in counts if count.figure != "0"]


def _totals(dev: DevResult) -> str:
    before = len(dev.fixed) + len(dev.still_wrong)
    after = pluralize(len(dev.broken) + len(dev.still_wrong), "mistake")
    traces = pluralize(dev.after.total, "trace")
    if dev.fixed:
        return f"{before:,} → {after} in {traces}"
    return f"{after} in {traces}"


def _doubtful_item(label: DoubtfulLabel) -> b.Item:
    remarks = [f"labelled {label.label}"]
    if label.contradicts:
        remarks.append(f"a copy has the other label: {listed(label.contradicts, 3)}")
    texts = [("writer", label.why), *label.text.items()]
    item = b.Item(label.id, ["doubtful"], remarks=remarks, texts=texts, place=place_of(label).text)
    return replace(item, conversations=conversation_of(label))
