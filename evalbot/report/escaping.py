"""Keeps users' and models' text as text, wherever it is shown."""

import re
import textwrap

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
    """Keeps both ends."""
    if len(text) <= length:
        return text
    return f"{text[: length // 2]} […] {text[-(length // 2) :]}"


def for_log(text: str) -> str:
    """Text that neither a terminal nor an Actions runner reads as a command."""
    return defused(printable(text))


def defused(text: str) -> str:
    return _RUNNER_COMMAND.sub(r"\1: ", text).replace("##[", "## [")


def wrapped(text: str) -> str:
    """GitHub does not wrap a fenced block, and nobody scrolls sideways."""
    lines = printable(text).split("\n")
    return "\n".join(
        textwrap.fill(line, 100, subsequent_indent="  ", break_on_hyphens=False) for line in lines
    )


def code(text: str) -> str:
    """A Markdown code span. GitHub neither links nor notifies inside one."""
    flat = one_line(text) or " "
    ticks = _longer_backticks(flat, at_least=1)
    return f"{ticks} {flat} {ticks}" if "`" in flat else f"{ticks}{flat}{ticks}"


def cell(markdown: str) -> str:
    """Markdown for a table cell, where a pipe splits the row even inside a code span."""
    return markdown.replace("|", "\\|")


def block(text: str, language: str = "text") -> str:
    """A fenced Markdown block that its content cannot close."""
    fence = _longer_backticks(text, at_least=3)
    return f"{fence}{language}\n{printable(text)}\n{fence}"


def prose(text: str) -> str:
    """One line of Markdown in which `code spans` are the only markup."""
    parts = _CODE_SPAN.split(one_line(text).replace("``", "`\u200b`"))
    line = "".join(code(part) if index % 2 else _literal(part) for index, part in enumerate(parts))
    return _LIST_MARK.sub(lambda mark: f"{mark[1]}&#{ord(mark[2])};", line)


def html_prose(text: str) -> str:
    """As `prose`, for a place in Markdown where only HTML is read, such as a `<summary>`."""
    from html import escape  # It loads half a megabyte of entities, and only comments need it.

    parts = enumerate(_CODE_SPAN.split(one_line(text)))
    return "".join(f"<code>{escape(part)}</code>" if index % 2 else _literal(part) for index, part in parts)


def _literal(text: str) -> str:
    return _MARKUP.sub(lambda mark: f"&#{ord(mark[0])};", _AUTOLINK.sub("\\1\u200b", text))


def _longer_backticks(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in _BACKTICKS.findall(text))])
