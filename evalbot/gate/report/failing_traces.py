"""The rows of the product's failing traces. A trace has one row, however many judges fail it."""

from collections.abc import Mapping, Sequence

from evalbot.gate.report.items import Reader, checks_of, place_of, withheld_remark
from evalbot.gate.report.where import where_in_words
from evalbot.gate.result.parts import Quoted
from evalbot.gate.result.product import ProductFailure, ProductResult
from evalbot.report import blocks as b

_ON_BASE = {True: "also on the base", False: "new", None: "not judged on the base"}


def failing_trace_items(product: ProductResult, reader: Reader) -> list[b.Item]:
    """The worst first. The product's traces are not in the repository, so nothing links to them."""
    by_trace: dict[object, list[ProductFailure]] = {}
    for failure in product.failures:
        by_trace.setdefault((failure.source, failure.source_key), []).append(failure)
    return [_item(product, failures, reader) for failures in by_trace.values()]


def by_judge(texts: Mapping[str, str | None]) -> str:
    """Several judges' texts as one. Each starts with its judge's name, unless there is only one judge."""
    if len(texts) == 1:
        return "".join(filter(None, texts.values()))
    return "\n".join(f"{judge}: {text}" for judge, text in texts.items() if text)


def as_one(views: Sequence[Quoted]) -> Quoted:
    """One trace with all that any of its judges read, and every place where one of them failed it."""
    if len(views) == 1:
        return views[0]
    whole = views[0].model_copy(update={"text": {}, "content": {}, "locations": []})
    for view in views:
        whole.text.update(view.text)
        whole.content.update(view.content)
        whole.locations += view.locations
    return whole


def _item(product: ProductResult, failures: Sequence[ProductFailure], reader: Reader) -> b.Item:
    trace = as_one(failures)
    remarks = [remark for failure in failures for remark in _remarks(product, failure, reader)]
    counted = [failure.severity for failure in failures if failure.counts]
    texts = [
        ("where", by_judge({failure.judge: where_in_words(failure.where) for failure in failures})),
        ("reasoning", by_judge({failure.judge: failure.reasoning for failure in failures})),
        *trace.text.items(),
    ]
    return b.Item(
        trace.id,
        keys=["failures", *dict.fromkeys(counted)],
        badges=[failures[0].severity],
        remarks=[*remarks, *withheld_remark(trace)],
        texts=texts,
        place=place_of(trace).text,
        conversations=[b.Conversation(trace.content, trace.locations, where="where")],
    )


def _remarks(product: ProductResult, failure: ProductFailure, reader: Reader) -> list[str]:
    """What one judge has to do with the trace."""
    failed_by = f"failed by `{failure.judge}`"
    if failure.draft:
        failed_by += " (draft)"
    remarks = [failed_by, *checks_of(failure)]
    if failure.case is not None and product.base:
        remarks.append(_ON_BASE[failure.on_base])
    if failure.labelled_as:
        remarks.append(f"by the label of the identical golden trace `{failure.labelled_as}`")
    return remarks + _standing(product, failure, reader)


def _standing(product: ProductResult, failure: ProductFailure, reader: Reader) -> list[str]:
    """Why a failure does not block, or else how to dismiss it."""
    if failure.overturned:
        return ["not counted: the model passed it when it was asked again"]
    if failure.known:
        return ["not counted by itself: the judge has `known_failures`"]
    if failure.dismissed is not None:
        return [f"dismissed: {failure.dismissed}"]
    if failure.accepted_by:
        return [f"accepted by `{failure.accepted_by}`"]
    # Beside a base, a dismissal changes nothing but FATAL and the limits.
    matters = product.base is None or failure.severity in product.limits
    if reader.on_pull_request and failure.counts and matters:
        return [f"`/evalbot dismiss {failure.code} REASON`"]
    return []
