"""Pieces that several results share."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema
from pydantic_core import CoreSchema, core_schema

from evalbot.core.disclosure import Quotable
from evalbot.core.errors import listed
from evalbot.core.verdicts import Location
from evalbot.core.vocabulary import Severity, pluralize

SeverityCounts = dict[Severity, int]
_MOST_NAMED = 11


class Part(BaseModel):
    """The base of every part of a result."""

    model_config = ConfigDict(defer_build=True, serialize_by_alias=True, allow_inf_nan=False)


def _own_schema(part: type[Part], _: object) -> CoreSchema:
    return core_schema.no_info_plain_validator_function(part.model_validate)


_AnyPart = TypeVar("_AnyPart", bound=Part)
Deferred = Annotated[_AnyPart, GetPydanticSchema(_own_schema)]
"""A part that most results lack. Pydantic builds its schema only for a result that has it, to save time."""


def optional() -> Any:
    """A field that the JSON leaves out when it does not apply."""
    return Field(default=None, exclude_if=lambda value: value is None)


class Matrix(Part):
    """How many traces are in each cell of a confusion matrix."""

    caught: int = 0
    missed: int = 0
    false_alarms: int = 0
    cleared: int = 0

    @property
    def failures(self) -> int:
        return self.caught + self.missed

    @property
    def passes(self) -> int:
        return self.false_alarms + self.cleared

    @property
    def total(self) -> int:
        return self.failures + self.passes


class Where(Part):
    """The place at which a trace went wrong."""

    field: str
    turn: int | None = optional()
    """Counted from 1, if the field is a conversation."""
    role: Quotable[str | None] = optional()
    call: Quotable[str | None] = optional()
    """The name of the tool, if the place is a call."""
    quote: Quotable[str | None] = None
    """The trace's own words there."""


class Quoted(Part):
    """A trace in a report."""

    id: str
    file: str | None = None
    line: int | None = None
    text: Quotable[dict[str, str]] = Field(default_factory=dict)
    reasoning: Quotable[str | None] = None
    failed_checks: list[str] | None = optional()
    """Of a rule. They quote only the config, so they are never withheld."""
    content: Quotable[dict[str, Any]] = Field(default_factory=dict, exclude=True)
    """The fields that `text` was made of, which a page draws as a conversation."""
    locations: list[Location] = Field(default_factory=list, exclude=True)
    """Where in `content` the trace failed. A page opens there."""
    where: Where | None = optional()
    """The first of those places, in a trace of the product."""

    @property
    def source_key(self) -> tuple[str | None, int | None, str]:
        """Tells it from every other trace of the run. Two files may use one id."""
        return self.file, self.line, self.id


class Problem(Part):
    """A trace that could not be used, and why: the judge gave an error, it is unfinished, or it leaked."""

    id: str
    file: str | None = None
    line: int | None = None
    cause: str
    detail: Quotable[str | None] = None


class Usage(Part):
    """What a run's model calls took."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cache_read_tokens: int | None = optional()
    """The prompt tokens that the provider read from its cache."""
    cache_write_tokens: int | None = optional()
    cost: float | None = None
    saved_by_caching: float | None = optional()
    """The dollars that the provider's cache saved. It is negative if writing cost more than reading saved."""
    planned_calls: int | None = optional()
    """What a dry run would have asked, at least."""
    notes: list[str] | None = optional()
    """What went wrong on the way to the verdicts, such as a cascade's stage that failed."""

    @property
    def in_words(self) -> str:
        """The calls, tokens and cost, as a report's last sentence."""
        saved = round(self.saved_by_caching or 0, 4)
        if self.planned_calls is not None:
            sentence = f"Dry run: it would make at least {pluralize(self.planned_calls, 'model call')}"
            if self.cost is not None:
                sentence += f", for about ${self.cost:,.4f}"
            if saved > 0:
                sentence += f", after prompt caching saves ${saved:,.4f}"
            return f"{sentence}."
        sentence = pluralize(self.calls, "model call")
        if self.calls:
            sentence += f", {self.prompt_tokens:,} prompt and {self.completion_tokens:,} completion tokens"
        if self.cost is not None:
            sentence += f", ${self.cost:,.4f}"
        if saved > 0:
            return f"{sentence}. Prompt caching saved ${saved:,.4f}."
        if self.cache_read_tokens:
            return f"{sentence}. The provider read {self.cache_read_tokens:,} prompt tokens from its cache."
        return f"{sentence}."


def named(judges: Sequence[str]) -> str:
    """As the subject of a sentence: `a`, `b` and `c`."""
    if 1 < len(judges) <= _MOST_NAMED + 1:
        return f"{listed(judges[:-1], _MOST_NAMED)} and `{judges[-1]}`"
    return listed(judges, _MOST_NAMED)


def by_reason(reasons: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """From pairs of a judge and a reason: each reason once, after the names of the judges that share it."""
    judges: dict[str, list[str]] = {}
    for name, reason in reasons:
        judges.setdefault(reason, []).append(name)
    return [(named(names), reason) for reason, names in judges.items()]
