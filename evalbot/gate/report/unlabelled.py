"""What the report says about the verdicts that an edit to a judge changed on unlabelled traces."""

import re
import shlex
from collections.abc import Iterator

from evalbot.core.vocabulary import pluralize
from evalbot.gate.report.items import Reader, checks_of, conversation_of, place_of, withheld_remark
from evalbot.gate.result.gate import judge_named
from evalbot.gate.result.judge import JudgeResult
from evalbot.gate.result.unlabelled import ChangedVerdict, UnlabelledChanges
from evalbot.report import blocks as b


def unlabelled_summary(reader: Reader) -> Iterator[b.Block]:
    """A line for each edited judge, and how to find out whether the edits are right."""
    edits = reader.result.unlabelled or []
    is_dry_run = reader.result.usage.planned_calls is not None
    lines = [_in_words(edit, is_dry_run=is_dry_run) for edit in edits]
    if any(_changed_count(edit) and _takes_labels(judge_named(reader.result, edit.judge)) for edit in edits):
        lines.append(_how_to_label(reader))
    if len(edits) == 1:
        yield b.Paragraph(" ".join(lines))
    else:
        yield from map(b.Paragraph, lines)


def unlabelled_sections(reader: Reader, *, fold: bool) -> Iterator[b.Block]:
    """The traces behind those lines."""
    for edit in reader.result.unlabelled or []:
        if not _changed_count(edit):
            continue
        directions = {"pass": edit.now_pass, "fail": edit.now_fail}
        counts = []
        items = []
        titles = {}
        for verdict, changed in directions.items():
            if not changed:
                continue
            key = f"now_{verdict}"
            counts.append(b.Count(key, f"{len(changed):,}", f"newly {verdict}ed"))
            titles[key] = f"{pluralize(len(changed), 'trace')} newly {verdict}ed"
            items += [_item(trace, key, reader) for trace in changed]
        explorer = b.Explorer([b.Counts(counts, in_lists=True)], items, titles, counts[0].key)
        note = pluralize(_changed_count(edit), "verdict changes", "verdicts change")
        yield b.Section(f"`{edit.judge}` on unlabelled traces", [explorer], note=note, folded=fold)


def _changed_count(edit: UnlabelledChanges) -> int:
    return len(edit.now_pass) + len(edit.now_fail)


def _takes_labels(judge: JudgeResult) -> bool:
    """Whether `review` asks about the judge: it has golden files, and no other judge gives its labels."""
    return bool(judge.counted or judge.unlabelled) and not judge.reference


def _in_words(edit: UnlabelledChanges, *, is_dry_run: bool) -> str:
    name = f"`{edit.judge}`"
    left_out = edit.sampled - edit.compared
    if is_dry_run and left_out and not edit.incomplete:
        traces = pluralize(edit.sampled, "unlabelled trace")
        return f"{name} was edited, so a real run would ask the old and the new judge about {traces}."
    if not edit.compared:
        return f"{name}: this edit could not be tried on unlabelled traces. {edit.incomplete or ''}".strip()
    sentence = f"{name}: on {pluralize(edit.compared, 'unlabelled trace')}, this edit {_effect(edit)}."
    if left_out:
        sentence += f" {pluralize(left_out, 'more was', 'more were')} not compared. {edit.incomplete or ''}"
    return sentence.strip()


def _effect(edit: UnlabelledChanges) -> str:
    passed = len(edit.now_pass)
    failed = len(edit.now_fail)
    if passed:
        return f"passes {passed:,} that failed before, and fails {failed or 'none'}"
    if failed:
        return f"fails {failed:,} that passed before"
    return "changes no verdict"


def _how_to_label(reader: Reader) -> str:
    result = reader.result
    purpose = "This does not affect the status. To see which version is right,"
    review = f"label them in `{reader.command('review')}`, where they come first."
    if not reader.destination.on_github or result.base is None:
        return f"{purpose} {review}"
    # The list that `review` reads is in the cache of the machine that made it.
    commands = [f"{reader.run} --base {shlex.quote(_abbreviated(result.base.ref))}"]
    has_product_traces = any(edit.from_product for edit in result.unlabelled or [])
    if has_product_traces and result.trial:
        commands.insert(0, reader.command("trial"))
    elif has_product_traces:
        commands[0] += " --traces PATH"
    return f"{purpose} run `{' && '.join(commands)}` on this branch, and {review}"


def _abbreviated(ref: str) -> str:
    """The start of a commit's hash, or any other name as it is."""
    if re.fullmatch(r"[0-9a-f]{40,}", ref):
        return ref[:12]
    return ref


def _item(trace: ChangedVerdict, key: str, reader: Reader) -> b.Item:
    remarks = checks_of(trace)
    if trace.held_out:
        remarks.append("`test` split, so id only")
    else:
        remarks += withheld_remark(trace)
    # Only a golden file is in the repository, where a link can lead.
    place = place_of(trace, reader.destination if trace.is_golden else None)
    texts = [("reasoning", trace.reasoning), ("reasoning before", trace.reasoning_before)]
    texts += trace.text.items()
    return b.Item(trace.id, [key], (), remarks, texts, place.text, place.url, conversation_of(trace))
