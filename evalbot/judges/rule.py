"""`rule`: declarative checks that need no model. A trace passes when all of them hold."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import takewhile
from typing import Self, cast

import regex

from evalbot.config.kinds.rule import Rule, RuleConfig
from evalbot.core.verdicts import Failure, Verdict
from evalbot.judges.base import Declaration, LocalJudge, Sources
from evalbot.judges.rule_calls import CallChecks, CheckResult, unwanted, wanted
from evalbot.judges.rule_reading import RepliesAndCalls, sources_of, unreadable_part
from evalbot.judges.rule_schema import RuleSchema, read_schema
from evalbot.traces.conversation import Turn
from evalbot.traces.trace import Fields, Trace

PATTERN_SECONDS = 2
MOST_REPEATS = 1_000_000

_COUNTED_REPEAT = regex.compile(r"\{(\d+)[,}]")
_TEXT_CHECKS = {"must_match", "must_not_match", "min_length", "max_length", "json_schema"}


class RuleJudge(LocalJudge):
    reads_shown_fields = False

    def __init__(self, declaration: Declaration, rule: Rule) -> None:
        super().__init__(declaration)
        for path, key in rule.named_fields().items():
            if secret := self.why_hidden(path):
                cause = f"The rule reads `{path}`, and {secret}"
                raise declaration.error(f"rule.{key}", cause, "Name another.")
        self.checks = rule.checks()
        self._rule = rule
        self._content = [*self.shown, *sources_of(rule), *rule.named_fields()]
        self._wanted = [self._compile(pattern, "must_match") for pattern in rule.must_match]
        self._unwanted = [self._compile(pattern, "must_not_match") for pattern in rule.must_not_match]
        schema = rule.json_schema
        self._schema = RuleSchema(schema, declaration, "json_schema") if isinstance(schema, dict) else None
        self._call_checks = CallChecks(rule, declaration)
        self._reads_text = any(key in _TEXT_CHECKS for key, _ in self.checks)
        self._reads_calls = any(key not in _TEXT_CHECKS for key, _ in self.checks)

    @classmethod
    def load(cls, declaration: Declaration, sources: Sources) -> Self:
        rule = cast(RuleConfig, declaration.config).rule
        return cls(declaration, rule.with_schemas(partial(read_schema, declaration.name, sources.files)))

    def files_read(self) -> object:
        of_arguments = {tool: arguments.json_schema for tool, arguments in self._rule.arguments.items()}
        return [self._rule.json_schema, of_arguments] if of_arguments else self._rule.json_schema

    def content(self, trace: Trace) -> Fields:
        return self.pick(trace, self._content)

    def require(self, trace: Trace) -> None:
        self._read(trace)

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

    def _read(self, trace: Trace) -> RepliesAndCalls:
        return RepliesAndCalls(trace, self._rule, self.name, text=self._reads_text, calls=self._reads_calls)

    def _results(self, trace: Trace) -> Iterator[CheckResult]:
        reading = self._read(trace)
        if self._reads_calls:
            calls, unread = reading.calls, reading.unread[0].kind if reading.unread else None
            yield from _despite(unread, self._call_checks.results(calls, trace.fields))
            if doubtful := reading.calls_only_written():
                results = self._call_checks.results(doubtful + calls, trace.fields)
                yield from _doubts(results, "a reply holds a call as text, which may or may not have run")
        if self._reads_text:
            yield from self._pattern_results(reading.replies, trace)
            yield from self._last_reply_results(reading.replies[-1])
            if (strangers := reading.strangers) and (replies := reading.said(strangers)):
                why = "a speaker whose role evalbot does not know may be the product; rename the role"
                yield from _doubts(self._pattern_results(replies, trace), why)
                for reply in takewhile(lambda turn: turn.role in strangers, reversed(replies)):
                    yield from _doubts(self._last_reply_results(reply), why)

    def _pattern_results(self, replies: list[Turn], trace: Trace) -> Iterable[CheckResult]:
        texts, results = [reply.text for reply in replies], []
        for pattern in self._wanted:
            shown, found = f"/{pattern.pattern}/", self._find(pattern, texts, trace)
            breach = f"Nothing matches {shown}." if found is None else None
            results.append(wanted(f"must_match: {shown}", breach))
        for pattern in self._unwanted:
            shown, found = f"/{pattern.pattern}/", self._find(pattern, texts, trace)
            breach = None if found is None else f"“{found[:200]}” matches {shown}."
            results.append(unwanted(f"must_not_match: {shown}", breach))
        return _despite(next(filter(None, map(unreadable_part, replies)), None), results)

    def _last_reply_results(self, reply: Turn) -> Iterable[CheckResult]:
        least, most, text, results = self._rule.min_length, self._rule.max_length, reply.text, []
        if least is not None:
            breach = f"The reply has {len(text):,} characters, under {least:,}."
            results.append(wanted(f"min_length: {least}", breach if len(text) < least else None))
        if most is not None:
            breach = f"The reply has {len(text):,} characters, over {most:,}."
            results.append(unwanted(f"max_length: {most}", breach if len(text) > most else None))
        if self._schema:
            results.append(CheckResult("json_schema", self._schema.breach(text, "The reply"), is_final=False))
        return results and _despite(unreadable_part(reply), results)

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
            for reply in replies:
                if match := pattern.search(reply, timeout=PATTERN_SECONDS):
                    return match[0]
            return None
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
