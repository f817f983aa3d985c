"""From the text of evalbot.yml to a checked Config, or to an error that says where and how to fix it."""

from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from evalbot.config.document import Document, KeyPath
from evalbot.config.judge import MOST_REPEATS, WHY_BINARY, JudgeConfig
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
        _check_relations(name, config, document)
    return config


def _without_blanks(keys: Any) -> Any:
    """`waivers:` with nothing under it means no waivers."""
    return {key: each for key, each in keys.items() if each is not None} if isinstance(keys, dict) else keys


def _explain(error: ErrorDetails, document: Document) -> InputError:
    path, kind = error["loc"], error["type"]
    # Pydantic ends a path with the side of a union that it tried.
    place = ".".join(str(part) for part in path if part not in ("[key]", "constrained-int"))
    if kind == "unknown_key":
        key, inside = error["ctx"]["key"], f" in `{place}`" if path else ""
        fix = _where_it_goes(key) or suggest(key, error["ctx"]["known"])
        return document.error((*path, key), f"Unknown key `{key}`{inside}.", fix)
    if kind == "missing":
        choices = ": FATAL, RISKY, MISSED or HARMLESS" if path[-1] == "severity" else ""
        return document.error(path, f"`{place}` is missing.", f"Add it{choices}.")
    if kind == "value_error":
        return document.error(path, f"In `{place}`: {error['ctx']['error']}")
    found = "is blank" if error["input"] in (None, "") else f"cannot be `{str(error['input'])[:60]}`"
    own = [_FIX_BY_KEY[key] for key in path[2:4] if key in _FIX_BY_KEY and path[0] == "judges"]
    is_negative_budget = "budget" in path and kind == "greater_than_equal"
    reworded = error["msg"].replace("Input", "It").replace("Tuple", "The list").replace("tuple", "list")
    general = _FIX_BY_ERROR.get(kind, f"{reworded.replace(' after validation', '')}.")
    fix = own[0] if own and not is_negative_budget else general
    return document.error(path, f"`{place}` {found}.", fix)


def _where_it_goes(key: str) -> str | None:
    if key in _SECRET_KEYS:
        return "Set OPENAI_BASE_URL and OPENAI_API_KEY: a pull request could change this file."
    if key in _MODEL_PARAMETERS:
        return f"Put it in a judge's `params`, as in `params: {{{key}: ...}}`."
    return WHY_BINARY if key in _SCORE_KEYS else None


def _check_relations(name: str, config: Config, document: Document) -> None:
    judge, here = config.judges[name], ("judges", name)
    if len(twins := [other for other in config.judges if other.casefold() == name.casefold()]) > 1:
        cause = f"{listed(twins)} differ only in case, so their records would collide."
        raise document.error(here, cause, "Rename one.")
    if judge.prompt and not (judge.model or config.model):
        raise document.error(here, f"`{name}` has no model.", "Set `model` here or at the top of the file.")
    if not judge.golden and not judge.rule and judge.is_binary and name not in config.stage_names:
        cause = f"`{name}` has no `golden`, so nothing would measure it."
        raise document.error(here, cause, "Name its labelled traces; only a `rule` may omit them.")
    for index, stage in enumerate(judge.stages or ()):
        if not _named(stage.judge, (*here, "stages", index), config, document).prompt:
            cause = f"The stage `{stage.judge}` is not a `prompt` judge."
            raise document.error((*here, "stages", index), cause, "Only an LLM can be unsure; name one.")
    chain = [name]
    while above := config.judges[chain[-1]].reference:
        where = ("judges", chain[-1], "reference")
        if not _named(above, where, config, document).golden:
            raise document.error(where, f"Nothing measures the reference `{above}`.", "Give it `golden`.")
        if above in chain:
            cause = f"These references form a cycle: {' → '.join([*chain, above])}."
            raise document.error(where, cause, "A chain must end at a judge that people's labels measure.")
        chain.append(above)


def _named(name: str, path: KeyPath, config: Config, document: Document) -> JudgeConfig:
    if name not in config.judges:
        raise document.error(path, f"There is no judge `{name}`.", suggest(name, config.judges))
    if not config.judges[name].is_binary:
        raise document.error(path, f"`{name}` gives grades, not pass or fail.", "Give it a `cut`.")
    return config.judges[name]
