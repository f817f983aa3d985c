"""The GitHub workflows for one config: the gate's, and the bot's."""

import json
import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import PurePosixPath

from jinja2 import Environment, PackageLoader, StrictUndefined

from evalbot.config.product import ProductConfig
from evalbot.init.endpoints import WorkflowEndpoints, secret_or_variable

UNKNOWN_OWNER = "OWNER"
FOLDER = ".github/workflows"

# Plain text that YAML is sure not to read as a number, a truth value or nothing.
_PLAIN_TEXT = re.compile(r"(?!(?:null|true|false|yes|no|on|off|y|n)$)[a-z][\w./ -]*(?::?\w[\w./-]*)?", re.I)
_USES_EVALBOT = re.compile(r"uses: *(?P<owner>[\w.-]+)/evalbot(?:/trial)?@")


@dataclass(frozen=True)
class Workflows:
    """All that the two workflows depend on."""

    config: PurePosixPath
    """The config's path from the repository's root."""
    endpoints: WorkflowEndpoints
    product: ProductConfig | None
    owner: str
    """The account that hosts evalbot."""
    branch: str
    """The default branch."""

    @property
    def name(self) -> str:
        """The gate's workflow and check. Two configs that shared it would cancel and replace each other."""
        words = re.findall(r"[A-Za-z0-9]+", self.config.with_suffix("").as_posix())
        return "-".join(words) or "evalbot"

    @property
    def product_variables(self) -> dict[str, str]:
        """The variables in the product's `env`, each with the expression that gives its value."""
        if self.product is None:
            return {}
        return {name: secret_or_variable(name) for name in self.product.env if not _is_the_runners(name)}

    def texts(self) -> dict[str, str]:
        """Each workflow, by its path from the repository's root."""
        return {
            f"{FOLDER}/{self.name}.yml": self._render("gate.yml.j2"),
            f"{FOLDER}/{self.name}-bot.yml": self._render("bot.yml.j2"),
        }

    def _render(self, file_name: str) -> str:
        owner_note = ""
        if self.owner == UNKNOWN_OWNER:
            owner_note = f" # Replace {UNKNOWN_OWNER} with the account that hosts evalbot."
        template = _templates().get_template(file_name)
        return template.render(
            name=self.name,
            config=self.config.as_posix(),
            branch=self.branch,
            owner=self.owner,
            owner_note=owner_note,
            version=version("evalbot"),
            endpoints=self.endpoints,
            product=self.product,
            product_variables=self.product_variables,
        )


def owner_in(workflow: str) -> str | None:
    """The account whose evalbot a workflow uses, if it names one."""
    for match in _USES_EVALBOT.finditer(workflow):
        if match["owner"] != UNKNOWN_OWNER:
            return match["owner"]
    return None


def yaml_text(text: str) -> str:
    """The text as a YAML value, in quotes only if it needs them."""
    if _PLAIN_TEXT.fullmatch(text) and not text.endswith(" "):
        return text
    return json.dumps(text)


def _is_the_runners(name: str) -> bool:
    """Whether the runner sets this variable, so that a workflow must not replace it."""
    return name.startswith(("GITHUB_", "RUNNER_")) or name in ("CI", "HOME", "PATH")


def _templates() -> Environment:
    # A workflow has `${{ }}` of its own, so Jinja gets other brackets.
    environment = Environment(
        loader=PackageLoader("evalbot.init"),
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    environment.filters["yaml"] = yaml_text
    return environment
