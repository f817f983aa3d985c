"""What the gate's report holds, in reading order."""

from collections.abc import Iterator

from evalbot.core.errors import listed
from evalbot.core.vocabulary import SEVERITIES, SEVERITY_MEANINGS
from evalbot.gate.report.advice import accept_comment, next_steps
from evalbot.gate.report.headline import headline, obstacles, worst_first
from evalbot.gate.report.items import Reader
from evalbot.gate.report.judge import judge_section
from evalbot.gate.report.trial import trial_in_words
from evalbot.gate.report.unlabelled import unlabelled_sections, unlabelled_summary
from evalbot.gate.result.gate import GateResult, overall_severity
from evalbot.report.blocks import Block, Bullets, Code, Notice, Outline, Section, Table, Toned
from evalbot.report.destination import Destination

# Past this many, even a judge that blocks takes one line.
_MOST_UNFOLDED = 10


def outline(result: GateResult, destination: Destination, *, is_comment: bool = False) -> Outline:
    """The report's blocks. A comment that passes is its title, with all the rest folded under that."""
    reader = Reader(result, destination)
    is_calm = is_comment and result.status == "pass"
    lines = [*obstacles(result), *(result.not_counted or [])]
    notice = Notice(lines, result.status, next_steps(result, reader))
    command = accept_comment(result, reader)
    judges = []
    for index, judge in enumerate(worst_first(result)):
        fold = is_calm or index >= _MOST_UNFOLDED
        judges.append(judge_section(judge, result.status_of(judge.name), destination, fold))
    return Outline(
        title=headline(result),
        summary=[
            notice,
            Code(command),
            Notice(result.usage.notes or []),
            _severities(result),
            *_where(result),
            *unlabelled_summary(reader),
        ],
        body=[
            *_goalposts(result, fold=is_calm),
            *_product_sections(result, reader),
            *judges,
            *unlabelled_sections(reader, fold=is_comment or result.status != "pass"),
        ],
        footer=" ".join(_small_print(result)),
        status=result.status,
        run_url=destination.run_url,
    )


def _where(result: GateResult) -> Iterator[Block]:
    if result.traces:
        from evalbot.gate.report.where import where_it_went_wrong

        yield from where_it_went_wrong(result)


def _product_sections(result: GateResult, reader: Reader) -> Iterator[Block]:
    """Their wording loads only for a run that judged the product."""
    if result.traces:
        from evalbot.gate.report.against_base import against_base_section
        from evalbot.gate.report.product import product_section

        yield from against_base_section(result)
        yield from product_section(result, reader)


def _severities(result: GateResult) -> Table:
    """The failures and mistakes behind a run that does not pass, by severity. Only those that occur."""
    columns = {}
    if result.status != "pass":
        if result.traces:
            columns["product failures"] = result.traces.severity
        # A judge that passes keeps its mistakes in its own section.
        in_the_way = [judge for judge in result.judges if result.findings_on(judge.name)]
        columns["judges' mistakes"] = overall_severity(in_the_way)
    columns = {name: counts for name, counts in columns.items() if any(counts.values())}
    rows: list[list[str | Toned]] = []
    for severity in SEVERITIES:
        figures = [counts[severity] for counts in columns.values()]
        if any(figures):
            rows.append(
                [Toned(severity, severity), SEVERITY_MEANINGS[severity], *(f"{n:,}" for n in figures)]
            )
    return Table(["severity", "meaning", *columns], rows, text_columns=2)


def _goalposts(result: GateResult, fold: bool) -> Iterator[Block]:
    goalposts = result.goalposts
    if goalposts is None or not goalposts.reasons:
        return
    changes = [Bullets(goalposts.reasons)]
    if goalposts.accepted_by:
        yield Section("Goalposts moved", changes, note=f"accepted by `{goalposts.accepted_by}`", folded=fold)
    else:
        yield Section("Goalposts moved", changes, "blocked", "awaiting acceptance")


def _small_print(result: GateResult) -> Iterator[str]:
    yield f"`{result.config}`."
    if result.trial and (result.traces or result.status != "pass"):
        yield trial_in_words(result.trial)
    elif result.status != "pass" and not result.traces:
        yield "The product's own outputs were not judged."
    if result.base and result.base.first_run:
        yield "The base has no config, so this is a first run."
    if result.trial and result.trial.usage and result.trial.usage.calls:
        yield f"The `trial` job: {result.trial.usage.in_words} This job:"
    yield result.usage.in_words
    if result.records_written:
        yield f"Updated {listed(result.records_written)}. Commit the record."
