"""Keeping slow results between builds, under a key made of all that they depend on."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from machine_room._book import PRESS, Book
from machine_room._checkpoints import before_keeping
from machine_room._files import write_atomically
from machine_room._watching import code_stamp
from machine_room.errors import BookError

_journals: list[set[Path]] = []


def fingerprint(files: Iterable[Path], *more: object) -> str:
    digest = hashlib.sha256(repr(more).encode())
    for file in files:
        digest.update(f"\0{file.parent.name}/{file.name}\0".encode())
        digest.update(file.read_bytes())
    return digest.hexdigest()


@cache
def press_fingerprint(*patterns: str) -> str:
    """Taken once, since a preview goes on running the press that it started with."""
    return fingerprint(sorted(path for each in patterns for path in PRESS.glob(each)))


def recall(book: Book, name: str, key: str) -> Any:
    """What `remember` stored under this name and key, else None."""
    stored_key, content = _stored(book, name)
    return content if stored_key == key else None


def last_kept(book: Book, name: str) -> Any:
    """Whatever its key, so it may be out of date."""
    return _stored(book, name)[1]


def remember(book: Book, name: str, key: str, content: Any) -> None:
    """One file to a name, so that the cache does not grow with every edit."""
    before_keeping()
    path = _path(book, name)
    for journal in _journals:
        journal.add(path)
    try:
        write_atomically(path, json.dumps({"key": key, "content": content}))
    except BookError as error:
        # Windows will not replace a file that another process is reading.
        if not (isinstance(error.__cause__, PermissionError) and path.is_file()):
            raise


@contextmanager
def forgetting_if_edited(book: Book) -> Iterator[None]:
    """After an edit during a build, a result may not be what its key says it is.

    One look at the end: a look before each write would grow as the book's square.
    """
    stamp = code_stamp(book)
    _journals.append(set())
    try:
        yield
    finally:
        written = _journals.pop()
        if code_stamp(book) != stamp:
            for path in written:
                path.unlink(missing_ok=True)


def cached(book: Book, name: str, key: str, make: Callable[[], Any]) -> Any:
    content = recall(book, name, key)
    if content is None:
        content = make()
        remember(book, name, key, content)
    return content


def _stored(book: Book, name: str) -> tuple[str | None, Any]:
    try:
        stored = json.loads(_path(book, name).read_text(encoding="utf-8"))
        return stored["key"], stored["content"]
    except (OSError, ValueError, KeyError, TypeError):
        return None, None


def _path(book: Book, name: str) -> Path:
    return book.cache / f"{name}.json"
