"""A running `evalbot review`, called as its page calls it, and a small project to review."""

import json
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

CONFIG = """\
judges:
  curt:
    failure: The reply is curt.
    severity: RISKY
    golden: golden.jsonl
    verdict: {field: judged, reasoning: why}
"""


THREE = """\
judges:
  curt: {failure: It is curt., severity: RISKY, golden: golden.jsonl, label: labels.curt, verdict: judged}
  lies: {failure: It lies., severity: FATAL, golden: golden.jsonl, label: labels.lies, verdict: judged}
  slow: {failure: It dawdles., severity: HARMLESS, golden: golden.jsonl, label: labels.slow, verdict: judged}
"""


def trace(id, label=None, judged="pass", **more):
    texts = {"id": id, "input": f"Question {id}", "output": f"Answer {id}"}
    return texts | {"judged": judged, "why": f"Reason {id}"} | ({"label": label} if label else {}) | more


def declare(project, *traces, config=CONFIG):
    project.config(config)
    project.traces("golden.jsonl", traces)


def changed_lines(before, after):
    pairs = zip(before.split("\n"), after.split("\n"), strict=True)
    return [json.loads(new) for old, new in pairs if old != new]


class Review:
    def __init__(self, process):
        self.url = process.stdout.readline().strip()
        assert self.url, "`evalbot review` ended before it printed an address."
        self.process = process
        self.address = urlsplit(self.url)
        self.judges = self.call("overview")["judges"]

    def request(self, path, body=None, headers=None):
        """The status and the text. None in `headers` leaves one out."""
        usual = {"X-Token": self.address.fragment, "Content-Type": "application/json"}
        sent = {name: value for name, value in (usual | (headers or {})).items() if value is not None}
        connection = HTTPConnection(self.address.hostname, self.address.port, timeout=60)
        try:
            method, data = ("GET", None) if body is None else ("POST", json.dumps(body))
            connection.request(method, path, data, sent)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def call(self, name, body=None, status=200, **query):
        found, text = self.request(f"/api/{name}?{urlencode(query)}", body)
        assert found == status, text
        return json.loads(text)

    def queue(self, name, **query):
        return self.call("queue", queue=name, **query)["ids"]

    def text(self, id):
        """The page's blocks for a trace, by title."""
        return {
            block["title"]: block["values"]
            for block in self.call("trace", id=id)["blocks"]
            if "title" in block
        }

    def question(self, id, **query):
        return self.call("trace", id=id, **query)["questions"][0]

    def decide(self, id, version=None, status=200, judge="", **response):
        """Answers the trace's first question, or `judge`'s."""
        if version:
            judge = judge or next(iter(self.judges), "")
            return self.respond(id, version, {judge: response}, status, judge=judge)
        seen = self.call("trace", id=id, judge=judge)
        return self.respond(
            id, seen["version"], {seen["questions"][0]["judge"]: response}, status, judge=judge
        )

    def respond(self, id, version, responses, status=200, **more):
        return self.call("decide", {"id": id, "version": version, "responses": responses, **more}, status)

    def undo(self, saved, status=200):
        return self.call("undo", {}, status, token=saved["undo"])
