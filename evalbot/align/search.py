"""The search on `dev`: one small edit at a time, kept only if the judge then ranks better.

It counts a cached answer as a call, and decides only between batches. So a second run retraces the first at
no cost, and `--apply` writes the diff that was read.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from math import log, sqrt

from evalbot.align.proposal import EditableJudge, Proposal
from evalbot.align.result import Attempt
from evalbot.align.writer import Writer
from evalbot.compare.scoring import worst_first_counts
from evalbot.core.digest import digest
from evalbot.core.verdicts import Failure, Outcome, Verdict
from evalbot.core.vocabulary import severity_rank
from evalbot.gate.budgets import tally
from evalbot.gate.cases import text_of
from evalbot.gate.evidence import Evidence, mistake_severity
from evalbot.pipeline.judging import judge_all
from evalbot.traces.trace import Fields, GoldenTrace, Trace

MOST_RULES = 6
MOST_EXAMPLES = 4
# An example is paid for again in every call that the judge ever makes.
_MOST_EXAMPLE_CHARACTERS = 8000
_MOST_ROUNDS = 12
_IDLE_ROUNDS = 4
MISTAKES_SHOWN = 10
_FIRST_BATCH = 8


def calls_for(outcomes: Iterable[Outcome]) -> int:
    return sum(sum(o.votes.values()) if isinstance(o, Verdict) and o.votes else 1 for o in outcomes)


def open_mistakes(evidence: Evidence) -> list[str]:
    return [id for id in evidence.mistakes if id not in evidence.config.waivers]


class Search:
    def __init__(
        self,
        editable: EditableJudge,
        dev: Evidence,
        train: Sequence[GoldenTrace],
        writer: Writer,
        calls: float,
    ) -> None:
        """`dev` has the current judge's verdicts and `dev`'s share of the budget. It may spend `calls`."""
        self.proposal, self.best = Proposal(), dev
        self.attempts: list[Attempt] = []
        self.causes: dict[str, str] = {}
        """The name of each mistake's cause, by trace id."""
        self.out_of_calls = False
        self._editable, self._train, self._writer, self._calls_left = editable, list(train), writer, calls
        self._caller = writer.caller
        self._most_false_alarms = max(dev.config.budget.false_alarms, tally(dev).false_alarms.used)
        self._calls_a_candidate = calls_for(dev.outcomes.values())
        self._times_shown: Counter[str] = Counter()
        self._ever_wrong = set(open_mistakes(dev))
        self._dropped_rules: list[str] = []

    def run(self) -> None:
        idle = 0
        for round in range(_MOST_ROUNDS):
            before = self.proposal
            self._try_rules(round)
            # Examples lengthen every call, so they come in where words have not helped.
            if self.proposal == before:
                self._try_examples()
            idle = idle + 1 if self.proposal == before else 0
            if idle == _IDLE_ROUNDS:
                return

    def _goes_on(self) -> bool:
        if self._caller.stopped or not open_mistakes(self.best):
            return False
        # One candidate is always tried, so that a run under a low limit still gets further each time.
        self.out_of_calls = bool(self.attempts) and self._calls_left < self._calls_a_candidate
        return not self.out_of_calls

    def _try_rules(self, round: int) -> None:
        if len(self.proposal.rules) == MOST_RULES or not self._goes_on():
            return
        ranks = {id: severity_rank(self.best.mistakes[id]) for id in open_mistakes(self.best)}
        shown = sorted(ranks, key=lambda id: (self._times_shown[id], ranks[id], digest(id)))
        shown = shown[:MISTAKES_SHOWN]
        self._times_shown.update(shown)
        self._calls_left -= 1
        judge = self._editable.judge(self.proposal)
        for suggestion in self._writer.suggest(judge, self.best, shown, self._dropped_rules, round):
            self.causes = dict.fromkeys(suggestion.traces, suggestion.cause) | self.causes
            targets = [id for id in open_mistakes(self.best) if id in suggestion.traces]
            is_new = suggestion.rule not in (*self._dropped_rules, *self.proposal.rules)
            if targets and is_new and len(self.proposal.rules) < MOST_RULES and self._goes_on():
                if self._try(Proposal(rules=(suggestion.rule,)), targets):
                    self.causes |= dict.fromkeys(targets, suggestion.cause)
                else:
                    self._dropped_rules.append(suggestion.rule)

    def _try_examples(self) -> None:
        if len(self.proposal.examples) + 2 > MOST_EXAMPLES or not self._goes_on():
            return
        targets = open_mistakes(self.best)
        if pair := _nearest_pair(self._train, [self.best.counted[id] for id in targets], self.best.content):
            self._train = [trace for trace in self._train if trace.id not in pair]
            self._try(Proposal(examples=pair), targets)

    def _try(self, edit: Proposal, targets: list[str]) -> bool:
        """Whether the edit was kept. `targets` are the mistakes that it is meant to fix."""
        proposal = self.proposal + edit
        if objection := self._editable.objection(proposal):
            self.attempts.append(Attempt(rule=None, examples=list(edit.examples), dropped=objection))
            return False
        attempt = Attempt(rule=next(iter(edit.rules), None), examples=list(edit.examples), dropped=None)
        judge, trial, dropped = self._editable.judge(proposal), replace(self.best, outcomes={}), None
        waiting, size = self._likeliest_to_tell(targets), len(targets)
        while waiting and not dropped:
            batch, waiting = waiting[:size], waiting[size:]
            outcomes = judge_all([(judge, self.best.counted[id]) for id in batch], self._caller)
            if self._caller.stopped:
                return False
            self._calls_left -= calls_for(outcomes)
            trial = replace(trial, outcomes={**trial.outcomes, **dict(zip(batch, outcomes, strict=True))})
            dropped = self._why_hopeless(trial, targets, whole=not waiting)
            size = max(_FIRST_BATCH, len(trial.outcomes) // 2)
        was, now = set(open_mistakes(self.best)) & trial.verdicts.keys(), set(open_mistakes(trial))
        self._ever_wrong |= now
        attempt.dropped, attempt.judged = dropped, len(trial.verdicts)
        attempt.fixed, attempt.broken = len(was - now), len(now - was)
        self.attempts.append(attempt)
        if not dropped:
            # What did not help the old judge may help the new one.
            self.proposal, self.best, self._dropped_rules = proposal, trial, []
        return not dropped

    def _likeliest_to_tell(self, targets: list[str]) -> list[str]:
        """The targets, FATAL failures, past mistakes, and then the label that the edit pushes against."""
        traces = self.best.counted
        pushed_for = {traces[id].label for id in targets}

        def order(id: str) -> tuple[object, ...]:
            fatal = mistake_severity(traces[id], self.best.config) == "FATAL"
            later = (id not in targets, not fatal, id not in self._ever_wrong, traces[id].label in pushed_for)
            return *later, digest(id)

        return sorted(traces, key=order)

    def _why_hopeless(self, trial: Evidence, targets: list[str], whole: bool) -> str | None:
        """The mistakes so far are the fewest that it can end with."""
        counts = tally(trial)
        if failure := next((o for o in trial.outcomes.values() if isinstance(o, Failure)), None):
            return f"a trace got no verdict: {failure.cause}"
        if set(targets) <= set(open_mistakes(trial)):
            return "it fixes none of its mistakes"
        if counts.false_alarms.used > self._most_false_alarms:
            return "false alarms rise past the budget"
        if worst_first_counts(counts.severity) >= worst_first_counts(tally(self.best).severity):
            return "it ranks no better"
        if whole and not (counts.matrix.caught and counts.matrix.cleared):
            return "it catches no failure, or clears no pass"
        return None


def _nearest_pair(
    train: Sequence[GoldenTrace], mistakes: Sequence[GoldenTrace], content: Callable[[Trace], Fields]
) -> tuple[str, ...]:
    """Those whose words are most like the mistakes. One of each label, so as not to tilt the judge."""
    texts = {trace.id: " ".join(text_of(content(trace)).values()) for trace in (*train, *mistakes)}
    words = {id: set(re.findall(r"\w+", text.casefold())) for id, text in texts.items()}
    holders = Counter(word for held in words.values() for word in held)

    def likeness(trace: GoldenTrace) -> float:
        alike = [mistake for mistake in mistakes if mistake.label == trace.label] or mistakes
        shared = (word for mistake in alike for word in sorted(words[trace.id] & words[mistake.id]))
        return sum(log(len(words) / holders[word]) for word in shared) / sqrt(len(words[trace.id]) + 1)

    short = [trace for trace in train if len(texts[trace.id]) <= _MOST_EXAMPLE_CHARACTERS]
    by_label = [[trace for trace in short if trace.label == label] for label in ("fail", "pass")]
    return tuple(max(traces, key=likeness).id for traces in by_label) if all(by_label) else ()
