"""Ways of reading this chapter's records, shared by its values and its figures."""

import statistics
from typing import Any

from machine_room.errors import NotMeasured
from machine_room.records import Record, Row
from snippets.cost import Cost, bytes_per_element, flash, operators

TILE = 128
SCORED_LENGTHS = (4096, 8192, 16_384)
BACKWARD_OVER_FORWARD = 5 / 2  # the matmuls that each pass needs
_SECTOR_BYTES = 32


def element_bytes(record: Record) -> float:
    return bytes_per_element(record.settings["dtype"])


def cost_of(record: Record, row: Row, causal: bool) -> Cost:
    """The least work that the row's forward pass needs."""
    shape = (row["batch"], row["heads"], row["length"], row["length"], row["head_dim"])
    dtype = record.settings["dtype"]
    return operators.attention(*shape, dtype, kv_heads=row["kv_heads"], causal=causal)


def rate(record: Record, **where: Any) -> float:
    """Useful FLOPs a second: the geometric mean over the matching rows."""
    rates = []
    for row in record.select(**where):
        causal = row.get("causal", row.get("study") == "time")
        passes = BACKWARD_OVER_FORWARD if row.get("direction") == "backward" else 1
        rates.append(passes * cost_of(record, row, causal).flops / row["seconds"])
    return statistics.geometric_mean(rates)


def score(record: Record, over: str, direction: str) -> float:
    """Our speed-up, if all six races were run at full size."""
    where: dict[str, Any] = {"direction": direction, "length": SCORED_LENGTHS}
    if len(record.select(contender="ours", head_dim=128, **where)) != 6:
        raise NotMeasured("Some of the six shapes were not run.")
    return record.speed_up("ours", over, **where)


def total(record: Record, column: str, **where: Any) -> float:
    """A counter, summed over a call's kernels."""
    return sum(record.column(column, **where))


def memory_bytes(record: Record, **where: Any) -> float:
    return sum(total(record, name, **where) for name in ("read_bytes", "written_bytes"))


def received_bytes(record: Record, **where: Any) -> float:
    return total(record, "received_bytes", **where)


def l2_bytes(record: Record, **where: Any) -> float:
    return _SECTOR_BYTES * total(record, "l2_sectors", **where)


def least_bytes(record: Record, **where: Any) -> float:
    return cost_of(record, record.select(**where)[0], causal=False).bytes_moved


def requested_bytes(record: Record, **where: Any) -> float:
    row, dtype = record.select(**where)[0], record.settings["dtype"]
    one_head = flash.requested_bytes(row["length"], row["head_dim"], TILE, dtype)
    return row["batch"] * row["heads"] * one_head


def per_tile(record: Record, column: str, contender: str) -> float:
    """A counter for each 128 × 128 tile of scores. Cycles are those of one SM."""
    where = {"study": "ladder", "contender": contender}
    row = record.select(**where)[0]
    tiles = row["batch"] * row["heads"] * flash.tiles_visited(row["length"], TILE)
    sms = record.machine["sm_count"] if column == "cycles" else 1
    return total(record, column, **where) * sms / tiles


def held(record: Record, column: str, contender: str) -> float:
    """The median of the last windows, by when the card has settled."""
    return statistics.median(
        record.column(column, study="held", contender=contender)[-3:]
    )
