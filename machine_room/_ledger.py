"""Every chapter's predictions, worked out against the records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path

from machine_room._chapters import Chapters, Result
from machine_room._imports import PREDICTIONS
from machine_room._origin import Origin, machines_of, of_kind
from machine_room._problems import explain
from machine_room._shelf import Shelf
from machine_room._slow_values import homes
from machine_room.edition import Edition
from machine_room.errors import BookError, NotMeasured, Pending, unknown
from machine_room.predictions import Prediction, Side
from machine_room.units import format_quantity
from machine_room.values import Cell, Table, Value


@dataclass(frozen=True, eq=False)
class Entry:
    chapter: str
    section: str
    prediction: Prediction
    file: Path
    number: int
    """Among the predictions of that file."""


@dataclass(frozen=True)
class Reading:
    value: Value
    number: float
    shown: Result[str]


@dataclass(frozen=True)
class Outcome:
    entry: Entry
    what: str
    predicted: Reading
    measured: Reading

    @property
    def origins(self) -> list[Origin]:
        return [*self.predicted.shown.origins, *self.measured.shown.origins]

    @property
    def comparable(self) -> bool:
        """A difference of two noisy times may be zero or less, and has no ratio."""
        return self.predicted.number > 0 and self.measured.number > 0

    @property
    def shortfall(self) -> float:
        """Above one if the result was worse than predicted, and below if better."""
        ratio = self.measured.number / self.predicted.number
        return 1 / ratio if self.entry.prediction._more_is_better else ratio

    @property
    def miss(self) -> float:
        """The larger of the two numbers over the smaller."""
        return max(self.shortfall, 1 / self.shortfall)


class Ledger:
    def __init__(self, shelf: Shelf) -> None:
        self.shelf, self.book = shelf, shelf.book
        self._chapters = Chapters(shelf)
        self._outcomes: dict[tuple[Entry, str], list[Outcome]] = {}
        self._editions: dict[str, Result[list[Outcome]]] = {}

    @cached_property
    def entries(self) -> list[Entry]:
        paths = sorted(self.book.root.glob(PREDICTIONS))
        return [entry for path in paths for entry in self._declared(path)]

    def _declared(self, file: Path) -> list[Entry]:
        chapter = file.parent.name
        try:
            module = self.book.module(f"figures_src.{chapter}.predictions")
        except Exception as error:
            raise BookError(explain(self.book, error)) from error
        self._chapters.names(chapter)  # Names the values, for their formulas.
        sections = getattr(module, "PREDICTIONS", None)
        if not isinstance(sections, dict) or not all(
            isinstance(made, list) and all(isinstance(p, Prediction) for p in made)
            for made in sections.values()
        ):
            raise BookError(
                f"figures_src/{chapter}/predictions.py must set PREDICTIONS to a dict "
                "from each section's anchor to a list made by cost and speed."
            )
        listed = ((section, p) for section, made in sections.items() for p in made)
        return [Entry(chapter, *each, file, n) for n, each in enumerate(listed)]

    def edition(self, machine: str) -> Result[list[Outcome]]:
        """All that have a ratio, and the records behind them."""
        if machine not in self._editions:
            default = machine == self.shelf.reference_machines[0]
            of_entries = (
                self.on_reference(entry) if default else self.on_machine(entry, machine)
                for entry in self.entries
            )
            found = [o for each in of_entries for o in each if o.comparable]
            origins = (origin for each in found for origin in each.origins)
            self._editions[machine] = Result(found, of_kind(origins, "measured"))
            self._chapters.slow_values.keep()
        return self._editions[machine]

    def on_reference(self, entry: Entry) -> list[Outcome]:
        """From the machine that the chapter itself shows; none while it is pending."""
        found = (
            self.on_machine(entry, m) for m in self.shelf.preference(entry.chapter)
        )
        return next(filter(None, found), [])

    def on_machine(self, entry: Entry, machine: str) -> list[Outcome]:
        if (entry, machine) not in self._outcomes:
            self._outcomes[entry, machine] = self._work_out(entry, machine)
        return self._outcomes[entry, machine]

    def _work_out(self, entry: Entry, machine: str) -> list[Outcome]:
        ours = machine in self.shelf.reference_machines
        if entry.prediction.reference_only and not ours:
            return []
        try:
            found = self._chapters.on_machine(machine, partial(_outcomes, entry, ours))
        except BookError as error:
            # A reader's card lacks sizes, and the chapter's own page reports the rest.
            if ours and not isinstance(error, Pending):
                raise BookError(f"{self.place_of(entry)}: {error}") from error
            return []
        return [o for o in found.content if ours or machines_of(o.origins) == {machine}]

    def place_of(self, entry: Entry) -> str:
        line = entry.prediction._place.rpartition(":")[2]
        return f"figures_src/{entry.chapter}/predictions.py:{line}"


@lru_cache(maxsize=1)
def ledger_of(shelf: Shelf) -> Ledger:
    """One for a whole build: the figure, the lists and each claim ask the same."""
    return Ledger(shelf)


def _outcomes(entry: Entry, strict: bool, edition: Edition) -> list[Outcome]:
    prediction, found = entry.prediction, []
    table = prediction.table
    for count, row in enumerate(_rows(prediction, table, edition) if table else [[]]):
        predicted, measured = (
            _pick(side, table, row)
            for side in (prediction.predicted, prediction.measured)
        )
        if not (isinstance(predicted, Value) and isinstance(measured, Value)):
            continue
        # A table's cells have no names, and some are simulations.
        place = f"{entry.number}, row {count} on {edition.machine}"
        homes.setdefault(predicted, (entry.file, f"Prediction {place}"))
        homes.setdefault(measured, (entry.file, f"Result {place}"))
        try:
            readings = _read(predicted, edition), _read(measured, edition)
            cells = (_Words(cell, edition) for cell in row)
            found.append(Outcome(entry, prediction.what.format(*cells), *readings))
        except NotMeasured:
            if strict:
                raise
    if strict and not found:
        raise BookError(
            f"No row of the table has both numbers for {prediction.what!r}."
        )
    if not all(of_kind(each.measured.shown.origins, "measured") for each in found):
        raise BookError(f"The result of {prediction.what!r} comes from no record.")
    return found


def _rows(
    prediction: Prediction, table: Table, edition: Edition
) -> Iterator[list[Cell]]:
    rows = table.rows(edition) if callable(table.rows) else table.rows
    texts = [
        {cell.replace("\u00a0", " ") for cell in row if isinstance(cell, str)}
        for row in rows
    ]
    known = set().union(*texts)
    if edition.machine in edition._shelf.reference_machines:
        for text in {*prediction.only, *prediction.skip} - known:
            raise unknown("row", text, known)
    for row, held in zip(rows, texts, strict=True):
        wanted = not prediction.only or not held.isdisjoint(prediction.only)
        if wanted and held.isdisjoint(prediction.skip):
            yield list(row)


def _pick(side: Side, table: Table | None, row: Sequence[Cell]) -> Cell:
    if isinstance(side, Value):
        return side
    if callable(side):
        return side(row)
    header = list(table.header if table else ())
    if side not in header:
        raise unknown("column", side, header)
    return row[header.index(side)]


def _read(value: Value, edition: Edition) -> Reading:
    before = len(edition._origins)
    number = edition.number(value)
    text = format_quantity(number, value._unit, value._digits)
    origins = list(dict.fromkeys(edition._origins[before:]))
    return Reading(value, float(number), Result(text, origins))


@dataclass(frozen=True)
class _Words:
    """A cell's text, worked out only if the description asks for it."""

    cell: Cell
    edition: Edition

    def __str__(self) -> str:
        cell = self.cell
        return self.edition.text(cell) if isinstance(cell, Value) else str(cell)
