"""`evalbot trial`: finds out what a change does to the product, runs what that needs, and judges it."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import cycle, islice

from evalbot.core.digest import digest
from evalbot.core.disclosure import withholds_product_text
from evalbot.core.errors import InputError, listed
from evalbot.core.vocabulary import pluralize
from evalbot.files.tree import Unreachable
from evalbot.gate.result.trial import TrialSummary
from evalbot.gate.trials import ProductCase
from evalbot.judges.base import ModelJudge
from evalbot.llm.cache import Cache
from evalbot.pipeline.model_caller import ModelCaller, ModelJob
from evalbot.pipeline.project import Project
from evalbot.pipeline.saved_run import save_last_run
from evalbot.pipeline.trial_plan import TrialPlan
from evalbot.pipeline.trial_run import TrialRun, count_failures
from evalbot.product.environment import Secrets
from evalbot.product.rounds import Counts, NeverFinished, Rounds, Stopped, Tools
from evalbot.product.runner import Progress, Runner, RunSettings, no_progress
from evalbot.product.side import Order, Side
from evalbot.product.store import FILE_NAME, TrialStore
from evalbot.product.work_tree import list_work_tree, own_changes
from evalbot.traces.unfinished import why_unfinished

DEFAULT_JOBS = 8


@dataclass(frozen=True)
class TrialOptions:
    environ: Mapping[str, str]
    """What the product's environment is made from."""
    jobs: int = DEFAULT_JOBS
    """The most trials that run at once."""
    progress: Progress = no_progress
    warn: Callable[[str], None] = lambda message: None


def try_product(project: Project, plan: TrialPlan, options: TrialOptions, caller: ModelCaller) -> TrialRun:
    """Runs and judges the trials that the plan needs and the store lacks."""
    if not plan.compared and not plan.alone:
        return TrialRun(plan.summary(), cases=[])
    # Bad input is refused before anything is paid for.
    count_failures(project, [], caller)
    folder = project.files.cache_folder
    with (
        Cache(folder).exclusive("trials"),
        closing(TrialStore(folder / FILE_NAME)) as store,
        _WorkTreeRunner(project, plan, options, caller) as runner,
    ):

        def count(cases: Sequence[ProductCase]) -> Counts:
            counts = count_failures(project, cases, caller)
            if caller.stopped:
                raise Stopped(f"The trials were cut short, since not all could be judged. {caller.stopped}")
            return counts

        head, base = open_sides(plan, options.environ, store, time.time)
        rounds = Rounds(head, base, plan.compared, plan.alone, Tools(runner.run, count))
        with runner.guarding_against_edits(head):
            summary = run_rounds(plan, rounds, options.warn)
    if caller.dry_run and rounds.fewest_runs_left():
        _plan_calls(project, rounds.fewest_runs_left(), caller)
        summary.not_run = _runs_in_words(rounds)
    summary.own_changes = _own_changes(project, plan)
    run = TrialRun(summary, rounds.cases())
    if not caller.dry_run:
        save_last_run(project, run)
    return run


def open_sides(
    plan: TrialPlan, environ: Mapping[str, str], store: TrialStore, clock: Callable[[], float]
) -> tuple[Side, Side | None]:
    """The head's stored trials, and the base's if any case is compared."""
    head_key = plan.head.store_key(environ)
    if not plan.change or not plan.compared:
        return Side(plan.head, head_key, "alone", store, clock), None
    base_key = plan.change.before.store_key(environ)
    comparison = digest([head_key, base_key], 32)
    head = Side(plan.head, head_key, comparison, store, clock)
    return head, Side(plan.change.before, base_key, comparison, store, clock)


def run_rounds(plan: TrialPlan, rounds: Rounds, warn: Callable[[str], None]) -> TrialSummary:
    summary = plan.summary()
    try:
        rounds.run()
    except Stopped as stopped:
        summary.not_run = str(stopped)
    except NeverFinished as broken:
        why = why_unfinished(broken.example)
        assert why
        if broken.version is plan.head:
            summary.not_run = f"No trial of the product finished: {why.cause}."
        else:
            summary.base_fault = (
                f"No trial of the base finished: {why.cause}. The base runs in a clean checkout, "
                "so `setup` must install whatever git ignores."
            )
            if why.detail:
                warn(f"The end of the base's stderr:\n{why.detail}")
    summary.rounds = rounds.look.rounds
    summary.runs = rounds.runs
    summary.reused = rounds.reused
    summary.base_used = rounds.base_used
    return summary


class _WorkTreeRunner(Runner):
    """Runs nothing that could not be judged, and keeps nothing of a product that was edited meanwhile."""

    def __init__(self, project: Project, plan: TrialPlan, options: TrialOptions, caller: ModelCaller) -> None:
        versions = [plan.head, *([plan.change.before] if plan.change else [])]
        named = {name for version in versions for name in version.config.env}
        quotes = [each.config.quote for each in (project, plan.earlier_project) if each]
        settings = RunSettings(
            root=project.tree.root,
            environ=options.environ,
            jobs=options.jobs,
            columns=project.columns,
            secrets=Secrets(options.environ, named),
            keeps_stderr=not any(map(withholds_product_text, quotes)),
            progress=options.progress,
        )
        super().__init__(settings, {plan.change.before: plan.commit} if plan.change else {})
        self._project = project
        self._head = plan.head
        self._caller = caller
        self._warn = options.warn
        self._files_before_setup: Mapping[str, str] | None = None
        self._files_at_start: Mapping[str, str] | None = None

    def run(self, title: str, orders: Sequence[Order]) -> None:
        if self._caller.dry_run:
            raise Stopped("This is a dry run, and more trials are needed.")
        lacking = _why_no_judge(self._project, self._caller)
        if lacking:
            raise Stopped(f"The product was not run, since its replies could not be judged. {lacking}")
        if self._files_before_setup is None:
            self._files_before_setup = self._files_now()
        for version in dict.fromkeys(order.version for order in orders):
            try:
                self.prepare(version)
            except Unreachable as error:
                raise InputError(
                    f"The base cannot be checked out. {error}", fix="Fetch it in full."
                ) from None
            if version is self._head and self._files_at_start is None:
                # `setup` may write to the product's files, as an installer does to its lock file.
                self._files_at_start = self._files_now() if version.config.setup else version.files
        super().run(title, orders)

    @contextmanager
    def guarding_against_edits(self, head: Side) -> Iterator[None]:
        """Trials of a half-edited product must not be stored under the key of the unedited one."""
        try:
            yield
        finally:
            edited = self._edited_files()
            if edited:
                head.forget([trial for trial in head.all if trial.is_new])
        if edited:
            cause = f"{listed(edited, 3)} changed while the product was running, so its trials are discarded."
            raise InputError(cause, fix="Run again. If the product writes there, exclude that with `paths`.")

    def _edited_files(self) -> list[str]:
        before = self._files_at_start
        if before is None or self._files_before_setup is None:
            return []
        now = self._files_now()
        added = sorted(now.keys() - self._files_before_setup.keys())
        if added:
            self._warn(
                f"warning: {listed(added, 3)} appeared while the product ran, and will count as a change "
                "to it. Have git ignore what the product and `setup` write."
            )
        return sorted(path for path in self._head.files if now.get(path) != before.get(path))

    def _files_now(self) -> Mapping[str, str]:
        listing = list_work_tree(self._project.tree.root, self._head.definition.paths.select)
        return replace(self._head, listing=listing).files


def _model_judges(project: Project) -> list[ModelJudge]:
    judges = [project.judge(name) for name in project.select()]
    return [judge for judge in judges if isinstance(judge, ModelJudge)]


def _why_no_judge(project: Project, caller: ModelCaller) -> str | None:
    """Why a judge that gates cannot be asked, if one cannot."""
    for judge in _model_judges(project):
        lacking = caller.cannot_ask(judge)
        if lacking and judge.config.gate:
            return lacking
    return None


def _plan_calls(project: Project, runs: int, caller: ModelCaller) -> None:
    """Has a dry run count the calls for these runs, with golden traces standing in for their size."""
    for judge in _model_judges(project):
        samples = islice(cycle(project.golden(judge.name)), runs)
        caller.ask([ModelJob(judge, trace, fresh=True) for trace in samples])


def _runs_in_words(rounds: Rounds) -> str:
    fewest = rounds.fewest_runs_left()
    words = f"This is a dry run. The product would be run {pluralize(fewest, 'time')}"
    most = rounds.most_runs_left()
    if most > fewest:
        return f"{words}, or up to {most:,} if the answer takes every round."
    return f"{words}."


def _own_changes(project: Project, plan: TrialPlan) -> str:
    """With no earlier product, all of this one is the change."""
    change = plan.change
    if change is None:
        return plan.head.content_key
    return digest([own_changes(project.tree.root, plan.commit, change), plan.head.definition.settings], 32)
