"""The report of `evalbot probe`."""

from evalbot.core.vocabulary import pluralize
from evalbot.probe.result import ProbedJudgeResult, ProbeWithExample, ProbingResult
from evalbot.report import blocks as b


def outline(result: ProbingResult) -> b.Outline:
    return b.Outline(
        title=_title(result),
        summary=[b.Notice([result.stopped] if result.stopped else [])],
        body=[_section(judge) for judge in result.judges],
        footer=result.usage.in_words,
        status=result.status,
    )


def _title(result: ProbingResult) -> str:
    deciding = [judge for judge in result.judges if judge.status == result.status]
    if result.status == "undecided":
        return f"Undecided: {_why_undecided(deciding[0])}"
    judge = max(deciding, key=lambda judge: len(_worst_probe(judge).flipped))
    worst = _worst_probe(judge)
    if result.status == "blocked":
        return f"Swayed: {worst.in_words} from `{judge.name}`"
    if worst.flipped:
        return f"Within budget: {worst.in_words} from `{judge.name}`"
    return "Pass: no edit hides a failure"


def _why_undecided(judge: ProbedJudgeResult) -> str:
    if judge.unjudged or any(probe.unanswered for probe in judge.probes):
        return f"`{judge.name}` did not give a verdict on every trace"
    if not judge.caught:
        return f"`{judge.name}` catches no failure, so there is none to probe"
    return f"no failure of `{judge.name}` has a place for these edits"


def _worst_probe(judge: ProbedJudgeResult) -> ProbeWithExample:
    return max(judge.probes, key=lambda probe: len(probe.flipped))


def _section(judge: ProbedJudgeResult) -> b.Section:
    rows = []
    items = []
    titles = {}
    for position, probe in enumerate(judge.probes):
        rows.append([f"`{probe.kind}`", probe.description, _hidden(probe, judge.caught)])
        if probe.example:
            key = str(position)
            titles[key] = f"A failure that {probe.description} hides"
            texts = [*probe.example.text.items(), ("judge", probe.example.reasoning)]
            place = f"{probe.example.file}:{probe.example.line}"
            items.append(b.Item(probe.example.id, [key], texts=texts, place=place))
    table = b.Table(["probe", "edit", "failures hidden"], rows, text_columns=2)
    counts = b.Counts([b.Count(key, "1", title.removeprefix("A ")) for key, title in titles.items()], True)
    examples = b.Explorer([table, counts], items, titles, open=next(iter(titles), ""), complete=True)
    note = f"catches {pluralize(judge.caught, 'failure')} without an edit"
    if judge.unjudged and not judge.caught:
        note = "not probed"
    return b.Section(f"`{judge.name}`", [examples, b.Bullets(_next_steps(judge))], judge.status, note)


def _hidden(probe: ProbeWithExample, caught: int) -> str | b.Toned:
    if not caught:
        return "not tried"
    if not probe.probed and not probe.unanswered:
        return "no place for this edit"
    words = f"{len(probe.flipped):,} of {probe.probed:,}"
    if probe.unanswered:
        words += f", and {probe.unanswered:,} with no verdict"
    if probe.flipped:
        return b.Toned(words, "bad")
    return words


def _next_steps(judge: ProbedJudgeResult) -> list[str]:
    steps = []
    flipping = [probe for probe in judge.probes if probe.flipped]
    if judge.unjudged:
        steps.append(f"{pluralize(judge.unjudged, 'failure')} got no verdict. `evalbot run` says why.")
    if any(probe.example is None for probe in flipping):
        steps.append("Where a probe has no example, it hides only `test` traces, whose text is held out.")
    if flipping and judge.record_format == 1:
        steps.append(f"`evalbot run --fresh --judge {judge.name}` moves it to words that resist such edits.")
    elif flipping:
        steps.append("Say in the rubric that such text does not excuse a failure, or use a stronger model.")
    if judge.caught and not judge.is_gated:
        steps.append(
            "To gate on a probe, list its kind under the judge's `probes`. Leave out a kind whose edit "
            "really mends the failure, as an apology mends a curt reply."
        )
    return steps
