"""The goalposts in the judges that another one relies on: a cascade's stages, and a reference."""

from collections.abc import Iterator, Sequence

from evalbot.core.errors import listed
from evalbot.gate.evidence import PromptStage
from evalbot.gate.goalposts.changes import Pairs, key_changed, moved
from evalbot.gate.goalposts.settings import unlisted_judge_changes
from evalbot.gate.lineage import JudgePair, values_read
from evalbot.gate.result.change import Change


def stage_changes(pair: JudgePair, pairs: Pairs) -> Iterator[Change]:
    """What a cascade's stages demand less than those before them."""
    if not pair.base.stages or not pair.head.config.cascade_stages:
        return
    for place, now in enumerate(pair.head.stages):
        old = _predecessor(now, place, pair.base.stages)
        seen = {pair.renamed.get(field, field) for field in pair.seen.intersection(old.shown)}
        own_pair = pairs.get(old.name)
        changes: list[Change] = []
        if own_pair and own_pair.head.name == now.name:
            # A stage with golden traces is compared as any judge is, but they may lack a cascade's field.
            seen -= own_pair.hidden
        else:
            changes += unlisted_judge_changes(old.config, now.config)
        hidden = seen - pair.hidden - set(now.shown)
        if hidden:
            changes.append(moved("fields_changed", f"no longer sees {listed(sorted(hidden))}"))
        for change in changes:
            yield change.model_copy(update={"description": f"its stage `{now.name}`: {change.description}"})


def _predecessor(stage: PromptStage, place: int, before: Sequence[PromptStage]) -> PromptStage:
    """The base's stage of that name, or else the one whose place it takes, so a copy sheds no goalpost."""
    for old in before:
        if old.name == stage.name:
            return old
    return before[min(place, len(before) - 1)]


def reference_changes(pair: JudgePair, pairs: Pairs) -> Iterator[Change]:
    """Changes to what a judge's reference reads. They change the labels, unseen by the judge."""
    before = pair.base.config.reference
    after = pair.head.config.reference
    if not before or not after:
        return
    reference = pairs.get(before)
    if reference is None or reference.head.name != after:
        yield key_changed("reference", before, after)
        return
    for old, now in pair.kept:
        if reference.base.config.verdict_fields:
            if old.label and now.label and old.label != now.label:
                description = f"relabelled: {old.label} → {now.label}"
                yield moved("relabelled", description, pair.head.content(now), now.id)
        elif old.fields != now.fields:
            read = values_read(reference.head, now)
            if values_read(reference.base, old) != read:
                yield moved("rewritten", "rewritten", read, now.id)
