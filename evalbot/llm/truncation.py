"""Telling from the token count that a server cut a prompt without saying so, as Ollama does."""

import re

# Tokenizers split at least this finely: a word with the mark before it, three digits, or a run of marks.
_PIECE = re.compile(r"[^\w\s]?[^\W\d_]{1,16}|\d{1,3}|[^\w\s]{1,64}")
# No context window is this small, so a lower count comes from a server that does not really count.
_SMALLEST_WINDOW = 256
_MARGIN = 0.9
# Prose runs at 4 to 5 characters a token, so denser counts need no closer look.
_PLAUSIBLE_CHARACTERS_PER_TOKEN = 4.2


def fewest_tokens(text: str) -> int:
    return int(_PIECE.subn("", text)[1] * _MARGIN)


def was_truncated(text: str, prompt_tokens: int) -> bool:
    if prompt_tokens < _SMALLEST_WINDOW or len(text) <= prompt_tokens * _PLAUSIBLE_CHARACTERS_PER_TOKEN:
        return False
    return prompt_tokens < fewest_tokens(text)
