"""What reading a source gives."""

from dataclasses import dataclass

from evalbot.traces.conversation import Turn, Unread
from evalbot.traces.conversation.model import chat_messages
from evalbot.traces.fields import without
from evalbot.traces.trace import Fields
from evalbot.traces.values import filled

PLAIN_ROWS = "rows"
FORMATS = (
    *("openai-chat", "openai-responses", "anthropic", "gemini", "bedrock", "sharegpt", "messages"),
    *("otel-genai", "openinference", "mlflow", "langfuse", "langsmith", "braintrust"),
    *("inspect", "promptfoo", "atif", "tau-bench", PLAIN_ROWS),
)


@dataclass(frozen=True, slots=True)
class Skipped:
    file: str
    line: int | None
    reason: str
    # Which trace, where one line or file holds many.
    id: str = ""
    # It was never a conversation, so none is missing: a README, or the span of a health check.
    unrelated: bool = False

    @property
    def place(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return f"{place} ({self.id})" if self.id else place

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}"


@dataclass(slots=True)
class SourceTrace:
    """A trace, or a row that may yet give some."""

    fields: Fields
    file: str
    line: int
    format: str = PLAIN_ROWS
    row: Fields | None = None
    """The row as it came. A file may hold it unconverted, under an id that was made from it."""
    unread: list[Unread] | None = None
    """What could not be read in `messages`. None if nothing has read them yet."""

    def skipped(self, reason: str, key: str = "", *, unrelated: bool = False) -> Skipped:
        return Skipped(self.file, self.line, reason, key, unrelated)

    def trace(
        self, format: str, key: str, turns: list[Turn], fields: Fields, row: Fields | None = None
    ) -> "Found":
        """A conversation at this row's place, with `fields` beside it. Placeholders alone are none."""
        if not turns and not fields.get("error"):
            return self.skipped("it holds no conversation", key)
        spoken = [turn for turn in turns if turn.role not in ("system", "tool")]
        if not any(turn.has_content for turn in spoken) and any(turn.is_redacted for turn in spoken):
            return self.skipped("its prompts and replies were redacted", key)
        head = filled({"id": key, "messages": chat_messages(turns)})
        unread = [part for turn in turns for part in turn.parts if isinstance(part, Unread)]
        return SourceTrace(head | without(fields, head), self.file, self.line, format, row, unread)


Found = SourceTrace | Skipped
