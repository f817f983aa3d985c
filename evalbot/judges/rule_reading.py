"""What the product said and called in one trace, as a rule reads it."""

import json
from collections.abc import Collection
from typing import Any

from evalbot.config.kinds.rule import Rule
from evalbot.core.errors import InputError, listed
from evalbot.judges.rule_calls import calls_in_text, listed_calls
from evalbot.traces.conversation import ToolCall, Turn, Unread, as_turns
from evalbot.traces.conversation.parts import text_part
from evalbot.traces.conversation.payloads import is_response, turns_in
from evalbot.traces.fields import as_text, is_blank, lookup, with_lf
from evalbot.traces.trace import Trace
from evalbot.traces.values import as_string, objects, unpacked

_OTHERS = ("system", "developer", "user", "customer", "tool")


def sources_of(rule: Rule) -> tuple[str, ...]:
    """The fields that may hold calls. Replies are in the first two."""
    return (rule.field,) if rule.field else ("messages", "output", "tool_calls")


class RepliesAndCalls:
    def __init__(self, trace: Trace, rule: Rule, judge: str, *, text: bool, calls: bool) -> None:
        """Raises InputError if the trace lacks the `text` or the `calls` that the rule checks."""
        self._trace, self._rule, self._judge = trace, rule, judge
        self._fields = [
            (path, value, as_turns(with_lf(value)))
            for path in sources_of(rule)[: 3 if calls else 2]
            if (value := lookup(trace.fields, path)) is not None
        ]
        self._spoken = [field for field in self._fields if rule.field or field[0] != "tool_calls"]
        if (replies := self.said() if text else []) is None:
            raise self._lacks(f"reply for the rule `{judge}` to check")
        self.replies = replies or [Turn("assistant")]
        self.calls, self.unread = self._calls() if calls else ([], [])
        if (path := rule.expected_calls) and listed_calls(lookup(trace.fields, path)) is None:
            raise self._lacks(f"list of named calls in `{path}`", "expected_calls")

    @property
    def strangers(self) -> set[str]:
        """The roles that evalbot does not know."""
        roles = {turn.role for _, _, turns in self._spoken for turn in turns or ()}
        return roles.difference(_OTHERS, ["assistant"])

    def said(self, also_by: Collection[str] = ()) -> list[Turn] | None:
        """What the assistant said, and any speaker with a role in `also_by`, in order."""
        replies: list[Turn] | None = None
        for path, value, turns in self._spoken:
            said = [turn for turn in turns or () if turn.role == "assistant" or turn.role in also_by]
            # A product's own JSON may look like messages, and a schema is meant for all of it.
            may_be_data = path != "messages" and (self._rule.json_schema is not None or not said)
            if turns and (not may_be_data or _has_roles(value)):
                spoken = [turn for turn in said if turn.text or unreadable_part(turn)]
                replies = [*(replies or ()), *spoken] if said else replies
            elif (self._rule.field or path == "output") and (value != "" or not replies):
                value, is_json = with_lf(value), isinstance(value, dict | list)
                text = json.dumps(value, ensure_ascii=False) if is_json else as_text(value)
                part = text_part(text)
                replies = [*(replies or ()), Turn("assistant", [part if isinstance(part, Unread) else text])]
            elif path == "messages" and not _is_empty(value):
                raise self._unreadable(path, "chat messages")
        return replies

    def _calls(self) -> tuple[list[ToolCall], list[Unread]]:
        """The calls in order, and the parts that may hide more."""
        calls: list[ToolCall] | None = None
        unread: list[Unread] = []
        results: list[Turn] = []
        for path, value, turns in self._fields:
            found = None
            if value and (turns := turns or turns_in(value, "assistant")):
                found = [call for turn in turns for call in turn.calls]
                results += [turn for turn in turns if turn.role == "tool"]
                unread += [part for turn in turns if turn.role not in _OTHERS for part in turn.unread]
            elif path not in ("messages", "output"):
                found = listed_calls(value)
            if found is not None:
                calls = [*(calls or ()), *_new_calls(found, calls or [])]
            elif path != "output" and not _is_empty(value):
                raise self._unreadable(path, "named tool calls or chat messages")
        if calls is None:
            raise self._lacks(f"messages in which `{self._judge}` could see a call")
        if not calls:
            # A result shows that a tool ran, also where the log left out every call.
            calls = [ToolCall(result.name, None, result.call_id) for result in results if result.name]
            unread += [Unread({"type": "tool_call"}) for result in results if not result.name]
        return calls, unread

    def calls_only_written(self) -> list[ToolCall]:
        """Those that the product wrote among its words, and that are not among `calls`."""
        texts: list[str] = []
        for _, value, turns in self._spoken:
            turns = turns or (value and turns_in(value, "assistant"))
            texts += (
                [turn.text for turn in turns if turn.role not in _OTHERS] if turns else [as_string(value)]
            )
        return _new_calls([call for text in texts for call in calls_in_text(text)], self.calls)

    def _lacks(self, what: str, key: str = "field") -> InputError:
        fix = f"Point `rule.{key}` at it. The trace has {listed(self._trace.fields, 12)}."
        return self._trace.error(f"The trace `{self._trace.id}` has no {what}.", fix)

    def _unreadable(self, path: str, expected: str) -> InputError:
        return self._trace.error(
            f"The rule `{self._judge}` cannot read `{path}` of the trace `{self._trace.id}` as {expected}.",
            "Convert the file with `evalbot import`, or point `rule.field` at what to check.",
        )


def unreadable_part(reply: Turn) -> str | None:
    if reply.is_only_words:
        return None
    if reply.unread:
        return reply.unread[0].kind
    is_only_spoken = not reply.text and any(media.kind == "audio" for media in reply.media)
    return "a spoken reply" if is_only_spoken else None


def _has_roles(value: Any) -> bool:
    if isinstance(value, dict):
        return "role" in value or is_response(value)
    return any("role" in item for item in objects(unpacked(value)))


def _new_calls(more: list[ToolCall], calls: list[ToolCall]) -> list[ToolCall]:
    """A field such as `tool_calls` often lists again the calls that the messages hold."""
    unrepeated, new = list(calls), []
    for call in more:
        if repeated := next((known for known in unrepeated if known.may_be(call)), None):
            unrepeated.remove(repeated)
        else:
            new.append(call)
    return new


def _is_empty(value: Any) -> bool:
    """A table's cell holds an empty list as JSON."""
    return is_blank(value) or value in ("[]", "null")
