"""The goalposts in the config: its limits, and each judge's budgets, severities and probes."""

from collections.abc import Iterator, Mapping
from typing import Any

from evalbot.config.judge import JudgeConfig
from evalbot.config.kinds import settings_of
from evalbot.config.schema import Config
from evalbot.core.disclosure import stricter_quote
from evalbot.core.verdicts import record_format_of
from evalbot.core.vocabulary import SEVERITIES, Severity, severity_rank
from evalbot.gate.evidence import MISTAKES, is_softer, limit_of
from evalbot.gate.goalposts.changes import key_changed, moved, shortened
from evalbot.gate.lineage import JudgePair
from evalbot.gate.result.change import Change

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
# Each of these is compared in its own way, since only one direction loosens the gate.
_HAS_OWN_RULE = {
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
_LISTED_KEYS = _NOT_READ | HOW_IT_DECIDES | SPELLING | _HAS_OWN_RULE


def top_level_changes(base: Config, head: Config) -> Iterator[Change]:
    """Changes to the settings that belong to no judge."""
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


def unlisted_judge_changes(base: JudgeConfig, head: JudgeConfig) -> Iterator[Change]:
    """Changes to a judge's keys that no other function compares."""
    before = settings_of(base)
    after = settings_of(head)
    before["leave_out"].sort()
    after["leave_out"].sort()
    return _unlisted_changes(before, after)


def _unlisted_changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[Change]:
    for key in before:
        if key not in _LISTED_KEYS and before[key] != after[key]:
            yield key_changed(key, before[key], after[key])


def threshold_changes(pair: JudgePair) -> Iterator[Change]:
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
        yield moved("max_rate_raised", f"`max_rate` raised: {base.max_rate} → {shortened(head.max_rate)}")
    how = softened(pair, base.severity, head.severity)
    if how:
        yield moved("severity_lowered", f"`severity` {how}")
    if severity_rank(head.false_alarm_severity) > severity_rank(base.false_alarm_severity):
        how = f"{base.false_alarm_severity} → {head.false_alarm_severity}"
        yield moved("severity_lowered", f"`false_alarm_severity` lowered: {how}")


def softened(pair: JudgePair, before: Severity, after: Severity) -> str | None:
    """How the severity became softer, if it did."""
    if not is_softer(after, before, pair.head.limits, pair.base.limits):
        return None
    if severity_rank(after) > severity_rank(before):
        return f"lowered: {before} → {after}"
    return f"raised to one with a looser limit: {before} → {after}"


def weaker_defences(pair: JudgePair) -> Iterator[Change]:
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
