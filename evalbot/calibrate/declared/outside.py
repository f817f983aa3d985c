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
    judges = [request.project.judge(name) for name in declared]
    ratings = _loaded(request, judges)
    traces = _traces(ratings, judges)
    splits = _splits(request.project, judges, traces)
    pool = [item for item in traces if splits[item] != "train"]
    if not pool:
        raise InputError("Every rated item is in `train`, which never counts.", fix="Rate some others.")
    to_ask = len(pool) if any(judge.config.asks_model for judge in judges) else 0
    notes = naming("Left out for want of text to judge", [i for i in ratings.people if i not in traces])
    notes += naming("Left out as `train`", [item for item in traces if splits[item] == "train"])
    ratings = ratings.noting(*notes).sampled(pool, request.sample, request.seed, to_ask)
    items, raters = ratings.sample, list(ratings.judges)
    for judge in judges:
        outcomes = judge_all([(judge, traces[item]) for item in items], caller)
        raters.append(rater_of(judge.name, dict(zip(items, outcomes, strict=True)), ratings.scale))
    cuts = {declared_cut(judge.config, ratings.scale) for judge in judges}
    held_out = {item for item in items if is_held_out(splits[item], show_test=request.show_test)}
    return ratings.noting(
        HELD_OUT if held_out else "",
        judges=raters,
        texts={item: ratings.texts.get(item) or shown_text(judges[0], traces[item]) for item in items},
        held_out=held_out,
        fail=ratings.fail or (cuts.pop() if len(cuts) == 1 else None),
    )


def _loaded(request: Request, judges: Sequence[BaseJudge]) -> Ratings:
    """The other raters' grades, on a scale that these judges can meet."""
    others = [name for name in request.judges if all(name != judge.name for judge in judges)]
    scale = _reference_scale(request, judges)
    ratings = load_ratings(replace(request, judges=others, scale=scale), list(request.project.columns))
    if request.table is None and not request.queries:
        fix = "Give their text with --queries FILE and --passages FILE."
        raise InputError(f"Qrels hold only ids, so `{judges[0].name}` has nothing to read.", fix=fix)
    if not ratings.people:
        fix = "Give the judge that reference's `scale`, or give --scale, and the failing grades with --fail."
        raise InputError(f"The reference holds no grade on the scale {ratings.scale}.", fix=fix)
    if not ratings.fail or all(judge.config.grading for judge in judges):
        return ratings
    words = {grade: "fail" if grade in ratings.fail else "pass" for grade in ratings.scale.grades}
    failing = listed(map(ratings.scale.label, sorted(ratings.fail)), 12)
    cut = ratings.rewritten(lambda text, grade: text if grade is None else words[grade])
    note = f"A judge says only pass or fail, so the grades are cut too: {failing} fail."
    return cut.noting(note, scale=BINARY, fail=None)


def _reference_scale(request: Request, judges: Sequence[BaseJudge]) -> GradeScale | None:
    """The scale to read the reference on. With None, its own grades decide."""
    given, scales = request.scale, {declared_scale(judge.config) for judge in judges}
    if BINARY in scales and all(judge.config.is_binary for judge in judges):
        if not request.fail and given not in (None, BINARY):
            raise InputError(
                f"{listed(judge.name for judge in judges)} can only say pass or fail, not {given}.",
                fix="Name the reference's failing grades with --fail, or give the judge a `scale`.",
            )
        return given if request.fail else BINARY
    if len(scales | {given} - {None}) > 1:
        found = [f"`{judge.name}` has {declared_scale(judge.config)}" for judge in judges]
        found += [f"--scale is {given}"] if given else []
        raise InputError(f"The scales differ: {', '.join(found)}.", fix="Grades compare only on one scale.")
    return scales.pop()


def _traces(ratings: Ratings, judges: Sequence[BaseJudge]) -> Traces:
    """The items that every model can read, stripped of the reference's grades and reasons."""
    secret = [rater.name + suffix for rater in ratings.reference for suffix in ("", *EXPLANATION_SUFFIXES)]
    models = [judge for judge in judges if isinstance(judge, ModelJudge)]
    known = ((item, ratings.material[item]) for item in ratings.people if item in ratings.material)
    traces = {item: Trace(str(item), without(fields, secret)) for item, fields in known}
    for judge in models:
        if shown := [path for path in judge.shown if any(overlaps(path, column) for column in secret)]:
            cause = f"`{judge.name}` is shown {listed(shown)}, which holds the reference's grades or reasons."
            raise judge.declaration.error("show", cause, "A judge must never see them: remove it.")
    if not traces:
        raise InputError("No rated item has any text to judge.", fix="Check that the ids match.")
    for each in judges:
        each.require_shown_fields(list(traces.values()))
    unread = {i for judge in models for i in traces if isinstance(first_step(judge, traces[i]), Failure)}
    for judge in models if len(unread) == len(traces) else ():
        judge.require(next(iter(traces.values())))
    return {item: trace for item, trace in traces.items() if item not in unread}


def _splits(project: Project, judges: Sequence[BaseJudge], traces: Traces) -> dict[RatedItem, Split | None]:
    """An item that is also a golden trace keeps that trace's split: it may be a worked example."""
    named: dict[str, Split] = {split: split for split in SPLITS}
    found = {item: named.get(as_choice(t.fields.get("split")).casefold()) for item, t in traces.items()}
    for judge in judges:
        golden = [trace for trace in project.golden(judge.name) if trace.split in ("train", "test")]
        splits = {digest(judge.content(trace)): trace.split for trace in golden}
        for item, trace in traces.items() if splits else ():
            if split := splits.get(digest(judge.content(trace))):
                found[item] = split
    return found
