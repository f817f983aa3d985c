"""`evalbot review`: label traces in a browser, here or through an exported page."""

import shlex
import webbrowser
from dataclasses import replace
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any

import click

from evalbot.cli import options
from evalbot.cli.output import say
from evalbot.cli.overwriting import WrittenFile
from evalbot.core.errors import InputError, listed
from evalbot.core.vocabulary import pluralize
from evalbot.review.options import ReviewOptions

if TYPE_CHECKING:
    from evalbot.pipeline.project import Project
    from evalbot.review.answers import MergeResult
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

    It opens the judges' golden files or, with FILES, those, which needs no config.
    Each label is saved straight into its file.
    """
    if model and not suggest_modes:
        raise click.UsageError("--model is for --suggest-modes. The page itself calls no model.")
    if choices["base_traces"] and not choices["traces"]:
        raise click.UsageError("--base-traces needs the head's traces too. Give them with --traces.")
    if size and not export:
        raise click.UsageError("--size is for --export.")
    if sum(map(bool, [export, merge, suggest_modes or trace])) > 1:
        raise click.UsageError("--export and --merge open no page, and each needs a command of its own.")
    review_options = ReviewOptions(**choices)
    if merge:
        _merge(review_options, merge)
        return
    # A fault in the files belongs on the terminal, before a browser opens.
    store = _open_store(review_options)
    if export:
        _export(store, export, size)
        return
    if trace:
        store.snapshot().item(trace)
    suggestions = {}
    if suggest_modes:
        suggestions = _suggest_modes(store, model)
    _serve(store, suggestions, port, trace, opens_browser=not no_browser)


def _open_store(review_options: ReviewOptions) -> "TraceStore":
    from evalbot.review.store import TraceStore

    store = TraceStore(review_options)
    project = store.snapshot().scope.project
    if project and store.snapshot().scope.judges:
        _offer_product_traces(store, project)
    elif review_options.traces:
        fix = "To label them with no judge, run `evalbot import` on them, and review the file that it writes."
        raise InputError("`--traces` adds to a judge's golden file, and there is no judge here.", fix=fix)
    store.snapshot().require_shown_fields()
    return store


def _offer_product_traces(store: "TraceStore", project: "Project") -> None:
    from evalbot.pipeline.redaction import Redaction
    from evalbot.review.changed_verdicts import changed_golden_rows, changed_trials
    from evalbot.review.product_traces import offer_product_traces, picks_by_difference, product_cases
    from evalbot.review.snapshot import OfferedTraces

    snapshot = store.snapshot()
    judges = snapshot.scope.judges
    changed_rows = changed_golden_rows(project, judges)
    picks = changed_trials(project, judges)
    cases = product_cases(project, store.options, say)
    if cases:
        picks += picks_by_difference(project, cases, judges)
    if not picks:
        if changed_rows:
            store.offer(OfferedTraces(changed_rows=changed_rows))
        return
    redaction = Redaction.of(project)
    offered = offer_product_traces(snapshot, project, picks, redaction)
    store.offer(replace(offered, changed_rows=changed_rows))
    files = [snapshot.scope.files[path] for path, rows in offered.rows.items() if rows]
    if not files:
        say("Every finished trace of the product is in the golden files already.")
        return
    say(f"Opened the product's traces. Each one that gets a label is added to {listed(files)}.")
    for sentence in redaction.summary():
        say(sentence)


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
    from evalbot.review.export import export_page

    page = export_page(store.snapshot(), path, size)
    write_atomically(path, page.html.encode())
    say(f"Wrote {pluralize(page.traces, 'trace')} to {path}. It holds their text, and no label or verdict.")
    merge_command = shlex.join([*_same_command(store.options), "--merge", page.answers_name])
    say(f"Send it to the rater. When their answers come back, run: {merge_command}")


def _same_command(review_options: ReviewOptions) -> list[str]:
    """The words of a command that reviews the same traces as the same rater."""
    words = ["evalbot", "review", *map(str, review_options.files)]
    if review_options.config != Path("evalbot.yml"):
        words += ["--config", str(review_options.config)]
    for judge in review_options.judges:
        words += ["--judge", judge]
    for path in review_options.traces:
        words += ["--traces", path]
    for path in review_options.base_traces:
        words += ["--base-traces", path]
    if review_options.id_fields:
        words += ["--id", ",".join(review_options.id_fields)]
    if review_options.rater:
        words += ["--rater", review_options.rater]
    return words


def _merge(review_options: ReviewOptions, path: Path) -> None:
    from evalbot.review.answers import merge_answers, read_answers

    answers = read_answers(path)
    review_options = replace(review_options, rater=review_options.rater or answers.rater)
    result = merge_answers(_open_store(review_options), answers)
    _report_merge(result, review_options)


def _report_merge(result: "MergeResult", review_options: ReviewOptions) -> None:
    from evalbot.report.escaping import for_log

    rater = f"`{review_options.rater}`" if review_options.rater else "the first rater"
    lines = [f"Merged {pluralize(len(result.merged), 'answer')} as {rater}."]
    if result.already_there:
        lines[0] += f" {pluralize(len(result.already_there), 'was', 'were')} there already."
    if result.against_other_raters:
        ids = dict.fromkeys(answer.id for answer in result.against_other_raters)
        lines.append(
            f"Another rater labelled {pluralize(len(ids), 'trace')} otherwise: {listed(ids, len(ids))}."
        )
        lines.append('Both labels are kept. Compare them under "Raters split" in `evalbot review`.')
    if result.left_out:
        lines.append(f"Left out {pluralize(len(result.left_out), 'answer')}:")
        for left_out in result.left_out:
            judge = f" for `{left_out.answer.judge}`" if left_out.answer.judge else ""
            lines.append(f"  `{left_out.answer.id}`{judge}: {left_out.reason}.")
        lines.append(f"To label one yourself, run: {shlex.join(_same_command(review_options))} --trace ID")
    click.echo(for_log("\n".join(lines)))
