"""From the text of evalbot.yml to a checked Config, or to an error that says where and how to fix it."""

from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from evalbot.config.document import Document, KeyPath
from evalbot.config.judge import JudgeConfig
from evalbot.config.kinds.prompt import MOST_REPEATS, WHY_BINARY
from evalbot.config.schema import Config
from evalbot.core.errors import InputError, listed, suggest

_SCORE_KEYS = {"score", "scores", "scoring", "threshold", "min_score", "max_score", "rating", "likert"}
_SECRET_KEYS = {"api_key", "api-key", "base_url", "base-url", "api_base"}
_MODEL_PARAMETERS = {"temperature", "top_p", "seed", "max_tokens", "reasoning_effort"}
_FIX_BY_ERROR = {
    "int_parsing": "Give a whole number.",
    "float_parsing": "Give a number, such as 0.05.",
    "bool_parsing": "Write `true` or `false`.",
    "model_type": "It takes keys and values.",
    "dict_type": "It takes keys and values.",
}
_UNION_SIDES = ("[key]", "constrained-int", "constrained-str")
_PLAINER_WORDS = {"Input": "It", "Tuple": "The list", "tuple": "list", " after validation": ""}
# For any value under these keys of a judge. Pydantic would quote a pattern, or explain one side of a union.
_FIX_BY_KEY: dict[str | int, str] = {
    "[key]": "A judge's name takes up to 100 letters, digits, `-`, `_` and `.`.",
    "python": "Write it as `module:function`.",
    "endpoint": "It is a name, such as `cheap`. The address comes from EVALBOT_CHEAP_BASE_URL, never a file.",
    "waivers": "Give each waived id its reason, as in `{conv-118: Policy unclear}`.",
    "budget": "A budget counts traces, never a share, as in `budget: {missed: 0, false_alarms: 3}`.",
    "repeats": f"Write `auto`, or a whole number from 1 to {MOST_REPEATS}.",
    "max_calls": "Give a whole number, or one for each tool, as in `{search: 3}`.",
}


def load_config(document: Document) -> Config:
    """The checked config. Raises InputError at the first mistake."""
    if not isinstance(document.data, dict):
        raise document.error((), "The config has no `judges:`.", "`evalbot init` writes a working one.")
    data = _without_blanks(document.data)
    if isinstance(data.get("judges"), dict):
        data["judges"] = {name: _without_blanks(keys) for name, keys in data["judges"].items()}
    try:
        config = Config.model_validate(data)
    except ValidationError as invalid:
        raise _explain(invalid.errors()[0], document) from None
    for name in config.judges:
        _check_judge(name, config, document)
        _check_stages(name, config, document)
        _check_references(name, config, document)
    return config


def _without_blanks(keys: Any) -> Any:
    """Drops the keys that have no value: `waivers:` with nothing under it means no waivers."""
    if not isinstance(keys, dict):
        return keys
    return {key: value for key, value in keys.items() if value is not None}


def _explain(error: ErrorDetails, document: Document) -> InputError:
    """Pydantic's error in the config's own words, on its line, and with a fix."""
    path = error["loc"]
    # Pydantic ends a path with the side of a union that it tried.
    place = ".".join(str(part) for part in path if part not in _UNION_SIDES)
    if error["type"] == "unknown_key":
        key = error["ctx"]["key"]
        fix = _where_it_goes(key) or suggest(key, error["ctx"]["known"])
        if not path:
            return document.error((key,), f"Unknown key `{key}`.", fix)
        return document.error((*path, key), f"Unknown key `{key}` in `{place}`.", fix)
    if error["type"] == "missing":
        fix = "Add it."
        if path[-1] == "severity":
            fix = "Add it: FATAL, RISKY, MISSED or HARMLESS."
        return document.error(path, f"`{place}` is missing.", fix)
    if error["type"] == "value_error":
        return document.error(path, f"In `{place}`: {error['ctx']['error']}")
    if error["input"] in (None, ""):
        return document.error(path, f"`{place}` is blank.", _fix_for_value(error))
    written = str(error["input"])[:60]
    return document.error(path, f"`{place}` cannot be `{written}`.", _fix_for_value(error))


def _fix_for_value(error: ErrorDetails) -> str:
    """What to write in place of a wrong value."""
    path = error["loc"]
    is_negative_budget = "budget" in path and error["type"] == "greater_than_equal"
    if path[:1] == ("judges",) and not is_negative_budget:
        for key in path[2:4]:
            if key in _FIX_BY_KEY:
                return _FIX_BY_KEY[key]
    if error["type"] in _FIX_BY_ERROR:
        return _FIX_BY_ERROR[error["type"]]
    message = error["msg"]
    for theirs, ours in _PLAINER_WORDS.items():
        message = message.replace(theirs, ours)
    return f"{message}."


def _where_it_goes(key: str) -> str | None:
    """The fix for a key that other tools have, and evalbot takes in another way."""
    if key in _SECRET_KEYS:
        return "Set OPENAI_BASE_URL and OPENAI_API_KEY: a pull request could change this file."
    if key in _MODEL_PARAMETERS:
        return f"Put it in a judge's `params`, as in `params: {{{key}: ...}}`."
    if key in _SCORE_KEYS:
        return WHY_BINARY
    return None


def _check_judge(name: str, config: Config, document: Document) -> None:
    judge = config.judges[name]
    here = ("judges", name)
    same_names = [other for other in config.judges if other.casefold() == name.casefold()]
    if len(same_names) > 1:
        cause = f"{listed(same_names)} differ only in case, so their records would collide."
        raise document.error(here, cause, "Rename one.")
    if judge.rubric_file and not (judge.own_model or config.model):
        raise document.error(here, f"`{name}` has no model.", "Set `model` here or at the top of the file.")
    if judge.needs_golden and not judge.golden and judge.is_binary and name not in config.stage_names:
        cause = f"`{name}` has no `golden`, so nothing would measure it."
        raise document.error(here, cause, "Name its labelled traces; only a `rule` may omit them.")


def _check_stages(name: str, config: Config, document: Document) -> None:
    for index, stage in enumerate(config.judges[name].cascade_stages):
        where = ("judges", name, "stages", index)
        if not _binary_judge(stage.judge, where, config, document).rubric_file:
            cause = f"The stage `{stage.judge}` is not a `prompt` judge."
            raise document.error(where, cause, "Only an LLM can be unsure; name one.")


def _check_references(name: str, config: Config, document: Document) -> None:
    """Follows the chain of `reference` keys, which must end at a judge that has people's labels."""
    chain = [name]
    reference = config.judges[name].reference
    while reference:
        where = ("judges", chain[-1], "reference")
        if not _binary_judge(reference, where, config, document).golden:
            raise document.error(where, f"Nothing measures the reference `{reference}`.", "Give it `golden`.")
        if reference in chain:
            cause = f"These references form a cycle: {' → '.join([*chain, reference])}."
            raise document.error(where, cause, "A chain must end at a judge that people's labels measure.")
        chain.append(reference)
        reference = config.judges[reference].reference


def _binary_judge(name: str, path: KeyPath, config: Config, document: Document) -> JudgeConfig:
    """The judge that the key at `path` names. It must exist, and answer pass or fail."""
    if name not in config.judges:
        raise document.error(path, f"There is no judge `{name}`.", suggest(name, config.judges))
    if not config.judges[name].is_binary:
        raise document.error(path, f"`{name}` gives grades, not pass or fail.", "Give it a `cut`.")
    return config.judges[name]
