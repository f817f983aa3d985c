"""The one guard against an option that would write over an input. It runs before every command."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from itertools import pairwise
from pathlib import Path
from typing import Any

import click

from evalbot.core.errors import InputError

# The folders in `.evalbot/` that only evalbot writes.
_OWN_FOLDERS = ("records", "looks", "cache")


class WrittenFile(click.Path):
    """The type of every option that names a file to write."""

    def __init__(self, *, adds_traces: bool = False) -> None:
        """With `adds_traces` the file keeps what it has, so it may be a golden file."""
        super().__init__(path_type=Path, dir_okay=False)
        self.adds_traces = adds_traces


def guarded(command: click.Command) -> click.Command:
    """A copy of the command that calls `protect_inputs` first."""
    run = command.callback
    assert run

    def after_the_guard(**params: Any) -> Any:
        protect_inputs(click.get_current_context())
        return run(**params)

    command = copy(command)
    command.callback = after_the_guard
    return command


def protect_inputs(context: click.Context, also: Iterable[str] = ()) -> None:
    """Raises UsageError if an option would write over an input, or two would write the same file.

    `also` are paths of traces that the command line does not name.
    """
    outputs: list[Path] = []
    for param in context.command.params:
        path = context.params.get(param.name or "")
        if not path or not isinstance(param.type, WrittenFile):
            continue
        if _is_among(path, outputs) and not path.is_char_device():
            raise click.UsageError(f"{path} is named for two purposes. Give each output its own file.")
        inputs = _inputs(context, also, with_golden=not param.type.adds_traces)
        if _is_evalbots_own(path) or (path.is_file() and _is_among(path, inputs)):
            raise click.UsageError(f"This would overwrite {path}, an input. Name a file outside the inputs.")
        outputs.append(path)


def _is_among(path: Path, others: Iterable[Path]) -> bool:
    return any(_is_same(path, other) for other in others)


def _is_same(path: Path, other: Path) -> bool:
    if path.exists() and other.exists():
        return path.samefile(other)
    return path.resolve() == other.resolve()


def _is_evalbots_own(path: Path) -> bool:
    """Whether the path is in a folder that evalbot keeps for any config. It need not exist yet."""
    steps = pairwise(path.resolve().parts)
    return any(folder == ".evalbot" and inside in _OWN_FOLDERS for folder, inside in steps)


def _inputs(context: click.Context, also: Iterable[str], with_golden: bool) -> Iterator[Path]:
    """Every file that the command may read: those that its arguments name, and those that the config does."""
    from evalbot.pipeline.project import Project

    patterns = list(also)
    for param in context.command.params:
        values = _texts_given(context, param)
        takes_patterns = param.name == "paths" or (param.metavar or "").startswith("PATH")
        if takes_patterns:
            # `import --update` is meant to read a file's own rows again.
            if not context.params.get("update"):
                patterns += values
        elif not isinstance(param.type, WrittenFile | click.Choice):
            yield from map(Path, values)
    for pattern in patterns:
        from evalbot.traces.importers.paths import expand

        with suppress(InputError):
            yield from map(Path, expand([pattern], lambda skipped: None))
    config = Path(context.params.get("config") or "evalbot.yml")
    yield config
    with suppress(InputError):
        yield from Project.open(config).files.declared(with_golden)


def _texts_given(context: click.Context, param: click.Parameter) -> list[str]:
    """A parameter's values that could name a file."""
    given = context.params.get(param.name or "")
    if not isinstance(given, tuple):
        given = (given,)
    return [str(value) for value in given if isinstance(value, str | Path)]
