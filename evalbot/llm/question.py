"""What is put to a model and what comes back, in no provider's format."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from evalbot.config.values import Scale
from evalbot.core.verdicts import Failure, TokenCount

WITHOUT_IMAGES = "use a model that sees images, or set `leave_out: [image]` to judge without them"
# Every cause that a shorter trace would remove starts with these words.
TOO_LONG = "the trace is too long"
# For estimates.
BYTES_A_TOKEN = 4

# What evalbot adds to a request of its own accord. An endpoint that refuses one is asked without it.
Extra = Literal["logprobs", "cache marks"]


class Message(NamedTuple):
    """One message of a prompt."""

    role: Literal["system", "user", "assistant"]
    text: str
    images: tuple[tuple[int, str], ...] = ()
    """Each image's place in the text, and its `data:` URI or address."""

    @property
    def size(self) -> int:
        """The text's bytes, which follow its tokens more closely than its characters do."""
        return len(self.text.encode(errors="replace"))


class ReplyFormat(NamedTuple):
    """The JSON that a reply should be, and how strictly the endpoint is asked for it."""

    kind: str
    """A judge's `response_format`."""
    name: str
    schema: dict[str, Any]


class ModelChoice(NamedTuple):
    """A judge's `model` and `endpoint`."""

    model: str
    endpoint: str | None


class Question(NamedTuple):
    """One request to a model, with what is needed to read its reply."""

    key: str
    """Equal for the same vote on the same request, so that a stored answer can stand in."""
    endpoint: str | None
    model: str
    messages: Sequence[Message]
    reply_format: ReplyFormat
    params: Mapping[str, Any] = {}
    scale: Scale | None = None
    wants_confidence: bool = False
    free_text: bool = False
    """No verdict is wanted: the whole reply comes back as the answer's `reasoning`."""
    fewest_calls: int = 1
    """The calls that its verdict still needs at least, this one included."""
    prefix: tuple[Message, ...] = ()
    """The start of `messages` that is the same for every trace. Its last may be only a message's start."""
    is_repeated: bool = False
    """Whether the same messages are sent several times, for several votes."""

    @property
    def choices(self) -> Sequence[str | int]:
        return self.scale.grades if self.scale else ("pass", "fail")


class Answer(NamedTuple):
    """What a model replied. The cache stores it as a list, so a new field goes at the end, with a default."""

    choice: str | int
    """`pass`, `fail` or a grade."""
    reasoning: str
    model: str
    confidence: float | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    @property
    def tokens(self) -> TokenCount:
        return TokenCount(
            self.prompt_tokens, self.completion_tokens, self.cache_read_tokens, self.cache_write_tokens
        )


class NotAsked(Exception):
    """The run has stopped, so this question was never put."""


class Ask(NamedTuple):
    """A judge's way to the model, for one trace."""

    answer: Callable[[Question], Awaitable[Answer | Failure]]
    note_stage: Callable[[str, Failure | None], None]
    """Told of each use of a cascade's early stage, whose failure the verdict would not show."""
    single: bool = False
    """One answer is wanted, whatever the judge's `repeats` says."""
