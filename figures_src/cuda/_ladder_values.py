"""The fp32 product: each rung's ceiling, speed, machine code and counters."""

import math
from functools import partial, reduce
from itertools import pairwise
from operator import and_

from figures_src.cuda._pattern_values import sm_count
from figures_src.memory_hierarchy._tile_values import read_by_tiles
from machine_room.edition import Edition
from machine_room.values import (
    Cell,
    Table,
    Value,
    data_sheet,
    derived,
    given,
    measured,
    speed_up,
)
from snippets.cost import operators
from snippets.cost.register_tiles import share_of_peak
from snippets.cuda import seats
from snippets.warps.access import LANES, SECTOR_BYTES
from snippets.warps.occupancy import SCHEDULERS

SIDE, BLOCK = 4096, 128
_FLOPS = operators.matmul(SIDE, SIDE, SIDE, "fp32").flops
_MULTIPLY_ADDS = SIDE**3 / LANES  # of a whole warp

TITLES = {
    "naive": "1 Naive",
    "coalesced": "2 Coalesced",
    "shared": "3 Shared memory",
    "registers": "4 Register tiles",
    "vectors": "5 Wide loads",
    "warps": "6 Warp tiles",
    "pipelined": "7 Double buffers",
    "tall": "8 Taller tiles",
    "library": "cuBLAS",
}


def _tile_turns(seating: str, rows: int, columns: int) -> float:
    of_a, of_b = seats.turns(seating)
    return (rows / 4 * of_a + columns / 4 * of_b) / (rows * columns)


def _tile_ceiling(seating: str, rows: int = 8, columns: int = 8) -> float:
    wide_reads = (rows + columns) / 4 / (rows * columns)
    return share_of_peak(_tile_turns(seating, rows, columns), wide_reads)


_ROWS, _SQUARES = "in rows of 16", "4 x 8, in squares"
CEILINGS = {
    "naive": share_of_peak(LANES + 1),
    "coalesced": share_of_peak(2),
    "shared": share_of_peak(1.5),
    "registers": _tile_ceiling(_ROWS),
    "vectors": _tile_ceiling(_ROWS),
    "warps": _tile_ceiling(_SQUARES),
    "pipelined": _tile_ceiling(_SQUARES),
    "tall": _tile_ceiling(_SQUARES, rows=16),
}

_read = partial(measured, "sgemm_ladder")
_gain = partial(speed_up, "sgemm_ladder", study="ladder")
peak = data_sheet("sgemm_ladder", "fp32_flops")


def _seconds(rung: str) -> Value:
    return _read("seconds", study="ladder", contender=rung)


def rate(rung: str) -> Value:
    return (_FLOPS / _seconds(rung)).shown_as("FLOP/s")


def _ceiling(rung: str) -> Value:
    return (peak * CEILINGS[rung]).shown_as("FLOP/s", 2)


def _count(rung: str, column: str) -> Value:
    return _read(column, subject="product", label=rung)


def _code(rung: str, column: str) -> Value:
    return _read(column, study="code", rung=rung)


def _each(rung: str, column: str, digits: int = 2) -> Value:
    """A counter, for each multiply-add of a whole warp."""
    return (_count(rung, column) / _MULTIPLY_ADDS).shown_as("", digits)


def _issuing(rung: str) -> Value:
    """The share of their SM's working cycles in which the schedulers issued."""
    slots = SCHEDULERS * sm_count * _count(rung, "active_cycles")
    return (_count(rung, "instructions") / slots).shown_as("%")


def _clashing(rung: str) -> Value:
    return (_code(rung, "clashes") / _code(rung, "multiply_adds")).shown_as("%")


def _step(rung: str, below: str) -> Value:
    return (_seconds(below) / _seconds(rung)).shown_as("×")


# The opening, and the scoreboard
score = speed_up("sgemm_ladder", "ours", "library", study="score").shown_as("×", 3)
level_with_cublas = score.near(1, 0.05)
naive_time = _seconds("naive")
top_time, library_time = _seconds("tall"), _seconds("library")
whole_gain = _step("tall", "naive").shown_as("×", 3)
ceiling_gain = given(CEILINGS["tall"] / CEILINGS["naive"], "×", digits=3)
ladder_results = Table(
    ["Rung", "Turns", "Instructions", "Issuing", "TFLOP/s", "Of cuBLAS"],
    [
        [
            title,
            _each(rung, "turns"),
            _each(rung, "instructions", 3),
            _issuing(rung),
            rate(rung).shown_as("tera"),
            _step(rung, "library").shown_as("%", 3),
        ]
        for rung, title in TITLES.items()
    ],
)

# Rung by rung
naive_ceiling, naive_rate = _ceiling("naive"), rate("naive").shown_as("FLOP/s", 2)
naive_is_predicted = naive_rate.near(naive_ceiling, 0.05)
coalesced_ceiling, shared_ceiling = _ceiling("coalesced"), _ceiling("shared")
coalesced_rate = rate("coalesced").shown_as("FLOP/s", 2)
shared_rate = rate("shared").shown_as("FLOP/s", 2)
coalescing_gain = _step("coalesced", "naive").shown_as("×", 2)

registers_rate = rate("registers").shown_as("FLOP/s", 2)
registers_gain = _step("registers", "shared").shown_as("×", 2)
registers_share = (rate("registers") / peak).shown_as("%")
_strides = {rung: rate(rung) - rate(below) for below, rung in pairwise(CEILINGS)}
_longest = _strides.pop("registers")
registers_gain_most = reduce(and_, (_longest > other for other in _strides.values()))
registers_others = _code("registers", "loop_length") - 512
vectors_others = _code("vectors", "loop_length") - 512
vectors_predicted = ((512 + registers_others) / (512 + vectors_others)).shown_as("×")
vectors_gain = _step("vectors", "registers")
vectors_beat_the_count = vectors_gain > vectors_predicted

rows_turns = (_each("vectors", "shared_load_turns") * 64).shown_as("", 2)
squares_turns = (_each("warps", "shared_load_turns") * 64).shown_as("", 2)
seats_count_as_predicted = rows_turns.near(
    64 * _tile_turns(_ROWS, 8, 8), 0.03
) & squares_turns.near(64 * _tile_turns(_SQUARES, 8, 8), 0.03)
rows_ceiling = given(CEILINGS["vectors"], "%", digits=2)
squares_ceiling = given(CEILINGS["warps"], "%", digits=2)
warps_predicted = (squares_ceiling / rows_ceiling).shown_as("×")
warps_gain = _step("warps", "vectors")
warps_gain_as_predicted = warps_gain.near(warps_predicted, 0.05)

warps_issuing = _issuing("warps")
pipelined_most = (1 / warps_issuing).shown_as("×")
pipelined_gain = _step("pipelined", "warps")
waiting_before = _count("warps", "waiting_for_global").shown_as("", 2)
waiting_after = _count("pipelined", "waiting_for_global").shown_as("", 1)
the_wait_is_gone = waiting_after < waiting_before / 4
pipelining_falls_short = (pipelined_gain > 1) & (pipelined_gain < pipelined_most / 1.1)

tall_registers = _code("tall", "registers")
_tall_threads = _code("tall", "resident_blocks") * _code("tall", "threads")
tall_warps = _tall_threads / LANES
tall_predicted = (
    _each("pipelined", "instructions") / _each("tall", "instructions")
).shown_as("×")
tall_gain = _step("tall", "pipelined")
tall_beats_the_count = tall_gain > tall_predicted
top_rate = rate("tall")

# Register banks
pipelined_clashes, control_clashes = _clashing("pipelined"), _clashing("by_columns")
registers_clashes, vectors_clashes = _clashing("registers"), _clashing("vectors")
tall_clashes = _clashing("tall")
control_gain = _gain("by_columns", "pipelined")
tall_over_control = _gain("tall", "by_columns").shown_as("×", 3)
order_alone_gains = (
    (control_gain > 1.03)
    & (control_clashes < pipelined_clashes / 2)
    & _each("by_columns", "instructions").near(_each("pipelined", "instructions"), 0.01)
)
_held = partial(_count, column="waiting_to_dispatch")
dispatch_agrees = (
    (_held("registers") > _held("vectors"))
    & (_held("pipelined") > _held("warps"))
    & (_held("pipelined") > _held("by_columns"))
    & (_held("pipelined") > _held("tall"))
)
clashes_fit_the_surprises = (registers_clashes > 2 * vectors_clashes) & (
    (pipelined_clashes > 2 * tall_clashes)
    & (pipelined_clashes > 2 * _clashing("warps"))
)

# The gap to the peak
top_share = (top_rate / peak).shown_as("%")
useful_share = (1 / _each("tall", "instructions")).shown_as("%")
top_issuing = _issuing("tall")
top_blocks = given((SIDE // BLOCK) ** 2)
places = _code("tall", "resident_blocks") * sm_count
wave_share = derived(
    lambda blocks, places: blocks / places / math.ceil(blocks / places),
    top_blocks,
    places,
    unit="%",
)
three_shares_explain_it = (useful_share * top_issuing * wave_share).near(
    top_share, 0.03
)


# Traffic
def _sector_bytes(rung: str, column: str) -> Value:
    return (SECTOR_BYTES * _count(rung, column)).shown_as("B", 2)


_l1 = partial(_sector_bytes, column="l1_sectors")
_l2 = partial(_sector_bytes, column="l2_sectors")


def _memory(rung: str) -> Value:
    return _count(rung, "memory_bytes").shown_as("B", 2)


traffic = Table(
    ["Rung", "Asked of L1", "Of L2", "Of main memory", "Time"],
    [
        [TITLES[r], _l1(r), _l2(r), _memory(r), _seconds(r).shown_as("s", 2)]
        for r in ("naive", "coalesced", "shared", "registers", "tall", "library")
    ],
)
tile_bytes = derived(read_by_tiles, SIDE, BLOCK, unit="B", digits=2)
top_asks_as_predicted = _l1("tall").near(tile_bytes, 0.02)
l1_saving = (_l1("naive") / _l1("tall")).shown_as("×", 2)
memory_saving = (_memory("naive") / _memory("tall")).shown_as("×", 2)
_bandwidth = data_sheet("sgemm_ladder", "memory_bandwidth")
naive_memory_time = (_memory("naive") / _bandwidth).shown_as("s", 2)
memory_was_never_busy = reduce(
    and_, (_memory(rung) / _seconds(rung) < _bandwidth / 5 for rung in CEILINGS)
)
upper_rungs_ask_alike = _l1("registers").near(_l1("tall"), 0.02)
upper_gain = _step("tall", "registers").shown_as("×", 2)


# Other shapes and formats
def _shape_rows(edition: Edition) -> list[list[Cell]]:
    rows: list[list[Cell]] = []
    for row in edition.record("sgemm_ladder").select(study="shapes", contender="ours"):
        m, k, n = (row[size] for size in "mkn")
        where = {"study": "shapes", "m": m, "k": k, "n": n}
        rates = [
            (2 * m * k * n / _read("seconds", contender=c, **where)).shown_as("tera")
            for c in ("ours", "library")
        ]
        ratio = speed_up("sgemm_ladder", "ours", "library", **where).shown_as("%", 3)
        blocks = given(math.ceil(m / BLOCK) * math.ceil(n / BLOCK))
        rows.append([f"{m:,} × {k:,} × {n:,}", blocks, *rates, ratio])
    return rows


shapes = Table(["m × k × n", "Blocks", "Ours", "cuBLAS", "Of cuBLAS"], _shape_rows)
_at = partial(speed_up, "sgemm_ladder", "ours", "library", study="shapes")
large_shapes_are_level = _at(m=8192).near(1, 0.06) & _at(n=14_336).near(1, 0.06)
small_shapes_lose = (
    (_at(m=3072) < 0.95) & (_at(m=512) < 0.6) & (_at(m=1024) < 0.8) & (_at(m=16) < 0.3)
)
skinny_loss = (1 / _at(m=16)).shown_as("×", 2)
small_cube_rate = (
    2 * 1024**3 / _read("seconds", study="shapes", contender="ours", m=1024)
).shown_as("FLOP/s", 2)
# Our time is the ladder's, which is better than the one that it made in this race.
tf32_gain = (top_time / _read("seconds", contender="tf32")).shown_as("×", 2)
tensor_cores_win = tf32_gain > _step("tall", "shared")
