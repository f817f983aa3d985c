"""What has been learnt about a model by calling it.

It outlives the clients, which last one event loop. In the Python API it lasts as long as the judge.
"""

from collections.abc import Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field

from evalbot.llm.endpoints import Endpoint
from evalbot.llm.prompt_cache import takes_marks
from evalbot.llm.question import Extra, Question
from evalbot.llm.truncation import ContextWindow


@dataclass(eq=False)
class PromptProfile:
    """How the calls have fared that differ only in their trace, which is to say one judge's."""

    has_answered: bool = False
    refusals_in_a_row: int = 0
    cached_until: float = 0
    """Until when, by `time.monotonic`, the provider should hold their prefix."""
    warming: Future[None] | None = None
    """Is done when the call that writes their prefix has ended. Any thread or event loop can wait for it."""

    def note_completion(self) -> None:
        self.has_answered = True
        self.refusals_in_a_row = 0


@dataclass
class ModelProfile:
    """How much one model reads, and what may be added to a call to it."""

    window: ContextWindow
    takes_cache_marks: bool
    has_answered: bool = False
    unsupported: set[Extra] = field(default_factory=set)

    def extras_for(self, question: Question) -> frozenset[Extra]:
        """What to add to a call for this question."""
        extras: set[Extra] = set()
        if question.wants_confidence:
            extras.add("logprobs")
        if self.takes_cache_marks:
            extras.add("cache marks")
        return frozenset(extras - self.unsupported)


class Profiles:
    """The profiles of one endpoint's models and prompts. Each is made when it is first asked for."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._models: dict[str, ModelProfile] = {}
        self._prompts: dict[Hashable, PromptProfile] = {}

    def model(self, question: Question) -> ModelProfile:
        name = question.model
        if name not in self._models:
            window = ContextWindow(self._endpoint.is_local)
            self._models[name] = ModelProfile(window, takes_marks(self._endpoint, name))
        return self._models[name]

    def prompt(self, question: Question) -> PromptProfile:
        key = (question.model, question.prefix, question.reply_format.kind, repr(question.params))
        if key not in self._prompts:
            self._prompts[key] = PromptProfile()
        return self._prompts[key]
