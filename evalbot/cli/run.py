"""`evalbot run`."""

from dataclasses import replace
from typing import Any, get_args

import click

from evalbot.cli import gating, models, options
from evalbot.cli.output import deliver
from evalbot.core.vocabulary import Verify
from evalbot.pipeline.collect import collect
from evalbot.pipeline.gating import run_gate
from evalbot.pipeline.shards import RunArguments, Slice


@click.command(short_help="Run the judges, record their verdicts, and gate.")
@gating.shared_options
@options.judges
@gating.base
@click.option(
    "--traces", multiple=True, metavar="PATH", help="Also judge the product's own traces. Repeatable."
)
@click.option(
    "--base-traces",
    multiple=True,
    metavar="PATH",
    help="The same cases from the base's product. Block if --traces are worse beyond noise. Repeatable.",
)
@click.option("--fresh", is_flag=True, help="Ask again for every verdict, current or not.")
@click.option("--fail-fast", is_flag=True, help="Stop asking once the gate is sure to block.")
@click.option(
    "--verify",
    type=click.Choice(get_args(Verify)),
    default="none",
    help="Check recorded verdicts against fresh answers: all, or those changed since --base.",
)
@models.options
@options.shard
def command(fail_fast: bool, shard: Slice | None, calls: models.CallOptions, **rest: Any) -> None:
    """Run each judge on its golden traces, and check that it agrees with their labels.

    It asks the model only for the verdicts that the record in .evalbot/records lacks. Commit that record.
    """
    arguments = RunArguments(**{name: rest.pop(name) for name in RunArguments.model_fields})
    if fail_fast and shard:
        message = "--fail-fast cannot be split with --shard: no shard sees the others' mistakes."
        raise click.UsageError(message)
    if arguments.verify == "changed" and arguments.base is None:
        raise click.UsageError("--verify changed needs --base.")
    gate = gating.GateCommand(**rest)
    project, request = gate.start_run(arguments)
    if shard is None:
        with calls.caller(project) as caller:
            gate.finish(run_gate(project, replace(request, fail_fast=fail_fast), caller))

    # A shard only gathers its share of the answers. The merge decides.
    with calls.shard_caller(project, shard) as shard_caller:
        collect(project, request, shard_caller)
        answers = shard_caller.shard(arguments, project.config.quote)
    deliver(answers.model_dump_json(indent=2), gate.output, "pass" if answers.complete else "undecided")
