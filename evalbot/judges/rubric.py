"""A rubric file: plain text or a sandboxed template, and the fields that it places."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from evalbot.config.files import ConfigFiles
from evalbot.core.errors import InputError, listed
from evalbot.traces.trace import Fields

TEMPLATE_SYNTAX = re.compile(r"\{[{%#]")


class Rubric:
    def __init__(self, source: str, file: str) -> None:
        if not source.strip():
            raise InputError("The rubric is empty.", fix="Say when a trace fails.", file=file)
        self.source = source.strip()
        self.file = file
        self.placed: dict[str, int] = {}
        """Each field that it places, with the line that first names it."""
        self._template = None
        if TEMPLATE_SYNTAX.search(source):
            from evalbot.judges.sandbox import Sandbox

            self._template = Sandbox(source, file)
            self.placed = self._template.placed

    @cached_property
    def fixed_start(self) -> str:
        """A template's whole lines before the first place for a field, as they are rendered."""
        if self._template is None or not self.placed:
            return ""
        lines = self._template.fixed_start.rstrip().rpartition("\n")[0]
        if not lines.strip():
            return ""
        return f"{lines}\n"

    def render(self, shown: Fields) -> str:
        """Its text, with a trace's fields in their places."""
        if self._template is None:
            return self.source
        return self._template.fill(shown)

    def refuse_blank_placeholders(self, traces: Iterable[Fields]) -> None:
        """Raises InputError for a placeholder that none of the traces fills."""
        if self._template is None:
            return
        blank = self._template.blank_placeholders(traces)
        if not blank:
            return
        placeholder = blank[0]
        cause = (
            f"The rubric places `{placeholder.path}`, which no trace has, so the judge would read a blank."
        )
        fix = "Correct the path, or add `| default('')` if it may be absent."
        if placeholder.keys_beside:
            fix = f"The keys there are {listed(placeholder.keys_beside, 12)}. {fix}"
        raise InputError(cause, fix=fix, file=self.file, line=placeholder.line)


class Rubrics(Mapping[str, Rubric]):
    """The rubric of each judge that has one, by the judge's name. Each is read once, when it is needed."""

    def __init__(self, files: ConfigFiles) -> None:
        self._files = files
        judges = files.config.judges
        self._paths = {name: judge.rubric_file for name, judge in judges.items() if judge.rubric_file}
        self._loaded: dict[str, Rubric] = {}

    def __getitem__(self, name: str) -> Rubric:
        if name not in self._loaded:
            relative = self._paths[name]
            source = self._files.named_text(name, "prompt", relative)
            self._loaded[name] = Rubric(source, self._files.resolve(relative))
        return self._loaded[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)
