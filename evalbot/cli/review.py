"""`evalbot review`: label traces in a browser."""

import webbrowser
from threading import Thread
from typing import Any

import click

from evalbot.cli import options
from evalbot.cli.output import say
from evalbot.core.vocabulary import pluralize


@click.command(short_help="Label traces and settle disagreements in a local page.")
@options.files
@options.config
@click.option("--judge", "judges", multiple=True, metavar="NAME", help="Ask only for this judge. Repeatable.")
@click.option("--rater", metavar="NAME", help="Label as another rater, beside the first's labels.")
@options.id_fields
@click.option(
    "--show",
    default="",
    metavar="FIELD[,FIELD]",
    callback=options.field_list,
    help="Show only these fields. By default, those that the judge sees.",
)
@click.option("--show-test", is_flag=True, help="Show the judge's verdicts on the `test` split too.")
@click.option("--trace", metavar="ID", default="", help="Open the page at this trace.")
@click.option(
    "--suggest-modes", is_flag=True, help="First ask a model to group your notes into failure modes."
)
@click.option(
    "--model", metavar="NAME", help="The model that suggests. By default, the config's or `init`'s."
)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
def command(
    trace: str, suggest_modes: bool, model: str | None, port: int, no_browser: bool, **choices: Any
) -> None:
    """Label traces, settle disagreements and group failures, in a local page.

    It opens the judges' golden files or, with FILES, those, which needs no config.
    Each label is saved straight into its file.
    """
    from evalbot.llm.endpoints import DEFAULT_MODEL
    from evalbot.review.scope import Choices
    from evalbot.review.server import listen
    from evalbot.review.store import TraceStore
    from evalbot.review.suggestions import suggested_modes

    if model and not suggest_modes:
        raise click.UsageError("--model is for --suggest-modes. The page itself calls no model.")
    # A fault in the files belongs on the terminal, before a browser opens.
    store = TraceStore(Choices(**choices))
    snapshot = store.snapshot()
    snapshot.require_shown_fields()
    if trace:
        snapshot.reading(trace)
    suggestions = {}
    if suggest_modes:
        model = model or snapshot.scope.model or DEFAULT_MODEL
        say(f"Asking {model} to group your notes.")
        suggestions = suggested_modes(snapshot, model)
        say(
            f"It suggests {pluralize(len(suggestions), 'failure mode')}. Confirm or dismiss each on the page."
        )
    server, url = listen(store, suggestions, port, trace)
    click.echo(url)
    say("Labels are saved as you go. Ctrl-C stops.")
    if not no_browser:
        # A text-mode browser blocks until it exits.
        Thread(target=webbrowser.open, args=[url], daemon=True).start()
    server.serve_forever()
