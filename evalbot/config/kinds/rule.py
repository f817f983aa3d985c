"""The keys of a `rule` judge: its checks."""

import json
import posixpath
from collections.abc import Callable
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, WithJsonSchema, field_validator, model_validator

from evalbot.config.judge import JudgeConfig
from evalbot.config.values import ConfigSection, Count, Text, Texts
from evalbot.core.errors import listed

Schema = dict[str, Any]

# These stand where the name of a tool or of an argument would.
ALL_TOOLS = ""
ALL_ARGUMENTS = ""
# In `field`, this names the arguments of every call, wherever the trace logs it.
CALL_ARGUMENTS = "tool_calls.arguments"

_REPLY_FIELDS = ("messages", "output")
_CALL_FIELDS = ("messages", "output", "tool_calls")


def _as_list_of_orders(value: Any) -> Any:
    """One order may be written without the list around it."""
    if value and isinstance(value, list) and isinstance(value[0], str):
        return [value]
    return value


_NAMES = {"type": "array", "items": {"type": "string"}, "minItems": 2}
_Orders = Annotated[
    tuple[tuple[Text, ...], ...],
    BeforeValidator(_as_list_of_orders),
    WithJsonSchema({"anyOf": [_NAMES, {"type": "array", "items": _NAMES}]}),
]


class Arguments(ConfigSection):
    json_schema: Schema | Text | None = None
    """A JSON Schema that the arguments must satisfy, or the path of one."""
    equal: dict[Text, Text] | Text | None = None
    """For each argument, the field of the trace that it must equal. Or one field that holds them all."""

    @property
    def fields_by_argument(self) -> dict[str, str]:
        """For each argument, or for ALL_ARGUMENTS, the field that it must equal."""
        if isinstance(self.equal, str):
            return {ALL_ARGUMENTS: self.equal}
        return self.equal or {}

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if self.json_schema is None and not self.equal:
            raise ValueError("This checks nothing. Add `json_schema` or `equal`.")
        return self


class Rule(ConfigSection):
    field: Text | Annotated[tuple[Text, ...], Field(min_length=1)] | None = None
    """What to check, or a list. The default is `output` and the assistant's turns in `messages`.
    `tool_calls.arguments` stands for the arguments of every call."""
    must_match: Texts = ()
    """Regular expressions that must all be found."""
    must_not_match: Texts = ()
    """Regular expressions of which none may be found."""
    min_length: Count | None = None
    """The fewest characters."""
    max_length: Count | None = None
    """The most characters."""
    json_schema: Schema | Text | None = None
    """A JSON Schema that the reply must satisfy, or the path of one."""
    must_call: Texts = ()
    """Tools that must all be called."""
    must_not_call: Texts = ()
    """Tools of which none may be called."""
    arguments: dict[Text, Arguments] = {}  # noqa: RUF012
    """For each tool, what the arguments of its every call must be."""
    call_order: _Orders = ()
    """Tools in order: none may be called until the one before it has been. Or several such lists."""
    max_calls: Count | dict[Text, Count] | None = None
    """The most calls in all, or for each tool."""
    expected_calls: Text | None = None
    """A field that lists calls, each of which must be made with the same arguments."""

    @property
    def fields(self) -> tuple[str, ...]:
        """What `field` names, if anything."""
        if isinstance(self.field, str):
            return (self.field,)
        return self.field or ()

    @property
    def reply_fields(self) -> tuple[str, ...]:
        """The fields in which it looks for replies."""
        return self.fields or _REPLY_FIELDS

    @property
    def call_fields(self) -> tuple[str, ...]:
        """The fields in which it looks for calls."""
        if not self.fields or CALL_ARGUMENTS in self.fields:
            return _CALL_FIELDS
        return self.fields

    @property
    def call_limits(self) -> dict[str, int]:
        """The most calls of each tool, or of ALL_TOOLS."""
        if isinstance(self.max_calls, int):
            return {ALL_TOOLS: self.max_calls}
        return self.max_calls or {}

    @property
    def ordered_pairs(self) -> list[tuple[str, str]]:
        """Each tool in `call_order`, paired with the one that must follow it."""
        pairs: list[tuple[str, str]] = []
        for order in self.call_order:
            pairs += pairwise(order)
        return list(dict.fromkeys(pairs))

    def named_fields(self) -> dict[str, str]:
        """Each field of a trace that the rule names, with the key that names it."""
        named = dict.fromkeys(self.fields, "field")
        if self.expected_calls:
            named[self.expected_calls] = "expected_calls"
        for tool, arguments in self.arguments.items():
            named |= dict.fromkeys(arguments.fields_by_argument.values(), f"arguments.{tool}.equal")
        return named

    def schema_files(self) -> list[str]:
        """The schemas that are given as paths."""
        schemas = [self.json_schema, *(each.json_schema for each in self.arguments.values())]
        return [schema for schema in schemas if isinstance(schema, str)]

    def with_schemas(self, read: Callable[[str, str], Schema]) -> Self:
        """A copy that has `read(key, path)` in place of each schema's path."""

        def loaded(key: str, schema: Schema | str | None) -> Schema | None:
            if isinstance(schema, str):
                return read(key, schema)
            return schema

        arguments = {}
        for tool, checks in self.arguments.items():
            schema = loaded(f"arguments.{tool}.json_schema", checks.json_schema)
            arguments[tool] = checks.model_copy(update={"json_schema": schema})
        schema = loaded("json_schema", self.json_schema)
        return self.model_copy(update={"arguments": arguments, "json_schema": schema})

    def checks(self) -> frozenset[tuple[str, str]]:
        """Each single check, as its key and its canonical text. `field` is no check."""
        checks: list[tuple[str, object]] = []
        for key in ("must_match", "must_not_match", "must_call", "must_not_call"):
            checks += [(key, each) for each in getattr(self, key)]
        for key in ("min_length", "max_length", "json_schema", "expected_calls"):
            if getattr(self, key) is not None:
                checks.append((key, getattr(self, key)))
        for tool, arguments in self.arguments.items():
            if arguments.json_schema is not None:
                checks.append(("arguments", [tool, arguments.json_schema]))
            for argument, field in arguments.fields_by_argument.items():
                checks.append(("arguments", [tool, argument, field]))
        checks += [("call_order", pair) for pair in self.ordered_pairs]
        checks += [("max_calls", limit) for limit in self.call_limits.items()]
        return frozenset((key, json.dumps(value, sort_keys=True)) for key, value in checks)

    @field_validator("call_order")
    @classmethod
    def _orders_something(cls, orders: tuple[tuple[str, ...], ...]) -> tuple[tuple[str, ...], ...]:
        if any(len(order) < 2 or len(set(order)) < len(order) for order in orders):
            raise ValueError("An order takes two or more different tools, as in `[verify, refund]`.")
        return orders

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if not self.checks():
            check_keys = [key for key in self.key_names() if key != "field"]
            raise ValueError(f"The rule checks nothing. Add one of {listed(check_keys, 12)}.")
        checks_last_reply = (self.min_length, self.max_length, self.json_schema) != (None, None, None)
        if checks_last_reply and self.fields == (CALL_ARGUMENTS,):
            raise ValueError(
                f"Only patterns search `{CALL_ARGUMENTS}`. Give a tool's schema under `arguments` instead."
            )
        return self


class RuleConfig(JudgeConfig):
    kind = "rule"
    needs_golden = False

    rule: Rule

    @property
    def checked_field(self) -> str | None:
        return ", ".join(self.rule.fields) or None

    @property
    def checked_fields(self) -> tuple[str, ...]:
        return self.rule.fields

    @property
    def named_fields(self) -> list[str]:
        return [*super().named_fields, *self.rule.named_fields()]

    def named_files(self, folder: str) -> list[str]:
        return [posixpath.join(folder, file) for file in self.rule.schema_files()]
