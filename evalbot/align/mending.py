"""The whole of `align`, from a project to its result."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import inf

from evalbot.align.proof import Looks, before_and_after, prove
from evalbot.align.proposal import EditableJudge, Proposal
from evalbot.align.result import Alignment, Cause, DoubtfulLabel
from evalbot.align.search import MISTAKES_SHOWN, Search, calls_for, open_mistakes
from evalbot.align.writer import Writer
from evalbot.compare.apply import Applier
from evalbot.compare.sample import require_fail_and_pass, with_share_of_budget
from evalbot.core.errors import InputError, listed
from evalbot.core.verdicts import Failure, Verdict
from evalbot.core.vocabulary import pluralize
from evalbot.gate.alignment import assess
from evalbot.gate.cases import Detail
from evalbot.gate.evidence import Evidence
from evalbot.gate.leakage import identity, quoted
from evalbot.judges.prompt import PromptJudge
from evalbot.pipeline.gating import distrust
from evalbot.pipeline.judging import known_or_asked
from evalbot.pipeline.measurement import measure
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project
from evalbot.traces.trace import GoldenTrace

DEFAULT_MAX_CALLS = 2000
# Retries, and traces on which the winner wavers more than the current judge.
_RESERVE = 1.1


def align(
    project: Project,
    name: str,
    caller: ModelCaller,
    *,
    writer: str | None = None,
    apply: bool = False,
    earlier_looks: Sequence[object] = (),
) -> Alignment:
    """`earlier_looks` are the keys of looks at `test` that may have no file yet."""
    editable = EditableJudge(project, name)
    applier = Applier(project, name, [editable.rubric.file], caller) if apply else None
    mending = _Mending(editable, caller, writer)
    for key in earlier_looks:
        mending.looks.note(key)
    result = mending.result
    if (standing := mending.run()) and applier:
        proposal, evidence = standing
        result.applied = bool(proposal)
        result.files_written[:0] = applier.write(editable.files(proposal), evidence.verdicts, {})
    result.usage, result.stopped = caller.usage(project.config), caller.stopped
    return result


class _Mending:
    """What can be refused is refused here, before the first call is paid for. `run` fills in `result`."""

    def __init__(self, editable: EditableJudge, caller: ModelCaller, writer: str | None) -> None:
        project, name = editable.project, editable.name
        self._editable, self._caller, self._current = editable, caller, editable.judge(Proposal())
        self._writer = Writer(writer or self._current.model, caller)
        self._recorded = recorded = _measurable(project, name)
        self._everything = list(recorded.counted.values())
        self.result = Alignment(judge=name, writer=self._writer.model, max_calls=caller.budget.max_calls)
        self.looks = Looks(project, name)
        self.looks.count()
        self._test = [trace for trace in self._everything if trace.split == "test"]
        if held_out := sorted(set(quoted(recorded)) & {trace.id for trace in self._test}):
            cause = f"The rubric quotes {listed(held_out, 3)} from `test`, which the writer must not read."
            raise InputError(cause, fix="Remove the quotation.", file=editable.rubric.file)
        alike: defaultdict[object, list[GoldenTrace]] = defaultdict(list)
        for trace in recorded.traces:
            alike[identity(recorded.content(trace))].append(trace)
        self._copies = copies = {trace.id: traces for traces in alike.values() for trace in traces}
        # A copy of a `test` trace must not reach the writer, and no rubric can meet two labels for one trace.
        self._dev = [
            trace
            for trace in self._everything
            if trace.split == "dev"
            if all(copy.split != "test" and copy.label in (None, trace.label) for copy in copies[trace.id])
        ]
        self._train = [
            trace
            for trace in recorded.traces
            if trace.label and trace.id not in editable.config.example_ids
            if all(copy.split == "train" and copy.label == trace.label for copy in copies[trace.id])
        ]
        if not (self._dev and self._test):
            cause = f"`{name}` has no labelled `{'dev' if self._test else 'test'}` trace."
            raise InputError(
                f"{cause} It is mended on `dev`, and proven on `test`.", fix="Run `evalbot split`."
            )
        require_fail_and_pass(self._dev, "Label more `dev` traces.")

    def run(self) -> tuple[Proposal, Evidence] | None:
        """If it gets to the end: the edit that may be applied, which can be empty, and its verdicts."""
        editable, result, known = self._editable, self.result, self._recorded.verdicts
        if self._caller.dry_run and self._plans_calls():
            return None
        before = self._judged(self._current, self._dev, known)
        if self._caller.stopped:
            return None
        dev = self._part(before, self._dev)
        search = Search(editable, dev, self._train, self._writer, self._calls_for_search(dev))
        search.run()
        self._note_findings(dev, search)
        if self._caller.stopped:
            return None

        # The winner is fixed. Only from here on is `test` read.
        proposal = search.proposal
        standing = before = self._judged(self._current, self._everything, {**known, **before.verdicts})
        if proposal:
            result.rules, result.examples = list(proposal.rules), list(proposal.examples)
            result.diff = editable.diff(proposal)
            after = self._judged(editable.judge(proposal), self._everything, search.best.verdicts)
            self._prove(before, after, proposal)
            if result.test is None:
                return None
            standing, proposal = (after, proposal) if result.can_be_applied else (before, Proposal())
        gated = assess(standing, Detail())
        unfinished = not search.proposal and (search.out_of_calls or self._writer.errors)
        result.status, result.reasons = "undecided" if unfinished else gated.status, gated.reasons
        result.also_stale = editable.others_changed(proposal)
        return proposal, standing

    def _plans_calls(self) -> bool:
        """The least that a winner takes: the current judge, the writer once, and one candidate."""
        dev = self._part(self._judged(self._current, self._everything, self._recorded.verdicts), self._dev)
        if (mistakes := open_mistakes(dev)) or len(dev.verdicts) < len(self._dev):
            self._writer.suggest(self._current, dev, mistakes[:MISTAKES_SHOWN], (), -1)
            self._judged(self._editable.judge(Proposal(rules=("A sentence to come.",))), self._everything, {})
        return bool(self._caller.usage(self._editable.project.config).planned_calls)

    def _calls_for_search(self, dev: Evidence) -> float:
        """What is left of the limit once the current judge, and the winner outside `dev`, are paid for."""
        if (limit := self._caller.budget.max_calls) is None or not dev.outcomes:
            return inf
        every = len(self._everything)
        verdicts = (every - len(self._recorded.verdicts)) + (every - len(dev.outcomes)) * _RESERVE
        return limit - verdicts * calls_for(dev.outcomes.values()) / len(dev.outcomes)

    def _note_findings(self, dev: Evidence, search: Search) -> None:
        result, still_wrong = self.result, set(open_mistakes(search.best))
        result.dev, result.attempts = before_and_after(dev, search.best), search.attempts
        causes: defaultdict[str, list[str]] = defaultdict(list)
        for id in open_mistakes(dev):
            if id in search.causes:
                causes[search.causes[id]].append(id)
        for name, ids in sorted(causes.items(), key=lambda cause: -len(cause[1])):
            result.causes.append(Cause(name=name, traces=ids, fixed=len(set(ids) - still_wrong)))
        result.doubtful_labels = list(self._doubtful_labels())
        if search.out_of_calls:
            advice = "A higher limit takes it further."
            result.notes.append(f"The search ended early, to keep within `--max-calls`. {advice}")
        if errors := self._writer.errors:
            advice = "`evalbot align --writer MODEL` tries another."
            result.notes.append(f"The writer failed {pluralize(len(errors), 'time')}: {errors[-1]}. {advice}")
        if left_out := [t.id for t in self._everything if t.split == "dev" and t.id not in dev.outcomes]:
            why = "a copy in `test`, a copy with the other label, or no verdict"
            result.notes.append(f"Left out of `dev`, for {why}: {listed(left_out, 3)}.")

    def _doubtful_labels(self) -> Iterator[DoubtfulLabel]:
        for t in (t for t in self._recorded.traces if t.label and t.split != "test"):
            others = [
                c.id for c in self._copies[t.id] if c.split != "test" and c.label not in (None, t.label)
            ]
            if (why := self._writer.wrong_labels.get(t.id)) is not None or others:
                yield DoubtfulLabel(
                    id=t.id, file=t.file, line=t.line, label=t.label, contradicts=others, why=why
                )

    def _prove(self, before: Evidence, after: Evidence, proposal: Proposal) -> None:
        # The current judge's own errors may be the reason for the change, so they do not hold it up.
        test = [trace for trace in self._test if trace.id in before.verdicts]
        lacking = after.counted.keys() - after.verdicts.keys() - after.config.waivers.keys()
        if self._caller.stopped or lacking or not test:
            # No look is counted, so the reasons say nothing of how the edit did on `test`.
            outcomes = (after.outcomes[id] for id in sorted(lacking))
            causes = [outcome.cause for outcome in outcomes if isinstance(outcome, Failure)]
            self.result.reasons = list(dict.fromkeys(causes))[:3]
            return
        after = self._part(after, test)
        before = self._part(before, after.traces)
        look = self.looks.note([self._editable.judge(proposal).settings, before.cells, after.cells])
        self.result.test, self.result.files_written = prove(before, after, self.looks.count()), [look]

    def _judged(
        self, judge: PromptJudge, traces: Sequence[GoldenTrace], known: Mapping[str, Verdict]
    ) -> Evidence:
        outcomes = known_or_asked(judge, traces, known, self._caller)
        return replace(self._recorded, outcomes=outcomes, rubrics=judge.rubrics)

    def _part(self, evidence: Evidence, traces: Sequence[GoldenTrace]) -> Evidence:
        """On those of `traces` that have a verdict, with their share of the budget."""
        traces = [trace for trace in traces if trace.id in evidence.verdicts]
        config = with_share_of_budget(evidence.config, traces, self._everything)
        outcomes = {trace.id: evidence.verdicts[trace.id] for trace in traces}
        return replace(evidence, config=config, traces=traces, outcomes=outcomes)


def _measurable(project: Project, name: str) -> Evidence:
    project.select([name])
    evidence = measure(project, name).evidence()
    if reference := evidence.config.reference:
        doubt = distrust(project, reference)
        if doubt or not all(trace.label for trace in evidence.counted.values()):
            why = doubt or f"`{reference}` has not labelled all of its traces"
            fix = "Run `evalbot run`, and mend the reference."
            raise InputError(f"`{name}` cannot be aligned: {why}.", fix=fix)
    return evidence
