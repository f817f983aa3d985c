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
    """Turns the values in label or verdict fields into `pass` and `fail`, by the words in the config."""

    def __init__(self, source: LabelField, key: str = "label") -> None:
        self.fields = source.field
        self._key = key
        self._declared = bool(source.fail)
        self.spellings: dict[Label, tuple[str, ...]] = {
            "fail": source.fail or ("fail",),
            "pass": source.pass_ or ("pass",),
        }
        self._meanings = {
            normal_spelling(text): label for label, texts in self.spellings.items() for text in texts
        }

    @classmethod
    def of(cls, judge: JudgeConfig) -> "LabelReader":
        """The reader of a judge's labels. A graded judge's may be grades, to which its cut applies."""
        grading = judge.grading
        if grading is None or grading.cut is None or judge.label.fail:
            return cls(judge.label)
        fail = ("fail", *map(str, grading.grades_that("fail")))
        passing = ("pass", *map(str, grading.grades_that("pass")))
        return cls(judge.label.model_copy(update={"fail": fail, "pass_": passing}))

    def ratings(self, trace: Trace) -> list[Label]:
        """One label for each rater who gave one."""
        ratings = (self.rating(trace, field) for field in self.fields)
        return [rating for rating in ratings if rating]

    def is_unknown(self, value: Any) -> bool:
        """Whether it is a word such as `UNKNOWN`. A bare yes or no is ambiguous, and not unknown."""
        text = normal_spelling(value)
        return bool(text) and text not in self._meanings and (self._declared or text not in _AMBIGUOUS)

    def rating(self, trace: Trace, field: str) -> Label | None:
        """The label in one field, or None if that is blank."""
        value = lookup(trace.fields, field)
        if isinstance(value, str) and value in self._meanings:
            return self._meanings[value]
        text = normal_spelling(value)
        if text and text not in self._meanings:
            raise self._unknown_value(trace, field, value)
        return self._meanings.get(text)

    def _unknown_value(self, trace: Trace, field: str, value: Any) -> InputError:
        example = f"`{self._key}: {{field: {field}, fail: [...], pass: [...]}}`"
        if self._declared:
            known = listed([*self.spellings["fail"], *self.spellings["pass"]], most=12)
            problem = f"is not one of {known}"
            fix = "Correct it, or add it to the `fail:` or `pass:` list."
        elif normal_spelling(value) in _AMBIGUOUS:
            problem = "is ambiguous: it could mean pass or fail"
            fix = f"Say which is which with {example}."
        else:
            problem = "is neither `pass` nor `fail`"
            fix = f"Correct it, or list your own values with {example}."
        cause = f"The {self._key} in `{field}` {problem}."
        quoted = f"(it is `{as_choice(value)[:60]}`)"
        return InputError(cause, fix=fix, file=trace.file, line=trace.line, quoted=quoted)


def majority(ratings: list[Label]) -> Label | None:
    """The label that most raters gave, or None on a tie."""
    fails = ratings.count("fail")
    passes = len(ratings) - fails
    if fails == passes:
        return None
    return "fail" if fails > passes else "pass"


def whole_number(value: Any) -> int | None:
    """A grade, however a tool spelled it. 2.5 is never rounded."""
    text = as_choice(value)
    if not _NUMBER.fullmatch(text):
        return None
    number = float(text.replace(",", "."))
    return int(number) if number.is_integer() else None


def normal_spelling(value: Any) -> str:
    """One spelling for a label, whatever its case and however a number was written."""
    text = as_choice(value).casefold()
    if text.isalpha():
        return text
    grade = whole_number(text)
    return text if grade is None else str(grade)
