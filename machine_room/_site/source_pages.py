"""A plain page for each source file that a listing or a derived number links to."""

from functools import lru_cache
from html import escape

import pygments
from pygments.formatters import HtmlFormatter
from pygments.lexers import TextLexer, get_lexer_for_filename
from pygments.util import ClassNotFound

from machine_room._book import Book
from machine_room._cache import cached, fingerprint, press_fingerprint
from machine_room._files import read_text

_PAGE = """<!doctype html>
<html lang="en-GB">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<title>{name}</title>
<style>
html {{ background: light-dark(#fff, #161a1f); color: light-dark(#1d2329, #e4e7ea) }}
body {{ margin: 1rem; font-family: system-ui, sans-serif }}
h1 {{ font-size: 1rem; overflow-wrap: anywhere }}
pre {{ overflow-x: auto; line-height: 1.4 }}
pre > span[id] {{ display: block; scroll-margin-top: 30vh }}
pre > span:target {{ background: #c8500a33 }}
pre .linenos {{ color: light-dark(#5d6770, #a2acb5) !important }}
pre .linenos {{ background: none !important; user-select: none }}
@media not (prefers-color-scheme: dark) {{ {light} }}
@media (prefers-color-scheme: dark) {{ {dark} }}
</style>
<main><h1>{name}</h1>
{code}</main>
</html>
"""


def source_page(book: Book, name: str) -> str:
    text = read_text(book.root / name)
    press = press_fingerprint("_site/source_pages.py")
    key = fingerprint([], name, text, press, pygments.__version__)
    return cached(book, f"source/{name}", key, lambda: _page(name, text))


def _page(name: str, text: str) -> str:
    try:
        lexer = get_lexer_for_filename(name, stripnl=False)
    except ClassNotFound:
        lexer = TextLexer(stripnl=False)
    formatter = HtmlFormatter(linenos="inline", linespans="L")
    code = pygments.highlight(text, lexer, formatter)
    code = code.replace("<pre>", '<pre tabindex="0">', 1)  # So that keys can scroll it.
    light, dark = _colours("default"), _colours("github-dark")
    return _PAGE.format(name=escape(name), code=code, light=light, dark=dark)


@lru_cache
def _colours(style: str) -> str:
    rules = HtmlFormatter(style=style).get_style_defs("pre").splitlines()
    return " ".join(
        rule.partition("/*")[0] for rule in rules if rule.startswith("pre .")
    )
