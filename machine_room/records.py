"""A record: what one experiment observed on one machine."""

import hashlib
import json
import math
import re
import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from datetime import datetime
from pathlib import Path
from typing import Any

from machine_room._files import read_text
from machine_room.errors import BookError, NotMeasured, unknown
from machine_room.timing import Summary, paired_ratio

FORMAT = 1

Row = dict[str, Any]

_found_valid: set[bytes] = set()
"""A preview reads every record again after each edit to the code."""


@dataclass(frozen=True)
class Record:
    """In every query, `where` picks rows by column; a tuple matches any member."""

    experiment: str
    source_hash: str
    measured_at: str
    quick: bool
    machine: dict[str, Any]
    software: dict[str, str]
    settings: dict[str, Any]
    seeds: list[int]
    columns: dict[str, str]
    """Each column's unit."""
    rows: list[Row]
    text: dict[str, str]

    @property
    def device(self) -> str:
        return str(self.machine["device"])

    @property
    def short_device(self) -> str:
        """For a sentence: "H100", where the driver says "NVIDIA H100 80GB HBM3"."""
        return re.sub(r"^NVIDIA | \d+GB HBM\w*$", "", self.device)

    def select(self, **where: Any) -> list[Row]:
        """The matching rows, of which there is at least one."""
        rows = list(self.rows)
        for name, wanted in where.items():
            self._require_column(name)
            if isinstance(wanted, tuple):
                rows = [row for row in rows if row.get(name) in wanted]
            else:
                rows = [row for row in rows if row.get(name) == wanted]
        if not rows:
            raise NotMeasured(f"{self._label} has no row with {_describe(where)}.")
        return rows

    def one(self, **where: Any) -> Row:
        rows = self.select(**where)
        if len(rows) > 1:
            raise BookError(
                f"{self._label} has {len(rows)} rows with {_describe(where)}, not one."
            )
        return rows[0]

    def column(self, name: str, /, **where: Any) -> list[Any]:
        """The column's entries, from the matching rows that have one."""
        self._require_column(name)
        entries = [row[name] for row in self.select(**where) if name in row]
        if not entries:
            raise NotMeasured(f"{self._label} has no {name} with {_describe(where)}.")
        return entries

    def distinct(self, name: str, /, **where: Any) -> list[Any]:
        """The column's different entries, in the order in which they were measured."""
        return list(dict.fromkeys(self.column(name, **where)))

    def speed_ups(
        self, contender: str, over: str | tuple[str, ...], **where: Any
    ) -> list[Summary]:
        """For each matching race, how many times faster `contender` was than `over`.

        The ratio is taken round by round. Given several rivals, the fastest counts.
        """
        self._require_column("round_seconds")
        ratios = []
        for row in self.select(contender=contender, **where):
            rivals = self.select(race=row["race"], contender=over)
            rival = min(rivals, key=lambda other: other["seconds"])
            ratios.append(paired_ratio(rival["round_seconds"], row["round_seconds"]))
        return ratios

    def speed_up(
        self, contender: str, over: str | tuple[str, ...], **where: Any
    ) -> float:
        """The geometric mean of `speed_ups` over the matching races."""
        ratios = self.speed_ups(contender, over, **where)
        return statistics.geometric_mean(ratio.median for ratio in ratios)

    @property
    def _label(self) -> str:
        return f"The record {self.machine['name']}/{self.experiment}"

    def _require_column(self, name: str) -> None:
        if name not in self.columns:
            raise NotMeasured(f"{self._label}: {unknown('column', name, self.columns)}")

    def _to_json(self) -> str:
        """One row to a line, so that a pull request shows which rows changed."""
        members = []
        for key, value in {"format": FORMAT, **asdict(self)}.items():
            if key == "rows":
                lines = (f"    {json.dumps(row, allow_nan=False)}" for row in value)
                body = "[\n" + ",\n".join(lines) + "\n  ]"
            else:
                body = json.dumps(value, indent=2, allow_nan=False)
                body = body.replace("\n", "\n  ")
            members.append(f'  "{key}": {body}')
        return "{\n" + ",\n".join(members) + "\n}\n"


def _describe(where: dict[str, Any]) -> str:
    return ", ".join(f"{key}={value!r}" for key, value in where.items()) or "anything"


def load_record(path: Path) -> Record:
    """Read and validate a record. The error names the file and what is wrong."""
    text = read_text(path)
    try:
        stored = json.loads(text)
    except json.JSONDecodeError as error:
        raise BookError(
            f"{path}:{error.lineno}: this record is cut short or is not JSON. "
            "Restore it, or move it away and measure again."
        ) from error
    version = stored.get("format") if isinstance(stored, dict) else None
    if type(version) is not int or version < 1:
        raise BookError(f"{path} is not a record: it has no format number.")
    if version > FORMAT:
        raise BookError(
            f"{path} has format {version}, and this version of machine-room reads up "
            f"to {FORMAT}. Upgrade machine-room to open it."
        )
    digest = hashlib.sha256(text.encode()).digest()
    if digest not in _found_valid and (fault := _fault(stored)):
        raise BookError(f"{path} is not a valid record: {fault}.")
    _found_valid.add(digest)
    return Record(**{field.name: stored[field.name] for field in fields(Record)})


def _fault(stored: dict[str, Any]) -> str | None:
    for field in fields(Record):
        kind: Any = getattr(field.type, "__origin__", field.type)
        if not isinstance(stored.get(field.name), kind):
            return f"{field.name} is missing or is not a {kind.__name__}"
    for key in ("name", "kind", "device"):
        if not isinstance(stored["machine"].get(key), str):
            return f"machine has no {key}"
    try:
        datetime.fromisoformat(stored["measured_at"])
    except ValueError:
        return "measured_at is not a date"
    if not all(isinstance(text, str) for text in stored["text"].values()):
        return "text holds something other than text"
    for number, row in enumerate(stored["rows"], start=1):
        if not isinstance(row, dict):
            return f"row {number} is not a table of columns"
        for name, entry in row.items():
            if name not in stored["columns"]:
                return f"row {number} has a column {name!r} with no unit"
            entries = entry if isinstance(entry, list) else [entry]
            if not _are_observations(entries, numeric=bool(stored["columns"][name])):
                return f"row {number} has {name} = {entry!r}"
    return None


def _are_observations(entries: Sequence[object], numeric: bool) -> bool:
    return all(
        math.isfinite(entry)
        if isinstance(entry, int | float)
        else isinstance(entry, str) and not numeric
        for entry in entries
    )
