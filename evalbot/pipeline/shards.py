"""One run across several machines: each asks its share, and the merge replays their outcomes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic import Field, ValidationError

from evalbot.core.disclosure import in_ci, may_quote
from evalbot.core.errors import InputError, describe_invalid
from evalbot.core.verdicts import Failure, Outcome, Stale, Verdict, add_tokens
from evalbot.core.vocabulary import Quote, Verify
from evalbot.files.text import decode
from evalbot.gate.result.parts import Part
from evalbot.llm.budget import CallBudget
from evalbot.llm.cache import Cache
from evalbot.pipeline.model_caller import SHARED_SCOPE, ModelCaller, ModelJob, Until
from evalbot.traces.trace import GoldenTrace


class Slice(NamedTuple):
    """The I and N of `--shard I/N`. I counts from 1."""

    number: int
    of: int

    def holds(self, hex_key: str) -> bool:
        return int(hex_key, 16) % self.of == self.number - 1


class Shard(Part):
    """The file that one machine writes for the merge."""

    version: Literal[1] = Field(default=1, alias="schema")
    slice: Slice
    arguments: Any
    """Equal in all the shards of one run."""
    spent: CallBudget


class RunArguments(Part):
    """The options of `run` that the merge must repeat."""

    judges: tuple[str, ...]
    base: str | None
    traces: tuple[str, ...]
    base_traces: tuple[str, ...] = ()
    fresh: bool
    verify: Verify = "none"


class RunShard(Shard):
    """One shard of `run`: the outcomes of its jobs, by their keys."""

    command: Literal["run"] = "run"
    arguments: RunArguments
    complete: bool
    outcomes: dict[str, Verdict | Failure]


AnyShard = TypeVar("AnyShard", bound=Shard)


class ShardCaller(ModelCaller):
    """Asks only its slice's jobs, and leaves the record to the merge."""

    def __init__(self, slice: Slice, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.slice = slice
        self.writes_record = False
        self._done: list[tuple[ModelJob, Outcome]] = []
        self._optional: set[int] = set()
        """The places in `_done` of the jobs that a complete shard may lack."""

    @contextmanager
    def optional_calls(self) -> Iterator[None]:
        first = len(self._done)
        with super().optional_calls():
            yield
        self._optional.update(range(first, len(self._done)))

    def ask(self, jobs: Sequence[ModelJob], until: Until | None = None) -> list[Outcome]:
        mine = {index: job for index, job in enumerate(jobs) if self.slice.holds(_slicing_key(job))}
        answers = dict(zip(mine, super().ask(list(mine.values()), until), strict=True))
        self._done += zip(mine.values(), answers.values(), strict=True)
        return [answers.get(index, Stale()) for index in range(len(jobs))]

    def shard(self, arguments: RunArguments, quote: Quote) -> RunShard:
        """The outcomes so far, for the merge."""
        key_of = _numbered_keys()
        shown = {}
        needed = []
        for index, (job, outcome) in enumerate(self._done):
            is_needed = index not in self._optional
            shown[key_of(job)] = _disclosed(job, outcome, quote, is_needed=is_needed)
            if is_needed:
                needed.append(outcome)
        return RunShard(
            slice=self.slice,
            arguments=arguments,
            spent=self.spent,
            complete=all(isinstance(outcome, Verdict) for outcome in needed),
            outcomes={name: outcome for name, outcome in shown.items() if not isinstance(outcome, Stale)},
        )


class Replay(ModelCaller):
    """Answers as the shards did, and makes no call."""

    def __init__(self, shards: Sequence[RunShard]) -> None:
        super().__init__({}, Cache(None))
        self._outcomes = {key: outcome for shard in shards for key, outcome in shard.outcomes.items()}
        self._key = _numbered_keys()
        self.budget = spent_by(shards)
        self.is_partial = bool(missing_shards(shards))

    def ask(self, jobs: Sequence[ModelJob], until: Until | None = None) -> list[Outcome]:
        return [self._outcomes.get(self._key(job), Stale()) for job in jobs]


def _slicing_key(job: ModelJob) -> str:
    """The key that picks a job's shard. A product's verdict is confirmed in the shard that gave it."""
    if isinstance(job.trace, GoldenTrace):
        return job.key
    return replace(job, cache_scope=SHARED_SCOPE).key


def _numbered_keys() -> Callable[[ModelJob], str]:
    """A function that gives each job a key of its own in a shard.

    Verification puts one question many times, so those jobs are numbered in the order of asking.
    """
    turns: defaultdict[str, Iterator[int]] = defaultdict(count)

    def key_of(job: ModelJob) -> str:
        if not job.single:
            return job.key
        return f"{job.key}/{next(turns[job.key])}"

    return key_of


def read_shards(files: Sequence[Path], kind: type[AnyShard]) -> list[AnyShard]:
    """The shards in these files, in order. Raises InputError unless they are distinct parts of one run."""
    shards: list[AnyShard] = []
    for file in files:
        try:
            shard = kind.model_validate_json(decode(file.read_bytes(), str(file)))
        except ValidationError as invalid:
            cause = f"This is not a shard of this run ({describe_invalid(invalid)})."
            fix = "Name only the files that `--shard` wrote, all from one command and one version of evalbot."
            raise InputError(cause, fix=fix, file=str(file)) from None
        if shards and (shard.slice.of, shard.arguments) != (shards[0].slice.of, shards[0].arguments):
            cause = f"This shard is from another run than {files[0]}."
            raise InputError(cause, fix="Give every shard the same options and input.", file=str(file))
        if any(shard.slice == other.slice for other in shards):
            cause = f"Shard {shard.slice.number} is given twice."
            raise InputError(cause, fix="Name it once.", file=str(file))
        shards.append(shard)
    return sorted(shards, key=lambda shard: shard.slice)


def spent_by(shards: Sequence[Shard]) -> CallBudget:
    """The calls and tokens of all the shards together."""
    total = CallBudget(stopped=missing_shards(shards))
    for shard in shards:
        spent = shard.spent
        total.calls += spent.calls
        total.stopped = total.stopped or spent.stopped
        add_tokens(total.tokens, spent.tokens)
        for stage, causes in spent.stages.items():
            total.stages.setdefault(stage, Counter()).update(causes)
    return total


def missing_shards(shards: Sequence[Shard]) -> str | None:
    """A sentence that names the run's other shards, if there are any."""
    total = shards[0].slice.of
    present = {shard.slice.number for shard in shards}
    missing = [f"{number}/{total}" for number in range(1, total + 1) if number not in present]
    if not missing:
        return None
    return f"Missing from the merge: shard {', '.join(missing)}."


def _disclosed(job: ModelJob, outcome: Outcome, quote: Quote, *, is_needed: bool) -> Outcome:
    """The outcome without the text that `quote` withholds, but for what the record needs.

    In CI, a shard becomes an artifact that others can read.
    """
    golden = isinstance(job.trace, GoldenTrace)
    if not in_ci() or may_quote(quote, golden=golden) or isinstance(outcome, Stale):
        return outcome
    if isinstance(outcome, Failure):
        return replace(outcome, detail=None)
    if golden and is_needed:
        return outcome
    return replace(outcome, reasoning=None)
