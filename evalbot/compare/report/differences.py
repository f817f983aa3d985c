"""How each variant differs from the current judge: in its rubric, its model, or another setting."""

import re
from collections.abc import Iterator, Sequence
from difflib import unified_diff

from evalbot.compare.result import Experiment, VariantResult, VariantSetup
from evalbot.core.errors import listed
from evalbot.report import blocks as b

_END_OF_SENTENCE = re.compile(r"(?<=[^\W\d][.!?]) +")
# These parts of a definition are shown by their values, and not only named.
_SHOWN_PARTS = ("model", "rubric")


def differences_section(result: Experiment) -> Iterator[b.Section]:
    """Each change once, the winner's first. A variant that combines several has them in its name."""
    current = next(variant for variant in result.variants if variant.current)
    variants = [
        variant for variant in result.variants if variant is not current and len(variant.changes) <= 1
    ]
    winning_changes = result.winner.changes.items() if result.winner else {}.items()
    variants.sort(key=lambda variant: variant.saved or not variant.changes.items() <= winning_changes)
    blocks = [block for variant in variants for block in _describe(variant, current)]
    if blocks:
        yield b.Section("How the variants differ", blocks, note="from the current judge")


def _describe(variant: VariantResult, current: VariantResult) -> Iterator[b.Block]:
    name = f"`{variant.name}`"
    before = current.setup
    after = variant.setup
    if before is None or after is None:
        yield b.Paragraph(f"{name} was saved by an earlier version of evalbot, without its rubric.")
        return
    clauses = list(_other_settings(before, after))
    diff = ""
    if before.definition.get("rubric") != after.definition.get("rubric"):
        if before.rubrics and after.rubrics:
            diff = _diff(before.rubrics, after.rubrics)
            clauses.append("changes the rubric" if diff else "changes only the rubric's spacing")
        else:
            clauses.append("changes the rubric, which is withheld because it may quote a trace")
    sentence = f"{name} {' and '.join(clauses) or 'has the same rubric and settings'}"
    if diff:
        yield b.Paragraph(f"{sentence}:")
        yield b.Code(diff, "diff")
    else:
        yield b.Paragraph(f"{sentence}.")


def _other_settings(before: VariantSetup, after: VariantSetup) -> Iterator[str]:
    old_model = before.definition.get("model")
    new_model = after.definition.get("model")
    if old_model != new_model:
        yield f"asks `{new_model}` in place of `{old_model}`"
    parts = [part for part in before.definition | after.definition if part not in _SHOWN_PARTS]
    changed = [part for part in parts if before.definition.get(part) != after.definition.get(part)]
    if before.min_confidences != after.min_confidences:
        yield f"escalates below a confidence of {_minimums(after)}, and not {_minimums(before)}"
        changed = [part for part in changed if part != "stages"]
    if changed:
        yield f"differs in {listed(changed)}"


def _minimums(setup: VariantSetup) -> str:
    return " and ".join(f"{minimum:g}" for minimum in dict.fromkeys(setup.min_confidences))


def _diff(before: Sequence[str], after: Sequence[str]) -> str:
    """The sentences that were removed and added, each passage with one unchanged sentence around it."""
    lines = list(unified_diff(_sentences(before), _sentences(after), n=1, lineterm=""))
    # The first three lines name the files and the first passage's position.
    return "\n".join(" …" if line.startswith("@@") else line for line in lines[3:])


def _sentences(rubrics: Sequence[str]) -> list[str]:
    """A paragraph is often one long line, in which a diff of lines would hide a changed word."""
    lines = "\n".join(rubrics).splitlines()
    return [sentence.rstrip() for line in lines if line.strip() for sentence in _END_OF_SENTENCE.split(line)]
