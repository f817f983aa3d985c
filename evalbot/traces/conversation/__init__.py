"""The one reading of a conversation, whichever shape its messages have.

`parts` reads what is inside a message, `messages` reads one message, and `payloads` finds the messages in a
request, a response or a field. `model` holds what they give.
"""

from evalbot.traces.conversation.media import replace_media
from evalbot.traces.conversation.model import Media, ToolCall, Turn, Unread
from evalbot.traces.conversation.payloads import as_turns

__all__ = ["Media", "ToolCall", "Turn", "Unread", "as_turns", "replace_media"]
