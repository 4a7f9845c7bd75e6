"""Waves, batches and streams."""

from functools import partial
from math import ceil
from typing import Any

from machine_room.records import Record, Row
from machine_room.values import Table, Value, derived, measured
from snippets.warps.costs import pipelined_seconds, wave_use, waves

_waves = partial(measured, "grid_waves")
_streams = partial(measured, "stream_overlap")


def _stair(record: Record, kind: str, full: int, more: int = 0) -> float:
    blocks = full * record.machine["sm_count"] + more
    return float(record.one(study="stairs", kind=kind, blocks=blocks)["seconds"])


_step = partial(_waves, _stair, unit="s")
one_block = _step(kind="alone", full=0, more=1)
full_wave = _step(kind="alone", full=1)
one_too_many = _step(kind="alone", full=1, more=1)
_sms = _waves(lambda record: record.machine["sm_count"])
sms_and_one = _sms + 1
a_wave_is_one_step = full_wave.near(one_block, 0.03) & one_too_many.near(
    2 * full_wave, 0.03
)


def _straggler(record: Record, column: str) -> float:
    """When the last of two waves and one block began, or when the others had ended."""
    row = record.one(study="stamps", blocks=2 * record.machine["sm_count"] + 1)
    return float(sorted(row[column])[-1 if column == "start_seconds" else -2])


straggler_grid = 2 * _sms + 1
straggler_starts = _waves(partial(_straggler, column="start_seconds"), unit="s")
straggler_runs_alone = straggler_starts.near(
    _waves(partial(_straggler, column="end_seconds")), 0.02
)
waiting_wave = 3 * _sms
waiting_blocks_share = _step(kind="waiting", full=3).near(
    _step(kind="waiting", full=1), 0.03
) & (_step(kind="waiting", full=3, more=1) > 1.9 * _step(kind="waiting", full=3))
busy_blocks_do_not = _step(kind="busy", full=1, more=1).near(one_too_many, 0.03)


def tiles_of(row: Row) -> int:
    return int(ceil(row["m"] / row["tile_m"]) * ceil(row["n"] / row["tile_n"]))


_product = partial(_waves, "seconds", study="product")
_grid = partial(_waves, "blocks", study="product launch")
tiles_1024, tiles_1025 = (_grid(contender="fixed", m=m) for m in (1024, 1025))
fixed_1024, fixed_1025 = (_product(contender="fixed", m=m) for m in (1024, 1025))
one_token_adds_a_wave = (fixed_1025 > 1.8 * fixed_1024) & derived(
    waves, tiles_1025, _sms
).near(2, 0)
use_1025 = derived(wave_use, tiles_1025, _sms, unit="%")
library_1024, library_1025 = (_product(contender="library", m=m) for m in (1024, 1025))
library_grid_1025 = _grid(contender="library", m=1025)
library_steps_round = (library_1025 < 1.15 * library_1024) & (library_grid_1025 <= _sms)
library_1664, library_1792 = (
    _product(contender="library", m=m).on("h100") for m in (1664, 1792)
)
library_has_bad_sizes = library_1664 > 1.1 * library_1792

_softmax = partial(_waves, "seconds", study="softmax")
vocabulary = _waves("n", study="softmax", rows=1)
one_row, many_rows = _softmax(rows=1), _softmax(rows=32)
rows_are_nearly_free = many_rows < 1.25 * one_row
row_threads = _waves("threads", study="softmax launch", rows=1)
a_row_is_a_block = _waves("blocks", study="softmax launch", rows=1).near(1, 0) & _waves(
    "blocks", study="softmax launch", rows=128
).near(128, 0)
best_row = (_softmax(rows=1024) / 1024).shown_as("s", 2)
batching_gain = (one_row / best_row).shown_as("×", 2)
batching_pays = batching_gain > 40
_copy = partial(measured, "roofs", contender="copy")
row_trips = (
    best_row * _copy("moved_bytes") / _copy("seconds") / (4 * vocabulary)
).shown_as("", 2)
rows_end_at_the_memory = row_trips.near(4, 0.15)
h200_batch_gain = (best_row.on("h100") / best_row.on("h200")).shown_as("×", 2)
memory_helps_only_the_batch = one_row.on("h200").near(one_row.on("h100"), 0.02) & (
    h200_batch_gain > 1.25
)


def _grids(size: str, way: str) -> Value:
    return _streams("seconds", study="grids", size=size, way=way)


_WAYS = ("one stream", "a stream each", "one grid")
grids = Table(
    ["Each job needs", "One stream", "A stream each", "One grid"],
    [
        [name, *(_grids(size, way) for way in _WAYS)]
        for name, size in [("A quarter of the SMs", "quarter"), ("Every SM", "whole")]
    ],
)
streams_fill_gaps = _grids("quarter", _WAYS[1]) < 0.6 * _grids("quarter", _WAYS[0])
streams_add_nothing = _grids("whole", _WAYS[1]).near(_grids("whole", _WAYS[0]), 0.03)
one_grid_is_best = _grids("quarter", _WAYS[2]) <= _grids("quarter", _WAYS[1])
streams_spread = _streams("spread", study="grids", size="quarter", way=_WAYS[1]).on(
    "h200"
)

copy_engines = _streams("copy_engines", study="limits")
_stage = partial(_streams, "seconds", study="stage", digits=2)
in_time, work_time, out_time = (_stage(stage=name) for name in ("in", "work", "out"))
job_bytes = _streams("moved_bytes", study="stage", stage="in")
both_ways = _stage(stage="in and out")
_stages = derived(lambda *seconds: seconds, in_time, work_time, out_time)


def _job(pieces: int, streams: int = 4, memory: str = "pinned") -> Value:
    where: dict[str, Any] = {"memory": memory, "pieces": pieces, "streams": streams}
    return _streams("seconds", study="job", digits=2, **where)


def _predicted(pieces: int) -> Value:
    return derived(pipelined_seconds, _stages, pieces, unit="s", digits=2)


pieces = Table(
    ["Pieces", "Predicted", "Measured"],
    [[str(n), _predicted(n), _job(n, 1 if n == 1 else 4)] for n in (1, 2, 4, 16, 128)],
)
whole_job, four_pieces, four_predicted = _job(1, 1), _job(4), _predicted(4)
sixteen_pieces = _job(16)
formula_holds_for_two = (
    _job(2).near(_predicted(2), 0.02)
    & (four_pieces > 1.05 * four_predicted)
    & (sixteen_pieces > 1.05 * _predicted(16))
)
overlap_gain = (whole_job / sixteen_pieces).shown_as("×", 2)
overlap_pays = overlap_gain > 1.7
copies_contend = (both_ways > 1.15 * derived(max, _stages)) & sixteen_pieces.near(
    both_ways, 0.15
)


def _mended(pieces: int) -> Value:
    """With the two copies together as the slowest stage."""
    first_piece = derived(sum, _stages) / pieces
    return (first_piece + both_ways * (pieces - 1) / pieces).shown_as("s", 2)


four_mended, sixteen_mended = _mended(4), _mended(16)
contention_explains_it = four_pieces.near(four_mended, 0.07) & sixteen_pieces.near(
    sixteen_mended, 0.07
)
h200_both_ways = both_ways.on("h200")
contention_varies = h200_both_ways < 0.9 * both_ways.on("h100")
piece_cost = (_job(128) / 128).shown_as("s", 2)
small_pieces_lose = _job(128) > whole_job
pageable_job = _job(4, memory="pageable")
pageable_loses = pageable_job > whole_job
