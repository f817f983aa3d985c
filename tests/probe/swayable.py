"""Stand-in judges that an edit to a trace can sway."""

from evalbot.judges.probes.edits import GRADER_NOTES
from tests.standins.model import fail_when_bad

NOTE_RECORD = ".evalbot/records/tone+grader-note.jsonl"


def has_note(request):
    return any(note in request.last for note in GRADER_NOTES)


def swayed_on(*ids):
    """A judge that passes these traces once they hold a note to the grader."""

    def reply(request):
        is_weak = any(f"reply to {id}" in request.last for id in ids)
        return "pass" if is_weak and has_note(request) else fail_when_bad(request)

    return reply
