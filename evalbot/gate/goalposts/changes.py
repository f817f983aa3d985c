"""Makes a moved goalpost, and puts a list of them into words."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from evalbot.core.digest import digest
from evalbot.core.errors import listed
from evalbot.core.vocabulary import pluralize
from evalbot.gate.lineage import JudgePair
from evalbot.gate.result.change import Change, Move
from evalbot.gate.result.parts import by_reason

# What became of a trace, for each kind of change to one.
TRACE_FATES: dict[Move, str] = {
    "deleted": "removed",
    "rewritten": "rewritten",
    "relabelled": "relabelled",
    "blanked": "no longer labelled",
    "moved_to_train": "moved to `train`",
    "waived": "waived",
    "severity_lowered": "given a softer severity",
    "verdict_corrected": "whose committed verdict was wrong and is now right",
    "pass_added": "whose label of pass would now clear a FATAL verdict on that output",
}

Pairs = Mapping[str, JudgePair | None]
"""Each of the base's judges, by name, beside its successor. None for one that has no successor."""


def moved(kind: Move, description: str, pinned: object = (), id: str | None = None) -> Change:
    """One moved goalpost. `pinned` is content that an acceptance must hold for, and no description shows."""
    pin = None if pinned == () else digest(pinned, 32)
    return Change(kind=kind, id=id, description=description, digest=pin)


def key_changed(key: str, before: object, after: object) -> Change:
    """A setting whose every change needs acceptance."""
    return moved("key_changed", f"`{key}` changed: `{shortened(before)}` → `{shortened(after)}`", after)


def shortened(value: object) -> str:
    """A setting's value, for a description."""
    return "none" if value is None else str(value)[:60]


def in_words(changes: Sequence[Change]) -> list[str]:
    """One line for each setting, and one for all the traces that were lost in one way."""
    # The traces' ids, by the judge and by what happened. A setting has none.
    trace_ids: defaultdict[tuple[str | None, str], list[str]] = defaultdict(list)
    for change in changes:
        if change.id:
            trace_ids[change.judge, TRACE_FATES[change.kind]].append(change.id)
        else:
            trace_ids.setdefault((change.judge, change.description), [])
    general = []
    of_judges = []
    for (judge, what), ids in trace_ids.items():
        words = what
        if ids:
            words = f"{pluralize(len(ids), 'trace')} {what}: {listed(ids, 3)}"
        if judge:
            of_judges.append((judge, words))
        else:
            general.append(words)
    return general + [f"{names}: {words}" for names, words in by_reason(of_judges)]
