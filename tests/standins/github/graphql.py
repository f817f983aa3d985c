"""The three GraphQL queries that evalbot makes."""

import re

# GitHub cuts a blob's text at about this size.
LONGEST_TEXT = 512 * 1024
_BLOB_FIELD = re.compile(r'(\w+): object\(oid: "([0-9a-f]{40})"\) \{ \.\.\. on Blob \{ text \} \}')


def answer_query(github, query, variables, login):
    if re.search(r"viewer\s*\{[^}]*\blogin\b", query):
        return {"data": {"viewer": {"login": login}}}
    if "nodes(ids: $ids)" in query and len(variables["ids"]) <= 100:
        comments = {comment.node_id: comment for comment in github.comments.values()}
        nodes = [{"id": id, "lastEditedAt": comments[id].last_edited_at} for id in variables["ids"]]
        return {"data": {"nodes": nodes}}
    blobs = _BLOB_FIELD.findall(query)
    if blobs and "{owner}/{name}".format(**variables) == github.repository:
        return {"data": {"repository": {alias: _blob(github, sha) for alias, sha in blobs}}}
    return {"errors": [{"message": "The stand-in does not know this query."}]}


def _blob(github, sha):
    data = github.repo.blob(sha)
    if b"\0" in data:
        return {"text": None}
    return {"text": data[:LONGEST_TEXT].decode(errors="replace")}
