"""From the flags to variants, each of which is the config with a few values changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from os.path import relpath
from pathlib import Path

from evalbot.config.document import KeyPath
from evalbot.config.editor import Edits, edited
from evalbot.core.errors import InputError, listed, suggest
from evalbot.pipeline.measurement import Measurement, measure
from evalbot.pipeline.project import Project


@dataclass(frozen=True)
class ExperimentRequest:
    judge: str
    prompts: Sequence[Path]
    model_names: Sequence[str]
    min_confidences: Sequence[float]
    stage: str | None
    """The stage of a cascade that the prompts and models are for."""
    size: int | None
    seed: int
    against: Sequence[Path]
    apply: bool
    show_test: bool


@dataclass(frozen=True)
class Variant:
    changes: dict[str, str | float]
    edits: Edits
    measured: Measurement

    @property
    def name(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.changes.items()) or "current"


def variants_of(project: Project, request: ExperimentRequest) -> Iterator[Variant]:
    """The current judge, then every combination of the values given and the current ones."""
    _require_comparable(project, request.judge)
    for combination in product(*([None, *axis] for axis in _axes(project, request))):
        chosen = [choice for choice in combination if choice]
        edits = {path: value for _, value, paths in chosen for path in paths}
        changes = {key: value for key, value, _ in chosen}
        varied = project.with_config(edited(project.files.document.data, edits)) if edits else project
        yield Variant(changes, edits, measure(varied, request.judge))


def _require_comparable(project: Project, name: str) -> None:
    config = project.declaration(name).config
    if not config.is_binary:
        fix = "Give it a `cut`, or measure it with `evalbot calibrate`."
        raise InputError(f"`{name}` gives grades, and variants are ranked by their mistakes.", fix=fix)
    if not config.golden:
        is_stage = name in project.config.stage_names
        fix = f"Compare its cascade, with --stage {name}." if is_stage else "Give it `golden`."
        raise InputError(f"`{name}` has no golden traces to compare on.", fix=fix)


def _axes(
    project: Project, request: ExperimentRequest
) -> Iterator[Sequence[tuple[str, str | float, list[KeyPath]]]]:
    """For each key that varies: its other values, with their places in the config."""
    name, stages = request.judge, project.config.judges[request.judge].cascade_stages
    for flag, given in (("--stage", request.stage), ("--min-confidence", request.min_confidences)):
        if given and not stages:
            raise InputError(f"`{name}` is not a cascade.", fix=f"{flag} is for a judge with `stages`.")
    if request.prompts or request.model_names or request.stage:
        target, names = request.stage or name, [stage.judge for stage in stages]
        if stages and not request.stage:
            cause = f"`{name}` is a cascade, and each stage has its own prompt and model."
            raise InputError(cause, fix=f"Say which to vary with --stage: {listed(names)}.")
        if stages and target not in names:
            raise InputError(f"`{name}` has no stage `{target}`.", fix=suggest(target, names))
        config = project.config.judges[target]
        if not config.rubric_file:
            raise InputError(f"`{name}` decides by `{config.kind}`, so it has no prompt or model to vary.")
        # A path is typed from where the command runs, and the config spells it from its own folder.
        now, folder = project.files.resolve(config.rubric_file), project.tree.root / project.files.folder
        prompts = dict.fromkeys(Path(relpath(path, folder)).as_posix() for path in request.prompts)
        yield [
            ("prompt", p, [("judges", target, "prompt")]) for p in prompts if project.files.resolve(p) != now
        ]
        models = dict.fromkeys(model.strip() for model in request.model_names)
        if "" in models:
            raise InputError("--model is blank.", fix="Name a model.")
        now = config.own_model or project.config.model or ""
        yield [("model", model, [("judges", target, "model")]) for model in models if model != now]
    paths: list[KeyPath] = [("judges", name, "stages", at, "min_confidence") for at in range(len(stages) - 1)]
    configured = {stage.min_confidence for stage in stages[:-1]}
    yield [("min_confidence", v, paths) for v in dict.fromkeys(request.min_confidences) if {v} != configured]
