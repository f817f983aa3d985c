"""The labelling page. The server and an exported file share all of it but the script that stores answers."""

from collections.abc import Sequence

from evalbot.core.vocabulary import SEVERITY_MEANINGS
from evalbot.report.html import asset, render_page, shared_asset

_LABELLING_SCRIPTS = (
    *("state.js", "panel.js", "trace.js", "tabs.js", "navigation.js"),
    *("saving.js", "labelling.js", "undo.js", "keys.js"),
)


def labelling_page(template: str, scripts: Sequence[str], *, connects: bool, **context: object) -> str:
    """The page as HTML.

    `scripts` must define `call`, through which the page reads traces and saves answers, and
    `nextStepElements`, which it shows at the end of a queue.
    """
    own_scripts = [asset(__package__, name) for name in (*_LABELLING_SCRIPTS, *scripts, "start.js")]
    return render_page(
        __package__,
        template,
        title="Review",
        styles=[shared_asset("conversation.css"), asset(__package__, "review.css")],
        scripts=[shared_asset("conversation.js"), *own_scripts],
        connects=connects,
        meanings=SEVERITY_MEANINGS,
        **context,
    )
