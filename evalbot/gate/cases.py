"""Golden traces as a report names them."""

import json
import sys
from dataclasses import dataclass, field
from typing import Any

from evalbot.core.disclosure import is_held_out
from evalbot.core.verdicts import Failure, Verdict
from evalbot.core.vocabulary import severity_rank
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.judge import Agreements, Case
from evalbot.gate.result.parts import Problem
from evalbot.traces.conversation import Media, Turn, as_turns, replace_media
from evalbot.traces.trace import Fields, GoldenTrace, Trace
from evalbot.traces.transcript import transcript
from evalbot.traces.values import unpacked

_SHOWN_IMAGES = tuple(f"data:image/{kind};base64," for kind in ("png", "jpeg", "gif", "webp"))


@dataclass(frozen=True)
class Detail:
    show_test: bool = False
    every_trace: bool = False
    """Also list the traces that the judge gets right."""
    shared: dict[object, list[tuple[Fields, Case]]] = field(default_factory=dict, compare=False, repr=False)


def quotation(trace: Trace, content: Fields, verdict: Verdict | None) -> dict[str, Any]:
    """The fields of a `Quoted`."""
    said = {"reasoning": verdict.reasoning, "failed_checks": verdict.failed_checks} if verdict else {}
    return {"id": trace.id, "file": trace.file, "line": trace.line, "text": text_of(content), **said}


def case_of(evidence: Evidence, id: str, detail: Detail) -> Case:
    trace, severity = evidence.counted[id], evidence.mistakes.get(id)
    held_out = is_held_out(trace.split, severity, show_test=detail.show_test)
    shown = ({}, None) if held_out else (evidence.content(trace), evidence.verdicts[id])
    return Case(
        **quotation(trace, *shown),
        cell=evidence.cells[id],
        severity=severity,
        split=trace.split,
        waiver=evidence.config.waivers.get(id) if severity else None,
        raters_split=len(set(trace.ratings)) > 1,
        held_out=held_out,
    )


def problem_at(trace: Trace, cause: str, detail: str | None = None) -> Problem:
    return Problem(id=trace.id, file=trace.file, line=trace.line, cause=cause, detail=detail)


def problem_of(trace: GoldenTrace, failure: Failure, detail: Detail) -> Problem:
    """An error's detail can quote the trace, so it is held out too."""
    said = None if is_held_out(trace.split, show_test=detail.show_test) else failure.detail
    return problem_at(trace, failure.cause, said)


def agreements_of(evidence: Evidence, detail: Detail) -> Agreements:
    agreements = Agreements([], [])
    for id in (id for id in evidence.cells if id not in evidence.mistakes):
        content = evidence.content(trace := evidence.counted[id])
        # Making a case takes far longer than finding the equal one that another judge made.
        made = detail.shared.setdefault((id, trace.file, trace.line, evidence.cells[id], trace.ratings), [])
        if (case := next((case for seen, case in made if seen == content), None)) is None:
            case = case_of(evidence, id, detail)
            case.reasoning = case.failed_checks = None
            made.append((content, case))
        agreements.cases.append(case)
        agreements.reasonings.append(None if case.held_out else evidence.verdicts[id].reasoning)
    return agreements


def text_of(content: Fields) -> dict[str, str]:
    """Each field as a person reads it. Many judges quote one trace, so equal texts are held once."""
    return {name: sys.intern(text) for name, value in content.items() if (text := _readable(value))}


def _readable(value: Any) -> str:
    turns = as_turns(value)
    return transcript(replace_media(value, _media)) if turns is None else "\n\n".join(map(_turn, turns))


def _turn(turn: Turn) -> str:
    lines = [f"[{turn.role} {turn.name}]" if turn.name else f"[{turn.role}]"]
    lines += [transcript(turn.extras) if turn.extras else "", turn.reasoning and f"[thinks] {turn.reasoning}"]
    for part in turn.parts:
        if isinstance(part, str):
            lines.append(_json(part) if turn.role == "tool" else part)
        else:
            lines.append(_media(part) if isinstance(part, Media) else _json(part.value))
    lines += [f"[calls {call.name}] {_json(call.arguments or '')}".rstrip() for call in turn.calls]
    return "\n".join(filter(None, lines))


def _json(value: Any) -> str:
    """JSON without its escapes, so that a search for München finds it."""
    opened = unpacked(value)
    text = opened if isinstance(opened, str) else json.dumps(opened, ensure_ascii=False, default=str)
    return text.encode(errors="replace").decode()


def _media(media: Media) -> str:
    """A page shows an embedded image, and fetches no address."""
    if media.url.startswith(_SHOWN_IMAGES):
        return media.url
    return f"[{media.kind}]" if media.is_embedded or not media.url else f"[{media.kind}] {media.url}"


def worst_first(case: Case) -> tuple[bool, int, bool]:
    return case.waiver is not None, severity_rank(case.severity), case.cell != "missed"
