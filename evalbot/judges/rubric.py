"""A rubric file: plain text or a sandboxed template, and the fields that it places."""

import re

from evalbot.core.errors import InputError
from evalbot.traces.trace import Fields

TEMPLATE_SYNTAX = re.compile(r"\{[{%#]")


class Rubric:
    def __init__(self, source: str, file: str) -> None:
        if not source.strip():
            raise InputError("The rubric is empty.", fix="Say when a trace fails.", file=file)
        self.source, self.file, self._template = source.strip(), file, None
        # Each placed field, with the line that first names it.
        self.placed: dict[str, int] = {}
        if TEMPLATE_SYNTAX.search(source):
            from evalbot.judges.sandbox import Sandbox

            self._template = Sandbox(source, file)
            self.placed = self._template.placed

    def render(self, shown: Fields) -> str:
        return self._template.fill(shown) if self._template else self.source
