"""What `python` judges print. Descriptors are redirected too, which catches subprocesses and C libraries."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout

_MOST_CHARACTERS = 100_000


@contextmanager
def printing_to_stderr() -> Iterator[None]:
    """Sends what is printed inside to standard error, since standard output is the report's."""
    with _redirected(1, to=2), redirect_stdout(sys.stderr):
        yield


@contextmanager
def captured_output(receive: Callable[[str], None]) -> Iterator[None]:
    """Hands what is printed inside to `receive`, since a runner obeys commands in a job's output."""
    import tempfile

    with tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace") as held:
        try:
            with _redirected(2, to=held.fileno()), redirect_stderr(held), printing_to_stderr():
                yield
        finally:
            held.seek(0)
            text = held.read(_MOST_CHARACTERS)
            if text:
                receive(text)


@contextmanager
def _redirected(descriptor: int, to: int) -> Iterator[None]:
    _flush()
    original = os.dup(descriptor)
    os.dup2(to, descriptor)
    try:
        yield
    finally:
        _flush()
        os.dup2(original, descriptor)
        os.close(original)


def _flush() -> None:
    for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
        stream.flush()
