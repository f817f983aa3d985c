"""The messages in a field, a request or a response."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

from evalbot.traces.conversation.errors import error_in
from evalbot.traces.conversation.messages import (
    grouped,
    is_plain_chat,
    is_spoken,
    plain_chat_turn,
    tagged_calls,
    turns_of,
)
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
    plain_keys,
    unpacked,
)

_LISTS = ("messages", "contents", "conversations", "conversation", "allmessages")
_INSTRUCTIONS = ("system", "instructions", "systeminstruction", "systeminstructions", "systemprompt")
# Where tracing tools put a function's arguments, or what it returned.
_INPUTS = ("input", "inputs", "prompt", "request", "llmrequest", "newmessage")
_WRAPPERS = (
    *("output", "outputs", "result", "response", "responsemessages", "body", "kwargs"),
    *("args", "llmresponse", "message", "update", "value"),
)
_HOLDERS_OF_A_PROMPT = (*_LISTS, *_INPUTS, *_WRAPPERS)
_HOLDERS_OF_A_REPLY = (*_LISTS, *_WRAPPERS)
_ANSWERS = ("answer", "finalanswer", "finaloutput", "reply", "response", "output")
# An object with only one of these keys holds nothing but the speaker's words.
_QUESTION_KEYS = ("input", "prompt", "question", "query", "text", "content")
_REPLY_KEYS = ("output", "completion", "answer", "text", "content")
_SPEAKER_PREFIX = re.compile(r"^(System|Human|AI|Tool|system|user|assistant|tool): ", re.MULTILINE)
_STARTS_WITH_SPEAKER = re.compile(r"(System: .*\n)?Human: |(system: .*\n)?user: ", re.DOTALL)
# Exporters cut an attribute that is too long, and leave JSON that nothing can parse.
_CUT_MESSAGES = re.compile(
    r"\s*[\[{].{0,400}?[\"'.](role|parts|messages|contents|choices|tool_calls|toolName)[\"']\s*:", re.DOTALL
)


class Exchange(NamedTuple):
    """Both sides of one call."""

    asked: list[Turn]
    answered: list[Turn]

    @property
    def turns(self) -> list[Turn]:
        return self.asked + self.answered


def as_turns(value: Any) -> list[Turn] | None:
    """The turns of messages, of one message or of a provider's response. None unless all of it is that.

    It may be JSON in a string, as in a table's cell.
    """
    value = literal(value)
    if isinstance(value, list):
        return _list_turns(value, "user") or None
    if not isinstance(value, dict):
        return None
    turns = _response_turns(value)
    if turns is None and by_plain_key(value).keys() <= {*_LISTS, *_INSTRUCTIONS}:
        turns = turns_in(value, "user")
    if turns is None and any(key in value for key in ("role", "type", "lc")):
        turns = turns_of(value)
        if turns and not all(map(is_spoken, turns)):
            return None
    return turns or None


def turns_in(payload: Any, role: str) -> list[Turn] | None:
    """The messages in something that was logged, leaving its settings aside. `role` speaks bare text."""
    payload = literal(payload)
    if isinstance(payload, list):
        return _turns_in_list(payload, role)
    if not isinstance(payload, dict):
        return None
    turns = _response_turns(payload)
    if turns is None and payload.keys().isdisjoint((*_LISTS, "chat_history")):
        turns = turns_of(payload, role)
    if turns is not None:
        return turns
    turns = _turns_in_object(by_plain_key(payload), role)
    if turns is None or role != "user":
        return turns
    system = instructions(payload)
    if system and turns and system[0].text == turns[0].text:
        return turns
    return system + turns


def _turns_in_list(items: list[Any], role: str) -> list[Turn] | None:
    turns = _list_turns(items, role)
    if turns is not None:
        return turns
    # A graph's updates, or a function's arguments.
    turns = []
    for item in items:
        inside = turns_in(item, role)
        if not inside:
            return None
        turns += inside
    return turns or None


def logged_turns(payload: Any, role: str) -> list[Turn]:
    """As `turns_in`, and anything else is one turn by `role`."""
    value = literal(payload)
    if is_blank(value) or payload == "null":
        return []
    if isinstance(value, str):
        return _text_turns(value, role)
    turns = turns_in(value, role)
    if turns is not None:
        return turns
    items = one_or_many(value)
    if all(as_object(item).keys() == {"text"} for item in items) or any(map(is_part, items)):
        return grouped(role, pieces_of(value))
    keys = _QUESTION_KEYS if role == "user" else _REPLY_KEYS
    words = first(as_object(value), *keys)
    if isinstance(words, str) and len(value) == 1:
        return logged_turns(words, role)
    # A structured reply is the model's own words. A conversation in an unknown shape is not.
    if looks_like_conversation(value):
        return [Turn(role, [Unread(value)])]
    return [Turn(role, [text_part(as_string(payload))])]


def _text_turns(text: str, role: str) -> list[Turn]:
    if _CUT_MESSAGES.match(text):
        return [Turn(role, [Unread({"type": "broken_json", "json": text})])]
    if role == "user" and _STARTS_WITH_SPEAKER.match(text):
        return _split_by_speaker(text)
    return grouped(role, pieces_of(text))


def exchange(request: Any, response: Any) -> Exchange:
    """Both sides of a call. Where only the response repeats the instructions, they come from there."""
    if error_in(response):
        return Exchange(logged_turns(request, "user"), [])
    fields = object_in(response)
    batch = "generations" in fields and _batch(request, fields)
    if batch:
        earlier = [turn for each in batch[:-1] for turn in each.turns]
        return Exchange(earlier + batch[-1].asked, batch[-1].answered)
    asked = logged_turns(request, "user")
    answered = logged_turns(response, "assistant")
    question = [turn for turn in asked if turn.role != "system"]
    has_instructions = len(question) < len(asked)
    # A graph's output is its whole state, which starts with its input.
    new = without_repeated_start(asked, answered)
    if len(new) == len(answered):
        system = _leading_instructions(answered)
        rest = without_repeated_start(question, answered[len(system) :])
        if len(system) + len(rest) < len(answered):
            new = rest
            if not has_instructions:
                asked = system + asked
    if fields.get("object") == "response" and all(turn.role != "system" for turn in asked):
        asked = instructions(fields) + asked
    if answered and not new:
        new = answer_in(fields)
    return Exchange(asked, new)


def _leading_instructions(turns: list[Turn]) -> list[Turn]:
    for position, turn in enumerate(turns):
        if turn.role != "system":
            return turns[:position]
    return turns


def answer_in(data: Any) -> list[Turn]:
    """The words under a key such as `answer`, among a function's own values."""
    answer = first(by_plain_key(unpacked(data)), *_ANSWERS)
    if not isinstance(answer, str):
        return []
    return [Turn("assistant", [text_part(answer)])]


def without_repeated_start(earlier: list[Turn], turns: list[Turn]) -> list[Turn]:
    """`turns` without `earlier`, if they start by repeating it."""
    if len(earlier) <= len(turns) and all(map(is_same_turn, earlier, turns)):
        return turns[len(earlier) :]
    return turns


def is_same_turn(one: Turn, other: Turn) -> bool:
    """Whether both have the same speaker and words, and call the same tools."""
    if one.role != other.role or one.text != other.text:
        return False
    return [call.name for call in one.calls] == [call.name for call in other.calls]


def is_response(payload: Any) -> bool:
    return _response_turns(object_in(payload)) is not None


def instructions(payload: Fields) -> list[Turn]:
    """The system prompt that a request holds beside its messages."""
    if plain_keys(payload).isdisjoint(("config", *_INSTRUCTIONS)):
        return []
    fields = by_plain_key(payload)
    prompt = first(by_plain_key(fields.get("config")) | fields, *_INSTRUCTIONS)
    return grouped("system", pieces_of(as_object(prompt).get("parts", prompt)))


def _split_by_speaker(prompt: str) -> list[Turn]:
    """The messages that LangChain and OpenLIT write as one prompt, each after its speaker's name."""
    pieces = _SPEAKER_PREFIX.split(prompt)[1:]
    messages = []
    for role, text in zip(pieces[::2], pieces[1::2], strict=True):
        has_only_calls = role == "assistant" and text.strip() == "None"
        if not has_only_calls:
            messages.append({"role": role, "content": text.strip()})
    return _list_turns(messages, "user") or []


def _list_turns(items: list[Any], role: str) -> list[Turn] | None:
    """The turns of a list of messages. None if no item is one."""
    plain_chat = _plain_chat_turns(items)
    if plain_chat:
        return plain_chat
    if len(items) == 1 and isinstance(items[0], list):
        batch_of_one = _list_turns(items[0], role)  # As LangChain writes it.
        if batch_of_one is not None:
            return batch_of_one
    if items and all("candidates" in as_object(item) for item in items):
        return _joined_chunks(items) or None
    read = [turns_of(literal(item), role) for item in items]
    if all(turns is None for turns in read):
        return None
    if not any("role" in item for item in objects(items)) and any(map(is_part, items)):
        speaker = "assistant" if role == "user" and None not in read else role
        return grouped(speaker, pieces_of(items))
    found: list[Turn] = []
    for item, turns in zip(items, read, strict=True):
        if turns is None:
            found += _stray_item_turns(item, role)
        else:
            add_turns(found, turns)
    return found


def _plain_chat_turns(items: list[Any]) -> list[Turn]:
    """Empty unless all the items are plain chat messages, as they nearly always are."""
    turns: list[Turn] = []
    for item in items:
        if not isinstance(item, dict) or not is_plain_chat(item):
            return []
        add_turns(turns, [plain_chat_turn(item)])
    return turns


def _stray_item_turns(item: Any, role: str) -> list[Turn]:
    """For an item among messages that is none itself. What cannot be read may be the assistant's."""
    pieces = pieces_of([item])
    if any(isinstance(piece, ToolCall | Unread) for piece in pieces):
        return grouped("assistant", pieces)
    return grouped(role, pieces)


def add_turns(conversation: list[Turn], turns: list[Turn]) -> None:
    """Appends one message's turns. If they are results, tags in the reply before them were calls.

    Tags in any other reply leaked, and the user read them.
    """
    if conversation and turns and turns[0].role == "tool":
        conversation[-1:] = _with_tagged_calls(conversation[-1])
    conversation += turns


def _with_tagged_calls(turn: Turn) -> list[Turn]:
    if turn.role != "assistant" or not turn.is_only_words:
        return [turn]
    turns = grouped(turn.role, pieces_of(tagged_calls(turn.text)))
    if not turns:
        return [turn]
    turns[0].reasoning = turn.reasoning
    return [replace(each, extras=turn.extras) for each in turns]


def _joined_chunks(responses: list[Fields]) -> list[Turn]:
    """A reply that Gemini streamed as whole responses, which may part in the middle of a word."""
    turns: list[Turn] = []
    for response in responses:
        for chunk in _response_turns(response) or ():
            if turns and turns[-1].is_only_words and chunk.is_only_words and not chunk.reasoning:
                turns[-1].parts = [turns[-1].text + chunk.text]
            else:
                turns.append(chunk)
    return turns


def _response_turns(payload: Fields) -> list[Turn] | None:
    """The first choice of a provider's response. Any others are alternatives to it, not later turns."""
    if payload.keys().isdisjoint(("choices", "candidates", "output", "generations")):
        return None
    choice = next(iter(objects(payload.get("choices"))), {})
    if isinstance(choice.get("message"), dict):
        message = {key: value for key, value in choice["message"].items() if value is not None}
        return turns_of({"role": "assistant"} | message)
    if "text" in choice and "finish_reason" in choice:
        return grouped("assistant", pieces_of(choice["text"]))
    candidate = next(iter(objects(payload.get("candidates"))), {})
    if "parts" in as_object(candidate.get("content")):
        # Google's SDK can run tools by itself, and then returns those turns too.
        earlier = turns_in(by_plain_key(payload).get("automaticfunctioncallinghistory"), "user") or []
        return earlier + grouped("assistant", pieces_of(candidate["content"]["parts"]))
    output = payload.get("output")
    if payload.get("object") == "response" and isinstance(output, list):
        return _list_turns(output, "assistant") or logged_turns(output, "assistant")
    if "role" in as_object(as_object(output).get("message")):
        return turns_of(payload["output"]["message"])
    if as_list(payload.get("generations")):
        return _langchain_turns(payload["generations"])
    return None


def _langchain_turns(generations: list[Any]) -> list[Turn] | None:
    """LangChain has a list of choices for each prompt of a batch."""
    turns: list[Turn] = []
    for choices in [each for each in generations if as_list(each)] or [generations]:
        answer = _generation_turns(as_object(choices[0]))
        if answer is None:
            return None
        turns += answer
    return turns


def _generation_turns(generation: Fields) -> list[Turn] | None:
    generation = as_object(generation.get("kwargs")) or generation
    turns = turns_of(generation)
    if turns is not None or "text" not in generation:
        return turns
    message = as_object(generation.get("message"))
    return turns_of({"role": "assistant", "content": generation["text"]} | message)


def _batch(request: Any, response: Fields) -> list[Exchange]:
    """LangChain's call with several prompts, as an exchange for each. Empty for any other call."""
    generations = as_list(response.get("generations"))
    if len(generations) < 2 or not all(map(as_list, generations)):
        return []
    request = literal(request)
    prompts = as_list(first(as_object(request), "messages", "prompts") or request)
    if len(prompts) != len(generations) or objects(prompts):
        return []
    pairs = zip(prompts, generations, strict=True)
    return [exchange(prompt, {"generations": [choices]}) for prompt, choices in pairs]


def _turns_in_object(fields: Fields, role: str) -> list[Turn] | None:
    history = []
    if "chathistory" in fields:
        history = turns_in(fields["chathistory"], "user") or []
    keys = _HOLDERS_OF_A_PROMPT if role == "user" else _HOLDERS_OF_A_REPLY
    turns = _turns_under(fields, keys, role)
    if turns is not None:
        return history + turns
    if role != "user":
        # A result may carry its request along, so the reply is looked for first.
        turns = _sdk_result_turns(fields) or _turns_under(fields, _INPUTS, role)
        if turns:
            return turns
    elif len(as_list(fields.get("prompts"))) == 1:
        return logged_turns(fields["prompts"][0], role)
    is_request = role == "user" and not fields.keys().isdisjoint(("model", "chathistory", *_INSTRUCTIONS))
    words = first(fields, *_LISTS, "input", "prompt", "message")
    if not words or not (is_request or fields.keys() & {*_LISTS}):
        return None
    pieces = pieces_of([words])
    if any(isinstance(piece, Unread) and not piece.is_redacted for piece in pieces):
        return None
    return history + grouped(role, pieces)


def _turns_under(fields: Fields, keys: tuple[str, ...], role: str) -> list[Turn] | None:
    """The turns under the first of these keys that holds messages."""
    for key in keys:
        if key in fields:
            turns = turns_in(fields[key], role)
            if turns is not None:
                return turns
    return None


def _sdk_result_turns(fields: Fields) -> list[Turn]:
    """An SDK's result, which is a message without a role. Vercel's has one for each of its steps."""
    turns: list[Turn] = []
    for step in objects(fields.get("steps")):
        # A step's `response` holds the messages of the steps before it too.
        so_far = turns_in(step.get("response"), "assistant")
        if so_far:
            turns += without_repeated_start(turns, so_far)
        else:
            turns += _sdk_result_turns(by_plain_key(step))
    has_end = not fields.keys().isdisjoint(("toolcalls", "functioncall", "finishreason", "stopreason"))
    if turns or not (has_end or any(map(is_part, as_list(fields.get("content"))))):
        return turns
    content = first(fields, "content", "text", "completion", "object")
    if not isinstance(content, list):
        content = as_string(content)
    message: Fields = {key: fields.get(key) for key in ("toolcalls", "functioncall", "reasoning")}
    turns = turns_of({"role": "assistant", "content": content} | message) or []
    if any(turn.role == "tool" for turn in turns):
        return turns
    results = [{"type": "tool-result"} | result for result in objects(fields.get("toolresults"))]
    return turns + grouped("tool", pieces_of(results))
