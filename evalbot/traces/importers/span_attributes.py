"""What a span's attributes and events say, in the conventions of each instrumentor."""

from typing import Any

from evalbot.traces.conversation.payloads import instructions, logged_turns, turns_in
from evalbot.traces.fields import without
from evalbot.traces.importers.steps import TOOL_SPAN, Step, kind_of
from evalbot.traces.trace import Fields
from evalbot.traces.values import (
    as_object,
    as_string,
    filled,
    first,
    literal,
    numbered,
    object_in,
    objects,
    unpacked,
)

Event = tuple[str, Fields]

_KIND = (
    *("openinference.span.kind", "mlflow.spanType", "langfuse.observation.type", "langsmith.span.kind"),
    *("gen_ai.operation.name", "traceloop.span.kind", "llm.request.type", "phoenix.span.kind"),
)
_GIVEN = (
    *("gen_ai.input.messages", "gcp.vertex.agent.llm_request", "ai.prompt.messages", "ai.prompt"),
    *("input.value", "mlflow.spanInputs", "langfuse.observation.input", "braintrust.input_json"),
    *("gen_ai.prompt", "traceloop.entity.input", "request_data"),
)
_RETURNED = (
    *("gen_ai.output.messages", "gcp.vertex.agent.llm_response", "output.value", "mlflow.spanOutputs"),
    *("langfuse.observation.output", "braintrust.output_json", "gen_ai.completion"),
    *("traceloop.entity.output", "response_data", "pydantic_ai.all_messages", "all_messages_events"),
    "final_result",
)
_TOOL = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
_CALL_ID = ("gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")
_ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "tool_arguments", "gcp.vertex.agent.tool_call_args"),
    *("ai.toolCall.args", "ai.toolCall.input", "tool.arguments"),
)
_RESULT = (
    *("gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response"),
    *("ai.toolCall.result", "ai.toolCall.output", "tool.output", "tool.result"),
)
_MODEL = (
    *("llm.model_name", "gen_ai.response.model", "gen_ai.request.model"),
    *("ai.model.id", "mlflow.llm.model"),
)
_OF_A_MODEL = (*_MODEL, "gcp.vertex.agent.llm_request", "gcp.vertex.agent.llm_response", "ai.prompt.messages")
_SESSION = ("session.id", "gen_ai.conversation.id", "langfuse.session.id")
_ROLE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_FLAT_CALL = {"id": "id", "name": "function.name", "arguments": "function.arguments"}
_VERCEL = {
    "content": ("ai.response.text", "ai.response.object", "ai.result.text", "ai.result.object"),
    "tool_calls": ("ai.response.toolCalls", "ai.result.toolCalls"),
    "reasoning": ("ai.response.reasoning", "ai.result.reasoning"),
}
# Google's ADK adds this span to the spans of tools that ran together.
NO_TOOL = "(merged tools)"


def describe(step: Step, attributes: Fields, events: list[Event]) -> None:
    listed = [(as_string(e.get("event.name")), e) for e in objects(unpacked(attributes.get("events")))]
    # Semantic Kernel puts an event's body in one attribute.
    events = [(name, object_in(body.get("gen_ai.event.content")) or body) for name, body in events + listed]
    # Content may stand on an event, such as `gen_ai.client.inference.operation.details`.
    for _, details in events:
        attributes = {key: value for key, value in details.items() if key.startswith("gen_ai.")} | attributes
    attributes = {key: value for key, value in attributes.items() if value != "{}" or key in _ARGUMENTS}
    step.format = _format(attributes)
    step.details |= {"model": unpacked(first(attributes, *_MODEL)), "session": first(attributes, *_SESSION)}
    given, returned = _given(attributes, events), _returned(attributes, events)
    label = "tool" if TOOL_SPAN.match(step.name) else _label(attributes, bool(given or returned))
    if kind_of(label) == "tool":
        name_tool(step, attributes)
        arguments = _tool_value(first(attributes, *_ARGUMENTS, *_GIVEN), given)
        step.record(label, arguments, _tool_value(first(attributes, *_RESULT, *_RETURNED), returned))
        step.kind = "other" if NO_TOOL in (step.tool or step.name) else "tool"
        return
    given += [attributes[key] for key in _GIVEN if key in attributes]
    returned += [attributes[key] for key in _RETURNED if key in attributes]
    step.record(label, _fullest(given, "user"), _fullest(returned, "assistant"))
    if step.is_agent and step.answered and step.answered[-1].calls:
        # The messages of an agent may end before the answer that it returned.
        words = attributes.get("output.value")
        if isinstance(literal(words), str) and all(words != turn.text for turn in step.answered):
            step.answered += logged_turns(words, "assistant")
    step.add_calls(attributes.get("llm.function_call"))
    if documents := numbered(attributes, "retrieval.documents"):
        step.documents = [as_string(document.get("document.content")) for document in documents]
    if step.asked and all(turn.role != "system" for turn in step.asked):
        step.asked[:0] = instructions({"system": unpacked(attributes.get("gen_ai.system_instructions"))})


def name_tool(step: Step, attributes: Fields) -> None:
    step.tool = as_string(first(attributes, *_TOOL))
    step.call_id = as_string(first(attributes, *_CALL_ID))


def _format(attributes: Fields) -> str:
    if "mlflow.spanType" in attributes:
        return "mlflow"
    is_phoenix = attributes.keys() >= {"phoenix.span.kind", "input.value"}
    if is_phoenix or _has(attributes, "openinference.span.kind", "llm.input_messages", "llm.output_messages"):
        return "openinference"
    return "otel-genai" if _has(attributes, "gen_ai.", "ai.", "gcp.vertex.") else ""


def _has(attributes: Fields, *prefixes: str) -> bool:
    return any(key.startswith(prefixes) for key in attributes)


def _label(attributes: Fields, has_messages: bool) -> str:
    """The word for the kind of step. A span that two conventions describe is what either knows it to be."""
    labels = [as_string(attributes[key]) for key in _KIND if key in attributes]
    if known := next((label for label in labels if kind_of(label) != "other"), ""):
        return known
    if "gen_ai.tool.name" in attributes or "ai.toolCall.name" in attributes:
        return "tool"
    if any(key in attributes for key in _KIND[:6]):
        return labels[0]
    if "tool.name" in attributes:
        return "tool"
    is_model = any(key in attributes for key in _OF_A_MODEL)
    is_named = _has(attributes, "gen_ai.", "llm.")
    return "llm" if is_model or (is_named and (has_messages or "gen_ai.input.messages" in attributes)) else ""


def _fullest(payloads: list[Any], role: str) -> Any:
    """One side may be recorded several ways, each of which may leave something out. The first wins a tie."""

    def fullness(payload: Any) -> tuple[int, ...]:
        turns = logged_turns(payload, role)
        found = sum(len(t.calls) + (t.role == "tool") + sum(bool(m.url) for m in t.media) for t in turns)
        are_messages, roles = turns_in(payload, role) is not None, [turn.role for turn in turns]
        return any(turn.has_content for turn in turns), are_messages, found, "system" in roles

    return max(payloads, key=fullness) if len(payloads) > 1 else next(iter(payloads), None)


def _given(attributes: Fields, events: list[Event]) -> list[Any]:
    """Each record of messages that is spread over several attributes or events."""
    told = [_from_event(body, _ROLE_EVENTS[name]) for name, body in events if name in _ROLE_EVENTS]
    flat = _flat_records(attributes, "llm.input_messages", "gen_ai.prompt", "user")
    return [*filter(None, [*flat, told, *(_from_body(body.get("input")) for _, body in events)])]


def _returned(attributes: Fields, events: list[Event]) -> list[Any]:
    records = _flat_records(attributes, "llm.output_messages", "gen_ai.completion", "assistant")
    for body in [body for name, body in events if name == "gen_ai.choice"][:1]:
        message = object_in(body.get("message")) or {"content": body.get("message")} | body
        records.append([_from_event(message, "assistant")])
    if vercel := filled({key: first(attributes, *names) for key, names in _VERCEL.items()}):
        records.append([{"role": "assistant"} | vercel])
    return [*filter(None, [*records, *(_from_body(body.get("output")) for _, body in events)])]


def _tool_value(own: Any, records: list[Any]) -> Any:
    """A tool's arguments or result may be recorded as if they were a message."""
    if own is not None or not records:
        return own
    return messages[0].get("content") if (messages := objects(records[0])) else records[0]


def _flat_records(attributes: Fields, openinference: str, genai: str, role: str) -> list[Any]:
    messages = [_from_flat(item, role) for item in numbered(attributes, openinference)]
    others = [_from_flat(item, role) for item in numbered(attributes, genai)]
    return [messages or attributes.get(openinference), others]


def _from_flat(item: Fields, role: str) -> Fields:
    """A message with an attribute for each value. OpenInference names each level once more."""
    item = {key.removeprefix("message."): value for key, value in item.items()}
    calls = [
        {key: first(call, key, path) or call.get(f"tool_call.{path}") for key, path in _FLAT_CALL.items()}
        for call in numbered(item, "tool_calls")
    ]
    if name := first(item, "function_call.name", "function_call_name"):
        arguments = item.get("function_call.arguments", item.get("function_call_arguments_json"))
        calls.append({"name": name, "arguments": arguments})
    # Where a call also stands among the parts, `tool_calls` has it in full.
    parts = [_flat_part(part) for part in numbered(item, "contents")]
    parts = [part for part in parts if not (calls and part["type"] == "tool_use")]
    pieces = [value for key, value in item.items() if key.removeprefix("content.").isdecimal()]
    message = {key: item.get(key) for key in ("name", "tool_call_id", "refusal")}
    message |= {"role": item.get("role", role), "content": item.get("content") or pieces, "parts": parts}
    return message | {"tool_calls": calls or item.get("tool_calls")}


def _flat_part(part: Fields) -> Fields:
    fields = {key.removeprefix("message_content."): value for key, value in part.items()}
    if url := first(fields, "image.image.url", "image.url"):
        return {"type": "image_url", "image_url": {"url": url}}
    return {"type": "text"} | without(fields, ["message_content"])


def _from_event(body: Fields, role: str) -> Fields:
    content = unpacked(body.get("content"))
    # Google logs a whole message as the content.
    if "parts" in as_object(content):
        return {"role": role} | filled(content)
    # Bedrock's blocks have no type, so only here is it known that this JSON is no reply.
    blocks = objects(content)
    are_blocks = blocks and all(item.keys() <= {"text", "toolUse", "toolResult"} for item in blocks)
    message = {"role": role, "content": content if are_blocks else body.get("content")}
    return message | {"tool_calls": body.get("tool_calls"), "tool_call_id": body.get("id")}


def _from_body(side: Any) -> Any:
    """AWS's collector moves a span's input and output into a log record, each as the content of a message."""
    messages = objects(as_object(side).get("messages"))
    contents = [message.get("content") for message in messages]
    contents = [unpacked(first(as_object(content), "content", "message")) or content for content in contents]
    if len(contents) == 1 and turns_in(contents[0], "user") is not None:
        return contents[0]
    return [message | {"content": content} for message, content in zip(messages, contents, strict=True)]
