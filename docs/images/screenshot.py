"""Picture a Markdown file as a GitHub comment. Needs Chromium and, the first time, npm."""

import re
import shutil
import subprocess
from pathlib import Path

import click
import cmarkgfm
from cmarkgfm.cmark import Options
from playwright.sync_api import sync_playwright

ASSETS = Path(__file__).parents[2] / ".tools/npm"
PACKAGES = {"github-markdown-css": "5.9.0", "@primer/octicons": "19.43.0"}
ALERT_ICONS = {
    "NOTE": "info",
    "TIP": "light-bulb",
    "IMPORTANT": "report",
    "WARNING": "alert",
    "CAUTION": "stop",
}
# Page, border, header and muted text.
COLOURS = {
    "light": ("#ffffff", "#d1d9e0", "#f6f8fa", "#59636e"),
    "dark": ("#0d1117", "#3d444d", "#151b23", "#9198a1"),
}

# GitHub draws alerts only at the top level, and drops authors' styles and classes.
FINISH = """({icons, unfold}) => {
  for (const element of document.querySelectorAll("article *")) {
    element.removeAttribute("style");
    if (!element.matches("[data-footnotes]")) element.removeAttribute("class");
    if (unfold && element.matches("details")) element.open = true;
  }
  for (const first of document.querySelectorAll("article > blockquote > p:first-child")) {
    const [marker, kind] = first.innerHTML.match(/^\\[!([A-Z]+)\\](?:<br>|$)/) ?? [];
    if (!icons[kind]) continue;
    const name = kind.toLowerCase(), quote = first.parentElement;
    first.innerHTML = first.innerHTML.slice(marker.length);
    if (!first.innerHTML) first.remove();
    quote.outerHTML = `<div class="markdown-alert markdown-alert-${name}"><p class="markdown-alert-title">
      ${icons[kind]}${kind[0] + name.slice(1)}</p>${quote.innerHTML}</div>`;
  }
}"""


def asset(name):
    path = ASSETS / "node_modules" / name
    if not path.exists():
        packages = [f"{package}@{version}" for package, version in PACKAGES.items()]
        subprocess.run(
            ["npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--prefix", ASSETS, *packages],
            check=True,
        )
    return path.read_text(encoding="utf-8")


def icon(name):
    svg = asset(f"@primer/octicons/build/svg/{name}-16.svg")
    return re.sub("^<svg", '<svg class="octicon mr-2"', svg)


def comment_page(markdown, theme):
    # In comments, unlike in files, a line break is a line break.
    options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES | Options.CMARK_OPT_HARDBREAKS
    page, border, header, muted = COLOURS[theme]
    return f"""<!doctype html><meta charset="utf-8">
<style>
{asset(f"github-markdown-css/github-markdown-{theme}.css")}
body {{ margin: 0; padding: 12px; background: {page}; }}
main.markdown-body {{ border: 1px solid {border}; border-radius: 6px; overflow: hidden; font-size: 14px; }}
header {{ padding: 8px 16px; border-bottom: 1px solid {border}; background: {header}; color: {muted}; }}
header small {{ padding: 1px 6px; border: 1px solid {border}; border-radius: 2em; font-size: 12px; }}
article.markdown-body {{ padding: 16px; font-size: 14px; }}
</style>
<main class="markdown-body">
<header><b>github-actions</b> <small>bot</small> commented</header>
<article class="markdown-body">{cmarkgfm.github_flavored_markdown_to_html(markdown, options)}</article>
</main>"""


@click.command(help=__doc__)
@click.argument("markdown", type=click.File(encoding="utf-8"))
@click.argument("picture", type=click.Path(dir_okay=False))
@click.option("--dark", is_flag=True, help="Use GitHub's dark theme.")
@click.option("--width", default=840, show_default=True, help="In CSS pixels; a phone has about 390.")
@click.option("--scale", default=2.0, show_default=True, help="Picture pixels to a CSS pixel.")
@click.option("--open", "unfold", is_flag=True, help="Open every <details>.")
@click.option("--chromium", default=lambda: shutil.which("chromium"), help="By default, the one on PATH.")
def main(markdown, picture, dark, width, scale, unfold, chromium):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        viewport = {"width": width, "height": 100}
        page = browser.new_page(
            viewport=viewport, device_scale_factor=scale, java_script_enabled=False, offline=True
        )
        page.set_content(comment_page(markdown.read(), "dark" if dark else "light"))
        page.evaluate(
            FINISH, {"icons": {kind: icon(name) for kind, name in ALERT_ICONS.items()}, "unfold": unfold}
        )
        page.screenshot(path=picture, full_page=True)


if __name__ == "__main__":
    main()
