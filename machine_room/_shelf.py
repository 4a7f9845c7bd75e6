"""Every record that the book can see: its own, with the reader's on top."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from machine_room._book import Book
from machine_room._catalogue import Experiment, experiments
from machine_room._source_hash import kept_source_hashes
from machine_room.errors import BookError, unknown
from machine_room.records import Record, load_record

_MACHINE_NAME = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9._-]{0,62}[A-Za-z0-9])?")


def check_machine_name(name: str) -> str:
    if not _MACHINE_NAME.fullmatch(name):
        raise BookError(
            f"The machine name {name!r} is not a plain name. It becomes a folder, so "
            "it cannot hold a path: use letters, digits, '.', '_' and '-', such as "
            "rtx-4090. To keep records elsewhere, pass --results DIR."
        )
    return name


class Shelf:
    def __init__(self, book: Book) -> None:
        self.book = book
        self.reference_machines: list[str] = book.settings["reference_machines"]
        self.reference_cpu: str = book.settings["reference_cpu"]
        self.paths: dict[str, dict[str, list[Path]]] = defaultdict(dict)
        for folder in dict.fromkeys([book.root / "results", book.results]):
            for path in sorted(folder.glob("[!.]*/[!.]*.json")):
                self.paths[path.parent.name].setdefault(path.stem, []).append(path)
        self._records: dict[str, dict[str, Record]] = {}
        self._preferences: dict[str, list[str]] = {}
        self._hashes: dict[str, str] = {}

    @cached_property
    def experiments(self) -> dict[str, Experiment]:
        return experiments(self.book)

    def experiment(self, name: str) -> Experiment:
        if name not in self.experiments:
            raise unknown("experiment", name, self.experiments)
        return self.experiments[name]

    @property
    def own_machines(self) -> list[str]:
        """The machines that the book's text is about: its cards, then its CPU."""
        return [*self.reference_machines, self.reference_cpu]

    @property
    def machines(self) -> list[str]:
        """The machines that have records, the reference ones first."""
        names = [*self.own_machines, *sorted(self.paths)]
        return [name for name in dict.fromkeys(names) if name in self.paths]

    def require_machine(self, name: str) -> str:
        if check_machine_name(name) not in self.machines:
            raise unknown("machine", name, self.machines)
        return name

    def records(self, machine: str) -> dict[str, Record]:
        if machine not in self._records:
            self._records[machine] = {
                name: _topmost(paths)
                for name, paths in self.paths.get(machine, {}).items()
            }
        return self._records[machine]

    def source_hashes(self) -> dict[str, str]:
        """Every experiment's. It writes to the cache, which `measure` must not need."""
        if not self._hashes:
            paths = [experiment.path for experiment in self.experiments.values()]
            hashes = kept_source_hashes(self.book, paths)
            self._hashes = dict(zip(self.experiments, hashes, strict=True))
        return self._hashes

    def is_fresh(self, record: Record) -> bool:
        if (experiment := self.experiments.get(record.experiment)) is None:
            return False
        current = self._hashes.get(experiment.name) or experiment.source_hash
        return record.source_hash == current

    def is_final(self, record: Record) -> bool:
        """Whether the record is a full run of the code as it stands."""
        return self.is_fresh(record) and not record.quick

    def reference_records(self, experiment: Experiment) -> list[Record]:
        cpu = experiment.cpu_only
        machines = [self.reference_cpu] if cpu else self.reference_machines
        found = (self.records(machine).get(experiment.name) for machine in machines)
        return [record for record in found if record]

    def preference(self, chapter: str) -> list[str]:
        """The reference machines, best first for the chapter: fresh before stale."""

        def shortfall(machine: str) -> tuple[int, int]:
            held = [
                record
                for name, record in self.records(machine).items()
                if name in self.experiments
                and self.experiments[name].chapter == chapter
            ]
            return -sum(map(self.is_final, held)), -len(held)

        if chapter not in self._preferences:
            self._preferences[chapter] = sorted(self.reference_machines, key=shortfall)
        return self._preferences[chapter]


def _topmost(paths: list[Path]) -> Record:
    """The last of the records, unless that would put a quick one over a full one."""
    records = [_load_in_place(path) for path in reversed(paths)]
    return min(records, key=lambda record: record.quick)


def _load_in_place(path: Path) -> Record:
    record = load_record(path)
    if record.experiment != path.stem:
        raise BookError(
            f"{path} holds the experiment {record.experiment!r}. "
            f"Rename it {record.experiment}.json or move it away."
        )
    # The folder names the machine, so that renaming a folder is enough.
    return replace(record, machine=record.machine | {"name": path.parent.name})
