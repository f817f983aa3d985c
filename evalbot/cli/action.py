import os
import sys

import click


@click.command()
def command() -> None:
    """Do what a GitHub Actions event calls for. This is the container's entry point."""
    from evalbot.github.dispatch import run_action

    sys.exit(run_action(dict(os.environ)))
