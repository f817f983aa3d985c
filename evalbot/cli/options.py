"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

config = click.option(
    "--config",
    type=click.Path(path_type=Path, dir_okay=False),
    default="evalbot.yml",
    show_default=True,
    help="The file that declares the judges.",
)
output = click.option(
    "--output",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Write the report to this file, not to standard output.",
)


def report_format(*formats: str) -> Callable[[Command], Command]:
    return click.option(
        "--format",
        "report_format",
        type=click.Choice(formats),
        default=formats[0],
        show_default=True,
        help="The report's format. It never changes the exit code.",
    )
