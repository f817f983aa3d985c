"""The result of a calibration. Field names are the JSON report's; what is undefined is None."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from evalbot.core.disclosure import Quotable
from evalbot.core.vocabulary import Cell
from evalbot.gate.result.parts import Part, Usage

Strengths = Literal["grades_and_ranks", "ranks_only", "grades_only", "neither"]


# A plain dataclass: there is one for each item and judge, and validating them would double the run time.
@dataclass(slots=True)
class Pair:
    """One item with the reference's grade and the judge's."""

    id: str
    reference: int
    judge: int
    people: tuple[int, ...]
    """The grade of each of the reference's raters."""
    people_split: bool
    outcome: Cell | None
    explanation: Quotable[str | None]
    text: Quotable[str | None]

    @property
    def is_suspect_label(self) -> bool:
        """Whether the judge differs from the reference, but gives the grade that one of its raters gave."""
        return self.judge != self.reference and self.judge in self.people


class Constant(Part):
    """The score of a judge that always gives the reference's commonest grade."""

    grade: int
    exact: float
    within_one: float


class Pairs(Part):
    """How well the judge's grades agree with the reference's."""

    n: int
    alpha: float | None
    alpha_interval: tuple[float, float] | None
    kappa: float | None
    exact: float
    within_one: float
    lean: float
    table: list[list[int]]
    """Rows are the reference's grades and columns the judge's, both in the order of `Calibration.grades`."""
    constant: Constant


class LeftOut(Part):
    """Items in no cell, by cause."""

    off_scale: dict[str, str]
    """What the judge gave, by id."""
    missing: list[str]
    """The reference has a grade, and the judge gave nothing."""
    no_reference: list[str]
    """The judge has a grade, and the reference has none on the scale."""


class Cut(Part):
    """The grades cut into pass and fail."""

    matrix: dict[Cell, int]
    missed_rate: float | None
    false_alarm_rate: float | None
    agreement: float
    always_pass: float


class RaterCeiling(Part):
    """The reference's raters against each other, on the items that at least two of them graded."""

    alpha: float | None
    alpha_interval: tuple[float, float] | None
    n: int
    no_better_than_chance: bool


class JudgeCeiling(RaterCeiling):
    """The ceiling on only those items that this judge graded too, and the judge's alpha on them."""

    judge_alpha: float | None
    disagreements: int
    people_split: int
    """Of those disagreements, the ones where the people differ too."""
    person_agrees: int
    """Of those, the ones where a person gave the judge's grade."""


class QueryScore(Part):
    query: str
    ndcg_reference: float
    ndcg_judge: float
    moved: bool

    @property
    def shift(self) -> float:
        return self.ndcg_judge - self.ndcg_reference


class RunRanks(Part):
    """One search system's scores under the reference's grades and under the judge's."""

    name: str
    ndcg_reference: float
    ndcg_judge: float
    tau_queries: float | None
    mean_shift: float
    queries_moved: int
    queries: list[QueryScore]
    """Largest shift first."""


class Ranks(Part):
    tau_systems: float | None
    tau_queries: float | None
    """The median over the runs."""
    same_items: bool
    """Whether both sides graded the same items. If not, the gaps move the scores too."""
    tau_same_items: float | None
    """Across systems, or else queries, from only the items that both graded. It decides `kind`."""
    kind: Strengths | None
    runs: list[RunRanks]


class OpenedCell(Part):
    cell: str
    pairs: list[Pair]


class JudgeCalibration(Part):
    name: str
    reference: list[str]
    reference_is_judge: bool
    errors: int
    stale: int
    """Items that a declared judge was never asked about."""
    separation: float | None
    """Youden's J at the cut, or its mean over every cut where none is given."""
    pairs: Pairs
    left_out: LeftOut
    cut: Cut | None
    ceiling: JudgeCeiling | None
    ranks: Ranks | None
    notes: list[str]
    cells: list[OpenedCell]
    """The cells that were asked for."""
    items: list[Pair] = Field(default_factory=list, exclude=True, repr=False)
    """Every pair, so that a page can open any cell. Too long for the JSON report."""
    is_golden: bool = Field(default=False, exclude=True)


class Calibration(Part):
    schema_version: Literal[1] = Field(default=1, serialization_alias="schema")
    reference: list[str]
    reference_is_judge: bool = False
    """Then no figure is agreement with people."""
    grades: dict[int, str]
    """Each grade of the scale, lowest first, with its label."""
    fail: list[int] | None
    ceiling: RaterCeiling | None
    notes: list[str]
    judges: list[JudgeCalibration]
    """The highest separation first."""
    too_close_to_call: list[str] = Field(default_factory=list)
    """The first judge and those that it does not clearly beat. Empty if it clearly beats them all."""
    unmeasured: list[str] = Field(default_factory=list)
    """Declared judges that gave no grade at all."""
    errors: int = 0
    stale: int = 0
    usage: Usage | None = None
    stopped: str | None = None
    parts: list["Calibration"] = Field(default_factory=list, exclude=True, repr=False)
    """Where judges are held to references of their own: a calibration for each."""
