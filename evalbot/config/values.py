"""The small value types that the config is built from."""

import ast
import re
from inspect import cleandoc, getsource
from itertools import pairwise
from typing import Annotated, Any, NamedTuple, cast

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator
from pydantic_core import PydanticCustomError

from evalbot.core.vocabulary import Severity


def _describe_keys(schema: dict[str, Any], section: type[BaseModel]) -> None:
    """From the keys' docstrings. Pydantic's own option for that reads the source whenever evalbot starts."""
    for owner in (each for each in reversed(section.__mro__) if issubclass(each, ConfigSection)):
        for statements in pairwise(cast(ast.ClassDef, ast.parse(getsource(owner)).body[0]).body):
            match statements:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                    key = section.model_fields[name].alias or name
                    schema["properties"][key]["description"] = cleandoc(text)


class ConfigSection(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, json_schema_extra=_describe_keys, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _knows_every_key(cls, keys: Any) -> Any:
        """Pydantic's own error does not say which keys there are."""
        known = [field.alias or name for name, field in cls.model_fields.items()]
        if isinstance(keys, dict) and (unknown := [key for key in keys if key not in known]):
            raise PydanticCustomError("unknown_key", "Unknown key", {"key": unknown[0], "known": known})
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


_SCALAR = {"type": ["string", "number", "boolean"]}
AsList = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)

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
