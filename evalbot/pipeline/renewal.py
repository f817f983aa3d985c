"""Asks the model for the verdicts that the records lack, and saves them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from evalbot.core.verdicts import Outcome, Stale
from evalbot.pipeline.fail_fast import FailFast
from evalbot.pipeline.model_caller import ModelCaller, ModelJob
from evalbot.pipeline.record import RecordedVerdicts
from evalbot.pipeline.record_writer import RecordWriter


@dataclass(frozen=True)
class Renewal:
    """Brings records up to date."""

    caller: ModelCaller
    writer: RecordWriter
    fresh: bool = False
    """Ask again for the current verdicts too."""
    fail_fast: FailFast | None = None

    def renew(self, records: Iterable[RecordedVerdicts]) -> list[RecordedVerdicts]:
        """Returns the records that had anything to ask or to tidy, with the answers."""
        due = [record for record in records if self._wanted(record) or not record.state.is_tidy]
        if not due or not self.caller.writes_record:
            return self._with_answers(due)
        cache = self.caller.cache
        with cache.exclusive("records"):
            # Another run may have done the work while this one waited.
            self.writer.require_same_branch()
            answered = self._with_answers([record.read_again() for record in due])
            saved = self.writer.save(answered)
            now_recorded = [record.cache_scope(id) for record in saved for id in record.asked]
            if now_recorded:
                cache.clear(now_recorded)
        return saved

    def _wanted(self, record: RecordedVerdicts) -> list[str]:
        """The ids of the traces to ask about."""
        return [id for id, outcome in record.outcomes.items() if self.fresh or isinstance(outcome, Stale)]

    def _with_answers(self, records: Sequence[RecordedVerdicts]) -> list[RecordedVerdicts]:
        jobs = []
        for record in records:
            for id in self._wanted(record):
                jobs.append(ModelJob(record.judge, record.counted[id], record.cache_scope(id)))
        by_scope = self._ask(jobs)
        answered = []
        for record in records:
            answers = {id: by_scope.get(record.cache_scope(id), Stale()) for id in self._wanted(record)}
            answered.append(record.updated(answers))
        return answered

    def _ask(self, jobs: list[ModelJob]) -> dict[str | None, Outcome]:
        """The outcomes, by each job's cache scope."""
        if self.fail_fast:
            jobs = self.fail_fast.ordered(jobs)
            outcomes = self.caller.ask(jobs, self.fail_fast.has_seen_enough)
        else:
            outcomes = self.caller.ask(jobs)
        return {job.cache_scope: outcome for job, outcome in zip(jobs, outcomes, strict=True)}
