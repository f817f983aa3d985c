"""The `redact` section of evalbot.yml."""

from typing import Annotated

from evalbot.config.values import AsList, ConfigSection, Texts
from evalbot.core.vocabulary import SensitiveKind


class RedactConfig(ConfigSection):
    keep: Annotated[tuple[SensitiveKind, ...], AsList] = ()
    """The kinds of value that are neither replaced in golden traces nor masked in reports."""
    drop: Texts = ()
    """The fields that are removed from a trace before it goes into a golden file, such as `user.name`."""
