"""Reads an earlier comparison's JSON report, so that its variants can stand beside today's."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from evalbot.compare.result import ComparedSample, Experiment, Spend, VariantResult
from evalbot.compare.scoring import VariantRun
from evalbot.config.schema import Config
from evalbot.core.errors import InputError
from evalbot.core.verdicts import Failure, Outcome, Stale, Verdict
from evalbot.files.text import decode
from evalbot.gate.evidence import Evidence
from evalbot.llm.prices import cost_of


def read_saved(path: Path) -> Experiment:
    """The report in this file. Raises InputError if it holds something else."""
    try:
        return Experiment.model_validate_json(decode(path.read_bytes(), str(path)))
    except ValidationError:
        fix = "Save one with `evalbot compare JUDGE --format json --output FILE`."
        raise InputError("This is not a saved comparison.", fix=fix, file=str(path)) from None


def require_same_sample(file: str, then: ComparedSample, now: ComparedSample) -> None:
    """Raises InputError unless the saved run had today's traces and labels."""
    if then.fingerprint == now.fingerprint:
        return
    why = "a trace or a label has changed since"
    seed_matters = then.size < then.drawn_from
    if then.size != now.size or (seed_matters and then.seed != now.seed):
        why = f"{then.size:,} traces with seed {then.seed}, and now {now.size:,} with seed {now.seed}"
    cause = f"This run was made on a different sample ({why}), so its counts cannot be compared."
    fix = "Use the same traces, --sample and --seed, or run that variant again."
    raise InputError(cause, fix=fix, file=file)


def saved_runs(file: str, saved: Experiment, today: Evidence, config: Config) -> Iterator[VariantRun]:
    """The variants that the saved run judged itself, under today's severities, waivers and prices."""
    for variant in saved.variants:
        if variant.saved:
            continue
        known = _outcomes_of(variant)
        outcomes = {id: known.get(id, Stale()) for id in today.outcomes}
        cost = cost_of(variant.counts, config)
        yield VariantRun(
            name=f"{file}: {variant.name}",
            evidence=replace(today, outcomes=outcomes),
            spend=Spend(tokens=variant.tokens, cached_tokens=variant.cached_tokens, cost=cost),
            changes=variant.changes,
            setup=variant.setup,
            leaked=variant.leaked,
            is_saved=True,
        )


def _outcomes_of(variant: VariantResult) -> dict[str, Outcome]:
    """A report has the reasoning only for the mistakes."""
    reasoning = {case.id: case.reasoning for case in variant.disagreements}
    outcomes: dict[str, Outcome] = {}
    for problem in variant.problems:
        outcomes[problem.id] = Failure(problem.cause, problem.detail)
    for id, verdict in variant.verdicts.items():
        outcomes[id] = Verdict(verdict, reasoning.get(id))
    return outcomes
