"""What every judge has, and the two families: those that decide here, and those that ask a model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evalbot.config.document import Document
from evalbot.config.judge import JudgeConfig
from evalbot.config.schema import Config
from evalbot.core.digest import digest
from evalbot.core.errors import InputError, listed
from evalbot.core.verdicts import Failure, Fingerprint, Verdict
from evalbot.llm.question import Ask
from evalbot.traces.fields import is_blank, lookup, overlaps, with_lf, without
from evalbot.traces.trace import (
    BOOKKEEPING_FIELDS,
    CONTENT_FIELDS,
    Fields,
    Trace,
    is_bookkeeping,
    without_bookkeeping,
)


@dataclass(frozen=True)
class Declaration:
    """A judge's entry in its config file."""

    name: str
    whole: Config
    document: Document

    @property
    def config(self) -> JudgeConfig:
        return self.whole.judges[self.name]

    def error(self, key: str, cause: str, fix: str = "") -> InputError:
        return self.document.error(("judges", self.name, *key.split(".")), cause, fix)


class BaseJudge:
    rubrics: Sequence[str] = ()
    checks: frozenset[tuple[str, str]] = frozenset()

    def __init__(self, declaration: Declaration) -> None:
        self.name = declaration.name
        self.declaration = declaration
        self.config = declaration.config
        self.hidden = {*BOOKKEEPING_FIELDS, *self.config.id, *self.config.label.field}
        self.shown: Sequence[str] = self.config.show or CONTENT_FIELDS
        self._annotations = self.hidden.union(*map(annotation_fields, declaration.whole.judges.values()))
        for path in self.config.show:
            if secret := self.reveals(path):
                raise declaration.error("show", f"`show` names `{path}`, and {secret}", "Remove it.")

    def reveals(self, path: str) -> str | None:
        """Why `path` must not be shown, if it must not."""
        secret = next((field for field in sorted(self.hidden) if overlaps(path, field)), None)
        secret = secret or (path if is_bookkeeping(path) else None)
        return (
            secret and f"a judge never sees `{secret}`: the label, severity, note, split and id give it away."
        )

    def content(self, trace: Trace) -> Fields:
        """What the judge goes by. Two traces with equal content are the same trace to it."""
        return self.pick(trace, self.shown) or self.all_but_annotations(trace)

    def all_but_annotations(self, trace: Trace) -> Fields:
        fields: Fields = with_lf(without(without_bookkeeping(trace.fields), self._annotations))
        return fields

    def definition(self) -> Fingerprint:
        """All that decides a verdict, in parts. Monitors' histories store it."""
        show = {"show": digest(self.config.show)} if self.config.show else {}
        return show | self._method()

    def _method(self) -> Fingerprint:
        kind = self.config.kind
        declared = self.config.model_dump(mode="json", include={str(kind)}, exclude_defaults=True)
        return {kind: digest([declared, self.files_read()])}

    def files_read(self) -> object:
        """What it read from the files that its config names, as JSON."""
        return None

    def require(self, trace: Trace) -> None:
        """Raises InputError for a trace that this judge cannot read."""

    @staticmethod
    def pick(trace: Trace, paths: Sequence[str]) -> Fields:
        fields, picked = trace.fields, {}
        for path in paths:
            # Nearly every field is text or absent, and this runs for each trace.
            if (value := fields.get(path)) is None and "." not in path:
                continue
            if (value := value if isinstance(value, str) else _shown(fields, path)) not in (None, ""):
                picked[path] = with_lf(value)
        return picked

    def require_shown_fields(self, traces: Sequence[Trace]) -> None:
        """A mistyped field would leave the judge blind to it, with no other sign."""
        for path in self.config.show:
            if absent_from_all(path, traces):
                raise self.declaration.error("show", f"No trace has the field `{path}`.", fields_hint(traces))


class LocalJudge(BaseJudge, ABC):
    """Decides for free, so nothing is recorded."""

    @abstractmethod
    def decide(self, trace: Trace) -> Verdict | Failure:
        """Raises InputError where `require` would."""


class ModelJudge(BaseJudge, ABC):
    """Asks a model. Its verdicts on golden traces are recorded under their fingerprints."""

    @abstractmethod
    def fingerprint(self, trace: Trace) -> Fingerprint: ...

    def digest_of(self, content: Fields) -> str:
        """The fingerprint's part `trace`."""
        return digest(list(content.items()))

    @abstractmethod
    async def decide(self, trace: Trace, ask: Ask) -> Verdict | Failure: ...

    def misses_text(self, trace: Trace) -> bool:
        """Whether the trace holds text that the model is not shown."""
        return False

    @property
    def common_parts(self) -> Fingerprint:
        """The parts of the fingerprint that no trace changes."""
        return {part: value for part, value in self.fingerprint(Trace("", {})).items() if part != "trace"}

    def _method(self) -> Fingerprint:
        parts = self.common_parts
        return parts if self.config.cut is None else parts | {"cut": str(self.config.cut)}

    def recall(self, recorded: Verdict) -> Verdict:
        """A recorded verdict as today's config reads it."""
        return recorded

    def content(self, trace: Trace) -> Fields:
        return self.pick(trace, self.shown)

    def require(self, trace: Trace) -> None:
        if all(is_blank(lookup(trace.fields, path)) for path in self.shown):
            cause = f"The trace `{trace.id}` has nothing in {listed(self.shown)} to show to `{self.name}`."
            raise trace.error(cause, f"Name its text with `show`. It has {listed(trace.fields, 12)}.")


def annotation_fields(judge: JudgeConfig) -> list[str]:
    """The fields in which a judge's labels and ready-made verdicts are kept."""
    verdict = (*judge.verdict.field, judge.verdict.reasoning) if judge.verdict else ()
    return [field for field in (*judge.label.field, *verdict) if field]


def absent_from_all(path: str, traces: Sequence[Trace]) -> bool:
    return bool(traces) and all(_shown(trace.fields, path) is None for trace in traces)


def _shown(fields: Fields, path: str) -> Any:
    """`notes` is an ordinary field as text, and people's notes as an object."""
    value = lookup(fields, path)
    return None if isinstance(value, dict) and is_bookkeeping(path, value) else value


def fields_hint(traces: Sequence[Trace]) -> str:
    return f"Check its spelling. The first trace has {listed(traces[0].fields, 12)}."
