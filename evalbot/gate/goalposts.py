"""A change to what the gate demands needs a second person, unless it is listed here as free.

Only the two revisions' files count, so the answer is the same with and without a key.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from evalbot.config.schema import Config
from evalbot.config.values import ConfigSection
from evalbot.core.digest import digest
from evalbot.core.errors import listed
from evalbot.core.vocabulary import SEVERITIES, Severity, pluralize, severity_rank
from evalbot.gate.evidence import MISTAKES, Evidence, is_softer, limit_of
from evalbot.gate.lineage import JudgePair, succession, values_read
from evalbot.gate.result.change import Change, Move
from evalbot.gate.result.parts import by_reason
from evalbot.traces.fields import lookup
from evalbot.traces.trace import GoldenTrace

# A key that is in none of these sets needs acceptance whenever it differs, so a new one is safe by default.
_NOT_READ = {"failure", "group", "prices", "quote"}
HOW_IT_DECIDES = {
    *("prompt", "model", "endpoint", "params", "examples", "repeats", "response_format", "stages", "python"),
}
# These only say where things are. What they lead to is compared.
SPELLING = {"judges", "golden", "id", "label", "show", "verdict", "rule", "reference"}
_COMPARED_BELOW = {
    "product",  # In product/goalposts.py, which also has the cases.
    *("limits", "self_accept", "gate", "budget", "waivers", "max_rate", "severity", "false_alarm_severity"),
}

_GROUPS: dict[Move, str] = {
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


def pair_judges(
    base: Mapping[str, Evidence], head: Mapping[str, Evidence], before: Config, after: Config
) -> dict[str, JudgePair]:
    """By the base's name. A judge that demands all that another did may take its place under any name."""
    pairs: dict[str, JudgePair] = {}
    free = dict(head)

    def take(candidates: list[JudgePair]) -> None:
        """The first whose two judges are not paired yet."""
        for pair in candidates:
            if pair.base.name not in pairs and pair.head.name in free:
                del free[pair.head.name]
                pairs[pair.base.name] = pair

    def whole(candidates: list[JudgePair]) -> list[JudgePair]:
        return [pair for pair in candidates if not any(_changes_to(pair))]

    guarded, guarded_now = before.guarded, after.guarded
    namesakes = [succession(base[name], head[name]) for name in base if name in head]
    take(whole([pair for pair in namesakes if pair.base.name in guarded]))
    unpaired = [base[name] for name in base if name in guarded and name not in pairs]
    others = [[succession(old, free[name]) for name in free if name in guarded_now] for old in unpaired]
    for candidates in others:
        take(sorted(whole(candidates), key=lambda c: (c.base.definition != c.head.definition, len(c.new))))
    take(namesakes)
    for candidates in others:
        related = (pair for pair in candidates if pair.kept and pair.head.name not in base)
        take(sorted(related, key=lambda pair: -len(pair.kept)))
    return pairs


def loosenings(base: Config, head: Config, pairs: Mapping[str, JudgePair | None]) -> Iterator[Change]:
    """`pairs` has None for each of the base's judges that has no successor."""
    yield from _top_level_changes(base, head)
    guarded = base.guarded
    for name, pair in pairs.items():
        if name in guarded and not pair:
            yield Change(kind="judge_removed", judge=name, description="judge removed")
        elif name in guarded and pair:
            found = *_changes_to(pair), *_stage_changes(pair, pairs), *_reference_changes(pair, pairs)
            yield from (change.model_copy(update={"judge": pair.head.name}) for change in found)


def in_words(changes: Sequence[Change]) -> list[str]:
    """One line for each setting, and one for all the traces that were lost in one way."""
    ids = defaultdict(list)
    for change in changes:
        what = _GROUPS[change.kind] if change.id else change.description
        ids[change.judge or "", what].append(change.id or "")
    said = [
        (judge, f"{pluralize(len(own), 'trace')} {what}: {listed(own, 3)}" if own[0] else what)
        for (judge, what), own in ids.items()
    ]
    of_judges = by_reason((judge, what) for judge, what in said if judge)
    return [what for judge, what in said if not judge] + [f"{names}: {what}" for names, what in of_judges]


def moved(kind: Move, description: str, pinned: object = (), id: str | None = None) -> Change:
    """`pinned` is content that an acceptance must hold for, and that the description cannot."""
    pin = None if pinned == () else digest(pinned, 32)
    return Change(kind=kind, id=id, description=description, digest=pin)


def _top_level_changes(base: Config, head: Config) -> Iterator[Change]:
    yield from _unlisted_changes(base, head)
    if head.self_accept and not base.self_accept:
        yield moved("self_accept_enabled", "`self_accept` turned on")
    for severity in SEVERITIES:
        if limit_of(severity, head.limits) > limit_of(severity, base.limits):
            after = head.limits.get(severity, "none")
            yield moved("limit_raised", f"{severity} limit raised: {base.limits[severity]} → {after}")


def _unlisted_changes(base: ConfigSection, head: ConfigSection) -> Iterator[Change]:
    listed_keys = _NOT_READ | HOW_IT_DECIDES | SPELLING | _COMPARED_BELOW
    before, after = (config.model_dump(mode="json", exclude=listed_keys) for config in (base, head))
    for keys in (before, after):
        keys.get("leave_out", []).sort()
    yield from (_key_changed(key, before[key], after[key]) for key in before if before[key] != after[key])


def _key_changed(key: str, before: object, after: object) -> Change:
    old, new = ("none" if value is None else str(value)[:60] for value in (before, after))
    return moved("key_changed", f"`{key}` changed: `{old}` → `{new}`", after)


def _changes_to(pair: JudgePair) -> Iterator[Change]:
    base, head = pair.base.config, pair.head.config
    yield from _unlisted_changes(base, head)
    if base.gate and not head.gate:
        yield moved("made_draft", "made a draft")
    for key in MISTAKES:
        if (before := getattr(base.budget, key)) < (after := getattr(head.budget, key)):
            yield moved("budget_raised", f"`{key}` budget raised: {before} → {after}")
    if base.max_rate is not None and (head.max_rate is None or head.max_rate > base.max_rate):
        after = "none" if head.max_rate is None else head.max_rate
        yield moved("max_rate_raised", f"`max_rate` raised: {base.max_rate} → {after}")
    if how := _softened(pair, base.severity, head.severity):
        yield moved("severity_lowered", f"`severity` {how}")
    if severity_rank(after := head.false_alarm_severity) > severity_rank(before := base.false_alarm_severity):
        yield moved("severity_lowered", f"`false_alarm_severity` lowered: {before} → {after}")
    if bool(base.reference) != bool(head.reference):
        yield _key_changed("reference", base.reference, head.reference)
    if base.kind == head.kind or {base.kind, head.kind} == {"prompt", "stages"}:
        yield from _reading_changes(pair)
    else:
        # The bot runs no Python code, and must reach the same code as the check.
        method = {part: value for part, value in pair.head.definition.items() if part != "python"}
        yield moved("kind_changed", f"kind changed: `{base.kind}` → `{head.kind}`", method)
    yield from _trace_changes(pair)


def _reading_changes(pair: JudgePair) -> Iterator[Change]:
    """What the judge looks at, and what a rule or a `verdict` judge makes of it."""
    base, head = pair.base.config, pair.head.config
    if (pair.head.rubrics or base.show or head.show) and (pair.hidden or pair.revealed):
        parts = (("no longer sees", pair.hidden), ("now sees", pair.revealed))
        words = (f"{how} {listed(sorted(fields))}" for how, fields in parts if fields)
        yield moved("fields_changed", " and ".join(words))
    if base.rule and head.rule:
        if not _checks_the_same_field(base.rule.field, head.rule.field, pair):
            yield _key_changed("rule.field", base.rule.field, head.rule.field)
        for key in sorted({key for key, _ in pair.checks_before - pair.head.checks}):
            remaining = sorted(check for check in pair.head.checks if check[0] == key)
            yield moved("rule_edited", f"a `{key}` check was edited or removed", remaining)
    if (before := base.verdict) and (after := head.verdict):
        dropped = set(before.field) - set(after.field)
        # It is a new name only where the old column is gone, and its values could be compared.
        is_gone = all(lookup(t.fields, field) is None for field in dropped for t in pair.head.traces)
        if len(before.field) != len(after.field) or (dropped and not (is_gone and pair.base.verdicts)):
            yield _key_changed("verdict", ", ".join(before.field), ", ".join(after.field))
        failing = {word.casefold() for word in before.fail or ["fail"]}
        if flipped := sorted(failing & {word.casefold() for word in after.pass_}):
            yield moved("key_changed", f"the verdict {listed(flipped)} now means pass")


def _checks_the_same_field(before: str | None, after: str | None, pair: JudgePair) -> bool:
    defaults = {"messages", "output", "tool_calls"}
    now = {pair.renamed.get(field) for field in ({before} if before else defaults & pair.seen)}
    return before == after or (bool(now) and now <= ({after} if after else defaults))


def _trace_changes(pair: JudgePair) -> Iterator[Change]:
    base, head = pair.base, pair.head
    # In a chain the labels are the reference's verdicts, and how it decides is free.
    by_people = not base.config.reference and not head.config.reference

    def change(kind: Move, evidence: Evidence, trace: GoldenTrace, description: str = "") -> Change:
        pinned = [evidence.content(trace), by_people and trace.label]
        return moved(kind, description or _GROUPS[kind], pinned, trace.id)

    yield from (change("deleted", base, old) for old in pair.deleted)
    yield from (change("rewritten", head, now) for _, now in pair.rewritten)
    for old, now in pair.uncounted:
        yield change("moved_to_train" if now.split == "train" else "blanked", base, old)
    for old, now in pair.kept if base.config.verdict and head.config.verdict else ():
        was, verdict = base.verdicts.get(old.id), head.verdicts.get(now.id)
        if was and verdict and was.verdict != verdict.verdict:
            if old.id in base.mistakes and now.id not in head.mistakes:
                yield change("verdict_corrected", head, now)
            elif clears_fatal(pair, now) and now.id in head.mistakes:
                yield change("pass_added", head, now)
    for old, now in [*pair.kept, *pair.rewritten]:
        if by_people and old.label != now.label:
            yield change("relabelled", head, now, f"relabelled: {old.label} → {now.label}")
        if now.id in head.config.waivers and old.id not in base.config.waivers:
            yield change("waived", head, now)
        if old.severity != now.severity and (now.label == "fail" or not by_people):
            before, after = old.severity or base.config.severity, now.severity or head.config.severity
            if how := _softened(pair, before, after):
                yield change("severity_lowered", head, now, f"severity {how}")
    for new in pair.new:
        # A waiver lets a trace merge with no verdict, or with one that nobody could verify.
        if clears_fatal(pair, new) and (new.id in head.mistakes or new.id in head.config.waivers):
            yield change("pass_added", head, new)


def clears_fatal(pair: JudgePair, trace: GoldenTrace) -> bool:
    """A person's pass clears a product's output from the moment that a FATAL judge fails it."""
    base, head = pair.base.config, pair.head.config
    return trace.label == "pass" and head.severity == "FATAL" and not base.reference and not head.reference


def _stage_changes(pair: JudgePair, pairs: Mapping[str, JudgePair | None]) -> Iterator[Change]:
    """A new stage is held against the one whose place it takes, so that a copy sheds no goalpost."""
    before = pair.base.stages
    for place, now in enumerate(pair.head.stages if before and pair.head.config.stages else ()):
        old = next((stage for stage in before if stage.name == now.name), before[: place + 1][-1])
        found = list(_unlisted_changes(old.config, now.config))
        seen = {pair.renamed.get(field, field) for field in pair.seen.intersection(old.shown)}
        # A stage with golden traces is compared as any judge is, but those may lack a field of the cascade's.
        if (own := pairs.get(old.name)) and own.head.name == now.name:
            found, seen = [], seen - own.hidden
        if hidden := seen - pair.hidden - set(now.shown):
            found.append(moved("fields_changed", f"no longer sees {listed(sorted(hidden))}"))
        for change in found:
            yield change.model_copy(update={"description": f"its stage `{now.name}`: {change.description}"})


def _reference_changes(pair: JudgePair, pairs: Mapping[str, JudgePair | None]) -> Iterator[Change]:
    """In a chain, whoever edits what the reference reads edits the label, though the judge may not see it."""
    if not ((before := pair.base.config.reference) and (after := pair.head.config.reference)):
        return
    if not (reference := pairs.get(before)) or reference.head.name != after:
        yield _key_changed("reference", before, after)
        return
    for old, now in pair.kept:
        if reference.base.config.verdict:
            if old.label and now.label and old.label != now.label:
                description = f"relabelled: {old.label} → {now.label}"
                yield moved("relabelled", description, pair.head.content(now), now.id)
        elif old.fields != now.fields:
            read = values_read(reference.head, now)
            if values_read(reference.base, old) != read:
                yield moved("rewritten", "rewritten", read, now.id)


def _softened(pair: JudgePair, before: Severity, after: Severity) -> str | None:
    """How the severity became softer, if it did."""
    how = "lowered" if severity_rank(after) > severity_rank(before) else "raised to one with a looser limit"
    softer = is_softer(after, before, pair.head.limits, pair.base.limits)
    return f"{how}: {before} → {after}" if softer else None
