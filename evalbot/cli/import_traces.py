"""evalbot import"""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from evalbot.cli.options import field_list
from evalbot.cli.output import say
from evalbot.cli.overwriting import WrittenFile
from evalbot.config.traces import TracesConfig, check_path
from evalbot.core.errors import InputError
from evalbot.core.vocabulary import SensitiveKind
from evalbot.importing.labels import LabelFields
from evalbot.importing.merging import Updates
from evalbot.importing.reading import Sources
from evalbot.importing.run import Import
from evalbot.pipeline.project import Project
from evalbot.pipeline.redaction import Redaction
from evalbot.redaction.match import NAMES
from evalbot.traces.importers.mapping import FieldMapping
from evalbot.traces.importers.source import FORMATS, PLAIN_ROWS

_DEFAULT_CONFIG = Path("evalbot.yml")


def _checked_path(ctx: click.Context, param: click.Parameter, path: str | None) -> str | None:
    try:
        return path and check_path(path)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _paths_by_field(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    paths = {}
    for value in values:
        field, _, path = (part.strip() for part in value.partition("="))
        if not field or not path:
            raise click.BadParameter("write FIELD=PATH, as in `output=reply.text`.")
        if field in paths:
            raise click.BadParameter(f"`{field}` is mapped twice. For either of two paths, write `a || b`.")
        _checked_path(ctx, param, path)
        paths[field] = path
    return paths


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
    "--map",
    "mapped",
    metavar="FIELD=PATH",
    multiple=True,
    callback=_paths_by_field,
    help="Take a field, such as `input` or `output`, from this JMESPath in each row. Repeatable.",
)
@click.option(
    "--join",
    metavar="FIELD",
    callback=_checked_path,
    help="Make one conversation of the rows or turns that share this field, such as `session`.",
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
    help="The config whose `redact` and `traces` sections apply.  [default: evalbot.yml, if there is one]",
)
def command(
    paths: tuple[str, ...],
    output: Path | None,
    update: bool,
    update_labels: bool,
    id_fields: Sequence[str],
    only_format: str | None,
    mapped: dict[str, str],
    join: str | None,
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
    if only_format == PLAIN_ROWS and (mapped or join):
        raise click.UsageError(
            "`--from rows` takes each row as it is, so it cannot go with `--map` or `--join`."
        )
    project = None
    configured = TracesConfig()
    label_fields = []
    if config != _DEFAULT_CONFIG or config.exists():
        project = Project.open(config)
        configured = project.config.traces
        label_fields = [field for judge in project.config.judges.values() for field in judge.label.field]
    mapping = FieldMapping(configured.map | mapped, join or configured.join or "")
    typed_paths = [*mapped.values(), *filter(None, [join])]
    sources = Sources(paths, id_fields, only_format, mapping, typed_paths)
    identifiers = filter(None, [*id_fields, mapping.join, "session", "group"])
    redaction = Redaction.of(project, keep, drop, identifiers)
    run = Import(sources, redaction, LabelFields(label_fields), say)
    if output:
        run.to_file(output, Updates(update, update_labels))
    else:
        run.to_stream(sys.stdout.buffer)
