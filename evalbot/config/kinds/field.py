"""The keys of a `verdict` judge, which reads another tool's answer from a field."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from evalbot.config.judge import JudgeConfig, LabelField
from evalbot.config.values import Text, Texts, shorthand


class VerdictField(LabelField):
    field: Texts = Field(default=("verdict",), min_length=1)
    """The column or dotted path that holds the verdict."""
    reasoning: Text | None = None
    """The field that holds the reasoning."""


class FieldConfig(JudgeConfig):
    kind = "verdict"

    verdict: Annotated[VerdictField, shorthand("field", str, list)]

    @property
    def verdict_fields(self) -> tuple[str, ...]:
        return self.verdict.field

    @property
    def verdict_words(self) -> VerdictField:
        return self.verdict

    @property
    def annotation_fields(self) -> list[str]:
        fields = [*self.label.field, *self.verdict.field]
        if self.verdict.reasoning:
            fields.append(self.verdict.reasoning)
        return fields

    @model_validator(mode="after")
    def _is_not_the_label(self) -> Self:
        if set(self.verdict.field) & set(self.label.field):
            raise ValueError(
                "`verdict` reads the label's own field, so it could never disagree. Name another."
            )
        return self
