"""A failure mode becomes a draft judge: an entry in the config, a rubric, and labels of its own."""

import os
import re
from collections import Counter
from pathlib import Path

from evalbot.config.editor import with_judge
from evalbot.config.judge import JudgeConfig, LabelField
from evalbot.core.errors import InputError
from evalbot.core.vocabulary import Severity
from evalbot.files.atomic import write_atomically
from evalbot.files.limits import read_whole
from evalbot.files.rewriting import rewrite
from evalbot.judges.base import BaseJudge
from evalbot.review.decisions import PageRequest, Words, slug
from evalbot.review.modes import carried_over, is_cleared
from evalbot.review.scope import Subject
from evalbot.review.snapshot import Edits, Reading, TraceSnapshot
from evalbot.review.store import TraceStore
from evalbot.traces.golden import RaterFields
from evalbot.traces.trace import CONTENT_FIELDS

_RUBRIC = """\
You are checking a trace for one kind of failure:

{failure}

Fail the trace if this failure occurs anywhere in it.
Pass it otherwise, even if something else is wrong with it.
"""


class Draft(PageRequest):
    mode: Words
    name: Words
    failure: Words
    severity: Severity
    model: Words
    with_passes: bool
    """Whether the traces labelled pass so far also pass the new judge."""

    def create(self, store: TraceStore) -> list[str]:
        """Returns the fields that the judge will see."""
        if not re.fullmatch(r"\w[\w-]{0,99}", self.name):
            raise InputError(f"`{self.name}` cannot name a judge.", fix="Use letters, digits, `-` and `_`.")
        if not self.failure:
            raise InputError("The failure is not described.", fix="Say in a sentence what goes wrong.")
        snapshot = store.snapshot()
        source, config = self._source(snapshot), snapshot.scope.choices.config
        slots = [slot for slot in snapshot.slots.values() if slot.subject is source]
        shown = list(dict.fromkeys(field for s in slots for field in snapshot.content(Reading("", [s]))))
        by_default = {field for slot in slots for field in BaseJudge.pick(slot.trace, CONTENT_FIELDS)}
        prompt, label = f"judges/{self.name}.md", f"labels.{self.name}"
        golden = [Path(os.path.relpath(path, config.parent.resolve())).as_posix() for path in source.files]
        entry = {
            "failure": self.failure,
            "severity": self.severity,
            "gate": False,
            "golden": golden if golden[1:] else golden[0],
            "id": None if source.config.id == ("id",) else list(source.config.id),
            "label": label,
            "show": None if set(shown) == by_default else shown,
            "prompt": prompt,
            "model": None if self.model in ("", snapshot.scope.model) else self.model,
            "repeats": "auto",
        }

        def declared(data: bytes) -> bytes:
            return with_judge(data, str(config), self.name, {k: v for k, v in entry.items() if v is not None})

        # All that can be refused comes first and the config last, so it never names what is not there.
        declared(read_whole(config, missing_ok=True))
        if (rubric := config.parent / prompt).exists():
            raise InputError("The rubric file exists already.", fix="Choose another name.", file=str(rubric))
        store.save(lambda now: self._labels(now, source.name, label))
        # A rubric is a template, and the person's words are not.
        literal = re.sub(r"\{(?=[{%#])", '{{ "{" }}', self.failure)
        write_atomically(rubric, _RUBRIC.format(failure=literal).encode())
        rewrite(config, declared, create=True)
        store.include(self.name)
        return shown

    def _shows_it(self, reading: Reading) -> bool:
        return bool(self.mode) and reading.mode == self.mode and not is_cleared(reading)

    def _source(self, snapshot: TraceSnapshot) -> Subject:
        """The new judge takes the files and ids of the subject that has most of the mode's traces."""
        members = filter(self._shows_it, snapshot.readings().values())
        subjects = Counter(slot.subject for reading in members for slot in reversed(reading.slots))
        if not subjects:
            raise InputError(f"No trace has the failure mode `{self.mode}`.")
        return subjects.most_common(1)[0][0]

    def _labels(self, snapshot: TraceSnapshot, source: str, field: str) -> Edits:
        """A trace that fails in another way may fail in this one too, so it is left for a person."""
        judge = JudgeConfig.model_construct(severity=self.severity, label=LabelField(field=(field,)))
        rater = RaterFields.of(self.name, judge)
        edits: Edits = {}
        for reading in snapshot.readings().values():
            for slot in (slot for slot in reading.slots if slot.judge == source):
                if slot.text(field):
                    fix = "Choose another name for the judge."
                    raise slot.trace.error(f"The field `{field}` is in use.", fix)
                labels = {each.label for each in reading.slots} - {None}
                if self._shows_it(reading):
                    edits |= slot.setting({field: "fail"} | carried_over(reading, slot, rater))
                    # The name is what ties the mode to its judge from now on.
                    if slug(self.name) != slug(self.mode):
                        edits[slot.key, "failure_mode"] = self.name
                elif self.with_passes and (is_cleared(reading) or (labels == {"pass"} and not reading.mode)):
                    edits[slot.key, field] = "pass"
        return edits
