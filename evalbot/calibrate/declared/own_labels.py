"""Declared judges against what the gate holds them to: people's labels, or the judge above in a chain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from evalbot.calibrate.declared import BINARY, declared_cut, declared_scale, rater_of, shown_text
from evalbot.calibrate.ratings import BIASED, RatedItem, Rater, Ratings, naming
from evalbot.calibrate.request import Request
from evalbot.calibrate.scale import GradeScale
from evalbot.config.schema import Config
from evalbot.core.disclosure import is_held_out
from evalbot.core.errors import InputError, listed
from evalbot.core.verdicts import Outcome, Stale, Verdict
from evalbot.gate.evidence import Evidence
from evalbot.gate.leakage import leaks
from evalbot.judges.base import BaseJudge, ModelJudge
from evalbot.pipeline.gating import distrust
from evalbot.pipeline.judging import recorded, recorded_or_asked
from evalbot.pipeline.measurement import labelled_by
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.record import reference_record
from evalbot.traces.drawn import biased_ids, mark_of, picked_by_verdict
from evalbot.traces.fields import as_choice, lookup
from evalbot.traces.golden import RaterFields, label_fields
from evalbot.traces.labels import LabelReader
from evalbot.traces.trace import GoldenTrace

HELD_OUT = "Traces in `test` are named by id only, unless the mistake is FATAL or `--show-test` is given."


def own_labels(request: Request, caller: ModelCaller) -> list[Ratings]:
    """Ratings for the named judges, or all that have golden traces, and for each judge's references."""
    config = request.project.config
    for name in request.judges:
        if not request.project.declaration(name).config.golden:
            raise InputError(
                f"`{name}` has no labels of its own.", fix="Give it `golden`, or give --reference."
            )
    chosen = set()
    for name in request.judges or config.judges:
        if config.judges[name].golden:
            chosen.update(_chain(config, name))
    if not chosen:
        raise InputError("No judge has `golden` traces.", fix="Add some, or give --reference and --judge.")

    # A reference goes before the judges that are held to it.
    names = [name for name in config.judges if name in chosen]
    names.sort(key=lambda name: len(_chain(config, name)))
    # Every judge's input is checked before any call is paid for.
    checked = [_OwnLabels.checked(request, name) for name in names]
    return [each.ratings(caller) for each in checked]


def _chain(config: Config, name: str) -> list[str]:
    """A judge, its reference, that judge's reference, and so on."""
    reference = config.judges[name].reference
    if reference is None:
        return [name]
    return [name, *_chain(config, reference)]


@dataclass(frozen=True)
class _OwnLabels:
    """One judge and the golden traces that it is measured on."""

    request: Request
    judge: BaseJudge
    reference: BaseJudge | None
    """The judge whose verdicts stand in for people's labels."""
    golden: Sequence[GoldenTrace]
    scale: GradeScale
    fail: frozenset[int] | None
    pool: Mapping[RatedItem, GoldenTrace]
    """The labelled traces, but for `train` and the biased ones."""
    biased: set[str]
    """The ids of those that a verdict picked for labelling."""

    @classmethod
    def checked(cls, request: Request, name: str) -> "_OwnLabels":
        """Raises InputError if the judge cannot be measured on its golden traces."""
        project = request.project
        judge = project.judge(name)
        golden = project.golden(name)
        reference = None
        if judge.config.reference:
            reference = project.judge(judge.config.reference)
            scale = _scale_shared_with(judge, reference)
            labelled = golden
        else:
            scale = _scale_of_labels(judge, golden)
            labelled = _labelled(judge, golden, scale)

        biased = biased_ids(labelled)
        pool = {}
        for trace in labelled:
            if trace.split != "train" and trace.id not in biased:
                pool[RatedItem(trace.id)] = trace
        if not pool and biased:
            fix = "Label the rest of their pool in `evalbot review`, or some that were drawn uniformly."
            raise InputError(f"Every labelled trace of `{name}` was drawn by a judge's verdict.", fix=fix)
        if not pool:
            fields = listed(judge.config.label.field)
            raise InputError(
                f"No golden trace of `{name}` outside `train` has a label in {fields}.",
                fix=f"Label some on the scale {scale}, or set `label` to the right field.",
            )
        for each in filter(None, [judge, reference]):
            each.require_shown_fields(golden)
            for trace in pool.values():
                each.require(trace)
        fail = scale.cut(request.fail) if request.fail else declared_cut(judge.config, scale)
        return cls(request, judge, reference, golden, scale, fail, pool, biased)

    def ratings(self, caller: ModelCaller) -> Ratings:
        """The labels and the judge's grades. The model is asked only for what the record lacks."""
        ratings = Ratings(self.scale, self._people(), fail=self.fail, is_golden=True)
        ratings = ratings.sampled(self.pool, self.request.sample, self.request.seed, self._unrecorded())
        traces = [self.pool[item] for item in ratings.sample]
        outcomes = self._outcomes(self.judge, traces, caller)
        rater = self._rater(self.judge, outcomes)
        notes = []

        if self.reference:
            labels = self._outcomes(self.reference, traces, caller)
            reference = self._rater(self.reference, labels)
            ratings = replace(ratings, reference=[reference], reference_is_judge=True)
            traces = [labelled_by(trace, labels[trace.id]) for trace in traces]
            doubt = distrust(self.request.project, self.reference.name)
            if doubt:
                notes.append(f"`{self.judge.name}` is not to be trusted: {doubt}.")
            if rater.written.keys().isdisjoint(reference.written):
                # Nothing pairs up, which is the models' fault and not the input's.
                rater = replace(rater, written={}, unasked=len(traces) - len(rater.errors))
        elif len(ratings.people) > len(self.pool):
            ties = len(ratings.people) - len(self.pool)
            notes.append(
                f"Not judged, because the raters tie ({ties:,}). They count in the raters' agreement."
            )

        notes += self._notes_on_leaks()
        notes += naming(BIASED, sorted(self.biased))
        held_out = self._held_out(traces, outcomes)
        if held_out:
            notes.append(HELD_OUT)
        texts = {RatedItem(trace.id): shown_text(self.judge, trace) for trace in traces}
        return ratings.noting(*notes, judges=[rater], texts=texts, held_out=held_out)

    def _people(self) -> list[Rater]:
        """The people's grades, including those on which they tie, since their agreement must count these."""
        if self.reference:
            return []
        traces = list(self.pool.values())
        for trace in self.golden:
            if trace.split != "train" and not picked_by_verdict(mark_of(trace)):
                traces.append(trace)
        return _raters(self.judge, traces, self.scale)

    def _recorded(self, judge: BaseJudge, traces: Sequence[GoldenTrace]) -> Mapping[str, Verdict]:
        record = self.judge.name if judge is self.judge else reference_record(self.judge.name)
        return recorded(self.request.project, record, judge, traces)

    def _outcomes(
        self, judge: BaseJudge, traces: Sequence[GoldenTrace], caller: ModelCaller
    ) -> Mapping[str, Outcome]:
        return recorded_or_asked(judge, traces, self._recorded(judge, traces), caller)

    def _rater(self, judge: BaseJudge, outcomes: Mapping[str, Outcome]) -> Rater:
        return rater_of(judge.name, {RatedItem(id): each for id, each in outcomes.items()}, self.scale)

    def _unrecorded(self) -> int:
        """The most traces that one model would have to be asked about."""
        traces = list(self.pool.values())
        most = 0
        for judge in (self.judge, self.reference):
            if isinstance(judge, ModelJudge):
                most = max(most, len(traces) - len(self._recorded(judge, traces)))
        return most

    def _held_out(self, traces: Sequence[GoldenTrace], outcomes: Mapping[str, Outcome]) -> set[RatedItem]:
        judge = self.judge
        severities = Evidence(judge.name, judge.config, traces, outcomes, judge.content).mistakes
        held_out = set()
        for trace in traces:
            if is_held_out(trace.split, severities.get(trace.id), show_test=self.request.show_test):
                held_out.add(RatedItem(trace.id))
        return held_out

    def _notes_on_leaks(self) -> list[str]:
        judge = self.judge
        measured = {item.id: Stale() for item in self.pool}
        found = leaks(Evidence(judge.name, judge.config, self.golden, measured, judge.content, judge.rubrics))
        if not found:
            return []
        ids = listed((leak.id for leak in found), 3)
        return [f"Flattered by traces that are in its rubric or in `train` too: {ids}."]


def _scale_shared_with(judge: BaseJudge, reference: BaseJudge) -> GradeScale:
    """The judge's grades if its reference gives the same, and otherwise pass and fail."""
    config = judge.config
    scale = declared_scale(config)
    same_scale = declared_scale(reference.config) == scale
    if not same_scale and not config.is_binary:
        cause = f"`{judge.name}` grades on {scale}, and its reference does not."
        raise judge.declaration.error("scale", cause, "Give it a `cut`, or both one `scale`.")
    # The reference's own cut is what makes a label, so different cuts meet only as verdicts.
    cuts_agree = not config.is_binary or config.grading == reference.config.grading
    if same_scale and cuts_agree:
        return scale
    return BINARY


def _scale_of_labels(judge: BaseJudge, golden: Sequence[GoldenTrace]) -> GradeScale:
    """The judge's grades, unless people label in words and the judge can give a pass or a fail."""
    config = judge.config
    if config.is_binary and (config.label.fail or any(_says_pass_or_fail(judge, trace) for trace in golden)):
        return BINARY
    return declared_scale(config)


def _says_pass_or_fail(judge: BaseJudge, trace: GoldenTrace) -> bool:
    if trace.split == "train":
        return False
    labels = [lookup(trace.fields, field) for field in label_fields(judge.name, judge.config, trace)]
    return any(BINARY.read(as_choice(label)) is not None for label in labels)


def _labelled(judge: BaseJudge, golden: Sequence[GoldenTrace], scale: GradeScale) -> list[GoldenTrace]:
    """The traces with a label or a grade. As in the gate, a tie between pass and fail is no label."""
    graded = Ratings(scale, _raters(judge, golden, scale)).people
    labelled = []
    for trace in golden:
        has_grade = scale != BINARY and RatedItem(trace.id) in graded
        if trace.label or has_grade:
            labelled.append(trace)
    return labelled


def _raters(judge: BaseJudge, traces: Sequence[GoldenTrace], scale: GradeScale) -> list[Rater]:
    """A rater for each of the judge's `label` fields."""
    reader = LabelReader.of(judge.config)
    raters = []
    for field in judge.config.label.field:
        place = RaterFields.of(judge.name, judge.config, field=field).label
        written = {}
        for trace in traces:
            source = place.source(trace)
            if scale == BINARY:
                label = as_choice(reader.rating(trace, source))
            else:
                label = as_choice(lookup(trace.fields, source))
            if label:
                written[RatedItem(trace.id)] = label
        raters.append(Rater(field, written))
    return raters
