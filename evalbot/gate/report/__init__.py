"""The gate's result, for a reader."""

from evalbot.gate.result.gate import GateResult
from evalbot.report import COMMENT_CHARACTERS, as_shown, draw, draw_json
from evalbot.report.destination import Destination


def render_gate(
    result: GateResult,
    destination: Destination,
    report_format: str,
    *,
    colour: bool = False,
    limit: int = COMMENT_CHARACTERS,
) -> str:
    """The report in this format, without the text that `quote` keeps from where it may be read."""
    shown = as_shown(result, report_format, result.quote)
    return draw_gate(shown, destination, report_format, colour=colour, limit=limit)


def draw_gate(
    shown: GateResult,
    destination: Destination,
    report_format: str,
    *,
    colour: bool = False,
    limit: int = COMMENT_CHARACTERS,
) -> str:
    """The report of a result that has been through `as_shown`. Each format's code loads on use."""
    if report_format == "json":
        return draw_json(shown)
    if report_format == "junit":
        from evalbot.gate.report.junit import render_junit

        return render_junit(shown)
    from evalbot.gate.report.outline import outline

    outlined = outline(shown, destination, is_comment=report_format == "markdown")
    return draw(outlined, report_format, colour=colour, limit=limit)
