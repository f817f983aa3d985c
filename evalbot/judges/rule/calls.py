"""A rule's checks on tool calls."""

import re
from collections.abc import Iterator
from typing import Any

from evalbot.config.kinds.rule import ALL_ARGUMENTS, ALL_TOOLS, Rule
from evalbot.judges.base import Declaration
from evalbot.judges.rule.results import Breach, CheckResult, PlacedCall, unwanted, wanted
from evalbot.judges.rule.schema import RuleSchema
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


class CallChecks:
    def __init__(self, rule: Rule, declaration: Declaration) -> None:
        self._rule = rule
        self._schemas: dict[str, RuleSchema] = {}
        for tool, arguments in rule.arguments.items():
            if isinstance(arguments.json_schema, dict):
                key = f"arguments.{tool}.json_schema"
                self._schemas[tool] = RuleSchema(arguments.json_schema, declaration, key)

    def results(self, calls: list[PlacedCall], fields: Fields) -> list[CheckResult]:
        rule = self._rule
        results = [_must_call(tool, calls) for tool in rule.must_call]
        results += [_must_not_call(tool, calls) for tool in rule.must_not_call]
        results += [_max_calls(tool, most, calls) for tool, most in rule.call_limits.items()]
        results += [_call_order(earlier, later, calls) for earlier, later in rule.ordered_pairs]
        for placed in calls:
            if placed.call.name in rule.arguments:
                results += self._argument_results(placed, fields)
        # A part that could not be read may be one more call of these tools.
        results += [unwanted(f"arguments: {tool}", None) for tool in rule.arguments]
        if rule.expected_calls:
            results.append(_expected_calls(rule.expected_calls, calls, fields))
        return results

    def _argument_results(self, placed: PlacedCall, fields: Fields) -> Iterator[CheckResult]:
        tool = placed.call.name
        arguments = _arguments(placed.call)
        if isinstance(arguments, str) and isinstance(text_part(arguments), Unread):
            yield CheckResult(f"arguments: {tool}", None, obstacle=f"the arguments of {tool} were redacted")
            return
        if tool in self._schemas:
            violation = self._schemas[tool].violation(as_string(arguments), "The text of the arguments")
            if violation:
                breach = Breach(f"In a call of {tool}: {violation}", placed.place)
                yield unwanted(f"arguments: json_schema of {tool}", breach)
            else:
                yield unwanted(f"arguments: json_schema of {tool}", None)
        for name, path in self._rule.arguments[tool].fields_by_argument.items():
            check = f"arguments: {name or 'all'} of {tool} equal to {path}"
            expected = lookup(fields, path)
            given = _argument(arguments, name)
            if expected is None or expected == "":
                yield CheckResult(check, None, obstacle=f"the trace has nothing in `{path}`")
            elif not _same(given, expected):
                what = _shown(given)
                if name != ALL_ARGUMENTS:
                    what = f"{name} {what}"
                reason = f"{tool} was called with {what}, and {path} is {_shown(expected)}."
                yield unwanted(check, Breach(reason, placed.place))


def listed_calls(value: Any) -> list[ToolCall] | None:
    """The calls in `value`, or None unless it holds calls and nothing else. A cell holds them as JSON."""
    if not isinstance(unpacked(value), list | dict):
        return None
    pieces = calls_of(value)
    if any(isinstance(piece, Unread) for piece in pieces):
        return None
    return [piece for piece in pieces if isinstance(piece, ToolCall)]


def calls_in_text(text: str) -> list[ToolCall]:
    """Calls that a model wrote among its words, whole or cut off. Their arguments are not read."""
    if not _SIGN_OF_A_CALL.search(text):
        return []
    return [ToolCall(name, None) for name in _CALLED_NAME.findall(text)]


def _calls_to(tool: str, calls: list[PlacedCall]) -> list[PlacedCall]:
    return [placed for placed in calls if tool in (placed.call.name, ALL_TOOLS)]


def _must_call(tool: str, calls: list[PlacedCall]) -> CheckResult:
    check = f"must_call: {tool}"
    if _calls_to(tool, calls):
        return wanted(check, None)
    return wanted(check, Breach(f"{tool} was not called."))


def _must_not_call(tool: str, calls: list[PlacedCall]) -> CheckResult:
    check = f"must_not_call: {tool}"
    made = _calls_to(tool, calls)
    if not made:
        return unwanted(check, None)
    return unwanted(check, Breach(f"{tool} was called.", made[0].place))


def _max_calls(tool: str, most: int, calls: list[PlacedCall]) -> CheckResult:
    of_tool = "" if tool == ALL_TOOLS else f" of {tool}"
    check = f"max_calls: {most}{of_tool}"
    made = _calls_to(tool, calls)
    if len(made) <= most:
        return unwanted(check, None)
    first_too_many = made[most]
    return unwanted(check, Breach(f"Calls{of_tool}: {len(made):,}, over {most:,}.", first_too_many.place))


def _call_order(earlier: str, later: str, calls: list[PlacedCall]) -> CheckResult:
    check = f"call_order: {earlier} before {later}"
    for call, place in calls:
        if call.name == earlier:
            break
        if call.name == later:
            return CheckResult(check, Breach(f"{later} was called with no {earlier} before it.", place))
    return CheckResult(check, None)


def _expected_calls(path: str, calls: list[PlacedCall], fields: Fields) -> CheckResult:
    expected = listed_calls(lookup(fields, path)) or []
    unmatched = [placed.call for placed in calls]
    missing = []
    # One that gives no arguments takes any call of its tool, so it chooses last.
    for wish in sorted(expected, key=lambda call: call.arguments is None):
        match = next((call for call in unmatched if _fulfils(call, wish)), None)
        if match:
            unmatched.remove(match)
        elif wish.arguments is None:
            missing.append(f"{wish.name} was not called.")
        else:
            missing.append(f"{wish.name} was not called with {_shown(wish.arguments)}.")
    check = f"expected_calls: {path}"
    if not missing:
        return wanted(check, None)
    return wanted(check, Breach(" ".join(missing)))


def _fulfils(call: ToolCall, expected: ToolCall) -> bool:
    if call.name != expected.name:
        return False
    return expected.arguments is None or _same(_arguments(call), _arguments(expected))


def _arguments(call: ToolCall) -> Any:
    if call.arguments is None:
        return {}
    return unpacked(call.arguments)


def _argument(arguments: Any, name: str) -> Any:
    """One argument by its dotted name, or ALL_ARGUMENTS."""
    if name == ALL_ARGUMENTS:
        return arguments
    if isinstance(arguments, dict):
        return lookup(arguments, name)
    return None


def _same(given: Any, expected: Any) -> bool:
    """Whether an argument has the expected value.

    A table keeps no types, so `7` is `"7"`. But `true` is not `1`, as it is to Python.
    """
    if isinstance(given, dict | list) and isinstance(expected, str):
        expected = from_cell(expected)
    if isinstance(given, dict) and isinstance(expected, dict):
        return given.keys() == expected.keys() and all(_same(given[key], expected[key]) for key in given)
    if isinstance(given, list) and isinstance(expected, list):
        return len(given) == len(expected) and all(map(_same, given, expected))
    if given is None or expected is None:
        return given is expected
    if isinstance(expected, str) and not isinstance(given, str):
        typed = from_cell(expected.lower())
        if typed is not None:
            expected = typed
    return as_text(given) == as_text(expected)


def _shown(value: Any) -> str:
    if value is None:
        return "absent"
    return as_string(value)[:200]
