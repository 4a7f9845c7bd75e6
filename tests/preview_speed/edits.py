"""The edits that an author makes to a page, each of which leaves a mark to look for."""

import ast
import itertools

from machine_room._figure_code import alt_texts

_marks = itertools.count(987_001)


def _append(path, text):
    with path.open("a", encoding="utf-8") as file:
        file.write(text)


def _code(book, page, name):
    return book.root / "figures_src" / page.chapter / name


def _own_figure(book, page):
    drawn = alt_texts(_code(book, page, "figures.py"))
    shown = (label.name for label in page.labels if label.kind == "figure")
    return next((name for name in shown if name in drawn), None)


def prose(book, page):
    mark = str(next(_marks))
    _append(book.docs / page.path, f"\n{'# ' * page.is_lab}An edit, `{mark}`.\n")
    return mark


def value(book, page):
    path, mark = _code(book, page, "values.py"), next(_marks)
    _append(path, f"\nfrom machine_room.values import given\nedited = given({mark})\n")
    _append(book.docs / page.path, "\nA value, @(edited).\n")
    return f"{mark:,}"


def figure(book, page):
    path, mark = _code(book, page, "figures.py"), str(next(_marks))
    tree, name = ast.parse(path.read_text(encoding="utf-8")), _own_figure(book, page)
    (function,) = (node for node in tree.body if getattr(node, "name", "") == name)
    returned = ast.unparse(function.body[-1].value)
    labelled = f"return ({returned}).text(0, 0, {mark!r}).figure"
    function.body[-1] = ast.parse(labelled).body[0]
    path.write_text(ast.unparse(tree), encoding="utf-8")
    return mark


def possible_on(book, page):
    yield prose
    if not page.is_lab and _code(book, page, "values.py").is_file():
        yield value
    if not page.is_lab and _own_figure(book, page):
        yield figure
