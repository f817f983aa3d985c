"""What a report says of the product's runs."""

import re

from evalbot.core.errors import listed
from evalbot.core.vocabulary import pluralize
from evalbot.gate.result.trial import TrialSummary

_COMMIT = re.compile(r"^([0-9a-f]{7})[0-9a-f]{33,57}$")
_BASE_USED = {
    "pooled": "The stored base was run again, and both runs count.",
    "fresh": "The stored base was run again and differed, so only the fresh run counts.",
}


def unchanged_in_words(trial: TrialSummary) -> str:
    """The clause for a product that was not run at all."""
    words = "the product is unchanged, so it was not run"
    if trial.changed_outside:
        files = pluralize(trial.changed_outside, "changed file is", "changed files are")
        outside = f"{files} outside `paths`"
        if trial.unmatched_paths:
            outside += f", in which no file matches {listed(trial.unmatched_paths, 3)}"
        return f"{words} ({outside})"
    return words


def unsure_cases_in_words(trial: TrialSummary | None) -> str:
    """Ends a headline, where a case now fails and that could be one mistake of the model."""
    if trial is None:
        return ""
    cases = list(dict.fromkeys(case.case for case in trial.broken if not case.is_sure))
    if not cases:
        return ""
    fail = "fails" if len(cases) == 1 else "fail"
    return f"; read {listed(cases, 3)}, which now {fail} with the same words each time"


def trial_in_words(trial: TrialSummary) -> str:
    """What was run, and what was reused."""
    if trial.unchanged and not trial.new_cases:
        clause = unchanged_in_words(trial)
        return f"{clause[0].upper()}{clause[1:]}."
    sentences = []
    if not trial.not_run:
        sentences += [_what_was_tried(trial), _BASE_USED.get(trial.base_used, "")]
    if trial.runs or not trial.not_run:
        sentences.append(_runs(trial))
    return " ".join(filter(None, sentences))


def handover_in_words(trial: TrialSummary) -> str:
    """What the job that hands its trials over says, in place of a report."""
    sentences = [trial_in_words(trial), trial.not_run]
    if trial.usage and trial.usage.calls:
        sentences.append(trial.usage.in_words)
    return " ".join(filter(None, sentences))


def _runs(trial: TrialSummary) -> str:
    if not trial.runs:
        return "Every trial came from the cache."
    ran = f"The product ran {pluralize(trial.runs, 'time')}"
    if trial.reused:
        return f"{ran}, and {pluralize(trial.reused, 'trial')} came from the cache."
    return f"{ran}."


def _what_was_tried(trial: TrialSummary) -> str:
    new_cases = pluralize(trial.new_cases, "new or reworded case")
    ref = _COMMIT.sub(r"\1", trial.ref or "")
    if trial.unchanged:
        return f"The product is unchanged, so it was tried only on {new_cases}."
    if trial.compared_cases:
        words = f"Compared with `{ref}` on {pluralize(trial.compared_cases, 'case')}"
        words += f", in {trial.rounds} of at most {pluralize(trial.most_rounds, 'round')}"
        if trial.new_cases:
            words += f", and tried on {new_cases}"
        return f"{words}."
    alone = f"tried alone, in {pluralize(trial.rounds, 'round')} of {pluralize(trial.new_cases, 'case')}."
    if trial.base_has_no_product:
        return f"`{ref}` has no `product` to compare with, so this one was {alone}"
    return f"The product was {alone}"
