"""Values that took long to work out, kept on disk as figures are.

An edit to any code makes a preview import every chapter afresh, and a simulation in
a file that the edit did not touch should not have to run again.
"""

import importlib.metadata
from collections.abc import Callable, Collection
from dataclasses import asdict
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from machine_room._book import Book
from machine_room._cache import fingerprint, last_kept, recall, remember
from machine_room._imports import closure
from machine_room._origin import Origin
from machine_room.values import Value

Answer = tuple[Any, list[Origin]]
_SLOW_SECONDS = 0.1

homes: WeakKeyDictionary[Value, Path] = WeakKeyDictionary()
"""The file that gave each value its name, and so imports all that the value runs."""


class SlowValues:
    """`inputs` gives a fingerprint of the data, and of the `machines`' records."""

    def __init__(
        self, book: Book, machines: Collection[str], inputs: Callable[[], str]
    ) -> None:
        self._book, self._machines, self._inputs = book, machines, inputs
        self._keys: dict[Path, str] = {}
        self._slow: WeakSet[Value] = WeakSet()

    def recall(self, value: Value, machine: str) -> Answer | None:
        slot = self._slot(value, machine)
        if slot is None or last_kept(self._book, slot) is None:
            return None  # Most values are quick, and should not pay for a key.
        kept = recall(self._book, slot, self._key(homes[value]))
        return kept and (kept[0], [Origin(**origin) for origin in kept[1]])

    def offer(self, value: Value, machine: str, answer: Answer, seconds: float) -> None:
        # On a second machine it may be quick only because the first has just run it.
        if seconds >= _SLOW_SECONDS:
            self._slow.add(value)
        result, origins = answer
        slot = self._slot(value, machine) if value in self._slow else None
        if slot and isinstance(result, int | float | str):
            content = [result, [asdict(each) for each in dict.fromkeys(origins)]]
            remember(self._book, slot, self._key(homes[value]), content)

    def _slot(self, value: Value, machine: str) -> str | None:
        if value not in homes or machine not in self._machines:
            return None
        home = homes[value]
        return f"values/{machine}/{home.parent.name}.{home.stem}.{value._name}"

    def _key(self, home: Path) -> str:
        if home not in self._keys:
            code = closure(self._book.root, [home])
            numpy = importlib.metadata.version("numpy")
            self._keys[home] = fingerprint(code, self._inputs(), numpy)
        return self._keys[home]
