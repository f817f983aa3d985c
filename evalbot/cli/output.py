"""Where a command's words go: the report to standard output or a file, the rest to standard error."""

from pathlib import Path

import click

from evalbot.reports.escaping import for_log


def say(message: str) -> None:
    click.echo(for_log(message), err=True)


def deliver(report: str, output: Path | None) -> None:
    data = report.encode() if report.endswith("\n") else f"{report}\n".encode()
    if output is None:
        click.echo(data, nl=False)
    else:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(data)
