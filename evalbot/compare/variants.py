"""Turns the command's options into variants. Each is the config with a few values changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from os.path import relpath
from pathlib import Path

from evalbot.config.document import KeyPath
from evalbot.config.editor import Edits, edited
from evalbot.core.errors import InputError, listed, suggest
from evalbot.pipeline.measurement import Measurement, measure
from evalbot.pipeline.project import Project

Changes = dict[str, str | float]
"""The new values of `prompt`, `model` and `min_confidence`, where they differ from the config's."""


@dataclass(frozen=True)
class ExperimentRequest:
    """The options of `evalbot compare`."""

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
    """The judge with some values changed, and the edits to the config that would make it so."""

    changes: Changes
    edits: Edits
    measured: Measurement

    @property
    def name(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.changes.items()) or "current"


@dataclass(frozen=True)
class _Choice:
    """Another value for one key, with the places in the config where it goes."""

    key: str
    value: str | float
    places: Sequence[KeyPath]


def variants_of(project: Project, request: ExperimentRequest) -> list[Variant]:
    """The current judge, then every combination of the values given and the current ones."""
    _require_comparable(project, request.judge)
    _require_fitting_options(project, request)
    choices_by_key = [
        _prompt_choices(project, request),
        _model_choices(project, request),
        _confidence_choices(project, request),
    ]
    # None stands for the current value.
    combinations = product(*([None, *choices] for choices in choices_by_key))
    return [_variant(project, request.judge, list(filter(None, chosen))) for chosen in combinations]


def _variant(project: Project, name: str, choices: Sequence[_Choice]) -> Variant:
    changes: Changes = {choice.key: choice.value for choice in choices}
    edits = {place: choice.value for choice in choices for place in choice.places}
    if edits:
        project = project.with_config(edited(project.files.document.data, edits))
    return Variant(changes, edits, measure(project, name))


def _require_comparable(project: Project, name: str) -> None:
    config = project.declaration(name).config
    if not config.is_binary:
        cause = f"`{name}` gives grades, and variants are ranked by their wrong passes and fails."
        raise InputError(cause, fix="Give it a `cut`, or measure it with `evalbot calibrate`.")
    if config.golden:
        return
    fix = "Give it `golden` in the config."
    if name in project.config.stage_names:
        fix = f"Compare its cascade, with --stage {name}."
    raise InputError(f"`{name}` has no golden traces to compare on.", fix=fix)


def _require_fitting_options(project: Project, request: ExperimentRequest) -> None:
    name = request.judge
    stages = [stage.judge for stage in project.config.judges[name].cascade_stages]
    for option, given in (("--stage", request.stage), ("--min-confidence", request.min_confidences)):
        if given and not stages:
            raise InputError(f"`{name}` is not a cascade.", fix=f"{option} is for a judge with `stages`.")
    if not (request.prompts or request.model_names or request.stage):
        return
    if stages and not request.stage:
        cause = f"`{name}` is a cascade, and each stage has its own prompt and model."
        raise InputError(cause, fix=f"Say which to vary with --stage: {listed(stages)}.")
    if request.stage and request.stage not in stages:
        raise InputError(f"`{name}` has no stage `{request.stage}`.", fix=suggest(request.stage, stages))
    config = project.config.judges[request.stage or name]
    if not config.rubric_file:
        cause = f"`{name}` is a `{config.kind}` judge, so it has no prompt or model to vary."
        raise InputError(cause, fix="To see what an edit to it changes, run `evalbot run --base main`.")


def _prompt_choices(project: Project, request: ExperimentRequest) -> list[_Choice]:
    name = request.stage or request.judge
    files = project.files
    current = project.config.judges[name].rubric_file
    if not current:
        return []
    # A path is typed from where the command runs, and the config spells it from its own folder.
    folder = project.tree.root / files.folder
    prompts = dict.fromkeys(Path(relpath(path, folder)).as_posix() for path in request.prompts)
    others = [prompt for prompt in prompts if files.resolve(prompt) != files.resolve(current)]
    return [_Choice("prompt", prompt, [("judges", name, "prompt")]) for prompt in others]


def _model_choices(project: Project, request: ExperimentRequest) -> list[_Choice]:
    name = request.stage or request.judge
    models = dict.fromkeys(model.strip() for model in request.model_names)
    if "" in models:
        raise InputError("--model is blank.", fix="Name a model.")
    current = project.config.judges[name].own_model or project.config.model
    return [_Choice("model", model, [("judges", name, "model")]) for model in models if model != current]


def _confidence_choices(project: Project, request: ExperimentRequest) -> list[_Choice]:
    """One minimum goes to every stage but the last, which always decides."""
    name = request.judge
    early_stages = project.config.judges[name].cascade_stages[:-1]
    places = [("judges", name, "stages", index, "min_confidence") for index in range(len(early_stages))]
    current = {stage.min_confidence for stage in early_stages}
    others = [minimum for minimum in dict.fromkeys(request.min_confidences) if {minimum} != current]
    return [_Choice("min_confidence", minimum, places) for minimum in others]
