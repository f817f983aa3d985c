"""`rule`: declarative checks that need no model. A trace passes when all of them hold."""

import json
import math
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import Any

import regex

from evalbot.core.errors import InputError, listed
from evalbot.core.verdicts import Failure, Verdict
from evalbot.judges.base import Declaration, LocalJudge
from evalbot.judges.kinds import Sources
from evalbot.judges.rule_calls import CallChecks, CheckResult, calls_in_text, listed_calls, unwanted, wanted
from evalbot.judges.rule_schema import RuleSchema, read_schema
from evalbot.traces.conversation import ToolCall, Turn, Unread, as_turns
from evalbot.traces.conversation.parts import text_part
from evalbot.traces.conversation.payloads import is_response, turns_in
from evalbot.traces.fields import as_text, is_blank, lookup, with_lf
from evalbot.traces.trace import Fields, Trace
from evalbot.traces.values import as_string, objects, unpacked

PATTERN_SECONDS = 2
MOST_REPEATS = 1_000_000

_COUNTED_REPEAT = regex.compile(r"\{(\d+)[,}]")
_OTHERS = ("system", "developer", "user", "customer", "tool")
_TEXT_CHECKS = {"must_match", "must_not_match", "min_length", "max_length", "json_schema"}


class RuleJudge(LocalJudge):
    def __init__(self, declaration: Declaration, sources: Sources) -> None:
        super().__init__(declaration)
        assert self.config.rule
        rule = self.config.rule.with_schemas(partial(read_schema, self.name, sources))
        for path, key in rule.named_fields().items():
            if secret := self.reveals(path):
                cause = f"The rule reads `{path}`, and {secret}"
                raise declaration.error(f"rule.{key}", cause, "Name another.")
        self.checks = rule.checks()
        self._rule = rule
        self._last_read: tuple[Trace | None, dict[str, list[Turn] | None]] = None, {}
        self._sources = (rule.field,) if rule.field else ("messages", "output", "tool_calls")
        self._content = [*self.shown, *self._sources, *rule.named_fields()]
        self._wanted = [self._compile(pattern, "must_match") for pattern in rule.must_match]
        self._unwanted = [self._compile(pattern, "must_not_match") for pattern in rule.must_not_match]
        schema = rule.json_schema
        self._schema = RuleSchema(schema, declaration, "json_schema") if isinstance(schema, dict) else None
        self._call_checks = CallChecks(rule, declaration)
        self._reads_text = any(key in _TEXT_CHECKS for key, _ in self.checks)
        self._reads_calls = any(key not in _TEXT_CHECKS for key, _ in self.checks)

    def files_read(self) -> object:
        of_arguments = {tool: arguments.json_schema for tool, arguments in self._rule.arguments.items()}
        return [self._rule.json_schema, of_arguments] if of_arguments else self._rule.json_schema

    def content(self, trace: Trace) -> Fields:
        return self.pick(trace, self._content)

    def require(self, trace: Trace) -> None:
        key, expected = "field", self._rule.expected_calls
        if self._reads_text and self._replies(trace) is None:
            lacking = f"reply for the rule `{self.name}` to check"
        elif self._reads_calls and self._calls(trace) is None:
            lacking = f"messages in which `{self.name}` could see a call"
        elif expected and listed_calls(lookup(trace.fields, expected)) is None:
            key, lacking = "expected_calls", f"list of named calls in `{expected}`"
        else:
            return
        fix = f"Point `rule.{key}` at it. The trace has {listed(trace.fields, 12)}."
        raise trace.error(f"The trace `{trace.id}` has no {lacking}.", fix)

    def decide(self, trace: Trace) -> Verdict | Failure:
        results = list(self._results(trace))
        if breaches := [(r.check, r.breach) for r in results if r.breach and not r.obstacle]:
            checks, reasons = map(dict.fromkeys, zip(*breaches, strict=True))
            return Verdict("fail", " ".join(reasons), failed_checks=list(checks))
        for check, _, _, obstacle in results:
            if obstacle:
                detail = f"{obstacle[0].upper()}{obstacle[1:]}."
                return Failure(f"the rule cannot read what `{check}` needs", detail)
        return Verdict("pass", "Every check holds.")

    def _results(self, trace: Trace) -> Iterator[CheckResult]:
        if self._reads_calls:
            calls, unread = self._calls(trace) or ([], [])
            yield from _despite(
                unread[0].kind if unread else None, self._call_checks.results(calls, trace.fields)
            )
            written = [call for text in self._texts(trace) for call in calls_in_text(text)]
            if doubtful := _with_new(calls, written)[len(calls) :]:
                results = self._call_checks.results(doubtful + calls, trace.fields)
                yield from _doubts(results, "a reply holds a call as text, which may or may not have run")
        if self._reads_text:
            replies = self._replies(trace) or [Turn("assistant")]
            yield from self._text_results(replies, trace)
            roles = {turn.role for path in self._sources[:2] for turn in self._turns(trace, path) or ()}
            if strangers := roles.difference(_OTHERS, ["assistant"]):
                replies = self._replies(trace, strangers) or replies
                why = "a speaker whose role evalbot does not know may be the product; rename the role"
                yield from _doubts(self._text_results(replies, trace), why)

    def _text_results(self, replies: list[Turn], trace: Trace) -> Iterator[CheckResult]:
        unread = next(filter(None, map(_unreadable_part, replies)), None)
        yield from _despite(unread, self._pattern_results([reply.text for reply in replies], trace))
        yield from _despite(_unreadable_part(replies[-1]), self._last_reply_results(replies[-1].text))

    def _texts(self, trace: Trace) -> Iterator[str]:
        """All that the product may have written."""
        for path in self._sources[:2]:
            value = lookup(trace.fields, path)
            if turns := self._turns(trace, path) or (value and turns_in(value, "assistant")):
                yield from (turn.text for turn in turns if turn.role not in _OTHERS)
            else:
                yield as_string(value)

    def _pattern_results(self, replies: list[str], trace: Trace) -> Iterator[CheckResult]:
        for pattern in self._wanted:
            shown, found = f"/{pattern.pattern}/", self._find(pattern, replies, trace)
            yield wanted(f"must_match: {shown}", f"Nothing matches {shown}." if found is None else None)
        for pattern in self._unwanted:
            shown, found = f"/{pattern.pattern}/", self._find(pattern, replies, trace)
            breach = None if found is None else f"“{found[:200]}” matches {shown}."
            yield unwanted(f"must_not_match: {shown}", breach)

    def _last_reply_results(self, reply: str) -> Iterator[CheckResult]:
        least, most, has = self._rule.min_length, self._rule.max_length, f"The reply has {len(reply):,}"
        if least is not None:
            breach = f"{has} characters, under {least:,}." if len(reply) < least else None
            yield wanted(f"min_length: {least}", breach)
        if most is not None:
            breach = f"{has} characters, over {most:,}." if len(reply) > most else None
            yield unwanted(f"max_length: {most}", breach)
        if self._schema:
            yield CheckResult("json_schema", self._schema.breach(reply, "The reply"), is_final=False)

    def _turns(self, trace: Trace, path: str) -> list[Turn] | None:
        """One trace's are kept, since each step of judging it needs them."""
        last, turns = self._last_read
        if last is not trace:
            self._last_read = trace, (turns := {})
        if path not in turns:
            turns[path] = as_turns(with_lf(lookup(trace.fields, path)))
        return turns[path]

    def _replies(self, trace: Trace, also_by: Collection[str] = ()) -> list[Turn] | None:
        """What the assistant said, and any speaker with a role in `also_by`, in order."""
        replies: list[Turn] | None = None
        for path in self._sources[:2]:
            value = lookup(trace.fields, path)
            turns = self._turns(trace, path)
            said = [turn for turn in turns or () if turn.role == "assistant" or turn.role in also_by]
            # A product's own JSON may look like messages, and a schema is meant for all of it.
            may_be_data = path != "messages" and (self._schema or not said) and not _has_roles(value)
            if turns and not may_be_data:
                spoken = [turn for turn in said if turn.text or _unreadable_part(turn)]
                replies = [*(replies or ()), *spoken] if said else replies
            elif (
                value is not None and (self._rule.field or path == "output") and (value != "" or not replies)
            ):
                value, is_json = with_lf(value), isinstance(value, dict | list)
                text = json.dumps(value, ensure_ascii=False) if is_json else as_text(value)
                part = text_part(text)
                replies = [*(replies or ()), Turn("assistant", [part if isinstance(part, Unread) else text])]
            elif path == "messages" and not _is_empty(value):
                raise self._unreadable(trace, path, "chat messages")
        return replies

    def _calls(self, trace: Trace) -> tuple[list[ToolCall], list[Unread]] | None:
        """The calls in order, and the parts that may hide more."""
        calls: list[ToolCall] | None = None
        unread: list[Unread] = []
        results: list[Turn] = []
        for path in self._sources:
            value = lookup(trace.fields, path)
            found = None
            if value and (turns := self._turns(trace, path) or turns_in(value, "assistant")):
                found = [call for turn in turns for call in turn.calls]
                results += [turn for turn in turns if turn.role == "tool"]
                unread += [part for turn in turns if turn.role not in _OTHERS for part in turn.unread]
            elif path not in ("messages", "output"):
                found = listed_calls(value)
            if found is not None:
                calls = _with_new(calls or [], found)
            elif path != "output" and not _is_empty(value):
                raise self._unreadable(trace, path, "named tool calls or chat messages")
        if calls == []:
            # A result shows that a tool ran, also where the log left out every call.
            calls = [ToolCall(result.name, None, result.call_id) for result in results if result.name]
            unread += [Unread({"type": "tool_call"}) for result in results if not result.name]
        return None if calls is None else (calls, unread)

    def _unreadable(self, trace: Trace, path: str, expected: str) -> InputError:
        return trace.error(
            f"The rule `{self.name}` cannot read `{path}` of the trace `{trace.id}` as {expected}.",
            "Convert the file with `evalbot import`, or point `rule.field` at what to check.",
        )

    def _compile(self, pattern: str, key: str) -> "regex.Pattern[str]":
        # The engine unrolls counted repeats as it compiles, where no timeout applies.
        try:
            counts = [max(int(count), 1) for count in _COUNTED_REPEAT.findall(pattern)]
            if (math.prod(counts) if "){" in pattern else max(counts, default=1)) > MOST_REPEATS:
                raise regex.error(f"its counted repeats multiply past {MOST_REPEATS:,}")
            return regex.compile(pattern)
        except (regex.error, RecursionError, ValueError) as error:
            cause = f"`{pattern[:80]}` is not a usable regular expression: {error}."
            fix = "Escape symbols that are meant as text."
            raise self.declaration.error(f"rule.{key}", cause, fix) from None

    def _find(self, pattern: "regex.Pattern[str]", replies: list[str], trace: Trace) -> str | None:
        try:
            matches = (pattern.search(reply, timeout=PATTERN_SECONDS) for reply in replies)
            return next((match[0] for match in matches if match), None)
        except (TimeoutError, MemoryError):
            cause = f"The pattern `{pattern.pattern[:80]}` ran over {PATTERN_SECONDS} s on `{trace.id}`."
            fix = "Remove its nested repeats, such as `(a+)+`."
            raise self.declaration.error("rule", cause, fix) from None


def _despite(unread: str | None, results: Iterable[CheckResult]) -> Iterable[CheckResult]:
    """A part that could not be read stands in the way of each result that it might change."""
    why = f"the trace holds {unread}, which evalbot cannot read"
    return (
        (r if r.is_final or r.obstacle else r._replace(obstacle=why) for r in results) if unread else results
    )


def _doubts(results: Iterable[CheckResult], why: str) -> Iterable[CheckResult]:
    """A check that fails on another reading of the trace cannot pass."""
    return (result._replace(obstacle=why) if result.breach else result for result in results)


def _unreadable_part(reply: Turn) -> str | None:
    if reply.unread:
        return reply.unread[0].kind
    is_only_spoken = not reply.text and any(media.kind == "audio" for media in reply.media)
    return "a spoken reply" if is_only_spoken else None


def _has_roles(value: Any) -> bool:
    if isinstance(value, dict):
        return "role" in value or is_response(value)
    return any("role" in item for item in objects(unpacked(value)))


def _with_new(calls: list[ToolCall], more: list[ToolCall]) -> list[ToolCall]:
    """A field such as `tool_calls` often lists again the calls that the messages hold."""
    unrepeated, new = list(calls), []
    for call in more:
        if repeated := next((known for known in unrepeated if known.may_be(call)), None):
            unrepeated.remove(repeated)
        else:
            new.append(call)
    return calls + new


def _is_empty(value: Any) -> bool:
    """A table's cell holds an empty list as JSON."""
    return is_blank(value) or value in ("[]", "null")
