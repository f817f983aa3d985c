"""What `align` may change in a judge: it adds sentences to the rubric, and worked examples."""

from dataclasses import dataclass
from difflib import unified_diff

from evalbot.align.sentences import RuleCheck, with_rules
from evalbot.compare.apply import affected_judges
from evalbot.config.editor import Edits, edited, with_edits
from evalbot.config.judge import JudgeConfig
from evalbot.core.errors import InputError
from evalbot.files.editing.saved_text import SavedText
from evalbot.files.text import decode
from evalbot.judges.prompt import PromptJudge
from evalbot.judges.rubric import Rubric
from evalbot.pipeline.project import Project
from evalbot.pipeline.record_lookup import recorded_format


@dataclass(frozen=True)
class Proposal:
    """An edit to a judge. It is false if it changes nothing."""

    rules: tuple[str, ...] = ()
    """Sentences for the rubric."""
    examples: tuple[str, ...] = ()
    """The ids of `train` traces."""

    def __bool__(self) -> bool:
        return bool(self.rules or self.examples)

    def __add__(self, other: "Proposal") -> "Proposal":
        return Proposal(self.rules + other.rules, self.examples + other.examples)


class EditableJudge:
    """A judge's rubric and config as they are now, and as they would be under a proposal."""

    def __init__(self, project: Project, name: str) -> None:
        self.project = project
        self.name = name
        self.config = project.declaration(name).config
        _require_rubric(name, self.config)
        self.rubric = project.rubrics[name]
        self._originals = {path: project.tree.read(path) or b"" for path in (self.rubric.file, project.path)}
        self._saved_rubric = SavedText.of(self._originals[self.rubric.file], self.rubric.file)
        self._rule_check = RuleCheck(project, name)

    def judge(self, proposal: Proposal) -> PromptJudge:
        """The judge as it would be loaded once the proposal is written."""
        project = self.project
        varied = project.with_config(edited(project.files.document.data, self._config_edits(proposal)))
        rubric = Rubric(decode(self._rubric_bytes(proposal), self.rubric.file), self.rubric.file)
        judge = PromptJudge.load(varied.declaration(self.name), project.judges.sources, rubric)
        return judge.in_format(recorded_format(project.files, judge))

    def files(self, proposal: Proposal) -> dict[str, bytes]:
        """The new content of each file that the proposal changes."""
        files = {}
        if proposal.rules:
            files[self.rubric.file] = self._rubric_bytes(proposal)
        if proposal.examples:
            path = self.project.path
            files[path] = with_edits(self._originals[path], path, self._config_edits(proposal))
        return files

    def diff(self, proposal: Proposal) -> str:
        """The proposal as a unified diff."""
        lines: list[str] = []
        for path, data in self.files(proposal).items():
            old = SavedText.of(self._originals[path], path).text.splitlines()
            new = SavedText.of(data, path).text.splitlines()
            lines += unified_diff(old, new, f"a/{path}", f"b/{path}", n=2, lineterm="")
        return "\n".join(lines)

    def others_changed(self, proposal: Proposal) -> list[str]:
        """The other judges that the proposal changes, since they share the rubric or build on this judge."""
        if not proposal:
            return []
        files = self.files(proposal)
        sharing = {name for name, rubric in self.project.rubrics.items() if rubric.file in files}
        affected = affected_judges({self.name, *sharing}, self.project.config)
        return [name for name in affected if name != self.name]

    def objection(self, proposal: Proposal) -> str | None:
        """Why the proposal may not be written, if it may not."""
        for rule in proposal.rules:
            objection = self._rule_check.objection(rule)
            if objection:
                return objection
        try:
            self.files(proposal)
            self.judge(proposal)
        except InputError as error:
            return str(error)
        return None

    def _config_edits(self, proposal: Proposal) -> Edits:
        if not proposal.examples:
            return {}
        return {("judges", self.name, "examples"): [*self.config.example_ids, *proposal.examples]}

    def _rubric_bytes(self, proposal: Proposal) -> bytes:
        saved = self._saved_rubric
        text = with_rules(saved.text, proposal.rules, saved.newline, places_trace=bool(self.rubric.placed))
        return saved.encode(text)


def _require_rubric(name: str, config: JudgeConfig) -> None:
    if config.rubric_file:
        return
    fix = "Edit it yourself, and see what that changes with `evalbot run --base main`."
    if config.cascade_stages:
        fix = "Align one of its stages, or try variants with `evalbot compare`."
    raise InputError(f"`{name}` is a `{config.kind}` judge, so it has no rubric to improve.", fix=fix)
