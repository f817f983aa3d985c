"""What became of each trace and field that a judge had on the base, whatever they are called now."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any

from evalbot.core.digest import digest
from evalbot.gate.evidence import Evidence
from evalbot.traces.fields import as_text, from_cell, is_blank, lookup, with_lf
from evalbot.traces.trace import CONTENT_FIELDS, GoldenTrace

Pairs = list[tuple[GoldenTrace, GoldenTrace]]

_RESPELT = re.compile(r"true|false|-?\d+\.0", re.IGNORECASE)


@dataclass(frozen=True)
class JudgePair:
    """One judge on the base and on the head."""

    base: Evidence
    head: Evidence
    kept: Pairs
    """(base, head): counted on both, with the same content."""
    rewritten: Pairs
    uncounted: Pairs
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

    @property
    def checks_before(self) -> frozenset[tuple[str, str]]:
        """The base's checks, with the head's names for the fields that they compare with."""

        def renamed(key: str, text: str) -> str:
            value, names = json.loads(text), self.renamed
            if key == "expected_calls":
                return json.dumps(names.get(value, value))
            if key == "arguments" and isinstance(value[-1], str):
                return json.dumps([*value[:-1], names.get(value[-1], value[-1])])
            return text

        return frozenset((key, renamed(key, text)) for key, text in self.base.checks)


def succession(base: Evidence, head: Evidence) -> JudgePair:
    before, after = base.counted.values(), head.counted.values()
    seen, seen_now, would_see = _seen(base, before), _seen(head, after), _seen(base, after)
    renamed = _renamed_fields(seen, seen_now, base, head)
    # A `verdict` judge reads no text, so a further column tells it nothing.
    fields = seen if base.config.verdict else seen | ((would_see & seen_now) - set(renamed.values()))
    old = _identifier(base, sorted(fields))
    new = _identifier(head, [renamed.get(field, field) for field in sorted(fields)])

    unmatched, counted = dict(base.counted), dict(head.counted)
    others = {trace.id: trace for trace in head.traces if trace.id not in counted}
    same = [id for id, trace in unmatched.items() if id in counted and counted[id].fields == trace.fields]
    kept = [(unmatched.pop(id), counted.pop(id)) for id in same]

    def match(among: dict[str, GoldenTrace], key: Callable[[GoldenTrace, str], Hashable]) -> Pairs:
        waiting = defaultdict(list)
        for trace in reversed(among.values()) if unmatched else ():
            waiting[key(trace, new(trace))].append(trace.id)
        return [
            (unmatched.pop(trace.id), among.pop(found.pop()))
            for trace in list(unmatched.values())
            if (found := waiting.get(key(trace, old(trace))))
        ]

    def standing(trace: GoldenTrace, content: str) -> Hashable:
        """Among traces with equal content, or with none, the one that is judged and labelled alike."""
        evidence = base if base.counted.get(trace.id) is trace else head
        verdict = evidence.verdicts.get(trace.id) if evidence.config.verdict else None
        return content, trace.label, trace.severity, verdict and verdict.verdict

    kept += match(counted, lambda trace, content: (trace.id, standing(trace, content)))
    kept += match(counted, standing)
    kept += match(counted, lambda trace, content: (trace.id, content))
    kept += match(counted, lambda trace, content: content) if fields else []
    rewritten = match(counted, lambda trace, content: trace.id)
    uncounted = match(others, lambda trace, content: trace.id)
    uncounted += match(others, lambda trace, content: content) if fields else []

    lost = {renamed.get(field, field) for field in seen} - seen_now
    return JudgePair(
        base,
        head,
        kept,
        rewritten,
        uncounted,
        deleted=list(unmatched.values()),
        new=list(counted.values()),
        renamed=renamed,
        seen=seen,
        hidden={field for field in lost if _values(after, field)},
        revealed=seen_now - would_see - set(renamed.values()),
    )


def values_read(evidence: Evidence, trace: GoldenTrace) -> list[str]:
    """What this judge reads of a trace, whatever the fields are called."""
    return sorted(filter(None, map(_meaning, evidence.content(trace).values())))


def _seen(evidence: Evidence, traces: Iterable[GoldenTrace]) -> set[str]:
    return {name for t in traces for name, value in evidence.content(t).items() if not is_blank(value)}


def _renamed_fields(seen: set[str], seen_now: set[str], base: Evidence, head: Evidence) -> dict[str, str]:
    """A field that is gone, where a new one holds most of its values."""
    before, after = base.counted.values(), head.counted.values()
    gone = sorted(field for field in seen - seen_now if not _values(after, field))
    names = seen_now.union(*(trace.fields for trace in after)) if gone else set()
    arrived = {name: _values(after, name) for name in sorted(names) if not _values(before, name)}
    renamed = {}
    for field in gone:
        values = _values(before, field)
        # These names mean something of their own: `output` renamed to `input` is another part of the product.
        candidates = (name for name in arrived if not {field, name} <= set(CONTENT_FIELDS))
        shared = {name: len(values & arrived[name]) for name in candidates}
        best = max(shared, key=lambda name: (shared[name], name in seen_now), default=None)
        if best and 2 * shared[best] > min(len(values), len(arrived[best])):
            renamed[field] = best
            del arrived[best]
    return renamed


def _values(traces: Iterable[GoldenTrace], field: str) -> set[str]:
    return {meaning for trace in traces if (meaning := _meaning(lookup(trace.fields, field)))}


def _identifier(evidence: Evidence, paths: list[str]) -> Callable[[GoldenTrace], str]:
    known: dict[str, str] = {}

    def identify(trace: GoldenTrace) -> str:
        if trace.id not in known:
            content = evidence.content(trace)
            values = (content[path] if path in content else lookup(trace.fields, path) for path in paths)
            known[trace.id] = digest([_meaning(value) for value in values], 32)
        return known[trace.id]

    return identify


def _meaning(value: Any) -> str:
    """Equal for one value in JSON and in a table's cell."""
    if isinstance(value, str) and value.startswith(("[", "{")) and (parsed := from_cell(value)) is not None:
        value = parsed
    if is_blank(value):
        return ""
    # Spreadsheets and pandas write `TRUE` or `True` for true, and `3.0` for 3.
    if isinstance(value, str) and _RESPELT.fullmatch(value):
        value = value.lower().removesuffix(".0")
    return digest(with_lf(value if isinstance(value, dict | list) else as_text(value)), 32)
