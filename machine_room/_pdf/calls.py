"""Calls to the template's functions, written as HTML that pandoc passes through.

A call is a run of empty marker spans around its contents, and calls.lua turns each
marker into Typst. Pandoc goes on converting whatever lies between them.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from bs4 import PageElement, Tag

from machine_room._pandoc import pandoc

Content = Iterable[PageElement | str]

# In its usual heap, pandoc spends two fifths of a chapter's time collecting garbage.
_ROOMY_HEAP = "+RTS", "-A32m", "-O256m", "-RTS"


def to_typst(body: Tag) -> str:
    """The HTML as Typst's markup, with the calls in it made."""
    options = "--from=html", "--to=typst-smart", "--wrap=none"
    lua = f"--lua-filter={Path(__file__).with_suffix('.lua')}"
    return pandoc(body.decode(), *_ROOMY_HEAP, *options, lua)[0]


def inline_call(function: str, *bodies: Content, **arguments: object) -> Tag:
    """`#function(arguments)[body][body]`, within a paragraph."""
    call = Tag(name="span")
    named = ", ".join(f"{k}: {literal(v)}" for k, v in arguments.items())
    code = f"#{function}({named})"
    for body in [list(body) for body in bodies]:
        call.extend([verbatim(f"{code}["), *body])
        code = "]"
    # Without the semicolon, a bracket or full stop after it would continue the call.
    call.append(verbatim(f"{code};"))
    return call


def block_call(function: str, *bodies: Content, **arguments: object) -> Tag:
    """The same, between paragraphs."""
    call = inline_call(function, *bodies, **arguments)
    call.name = "div"
    return call


def function_called(element: Tag) -> str | None:
    """The function's name, if the element is a call."""
    first = element.contents[0] if element.contents else None
    code = str(first.get("data-typst", "")) if isinstance(first, Tag) else ""
    return code[1:].partition("(")[0] if code.startswith("#") else None


def verbatim(code: str) -> Tag:
    """Typst's own code, which must hold no text from a page except as a literal."""
    return Tag(name="span", attrs={"data-typst": code})


def literal(value: object) -> str:
    if isinstance(value, str):
        escaped = re.sub(r'["\\\x00-\x1f]', lambda m: rf"\u{{{ord(m[0]):x}}}", value)
        return f'"{escaped}"'
    if isinstance(value, list | tuple):
        return f"({''.join(f'{literal(each)},' for each in value)})"
    return str(value).lower()  # Typst spells them none, true and false.
