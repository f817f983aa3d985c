"""Reading pass and fail out of a trace's fields."""

import re
from typing import Any

from evalbot.config.judge import JudgeConfig, LabelField
from evalbot.core.errors import InputError, listed
from evalbot.core.vocabulary import Label
from evalbot.traces.fields import as_choice, lookup
from evalbot.traces.trace import Trace

_AMBIGUOUS = {"true", "false", "1", "0", "yes", "no", "y", "n"}
# Tools save 3 as 3.0 or 3e+00, or as 3,0 in much of the world. 3,000 could be thousands, so it is no grade.
_NUMBER = re.compile(r"[+-]?\d{1,9}(?:\.\d*|,00?)?(?:[eE][+-]?\d{1,2})?")


class LabelReader:
    def __init__(self, source: LabelField, key: str = "label") -> None:
        self.fields = source.field
        self._key = key
        self._declared = bool(source.fail)
        self.spellings: dict[Label, tuple[str, ...]] = {
            "fail": source.fail or ("fail",),
            "pass": source.pass_ or ("pass",),
        }
        self._meanings = {_normal(text): label for label, texts in self.spellings.items() for text in texts}

    @classmethod
    def of(cls, judge: JudgeConfig) -> "LabelReader":
        """A graded judge's labels may be grades too, and then its cut applies to them."""
        grading = judge.grading
        if grading is None or grading.cut is None or judge.label.fail:
            return cls(judge.label)
        fail = ("fail", *map(str, grading.grades_that("fail")))
        passing = ("pass", *map(str, grading.grades_that("pass")))
        return cls(judge.label.model_copy(update={"fail": fail, "pass_": passing}))

    def ratings(self, trace: Trace) -> list[Label]:
        """One label for each rater who gave one."""
        return [rating for field in self.fields if (rating := self.rating(trace, field))]

    def is_unknown(self, value: Any) -> bool:
        """Whether it is a word such as `UNKNOWN`, and no yes or no that lacks only a meaning."""
        text = _normal(value)
        return bool(text) and text not in self._meanings and (self._declared or text not in _AMBIGUOUS)

    def rating(self, trace: Trace, field: str) -> Label | None:
        value = lookup(trace.fields, field)
        if isinstance(value, str) and value in self._meanings:
            return self._meanings[value]
        text = _normal(value)
        if not text or text in self._meanings:
            return self._meanings.get(text)
        lists = f"`{self._key}: {{field: {field}, fail: [...], pass: [...]}}`"
        if self._declared:
            known = listed([*self.spellings["fail"], *self.spellings["pass"]], most=12)
            cause, fix = f"is not one of {known}", "Correct it, or add it to the `fail:` or `pass:` list."
        elif text in _AMBIGUOUS:
            cause, fix = "is ambiguous: it could mean pass or fail", f"Say which is which with {lists}."
        else:
            cause, fix = "is neither `pass` nor `fail`", f"Correct it, or list your own values with {lists}."
        cause, quoted = f"The {self._key} in `{field}` {cause}.", f"(it is `{as_choice(value)[:60]}`)"
        raise InputError(cause, fix=fix, file=trace.file, line=trace.line, quoted=quoted)


def majority(ratings: list[Label]) -> Label | None:
    lead = 2 * ratings.count("fail") - len(ratings)
    return None if lead == 0 else "fail" if lead > 0 else "pass"


def whole_number(value: Any) -> int | None:
    """A grade, however a tool spelled it. 2.5 is never rounded."""
    text = as_choice(value)
    number = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None
    return int(number) if number is not None and number.is_integer() else None


def _normal(value: Any) -> str:
    text = as_choice(value).casefold()
    return text if text.isalpha() or (grade := whole_number(text)) is None else str(grade)
