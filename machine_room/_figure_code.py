"""Reading a chapter's figures.py without running it."""

import ast
from functools import lru_cache
from pathlib import Path

from machine_room._imports import parse


def alt_texts(path: Path) -> dict[str, str]:
    """Each figure's docstring, by its name."""
    figures = _figures(parse(path)) if path.is_file() else []
    return {f.name: " ".join((ast.get_docstring(f) or "").split()) for f in figures}


def less_other_figures(path: Path, name: str) -> list[str]:
    """The statements that may bear on one figure, so that an edit redraws no other."""
    return [code for figure, code in _statements(parse(path)) if figure in (None, name)]


def _figures(tree: ast.Module) -> list[ast.FunctionDef]:
    functions = (node for node in tree.body if isinstance(node, ast.FunctionDef))
    return [function for function in functions if not function.name.startswith("_")]


@lru_cache(maxsize=64)
def _statements(tree: ast.Module) -> list[tuple[str | None, str]]:
    """Each with the figure that it alone draws, or None if any figure may use it."""
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    alone: dict[ast.stmt, str] = {
        figure: figure.name for figure in _figures(tree) if figure.name not in used
    }
    return [(alone.get(node), ast.dump(node)) for node in tree.body]
