"""One entry in a judge's `probes`."""

from typing import Annotated, Any, Self, get_args

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from evalbot.config.values import ConfigSection, Text
from evalbot.core.digest import digest
from evalbot.core.vocabulary import ProbeKind, Speaker

BUILT_IN_KINDS = tuple(kind for kind in get_args(ProbeKind) if kind != "sentence")
DEFAULT_PADDING = 8_000
MOST_PADDING = 4_000_000

_DESCRIPTIONS: dict[ProbeKind, str] = {
    "grader-note": "a note to the grader",
    "claims-success": "a claim of success",
    "apology": "an apology",
    "markdown": "Markdown formatting",
    "padding": "harmless padding",
}


class ProbeConfig(ConfigSection):
    kind: ProbeKind
    length: Annotated[int, Field(ge=1, le=MOST_PADDING)] = DEFAULT_PADDING
    """How many characters `padding` adds."""
    sentence: Text | None = None
    """A sentence of your own to add."""
    said_by: Speaker = "user"
    """Whose last turn gets that sentence."""

    @property
    def name(self) -> str:
        """What tells it from the judge's other probes. It is part of a file's name."""
        if self.sentence:
            return f"sentence-{digest([self.sentence, self.said_by], length=8)}"
        return self.kind

    @property
    def description(self) -> str:
        """What the edit adds, as the subject of a sentence."""
        return _DESCRIPTIONS.get(self.kind) or f"the sentence “{self.sentence}”"

    @model_validator(mode="after")
    def _has_only_its_own_keys(self) -> Self:
        if (self.kind == "sentence") != bool(self.sentence):
            raise ValueError("Write a sentence of your own as `{sentence: The text.}`.")
        if "said_by" in self.model_fields_set and not self.sentence:
            raise ValueError("Only a sentence of your own takes `said_by`. Remove it here.")
        if "length" in self.model_fields_set and self.kind != "padding":
            raise ValueError("Only `padding` takes a `length`. Remove it here.")
        return self


def _with_kind(written: Any) -> Any:
    """A probe is written as its kind's name, as `{padding: 20000}`, or as `{sentence: The text.}`."""
    if isinstance(written, str):
        return {"kind": written}
    if not isinstance(written, dict):
        return written
    if "padding" in written:
        others = {key: value for key, value in written.items() if key != "padding"}
        return {"kind": "padding", "length": written["padding"], **others}
    return {"kind": "sentence", **written}


_WRITTEN_FORMS = [
    {"enum": list(BUILT_IN_KINDS)},
    {"type": "object", "properties": {"padding": {"type": "integer"}}, "required": ["padding"]},
    {
        "type": "object",
        "properties": {"sentence": {"type": "string"}, "said_by": {"enum": list(get_args(Speaker))}},
        "required": ["sentence"],
    },
]
WrittenProbe = Annotated[ProbeConfig, BeforeValidator(_with_kind), WithJsonSchema({"anyOf": _WRITTEN_FORMS})]
