"""Where a prompt is marked, so that the provider bills its fixed start at the lower rate for cached text."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from evalbot.llm.endpoints import Endpoint
from evalbot.llm.question import Message, Question

# Providers cache no prefix under 1,024 tokens or so, and a token is seldom shorter than two bytes.
_FEWEST_BYTES = 2048
_GPT_VERSION = re.compile(r"(?<![a-z])gpt-(\d)(?:\.(\d+))?(?!\d)")
_FIRST_GPT_WITH_MARKS = (5, 6)


class Part(NamedTuple):
    """A piece of a message: either text or an image."""

    text: str = ""
    image_url: str = ""
    ends_prefix: bool = False


def takes_marks(endpoint: Endpoint, model: str) -> bool:
    """Whether the model is known to take cache marks. Older ones refuse them, and cache without them."""
    if endpoint.speaks_messages:
        return True
    version = _GPT_VERSION.search(model)
    if version is None:
        return False
    return (int(version[1]), int(version[2] or 0)) >= _FIRST_GPT_WITH_MARKS


def cached_prefix(question: Question) -> Sequence[Message]:
    """The part of the prompt to mark. It is empty if that would be too short to be cached."""
    prefix = question.prefix
    # OpenAI may refuse a mark on an assistant's message, so the last example's answer stays outside.
    if prefix and prefix[-1].role == "assistant":
        prefix = prefix[:-1]
    has_images = any(message.images for message in prefix)
    if has_images or sum(message.size for message in prefix) >= _FEWEST_BYTES:
        return prefix
    return ()


def split_messages(messages: Sequence[Message], prefix: Sequence[Message]) -> list[list[Part]]:
    """Each message's parts, with a break and a mark where the prefix ends."""
    split = []
    for number, message in enumerate(messages, 1):
        if number == len(prefix):
            split.append(_marked_parts(message, prefix[-1]))
        else:
            split.append(_parts(message))
    return split


def _marked_parts(message: Message, fixed: Message) -> list[Part]:
    length = len(fixed.text)
    later_images = tuple((position - length, url) for position, url in message.images[len(fixed.images) :])
    rest = Message(message.role, message.text[length:], later_images)
    parts = _parts(fixed)
    if parts:
        parts[-1] = parts[-1]._replace(ends_prefix=True)
    return parts + _parts(rest)


def _parts(message: Message) -> list[Part]:
    parts = []
    start = 0
    for position, url in message.images:
        parts.append(Part(text=message.text[start:position]))
        parts.append(Part(image_url=url))
        start = position
    parts.append(Part(text=message.text[start:]))
    # Some providers refuse a blank part.
    return [part for part in parts if part.image_url or part.text.strip()]
