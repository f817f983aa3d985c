"""What to tell the user about rows that could not be read: their fields, and a command to try."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from evalbot.core.errors import listed
from evalbot.traces.conversation import as_turns
from evalbot.traces.importers.event_lines import SPEAKER_KEYS, TYPE_KEYS, session_key
from evalbot.traces.importers.source_texts import JsonPath, SourceText, path_text, prose_in, texts_in
from evalbot.traces.trace import Fields
from evalbot.traces.values import literal

_FIELDS_SHOWN = 15
_DEEPEST_FIELD = 4


def fields_found(rows: Sequence[Fields]) -> str:
    """The rows' fields, as `--map` names them. It quotes none of their values."""
    paths = dict.fromkeys(path_text(path) for row in rows for path, _ in _fields(row, ()))
    return listed(paths, _FIELDS_SHOWN)


def options_to_try(rows: Sequence[Fields]) -> list[str]:
    """The likeliest `--map` and `--join` for these rows. Empty if nothing suggests any."""
    if not rows:
        return []
    options = []
    for field, path in _likeliest_paths(rows).items():
        if path and path != field:
            options += ["--map", f"{field}={path}"]
    session = _repeated_session(rows)
    if session:
        options += ["--join", path_text((session,))]
    return options


def _fields(value: Any, path: JsonPath) -> Iterator[tuple[JsonPath, Any]]:
    """Each value that is not taken apart further. A list's first item stands for the others."""
    value = literal(value)
    if len(path) < _DEEPEST_FIELD and value and isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(item, (*path, key))
    elif len(path) < _DEEPEST_FIELD and value and isinstance(value, list) and not as_turns(value):
        yield from _fields(value[0], (*path, 0))
    else:
        yield path, value


def _likeliest_paths(rows: Sequence[Fields]) -> dict[str, str]:
    for path, value in _fields(rows[0], ()):
        speakers = {turn.role for turn in (isinstance(value, list) and as_turns(value)) or ()}
        if {"user", "assistant"} <= speakers:
            return {"messages": path_text(path)}
    named = [text for row in rows for text in texts_in(row) if text.kind in ("question", "reply")]
    prose = [text for row in rows for text in prose_in(row)]
    question = _commonest([text for text in named if text.kind == "question"])
    reply = _commonest([text for text in named if text.kind == "reply"])
    in_order = dict.fromkeys(path_text(path) for row in rows for path, _ in _fields(row, ()))
    with_prose = _by_frequency(prose)
    others = [path for path in in_order if path in with_prose and path not in (question, reply)]
    speaker = _speaker_key(rows)
    has_one_place = question == reply if question else len(others) == 1 and not reply
    if speaker and has_one_place:
        return {"role": path_text((speaker,)), "content": question or others[0]}
    unnamed = iter(others)
    return {"input": question or next(unnamed, ""), "output": reply or next(unnamed, "")}


def _by_frequency(texts: list[SourceText]) -> list[str]:
    return [path for path, _ in Counter(path_text(text.path) for text in texts).most_common()]


def _commonest(texts: list[SourceText]) -> str:
    return next(iter(_by_frequency(texts)), "")


def _speaker_key(rows: Sequence[Fields]) -> str:
    """A key in which the rows differ, and which may name who speaks."""
    for key in (*SPEAKER_KEYS, *TYPE_KEYS):
        if len({row[key] for row in rows if isinstance(row.get(key), str)}) > 1:
            return key
    return ""


def _repeated_session(rows: Sequence[Fields]) -> str:
    """The key of a session that several of the rows share."""
    key = next(filter(None, map(session_key, rows)), "")
    sessions = [str(row[key]) for row in rows if key in row]
    return key if len(set(sessions)) < len(sessions) else ""
