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
    """A YAML file's data, and the line on which each key or item stands."""

    file: str
    data: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)

    def error(self, path: KeyPath, cause: str, fix: str = "") -> InputError:
        """An error on the line of `path`, or of the nearest key above it."""
        while path and path not in self.lines:
            path = path[:-1]
        return InputError(cause, fix=fix, file=self.file, line=self.lines.get(path, 1))


def parse_yaml(text: str, file: str) -> Document:
    """Parses the text, within limits on its size. Values stay text, but under `params` and schemas."""
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"The config is over {MOST_CHARACTERS:,} characters.", fix="Split it.", file=file)
    builder = _Builder(Document(file))
    try:
        root = builder.yaml.compose(text)
        if root is not None:
            builder.document.data = builder.build(root, (), typed=False)
    except MarkedYAMLError as error:
        raise _explain(error, text, file) from None
    except (YAMLError, ValueError, LookupError) as error:
        raise InputError(f"Not valid YAML: {error}", file=file) from None
    except RecursionError:
        raise InputError(
            f"The YAML is nested over {MOST_DEPTH} deep.", fix="Flatten it.", file=file
        ) from None
    return builder.document


def _explain(error: MarkedYAMLError, text: str, file: str) -> InputError:
    fix = "Check the indentation and brackets, and quote text that holds `: ` or starts with a symbol."
    unseen = _UNSEEN_SPACE.search(text)
    if unseen:
        line = text.count("\n", 0, unseen.start()) + 1
        fix = f"Line {line} has a tab or a non-breaking space where YAML needs plain spaces. {fix}"
    cause = ", ".join(filter(None, [error.context, error.problem]))
    mark = error.problem_mark or error.context_mark
    return InputError(f"Not valid YAML: {cause}.", fix=fix, file=file, line=mark.line + 1)


class _Builder:
    """Turns YAML's nodes into plain data, and notes their lines."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.yaml = YAML(typ="safe", pure=True)
        self.values = 0
        self.characters = 0

    def build(self, node: Node, path: KeyPath, typed: bool) -> Any:
        """The node's data. Only where it is `typed` do numbers, booleans and nulls get their types."""
        self._spend(node, path)
        if _tag(node).startswith("!") and node.value == "":
            cause = f"YAML reads `{_tag(node)}` as a tag, and not as text."
            raise self.document.error(path, cause, "Put it in quotes.")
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
                merged |= self._merged(value_node, path, typed)
                continue
            if not isinstance(key, str):
                raise self.document.error(path, "A key must be text.", "Quote it.")
            key = _whole_characters(key)
            self._spend(key_node, path)
            self.document.lines[(*path, key)] = key_node.start_mark.line + 1
            if key in own:
                raise self.document.error((*path, key), f"`{key}` appears twice.", "Keep one.")
            free_form = typed or (len(path) > 1 and key in _FREE_FORM_KEYS and path[-1] != "waivers")
            if not typed and _tag(value_node) == "null":
                own[key] = None
            else:
                own[key] = self.build(value_node, (*path, key), free_form)
        return merged | own

    def _merged(self, node: Node, path: KeyPath, typed: bool) -> dict[str, Any]:
        """The keys that a `<<` brings in. Of several mappings, the first wins."""
        sources = node.value if isinstance(node, SequenceNode) else [node]
        if not all(isinstance(source, MappingNode) for source in sources):
            raise self.document.error(path, "`<<` merges only mappings.", "Point it at one.")
        merged: dict[str, Any] = {}
        for source in reversed(sources):
            merged |= self.build(source, path, typed)
        return merged

    def _spend(self, node: Node, path: KeyPath) -> None:
        """Counts a node towards the limits, which aliases could otherwise multiply past any memory."""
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
    """Joins surrogate pairs. A JSON writer escapes an emoji as two halves, which YAML leaves apart."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
