"""How sure a model was of its verdict, from the log-probabilities of the reply's tokens."""

import math
import re
from collections.abc import Sequence
from typing import Any

from evalbot.llm.loose_json import at, text_of

_VALUE_START = re.compile(r'(?<!\\)"(?:verdict|grade)"\s*:\s*"?', re.IGNORECASE)


def confidence(tokens: Any, choice: str | int, choices: Sequence[str | int]) -> float | None:
    """How likely `choice` was against the other `choices`. None if the tokens do not tell."""
    token = _first_token_of_value(tokens)
    chosen = _probability(token)
    alternatives = at(token, "top_logprobs")
    if not chosen or not isinstance(alternatives, list) or not alternatives:
        return chosen
    rivals = [str(other) for other in choices if other != choice]
    return chosen / (chosen + _probability_of_rivals(alternatives, rivals))


def _first_token_of_value(tokens: Any) -> Any:
    """The token with which the last verdict or grade in the reply starts."""
    if not isinstance(tokens, list):
        return None
    texts = [text_of(at(token, "token")) for token in tokens]
    starts = [match.end() for match in _VALUE_START.finditer("".join(texts))]
    if not starts:
        return None
    end = 0
    for token, text in zip(tokens, texts, strict=True):
        end += len(text)
        if end > starts[-1]:
            return token
    return None


def _probability_of_rivals(alternatives: list[Any], rivals: Sequence[str]) -> float:
    """Only real answers count, since some servers report the odds before the schema ruled words out."""
    probabilities = [_probability(alternative) or 0.0 for alternative in alternatives]
    of_rivals = 0.0
    for alternative, probability in zip(alternatives, probabilities, strict=True):
        text = text_of(at(alternative, "token")).strip(' ":').lower()
        if text and any(rival.startswith(text) for rival in rivals):
            of_rivals += probability
    if of_rivals:
        return of_rivals
    # A rival that is not listed is no likelier than the last that is, or than all that is left over.
    left_over = max(0.0, 1 - sum(probabilities))
    return min(left_over, *probabilities)


def _probability(token: Any) -> float | None:
    logprob = at(token, "logprob")
    if isinstance(logprob, int | float) and logprob <= 0:
        return math.exp(logprob)
    return None
