"""Where a command's words go: the report to standard output or a file, the rest to standard error."""

import os
from pathlib import Path

import click

from evalbot.reports.escaping import defused, for_log


def in_github_actions() -> bool:
    """There, whatever is printed or written may end up in a log or an artifact."""
    return os.environ.get("GITHUB_ACTIONS") == "true"


def say(message: str) -> None:
    click.echo(for_log(message), err=True)


def deliver(report: str, output: Path | None) -> None:
    report = defused(report) if output is None and in_github_actions() else report
    data = report.encode() if report.endswith("\n") else f"{report}\n".encode()
    if output is None:
        click.echo(data, nl=False)
    else:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(data)
