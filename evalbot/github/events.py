"""The parts of GitHub's event payloads that evalbot reads."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from evalbot.github.commands import Command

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
