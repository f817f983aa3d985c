"""The queues that a rater works through. Neither their sizes nor their order give an answer away."""

from collections.abc import Callable

from evalbot.core.digest import digest
from evalbot.core.errors import InputError, suggest
from evalbot.core.vocabulary import severity_rank
from evalbot.review.items import ReviewItem
from evalbot.review.snapshot import TraceSnapshot, product_key
from evalbot.traces.drawn import picked_by_verdict
from evalbot.traces.labels import whole_number

Membership = Callable[[ReviewItem], bool]


def queue(snapshot: TraceSnapshot, name: str, judge: str = "") -> list[ReviewItem]:
    """The traces in the queue of that name, in order. With `judge`, only that judge's labels count."""
    memberships = _memberships(snapshot)
    if name not in memberships:
        raise InputError(f"There is no queue `{name}`.", fix=suggest(name, memberships))
    items = sorted(filter(memberships[name], snapshot.items(judge).values()), key=_usual_order)
    if name == "changed":
        # Shuffled, so that no place tells in which direction the verdict changed.
        items.sort(key=shuffle_key)
    elif name == "unlabelled":
        items.sort(key=lambda item: not snapshot.was_changed_by_edit(item))
    elif name == "product":
        items.sort(key=lambda item: snapshot.offered.ranks[product_key(item.trace)])
    elif name == "drawn":
        items.sort(key=lambda item: (whole_number(item.mark.get("rank")) or 0, shuffle_key(item)))
    elif name == "disagreements":
        items.sort(key=_worst_mistake)
    return items


def queue_sizes(snapshot: TraceSnapshot, judge: str) -> dict[str, int | None]:
    """The size of each queue. That of `raters` is None, or it would tell what the others said of a trace."""
    items = snapshot.items(judge).values()
    sizes: dict[str, int | None] = {}
    for name, is_member in _memberships(snapshot).items():
        if name != "raters":
            sizes[name] = sum(map(is_member, items))
        elif any(slot.other_raters for slot in snapshot.slots.values()):
            sizes[name] = None
    return sizes


def shuffle_key(item: ReviewItem) -> str:
    """Sorts into one fixed random order, in which every queue takes the uniform draws."""
    return digest(item.trace.id)


def _memberships(snapshot: TraceSnapshot) -> dict[str, Membership]:
    offered = snapshot.offered.ranks

    def is_from_product(item: ReviewItem) -> bool:
        return bool(item.mark) and product_key(item.trace) in offered

    def is_unlabelled(item: ReviewItem) -> bool:
        return not item.is_labelled and not is_from_product(item)

    return {
        "changed": lambda item: not item.is_labelled and snapshot.was_changed_by_edit(item),
        "product": lambda item: not item.is_labelled and is_from_product(item),
        "second_look": lambda item: item.needs_second_look,
        "drawn": lambda item: bool(item.mark) and is_unlabelled(item),
        "unlabelled": is_unlabelled,
        "disagreements": lambda item: item.is_disputed,
        "raters": lambda item: item.raters_split,
        "all": lambda item: True,
    }


def _usual_order(item: ReviewItem) -> tuple[bool, str]:
    """File order, then uniform draws, then the rest. Draws are shuffled, as a file may group them."""
    if not item.mark:
        return False, ""
    return picked_by_verdict(item.mark), shuffle_key(item)


def _worst_mistake(item: ReviewItem) -> int:
    return min(severity_rank(slot.mistake_severity) for slot in item.slots if slot.is_disputed)
