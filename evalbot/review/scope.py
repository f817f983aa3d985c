"""What the command line puts under review: which judges, in which files, and as which rater."""

from collections.abc import Iterator
from pathlib import Path

from evalbot.core.errors import InputError
from evalbot.files.formats import editable_format
from evalbot.files.rows import read_rows
from evalbot.pipeline.project import Project
from evalbot.pipeline.record import record_path
from evalbot.pipeline.undeclared import NO_JUDGE, golden_paths
from evalbot.review.criterion import Criterion, DeclaredJudges, Files
from evalbot.review.options import ReviewOptions
from evalbot.traces.drawn import mark_of
from evalbot.traces.golden import text_at
from evalbot.traces.trace import BOOKKEEPING_FIELDS, CONTENT_FIELDS, Trace


class Scope:
    """The project, if there is one, and a criterion for each question that the rater is asked."""

    def __init__(self, options: ReviewOptions) -> None:
        self.options = options
        self.project = _open_project(options)
        self.declared = DeclaredJudges(self.project)
        self.mode_field = "failure_mode" + self.declared.rater_suffix(options.rater)
        """Where this rater's grouping is kept."""
        self.columns = [*BOOKKEEPING_FIELDS, *CONTENT_FIELDS]
        """The fields that are read. They tell a table's header from the rows above it."""
        self.columns += [*options.id_fields, *options.show]
        self._named_files = {file.resolve(): str(file) for file in options.files}
        self.criteria: list[Criterion] = []
        if self.project:
            self.columns += self.project.columns
            for name, files in self._files_by_judge(self.project).items():
                self.criteria.append(Criterion(name, files, self.declared, options))
        self._add_open_question()
        self.files = self._all_files()
        for name in self.files.values():
            editable_format(name)
        self.columns.append(self.mode_field)
        for criterion in self.criteria:
            rater = criterion.rater(next(iter(criterion.files)))
            self.columns += [rater.label.shared, rater.note.shared, rater.severity.shared]

    @property
    def judges(self) -> list[str]:
        """The names of the judges that are asked about."""
        return [criterion.name for criterion in self.criteria if criterion.name]

    @property
    def uncounted_fields(self) -> list[str]:
        """This rater's label fields that their judges do not list, and that the gate therefore ignores."""
        fields = []
        for criterion in self.criteria:
            if criterion.name and criterion.label_field not in criterion.config.label.field:
                fields.append(criterion.label_field)
        return list(dict.fromkeys(fields))

    @property
    def model(self) -> str | None:
        """The config's default model."""
        if self.project is None:
            return None
        return self.project.config.model

    def source_files(self) -> list[Path]:
        """The files that the traces and their verdicts come from."""
        sources = [self.options.config, *self.files]
        if self.project:
            root = self.project.tree.root
            sources += [root / record_path(self.project.path, name) for name in self.judges]
            sources += [root / rubric.file for rubric in self.project.rubrics.values()]
        return sources

    def _all_files(self) -> Files:
        files: Files = {}
        for criterion in self.criteria:
            files |= criterion.files
        return files

    def _files_by_judge(self, project: Project) -> dict[str, Files]:
        if self.options.judges:
            return {name: self._files_of_chosen_judge(project, name) for name in self.options.judges}
        golden = {}
        for name, config in project.config.judges.items():
            if config.golden and config.is_binary and not config.reference:
                golden[name] = golden_paths(project, name)
        if not golden and not self._named_files:
            fix = "Name a file of traces, as in `evalbot review traces.jsonl`."
            raise InputError("No judge has golden traces to label.", fix=fix, file=project.path)
        if golden and self._named_files:
            golden = self._named_files_by_judge(golden)
        if self.options.rater or self.options.is_drawing:
            return golden
        # A judge with several raters cannot be labelled without `--rater`, and must not stop the others.
        with_one_rater = [name for name in golden if len(project.config.judges[name].label.field) == 1]
        return {name: golden[name] for name in with_one_rater} or golden

    def _named_files_by_judge(self, golden: dict[str, Files]) -> dict[str, Files]:
        """Each named file goes to the judges that list it. A sample that none lists yet goes to all."""
        by_judge: dict[str, Files] = {name: {} for name in golden}
        for path, file in self._named_files.items():
            judges = [name for name in golden if path in golden[name]]
            if not judges and (self.options.is_drawing or any(map(mark_of, self._traces_in(path)))):
                judges = list(golden)
            for name in judges:
                by_judge[name][path] = file
        return {name: files for name, files in by_judge.items() if files}

    def _files_of_chosen_judge(self, project: Project, name: str) -> Files:
        config = project.declaration(name).config
        if config.reference:
            cause = f"`{name}` is measured against `{config.reference}`, so it would never read a label."
            raise InputError(cause, fix=f"Use `--judge {config.reference}`.")
        if not config.is_binary:
            cause = f"`{name}` gives grades, and the page labels only pass or fail."
            raise InputError(cause, fix="Give it a `cut` in the config: the lowest grade that passes.")
        if not (self._named_files or config.golden):
            raise InputError(f"`{name}` has no golden traces.", fix="Name a file to label.")
        return self._named_files or golden_paths(project, name)

    def _add_open_question(self) -> None:
        """Asks whether anything at all is wrong, in files where the plain `label` is no judge's."""
        if self.options.judges:
            return
        judged = self._all_files()
        files = {path: name for path, name in self._named_files.items() if path not in judged}
        if not files:
            files = self._file_labelled_before_any_judge(judged)
        if not files:
            return
        id_fields = self.options.id_fields
        for criterion in self.criteria:
            if not id_fields and criterion.files.keys() & files:
                id_fields = criterion.config.id
        self.criteria.append(Criterion(NO_JUDGE, files, self.declared, self.options, id_fields))

    def _file_labelled_before_any_judge(self, judged: Files) -> Files:
        """The file in which work began before the first judge was drafted, so that it goes on there."""
        own_field = "label" + self.declared.rater_suffix(self.options.rater)
        for path, name in judged.items():
            readers = self.declared.reading(path).values()
            if not readers or any({"label", own_field} & set(judge.label.field) for judge in readers):
                continue
            labels: set[str] = set()
            for trace in self._traces_in(path):
                labels.update(text_at(trace, field).lower() for field in {"label", own_field})
            labels.discard("")
            if labels and labels <= {"pass", "fail"}:
                return {path: name}
        return {}

    def _traces_in(self, path: Path) -> Iterator[Trace]:
        with path.open("rb") as stream:
            for row in read_rows(stream, str(path), self.columns):
                yield Trace("", row.fields)


def _open_project(options: ReviewOptions) -> Project | None:
    if options.config.exists() or (options.files and options.judges):
        return Project.open(options.config)
    if options.files:
        return None
    fix = "Name a file of traces, as in `evalbot review traces.jsonl`, or a config with `--config`."
    raise InputError("There is no such config file.", fix=fix, file=str(options.config))
