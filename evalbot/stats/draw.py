"""A seeded random sample that stays put."""

from collections.abc import Iterable

from evalbot.core.digest import digest


def draw(ids: Iterable[str], size: int | None, seed: int) -> set[str]:
    """A random sample of `size` ids, or all of them for None.

    The order of the ids changes nothing. A larger sample holds the smaller, so answers are reused.
    """
    if size is None:
        return set(ids)
    shuffled = sorted(ids, key=lambda id: digest([seed, id]))
    return set(shuffled[:size])
