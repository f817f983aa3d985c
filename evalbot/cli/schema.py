"""`evalbot schema`."""

import json
from pathlib import Path

import click

from evalbot.cli import options
from evalbot.cli.output import deliver


@click.command()
@options.output
def command(output: Path | None) -> None:
    """Print the JSON Schema of evalbot.yml, for editors."""
    from evalbot.config.schema import json_schema

    deliver(json.dumps(json_schema(), indent=2), output)
