"""`evalbot split`: train, dev and test."""

from pathlib import Path

import click

from evalbot.cli import options
from evalbot.cli.output import say
from evalbot.core.errors import InputError
from evalbot.pipeline.project import Project
from evalbot.pipeline.undeclared import golden_paths
from evalbot.split.golden_set import GoldenSet
from evalbot.split.plan import SplitPlan


@click.command(short_help="Assign golden traces to train, dev and test.")
@options.files
@options.config
@options.judges
@click.option("--group", metavar="FIELD", help="Keep traces that share this field together.")
@options.id_fields
@click.option("--seed", default=0, show_default=True, help="Another seed gives another split.")
@click.option("--dry-run", is_flag=True, help="Show the counts, and write nothing.")
def command(
    files: tuple[Path, ...],
    config: Path,
    judges: tuple[str, ...],
    group: str | None,
    id_fields: tuple[str, ...],
    seed: int,
    dry_run: bool,
) -> None:
    """Give every golden trace that has no split one: about 15% train, 40% dev and 45% test.

    Each label gets those shares. Duplicates and groups stay together, and no trace is ever moved.
    With FILES it splits only those, and needs no config.
    """
    project = None
    chosen = list(files)
    if judges or not files or config.exists():
        project = Project.open(config)
        for name in judges:
            if not project.declaration(name).config.golden:
                raise InputError(f"`{name}` has no golden traces to split.", fix="Give it `golden`.")
            chosen += golden_paths(project, name)
    golden = GoldenSet.read(project, chosen, id_fields, group)
    plan = SplitPlan.of(golden, seed)
    if not dry_run:
        golden.save(plan.splits)
    click.echo("\n".join(plan.summary()))
    for warning in plan.warnings():
        say(f"warning: {warning}")
    if dry_run:
        say("Dry run: nothing was written.")
