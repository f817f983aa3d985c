"""A JSON Schema in a rule."""

import json
from typing import Any, NoReturn

from evalbot.config.files import ConfigFiles
from evalbot.core.errors import InputError
from evalbot.judges.base import Declaration


def read_schema(judge: str, files: ConfigFiles, key: str, relative: str) -> dict[str, Any]:
    """The schema in the file that a rule's `key` names."""
    try:
        return dict(json.loads(files.named_text(judge, f"rule.{key}", relative)))
    except (ValueError, TypeError, RecursionError) as error:
        cause = f"Not a JSON Schema: {error}."
        raise InputError(cause, fix="Correct it.", file=files.resolve(relative)) from None


class RuleSchema:
    def __init__(self, schema: dict[str, Any], declaration: Declaration, key: str) -> None:
        import jsonschema_rs

        try:
            # A pull request writes the schema, so a `$ref` must not fetch anything.
            self._validator = jsonschema_rs.validator_for(schema, offline=True)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            cause = f"Not a usable JSON Schema: {str(error).splitlines()[0]}."
            raise declaration.error(f"rule.{key}", cause, "Correct it, and keep `$ref`s inside it.") from None

    def violation(self, text: str, what: str) -> str | None:
        """The first way in which JSON text breaks the schema. `what` is the text's name in that sentence."""
        try:
            value = json.loads(text, parse_constant=_refuse)
            error = next(self._validator.iter_errors(value), None)
        except (ValueError, RecursionError) as invalid:
            return f"{what} is not JSON: {invalid}."
        if error is None:
            return None
        pointer = "/".join(map(str, error.instance_path))
        return f"At /{pointer}, {error.message[:300]}."


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"JSON has no {constant}")
