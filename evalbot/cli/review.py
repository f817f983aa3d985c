"""`evalbot review`: label traces in a browser, here or through an exported page."""

import webbrowser
from dataclasses import replace
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any

import click

from evalbot.cli import options
from evalbot.cli.output import say
from evalbot.cli.overwriting import WrittenFile
from evalbot.core.errors import listed
from evalbot.core.vocabulary import pluralize
from evalbot.review.options import ReviewOptions

if TYPE_CHECKING:
    from evalbot.review.store import TraceStore
    from evalbot.review.suggestions import Suggestions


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
    "--traces",
    multiple=True,
    metavar="PATH",
    help="Also label the product's own traces. By default, those of the last `trial`. Repeatable.",
)
@click.option(
    "--base-traces",
    multiple=True,
    metavar="PATH",
    help="The same cases from the base's product. Those that differ come first. Repeatable.",
)
@click.option(
    "--export",
    type=WrittenFile(),
    metavar="FILE.html",
    help="Write the unlabelled traces to one offline page, for a rater who has no checkout.",
)
@click.option("--size", type=click.IntRange(1), help="Export only the first N traces.", metavar="N")
@click.option("--merge", type=options.EXISTING_FILE, help="Apply the answers that an exported page saved.")
@click.option(
    "--suggest-modes", is_flag=True, help="First ask a model to group your notes into failure modes."
)
@click.option(
    "--model", metavar="NAME", help="The model that suggests. By default, the config's or `init`'s."
)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
def command(
    trace: str,
    export: Path | None,
    size: int | None,
    merge: Path | None,
    suggest_modes: bool,
    model: str | None,
    port: int,
    no_browser: bool,
    **choices: Any,
) -> None:
    """Label traces, settle disagreements and group failures, in a local page.

    It opens the judges' golden files, and the product's traces from the last `evalbot trial`.
    With FILES it opens those, and needs no config. Each label is saved straight into its file.
    """
    from evalbot.review.opening import open_store

    if model and not suggest_modes:
        raise click.UsageError("--model is for --suggest-modes. The page itself calls no model.")
    if choices["base_traces"] and not choices["traces"]:
        raise click.UsageError("--base-traces needs the head's traces too. Give them with --traces.")
    if size and not export:
        raise click.UsageError("--size is for --export.")
    if export and merge:
        raise click.UsageError("Give only one of --export and --merge.")
    if (export or merge) and (suggest_modes or trace):
        raise click.UsageError(
            "--export and --merge open no page, so they take no --trace or --suggest-modes."
        )
    review_options = ReviewOptions(**choices)
    if merge:
        _merge(review_options, merge)
        return
    # A fault in the files belongs on the terminal, before a browser opens.
    store = open_store(review_options, say)
    if export:
        _export(store, export, size)
        return
    if trace:
        store.snapshot().item(trace)
    suggestions = {}
    if suggest_modes:
        suggestions = _suggest_modes(store, model)
    _serve(store, suggestions, port, trace, opens_browser=not no_browser)


def _suggest_modes(store: "TraceStore", model: str | None) -> "Suggestions":
    from evalbot.llm.endpoints import DEFAULT_MODEL
    from evalbot.review.suggestions import suggested_modes

    snapshot = store.snapshot()
    model = model or snapshot.scope.model or DEFAULT_MODEL
    say(f"Asking {model} to group your notes.")
    suggestions = suggested_modes(snapshot, model)
    say(f"It suggests {pluralize(len(suggestions), 'failure mode')}. Confirm or dismiss each on the page.")
    return suggestions


def _serve(
    store: "TraceStore", suggestions: "Suggestions", port: int, trace: str, opens_browser: bool
) -> None:
    from evalbot.review.server import listen

    listening = listen(store, suggestions, port, trace)
    click.echo(listening.url)
    say("Labels are saved as you go. Ctrl-C stops.")
    if opens_browser:
        # A text-mode browser blocks until it exits.
        Thread(target=webbrowser.open, args=[listening.url], daemon=True).start()
    listening.server.serve_forever()


def _export(store: "TraceStore", path: Path, size: int | None) -> None:
    from evalbot.files.atomic import write_atomically
    from evalbot.review.export import USUAL_MEGABYTES, export_page

    snapshot = store.snapshot()
    page = export_page(snapshot, path, size)
    write_atomically(path, page.html.encode())
    say(f"Wrote {pluralize(page.traces, 'trace')} to {path}. It holds their text, and no label or verdict.")
    if page.traces < page.waiting and size is None:
        left = page.waiting - page.traces
        say(f"It is full at {USUAL_MEGABYTES} MB, so {left:,} more wait. To export more, pass `--size N`.")
    unexplained = [each.name for each in snapshot.scope.criteria if each.name and not each.config.failure]
    if unexplained:
        cause = f"The page cannot tell the rater what to look for under {listed(unexplained)}."
        say(f"warning: {cause} Give each judge a `failure` sentence in the config, and export again.")
    merge_command = store.options.command("--merge", page.answers_name)
    say(f"Send it to the rater. When their answers come back, run: {merge_command}")


def _merge(review_options: ReviewOptions, path: Path) -> None:
    from evalbot.report.escaping import for_log
    from evalbot.review.answers import read_answers
    from evalbot.review.merge import merge_answers, merge_in_words

    answers = read_answers(path)
    review_options = replace(review_options, rater=review_options.rater or answers.rater)
    result = merge_answers(review_options, answers, say)
    click.echo(for_log(merge_in_words(result)))
