"""Declared judges against a reference from outside the config: a table, a Quepid book or qrels."""

from collections.abc import Sequence
from dataclasses import replace

from evalbot.calibrate.declared import BINARY, declared_cut, declared_scale, rater_of, shown_text
from evalbot.calibrate.ratings import RatedItem, Ratings, naming
from evalbot.calibrate.request import Request
from evalbot.calibrate.scale import GradeScale
from evalbot.calibrate.sources import load_ratings
from evalbot.calibrate.sources.table import EXPLANATION_SUFFIXES
from evalbot.core.digest import digest
from evalbot.core.disclosure import is_held_out
from evalbot.core.errors import InputError, listed
from evalbot.core.verdicts import Failure
from evalbot.core.vocabulary import SPLITS, Split
from evalbot.judges.base import BaseJudge, ModelJudge
from evalbot.pipeline.judging import first_step, judge_all
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project
from evalbot.traces.fields import as_choice, overlaps, without
from evalbot.traces.trace import Trace

HELD_OUT = "Items in `test` are named by id only, unless `--show-test` is given."
Traces = dict[RatedItem, Trace]


def against_outside(request: Request, declared: Sequence[str], caller: ModelCaller) -> Ratings:
    """Asks the declared judges about the reference's items, and adds their grades to the files'."""
    judges = [request.project.judge(name) for name in declared]
    ratings = _loaded(request, judges)
    traces = _traces(ratings, judges)
    splits = _splits(request.project, judges, traces)
    pool = [item for item in traces if splits[item] != "train"]
    if not pool:
        raise InputError("Every rated item is in `train`, which never counts.", fix="Rate some others.")
    without_text = [item for item in ratings.people if item not in traces]
    in_train = [item for item in traces if splits[item] == "train"]
    ratings = ratings.noting(
        *naming("Left out, no text to judge", without_text), *naming("Left out as `train`", in_train)
    )
    asks_model = any(judge.config.asks_model for judge in judges)
    ratings = ratings.sampled(pool, request.sample, request.seed, to_ask=len(pool) if asks_model else 0)

    items = ratings.sample
    raters = list(ratings.judges)
    for judge in judges:
        outcomes = judge_all([(judge, traces[item]) for item in items], caller)
        raters.append(rater_of(judge.name, dict(zip(items, outcomes, strict=True)), ratings.scale))
    held_out = {item for item in items if is_held_out(splits[item], show_test=request.show_test)}
    if held_out:
        ratings = ratings.noting(HELD_OUT)
    texts = {item: ratings.texts.get(item) or shown_text(judges[0], traces[item]) for item in items}
    fail = ratings.fail or _shared_cut(judges, ratings.scale)
    return replace(ratings, judges=raters, texts=texts, held_out=held_out, fail=fail)


def _shared_cut(judges: Sequence[BaseJudge], scale: GradeScale) -> frozenset[int] | None:
    """The failing grades, if all the judges have the same."""
    cuts = {declared_cut(judge.config, scale) for judge in judges}
    if len(cuts) > 1:
        return None
    return cuts.pop()


def _loaded(request: Request, judges: Sequence[BaseJudge]) -> Ratings:
    """The other raters' grades, on a scale that these judges can meet."""
    names = {judge.name for judge in judges}
    others = [name for name in request.judges if name not in names]
    scale = _reference_scale(request, judges)
    ratings = load_ratings(replace(request, judges=others, scale=scale), list(request.project.columns))
    if request.table is None and not request.queries:
        fix = "Give their text with --queries FILE and --passages FILE."
        raise InputError(f"Qrels hold only ids, so `{judges[0].name}` has nothing to read.", fix=fix)
    if not ratings.people:
        fix = "Give the judge that reference's `scale`, or give --scale, and the failing grades with --fail."
        raise InputError(f"The reference holds no grade on the scale {ratings.scale}.", fix=fix)
    if ratings.fail and not all(judge.config.grading for judge in judges):
        return _as_pass_or_fail(ratings, ratings.fail)
    return ratings


def _as_pass_or_fail(ratings: Ratings, failing: frozenset[int]) -> Ratings:
    def word(text: str, grade: int | None) -> str:
        if grade is None:
            return text
        return "fail" if grade in failing else "pass"

    grades = listed(map(ratings.scale.label, sorted(failing)), 12)
    note = f"A judge says only pass or fail, so the grades are cut too: {grades} fail."
    return ratings.rewritten(word).noting(note, scale=BINARY, fail=None)


def _reference_scale(request: Request, judges: Sequence[BaseJudge]) -> GradeScale | None:
    """The scale to read the reference on. With None, its own grades decide."""
    given = request.scale
    scales = {declared_scale(judge.config) for judge in judges}
    if BINARY in scales and all(judge.config.is_binary for judge in judges):
        if request.fail:
            return given
        if given not in (None, BINARY):
            raise InputError(
                f"{listed(judge.name for judge in judges)} can only say pass or fail, not {given}.",
                fix="Name the reference's failing grades with --fail, or give the judge a `scale`.",
            )
        return BINARY

    found = [f"`{judge.name}` has {declared_scale(judge.config)}" for judge in judges]
    if given:
        scales.add(given)
        found.append(f"--scale is {given}")
    if len(scales) > 1:
        raise InputError(f"The scales differ: {', '.join(found)}.", fix="Grades compare only on one scale.")
    return scales.pop()


def _traces(ratings: Ratings, judges: Sequence[BaseJudge]) -> Traces:
    """The items that every model can read, stripped of the reference's grades and reasons."""
    answers = [rater.name + suffix for rater in ratings.reference for suffix in ("", *EXPLANATION_SUFFIXES)]
    models = [judge for judge in judges if isinstance(judge, ModelJudge)]
    for model in models:
        _refuse_shown_answers(model, answers)
    traces = {}
    for item in ratings.people:
        if item in ratings.material:
            traces[item] = Trace(str(item), without(ratings.material[item], answers))
    if not traces:
        raise InputError("No rated item has any text to judge.", fix="Check that the ids match.")
    for judge in judges:
        judge.require_shown_fields(list(traces.values()))

    readable = {}
    for item, trace in traces.items():
        if not any(isinstance(first_step(model, trace), Failure) for model in models):
            readable[item] = trace
    if not readable:
        # The error for one trace says what is wrong with them all.
        for model in models:
            model.require(next(iter(traces.values())))
    return readable


def _refuse_shown_answers(judge: BaseJudge, answers: Sequence[str]) -> None:
    shown = [path for path in judge.shown if any(overlaps(path, column) for column in answers)]
    if shown:
        cause = f"`{judge.name}` is shown {listed(shown)}, which holds the reference's grades or reasons."
        raise judge.declaration.error("show", cause, "A judge must never see them: remove it.")


def _splits(project: Project, judges: Sequence[BaseJudge], traces: Traces) -> dict[RatedItem, Split | None]:
    """Each item's split. One that is also a golden trace keeps that trace's: it may be a worked example."""
    by_name: dict[str, Split] = {split: split for split in SPLITS}
    splits = {}
    for item, trace in traces.items():
        splits[item] = by_name.get(as_choice(trace.fields.get("split")).casefold())
    for judge in judges:
        golden = [trace for trace in project.golden(judge.name) if trace.split in ("train", "test")]
        if not golden:
            continue
        by_content = {digest(judge.content(trace)): trace.split for trace in golden}
        for item, trace in traces.items():
            splits[item] = by_content.get(digest(judge.content(trace)), splits[item])
    return splits
