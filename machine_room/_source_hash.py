"""A fingerprint of the code that an experiment measures, blind to its appearance."""

import ast
import hashlib
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from machine_room._book import PACKAGES, Book
from machine_room._cache import (
    fingerprint,
    last_kept,
    press_fingerprint,
    recall,
    remember,
)
from machine_room._files import read_text
from machine_room._imports import closure, parse

_C_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?\*/)
      | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])' | \w+ | \+\+ | -- | && | \S | \n""",
    re.VERBOSE | re.DOTALL,
)


def source_hash(book: Book, experiment: Path) -> str:
    digest = hashlib.sha256()
    for path in closure(book.root, [experiment], book.settings["unmeasured"]):
        if path.suffix == ".py":
            meaning = _python_meaning(parse(path))
        else:
            meaning = _c_meaning(read_text(path))
        if meaning:
            digest.update(f"{book.relative(path)}\0{meaning}\0".encode())
    return digest.hexdigest()[:20]


def kept_source_hashes(book: Book, experiments: Sequence[Path]) -> list[str]:
    """From the cache, until a file that they run changes, or any comes or goes."""
    root, slot = book.root, "source-hashes"
    paths = (path for name in PACKAGES for path in (root / name).rglob("[!.]*.*"))
    names = sorted(book.relative(path) for path in paths if path.suffix != ".pyc")
    starts = [book.relative(path) for path in experiments]
    setting = names, starts, press_fingerprint("*.py"), book.settings

    def key_of(files: list[str]) -> str:
        return fingerprint(filter(Path.is_file, (root / f for f in files)), setting)

    last = last_kept(book, slot)
    # Another process may replace the entry between the two readings.
    if last and (kept := recall(book, slot, key_of(last["files"]))):
        return list(kept["hashes"])
    run = closure(root, experiments, book.settings["unmeasured"])
    files = [book.relative(path) for path in run]
    key, hashes = key_of(files), [source_hash(book, path) for path in experiments]
    remember(book, slot, key, {"files": files, "hashes": hashes})
    return hashes


def is_declaration(node: object) -> bool:
    """Whether this is the `@experiment(...)` decorator, which only describes."""
    called = node.func if isinstance(node, ast.Call) else None
    return isinstance(called, ast.Name) and called.id == "experiment"


@lru_cache(maxsize=2048)
def _python_meaning(tree: ast.Module) -> str:
    """The module as text that is the same on every Python, as `ast.dump` is not."""
    imports, body = set(), []
    for node in tree.body:
        # Formatters sort, split and merge imports.
        if isinstance(node, ast.Import | ast.ImportFrom):
            source = getattr(node, "module", ""), getattr(node, "level", 0)
            imports |= {f"{source}{alias.name} {alias.asname}" for alias in node.names}
        elif not _is_inert(node):
            body.append(_spell(node))
    return "\n".join([*sorted(imports), *body])


def _is_inert(node: object) -> bool:
    docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return docstring or is_declaration(node)


def _spell(node: object) -> str:
    if isinstance(node, list):
        return f"[{','.join(_spell(item) for item in node if not _is_inert(item))}]"
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        # Python 3.12 pads f-strings with empty pieces, and splits others in two.
        pieces = (
            ascii(p.value).strip("'\"") if isinstance(p, ast.Constant) else _spell(p)
            for p in node.values
        )
        return f"f<{''.join(pieces)}>"
    if isinstance(node, ast.AST):
        # Each Python adds fields, which are empty in code that older ones accept.
        fields = (
            f"{name}={_spell(value)}"
            for name, value in sorted(ast.iter_fields(node))
            if value is not None and value != []
        )
        return f"{type(node).__name__}({','.join(fields)})"
    return ascii(node)


def _c_meaning(text: str) -> str:
    """The tokens of C, CUDA or Verilog. A newline counts only after a directive."""
    tokens, in_directive = [], False
    for match in _C_TOKEN.finditer(text.replace("\\\n", " ")):
        token = match[0]
        if match["comment"] or (token == "\n" and not in_directive):
            continue
        in_directive = token == "#" or (in_directive and token != "\n")
        tokens.append(token)
    return " ".join(tokens)
