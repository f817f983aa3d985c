"""The calibration report's formats, by the name that `--format` takes."""

from collections.abc import Callable

from evalbot.calibration.result import Calibration
from evalbot.reports.calibration import markdown, text

RENDERERS: dict[str, Callable[[Calibration], str]] = {
    "text": text.render,
    "json": lambda result: result.model_dump_json(indent=2),
    "markdown": markdown.render,
}
