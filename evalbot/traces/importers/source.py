"""What reading a source gives: traces, and the places that gave none."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from evalbot.traces.conversation import Turn, Unread
from evalbot.traces.conversation.model import chat_messages
from evalbot.traces.fields import without
from evalbot.traces.importers.accounting import account_for, describe
from evalbot.traces.importers.source_texts import SourceText
from evalbot.traces.importers.times import NO_TIME, Time
from evalbot.traces.trace import Fields
from evalbot.traces.values import filled

PLAIN_ROWS = "rows"
MAPPED_ROWS = "mapped"
FORMATS = (
    *("openai-chat", "openai-responses", "anthropic", "gemini", "bedrock", "sharegpt", "messages", "events"),
    *("otel-genai", "openinference", "mlflow", "langfuse", "langsmith", "braintrust", "spans"),
    *("inspect", "promptfoo", "deepeval", "openai-evals", "atif", "tau-bench", MAPPED_ROWS, PLAIN_ROWS),
)


@dataclass(frozen=True, slots=True)
class Skipped:
    file: str
    line: int | None
    reason: str
    id: str = ""
    """Which trace, where one line or file holds many."""
    unrelated: bool = False
    """It was never a conversation, so none is missing: a README, or the span of a health check."""
    unread_rows: Sequence[Fields] = field(default=(), compare=False, repr=False)
    """Where it holds a conversation that could not be read, some of its rows, to suggest a `--map` from."""

    @property
    def place(self) -> str:
        place = self.file
        if self.line is not None:
            place += f":{self.line}"
        if self.id:
            place += f" ({self.id})"
        return place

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
    warnings: Sequence[str] = ()
    """What the conversion left out or may have misplaced."""
    start: Time = NO_TIME
    """When its first span began."""

    def skipped(self, reason: str, key: str = "", *, unrelated: bool = False) -> Skipped:
        return Skipped(self.file, self.line, reason, key, unrelated)

    def unreadable(self, reason: str, key: str = "", rows: Sequence[Fields] = ()) -> Skipped:
        """Skips a conversation that is there, but that evalbot cannot read in full. `rows` hold it."""
        return Skipped(self.file, self.line, reason, key, unread_rows=rows or [self.fields])

    def trace(
        self,
        format: str,
        key: str,
        turns: list[Turn],
        fields: Fields,
        source: Iterable[SourceText],
        row: Fields | None = None,
    ) -> "Found":
        """A conversation at this row's place, with `fields` beside it.

        It is checked against the `source`'s texts, and skipped if a reply or a result would be lost.
        """
        spoken = [turn for turn in turns if turn.role not in ("system", "tool")]
        if not any(turn.has_content for turn in spoken) and any(turn.is_redacted for turn in spoken):
            return self.skipped("its prompts and replies were redacted", key)
        account = account_for(source, turns, fields)
        if account.lost:
            return self.unreadable(f"{describe(account.lost[0])} cannot be read", key)
        if not turns and not fields.get("error"):
            if account.left_out:
                return self.unreadable(f"{describe(account.left_out[0])} cannot be read", key)
            return self.skipped("it holds no conversation", key)
        head = filled({"id": key, "messages": chat_messages(turns)})
        unread = [part for turn in turns for part in turn.unread]
        fields = head | without(fields, head)
        return SourceTrace(fields, self.file, self.line, format, row, unread, account.warnings, self.start)


Found = SourceTrace | Skipped
