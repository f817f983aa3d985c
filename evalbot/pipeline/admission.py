"""The one path by which a trace without a label reaches a judge.

`run`, `trial`, `monitor`, `draw`, the Python API and pytest all take it. A judge finds no fault in what it
cannot see, so a trace that is unfinished, or lacks a field that the judge was measured on, gets no verdict.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from evalbot.core.errors import InputError
from evalbot.core.verdicts import Failure, Outcome, Unfinished
from evalbot.judges.base import BaseJudge
from evalbot.judges.unshown_reply import REPLY_FIELDS
from evalbot.pipeline.judging import Step, complete, first_step
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project
from evalbot.traces.fields import is_blank, lookup, without
from evalbot.traces.trace import GoldenTrace, Trace
from evalbot.traces.unfinished import NO_REPLY, has_only_the_question, why_doubtful, why_unfinished

# A conversation may be in `messages`, or in these two fields.
_EXCHANGE_FIELDS = ("input", "output")


@dataclass(frozen=True)
class Admission:
    """What one judge needs of a trace, going by the golden traces that it was measured on."""

    judge: BaseJudge
    needed_fields: Sequence[str]
    """The fields that it is shown, and that every golden trace has."""
    needs_reply: bool
    """False if no golden trace has a reply, as for a judge of the user's words."""
    reads_reply: bool
    """Whether it goes by `output` or `messages`, so that a trace with neither has no reply for it."""
    rightful_replies: Collection[str] = ()
    """The causes of doubt that a golden pass has too, as where `{"error": "No such order"}` is an answer."""

    @classmethod
    def of(cls, judge: BaseJudge, golden: Sequence[GoldenTrace]) -> "Admission":
        """Works out from the judge's golden traces what it needs."""
        # Unlabelled rows of a golden file, which `draw` judges, were no part of any measurement.
        measured = [trace for trace in golden if trace.label or judge.config.reference]
        if not measured:
            reads_reply = _reads_reply_by_default(judge)
            return cls(judge, needed_fields=(), needs_reply=True, reads_reply=reads_reply)
        needed = []
        for path in judge.shown:
            if judge.reads_shown_fields and all(_was_measured_with(judge, trace, path) for trace in measured):
                needed.append(path)
        needs_reply = any(why_unfinished(trace) != NO_REPLY for trace in measured)
        reads_reply = needs_reply and all(_is_shown_reply(judge, trace) for trace in measured)
        doubts = [why_doubtful(trace) for trace in measured if trace.label != "fail"]
        return cls(judge, needed, needs_reply, reads_reply, {doubt.cause for doubt in doubts if doubt})

    def first_step(self, trace: Trace, *, fresh: bool = False) -> Step:
        """The trace's outcome if no model is needed for it, and otherwise the job for the model."""
        unfinished = self.why_unfinished(trace)
        if unfinished:
            return unfinished
        if self._finds_no_reply(trace):
            return NO_REPLY
        for path in self.needed_fields:
            if not _has(self.judge, trace, path):
                return Failure(f"the trace lacks `{path}`, which every golden trace has")
        return first_step(self.judge, trace, fresh)

    def why_unfinished(self, trace: Trace) -> Unfinished | None:
        """Why the conversation broke off, if it did."""
        if "error" in self.judge.config.annotation_fields:
            # Here `error` is what a person or another tool found in the reply.
            trace = replace(trace, fields=without(trace.fields, ["error"]))
        unfinished = why_unfinished(trace)
        if unfinished == NO_REPLY and not self.needs_reply:
            return None
        if unfinished:
            return unfinished
        doubt = why_doubtful(trace)
        if doubt and doubt.cause not in self.rightful_replies:
            return doubt
        return None

    def require_fit(self, traces: Sequence[Trace]) -> None:
        """Raises InputError if the judge could judge none of the finished traces, for the shape they have.

        That is a mistake in a script or in the config, and it is refused before anything is paid for.
        """
        finished = [trace for trace in traces if not self.why_unfinished(trace)]
        if not finished:
            return
        _require_one_readable(self.judge, finished)
        # The reply comes first, since it is the field that most often has another name.
        for path in sorted(self.needed_fields, key=lambda path: path not in REPLY_FIELDS):
            if not any(_has(self.judge, trace, path) for trace in finished):
                cause = f"`{self.judge.name}` was measured on traces with `{path}`, and no trace here has it."
                raise finished[0].error(cause, "Give the field the name that it has in the golden traces.")
        self.judge.require_reply_shown(finished)

    def _finds_no_reply(self, trace: Trace) -> bool:
        """Whether the trace has no usual field for a reply, and nothing where this judge looks for one."""
        if not has_only_the_question(trace):
            return False
        checked = [lookup(trace.fields, path) for path in self.judge.config.checked_fields]
        return self.reads_reply or (bool(checked) and all(value == "" for value in checked))


def admission_to(project: Project, judge: BaseJudge) -> Admission:
    return Admission.of(judge, project.golden(judge.name))


def judge_traces(
    project: Project,
    work: Sequence[tuple[BaseJudge, Trace]],
    caller: ModelCaller | None,
    *,
    fresh: bool = False,
) -> list[Outcome]:
    """One outcome for each pair of a judge and a trace."""
    admissions = {judge: admission_to(project, judge) for judge in {judge for judge, _ in work}}
    steps = [admissions[judge].first_step(trace, fresh=fresh) for judge, trace in work]
    for judge, admission in admissions.items():
        if judge.config.asks_model:
            own = [trace for each, trace in work if each is judge]
            judge.require_reply_shown([trace for trace in own if not admission.why_unfinished(trace)])
    return complete(steps, caller)


def _require_one_readable(judge: BaseJudge, traces: Sequence[Trace]) -> None:
    for trace in traces[1:]:
        with suppress(InputError):
            return judge.require(trace)
    return judge.require(traces[0])


def _is_shown_reply(judge: BaseJudge, trace: Trace) -> bool:
    """Whether the judge finds a reply in this trace's `output` or `messages`."""
    named = [*judge.config.show, *judge.config.checked_fields] or REPLY_FIELDS
    return any(field in named and not is_blank(trace.fields.get(field)) for field in REPLY_FIELDS)


def _reads_reply_by_default(judge: BaseJudge) -> bool:
    """For a judge with no golden traces. Nothing shows what code, or another tool, went by."""
    if judge.config.runs_code or judge.config.verdict_fields:
        return False
    return _is_shown_reply(judge, Trace("", {"output": "A reply"}))


def _was_measured_with(judge: BaseJudge, golden: Trace, path: str) -> bool:
    """Whether the judge saw something under this name in a golden trace."""
    if path in _EXCHANGE_FIELDS and _has_conversation(judge, golden):
        return all(field in judge.shown for field in _EXCHANGE_FIELDS)
    return lookup(golden.fields, path) not in (None, "")


def _has(judge: BaseJudge, trace: Trace, path: str) -> bool:
    """Whether the judge sees this field in the trace, or the same text under another name.

    An empty list counts, since a search that found no documents is a result. Empty text is never shown, so
    it counts only in `input`, where the product may have spoken first.
    """
    value = lookup(trace.fields, path)
    if value is not None and (value != "" or path == "input"):
        return True
    if path in _EXCHANGE_FIELDS:
        return _has_conversation(judge, trace)
    if path == "messages":
        return all(field in judge.shown and trace.fields.get(field) is not None for field in _EXCHANGE_FIELDS)
    return False


def _has_conversation(judge: BaseJudge, trace: Trace) -> bool:
    return "messages" in judge.shown and bool(trace.fields.get("messages"))
