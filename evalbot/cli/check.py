"""`evalbot check`."""

from typing import Any

import click

from evalbot.cli import gating, options
from evalbot.pipeline.gating import check_gate


@click.command(short_help="Gate on the recorded verdicts, with no model call.")
@gating.shared_options
@options.judges
@gating.base
def command(judges: tuple[str, ...], base: str | None, **shared: Any) -> None:
    """Check that each judge agrees with its golden traces, from the verdicts that `run` recorded.

    It needs no key, makes no model call and changes no record.
    """
    gate = gating.GateCommand(**shared)
    project, request = gate.start(base, judges)
    gate.finish(check_gate(project, request))
