"""YAML as plain data, with the line of every key."""

import math
import re
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from evalbot.core.errors import InputError

MOST_CHARACTERS = 1_000_000
MOST_VALUES = 200_000
MOST_DEPTH = 50

# Everything else stays text until the schema types it, so that the id `007` and the label `yes` survive.
_FREE_FORM_KEYS = ("params", "json_schema")
_TYPED_TAGS = ("int", "float", "bool", "null")
_UNSEEN_SPACE = re.compile(r"^ *[\t\xa0]|:\xa0", re.MULTILINE)

KeyPath = tuple[str | int, ...]


@dataclass
class Document:
    file: str
    data: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)

    def error(self, path: KeyPath, cause: str, fix: str = "") -> InputError:
        """An error on the line of `path`, or of the nearest key above it."""
        known = (path[:length] for length in range(len(path), 0, -1))
        line = next((self.lines[above] for above in known if above in self.lines), 1)
        return InputError(cause, fix=fix, file=self.file, line=line)


def parse_yaml(text: str, file: str) -> Document:
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"The config is over {MOST_CHARACTERS:,} characters.", fix="Split it.", file=file)
    builder = _Builder(Document(file))
    try:
        root = builder.yaml.compose(text)
        builder.document.data = None if root is None else builder.build(root, (), typed=False)
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        fix = "Check the indentation and brackets, and quote text that holds `: ` or starts with a symbol."
        if unseen := _UNSEEN_SPACE.search(text):
            line = text.count("\n", 0, unseen.start()) + 1
            fix = f"Line {line} has a tab or a non-breaking space where YAML needs plain spaces. {fix}"
        cause = ", ".join(filter(None, [error.context, error.problem]))
        raise InputError(f"Not valid YAML: {cause}.", fix=fix, file=file, line=mark.line + 1) from None
    except (YAMLError, ValueError, LookupError) as error:
        raise InputError(f"Not valid YAML: {error}", file=file) from None
    except RecursionError:
        raise InputError(
            f"The YAML is nested over {MOST_DEPTH} deep.", fix="Flatten it.", file=file
        ) from None
    return builder.document


class _Builder:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.yaml = YAML(typ="safe", pure=True)
        self.values = 0
        self.characters = 0

    def build(self, node: Node, path: KeyPath, typed: bool) -> Any:
        self._spend(node, path)
        if isinstance(node, MappingNode):
            return self._mapping(node, path, typed)
        if isinstance(node, SequenceNode):
            for index, item in enumerate(node.value):
                self.document.lines[(*path, index)] = item.start_mark.line + 1
            return [self.build(item, (*path, index), typed) for index, item in enumerate(node.value)]
        if not typed or _tag(node) not in _TYPED_TAGS:
            return _whole_characters(node.value)
        value = self.yaml.constructor.construct_object(node)
        if isinstance(value, float) and not math.isfinite(value):
            raise self.document.error(path, f"JSON cannot hold `{node.value}`.", "Write a finite number.")
        return value

    def _mapping(self, node: MappingNode, path: KeyPath, typed: bool) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key = key_node.value
            if _tag(key_node) == "merge":
                sources = value_node.value if isinstance(value_node, SequenceNode) else [value_node]
                if not all(isinstance(source, MappingNode) for source in sources):
                    raise self.document.error(path, "`<<` merges only mappings.", "Point it at one.")
                for source in reversed(sources):
                    merged |= self.build(source, path, typed)
                continue
            if not isinstance(key, str):
                raise self.document.error(path, "A key must be text.", "Quote it.")
            key = _whole_characters(key)
            self._spend(key_node, path)
            self.document.lines[(*path, key)] = key_node.start_mark.line + 1
            if key in own:
                raise self.document.error((*path, key), f"`{key}` appears twice.", "Keep one.")
            free_form = typed or (len(path) > 1 and key in _FREE_FORM_KEYS and path[-1] != "waivers")
            blank = not typed and _tag(value_node) == "null"
            own[key] = None if blank else self.build(value_node, (*path, key), free_form)
        return merged | own

    def _spend(self, node: Node, path: KeyPath) -> None:
        self.values += 1
        self.characters += len(node.value)
        if len(path) > MOST_DEPTH:
            raise RecursionError
        if self.values > MOST_VALUES or self.characters > 10 * MOST_CHARACTERS:
            cause = f"The YAML's aliases expand past the limit of {MOST_VALUES:,} values or 10 MB."
            raise self.document.error(path, cause, "Use fewer aliases.")


def _tag(node: Node) -> str:
    return str(node.tag).removeprefix("tag:yaml.org,2002:")


def _whole_characters(text: str) -> str:
    """A JSON writer escapes an emoji as two halves, which YAML does not join."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
