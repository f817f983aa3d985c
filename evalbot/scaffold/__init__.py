"""The files that `evalbot init` writes."""

import json
import os
from importlib.resources import files
from pathlib import Path

from evalbot.errors import InputError, listed
from evalbot.files.atomic import write_atomically
from evalbot.files.git import repository_root


def scaffold(config: Path) -> list[Path]:
    """Writes all of the files, or none if any is in the way."""
    folder = config.absolute().parent
    root = repository_root(folder) or (Path.cwd() if folder.is_relative_to(Path.cwd()) else folder)
    in_repository = config.absolute().relative_to(root)
    workflow = root / ".github" / "workflows" / f"{'-'.join(in_repository.with_suffix('').parts)}.yml"
    texts = {
        config: _template("evalbot.yml"),
        config.parent / "judges" / "handoff.md": _template("handoff.md"),
        config.parent / "golden" / "handoff.jsonl": _template("handoff.jsonl"),
        Path(os.path.relpath(workflow)): _workflow(in_repository),
    }
    if taken := [path.as_posix() for path in texts if path.exists()]:
        fix = "Move them away, or start in another folder with `--config FOLDER/evalbot.yml`."
        raise InputError(f"Nothing was written, since these already exist: {listed(taken)}.", fix=fix)
    for path, text in texts.items():
        write_atomically(path, text.encode())
    return list(texts)


def _workflow(config: Path) -> str:
    if config == Path("evalbot.yml"):
        return _template("workflow.yml")
    return _template("workflow.yml").replace(
        "config: evalbot.yml", f"config: {json.dumps(config.as_posix())}"
    )


def _template(name: str) -> str:
    return (files(__name__) / "templates" / name).read_text(encoding="utf-8")
