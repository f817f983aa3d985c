"""Keeps users' and models' text as text, wherever it is shown."""

import re
import textwrap
from collections.abc import Callable

# Terminal escapes, characters that XML forbids, and the marks that reorder what a reviewer reads.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_RUNNER_COMMAND = re.compile(r"^(\s*):(?=:)", re.MULTILINE)
_BACKTICKS = re.compile("`+")
_CODE_SPAN = re.compile("`([^`]+)`")
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$!]")
_LIST_MARK = re.compile(r"^(\d*)([-+.)])(?=[ -]|$)")
_AUTOLINK = re.compile(r"(@|#|:(?=\S)|\bwww(?=\.)|\bGH(?=-\d))", re.IGNORECASE)


def printable(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def clip(text: str, length: int) -> str:
    """The text, or its two ends if it is longer than `length`."""
    if len(text) <= length:
        return text
    return f"{text[: length // 2]} […] {text[-(length // 2) :]}"


def for_log(text: str) -> str:
    """Text that neither a terminal nor an Actions runner reads as a command."""
    return defused(printable(text))


def defused(text: str) -> str:
    """The text with a space in each `::` or `##[` that an Actions runner would obey."""
    return _RUNNER_COMMAND.sub(r"\1: ", text).replace("##[", "## [")


def wrapped(text: str) -> str:
    """The text in lines of up to 100 characters, since GitHub does not wrap a fenced block."""
    lines = printable(text).split("\n")
    return "\n".join(
        textwrap.fill(line, 100, subsequent_indent="  ", break_on_hyphens=False) for line in lines
    )


def code(text: str) -> str:
    """A Markdown code span. GitHub neither links nor notifies inside one."""
    flat = one_line(text) or " "
    ticks = _longer_backticks(flat, at_least=1)
    if "`" in flat:
        flat = f" {flat} "
    return f"{ticks}{flat}{ticks}"


def cell(markdown: str) -> str:
    """Markdown for a table cell, where a pipe splits the row even inside a code span."""
    return markdown.replace("|", "\\|")


def block(text: str, language: str = "text") -> str:
    """A fenced Markdown block that its content cannot close."""
    fence = _longer_backticks(text, at_least=3)
    return f"{fence}{language}\n{printable(text)}\n{fence}"


def prose(text: str) -> str:
    """One line of Markdown in which `code spans` are the only markup."""
    line = _marked_up(one_line(text).replace("``", "`\u200b`"), code)
    return _LIST_MARK.sub(lambda mark: f"{mark[1]}&#{ord(mark[2])};", line)


def html_prose(text: str) -> str:
    """As `prose`, for a place in Markdown where only HTML is read, such as a `<summary>`."""
    from html import escape  # It loads half a megabyte of entities, and only comments need it.

    return _marked_up(one_line(text), lambda name: f"<code>{escape(name)}</code>")


def _marked_up(line: str, as_code: Callable[[str], str]) -> str:
    """The line with `as_code` applied to each code span, and the rest escaped."""
    parts = _CODE_SPAN.split(line)
    parts[0::2] = map(_literal, parts[0::2])
    parts[1::2] = map(as_code, parts[1::2])
    return "".join(parts)


def _literal(text: str) -> str:
    """Markdown that shows this text, and neither links nor notifies."""
    return _MARKUP.sub(lambda mark: f"&#{ord(mark[0])};", _AUTOLINK.sub("\\1\u200b", text))


def _longer_backticks(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in _BACKTICKS.findall(text))])
