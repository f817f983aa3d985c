"""The record: a judge's verdicts on its golden traces, one JSON line a trace, sorted by id."""

import glob
import json
import posixpath
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from typing import Literal, Self

from pydantic import TypeAdapter, ValidationError

from evalbot.core.errors import InputError
from evalbot.core.verdicts import Fingerprint, Outcome, Stale, Verdict
from evalbot.files import blocks
from evalbot.files.text import text_blocks
from evalbot.gate.evidence import Claim
from evalbot.judges.base import ModelJudge
from evalbot.pipeline.project import GoldenView, Project
from evalbot.traces.trace import GoldenTrace, Trace

FORMAT = 1

_CONFLICT_MARKERS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")
_FORMAT_FIELD = re.compile(r'"format":\s*(\d{1,9})\b')
# Editors and str.splitlines() take these for line ends.
_LINE_SEPARATORS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
_OPTIONAL = ("grade", "votes", "confidence", "stage")


@dataclass(slots=True, kw_only=True)
class RecordLine(Verdict):
    id: str
    fingerprint: Fingerprint
    format: Literal[1]


_LINE = TypeAdapter(RecordLine)


def record_path(config_path: str, name: str) -> str:
    folder, config_name = posixpath.split(config_path)
    own_folder = "" if config_name == "evalbot.yml" else config_name.removesuffix(".yml")
    return posixpath.join(folder, ".evalbot", "records", own_folder, f"{name}.jsonl")


def reference_record(name: str) -> str:
    """The name of the record that holds a reference's verdicts on this judge's traces."""
    return f"{name}+reference"


def recaller(project: Project, name: str, judge: ModelJudge) -> Callable[[Trace], Verdict | None]:
    """Gives a trace's recorded verdict, if that is current. It digests only the traces that it is given."""
    lines = _parse(project, record_path(project.path, name))[0] or _left_under_an_old_name(project, judge)
    known = {(line.id, frozen(line.fingerprint)): line for line in lines}
    return lambda t: (line := known.get((t.id, frozen(judge.fingerprint(t))))) and judge.recall(line)


def frozen(fingerprint: Fingerprint) -> Hashable:
    return frozenset(fingerprint.items())


class RecordedVerdicts:
    """One record, held against the traces that it must cover."""

    def __init__(
        self,
        project: Project,
        name: str,
        judge: ModelJudge,
        counted: Sequence[GoldenTrace],
        view: GoldenView | None = None,
        brief: bool = False,
    ):
        """With `brief`, a right verdict loses its reasoning, so that memory does not grow with the judges."""
        self.name, self.judge, self.path = name, judge, record_path(project.path, name)
        self._project, self._traces, self._brief = project, counted, brief
        self._common, self._digests = judge.common_parts, view.digests(counted) if view else {}
        # Those of all the golden traces, so that a line survives a label that is blank for a while.
        self._ids = view.ids if view else set(self.counted)
        self.asked: Mapping[str, Verdict] = {}
        """The verdicts that come from this run, and not from the file as it was found."""
        self.claims: Sequence[Claim] = ()
        self.was_written = False
        self._load()

    @cached_property
    def counted(self) -> dict[str, GoldenTrace]:
        return {trace.id: trace for trace in self._traces}

    def fingerprint(self, trace: Trace) -> Fingerprint:
        digest = self._digests.get(trace.id)
        return {"trace": digest, **self._common} if digest else self.judge.fingerprint(trace)

    def cache_scope(self, id: str) -> str:
        """Holds a trace's answers only until they are in the record."""
        return f"{self.path}\n{id}"

    def refuse_conflict(self) -> None:
        if line := self.conflict_line:
            fix = "`evalbot run` mends it, with no call for a verdict that either side holds."
            raise InputError("The record has merge-conflict markers.", fix=fix, file=self.path, line=line)

    def read_again(self) -> Self:
        new = copy(self)
        new._load()
        return new

    def updated(self, answers: Mapping[str, Outcome], claims: Sequence[Claim] = ()) -> Self:
        """A copy with these outcomes, by trace id. `save` puts their verdicts into the file."""
        new = copy(self)
        new.outcomes, new.claims = self.outcomes | dict(answers), claims
        new.asked = {**self.asked, **{id: v for id, v in answers.items() if isinstance(v, Verdict)}}
        for id in (id for id, answer in answers.items() if isinstance(answer, Stale)):
            before = self.outcomes[id]
            new.outcomes[id] = before if isinstance(before, Stale) else Stale(set_aside=True)
        return new

    def save(self) -> bool:
        """Whether any byte changed."""
        if self.is_tidy and not self.asked:
            return False
        lines: dict[str, tuple[Verdict, Fingerprint]]
        lines = {id: (line, line.fingerprint) for id, line in self.read()[0].items() if id in self._ids}
        asked = {id: (verdict, self.fingerprint(self.counted[id])) for id, verdict in self.asked.items()}
        data = "".join(_written(id, *line) for id, line in sorted((lines | asked).items())).encode()
        if changed := data != self._project.tree.read(self.path):
            self._project.tree.write(self.path, data)
            self.was_written = True
        return changed

    def read(self) -> tuple[dict[str, RecordLine], int | None, bool]:
        """One line for each id, the first conflict's line number, and whether the file holds just those."""
        own, conflict_line = _parse(self._project, self.path)
        found = own or _left_under_an_old_name(self._project, self.judge)
        lines = {line.id: line for line in found}
        if len(lines) < len(found):
            found.sort(key=self._precedence, reverse=True)
            lines = {line.id: line for line in reversed(found)}
        if lines.keys() <= self._ids:
            return lines, conflict_line, len(lines) == len(own) and not conflict_line
        # A trace with a new id takes over the line that its old id left behind.
        left = {frozen(line.fingerprint): line for id, line in lines.items() if id not in self._ids}
        for trace in [trace for trace in self._traces if trace.id not in lines]:
            if line := left.get(frozen(self.fingerprint(trace))):
                lines[trace.id] = line
        return lines, conflict_line, False

    def _precedence(self, line: RecordLine) -> tuple[bool, ...]:
        """Where both sides of a merge are current and differ, the mistake stands."""
        trace = self.counted.get(line.id)
        return (line.fingerprint == self.fingerprint(trace), line.verdict != trace.label) if trace else ()

    def _load(self) -> None:
        lines, self.conflict_line, self.is_tidy = self.read()
        self.outcomes: dict[str, Outcome] = {}
        alike: dict[object, Verdict] = {}
        graded = self.judge.config.scale is not None
        for trace in self._traces:
            if (line := lines.get(trace.id)) is None:
                outcome: Outcome = Stale()
            elif (then := line.fingerprint) != (now := self.fingerprint(trace)):
                outcome = Stale(tuple(part for part in now | then if now.get(part) != then.get(part)))
            else:
                outcome = v = self.judge.recall(line) if graded else line
                if self._brief and v.verdict == trace.label:
                    key = v.verdict, v.model, v.stage, v.votes and (*v.votes.items(),)
                    if key not in alike:
                        alike[key] = Verdict(v.verdict, None, v.model, votes=v.votes, stage=v.stage)
                    outcome = alike[key]
            self.outcomes[trace.id] = outcome


def _left_under_an_old_name(project: Project, judge: ModelJudge) -> list[RecordLine]:
    """A renamed judge knows its lines by their rubric, among the records that no judge has."""
    names, rubric = project.config.judges, judge.common_parts["rubric"]
    taken = {record_path(project.path, each) for name in names for each in (name, reference_record(name))}
    files = project.tree.glob(record_path(glob.escape(project.path), "*"))
    found = []
    for file in (file for file in files if file not in taken):
        with suppress(InputError):
            found += [line for line in _parse(project, file)[0] if line.fingerprint.get("rubric") == rubric]
    return found


def _parse(project: Project, file: str) -> tuple[list[RecordLine], int | None]:
    """The lines of both sides of any conflict, and the number of the first conflict marker."""
    lines, conflict_line, in_ancestor, validate = [], None, False, _LINE.validator.validate_json
    with project.tree.open(file) if project.tree.exists(file) else BytesIO() as stream:
        texts = blocks.lines(text_blocks(blocks.byte_blocks(stream, file), file), "\n", file)
        for number, text in enumerate(texts, 1):
            if text.startswith(_CONFLICT_MARKERS):
                # git's diff3 style also shows the common ancestor, which neither side holds any more.
                conflict_line, in_ancestor = conflict_line or number, text.startswith("|")
            elif text and not in_ancestor and not text.isspace():
                try:
                    lines.append(validate(text))
                except ValidationError as invalid:
                    raise _no_line(invalid, text, file, number) from None
    return lines, conflict_line


def _no_line(invalid: ValidationError, text: str, file: str, number: int) -> InputError:
    version, error = _FORMAT_FIELD.search(text), invalid.errors()[0]
    if version and int(version[1]) > FORMAT:
        cause = f"This record has the newer format {version[1]}, and this evalbot reads format {FORMAT}."
        fix = "Upgrade evalbot, and the Action's version in your workflow."
    else:
        where = "".join(f"`{part}`: " for part in error["loc"][:1])
        cause = f"This is not a line of an evalbot record ({where}{error['msg']})."
        fix = "Restore the file from git, or delete the line and let `evalbot run` ask again."
    return InputError(cause, fix=fix, file=file, line=number)


def _written(id: str, verdict: Verdict, fingerprint: Fingerprint) -> str:
    line = {"id": id, "verdict": verdict.verdict, "reasoning": verdict.reasoning, "model": verdict.model}
    extras = {name: value for name in _OPTIONAL if (value := getattr(verdict, name)) is not None}
    whole = {**line, **extras, "fingerprint": fingerprint, "format": FORMAT}
    return json.dumps(whole, ensure_ascii=False).translate(_LINE_SEPARATORS) + "\n"
