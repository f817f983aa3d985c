"""What the command line puts under review: which judges, in which files, and as which rater."""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from threading import Lock

from evalbot.config.judge import JudgeConfig
from evalbot.core.errors import InputError, listed
from evalbot.core.verdicts import Verdict
from evalbot.files.formats import editable_format
from evalbot.files.limits import read_whole
from evalbot.files.rows import read_rows
from evalbot.judges.base import BaseJudge, LocalJudge, ModelJudge, annotation_fields
from evalbot.pipeline.judging import first_step
from evalbot.pipeline.project import Project
from evalbot.pipeline.record import recaller, record_path
from evalbot.pipeline.undeclared import NO_JUDGE, golden_paths, readers, undeclared
from evalbot.traces.drawn import mark_of
from evalbot.traces.fields import as_text, lookup
from evalbot.traces.golden import RaterFields, text_at
from evalbot.traces.labels import LabelReader
from evalbot.traces.trace import BOOKKEEPING_FIELDS, CONTENT_FIELDS, Trace
from evalbot.traces.values import as_object

# Each file's real path, and its name in messages.
Files = dict[Path, str]

# A `python` judge swaps the interpreter's modules while it decides.
_ONE_AT_A_TIME = Lock()
# Beside judges, what was said with none in mind is kept under this name, so that none falls back to it.
_OTHER = "no-judge"


@dataclass(frozen=True)
class Choices:
    """What the command line said."""

    config: Path
    files: Sequence[Path] = ()
    judges: Sequence[str] = ()
    rater: str | None = None
    id_fields: Sequence[str] = ()
    show: Sequence[str] = ()
    show_test: bool = False
    is_drawing: bool = False
    """`draw` puts a file that no judge names to all of them, and need not know who will label it."""


class Scope:
    def __init__(self, choices: Choices) -> None:
        if not choices.files and not choices.config.exists():
            fix = "Name a file of traces, as in `evalbot review traces.jsonl`, or a config with `--config`."
            raise InputError("There is no such config file.", fix=fix, file=str(choices.config))
        self.choices, has_config = choices, choices.judges or choices.config.exists()
        self.project = project = Project.open(choices.config) if has_config else None
        self.judges = project.config.judges if project else {}
        self.model = project.config.model if project else None
        self.columns = [*(project.columns if project else ()), *BOOKKEEPING_FIELDS, *CONTENT_FIELDS]
        self.columns += [*choices.id_fields, *choices.show]
        self.readers = cache(self._readers)
        self._named = {file.resolve(): str(file) for file in choices.files}
        golden = self._files_by_judge(project) if project else {}
        self.subjects = [Subject(self, name, files) for name, files in golden.items()]
        if files := self._files_without_judge():
            ids = next((s.config.id for s in self.subjects if s.files.keys() & files), ())
            self.subjects.append(Subject(self, NO_JUDGE, files, choices.id_fields or ids))
        self.files = self._all_files()
        for name in self.files.values():
            editable_format(name)
        for subject in self.subjects:
            rater = subject.rater(next(iter(subject.files)))
            self.columns += [rater.label.shared, rater.note.shared, rater.severity.shared]
        self.sources = [choices.config, *self.files]
        """The files that the traces and their verdicts come from."""
        if project:
            records = (record_path(project.path, name) for name in golden)
            rubrics = (rubric.file for rubric in project.rubrics.values())
            self.sources += [project.tree.root / file for file in (*records, *rubrics)]

    def _readers(self, path: Path) -> dict[str, JudgeConfig]:
        return {name: self.judges[name] for name in readers(self.project, path)} if self.project else {}

    def _all_files(self) -> Files:
        return {path: name for subject in self.subjects for path, name in subject.files.items()}

    def _files_by_judge(self, project: Project) -> dict[str, Files]:
        if self.choices.judges:
            return {name: self._files_for(project, name) for name in self.choices.judges}
        names = [name for name, j in self.judges.items() if j.golden and j.is_binary and not j.reference]
        golden = {name: golden_paths(project, name) for name in names}
        if not golden and not self._named:
            raise InputError("No judge has golden traces to label.", fix="Name a file.", file=project.path)
        if golden and self._named:
            # Each named file goes to the judges that have it. A sample that none has yet goes to all.
            loose = [path for path in self._named if not any(path in files for files in golden.values())]
            samples = [p for p in loose if self.choices.is_drawing or any(map(mark_of, self._rows(p)))]
            for name in names:
                golden[name] = {p: file for p, file in self._named.items() if p in {*golden[name], *samples}}
            golden = {name: files for name, files in golden.items() if files}
        # A judge with several raters cannot be labelled without `--rater`, and must not stop the others.
        alone = {name: files for name, files in golden.items() if len(self.judges[name].label.field) == 1}
        return golden if self.choices.rater or self.choices.is_drawing else alone or golden

    def _files_for(self, project: Project, name: str) -> Files:
        config = project.declaration(name).config
        if config.reference:
            cause = f"`{name}` is measured against `{config.reference}`, so it would never read a label."
            raise InputError(cause, fix=f"Label for `{config.reference}`.")
        if not config.is_binary:
            cause = f"`{name}` gives grades, and the page labels only pass or fail."
            raise InputError(cause, fix="Give it a `cut`.")
        if not (self._named or config.golden):
            raise InputError(f"`{name}` has no golden traces.", fix="Name a file to label.")
        return self._named or golden_paths(project, name)

    def _files_without_judge(self) -> Files:
        """Where the plain `label` is no judge's, it says whether anything at all is wrong."""
        if self.choices.judges:
            return {}
        judged = self._all_files()
        if files := {path: name for path, name in self._named.items() if path not in judged}:
            return files
        # Work that began before the first judge was drafted goes on, in the file where it began.
        for path, name in judged.items():
            owners = self.readers(path).values()
            if owners and not any("label" in owner.label.field for owner in owners):
                values = {text_at(row, "label").lower() for row in self._rows(path)} - {""}
                if values and values <= {"pass", "fail"}:
                    return {path: name}
        return {}

    def _rows(self, path: Path) -> list[Trace]:
        rows = read_rows(io.BytesIO(read_whole(path)), str(path), self.columns)
        return [Trace("", row.fields) for row in rows]


class Subject:
    """What a person is asked about: one judge's failure, or with no judge, whether anything is wrong."""

    def __init__(self, scope: Scope, name: str, files: Files, id_fields: Sequence[str] = ()) -> None:
        self.scope, self.name, self.files, project = scope, name, files, scope.project
        self.judge = project.judge(name) if project and name else BaseJudge(undeclared(id_fields))
        self.config = self.judge.config
        self.labels = LabelReader.of(self.config)
        self.foreign_fields = {field for judge in scope.judges.values() for field in annotation_fields(judge)}
        """Where the judges keep their verdicts, and the other judges their labels."""
        self.foreign_fields |= {f"labelled_for.{other}" for other in scope.judges if other != name}
        self.foreign_fields -= set(self.config.label.field)
        self.label_field = self._label_field(scope.choices)
        """This rater's, as the config has it or would."""
        self._verdicts: dict[str, Verdict | None] = {}
        self._decide: Callable[[Trace], object] = lambda trace: None
        if project and isinstance(self.judge, ModelJudge):
            self._decide = recaller(project, name, self.judge)
        elif isinstance(self.judge, LocalJudge):
            self._decide = partial(first_step, self.judge)

    def rater(self, path: Path, label_field: str = "", is_sample: bool = False) -> RaterFields:
        """By default, the person at the page."""
        field, beside = label_field or self.label_field, [*self.scope.readers(path).values()]
        if self.name == NO_JUDGE:
            rater = RaterFields.of(_OTHER, self.config, beside, field)
            return replace(rater, label=replace(rater.label, own=()))
        # `monitor` samples for every judge, so any may yet be given a sample, as it may a new file.
        if is_sample or not beside:
            beside = [judge for judge in self.scope.judges.values() if judge.golden]
        return RaterFields.of(self.name, self.config, beside, field)

    def other_raters(self, path: Path, traces: Sequence[Trace]) -> list[RaterFields]:
        """The config's raters, and those that `--rater` has added beside them."""
        first = self.config.label.field[0]
        stems = [first, *self.rater(path, first).label.own]
        fields = {key for trace in traces for key in trace.fields}
        for parent in {stem.rpartition(".")[0] for stem in stems} - {""}:
            holders = (lookup(trace.fields, parent) for trace in traces)
            fields |= {f"{parent}.{key}" for holder in holders for key in as_object(holder)}
        added = [
            first + field.removeprefix(stem)
            for field in sorted(fields - self.foreign_fields)
            for stem in stems
            if field.startswith(f"{stem}_") and self._holds_labels(field, traces)
        ]
        names = dict.fromkeys([*self.config.label.field, *added])
        return [self.rater(path, field) for field in names if field != self.label_field]

    def verdict(self, trace: Trace) -> Verdict | None:
        """The current verdict, if one can be had without a model."""
        if trace.id not in self._verdicts:
            with _ONE_AT_A_TIME:
                outcome = self._decide(trace)
            self._verdicts[trace.id] = outcome if isinstance(outcome, Verdict) else self._as_drawn(trace)
        return self._verdicts[trace.id]

    def _as_drawn(self, trace: Trace) -> Verdict | None:
        mark = mark_of(trace)
        flagged = as_text(mark.get("flagged")).lower()
        if flagged in ("true", "false") and self.name == mark.get("judge"):
            return Verdict("fail" if flagged == "true" else "pass")
        return None

    def _holds_labels(self, field: str, traces: Sequence[Trace]) -> bool:
        """`label_source` is named like a rater's field, and is none."""
        try:
            for trace in traces:
                self.labels.rating(trace, field)
        except InputError:
            return False
        return True

    def _label_field(self, choices: Choices) -> str:
        rater, declared = choices.rater, self.config.label.field
        if rater is None:
            if len(declared) > 1 and not choices.is_drawing:
                cause = f"`{self.name}` has several raters: {listed(declared)}."
                raise InputError(cause, fix="Say which you are with `--rater FIELD`, or give a new name.")
            return declared[0]
        for field in declared:
            if rater == field or field.endswith((f".{rater}", f"_{rater}")):
                return field
        field = f"{declared[0]}_{rater}"
        if not re.fullmatch(r"\w[\w-]*", rater):
            raise InputError(f"`{rater}` cannot name a rater.", fix="Use letters, digits, `-` and `_`.")
        if taken := {field, f"labelled_for.{self.name}_{rater}"} & self.foreign_fields:
            raise InputError(f"A judge already uses {listed(taken)}.", fix="Choose another `--rater`.")
        return field
