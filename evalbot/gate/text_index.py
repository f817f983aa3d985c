"""Golden traces by their text, for finding those that a rubric quotes or that `train` duplicates."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

from evalbot.traces.conversation import as_turns
from evalbot.traces.trace import Fields, GoldenTrace, Trace
from evalbot.traces.transcript import transcript

# A rubric may hold a shorter text than this by chance.
SHORTEST_QUOTATION = 16
# Texts are first compared by this many characters, which spares nearly all of them the full comparison.
PREFIX_CHARACTERS = 40
_SQUASHED_PREFIX_CHARACTERS = PREFIX_CHARACTERS // 2


class TextIndex:
    """Judges that see the same fields of the same traces share one index."""

    def __init__(self, traces: Sequence[GoldenTrace], content: Callable[[Trace], Fields]) -> None:
        self._traces = traces
        self._content = content

    def opening_in(self, rubric: str) -> set[str]:
        """The ids of the traces in which some text starts as a passage of the squashed rubric does."""
        ids: set[str] = set()
        for length in set(map(len, self._by_opening)):
            passages = {rubric[start : start + length] for start in range(len(rubric) - length + 1)}
            for passage in passages & self._by_opening.keys():
                ids.update(self._by_opening[passage])
        return ids

    @cached_property
    def duplicates(self) -> dict[str, str]:
        """For each trace that is duplicated in `train`, the id that it has there."""
        train = {identity(self._content(trace)): trace.id for trace in self._traces if trace.split == "train"}
        if not train:
            return {}
        prefixes = {text[:_SQUASHED_PREFIX_CHARACTERS] for texts in train for text in texts}
        duplicates = {}
        for trace in self._traces:
            if trace.split == "train":
                continue
            content = self._content(trace)
            if all(_may_start_with_one_of(value, prefixes) for value in content.values()):
                id_in_train = train.get(identity(content))
                if id_in_train:
                    duplicates[trace.id] = id_in_train
        return duplicates

    @cached_property
    def _by_opening(self) -> dict[str, list[str]]:
        ids = defaultdict(list)
        for trace in self._traces:
            for text in quotable_texts(self._content(trace)):
                opening = squash(text[:PREFIX_CHARACTERS])[:SHORTEST_QUOTATION]
                ids[opening].append(trace.id)
        return ids


def identity(content: Fields) -> tuple[str, ...]:
    """Equal for two traces that a judge would read as the same."""
    return tuple(squash(transcript(value)) for value in content.values())


def squash(text: str) -> str:
    """The text without its wrapping, letter case and block-quote marks, which a quotation may change."""
    return " ".join(text.replace(">", " ").casefold().split())


def quotable_texts(content: Fields) -> list[str]:
    """The texts of a trace that would give it away. `context` would not, since many traces share it."""
    texts = []
    for name, value in content.items():
        if name != "context":
            texts += _texts(value)
    return texts


def _texts(value: Any) -> list[str]:
    if isinstance(value, str) and value[:1].isalnum():
        return [value]  # It cannot be JSON, so it needs no parsing.
    turns = as_turns(value)
    if turns:
        return [turn.text for turn in turns if turn.role in ("user", "assistant") and turn.text]
    if isinstance(value, str):
        return [value]
    if isinstance(value, dict):
        return _texts_of_each(value.values())
    if isinstance(value, list):
        return _texts_of_each(value)
    return []


def _texts_of_each(values: Iterable[Any]) -> list[str]:
    return [text for value in values for text in _texts(value)]


def _may_start_with_one_of(value: Any, prefixes: set[str]) -> bool:
    """False only for plain text that surely starts otherwise."""
    if not isinstance(value, str) or value.lstrip().startswith("["):
        return True
    start = squash(value[:PREFIX_CHARACTERS])
    return len(start) < _SQUASHED_PREFIX_CHARACTERS or start[:_SQUASHED_PREFIX_CHARACTERS] in prefixes
