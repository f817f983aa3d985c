"""The `traces` section of evalbot.yml."""

import re
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from evalbot.config.values import ConfigSection, Text

if TYPE_CHECKING:
    from jmespath.parser import ParsedResult

# A column such as `Bot said`, or a dotted path. JMESPath would need quotes around some of these.
COLUMN_NAME = re.compile(r"\w[\w .-]*")


def compile_path(path: str) -> "ParsedResult":
    import jmespath

    return jmespath.compile(path)


def check_path(path: str) -> str:
    """Returns the path, or raises ValueError if it is neither a column's name nor JMESPath."""
    if COLUMN_NAME.fullmatch(path):
        return path
    try:
        compile_path(path)
    except ValueError:
        example = 'as in `said[0].text` or `"Answer (final)"`'
        raise ValueError(f"`{path}` is not a valid path. Write it in JMESPath, {example}.") from None
    return path


RowPath = Annotated[Text, AfterValidator(check_path)]


class TracesConfig(ConfigSection):
    map: dict[Text, RowPath] = Field(default_factory=dict)
    """For each field of a trace, such as `input` or `output`, the JMESPath to it in a row of your logs."""
    join: RowPath | None = None
    """The field that the rows of one conversation share, such as `session`."""
