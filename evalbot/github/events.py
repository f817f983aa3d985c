"""The parts of GitHub's event payloads and answers that evalbot reads."""

import re
from datetime import datetime
from typing import Annotated

from pydantic import AliasPath, BaseModel, Field

from evalbot.github.commands import Command, parse_command

Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]

_QUEUE_BRANCH = re.compile(r"/pr-(?P<number>\d+)-[0-9a-f]+$")


class Account(BaseModel):
    login: str
    type: str = "User"

    @property
    def is_dependabot(self) -> bool:
        return self.login == "dependabot[bot]"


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
    """One entry of a merge queue: a pull request, merged into the entries ahead of it."""

    base_sha: Sha
    head_ref: str = ""

    @property
    def pull_number(self) -> int | None:
        """The entry's pull request. The payload has it only in the name of the queue's branch."""
        match = _QUEUE_BRANCH.search(self.head_ref)
        if match is None:
            return None
        return int(match["number"])


class PushEvent(BaseModel):
    before: Sha

    @property
    def creates_branch(self) -> bool:
        """Whether there is no commit before, which GitHub writes as zeros."""
        return not self.before.strip("0")


class Comment(BaseModel):
    id: int
    node_id: str = ""
    """Its id in GraphQL."""
    body: str
    user: Account
    created_at: datetime
    updated_at: datetime | None = None

    @property
    def command(self) -> Command | None:
        """Its `/evalbot` command. Only a person can give one."""
        if self.user.type != "User":
            return None
        return parse_command(self.body)


class CommentEvent(BaseModel):
    action: str
    number: int = Field(validation_alias=AliasPath("issue", "number"))
    pull_request: object = Field(None, validation_alias=AliasPath("issue", "pull_request"))
    """None for a comment on a plain issue."""
    comment: Comment


class WorkflowRun(BaseModel):
    id: int
    event: str
    conclusion: str | None
    head_sha: Sha
    head_branch: str | None
    actor: Account | None = None
    """Who started its first attempt."""
    repository: str | None = Field(None, validation_alias=AliasPath("head_repository", "full_name"))
