"""`evalbot draw`: orders the unlabelled traces so that those most worth a label come first.

Each gets a `drawn` mark. A third of the pool is drawn uniformly before any verdict is looked at, and only
that third measures a judge's error rates. The rest follow the verdicts, and the two are shuffled together.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import ceil
from pathlib import Path
from random import Random
from typing import NamedTuple

from evalbot.core.digest import digest
from evalbot.core.verdicts import Outcome, Verdict, is_flagged
from evalbot.report.html.conversation import readable_texts
from evalbot.review.items import Edits, ReviewItem, SlotKey
from evalbot.review.queues import shuffle_key
from evalbot.review.snapshot import TraceSnapshot
from evalbot.traces.conversation import as_turns
from evalbot.traces.drawn import picked_by_verdict
from evalbot.traces.trace import Fields

_UNIFORM_SHARE = 1 / 3
# Traces move by up to this many places in their list, so that no place in the queue stands for one list.
_JITTER = 3

# By the id of the item.
Marks = dict[str, Fields]
Outcomes = Mapping[SlotKey, Outcome]


class _Shortlist(NamedTuple):
    reason: str
    ids: list[str]


class _Candidate(NamedTuple):
    place: float
    id: str
    reason: str


class _TraceKind(NamedTuple):
    tools: frozenset[str]
    length_class: int
    """Equal for lengths within a factor of two."""


def take_pool(snapshot: TraceSnapshot, size: int | None, seed: int) -> Marks:
    """The part of each mark that no verdict may change. What is left of earlier pools keeps its draws."""
    earlier: Marks = {}
    new = []
    for item in snapshot.items().values():
        if item.is_labelled or not item.slots[0].judge:
            continue
        if "pool" in item.mark:
            earlier[item.id] = item.mark
        # A trace that has some of its labels already owes them to no verdict, and must go on counting.
        elif not item.mark and not any(slot.trace.label for slot in item.main_slots):
            new.append(item.id)
    new.sort(key=lambda id: digest(["pool", seed, id]))
    return _new_marks(snapshot, new[:size]) | earlier


def to_judge(snapshot: TraceSnapshot, pool: Marks) -> list[ReviewItem]:
    """The traces that need a verdict. A uniform draw's place owes nothing to one, so none is paid for."""
    return [item for item in snapshot.items().values() if picked_by_verdict(pool.get(item.id, {}))]


def ranked(snapshot: TraceSnapshot, pool: Marks, outcomes: Outcomes, seed: int) -> Marks:
    """The marks, each with its `rank` in the queue and, unless it is uniform, `why` it stands there."""
    random = Random(seed)
    judged = sorted(to_judge(snapshot, pool), key=lambda item: digest(["order", seed, item.id]))
    reasons = _reasons_in_order(snapshot, judged, outcomes, random)
    uniform = sorted(pool.keys() - reasons, key=lambda id: (shuffle_key(snapshot.item(id)), id))
    # Shuffling whose turn it is mixes the two lists, and keeps the order within each.
    turns = [iter(uniform)] * len(uniform) + [iter(reasons)] * len(reasons)
    random.shuffle(turns)
    marks: Marks = {}
    for rank, ids in enumerate(turns, 1):
        id = next(ids)
        marks[id] = pool[id] | {"rank": rank}
        if id in reasons:
            marks[id]["why"] = reasons[id]
    return marks


def mark_edits(marks: Marks, snapshot: TraceSnapshot) -> Edits:
    edits: Edits = {}
    for id, mark in marks.items():
        for slot in snapshot.item(id).slots:
            edits |= slot.edits({"drawn": mark})
    return edits


def _new_marks(snapshot: TraceSnapshot, shuffled_ids: list[str]) -> Marks:
    uniform = ceil(len(shuffled_ids) * _UNIFORM_SHARE)
    marks: Marks = {id: {"by": "verdict"} for id in shuffled_ids[uniform:]}
    for id in shuffled_ids[:uniform]:
        marks[id] = {"by": "uniform", "weight": round(len(shuffled_ids) / uniform, 4)}
    # Each file has its own pool, since a judge can tell that a pool is finished only if it reads all of it.
    by_files: defaultdict[frozenset[Path], list[str]] = defaultdict(list)
    for id in sorted(shuffled_ids):
        files = frozenset(slot.path for slot in snapshot.item(id).slots)
        by_files[files].append(id)
    for ids in by_files.values():
        pool = {"pool": digest(ids, 8), "of": len(ids)}
        for id in ids:
            marks[id] |= pool
    return marks


def _reasons_in_order(
    snapshot: TraceSnapshot, items: Sequence[ReviewItem], outcomes: Outcomes, random: Random
) -> dict[str, str]:
    """Why each trace is worth a label, best first. Lists take turns, so that no judge drowns the others."""
    candidates = []
    for shortlist in _shortlists(snapshot, items, outcomes):
        for place, id in enumerate(shortlist.ids):
            candidates.append(_Candidate(place + random.random() * _JITTER, id, shortlist.reason))
    reasons: dict[str, str] = {}
    for candidate in sorted(candidates):
        reasons.setdefault(candidate.id, candidate.reason)
    for item in items:
        reasons.setdefault(item.id, "rest")
    return reasons


def _shortlists(snapshot: TraceSnapshot, items: Sequence[ReviewItem], outcomes: Outcomes) -> list[_Shortlist]:
    flagged_by = {}
    for item in items:
        flagged_by[item.id] = [slot.judge for slot in item.slots if is_flagged(outcomes.get(slot.key))]
    most_flagged = sorted(flagged_by, key=lambda id: -len(flagged_by[id]))
    shortlists = []
    for judge in snapshot.scope.judges:
        shortlists.append(_Shortlist("flagged", [id for id in most_flagged if judge in flagged_by[id]]))
    shortlists.append(_Shortlist("split", [item.id for item in items if _is_uncertain(item, outcomes)]))
    shortlists.append(_Shortlist("new kind", _examples_of_new_kinds(snapshot, items)))
    return shortlists


def _is_uncertain(item: ReviewItem, outcomes: Outcomes) -> bool:
    """Whether judges of one label differ, or one judge's repeats do, or it could give no verdict."""
    for slots in item.questions().values():
        answers: set[str] = set()
        for outcome in [outcomes[slot.key] for slot in slots if slot.key in outcomes]:
            if not isinstance(outcome, Verdict):
                return True
            voted_for = [answer for answer, count in (outcome.votes or {}).items() if count]
            answers.add(outcome.verdict)
            if len(voted_for) > 1 or len(answers) > 1:
                return True
    return False


def _examples_of_new_kinds(snapshot: TraceSnapshot, items: Iterable[ReviewItem]) -> list[str]:
    """One trace of each kind that no labelled trace has, the commonest kinds first."""
    labelled_kinds = {_kind(snapshot, item) for item in snapshot.items().values() if item.is_labelled}
    counts: Counter[_TraceKind] = Counter()
    examples = {}
    for item in items:
        kind = _kind(snapshot, item)
        if kind not in labelled_kinds:
            counts[kind] += 1
            examples[kind] = item.id
    return [examples[kind] for kind, _ in counts.most_common()]


def _kind(snapshot: TraceSnapshot, item: ReviewItem) -> _TraceKind:
    content = snapshot.content(item)
    tools: set[str] = set()
    for value in content.values():
        for turn in as_turns(value) or ():
            tools.update(call.name for call in turn.calls)
    length = sum(map(len, readable_texts(content)))
    return _TraceKind(frozenset(tools), length.bit_length())
