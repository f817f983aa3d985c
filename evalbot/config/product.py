"""The `product:` section of evalbot.yml."""

from typing import Annotated

from pydantic import Field, field_validator

from evalbot.config.values import ConfigSection, Text, Texts

DEFAULT_JOBS = 8
"""The most trials that run at once, unless `--jobs` says otherwise."""


class ProductConfig(ConfigSection):
    """How `evalbot trial` runs the product. Paths and commands start from the config's folder."""

    command: Text
    """A shell command. It gets one case as JSON on stdin, and prints its trace, or a plain reply."""
    cases: Texts = Field(min_length=1)
    """Files of rows with an `id`. A golden file can serve."""
    paths: Texts = ()
    """The files that make up the product. `!` excludes. The default is all that git does not ignore."""
    env: Texts = ()
    """The names of the environment variables that the product needs."""
    setup: Text | None = None
    """A shell command that runs once in each checkout, before its first trial."""
    baseline: Text | None = None
    """The tag or commit that `evalbot trial --baseline` compares with."""
    trials: Annotated[int, Field(ge=1, le=100)] = 4
    """The most rounds of all the cases."""
    timeout: Annotated[float, Field(gt=0)] = 300
    """The seconds that one trial may take."""

    @field_validator("env")
    @classmethod
    def _holds_only_names(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if not all(name.isascii() and name.isidentifier() for name in names):
            raise ValueError("List only the variables' names. Their values come from the environment.")
        return names
