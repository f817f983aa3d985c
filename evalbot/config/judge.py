"""One judge, as evalbot.yml declares it."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from evalbot.config.rule import Rule
from evalbot.config.values import AnySeverity, AsList, ConfigSection, Count, Share, Text, Texts, WrittenScale
from evalbot.core.errors import listed
from evalbot.core.vocabulary import KINDS, Kind, MediaKind

WHY_BINARY = (
    "A gating judge is binary: a score has no confusion matrix, and an average hides the one failure that "
    "matters. Ask one pass-or-fail question for each judge, or declare a `scale` with a `cut`."
)
MOST_REPEATS = 25
_PROMPT_KEYS = (
    "model",
    "leave_out",
    "params",
    "examples",
    "endpoint",
    "repeats",
    "response_format",
    "scale",
    "cut",
)
_OWN_PARAMS = ("model", "messages", "response_format", "stream", "n")


class LabelField(ConfigSection):
    field: Texts = Field(default=("label",), min_length=1)
    """A column or dotted path. List several for several raters: the majority decides."""
    fail: Texts = ()
    """The values that mean fail."""
    pass_: Texts = Field(default=(), alias="pass")
    """The values that mean pass."""

    @model_validator(mode="after")
    def _both_lists_or_neither(self) -> Self:
        if bool(self.fail) != bool(self.pass_):
            raise ValueError(
                "Give both `fail:` and `pass:`, so that a mistyped value is not taken for either."
            )
        if both := {value.casefold() for value in self.fail} & {value.casefold() for value in self.pass_}:
            raise ValueError(f"{listed(sorted(both))} cannot mean both fail and pass. Keep it in one list.")
        return self


class VerdictField(LabelField):
    field: Texts = Field(default=("verdict",), min_length=1)
    """The column or dotted path that holds the verdict."""
    reasoning: Text | None = None
    """The field that holds the reasoning."""


class Budget(ConfigSection):
    missed: Count = 0
    """How many labelled failures the judge may miss. It never covers a FATAL."""
    false_alarms: Count = 0
    """How many labelled passes the judge may fail."""


class StageConfig(ConfigSection):
    judge: Text
    """A `prompt` judge from this file."""
    min_confidence: Share = 0.9
    """Below this, the next stage decides. The last stage always decides."""


def _shorthand(key: str, *forms: type) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, forms) else value)


class JudgeConfig(ConfigSection):
    # Built first, so that `Config` reuses it. Deferred, it would be built a second time when it is dumped.
    model_config = ConfigDict(defer_build=False)

    failure: str = ""
    """The failure that this judge looks for, in a sentence for reviewers."""
    severity: AnySeverity
    """What a missed failure costs, unless its trace has a `severity` of its own."""
    false_alarm_severity: AnySeverity = "HARMLESS"
    """What a false alarm costs."""
    gate: bool = True
    """`false` makes a draft, which is reported and neither blocks nor clears anything."""
    budget: Budget = Budget()
    waivers: dict[Text, Text] = Field(default_factory=dict)
    """Trace ids whose mistake is accepted, each with the reason."""
    max_rate: Share | None = None
    """`evalbot monitor` fails when the failure rate in production is above this."""

    golden: Texts = ()
    """Labelled traces: a path, a glob or a list, relative to this file."""
    id: Texts = Field(default=("id",), min_length=1)
    """The field that identifies a trace. Several join with `/`."""
    label: Annotated[LabelField, _shorthand("field", str, list)] = LabelField()
    reference: Text | None = None
    """Another judge, whose verdicts stand in for labels."""
    group: Text | None = None
    """`evalbot split` keeps traces that share this field together."""
    show: Texts = ()
    """The fields that the judge sees. The default is `input`, `context`, `messages` and `output`."""

    prompt: Text | None = None
    """The file with an LLM's rubric."""
    verdict: Annotated[VerdictField, _shorthand("field", str, list)] | None = None
    rule: Rule | None = None
    python: Annotated[str, Field(pattern=r"^[\w.]+:\w+$")] | None = None
    """`module:function`, from this repository."""
    stages: (
        Annotated[tuple[Annotated[StageConfig, _shorthand("judge", str)], ...], Field(min_length=2)] | None
    ) = None
    """A cascade of `prompt` judges, cheapest first."""

    model: Text | None = None
    params: dict[str, Any] = Field(default_factory=dict)
    """Sent to the model as given, such as `temperature`."""
    examples: Texts = ()
    """Ids of `train` traces to show as worked examples."""
    leave_out: Annotated[tuple[MediaKind, ...], AsList] = ()
    """Kinds of attachment that the judge does without: it reads `[image]` in an image's place."""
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
    def kind(self) -> Kind:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    @property
    def is_binary(self) -> bool:
        return self.scale is None or self.cut is not None

    @field_validator("params")
    @classmethod
    def _leaves_the_request_whole(cls, params: dict[str, Any]) -> dict[str, Any]:
        if taken := [key for key in _OWN_PARAMS if key in params]:
            raise ValueError(f"evalbot sets {listed(taken)} itself. Remove it from `params`.")
        return params

    @model_validator(mode="after")
    def _decides_in_one_way(self) -> Self:
        kinds = [kind for kind in KINDS if getattr(self, kind) is not None]
        if len(kinds) != 1:
            found = f"this one has {listed(kinds)}" if kinds else "this one has none"
            raise ValueError(f"A judge needs exactly one of {listed(KINDS)}; {found}.")
        if self.gate and not self.is_binary:
            raise ValueError(f"{WHY_BINARY} Set `gate: false` to use it for calibration only.")
        if self.prompt is None and (unused := [key for key in _PROMPT_KEYS if key in self.model_fields_set]):
            raise ValueError(f"Only a `prompt` judge uses {listed(unused)}. Remove it here.")
        if self.cut is not None and (self.scale is None or self.cut not in self.scale.grades[1:]):
            raise ValueError(
                "`cut` is the lowest grade that passes. It needs a `scale` with a grade below it."
            )
        if self.verdict and set(self.verdict.field) & set(self.label.field):
            raise ValueError(
                "`verdict` reads the label's own field, so it could never disagree. Name another."
            )
        return self
