"""The record's file: a judge's verdicts on its golden traces, one JSON line a trace, sorted by id."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

from pydantic import TypeAdapter, ValidationError

from evalbot.config.probe import ProbeConfig
from evalbot.core.errors import InputError, describe_invalid
from evalbot.core.verdicts import Fingerprint, Verdict, record_format_of
from evalbot.core.vocabulary import NEWEST_FORMAT, Label, RecordFormat
from evalbot.files import blocks
from evalbot.files.text import text_blocks
from evalbot.files.tree import Tree

_CONFLICT_MARKERS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")
_FORMAT_FIELD = re.compile(r'"format":\s*(\d{1,9})\b')
_LATER_FORMAT = re.compile(r'"format":\s*(?!1\b)\d')
_LONGEST_FORMAT_FIELD = 100
# Editors and str.splitlines() take these for line ends.
_LINE_SEPARATORS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
_OPTIONAL_FIELDS = ("grade", "votes", "confidence", "stage")


@dataclass(kw_only=True)
class RecordLine:
    """What is recorded of a verdict, with the trace and the judge that it was given for."""

    id: str
    verdict: Label
    reasoning: str | None = None
    model: str | None = None
    grade: int | None = None
    votes: dict[str, int] | None = None
    confidence: float | None = None
    stage: str | None = None
    fingerprint: Fingerprint
    format: RecordFormat

    def as_verdict(self) -> Verdict:
        return Verdict(
            self.verdict, self.reasoning, self.model, self.grade, self.votes, self.confidence, self.stage
        )


@cache
def _line_adapter() -> TypeAdapter[RecordLine]:
    return TypeAdapter(RecordLine)


@dataclass(frozen=True)
class RecordFile:
    """What a record's file holds. After a merge conflict, that is the lines of both sides."""

    lines: list[RecordLine] = field(default_factory=list)
    conflict_line: int | None = None
    """The number of the line with the first conflict marker."""


def record_path(config_path: str, name: str) -> str:
    """Where the record of that name lies, for the config at `config_path`."""
    folder, config_name = posixpath.split(config_path)
    own_folder = "" if config_name == "evalbot.yml" else config_name.removesuffix(".yml")
    return posixpath.join(folder, ".evalbot", "records", own_folder, f"{name}.jsonl")


def reference_record(name: str) -> str:
    """The name of the record that holds a reference's verdicts on this judge's traces."""
    return f"{name}+reference"


def probe_record(name: str, probe: ProbeConfig) -> str:
    """The name of the record that holds a judge's results under one probe."""
    return f"{name}+{probe.name}"


def read_record(tree: Tree, path: str) -> RecordFile:
    """Parses a record. One that does not exist is empty."""
    return _parse(blocks.lines(_text_blocks(tree, path), "\n", path), path)


def read_format(tree: Tree, path: str) -> RecordFormat | None:
    """The newest format among a record's lines, without parsing them. None if it has no lines."""
    found: RecordFormat | None = None
    overlap = ""
    for block in _text_blocks(tree, path):
        text = overlap + block
        if _LATER_FORMAT.search(text):
            return NEWEST_FORMAT
        if _FORMAT_FIELD.search(text):
            found = 1
        overlap = text[-_LONGEST_FORMAT_FIELD:]
    return found


def format_line(id: str, verdict: Verdict, fingerprint: Fingerprint) -> str:
    """One line of a record, with its line end."""
    fields: dict[str, object] = {
        "id": id,
        "verdict": verdict.verdict,
        "reasoning": verdict.reasoning,
        "model": verdict.model,
    }
    for name in _OPTIONAL_FIELDS:
        if getattr(verdict, name) is not None:
            fields[name] = getattr(verdict, name)
    fields["fingerprint"] = fingerprint
    fields["format"] = record_format_of(fingerprint)
    return json.dumps(fields, ensure_ascii=False).translate(_LINE_SEPARATORS) + "\n"


def _text_blocks(tree: Tree, path: str) -> Iterator[str]:
    if tree.exists(path):
        with tree.open(path) as stream:
            yield from text_blocks(blocks.byte_blocks(stream, path), path)


def _parse(texts: Iterable[str], path: str) -> RecordFile:
    """Reads a record's lines. Raises InputError for one that is neither a verdict nor a conflict marker."""
    lines = []
    conflict_line = None
    in_ancestor = False
    validate = _line_adapter().validator.validate_json
    for number, text in enumerate(texts, 1):
        try:
            line = validate(text)
        except ValidationError as invalid:
            if text.startswith(_CONFLICT_MARKERS):
                conflict_line = conflict_line or number
                # git's diff3 style also shows the common ancestor, which neither side holds any more.
                in_ancestor = text.startswith("|")
            elif text.strip() and not in_ancestor:
                raise _invalid_line(invalid, text, path, number) from None
            continue
        if not in_ancestor:
            lines.append(line)
    return RecordFile(lines, conflict_line)


def _invalid_line(invalid: ValidationError, text: str, path: str, number: int) -> InputError:
    version = _FORMAT_FIELD.search(text)
    if version and int(version[1]) > NEWEST_FORMAT:
        cause = f"This record has format {version[1]}, and this evalbot reads none after {NEWEST_FORMAT}."
        fix = "Upgrade evalbot, and the Action's version in your workflow."
    else:
        cause = f"This is not a line of an evalbot record ({describe_invalid(invalid)})."
        fix = "Restore the file from git, or delete the line and let `evalbot run` ask again."
    return InputError(cause, fix=fix, file=path, line=number)
