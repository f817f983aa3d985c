"""`evalbot review`: label traces in a browser."""

import webbrowser
from pathlib import Path
from threading import Thread

import click

from evalbot.cli import options, trace_files
from evalbot.cli.output import say


@click.command(short_help="Label traces and settle disagreements in a local page.")
@trace_files.files
@options.config
@click.option("--judge", metavar="NAME", help="Label for this judge. By default the page offers each one.")
@click.option("--rater", metavar="NAME", help="Label as another rater, beside the first's labels.")
@trace_files.id_fields
@click.option(
    "--show",
    default="",
    metavar="FIELD[,FIELD]",
    callback=options.field_list,
    help="Show only these fields. By default, those that the judge sees.",
)
@click.option("--show-test", is_flag=True, help="Show the judge's verdicts on the `test` split too.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
def command(
    files: tuple[Path, ...],
    config: Path,
    judge: str | None,
    rater: str | None,
    id_fields: tuple[str, ...],
    show: tuple[str, ...],
    show_test: bool,
    port: int,
    no_browser: bool,
) -> None:
    """Label traces, settle disagreements and group failures, in a local page.

    It opens the judges' golden files or, with FILES, those, which needs no config.
    Each label is saved straight into its file.
    """
    from evalbot.review.server import listen
    from evalbot.review.subject import Choices
    from evalbot.review.workspace import Workspace

    server, url = listen(Workspace(Choices(config, files, judge, rater, id_fields, show, show_test)), port)
    click.echo(url)
    say("Labels are saved as you go. Ctrl-C stops.")
    if not no_browser:
        # A text-mode browser blocks until it exits.
        Thread(target=webbrowser.open, args=[url], daemon=True).start()
    server.serve_forever()
