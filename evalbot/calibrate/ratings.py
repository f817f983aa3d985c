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
BIASED = "Left out because a judge's verdict picked them for labelling"
# So that a reference of 100,000 pairs is not paid for by accident.
DEFAULT_SAMPLE = 500


class RatedItem(NamedTuple):
    """A thing that was rated. In search it is a document, which has a grade only for a query."""

    id: str
    query: str = ""

    def __str__(self) -> str:
        if self.query:
            return f"{self.query}/{self.id}"
        return self.id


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
        """The grades that are on the scale."""
        read = cache(scale.read)
        grades = {}
        for item, text in self.written.items():
            grade = read(text)
            if grade is not None:
                grades[item] = grade
        return grades

    def rewritten(self, rewrite: Callable[[str], str]) -> Self:
        return replace(self, written={item: rewrite(text) for item, text in self.written.items()})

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
    """The grades of the reference and of the judges, and what is known about the items."""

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
    """The grades that count as a failure, if the scale is cut in two."""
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
        """The reference's one grade for each item: the lower median, which a person really gave."""
        median = cache(median_low)
        items = [item for item in self.people if not self.sample or item in self.sample]
        return {item: median(self.people[item]) for item in items}

    def noting(self, *notes: str, **changes: Any) -> Self:
        """A copy with further notes, and with `changes` to its fields."""
        return replace(self, notes=[*self.notes, *notes], **changes)

    def rewritten(self, rewrite: Callable[[str, int | None], str]) -> Self:
        """A copy with each written grade replaced. `rewrite` gets its text, and its value on the scale."""
        new_text = cache(lambda text: rewrite(text, self.scale.read(text)))
        reference = [rater.rewritten(new_text) for rater in self.reference]
        judges = [rater.rewritten(new_text) for rater in self.judges]
        return replace(self, reference=reference, judges=judges)

    def sampled(self, pool: Collection[RatedItem], size: int | None, seed: int, to_ask: int = 0) -> Self:
        """A copy in which every judge is cut down to one sample of the pool.

        Without a `size` it is the whole pool, unless `to_ask`, the model calls that this takes, is large.
        """
        if size is None and to_ask > DEFAULT_SAMPLE:
            size = DEFAULT_SAMPLE
        chosen = draw(map(str, pool), size, seed)
        sample = dict.fromkeys(item for item in pool if str(item) in chosen)
        ratings = replace(self, sample=sample, judges=[judge.only(sample) for judge in self.judges])
        if len(sample) == len(pool):
            return ratings
        notes = [
            f"This is a random sample of {len(sample):,} of {len(pool):,} items, with seed {seed}. "
            "`--sample` and `--seed` change it."
        ]
        if self.runs:
            # Results outside a sample gain 0 on both sides, and on zeros even a random judge ranks well.
            notes.append(f"No ranks, since nDCG needs every grade: give `--sample {len(pool)}`.")
        return ratings.noting(*notes, runs=())


def naming(what: str, names: Collection[object]) -> list[str]:
    """A note that counts the names and gives the first few, or no note if there are none."""
    if not names:
        return []
    return [f"{what} ({len(names):,}): {listed(map(str, names), 3)}."]
