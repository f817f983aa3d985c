"""`quote` withholds only the fields that are marked, so a new text field must not go by unseen."""

from dataclasses import is_dataclass
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

from pydantic import BaseModel

import evalbot.report
from evalbot.core.disclosure import disclosed
from tests.report.every_command import COMMANDS, plant


def unmarked_text(kind, field, seen):
    """The fields under this type that can hold any text, and are not `Quotable`."""
    if get_origin(kind) is Literal or (get_origin(kind) is Annotated and "quotable" in kind.__metadata__):
        return set()
    if kind in (str, Any, object):
        return {field}
    if isinstance(kind, type) and (issubclass(kind, BaseModel | tuple) or is_dataclass(kind)):
        if kind in seen:
            return set()
        seen.add(kind)
        hints = get_type_hints(kind, include_extras=True)
        names = getattr(kind, "model_fields", hints)
        return set().union(*(unmarked_text(hints[name], f"{kind.__name__}.{name}", seen) for name in names))
    return set().union(*(unmarked_text(part, field, seen) for part in get_args(kind)))


def test_each_text_field_of_a_result_is_quotable_or_known_to_quote_no_trace(
    project, model, monkeypatch, snapshot
):
    results = set()

    def noting(result, quote):
        results.add(type(result))
        return disclosed(result, quote)

    monkeypatch.setattr(evalbot.report, "disclosed", noting)
    plant(project, model)
    for command in COMMANDS:
        project.cli(*command.split(), "--format", "markdown")
        project.git("restore", "evalbot.yml")
    seen = set()
    fields = set().union(*(unmarked_text(result, "", seen) for result in results))
    assert "\n".join(sorted(fields)) == snapshot
