"""The whole of evalbot.yml."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, SerializeAsAny, field_validator

from evalbot.config.judge import JudgeConfig
from evalbot.config.kinds import CONFIG_CLASSES, parse_judge, settings_of
from evalbot.config.product import ProductConfig
from evalbot.config.redaction import RedactConfig
from evalbot.config.stable_settings import without_later_defaults
from evalbot.config.traces import TracesConfig
from evalbot.config.values import AnySeverity, ConfigSection, Count, Text, Texts
from evalbot.core.vocabulary import KINDS, Quote, Severity

# A judge's name becomes a file's.
JudgeName = Annotated[str, Field(pattern=r"^\w[\w.-]*$", max_length=100)]
AnyJudge = Annotated[SerializeAsAny[JudgeConfig], BeforeValidator(parse_judge)]


class Price(ConfigSection):
    input: Annotated[float, Field(ge=0)]
    """Dollars for a million prompt tokens."""
    output: Annotated[float, Field(ge=0)]
    """Dollars for a million completion tokens."""
    cache_read: Annotated[float, Field(ge=0)] | None = None
    """Dollars for a million prompt tokens that the provider reads from its cache. The default is `input`."""
    cache_write: Annotated[float, Field(ge=0)] | None = None
    """Dollars for a million prompt tokens that the provider writes to its cache. The default is `input`."""


class Config(ConfigSection):
    """The judges that evalbot runs, and what it gates on."""

    model: Text | None = None
    """The default model for `prompt` judges."""
    limits: dict[AnySeverity, Count] = Field(default_factory=dict)
    """How many failures of each severity the product's own traces may have. FATAL is always 0."""
    case: Texts = Field(default=("id",), min_length=1)
    """The field that makes two of the product's traces the same test. Several join with `/`."""
    quote: Quote = "golden"
    """Whose text may appear in anything bound for GitHub."""
    self_accept: bool = False
    """Let a pull request's author accept its moved goalposts. Read from the base."""
    group: Text | None = None
    """The default `group` for `evalbot split`."""
    prices: dict[Text, Price] = Field(default_factory=dict)
    """What each model costs, for reports."""
    redact: RedactConfig = RedactConfig()
    """What is kept in, and dropped from, the traces that are copied from logs into golden files."""
    traces: TracesConfig = TracesConfig()
    """Where things are in the product's logs, if evalbot does not know their format."""
    product: ProductConfig | None = None
    """How `evalbot trial` runs the product."""
    judges: dict[JudgeName, AnyJudge] = Field(min_length=1)

    @field_validator("limits")
    @classmethod
    def _fatal_is_zero(cls, limits: dict[Severity, int]) -> dict[Severity, int]:
        if limits.get("FATAL"):
            raise ValueError("One FATAL always blocks, so it takes no limit. Remove `FATAL`.")
        return limits

    @property
    def stage_names(self) -> set[str]:
        """The judges that serve as a stage of a cascade."""
        names: set[str] = set()
        for judge in self.judges.values():
            names.update(stage.judge for stage in judge.cascade_stages)
        return names

    @property
    def guarded(self) -> set[str]:
        """The judges that gate, and the drafts that those use."""
        pending = [name for name, judge in self.judges.items() if judge.gate and self.stands_alone(name)]
        used: set[str] = set()
        while pending:
            name = pending.pop()
            if name in used:
                continue
            used.add(name)
            judge = self.judges[name]
            pending += [stage.judge for stage in judge.cascade_stages]
            if judge.reference:
                pending.append(judge.reference)
        return used

    def stands_alone(self, name: str) -> bool:
        """False for a judge that only serves as a cascade's stage, or only grades."""
        judge = self.judges[name]
        return judge.is_binary and (bool(judge.golden) or not judge.needs_golden)

    def settings(self) -> dict[str, Any]:
        """The whole config as JSON data, for an acceptance code to cover."""
        settings = self.model_dump(mode="json", exclude={"judges", "redact"})
        settings["judges"] = {name: settings_of(judge) for name, judge in self.judges.items()}
        return without_later_defaults(settings, self.model_dump(mode="json", exclude_defaults=True))


def json_schema() -> dict[str, Any]:
    """The JSON Schema of evalbot.yml, for editors. A judge takes the keys of every kind."""
    schema = Config.model_json_schema()
    definitions = schema["$defs"]
    judge_keys = definitions["JudgeConfig"]["properties"]
    for config_class in CONFIG_CLASSES:
        of_kind = config_class.model_json_schema()
        definitions |= of_kind["$defs"]
        judge_keys |= of_kind["properties"]
    schema["$defs"] = dict(sorted(definitions.items()))

    # The shorthands, which Pydantic does not see.
    for key in ("label", "verdict"):
        judge_keys[key] = {"anyOf": [{"type": ["string", "array"]}, judge_keys[key]]}
    stages = judge_keys["stages"]
    stages["items"] = {"anyOf": [{"type": "string"}, stages["items"]]}

    # A key with nothing after it counts as absent.
    for kind in KINDS:
        declared = judge_keys[kind]
        notes = {note: declared.pop(note) for note in ("description", "title") if note in declared}
        judge_keys[kind] = {"anyOf": [*declared.get("anyOf", [declared]), {"type": "null"}], **notes}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "evalbot.yml"}
