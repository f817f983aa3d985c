"""Declared judges against what the gate holds them to: people's labels, or the judge above in a chain."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from evalbot.calibrate.declared import BINARY, declared_cut, declared_scale, rater_of, shown_text
from evalbot.calibrate.ratings import BIASED, RatedItem, Rater, Ratings, naming
from evalbot.calibrate.request import Request
from evalbot.calibrate.scale import GradeScale
from evalbot.core.disclosure import is_held_out
from evalbot.core.errors import InputError, listed
from evalbot.core.verdicts import Outcome, Stale
from evalbot.gate.evidence import Evidence
from evalbot.gate.leakage import leaks
from evalbot.judges.base import BaseJudge, ModelJudge
from evalbot.pipeline.gating import distrust
from evalbot.pipeline.judging import known_or_asked, recorded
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
    """For the judges named, or all that have golden traces, with every link above them."""
    judges = request.project.config.judges

    def chain(name: str | None) -> list[str]:
        return [name, *chain(judges[name].reference)] if name else []

    for name in request.judges:
        if not request.project.declaration(name).config.golden:
            fix = "Give it `golden`, or give --reference."
            raise InputError(f"`{name}` has no labels of its own.", fix=fix)
    chosen = {link for name in request.judges or judges if judges[name].golden for link in chain(name)}
    if not chosen:
        raise InputError("No judge has `golden` traces.", fix="Add some, or give --reference and --judge.")
    names = sorted((name for name in judges if name in chosen), key=lambda name: len(chain(name)))
    checked = [_OwnLabels(request, name) for name in names]
    return [each.ratings(caller) for each in checked]


class _OwnLabels:
    """Building one checks the input, so that every judge is checked before any is paid for."""

    def __init__(self, request: Request, name: str) -> None:
        self._request, project = request, request.project
        self._judge, self._golden = project.judge(name), project.golden(name)
        config = self._judge.config
        self._above = project.judge(config.reference) if config.reference else None
        self._records = {name: self._judge} | ({reference_record(name): self._above} if self._above else {})
        self._scale = scale = self._shared_scale()
        # As in the gate, a tie between pass and fail is no label.
        graded = Ratings(scale, self._people(self._golden)).people
        labelled = [t for t in self._golden if t.label or (scale != BINARY and RatedItem(t.id) in graded)]
        labelled = self._golden if self._above else labelled
        self._biased = biased = biased_ids(labelled)
        self._pool = {RatedItem(t.id): t for t in labelled if t.split != "train" and t.id not in biased}
        if not self._pool and biased:
            fix = "Label the rest of their pool in `evalbot review`, or some that were drawn uniformly."
            raise InputError(f"Every labelled trace of `{name}` was drawn by a judge's verdict.", fix=fix)
        if not self._pool:
            raise InputError(
                f"No golden trace of `{name}` outside `train` has a label in {listed(config.label.field)}.",
                fix=f"Label some on the scale {scale}, or set `label` to the right field.",
            )
        for judge in self._records.values():
            judge.require_shown_fields(self._golden)
            for trace in self._pool.values():
                judge.require(trace)
        self._fail = scale.cut(request.fail) if request.fail else declared_cut(config, scale)

    def ratings(self, caller: ModelCaller) -> Ratings:
        request, project, judge = self._request, self._request.project, self._judge
        others = (t for t in self._golden if t.split != "train" and not picked_by_verdict(mark_of(t)))
        ratings = Ratings(self._scale, self._people([*self._pool.values(), *others]), fail=self._fail)
        ratings = ratings.sampled(self._pool, request.sample, request.seed, self._unrecorded())
        traces = [self._pool[item] for item in ratings.sample]
        known = {j: recorded(project, name, j, traces) for name, j in self._records.items()}
        own, *above = (known_or_asked(j, traces, verdicts, caller) for j, verdicts in known.items())
        rater, note = self._rater(judge, own), ""
        if self._above:
            reference = self._rater(self._above, above[0])
            ratings = replace(ratings, reference=[reference], reference_is_judge=True)
            traces = [labelled_by(trace, above[0][trace.id]) for trace in traces]
            if doubt := distrust(project, self._above.name):
                note = f"`{judge.name}` is not to be trusted: {doubt}."
            if rater.written.keys().isdisjoint(reference.written):
                # Nothing pairs up, which is the models' fault and not the input's.
                rater = replace(rater, written={}, unasked=len(traces) - len(rater.errors))
        elif ties := len(ratings.people) - len(self._pool):
            note = f"Not judged, because the raters tie ({ties:,}). The overall ceiling counts them."
        cost = Evidence(judge.name, judge.config, traces, own, judge.content).mistakes.get
        held_out = {
            RatedItem(t.id) for t in traces if is_held_out(t.split, cost(t.id), show_test=request.show_test)
        }
        texts = {RatedItem(trace.id): shown_text(judge, trace) for trace in traces}
        notes = [note, self._leaks(), *naming(BIASED, sorted(self._biased)), HELD_OUT if held_out else ""]
        return ratings.noting(*notes, judges=[rater], texts=texts, held_out=held_out, is_golden=True)

    def _shared_scale(self) -> GradeScale:
        """Grades where both sides have them, and otherwise pass and fail."""
        judge, config, scale = self._judge, self._judge.config, declared_scale(self._judge.config)
        if self._above:
            both_grade = declared_scale(self._above.config) == scale
            if not (both_grade or config.is_binary):
                cause = f"`{judge.name}` grades on {scale}, and its reference does not."
                raise judge.declaration.error("scale", cause, "Give it a `cut`, or both one `scale`.")
            # The reference's own cut is what makes a label, so different cuts meet only as verdicts.
            cuts_agree = not config.is_binary or config.grading == self._above.config.grading
            return scale if both_grade and cuts_agree else BINARY
        counted = (trace for trace in self._golden if trace.split != "train")
        labels = (lookup(t.fields, field) for t in counted for field in label_fields(judge.name, config, t))
        has_words = config.label.fail or any(BINARY.read(as_choice(label)) is not None for label in labels)
        return BINARY if config.is_binary and has_words else scale

    def _people(self, traces: Sequence[GoldenTrace]) -> list[Rater]:
        name, config = self._judge.name, self._judge.config
        reader, is_binary, raters = LabelReader.of(config), self._scale == BINARY, []
        for field in () if self._above else config.label.field:
            place, written = RaterFields.of(name, config, field=field).label, {}
            for t in traces:
                at = place.source(t)
                if label := as_choice(reader.rating(t, at) if is_binary else lookup(t.fields, at)):
                    written[RatedItem(t.id)] = label
            raters.append(Rater(field, written))
        return raters

    def _rater(self, judge: BaseJudge, outcomes: Mapping[str, Outcome]) -> Rater:
        return rater_of(judge.name, {RatedItem(id): each for id, each in outcomes.items()}, self._scale)

    def _unrecorded(self) -> int:
        project, traces = self._request.project, list(self._pool.values())
        models = ((record, judge) for record, judge in self._records.items() if isinstance(judge, ModelJudge))
        return max((len(traces) - len(recorded(project, r, j, traces)) for r, j in models), default=0)

    def _leaks(self) -> str:
        judge, pool = self._judge, {item.id: Stale() for item in self._pool}
        found = leaks(Evidence(judge.name, judge.config, self._golden, pool, judge.content, judge.rubrics))
        ids = listed((leak.id for leak in found), 3)
        return ids and f"Flattered by traces that are in its rubric or in `train` too: {ids}."
