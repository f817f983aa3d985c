"""Makes a version of the product ready to run: its checkout, its environment and its `setup`."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from evalbot.core.errors import InputError
from evalbot.files.tree import Unreachable
from evalbot.product.batches import Progress, Stopped
from evalbot.product.checkout import checkout_of, environment_for
from evalbot.product.environment import Secrets, product_environment, variable_hint
from evalbot.product.processes import CommandResult, open_shell
from evalbot.product.shared_python import SharedPython
from evalbot.product.version import ProductVersion

_SETUP_TIMEOUT = 1800
_STDERR_CHARACTERS = 2000


@dataclass(frozen=True)
class RunSettings:
    """How the commands of both sides are run."""

    root: Path
    """The work tree."""
    environ: Mapping[str, str]
    jobs: int
    columns: Collection[str]
    """The fields that the config reads."""
    secrets: Secrets
    keeps_stderr: bool
    """Whether `quote` allows the command's stderr, which may repeat a case or a reply."""
    keeps_setup_stderr: bool
    """Whether it allows that of `setup`, which sees only the repository's files."""
    progress: Progress
    say: Callable[[str], None]

    def end_of_stderr(self, result: CommandResult) -> str | None:
        """The last lines, without secrets."""
        return self.secrets.mask(result.stderr).strip()[-_STDERR_CHARACTERS:] or None


@dataclass
class Installation:
    """Where one version runs."""

    folder: Path
    environ: Mapping[str, str]
    packages: Mapping[str, bytes] | None = None
    """What the shared Python held after this version's `setup`. None if that does not matter."""


class Installer:
    """Checks a version out and sets it up only when it has a trial to run.

    A `setup` such as `pip install .` writes to a Python that both sides share, where it replaces what the
    other side installed. That side's `setup` then runs again before its next trial.
    """

    def __init__(self, settings: RunSettings, head: ProductVersion, base_commit: str) -> None:
        self._settings = settings
        self._head = head
        self._base_commit = base_commit
        self._installations: dict[ProductVersion, Installation] = {}
        self._checkouts = ExitStack()
        self._base_changed_packages = False

    def installed(self, version: ProductVersion) -> Installation:
        """The version's installation, made if need be. Raises Stopped if its `setup` fails."""
        if version not in self._installations:
            self._installations[version] = self._install(version)
        elif self.is_replaced(version):
            self._set_up(version, self._installations[version])
        return self._installations[version]

    def is_replaced(self, version: ProductVersion) -> bool:
        """Whether the other side's `setup` has changed the packages that this one's installed."""
        packages = self._installations[version].packages
        return packages is not None and packages != self._python.installed()

    def restore_work_tree(self) -> None:
        """Leaves the shared Python with the work tree's packages, and not the base's. Raises Stopped."""
        if self._base_changed_packages:
            self.installed(self._head)

    def close(self) -> None:
        """Removes the base's checkout."""
        self._checkouts.close()

    @cached_property
    def _python(self) -> SharedPython:
        return SharedPython.on_path(product_environment(self._settings.environ, named=()))

    def _install(self, version: ProductVersion) -> Installation:
        root = self._settings.root
        environ = product_environment(self._settings.environ, version.config.env)
        if version is self._head:
            installation = Installation(root / version.definition.folder, environ)
            self._set_up(version, installation)
            return installation

        packages_before = self._python.installed()
        checkout = self._check_out_base()
        sources = self._python.editable_sources()
        installation = Installation(
            checkout / version.definition.folder, environment_for(checkout, root, environ, sources)
        )
        try:
            self._set_up(version, installation)
        finally:
            self._base_changed_packages = self._python.installed() != packages_before
        # `setup` may have made what a variable points to, such as `.venv/bin`.
        installation.environ = environment_for(checkout, root, environ, sources)
        return installation

    def _check_out_base(self) -> Path:
        try:
            return self._checkouts.enter_context(checkout_of(self._settings.root, self._base_commit))
        except Unreachable as error:
            raise InputError(f"The base cannot be checked out. {error}", fix="Fetch it in full.") from None

    def _set_up(self, version: ProductVersion, installation: Installation) -> None:
        setup = version.config.setup
        if not setup:
            return
        place = "the work tree" if version is self._head else "a checkout of the base"
        self._settings.say(f"Running `setup` in {place}")
        with open_shell() as shell:
            running = shell.run(setup, installation.folder, installation.environ, b"", _SETUP_TIMEOUT)
            result = asyncio.run(running)
        if result.error:
            raise self._failed_setup(version, result, place)
        if self._base_commit:
            installation.packages = self._python.installed()

    def _failed_setup(self, version: ProductVersion, result: CommandResult, place: str) -> Stopped:
        settings = self._settings
        hint = variable_hint(result.stderr, settings.environ, version.config.env)
        message = f"In {place}, `setup` {result.error}{hint}."
        stderr = None
        if settings.keeps_setup_stderr:
            stderr = settings.end_of_stderr(result)
        return Stopped("setup" if version is self._head else "base", message, stderr)
