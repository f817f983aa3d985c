"""What a span's attributes and events say, in the conventions of each instrumentor."""

from typing import Any, NamedTuple

from evalbot.traces.conversation.payloads import instructions, logged_turns, turns_in
from evalbot.traces.fields import without
from evalbot.traces.importers.source_texts import prose_in, texts_in
from evalbot.traces.importers.steps import TOOL_SPAN, Step, kind_of
from evalbot.traces.trace import Fields
from evalbot.traces.values import (
    as_object,
    as_string,
    filled,
    first,
    has_key_starting,
    literal,
    numbered,
    object_in,
    objects,
    unpacked,
)


class Event(NamedTuple):
    name: str
    body: Fields


_KIND = (
    *("openinference.span.kind", "mlflow.spanType", "langfuse.observation.type", "langsmith.span.kind"),
    *("gen_ai.operation.name", "traceloop.span.kind"),
)
# These give every span a kind, so an unknown one does not rule out a model or a tool.
_WEAK_KIND = ("llm.request.type", "phoenix.span.kind")
_INPUT = (
    *("gen_ai.input.messages", "gcp.vertex.agent.llm_request", "ai.prompt.messages", "ai.prompt"),
    *("input.value", "mlflow.spanInputs", "langfuse.observation.input", "braintrust.input_json"),
    *("gen_ai.prompt", "traceloop.entity.input", "request_data"),
)
_OUTPUT = (
    *("gen_ai.output.messages", "gcp.vertex.agent.llm_response", "output.value", "mlflow.spanOutputs"),
    *("langfuse.observation.output", "braintrust.output_json", "gen_ai.completion"),
    *("traceloop.entity.output", "response_data", "pydantic_ai.all_messages", "all_messages_events"),
    *("final_result", "gen_ai.output"),
)
_TOOL = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
_CALL_ID = ("gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")
_ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "tool_arguments", "gcp.vertex.agent.tool_call_args"),
    *("ai.toolCall.args", "ai.toolCall.input", "tool.arguments", "gen_ai.tool.args"),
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
_OF_OPENINFERENCE = ("openinference.span.kind", "llm.input_messages", "llm.output_messages")
# How the keys start over which a prompt or an answer may be spread.
_MAY_BE_SPREAD = ("llm.input_messages", "llm.output_messages", "gen_ai.", "ai.")
# Google's ADK adds this span to the spans of tools that ran together.
NO_TOOL = "(merged tools)"


def describe(step: Step, attributes: Fields, events: list[Event]) -> None:
    """Fills in a step from its span's attributes and events."""
    events = _all_events(attributes, events)
    # Content may stand on an event, such as `gen_ai.client.inference.operation.details`.
    for event in events:
        attributes = {
            key: value for key, value in event.body.items() if key.startswith("gen_ai.")
        } | attributes
    attributes = {key: value for key, value in attributes.items() if value != "{}" or key in _ARGUMENTS}
    step.format = _format(attributes)
    step.details |= {"model": unpacked(first(attributes, *_MODEL)), "session": first(attributes, *_SESSION)}
    inputs = []
    outputs = []
    if events or has_key_starting(attributes, *_MAY_BE_SPREAD):
        inputs = _spread_inputs(attributes, events)
        outputs = _spread_outputs(attributes, events)
    label = "tool" if TOOL_SPAN.match(step.name) else _label(attributes, bool(inputs or outputs))
    if kind_of(label) == "tool":
        name_tool(step, attributes)
        arguments = _tool_value(first(attributes, *_ARGUMENTS, *_INPUT), inputs)
        step.record(label, arguments, _tool_value(first(attributes, *_RESULT, *_OUTPUT), outputs))
        step.kind = "other" if NO_TOOL in (step.tool or step.name) else "tool"
    else:
        inputs += [attributes[key] for key in _INPUT if key in attributes]
        outputs += [attributes[key] for key in _OUTPUT if key in attributes]
        step.record(label, _fullest(inputs, "user"), _fullest(outputs, "assistant"))
        _add_separate_attributes(step, attributes)
    note_unknown_attributes(step, attributes, events)


def _all_events(attributes: Fields, events: list[Event]) -> list[Event]:
    in_attribute = objects(unpacked(attributes.get("events")))
    if not events and not in_attribute:
        return []
    events = events + [Event(as_string(body.get("event.name")), body) for body in in_attribute]
    # Semantic Kernel puts an event's body in one attribute.
    return [Event(name, object_in(body.get("gen_ai.event.content")) or body) for name, body in events]


def _add_separate_attributes(step: Step, attributes: Fields) -> None:
    """Adds what a span records beside its messages: an answer, a call, documents and instructions."""
    if step.is_agent and step.answered and step.answered[-1].calls:
        # The messages of an agent may end before the answer that it returned.
        words = attributes.get("output.value")
        if isinstance(literal(words), str) and all(words != turn.text for turn in step.answered):
            step.answered += logged_turns(words, "assistant")
    if "llm.function_call" in attributes:
        step.add_calls(attributes["llm.function_call"])
    documents = numbered(attributes, "retrieval.documents")
    if documents:
        step.documents = [as_string(document.get("document.content")) for document in documents]
    system = attributes.get("gen_ai.system_instructions")
    if system is not None and step.asked and all(turn.role != "system" for turn in step.asked):
        step.asked = instructions({"system": unpacked(system)}) + step.asked


def note_unknown_attributes(step: Step, attributes: Fields, events: list[Event]) -> None:
    """Where a span's input or output was not found, notes the texts that may be it."""
    is_complete = step.result if step.kind == "tool" else step.asked and step.answered
    if is_complete or step.kind not in ("model", "tool", "other"):
        return
    for event in events:
        attributes = event.body | attributes
    unknown = without(attributes, (*_INPUT, *_OUTPUT, *_ARGUMENTS, *_RESULT))
    texts = texts_in(unknown, path=("attributes",))
    if step.kind == "tool":
        texts = [text._replace(kind="result") for text in texts if text.kind in ("reply", "result")]
    if step.kind == "other":
        # Any code may write such a span, so a name such as `result` is less sure a sign.
        step.unread += [text._replace(kind="text", has_role=False) for text in texts if " " in text.text]
        step.prose = list(prose_in(unknown, ("attributes",)))
    else:
        step.unread += texts or prose_in(unknown, ("attributes",))


def name_tool(step: Step, attributes: Fields) -> None:
    step.tool = as_string(first(attributes, *_TOOL))
    step.call_id = as_string(first(attributes, *_CALL_ID))


def _format(attributes: Fields) -> str:
    if "mlflow.spanType" in attributes:
        return "mlflow"
    is_phoenix = attributes.keys() >= {"phoenix.span.kind", "input.value"}
    if is_phoenix or has_key_starting(attributes, *_OF_OPENINFERENCE):
        return "openinference"
    if has_key_starting(attributes, "gen_ai.", "ai.", "gcp.vertex."):
        return "otel-genai"
    return ""


def _label(attributes: Fields, has_messages: bool) -> str:
    """The word for the kind of step. A span that two conventions describe is what either knows it to be."""
    labels = [as_string(attributes[key]) for key in (*_KIND, *_WEAK_KIND) if key in attributes]
    for label in labels:
        if kind_of(label) != "other":
            return label
    if "gen_ai.tool.name" in attributes or "ai.toolCall.name" in attributes:
        return "tool"
    if any(key in attributes for key in _KIND):
        return labels[0]
    if "tool.name" in attributes:
        return "tool"
    names_model = any(key in attributes for key in _OF_A_MODEL)
    has_messages = has_messages or "gen_ai.input.messages" in attributes
    if names_model or (has_messages and has_key_starting(attributes, "gen_ai.", "llm.")):
        return "llm"
    return ""


class _Fullness(NamedTuple):
    """How much of one side of a call a record holds. A greater one is better."""

    has_content: bool
    is_messages: bool
    calls_results_and_media: int
    has_instructions: bool

    @classmethod
    def of(cls, payload: Any, role: str) -> "_Fullness":
        turns = logged_turns(payload, role)
        roles = [turn.role for turn in turns]
        calls = sum(len(turn.calls) for turn in turns)
        media = sum(bool(each.url) for turn in turns for each in turn.media)
        has_content = any(turn.has_content for turn in turns)
        is_messages = turns_in(payload, role) is not None
        return cls(has_content, is_messages, calls + roles.count("tool") + media, "system" in roles)


def _fullest(payloads: list[Any], role: str) -> Any:
    """The best of several records of one side, each of which may leave something out."""
    if len(payloads) < 2:
        return next(iter(payloads), None)
    return max(payloads, key=lambda payload: _Fullness.of(payload, role))


def _spread_inputs(attributes: Fields, events: list[Event]) -> list[Any]:
    """Each record of the prompt that is spread over several attributes or events."""
    records = _flat_records(attributes, "llm.input_messages", "gen_ai.prompt", "user")
    records.append([_from_event(body, _ROLE_EVENTS[name]) for name, body in events if name in _ROLE_EVENTS])
    records += [_from_body(event.body.get("input")) for event in events]
    return [record for record in records if record]


def _spread_outputs(attributes: Fields, events: list[Event]) -> list[Any]:
    """Each record of the answer that is spread over several attributes or events."""
    records = _flat_records(attributes, "llm.output_messages", "gen_ai.completion", "assistant")
    choice = next((event.body for event in events if event.name == "gen_ai.choice"), None)
    if choice is not None:
        message = object_in(choice.get("message")) or {"content": choice.get("message")} | choice
        records.append([_from_event(message, "assistant")])
    vercel = filled({key: first(attributes, *names) for key, names in _VERCEL.items()})
    if vercel:
        records.append([{"role": "assistant"} | vercel])
    # any-agent lists a model's calls with the keys of a tool's span.
    items = objects(unpacked(attributes.get("gen_ai.output")))
    calls = [
        {"name": item["tool.name"], "args": item.get("tool.args")} for item in items if "tool.name" in item
    ]
    if calls:
        records.append([{"role": "assistant", "tool_calls": calls}])
    records += [_from_body(event.body.get("output")) for event in events]
    return [record for record in records if record]


def _tool_value(own: Any, records: list[Any]) -> Any:
    """A tool's arguments or result, which may be recorded as if they were a message."""
    if own is not None or not records:
        return own
    messages = objects(records[0])
    if messages:
        return messages[0].get("content")
    return records[0]


def _flat_records(attributes: Fields, openinference: str, genai: str, role: str) -> list[Any]:
    messages = [_from_flat(item, role) for item in numbered(attributes, openinference)]
    others = [_from_flat(item, role) for item in numbered(attributes, genai)]
    return [messages or attributes.get(openinference), others]


def _from_flat(item: Fields, role: str) -> Fields:
    """A message with an attribute for each value. OpenInference names each level once more."""
    item = {key.removeprefix("message."): value for key, value in item.items()}
    calls = [_flat_call(call) for call in numbered(item, "tool_calls")]
    name = first(item, "function_call.name", "function_call_name")
    if name:
        arguments = item.get("function_call.arguments", item.get("function_call_arguments_json"))
        calls.append({"name": name, "arguments": arguments})
    parts = [_flat_part(part) for part in numbered(item, "contents")]
    if calls:
        # Where a call also stands among the parts, `tool_calls` has it in full.
        parts = [part for part in parts if part["type"] != "tool_use"]
    pieces = [value for key, value in item.items() if key.removeprefix("content.").isdecimal()]
    message = {key: item.get(key) for key in ("name", "tool_call_id", "refusal")}
    message |= {"role": item.get("role", role), "content": item.get("content") or pieces, "parts": parts}
    return message | {"tool_calls": calls or item.get("tool_calls")}


def _flat_call(call: Fields) -> Fields:
    return {key: first(call, key, path) or call.get(f"tool_call.{path}") for key, path in _FLAT_CALL.items()}


def _flat_part(part: Fields) -> Fields:
    fields = {key.removeprefix("message_content."): value for key, value in part.items()}
    url = first(fields, "image.image.url", "image.url")
    if url:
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
    """A span's input or output, which AWS's collector moves into a log record as the content of messages."""
    messages = []
    for message in objects(as_object(side).get("messages")):
        content = message.get("content")
        inner = unpacked(first(as_object(content), "content", "message"))
        messages.append(message | {"content": inner or content})
    if len(messages) == 1 and turns_in(messages[0]["content"], "user") is not None:
        return messages[0]["content"]
    return messages
