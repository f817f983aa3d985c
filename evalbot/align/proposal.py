"""What may be changed in a judge: sentences added to its rubric, and worked examples. Nothing is removed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import unified_diff
from functools import cached_property

from evalbot.compare.apply import built_on
from evalbot.config.editor import Edits, edited, with_edits
from evalbot.core.errors import InputError
from evalbot.core.verdicts import Stale
from evalbot.files.editing.saved_text import SavedText
from evalbot.files.text import decode
from evalbot.gate.cases import text_of
from evalbot.gate.evidence import Evidence
from evalbot.gate.leakage import quoted
from evalbot.judges.prompt import PromptJudge
from evalbot.judges.rubric import TEMPLATE_SYNTAX, Rubric
from evalbot.pipeline.project import Project
from evalbot.pipeline.record_lookup import recorded_format

MOST_RULE_CHARACTERS = 300
_QUOTATION_CHARACTERS = 40
# A line that introduces the next paragraph: a heading, an opening tag, or one that ends in a colon.
_LEAD_IN = re.compile(r"#+ .*|<\w[^<>]*>|.*:\**")
# Too short to be a quotation, and enough to name a customer: an address, or a long number.
_IDENTIFIER = re.compile(r"[\w.+-]+@[\w.-]*\w|\w*\d(?:[ -]?\d){3,}\w*")


@dataclass(frozen=True)
class Proposal:
    rules: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.rules or self.examples)

    def __add__(self, other: "Proposal") -> "Proposal":
        return Proposal(self.rules + other.rules, self.examples + other.examples)


class EditableJudge:
    """A `prompt` judge's files as they are now, and as they would be under a proposal."""

    def __init__(self, project: Project, name: str) -> None:
        config = project.declaration(name).config
        if not config.rubric_file:
            fix = (
                "Align one of its stages, or try variants with `evalbot compare`."
                if config.cascade_stages
                else ""
            )
            raise InputError(f"`{name}` decides by `{config.kind}`, so it has no rubric to mend.", fix=fix)
        self.project, self.name, self.config = project, name, config
        self.rubric = project.rubrics[name]
        self.originals = {path: project.tree.read(path) or b"" for path in (self.rubric.file, project.path)}
        self._saved = SavedText.of(self.originals[self.rubric.file], self.rubric.file)

    def judge(self, proposal: Proposal) -> PromptJudge:
        varied = self.project.with_config(edited(self.project.files.document.data, self._edits(proposal)))
        rubric = Rubric(decode(self._saved.encode(self._text(proposal)), self.rubric.file), self.rubric.file)
        judge = PromptJudge.load(varied.declaration(self.name), self.project.judges.sources, rubric)
        return judge.in_format(recorded_format(self.project.files, judge))

    def files(self, proposal: Proposal) -> dict[str, bytes]:
        files, path = {}, self.project.path
        if proposal.rules:
            files[self.rubric.file] = self._saved.encode(self._text(proposal))
        if proposal.examples:
            files[path] = with_edits(self.originals[path], path, self._edits(proposal))
        return files

    def diff(self, proposal: Proposal) -> str:
        lines: list[str] = []
        for path, data in self.files(proposal).items():
            old, new = (SavedText.of(each, path).text.splitlines() for each in (self.originals[path], data))
            lines += unified_diff(old, new, f"a/{path}", f"b/{path}", n=2, lineterm="")
        return "\n".join(lines)

    def others_changed(self, proposal: Proposal) -> list[str]:
        """The judges that share the rubric's file, or are built on one that changes."""
        files = self.files(proposal)
        sharing = {name for name, rubric in self.project.rubrics.items() if rubric.file in files}
        changed = built_on({self.name, *sharing}, self.project.config)
        return [name for name in changed if proposal and name != self.name]

    def objection(self, proposal: Proposal) -> str | None:
        """Why it may not be made. The writer has read traces, so none of its words is taken on trust."""
        for rule in proposal.rules:
            if not rule.strip() or len(rule) > MOST_RULE_CHARACTERS or not rule.isprintable():
                return f"it is not one line of at most {MOST_RULE_CHARACTERS} characters"
            if TEMPLATE_SYNTAX.search(rule):
                return "it holds template syntax"
            if self._quotes_a_trace(rule):
                return "it quotes a trace or a note"
        try:
            self.files(proposal)
            self.judge(proposal)
        except InputError as error:
            return str(error)
        return None

    def _edits(self, proposal: Proposal) -> Edits:
        examples = [*self.config.example_ids, *proposal.examples]
        return {("judges", self.name, "examples"): examples} if proposal.examples else {}

    def _text(self, proposal: Proposal) -> str:
        text, newline = self._saved.text, self._saved.newline
        if not proposal.rules:
            return text
        rules = newline.join(f"- {rule}" for rule in proposal.rules)
        end = len(text.rstrip())
        if self.rubric.placed and (jinja := TEMPLATE_SYNTAX.search(text)):
            # Above the paragraph that places the trace, so that the rules do not read as part of it.
            end = text.rfind(newline * 2, 0, jinja.start())
            while end >= 0 and _LEAD_IN.fullmatch(text[:end].rstrip().rpartition(newline)[2].strip()):
                end = text.rfind(newline * 2, 0, len(text[:end].rstrip()))
            if end < 0:
                return rules + newline * 2 + text
        continues_a_list = text[:end].rpartition(newline)[2].startswith("- ")
        return text[:end] + newline * (1 if continues_a_list else 2) + rules + text[end:]

    def _quotes_a_trace(self, rule: str) -> bool:
        words, own = _plain([rule]), _plain([self.rubric.source])
        starts = range(len(words) - _QUOTATION_CHARACTERS + 1)
        pieces = [*(words[at : at + _QUOTATION_CHARACTERS] for at in starts), *_IDENTIFIER.findall(words)]
        if any(piece not in own and piece in self._golden_text for piece in pieces):
            return True
        golden, content = self.project.golden(self.name), self.project.judge(self.name).content
        every_trace = dict.fromkeys((trace.id for trace in golden), Stale())
        return any(quoted(Evidence(self.name, self.config, golden, every_trace, content, [rule])))

    @cached_property
    def _golden_text(self) -> str:
        golden, content = self.project.golden(self.name), self.project.judge(self.name).content
        return _plain(text for trace in golden for text in (*text_of(content(trace)).values(), trace.note))


def _plain(texts: Iterable[str]) -> str:
    return "\n".join(" ".join(text.casefold().split()) for text in texts)
