"""A change to what the gate demands needs a second person, unless it is listed here as free.

Only the two revisions' files count, so the answer is the same with and without a key.
"""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from evalbot.config.judge import JudgeConfig
from evalbot.config.schema import Config
from evalbot.config.values import ConfigSection
from evalbot.core.digest import digest
from evalbot.core.errors import listed
from evalbot.core.vocabulary import SEVERITIES, Severity, counted
from evalbot.gate.evidence import Evidence
from evalbot.gate.lineage import Lineage, trace_lineage, values_read
from evalbot.gate.result.goalposts import Change, Move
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

Limits = Mapping[Severity, int]


@dataclass(frozen=True)
class Succession:
    """One judge on the base and on the head."""

    base: Evidence
    head: Evidence
    lineage: Lineage

    @classmethod
    def of(cls, base: Evidence, head: Evidence) -> "Succession":
        return cls(base, head, trace_lineage(base, head))

    @cached_property
    def checks_before(self) -> frozenset[tuple[str, str]]:
        """The base's checks, with the head's names for the fields that they compare with."""

        def renamed(key: str, text: str) -> str:
            value, names = json.loads(text), self.lineage.renamed
            if key == "expected_calls":
                return json.dumps(names.get(value, value))
            if key == "arguments" and isinstance(value[-1], str):
                return json.dumps([*value[:-1], names.get(value[-1], value[-1])])
            return text

        return frozenset((key, renamed(key, text)) for key, text in self.base.checks)


@dataclass(frozen=True)
class Revision:
    config: Config
    judges: Mapping[str, Evidence]

    @cached_property
    def guarded(self) -> list[str]:
        guarded = self.config.guarded
        return [name for name in self.judges if name in guarded]


def pair_judges(base: Revision, head: Revision) -> dict[str, Succession]:
    """By the base's name. A judge that demands all that another did may take its place under any name."""
    pairs: dict[str, Succession] = {}
    free = dict(head.judges)

    def succession(name: str, successor: str) -> Succession:
        return Succession.of(base.judges[name], head.judges[successor])

    def pair(name: str, chosen: Succession | None) -> None:
        if chosen and name not in pairs and chosen.head.name in free:
            pairs[name] = chosen
            del free[chosen.head.name]

    def is_whole(candidate: Succession) -> bool:
        return not any(_changes_to(candidate, base.config.limits, head.config.limits))

    namesakes = {name: succession(name, name) for name in base.judges if name in free}
    for name in base.guarded:
        if name in namesakes and is_whole(namesakes[name]):
            pair(name, namesakes[name])
    others = {
        name: [succession(name, other) for other in free if other in head.guarded]
        for name in base.guarded
        if name not in pairs
    }
    for name, candidates in others.items():
        whole = (c for c in candidates if c.head.name in free and is_whole(c))
        pair(
            name,
            max(
                whole,
                key=lambda c: (c.base.definition == c.head.definition, -len(c.lineage.new)),
                default=None,
            ),
        )
    for name, namesake in namesakes.items():
        pair(name, namesake)
    for name, candidates in others.items():
        related = (
            c for c in candidates if c.head.name in free and c.head.name not in base.judges and c.lineage.kept
        )
        pair(name, max(related, key=lambda c: len(c.lineage.kept), default=None))
    return pairs


def loosenings(base: Revision, head: Config, pairs: Mapping[str, Succession]) -> list[Change]:
    changes = list(_top_level_changes(base.config, head))
    successors = {name: pair.head.name for name, pair in pairs.items()}
    for name in base.guarded:
        if name not in pairs:
            changes.append(Change(kind="judge_removed", judge=name, description="judge removed"))
            continue
        pair = pairs[name]
        found = list(_changes_to(pair, base.config.limits, head.limits))
        found += _stage_changes(pair, base.config, head, successors)
        before, after = pair.base.config.reference, pair.head.config.reference
        if before and after and successors.get(before) != after:
            found.append(_key_changed("reference", before, after))
        elif before and after:
            found += _reference_input_changes(pair, pairs[before])
        changes += [change.model_copy(update={"judge": pair.head.name}) for change in found]
    return changes


def in_words(changes: Sequence[Change]) -> list[str]:
    """One line for each setting, and one for all the traces that a judge lost in one way."""
    groups = defaultdict(list)
    for change in changes:
        groups[change.judge, change.description if change.id is None else change.kind].append(change)
    lines = []
    for first, *rest in groups.values():
        what = first.description
        if first.id is not None:
            ids = [change.id or "" for change in (first, *rest)]
            what = f"{counted(len(ids), 'trace')} {_GROUPS[first.kind]}: {listed(ids, 3)}"
        lines.append(f"`{first.judge}`: {what}" if first.judge else what)
    return lines


def is_softer(after: Severity, before: Severity, limits_after: Limits, limits_before: Limits) -> bool:
    """A graver severity is softer too, where the product may have more failures of it."""
    if after == before:
        return False
    return _is_lower(after, before) or _limit(after, limits_after) > _limit(before, limits_before)


def _top_level_changes(base: Config, head: Config) -> Iterator[Change]:
    yield from _unlisted_changes(base, head)
    if head.self_accept and not base.self_accept:
        yield Change(kind="self_accept_enabled", description="`self_accept` turned on")
    for severity in SEVERITIES:
        if _limit(severity, head.limits) > _limit(severity, base.limits):
            after = head.limits.get(severity, "none")
            yield Change(
                kind="limit_raised", description=f"{severity} limit raised: {base.limits[severity]} → {after}"
            )


def _unlisted_changes(base: ConfigSection, head: ConfigSection) -> Iterator[Change]:
    listed_keys = _NOT_READ | HOW_IT_DECIDES | SPELLING | _COMPARED_BELOW
    before, after = (config.model_dump(mode="json", exclude=listed_keys) for config in (base, head))
    for keys in (before, after):
        keys.get("leave_out", []).sort()
    yield from (_key_changed(key, before[key], after[key]) for key in before if before[key] != after[key])


def _stage_changes(
    pair: Succession, base: Config, head: Config, successors: Mapping[str, str]
) -> Iterator[Change]:
    """A new stage is held against the one whose place it takes, so that a copy sheds no goalpost."""
    before = [stage.judge for stage in pair.base.config.stages or ()] or [pair.base.name]
    for place, name in enumerate(stage.judge for stage in pair.head.config.stages or ()):
        old = name if name in before else before[min(place, len(before) - 1)]
        # A stage with golden traces is compared as any judge is.
        if successors.get(old) != name:
            for change in _unlisted_changes(base.judges[old], head.judges[name]):
                yield change.model_copy(
                    update={"description": f"in the stage `{name}`, {change.description}"}
                )


def _key_changed(key: str, before: object, after: object) -> Change:
    old, new = ("none" if value is None else str(value)[:60] for value in (before, after))
    return Change(
        kind="key_changed", description=f"`{key}` changed: `{old}` → `{new}`", digest=digest(after, 32)
    )


def _changes_to(pair: Succession, limits_before: Limits, limits_after: Limits) -> Iterator[Change]:
    base, head = pair.base.config, pair.head.config
    yield from _unlisted_changes(base, head)
    yield from _policy_changes(base, head, limits_before, limits_after)
    if bool(base.reference) != bool(head.reference):
        yield _key_changed("reference", base.reference, head.reference)
    if base.kind == head.kind or {base.kind, head.kind} == {"prompt", "stages"}:
        yield from _reading_changes(pair)
    else:
        description = f"kind changed: `{base.kind}` → `{head.kind}`"
        # The bot runs no Python code, and must reach the same code as the check.
        method = {part: value for part, value in pair.head.definition.items() if part != "python"}
        yield Change(kind="kind_changed", description=description, digest=digest(method, 32))
    yield from _trace_changes(pair, limits_before, limits_after)


def _policy_changes(
    base: JudgeConfig, head: JudgeConfig, limits_before: Limits, limits_after: Limits
) -> Iterator[Change]:
    if base.gate and not head.gate:
        yield Change(kind="made_draft", description="made a draft")
    for key in ("missed", "false_alarms"):
        if (before := getattr(base.budget, key)) < (after := getattr(head.budget, key)):
            yield Change(kind="budget_raised", description=f"`{key}` budget raised: {before} → {after}")
    if base.max_rate is not None and (head.max_rate is None or head.max_rate > base.max_rate):
        after = "none" if head.max_rate is None else head.max_rate
        yield Change(kind="max_rate_raised", description=f"`max_rate` raised: {base.max_rate} → {after}")
    if is_softer(head.severity, base.severity, limits_after, limits_before):
        yield Change(
            kind="severity_lowered", description=f"`severity` {_softened(base.severity, head.severity)}"
        )
    if _is_lower(after := head.false_alarm_severity, before := base.false_alarm_severity):
        yield Change(
            kind="severity_lowered", description=f"`false_alarm_severity` {_softened(before, after)}"
        )


def _reading_changes(pair: Succession) -> Iterator[Change]:
    """What the judge looks at, and what a rule or a `verdict` judge makes of it."""
    base, head, lineage = pair.base.config, pair.head.config, pair.lineage
    if (pair.head.rubrics or base.show or head.show) and (lineage.hidden or lineage.revealed):
        parts = (("no longer sees", lineage.hidden), ("now sees", lineage.revealed))
        description = " and ".join(f"{what} {listed(sorted(fields))}" for what, fields in parts if fields)
        yield Change(kind="fields_changed", description=description)
    if base.rule and head.rule:
        if not _checks_the_same_field(base.rule.field, head.rule.field, lineage):
            yield _key_changed("rule.field", base.rule.field, head.rule.field)
        for key in sorted({key for key, _ in pair.checks_before - pair.head.checks}):
            remaining = digest(sorted(check for check in pair.head.checks if check[0] == key), 32)
            yield Change(
                kind="rule_edited", description=f"a `{key}` check was edited or removed", digest=remaining
            )
    if base.verdict and head.verdict:
        before, after = base.verdict, head.verdict
        dropped = set(before.field) - set(after.field)
        # It is a new name only where the old column is gone, and its values could be compared.
        renamed = pair.base.verdicts and not any(_has_values(pair.head, field) for field in dropped)
        if len(before.field) != len(after.field) or (dropped and not renamed):
            yield _key_changed("verdict", ", ".join(before.field), ", ".join(after.field))
        failing = {word.casefold() for word in before.fail or ["fail"]}
        if flipped := sorted(failing & {word.casefold() for word in after.pass_}):
            yield Change(kind="key_changed", description=f"the verdict {listed(flipped)} now means pass")


def _checks_the_same_field(before: str | None, after: str | None, lineage: Lineage) -> bool:
    defaults = {"messages", "output", "tool_calls"}
    checked = {before} if before else defaults & lineage.seen
    now = {lineage.renamed.get(field) for field in checked}
    return before == after or (bool(now) and now <= ({after} if after else defaults))


def _has_values(evidence: Evidence, field: str) -> bool:
    return any(lookup(trace.fields, field) is not None for trace in evidence.traces)


def _trace_changes(pair: Succession, limits_before: Limits, limits_after: Limits) -> Iterator[Change]:
    base, head, lineage = pair.base, pair.head, pair.lineage
    # In a chain the labels are the reference's verdicts, and how it decides is free.
    by_people = not base.config.reference and not head.config.reference

    def change(kind: Move, evidence: Evidence, trace: GoldenTrace, description: str = "") -> Change:
        pinned = digest([evidence.content(trace), by_people and trace.label], 32)
        return Change(kind=kind, id=trace.id, description=description or _GROUPS[kind], digest=pinned)

    yield from (change("deleted", base, old) for old in lineage.deleted)
    yield from (change("rewritten", head, now) for _, now in lineage.rewritten)
    for old, now in lineage.uncounted:
        yield change("moved_to_train" if now.split == "train" else "blanked", base, old)
    # A pass clears a product's output from the moment that a FATAL judge fails it.
    clears_fatal = head.config.severity == "FATAL" and by_people
    for old, now in lineage.kept if base.config.verdict and head.config.verdict else ():
        was, verdict = base.verdicts.get(old.id), head.verdicts.get(now.id)
        if was and verdict and was.verdict != verdict.verdict:
            if base.severity(old.id) and not head.severity(now.id):
                yield change("verdict_corrected", head, now)
            elif clears_fatal and head.cells[now.id] == "false_alarms":
                yield change("pass_added", head, now)
    for old, now in [*lineage.kept, *lineage.rewritten]:
        if by_people and old.label != now.label:
            yield change("relabelled", head, now, f"relabelled: {old.label} → {now.label}")
        if now.id in head.config.waivers and old.id not in base.config.waivers:
            yield change("waived", head, now)
        if old.severity != now.severity and (now.label == "fail" or not by_people):
            before, after = old.severity or base.config.severity, now.severity or head.config.severity
            if is_softer(after, before, limits_after, limits_before):
                yield change("severity_lowered", head, now, f"severity {_softened(before, after)}")
    for new in lineage.new if clears_fatal else ():
        # A waiver lets a trace merge with no verdict, or with one that nobody could verify.
        if new.label == "pass" and (
            head.cells.get(new.id) == "false_alarms" or new.id in head.config.waivers
        ):
            yield change("pass_added", head, new)


def _reference_input_changes(pair: Succession, reference: Succession) -> Iterator[Change]:
    """In a chain, whoever edits what the reference reads edits the label, though the judge may not see it."""
    for old, now in pair.lineage.kept:
        if reference.base.config.verdict:
            if old.label and now.label and old.label != now.label:
                description = f"relabelled: {old.label} → {now.label}"
                pinned = digest(pair.head.content(now), 32)
                yield Change(kind="relabelled", id=now.id, description=description, digest=pinned)
        elif old.fields != now.fields:
            read = values_read(reference.head, now)
            if values_read(reference.base, old) != read:
                yield Change(kind="rewritten", id=now.id, description="rewritten", digest=digest(read, 32))


def _softened(before: Severity, after: Severity) -> str:
    how = "lowered" if _is_lower(after, before) else "raised to one with a looser limit"
    return f"{how}: {before} → {after}"


def _is_lower(severity: Severity, than: Severity) -> bool:
    return SEVERITIES.index(severity) > SEVERITIES.index(than)


def _limit(severity: Severity, limits: Limits) -> float:
    return 0 if severity == "FATAL" else limits.get(severity, math.inf)
