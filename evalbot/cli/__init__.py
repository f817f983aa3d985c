"""The command line. Each command has a module of its own."""

import atexit
import gc
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from evalbot.cli.overwriting import guarded
from evalbot.core.errors import InputError

# Each command's module, in the order of `--help`.
COMMANDS = {
    "init": "init",
    "run": "run",
    "check": "check",
    "trial": "trial",
    "show": "show",
    "merge": "merge",
    "action": "action",
    "import": "import_traces",
    "split": "split",
    "draw": "draw",
    "review": "review",
    "calibrate": "calibrate",
    "probe": "probe",
    "compare": "compare",
    "align": "align",
    "monitor": "monitor",
    "schema": "schema",
}


class Commands(click.Group):
    """Loads a command's module only when it is called, so `check` never pays for openai or PyGithub."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        # Modules and traces live to the end, so scanning them for garbage would waste a tenth of a second.
        gc.disable()
        command: click.Command = import_module(f"evalbot.cli.{COMMANDS[cmd_name]}").command
        gc.freeze()
        gc.set_threshold(200_000)
        gc.enable()
        atexit.register(gc.freeze)
        return guarded(command)

    def invoke(self, ctx: click.Context) -> Any:
        from evalbot.cli.output import say

        warnings.showwarning = lambda message, *_: say(f"warning: {message}")
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            say(f"error: {error}")
            sys.exit(2)
        except KeyboardInterrupt:
            say("Interrupted. Every answer so far is kept.")
            sys.exit(130)


@click.group(cls=Commands)
@click.version_option(package_name="evalbot")
def main() -> None:
    """Gate pull requests on what your LLM judges miss, not on how often they agree."""
