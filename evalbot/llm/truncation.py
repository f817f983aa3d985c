"""Telling from token counts that a server left out part of a prompt without saying so, as Ollama does."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from evalbot.core.verdicts import Failure
from evalbot.llm.question import TOO_LONG, WITHOUT_IMAGES, Message

# Asks the server how many tokens it reads of other messages.
CountTokens = Callable[[Sequence[Message]], Awaitable[int | Failure]]

_TRUNCATED = f"{TOO_LONG} for the model, and the server truncated it"
_EXAMPLES_DROPPED = "the prompt is too long for the model, and the server dropped worked examples"
_IMAGES_IGNORED = f"the server ignored the images; {WITHOUT_IMAGES}"

# Tokenizers split at least this finely: a word with the sign before it and an ending such as 's, three
# digits, or a run of signs. In many scripts, a word's vowels are combining marks.
_PIECE = (
    r"[^\p{L}\p{M}\p{N}\s]?[\p{L}\p{M}]{1,16}(?:['\u2019]\p{L}{1,2}\b)?|\p{N}{1,3}|[^\p{L}\p{M}\p{N}\s]{1,64}"
)
_MARGIN = 0.9
_SMALLEST_WINDOW = 256
_BYTES_THAT_FIT_ANY_WINDOW = 4 * _SMALLEST_WINDOW
# An image that is ignored leaves a mark such as `[img-0]` in the prompt.
_TOKENS_A_PLACEHOLDER = 12
# Prose runs at 4 to 5 characters a token, so denser counts need no closer look.
_PLAUSIBLE_CHARACTERS_PER_TOKEN = 4.2
# It is one token in common tokenizers, and real text has more bytes to a token than this.
_FILLER = " a"
_TOKENS_AT_A_SEAM = 2


class CountedPrompt(NamedTuple):
    """A prompt, and how many tokens the server says that it read."""

    messages: Sequence[Message]
    tokens: int
    is_from_ollama: bool

    @property
    def is_suspect(self) -> bool:
        """Whether the count needs a closer look."""
        if not self.tokens:
            return False
        characters = sum(len(message.text) for message in self.messages)
        is_sparse = characters > self.tokens * _PLAUSIBLE_CHARACTERS_PER_TOKEN
        return is_sparse or self.fills_a_window or self.is_from_ollama

    @property
    def fills_a_window(self) -> bool:
        """Whether the count is at a power of two, as most windows are. A small cut gives no other sign."""
        is_at_power_of_two = self.tokens.bit_count() == 1 or (self.tokens + 1).bit_count() == 1
        return self.tokens >= _SMALLEST_WINDOW and is_at_power_of_two

    @property
    def has_examples(self) -> bool:
        return any(message.role == "assistant" for message in self.messages)

    @property
    def images(self) -> int:
        return sum(len(message.images) for message in self.messages)


class _Size(NamedTuple):
    """How large a prompt is, by measures that need no tokenizer."""

    bytes: int
    fewest_tokens: int
    images: int

    @classmethod
    def of(cls, messages: Sequence[Message]) -> "_Size":
        images = sum(len(message.images) for message in messages)
        return cls(sum(message.size for message in messages), _fewest_tokens(messages), images)

    def fits_in(self, other: "_Size") -> bool:
        return all(mine <= theirs for mine, theirs in zip(self, other, strict=True))


class ContextWindow:
    """What is known of how much one model reads."""

    def __init__(self, is_local: bool) -> None:
        # Hosted providers refuse a prompt that is too long, and a probe there costs money.
        self._is_local = is_local
        self._sees_images = False
        self._read_whole: list[_Size] = []
        self._last_read_whole: CountedPrompt | None = None
        self._may_pad = True

    async def check(self, prompt: CountedPrompt, count: CountTokens) -> Failure | None:
        """The failure, if the server left out part of the prompt."""
        if prompt.is_from_ollama:
            failure = await self._check_images(prompt, count)
            if failure:
                return failure
        if not _is_real_count(prompt):
            return None
        size = _Size.of(prompt.messages)
        if prompt.tokens < size.fewest_tokens and size.fewest_tokens > _SMALLEST_WINDOW:
            return _plainly_cut(prompt, size.fewest_tokens)
        if prompt.has_examples and self._is_in_doubt(prompt, size):
            await self._probe_for_room(prompt, size, count)
        is_in_doubt = self._is_in_doubt(prompt, size)
        failure = None
        if prompt.fills_a_window or (is_in_doubt and not prompt.has_examples):
            failure = await _probe_end(prompt, count)
        if failure is None and is_in_doubt and prompt.has_examples:
            failure = await _probe_first_example(prompt, count)
        if failure is None and is_in_doubt:
            self._read_whole.append(size)
            self._last_read_whole = prompt
        return failure

    async def _probe_for_room(self, prompt: CountedPrompt, size: _Size, count: CountTokens) -> None:
        """Pads a prompt that was read whole until it is well above this size, to see if it still is.

        Unlike a probe of the first example, this keeps the start that a local server has cached.
        """
        whole = self._last_read_whole
        if not self._may_pad or whole is None or whole.messages[:-1] != prompt.messages[:-1] or size.images:
            return
        # Room for a trace twice as long spares the later traces a probe.
        bytes_to_add = max(0, size.bytes - _Size.of(whole.messages).bytes) + prompt.messages[-1].size
        words = bytes_to_add // len(_FILLER)
        last = whole.messages[-1]
        padded = [*whole.messages[:-1], last._replace(text=last.text + _FILLER * words)]
        tokens = await count(padded)
        if isinstance(tokens, int) and abs(tokens - whole.tokens - words) <= _TOKENS_AT_A_SEAM:
            self._read_whole.append(_Size.of(padded))
        else:
            self._may_pad = False

    def _is_in_doubt(self, prompt: CountedPrompt, size: _Size) -> bool:
        """A prompt needs no probe if it fits any window, or if a larger one was read whole."""
        if size.bytes <= _BYTES_THAT_FIT_ANY_WINDOW and not size.images:
            return False
        if any(size.fits_in(whole) for whole in self._read_whole):
            return False
        return prompt.is_from_ollama or (prompt.has_examples and self._is_local)

    async def _check_images(self, prompt: CountedPrompt, count: CountTokens) -> Failure | None:
        """Ollama takes an image for a model that has no sight, and answers from the text alone."""
        if self._sees_images or not prompt.images:
            return None
        without_images = await count([message._replace(images=()) for message in prompt.messages])
        if isinstance(without_images, Failure):
            return without_images
        if prompt.tokens - without_images <= prompt.images * _TOKENS_A_PLACEHOLDER:
            return Failure(_IMAGES_IGNORED)
        self._sees_images = True
        return None


def _fewest_tokens(messages: Sequence[Message]) -> int:
    """A count that no tokenizer goes under."""
    import regex

    pieces = sum(len(regex.findall(_PIECE, message.text)) for message in messages)
    return int(pieces * _MARGIN)


def _is_real_count(prompt: CountedPrompt) -> bool:
    """A count below every window is made up, unless it fits a trace whose examples were all dropped."""
    if prompt.tokens >= _SMALLEST_WINDOW:
        return True
    return prompt.has_examples and prompt.tokens >= _fewest_tokens(prompt.messages[-1:])


def _plainly_cut(prompt: CountedPrompt, fewest: int) -> Failure:
    detail = f"It read {prompt.tokens:,} tokens of at least {fewest:,}."
    without_examples = [prompt.messages[0], prompt.messages[-1]]
    if prompt.tokens < _fewest_tokens(without_examples):
        return Failure(_TRUNCATED, detail)
    return Failure(_EXAMPLES_DROPPED, detail)


async def _probe_end(prompt: CountedPrompt, count: CountTokens) -> Failure | None:
    """If the trace was read to its end, a few more words raise the count."""
    longer = await count([*prompt.messages[:-1], _lengthened(prompt.messages[-1])])
    if isinstance(longer, Failure):
        return longer
    if longer <= prompt.tokens:
        return Failure(_TRUNCATED, f"It reads no more than {prompt.tokens:,} tokens.")
    return None


async def _probe_first_example(prompt: CountedPrompt, count: CountTokens) -> Failure | None:
    """A server drops the oldest message first. If that one was read, the count falls without its text."""
    shorter = await count([prompt.messages[0], Message("user", "."), *prompt.messages[2:]])
    if isinstance(shorter, Failure):
        return shorter
    if shorter >= prompt.tokens:
        return Failure(_EXAMPLES_DROPPED, f"It read {prompt.tokens:,} tokens, without the first example.")
    return None


def _lengthened(message: Message) -> Message:
    """The same with a few more words, at the end that a server would lose."""
    if not message.images:
        return message._replace(text=f"{message.text}\n\nThe material ends here.")
    # Ollama makes a message of each part, and drops the first ones.
    start = "The material starts here.\n\n"
    images = tuple((position + len(start), url) for position, url in message.images)
    return Message(message.role, start + message.text, images)
