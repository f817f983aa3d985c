"""The checks of a `rule` judge."""

import json
from collections.abc import Callable
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, WithJsonSchema, field_validator, model_validator

from evalbot.config.values import ConfigSection, Count, Text, Texts
from evalbot.core.errors import listed

Schema = dict[str, Any]

_NAMES = {"type": "array", "items": {"type": "string"}, "minItems": 2}
# One order may be written without the list around it.
_Orders = Annotated[
    tuple[tuple[Text, ...], ...],
    BeforeValidator(lambda v: [v] if v and isinstance(v, list) and isinstance(v[0], str) else v),
    WithJsonSchema({"anyOf": [_NAMES, {"type": "array", "items": _NAMES}]}),
]


class Arguments(ConfigSection):
    json_schema: Schema | Text | None = None
    """A JSON Schema that the arguments must satisfy, or the path of one."""
    equal: dict[Text, Text] | Text | None = None
    """For each argument, the field of the trace that it must equal. Or one field that holds them all."""

    @property
    def fields_by_argument(self) -> dict[str, str]:
        """The blank name stands for all the arguments."""
        return {"": self.equal} if isinstance(self.equal, str) else self.equal or {}

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if self.json_schema is None and not self.equal:
            raise ValueError("This checks nothing. Add `json_schema` or `equal`.")
        return self


class Rule(ConfigSection):
    field: Text | None = None
    """What to check. The default is `output`, or else the assistant's turns in `messages`."""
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
    def call_limits(self) -> dict[str, int]:
        """The blank name stands for all tools."""
        return {"": self.max_calls} if isinstance(self.max_calls, int) else self.max_calls or {}

    @property
    def ordered_pairs(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys(pair for order in self.call_order for pair in pairwise(order)))

    def named_fields(self) -> dict[str, str]:
        """Each field of a trace that the rule names, with the key that names it."""
        named = {self.field: "field", self.expected_calls: "expected_calls"}
        for tool, arguments in self.arguments.items():
            named |= dict.fromkeys(arguments.fields_by_argument.values(), f"arguments.{tool}.equal")
        return {path: key for path, key in named.items() if path}

    def with_schemas(self, read: Callable[[str, str], Schema]) -> Self:
        """A copy that has `read(key, path)` in place of each schema's path."""

        def resolved(key: str, schema: Schema | str | None) -> dict[str, Schema | None]:
            return {"json_schema": read(key, schema) if isinstance(schema, str) else schema}

        arguments = {
            tool: each.model_copy(update=resolved(f"arguments.{tool}.json_schema", each.json_schema))
            for tool, each in self.arguments.items()
        }
        return self.model_copy(update={"arguments": arguments, **resolved("json_schema", self.json_schema)})

    def checks(self) -> frozenset[tuple[str, str]]:
        """Each single check, as its key and its canonical text. `field` is no check."""
        lists = ("must_match", "must_not_match", "must_call", "must_not_call")
        singles = ("min_length", "max_length", "json_schema", "expected_calls")
        checks = [(key, each) for key in lists for each in getattr(self, key)]
        checks += [(key, getattr(self, key)) for key in singles if getattr(self, key) is not None]
        for tool, arguments in self.arguments.items():
            if arguments.json_schema is not None:
                checks.append(("arguments", [tool, arguments.json_schema]))
            checks += [("arguments", [tool, *pair]) for pair in arguments.fields_by_argument.items()]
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
            raise ValueError(
                f"The rule checks nothing. Add one of {listed(list(Rule.model_fields)[1:], 12)}."
            )
        return self
