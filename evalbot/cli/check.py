from typing import Any

import click

from evalbot.cli import gating, options
from evalbot.pipeline.gating import run_gate
from evalbot.pipeline.project import Project


@click.command(short_help="Gate from the record alone, with no key.")
@gating.shared_options
@options.judges
@gating.base
def command(judges: tuple[str, ...], base: str | None, **shared: Any) -> None:
    """Gate from the record alone: no network, no key, nothing written."""
    gate = gating.GateCommand(**shared)
    project = Project.open(gate.config)
    gate.finish(run_gate(project, gate.request(project, base, judges=judges)))
