"""The file of answers that an exported page saves."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from evalbot.core.digest import digest
from evalbot.core.errors import InputError, describe_invalid
from evalbot.core.vocabulary import Label, Severity
from evalbot.files.blocks import read_text
from evalbot.files.json_values import parse
from evalbot.review.decisions import TypedText
from evalbot.review.items import LabelSlot
from evalbot.review.snapshot import TraceSnapshot
from evalbot.traces.values import unpacked


class Asked(BaseModel):
    """What a rater was shown. The page returns it with the answer."""

    id: str
    text: str
    """A digest of the trace's text."""
    question: str
    """A digest of the failure that the rater was asked about."""


class Answer(Asked):
    """A rater's answer to one judge's question about one trace. It may be only a note."""

    judge: str
    label: Label | None
    severity: Severity | Literal[""] = ""
    note: TypedText = ""


class AnswersFile(BaseModel):
    evalbot_answers: Literal[1]
    """The version of this format."""
    rater: str | None
    show: list[str]
    """The fields that the page showed, where `--show` chose them."""
    offer: str = Field(default="", pattern="^[0-9a-f]{0,16}$")
    """The key under which `kept_offer` kept what a run offered for the page, if any did."""
    answers: list[Answer]


def asked(snapshot: TraceSnapshot, slots: list[LabelSlot], show: Sequence[str]) -> Asked:
    """Identifies the text and the question, so that a merge can tell whether either has changed."""
    first = slots[0]
    # A table holds a conversation as JSON in a cell, and that is still the same text.
    content = {name: unpacked(value) for name, value in snapshot.content_for(first, show).items()}
    text = digest(content)
    return Asked(id=first.trace.id, text=text, question=digest(first.criterion.config.failure, 8))


def read_answers(path: Path) -> AnswersFile:
    """The answers in this file. Raises InputError if it is not one that a page saved."""
    fix = 'Name the file that the exported page saved under "Save answers".'
    text = read_text(path)
    if not text.lstrip().startswith("{"):
        raise InputError("This is not a file of answers.", fix=fix, file=str(path))
    try:
        answers = AnswersFile.model_validate(parse(text, str(path), 1))
    except ValidationError as error:
        cause = f"This is not a file of answers as evalbot writes them. {describe_invalid(error)}."
        raise InputError(cause, fix=fix, file=str(path)) from None
    seen = set()
    for answer in answers.answers:
        if (answer.judge, answer.id) in seen:
            cause = f"There are two answers to one question on `{answer.id}`."
            raise InputError(cause, fix=fix, file=str(path))
        seen.add((answer.judge, answer.id))
    return answers
