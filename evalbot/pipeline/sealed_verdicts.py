"""Verdicts on the product's traces, encrypted so that each can be read only by somebody who has its trace.

A judge's reasoning repeats the trace. In this form it can lie in an artifact, whatever `quote` says.
"""

from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from dataclasses import replace

from nacl.exceptions import CryptoError
from nacl.secret import SecretBox
from pydantic import TypeAdapter

from evalbot.core.digest import digest
from evalbot.core.verdicts import Failure, Outcome, Stale, Verdict
from evalbot.llm.cache import Cache
from evalbot.pipeline.model_caller import ModelCaller, ModelJob, Until
from evalbot.pipeline.replay import Recorder

_OUTCOME: TypeAdapter[Verdict | Failure] = TypeAdapter(Verdict | Failure)


def seal(recorder: Recorder) -> dict[str, str]:
    """Each outcome that the recorder has kept, by its job's key."""
    sealed = {}
    for key, (job, outcome) in recorder.answered.items():
        if isinstance(outcome, Verdict) and outcome.verdict == "pass":
            # Most traces pass, and their reasoning would make the file several times as large.
            outcome = replace(outcome, reasoning=None, tokens=None)
        encrypted = _box_for(job).encrypt(_OUTCOME.dump_json(outcome, exclude_none=True))
        sealed[key] = b64encode(encrypted).decode()
    return sealed


class Unsealer(ModelCaller):
    """Answers from sealed verdicts, and makes no call."""

    def __init__(self, sealed: Mapping[str, str]) -> None:
        super().__init__({}, Cache(None))
        self._sealed = sealed

    def ask(self, jobs: Sequence[ModelJob], until: Until | None = None) -> list[Outcome]:
        return [self._outcome_of(job) for job in jobs]

    def _outcome_of(self, job: ModelJob) -> Outcome:
        try:
            return _OUTCOME.validate_json(_box_for(job).decrypt(b64decode(self._sealed[job.key])))
        except (KeyError, ValueError, CryptoError):
            return Stale()


def _box_for(job: ModelJob) -> SecretBox:
    """The cipher whose key is a hash of all that the judge reads of the trace."""
    return SecretBox(bytes.fromhex(digest(["sealed verdict", job.judge.content(job.trace)], length=64)))
