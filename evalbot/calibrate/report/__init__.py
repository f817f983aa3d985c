"""The calibration report: all judges side by side, and then each in depth."""

from evalbot.calibrate.report.judge import judge_blocks
from evalbot.calibrate.report.summary import summary_blocks
from evalbot.calibrate.result import Calibration
from evalbot.core.errors import listed
from evalbot.report.blocks import Block, Outline, Section


def outline(result: Calibration) -> Outline:
    footer = []
    if result.stopped:
        footer.append(result.stopped)
    if result.usage:
        footer.append(result.usage.in_words)
    if not result.parts:
        return Outline(_title(result), summary_blocks(result), _judge_sections(result), " ".join(footer))

    body: list[Block] = []
    for part in result.parts:
        body += [Section(_title(part), summary_blocks(part)), *_judge_sections(part)]
    return Outline(_title(result), body=body, footer=" ".join(footer))


def _judge_sections(result: Calibration) -> list[Block]:
    return [Section(f"`{judge.name}`", judge_blocks(judge, result)) for judge in result.judges]


def _title(result: Calibration) -> str:
    names = [*(judge.name for judge in result.judges), *result.unmeasured]
    if result.parts:
        return f"Calibration of {listed(names)}"
    reference = listed(result.reference)
    if result.reference_is_judge:
        reference = f"the judge {reference}"
    elif len(result.reference) > 1:
        reference = f"the lower median of {reference}"
    if len(names) == 1:
        return f"Calibration of {listed(names)} against {reference}"
    return f"Calibration against {reference}"
