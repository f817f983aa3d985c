"""A finding: one reason why a change may not merge, as a check reports it and as the gate decides it."""

from collections.abc import Iterable
from typing import Literal

from pydantic import ConfigDict, Field

from evalbot.gate.result.change import Change
from evalbot.gate.result.parts import Part, named, optional

# Whether a change's own author may accept it.
AuthorMay = Literal["no", "if admin", "yes"]
Excuse = Literal["draft", "inheritance", "acceptance"]
Offer = Literal["anywhere", "on_github", "nowhere"]


class Advice(Part):
    """One next step. A report shows the last wording that applies to its reader, and nothing for "".

    Write the command as `evalbot run`: a report adds `--config` where that is needed.
    """

    text: str = ""
    on_github: str | None = optional()
    on_pull_request: str | None = optional()
    with_bot: str | None = optional()
    """On a pull request, in a repository that has the bot's workflow."""
    with_bot_push: str | None = optional()
    """The same, where the bot can also commit to the branch."""


class Acceptance(Part):
    """How a second person can let a finding through."""

    code: str | None
    """Identifies exactly what they accept. None where this run cannot see all of that."""
    what: str
    """Ends the sentence "A second person can accept ..."."""
    author_may: AuthorMay | None = Field(default=None, exclude=True)
    """Where the base's usual rule does not hold for this finding."""
    changes: list[Change] = Field(default_factory=list, exclude=True)
    """For goalposts. In a merge queue, the acceptance of more changes than these covers them too."""


class Finding(Part):
    """What a check found. Nothing excuses it, unless the check says so here.

    Every report shows its words, so they must not quote a trace.
    """

    model_config = ConfigDict(frozen=True)

    kind: str
    status: Literal["blocked", "undecided"]
    about: Literal["judge", "product", "change"]
    judge: str | None = None
    headline: str
    """Follows "Blocked: " or "Undecided: " in the report's title."""
    reasons: list[str]
    """The details. A report puts the judge's name before them, or says that they are the product's."""
    traces: list[str] = Field(default_factory=list)
    """The ids of the traces to read first."""
    advice: list[Advice] = Field(default_factory=list)
    fatal: bool = False
    """It leads the report."""
    invalidates_run: bool = False
    """The run saw the wrong evidence, or only a part. So it is undecided, whatever else was found."""

    inheritable: bool = False
    """It is excused where the change leaves its judge as it is on the base."""
    acceptance: Acceptance | None = None
    """It is excused once somebody accepts this code."""
    is_missing_evidence: bool = False
    """It is excused by the run's one code for missing evidence, which must identify this gap too."""
    offer_acceptance: Offer = "anywhere"
    """Where a report suggests accepting it: only where the reader may be unable to follow its advice."""


class DecidedFinding(Finding):
    """A finding, with what excused it, if anything did."""

    excused_by: Excuse | None = None
    accepted_by: str | None = None

    @property
    def is_open(self) -> bool:
        """Whether it keeps the change from merging."""
        return self.excused_by is None

    @property
    def concerns_change(self) -> bool:
        """Whether it is open, or would be if nobody had accepted it."""
        return self.excused_by in (None, "acceptance")


def reasons_of(findings: Iterable[Finding]) -> list[str]:
    """The findings' reasons. Those that differ only in the judge that they end on become one."""
    judges_by_words: dict[str, list[str]] = {}
    for finding in findings:
        for reason in finding.reasons:
            words = reason.removesuffix(f"`{finding.judge}`")
            judges = judges_by_words.setdefault(words, [])
            if finding.judge and words != reason:
                judges.append(finding.judge)
    return [words + named(judges) if judges else words for words, judges in judges_by_words.items()]
