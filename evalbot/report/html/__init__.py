"""Self-contained HTML pages, in the look that reports, the dashboard and `evalbot review` share.

The Content-Security-Policy allows no request and no `style=` or `onclick=` attribute. Use the classes in
`static/look.css`, size SVG marks by their attributes, and bring further CSS or JavaScript as assets.
"""

import base64
import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from evalbot.core.vocabulary import SEVERITIES
from evalbot.report.blocks import Block, Drawing, Explorer, Outline
from evalbot.report.html.packing import ItemPacker

_HOME = "evalbot.report.html"
_CODE = re.compile(r"`([^`\n]+)`")


def draw_html(outline: Outline) -> str:
    """The outline as one page, which needs no other file."""
    page = _Page(crowded=len(outline.body) > 3)
    summary = page.inside().draw(outline.summary)
    body = page.draw(outline.body)
    styles = [shared_asset("conversation.css"), *page.styles.values()]
    scripts = [shared_asset(name) for name in ("conversation.js", "excerpt.js", "explorer.js")]
    return render_page(
        _HOME,
        "outline.html.j2",
        title=outline.title,
        styles=styles,
        scripts=[*scripts, *page.scripts.values()],
        outline=outline,
        summary=summary,
        body=body,
        shared=script_json(page.packer.shared_values()),
    )


@dataclass(frozen=True)
class _Page:
    """What the blocks of one page share, and where on it a block stands."""

    packer: ItemPacker = field(default_factory=ItemPacker)
    styles: dict[str, str] = field(default_factory=dict)
    scripts: dict[str, str] = field(default_factory=dict)
    """With `styles`, the source text of the assets that drawings bring, by path."""
    crowded: bool = False
    """Whether the page has so many sections that the calm ones start folded."""
    nested: bool = False
    """Whether the block stands inside another."""
    exploring: bool = False
    """Whether it stands in an `Explorer`, where a click on a count lists its traces."""

    def inside(self, *, exploring: bool = False) -> "_Page":
        return replace(self, nested=True, exploring=exploring or self.exploring)

    def draw(self, blocks: Iterable[Block]) -> Markup:
        macros = _environment(_HOME).get_template("blocks.html.j2").module
        drawn = []
        for block in blocks:
            macro = getattr(macros, type(block).__name__)
            drawn.append(macro(block, self))
        return Markup("").join(drawn)

    def drawing(self, block: Drawing) -> Markup:
        for name in block.assets:
            assets = self.styles if name.endswith(".css") else self.scripts
            assets[f"{block.package}/{name}"] = asset(block.package, name)
        template = _environment(block.package).get_template(block.template)
        return Markup(template.render(block.context, draw=self.draw))

    def packed(self, explorer: Explorer) -> Markup:
        return script_json(self.packer.pack(explorer))


def script_json(value: object) -> Markup:
    """JSON for a script element. It has no `<`, so nothing in it can close that element."""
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
    """Fills a template that extends `base.html.j2`.

    `styles` and `scripts` are trusted source text. With `connects`, the page may call its own server.
    """
    style = "\n".join([shared_asset("look.css"), *styles])
    script = "\n".join([shared_asset("elements.js"), shared_asset("direction.js"), *scripts])
    policy = "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:"
    policy += f"; style-src {_hash(style)}; script-src {_hash(script)}"
    if connects:
        policy += "; connect-src 'self'"
    page = {"policy": policy, "style": Markup(style), "script": Markup(script)}
    return _environment(package).get_template(template).render(context, title=title, page=page)


def asset(package: str, name: str) -> str:
    """The text of a file in a package's `static/` folder."""
    return (files(package) / "static" / name).read_text(encoding="utf-8")


def shared_asset(name: str) -> str:
    """The text of a file in this package's `static/` folder."""
    return asset(_HOME, name)


def _hash(source: str) -> str:
    """How a Content-Security-Policy names an inline script or style."""
    hashed = hashlib.sha256(source.encode()).digest()
    return f"'sha256-{base64.b64encode(hashed).decode()}'"


def _prose(text: str) -> Markup:
    """Escaped text, in which backticks mark a name."""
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
