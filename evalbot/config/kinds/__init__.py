"""The kinds of judge. Each has a config class, which adds its keys to those that all judges have."""

from functools import cache
from typing import Any

from pydantic_core import to_jsonable_python

from evalbot.config.judge import JudgeConfig
from evalbot.config.kinds.cascade import CascadeConfig
from evalbot.config.kinds.field import FieldConfig
from evalbot.config.kinds.prompt import PromptConfig
from evalbot.config.kinds.python import PythonConfig
from evalbot.config.kinds.rule import RuleConfig
from evalbot.config.values import refuse_unknown_keys
from evalbot.core.errors import listed
from evalbot.core.vocabulary import KINDS

CONFIG_CLASSES: tuple[type[JudgeConfig], ...] = (
    PromptConfig,
    FieldConfig,
    RuleConfig,
    PythonConfig,
    CascadeConfig,
)


def parse_judge(keys: Any) -> Any:
    """A judge's keys as the config of its kind. Anything but a mapping is left for Pydantic to refuse."""
    if not isinstance(keys, dict):
        return keys
    refuse_unknown_keys(keys, _all_keys())
    declared = [each for each in CONFIG_CLASSES if each.kind in keys]
    if len(declared) != 1:
        found = listed(each.kind for each in declared) or "none"
        raise ValueError(f"A judge needs exactly one of {listed(KINDS)}; this one has {found}.")
    config_class = declared[0]
    foreign = keys.keys() - config_class.key_names()
    for other in CONFIG_CLASSES:
        misplaced = [key for key in other.key_names() if key in foreign]
        if misplaced:
            raise ValueError(f"Only a `{other.kind}` judge uses {listed(misplaced)}. Remove it here.")
    return config_class.model_validate(keys)


def settings_of(judge: JudgeConfig) -> dict[str, Any]:
    """A judge's keys as JSON data, with those of the other kinds at their defaults.

    Any two judges then have the same keys, and can be compared one key at a time.
    """
    settings: dict[str, Any] = dict.fromkeys(_all_keys())
    for config_class in CONFIG_CLASSES:
        for key, field in config_class.model_fields.items():
            if key not in JudgeConfig.model_fields and not field.is_required():
                settings[key] = to_jsonable_python(field.get_default(call_default_factory=True))
    return settings | judge.model_dump(mode="json")


@cache
def _all_keys() -> list[str]:
    keys = [*JudgeConfig.key_names(), *KINDS]
    for config_class in CONFIG_CLASSES:
        keys += config_class.key_names()
    return list(dict.fromkeys(keys))
