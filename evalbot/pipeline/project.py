"""A config and the files that it names, each read once and only when needed."""

import glob
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from evalbot.config.document import Document, parse_yaml
from evalbot.config.loader import load_config
from evalbot.core.disclosure import quoting_golden_text
from evalbot.core.errors import InputError, suggest
from evalbot.files.formats import is_lock_file
from evalbot.files.git import in_repository
from evalbot.files.rows import Row, read_rows
from evalbot.files.text import decode, refuse_conflict_markers
from evalbot.files.tree import Folder, Tree
from evalbot.gate.leakage import TextIndex
from evalbot.judges.attachments import has_attachments
from evalbot.judges.base import BaseJudge, Declaration, ModelJudge, annotation_fields
from evalbot.judges.kinds import build
from evalbot.judges.rubric import Rubric
from evalbot.traces.drawn import may_hold_marks
from evalbot.traces.golden import GoldenReading
from evalbot.traces.trace import BOOKKEEPING_FIELDS, CONTENT_FIELDS, GoldenTrace
from evalbot.traces.transcript import omits_text

if TYPE_CHECKING:
    from evalbot.judges.repository_code import RepositoryCode

LOOKS = ".evalbot/looks"
# A space inside a string is no layout.
_JSON_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|\S')


class GoldenView:
    """What is worked out once for all the judges that see the same fields of the same golden traces."""

    def __init__(self, judge: BaseJudge, traces: list[GoldenTrace], examples: list[GoldenTrace]) -> None:
        """`examples` are those of a cascade's stages, which may come from other files."""
        self._judge, self._traces = judge, traces
        self._digests: dict[str, str | None] = {}
        self.with_omitted_text: set[str] = set()
        """The digested traces of which a judge may miss some text."""
        self.ids = {trace.id for trace in traces}
        self.texts = TextIndex(traces + examples, judge.content)

    def digests(self, counted: Sequence[GoldenTrace]) -> dict[str, str | None]:
        """Each trace's part of the fingerprint. None where it has attachments, which add another part."""
        judge, known = self._judge, self._digests
        assert isinstance(judge, ModelJudge)
        for trace in [trace for trace in counted if trace.id not in known]:
            judge.require(trace)
            content = judge.content(trace)
            known[trace.id] = None if has_attachments(content) else judge.digest_of(content)
            if any(map(omits_text, content.values())):
                self.with_omitted_text.add(trace.id)
        return known

    @cached_property
    def has_draws(self) -> bool:
        return may_hold_marks(set().union(*(t.fields for t in self._traces)))


class Project:
    def __init__(self, tree: Tree, path: str, *, run_python: bool, document: Document | None = None) -> None:
        """`path` is the config's, in `tree`. A `document` stands in for what that file holds."""
        self.tree = tree
        self.path = posixpath.normpath(path)
        self.folder = posixpath.dirname(self.path)
        self._run_python = run_python
        if not tree.exists(self.path):
            fix = "Run `evalbot init`, or name yours with `--config`."
            raise InputError("There is no such config file.", fix=fix, file=self.path)
        self.document = document or parse_yaml(self._text(self.path), self.path)
        self.config = load_config(self.document)
        self._rows: dict[str, list[Row]] = {}
        self._golden: dict[str, list[GoldenTrace]] = {}
        self._readings: dict[object, GoldenReading] = {}
        self._views: dict[object, GoldenView] = {}
        self._judges: dict[str, BaseJudge] = {}

    @classmethod
    def open(cls, config: str | os.PathLike[str]) -> "Project":
        root, path = in_repository(config)
        return cls(Folder(root), path.as_posix(), run_python=True)

    def with_config(self, data: object) -> "Project":
        """The same files, as if the config held `data`."""
        document = replace(self.document, data=data)
        return Project(self.tree, self.path, run_python=self._run_python, document=document)

    def in_revision(self, tree: Tree, path: str) -> "Project":
        return Project(tree, path, run_python=self._run_python)

    @property
    def cache_folder(self) -> Path:
        return self.tree.root / self.folder / ".evalbot" / "cache"

    def looks(self) -> dict[str, list[str]]:
        """The notes of `align`'s looks at `test`, by file name, and without their layout."""
        files = self.tree.glob(f"{glob.escape(self.resolve(LOOKS))}/*.json")
        return {
            posixpath.basename(f): _JSON_TOKEN.findall(decode(self.tree.read(f) or b"", f)) for f in files
        }

    def select(self, names: Sequence[str] = ()) -> list[str]:
        """The judges to gate: those named, or all, with the references that they rest on."""
        for name in names:
            if not self.config.stands_alone(self.declaration(name).name):
                fix = "Give it `golden`, and a `cut` if it grades."
                raise InputError(f"`{name}` does not gate by itself.", fix=fix)
        chosen = set(names or filter(self.config.stands_alone, self.config.judges))
        while above := {r for name in chosen if (r := self.config.judges[name].reference)} - chosen:
            chosen |= above
        return [name for name in self.config.judges if name in chosen]

    def declaration(self, name: str) -> Declaration:
        if name not in self.config.judges:
            fix = suggest(name, self.config.judges)
            raise InputError(f"There is no judge `{name}`.", fix=fix, file=self.path)
        return Declaration(name, self.config, self.document)

    def golden_files(self, name: str) -> list[str]:
        files: list[str] = []
        for pattern in self.config.judges[name].golden:
            path = self.resolve(pattern)
            escaped = posixpath.normpath(posixpath.join(glob.escape(self.folder), pattern))
            matches = [path] if self.tree.exists(path) else self.tree.glob(escaped)
            matches = [match for match in matches if not is_lock_file(match)]
            if not matches:
                fix = "The path is relative to the config file."
                raise self.declaration(name).error("golden", f"No file matches `{pattern}`.", fix)
            files += matches
        return list(dict.fromkeys(files))

    def declared_files(self, with_golden: bool = True) -> Iterator[Path]:
        """The config, and the files that it names."""
        paths = [self.path]
        for name, judge in self.config.judges.items():
            rule = judge.rule
            schemas = [rule.json_schema, *(a.json_schema for a in rule.arguments.values())] if rule else []
            paths += [self.resolve(file) for file in (judge.prompt, *schemas) if isinstance(file, str)]
            if judge.python:
                module = judge.python.partition(":")[0].replace(".", "/")
                files = [f"{module}.py", f"{module}/__init__.py"]
                paths += [*map(self.resolve, files), *files]
            with suppress(InputError):
                paths += self.golden_files(name) if with_golden else []
        return (self.tree.root / path for path in paths)

    def golden(self, name: str) -> list[GoldenTrace]:
        if name not in self._golden:
            with quoting_golden_text(self.config.quote):
                files = {file: self._rows_of(file) for file in self.golden_files(name)}
                judge = self.config.judges[name]
                if (key := (tuple(files), judge.id)) not in self._readings:
                    self._readings[key] = GoldenReading(files, judge.id)
                self._golden[name] = self._readings[key].traces(judge, name)
        return self._golden[name]

    def view(self, name: str, judge: BaseJudge) -> GoldenView:
        """Of the golden traces of `name`, as `judge` sees them."""
        owner, stages = self.config.judges[name], [self.judge(s.judge) for s in judge.config.stages or ()]
        teaching = (stage for stage in stages if stage.config.examples)
        examples = [t for stage in teaching for t in self.golden(stage.name) if t.id in stage.config.examples]
        shown = tuple(tuple(each.shown) for each in (judge, *stages))
        key = owner.golden, owner.id, judge.config.kind, shown, tuple(map(id, examples))
        if key not in self._views:
            self._views[key] = GoldenView(judge, self.golden(name), examples)
        return self._views[key]

    def judge(self, name: str) -> BaseJudge:
        if name not in self._judges:
            self._judges[name] = build(self.declaration(name), self)
        return self._judges[name]

    def resolve(self, relative: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, relative))

    @cached_property
    def columns(self) -> list[str]:
        """Every field that the config names, so that readers can match headers to them."""
        named = [*BOOKKEEPING_FIELDS, *CONTENT_FIELDS, self.config.group]
        for name, judge in self.config.judges.items():
            named += [f"severities.{name}", f"notes.{name}"]
            named += [*judge.id, *annotation_fields(judge), *judge.show, judge.group]
            named += [judge.rule.field, *judge.rule.named_fields()] if judge.rule else []
        named += [path for rubric in self.rubrics.values() for path in rubric.placed]
        return list(dict.fromkeys(filter(None, named)))

    @cached_property
    def rubrics(self) -> dict[str, Rubric]:
        prompts = {name: judge.prompt for name, judge in self.config.judges.items() if judge.prompt}
        return {n: Rubric(self.named_text(n, "prompt", at), self.resolve(at)) for n, at in prompts.items()}

    def code(self) -> "RepositoryCode | None":
        """None where the repository's code must not run."""
        from evalbot.judges.repository_code import RepositoryCode

        return RepositoryCode(self.tree, [self.folder, ""]) if self._run_python else None

    def named_text(self, name: str, key: str, relative: str) -> str:
        if "\n" in relative or len(relative) > 250 or not self.tree.exists(self.resolve(relative)):
            fix = f"`{key}` is the path of a file, relative to the config."
            raise self.declaration(name).error(key, f"There is no file `{relative[:80]}`.", fix)
        return self._text(self.resolve(relative))

    def _text(self, path: str) -> str:
        text = decode(self.tree.read(path) or b"", path)
        refuse_conflict_markers(text, path)
        return text

    def _rows_of(self, file: str) -> list[Row]:
        if file not in self._rows:
            with self.tree.open(file) as stream:
                self._rows[file] = list(read_rows(stream, file, self.columns))
        return self._rows[file]
