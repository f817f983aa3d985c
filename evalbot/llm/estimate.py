"""The calls and tokens that a dry run expects."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from evalbot.core.verdicts import TokenCount, Tokens, add_tokens
from evalbot.llm.endpoints import Endpoint
from evalbot.llm.prompt_cache import cached_prefix, takes_marks
from evalbot.llm.question import BYTES_A_TOKEN, Message, Question

_TOKENS_AN_IMAGE = 1000
_TOKENS_AN_ANSWER = 150
_FEWEST_CACHED_TOKENS = 1024


@dataclass
class Estimate:
    """A sum over the questions that a dry run did not put."""

    calls: int = 0
    tokens: Tokens = field(default_factory=dict)
    _cached_prefixes: set[Hashable] = field(default_factory=set)

    def add(self, question: Question, endpoint: Endpoint) -> None:
        """Counts the calls that the question's verdict still needs."""
        calls = question.fewest_calls
        prompt = _tokens_in(question.messages)
        count = TokenCount(calls * prompt, calls * _TOKENS_AN_ANSWER)
        if takes_marks(endpoint, question.model):
            count = self._with_caching(count, question, prompt)
        self.calls += calls
        add_tokens(self.tokens, {question.model: count})

    def _with_caching(self, count: TokenCount, question: Question, prompt: int) -> TokenCount:
        """The first call with a prefix writes it, and the rest read it. Votes cache the trace too."""
        prefix = tuple(cached_prefix(question))
        shared = _cacheable(_tokens_in(prefix))
        cached = _cacheable(prompt) if question.is_repeated else shared
        key = (question.model, prefix)
        read_by_first_call = shared if key in self._cached_prefixes else 0
        self._cached_prefixes.add(key)
        read = read_by_first_call + (question.fewest_calls - 1) * cached
        return count._replace(cache_read=read, cache_write=cached - read_by_first_call)


def _tokens_in(messages: Sequence[Message]) -> int:
    text = sum(message.size // BYTES_A_TOKEN for message in messages)
    images = sum(len(message.images) for message in messages)
    return text + images * _TOKENS_AN_IMAGE


def _cacheable(tokens: int) -> int:
    if tokens < _FEWEST_CACHED_TOKENS:
        return 0
    return tokens
