"""`evalbot show`: the report of an earlier run, with the text that a shared report withholds."""

from pathlib import Path
from typing import Any

import click

from evalbot.cli import gating, options
from evalbot.cli.output import say
from evalbot.core.vocabulary import pluralize
from evalbot.gate.result.gate import GateResult
from evalbot.pipeline.earlier_run import with_earlier_traces, with_earlier_trials
from evalbot.pipeline.gating import check_gate


@click.command(short_help="Read an earlier run's failures in full, with no model call.")
@click.argument("file", required=False, type=options.EXISTING_FILE)
@click.option("--traces", multiple=True, metavar="PATH", help="The traces that the run judged. Repeatable.")
@click.option("--base-traces", multiple=True, metavar="PATH", help="Those of its base. Repeatable.")
@options.config
@options.report_format("text", "json", "html")
@options.output
def command(file: Path | None, traces: tuple[str, ...], base_traces: tuple[str, ...], **shared: Any) -> None:
    """Report on the product's traces of an earlier run. It runs no product and asks no model.

    FILE holds the verdicts of a run elsewhere: the trials that it handed over or, with --traces, the
    Action's JSON result. Without FILE, they come from this machine's last `trial`, or its cache.
    """
    gate = gating.GateCommand(accept=(), show_test=False, **shared)
    project, request = gate.start(base_ref=None)
    if traces or base_traces:
        request = with_earlier_traces(request.with_traces(project, traces, base_traces, say), project, file)
    else:
        request = with_earlier_trials(request, project, file)
    result = check_gate(project, request)
    _warn_of_missing_verdicts(result)
    gate.finish(result)


def _warn_of_missing_verdicts(result: GateResult) -> None:
    for judge in result.traces.judges if result.traces else ():
        missing = judge.unjudged - len(judge.problems)
        if missing:
            say(
                f"warning: No verdict of `{judge.name}` was saved for {pluralize(missing, 'trace')}. "
                "If the run had another version of that judge, check out its commit, or merge its base."
            )
