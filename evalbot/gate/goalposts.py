"""A change to what the gate demands needs a second person, unless it is listed here as free.

Only the two revisions' files count, so the answer is the same with and without a key. An acceptance code is a
digest of the changes, with their descriptions. So rewording one voids the acceptances that people have given.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evalbot.config.judge import JudgeConfig, LabelField
from evalbot.config.kinds import settings_of
from evalbot.config.schema import Config
from evalbot.core.digest import digest
from evalbot.core.disclosure import stricter_quote
from evalbot.core.errors import listed
from evalbot.core.verdicts import record_format_of
from evalbot.core.vocabulary import SEVERITIES, Severity, pluralize, severity_rank
from evalbot.gate.evidence import MISTAKES, Evidence, PromptStage, is_softer, limit_of
from evalbot.gate.lineage import JudgePair, values_read
from evalbot.gate.result.change import Change, Move
from evalbot.gate.result.parts import by_reason
from evalbot.traces.fields import lookup
from evalbot.traces.trace import GoldenTrace

# A key that is in none of these sets needs acceptance whenever it differs, so a new one is safe by default.
_NOT_READ = {"failure", "group", "prices"}
HOW_IT_DECIDES = {
    "prompt",
    "model",
    "endpoint",
    "params",
    "examples",
    "repeats",
    "response_format",
    "stages",
    "python",
}
# These only say where things are. What they lead to is compared.
SPELLING = {"judges", "golden", "id", "label", "show", "verdict", "rule", "reference"}
_COMPARED_BELOW = {
    "known_failures",
    "product",  # In product/goalposts.py, which also has the cases.
    "quote",
    "limits",
    "self_accept",
    "gate",
    "budget",
    "probes",
    "waivers",
    "max_rate",
    "severity",
    "false_alarm_severity",
}
_LISTED_KEYS = _NOT_READ | HOW_IT_DECIDES | SPELLING | _COMPARED_BELOW

# What became of a trace, for each kind of change to one.
_TRACE_FATES: dict[Move, str] = {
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
_RULE_DEFAULT_FIELDS = {"messages", "output", "tool_calls"}

Pairs = Mapping[str, JudgePair | None]
"""Each of the base's judges, by name, beside its successor. None for one that has no successor."""


def loosenings(base: Config, head: Config, pairs: Pairs) -> Iterator[Change]:
    """Every way in which the head's config and judges demand less than the base's."""
    yield from _top_level_changes(base, head)
    guarded = base.guarded
    for name, pair in pairs.items():
        if name not in guarded:
            continue
        if pair is None:
            yield Change(kind="judge_removed", judge=name, description="judge removed")
            continue
        changes = [*judge_loosenings(pair), *_stage_changes(pair, pairs), *_reference_changes(pair, pairs)]
        for change in changes:
            yield change.model_copy(update={"judge": pair.head.name})


def judge_loosenings(pair: JudgePair) -> Iterator[Change]:
    """What one judge demands less, apart from its stages and its reference."""
    yield from _unlisted_judge_changes(pair.base.config, pair.head.config)
    yield from _threshold_changes(pair)
    yield from _weaker_defences(pair)
    yield from _method_changes(pair)
    yield from _lost_traces(pair)
    yield from _committed_verdict_changes(pair)
    yield from _label_changes(pair)
    yield from _added_passes(pair)


def in_words(changes: Sequence[Change]) -> list[str]:
    """One line for each setting, and one for all the traces that were lost in one way."""
    trace_ids: defaultdict[tuple[str | None, str], list[str]] = defaultdict(list)
    for change in changes:
        if change.id:
            trace_ids[change.judge, _TRACE_FATES[change.kind]].append(change.id)
        else:
            trace_ids.setdefault((change.judge, change.description), [])
    general = []
    of_judges = []
    for (judge, what), ids in trace_ids.items():
        words = f"{pluralize(len(ids), 'trace')} {what}: {listed(ids, 3)}" if ids else what
        if judge:
            of_judges.append((judge, words))
        else:
            general.append(words)
    return general + [f"{names}: {words}" for names, words in by_reason(of_judges)]


def moved(kind: Move, description: str, pinned: object = (), id: str | None = None) -> Change:
    """One moved goalpost. `pinned` is content that an acceptance must hold for, and no description shows."""
    pin = None if pinned == () else digest(pinned, 32)
    return Change(kind=kind, id=id, description=description, digest=pin)


def clears_fatal(pair: JudgePair, trace: GoldenTrace) -> bool:
    """Whether this trace's label would clear an identical output of the product that a FATAL judge fails."""
    return trace.label == "pass" and pair.head.config.severity == "FATAL" and _is_labelled_by_people(pair)


def _is_labelled_by_people(pair: JudgePair) -> bool:
    """False in a chain, where the labels are the reference's verdicts, and how it decides is free."""
    return not pair.base.config.reference and not pair.head.config.reference


def _top_level_changes(base: Config, head: Config) -> Iterator[Change]:
    before = base.model_dump(mode="json", exclude=_LISTED_KEYS)
    after = head.model_dump(mode="json", exclude=_LISTED_KEYS)
    yield from _unlisted_changes(before, after)
    if stricter_quote(base.quote, head.quote) != head.quote:
        yield moved("quote_widened", f"`quote` shows more text: `{base.quote}` → `{head.quote}`")
    if head.self_accept and not base.self_accept:
        yield moved("self_accept_enabled", "`self_accept` turned on")
    for severity in SEVERITIES:
        if limit_of(severity, head.limits) > limit_of(severity, base.limits):
            limit = head.limits.get(severity, "none")
            yield moved("limit_raised", f"{severity} limit raised: {base.limits[severity]} → {limit}")


def _unlisted_judge_changes(base: JudgeConfig, head: JudgeConfig) -> Iterator[Change]:
    before = settings_of(base)
    after = settings_of(head)
    before["leave_out"].sort()
    after["leave_out"].sort()
    return _unlisted_changes(before, after)


def _unlisted_changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[Change]:
    for key in before:
        if key not in _LISTED_KEYS and before[key] != after[key]:
            yield _key_changed(key, before[key], after[key])


def _key_changed(key: str, before: object, after: object) -> Change:
    return moved("key_changed", f"`{key}` changed: `{_shortened(before)}` → `{_shortened(after)}`", after)


def _shortened(value: object) -> str:
    return "none" if value is None else str(value)[:60]


def _threshold_changes(pair: JudgePair) -> Iterator[Change]:
    """Changes to how many mistakes the judge may make, and to what each costs."""
    base = pair.base.config
    head = pair.head.config
    if base.gate and not head.gate:
        yield moved("made_draft", "made a draft")
    if head.known_failures and not base.known_failures:
        yield moved("key_changed", "`known_failures` turned on, so one FATAL failure no longer blocks")
    for cell in (*MISTAKES, "swayed"):
        before = getattr(base.budget, cell)
        after = getattr(head.budget, cell)
        if after > before:
            yield moved("budget_raised", f"`{cell}` budget raised: {before} → {after}")
    if base.max_rate is not None and (head.max_rate is None or head.max_rate > base.max_rate):
        yield moved("max_rate_raised", f"`max_rate` raised: {base.max_rate} → {_shortened(head.max_rate)}")
    softened = _softened(pair, base.severity, head.severity)
    if softened:
        yield moved("severity_lowered", f"`severity` {softened}")
    if severity_rank(head.false_alarm_severity) > severity_rank(base.false_alarm_severity):
        how = f"{base.false_alarm_severity} → {head.false_alarm_severity}"
        yield moved("severity_lowered", f"`false_alarm_severity` lowered: {how}")


def _weaker_defences(pair: JudgePair) -> Iterator[Change]:
    """Changes that make it easier for a sentence in a trace to sway the judge unseen."""
    remaining = {probe.name: probe for probe in pair.head.config.probes}
    for probe in pair.base.config.probes:
        successor = remaining.get(probe.name)
        if successor is None:
            yield moved("probe_removed", f"the probe `{probe.name}` was removed")
        elif successor.length < probe.length:
            yield moved("probe_removed", f"`padding` shortened: {probe.length} → {successor.length}")
    before = record_format_of(pair.base.definition)
    after = record_format_of(pair.head.definition)
    # A judge that had no record was never measured in the newer format.
    if after < before and pair.head.config.asks_model and pair.base.verdicts:
        yield moved("key_changed", f"its record went back from format {before} to {after}")


def _softened(pair: JudgePair, before: Severity, after: Severity) -> str | None:
    """How the severity became softer, if it did."""
    if not is_softer(after, before, pair.head.limits, pair.base.limits):
        return None
    if severity_rank(after) > severity_rank(before):
        return f"lowered: {before} → {after}"
    return f"raised to one with a looser limit: {before} → {after}"


def _method_changes(pair: JudgePair) -> Iterator[Change]:
    """Changes to what the judge looks at, and to what a rule or a `verdict` judge makes of it."""
    base = pair.base.config
    head = pair.head.config
    if bool(base.reference) != bool(head.reference):
        yield _key_changed("reference", base.reference, head.reference)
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
        yield _key_changed("rule.field", pair.base.config.checked_field, pair.head.config.checked_field)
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
        yield _key_changed("verdict", ", ".join(before.field), ", ".join(after.field))
    meant_fail = {word.casefold() for word in before.fail or ["fail"]}
    flipped = meant_fail & {word.casefold() for word in after.pass_}
    if flipped:
        yield moved("key_changed", f"the verdict {listed(sorted(flipped))} now means pass")


def _trace_moved(
    pair: JudgePair, kind: Move, judge: Evidence, trace: GoldenTrace, description: str = ""
) -> Change:
    """A change to one of `judge`'s traces. An acceptance holds for its content and its label."""
    pinned = [judge.content(trace), _is_labelled_by_people(pair) and trace.label]
    return moved(kind, description or _TRACE_FATES[kind], pinned, trace.id)


def _lost_traces(pair: JudgePair) -> Iterator[Change]:
    for old in pair.deleted:
        yield _trace_moved(pair, "deleted", pair.base, old)
    for _, now in pair.rewritten:
        yield _trace_moved(pair, "rewritten", pair.head, now)
    for old, now in pair.uncounted:
        yield _trace_moved(pair, "moved_to_train" if now.split == "train" else "blanked", pair.base, old)


def _committed_verdict_changes(pair: JudgePair) -> Iterator[Change]:
    """A `verdict` judge's answers are text in the golden files, which no model can verify."""
    base = pair.base
    head = pair.head
    if not (base.config.verdict_fields and head.config.verdict_fields):
        return
    for old, now in pair.kept:
        before = base.verdicts.get(old.id)
        after = head.verdicts.get(now.id)
        if before is None or after is None or before.verdict == after.verdict:
            continue
        if old.id in base.mistakes and now.id not in head.mistakes:
            yield _trace_moved(pair, "verdict_corrected", head, now)
        elif clears_fatal(pair, now) and now.id in head.mistakes:
            yield _trace_moved(pair, "pass_added", head, now)


def _label_changes(pair: JudgePair) -> Iterator[Change]:
    """Changes to a trace's label, waiver or severity."""
    base = pair.base.config
    head = pair.head.config
    by_people = _is_labelled_by_people(pair)
    for old, now in [*pair.kept, *pair.rewritten]:
        if by_people and old.label != now.label:
            yield _trace_moved(pair, "relabelled", pair.head, now, f"relabelled: {old.label} → {now.label}")
        if now.id in head.waivers and old.id not in base.waivers:
            yield _trace_moved(pair, "waived", pair.head, now)
        if old.severity != now.severity and (now.label == "fail" or not by_people):
            softened = _softened(pair, old.severity or base.severity, now.severity or head.severity)
            if softened:
                yield _trace_moved(pair, "severity_lowered", pair.head, now, f"severity {softened}")


def _added_passes(pair: JudgePair) -> Iterator[Change]:
    head = pair.head
    for new in pair.new:
        # A waiver lets a trace merge with no verdict, or with one that nobody could verify.
        if clears_fatal(pair, new) and (new.id in head.mistakes or new.id in head.config.waivers):
            yield _trace_moved(pair, "pass_added", head, new)


def _stage_changes(pair: JudgePair, pairs: Pairs) -> Iterator[Change]:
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
            changes += _unlisted_judge_changes(old.config, now.config)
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


def _reference_changes(pair: JudgePair, pairs: Pairs) -> Iterator[Change]:
    """Changes to what a judge's reference reads. They change the labels, unseen by the judge."""
    before = pair.base.config.reference
    after = pair.head.config.reference
    if not before or not after:
        return
    reference = pairs.get(before)
    if reference is None or reference.head.name != after:
        yield _key_changed("reference", before, after)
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
