"""What became of the book's predictions, for a figure or a value that sums them up."""

from machine_room._ledger import Outcome, ledger_of
from machine_room.edition import Edition
from machine_room.errors import Pending

__all__ = ["Outcome", "outcomes"]


def outcomes(edition: Edition) -> list[Outcome]:
    """Each prediction that this edition's records can test.

    The first reference machine stands for the default edition, in which every chapter
    comes from the machine that its own page shows.
    """
    found = ledger_of(edition._shelf).edition(edition.machine)
    if not found.content:
        raise Pending(f"{edition.machine} has no record that tests a prediction.")
    edition._origins += found.origins
    return list(found.content)
