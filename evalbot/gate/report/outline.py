"""What the gate's report holds, in reading order, and what it advises when the result is not a pass."""

from collections.abc import Iterator

from evalbot.core.disclosure import may_quote
from evalbot.core.errors import listed
from evalbot.core.vocabulary import SEVERITIES, SEVERITY_MEANINGS
from evalbot.gate.report.headline import headline, in_the_way, is_skipped, obstacles, worst_first
from evalbot.gate.report.items import Reader
from evalbot.gate.report.judge import judge_section
from evalbot.gate.report.product import against_base_section, comparisons, product_section
from evalbot.gate.result import GateResult, Goalposts, MissingEvidence, overall_severity
from evalbot.gate.result.parts import over_limits
from evalbot.gate.result.product import AgainstBase
from evalbot.report.blocks import Block, Bullets, Code, Notice, Outline, Section, Table, Toned
from evalbot.report.destination import Destination

# Past this many, even a judge that blocks takes one line.
_MOST_UNFOLDED = 10


def outline(result: GateResult, destination: Destination) -> Outline:
    reader, codes = Reader(result, destination), _awaiting(result)
    advisers = _for_the_product, _for_mistakes, _for_the_record, _for_acceptance
    steps = [step for each in advisers for step in each(result, reader)] if result.status != "pass" else []
    notice = Notice(obstacles(result), result.status, steps)
    command = f"/evalbot accept {' '.join(codes)}" if codes and reader.has_bot else ""
    judges = [
        judge_section(judge, destination, crowded=index >= _MOST_UNFOLDED)
        for index, judge in enumerate(worst_first(result.judges))
    ]
    return Outline(
        title=headline(result),
        summary=[notice, Code(command), Notice(result.usage.notes or []), _severities(result)],
        body=[
            *_goalposts(result),
            *against_base_section(result),
            *product_section(result, reader),
            *judges,
        ],
        footer=" ".join(_small_print(result)),
        status=result.status,
        run_url=destination.run_url,
    )


def _severities(result: GateResult) -> Table:
    """Only those that occur. A judge that passes keeps its mistakes in its own section."""
    columns = {"product failures": result.traces.severity} if result.traces else {}
    columns["judges' mistakes"] = overall_severity(in_the_way(result))
    columns = {name: counts for name, counts in columns.items() if any(counts.values())}
    rows: list[list[str | Toned]] = [
        [Toned(each, each), SEVERITY_MEANINGS[each], *(f"{counts[each]:,}" for counts in columns.values())]
        for each in SEVERITIES
        if any(counts[each] for counts in columns.values())
    ]
    return Table(["severity", "meaning", *columns], rows, text_columns=2)


def _goalposts(result: GateResult) -> Iterator[Block]:
    if (goalposts := result.goalposts) and goalposts.reasons:
        by = goalposts.accepted_by
        tone, note = ("", f"accepted by `{by}`") if by else ("blocked", "awaiting acceptance")
        yield Section("Goalposts moved", [Bullets(goalposts.reasons)], tone, note)


def _small_print(result: GateResult) -> Iterator[str]:
    yield f"`{result.config}`."
    if result.status != "pass" and not result.traces:
        yield "The product's own outputs were not judged."
    if result.base and result.base.first_run:
        yield "The base has no config, so this is a first run."
    yield result.usage.in_words
    if result.records_written:
        yield f"Updated {listed(result.records_written)}. Commit the record."


def _awaiting(result: GateResult) -> dict[str, str]:
    """Each code that nobody has accepted yet, and what it stands for. Missing evidence lifts no block."""
    is_blocked = any(judge.verdict_on_merge == "blocked" for judge in result.judges)
    asked: list[tuple[Goalposts | MissingEvidence | AgainstBase | None, str]] = [
        (result.goalposts, "the moved goalposts"),
        *((judge, "the regression as a trade-off") for judge in comparisons(result)),
        (None if is_blocked else result.missing, "the missing evidence"),
    ]
    return {each.code: what for each, what in asked if each and each.code and not each.accepted_by}


def _for_the_product(result: GateResult, reader: Reader) -> Iterator[str]:
    if not (product := result.traces):
        return
    if over_limits(product.severity, product.limits):
        yield "Fix the product, worst failure first."
        if reader.has_bot:
            second = " (a FATAL takes a second person)" if product.severity["FATAL"] else ""
            yield f"For a false alarm, comment the `/evalbot dismiss` command beside it{second}."
        else:
            yield "For a false alarm, add the trace to the golden set as a pass."
    elif product.status == "blocked":
        yield "Read the newly failing cases, and fix the product."
    elif any(judge.gate and judge.unjudged for judge in product.judges):
        yield "Mend what kept the product's traces from being judged, and run again."
    elif not any(judge.gate for judge in product.judges):
        yield "Let a judge gate, or leave the product's traces out until one does."
    elif product.base and product.base.missing:
        yield "Check that the product ran every case to its end on both sides, and run it again."


def _for_mistakes(result: GateResult, reader: Reader) -> Iterator[str]:
    judges = in_the_way(result)
    if wrong := [j for j in judges if j.severity["FATAL"] or j.missed.exceeded or j.false_alarms.exceeded]:
        yield "Read the disagreements, then fix the judge, or the label if the judge was right."
        if result.severity["FATAL"]:
            yield "Only a waiver that names the trace lets a FATAL through."
        if any(judge.repeats == 1 for judge in wrong):
            yield "If its answers vary from run to run, set `repeats: auto`."
        if tunable := [j.name for j in wrong if j.kind == "prompt" and {"dev", "test"} <= j.splits.keys()]:
            by_bot = reader.bot_can_push and may_quote(result.quote, golden=True)
            how = "Comment `/evalbot fix" if by_bot else "Run `evalbot align"
            yield f"{how} {tunable[0]}` for a rubric edit that is measured on `test`."
    if any(judge.too_wide for judge in judges):
        yield "Lower the budget, or label more traces."
    if any(judge.leaked for judge in judges):
        yield "Move the traces that the judge was shown to `train`, or take them out of the rubric."


def _for_the_record(result: GateResult, reader: Reader) -> Iterator[str]:
    judges, run = in_the_way(result), reader.run
    record = ", or comment `/evalbot record`" if reader.bot_can_push else ""
    if any(judge.errors and not is_skipped(judge) for judge in judges):
        yield f"Mend the cause of the errors, then `{run}` asks only for what is missing."
    elif any(judge.stale for judge in judges):
        yield f"Run `{run}` with a key and commit `.evalbot/records/`{record}."
        if reader.has_bot and not reader.bot_can_push:
            yield "Or a maintainer can comment `/evalbot run`, which asks with the repository's key."
    elif any(judge.uncommitted for judge in judges):
        # An overturned verdict is current, so a plain run would leave it as it is.
        run += " --verify all" if any(j.verification and j.verification.overturned for j in judges) else ""
        elsewhere = f" from the check's artifact, or run `{run}`{record}"
        yield f"Commit the fresh `.evalbot/records/`{elsewhere if reader.destination.on_github else ''}."
    elif any(judge.verification and judge.verification.unverified for judge in judges):
        by_bot = "A maintainer can comment `/evalbot run`, which verifies them with the repository's key."
        yield by_bot if reader.has_bot else "Run again with a key and a model that answers."


def _for_acceptance(result: GateResult, reader: Reader) -> Iterator[str]:
    on_github, awaiting = reader.destination.on_github, _awaiting(result)
    if result.base and result.base.unreadable:
        permit = "Check that the job has `contents: read`, and run it again."
        yield permit if on_github else "Check the ref, or fetch it."
    what = " and ".join(dict.fromkeys(awaiting.values()))
    if awaiting and reader.has_bot:
        yield f"A second person with write access can accept {what}, with the comment below."
    elif awaiting and not on_github:
        yield f"To accept {what}, run again with `{' '.join(f'--accept {code}' for code in awaiting)}`."
