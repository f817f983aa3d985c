"""`evalbot draw`: orders the unlabelled traces so that those most worth a label come first.

Each gets a `drawn` mark. A third of the pool is drawn uniformly before any verdict is looked at, and only
that third measures a judge's error rates. The rest follow the verdicts, and the two are shuffled together.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from math import ceil
from pathlib import Path
from random import Random

from evalbot.core.digest import digest
from evalbot.core.verdicts import Outcome, Verdict, is_flagged
from evalbot.review.layout import texts
from evalbot.review.overview import shuffled
from evalbot.review.snapshot import Reading, SlotKey, TraceSnapshot
from evalbot.traces.conversation import as_turns
from evalbot.traces.drawn import picked_by_verdict
from evalbot.traces.trace import Fields

_UNIFORM_SHARE = 1 / 3
# Traces move by up to this many places in their list, so that no place in the queue stands for one list.
_JITTER = 3

# By the id of the reading.
Marks = dict[str, Fields]


def take_pool(snapshot: TraceSnapshot, size: int | None, seed: int) -> Marks:
    """The part of each mark that no verdict may change. What is left of earlier pools keeps its draws."""
    waiting = [r for r in snapshot.readings().values() if r.slots[0].judge and not r.is_labelled]
    earlier = {r.id: r.mark for r in waiting if "pool" in r.mark}
    # A trace that has some of its labels already owes them to no verdict, and must go on counting.
    new = [r.id for r in waiting if not r.mark and not any(s.trace.label for s in r.slots if s.judge)]
    new = sorted(new, key=lambda id: digest(["pool", seed, id]))[:size]
    uniform = ceil(len(new) * _UNIFORM_SHARE)
    marks: Marks = {id: {"by": "verdict"} for id in new[uniform:]}
    marks |= {id: {"by": "uniform", "weight": round(len(new) / uniform, 4)} for id in new[:uniform]}
    # Each file has its own pool, since a judge can tell that a pool is finished only if it reads all of it.
    by_files: defaultdict[frozenset[Path], list[str]] = defaultdict(list)
    for id in sorted(new):
        by_files[frozenset(slot.path for slot in snapshot.reading(id).slots)].append(id)
    for ids in by_files.values():
        pool = {"pool": digest(ids, 8), "of": len(ids)}
        marks |= {id: marks[id] | pool for id in ids}
    return marks | earlier


def to_judge(snapshot: TraceSnapshot, pool: Marks) -> list[Reading]:
    """A uniform draw's place owes nothing to a verdict, so none is paid for."""
    return [reading for id, reading in snapshot.readings().items() if picked_by_verdict(pool.get(id, {}))]


def ranked(snapshot: TraceSnapshot, pool: Marks, outcomes: Mapping[SlotKey, Outcome], seed: int) -> Marks:
    """The marks, each with its `rank` in the queue and, unless it is uniform, `why` it stands there."""
    random = Random(seed)
    picked = sorted(to_judge(snapshot, pool), key=lambda reading: digest(["order", seed, reading.id]))
    reasons = _by_worth(snapshot, picked, outcomes, random)
    uniform = sorted(pool.keys() - reasons, key=lambda id: (shuffled(snapshot.reading(id)), id))
    turns = [iter(uniform)] * len(uniform) + [iter(reasons)] * len(reasons)
    random.shuffle(turns)
    return {
        id: pool[id] | {"rank": rank} | ({"why": reasons[id]} if id in reasons else {})
        for rank, id in enumerate(map(next, turns), 1)
    }


def _by_worth(
    snapshot: TraceSnapshot, readings: Sequence[Reading], outcomes: Mapping[SlotKey, Outcome], random: Random
) -> dict[str, str]:
    """Ids in order, each with its reason. Lists take turns, so that a judge that flags much drowns none."""
    flags = {r.id: [s.judge for s in r.slots if is_flagged(outcomes.get(s.key))] for r in readings}
    most_flagged = sorted(flags, key=lambda id: -len(flags[id]))
    lists = [
        *(("flagged", [id for id in most_flagged if s.name in flags[id]]) for s in snapshot.scope.subjects),
        ("split", [reading.id for reading in readings if _is_split(reading, outcomes)]),
        ("new kind", _new_kinds(snapshot, readings)),
    ]
    places = [(at + random.random() * _JITTER, id, why) for why, ids in lists for at, id in enumerate(ids)]
    reasons: dict[str, str] = {}
    for _, id, why in sorted(places):
        reasons.setdefault(id, why)
    return reasons | {reading.id: "rest" for reading in readings if reading.id not in reasons}


def _is_split(reading: Reading, outcomes: Mapping[SlotKey, Outcome]) -> bool:
    """Judges of one label differ, or one judge's repeats do, or it could give no verdict."""
    for slots in reading.questions().values():
        answers: set[str] = set()
        for outcome in (outcomes[slot.key] for slot in slots if slot.key in outcomes):
            if not isinstance(outcome, Verdict) or sum(map(bool, (outcome.votes or {}).values())) > 1:
                return True
            answers.add(outcome.verdict)
        if len(answers) > 1:
            return True
    return False


def _new_kinds(snapshot: TraceSnapshot, readings: Iterable[Reading]) -> list[str]:
    """One trace of each kind that no labelled trace has, the commonest kinds first."""
    seen = {_kind(snapshot, reading) for reading in snapshot.readings().values() if reading.is_labelled}
    kinds = {reading.id: kind for reading in readings if (kind := _kind(snapshot, reading)) not in seen}
    examples = {kind: id for id, kind in kinds.items()}
    return [examples[kind] for kind, _ in Counter(kinds.values()).most_common()]


def _kind(snapshot: TraceSnapshot, reading: Reading) -> Hashable:
    """The tools that it calls, and its length to within a factor of two."""
    content = snapshot.content(reading)
    turns = (turn for value in content.values() for turn in as_turns(value) or ())
    length = sum(map(len, texts(content)))
    return frozenset(call.name for turn in turns for call in turn.calls), length.bit_length()
