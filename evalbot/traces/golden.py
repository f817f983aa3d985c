"""From the rows of golden files to one judge's labelled traces, and where a new label goes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

from evalbot.config.judge import JudgeConfig
from evalbot.core.errors import InputError, listed
from evalbot.core.vocabulary import SEVERITIES, SPLITS, Label
from evalbot.files.rows import Row
from evalbot.traces.fields import as_choice, as_text, lookup, trace_id
from evalbot.traces.labels import LabelReader, majority
from evalbot.traces.trace import GoldenTrace, Trace
from evalbot.traces.values import as_object

Choice = TypeVar("Choice", bound=str)

_SEVERITIES = {severity.casefold(): severity for severity in SEVERITIES}
_SPLITS = {split.casefold(): split for split in SPLITS}


@dataclass(frozen=True)
class OwnOrShared:
    """A label, note or severity: the judge's own where the trace has one, else the one that judges share."""

    holder: str
    own: tuple[str, ...]
    shared: str
    writes_own: bool

    def source(self, trace: Trace) -> str:
        """The field that counts."""
        for field in self.own:
            if (self.holder in trace.fields or field in trace.fields) and text_at(trace, field):
                return field
        return self.shared

    def read(self, trace: Trace) -> str:
        return text_at(trace, self.source(trace))

    def choice(self, trace: Trace) -> str:
        return as_choice(lookup(trace.fields, self.source(trace))).upper()

    def field(self, trace: Trace) -> str:
        """Where a new value goes."""
        source = self.source(trace)
        if self.writes_own and self.own and source == self.shared:
            return self.own[0]
        return source


@dataclass(frozen=True)
class RaterFields:
    """Where one person's work for one judge is kept.

    The first rater's fields are the judge's `label`, `note` and `severity`. Where judges would share those,
    one judge's are `labelled_for.NAME`, `notes.NAME` and `severities.NAME`. `labels.NAME` may hold anything,
    so it is read only where the config names it. A further rater's stand beside them, as `label_ben` does.
    """

    label: OwnOrShared
    note: OwnOrShared
    severity: OwnOrShared
    settled: str
    suffix: str

    @classmethod
    def of(cls, name: str, judge: JudgeConfig, beside: Sequence[JudgeConfig] = (), field: str = "") -> Self:
        """The rater whose label the config has in `field`, by default the first.

        `beside` are the judges that read the same file. They decide only where new values go.
        """
        first = judge.label.field[0]
        field = field or first
        suffix = ""
        if field != first:
            suffix = "_" + field.removeprefix(f"{first}_").rpartition(".")[2]
        # The key of `labels.KEY` comes first, so that renaming the judge loses no severity.
        key = first.removeprefix("labels.") if first.startswith("labels.") else ""
        keys = [each for each in dict.fromkeys([key, name]) if each]
        others = [other for other in beside if not _have_same_labels(other, judge)]
        shares_label_field = any(other.label.field[0] == first for other in others)
        keeps_own_notes = bool(key or others)

        def annotation(holder: str, keys: list[str], shared: str, writes_own: bool) -> OwnOrShared:
            return OwnOrShared(holder, tuple(f"{holder}.{each}{suffix}" for each in keys), shared, writes_own)

        return cls(
            label=annotation("labelled_for", [] if key else keys, field, shares_label_field),
            note=annotation("notes", keys, f"note{suffix}", keeps_own_notes),
            severity=annotation("severities", keys, f"severity{suffix}", keeps_own_notes),
            settled=f"settled_as.{name}{suffix}",
            suffix=suffix,
        )


def label_fields(name: str, judge: JudgeConfig, trace: Trace) -> list[str]:
    """Where this trace has each rater's label or grade for the judge."""
    return [RaterFields.of(name, judge, field=field).label.source(trace) for field in judge.label.field]


def spelling(label: Label, judge: JudgeConfig, traces: Iterable[Trace]) -> Any:
    """The config's first word for `label`, as the traces write it: `FAIL`, or `true` and not `"true"`."""
    words = LabelReader.of(judge).spellings[label]
    values = (lookup(trace.fields, field) for trace in traces for field in judge.label.field)
    in_use = {as_text(value).casefold(): value for value in values}
    return next((in_use[word.casefold()] for word in words if word.casefold() in in_use), words[0])


def text_at(trace: Trace, field: str) -> str:
    return as_text(lookup(trace.fields, field)).strip()


def golden_traces(files: Mapping[str, Sequence[Row]], judge: JudgeConfig, name: str) -> list[GoldenTrace]:
    """The rows as one judge's traces. Under its `name`, a row may keep a label, severity and note for it."""
    return GoldenReading(files, judge.id).traces(judge, name)


class GoldenReading:
    """The rows of some files as traces. Judges that read a row alike get the same object for it."""

    def __init__(self, files: Mapping[str, Sequence[Row]], id_fields: Sequence[str]) -> None:
        traces: dict[str, GoldenTrace] = {}
        for file, rows in files.items():
            if not rows:
                fix = "Add some, or take it out of `golden`."
                raise InputError("The file holds no traces.", fix=fix, file=file)
            for row in rows:
                trace = GoldenTrace(trace_id(row.fields, id_fields), row.fields, file, row.line, row.index)
                if not trace.id:
                    raise _missing_id(trace, id_fields)
                if trace.id in traces:
                    raise _duplicate_id(trace, traces[trace.id])
                if "split" in row.fields:
                    trace.split = _choice(trace, "split", "split", _SPLITS)
                traces[trace.id] = trace
        self._rows = list(traces.values())
        self._names: set[str] = set().union(*(trace.fields for trace in self._rows))
        self._lists: dict[object, list[GoldenTrace]] = {}
        self._variants: dict[object, GoldenTrace] = {}

    def traces(self, judge: JudgeConfig, name: str) -> list[GoldenTrace]:
        """The traces with this judge's labels, severities and notes."""
        raters = [RaterFields.of(name, judge, field=field) for field in judge.label.field]
        labels = tuple(self._pruned(rater.label) for rater in raters if judge.is_binary)
        severity = self._pruned(raters[0].severity)
        note = self._pruned(raters[0].note)
        key = (labels, severity, note, judge.label, judge.grading)
        if key not in self._lists:
            self._lists[key] = list(self._annotated(LabelReader.of(judge), labels, severity, note))
        return self._lists[key]

    def _pruned(self, annotation: OwnOrShared) -> OwnOrShared:
        """The annotation without those of the judge's own fields that no row has."""
        own = tuple(field for field in annotation.own if self._has(field))
        return replace(annotation, own=own, writes_own=False)

    def _has(self, field: str) -> bool:
        return field in self._names or field.partition(".")[0] in self._names

    def _annotated(
        self,
        reader: LabelReader,
        labels: Sequence[OwnOrShared],
        severities: OwnOrShared,
        notes: OwnOrShared,
    ) -> Iterator[GoldenTrace]:
        """Each row with what these fields say. The first judge writes on the rows, and others get copies."""
        has_severities = severities.own or self._has(severities.shared)
        has_notes = notes.own or self._has(notes.shared)
        is_first_judge = not self._lists
        has_one_rater = len(labels) == 1
        for row in self._rows:
            ratings: tuple[Label, ...] = ()
            if has_one_rater:
                label = reader.rating(row, labels[0].source(row))
            else:
                given = (reader.rating(row, each.source(row)) for each in labels)
                ratings = tuple(filter(None, given))
                label = majority(list(ratings))
            severity = None
            if has_severities:
                severity = _choice(row, "severity", severities.source(row), _SEVERITIES)
            note = notes.read(row) if has_notes else ""
            if is_first_judge:
                row.label = label
                row.ratings = ratings
                row.severity = severity
                row.note = note
            if (
                row.label == label
                and row.severity == severity
                and row.note == note
                and row.ratings == ratings
            ):
                yield row
                continue
            key = (row.id, label, ratings, severity, note)
            if key not in self._variants:
                self._variants[key] = replace(row, label=label, ratings=ratings, severity=severity, note=note)
            yield self._variants[key]


def require_both_labels(name: str, traces: Sequence[GoldenTrace], judge: JudgeConfig) -> None:
    """Refuses a golden set with no fail or no pass, on which a judge that never varies would look perfect."""
    present = {trace.label for trace in traces if trace.split != "train"} - {None}
    if len(present) == 2:
        return
    first = traces[0]
    if not any(trace.label for trace in traces):
        cause = f"No trace has a label in {listed(judge.label.field)}, so nothing measures `{name}`."
        fix = (
            f"Label some, or set `label` to the right field. The first trace has {listed(first.fields, 12)}."
        )
    else:
        lacking = " or ".join(f"`{label}`" for label in ("fail", "pass") if label not in present)
        cause = f"No golden trace outside `train` is labelled {lacking} for `{name}`."
        fix = "A matrix needs both a fail and a pass: add some, or set `gate: false` for now."
    raise InputError(cause, fix=fix, file=first.file)


def refuse_misspelt_raters(traces: Sequence[GoldenTrace], judge: JudgeConfig) -> None:
    """Refuses a rater's field that no trace has, if the traces have one with nearly that name.

    The other raters' majority would decide without it. A rater who has yet to start is no error.
    """
    raters = judge.label.field
    if len(raters) < 2 or not traces:
        return
    for rater in raters:
        if any(lookup(trace.fields, rater) is not None for trace in traces):
            continue
        from difflib import get_close_matches

        fields = list(traces[0].fields)
        parent = rater.rpartition(".")[0]
        if parent:
            fields += [f"{parent}.{key}" for key in as_object(lookup(traces[0].fields, parent))]
        unused = [field for field in fields if field not in raters and field != parent]
        near = get_close_matches(rater, unused, 1, cutoff=0.9)
        if near and rater not in fields:
            cause = f"No trace has the rater's field `{rater}`."
            raise InputError(cause, fix=f"Did you mean `{near[0]}`?", file=traces[0].file)


def _have_same_labels(one: JudgeConfig, other: JudgeConfig) -> bool:
    """Whether two judges mean the same by a label, which takes the same field and the same golden files."""
    return one.label.field == other.label.field and set(one.golden) == set(other.golden)


def _missing_id(trace: Trace, id_fields: Sequence[str]) -> InputError:
    fix = f"Fill it in, or name its field with `id` or `--id`. It has {listed(trace.fields, 12)}."
    return trace.error(f"The trace has no id in {listed(id_fields)}.", fix)


def _duplicate_id(trace: Trace, first: Trace) -> InputError:
    fix = "Give each trace its own, or join several fields with `id: [a, b]` or `--id a,b`."
    return trace.error(f"Duplicate id `{trace.id}`, first seen at {first.file}:{first.line}.", fix)


def _choice(trace: Trace, kind: str, field: str, choices: Mapping[str, Choice]) -> Choice | None:
    text = as_choice(lookup(trace.fields, field))
    if text and text.casefold() not in choices:
        fix = f"Use {listed(choices.values())}, or leave it blank."
        quoted = f"`{text[:60]}`"
        raise InputError(f"Unknown {kind}.", fix=fix, file=trace.file, line=trace.line, quoted=quoted)
    return choices.get(text.casefold())
