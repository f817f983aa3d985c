"""evalbot import"""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from evalbot.cli.options import field_list
from evalbot.cli.output import say
from evalbot.cli.overwriting import WrittenFile
from evalbot.core.errors import InputError
from evalbot.core.vocabulary import SensitiveKind
from evalbot.importing.labels import LabelFields
from evalbot.importing.merging import Updates
from evalbot.importing.run import Import, Sources
from evalbot.pipeline.project import Project
from evalbot.pipeline.redaction import Redaction
from evalbot.redaction.match import NAMES
from evalbot.traces.importers.source import FORMATS

_DEFAULT_CONFIG = Path("evalbot.yml")


@click.command("import")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option(
    "--output",
    type=WrittenFile(adds_traces=True),
    help="Add the traces to this file, which keeps all that it has. Default: JSONL on standard output.",
)
@click.option(
    "--update",
    is_flag=True,
    help="Also replace the text of traces that --output has. Labels stay, and get a second look.",
)
@click.option("--update-labels", is_flag=True, help="Also take each label that differs in the source.")
@click.option(
    "--id",
    "id_fields",
    metavar="FIELD[,FIELD]",
    default="",
    callback=field_list,
    help="Make each id from these fields.",
)
@click.option(
    "--from",
    "only_format",
    type=click.Choice(FORMATS),
    help="Take only this format. `rows` takes every row as it is.",
)
@click.option(
    "--keep",
    type=click.Choice(list(NAMES)),
    multiple=True,
    help="Leave this kind of secret or personal data as it is. Repeatable.",
)
@click.option(
    "--drop", metavar="FIELD", multiple=True, help="Remove this field, such as `user.name`. Repeatable."
)
@click.option(
    "--config",
    type=click.Path(path_type=Path, dir_okay=False),
    default=_DEFAULT_CONFIG,
    help="The config whose `redact` section applies.  [default: evalbot.yml, if there is one]",
)
def command(
    paths: tuple[str, ...],
    output: Path | None,
    update: bool,
    update_labels: bool,
    id_fields: Sequence[str],
    only_format: str | None,
    keep: tuple[SensitiveKind, ...],
    drop: tuple[str, ...],
    config: Path,
) -> None:
    """Turn provider logs, spans and eval logs into traces.

    Each PATH is a file, a folder, a glob, or - for standard input. Secrets and personal data are replaced
    with made-up values.
    """
    if (update or update_labels) and (output is None or not output.is_file()):
        option = "--update" if update else "--update-labels"
        raise InputError(f"`{option}` needs a file to update.", fix="Name one that exists with `--output`.")
    project = None
    label_fields = []
    if config != _DEFAULT_CONFIG or config.exists():
        project = Project.open(config)
        label_fields = [field for judge in project.config.judges.values() for field in judge.label.field]
    redaction = Redaction.of(project, keep, drop, identifiers=[*id_fields, "session"])
    run = Import(Sources(paths, id_fields, only_format), redaction, LabelFields(label_fields), say)
    if output:
        run.to_file(output, Updates(update, update_labels))
    else:
        run.to_stream(sys.stdout.buffer)
