"""`evalbot merge`."""

from pathlib import Path
from typing import Any, NoReturn

import click

from evalbot.cli import gating, monitor_report, options
from evalbot.cli.overwriting import protect_inputs
from evalbot.monitor.shards import MonitorShard, is_monitor_shard, merge_monitor
from evalbot.pipeline.gating import run_gate
from evalbot.pipeline.project import Project
from evalbot.pipeline.shards import Replay, RunShard, read_shards
from evalbot.report import FORMATS


@click.command(short_help="Join the shards of `run` or `monitor`.")
@click.argument("files", nargs=-1, required=True, type=options.EXISTING_FILE)
@gating.shared_options
@monitor_report.options
def command(files: tuple[Path, ...], history: Path | None, dashboard: Path | None, **shared: Any) -> None:
    """Join the FILES that --shard wrote into one result. It makes no model call."""
    gate = gating.GateCommand(**shared)
    if is_monitor_shard(files[0]):
        _merge_monitor(files, gate, history, dashboard)

    shards = read_shards(files, RunShard)
    if history or dashboard:
        raise click.UsageError("--history and --dashboard are for the shards of `monitor`.")
    arguments = shards[0].arguments
    protect_inputs(click.get_current_context(), [*arguments.traces, *arguments.base_traces])
    project, request = gate.start_run(arguments)
    gate.finish(run_gate(project, request, Replay(shards)))


def _merge_monitor(
    files: tuple[Path, ...], gate: gating.GateCommand, history: Path | None, dashboard: Path | None
) -> NoReturn:
    if gate.report_format not in FORMATS:
        raise click.UsageError(f"A monitor's report has no {gate.report_format} format.")
    config = Project.open(gate.config).config
    shards = read_shards(files, MonitorShard)
    result = merge_monitor(config, shards)
    report = monitor_report.MonitorReport(gate.report_format, gate.output, history, dashboard)
    report.keep(shards[0].arguments, result, config)
    report.finish(result)
