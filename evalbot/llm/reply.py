"""From a model's text to its verdict. Anything short of exactly one verdict of its own is a failure."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from evalbot.core.verdicts import Failure
from evalbot.llm.question import Question

_THINKING_STARTS = re.compile(r"\s*<(think|thinking|reasoning|thought)>")
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_BACKSLASH = re.compile(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\')
_OTHER_REASONING_KEYS = ("reason", "rationale", "explanation")
_OTHER_VERDICT = {"pass": r"\bfail(s|ed)?\b", "fail": r"\bpass(es|ed)?\b"}
_MOST_BRACES = 100


class Reply(NamedTuple):
    """What a model's text says."""

    choice: str | int
    """`pass`, `fail` or a grade. It is empty for free text."""
    reasoning: str


class JsonObject(NamedTuple):
    """An object and its place in a text. Its keys are in lower case."""

    fields: dict[str, Any]
    start: int
    end: int

    def is_all_of(self, text: str) -> bool:
        return self.end - self.start == len(text)


def read_reply(content: str, question: Question) -> Reply | Failure:
    """The verdict or grade in a model's text, with its reasoning."""
    text = _without_thinking(_escape_stray_backslashes(content), question)
    if not text:
        return Failure("the reply was empty", content or None)
    if question.free_text:
        return Reply("", text)
    key = "grade" if question.scale else "verdict"
    fields = _own_object(content, text, key, question)
    if fields is None:
        return Failure("the reply is not one JSON object", content)
    choice = fields.get(key)
    if question.scale:
        if type(choice) is not int or choice not in question.scale.grades:
            return Failure(f"the reply has no grade on the scale {question.scale}", content)
    else:
        choice = _normalized(choice)
        if choice not in question.choices:
            return Failure("the reply has no verdict of `pass` or `fail`", content)
    for reasoning_key in ("reasoning", *_OTHER_REASONING_KEYS):
        if isinstance(fields.get(reasoning_key), str):
            return Reply(choice, fields[reasoning_key])
    return Failure("the reply has no reasoning", content)


def objects_in(text: str) -> Iterator[JsonObject]:
    """Every JSON object in the text, at any depth."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_unique_keys)
    for brace in islice(re.finditer("{", text), _MOST_BRACES):
        with suppress(ValueError, RecursionError):
            fields, end = decoder.raw_decode(text, brace.start())
            yield JsonObject(fields, brace.start(), end)


def _escape_stray_backslashes(content: str) -> str:
    r"""Keeps as text a backslash that starts no JSON escape. Models write `\$5` and `\(x\)` by habit."""
    return _BACKSLASH.sub(lambda found: found[1] or r"\\", content)


def _without_thinking(content: str, question: Question) -> str:
    """The reply proper, without a fence around it or thinking before it."""
    text = _unfenced(content)
    first = next(objects_in(text), None)
    if first and first.is_all_of(text):
        return text
    opened = _THINKING_STARTS.match(content)
    if opened:
        return _unfenced(content.partition(f"</{opened[1]}>")[2])
    # Some chat templates open the tag in the prompt. Where the trace has the tag, it may be a quotation.
    if any("</think>" in message.text for message in question.messages):
        return text
    return _unfenced(content.split("</think>", 1)[-1])


def _own_object(content: str, text: str, key: str, question: Question) -> dict[str, Any] | None:
    """The object with the text's only verdict, unless it quotes the trace or the rest takes it back."""
    found = _object_with_verdict(text, key)
    if found is None:
        return None
    if found.is_all_of(text) and _is_as_asked(content, found):
        return found.fields
    shown = _letters("".join(message.text for message in question.messages if message.role == "user"))
    if _is_disputed(found, text, key, shown) or _is_quotation(found, text, shown):
        return None
    return found.fields


def _object_with_verdict(text: str, key: str) -> JsonObject | None:
    """The object that is the whole text, or else the first that has the key and lies inside no other."""
    outer_end = 0
    for found in objects_in(text):
        if found.is_all_of(text) or (key in found.fields and found.start >= outer_end):
            return found
        outer_end = max(outer_end, found.end)
    return None


def _is_as_asked(content: str, found: JsonObject) -> bool:
    """Whether the reply has the very shape that was asked for.

    Such a reply is the judge's own even if the prompt holds it, as a rubric's sample answer may.
    """
    is_alone = _unfenced(content).startswith("{") or _THINKING_STARTS.match(content) is not None
    return is_alone and found.fields.keys().isdisjoint(_OTHER_REASONING_KEYS)


def _is_disputed(found: JsonObject, text: str, key: str, shown: str) -> bool:
    """Whether the prose around a verdict holds a second one, or takes it back."""
    choice = _normalized(found.fields.get(key))
    before = text[: found.start].lower()
    after = text[found.end :].lower()
    prose = f"{before}\n{after}"
    if re.search(rf"""\b{key}\\*["']\s*:""", prose):
        return True
    stated = re.findall(rf"\b{key}(?:\W+is)?\W+(pass|fail|\d+)", prose)
    if any(each != choice for each in stated):
        return True
    if choice not in _OTHER_VERDICT:
        return False
    # Reasoning may weigh the other verdict first. But where the trace has this one, it may be reworded here.
    is_in_trace = _letters(key + choice) in shown
    searched = prose if is_in_trace else after
    return re.search(_OTHER_VERDICT[choice], searched) is not None


def _is_quotation(found: JsonObject, text: str, shown: str) -> bool:
    """Whether the prompt holds the object, apart from spacing, escapes, case and the order of its keys."""
    if _letters(text[found.start : found.end]) in shown:
        return True
    return all(_letters(f"{key}{value}") in shown for key, value in found.fields.items())


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = {key.lower(): value for key, value in pairs}
    if len(fields) != len(pairs):
        raise ValueError("a key appears twice")
    return fields


def _normalized(choice: object) -> str:
    return str(choice).strip().lower()


def _unfenced(text: str) -> str:
    text = text.strip()
    fenced = _FENCED.fullmatch(text)
    if fenced:
        return fenced[1].strip()
    return text


def _letters(text: str) -> str:
    return re.sub(r"\\+[nrt]|[\W_]", "", text).casefold()
