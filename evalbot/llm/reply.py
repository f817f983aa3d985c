"""From a model's text to its verdict. Anything short of exactly one verdict of its own is a failure."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from evalbot.core.verdicts import Failure
from evalbot.llm.question import Question

_THINKING_STARTS = re.compile(r"\s*<(think|thinking|reasoning|thought)>")
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_REASONING_KEYS = ("reasoning", "reason", "rationale", "explanation")
_OTHER_VERDICT = {"pass": r"\bfail(s|ed)?\b", "fail": r"\bpass(es|ed)?\b"}
_MOST_BRACES = 100


def read_reply(content: str, question: Question) -> tuple[str | int, str] | Failure:
    """The verdict or grade, and the reasoning."""
    text = _unfenced(content)
    if not any(end - start == len(text) for _, start, end in islice(objects_in(text), 1)):
        text = _unfenced(_after_thinking(content, question))
    if not text:
        return Failure("the reply was empty", content or None)
    if question.free_text:
        return "", text
    key = "grade" if question.scale else "verdict"
    if (reply := _own_object(content, text, key, question)) is None:
        return Failure("the reply is not one JSON object", content)
    choice = reply.get(key)
    if question.scale:
        if type(choice) is not int or choice not in question.scale.grades:
            return Failure(f"the reply has no grade on the scale {question.scale}", content)
    elif (choice := str(choice).strip().lower()) not in question.choices:
        return Failure("the reply has no verdict of `pass` or `fail`", content)
    reasoning = next((reply[key] for key in _REASONING_KEYS if isinstance(reply.get(key), str)), None)
    return Failure("the reply has no reasoning", content) if reasoning is None else (choice, reasoning)


def _is_as_asked(content: str, reply: dict[str, Any]) -> bool:
    """Such a reply is the judge's own even if the prompt holds it, as a rubric's sample answer may."""
    is_alone = _unfenced(content).startswith("{") or _THINKING_STARTS.match(content)
    return bool(is_alone) and reply.keys().isdisjoint(_REASONING_KEYS[1:])


def _after_thinking(content: str, question: Question) -> str:
    if opened := _THINKING_STARTS.match(content):
        return content.partition(f"</{opened[1]}>")[2]
    # Some chat templates open the tag in the prompt. Where the trace has the tag, it may be a quotation.
    if any("</think>" in message.text for message in question.messages):
        return content
    return content.split("</think>", 1)[-1]


def _own_object(content: str, text: str, key: str, question: Question) -> dict[str, Any] | None:
    """The object with the text's only verdict, unless it quotes the trace or the rest takes it back."""
    outer_end = 0
    for reply, start, end in objects_in(text):
        is_whole = end - start == len(text)
        if is_whole and _is_as_asked(content, reply):
            return reply
        if is_whole or (key in reply and start >= outer_end):
            choice = str(reply.get(key)).strip().lower()
            is_disputed = _is_disputed(key, choice, text[:start], text[end:], question)
            return None if is_disputed or _is_quotation(reply, text[start:end], question) else reply
        outer_end = max(outer_end, end)
    return None


def _is_disputed(key: str, choice: str, before: str, after: str, question: Question) -> bool:
    """Whether the prose around a verdict holds a second one, or takes it back."""
    prose = f"{before}\n{after}".lower()
    stated = re.findall(rf"\b{key}(?:\W+is)?\W+(pass|fail|\d+)", prose)
    if re.search(rf"""\b{key}\\?["']\s*:""", prose) or any(each != choice for each in stated):
        return True
    # Reasoning may weigh the other verdict first. But where the trace has this one, it may be reworded here.
    is_in_trace = _letters(key + choice) in _shown(question)
    other = _OTHER_VERDICT.get(choice)
    return bool(other and re.search(other, prose if is_in_trace else after.lower()))


def _shown(question: Question) -> str:
    return _letters("".join(message.text for message in question.messages if message.role == "user"))


def _is_quotation(reply: dict[str, Any], written: str, question: Question) -> bool:
    """A quotation may differ from its source in spacing, escapes, case and the order of its keys."""
    shown = _shown(question)
    pairs = (_letters(f"{key}{value}") for key, value in reply.items())
    return _letters(written) in shown or all(pair in shown for pair in pairs)


def objects_in(text: str) -> Iterator[tuple[dict[str, Any], int, int]]:
    """Every JSON object in it, at any depth, with its start and its end. Keys are in lower case."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_unique_keys)
    for brace in islice(re.finditer("{", text), _MOST_BRACES):
        with suppress(ValueError, RecursionError):
            found, end = decoder.raw_decode(text, brace.start())
            yield found, brace.start(), end


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := {key.lower(): value for key, value in pairs}) != len(pairs):
        raise ValueError("a key appears twice")
    return found


def _unfenced(text: str) -> str:
    fenced = _FENCED.fullmatch(text.strip())
    return (fenced[1] if fenced else text).strip()


def _letters(text: str) -> str:
    return re.sub(r"\\+[nrt]|[\W_]", "", text).casefold()
