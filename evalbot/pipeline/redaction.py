"""The one way from a trace in a log to a row that may be committed to a golden file."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

from evalbot.core.digest import digest
from evalbot.core.errors import InputError, listed
from evalbot.core.verdicts import Verdict
from evalbot.core.vocabulary import Label, SensitiveKind, loose, pluralize
from evalbot.files.text import decode
from evalbot.judges.base import LocalJudge
from evalbot.pipeline.project import Project
from evalbot.redaction.redactor import Redactor, describe, hashed_id
from evalbot.traces.fields import as_text, lookup
from evalbot.traces.trace import Fields, Trace
from evalbot.traces.values import as_string, unpacked


class RedactionChanges(NamedTuple):
    """What redaction did to one trace."""

    replaced: dict[SensitiveKind, int]
    is_hashed: bool
    """Whether its id or group became a hash."""
    changed_rules: list[str]
    """The rules that give it another verdict now."""

    def __bool__(self) -> bool:
        return bool(self.replaced or self.is_hashed or self.changed_rules)


_NO_CHANGES = RedactionChanges({}, is_hashed=False, changed_rules=[])


class Redaction:
    """Redacts the traces of one command, and counts what it replaced."""

    def __init__(
        self,
        redactor: Redactor,
        drop: Collection[str] = (),
        identifiers: Collection[str] = ("id",),
        rules: Sequence[LocalJudge] = (),
    ) -> None:
        """`identifiers` are the fields with an id or a group. `rules` are watched for a changed verdict."""
        self.redactor = redactor
        self._drop = list(dict.fromkeys(drop))
        self._identifiers = list(dict.fromkeys(identifiers))
        self._rules = rules
        self.replaced: Counter[SensitiveKind] = Counter()
        self._hashed = 0
        self._text_digests: dict[str, str] = {}
        self._dropped: set[str] = set()
        self._changed_verdicts: dict[str, list[str]] = {}

    @classmethod
    def of(
        cls,
        project: Project | None,
        keep: Iterable[SensitiveKind] = (),
        drop: Iterable[str] = (),
        identifiers: Iterable[str] = (),
    ) -> Self:
        """Follows the config, if there is one. The other arguments add to what it says."""
        if project is None:
            return cls(Redactor([*keep]), [*drop], ["id", *identifiers])
        config = project.config
        redactor = Redactor([*config.redact.keep, *keep], _spelled_out(project))
        identifiers = ["id", *identifiers, *_identifiers(project)]
        return cls(redactor, [*config.redact.drop, *drop], identifiers, _rules(project))

    def apply(self, fields: Fields) -> Fields:
        """The trace as it may be committed. Applying this twice changes nothing more."""
        redacted, changes = self.redact(fields)
        self.count(as_text(redacted.get("id")) or "a trace with no id", changes)
        return redacted

    def redact(self, fields: Fields) -> tuple[Fields, RedactionChanges]:
        """As `apply`, for a trace that may not be written. The summary has only what `count` is given."""
        trimmed = self._without_dropped_fields(fields)
        with_safe_ids = self._with_safe_ids(trimmed)
        redacted = self.redactor.redact(with_safe_ids)
        result = redacted.fields
        if not redacted.replaced and with_safe_ids is fields:
            return result, _NO_CHANGES
        is_hashed = with_safe_ids is not trimmed
        # An id may repeat a value that only another field's name gave away, such as a phone number.
        for path in self._identifiers if redacted.replaced else ():
            id = lookup(with_safe_ids, path)
            if isinstance(id, str | int) and lookup(result, path) not in (id, None):
                result = _with_value(result, path, hashed_id(as_text(id).strip()))
                is_hashed = True
        changed_rules = [
            rule.name for rule in self._rules if _verdict(rule, fields) != _verdict(rule, result)
        ]
        return result, RedactionChanges(redacted.replaced, is_hashed, changed_rules)

    def safe_id(self, id: str, field: str) -> str:
        """An id that is made from a field, or its hash if it is personal data or the field is dropped."""
        if any(f"{loose(field)}.".startswith(f"{loose(path)}.") for path in self._drop):
            return hashed_id(id)
        return self.redactor.safe_id(id, field)

    def count(self, id: str, changes: RedactionChanges) -> None:
        """Adds to the summary what was done to a trace that is written."""
        self.replaced.update(changes.replaced)
        self._hashed += changes.is_hashed
        for rule in changes.changed_rules:
            self._changed_verdicts.setdefault(rule, []).append(id)

    def content_digest(self, fields: Fields) -> str:
        """A digest that two traces share if they are equal after redaction. It counts nothing."""
        for path in self._drop:
            fields = _without(fields, path)
        return self.redactor.content_digest(self._with_safe_ids(fields))

    def text_digest(self, content: Fields) -> str:
        """`content_digest` for what a judge sees, which a table holds as JSON in a cell."""
        content = {field: unpacked(value) for field, value in content.items()}
        exact = digest(content, 32)
        if exact not in self._text_digests:
            self._text_digests[exact] = self.content_digest(content)
        return self._text_digests[exact]

    def summary(self) -> list[str]:
        """Sentences that say what was replaced, and what was not."""
        sentences = []
        if self.replaced:
            sentences.append(f"Replaced {describe(self.replaced)} with made-up values.")
        if self._hashed:
            traces = pluralize(self._hashed, "trace")
            sentences.append(f"Hashed the id or group of {traces}, because it was personal data.")
        for rule, ids in self._changed_verdicts.items():
            sentences.append(
                f"Redaction changes the verdict of `{rule}` on {listed(ids)}. If the rule needs the real "
                "values, list their kind under `redact: {keep: [...]}` in the config."
            )
        never_found = [path for path in self._drop if path not in self._dropped]
        if never_found:
            sentences.append(f"No trace has the field {listed(never_found)}, so nothing was dropped for it.")
        sentences.append("People's names in free text remain, so read the traces before you commit them.")
        return sentences

    def _without_dropped_fields(self, fields: Fields) -> Fields:
        for path in self._drop:
            trimmed = _without(fields, path)
            if trimmed != fields:
                self._dropped.add(path)
                fields = trimmed
        return fields

    def _with_safe_ids(self, fields: Fields) -> Fields:
        for path in self._identifiers:
            value = lookup(fields, path)
            if not isinstance(value, str | int):
                continue
            id = as_text(value).strip()
            safe_id = self.redactor.safe_id(id, path)
            if safe_id != id:
                fields = _with_value(fields, path, safe_id)
        return fields


def _spelled_out(project: Project) -> Iterator[str]:
    """The texts that define the judges. A value in them is public already, and a verdict may turn on it."""
    for judge in project.config.judges.values():
        yield from _texts_in(judge.model_dump(mode="json", exclude={"waivers"}, exclude_defaults=True))
        for path in judge.named_files(project.files.folder):
            with suppress(InputError):
                yield decode(project.tree.read(path) or b"", path)


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts_in(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _texts_in(item)


def _identifiers(project: Project) -> list[str]:
    fields = [project.config.group]
    for judge in project.config.judges.values():
        fields += [*judge.id, judge.group]
    return [field for field in fields if field]


def _rules(project: Project) -> list[LocalJudge]:
    """The judges that cost nothing to ask, and run none of the repository's code."""
    rules = []
    for name, config in project.config.judges.items():
        if config.asks_model or config.runs_code or config.verdict_fields:
            continue
        judge = project.judge(name)
        if isinstance(judge, LocalJudge):
            rules.append(judge)
    return rules


def _verdict(rule: LocalJudge, fields: Fields) -> Label | None:
    try:
        outcome = rule.decide(Trace("", fields))
    except InputError:
        return None
    if isinstance(outcome, Verdict):
        return outcome.verdict
    return None


def _without(value: Any, path: str) -> Any:
    """A copy without the field at a dotted path, however that is spelled.

    A list on the way loses it in every item, and JSON that is stored as text loses it too.
    """
    if isinstance(value, str):
        inner = unpacked(value)
        trimmed = inner if isinstance(inner, str) else _without(inner, path)
        return value if trimmed == inner else as_string(trimmed)
    if isinstance(value, list):
        return [_without(item, path) for item in value]
    if not isinstance(value, dict):
        return value
    path = loose(path)
    kept = {}
    for key, inner in value.items():
        name = loose(key)
        if path.startswith(f"{name}."):
            kept[key] = _without(inner, path.removeprefix(f"{name}."))
        elif name != path and not name.startswith(f"{path}."):
            kept[key] = inner
    return kept


def _with_value(container: Any, path: str, value: str) -> Any:
    """A copy with this value at a path that `lookup` finds."""
    if isinstance(container, dict) and path in container:
        return container | {path: value}
    step, _, rest = path.partition(".")
    changed = container.copy()
    key = int(step) if isinstance(container, list) else step
    if rest:
        changed[key] = _with_value(container[key], rest, value)
    else:
        changed[key] = value
    return changed
