"""Where in a rubric new sentences go, and which of the writer's sentences are refused."""

import re
from collections.abc import Sequence
from functools import cached_property

from evalbot.core.verdicts import Stale
from evalbot.gate.cases import text_of
from evalbot.gate.evidence import Evidence
from evalbot.gate.leakage import quoted
from evalbot.judges.rubric import TEMPLATE_SYNTAX
from evalbot.pipeline.project import Project
from evalbot.redaction.scan import scan

MOST_RULE_CHARACTERS = 300
_QUOTATION_CHARACTERS = 40
# A line that introduces the next paragraph: a heading, an opening tag, or one that ends in a colon.
_LEAD_IN = re.compile(r"#+ .*|<\w[^<>]*>|.*:\**")
# Too short to be a quotation, and enough to name a customer: an address, or a long number.
_IDENTIFIER = re.compile(r"[\w.+-]+@[\w.-]*\w|\w*\d(?:[ -]?\d){3,}\w*")


def with_rules(rubric: str, rules: Sequence[str], newline: str, *, places_trace: bool) -> str:
    """The rubric with a list of the sentences at its end, or else above where the trace is placed."""
    if not rules:
        return rubric
    bullets = newline.join(f"- {rule}" for rule in rules)
    end = _end_before_trace(rubric, newline) if places_trace else len(rubric.rstrip())
    if end is None:
        return bullets + newline * 2 + rubric
    separator = newline * 2
    if _last_line(rubric[:end], newline).startswith("- "):
        separator = newline
    return rubric[:end] + separator + bullets + rubric[end:]


def _end_before_trace(rubric: str, newline: str) -> int | None:
    """Where the last paragraph before the trace and its lead-in ends. None if there is no such paragraph."""
    placeholder = TEMPLATE_SYNTAX.search(rubric)
    if placeholder is None:
        return len(rubric.rstrip())
    end = rubric.rfind(newline * 2, 0, placeholder.start())
    while end >= 0:
        above = rubric[:end].rstrip()
        if not _LEAD_IN.fullmatch(_last_line(above, newline).strip()):
            return end
        end = rubric.rfind(newline * 2, 0, len(above))
    return None


def _last_line(text: str, newline: str) -> str:
    return text.rpartition(newline)[2]


class RuleCheck:
    """Checks a sentence before it joins a rubric. The writer has read traces, and may repeat them."""

    def __init__(self, project: Project, name: str) -> None:
        self._project = project
        self._name = name
        self._rubric = project.rubrics[name].source

    def objection(self, rule: str) -> str | None:
        """Why the sentence is refused, if it is."""
        if not rule.strip() or len(rule) > MOST_RULE_CHARACTERS or not rule.isprintable():
            return f"it is not one line of at most {MOST_RULE_CHARACTERS} characters"
        if TEMPLATE_SYNTAX.search(rule):
            return "it holds template syntax"
        if self._repeats_a_passage(rule) or self._holds_a_whole_trace(rule):
            return "it quotes a trace or a note"
        if any(rule[match.start : match.end] not in self._rubric for match in scan(rule)):
            return "it holds a secret or personal data"
        return None

    def _repeats_a_passage(self, rule: str) -> bool:
        """Whether it shares a passage or an identifier with a trace or a note, and not with the rubric."""
        words = _normalized(rule)
        starts = range(len(words) - _QUOTATION_CHARACTERS + 1)
        pieces = [words[start : start + _QUOTATION_CHARACTERS] for start in starts]
        pieces += _IDENTIFIER.findall(words)
        rubric = _normalized(self._rubric)
        return any(piece not in rubric and piece in self._golden_text for piece in pieces)

    def _holds_a_whole_trace(self, rule: str) -> bool:
        """Whether the gate would call it a quotation, as it does even for a short trace."""
        judge = self._project.judge(self._name)
        golden = self._project.golden(self._name)
        every_trace = {trace.id: Stale() for trace in golden}
        return any(quoted(Evidence(self._name, judge.config, golden, every_trace, judge.content, [rule])))

    @cached_property
    def _golden_text(self) -> str:
        judge = self._project.judge(self._name)
        texts = []
        for trace in self._project.golden(self._name):
            texts += [*text_of(judge.content(trace)).values(), trace.note]
        return "\n".join(map(_normalized, texts))


def _normalized(text: str) -> str:
    return " ".join(text.casefold().split())
