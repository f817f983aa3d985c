"""How `review` and `split` take trace files that no judge names yet."""

from pathlib import Path

import click

files = click.argument("files", nargs=-1, type=click.Path(path_type=Path, exists=True, dir_okay=False))
id_fields = click.option(
    "--id",
    "id_fields",
    default="",
    metavar="FIELD[,FIELD]",
    callback=lambda context, option, value: tuple(filter(None, map(str.strip, value.split(",")))),
    help="What identifies a trace in FILES that no judge names.  [default: id]",
)
