"""What a report is made of. Strings are plain text, in which `backticks` mark a name.

A tone is a status, a severity, or `good`, `bad` or `warn`. A block with nothing in it is not drawn.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from evalbot.core.verdicts import Location
from evalbot.core.vocabulary import Status


class Paragraph(NamedTuple):
    text: str
    small: bool = False


class Bullets(NamedTuple):
    lines: Sequence[str]


class Notice(NamedTuple):
    """What a reader must not miss, and what to do about it."""

    lines: Sequence[str]
    tone: str = "warn"
    steps: Sequence[str] = ()


class Code(NamedTuple):
    """Shown exactly as it is: a command to copy, or a `diff`."""

    text: str
    language: str = "text"


class Toned(NamedTuple):
    """A table cell in the colour of a tone."""

    text: str
    tone: str = ""


class Table(NamedTuple):
    """Rows under a header. The first `text_columns` hold words, and the others figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[str | Toned]]
    text_columns: int = 1


class Count(NamedTuple):
    """A figure. In an `Explorer` on a page, it lists the items that have its `key`."""

    key: str
    figure: str
    words: str = ""
    notes: Sequence[str] = ()
    tone: str = ""
    heat: int | None = None
    """From 0 to 5, in a heat map."""
    name: str = ""
    """Heads its list, where `words` would not do."""

    @property
    def text(self) -> str:
        return f"{self.figure} {self.words}".strip()


class Counts(NamedTuple):
    counts: Sequence[Count]
    in_lists: bool = False
    """The titles of an `Explorer`'s lists, or of its section, say the same, so only a page draws these."""


class CountGrid(NamedTuple):
    """A matrix. `header` starts with the corner."""

    header: Sequence[str]
    rows: Mapping[str, Sequence[Count]]


class Conversation(NamedTuple):
    """A trace's fields, which a page draws as turns. It opens at the `locations`, and marks them."""

    content: Mapping[str, object]
    locations: Sequence[Location] = ()
    title: str = ""
    """Heads its column, where two stand side by side."""
    caption: str = ""
    """The name of the item's text that a page moves under the `title`."""
    where: str = ""
    """The name of the item's text that puts the `locations` in words. A page's marks replace it."""


@dataclass(frozen=True, slots=True)
class Item:
    """One trace in a list."""

    id: str
    keys: Sequence[str] = ()
    badges: Sequence[str] = ()
    """Short words. A tone gets its colour."""
    remarks: Sequence[str] = ()
    texts: Sequence[tuple[str, str | None]] = ()
    """Users' and models' words, each under a name. Pass them whole: a renderer cuts them to fit."""
    place: str | None = None
    url: str | None = None
    conversations: Sequence[Conversation] = ()
    """One, or two to compare. On a page they replace the `texts` that have their title or a field's name."""

    @property
    def filled_texts(self) -> list[tuple[str, str]]:
        return [(name, text) for name, text in self.texts if text]


@dataclass(frozen=True)
class Explorer:
    """Counts, and the items behind them. A page can list and search them all, and starts at the key `open`.

    A terminal and Markdown draw `blocks`, then the first items of each key in `lists`, under its title.
    """

    blocks: Sequence["Block"]
    items: Sequence[Item]
    lists: Mapping[str, str] = field(default_factory=dict)
    open: str = ""
    noun: str = "trace"
    complete: bool = False
    """The user asked for these lists, so a terminal prints every item, and Markdown as many as fit."""
    page_items: Callable[[], Iterable[Item]] = tuple
    """More items, which only a page lists. They are made as it is drawn, since they may be very many."""

    def listed(self) -> Iterator[tuple[str, list[Item]]]:
        """The title and the items of each list that has any."""
        for key, title in self.lists.items():
            items = [item for item in self.items if key in item.keys]
            if items:
                yield title, items


class Section(NamedTuple):
    """Blocks under a title. `note` stands beside it, and with `folded` only those two show at first."""

    title: str
    blocks: Sequence["Block"]
    tone: str = ""
    note: str = ""
    folded: bool = False
    url: str | None = None
    """Where the title links to, in a comment."""


class Fold(NamedTuple):
    """Detail that a comment and a page both hide at first."""

    title: str
    blocks: Sequence["Block"]


class Columns(NamedTuple):
    """Side by side, where a page is wide enough. Each column is a run of blocks."""

    columns: Sequence[Sequence["Block"]]


class Drawing(NamedTuple):
    """A chart that only a page can show. The other formats draw `fallback`.

    `template` is in the package's `templates/` folder, and `assets` are CSS and JavaScript in its `static/`.
    The template gets `context`, and `draw(blocks)` for any blocks that it places itself.
    """

    package: str
    template: str
    context: Mapping[str, object]
    fallback: Sequence["Block"] = ()
    assets: Sequence[str] = ()


Block = (
    Paragraph | Bullets | Notice | Code | Table | Counts | CountGrid
    | Explorer | Section | Fold | Columns | Drawing
)  # fmt: skip


@dataclass(frozen=True)
class Outline:
    """A whole report.

    Put what matters most first: a comment that is too long loses its traces, its folds, and then its end.
    """

    title: str
    summary: Sequence[Block] = ()
    body: Sequence[Block] = ()
    footer: str = ""
    status: Status | None = None
    """With one, a terminal prints the title and the summary last, where they stay in view."""
    run_url: str | None = None


def confusion_matrix(
    figures: Mapping[str, int | str],
    notes: Mapping[str, Sequence[str]] | None = None,
    tones: Mapping[str, str] | None = None,
    truth: str = "label",
) -> CountGrid:
    """The usual two by two. The mappings are keyed by cell, and so are the counts."""

    def count(cell: str) -> Count:
        value = figures[cell]
        figure = value if isinstance(value, str) else f"{value:,}"
        # A figure may show a change, as in `3 → 1`. Its last number is the one that holds.
        number = figure.split()[-1]
        words = cell.replace("_", " ")
        if cell == "false_alarms" and number == "1":
            words = "false alarm"
        has_mistakes = cell in ("missed", "false_alarms") and number != "0"
        tone = (tones or {}).get(cell, "warn" if has_mistakes else "")
        return Count(cell, figure, words, (notes or {}).get(cell, ()), tone)

    rows = {"fail": ("caught", "missed"), "pass": ("false_alarms", "cleared")}
    return CountGrid(
        ["", "judge says fail", "judge says pass"],
        {f"{truth} says {label}": [count(cell) for cell in cells] for label, cells in rows.items()},
    )
