"""The steps of `align`, from a project to its result."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf

from evalbot.align import diagnosis
from evalbot.align.held_out import evaluate_on_test
from evalbot.align.looks import Looks
from evalbot.align.proposal import EditableJudge, Proposal
from evalbot.align.result import Alignment
from evalbot.align.search import MISTAKES_SHOWN, Search, calls_for, unwaived_mistakes
from evalbot.align.splits import splits_of
from evalbot.align.writer import Writer
from evalbot.compare.apply import Applier, OutcomesByRecord
from evalbot.compare.sample import with_share_of_budget
from evalbot.core.errors import InputError, listed
from evalbot.core.verdicts import Failure, Verdict
from evalbot.core.vocabulary import pluralize
from evalbot.gate.alignment import assess
from evalbot.gate.cases import Detail
from evalbot.gate.evidence import Evidence, ProbeOutcomes
from evalbot.pipeline.gating import distrust
from evalbot.pipeline.judging import recorded_or_asked
from evalbot.pipeline.measurement import load_probe, measure
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project
from evalbot.pipeline.record_file import probe_record
from evalbot.traces.trace import GoldenTrace

DEFAULT_MAX_CALLS = 2000
# The margin for retries, and for traces on which the edited judge needs more votes than the current one.
_MARGIN = 1.1
_STAND_IN_EDIT = Proposal(rules=("A sentence to come.",))


@dataclass(frozen=True)
class _FinalJudge:
    """The judge that `--apply` leaves, with its outcomes on every counted trace."""

    proposal: Proposal
    """Empty where the current judge stays."""
    evidence: Evidence

    @property
    def outcomes(self) -> OutcomesByRecord:
        name = self.evidence.name
        of_probes = {probe_record(name, each.probe): each.outcomes for each in self.evidence.probes}
        return {name: self.evidence.outcomes, **of_probes}


def align(
    project: Project,
    name: str,
    caller: ModelCaller,
    *,
    writer: str | None = None,
    apply: bool = False,
    earlier_looks: Sequence[object] = (),
) -> Alignment:
    """Finds an edit, tests it, and with `apply` writes it. Bad input is refused before any call.

    `earlier_looks` are the keys of looks at `test` that may have no file yet.
    """
    editable = EditableJudge(project, name)
    applier = Applier(project, name, [editable.rubric.file], caller) if apply else None
    run = _AlignmentRun(editable, caller, writer)
    for key in earlier_looks:
        run.looks.note(key)
    final = run.find_final_judge()
    result = run.result
    if final and applier:
        written = applier.write(editable.files(final.proposal), final.outcomes)
        result.applied = bool(final.proposal)
        result.files_written = [*written.files, *result.files_written]
    result.usage = caller.usage(project.config)
    result.stopped = caller.stopped
    return result


class _AlignmentRun:
    """One run of `align`. It fills in `result` step by step, so that a stopped run reports how far it got."""

    def __init__(self, editable: EditableJudge, caller: ModelCaller, writer: str | None) -> None:
        self._editable = editable
        self._caller = caller
        self._writer = Writer(writer or editable.judge(Proposal()).model, caller)
        self._recorded = _recorded_evidence(editable.project, editable.name)
        self.looks = Looks(editable.project, editable.name)
        self.looks.count()  # This refuses a damaged note.
        self._splits = splits_of(self._recorded, editable.rubric.file)
        self.result = Alignment(
            judge=editable.name, writer=self._writer.model, max_calls=caller.budget.max_calls
        )

    def find_final_judge(self) -> _FinalJudge | None:
        """Searches on `dev`, and tests what it found. None if the run could not get to the end."""
        if self._caller.dry_run and self._plan_calls():
            return None
        on_dev = self._judged(Proposal(), self._splits.dev, self._recorded.verdicts)
        if self._caller.stopped:
            return None
        search = self._search(self._narrowed(on_dev, self._splits.dev))
        if self._caller.stopped:
            return None

        # The edit is fixed now. Only from here on is `test` judged.
        final = self._choose(search, known={**self._recorded.verdicts, **on_dev.verdicts})
        if final is None:
            return None
        final = replace(final, evidence=replace(final.evidence, probes=self._probed(final.proposal)))
        gated = assess(final.evidence, Detail())
        gave_up = not search.proposal and (search.out_of_calls or self._writer.errors)
        self.result.status = "undecided" if gave_up else gated.status
        self.result.reasons = gated.reasons
        self.result.also_stale = self._editable.others_changed(final.proposal)
        return final

    def _plan_calls(self) -> bool:
        """Has a dry run count the least that an edit takes. Returns whether that is any call at all."""
        counted = self._splits.counted
        dev = self._narrowed(self._judged(Proposal(), counted, self._recorded.verdicts), self._splits.dev)
        mistakes = unwaived_mistakes(dev)
        final = Proposal()
        if mistakes or len(dev.verdicts) < len(self._splits.dev):
            self._writer.suggest(
                self._editable.judge(Proposal()), dev, mistakes[:MISTAKES_SHOWN], (), round=-1
            )
            final = _STAND_IN_EDIT
            self._judged(final, counted, known={})
        self._probed(final)
        return bool(self._caller.usage(self._editable.project.config).planned_calls)

    def _search(self, dev: Evidence) -> Search:
        search = Search(self._editable, dev, self._splits.train, self._writer, self._calls_for_search(dev))
        search.run()
        result = self.result
        result.dev = diagnosis.dev_result(dev, search.best)
        edits = diagnosis.net_effects(search, result.dev)
        result.attempts = list(map(diagnosis.attempt_of, edits))
        result.causes = diagnosis.causes_of(search, edits, result.dev)
        doubts = self._writer.wrong_labels
        result.doubtful_labels = list(diagnosis.doubtful_labels(self._recorded, self._splits, doubts))
        result.notes = list(self._notes_on(search))
        return search

    def _calls_for_search(self, dev: Evidence) -> float:
        """The limit, less the calls for the current judge and for the edited one outside `dev`."""
        limit = self._caller.budget.max_calls
        if limit is None or not dev.outcomes:
            return inf
        counted = len(self._splits.counted)
        for_current = counted - len(self._recorded.verdicts)
        for_probes = sum(len(probe.outcomes) for probe in self._recorded.probes)
        for_edited = (counted - len(dev.outcomes) + for_probes) * _MARGIN
        return limit - (for_current + for_edited) * calls_for(dev.outcomes.values()) / len(dev.outcomes)

    def _notes_on(self, search: Search) -> Iterator[str]:
        if search.out_of_calls:
            yield "The search ended early, to keep within `--max-calls`. Raise that to let it go on."
        errors = self._writer.errors
        if errors:
            yield (
                f"The writer failed {pluralize(len(errors), 'time')}: {errors[-1]}. "
                "To try another model, run `evalbot align` with `--writer MODEL`."
            )
        in_dev = [trace.id for trace in self._splits.counted if trace.split == "dev"]
        left_out = [id for id in in_dev if id not in search.best.outcomes]
        if left_out:
            yield (
                f"The search did not use {listed(left_out, 3)}. It leaves out a `dev` trace "
                "that got no verdict, or that has a copy in `test` or with the other label."
            )

    def _choose(self, search: Search, known: Mapping[str, Verdict]) -> _FinalJudge | None:
        """The edited judge, unless `test` shows it to be worse. None if it could not be tested."""
        proposal = search.proposal
        before = self._judged(Proposal(), self._splits.counted, known)
        if not proposal:
            return _FinalJudge(Proposal(), before)
        self.result.rules = list(proposal.rules)
        self.result.examples = list(proposal.examples)
        self.result.diff = self._editable.diff(proposal)
        after = self._judged(proposal, self._splits.counted, search.best.verdicts)
        self._test(before, after, proposal)
        if self.result.test is None:
            return None
        if self.result.can_be_applied:
            return _FinalJudge(proposal, after)
        return _FinalJudge(Proposal(), before)

    def _test(self, before: Evidence, after: Evidence, proposal: Proposal) -> None:
        """Compares the two judges on `test`, and notes the look. It does neither if verdicts are missing."""
        # The current judge's own errors may be the reason for the change, so they do not hold it up.
        comparable = [trace for trace in self._splits.test if trace.id in before.verdicts]
        if self._caller.stopped or after.unjudged or not comparable:
            # No look is counted, so the reasons must say nothing of how the edit did on `test`.
            outcomes = [after.unjudged[id] for id in sorted(after.unjudged)]
            causes = [outcome.cause for outcome in outcomes if isinstance(outcome, Failure)]
            self.result.reasons = list(dict.fromkeys(causes))[:3]
            return
        after = self._narrowed(after, comparable)
        before = self._narrowed(before, after.traces)
        look = self.looks.note([self._editable.judge(proposal).settings, before.cells, after.cells])
        self.result.files_written = [look]
        self.result.test = evaluate_on_test(before, after, self.looks.count())

    def _judged(
        self, proposal: Proposal, traces: Sequence[GoldenTrace], known: Mapping[str, Verdict]
    ) -> Evidence:
        """The judge under this proposal, with its outcomes on the traces."""
        judge = self._editable.judge(proposal)
        outcomes = recorded_or_asked(judge, traces, known, self._caller)
        return replace(self._recorded, outcomes=outcomes, rubrics=judge.rubrics, probes=())

    def _probed(self, proposal: Proposal) -> list[ProbeOutcomes]:
        """The results of the judge's `probes` under this proposal. The gate needs them too."""
        judge = self._editable.judge(proposal)
        probes = []
        for probe in judge.config.probes:
            record = load_probe(self._editable.project, judge, probe, self._splits.counted)
            known = {id: outcome for id, outcome in record.outcomes.items() if isinstance(outcome, Verdict)}
            probes.append(
                ProbeOutcomes(probe, recorded_or_asked(record.judge, record.traces, known, self._caller))
            )
        return probes

    def _narrowed(self, judge: Evidence, traces: Sequence[GoldenTrace]) -> Evidence:
        """The judge on those of the traces that have a verdict, with their share of the budget."""
        traces = [trace for trace in traces if trace.id in judge.verdicts]
        config = with_share_of_budget(judge.config, traces, self._splits.counted)
        outcomes = {trace.id: judge.verdicts[trace.id] for trace in traces}
        return replace(judge, config=config, traces=traces, outcomes=outcomes)


def _recorded_evidence(project: Project, name: str) -> Evidence:
    """The judge as its record has it. Raises InputError if its labels cannot be relied on."""
    project.select([name])  # This refuses a judge that is not measured by itself.
    evidence = measure(project, name).evidence()
    reference = evidence.config.reference
    if not reference:
        return evidence
    obstacle = distrust(project, reference)
    if not obstacle and not all(trace.label for trace in evidence.counted.values()):
        obstacle = f"`{reference}` has not labelled all of its traces"
    if obstacle:
        fix = f"Run `evalbot run`, and get `{reference}` to pass first."
        raise InputError(f"`{name}` cannot be aligned: {obstacle}.", fix=fix)
    return evidence
