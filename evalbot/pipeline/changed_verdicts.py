"""Keeps the unlabelled traces whose verdict an edit changed, so that `review` can put them first."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from evalbot.core.digest import digest
from evalbot.core.verdicts import Fingerprint
from evalbot.files.atomic import write_atomically
from evalbot.gate.result.parts import Part
from evalbot.gate.unlabelled import UnlabelledEvidence
from evalbot.llm.cache import Cache
from evalbot.pipeline.project import Project
from evalbot.traces.trace import Fields


class ChangedTrial(Part):
    """A trace of the product, which is in no file that `review` opens."""

    case: str
    id: str
    fields: Fields


class ChangedVerdicts(Part):
    """The traces on which one judge differs from its version on the base. It does not say in which way."""

    definition: Fingerprint
    """The edited judge's. The list holds only for that version."""
    golden_ids: list[str]
    trials: list[ChangedTrial]


def save_changed_verdicts(edits: Sequence[UnlabelledEvidence], cache: Cache) -> None:
    """Writes each judge's list to the cache's folder. A full disk loses the list, and nothing else."""
    if cache.folder is None:
        return
    for edit in edits:
        if any(pair.is_compared for pair in edit.pairs):
            with suppress(OSError), cache.exclusive("changed-verdicts"):
                saved = _changed_verdicts(edit)
                write_atomically(_file(cache.folder, edit.judge), saved.model_dump_json().encode())


def read_changed_verdicts(project: Project, judge: str) -> ChangedVerdicts | None:
    """The judge's list from the last run with a base, unless the judge has been edited again since."""
    try:
        saved = ChangedVerdicts.model_validate_json(_file(project.files.cache_folder, judge).read_bytes())
    except (OSError, ValidationError):
        return None
    if saved.definition != project.judge(judge).definition():
        return None
    return saved


def _changed_verdicts(edit: UnlabelledEvidence) -> ChangedVerdicts:
    saved = ChangedVerdicts(definition=edit.definition, golden_ids=[], trials=[])
    for pair in edit.pairs:
        if not pair.has_changed:
            continue
        trace = pair.subject.trace
        if pair.subject.case is None:
            saved.golden_ids.append(trace.id)
        else:
            saved.trials.append(ChangedTrial(case=pair.subject.case, id=trace.id, fields=trace.fields))
    return saved


def _file(cache_folder: Path, judge: str) -> Path:
    return cache_folder / f"changed-verdicts-{digest(judge, 8)}.json"
