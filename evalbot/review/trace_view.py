"""One trace as the page gets it. Until it has all this rater's labels, nothing in it hints at an answer."""

from itertools import islice

from evalbot.review.layout import section, texts
from evalbot.review.snapshot import LabelSlot, Reading, TraceSnapshot
from evalbot.traces.conversation import as_turns

# How many other traces are looked at to tell whether a system prompt repeats.
_COMPARED = 20


def trace_view(snapshot: TraceSnapshot, id: str, judge: str) -> dict[str, object]:
    reading = snapshot.reading(id, judge)

    def repeats(prompt: str) -> bool:
        others = (other for other in snapshot.readings().values() if other.id != id)
        values = (value for other in islice(others, _COMPARED) for value in snapshot.content(other).values())
        return any(v == prompt or any(turn.text == prompt for turn in as_turns(v) or ()) for v in values)

    content = [section(name, value, repeats) for name, value in snapshot.content(reading).items()]
    return labels_view(snapshot, id, judge) | {"content": content}


def labels_view(snapshot: TraceSnapshot, id: str, judge: str) -> dict[str, object]:
    """All but the text, which a save leaves as it is."""
    reading = snapshot.reading(id, judge)
    return {
        "id": id,
        "version": snapshot.version(reading),
        "file": reading.trace.file,
        "line": reading.trace.line,
        "split": reading.trace.split,
        "second_look": reading.needs_second_look,
        "mode": reading.mode if reading.is_labelled else "",
        "questions": [_question(reading, slots) for slots in reading.questions().values()],
    }


def search(snapshot: TraceSnapshot, judge: str, words: str) -> list[str]:
    """The trace with that id, then those whose id or visible text holds the words."""
    wanted = words.strip().casefold()
    found = [
        reading.id
        for reading in snapshot.readings(judge).values()
        if any(wanted in text.casefold() for text in texts([reading.id, snapshot.content(reading)]))
    ]
    return sorted(found, key=lambda id: id.casefold() != wanted)


def _question(reading: Reading, slots: list[LabelSlot]) -> dict[str, object]:
    first = slots[0]
    return {
        "judge": first.judge,
        "names": [slot.judge for slot in slots],
        "failure": " Or: ".join(dict.fromkeys(filter(None, (slot.subject.config.failure for slot in slots)))),
        "field": first.label_field,
        "label": first.label,
        "severity": first.severity,
        # A note that this judge only falls back to was written about another.
        "note": first.note if first.label else first.text(first.me.note.field(first.trace)),
        "revealed": _revealed(slots) if reading.is_labelled and first.label else None,
    }


def _revealed(slots: list[LabelSlot]) -> dict[str, object]:
    trace = slots[0].trace
    return {
        "verdicts": [_verdict(slot) for slot in slots if slot.judge],
        "disputed": any(slot.is_disputed for slot in slots),
        "raters": [
            {"name": rater.label.source(trace), "label": label, "note": rater.note.read(trace)}
            for rater in slots[0].others
            if (label := slots[0].label_by(rater))
        ],
    }


def _verdict(slot: LabelSlot) -> dict[str, object]:
    verdict = None if slot.is_held_out else slot.subject.verdict(slot.trace)
    return {
        "judge": slot.judge,
        "verdict": verdict and verdict.verdict,
        "reasoning": verdict and verdict.reasoning,
        "held_out": slot.is_held_out,
        "settled": "" if slot.is_held_out else slot.settled,
    }
