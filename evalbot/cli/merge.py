from pathlib import Path
from typing import Any

import click

from evalbot.cli import gating
from evalbot.pipeline.project import Project
from evalbot.pipeline.shards import RunShard, merge_run, read_shards


@click.command()
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(path_type=Path, dir_okay=False, exists=True)
)
@gating.shared_options
def command(files: tuple[Path, ...], **shared: Any) -> None:
    """Join the FILES that --shard wrote into the unsharded result. It makes no call."""
    gate = gating.GateCommand(**shared)
    project = Project.open(gate.config)
    shards = read_shards(files, RunShard)
    given = shards[0].arguments
    request = gate.request(project, given.base, given.traces, judges=given.judges, fresh=given.fresh)
    gate.finish(merge_run(project, request, shards))
