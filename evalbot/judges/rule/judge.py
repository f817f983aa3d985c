"""`rule`: declarative checks that need no model. A trace passes when all of them hold."""

from functools import partial
from typing import Self, cast

from evalbot.config.kinds.rule import Rule, RuleConfig
from evalbot.core.verdicts import Failure, Verdict
from evalbot.judges.base import Declaration, LocalJudge, Sources
from evalbot.judges.rule.calls import CallChecks
from evalbot.judges.rule.patterns import PatternChecks
from evalbot.judges.rule.reading import RuleReader, RuleReading, unreadable_part
from evalbot.judges.rule.results import (
    Breach,
    CheckResult,
    PlacedReply,
    as_doubts,
    conclude,
    despite_unread,
    unwanted,
    wanted,
)
from evalbot.judges.rule.schema import RuleSchema, read_schema
from evalbot.traces.trace import Fields, Trace

_CALL_AS_TEXT = "a reply holds a call as text, which may or may not have run"
_UNKNOWN_ROLE = "a speaker whose role evalbot does not know may be the product; rename the role"


class RuleJudge(LocalJudge):
    """Reads a trace's replies and calls, and makes each check on them."""

    reads_shown_fields = False

    def __init__(self, declaration: Declaration, rule: Rule) -> None:
        """`rule` holds its schemas themselves, and no paths."""
        super().__init__(declaration)
        for path, key in rule.named_fields().items():
            reason = self.why_hidden(path)
            if reason:
                cause = f"The rule reads `{path}`, and {reason}"
                raise declaration.error(f"rule.{key}", cause, "Name another.")
        self.checks = rule.checks()
        self._rule = rule
        self._reader = RuleReader(rule, self.name)
        self._content = [*self.shown, *rule.call_fields, *rule.named_fields()]
        self._patterns = PatternChecks(rule, declaration)
        self._schema = None
        if isinstance(rule.json_schema, dict):
            self._schema = RuleSchema(rule.json_schema, declaration, "json_schema")
        self._call_checks = CallChecks(rule, declaration)

    @classmethod
    def load(cls, declaration: Declaration, sources: Sources) -> Self:
        rule = cast(RuleConfig, declaration.config).rule
        return cls(declaration, rule.with_schemas(partial(read_schema, declaration.name, sources.files)))

    def files_read(self) -> object:
        of_arguments = {tool: arguments.json_schema for tool, arguments in self._rule.arguments.items()}
        if of_arguments:
            return [self._rule.json_schema, of_arguments]
        return self._rule.json_schema

    def content(self, trace: Trace) -> Fields:
        return self.pick(trace, self._content)

    def require(self, trace: Trace) -> None:
        self._reader.read(trace)

    def decide(self, trace: Trace) -> Verdict | Failure:
        reading = self._reader.read(trace)
        results = []
        if self._reader.checks_calls:
            results += self._call_results(reading, trace)
        if self._reader.checks_text:
            results += self._text_results(reading, trace)
        return conclude(results)

    def _call_results(self, reading: RuleReading, trace: Trace) -> list[CheckResult]:
        results = despite_unread(reading.hides_calls, self._call_checks.results(reading.calls, trace.fields))
        only_written = reading.calls_only_written()
        if only_written:
            if_they_ran = self._call_checks.results(only_written + reading.calls, trace.fields)
            results += as_doubts(if_they_ran, _CALL_AS_TEXT)
        return results

    def _text_results(self, reading: RuleReading, trace: Trace) -> list[CheckResult]:
        results = self._pattern_results(reading.replies, reading, trace)
        results += self._last_reply_results(reading.replies[-1])
        if self._reader.checks_arguments:
            written_calls = reading.texts_that_hold_calls()
            if written_calls:
                if_they_ran = self._pattern_results(reading.replies + written_calls, reading, trace)
                results += as_doubts(if_they_ran, _CALL_AS_TEXT)

        unknown_roles = reading.unknown_roles()
        if not unknown_roles:
            return results
        replies = reading.said(also_by=unknown_roles)
        if not replies:
            return results
        results += as_doubts(self._pattern_results(replies, reading, trace), _UNKNOWN_ROLE)
        # Each unknown speaker after the assistant's last reply may have given the real last one.
        for reply in reversed(replies):
            if reply.turn.role not in unknown_roles:
                break
            results += as_doubts(self._last_reply_results(reply), _UNKNOWN_ROLE)
        return results

    def _pattern_results(
        self, replies: list[PlacedReply], reading: RuleReading, trace: Trace
    ) -> list[CheckResult]:
        if self._reader.checks_arguments:
            replies = replies + reading.arguments()
        results = self._patterns.results(replies, trace.id)
        for reply in replies:
            results = despite_unread(unreadable_part(reply.turn), results)
        if self._reader.checks_arguments:
            results = despite_unread(reading.hides_arguments(), results)
        return results

    def _last_reply_results(self, reply: PlacedReply) -> list[CheckResult]:
        """The checks of length and schema."""
        shortest = self._rule.min_length
        longest = self._rule.max_length
        if shortest is None and longest is None and self._schema is None:
            return []
        text = reply.turn.text
        results = []
        if shortest is not None:
            breach = None
            if len(text) < shortest:
                breach = Breach(f"The reply has {len(text):,} characters, under {shortest:,}.", reply.place)
            results.append(wanted(f"min_length: {shortest}", breach))
        if longest is not None:
            breach = None
            if len(text) > longest:
                breach = Breach(f"The reply has {len(text):,} characters, over {longest:,}.", reply.place)
            results.append(unwanted(f"max_length: {longest}", breach))
        if self._schema:
            breach = None
            violation = self._schema.violation(text, "The reply")
            if violation:
                breach = Breach(violation, reply.place)
            results.append(CheckResult("json_schema", breach))
        return despite_unread(unreadable_part(reply.turn), results)
