"""The bandwidth that is achieved: in streams, with gaps, and at random."""

from functools import partial
from typing import Any

import numpy as np

from machine_room.records import Record, Row
from machine_room.values import Cell, Table, Value, data_sheet, derived, given, measured
from snippets.warps.access import LANES, SECTOR_BYTES, WORD_BYTES, sectors_touched

card = measured("access_patterns", lambda record: record.short_device)
bandwidth = data_sheet("streaming", "memory_bandwidth")


def _stream_rate(record: Record, **where: Any) -> float:
    row = record.one(**where)
    return row["moved_bytes"] / row["seconds"]


def _rate(**where: Any) -> Value:
    return measured("streaming", _stream_rate, unit="B/s", **where)


def _direction(words: str, contender: str) -> list[Cell]:
    rate = _rate(part="direction", contender=contender)
    return [words, rate, (rate / bandwidth).shown_as("%")]


streams = Table(
    ["Operation", "Achieved", "Of the data sheet"],
    [
        _direction("Sum: one read", "read"),
        _direction("Fill: one write", "write"),
        _direction("Negate: a read and a write", "negate"),
        _direction("Add: two reads and a write", "add"),
    ],
)


def _start_up(record: Record) -> float:
    """The t0 of t = t0 + Q/β, fitted so that each size counts equally."""
    sizes, times = (record.column(c, part="size") for c in ("moved_bytes", "seconds"))
    return float(np.polyfit(sizes, times, 1, w=np.reciprocal(times))[1])


def _format_time(name: str) -> Value:
    return measured("streaming", "seconds", part="format", format=name)


def _half_precision_time(record: Record) -> float:
    return record.one(part="format", format=("bfloat16", "float16"))["seconds"]


_rates = [
    _rate(part="direction", contender=c) for c in ("read", "write", "negate", "add")
]
worst_stream_share = (derived(min, *_rates) / bandwidth).shown_as("%")
best_stream_share = (derived(max, *_rates) / bandwidth).shown_as("%")
streams_come_close = (worst_stream_share > 0.8) & (best_stream_share < 1)
stream_rate = _rate(part="direction", contender="negate")
mixing_is_slowest = stream_rate <= derived(min, *_rates)

start_up = measured("streaming", _start_up, unit="s", digits=2)
half_speed_bytes = (start_up * stream_rate).shown_as("B", 2)
small_bytes = given(2**23, "B")
small_rate = _rate(part="size", moved_bytes=2**23)
small_share = (small_rate / stream_rate).shown_as("%")
small_is_on_the_line = small_share.near(
    small_bytes / (small_bytes + half_speed_bytes), 0.05
)

fp32_add, int8_add = _format_time("float32"), _format_time("int8")
bf16_add = measured("streaming", _half_precision_time, unit="s")
time_follows_the_format = (2 * bf16_add).near(fp32_add, 0.05) & (4 * int8_add).near(
    fp32_add, 0.1
)


def sector_bytes(stride: int) -> float:
    """The bytes of sectors that are touched for each float read."""
    addresses = (WORD_BYTES * stride * lane for lane in range(LANES))
    return SECTOR_BYTES * sectors_touched(addresses) / LANES


def wanted_rate(row: Row) -> float:
    return row["wanted_bytes"] / row["seconds"]


def _timed(column: str, pattern: str, step: int) -> Value:
    return measured("access_patterns", column, part="timed", pattern=pattern, step=step)


def _counted(column: str, pattern: str, step: int) -> Value:
    where: dict[str, Any] = {"part": "counted", "pattern": pattern, "step": step}
    return measured("access_patterns", column, **where)


def read_time(pattern: str, step: int) -> Value:
    return _timed("seconds", pattern, step)


def useful_rate(pattern: str, step: int) -> Value:
    wanted = _timed("wanted_bytes", pattern, step)
    return (wanted / read_time(pattern, step)).shown_as("B/s")


def _each(column: str, pattern: str, step: int) -> Value:
    """A counter's reading for each float that was wanted."""
    floats = _timed("wanted_bytes", pattern, step) / WORD_BYTES
    return (_counted(column, pattern, step) / floats).shown_as("")


def _sectors_per_load(pattern: str, step: int) -> Value:
    """Rounded, since a record holds six figures of each count."""
    return derived(round, LANES * _each("sectors", pattern, step), 1)


def _fetched(pattern: str, step: int) -> Value:
    return derived(round, _each("dram_read_bytes", pattern, step), 1, unit="B")


def _evidence(words: str, pattern: str, step: int) -> list[Cell]:
    counts = _sectors_per_load(pattern, step), _fetched(pattern, step)
    return [words, *counts, useful_rate(pattern, step)]


buffer_bytes = _timed("wanted_bytes", "strided", 1).shown_as("iB")
every_float, every_eighth, every_sixteenth = (
    read_time("strided", stride) for stride in (1, 8, 16)
)
skipping_saves_little = every_sixteenth > 0.85 * every_float
sectors_predict_to_eight = every_eighth.near(every_float, 0.1)
sixteenth_predicted = (every_float * (sector_bytes(16) / 16 / WORD_BYTES)).shown_as("s")

evidence = Table(
    ["Pattern", "Sectors a load", "DRAM read for a float", "Useful rate"],
    [
        _evidence("In order", "strided", 1),
        _evidence("Shuffled", "shuffled", 1),
        _evidence("Off by one", "misaligned", 1),
        *(_evidence(f"Stride {n}", "strided", n) for n in (2, 8, 16, 64)),
    ],
)
sectors_are_as_counted = derived(
    lambda *agree: all(agree),
    *(
        _sectors_per_load("strided", n).near(sector_bytes(n), 0.01)
        for n in (1, 2, 8, 16, 64)
    ),
    _sectors_per_load("misaligned", 1).near(5, 0.01),
)
fetch_bytes = measured("access_patterns", "fetch_bytes", part="driver")
dram_fetches_pairs = _fetched("strided", 16).near(2 * SECTOR_BYTES, 0.01) & _fetched(
    "strided", 64
).near(fetch_bytes, 0.01)
offset_cost = (read_time("misaligned", 1) / every_float - 1).shown_as("%", 1)
order_and_offset_are_free = read_time("shuffled", 1).near(
    every_float, 0.02
) & read_time("misaligned", 1).near(every_float, 0.03)

dense_dram_rate, sparse_dram_rate = (
    (_counted("dram_read_bytes", "strided", n) / read_time("strided", n)).shown_as(
        "B/s"
    )
    for n in (16, 64)
)
scattered_fetches_are_slower = sparse_dram_rate < 0.8 * dense_dram_rate


def random_share(width: int) -> Value:
    return (useful_rate("random", width) / useful_rate("strided", 1)).shown_as("%")


lone_float_share, run_share, row_share = map(random_share, (1, 64, 2048))
runs_are_nearly_free = run_share > 0.8
lone_floats_are_dear = lone_float_share < 1 / 16


def _transposed(record: Record, column: str, part: str) -> float:
    turned, straight = (
        record.one(part=part, pattern=p)[column] for p in ("transposed", "straight")
    )
    return turned / straight


transposed_time, transposed_dram, transposed_sectors = (
    measured(
        "access_patterns", partial(_transposed, column=c, part=part), unit="×", digits=2
    )
    for c, part in (
        ("seconds", "timed"),
        ("dram_read_bytes", "counted"),
        ("sectors", "counted"),
    )
)
transpose_wastes_no_dram = transposed_dram.near(1, 0.05) & (transposed_time > 2)
