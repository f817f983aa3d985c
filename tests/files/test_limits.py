"""Hostile sizes, in a real process whose memory and processor time are capped."""

import gzip
import resource
import zipfile

import pytest

from evalbot.core.errors import InputError
from evalbot.files import limits
from evalbot.files.limits import MEGABYTE
from tests.files.samples import rows


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (600 * MEGABYTE, 600 * MEGABYTE))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def bomb(start, filler):
    """Two gigabytes once unpacked. Gzip members may follow one another."""
    return gzip.compress(start) + gzip.compress(filler * (MEGABYTE // len(filler))) * 2048


@pytest.mark.parametrize(
    ("name", "start", "filler", "cause"),
    [
        ("t.jsonl.gz", b'{"input": "', b"x", "32 MB"),
        ("t.json.gz", b'[{"input": "', b"x", "32 MB"),
        ("t.json.gz", b'{"input": "', b"x", "256 MB"),
        ("t.csv.gz", b'id,input\n1,"', b"x" * 1023 + b"\n", "32 MB"),
        ("t.xlsx.gz", b"PK", b"x", "256 MB"),
        ("t.json.gz", b"", b"[", "200 levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bomb_is_refused(project, name, start, filler, cause):
    project.write(name, bomb(start, filler))
    outcome = project.process("import", name, preexec_fn=capped)
    assert outcome.exit_code == 2
    assert f"limit of {cause}" in outcome.stderr


@pytest.mark.parametrize("name", ["t.xlsx", "t.eval"])
def test_an_archive_is_measured_unpacked(project, name):
    archive = zipfile.ZipFile(project / name, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("xl/sharedStrings.xml", "w") as entry:
        for _ in range(257):
            entry.write(bytes(MEGABYTE))
    outcome = project.process("import", name, preexec_fn=capped)
    assert (outcome.exit_code, "limit of 256 MB" in outcome.stderr) == (2, True)


def test_nesting_is_allowed_up_to_the_limit():
    def nested(depth):
        return '{"a":' * depth + "1" + "}" * depth

    assert len(rows(nested(limits.NESTING), "t.jsonl")) == 1
    with pytest.raises(InputError, match="200 levels"):
        rows(nested(limits.NESTING + 2), "t.jsonl")


@pytest.mark.parametrize("limit", ["FILE_SIZE", "ROWS"])
def test_only_streams_may_pass_the_limits_on_a_whole_file(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 50)
    data = gzip.compress(b"{}\n" * 100)
    assert len(rows(data, "t.jsonl.gz", unlimited=True)) == 100
    with pytest.raises(InputError, match="limit"):
        rows(data, "t.jsonl.gz")


@pytest.mark.parametrize("command", ["split", "import one.jsonl --output"])
def test_a_huge_golden_file_is_refused_unread(project, command):
    project.traces("one.jsonl", [{"id": "a", "output": "Hello."}])
    with (project / "huge.jsonl").open("wb") as file:
        file.truncate(3 * 10**9)
    outcome = project.process(*command.split(), "huge.jsonl", preexec_fn=capped)
    assert (outcome.exit_code, "limit of 256 MB" in outcome.stderr) == (2, True)


def test_an_import_is_not_refused_for_what_an_earlier_file_gave(project, monkeypatch):
    monkeypatch.setattr(limits, "FILE_SIZE", 10 * 1024 * 1024)
    project.traces("a.jsonl", [{"id": f"a{n}", "output": "word " * 4000} for n in range(400)])
    dropped = {"output": "Hello", "padding": "word " * 2000}
    project.traces("b.jsonl", [{"id": f"b{n}"} | dropped for n in range(2000)])
    outcome = project.cli("import", "a.jsonl", "b.jsonl", "--drop", "padding", "--output", "t.jsonl")
    assert outcome.exit_code == 0, outcome.stderr
    assert len(project.read_jsonl("t.jsonl")) == 2400


def test_an_import_is_not_refused_for_traces_that_lie_far_apart(project, monkeypatch):
    monkeypatch.setattr(limits, "FILE_SIZE", 6 * MEGABYTE)
    log = []
    for n in range(40):
        log.append({"messages": [{"role": "user", "content": f"{n} " + "word " * 20_000}]})
        log += [{"output": "word " * 80}] * 1000
    project.traces("log.jsonl", log)
    outcome = project.cli("import", "log.jsonl", "--from", "openai-chat", "--output", "t.jsonl")
    assert outcome.exit_code == 0, outcome.stderr
    assert len(project.read_jsonl("t.jsonl")) == 40


def test_an_import_that_would_pass_the_limit_is_refused_from_its_first_megabytes(project):
    rows = "".join(f'{{"id": {n}, "output": "{"word " * 2000}"}}\n' for n in range(800))
    with project.write("log.jsonl", rows).open("ab") as log:
        log.truncate(300 * 1024 * 1024)  # The rest is NUL bytes, which would give another error.
    outcome = project.cli("import", "log.jsonl", "--output", "t.jsonl")
    assert (outcome.exit_code, (project / "t.jsonl").exists()) == (2, False)
    assert "would be larger than the limit of 256 MB" in outcome.stderr
