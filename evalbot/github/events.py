"""The parts of GitHub's event payloads that evalbot reads, and the `/evalbot` command in a comment."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from pydantic import AliasPath, BaseModel, Field

from evalbot.gate.consent import CODE_LENGTH

Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]

# Only a comment's first line counts, so no quote, fence or hidden HTML can hold a command.
_COMMAND = re.compile(r"[\r\n]*/evalbot(?=\s|$)[ \t]*(\S*)([^\r\n]*)")
_WORD = re.compile(r'\s*(?:`([^`]+)`|"([^"]+)"|(\S+))')
_CODE = re.compile(f"[0-9a-f]{{{CODE_LENGTH}}}")
_CODES = re.compile(rf"(?:[\s,]*`?{_CODE.pattern}\b`?)+", re.IGNORECASE)


@dataclass(frozen=True)
class Command:
    name: str
    arguments: str
    codes: list[str]
    """Those with which the arguments start."""
    reason: str
    """What follows the codes."""

    def split(self, count: int) -> list[str]:
        """`count` words, then the rest. A missing one is empty, and one with spaces comes in backticks."""
        words, rest = [], self.arguments
        for _ in range(count):
            match = _WORD.match(rest)
            words.append("".join(filter(None, match.groups())) if match else "")
            rest = rest[match.end() :] if match else ""
        return [*words, rest.strip()]


class Account(BaseModel):
    login: str
    type: str = "User"


class Branch(BaseModel):
    ref: str
    sha: Sha
    repository: str | None = Field(None, validation_alias=AliasPath("repo", "full_name"))
    """None once a fork is deleted."""
    default_branch: str | None = Field(None, validation_alias=AliasPath("repo", "default_branch"))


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


class Comment(BaseModel):
    id: int
    body: str
    user: Account
    created_at: datetime
    updated_at: datetime | None = None

    @property
    def command(self) -> Command | None:
        if self.user.type != "User" or not (match := _COMMAND.match(self.body)):
            return None
        name, arguments = match[1].lower() or "help", match[2].strip()
        end = codes.end() if (codes := _CODES.match(arguments)) else 0
        return Command(name, arguments, _CODE.findall(arguments[:end].lower()), arguments[end:].strip())


class CommentEvent(BaseModel):
    action: str
    number: int = Field(validation_alias=AliasPath("issue", "number"))
    pull_request: object = Field(None, validation_alias=AliasPath("issue", "pull_request"))
    comment: Comment


class WorkflowRun(BaseModel):
    id: int
    event: str
    conclusion: str | None
    head_sha: Sha
    head_branch: str | None
    repository: str | None = Field(None, validation_alias=AliasPath("head_repository", "full_name"))
