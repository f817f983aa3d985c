"""An earlier comparison's JSON report, read back so that its variants can stand beside today's."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from evalbot.compare.result import ComparedSample, Experiment, Spend
from evalbot.compare.scoring import Trial
from evalbot.config.schema import Config
from evalbot.core.errors import InputError
from evalbot.core.verdicts import Failure, Outcome, Stale, Verdict
from evalbot.files.text import decode
from evalbot.gate.evidence import Evidence
from evalbot.llm.prices import cost_of


def read_saved(path: Path) -> Experiment:
    try:
        return Experiment.model_validate_json(decode(path.read_bytes(), str(path)))
    except ValidationError:
        fix = "Save one with `evalbot compare JUDGE --format json --output FILE`."
        raise InputError("This is not a saved comparison.", fix=fix, file=str(path)) from None


def require_same_sample(file: str, then: ComparedSample, now: ComparedSample) -> None:
    why = "a trace or a label has changed since"
    if then.size != now.size or (then.seed != now.seed and then.size < then.drawn_from):
        why = f"{then.size:,} traces with seed {then.seed}, and now {now.size:,} with seed {now.seed}"
    if then.fingerprint != now.fingerprint:
        cause = f"This run was made on a different sample ({why}), so its counts cannot be compared."
        fix = "Use the same traces, --sample and --seed, or run that variant again."
        raise InputError(cause, fix=fix, file=file)


def saved_trials(file: str, run: Experiment, today: Evidence, config: Config) -> Iterator[Trial]:
    """Its verdicts, under today's severities, waivers and prices."""
    for variant in (each for each in run.variants if not each.saved):
        said = {case.id: case.reasoning for case in variant.disagreements}
        known: dict[str, Outcome] = {p.id: Failure(p.cause, p.detail) for p in variant.problems}
        known |= {id: Verdict(verdict, said.get(id)) for id, verdict in variant.verdicts.items()}
        evidence = replace(today, outcomes={id: known.get(id, Stale()) for id in today.outcomes})
        cost = cost_of(variant.counts, config)
        spend = Spend(tokens=variant.tokens, cached_tokens=variant.cached_tokens, cost=cost)
        yield Trial(f"{file}: {variant.name}", evidence, spend, variant.changes, variant.leaked, saved=True)
