"""Telling whether the sources have changed, without reading them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from machine_room._book import PACKAGES, Book

THEME = Path(__file__).parent / "_site" / "theme"


def code_paths(book: Book) -> list[Path]:
    """All that a value or a figure may rest on."""
    names = (*PACKAGES, "data", "results", "book.toml", "mkdocs.yml")
    return list(dict.fromkeys([*(book.root / name for name in names), book.results]))


def code_stamp(book: Book) -> int:
    return _stamp(code_paths(book))


@dataclass(frozen=True)
class Stamp:
    code: int
    pages: int

    @classmethod
    def of(cls, book: Book) -> "Stamp":
        return cls(code_stamp(book), _stamp([book.docs, THEME]))


def _stamp(paths: Iterable[Path]) -> int:
    return hash(frozenset(file for path in paths for file in _files(str(path))))


def _files(path: str) -> Iterator[tuple[object, ...]]:
    """With plain strings, as this runs over thousands of files for every request."""
    with suppress(OSError):  # An editor may be half way through replacing it.
        if not os.path.isdir(path):  # noqa: PTH112
            yield path, *_state(os.stat(path))  # noqa: PTH116
            return
        for entry in list(os.scandir(path)):
            if entry.name.startswith(".") or entry.name == "__pycache__":
                continue
            if entry.is_file():
                yield entry.path, *_state(entry.stat())
            else:
                yield from _files(entry.path)


def _state(status: os.stat_result) -> tuple[int, ...]:
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size
