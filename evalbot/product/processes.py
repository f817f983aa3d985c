"""Runs shell commands so that nothing they start outlives them, or evalbot."""

import asyncio
import ctypes
import os
import signal
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

from evalbot.core.errors import InputError

MOST_OUTPUT_BYTES = 50_000_000
_STDERR_BYTES = 64_000
_PR_SET_CHILD_SUBREAPER = 36

# The watcher reads a pipe that only evalbot can write to. So it wakes when evalbot ends, even by SIGKILL,
# and kills its whole process group. It is started from a subshell, so that the command's `wait` ignores it.
_WATCHED = '( (read _ <"/dev/fd/$1"; kill -KILL 0) >/dev/null 2>&1 & ); exec /bin/sh -c "$2"'


@dataclass(frozen=True)
class CommandResult:
    """How a command ended."""

    error: str | None
    """What went wrong, as in "exited with 1". None if nothing did."""
    stdout: bytes
    stderr: str
    """Only its end."""


class Shell:
    """Runs commands, each in a process group of its own."""

    def __init__(self, lifeline: int) -> None:
        self._lifeline = lifeline

    async def run(
        self, command: str, folder: Path, environ: Mapping[str, str], stdin: bytes, timeout: float
    ) -> CommandResult:
        """Runs the command until it ends or times out, and then kills whatever it started."""
        # With pipes, a child that the command leaves behind could keep its output open for ever.
        with (
            tempfile.TemporaryFile() as given,
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as err,
        ):
            given.write(stdin)
            given.seek(0)
            process = await asyncio.create_subprocess_exec(
                *("/bin/sh", "-c", _WATCHED, "evalbot", str(self._lifeline), command),
                cwd=folder,
                env=environ,
                stdin=given,
                stdout=out,
                stderr=err,
                pass_fds=[self._lifeline],
                start_new_session=True,
            )
            try:
                error = await _wait(process, timeout, [out, err])
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
                _reap_group(process.pid)
            out.seek(0)
            err.seek(max(_size(err) - _STDERR_BYTES, 0))
            stdout = b"" if error else out.read()
            return CommandResult(error, stdout, err.read(_STDERR_BYTES).decode(errors="replace"))


@contextmanager
def open_shell() -> Iterator[Shell]:
    """Yields a shell. When it closes, it also ends the processes that left their group, as a daemon does."""
    if os.name != "posix":
        raise InputError("`evalbot trial` needs a POSIX shell.", fix="On Windows, run it under WSL.")
    earlier = set(psutil.Process().children())
    read_end, write_end = os.pipe()
    _adopt_orphans(True)
    try:
        yield Shell(read_end)
    finally:
        os.close(write_end)
        os.close(read_end)
        _end_children(but=earlier)
        _adopt_orphans(False)


async def _wait(process: asyncio.subprocess.Process, timeout: float, outputs: list[IO[bytes]]) -> str | None:
    """What went wrong, once the command has ended or has gone past a limit."""
    clock = asyncio.get_running_loop().time
    deadline = clock() + timeout
    while process.returncode is None:
        if clock() >= deadline:
            return f"timed out after {timeout:g} s"
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), min(deadline - clock(), 0.25))
        if any(_size(output) > MOST_OUTPUT_BYTES for output in outputs):
            return f"printed more than {MOST_OUTPUT_BYTES // 1_000_000} MB"
    if process.returncode < 0:
        return f"was killed by signal {-process.returncode}"
    if process.returncode > 0:
        return f"exited with {process.returncode}"
    return None


def _reap_group(group: int) -> None:
    """Collects the killed processes that evalbot adopted. Each would count against a limit on processes."""
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-group, 0)


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _adopt_orphans(enabled: bool) -> None:
    """Has Linux make a process whose parent has ended evalbot's child, where it can be found."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, int(enabled), 0, 0, 0)


def _end_children(but: set[psutil.Process]) -> None:
    """Kills the adopted processes. One in evalbot's own session is not the product's, but a judge's, say."""
    while True:
        children = set(psutil.Process().children()) - but
        left = [child for child in children if _is_in_another_session(child)]
        if not left:
            return
        for child in left:
            try:
                child.kill()
                child.wait()
            except psutil.Error:
                but = but | {child}


def _is_in_another_session(process: psutil.Process) -> bool:
    try:
        return os.getsid(process.pid) != os.getsid(0)
    except OSError:
        return False
