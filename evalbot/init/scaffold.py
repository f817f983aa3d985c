"""Works out which files `evalbot init` writes, and writes them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from evalbot.config.document import parse_yaml
from evalbot.config.loader import load_config
from evalbot.config.schema import Config
from evalbot.core.errors import InputError, listed
from evalbot.files.atomic import write_atomically
from evalbot.files.git import LocalGit
from evalbot.files.tree import Unreachable, in_repository
from evalbot.init.endpoints import default_model, workflow_endpoints
from evalbot.init.starter import starter_files
from evalbot.init.workflows import FOLDER, UNKNOWN_OWNER, Workflows, owner_in
from evalbot.pipeline.project import Project


@dataclass(frozen=True)
class InitRequest:
    """The options of `evalbot init`."""

    config: Path
    model: str | None = None
    command: str | None = None
    """The product's command, for a new config."""
    owner: str | None = None
    overwrite: bool = False
    """Replace workflows that were edited."""


@dataclass(frozen=True)
class Scaffold:
    """What `init` did."""

    workflows: Workflows
    is_new: bool
    """Whether it wrote the config too."""
    has_records: bool
    """Whether a judge asks a model. The other judges' verdicts are not recorded."""
    written: list[Path]
    kept: list[Path]
    """The workflows that differ from what it would write, and that it left alone."""


def scaffold(request: InitRequest, environ: Mapping[str, str]) -> Scaffold:
    """Writes the workflows, and the starter files if there is no config yet."""
    root, relative = in_repository(request.config)
    from_root = PurePosixPath(relative.as_posix())
    config_file = Path(os.path.normpath(request.config))
    is_new = not config_file.exists()
    if is_new:
        model = request.model or default_model(environ)
        texts = starter_files(config_file, from_root, model, request.command)
        _require_absent(list(texts))
        config = load_config(parse_yaml(texts[config_file], config_file.as_posix()))
    else:
        texts = {}
        config = _existing_config(request)

    workflows = Workflows(
        config=from_root,
        endpoints=workflow_endpoints(config, environ),
        product=config.product,
        owner=request.owner or _known_owner(root),
        branch=_default_branch(root),
    )
    kept = []
    for path, text in workflows.texts().items():
        file = Path(os.path.relpath(root / path))
        existing = _read(file)
        if existing == text:
            continue
        if existing is None or request.overwrite or existing in _unedited_versions(workflows, path):
            texts[file] = text
        else:
            kept.append(file)
    for file, text in texts.items():
        write_atomically(file, text.encode())
    has_records = any(judge.asks_model for judge in config.judges.values())
    return Scaffold(workflows, is_new, has_records, list(texts), kept)


def _require_absent(files: list[Path]) -> None:
    taken = [file.as_posix() for file in files if file.exists()]
    if taken:
        fix = "Move them away, or start in another folder with `--config FOLDER/evalbot.yml`."
        raise InputError(f"Nothing was written, since these already exist: {listed(taken)}.", fix=fix)


def _existing_config(request: InitRequest) -> Config:
    if request.model or request.command:
        raise InputError(
            "This config exists already, and `init` does not edit it.",
            fix="Set `model` and `product` in the file, and run `evalbot init` without those options.",
            file=request.config.as_posix(),
        )
    return Project.open(request.config).config


def _unedited_versions(workflows: Workflows, path: str) -> set[str]:
    """What `init` wrote at `path` before the config had a product, or before the owner was known."""
    versions = set()
    for product in (None, workflows.product):
        named = replace(workflows, product=product).texts()[path]
        unnamed = replace(workflows, product=product, owner=UNKNOWN_OWNER).texts()[path]
        versions.add(named)
        versions.add(unnamed)
        # As people fill the owner in: everywhere, or only where it counts.
        versions.add(unnamed.replace(UNKNOWN_OWNER, workflows.owner))
        versions.add(unnamed.replace(f"{UNKNOWN_OWNER}/", f"{workflows.owner}/"))
    return versions


def _known_owner(root: Path) -> str:
    """The account that the repository's workflows already take evalbot from."""
    for file in sorted((root / FOLDER).glob("*.y*ml")):
        owner = owner_in(_read(file) or "")
        if owner:
            return owner
    return UNKNOWN_OWNER


def _default_branch(root: Path) -> str:
    """The branch that `origin` checks out, or else `main`."""
    try:
        ref = LocalGit(root).run("symbolic-ref", "refs/remotes/origin/HEAD")
    except Unreachable:
        return "main"
    return os.fsdecode(ref).strip().removeprefix("refs/remotes/origin/")


def _read(file: Path) -> str | None:
    if not file.is_file():
        return None
    return file.read_text(encoding="utf-8", errors="replace")
