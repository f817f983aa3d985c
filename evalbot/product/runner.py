"""Runs trials side by side, each in its version's checkout."""

import asyncio
import json
import signal
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

from evalbot.product.batches import Stopped
from evalbot.product.edit_guard import EditGuard
from evalbot.product.environment import variable_hint
from evalbot.product.installation import Installation, Installer, RunSettings
from evalbot.product.processes import CommandResult, Shell, open_shell
from evalbot.product.side import PendingTrial, Side
from evalbot.product.stdout import read_stdout
from evalbot.product.trial import Trial
from evalbot.product.version import ProductVersion
from evalbot.traces.importers.mapping import FieldMapping


class Runner:
    """Runs batches of trials of the work tree and of the base."""

    def __init__(self, settings: RunSettings, installer: Installer, guard: EditGuard) -> None:
        self._settings = settings
        self._installer = installer
        self._guard = guard

    def run(self, title: str, batch: Sequence[PendingTrial]) -> None:
        """Runs the trials, and has each kept as it ends. Raises Stopped if a `setup` fails."""
        versions = list(dict.fromkeys(trial.version for trial in batch))
        installations = {version: self._installed(version) for version in versions}
        if not any(map(self._installer.is_replaced, versions)):
            self._run_together(title, batch, installations)
            return
        # The sides cannot be installed at once. The one that was set up last goes first.
        for version in sorted(versions, key=self._installer.is_replaced):
            own = [trial for trial in batch if trial.version is version]
            self._run_together(title, own, {version: self._installed(version)})

    def _installed(self, version: ProductVersion) -> Installation:
        with self._guard.installing(version):
            return self._installer.installed(version)

    def _run_together(
        self, title: str, batch: Sequence[PendingTrial], installations: Mapping[ProductVersion, Installation]
    ) -> None:
        with self._settings.progress(title, len(batch)) as advance, open_shell() as shell:
            asyncio.run(self._work_through(batch, installations, shell, advance))

    async def _work_through(
        self,
        batch: Sequence[PendingTrial],
        installations: Mapping[ProductVersion, Installation],
        shell: Shell,
        advance: Callable[[], None],
    ) -> None:
        queue = iter(batch)

        async def work() -> None:
            for pending in queue:
                config = pending.version.config
                place = installations[pending.version]
                line = json.dumps(pending.case.fields, ensure_ascii=False) + "\n"
                stdin = line.encode(errors="backslashreplace")
                result = await shell.run(config.command, place.folder, place.environ, stdin, config.timeout)
                pending.keep(self._trial(pending.version, result))
                advance()

        workers = [asyncio.create_task(work()) for _ in range(min(self._settings.jobs, len(batch)))]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)

    def _trial(self, version: ProductVersion, result: CommandResult) -> Trial:
        """What the command printed or why it failed, without secrets."""
        settings = self._settings
        if not result.error:
            trial = read_stdout(result.stdout, settings.columns, FieldMapping.of(version.definition.traces))
            mask = settings.secrets.mask
            return replace(trial, reply=mask(trial.reply), fields=mask(trial.fields))
        hint = variable_hint(result.stderr, settings.environ, version.config.env)
        cause = f"the product {result.error}{hint}"
        stderr = settings.end_of_stderr(result)
        if stderr and not settings.keeps_stderr:
            return Trial(cause=f"{cause} (CI shows its stderr only under `quote: all`)")
        return Trial(cause=cause, stderr=stderr)


@contextmanager
def open_runner(settings: RunSettings, head: Side, base_commit: str) -> Iterator[Runner]:
    """Yields a runner, and then removes the base's checkout. `base_commit` is empty if there is no base."""
    guard = EditGuard(settings.root, head, settings.say)
    with _interrupted_by_termination(), closing(Installer(settings, head.version, base_commit)) as installer:
        try:
            with guard:
                yield Runner(settings, installer, guard)
        finally:
            # A `setup` that fails here has failed before, or has no bearing on the trials.
            with suppress(Stopped):
                installer.restore_work_tree()


@contextmanager
def _interrupted_by_termination() -> Iterator[None]:
    """Makes SIGTERM and SIGHUP act as Ctrl-C does, so that the checkout is removed and no child is left."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> None:
        # A job in the background ignores SIGINT, and asyncio has a handler of its own for it.
        handler = signal.getsignal(signal.SIGINT)
        if not callable(handler):
            handler = signal.default_int_handler
        handler(signal.SIGINT, None)

    numbers = {signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}
    handled = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in handled:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
