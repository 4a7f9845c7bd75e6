"""Values that took long to work out, kept on disk as figures are.

An edit to any code makes a preview import every chapter afresh, and a simulation in
a file that the edit did not touch should not have to run again.
"""

import importlib.metadata
from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from machine_room._book import Book
from machine_room._cache import fingerprint, last_kept, recall, remember
from machine_room._imports import closure
from machine_room._origin import Origin
from machine_room.values import Value

Answer = tuple[Any, list[Origin]]
_SLOW_SECONDS = 0.1

homes: WeakKeyDictionary[Value, tuple[Path, str]] = WeakKeyDictionary()
"""For each value, a file that imports all that it runs, and a name of its own there."""


def is_plain(result: object) -> bool:
    """Whether it is a number, a text or a tuple of such, which JSON gives back."""
    if type(result) is tuple:
        return all(map(is_plain, result))
    # A subclass, such as an enum, would lose its type. NumPy's float can spare it.
    is_numpys = isinstance(result, float) and type(result).__name__ == "float64"
    return is_numpys or type(result) in (bool, int, float, str)


class SlowValues:
    """`inputs` gives a fingerprint of the data, and of the `machines`' records.

    A file's values are kept together, if they were slow together: one may be quick
    only because it shares a simulation that another has just run.
    """

    def __init__(
        self, book: Book, machines: Collection[str], inputs: Callable[[], str]
    ) -> None:
        self._book, self._machines, self._inputs = book, machines, inputs
        self._keys: dict[Path, str] = {}
        self._seconds: dict[Path, float] = defaultdict(float)
        self._held: dict[tuple[Path, str], dict[str, Any]] = {}
        self._changed: set[tuple[Path, str]] = set()

    def recall(self, value: Value, machine: str) -> Answer | None:
        if value not in homes or machine not in self._machines:
            return None
        home, name = homes[value]
        kept = self._of_file(home, machine).get(name)
        return kept and (_as_tuples(kept[0]), [Origin(**each) for each in kept[1]])

    def offer(self, value: Value, machine: str, answer: Answer, seconds: float) -> None:
        result, origins = answer
        if value not in homes or machine not in self._machines or not is_plain(result):
            return
        home, name = homes[value]
        sources = [vars(each) for each in dict.fromkeys(origins)]
        self._of_file(home, machine)[name] = [result, sources]
        self._changed.add((home, machine))
        self._seconds[home] += seconds

    def keep(self) -> None:
        """Write what was offered. A preview looks for edits before every write."""
        for home, machine in list(self._changed):
            if self._seconds[home] < _SLOW_SECONDS:
                continue
            key, held = self._key(home), self._held[home, machine]
            remember(self._book, _slot(home, machine), key, held)
            self._changed.remove((home, machine))

    def _of_file(self, home: Path, machine: str) -> dict[str, Any]:
        if (home, machine) not in self._held:
            slot, kept = _slot(home, machine), None
            # Most files are quick, and should not pay for a key.
            if last_kept(self._book, slot) is not None:
                kept = recall(self._book, slot, self._key(home))
            if kept:
                self._seconds[home] += _SLOW_SECONDS
            self._held[home, machine] = kept or {}
        return self._held[home, machine]

    def _key(self, home: Path) -> str:
        if home not in self._keys:
            code = closure(self._book.root, [home])
            numpy = importlib.metadata.version("numpy")
            self._keys[home] = fingerprint(code, self._inputs(), numpy)
        return self._keys[home]


def _slot(home: Path, machine: str) -> str:
    return f"values/{machine}/{home.parent.name}.{home.stem}"


def _as_tuples(stored: Any) -> Any:
    return tuple(map(_as_tuples, stored)) if isinstance(stored, list) else stored
