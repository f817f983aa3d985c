"""The search on `dev`: one small edit at a time, kept only if the judge then ranks better.

It counts a cached answer as a call, and decides only between batches. So a second run retraces the first at
no cost, and `--apply` writes the diff that was read.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from evalbot.align.examples import nearest_pair
from evalbot.align.proposal import EditableJudge, Proposal
from evalbot.align.writer import Suggestion, Writer
from evalbot.compare.ranking import rank_key
from evalbot.core.digest import digest
from evalbot.core.verdicts import Failure, Outcome, Verdict
from evalbot.core.vocabulary import severity_rank
from evalbot.gate.budgets import tally
from evalbot.gate.evidence import Evidence, mistake_severity
from evalbot.pipeline.judging import recorded_or_asked
from evalbot.traces.trace import GoldenTrace

MOST_RULES = 6
MOST_EXAMPLES = 4
MISTAKES_SHOWN = 10
_MOST_ROUNDS = 12
_MOST_IDLE_ROUNDS = 4
_SMALLEST_BATCH = 8


@dataclass(frozen=True)
class TriedEdit:
    """One sentence or pair of examples, and what it did to the best judge up to then."""

    edit: Proposal
    dropped: str | None
    """Why it was dropped. None if it was kept."""
    cause: str | None = None
    """The writer's name for what the sentence is meant to fix."""
    judged: int = 0
    fixed: frozenset[str] = frozenset()
    broken: frozenset[str] = frozenset()


def calls_for(outcomes: Iterable[Outcome]) -> int:
    """How many calls these outcomes took, or would have without the cache."""
    calls = 0
    for outcome in outcomes:
        if isinstance(outcome, Verdict) and outcome.votes:
            calls += sum(outcome.votes.values())
        else:
            calls += 1
    return calls


def unwaived_mistakes(judge: Evidence) -> list[str]:
    """The ids of the traces that the judge gets wrong, and should not."""
    return [id for id in judge.mistakes if id not in judge.config.waivers]


class Search:
    """Finds an edit. After `run`, `proposal` is that edit, and `best` has its verdicts."""

    def __init__(
        self,
        editable: EditableJudge,
        dev: Evidence,
        train: Sequence[GoldenTrace],
        writer: Writer,
        calls: float,
    ) -> None:
        """`dev` has the current judge's verdicts and `dev`'s share of the budget. It may spend `calls`."""
        self.proposal = Proposal()
        self.best = dev
        self.tried: list[TriedEdit] = []
        self.causes: dict[str, str] = {}
        """The writer's name for each mistake's cause, by trace id."""
        self.out_of_calls = False
        self._editable = editable
        self._unused_train = list(train)
        self._writer = writer
        self._caller = writer.caller
        self._calls_left = calls
        self._calls_for_an_edit = calls_for(dev.outcomes.values())
        self._most_false_alarms = max(dev.config.budget.false_alarms, tally(dev).false_alarms.used)
        self._times_shown: Counter[str] = Counter()
        self._ever_wrong = set(unwaived_mistakes(dev))
        self._dropped_rules: list[str] = []

    def run(self) -> None:
        idle_rounds = 0
        for round in range(_MOST_ROUNDS):
            before = self.proposal
            self._try_rules(round)
            # Examples lengthen every call, so they come in where words have not helped.
            if self.proposal == before:
                self._try_examples()
            idle_rounds += 1
            if self.proposal != before:
                idle_rounds = 0
            if idle_rounds == _MOST_IDLE_ROUNDS:
                return

    def _may_go_on(self) -> bool:
        if self._caller.stopped or not unwaived_mistakes(self.best):
            return False
        # One edit is always tried, so that a run under a low limit still gets further each time.
        self.out_of_calls = bool(self.tried) and self._calls_left < self._calls_for_an_edit
        return not self.out_of_calls

    def _try_rules(self, round: int) -> None:
        if len(self.proposal.rules) == MOST_RULES or not self._may_go_on():
            return
        shown = self._mistakes_to_show()
        self._times_shown.update(shown)
        self._calls_left -= 1
        judge = self._editable.judge(self.proposal)
        for suggestion in self._writer.suggest(judge, self.best, shown, self._dropped_rules, round):
            for id in suggestion.traces:
                self.causes.setdefault(id, suggestion.cause)
            self._try_suggestion(suggestion)

    def _mistakes_to_show(self) -> list[str]:
        """Those that the writer has seen least often, and of these the gravest."""

        def order(id: str) -> tuple[int, int, str]:
            return self._times_shown[id], severity_rank(self.best.mistakes[id]), digest(id)

        return sorted(unwaived_mistakes(self.best), key=order)[:MISTAKES_SHOWN]

    def _try_suggestion(self, suggestion: Suggestion) -> None:
        targets = [id for id in unwaived_mistakes(self.best) if id in suggestion.traces]
        was_tried = suggestion.rule in (*self._dropped_rules, *self.proposal.rules)
        if not targets or was_tried or len(self.proposal.rules) == MOST_RULES or not self._may_go_on():
            return
        if self._try(Proposal(rules=(suggestion.rule,)), targets, suggestion.cause):
            self.causes |= dict.fromkeys(targets, suggestion.cause)
        else:
            self._dropped_rules.append(suggestion.rule)

    def _try_examples(self) -> None:
        if len(self.proposal.examples) + 2 > MOST_EXAMPLES or not self._may_go_on():
            return
        targets = unwaived_mistakes(self.best)
        mistakes = [self.best.counted[id] for id in targets]
        pair = nearest_pair(self._unused_train, mistakes, self.best.content)
        if pair:
            self._unused_train = [trace for trace in self._unused_train if trace.id not in pair]
            self._try(Proposal(examples=pair), targets)

    def _try(self, edit: Proposal, targets: list[str], cause: str | None = None) -> bool:
        """Tries the edit, and returns whether it was kept. `targets` are the mistakes that it should fix."""
        proposal = self.proposal + edit
        objection = self._editable.objection(proposal)
        if objection:
            # A refused sentence may hold anything, so no report repeats it.
            self.tried.append(TriedEdit(Proposal(examples=edit.examples), dropped=objection))
            return False
        candidate = self._judge_while_hopeful(proposal, targets)
        if self._caller.stopped:
            return False

        dropped = self._why_hopeless(candidate, targets)
        wrong_before = frozenset(unwaived_mistakes(self.best)).intersection(candidate.verdicts)
        wrong_now = frozenset(unwaived_mistakes(candidate))
        self._ever_wrong |= wrong_now
        fixed = wrong_before - wrong_now
        broken = wrong_now - wrong_before
        self.tried.append(TriedEdit(edit, dropped, cause, len(candidate.verdicts), fixed, broken))
        if dropped:
            return False
        self.proposal = proposal
        self.best = candidate
        # What did not help the old judge may help the new one.
        self._dropped_rules = []
        return True

    def _judge_while_hopeful(self, proposal: Proposal, targets: list[str]) -> Evidence:
        """Judges `dev` in growing batches, and stops as soon as the proposal can no longer win."""
        judge = self._editable.judge(proposal)
        candidate = replace(self.best, outcomes={})
        waiting = self._most_telling_first(targets)
        size = len(targets)
        while waiting:
            outcomes = recorded_or_asked(judge, waiting[:size], {}, self._caller)
            if self._caller.stopped:
                break
            self._calls_left -= calls_for(outcomes.values())
            candidate = replace(candidate, outcomes={**candidate.outcomes, **outcomes})
            if self._why_hopeless(candidate, targets):
                break
            waiting = waiting[size:]
            size = max(_SMALLEST_BATCH, len(candidate.outcomes) // 2)
        return candidate

    def _most_telling_first(self, targets: list[str]) -> list[GoldenTrace]:
        """The targets, FATAL failures, past mistakes, and then the label that the edit pushes against."""
        traces = self.best.counted
        favoured_labels = {traces[id].label for id in targets}

        def order(trace: GoldenTrace) -> tuple[object, ...]:
            return (
                trace.id not in targets,
                mistake_severity(trace, self.best.config) != "FATAL",
                trace.id not in self._ever_wrong,
                trace.label in favoured_labels,
                digest(trace.id),
            )

        return sorted(traces.values(), key=order)

    def _why_hopeless(self, candidate: Evidence, targets: list[str]) -> str | None:
        """Why the candidate cannot beat the best judge, whatever its remaining verdicts will be."""
        for outcome in candidate.outcomes.values():
            if isinstance(outcome, Failure):
                return f"a trace got no verdict: {outcome.cause}"
        if set(targets) <= set(unwaived_mistakes(candidate)):
            return "it fixes none of the mistakes that it was meant for"
        counts = tally(candidate)
        if counts.false_alarms.used > self._most_false_alarms:
            return "false alarms rise past the budget"
        if rank_key(counts.severity) >= rank_key(tally(self.best).severity):
            return "its mistakes are no fewer or milder"
        is_complete = len(candidate.outcomes) == len(self.best.outcomes)
        if is_complete and not (counts.matrix.caught and counts.matrix.cleared):
            return "it catches no failure, or clears no pass"
        return None
