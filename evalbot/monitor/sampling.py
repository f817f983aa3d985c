"""Draws a seeded uniform sample in one pass, holding only the sample, and slices it for `--by`."""

import hashlib
import heapq
import zlib
from collections import Counter, deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from random import Random

from pydantic_core import to_json

from evalbot.core.disclosure import withholds_product_text
from evalbot.core.errors import InputError
from evalbot.monitor.result import Draw, Landmarks
from evalbot.pipeline.product_reader import id_of, stream_product
from evalbot.pipeline.project import Project
from evalbot.redaction.masking import safe_id
from evalbot.traces.fields import as_text, lookup
from evalbot.traces.importers.source import Skipped, SourceTrace
from evalbot.traces.trace import CONTENT_FIELDS, Trace

MOST_LISTED = 5
MOST_VALUES = 25
LONGEST_VALUE = 60
SEEN_ONCE = "(seen once)"
# With only one, two logs that start with the same greeting would pass for one.
_LANDMARKS_AT_EACH_END = 3


@dataclass(frozen=True)
class LogSample:
    draw: Draw
    traces: list[Trace]
    """In random order, so that its first traces are a uniform sample too."""
    landmarks: Landmarks
    met: set[int]
    """The landmarks that were looked for, and found."""


class _InputIdentity:
    """Works out what identifies an input, one trace at a time."""

    def __init__(self, looked_for: Collection[int]) -> None:
        self._looked_for = looked_for
        self._everything = hashlib.sha256()
        self._first: list[bytes] = []
        self._last: deque[bytes] = deque(maxlen=_LANDMARKS_AT_EACH_END)
        self.met: set[int] = set()

    def add(self, trace: SourceTrace) -> None:
        data = to_json(trace.fields)
        self._everything.update(data)
        if len(self._first) < _LANDMARKS_AT_EACH_END:
            self._first.append(data)
        self._last.append(data)
        if not self._looked_for:
            return
        checksum = zlib.crc32(data)
        if checksum in self._looked_for:
            self.met.add(checksum)

    @property
    def digest(self) -> str:
        return self._everything.hexdigest()[:32]

    @property
    def landmarks(self) -> Landmarks:
        return Landmarks(first=list(map(zlib.crc32, self._first)), last=list(map(zlib.crc32, self._last)))


def draw_sample(
    project: Project,
    paths: Sequence[str],
    size: int,
    seed: int,
    warn: Callable[[str], None],
    looked_for: Collection[int] = (),
) -> LogSample:
    """A uniform sample of the traces in `paths`. `looked_for` are the landmarks of earlier inputs.

    Each trace draws a lot and the highest are kept, so a larger sample contains the smaller one.
    """
    draw_lot = Random(seed).random  # The one method that Python keeps the same from version to version.
    kept: list[tuple[float, int, SourceTrace]] = []
    identity = _InputIdentity(looked_for)
    read = 0
    skipped = 0
    unreadable = 0

    def skip(what: Skipped) -> None:
        nonlocal skipped, unreadable
        skipped += 1
        if not what.unrelated:
            unreadable += 1
        if withholds_product_text(project.config.quote):
            what = replace(what, id="")
        if skipped <= MOST_LISTED:
            warn(f"Skipped {what}")

    for read, found in enumerate(stream_product(project, paths, skip), 1):
        identity.add(found)
        lot = draw_lot()
        if read <= size:
            heapq.heappush(kept, (lot, read, found))
        elif lot >= kept[0][0]:
            heapq.heapreplace(kept, (lot, read, found))

    traces = []
    for _, position, found in sorted(kept, reverse=True):
        id = id_of(found.fields, project) or f"#{position}"
        traces.append(Trace(id, found.fields, found.file, found.line))
    draw = Draw(
        input=identity.digest,
        traces=read,
        skipped=skipped,
        unreadable=unreadable or None,
        sampled=len(kept),
        seed=seed,
    )
    return LogSample(draw, traces, identity.landmarks, identity.met)


def categories(traces: Sequence[Trace], field: str) -> list[str]:
    """Each trace's value in `field`, or a blank.

    The values go into every report, so a field that may hold free text is refused.
    """
    found = [lookup(trace.fields, field) for trace in traces]
    values = [as_text(value).strip() for value in found]
    sizes = Counter(filter(None, values))
    if not sizes:
        raise InputError(f"No sampled trace has anything in `{field}`.", fix="Check the name after `--by`.")

    fix = "Give `--by` a field with a few short values, such as the channel or the model."
    is_conversation = field.partition(".")[0] == "messages" or field in CONTENT_FIELDS
    is_structure = any(isinstance(value, dict | list) for value in found)
    if is_conversation or is_structure or max(map(len, sizes)) > LONGEST_VALUE:
        raise InputError(f"`{field}` holds free text or a structure, and not a category.", fix=fix)
    # In a small sample, free text has few values too, but they do not repeat.
    if len(sizes) > min(MOST_VALUES, sizes.total() // 2):
        cause = f"`{field}` has {len(sizes):,} values in {sizes.total():,} traces: too many to be a category."
        raise InputError(cause, fix=fix)

    # A field such as a rating with an optional remark passes for a category, and one trace gives no rate.
    names = {value: safe_id(value) for value, size in sizes.items() if size > 1}
    names[""] = ""
    return [names.get(value, SEEN_ONCE) for value in values]
