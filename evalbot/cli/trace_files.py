"""How `review` and `split` take trace files that no judge names yet."""

import click

from evalbot.cli import options

files = click.argument("files", nargs=-1, type=options.EXISTING_FILE)
id_fields = click.option(
    "--id",
    "id_fields",
    default="",
    metavar="FIELD[,FIELD]",
    callback=options.field_list,
    help="What identifies a trace in FILES that no judge names.  [default: id]",
)
