"""The changes to `product:` that ask less of the product, and so need a second person."""

from collections.abc import Callable, Iterator

from evalbot.core.errors import listed
from evalbot.core.vocabulary import pluralize
from evalbot.gate.goalposts.changes import moved
from evalbot.gate.result.change import Change
from evalbot.product.version import ProductDefinition


def product_loosenings(
    base: ProductDefinition, head: ProductDefinition | None, is_on_base: Callable[[str], bool]
) -> Iterator[Change]:
    """Each goalpost that the head's product moves. `is_on_base` tells whether the base has a file."""
    if head is None:
        yield moved("key_changed", "`product` removed, so no change to the product is tried")
        return
    yield from _lost_cases(base, head)
    yield from _narrowed_paths(base, head, is_on_base)
    before = base.config
    after = head.config
    if after.command != before.command:
        description = f"`product.command` changed: `{before.command[:60]}` → `{after.command[:60]}`"
        yield moved("key_changed", description, after.command)
    if after.trials < before.trials:
        yield moved("key_changed", f"`product.trials` lowered: {before.trials} → {after.trials}")
    if before.baseline and after.baseline != before.baseline:
        description = f"`product.baseline` moved: `{before.baseline}` → `{after.baseline or 'none'}`"
        yield moved("key_changed", description)


def _lost_cases(base: ProductDefinition, head: ProductDefinition) -> Iterator[Change]:
    now = {case.id: case.key for case in head.cases}
    removed = {case.id: case.key for case in base.cases if case.id not in now}
    reworded = {case.id: now[case.id] for case in base.cases if now.get(case.id, case.key) != case.key}
    if removed:
        description = f"{pluralize(len(removed), 'case')} removed: {listed(sorted(removed), 3)}"
        yield moved("deleted", description, removed)
    if reworded:
        description = f"{pluralize(len(reworded), 'case')} reworded: {listed(sorted(reworded), 3)}"
        yield moved("rewritten", description, reworded)


def _narrowed_paths(
    base: ProductDefinition, head: ProductDefinition, is_on_base: Callable[[str], bool]
) -> Iterator[Change]:
    if not head.paths.covers(base.paths):
        description = f"`product.paths` narrowed: {_patterns(base)} → {_patterns(head)}"
        yield moved("key_changed", description, [head.folder, head.config.paths])
    # Naming one of the product's files as a rubric, say, takes it out of the product too.
    taken_out = sorted(filter(is_on_base, base.paths.select(head.paths.own_files)))
    if taken_out:
        description = f"{listed(taken_out, 3)} no longer part of the product, since the config names it"
        yield moved("key_changed", description, taken_out)


def _patterns(product: ProductDefinition) -> str:
    return listed(product.config.paths, 6) or "every file"
