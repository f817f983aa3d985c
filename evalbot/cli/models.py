"""The options of every command that calls a model."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import wraps
from typing import Any

import click

from evalbot.llm.cache import Cache
from evalbot.llm.settings import DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT, read_setting
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project
from evalbot.pipeline.shards import ShardCaller, Slice


@dataclass(frozen=True)
class CallOptions:
    """The options that bound a command's calls. None stands for the default."""

    concurrency: int | None
    timeout: float | None
    max_calls: int | None
    dry_run: bool

    def caller(self, project: Project) -> ModelCaller:
        return ModelCaller(os.environ, Cache(project.files.cache_folder), **self._settings())

    def shard_caller(self, project: Project, slice: Slice) -> ShardCaller:
        return ShardCaller(slice, os.environ, Cache(project.files.cache_folder), **self._settings())

    def _settings(self) -> dict[str, Any]:
        settings = asdict(self)
        if sys.stderr.isatty():
            settings["progress"] = progress_bar
        return settings


def options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options to a command, which gets them together as `calls: CallOptions`."""

    @click.option(
        "--concurrency", metavar="N", help=f"The most model calls at once.  [default: {DEFAULT_CONCURRENCY}]"
    )
    @click.option(
        "--timeout",
        metavar="SECONDS",
        help="Give a call up once the endpoint has answered nothing for this long.  "
        f"[env var: EVALBOT_TIMEOUT; default: {DEFAULT_TIMEOUT:g}]",
    )
    @click.option("--max-calls", metavar="N", help="Stop after this many calls, retries included.")
    @click.option(
        "--dry-run", is_flag=True, help="Say how many calls and dollars it would take, and make no call."
    )
    @wraps(command)
    def with_calls(concurrency: str, timeout: str, max_calls: str, dry_run: bool, **rest: Any) -> Any:
        if dry_run and rest.get("apply"):
            raise click.UsageError("--apply cannot go with --dry-run.")
        calls = CallOptions(
            read_setting("concurrency", concurrency, "`--concurrency`"),
            read_setting("seconds", timeout, "`--timeout`"),
            read_setting("max_calls", max_calls, "`--max-calls`"),
            dry_run,
        )
        return command(calls=calls, **rest)

    return with_calls


@contextmanager
def progress_bar(total: int, title: str = "Judging") -> Iterator[Callable[[], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = (title, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("", total=total)
        yield lambda: progress.advance(task)
