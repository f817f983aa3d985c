"""Issue comments and their reactions."""

from dataclasses import dataclass, field
from typing import Any

from tests.standins.github.routing import Refusal, found, page, route
from tests.standins.server import Response

# The stricter of the two limits that GitHub is reported to apply.
MAX_CHARACTERS = 65_536
REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes")


@dataclass
class Comment:
    github: Any = field(repr=False)
    id: int
    number: int
    body: str
    user: str
    created_at: str
    updated_at: str
    reactions: list[str] = field(default_factory=list)
    last_edited_at: str | None = None

    @property
    def node_id(self):
        return f"IC_{self.id}"

    def edit(self, body):
        self.body = body
        self.updated_at = self.last_edited_at = self.github.now()

    def touch(self):
        """Move `updated_at` with no edit, as hiding a comment does, and as posting one sometimes does."""
        self.updated_at = self.github.now()

    def delete(self):
        del self.github.comments[self.id]

    def json(self):
        github = self.github
        return {
            "id": self.id,
            "node_id": self.node_id,
            "url": f"{github.url}/issues/comments/{self.id}",
            "html_url": f"{github.origin}/{github.repository}/pull/{self.number}#issuecomment-{self.id}",
            "issue_url": f"{github.url}/issues/{self.number}",
            "body": self.body,
            "user": github.user_json(self.user),
            # The same for everyone: it is no permission, and nothing may rely on it.
            "author_association": "CONTRIBUTOR",
            "created_at": self.created_at,
            "updated_at": self.updated_at,
        }


def checked_body(request):
    body = request.body["body"]
    if body.strip() and len(body) <= MAX_CHARACTERS:
        return body
    problem = "Body is too long (maximum is 65536 characters)" if body.strip() else "Body cannot be blank"
    error = {"resource": "IssueComment", "code": "unprocessable", "field": "data", "message": problem}
    raise Refusal(422, "Validation Failed", errors=[error])


@route("GET", r"/issues/(\d+)/comments")
def list_comments(github, request, number):
    return page(
        github, request, [comment.json() for comment in found(github.pulls.get(int(number))).comments]
    )


@route("POST", r"/issues/(\d+)/comments")
def create_comment(github, request, number):
    pull = found(github.pulls.get(int(number)))
    if pull.locked:
        raise Refusal(403, "Unable to create comment because issue is locked.")
    return Response(201, pull.comment(checked_body(request), github.logins[request.token]).json())


@route("GET", r"/issues/comments/(\d+)")
def get_comment(github, request, id):
    return found(github.comments.get(int(id))).json()


@route("PATCH", r"/issues/comments/(\d+)")
def edit_comment(github, request, id):
    # Write access edits anyone's comment, so picking the wrong one succeeds here as on GitHub.
    comment = found(github.comments.get(int(id)))
    comment.edit(checked_body(request))
    return comment.json()


@route("DELETE", r"/issues/comments/(\d+)")
def delete_comment(github, request, id):
    found(github.comments.get(int(id))).delete()
    return Response(204)


@route("POST", r"/issues/comments/(\d+)/reactions")
def react(github, request, id):
    comment, content = found(github.comments.get(int(id))), request.body["content"]
    if content not in REACTIONS:
        raise Refusal(422, "Validation Failed")
    new = content not in comment.reactions
    if new:
        comment.reactions.append(content)
    user = github.user_json(github.logins[request.token])
    reaction = {"id": github.next_id(), "content": content, "user": user, "created_at": github.now()}
    return Response(201 if new else 200, reaction)
