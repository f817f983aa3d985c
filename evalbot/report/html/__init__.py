"""Self-contained HTML pages, in the look that reports, the dashboard and `evalbot review` share.

The Content-Security-Policy allows no request and no `style=` or `onclick=` attribute. Use the classes in
`static/look.css`, size SVG marks by their attributes, and bring further CSS or JavaScript as assets.
"""

import base64
import hashlib
import json
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from itertools import chain

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from evalbot.core.vocabulary import SEVERITIES
from evalbot.report.blocks import Block, Drawing, Explorer, Item, Outline

_HOME = "evalbot.report.html"
_CODE = re.compile(r"`([^`\n]+)`")


def draw_html(outline: Outline) -> str:
    page = _Page(crowded=len(outline.body) > 3)
    summary, body = page.inside().draw(outline.summary), page.draw(outline.body)
    return render_page(
        _HOME,
        "outline.html.j2",
        title=outline.title,
        styles=[text for (_, name), text in page.assets.items() if name.endswith(".css")],
        scripts=[
            asset(_HOME, "explorer.js"),
            *(t for (_, name), t in page.assets.items() if name.endswith(".js")),
        ],
        outline=outline,
        summary=summary,
        body=body,
        strings=script_json(list(page.strings)),
    )


@dataclass(frozen=True)
class _Page:
    """What the blocks of one page share, and where on it a block stands."""

    strings: dict[Hashable, int] = field(default_factory=dict)
    assets: dict[tuple[str, str], str] = field(default_factory=dict)
    crowded: bool = False
    """With only a few sections, none is worth folding."""
    nested: bool = False
    exploring: bool = False

    def inside(self, *, exploring: bool = False) -> "_Page":
        return replace(self, nested=True, exploring=exploring or self.exploring)

    def draw(self, blocks: Iterable[Block]) -> Markup:
        macros = _environment(_HOME).get_template("blocks.html.j2").module
        return Markup("").join(getattr(macros, type(block).__name__)(block, self) for block in blocks)

    def drawing(self, block: Drawing) -> Markup:
        self.assets.update({(block.package, name): asset(block.package, name) for name in block.assets})
        template = _environment(block.package).get_template(block.template)
        return Markup(template.render(block.context, draw=self.draw))

    def packed(self, explorer: Explorer) -> Markup:
        """Many judges list the same traces, so each value is stored once, and referred to by its index."""
        strings, items = self.strings, chain(explorer.items, explorer.page_items())
        return script_json([[strings.setdefault(v, len(strings)) for v in _values(item)] for item in items])


def _values(item: Item) -> Iterator[Hashable]:
    # A path from the repository's root would lead nowhere from a saved page.
    yield item.id, item.place, item.url if item.url and item.url.startswith("http") else None
    yield tuple(item.keys), tuple(item.badges), tuple(remark.replace("`", "") for remark in item.remarks)
    yield from ((name, text) for name, text in item.texts if text)


def script_json(value: object) -> Markup:
    """Without a `<`, nothing can close the script element."""
    return Markup(json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))


def render_page(
    package: str,
    template: str,
    /,
    *,
    title: str,
    styles: Sequence[str] = (),
    scripts: Sequence[str] = (),
    connects: bool = False,
    **context: object,
) -> str:
    """`styles` and `scripts` are trusted source text. With `connects`, the page may call its own server."""
    style = "\n".join([asset(_HOME, "look.css"), *styles])
    script = "\n".join([asset(_HOME, "elements.js"), *scripts])
    policy = (
        f"default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
        f"style-src {_hash(style)}; script-src {_hash(script)}" + ("; connect-src 'self'" if connects else "")
    )
    page = {"policy": policy, "style": Markup(style), "script": Markup(script)}
    return _environment(package).get_template(template).render(context, title=title, page=page)


def asset(package: str, name: str) -> str:
    """The text of a file in a package's `static/` folder."""
    return (files(package) / "static" / name).read_text(encoding="utf-8")


def shared_asset(name: str) -> str:
    """The text of a file in this package's `static/` folder."""
    return asset(_HOME, name)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _prose(text: str) -> Markup:
    return Markup(_CODE.sub(r"<code>\1</code>", str(escape(text))))


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(_HOME)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"prose": _prose, "number": "{:,}".format}
    environment.globals["SEVERITIES"] = SEVERITIES
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    return environment
