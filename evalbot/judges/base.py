"""What every judge has, and the two families: those that decide here, and those that ask a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple, Self

from evalbot.config.document import Document
from evalbot.config.files import ConfigFiles
from evalbot.config.judge import JudgeConfig
from evalbot.config.schema import Config
from evalbot.core.digest import digest
from evalbot.core.errors import InputError, listed
from evalbot.core.verdicts import Failure, Fingerprint, Verdict
from evalbot.core.vocabulary import NEWEST_FORMAT, RecordFormat
from evalbot.judges.rubric import Rubric
from evalbot.llm.question import Ask, ModelChoice, Question
from evalbot.traces.fields import is_blank, lookup, overlaps, with_lf, without
from evalbot.traces.trace import (
    BOOKKEEPING_FIELDS,
    CONTENT_FIELDS,
    Fields,
    GoldenTrace,
    Trace,
    is_bookkeeping,
    without_bookkeeping,
)


class Declaration(NamedTuple):
    """A judge's entry in its config file."""

    name: str
    whole: Config
    document: Document

    @property
    def config(self) -> JudgeConfig:
        return self.whole.judges[self.name]

    def error(self, key: str, cause: str, fix: str = "") -> InputError:
        """An error on the line of one of the judge's keys, which may be a dotted path."""
        return self.document.error(("judges", self.name, *key.split(".")), cause, fix)


class Sources(NamedTuple):
    """What a judge may be loaded from, besides its declaration. All but `files` go by a judge's name."""

    files: ConfigFiles
    rubrics: Mapping[str, Rubric]
    golden: Callable[[str], Sequence[GoldenTrace]]
    judge: Callable[[str], "BaseJudge"]
    run_python: bool
    """Whether the repository's code may run."""


class BaseJudge:
    """Which fields of a trace a judge sees, and what defines its verdicts."""

    reads_shown_fields = True
    """Whether it reads the fields in `shown`. Otherwise its own keys say where it looks."""
    rubrics: Sequence[str] = ()
    """The text of each rubric that it sends to a model."""
    checks: frozenset[tuple[str, str]] = frozenset()
    """Each declared check that it makes, as a key and its canonical text."""
    stages: "Sequence[ModelJudge]" = ()
    """The judges that it asks in turn. Only a cascade has any."""
    min_confidences: Sequence[float] = ()
    """For each stage but the last, how sure it must be to decide."""
    wants_confidence = False
    """Whether its verdicts also say how sure it is."""

    def __init__(self, declaration: Declaration) -> None:
        self.name = declaration.name
        self.declaration = declaration
        self.config = declaration.config
        self.hidden = {*BOOKKEEPING_FIELDS, *self.config.id, *self.config.label.field}
        self.shown: Sequence[str] = self.config.show or CONTENT_FIELDS
        self._annotations = set(self.hidden)
        for judge in declaration.whole.judges.values():
            self._annotations.update(judge.annotation_fields)
        for path in self.config.show:
            reason = self.why_hidden(path)
            if reason:
                raise declaration.error("show", f"`show` names `{path}`, and {reason}", "Remove it.")

    @classmethod
    def load(cls, declaration: Declaration, sources: Sources) -> Self:
        """Reads the files that the declaration names, and builds the judge."""
        return cls(declaration)

    def why_hidden(self, path: str) -> str | None:
        """Why `path` must not be shown, or None if it may be."""
        hidden = [field for field in sorted(self.hidden) if overlaps(path, field)]
        if is_bookkeeping(path):
            hidden.append(path)
        if not hidden:
            return None
        return f"a judge never sees `{hidden[0]}`: the label, severity, note, split and id give it away."

    def content(self, trace: Trace) -> Fields:
        """What the judge goes by. Two traces with equal content are the same trace to it."""
        return self.pick(trace, self.shown) or self.all_but_annotations(trace)

    def all_but_annotations(self, trace: Trace) -> Fields:
        """The trace without what people and other tools wrote about it."""
        fields: Fields = with_lf(without(without_bookkeeping(trace.fields), self._annotations))
        return fields

    def definition(self) -> Fingerprint:
        """All that decides a verdict, in parts. Monitors' histories store it."""
        parts = {}
        if self.config.show:
            parts["show"] = digest(self.config.show)
        return parts | self._method()

    def _method(self) -> Fingerprint:
        """The parts of the definition that belong to its kind."""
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
        """The trace's values at these paths, but for the empty ones."""
        fields = trace.fields
        picked = {}
        for path in paths:
            # Nearly every field is text or absent, and this runs for each trace.
            value = fields.get(path)
            if value is None and "." not in path:
                continue
            if not isinstance(value, str):
                value = _showable_value(fields, path)
            if value not in (None, ""):
                picked[path] = with_lf(value)
        return picked

    def require_reply_shown(self, traces: Sequence[Trace]) -> None:
        """Raises InputError if the reply is in a field that this judge would not read."""

    def require_shown_fields(self, traces: Sequence[Trace]) -> None:
        """Raises InputError for a named field that no trace has. The judge would be blind to a typo."""
        for path in self.config.show:
            if absent_from_all(path, traces):
                raise self.declaration.error("show", f"No trace has the field `{path}`.", fields_hint(traces))


class LocalJudge(BaseJudge, ABC):
    """Decides without a model. That is free, so nothing is recorded."""

    @abstractmethod
    def decide(self, trace: Trace) -> Verdict | Failure:
        """Judges one trace. Raises InputError where `require` would."""


class ModelJudge(BaseJudge, ABC):
    """Asks a model. Its verdicts on golden traces are recorded under their fingerprints."""

    record_format: RecordFormat = NEWEST_FORMAT
    """Decides the words that evalbot puts around its rubric."""

    def in_format(self, record_format: RecordFormat) -> Self:
        """A copy that is asked in the words of this record format."""
        judge = copy(self)
        judge.record_format = record_format
        return judge

    @property
    def format_part(self) -> Fingerprint:
        """The part of the fingerprint that names the record format. Format 1 has none."""
        if self.record_format == 1:
            return {}
        return {"format": str(self.record_format)}

    @abstractmethod
    def fingerprint(self, trace: Trace) -> Fingerprint:
        """All that the model is sent about this trace, in parts. A verdict is current while it is equal."""

    def digest_of(self, content: Fields) -> str:
        """The fingerprint's part `trace`."""
        return digest(list(content.items()))

    @property
    @abstractmethod
    def models(self) -> list[ModelChoice]:
        """The models that it may ask."""

    @abstractmethod
    async def decide(self, trace: Trace, ask: Ask) -> Verdict | Failure:
        """Judges one trace."""

    def bare_question(self, trace: Trace, verdict: Verdict) -> Question | None:
        """The rubric and the trace as the model behind this verdict read them, in two messages."""
        return None

    def misses_text(self, trace: Trace) -> bool:
        """Whether the trace holds text that the model is not shown."""
        return False

    @property
    def common_parts(self) -> Fingerprint:
        """The parts of the fingerprint that no trace changes."""
        parts = self.fingerprint(Trace("", {}))
        del parts["trace"]
        return parts

    def _method(self) -> Fingerprint:
        return self.common_parts

    def recall(self, recorded: Verdict) -> Verdict:
        """A recorded verdict as today's config reads it."""
        return recorded

    def content(self, trace: Trace) -> Fields:
        return self.pick(trace, self.shown)

    def require(self, trace: Trace) -> None:
        for path in self.shown:
            if not is_blank(lookup(trace.fields, path)):
                return
        cause = f"The trace `{trace.id}` has nothing in {listed(self.shown)} to show to `{self.name}`."
        raise trace.error(cause, f"Name its text with `show`. It has {listed(trace.fields, 12)}.")


def absent_from_all(path: str, traces: Sequence[Trace]) -> bool:
    """Whether there are traces, and none has a value at `path`."""
    return bool(traces) and all(_showable_value(trace.fields, path) is None for trace in traces)


def fields_hint(traces: Sequence[Trace]) -> str:
    """The fix for a field that no trace has."""
    return f"Check its spelling. The first trace has {listed(traces[0].fields, 12)}."


def _showable_value(fields: Fields, path: str) -> Any:
    """The value at `path`, unless it is bookkeeping. `notes` is that as an object, and not as text."""
    value = lookup(fields, path)
    if isinstance(value, dict) and is_bookkeeping(path, value):
        return None
    return value
