"""What every source gives to the analysis: who gave which item which grade."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from statistics import median_low
from typing import Any, NamedTuple, Self

from evalbot.calibrate.scale import GradeScale
from evalbot.core.errors import listed
from evalbot.stats.draw import draw
from evalbot.traces.trace import Fields

# Such items are mostly those that a judge flagged, so they would flatter it.
BIASED = "Left out as drawn by a judge's verdict"
# So that a reference of 100,000 pairs is not paid for by accident.
DEFAULT_SAMPLE = 500


class RatedItem(NamedTuple):
    """A thing that was rated. In search it is a document, which has a grade only for a query."""

    id: str
    query: str = ""

    def __str__(self) -> str:
        return f"{self.query}/{self.id}" if self.query else self.id


Grades = dict[RatedItem, int]


@dataclass(frozen=True)
class Rater:
    """A person or a judge."""

    name: str
    written: Mapping[RatedItem, str]
    """Each grade as it was given, which may be off the scale."""
    explanations: Mapping[RatedItem, str] = field(default_factory=dict)
    errors: Sequence[str] = ()
    """The cause, each time that a declared judge gave no grade."""
    unasked: int = 0

    def grades(self, scale: GradeScale) -> Grades:
        read = cache(scale.read)
        return {item: grade for item, text in self.written.items() if (grade := read(text)) is not None}

    def only(self, items: Collection[RatedItem]) -> Self:
        return replace(self, written={item: text for item, text in self.written.items() if item in items})

    def off_scale(self, scale: GradeScale) -> dict[str, str]:
        read = cache(scale.read)
        return {str(item): text for item, text in self.written.items() if read(text) is None}


@dataclass(frozen=True)
class Run:
    """One search system's document ids for each query, best first."""

    name: str
    rankings: Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Ratings:
    scale: GradeScale
    reference: Sequence[Rater]
    judges: Sequence[Rater] = ()
    runs: Sequence[Run] = ()
    texts: Mapping[RatedItem, str] = field(default_factory=dict)
    """What was rated, for a person who opens a cell."""
    notes: Sequence[str] = ()
    """What had to be assumed or left out."""
    material: Mapping[RatedItem, Fields] = field(default_factory=dict)
    """What a declared judge could be shown of each item."""
    sample: Collection[RatedItem] = ()
    """If any, the only items that judges are measured on. The ceiling still rests on all."""
    held_out: Collection[RatedItem] = ()
    """The items that go by id only, with no text and no judge's reasoning."""
    fail: frozenset[int] | None = None
    reference_is_judge: bool = False
    is_golden: bool = False
    """Whether the texts are golden traces, which `quote` treats apart."""

    @cached_property
    def people(self) -> dict[RatedItem, tuple[int, ...]]:
        """All the reference's grades for each item."""
        given: dict[RatedItem, tuple[int, ...]] = {}
        for rater in self.reference:
            for item, grade in rater.grades(self.scale).items():
                given[item] = (*given.get(item, ()), grade)
        return given

    @cached_property
    def truth(self) -> Grades:
        """The lower median stands for the people, because it is always a grade that one of them gave."""
        median, sample = cache(median_low), self.sample
        return {item: median(grades) for item, grades in self.people.items() if not sample or item in sample}

    def noting(self, *notes: str, **changes: Any) -> Self:
        return replace(self, notes=[*self.notes, *filter(None, notes)], **changes)

    def rewritten(self, rewrite: Callable[[str, int | None], str]) -> Self:
        """With what every rater wrote in other words. `rewrite` gets each text, and the grade that it is."""
        new = cache(lambda text: rewrite(text, self.scale.read(text)))
        reference, judges = (
            [replace(r, written={item: new(text) for item, text in r.written.items()}) for r in side]
            for side in (self.reference, self.judges)
        )
        return replace(self, reference=reference, judges=judges)

    def sampled(self, pool: Collection[RatedItem], size: int | None, seed: int, to_ask: int = 0) -> Self:
        """Every judge is cut down to the same sample. A model would be asked about `to_ask` of the pool."""
        chosen = draw(map(str, pool), size or (DEFAULT_SAMPLE if to_ask > DEFAULT_SAMPLE else None), seed)
        sample = dict.fromkeys(item for item in pool if str(item) in chosen)
        ratings = replace(self, sample=sample, judges=[judge.only(sample) for judge in self.judges])
        if len(sample) == len(pool):
            return ratings
        return ratings.noting(
            f"A random sample of {len(sample):,} of {len(pool):,} items: `--sample`, `--seed {seed}`.",
            # Results outside a sample gain 0 on both sides, and on zeros even a random judge ranks well.
            f"No ranks, since nDCG needs every grade: give `--sample {len(pool)}`." if self.runs else "",
            runs=(),
        )


def naming(what: str, names: Collection[object]) -> list[str]:
    """A note that names the first few, if there are any."""
    return [f"{what} ({len(names):,}): {listed(map(str, names), 3)}."] if names else []
