"""Whether a repository has the workflow that answers `/evalbot` comments.

Without one, no report should offer a command that needs the bot.
"""

import re
from contextlib import suppress

from evalbot.core.errors import InputError
from evalbot.files.tree import Tree, Unreachable
from evalbot.github.inputs import DEFAULT_CONFIG
from evalbot.github.job import Job
from evalbot.pipeline.base import BaseSource

_USES_EVALBOT = re.compile(rb"uses:.*evalbot", re.IGNORECASE)


def is_bot_installed(job: Job, base: BaseSource | None) -> bool:
    """GitHub runs the bot from the default branch, so a pull request that adds it does not have it yet."""
    if base is not None:
        with suppress(Unreachable):
            return _has_bot_for(job.inputs.config, base.open())
    return _has_bot_for(job.inputs.config, job.workspace)


def _has_bot_for(config: str, files: Tree) -> bool:
    with suppress(InputError, OSError):
        for path in files.glob(".github/workflows/*.y*ml"):
            text = files.read(path) or b""
            serves_config = config == DEFAULT_CONFIG or config.encode() in text
            if serves_config and b"issue_comment" in text and _USES_EVALBOT.search(text):
                return True
    return False
