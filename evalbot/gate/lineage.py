"""What became of each trace and field that a judge had on the base, whatever they are called now."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evalbot.core.digest import digest
from evalbot.gate.evidence import Evidence
from evalbot.traces.fields import as_text, from_cell, is_blank, lookup, with_lf
from evalbot.traces.trace import CONTENT_FIELDS, GoldenTrace

# Spreadsheets and pandas write `TRUE` or `True` for true, and `3.0` for 3.
_RESPELT = re.compile(r"true|false|-?\d+\.0", re.IGNORECASE)


class TracePair(NamedTuple):
    """One golden trace on the base and on the head."""

    old: GoldenTrace
    now: GoldenTrace


@dataclass(frozen=True)
class JudgePair:
    """One judge on the base and on the head."""

    base: Evidence
    head: Evidence
    kept: list[TracePair]
    """Counted on both, with the same content."""
    rewritten: list[TracePair]
    """Counted on both under one id, with different content."""
    uncounted: list[TracePair]
    """Still in the head's files, but unlabelled or in `train`."""
    deleted: list[GoldenTrace]
    new: list[GoldenTrace]
    renamed: dict[str, str]
    """The head's names for the base's fields, where they differ."""
    seen: set[str]
    """The fields that the base's judge saw, by the base's names."""
    hidden: set[str]
    """Fields that the head's traces still have, and its judge no longer sees."""
    revealed: set[str]
    """Fields that the head's judge sees, and the base's would not."""

    @property
    def checks_before(self) -> frozenset[tuple[str, str]]:
        """The base's checks, with the head's names for the fields that they compare with."""
        return frozenset((key, self._with_new_names(key, text)) for key, text in self.base.checks)

    def _with_new_names(self, key: str, text: str) -> str:
        value = json.loads(text)
        if key == "expected_calls":
            return json.dumps(self.renamed.get(value, value))
        if key == "arguments" and isinstance(value[-1], str):
            *argument, field_name = value
            return json.dumps([*argument, self.renamed.get(field_name, field_name)])
        return text


@dataclass
class _Side:
    """A judge's traces on one revision, and the fields by which they are told apart."""

    judge: Evidence
    paths: list[str]
    _digests: dict[str, str] = field(default_factory=dict)

    def id(self, trace: GoldenTrace) -> Hashable:
        return trace.id

    def content(self, trace: GoldenTrace) -> Hashable:
        """A digest of the trace's values, whatever their fields are called."""
        if trace.id not in self._digests:
            seen = self.judge.content(trace)
            values = [seen[path] if path in seen else lookup(trace.fields, path) for path in self.paths]
            self._digests[trace.id] = digest([_meaning(value) for value in values], 32)
        return self._digests[trace.id]

    def content_and_label(self, trace: GoldenTrace) -> Hashable:
        """Tells traces with equal content, or with none, apart by their label and committed verdict."""
        committed = None
        if self.judge.config.verdict_fields and trace.id in self.judge.verdicts:
            committed = self.judge.verdicts[trace.id].verdict
        return self.content(trace), trace.label, trace.severity, committed


_Key = Callable[[_Side, GoldenTrace], Hashable]


@dataclass
class _Matching:
    """Pairs the base's counted traces with the head's, in passes from the surest sign to the weakest."""

    base: _Side
    head: _Side
    unmatched: dict[str, GoldenTrace]
    """The base's traces that have no pair yet."""

    def take_unchanged(self, candidates: dict[str, GoldenTrace]) -> list[TracePair]:
        """Pairs the traces whose id and fields are all equal. That is nearly all, and needs no digest."""
        pairs = []
        for id, trace in list(self.unmatched.items()):
            if id in candidates and candidates[id].fields == trace.fields:
                pairs.append(TracePair(self.unmatched.pop(id), candidates.pop(id)))
        return pairs

    def take(self, candidates: dict[str, GoldenTrace], *keys: _Key) -> list[TracePair]:
        """Pairs the traces that agree in all these keys, and removes them from `candidates`."""
        if not self.unmatched:
            return []
        waiting = defaultdict(list)
        for trace in reversed(candidates.values()):
            waiting[tuple(key(self.head, trace) for key in keys)].append(trace.id)
        pairs = []
        for trace in list(self.unmatched.values()):
            ids = waiting.get(tuple(key(self.base, trace) for key in keys))
            if ids:
                pairs.append(TracePair(self.unmatched.pop(trace.id), candidates.pop(ids.pop())))
        return pairs


def pair_up(base: Evidence, head: Evidence) -> JudgePair:
    """Finds each of the base's traces and fields on the head."""
    head_traces = head.counted.values()
    seen = _fields_seen(base, base.counted.values())
    seen_now = _fields_seen(head, head_traces)
    base_would_see = _fields_seen(base, head_traces)
    renamed = _renamed_fields(seen, seen_now, base, head)
    fields = set(seen)
    # A `verdict` judge reads no text, so a further column tells it nothing.
    if not base.config.verdict_fields:
        fields |= (base_would_see & seen_now) - set(renamed.values())

    paths = sorted(fields)
    head_paths = [renamed.get(path, path) for path in paths]
    matching = _Matching(_Side(base, paths), _Side(head, head_paths), dict(base.counted))
    counted = dict(head.counted)
    kept = matching.take_unchanged(counted)
    kept += matching.take(counted, _Side.id, _Side.content_and_label)
    kept += matching.take(counted, _Side.content_and_label)
    kept += matching.take(counted, _Side.id, _Side.content)
    if fields:
        kept += matching.take(counted, _Side.content)
    rewritten = matching.take(counted, _Side.id)
    not_counted = {trace.id: trace for trace in head.traces if trace.id not in head.counted}
    uncounted = matching.take(not_counted, _Side.id)
    if fields:
        uncounted += matching.take(not_counted, _Side.content)

    no_longer_seen = {renamed.get(name, name) for name in seen} - seen_now
    return JudgePair(
        base,
        head,
        kept,
        rewritten,
        uncounted,
        deleted=list(matching.unmatched.values()),
        new=list(counted.values()),
        renamed=renamed,
        seen=seen,
        hidden={name for name in no_longer_seen if _values(head_traces, name)},
        revealed=seen_now - base_would_see - set(renamed.values()),
    )


def values_read(evidence: Evidence, trace: GoldenTrace) -> list[str]:
    """What this judge reads of a trace, whatever the fields are called."""
    return sorted(filter(None, map(_meaning, evidence.content(trace).values())))


def _fields_seen(judge: Evidence, traces: Iterable[GoldenTrace]) -> set[str]:
    """The fields in which the judge sees something, in any of these traces."""
    return {name for trace in traces for name, value in judge.content(trace).items() if not is_blank(value)}


def _renamed_fields(seen: set[str], seen_now: set[str], base: Evidence, head: Evidence) -> dict[str, str]:
    """For each field that is gone, the new field that holds most of its values, if there is one."""
    before = base.counted.values()
    after = head.counted.values()
    gone = sorted(name for name in seen - seen_now if not _values(after, name))
    if not gone:
        return {}
    names_now = seen_now.union(*(trace.fields for trace in after))
    arrived = {name: _values(after, name) for name in sorted(names_now) if not _values(before, name)}
    renamed = {}
    for old_name in gone:
        values = _values(before, old_name)
        # These names mean something of their own: `output` renamed to `input` is another part of the product.
        candidates = [name for name in arrived if not {old_name, name} <= set(CONTENT_FIELDS)]
        shared = {name: len(values & arrived[name]) for name in candidates}
        best = max(shared, key=lambda name: (shared[name], name in seen_now), default=None)
        if best and 2 * shared[best] > min(len(values), len(arrived[best])):
            renamed[old_name] = best
            del arrived[best]
    return renamed


def _values(traces: Iterable[GoldenTrace], path: str) -> set[str]:
    """The digests of the values that these traces have in one field."""
    return {_meaning(lookup(trace.fields, path)) for trace in traces} - {""}


def _meaning(value: Any) -> str:
    """A digest that is equal for one value in JSON and in a table's cell. Empty for a blank one."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        parsed = from_cell(value)
        if parsed is not None:
            value = parsed
    if is_blank(value):
        return ""
    if isinstance(value, str) and _RESPELT.fullmatch(value):
        value = value.lower().removesuffix(".0")
    if not isinstance(value, dict | list):
        value = as_text(value)
    return digest(with_lf(value), 32)
