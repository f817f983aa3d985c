"""The config, rubric and golden traces with which a new repository starts."""

import posixpath
from importlib.resources import files
from pathlib import Path, PurePosixPath

from evalbot.init.workflows import yaml_text

_SAMPLE_COMMAND = "python reply.py"
_STARTER_CASES = "golden/handoff.jsonl"


def starter_files(config: Path, from_root: PurePosixPath, model: str, command: str | None) -> dict[Path, str]:
    """Each file's text. Without a `command`, the config's `product` is there as a comment."""
    product = _product_section(from_root, command or _SAMPLE_COMMAND)
    if command is None:
        lines = ["To test the product too, fill this in, and run `evalbot init` again for the workflow."]
        lines += product.splitlines()
        product = "".join(f"# {line}\n" for line in lines)
    judges = _template("evalbot.yml").replace("MODEL", yaml_text(model))
    return {
        config: f"{judges}\n{product}",
        config.parent / "judges" / "handoff.md": _template("handoff.md"),
        config.parent / _STARTER_CASES: _template("handoff.jsonl"),
    }


def without_docs(config: PurePosixPath) -> str:
    """The value of `paths` that takes every file but the README and `docs/`, as YAML."""
    root = posixpath.relpath(".", config.parent)
    patterns = [posixpath.normpath(posixpath.join(root, name)) for name in ("README.md", "docs/**")]
    return "[" + ", ".join(yaml_text(f"!{pattern}") for pattern in patterns) + "]"


def _product_section(config: PurePosixPath, command: str) -> str:
    return (
        "product:\n"
        f"  command: {yaml_text(command)}  # gets a case as JSON on stdin, and prints its reply or trace\n"
        f"  cases: [{_STARTER_CASES}]\n"
        f"  paths: {without_docs(config)}  # a change to any other file has the product run\n"
        "  env: []  # the names of the variables that it needs\n"
    )


def _template(name: str) -> str:
    return (files("evalbot.init") / "templates" / name).read_text(encoding="utf-8")
