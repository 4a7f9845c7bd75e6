"""Working out a chapter's values, claims, tables and figures for one edition."""

import importlib.metadata
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

from machine_room._cache import (
    fingerprint,
    last_kept,
    press_fingerprint,
    recall,
    remember,
)
from machine_room._checkpoints import before_work
from machine_room._figure_code import alt_texts, less_other_figures
from machine_room._imports import closure
from machine_room._origin import Origin, machines_of, of_kind
from machine_room._problems import explain
from machine_room._shelf import Shelf
from machine_room._slow_values import Answer, SlowValues, homes, is_plain
from machine_room.edition import Edition
from machine_room.errors import BookError, NotMeasured, Pending, unknown
from machine_room.values import EDITION, Table, Value

T = TypeVar("T")


@dataclass(frozen=True)
class Result(Generic[T]):
    content: T
    origins: list[Origin]

    @property
    def machines(self) -> set[str]:
        return machines_of(self.origins)


@dataclass(frozen=True)
class Picture:
    svg: str
    alt: str


_Answers = WeakKeyDictionary[Value, Answer]


class _RememberingEdition(Edition):
    """It works out each value once. Some are simulations, which take seconds."""

    def __init__(
        self, shelf: Shelf, machine: str, known: dict[str, _Answers], slow: SlowValues
    ) -> None:
        super().__init__(shelf, machine)
        self._known, self._slow = known, slow
        self._answers = known.setdefault(machine, WeakKeyDictionary())

    def _blank(self, machine: str) -> Edition:
        return _RememberingEdition(self._shelf, machine, self._known, self._slow)

    def number(self, value: Value) -> Any:
        if known := self._answers.get(value) or self._slow.recall(value, self.machine):
            answer, origins = self._answers[value] = known
            self._origins += origins
            return answer
        before_work()
        first, started = len(self._origins), time.thread_time()
        answer = super().number(value)
        # Anything else might be altered, or used up, by whatever it is given to.
        is_number = isinstance(answer, Number) or type(answer).__name__ == "bool"
        if is_number or is_plain(answer):
            self._answers[value] = answer, self._origins[first:]
            seconds = time.thread_time() - started
            self._slow.offer(value, self.machine, self._answers[value], seconds)
        return answer


class Chapters:
    """A `chapter` is a folder of figures_src; `reader` names whose edition it is."""

    def __init__(self, shelf: Shelf, reader: str | None = None) -> None:
        self.shelf, self.book = shelf, shelf.book
        self.reader = reader if reader is None else shelf.require_machine(reader)
        self.reader_faults: list[str] = []
        self._names: dict[str, dict[str, Any]] = {}
        self._named_modules: set[ModuleType] = set()
        self._answers: dict[str, _Answers] = {}
        self._figure_keys: dict[str, str] = {}
        self._machines = [*shelf.own_machines, self.reader or ""]
        self.slow_values = SlowValues(self.book, self._machines, lambda: self.inputs)

    def names(self, chapter: str) -> dict[str, Any]:
        """All that the chapter's values.py defines."""
        if chapter not in self._names:
            if not self._file(chapter, "values.py").is_file():
                raise BookError(f"There is no figures_src/{chapter}/values.py.")
            before_work()
            try:
                names = vars(self.book.module(f"figures_src.{chapter}.values"))
            except Exception as error:
                raise BookError(explain(self.book, error)) from error
            self._name_values()
            self._names[chapter] = names
        return self._names[chapter]

    def _name_values(self) -> None:
        """Each as its own module does, whichever chapter was the first to import it.

        A module joins the end of `sys.modules` when it has run, so after its imports.
        """
        for module_name, module in sys.modules.copy().items():
            is_ours = module_name.startswith("figures_src.")
            if not is_ours or module in self._named_modules:
                continue
            self._named_modules.add(module)
            for name, thing in vars(module).items():
                offered = module_name.endswith(".values") or not name.startswith("_")
                if thing is EDITION:  # The press's own, so it would outlive a home.
                    continue
                if offered and isinstance(thing, Value) and not thing._name:
                    thing._name = name
                    homes[thing] = Path(module.__file__ or ""), name

    def value(self, chapter: str, name: str) -> Value:
        return self._named(chapter, name, Value)

    def table(self, chapter: str, name: str) -> Table:
        return self._named(chapter, name, Table)

    def _named(self, chapter: str, name: str, kind: type[T]) -> T:
        found = {k: v for k, v in self.names(chapter).items() if isinstance(v, kind)}
        if name not in found:
            raise unknown(kind.__name__.lower(), name, found)
        return found[name]

    def on_machine(self, machine: str, make: Callable[[Edition], T]) -> Result[T]:
        """Raises `Pending` where only a new measurement can help."""
        before_work()
        known, slow = self._answers, self.slow_values
        edition = _RememberingEdition(self.shelf, machine, known, slow)
        try:
            return Result(make(edition), edition._origins)
        except Pending:
            raise
        except Exception as error:
            # Code that has moved on may well ask an old record for what it lacks.
            lacking = isinstance(error, NotMeasured | LookupError)
            if lacking and not self._all_final(edition):
                raise Pending(explain(self.book, error)) from error
            raise BookError(explain(self.book, error)) from error

    def on_reference(self, chapter: str, make: Callable[[Edition], T]) -> Result[T]:
        *better, last = self.shelf.preference(chapter)
        for machine in better:
            try:
                return self.on_machine(machine, make)
            except Pending:
                continue
        return self.on_machine(last, make)

    def on_reader(self, make: Callable[[Edition], T]) -> Result[T] | None:
        """None unless the reader's own records gave an answer."""
        if self.reader is None:
            return None
        try:
            result = self.on_machine(self.reader, make)
        except BookError as error:
            # A smaller card lacks sizes, and the page says that it fell back. But this
            # may be the first time that a new chapter's code has met a record.
            if not isinstance(error, Pending):
                self.reader_faults.append(f"On {self.reader}: {error}")
            return None
        return result if self.reader in result.machines else None

    def for_display(self, chapter: str, make: Callable[[Edition], T]) -> Result[T]:
        """A figure or a table: the reader's where they have the records."""
        return self.on_reader(make) or self.on_reference(chapter, make)

    def figure(self, chapter: str, name: str) -> Result[Picture]:
        path = self._file(chapter, "figures.py")
        alts = alt_texts(path)
        if name not in alts:
            raise unknown("figure", name, alts)
        if not alts[name]:
            raise BookError(f"The figure {name} needs a docstring: its alt text.")
        slot = f"figures/{self.reader or '.reference'}/{chapter}.{name}"

        def drawn(edition: Edition) -> object:
            from machine_room._drawing import draw

            function = getattr(self.book.module(f"figures_src.{chapter}.figures"), name)
            ours = edition.machine in self.shelf.reference_machines
            last = last_kept(self.book, slot) or {}
            return draw(
                lambda: function(edition), last.get("drawing"), every_glyph=ours
            )

        def make() -> dict[str, Any]:
            before = len(self.reader_faults)
            result = self.for_display(chapter, drawn)
            faults, self.reader_faults[before:] = self.reader_faults[before:], []
            origins = [asdict(origin) for origin in result.origins]
            return {"drawing": result.content, "origins": origins, "faults": faults}

        if chapter not in self._figure_keys:
            code = (file for file in closure(self.book.root, [path]) if file != path)
            self._figure_keys[chapter] = fingerprint(code, self.inputs, self.reader)
        key = fingerprint(
            [], self._figure_keys[chapter], less_other_figures(path, name)
        )
        kept = recall(self.book, slot, key)
        # A fault names a line, which the key is blind to.
        if kept is None or kept["faults"]:
            kept = make()
            remember(self.book, slot, key, kept)
        self.reader_faults += kept["faults"]
        origins = [Origin(**origin) for origin in kept["origins"]]
        return Result(Picture(kept["drawing"]["svg"], alts[name]), origins)

    @cached_property
    def inputs(self) -> str:
        """A fingerprint of all that a figure or a value depends on, but its code."""
        records = (self.shelf.paths.get(each, {}).values() for each in self._machines)
        return fingerprint(
            [
                *sorted(self.book.root.glob("data/**/*.toml")),
                *(path for held in records for paths in held for path in paths),
            ],
            press_fingerprint("*.py"),
            self.shelf.source_hashes(),
            [experiment.devices for experiment in self.shelf.experiments.values()],
            self.book.settings,  # Not the file, whose folder differs in each copy.
            importlib.metadata.version("matplotlib"),
        )

    def describe(self, value: Value, result: Result[Any]) -> Origin:
        """The value's own origin, with its formula or its record filled in."""
        if value._origin.kind in ("measured", "cited"):
            return of_kind(result.origins, value._origin.kind)[0]
        if value._origin.kind == "derived":
            return replace(value._origin, label=value._formula())
        return value._origin

    def _file(self, chapter: str, name: str) -> Path:
        return self.book.root / "figures_src" / chapter / name

    def _all_final(self, edition: Edition) -> bool:
        used = of_kind(edition._origins, "measured")
        return all(
            self.shelf.is_final(self.shelf.records(each.machine)[each.place])
            for each in used
        )
