"""Reads unlabelled traces, for `--traces` and for `monitor`, and finds those that a judge cannot judge."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from evalbot.core.disclosure import withholds_product_text
from evalbot.core.errors import InputError
from evalbot.core.verdicts import Failure, Outcome, Verdict
from evalbot.files.formats import FORMATS, suffix_of
from evalbot.judges.base import BaseJudge, ModelJudge
from evalbot.pipeline.judging import judge_all
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project
from evalbot.traces.conversation import as_turns
from evalbot.traces.fields import is_blank, lookup, trace_id
from evalbot.traces.trace import CONTENT_FIELDS, Fields, Trace
from evalbot.traces.values import objects

if TYPE_CHECKING:
    from evalbot.traces.importers.source import Skipped, SourceTrace

REPLY_FIELDS = ("output", "messages")
_NO_REPLY = Failure("the trace has no reply")


def stream_product(
    project: Project, paths: Sequence[str], on_skip: Callable[["Skipped"], None]
) -> Iterator["SourceTrace"]:
    from evalbot.traces.importers import stream_traces

    file = None
    try:
        for found in stream_traces(paths, [*project.columns, *project.config.case], on_skip):
            if found.file != file:
                _require_header(found.fields, file := found.file, project)
            yield found
    except InputError as error:
        raise error.without_quotation() if withholds_product_text(project.config.quote) else error from None
    if file is None:
        fix = "Check the step that writes it."
        raise InputError("The input holds no traces.", fix=fix, file=", ".join(paths))


def read_trace_set(project: Project, paths: Sequence[str], warn: Callable[[str], None]) -> list[Trace]:
    def skip(skipped: "Skipped") -> None:
        """What the product failed to answer must not leave the rest to pass without it."""
        if not skipped.unrelated:
            what = f"`{skipped.id}` cannot be judged" if skipped.id else "There is nothing to judge"
            fix = "Check the step that writes it, or pass only what `evalbot import` keeps."
            raise InputError(f"{what}: {skipped.reason}.", fix=fix, file=skipped.file, line=skipped.line)
        warn(f"Skipped {skipped}")

    traces: dict[tuple[str, str], Trace] = {}
    for found in stream_product(project, paths, skip):
        id = id_of(found.fields, project) or f"{found.file}#{len(traces) + 1}"
        trace = Trace(id, found.fields, found.file, found.line)
        if (first := traces.setdefault((found.file, id), trace)) is not trace:
            cause = f"Duplicate id `{id}`, first seen at {first.file}:{first.line}."
            raise trace.error(cause, "Give each trace its own, or none.")
    return list(traces.values())


def id_of(fields: Fields, project: Project) -> str:
    """By the most specific `id` that a judge declares and the trace has. Blank if there is none."""
    declared = sorted((judge.id for judge in project.config.judges.values()), key=len, reverse=True)
    return next(filter(None, (trace_id(fields, id_fields) for id_fields in [*declared, ("id",)])), "")


def require_judgeable(judge: BaseJudge, golden: Sequence[Trace], traces: Sequence[Trace]) -> None:
    """For traces of which none may be left out."""
    for trace in traces:
        judge.require(trace)
    require_like_golden(judge, golden, traces)
    if unanswered := next(filter(_lacks_reply(judge, golden), traces), None):
        cause = f"The trace `{unanswered.id}` has no reply for `{judge.name}` to judge"
        field = next(path for path in REPLY_FIELDS if path in judge.shown)
        fix = f"Check that the step that writes it fills in `{field}`."
        raise unanswered.error(f"{cause}, and every golden trace has.", fix)


def require_like_golden(judge: BaseJudge, golden: Sequence[Trace], traces: Sequence[Trace]) -> None:
    """A model that is shown the question and not the answer finds no fault, and gives no other sign."""
    if not isinstance(judge, ModelJudge) or not golden:
        return
    needed = judge.shown
    if tuple(needed) == CONTENT_FIELDS:
        # By default only the reply is a must, and either field may hold it.
        if any(_has(trace, path) for trace in traces for path in REPLY_FIELDS):
            return
        needed = REPLY_FIELDS
    for path in needed:
        if all(_has(trace, path) for trace in golden) and not any(_has(trace, path) for trace in traces):
            cause = f"`{judge.name}` was measured on traces with `{path}`, and none here has anything in it."
            raise traces[0].error(cause, "Give the field the name that it has in the golden traces.")


def judge_replies(
    project: Project,
    work: Sequence[tuple[BaseJudge, Trace]],
    caller: ModelCaller | None,
    *,
    fresh: bool = False,
) -> list[Outcome]:
    """As `judge_all`, but a trace that lacks its reply gets no verdict, where a model would pass it."""
    judges = {judge for judge, _ in work}
    lacks = {judge: _lacks_reply(judge, project.golden(judge.name)) for judge in judges}
    of_replies = {judge for judge in judges if _judges_replies(judge, project.golden(judge.name))}
    outcomes = iter(judge_all([(j, trace) for j, trace in work if not lacks[j](trace)], caller, fresh=fresh))

    def outcome(judge: BaseJudge, trace: Trace) -> Outcome:
        found = _NO_REPLY if lacks[judge](trace) else next(outcomes)
        passes = isinstance(found, Verdict) and found.verdict == "pass"
        return _NO_REPLY if passes and judge in of_replies and _only_asks(trace) else found

    return [outcome(judge, trace) for judge, trace in work]


def _judges_replies(judge: BaseJudge, golden: Sequence[Trace]) -> bool:
    """A user's own code or tool may need no reply, nor does a judge that was measured without one."""
    rule = judge.config.rule
    reads_messages = rule.field in (None, "messages") if rule else isinstance(judge, ModelJudge)
    return reads_messages and "messages" in judge.shown and not any(map(_only_asks, golden))


def _only_asks(trace: Trace) -> bool:
    """Whether the conversation broke off before the product said or did anything."""
    messages = trace.fields.get("messages")
    if not messages or trace.fields.get("output") is not None or trace.fields.get("tool_calls"):
        return False
    # Most conversations show their reply at a glance, and reading one in full is slow.
    if any(message.get("role") == "assistant" for message in objects(messages)):
        return False
    turns = as_turns(messages)
    return turns is not None and all(turn.role in ("system", "developer", "user") for turn in turns)


def _lacks_reply(judge: BaseJudge, golden: Sequence[Trace]) -> Callable[[Trace], bool]:
    """A product that crashed on one input leaves no reply to fault. An empty one is a rule's to catch."""
    paths = [path for path in REPLY_FIELDS if path in judge.shown]

    def unanswered(trace: Trace) -> bool:
        return all(lookup(trace.fields, path) is None for path in paths)

    measured_on_replies = isinstance(judge, ModelJudge) and golden and not any(map(unanswered, golden))
    return unanswered if measured_on_replies else lambda trace: False


def _require_header(fields: Fields, file: str, project: Project) -> None:
    """Without one, a table's first trace would go unjudged, and errors would quote it as field names."""
    if FORMATS.get(suffix_of(file)) in ("csv", "tsv", "xlsx") and fields.keys().isdisjoint(project.columns):
        fix = "Start the table with a header, such as `id,input,output`."
        raise InputError("No column has a name that the config reads.", fix=fix, file=file)


def _has(trace: Trace, path: str) -> bool:
    """ProductFailure no documents is a result, so only a reply must be more than blank."""
    value = lookup(trace.fields, path)
    return not is_blank(value) if path in REPLY_FIELDS else value is not None
