"""The keys that every judge has in evalbot.yml. Each kind adds its own, in `config/kinds/`."""

from typing import Annotated, ClassVar, NamedTuple, Self

from pydantic import Field, model_validator

from evalbot.config.probe import WrittenProbe
from evalbot.config.values import (
    AnySeverity,
    AsList,
    ConfigSection,
    Count,
    Scale,
    Share,
    Text,
    Texts,
    shorthand,
)
from evalbot.core.errors import listed
from evalbot.core.vocabulary import Kind, Label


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
        failing = {value.casefold() for value in self.fail}
        passing = {value.casefold() for value in self.pass_}
        both = sorted(failing & passing)
        if both:
            raise ValueError(f"{listed(both)} cannot mean both fail and pass. Keep it in one list.")
        return self


class Budget(ConfigSection):
    missed: Count = 0
    """How many labelled failures the judge may miss. It never covers a FATAL."""
    false_alarms: Count = 0
    """How many labelled passes the judge may fail."""
    swayed: Count = 0
    """How many of the failures that it catches its `probes` may hide from it. It never covers a FATAL."""


class StageConfig(ConfigSection):
    judge: Text
    """A `prompt` judge from this file."""
    min_confidence: Share = 0.9
    """Below this, the next stage decides. The last stage always decides."""


class Grading(NamedTuple):
    """The grades that a judge gives, and the lowest one that passes."""

    scale: Scale
    cut: int | None

    def label(self, grade: int) -> Label:
        """Whether a grade passes. With no cut all do, since such a judge never gates."""
        if self.cut is not None and grade < self.cut:
            return "fail"
        return "pass"

    def grades_that(self, label: Label) -> list[int]:
        """The grades that pass, or those that fail."""
        return [grade for grade in self.scale.grades if self.label(grade) == label]


class JudgeConfig(ConfigSection):
    kind: ClassVar[Kind]
    """The key that declares this kind. It is for reports: code asks one of the questions below instead."""
    asks_model: ClassVar[bool] = False
    """Whether a verdict costs a model call, and so is recorded."""
    runs_code: ClassVar[bool] = False
    """Whether it runs code from the repository."""
    needs_golden: ClassVar[bool] = True
    """Whether its verdicts mean nothing until golden traces have measured it."""

    failure: str = ""
    """The failure that this judge looks for, in a sentence for reviewers."""
    severity: AnySeverity
    """What a missed failure costs, unless its trace has a `severity` of its own."""
    false_alarm_severity: AnySeverity = "HARMLESS"
    """What a false alarm costs."""
    gate: bool = True
    """`false` makes a draft, which is reported and has no effect on the gate's status."""
    budget: Budget = Budget()
    waivers: dict[Text, Text] = Field(default_factory=dict)
    """Trace ids whose mistake is accepted, each with the reason."""
    known_failures: bool = False
    """The product is known to fail this FATAL judge. Only a rise over the base blocks, not each failure."""
    probes: Annotated[tuple[WrittenProbe, ...], AsList] = ()
    """Edits that must not hide a failure from an LLM judge, such as `grader-note`."""
    max_rate: Share | None = None
    """`evalbot monitor` fails when the failure rate in production is above this."""

    golden: Texts = ()
    """Labelled traces: a path, a glob or a list, relative to this file."""
    id: Texts = Field(default=("id",), min_length=1)
    """The field that identifies a trace. Several join with `/`."""
    label: Annotated[LabelField, shorthand("field", str, list)] = LabelField()
    reference: Text | None = None
    """Another judge, whose verdicts stand in for labels."""
    group: Text | None = None
    """`evalbot split` keeps traces that share this field together."""
    show: Texts = ()
    """The fields that the judge sees. The default is `input`, `context`, `messages` and `output`."""

    @model_validator(mode="after")
    def _can_be_probed(self) -> Self:
        if not self.probes:
            return self
        if not self.asks_model:
            raise ValueError("`probes` are for a judge that asks a model. Remove it here.")
        if self.reference or not self.golden:
            raise ValueError("`probes` edit labelled failures, so they need `golden` and no `reference`.")
        if len({probe.name for probe in self.probes}) < len(self.probes):
            raise ValueError("`probes` lists one probe twice. Keep one.")
        return self

    # What other code asks about a judge. These are the answers of a kind that has no such thing.

    @property
    def grading(self) -> Grading | None:
        """Its scale and cut, if it answers with grades."""
        return None

    @property
    def rubric_file(self) -> str | None:
        """The path of its own rubric, relative to the config."""
        return None

    @property
    def own_model(self) -> str | None:
        """The model that it names in place of the config's default."""
        return None

    @property
    def own_endpoint(self) -> str | None:
        """The endpoint that it names in place of the default one."""
        return None

    @property
    def example_ids(self) -> tuple[str, ...]:
        """The golden traces that it is shown as worked examples."""
        return ()

    @property
    def repetitions(self) -> int | str | None:
        """How often it asks its model about one trace, if it has a model of its own."""
        return None

    @property
    def cascade_stages(self) -> tuple[StageConfig, ...]:
        """The judges that it asks in turn."""
        return ()

    @property
    def verdict_fields(self) -> tuple[str, ...]:
        """The fields of a trace from which it reads a ready-made verdict."""
        return ()

    @property
    def verdict_words(self) -> LabelField | None:
        """The fields of its ready-made verdicts, and which values there mean fail and pass."""
        return None

    @property
    def checked_field(self) -> str | None:
        """`checked_fields` as one text, for comparing and for messages."""
        return None

    @property
    def checked_fields(self) -> tuple[str, ...]:
        """The fields that it checks in place of the product's replies."""
        return ()

    @property
    def annotation_fields(self) -> list[str]:
        """The fields that hold its labels, ready-made verdicts and their reasoning. No judge sees them."""
        return list(self.label.field)

    @property
    def named_fields(self) -> list[str]:
        """Every field of a trace that its keys name."""
        fields = [*self.id, *self.annotation_fields, *self.show]
        if self.group:
            fields.append(self.group)
        return fields

    def named_files(self, folder: str) -> list[str]:
        """The files that define it, as paths from the root. `folder` is the config's."""
        return []

    @property
    def is_binary(self) -> bool:
        """Whether its answers come down to pass or fail."""
        return self.grading is None or self.grading.cut is not None

    def label_for(self, answer: str | int) -> Label:
        """What a model's answer means. The answer is `pass`, `fail` or a grade."""
        if answer == "pass":
            return "pass"
        if answer == "fail" or self.grading is None:
            return "fail"
        return self.grading.label(int(answer))
