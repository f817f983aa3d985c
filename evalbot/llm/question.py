"""What is put to a model and what comes back, in no provider's format."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from evalbot.config.values import Scale
from evalbot.core.verdicts import Failure

WITHOUT_IMAGES = "use a model that sees images, or set `leave_out: [image]` to judge without them"


class Message(NamedTuple):
    role: Literal["system", "user", "assistant"]
    text: str
    images: tuple[tuple[int, str], ...] = ()
    """Each image's place in the text, and its `data:` URI or address."""

    @property
    def size(self) -> int:
        """The text's bytes, which follow its tokens more closely than its characters do."""
        return len(self.text.encode(errors="replace"))


class ReplyFormat(NamedTuple):
    kind: str
    """A judge's `response_format`."""
    name: str
    schema: dict[str, Any]


class Question(NamedTuple):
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

    @property
    def choices(self) -> Sequence[str | int]:
        return self.scale.grades if self.scale else ("pass", "fail")


class Answer(NamedTuple):
    choice: str | int
    """`pass`, `fail` or a grade."""
    reasoning: str
    model: str
    confidence: float | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0


class NotAsked(Exception):
    """The run has stopped, so this question was never put."""


class Ask(NamedTuple):
    """A judge's way to the model, for one trace."""

    answer: Callable[[Question], Awaitable[Answer | Failure]]
    note_stage: Callable[[str, Failure | None], None]
    """Told of each use of a cascade's early stage, whose failure the verdict would not show."""
    single: bool = False
    """One answer is wanted, whatever the judge's `repeats` says."""
