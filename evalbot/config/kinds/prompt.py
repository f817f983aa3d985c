"""The keys of a `prompt` judge."""

import posixpath
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from evalbot.config.judge import Grading, JudgeConfig
from evalbot.config.values import AsList, Text, Texts, WrittenScale
from evalbot.core.errors import listed
from evalbot.core.vocabulary import ConversationPart, MediaKind

WHY_BINARY = (
    "A gating judge is binary: a score has no confusion matrix, and an average hides the one failure that "
    "matters. Ask one pass-or-fail question for each judge, or declare a `scale` with a `cut`."
)
MOST_REPEATS = 25
_RESERVED_PARAMS = ("model", "messages", "response_format", "stream", "n")


class PromptConfig(JudgeConfig):
    kind = "prompt"
    asks_model = True

    prompt: Text
    """The file with an LLM's rubric."""
    model: Text | None = None
    params: dict[str, Any] = Field(default_factory=dict)
    """Sent to the model as given, such as `temperature`."""
    examples: Texts = ()
    """Ids of `train` traces to show as worked examples."""
    leave_out: Annotated[tuple[Literal[MediaKind, ConversationPart], ...], AsList] = ()
    """Attachments, or parts of a conversation, that the judge does without. A mark stands in their place."""
    endpoint: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")] | None = None
    """`cheap` picks EVALBOT_CHEAP_BASE_URL and EVALBOT_CHEAP_API_KEY."""
    repeats: Annotated[int, Field(ge=1, le=MOST_REPEATS)] | Literal["auto"] = 1
    """Ask this many times and record the majority. `auto` asks until one verdict leads by three."""
    response_format: Literal["json_schema", "json_object", "none"] = "json_schema"
    """For endpoints without strict structured output."""
    scale: WrittenScale | None = None
    """Ask for a grade, such as `0-3`, for `evalbot calibrate`."""
    cut: int | None = None
    """The lowest grade that passes. A judge with a `scale` can gate only through it."""

    @property
    def grading(self) -> Grading | None:
        if self.scale is None:
            return None
        return Grading(self.scale, self.cut)

    @property
    def rubric_file(self) -> str:
        return self.prompt

    @property
    def own_model(self) -> str | None:
        return self.model

    @property
    def own_endpoint(self) -> str | None:
        return self.endpoint

    @property
    def example_ids(self) -> tuple[str, ...]:
        return self.examples

    @property
    def repetitions(self) -> int | str:
        return self.repeats

    def named_files(self, folder: str) -> list[str]:
        return [posixpath.join(folder, self.prompt)]

    @field_validator("params")
    @classmethod
    def _sets_no_reserved_param(cls, params: dict[str, Any]) -> dict[str, Any]:
        reserved = [key for key in _RESERVED_PARAMS if key in params]
        if reserved:
            raise ValueError(f"evalbot sets {listed(reserved)} itself. Remove it from `params`.")
        return params

    @model_validator(mode="after")
    def _gates_only_on_pass_or_fail(self) -> Self:
        if self.gate and not self.is_binary:
            raise ValueError(f"{WHY_BINARY} Set `gate: false` to use it for calibration only.")
        if self.cut is not None and (self.scale is None or self.cut not in self.scale.grades[1:]):
            raise ValueError(
                "`cut` is the lowest grade that passes. It needs a `scale` with a grade below it."
            )
        return self
