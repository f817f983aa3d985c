"""Turns a failure mode into a draft judge: an entry in the config, a rubric, and labels of its own."""

import os
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalbot.config.editor import with_judge
from evalbot.config.judge import JudgeConfig, LabelField
from evalbot.core.errors import InputError
from evalbot.core.vocabulary import Severity
from evalbot.files.atomic import write_atomically
from evalbot.files.limits import read_whole
from evalbot.files.rewriting import Conflict, replace_unchanged, rewrite
from evalbot.judges.base import BaseJudge
from evalbot.review.criterion import Criterion
from evalbot.review.decisions import PageRequest, TypedText, is_same_name
from evalbot.review.items import Edits, LabelSlot
from evalbot.review.modes import carried_over, is_cleared
from evalbot.review.snapshot import TraceSnapshot
from evalbot.review.store import Revert, TraceStore, with_judge_included
from evalbot.traces.golden import RaterFields
from evalbot.traces.trace import CONTENT_FIELDS

_RUBRIC = """\
You are checking a trace for one kind of failure:

{failure}

Fail the trace if this failure occurs anywhere in it.
Pass it otherwise, even if something else is wrong with it.
"""


@dataclass(frozen=True)
class DraftLabels:
    """The traces on which this rater has already answered the question of a new judge.

    A trace that fails in another way may fail in this one too, so it is in neither list.
    """

    source: Criterion
    """The new judge takes its files and ids."""
    failures: list[LabelSlot]
    """Grouped in the mode."""
    passes: list[LabelSlot]
    """Found to have nothing wrong at all."""


@dataclass(frozen=True)
class CreatedDraft:
    shown_fields: list[str]
    revert: Revert


def draft_labels(snapshot: TraceSnapshot, mode: str) -> DraftLabels:
    """The labels that a new judge for this mode would start with."""
    items = snapshot.items().values()
    cleared = [item for item in items if is_cleared(item)]
    members = [item for item in items if mode and snapshot.mode(item) == mode and not is_cleared(item)]
    if not members:
        raise InputError(f"No trace has the failure mode `{mode}`.")
    # On a tie the open question wins, and its slot comes last.
    criteria = Counter(slot.criterion for item in members for slot in reversed(item.slots))
    source = max(criteria, key=criteria.__getitem__)
    failures = [slot for item in members for slot in item.slots if slot.criterion is source]
    passes = [slot for item in cleared for slot in item.slots if slot.criterion is source]
    return DraftLabels(source, failures, passes)


class Draft(PageRequest):
    """What the rater filled in to draft a judge for a failure mode."""

    mode: TypedText
    name: TypedText
    failure: TypedText
    severity: Severity
    model: TypedText
    with_passes: bool
    """Whether the traces that have nothing wrong at all also pass the new judge."""

    def create(self, store: TraceStore) -> CreatedDraft:
        """Writes the labels, the rubric and last the config, so that it never names a missing file."""
        if not re.fullmatch(r"\w[\w-]{0,99}", self.name):
            raise InputError(f"`{self.name}` cannot name a judge.", fix="Use letters, digits, `-` and `_`.")
        if not self.failure:
            raise InputError("The failure is not described.", fix="Say in a sentence what goes wrong.")
        snapshot = store.snapshot()
        options = store.options
        source = draft_labels(snapshot, self.mode).source
        shown = _shown_fields(snapshot, source)
        entry = self._config_entry(snapshot, source, shown)
        old_config = read_whole(options.config, missing_ok=True)

        def add_entry(config: bytes) -> bytes:
            nonlocal old_config
            old_config = config
            return with_judge(config, str(options.config), self.name, entry)

        # This refuses a bad entry before anything is written.
        add_entry(old_config)
        rubric = options.config.parent / entry["prompt"]
        if rubric.exists():
            raise InputError("The rubric file exists already.", fix="Choose another name.", file=str(rubric))
        revert_labels = store.save(self._label_edits)
        write_atomically(rubric, self._rubric_text())
        new_config = rewrite(options.config, add_entry, create=True)
        store.reopen(with_judge_included(options, self.name))

        def revert() -> None:
            is_rubric_untouched = read_whole(rubric, missing_ok=True) == self._rubric_text()
            if not is_rubric_untouched or read_whole(options.config, missing_ok=True) != new_config:
                cause = f"`{self.name}` was kept, because its rubric or the config has been edited since."
                raise Conflict(cause, fix="To remove it, delete it from the config.")
            # The labels were written under the old config, and are taken back under it.
            _restore(options.config, new_config, old_config)
            try:
                store.reopen(options)
                if revert_labels:
                    revert_labels()
            except InputError:
                write_atomically(options.config, new_config)
                store.reopen(with_judge_included(options, self.name))
                raise
            rubric.unlink()
            with suppress(OSError):
                rubric.parent.rmdir()

        return CreatedDraft(shown, revert)

    def _rubric_text(self) -> bytes:
        # A rubric is a template, and the person's words are not.
        literal = re.sub(r"\{(?=[{%#])", '{{ "{" }}', self.failure)
        return _RUBRIC.format(failure=literal).encode()

    def _config_entry(self, snapshot: TraceSnapshot, source: Criterion, shown: list[str]) -> dict[str, Any]:
        folder = snapshot.scope.options.config.parent.resolve()
        golden = [Path(os.path.relpath(path, folder)).as_posix() for path in source.files]
        entry: dict[str, Any] = {"failure": self.failure, "severity": self.severity, "gate": False}
        entry["golden"] = golden
        if len(golden) == 1:
            entry["golden"] = golden[0]
        if source.config.id != ("id",):
            entry["id"] = list(source.config.id)
        entry["label"] = f"labels.{self.name}"
        if set(shown) != _fields_shown_by_default(snapshot, source):
            entry["show"] = shown
        entry["prompt"] = f"judges/{self.name}.md"
        if self.model not in ("", snapshot.scope.model):
            entry["model"] = self.model
        entry["repeats"] = "auto"
        return entry

    def _label_edits(self, snapshot: TraceSnapshot) -> Edits:
        labels = draft_labels(snapshot, self.mode)
        rater = self._rater_fields(snapshot)
        field = rater.label.shared
        for slot in _slots_of(snapshot, labels.source):
            if slot.text(field) or slot.text(f"labels.{self.name}"):
                fix = "Choose another name for the judge."
                raise slot.trace.error(f"The field `labels.{self.name}` is in use.", fix)
        edits: Edits = {}
        for slot in labels.failures:
            edits |= slot.edits({field: "fail"} | carried_over(snapshot.item_of(slot), slot, rater))
            # The name is what ties the mode to its judge from now on.
            if not is_same_name(self.name, self.mode):
                edits |= slot.edits({snapshot.scope.mode_field: self.name})
        if self.with_passes:
            for slot in labels.passes:
                edits |= slot.edits({field: "pass"})
        return edits

    def _rater_fields(self, snapshot: TraceSnapshot) -> RaterFields:
        """Where this rater's work for the new judge goes."""
        field = f"labels.{self.name}"
        judge = JudgeConfig.model_construct(severity=self.severity, label=LabelField(field=(field,)))
        rater = snapshot.scope.options.rater
        if rater is None:
            return RaterFields.of(self.name, judge)
        return RaterFields.of(self.name, judge, field=f"{field}_{rater}")


def _slots_of(snapshot: TraceSnapshot, criterion: Criterion) -> list[LabelSlot]:
    return [slot for slot in snapshot.slots.values() if slot.criterion is criterion]


def _shown_fields(snapshot: TraceSnapshot, source: Criterion) -> list[str]:
    """The fields that the rater read, which the judge must see too."""
    shown: dict[str, Any] = {}
    for slot in _slots_of(snapshot, source):
        shown |= snapshot.content_for(slot, snapshot.scope.options.show)
    return list(shown)


def _fields_shown_by_default(snapshot: TraceSnapshot, source: Criterion) -> set[str]:
    fields: set[str] = set()
    for slot in _slots_of(snapshot, source):
        fields.update(BaseJudge.pick(slot.trace, CONTENT_FIELDS))
    return fields


def _restore(config: Path, current: bytes, before: bytes) -> None:
    if before:
        replace_unchanged(config, str(config), current, before)
    else:
        config.unlink()
