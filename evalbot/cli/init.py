import os
import re
import shlex
from pathlib import Path

import click

from evalbot.cli import options
from evalbot.init.endpoints import DEFAULT_CLAUDE_MODEL
from evalbot.init.scaffold import InitRequest, Scaffold, scaffold
from evalbot.init.starter import without_docs
from evalbot.init.workflows import UNKNOWN_OWNER
from evalbot.llm.endpoints import DEFAULT_MODEL

_ACCOUNT = re.compile(r"[A-Za-z0-9][\w-]*", re.ASCII)


def _not_blank(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    if value is None:
        return None
    if not value.strip():
        raise click.BadParameter("It is blank.")
    return value.strip()


@click.command()
@options.config
@click.option(
    "--model",
    callback=_not_blank,
    help=f"The model that judges.  [default: {DEFAULT_MODEL}, or {DEFAULT_CLAUDE_MODEL} for Anthropic's key]",
)
@click.option(
    "--command",
    "product_command",
    callback=_not_blank,
    help="The shell command that runs your product on one case.",
)
@click.option("--owner", metavar="ACCOUNT", help="The GitHub account that hosts evalbot.")
@click.option("--overwrite", is_flag=True, help="Replace the workflows even if they were edited.")
def command(
    config: Path, model: str | None, product_command: str | None, owner: str | None, overwrite: bool
) -> None:
    """Write the GitHub workflows for a config, and a sample config if there is none."""
    if owner is not None and not _ACCOUNT.fullmatch(owner):
        raise click.UsageError("--owner takes the name of a GitHub user or organisation, such as acme.")
    done = scaffold(InitRequest(config, model, product_command, owner, overwrite), os.environ)
    config_option = ""
    if config != Path("evalbot.yml"):
        config_option = f" --config {shlex.quote(config.as_posix())}"

    for path in done.written:
        click.echo(f"Wrote {path.as_posix()}")
    for path in done.kept:
        click.echo(f"Kept {path.as_posix()}, which was edited or is from another version.")
    if done.kept:
        click.echo(f"To replace what was kept, run: evalbot init{config_option} --overwrite")
    if done.written:
        click.echo("\nNext:")
        for number, step in enumerate(_next_steps(done, config_option), 1):
            click.echo(f"  {number}. {step}")
    elif not done.kept:
        click.echo("The workflows are up to date.")


def _next_steps(done: Scaffold, config_option: str) -> list[str]:
    workflows = done.workflows
    product = workflows.product
    required = workflows.endpoints.required
    steps = []
    if done.is_new:
        unset = [name for name in required if not os.environ.get(name)]
        if unset:
            steps.append(f"Set {' and '.join(unset)}.")
        steps.append(f"Measure the sample judge: evalbot run{config_option}")
        steps.append("Replace the sample rubric and traces with your own. `evalbot review` helps you label.")
    if done.is_new and product:
        steps.append(f"Try your product on the cases: evalbot trial{config_option}")
    if product and not product.paths:
        paths = without_docs(workflows.config)
        steps.append(f"So that a change to the docs runs nothing, add to `product`: paths: {paths}")
    if workflows.owner == UNKNOWN_OWNER:
        steps.append(f"Say who hosts evalbot on GitHub: evalbot init{config_option} --owner ACCOUNT")
    secrets = dict.fromkeys([*required, *workflows.product_variables])
    if secrets:
        steps.append(f"On GitHub, add these to the repository's Actions secrets: {', '.join(secrets)}")
    to_commit = "everything"
    if done.has_records:
        to_commit += ", .evalbot/records/ too"
    steps.append(f"Commit {to_commit}, and make `{workflows.name}` a required check.")
    return steps
