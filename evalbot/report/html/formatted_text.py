"""Parses the Markdown in a message, so that a page shows it as the product's user saw it.

The result is a tree of tags and text, never HTML. Links, images and HTML stay as they were typed.
"""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

# Text, or a list of a tag, its attributes and then its children.
Node = str | list[Any]

# Most text has no markup, and this is far quicker than the parser at telling.
_MARKUP = re.compile(r"\*\*|`|~~|\*\w[^*\n]*\*|^[ \t]*(?:[-*+>]|#{1,6}|\d+\.) |^\|", re.MULTILINE)
_RULES = ("emphasis", "strikethrough", "backticks", "heading", "list", "blockquote", "fence", "table", "hr")
_LONGEST = 100_000
# The parser leaves out whatever lies deeper than its limit.
_DEEPEST = 20


@lru_cache(maxsize=64)
def formatted(text: str) -> str | dict[str, Any]:
    """The text with its tree, or just the text where it has no markup. Traces repeat their system prompt."""
    if len(text) > _LONGEST or text.lstrip().startswith(("{", '["', "[{")) or not _MARKUP.search(text):
        return text
    tokens = _parser().parse(text)
    if any(token.level >= _DEEPEST - 1 for token in tokens):
        return text
    return {"text": text, "markdown": _tree(tokens)}


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("zero", {"maxNesting": _DEEPEST}).enable(_RULES)


def _tree(tokens: "list[Token]") -> list[Node]:
    open_nodes: list[list[Any]] = [[]]
    for token in tokens:
        # The paragraphs of a tight list are hidden.
        if token.hidden:
            continue
        if token.nesting == 1:
            node = [token.tag, _attributes(token)]
            open_nodes[-1].append(node)
            open_nodes.append(node)
        elif token.nesting == -1:
            open_nodes.pop()
        else:
            open_nodes[-1] += _leaves(token)
    return open_nodes[0]


def _attributes(token: "Token") -> dict[str, str]:
    """An item keeps the number that it was typed with, since wrong numbering may be the failure."""
    if token.type == "list_item_open" and token.info:
        return {"value": token.info}
    return {}


def _leaves(token: "Token") -> list[Node]:
    if token.type == "inline":
        return _tree(token.children or [])
    if token.type == "text":
        return [token.content]
    if token.type == "fence":
        return [["pre", {}, token.content]]
    return [[token.tag, {}, token.content]]
