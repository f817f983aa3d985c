"""Reads and writes the comments on a pull request."""

from collections.abc import Sequence

from github.Issue import Issue
from github.IssueComment import IssueComment

from evalbot.github.api import Api, ApiError
from evalbot.github.events import Comment

_ATTEMPTS = 3
_MOST_IDS_IN_A_QUERY = 100
_LAST_EDITS = "query($ids: [ID!]!) { nodes(ids: $ids) { ... on IssueComment { id lastEditedAt } } }"


def read_comments(api: Api, number: int) -> list[Comment]:
    """Every comment whose author still has an account, oldest first."""
    with api.trying("read the comments") as repo:
        comments = repo.get_issue(number).get_comments()
        return [Comment.model_validate(each, from_attributes=True) for each in comments if each.user]


def edited_among(api: Api, comments: Sequence[Comment]) -> set[int]:
    """The ids of the comments whose text was changed after they were posted.

    REST's `updated_at` is only the fallback: it can differ on a new comment, and hiding one moves it.
    """
    try:
        unedited = _never_edited(api, [comment.node_id for comment in comments])
    except ApiError:
        return {comment.id for comment in comments if comment.updated_at != comment.created_at}
    return {comment.id for comment in comments if comment.node_id not in unedited}


def _never_edited(api: Api, node_ids: list[str]) -> set[str]:
    unedited = set()
    for start in range(0, len(node_ids), _MOST_IDS_IN_A_QUERY):
        batch = node_ids[start : start + _MOST_IDS_IN_A_QUERY]
        answer = api.query("see which comments were edited", _LAST_EDITS, ids=batch)
        for node in answer["nodes"]:
            if node and node["lastEditedAt"] is None:
                unedited.add(node["id"])
    return unedited


def keep_comment(api: Api, number: int, marker: str, body: str, *, create: bool = True) -> None:
    """Sets the text of this token's comment that starts with `marker`. `create` posts it if there is none."""
    # A post that failed at the gateway may have landed, so every attempt looks for the comment first.
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            with api.trying("comment on the pull request") as repo:
                issue = repo.get_issue(number)
                existing = _own_comment(api, issue, marker)
                if existing is None and create:
                    issue.create_comment(body)
                if existing is not None and existing.body != body:
                    existing.edit(body)
            return
        except ApiError as error:
            if attempt == _ATTEMPTS or not error.is_temporary:
                raise


def _own_comment(api: Api, issue: Issue, marker: str) -> IssueComment | None:
    for comment in issue.get_comments():
        if comment.body.startswith(marker) and comment.user and comment.user.login == api.login:
            return comment
    return None
