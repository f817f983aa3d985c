"""Where a command's words go: the report to standard output or a file, the rest to standard error."""

import os
import sys
from pathlib import Path
from typing import NoReturn

import click

from evalbot.core.disclosure import in_github_actions
from evalbot.core.vocabulary import EXIT_CODES, Status
from evalbot.files.atomic import write_atomically
from evalbot.redaction.masking import mask
from evalbot.report.escaping import defused, for_log


def say(message: str) -> None:
    """Prints to standard error, which often ends up in a log."""
    click.echo(for_log(mask(message)), err=True)


def is_coloured(output: Path | None) -> bool:
    return output is None and sys.stdout.isatty()


def deliver(report: str, output: Path | None, status: Status = "pass") -> NoReturn:
    """Prints the report, or writes it to `output`, and exits with the status's code."""
    if output is None and in_github_actions():
        report = defused(report)
    if not report.endswith("\n"):
        report += "\n"
    data = report.encode()
    if output is None:
        try:
            click.echo(data, nl=False)
        except BrokenPipeError:
            # A reader that stops early, such as `head`, must not change the exit code.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    else:
        write_atomically(output, data)
    sys.exit(EXIT_CODES[status])
