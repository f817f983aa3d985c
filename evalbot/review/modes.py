"""Free notes, grouped and counted as failure modes. A trace's mode is its `failure_mode` field."""

from collections import defaultdict

from evalbot.core.vocabulary import SEVERITIES
from evalbot.files.rewriting import Conflict
from evalbot.review.decisions import PageRequest, Words, slug
from evalbot.review.snapshot import Edits, LabelSlot, Reading, TraceSnapshot
from evalbot.traces.golden import RaterFields


def noted_traces(snapshot: TraceSnapshot, judge: str = "") -> dict[str, list[dict[str, str]]]:
    """By mode, the commonest first. Last, under a blank name, come the failures and notes that have none."""
    modes = defaultdict(list)
    for reading in snapshot.readings(judge).values():
        noted = _noted(reading)
        is_remarked = _visible(reading) and (noted["note"] or reading.mode)
        if reading.is_failed or (is_remarked and not is_cleared(reading)):
            modes[reading.mode].append(noted)
    order = sorted(modes, key=lambda mode: (not mode, -len(modes[mode]), mode))
    return {mode: sorted(modes[mode], key=lambda t: (not t["note"], t["note"].casefold())) for mode in order}


def is_cleared(reading: Reading) -> bool:
    """The person found nothing wrong with it at all, so it shows no failure mode."""
    if reading.is_failed or any(slot.settled == "new failure" for slot in reading.slots):
        return False
    return any(slot.label == "pass" and not slot.judge for slot in reading.slots)


def judge_of(snapshot: TraceSnapshot, mode: str) -> str:
    names = (subject.name for subject in snapshot.scope.subjects)
    return next((name for name in names if slug(mode) and slug(name) == slug(mode)), "")


def carried_over(reading: Reading, slot: LabelSlot, rater: RaterFields) -> dict[str, str]:
    """The note and severity that a judge takes on with a grouped trace, where it would read none."""
    noted = _noted(reading)
    wanted = ((rater.note, noted["note"]), (rater.severity, noted["severity"]))
    return {place.field(slot.trace): new for place, new in wanted if new and not place.read(slot.trace)}


class Grouping(PageRequest):
    traces: dict[str, str]
    """Each id, with the mode that the page saw it in."""
    mode: Words

    def edits(self, snapshot: TraceSnapshot) -> Edits:
        """A mode that has a judge is that judge's failure, so joining or leaving it changes that label."""
        edits: Edits = {}
        for id, seen in self.traces.items():
            reading = snapshot.reading(id)
            if reading.mode != seen:
                raise Conflict(f"`{id}` was regrouped elsewhere since you saw it.", fix="Look at it again.")
            for slot in reading.slots if seen != self.mode else ():
                wanted = {"failure_mode": self.mode}
                if slot.judge and slot.judge == judge_of(snapshot, self.mode):
                    wanted |= carried_over(reading, slot, slot.me) | snapshot.labelling(slot, "fail")
                elif slot.judge and slot.judge == judge_of(snapshot, seen) and slot.label == "fail":
                    wanted[slot.label_field] = ""
                edits |= slot.setting(wanted)
        return edits


def _noted(reading: Reading) -> dict[str, str]:
    notes = dict.fromkeys(slot.note for slot in _visible(reading) if slot.note)
    worst = next((s for s in SEVERITIES if any(slot.severity == s for slot in reading.slots)), "")
    return {"id": reading.id, "note": " | ".join(notes), "severity": worst}


def _visible(reading: Reading) -> list[LabelSlot]:
    """Beside a judge or another rater, an unlabelled trace's note and mode would give its label away."""
    return [slot for slot in reading.slots if slot.label or not (slot.judge or slot.others)]
