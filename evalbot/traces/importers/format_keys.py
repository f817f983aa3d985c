"""The keys by which a row may be in some tool's format. A row with none of them needs no reader.

They stand apart from the readers, so that plain rows load none of those.
"""

from evalbot.traces.conversation.errors import provider_error_in
from evalbot.traces.trace import Fields

# The lists in which an export nests its spans. The older names are those of Tempo's exports.
SPAN_NESTING = (
    *("resourceSpans", "resource_spans", "batches", "data", "result", "trace", "traces"),
    *("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "spans"),
)
# Opik's traces have one of these.
OPIK_TRACE = {"span_count", "llm_span_count", "visibility_mode", "feedback_scores", "last_updated_at"}
# The key of a request to a provider, and that of its response.
EXCHANGE_SIDES = {"request": "response", "modelInput": "modelOutput", "request_body": "response_body"}

_ATIF = {"schema_version", "trajectory"}
_EVALS = {"traj", "eval", "metricsData", "metrics_data", "actualOutput", "sample_id", "spec", "final_report"}
_PLATFORMS = {"run_type", "dotted_order", "root_span_id", "observations", "htmlPath", "bookmarked"}
_PROMPTFOO = {"results", "success"}
_SCORES = {"dataType", "data_type", "annotator_kind", "feedback_source"}
_SPANS = {*SPAN_NESTING, "attributes", "traceId", "traceID", "trace_id", "context.trace_id", "resourceLogs"}
_EXCHANGES = {"messages", "contents", "choices", "candidates", "finishReason", "type", "custom_id"}
_EVENTS_AND_CHATS = {"call_id", "event", "conversation", "conversations"}

# Those of the readers in `formats`.
OF_TOOLS = _ATIF | _EVALS | _PLATFORMS | OPIK_TRACE | _PROMPTFOO | _SCORES | _SPANS
_ALL = OF_TOOLS | _EXCHANGES | set(EXCHANGE_SIDES.values()) | _EVENTS_AND_CHATS


def is_plain(fields: Fields) -> bool:
    """Whether the row has a reply in `output`, and no key of any format. Most rows get no other test."""
    output = fields.get("output")
    return isinstance(output, str) and _ALL.isdisjoint(fields) and not provider_error_in(output)
