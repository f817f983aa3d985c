"""Packs the items of a report's lists as JSON, which `static/explorer.js` unpacks.

Many judges list the same traces, so each value is stored once on the page, and referred to by its index.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from evalbot.report.blocks import Conversation, Explorer, Item
from evalbot.report.html.conversation import BlockTable, MessageBlock, message_blocks, with_markdown
from evalbot.report.html.marks import Mark, marks_of


class _PackedConversation(NamedTuple):
    title: str
    blocks: tuple[int, ...]
    marks: tuple[Mark, ...]
    caption: str
    where: str


@dataclass(frozen=True)
class _LaidOut:
    """The blocks of a trace, by their indexes."""

    content: Mapping[str, object]
    """Kept so that no other object takes its `id()`."""
    indexes: tuple[int, ...]


class ItemPacker:
    """Packs all the lists of one page."""

    def __init__(self) -> None:
        self._values: dict[Hashable, int] = {}
        self._blocks = BlockTable()
        self._laid_out: dict[int, _LaidOut] = {}
        self._formatted: set[int] = set()

    def pack(self, explorer: Explorer) -> list[list[int]]:
        """Each item as the indexes of its values."""
        packed = [self._pack_item(item) for item in explorer.items]
        # Parsing Markdown is too slow for `page_items`, which may be every golden trace.
        for item in explorer.items:
            for conversation in item.conversations:
                self._formatted.update(self._block_indexes(conversation.content))
        return packed + [self._pack_item(item) for item in explorer.page_items()]

    def shared_values(self) -> dict[str, list[Any]]:
        """What the indexes of all the packed items refer to."""
        blocks = list(self._blocks.blocks)
        for index in self._formatted:
            blocks[index] = with_markdown(blocks[index])
        return {"values": list(self._values), "blocks": blocks}

    def _pack_item(self, item: Item) -> list[int]:
        conversations = [conversation for conversation in item.conversations if conversation.content]
        replaced = {name for each in conversations for name in (each.title, *each.content)}
        remarks = tuple(remark.replace("`", "") for remark in item.remarks)
        values: list[Hashable] = [
            (item.id, item.place, _absolute_url(item)),
            (tuple(item.keys), tuple(item.badges), remarks),
            tuple(map(self._pack_conversation, conversations)),
        ]
        values += [(name, text) for name, text in item.texts if text and name not in replaced]
        return [self._values.setdefault(value, len(self._values)) for value in values]

    def _pack_conversation(self, conversation: Conversation) -> _PackedConversation:
        marks = []
        if conversation.locations:
            marks = marks_of(conversation.locations, _blocks_of(conversation.content))
        blocks = self._block_indexes(conversation.content)
        return _PackedConversation(
            conversation.title, blocks, tuple(marks), conversation.caption, conversation.where
        )

    def _block_indexes(self, content: Mapping[str, object]) -> tuple[int, ...]:
        if id(content) not in self._laid_out:
            indexes = tuple(map(self._blocks.index, _blocks_of(content)))
            self._laid_out[id(content)] = _LaidOut(content, indexes)
        return self._laid_out[id(content)].indexes


def _blocks_of(content: Mapping[str, object]) -> list[MessageBlock]:
    return message_blocks(content, folds_prompt=lambda prompt: True)


def _absolute_url(item: Item) -> str | None:
    """A path from the repository's root would lead nowhere from a saved page."""
    if item.url and item.url.startswith("http"):
        return item.url
    return None
