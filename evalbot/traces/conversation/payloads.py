"""The messages in a field, a request or a response."""

import re
from dataclasses import replace
from typing import Any

from evalbot.traces.conversation.errors import error_in
from evalbot.traces.conversation.messages import grouped, is_spoken, tagged_calls, turns_of
from evalbot.traces.conversation.model import ToolCall, Turn, Unread
from evalbot.traces.conversation.parts import is_part, looks_like_conversation, pieces_of, text_part
from evalbot.traces.fields import is_blank
from evalbot.traces.trace import Fields
from evalbot.traces.values import (
    as_list,
    as_object,
    as_string,
    by_plain_key,
    first,
    literal,
    object_in,
    objects,
    one_or_many,
    unpacked,
)

_LISTS = ("messages", "contents", "conversations", "conversation", "allmessages")
_INSTRUCTIONS = ("system", "instructions", "systeminstruction", "systeminstructions", "systemprompt")
# Where tracing tools put a function's arguments, or what it returned.
_GIVEN = ("input", "inputs", "prompt", "request", "llmrequest", "newmessage")
_WRAPPERS = (
    *("output", "outputs", "result", "response", "responsemessages", "body", "kwargs"),
    *("args", "llmresponse", "message", "update", "value"),
)
_ANSWERS = ("answer", "finalanswer", "finaloutput", "reply", "response", "output")
_LABEL = re.compile(r"^(System|Human|AI|Tool|system|user|assistant|tool): ", re.MULTILINE)
_LABELLED = re.compile(r"(System: .*\n)?Human: |(system: .*\n)?user: ", re.DOTALL)
# Exporters cut an attribute that is too long, and leave JSON that nothing can parse.
_CUT_MESSAGES = re.compile(
    r"\s*[\[{].{0,400}?[\"'.](role|parts|messages|contents|choices|tool_calls|toolName)[\"']\s*:", re.DOTALL
)


def as_turns(value: Any) -> list[Turn] | None:
    """None unless all of `value` is a conversation: messages, one message, or a provider's response.

    It may be JSON in a string, as in a table's cell.
    """
    if not isinstance(value := literal(value), dict):
        return (_listed(value, "user") or None) if isinstance(value, list) else None
    if (turns := _response(value)) is None and by_plain_key(value).keys() <= {*_LISTS, *_INSTRUCTIONS}:
        turns = turns_in(value, "user")
    if turns is None and any(key in value for key in ("role", "type", "lc")):
        turns = turns_of(value)
        return turns if turns and all(map(is_spoken, turns)) else None
    return turns or None


def turns_in(payload: Any, role: str) -> list[Turn] | None:
    """The messages in something that was logged, leaving its settings aside. `role` speaks bare text."""
    payload = literal(payload)
    if isinstance(payload, list):
        if (turns := _listed(payload, role)) is not None:
            return turns
        # A graph's updates, or a function's arguments.
        inside = [turns_in(item, role) for item in payload]
        return [turn for each in inside for turn in each or ()] if inside and all(inside) else None
    if not isinstance(payload, dict):
        return None
    if (turns := _response(payload)) is not None:
        return turns
    if not payload.keys() & {*_LISTS, "chat_history"} and (turns := turns_of(payload, role)) is not None:
        return turns
    if (turns := _inside(by_plain_key(payload), role)) is None or role != "user":
        return turns
    told = instructions(payload)
    return turns if told and turns and told[0].text == turns[0].text else told + turns


def logged_turns(payload: Any, role: str) -> list[Turn]:
    """As `turns_in`, and anything else is one turn by `role`."""
    if is_blank(payload) or payload == "null" or is_blank(value := literal(payload)):
        return []
    if (turns := turns_in(value, role)) is not None:
        return turns
    if isinstance(value, str) and _CUT_MESSAGES.match(value):
        return [Turn(role, [Unread({"type": "broken_json", "json": value})])]
    if isinstance(value, str) and role == "user" and _LABELLED.match(value):
        return _labelled(value)
    are_texts = all(as_object(item).keys() == {"text"} for item in one_or_many(value))
    if isinstance(value, str) or are_texts or any(map(is_part, one_or_many(value))):
        return grouped(role, pieces_of(value))
    words = ("input", "prompt", "question", "query") if role == "user" else ("output", "completion")
    if isinstance(said := first(as_object(value), *words, "text", "content"), str) and len(value) == 1:
        return logged_turns(said, role)
    # A structured reply is the model's own words. A conversation in an unknown shape is not.
    return [Turn(role, [Unread(value) if looks_like_conversation(value) else text_part(as_string(payload))])]


def exchange(request: Any, response: Any) -> tuple[list[Turn], list[Turn]]:
    """Both sides of a call. Where only the response repeats the instructions, they come from there."""
    if error_in(response):
        return logged_turns(request, "user"), []
    fields = object_in(response)
    if sides := [side for each in _batch(request, fields) for side in exchange(*each)]:
        return [turn for side in sides[:-1] for turn in side], sides[-1]
    asked, answered = logged_turns(request, "user"), logged_turns(response, "assistant")
    if fields.get("object") == "response" and all(turn.role != "system" for turn in asked):
        asked = instructions(fields) + asked
    # A graph's output is its whole state, which starts with its input.
    for told in (asked, [turn for turn in asked if turn.role != "system"]):
        if len(new := _after(told, answered)) < len(answered):
            return asked, new or answer_in(fields)
    return asked, answered


def answer_in(data: Any) -> list[Turn]:
    """The words under a key such as `answer`, among a function's own values."""
    answer = first(by_plain_key(unpacked(data)), *_ANSWERS)
    return [Turn("assistant", [text_part(answer)])] if isinstance(answer, str) else []


def _after(earlier: list[Turn], turns: list[Turn]) -> list[Turn]:
    """`turns` without `earlier`, if they start by repeating it."""

    def gist(some: list[Turn]) -> object:
        return [(turn.role, turn.text, [call.name for call in turn.calls]) for turn in some]

    is_repeated = len(earlier) <= len(turns) and gist(earlier) == gist(turns[: len(earlier)])
    return turns[len(earlier) :] if is_repeated else turns


def is_response(payload: Any) -> bool:
    return _response(object_in(payload)) is not None


def instructions(payload: Fields) -> list[Turn]:
    fields = by_plain_key(payload)
    told = first(by_plain_key(fields.get("config")) | fields, *_INSTRUCTIONS)
    return grouped("system", pieces_of(as_object(told).get("parts", told)))


def _labelled(prompt: str) -> list[Turn]:
    """How LangChain and OpenLIT write messages as one prompt. A turn with only calls reads `None`."""
    _, *pieces = _LABEL.split(prompt)
    said = zip(pieces[::2], map(str.strip, pieces[1::2]), strict=True)
    messages = [{"role": role, "content": text} for role, text in said]
    return _listed([m for m in messages if m != {"role": "assistant", "content": "None"}], "user") or []


def _listed(items: list[Any], role: str) -> list[Turn] | None:
    if len(items) == 1 and isinstance(items[0], list) and (batch := _listed(items[0], role)) is not None:
        return batch  # LangChain's batch of one.
    if items and all("candidates" in as_object(item) for item in items):
        return _streamed([turn for item in items for turn in _response(item) or ()]) or None
    read = [turns_of(literal(item), role) for item in items]
    if all(turns is None for turns in read):
        return None
    if not any("role" in item for item in objects(items)) and any(map(is_part, items)):
        return grouped("assistant" if role == "user" and None not in read else role, pieces_of(items))
    found: list[Turn] = []
    for item, turns in zip(items, read, strict=True):
        if turns is None:  # It is no message. What cannot be read may be the assistant's.
            pieces = pieces_of([item])
            may_act = any(isinstance(piece, ToolCall | Unread) for piece in pieces)
            turns = grouped("assistant" if may_act else role, pieces)
        elif turns and turns[0].role == "tool" and found:
            found[-1:] = _with_tagged_calls(found[-1])
        found += turns
    return found


def _with_tagged_calls(turn: Turn) -> list[Turn]:
    """Only for a turn that a result follows. Tags in any other reply leaked, and the user read them."""
    parts = tagged_calls(turn.text) if turn.role == "assistant" and turn.is_only_words else []
    turns = [replace(each, extras=turn.extras) for each in grouped(turn.role, pieces_of(parts))]
    return [replace(turns[0], reasoning=turn.reasoning), *turns[1:]] if turns else [turn]


def _streamed(chunks: list[Turn]) -> list[Turn]:
    """Gemini streams a reply as whole responses, which may part in the middle of a word."""
    turns: list[Turn] = []
    for chunk in chunks:
        if turns and turns[-1].is_only_words and chunk.is_only_words and not chunk.reasoning:
            turns[-1].parts = [turns[-1].text + chunk.text]
        else:
            turns.append(chunk)
    return turns


def _response(payload: Fields) -> list[Turn] | None:
    """Only the first choice is read. Any others are alternatives to it, not later turns."""
    choice = next(iter(objects(payload.get("choices"))), {})
    if isinstance(choice.get("message"), dict):
        return turns_of({"role": "assistant"} | {k: v for k, v in choice["message"].items() if v is not None})
    if "text" in choice and "finish_reason" in choice:
        return grouped("assistant", pieces_of(choice["text"]))
    candidate = next(iter(objects(payload.get("candidates"))), {})
    if "parts" in as_object(candidate.get("content")):
        # Google's SDK can run tools by itself, and then returns those turns too.
        earlier = turns_in(by_plain_key(payload).get("automaticfunctioncallinghistory"), "user") or []
        return earlier + grouped("assistant", pieces_of(candidate["content"]["parts"]))
    if payload.get("object") == "response" and isinstance(payload.get("output"), list):
        return _listed(payload["output"], "assistant") or logged_turns(payload["output"], "assistant")
    if "role" in as_object(as_object(payload.get("output")).get("message")):
        return turns_of(payload["output"]["message"])
    if generations := as_list(payload.get("generations")):
        # LangChain has a list of choices for each prompt of a batch.
        batch = [each for each in generations if as_list(each)] or [generations]
        answers = [_generation(as_object(choices[0])) for choices in batch]
        return None if None in answers else [turn for answer in answers for turn in answer or ()]
    return None


def _generation(generation: Fields) -> list[Turn] | None:
    generation = as_object(generation.get("kwargs")) or generation
    if (turns := turns_of(generation)) is not None or "text" not in generation:
        return turns
    message = as_object(generation.get("message"))
    return turns_of({"role": "assistant", "content": generation["text"]} | message)


def _batch(request: Any, response: Fields) -> list[tuple[Any, Fields]]:
    """LangChain's call with several prompts, as a request and a response for each."""
    if len(generations := as_list(response.get("generations"))) < 2 or not all(map(as_list, generations)):
        return []
    request = literal(request)
    prompts = as_list(first(as_object(request), "messages", "prompts") or request)
    if len(prompts) != len(generations) or objects(prompts):
        return []
    return [(prompt, {"generations": [each]}) for prompt, each in zip(prompts, generations, strict=True)]


def _inside(fields: Fields, role: str) -> list[Turn] | None:
    history = turns_in(fields.get("chathistory"), "user") or []
    # A result may carry its request along, so there the reply is looked for first.
    turns = _under(fields, (*_LISTS, *_GIVEN, *_WRAPPERS) if role == "user" else (*_LISTS, *_WRAPPERS), role)
    if turns is not None:
        return history + turns
    if role != "user" and (turns := _reply(fields) or _under(fields, _GIVEN, role)):
        return turns
    if role == "user" and len(prompts := as_list(fields.get("prompts"))) == 1:
        return logged_turns(prompts[0], role)
    is_request = role == "user" and not fields.keys().isdisjoint(("model", "chathistory", *_INSTRUCTIONS))
    said = first(fields, *_LISTS, "input", "prompt", "message")
    if (is_request or fields.keys() & {*_LISTS}) and said:
        pieces = pieces_of([said])
        if not any(isinstance(piece, Unread) and not piece.is_redacted for piece in pieces):
            return history + grouped(role, pieces)
    return None


def _under(fields: Fields, keys: tuple[str, ...], role: str) -> list[Turn] | None:
    found = (turns_in(fields[key], role) for key in keys if key in fields)
    return next((turns for turns in found if turns is not None), None)


def _reply(fields: Fields) -> list[Turn] | None:
    """An SDK's result, which is a message without a role. Vercel's has one for each of its steps."""
    turns: list[Turn] = []
    for step in objects(fields.get("steps")):
        # A step's `response` holds the messages of the steps before it too.
        told = turns_in(step.get("response"), "assistant")
        turns += _after(turns, told) if told else _reply(by_plain_key(step)) or []
    has_end = not fields.keys().isdisjoint(("toolcalls", "functioncall", "finishreason", "stopreason"))
    if turns or not (has_end or any(map(is_part, as_list(fields.get("content"))))):
        return turns or None
    said = first(fields, "content", "text", "completion", "object")
    message: Fields = {key: fields.get(key) for key in ("toolcalls", "functioncall", "reasoning")}
    content = said if isinstance(said, list) else as_string(said)
    turns = turns_of({"role": "assistant", "content": content} | message) or []
    if any(turn.role == "tool" for turn in turns):
        return turns
    results = [{"type": "tool-result"} | result for result in objects(fields.get("toolresults"))]
    return turns + grouped("tool", pieces_of(results))
