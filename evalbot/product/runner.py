"""Runs trials side by side, each in its version's checkout."""

import asyncio
import signal
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from json import dumps
from pathlib import Path
from typing import Self

from evalbot.product.checkout import checkout_of, environment_for
from evalbot.product.environment import Secrets, product_environment
from evalbot.product.processes import Ended, open_shell
from evalbot.product.side import Order
from evalbot.product.trial import Trial, read_stdout
from evalbot.product.version import ProductVersion

_SETUP_TIMEOUT = 1800
_STDERR_CHARACTERS = 2000

Progress = Callable[[str, int], AbstractContextManager[Callable[[], None]]]
"""Given a title and a number of steps, yields the function to call as each one ends."""


def no_progress(title: str, total: int) -> AbstractContextManager[Callable[[], None]]:
    return nullcontext(lambda: None)


@dataclass(frozen=True)
class RunSettings:
    root: Path
    """The work tree."""
    environ: Mapping[str, str]
    jobs: int
    columns: Collection[str]
    """The fields that the config reads."""
    secrets: Secrets
    keeps_stderr: bool
    progress: Progress = no_progress


@dataclass(frozen=True)
class _Workplace:
    """Where one version runs."""

    folder: Path
    environ: Mapping[str, str]
    failed_setup: Trial | None = None


class Runner:
    """It checks a version out and sets it up only when that has a trial to run."""

    def __init__(self, settings: RunSettings, commits: Mapping[ProductVersion, str]) -> None:
        """A version that has no commit in `commits` is the work tree's."""
        self._settings = settings
        self._commits = commits
        self._workplaces: dict[ProductVersion, _Workplace] = {}
        self._checkouts = ExitStack()

    def __enter__(self) -> Self:
        self._checkouts.enter_context(_interrupted_by_termination())
        return self

    def __exit__(self, *exception: object) -> None:
        self._checkouts.close()

    def prepare(self, version: ProductVersion) -> None:
        """Raises Unreachable if git cannot check the version out."""
        if version in self._workplaces:
            return
        root = self._settings.root
        environ = product_environment(self._settings.environ, version.config.env)
        if version in self._commits:
            checkout = self._checkouts.enter_context(checkout_of(root, self._commits[version]))
            environ = environment_for(checkout, root, environ)
            root = checkout
        workplace = _Workplace(root / version.definition.folder, environ)
        self._workplaces[version] = replace(workplace, failed_setup=self._set_up(version, workplace))

    def run(self, title: str, orders: Sequence[Order]) -> None:
        """The versions must have been prepared."""
        with self._settings.progress(title, len(orders)) as advance:
            asyncio.run(self._run_all(orders, advance))

    async def _run_all(self, orders: Sequence[Order], advance: Callable[[], None]) -> None:
        queue = iter(orders)

        async def work() -> None:
            for order in queue:
                workplace = self._workplaces[order.version]
                order.keep(workplace.failed_setup or await try_once(order, workplace))
                advance()

        async def try_once(order: Order, workplace: _Workplace) -> Trial:
            config = order.version.config
            stdin = f"{dumps(order.case.fields, ensure_ascii=False)}\n".encode()
            ended = await shell.run(
                config.command, workplace.folder, workplace.environ, stdin, config.timeout
            )
            return self._trial("the product", ended, workplace)

        with open_shell() as shell:
            workers = [asyncio.create_task(work()) for _ in range(min(self._settings.jobs, len(orders)))]
            try:
                await asyncio.gather(*workers)
            finally:
                for worker in workers:
                    worker.cancel()
                await asyncio.gather(*workers, return_exceptions=True)

    def _set_up(self, version: ProductVersion, workplace: _Workplace) -> Trial | None:
        """If `setup` fails, the trial that stands for each of this version's."""
        setup = version.config.setup
        if not setup:
            return None
        side = "the base" if version in self._commits else "the work tree"
        with self._settings.progress(f"Setting up {side}", 1) as advance, open_shell() as shell:
            ended = asyncio.run(shell.run(setup, workplace.folder, workplace.environ, b"", _SETUP_TIMEOUT))
            advance()
        return self._trial("`setup`", ended, workplace) if ended.fault else None

    def _trial(self, subject: str, ended: Ended, workplace: _Workplace) -> Trial:
        mask = self._settings.secrets.mask
        if not ended.fault:
            trial = read_stdout(ended.stdout, self._settings.columns)
            return replace(trial, reply=mask(trial.reply), fields=mask(trial.fields))
        fault = f"{subject} {ended.fault}"
        for name in sorted(self._settings.environ.keys() - workplace.environ.keys()):
            if name in ended.stderr:
                fault += f", and asks for `{name}`, which it gets only if `env` names it"
                break
        if not self._settings.keeps_stderr:
            return Trial(fault=fault)
        return Trial(fault=fault, stderr=mask(ended.stderr).strip()[-_STDERR_CHARACTERS:] or None)


@contextmanager
def _interrupted_by_termination() -> Iterator[None]:
    """Makes SIGTERM and SIGHUP act as Ctrl-C does, so that the checkout is removed and no child is left."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> None:
        # A job in the background ignores SIGINT, and asyncio has a handler of its own for it.
        handler = signal.getsignal(signal.SIGINT)
        (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, None)

    numbers = [signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)]
    handled = [number for number in dict.fromkeys(numbers) if signal.getsignal(number) == signal.SIG_DFL]
    for number in handled:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
