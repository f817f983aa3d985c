"""`evalbot check`."""

from typing import Any

import click

from evalbot.cli import gating, options
from evalbot.pipeline.gating import check_gate


@click.command(short_help="Gate from the record alone, with no key.")
@gating.shared_options
@options.judges
@gating.base
def command(judges: tuple[str, ...], base: str | None, **shared: Any) -> None:
    """Gate from the record alone: no network, no key, nothing written."""
    gate = gating.GateCommand(**shared)
    project, request = gate.start(base, judges)
    gate.finish(check_gate(project, request))
