"""Commits, trees, blobs, refs, comparisons and commit statuses."""

import base64
from datetime import UTC, datetime

from tests.standins.git import GitError
from tests.standins.github.repository import Entry
from tests.standins.github.routing import Refusal, found, page, route
from tests.standins.server import Response


def commit_json(github, sha):
    commit = github.repo.commit(sha)
    tree = commit.tree.decode()
    name, email = commit.author.decode().removesuffix(">").split(" <")
    date = f"{datetime.fromtimestamp(commit.author_time, UTC):%Y-%m-%dT%H:%M:%SZ}"
    person = {"name": name, "email": email, "date": date}
    return {
        "sha": sha,
        "url": f"{github.url}/git/commits/{sha}",
        "html_url": f"{github.origin}/{github.repository}/commit/{sha}",
        "message": commit.message.decode().strip(),
        "author": person,
        "committer": person,
        "tree": {"sha": tree, "url": f"{github.url}/git/trees/{tree}"},
        "parents": [
            {"sha": parent, "url": f"{github.url}/git/commits/{parent}"}
            for parent in github.repo.parents(sha)
        ],
    }


def repository_commit_json(github, sha):
    commit = commit_json(github, sha)
    return {
        "sha": sha,
        "url": f"{github.url}/commits/{sha}",
        "html_url": commit["html_url"],
        "commit": {key: commit[key] for key in ("url", "message", "author", "committer", "tree")},
        "parents": commit["parents"],
    }


def entry_json(github, entry):
    url = f"{github.url}/git/{entry.kind}s/{entry.sha}"
    described = {"path": entry.path, "mode": entry.mode, "type": entry.kind, "sha": entry.sha, "url": url}
    if entry.kind == "blob":
        described["size"] = len(github.repo.blob(entry.sha))
    return described


def tree_json(github, sha, recursive=False):
    entries = [entry_json(github, entry) for entry in github.repo.entries(sha, recursive)]
    limit = github.tree_limit if recursive else len(entries)
    url = f"{github.url}/git/trees/{sha}"
    return {"sha": sha, "url": url, "tree": entries[:limit], "truncated": len(entries) > limit}


@route("GET", r"/git/commits/([0-9a-f]{40})")
def get_commit(github, request, sha):
    return commit_json(github, found(github.repo.resolve(sha)))


@route("POST", r"/git/commits")
def create_commit(github, request):
    body = request.body
    author = body.get("author", {}).get("name", github.logins[request.token])
    try:
        sha = github.repo.write_commit(body["tree"], body.get("parents", []), body["message"], author)
    except GitError as error:
        raise Refusal(422, "Tree or parent SHA does not exist") from error
    return Response(201, commit_json(github, sha))


@route("GET", r"/git/trees/(.+)")
def get_tree(github, request, name):
    # As on GitHub, any value of `recursive` turns it on, even 0.
    return tree_json(github, found(github.repo.resolve(name, "tree")), "recursive" in request.query)


@route("POST", r"/git/trees")
def create_tree(github, request):
    def blob(entry):
        return github.repo.write_blob(entry["content"].encode()) if "content" in entry else entry["sha"]

    changes = [Entry(entry["path"], entry["mode"], "blob", blob(entry)) for entry in request.body["tree"]]
    try:
        sha = github.repo.write_tree(request.body.get("base_tree"), changes)
    except GitError as error:
        raise Refusal(422, "Invalid tree info") from error
    return Response(201, tree_json(github, sha))


@route("GET", r"/git/blobs/([0-9a-f]{40})")
def get_blob(github, request, sha):
    data = github.repo.blob(found(github.repo.resolve(sha, "blob")))
    if "raw" in request.headers.get("Accept", ""):
        return Response(200, data, {"Content-Type": "application/octet-stream"})
    return {
        "sha": sha,
        "url": f"{github.url}/git/blobs/{sha}",
        "size": len(data),
        "encoding": "base64",
        "content": base64.encodebytes(data).decode(),  # in lines, as GitHub sends it
    }


@route("POST", r"/git/blobs")
def create_blob(github, request):
    content = request.body["content"]
    data = base64.b64decode(content) if request.body.get("encoding") == "base64" else content.encode()
    sha = github.repo.write_blob(data)
    return Response(201, {"sha": sha, "url": f"{github.url}/git/blobs/{sha}"})


@route("GET", r"/git/refs?/(.+)")
def get_ref(github, request, name):
    sha = found(github.repo.resolve(f"refs/{name}"))
    target = {"type": "commit", "sha": sha, "url": f"{github.url}/git/commits/{sha}"}
    return {"ref": f"refs/{name}", "url": f"{github.url}/git/refs/{name}", "object": target}


@route("PATCH", r"/git/refs/(.+)")
def update_ref(github, request, name):
    old, new = github.repo.resolve(f"refs/{name}"), github.repo.resolve(request.body["sha"])
    if old is None:
        raise Refusal(422, "Reference does not exist")
    if new is None:
        raise Refusal(422, "Object does not exist")
    if not request.body.get("force") and github.repo.merge_base(old, new) != old:
        raise Refusal(422, "Update is not a fast forward")
    github.repo.set_ref(f"refs/{name}", new)
    github.refresh_pulls()
    return get_ref(github, request, name)


@route("GET", r"/compare/(.+)\.\.\.(.+)")
def compare(github, request, base, head):
    base, head = found(github.repo.resolve(base)), found(github.repo.resolve(head))
    merge_base = found(github.repo.merge_base(base, head))
    ahead = github.repo.commits_between(base, head)
    behind = github.repo.commits_between(head, base)
    return {
        "url": f"{github.url}/compare/{base}...{head}",
        "status": [["identical", "behind"], ["ahead", "diverged"]][bool(ahead)][bool(behind)],
        "ahead_by": len(ahead),
        "behind_by": len(behind),
        "total_commits": len(ahead),
        "base_commit": repository_commit_json(github, base),
        "merge_base_commit": repository_commit_json(github, merge_base),
        "commits": [repository_commit_json(github, sha) for sha in ahead],
    }


@route("POST", r"/statuses/(\w+)")
def create_status(github, request, sha):
    status = {"context": "default", "description": None, "target_url": None} | request.body
    if github.repo.resolve(sha) is None:
        raise Refusal(422, f"No commit found for SHA: {sha}")
    if (
        status["state"] not in ("error", "failure", "pending", "success")
        or len(status["description"] or "") > 140
    ):
        raise Refusal(422, "Validation Failed")
    creator = github.user_json(github.logins[request.token])
    status |= {"id": github.next_id(), "url": f"{github.url}/statuses/{sha}", "creator": creator}
    github.statuses.append((sha, status))
    return Response(201, status)


@route("GET", r"/statuses/(.+)")
@route("GET", r"/commits/(.+)/statuses")
def list_statuses(github, request, name):
    wanted = found(github.repo.resolve(name))
    return page(github, request, [status for sha, status in reversed(github.statuses) if sha == wanted])


@route("GET", r"/commits/(.+)")
def get_repository_commit(github, request, name):
    if sha := github.repo.resolve(name):
        return repository_commit_json(github, sha)
    raise Refusal(422, f"No commit found for SHA: {name}")
