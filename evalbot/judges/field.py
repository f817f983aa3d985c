"""`verdict`: another tool already judged, and a field of the trace holds its answer."""

from collections.abc import Sequence

from evalbot.config.kinds.field import FieldConfig
from evalbot.core.disclosure import quoting_golden_text
from evalbot.core.errors import listed
from evalbot.core.verdicts import Failure, Verdict
from evalbot.judges.base import Declaration, LocalJudge, absent_from_all, fields_hint
from evalbot.traces.fields import as_choice, as_text, lookup
from evalbot.traces.labels import LabelReader, majority
from evalbot.traces.trace import Trace


class FieldJudge(LocalJudge):
    """Reads the verdict from one field, or the majority of several."""

    config: FieldConfig
    reads_shown_fields = False

    def __init__(self, declaration: Declaration) -> None:
        super().__init__(declaration)
        self._reader = LabelReader(self.config.verdict, key="verdict")

    def require_shown_fields(self, traces: Sequence[Trace]) -> None:
        super().require_shown_fields(traces)
        for path in self._reader.fields:
            is_a_column = any(path in trace.fields for trace in traces)
            if not is_a_column and absent_from_all(path, traces):
                cause = f"No trace has the field `{path}`."
                raise self.declaration.error("verdict", cause, fields_hint(traces))
            self._require_known_words(path, traces)

    def _require_known_words(self, path: str, traces: Sequence[Trace]) -> None:
        """Refuses a field of several words, none of them known: they are the tool's own pass and fail."""
        first_trace_with: dict[str, Trace] = {}
        for trace in traces:
            word = as_choice(lookup(trace.fields, path))
            if word:
                first_trace_with.setdefault(word, trace)
        if len(first_trace_with) > 1 and all(map(self._reader.is_unknown, first_trace_with)):
            first_trace = next(iter(first_trace_with.values()))
            with quoting_golden_text(self.declaration.whole.quote):
                # This raises the error that says how to declare the words.
                self._reader.rating(first_trace, path)

    def decide(self, trace: Trace) -> Verdict | Failure:
        reader = self._reader
        for path in reader.fields:
            value = lookup(trace.fields, path)
            if reader.is_unknown(value):
                cause = f"the verdict in `{path}` is neither a pass nor a fail"
                return Failure(cause, as_choice(value)[:200])
        ratings = reader.ratings(trace)
        if not ratings:
            return Failure(f"the verdict in {listed(reader.fields)} is blank")
        label = majority(ratings)
        if label is None:
            return Failure(f"the verdict in {listed(reader.fields)} is a tie")
        reasoning_field = self.config.verdict.reasoning
        if reasoning_field is None:
            return Verdict(label)
        return Verdict(label, as_text(lookup(trace.fields, reasoning_field)) or None)
