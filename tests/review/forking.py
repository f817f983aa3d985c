"""Starts `evalbot review` as a real process, forked from one that has loaded it. That is far quicker."""

import multiprocessing
import os
import sys

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [__name__, "evalbot.cli.review", "evalbot.review.opening", "evalbot.review.server"]
)


class ReviewProcess:
    def __init__(self, folder, args):
        reader, writer = _context.Pipe(duplex=False)
        self._process = _context.Process(target=_run, args=[folder, dict(os.environ), args, writer])
        self._process.start()
        writer.close()
        self.stdout = os.fdopen(os.dup(reader.fileno()), encoding="utf-8")
        reader.close()

    def stop(self):
        self._process.kill()
        self._process.join()
        self.stdout.close()


def _run(folder, environ, args, output):
    from evalbot.cli import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environ)
    os.dup2(output.fileno(), sys.stdout.fileno())
    main(["review", "--no-browser", *map(str, args)], prog_name="evalbot")
