"""A rule's checks on tool calls."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from evalbot.config.kinds.rule import Rule
from evalbot.judges.base import Declaration
from evalbot.judges.rule_schema import RuleSchema
from evalbot.traces.conversation import ToolCall, Unread
from evalbot.traces.conversation.parts import calls_of, text_part
from evalbot.traces.fields import as_text, from_cell, lookup
from evalbot.traces.trace import Fields
from evalbot.traces.values import as_string, unpacked

# A `name` is a tool's only beside an object of arguments, or in a tag that open models put around calls.
_SIGN_OF_A_CALL = re.compile(
    r"""<(tool_call|function|invoke)|\[TOOL_CALLS]|(arguments|args|parameters|input)\\*["']\s*:\s*\\*["']?\{"""
)
_CALLED_NAME = re.compile(
    r"""(?:["'](?:name|tool|tool_name|function|action)\\*["']\s*:\s*\\*["']"""
    r"""|<tool_call>\s*|<function=|<invoke name="|\[TOOL_CALLS])([\w.:/-]+)"""
)


class CheckResult(NamedTuple):
    """How one check came out on the part of a trace that could be read."""

    check: str
    """In the config's words alone, so that it may be shown where the trace may not."""
    breach: str | None
    is_final: bool
    """Whether nothing in a part that could not be read would change it."""
    obstacle: str | None = None
    """Why the check could not be made at all."""


class CallChecks:
    def __init__(self, rule: Rule, declaration: Declaration) -> None:
        self._rule = rule
        self._schemas = {
            tool: RuleSchema(arguments.json_schema, declaration, f"arguments.{tool}.json_schema")
            for tool, arguments in rule.arguments.items()
            if isinstance(arguments.json_schema, dict)
        }

    def results(self, calls: list[ToolCall], fields: Fields) -> Iterator[CheckResult]:
        rule, names = self._rule, [call.name for call in calls]
        for tool in rule.must_call:
            yield wanted(f"must_call: {tool}", None if tool in names else f"{tool} was not called.")
        for tool in rule.must_not_call:
            yield unwanted(f"must_not_call: {tool}", f"{tool} was called." if tool in names else None)
        for tool, most in rule.call_limits.items():
            count = names.count(tool) if tool else len(names)
            breach = f"Calls{tool and f' of {tool}'}: {count:,}, over {most:,}." if count > most else None
            yield unwanted(f"max_calls: {most}{tool and f' of {tool}'}", breach)
        for earlier, later in rule.ordered_pairs:
            is_early = later in names and earlier not in names[: names.index(later)]
            breach = f"{later} was called with no {earlier} before it." if is_early else None
            yield CheckResult(f"call_order: {earlier} before {later}", breach, is_final=False)
        for call in calls:
            if call.name in rule.arguments:
                yield from self._argument_results(call, fields)
        for tool in rule.arguments:
            yield unwanted(f"arguments: {tool}", None)  # A part that could not be read may be one more call.
        if rule.expected_calls:
            yield self._expected(calls, listed_calls(lookup(fields, rule.expected_calls)) or [])

    def _argument_results(self, call: ToolCall, fields: Fields) -> Iterator[CheckResult]:
        tool, arguments = call.name, _arguments(call)
        if isinstance(arguments, str) and isinstance(text_part(arguments), Unread):
            yield CheckResult(f"arguments: {tool}", None, False, f"the arguments of {tool} were redacted")
            return
        if schema := self._schemas.get(tool):
            breach = schema.breach(as_string(arguments), "The text of the arguments")
            yield unwanted(f"arguments: json_schema of {tool}", breach and f"In a call of {tool}: {breach}")
        for name, path in self._rule.arguments[tool].fields_by_argument.items():
            check = f"arguments: {name or 'all'} of {tool} equal to {path}"
            expected = lookup(fields, path)
            given = (lookup(arguments, name) if isinstance(arguments, dict) else None) if name else arguments
            if expected is None or expected == "":
                yield CheckResult(check, None, False, f"the trace has nothing in `{path}`")
            elif not _same(given, expected):
                what = f"{name} {_shown(given)}" if name else _shown(given)
                yield unwanted(check, f"{tool} was called with {what}, and {path} is {_shown(expected)}.")

    def _expected(self, calls: list[ToolCall], expected: list[ToolCall]) -> CheckResult:
        unused, missing = list(calls), []
        # One that gives no arguments takes any call of its tool, so it chooses last.
        for each in sorted(expected, key=lambda call: call.arguments is None):
            same_tool = (call for call in unused if call.name == each.name)
            matches = (
                c for c in same_tool if each.arguments is None or _same(_arguments(c), _arguments(each))
            )
            if match := next(matches, None):
                unused.remove(match)
            else:
                given = "" if each.arguments is None else f" with {_shown(each.arguments)}"
                missing.append(f"{each.name} was not called{given}.")
        return wanted(f"expected_calls: {self._rule.expected_calls}", " ".join(missing) or None)


def wanted(check: str, breach: str | None) -> CheckResult:
    """A check that something is there. More of the trace can only mend it."""
    return CheckResult(check, breach, is_final=breach is None)


def unwanted(check: str, breach: str | None) -> CheckResult:
    """A check that something is not there. More of the trace can only break it."""
    return CheckResult(check, breach, is_final=breach is not None)


def listed_calls(value: Any) -> list[ToolCall] | None:
    """None unless `value` holds calls and nothing else. A table's cell holds them as JSON."""
    if not isinstance(unpacked(value), list | dict):
        return None
    pieces = calls_of(value)
    if any(isinstance(piece, Unread) for piece in pieces):
        return None
    return [piece for piece in pieces if isinstance(piece, ToolCall)]


def calls_in_text(text: str) -> list[ToolCall]:
    """Calls that a model wrote among its words, whole or cut off. Their arguments are not read."""
    return (
        [ToolCall(name, None) for name in _CALLED_NAME.findall(text)] if _SIGN_OF_A_CALL.search(text) else []
    )


def _arguments(call: ToolCall) -> Any:
    return {} if call.arguments is None else unpacked(call.arguments)


def _same(given: Any, expected: Any) -> bool:
    """A table keeps no types, so `7` is `"7"`. But `true` is not `1`, as it is to Python."""
    if isinstance(given, dict | list) and isinstance(expected, str):
        expected = from_cell(expected)
    if isinstance(given, dict) and isinstance(expected, dict):
        return given.keys() == expected.keys() and all(_same(given[key], expected[key]) for key in given)
    if isinstance(given, list) and isinstance(expected, list):
        return len(given) == len(expected) and all(map(_same, given, expected))
    if given is None or expected is None:
        return given is expected
    if isinstance(expected, str) and not isinstance(given, str):
        expected = expected if (typed := from_cell(expected.lower())) is None else typed
    return as_text(given) == as_text(expected)


def _shown(value: Any) -> str:
    return "absent" if value is None else as_string(value)[:200]
