"""Telling from token counts that a server left out part of a prompt without saying so, as Ollama does."""

import operator
from collections.abc import Awaitable, Callable, Sequence

from evalbot.core.verdicts import Failure
from evalbot.llm.question import WITHOUT_IMAGES, Message

Messages = Sequence[Message]
Count = Callable[[Messages], Awaitable[int | Failure]]

CAUSE = "the trace is too long for the model, and the server truncated it"
EXAMPLES_DROPPED = "the prompt is too long for the model, and the server dropped worked examples"
IMAGES_IGNORED = f"the server ignored the images; {WITHOUT_IMAGES}"

# Tokenizers split at least this finely: a word with the sign before it and an ending such as 's, three
# digits, or a run of signs. In many scripts, a word's vowels are combining marks.
_PIECE = (
    r"[^\p{L}\p{M}\p{N}\s]?[\p{L}\p{M}]{1,16}(?:['\u2019]\p{L}{1,2}\b)?|\p{N}{1,3}|[^\p{L}\p{M}\p{N}\s]{1,64}"
)
_MARGIN = 0.9
_SMALLEST_WINDOW = 256
# An image that is ignored leaves a mark such as `[img-0]` in the prompt.
_TOKENS_A_PLACEHOLDER = 12
# Prose runs at 4 to 5 characters a token, so denser counts need no closer look.
_PLAUSIBLE_CHARACTERS_PER_TOKEN = 4.2


def fewest_tokens(messages: Messages) -> int:
    import regex

    return int(sum(regex.subn(_PIECE, "", message.text)[1] for message in messages) * _MARGIN)


def is_suspect(messages: Messages, tokens: int, is_ollama: bool) -> bool:
    """Whether the server's count of `tokens` needs a closer look."""
    is_sparse = sum(len(message.text) for message in messages) > tokens * _PLAUSIBLE_CHARACTERS_PER_TOKEN
    return tokens > 0 and (is_sparse or _fills_a_window(tokens) or is_ollama)


class Window:
    """What is known of how much one model reads."""

    def __init__(self, is_local: bool) -> None:
        # Hosted providers refuse a prompt that is too long, and a probe there costs money.
        self._is_local = is_local
        self._sees_images = False
        self._whole: list[tuple[int, ...]] = []

    async def check(self, messages: Messages, tokens: int, is_ollama: bool, count: Count) -> Failure | None:
        """`tokens` is the server's count for `messages`, and `count` asks for its count of others."""
        if is_ollama and (failure := await self._check_images(messages, tokens, count)):
            return failure
        has_examples = len(messages) > 2
        if tokens < _SMALLEST_WINDOW and not (has_examples and tokens >= fewest_tokens(messages[-1:])):
            return None  # No window is this small, so the server does not really count.
        if tokens < (fewest := fewest_tokens(messages)) and fewest > _SMALLEST_WINDOW:
            cause = CAUSE if tokens < fewest_tokens([messages[0], messages[-1]]) else EXAMPLES_DROPPED
            return Failure(cause, f"It read {tokens:,} tokens of at least {fewest:,}.")
        size = (sum(m.size for m in messages), fewest, sum(len(m.images) for m in messages))
        # A prompt needs no probe if it fits any window, or if a larger one was read whole.
        is_small = size[0] <= 4 * _SMALLEST_WINDOW and not size[2]
        is_cleared = is_small or any(all(map(operator.le, size, whole)) for whole in self._whole)
        in_doubt = not is_cleared and (is_ollama or (has_examples and self._is_local))
        if _fills_a_window(tokens) or (in_doubt and not has_examples):
            if isinstance(other := await count([*messages[:-1], _longer(messages[-1])]), Failure):
                return other
            if other <= tokens:
                return Failure(CAUSE, f"It reads no more than {tokens:,} tokens.")
        if in_doubt and has_examples:
            # The oldest message goes first. If it was read, the count falls without its text.
            if isinstance(other := await count([messages[0], Message("user", "."), *messages[2:]]), Failure):
                return other
            if other >= tokens:
                return Failure(EXAMPLES_DROPPED, f"It read {tokens:,} tokens, without the first example.")
        if in_doubt:
            self._whole.append(size)
        return None

    async def _check_images(self, messages: Messages, tokens: int, count: Count) -> Failure | None:
        """Ollama takes an image for a model that has no sight, and answers from the text alone."""
        images = sum(len(message.images) for message in messages)
        if self._sees_images or not images:
            return None
        if isinstance(without := await count([message._replace(images=()) for message in messages]), Failure):
            return without
        self._sees_images = tokens - without > images * _TOKENS_A_PLACEHOLDER
        return None if self._sees_images else Failure(IMAGES_IGNORED)


def _longer(message: Message) -> Message:
    """The same with a few more words, at the end that a server would lose."""
    if not message.images:
        return message._replace(text=f"{message.text}\n\nThe material ends here.")
    # Ollama makes a message of each part, and drops the first ones.
    start = "The material starts here.\n\n"
    images = tuple((position + len(start), url) for position, url in message.images)
    return Message(message.role, start + message.text, images)


def _fills_a_window(tokens: int) -> bool:
    """Windows are mostly powers of two. A prompt that was cut only a little gives no other sign."""
    return tokens >= _SMALLEST_WINDOW and 1 in (tokens.bit_count(), (tokens + 1).bit_count())
