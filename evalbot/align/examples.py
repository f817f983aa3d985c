"""Chooses `train` traces as worked examples, by how much their words resemble the judge's mistakes."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from math import log, sqrt

from evalbot.gate.cases import text_of
from evalbot.traces.trace import Fields, GoldenTrace, Trace

# An example is paid for again in every call that the judge ever makes.
_MOST_CHARACTERS = 8000


def nearest_pair(
    train: Sequence[GoldenTrace], mistakes: Sequence[GoldenTrace], content: Callable[[Trace], Fields]
) -> tuple[str, ...]:
    """The ids of a failure and a pass, or nothing if one is lacking. One label alone would tilt the judge."""
    texts = {trace.id: " ".join(text_of(content(trace)).values()) for trace in (*train, *mistakes)}
    words = {id: set(re.findall(r"\w+", text.casefold())) for id, text in texts.items()}
    traces_with_word = Counter(word for of_trace in words.values() for word in of_trace)

    def similarity(trace: GoldenTrace) -> float:
        """The shared words, each weighted by its rarity, and discounted for the trace's length."""
        with_same_label = [mistake for mistake in mistakes if mistake.label == trace.label]
        total = 0.0
        for mistake in with_same_label or mistakes:
            # A fixed order gives the same sum in every process.
            for word in sorted(words[trace.id] & words[mistake.id]):
                total += log(len(words) / traces_with_word[word])
        return total / sqrt(len(words[trace.id]) + 1)

    short = [trace for trace in train if len(texts[trace.id]) <= _MOST_CHARACTERS]
    failures = [trace for trace in short if trace.label == "fail"]
    passes = [trace for trace in short if trace.label == "pass"]
    if not failures or not passes:
        return ()
    return max(failures, key=similarity).id, max(passes, key=similarity).id
