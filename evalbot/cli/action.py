import os
import sys

import click


@click.command()
@click.argument("step", required=False, type=click.Choice(["prepare-trial", "trial"]))
def command(step: str | None) -> None:
    """Do what a GitHub Actions event calls for.

    This is the container's entry point. The composite action `trial` names one of its two steps.
    """
    from evalbot.github.dispatch import run_action

    sys.exit(run_action(dict(os.environ), step))
