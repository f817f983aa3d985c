"""The small value types that the config is built from."""

import ast
import re
from collections.abc import Iterable
from inspect import cleandoc, getsource
from itertools import pairwise
from typing import Annotated, Any, NamedTuple, cast

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator
from pydantic_core import PydanticCustomError

from evalbot.core.vocabulary import Severity


def _key_docstrings(section: type) -> dict[str, str]:
    """The docstring under each key in the source of a class."""
    definition = cast(ast.ClassDef, ast.parse(getsource(section)).body[0])
    docstrings = {}
    for statements in pairwise(definition.body):
        match statements:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                docstrings[name] = cleandoc(text)
    return docstrings


def _describe_keys(schema: dict[str, Any], section: type[BaseModel]) -> None:
    """Adds each key's docstring to a JSON Schema.

    Pydantic's own option for that would read the source whenever evalbot starts.
    """
    docstrings: dict[str, str] = {}
    for owner in reversed(section.__mro__):
        if issubclass(owner, ConfigSection):
            docstrings |= _key_docstrings(owner)
    for name, field in section.model_fields.items():
        if name in docstrings:
            schema["properties"][field.alias or name]["description"] = docstrings[name]


def refuse_unknown_keys(written: Iterable[str], known: list[str]) -> None:
    """Raises an error that holds the known keys, which Pydantic's own does not."""
    for key in written:
        if key not in known:
            raise PydanticCustomError("unknown_key", "Unknown key", {"key": key, "known": known})


def shorthand(key: str, *forms: type) -> BeforeValidator:
    """Lets a value of one of these types stand for the section `{key: value}`."""

    def expand(value: Any) -> Any:
        if isinstance(value, forms):
            return {key: value}
        return value

    return BeforeValidator(expand)


class ConfigSection(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, json_schema_extra=_describe_keys, defer_build=True
    )

    @classmethod
    def key_names(cls) -> list[str]:
        """Its keys, as they are written in the file."""
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _knows_every_key(cls, keys: Any) -> Any:
        if isinstance(keys, dict):
            refuse_unknown_keys(keys, cls.key_names())
        return keys


class Scale(NamedTuple):
    low: int
    high: int

    def __str__(self) -> str:
        return f"{self.low}-{self.high}"

    @property
    def grades(self) -> range:
        return range(self.low, self.high + 1)


def _scale(value: Any) -> Any:
    if isinstance(value, Scale):
        return value
    match = re.fullmatch(r"(\d{1,3}) *- *(\d{1,3})", str(value))
    if not match or int(match[1]) >= int(match[2]):
        raise ValueError("Write the lowest and the highest grade, as in `0-3`.")
    return Scale(int(match[1]), int(match[2]))


def _as_list(value: Any) -> Any:
    if isinstance(value, str):
        return [value]
    return value


_SCALAR = {"type": ["string", "number", "boolean"]}
AsList = BeforeValidator(_as_list)

Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[
    tuple[Text, ...],
    AsList,
    WithJsonSchema({"anyOf": [_SCALAR, {"type": "array", "items": _SCALAR}]}),
]
Count = Annotated[int, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
AnySeverity = Annotated[Severity, BeforeValidator(lambda value: str(value).upper())]
WrittenScale = Annotated[
    Scale, BeforeValidator(_scale), WithJsonSchema({"type": "string", "pattern": r"^\d+ *- *\d+$"})
]
