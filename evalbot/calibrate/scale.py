"""The grades that raters may give, and how people write them."""

import re
from dataclasses import dataclass

from evalbot.core.errors import InputError
from evalbot.traces.labels import whole_number

MOST_GRADES = 101
_RANGE = re.compile(r"\s*(-?\d{1,9})\s*[-–]\s*(-?\d{1,9})\s*")


@dataclass(frozen=True)
class GradeScale:
    """Whole grades from `low` to `high`. Words, where there are any, stand for 0, 1, 2 and so on."""

    low: int
    high: int
    words: tuple[str, ...] = ()
    inferred: bool = False

    def __post_init__(self) -> None:
        if len(self.grades) > MOST_GRADES:
            raise InputError(
                f"The scale {self} has more than {MOST_GRADES} grades.",
                fix="Give a narrower --scale; grades outside it are counted and left out.",
            )

    def __str__(self) -> str:
        return ",".join(self.words) or f"{self.low}-{self.high}"

    @classmethod
    def parse(cls, text: str) -> "GradeScale":
        """`0-3`, or words from lowest to highest, such as `fail,pass`."""
        ends = _RANGE.fullmatch(text)
        if ends and int(ends[1]) < int(ends[2]):
            return cls(int(ends[1]), int(ends[2]))
        words = tuple(word.strip().casefold() for word in text.split(","))
        are_distinct = len(set(words)) == len(words)
        are_words = all(word and whole_number(word) is None for word in words)
        if len(words) > 1 and are_distinct and are_words:
            return cls(0, len(words) - 1, words)
        raise InputError(
            f"`{text}` is not a scale.",
            fix="Write a range such as --scale 0-3, or words from lowest to highest: --scale fail,pass.",
        )

    @property
    def grades(self) -> range:
        return range(self.low, self.high + 1)

    def label(self, grade: int) -> str:
        if self.words:
            return self.words[grade]
        return str(grade)

    def read(self, text: str) -> int | None:
        """The grade that a cell holds. None if it is off the scale: 2.5 is never rounded."""
        word = text.strip().casefold()
        if word in self.words:
            return self.words.index(word)
        grade = whole_number(text)
        if self.words or grade is None or grade not in self.grades:
            return None
        return grade

    def require(self, text: str) -> int:
        """As `read`, but text that is off the scale is an error."""
        grade = self.read(text)
        if grade is None:
            raise InputError(f"`{text}` is not a grade.", fix=f"Use one from the scale {self}.")
        return grade

    def cut(self, text: str) -> frozenset[int]:
        """The grades that count as fail, written `1-3` or `0,1`."""
        ends = _RANGE.fullmatch(text)
        if ends:
            failing = frozenset(range(self.require(ends[1]), self.require(ends[2]) + 1))
        else:
            failing = frozenset(map(self.require, text.split(",")))
        if not 0 < len(failing) < len(self.grades):
            raise InputError(
                f"`{text}` does not cut the scale {self} in two.",
                fix="Name the grades that fail, lowest first, and leave at least one to pass.",
            )
        return failing
