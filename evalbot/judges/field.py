"""`verdict`: another tool already judged, and a field of the trace holds its answer."""

from collections.abc import Sequence

from evalbot.core.disclosure import quoting_golden_text
from evalbot.core.errors import listed
from evalbot.core.verdicts import Failure, Verdict
from evalbot.judges.base import Declaration, LocalJudge, absent_from_all, fields_hint
from evalbot.judges.kinds import Sources
from evalbot.traces.fields import as_choice, as_text, lookup
from evalbot.traces.labels import LabelReader, majority
from evalbot.traces.trace import Trace


class FieldJudge(LocalJudge):
    def __init__(self, declaration: Declaration, sources: Sources) -> None:
        super().__init__(declaration)
        source = self.config.verdict
        assert source
        self._reader = LabelReader(source, key="verdict")
        self._reasoning = source.reasoning

    def require_shown_fields(self, traces: Sequence[Trace]) -> None:
        super().require_shown_fields(traces)
        for path in self._reader.fields:
            if absent_from_all(path, traces) and not any(path in trace.fields for trace in traces):
                cause = f"No trace has the field `{path}`."
                raise self.declaration.error("verdict", cause, fields_hint(traces))
            # Several words, none of them known, are the tool's own for pass and fail.
            written = {as_choice(lookup(trace.fields, path)): trace for trace in reversed(traces)}
            written.pop("", None)
            if len(written) > 1 and all(map(self._reader.is_unknown, written)):
                with quoting_golden_text(self.declaration.whole.quote):
                    self._reader.rating(written.popitem()[1], path)

    def decide(self, trace: Trace) -> Verdict | Failure:
        reader = self._reader
        for path in reader.fields:
            if reader.is_unknown(value := lookup(trace.fields, path)):
                cause = f"the verdict in `{path}` is neither a pass nor a fail"
                return Failure(cause, as_choice(value)[:200])
        ratings = reader.ratings(trace)
        if (verdict := majority(ratings)) is None:
            return Failure(f"the verdict in {listed(reader.fields)} is {'a tie' if ratings else 'blank'}")
        reasoning = self._reasoning and as_text(lookup(trace.fields, self._reasoning))
        return Verdict(verdict, reasoning or None)
