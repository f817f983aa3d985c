"""`evalbot trial`: runs the trials that a plan needs and the store lacks, and judges them as it goes."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from typing import TYPE_CHECKING

from evalbot.config.product import DEFAULT_JOBS
from evalbot.core.digest import digest
from evalbot.core.disclosure import in_ci, may_quote, withholds_product_text
from evalbot.core.vocabulary import Quote, pluralize
from evalbot.gate.result.trial import TrialSummary
from evalbot.gate.trials import EarlierOutcomes, ProductCase
from evalbot.judges.base import ModelJudge
from evalbot.llm.cache import Cache
from evalbot.pipeline.measurement import Measurement, measure
from evalbot.pipeline.model_caller import ModelCaller, ModelJob
from evalbot.pipeline.product import require_fit
from evalbot.pipeline.project import Project
from evalbot.pipeline.saved_run import save_last_run
from evalbot.pipeline.trial_judging import AskOnce, count_verdicts
from evalbot.pipeline.trial_plan import TrialPlan
from evalbot.pipeline.trial_run import TrialRun
from evalbot.product.batches import Progress, Stopped, no_progress
from evalbot.product.environment import Secrets
from evalbot.product.rounds import Rounds
from evalbot.product.side import PendingTrial, Side
from evalbot.product.store import FILE_NAME, TrialStore
from evalbot.product.tally import Tally
from evalbot.product.work_tree import own_changes

if TYPE_CHECKING:
    from evalbot.product.runner import Runner


@dataclass(frozen=True)
class TrialOptions:
    """How the product is run."""

    environ: Mapping[str, str]
    """What the product's environment is made from."""
    jobs: int = DEFAULT_JOBS
    """The most trials that run at once."""
    progress: Progress = no_progress
    warn: Callable[[str], None] = lambda message: None
    """Writes a line to the log."""
    judges: Sequence[str] = ()
    """The names given with `--judge`."""


def try_product(project: Project, plan: TrialPlan, options: TrialOptions, caller: ModelCaller) -> TrialRun:
    """Runs and judges the trials that the plan needs and the store lacks."""
    if not plan.needs_trials:
        return TrialRun(plan.summary(), cases=[])
    # A mistake in a judge or its golden files is refused here, before anything is paid for.
    measurements = [measure(project, name, brief=True) for name in project.select(options.judges)]
    judges = _Judges(project, measurements, caller, plan.base_project)
    folder = project.files.cache_folder
    with Cache(folder).exclusive("trials"), closing(TrialStore(folder / FILE_NAME)) as store:
        head, base = open_sides(plan, options.environ, store, time.time, project.columns)
        with _open_runner(project, plan, options, head) as runner:

            def run_batch(title: str, batch: Sequence[PendingTrial]) -> None:
                judges.require_ready()
                with judges.loading_sdks():
                    runner.run(title, batch)

            rounds = Rounds(head, base, plan.compared, plan.alone, run_batch, judges.count)
            summary = run_and_summarise(plan, rounds, options.warn, project.config.quote)
    if summary.stopped_by == "dry_run":
        summary.not_run = _planned_runs_in_words(rounds)
        judges.plan_calls(rounds.fewest_runs_left())
    summary.own_changes = _own_changes(project, plan)
    run = TrialRun(summary, rounds.cases(), judges.outcomes)
    if not caller.dry_run:
        save_last_run(project, run)
    return run


def open_sides(
    plan: TrialPlan,
    environ: Mapping[str, str],
    store: TrialStore,
    clock: Callable[[], float],
    columns: Collection[str] = (),
) -> tuple[Side, Side | None]:
    """The head's stored trials, and the base's if any case is compared."""
    head_key = plan.head.store_key(environ)
    if not plan.change or not plan.compared:
        return Side(plan.head, head_key, "alone", store, clock, columns), None
    base_key = plan.change.before.store_key(environ)
    comparison = digest([head_key, base_key], 32)
    head = Side(plan.head, head_key, comparison, store, clock, columns)
    return head, Side(plan.change.before, base_key, comparison, store, clock, columns)


def run_and_summarise(
    plan: TrialPlan, rounds: Rounds, warn: Callable[[str], None], quote: Quote
) -> TrialSummary:
    """Runs the rounds, and says how far they got."""
    summary = plan.summary()
    try:
        rounds.run()
    except Stopped as stopped:
        summary.stopped_by = stopped.reason
        summary.not_run = str(stopped)
        if stopped.stderr:
            warn(f"{stopped} Its stderr ends:\n{stopped.stderr}")
        # The report lists the head's crashes itself.
        if stopped.product_text and stopped.reason != "crash" and not withholds_product_text(quote):
            warn(f"{stopped} It printed:\n{stopped.product_text}")
    summary.rounds = rounds.checkpoint.rounds
    summary.runs = rounds.runs
    summary.reused = rounds.reused
    summary.base_used = rounds.base_used
    return summary


class _Judges:
    """The judges of one run, and what they have said so far."""

    def __init__(
        self, project: Project, measurements: Sequence[Measurement], caller: ModelCaller, base: Project | None
    ) -> None:
        self._project = project
        self._base = base
        self._measurements = measurements
        self._names = [measurement.name for measurement in measurements]
        self._caller = caller
        self._has_seen_traces = False
        self.outcomes = EarlierOutcomes()

    def require_ready(self) -> None:
        """Raises Stopped unless new trials could be judged."""
        if self._caller.dry_run:
            raise Stopped("dry_run", "This is a dry run.")
        for judge in self._model_judges():
            reason = self._caller.cannot_ask(judge)
            if reason and judge.config.gate:
                raise Stopped("no_key", reason)

    @contextmanager
    def loading_sdks(self) -> Iterator[None]:
        """Has a thread import the models' SDKs, while evalbot would otherwise only wait for the product."""
        with ThreadPoolExecutor(max_workers=1) as thread:
            for judge in self._model_judges():
                thread.submit(self._caller.load_sdks, judge)
            yield

    def count(self, cases: Sequence[ProductCase]) -> Tally:
        """The verdicts on these cases. Raises Stopped once no more calls can be made."""
        if not self._has_seen_traces:
            # Output of a shape that no judge can read is refused after one round, and not after all.
            require_fit(self._measurements, [trace for case in cases for trace in case.head])
            self._has_seen_traces = True
        caller = AskOnce(self._caller, self.outcomes)
        tally = count_verdicts(self._project, self._names, caller, self.outcomes, cases, self._base)
        if self._caller.stopped:
            raise Stopped("unjudged", "The rounds stopped, since not every trial could be judged.")
        return tally

    def plan_calls(self, runs: int) -> None:
        """Has a dry run count the calls for these runs, with golden traces standing in for their size."""
        for judge in self._model_judges():
            samples = islice(cycle(self._project.golden(judge.name)), runs)
            self._caller.ask([ModelJob(judge, trace, fresh=True) for trace in samples])

    def _model_judges(self) -> list[ModelJudge]:
        judges = [self._project.judge(name) for name in self._names]
        return [judge for judge in judges if isinstance(judge, ModelJudge)]


def _open_runner(
    project: Project, plan: TrialPlan, options: TrialOptions, head: Side
) -> AbstractContextManager["Runner"]:
    # These take a quarter of a second to load, which an unchanged product should not pay.
    from evalbot.product.installation import RunSettings
    from evalbot.product.runner import open_runner

    named = set(plan.head.config.env)
    if plan.change:
        named.update(plan.change.before.config.env)
    quote = project.config.quote
    settings = RunSettings(
        root=project.tree.root,
        environ=options.environ,
        jobs=options.jobs,
        columns=project.columns,
        secrets=Secrets(options.environ, named),
        keeps_stderr=not withholds_product_text(quote),
        keeps_setup_stderr=not in_ci() or may_quote(quote, golden=True),
        progress=options.progress,
        say=options.warn,
    )
    base_commit = plan.commit if plan.compared else ""
    return open_runner(settings, head, base_commit)


def _planned_runs_in_words(rounds: Rounds) -> str:
    fewest = rounds.fewest_runs_left()
    most = rounds.most_runs_left()
    if not fewest:
        return "The rounds so far are stored, but some cases, or the base, would be run again."
    words = f"The product would be run {pluralize(fewest, 'time')}"
    if most > fewest:
        return f"{words}, or up to {most:,} if the answer takes every round."
    return f"{words}."


def _own_changes(project: Project, plan: TrialPlan) -> str:
    """A digest of what the change does to the product. With no earlier product, that is all of it."""
    if plan.change is None:
        return plan.head.content_key
    return own_changes(project.tree.root, plan.commit, plan.change)
