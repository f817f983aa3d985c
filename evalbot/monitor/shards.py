"""One sample across several machines. Each draws all of it, judges its share, and passes on only counts."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from evalbot.config.schema import Config
from evalbot.files.text import decode
from evalbot.monitor.estimate import conclude
from evalbot.monitor.result import MonitorPlan, MonitorResult
from evalbot.monitor.tally import Tally
from evalbot.pipeline.model_caller import usage_of
from evalbot.pipeline.shards import Shard, missing_shards, spent_by


class MonitorShard(Shard):
    command: Literal["monitor"] = "monitor"
    arguments: MonitorPlan
    tallies: dict[str, Tally]

    @model_validator(mode="after")
    def _counts_every_judge(self) -> Self:
        if self.tallies.keys() != {judge.name for judge in self.arguments.judges}:
            raise ValueError("the counts are for other judges")
        return self


def is_monitor_shard(file: Path) -> bool:
    try:
        return bool(json.loads(decode(file.read_bytes(), str(file)))["command"] == "monitor")
    except (ValueError, LookupError, TypeError):
        return False


def merge_monitor(config: Config, shards: Sequence[MonitorShard]) -> MonitorResult:
    """The result that one machine would have reached."""
    spent = spent_by(shards)
    totals = {}
    for name in shards[0].tallies:
        totals[name] = sum((shard.tallies[name] for shard in shards), Tally())
    result = conclude(shards[0].arguments, totals, usage_of(spent, config), spent.stopped)
    if missing_shards(shards):
        return result.model_copy(update={"status": "undecided"})
    return result
