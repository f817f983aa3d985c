"""What a rater is asked about: one judge's failure or, with no judge, whether anything is wrong."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from threading import Lock

from evalbot.config.judge import JudgeConfig
from evalbot.core.errors import InputError, listed
from evalbot.core.verdicts import Verdict
from evalbot.judges.base import BaseJudge, LocalJudge, ModelJudge
from evalbot.pipeline.judging import first_step
from evalbot.pipeline.project import Project
from evalbot.pipeline.record import recaller
from evalbot.pipeline.undeclared import NO_JUDGE, readers, undeclared
from evalbot.review.options import ReviewOptions
from evalbot.traces.drawn import mark_of
from evalbot.traces.fields import as_text, lookup
from evalbot.traces.golden import RaterFields
from evalbot.traces.labels import LabelReader
from evalbot.traces.trace import Trace
from evalbot.traces.values import as_object

# Each file's real path, and its name in messages.
Files = dict[Path, str]

# A `python` judge swaps the interpreter's modules while it decides.
_ONE_JUDGE_AT_A_TIME = Lock()
# Notes that belong to no judge are kept under this name, so that no judge falls back to them.
_NO_JUDGE_KEY = "no-judge"


class DeclaredJudges:
    """The judges in the config. There are none where there is no config yet."""

    def __init__(self, project: Project | None) -> None:
        self.project = project
        self.configs: Mapping[str, JudgeConfig] = {}
        if project:
            self.configs = project.config.judges
        self._readers: dict[Path, dict[str, JudgeConfig]] = {}

    def reading(self, path: Path) -> dict[str, JudgeConfig]:
        """Those whose golden files include this one."""
        if self.project is None:
            return {}
        if path not in self._readers:
            self._readers[path] = {name: self.configs[name] for name in readers(self.project, path)}
        return self._readers[path]

    def rater_suffix(self, rater: str | None) -> str:
        """What ends the fields of this rater that belong to no judge. It is blank for the first rater."""
        if rater is None:
            return ""
        for name, config in self.configs.items():
            field = _declared_field(config, rater)
            if field:
                return RaterFields.of(name, config, field=field).suffix
        return f"_{rater}"


class Criterion:
    """One judge's question, with the files in which it is answered. The open question has a blank name."""

    def __init__(
        self,
        name: str,
        files: Files,
        declared: DeclaredJudges,
        options: ReviewOptions,
        id_fields: Sequence[str] = (),
    ) -> None:
        self.name = name
        self.files = files
        self.declared = declared
        self.options = options
        if declared.project and name:
            self.judge = declared.project.judge(name)
        else:
            self.judge = BaseJudge(undeclared(id_fields))
        self.config = self.judge.config
        self.labels = LabelReader.of(self.config)
        self.foreign_fields = self._foreign_fields()
        self.label_field = self._label_field()
        """This rater's, as the config has it or would have it."""
        self._verdicts: dict[str, Verdict | None] = {}

    def rater(self, path: Path, label_field: str = "", is_sample: bool = False) -> RaterFields:
        """The fields in this file of the rater with that label field. By default, the person at the page."""
        field = label_field or self.label_field
        readers = self.declared.reading(path)
        beside = list(readers.values())
        if self.name == NO_JUDGE:
            fields = RaterFields.of(_NO_JUDGE_KEY, self.config, beside, field)
            return replace(fields, label=replace(fields.label, own=()))
        # `monitor` samples for every judge, so any may yet be given a sample, as it may a new file.
        if is_sample or not beside:
            beside = [judge for judge in self.declared.configs.values() if judge.golden]
        fields = RaterFields.of(self.name, self.config, beside, field)
        # In a file that no judge names, a plain `label` would later be read as "nothing at all is wrong".
        if not readers and not is_sample and self.config.label.field[0] == "label":
            return replace(fields, label=replace(fields.label, writes_own=True))
        return fields

    def other_raters(self, path: Path, traces: Sequence[Trace]) -> list[RaterFields]:
        """The config's raters, and those that `--rater` has added beside them."""
        first = self.config.label.field[0]
        stems = [first, *self.rater(path, first).label.own]
        label_fields = list(self.config.label.field)
        for field in sorted(_fields_beside(stems, traces) - self.foreign_fields):
            for stem in stems:
                if field.startswith(f"{stem}_") and self._holds_labels(field, traces):
                    label_fields.append(first + field.removeprefix(stem))
        others = [field for field in dict.fromkeys(label_fields) if field != self.label_field]
        return [self.rater(path, field) for field in others]

    def verdict(self, trace: Trace) -> Verdict | None:
        """The current verdict, if one can be had without a model."""
        if trace.id not in self._verdicts:
            with _ONE_JUDGE_AT_A_TIME:
                outcome = self._decide(trace)
            if not isinstance(outcome, Verdict):
                outcome = self._verdict_when_drawn(trace)
            self._verdicts[trace.id] = outcome
        return self._verdicts[trace.id]

    @cached_property
    def _decide(self) -> Callable[[Trace], object]:
        if self.declared.project and isinstance(self.judge, ModelJudge):
            return recaller(self.declared.project, self.name, self.judge)
        if isinstance(self.judge, LocalJudge):
            return partial(first_step, self.judge)
        return lambda trace: None

    def _verdict_when_drawn(self, trace: Trace) -> Verdict | None:
        mark = mark_of(trace)
        if mark.get("judge") != self.name:
            return None
        verdicts = {"true": Verdict("fail"), "false": Verdict("pass")}
        return verdicts.get(as_text(mark.get("flagged")).lower())

    def _foreign_fields(self) -> set[str]:
        """Where the judges keep their verdicts, and the other judges their labels."""
        fields: set[str] = set()
        for name, config in self.declared.configs.items():
            fields.update(config.annotation_fields)
            if name != self.name:
                fields.add(f"labelled_for.{name}")
        return fields - set(self.config.label.field)

    def _holds_labels(self, field: str, traces: Sequence[Trace]) -> bool:
        """Whether a field is a rater's. `label_source` is named like one, and is none."""
        try:
            for trace in traces:
                self.labels.rating(trace, field)
        except InputError:
            return False
        return True

    def _label_field(self) -> str:
        """Where this rater's labels go: a declared field, or for a new rater one such as `label_dana`."""
        rater = self.options.rater
        declared = self.config.label.field
        if rater is None:
            if len(declared) > 1 and not self.options.is_drawing:
                cause = f"`{self.name}` has several raters: {listed(declared)}."
                raise InputError(cause, fix="Say which you are with `--rater NAME`. A new name adds a rater.")
            return declared[0]
        field = _declared_field(self.config, rater)
        if field:
            return field
        if not re.fullmatch(r"\w[\w-]*", rater):
            raise InputError(f"`{rater}` cannot name a rater.", fix="Use letters, digits, `-` and `_`.")
        field = f"{declared[0]}_{rater}"
        taken = {field, f"labelled_for.{self.name}_{rater}"} & self.foreign_fields
        if taken:
            raise InputError(f"A judge already uses {listed(taken)}.", fix="Choose another `--rater`.")
        return field


def _declared_field(config: JudgeConfig, rater: str) -> str | None:
    """The label field that the judge declares for this rater, if it declares one."""
    for field in config.label.field:
        if field == rater or field.endswith((f".{rater}", f"_{rater}")):
            return field
    return None


def _fields_beside(stems: Sequence[str], traces: Sequence[Trace]) -> set[str]:
    """The traces' top-level fields, and the paths inside the objects that hold one of `stems`."""
    parents = {stem.rpartition(".")[0] for stem in stems} - {""}
    fields: set[str] = set()
    for trace in traces:
        fields.update(trace.fields)
        for parent in parents:
            holder = as_object(lookup(trace.fields, parent))
            fields.update(f"{parent}.{key}" for key in holder)
    return fields
