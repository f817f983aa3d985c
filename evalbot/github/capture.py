"""Holds back what `python` judges print, since a runner obeys commands in a job's output."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout

_DESCRIPTORS = (1, 2)
_MOST_CHARACTERS = 100_000


@contextmanager
def captured_output(receive: Callable[[str], None]) -> Iterator[None]:
    """The descriptors are redirected too, which catches subprocesses and C libraries."""
    with tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace") as held:
        originals = [os.dup(descriptor) for descriptor in _DESCRIPTORS]
        for descriptor in _DESCRIPTORS:
            os.dup2(held.fileno(), descriptor)
        try:
            with redirect_stdout(held), redirect_stderr(held):
                yield
        finally:
            for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
                stream.flush()
            for descriptor, original in zip(_DESCRIPTORS, originals, strict=True):
                os.dup2(original, descriptor)
                os.close(original)
            held.seek(0)
            if text := held.read(_MOST_CHARACTERS):
                receive(text)
