"""The lists of the cases that changed against the base. A case has one row, with all its judges."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from evalbot.gate.blocking import blocking_cases
from evalbot.gate.change_in_words import ranked
from evalbot.gate.report.failing_traces import as_one, by_judge
from evalbot.gate.report.items import checks_of, problem_item, withheld_remark
from evalbot.gate.report.where import where_in_words
from evalbot.gate.result.gate import GateResult
from evalbot.gate.result.parts import Quoted
from evalbot.gate.result.product import AgainstBase, ChangedCase, ProductResult
from evalbot.report import blocks as b

_LISTS = {
    "rose": "newly failing",
    "rose without blocking": "failing more, but not blocking",
    "fell": "newly fixed",
    "errors": "in error on the base",
}
_TONES = {"rose": "bad", "errors": "warn"}

_Changes = Mapping[str, ChangedCase]
"""How one case changed, by judge. The first judge's trials are the ones that its row shows."""


def changed_cases(result: GateResult, product: ProductResult) -> Iterator[b.Block]:
    """The cases behind a change that is beyond noise. Within noise, a list would only name unlucky ones."""
    items = [_item(key, changes) for key, changes in _listed(result, product)]
    for judge in product.against_base or ():
        items += [replace(problem_item(problem), badges=[judge.judge]) for problem in judge.base_problems]
    if not items:
        return
    # Several judges can be in error on one trace.
    sizes = Counter(key for key, _ in {(item.keys[0], item.id) for item in items})
    counts = []
    for key, words in _LISTS.items():
        if sizes[key]:
            counts.append(b.Count(key, f"{sizes[key]:,}", words, tone=_TONES.get(key, "")))
    titles = {count.key: count.text for count in counts}
    yield b.Explorer([b.Counts(counts, in_lists=True)], items, titles, counts[0].key, "finding")


def _listed(result: GateResult, product: ProductResult) -> Iterator[tuple[str, _Changes]]:
    """Each case with the key of its list. One that got worse on any judge is not listed as fixed."""
    in_lists: dict[str, dict[str, dict[str, ChangedCase]]] = {key: {} for key in _LISTS}
    for judge in ranked(product.against_base or []):
        blocking = blocking_cases(result, judge)
        wanted = _cases_beyond_noise(result, judge)
        for change in judge.changed:
            if change.case in wanted:
                in_lists[_list_for(change, blocking)].setdefault(change.case, {})[judge.judge] = change
    for key, cases in in_lists.items():
        for case, changes in cases.items():
            for later in in_lists.values():
                if later is not cases:
                    changes.update(later.pop(case, {}))
            yield key, changes


def _list_for(change: ChangedCase, blocking: set[str]) -> str:
    if not change.rose:
        return "fell"
    if change.case in blocking:
        return "rose"
    return "rose without blocking"


def _cases_beyond_noise(result: GateResult, judge: AgainstBase) -> set[str]:
    """The cases that follow-ups showed to be broken, and those behind a clear change of the rate."""
    cases: set[str] = set()
    if result.trial:
        cases.update(broken.case for broken in result.trial.broken if broken.judge == judge.judge)
    if judge.direction == "within noise" or judge.is_disputed:
        return cases
    cases.update(judge.newly_fixed)
    if judge.worse:
        cases.update(judge.newly_failing)
    return cases


def _item(key: str, changes: _Changes) -> b.Item:
    first = next(iter(changes.values()))
    remarks = [remark for judge, change in changes.items() for remark in _remarks(judge, change)]
    if {first.head.id, first.base.id} != {first.case}:
        remarks.append(f"head `{first.head.id}`, base `{first.base.id}`")
    remarks += withheld_remark(first.head)
    sides = {
        "head": _on_one_trial({judge: change.head for judge, change in changes.items()}),
        "base": _on_one_trial({judge: change.base for judge, change in changes.items()}),
    }
    places = {judge: where_in_words(view.where) for judge, view in sides["head"].items()}
    texts = [("where", by_judge(places))]
    conversations = []
    for side, views in sides.items():
        trial = as_one(list(views.values()))
        reasoning = by_judge({judge: view.reasoning for judge, view in views.items()})
        caption = f"reasoning on the {side}"
        texts += [(caption, reasoning), (side, _whole_text(trial))]
        conversations.append(b.Conversation(trial.content, trial.locations, side, caption, where="where"))
    return b.Item(first.case, [key], (), remarks, texts, conversations=conversations)


def _remarks(judge: str, change: ChangedCase) -> list[str]:
    before = f"{change.base_failed} of {change.base_trials}"
    after = f"{change.head_failed} of {change.head_trials}"
    failed = f"`{judge}` failed {before} → {after}"
    if change.rose:
        return [failed, *checks_of(change.head)]
    return [failed, *(f"the base {check}" for check in checks_of(change.base))]


def _on_one_trial(views: Mapping[str, Quoted]) -> dict[str, Quoted]:
    """The judges' views of the first judge's trial. Another judge's example may be another trial."""
    shown = next(iter(views.values())).source_key
    return {judge: view for judge, view in views.items() if view.source_key == shown}


def _whole_text(trial: Quoted) -> str:
    """A conversation stands by itself, so that a comment shows its end and not its system prompt."""
    if list(trial.text) == ["messages"]:
        return trial.text["messages"]
    return "\n".join(f"{name}: {text}" for name, text in trial.text.items())
