"""One model for every report: a command outlines its result in `blocks`, and `render` draws the outline."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from evalbot.core.disclosure import disclosed, in_ci, masked
from evalbot.core.vocabulary import Quote
from evalbot.redaction.masking import mask_value

if TYPE_CHECKING:
    from pydantic import BaseModel

    from evalbot.report.blocks import Outline

Reported = TypeVar("Reported", bound="BaseModel")

FORMATS = ("text", "json", "markdown", "html")
# Under both of GitHub's limits for a comment, with room for a marker.
COMMENT_CHARACTERS = 64_000


def is_shared(report_format: str) -> bool:
    """Whether others may read the report: Markdown is meant to be posted, and CI keeps its output."""
    return report_format == "markdown" or in_ci()


def as_shown(result: Reported, report_format: str, quote: Quote) -> Reported:
    """The result with secrets and personal data masked, and, if it is shared, only what `quote` allows."""
    if is_shared(report_format):
        result = disclosed(result, quote)
    return masked(result, mask_value)


def render(
    outline: Callable[[Reported], "Outline"],
    result: Reported,
    report_format: str,
    *,
    quote: Quote,
    colour: bool = False,
    limit: int = COMMENT_CHARACTERS,
) -> str:
    """The report of a result. `outline` sees only what may be shown."""
    shown = as_shown(result, report_format, quote)
    if report_format == "json":
        return draw_json(shown)
    return draw(outline(shown), report_format, colour=colour, limit=limit)


def draw_json(result: "BaseModel") -> str:
    """The result as JSON, with nothing withheld or masked."""
    # An Actions runner obeys `##[` anywhere in a log line. The escape reads back as the same text.
    return result.model_dump_json(indent=2).replace("##[", "##\\u005b")


def draw(
    outline: "Outline", report_format: str, *, colour: bool = False, limit: int = COMMENT_CHARACTERS
) -> str:
    """The outline in a format, with nothing withheld or masked. Each format's library loads on use."""
    if report_format == "markdown":
        from evalbot.report.markdown import draw_markdown

        return draw_markdown(outline, limit)
    if report_format == "html":
        from evalbot.report.html import draw_html

        return draw_html(outline)
    from evalbot.report.terminal import draw_terminal

    return draw_terminal(outline, colour)
