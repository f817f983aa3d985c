"""The one guard against an option that would write over an input. It runs before every command."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from itertools import pairwise
from pathlib import Path
from typing import Any

import click

from evalbot.core.errors import InputError

_OWN = ("records", "looks", "cache")


class WrittenFile(click.Path):
    """The type of every option that names a file to write."""

    def __init__(self, *, adds_traces: bool = False) -> None:
        """With `adds_traces` the file keeps what it has, so it may be a golden file."""
        super().__init__(path_type=Path, dir_okay=False)
        self.adds_traces = adds_traces


def guarded(command: click.Command) -> click.Command:
    run = command.callback
    assert run

    def after_the_guard(**params: Any) -> Any:
        protect_inputs(click.get_current_context())
        return run(**params)

    command = copy(command)
    command.callback = after_the_guard
    return command


def protect_inputs(context: click.Context, also: Iterable[str] = ()) -> None:
    """`also` are paths of traces that the command line does not name."""
    written = [
        (path, param.type)
        for param in context.command.params
        if isinstance(param.type, WrittenFile) and (path := context.params.get(param.name or ""))
    ]
    for index, (path, kind) in enumerate(written):
        if any(_is_same(path, other) for other, _ in written[:index]) and not path.is_char_device():
            raise click.UsageError(f"{path} is named for two purposes. Give each output its own file.")
        inputs = _inputs(context, also, with_golden=not kind.adds_traces) if path.is_file() else ()
        if _is_evalbots_own(path) or any(_is_same(path, file) for file in inputs):
            raise click.UsageError(f"This would overwrite {path}, an input. Name a file outside the inputs.")


def _is_same(path: Path, other: Path) -> bool:
    return path.samefile(other) if path.exists() and other.exists() else path.resolve() == other.resolve()


def _is_evalbots_own(path: Path) -> bool:
    """What evalbot keeps for any config, also where there is no such file yet."""
    return any(folder == ".evalbot" and inside in _OWN for folder, inside in pairwise(path.resolve().parts))


def _inputs(context: click.Context, also: Iterable[str], with_golden: bool) -> Iterator[Path]:
    from evalbot.pipeline.project import Project

    patterns = list(also)
    for param in context.command.params:
        given = context.params.get(param.name or "")
        values = [
            str(v) for v in (given if isinstance(given, tuple) else [given]) if isinstance(v, str | Path)
        ]
        if param.name == "paths" or (param.metavar or "").startswith("PATH"):
            # `import --update` is meant to read a file's own rows again.
            patterns += [] if context.params.get("update") else values
        elif not isinstance(param.type, WrittenFile | click.Choice):
            yield from map(Path, values)
    for pattern in patterns:
        from evalbot.traces.importers.paths import expand

        with suppress(InputError):
            yield from map(Path, expand([pattern], lambda skipped: None))
    yield (config := Path(context.params.get("config") or "evalbot.yml"))
    with suppress(InputError):
        yield from Project.open(config).files.declared(with_golden)
