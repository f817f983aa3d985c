"""A seeded uniform sample, in one pass that holds only the sample, and its slices for `--by`."""

import hashlib
import heapq
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random

from pydantic_core import to_json

from evalbot.core.disclosure import withholds_product_text
from evalbot.core.errors import InputError
from evalbot.monitor.result import Draw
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


@dataclass(frozen=True)
class LogSample:
    draw: Draw
    traces: list[Trace]
    """In random order, so that its first traces are a uniform sample too."""


def draw_sample(
    project: Project, paths: Sequence[str], size: int, seed: int, warn: Callable[[str], None]
) -> LogSample:
    """Each trace draws a lot and the highest are kept, so a larger sample contains the smaller one."""
    lot = Random(seed).random  # The one method that Python keeps the same from version to version.
    kept: list[tuple[float, int, SourceTrace]] = []
    everything = hashlib.sha256()
    read = skipped = 0

    def skip(what: Skipped) -> None:
        nonlocal skipped
        skipped += 1
        if skipped <= MOST_LISTED:
            warn(f"Skipped {replace(what, id='') if withholds_product_text(project.config.quote) else what}")

    for read, found in enumerate(stream_product(project, paths, skip), 1):
        everything.update(to_json(found.fields))
        drawn = lot()
        if read <= size:
            heapq.heappush(kept, (drawn, read, found))
        elif drawn >= kept[0][0]:
            heapq.heapreplace(kept, (drawn, read, found))
    traces = [
        Trace(id_of(found.fields, project) or f"#{position}", found.fields, found.file, found.line)
        for _, position, found in sorted(kept, reverse=True)
    ]
    draw = Draw(input=everything.hexdigest()[:32], traces=read, skipped=skipped, sampled=len(kept), seed=seed)
    return LogSample(draw, traces)


def categories(traces: Sequence[Trace], field: str) -> list[str]:
    """Each trace's value, or a blank. Values go into every report, so what may be free text is refused."""
    found = [lookup(trace.fields, field) for trace in traces]
    values = [as_text(value).strip() for value in found]
    sizes = Counter(filter(None, values))
    if not sizes:
        raise InputError(f"No sampled trace has anything in `{field}`.", fix="Check the name after `--by`.")
    fix = "Name a field such as the channel or the model."
    is_text = field.partition(".")[0] == "messages" or field in CONTENT_FIELDS
    if is_text or any(isinstance(v, dict | list) for v in found) or max(map(len, sizes)) > LONGEST_VALUE:
        raise InputError(f"`{field}` holds free text or a structure, and not a category.", fix=fix)
    # In a small sample, free text has few values too, but they do not repeat.
    if len(sizes) > min(MOST_VALUES, sizes.total() // 2):
        cause = f"`{field}` has {len(sizes):,} values in {sizes.total():,} traces: too many to be a category."
        raise InputError(cause, fix=fix)
    # A field such as a rating with an optional remark passes for a category, and one trace gives no rate.
    return [SEEN_ONCE if sizes[value] == 1 else safe_id(value) for value in values]
