"""The goalposts in what a judge reads, and in what a rule or a `verdict` judge makes of that."""

from collections.abc import Iterator

from evalbot.config.judge import LabelField
from evalbot.core.errors import listed
from evalbot.gate.goalposts.changes import key_changed, moved
from evalbot.gate.lineage import JudgePair
from evalbot.gate.result.change import Change
from evalbot.traces.fields import lookup

_RULE_DEFAULT_FIELDS = {"messages", "output", "tool_calls"}


def method_changes(pair: JudgePair) -> Iterator[Change]:
    """Changes to what the judge looks at, and to what a rule or a `verdict` judge makes of it."""
    base = pair.base.config
    head = pair.head.config
    if bool(base.reference) != bool(head.reference):
        yield key_changed("reference", base.reference, head.reference)
    if base.kind != head.kind and not (base.asks_model and head.asks_model):
        # The bot runs no Python code, and must reach the same acceptance code as the check.
        method = {part: value for part, value in pair.head.definition.items() if part != "python"}
        yield moved("kind_changed", f"kind changed: `{base.kind}` → `{head.kind}`", method)
        return
    if pair.head.rubrics or base.show or head.show:
        yield from _shown_field_changes(pair)
    if pair.base.checks:
        yield from _rule_changes(pair)
    if base.verdict_words and head.verdict_words:
        yield from _verdict_field_changes(pair, base.verdict_words, head.verdict_words)


def _shown_field_changes(pair: JudgePair) -> Iterator[Change]:
    parts = []
    if pair.hidden:
        parts.append(f"no longer sees {listed(sorted(pair.hidden))}")
    if pair.revealed:
        parts.append(f"now sees {listed(sorted(pair.revealed))}")
    if parts:
        yield moved("fields_changed", " and ".join(parts))


def _rule_changes(pair: JudgePair) -> Iterator[Change]:
    if not _checks_the_same_fields(pair):
        yield key_changed("rule.field", pair.base.config.checked_field, pair.head.config.checked_field)
    lost_checks = pair.checks_before - pair.head.checks
    for key in sorted({key for key, _ in lost_checks}):
        remaining = sorted(check for check in pair.head.checks if check[0] == key)
        yield moved("rule_edited", f"a `{key}` check was edited or removed", remaining)


def _checks_the_same_fields(pair: JudgePair) -> bool:
    """Whether the rule's `field` is unchanged, or only follows a field that was renamed."""
    before = pair.base.config.checked_field
    after = pair.head.config.checked_field
    if before == after:
        return True
    checked_before = {before} if before else _RULE_DEFAULT_FIELDS & pair.seen
    checked_now = {after} if after else _RULE_DEFAULT_FIELDS
    new_names = {pair.renamed.get(field) for field in checked_before}
    return bool(new_names) and new_names <= checked_now


def _verdict_field_changes(pair: JudgePair, before: LabelField, after: LabelField) -> Iterator[Change]:
    dropped = set(before.field) - set(after.field)
    is_gone = all(lookup(trace.fields, field) is None for field in dropped for trace in pair.head.traces)
    # It is a new name only where the old column is gone, and its values could be compared.
    is_renamed = is_gone and bool(pair.base.verdicts)
    if len(before.field) != len(after.field) or (dropped and not is_renamed):
        yield key_changed("verdict", ", ".join(before.field), ", ".join(after.field))
    meant_fail = {word.casefold() for word in before.fail or ["fail"]}
    flipped = meant_fail & {word.casefold() for word in after.pass_}
    if flipped:
        yield moved("key_changed", f"the verdict {listed(sorted(flipped))} now means pass")
