"""The parts of GitHub's event payloads that evalbot reads, and the `/evalbot` command in a comment."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from evalbot.gate.consent import CODE_LENGTH

# Only a comment's first line counts, so no quote, fence or hidden HTML can hold a command.
_COMMAND = re.compile(r"[\r\n]*/evalbot(?=\s|$)[ \t]*(\S*)([^\r\n]*)")
_WORD = re.compile(r'\s*(?:`([^`]+)`|"([^"]+)"|(\S+))')
_CODE = re.compile(f"[0-9a-f]{{{CODE_LENGTH}}}")
_CODES = re.compile(rf"(?:[\s,]*`?{_CODE.pattern}\b`?)+", re.IGNORECASE)


@dataclass(frozen=True)
class Command:
    name: str
    arguments: str

    @classmethod
    def parse(cls, body: str) -> "Command | None":
        match = _COMMAND.match(body)
        return cls(match[1].lower() or "help", match[2].strip()) if match else None

    @property
    def codes(self) -> list[str]:
        """The codes with which the arguments start."""
        return _CODE.findall(self.arguments[: self._end_of_codes].lower())

    @property
    def reason(self) -> str:
        """What follows the codes."""
        return self.arguments[self._end_of_codes :].strip()

    @property
    def _end_of_codes(self) -> int:
        return match.end() if (match := _CODES.match(self.arguments)) else 0

    def split(self, count: int) -> list[str]:
        """`count` words, then the rest. A missing one is empty, and one with spaces comes in backticks."""
        words, rest = [], self.arguments
        for _ in range(count):
            match = _WORD.match(rest)
            words.append("".join(filter(None, match.groups())) if match else "")
            rest = rest[match.end() :] if match else ""
        return [*words, rest.strip()]


Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]


class Account(BaseModel):
    login: str
    type: str = "User"


class Repository(BaseModel):
    full_name: str
    default_branch: str | None = None


class Branch(BaseModel):
    ref: str
    sha: Sha
    repo: Repository | None = None
    """None once a fork is deleted."""

    @property
    def repository(self) -> str | None:
        return self.repo.full_name if self.repo else None


class Pull(BaseModel):
    number: int
    state: str = "open"
    user: Account
    head: Branch
    base: Branch

    @property
    def from_fork(self) -> bool:
        return self.head.repository != self.base.repository


class MergeGroup(BaseModel):
    base_sha: Sha
    head_ref: str = ""


class PushEvent(BaseModel):
    before: Sha


class Issue(BaseModel):
    number: int
    pull_request: dict[str, object] | None = None


class Comment(BaseModel):
    id: int
    body: str
    user: Account
    created_at: datetime
    updated_at: datetime | None = None

    @property
    def command(self) -> Command | None:
        return Command.parse(self.body) if self.user.type == "User" else None


class CommentEvent(BaseModel):
    action: str
    issue: Issue
    comment: Comment


class WorkflowRun(BaseModel):
    id: int
    event: str
    conclusion: str | None
    head_sha: Sha
    head_branch: str | None
    head_repository: Repository | None
