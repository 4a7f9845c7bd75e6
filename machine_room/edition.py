"""One machine's records, as a figure, a table or a value sees them."""

from typing import TYPE_CHECKING, Any

from machine_room._origin import Kind, Origin
from machine_room._shelf import Shelf
from machine_room.errors import Pending
from machine_room.records import Record
from machine_room.units import format_quantity

if TYPE_CHECKING:
    from machine_room.values import Value


class Edition:
    """The press makes these. It notes what each is asked for, to credit it in print.

    An edition never mixes two cards: what its machine lacks raises `Pending`, and the
    press then makes the whole figure or value from another machine.
    """

    def __init__(self, shelf: Shelf, machine: str) -> None:
        self.machine = machine
        self._shelf = shelf
        self._origins: list[Origin] = []

    def record(self, experiment: str, machine: str | None = None) -> Record:
        """This machine's record, or that of the `machine` named for a comparison."""
        return self._open(experiment, machine, "measured")

    def card(self, experiment: str) -> Record:
        """The record, for its device and settings alone: nothing is called measured."""
        return self._open(experiment, None, "card")

    def _of(self, machine: str) -> "Edition":
        """Another machine's edition, whose sources are credited with this one's."""
        other = self._blank(machine)
        other._origins = self._origins
        return other

    def _blank(self, machine: str) -> "Edition":
        return Edition(self._shelf, machine)

    def _open(self, experiment: str, machine: str | None, use: Kind) -> Record:
        shelf = self._shelf
        cpu_only = shelf.experiment(experiment).cpu_only
        if machine is None:
            on_reference_cpu = cpu_only and self.machine in shelf.reference_machines
            machine = shelf.reference_cpu if on_reference_cpu else self.machine
        record = shelf.records(machine).get(experiment)
        if record is None:
            raise Pending(f"{machine} has no record of {experiment}.")
        self._origins.append(Origin(use, record.device, experiment, machine))
        return record

    def hardware(self, record: Record) -> Any:
        """The data sheet (a `snippets.facts.Entry`) of the record's device, or None."""
        facts, stated = self._shelf.book.facts, record.machine.get("hardware")
        if stated is None:
            return facts.accelerator_for_device(record.device)
        if "fields" in stated:
            return facts.accelerator_from_fields(stated["key"], stated["fields"])
        return facts.accelerators().get(stated["key"])

    def number(self, value: "Value") -> Any:
        """What the value comes to here, in base units."""
        if value._origin.kind == "cited" and value._origin.place:
            self._origins.append(value._origin)
        return value._compute(self)

    def text(self, value: "Value") -> str:
        """The value as the page prints it."""
        result = self.number(value)
        if isinstance(result, str):
            return result
        return format_quantity(result, value._unit, value._digits)
