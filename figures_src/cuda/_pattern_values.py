"""Additions, streams, sums, softmax and transposes."""

from functools import partial, reduce
from operator import and_
from typing import Any

from machine_room.values import Table, Value, given, measured, speed_up
from snippets.warps.access import LANES, SECTOR_BYTES, WORD_BYTES

_read = partial(measured, "cuda_patterns")
_gain = partial(speed_up, "cuda_patterns")


def _seconds(study: str, contender: str, **where: Any) -> Value:
    return _read("seconds", study=study, contender=contender, **where)


def _rate(study: str, contender: str, trips: int) -> Value:
    n = _read("n", study=study, contender=contender)
    return (trips * WORD_BYTES * n / _seconds(study, contender)).shown_as("B/s", 2)


def _h200_gain(study: str, contender: str) -> Value:
    """How much faster it runs with the same SMs and a wider memory."""
    seconds = _seconds(study, contender)
    return (seconds.on("h100") / seconds.on("h200") - 1).shown_as("%", 2)


card = _read(lambda record: record.short_device)
sm_count = _read(lambda record: record.machine["sm_count"])
clock = _read(lambda record: record.machine["max_sm_clock_hz"]).shown_as("Hz", 3)

# Launch shapes
elements = _read("n", study="add", contender="library").shown_as("count", 2)
add_rate = _rate("add", "library", 3)
block_start_rate = elements / 32 / _seconds("add", "one/32")
blocks_a_microsecond = (block_start_rate * 1e-6).shown_as("", 3)
starts_set_the_time = (
    _seconds("add", "one/64").near(_seconds("add", "one/32") / 2, 0.05)
    & _seconds("add", "one/128").near(_seconds("add", "one/32") / 4, 0.05)
    & _seconds("add", "four/32").near(_seconds("add", "one/128"), 0.05)
)
least_block_bytes = (add_rate / block_start_rate).shown_as("B", 2)
one_each_rate = _rate("add", "one/256", 3)
_ONE_EACH = tuple(f"one/{threads}" for threads in (32, 64, 128, 256, 512, 1024))
one_each_falls_short = _gain("library", _ONE_EACH, study="add") > 1.1
library_h200_gain = _h200_gain("add", "library")
one_each_h200_gain = _h200_gain("add", "one/256")
wider_memory_helps_little = one_each_h200_gain < library_h200_gain / 2
four_each_rate = _rate("add", "four/256", 3)
four_each_is_level = four_each_rate.near(add_rate, 0.05)
one_each_in_flight = given(2048 * 2 * WORD_BYTES, "iB")
four_each_in_flight = (4 * one_each_in_flight).shown_as("iB")

# Streams and events
stream_blocks = (_read("m", study="streams", contender="one stream") / 128) ** 2
stream_gain = _gain("two streams", "one stream", study="streams").shown_as("×", 2)
streams_nearly_double = stream_gain > 1.6
wait_tries = _read("tries", study="waits", wait=False)
wrong_without_wait = _read("wrong", study="waits", wait=False)
the_wait_matters = (wrong_without_wait > 0) & (
    _read("wrong", study="waits", wait=True) < 1
)

# Sums
sum_bytes = (WORD_BYTES * elements).shown_as("B")
sum_predicted = (sum_bytes / add_rate).shown_as("s", 2)
atomics_time = _seconds("sum", "atomics").shown_as("s", 2)
atomic_cycles = (atomics_time / elements * clock).shown_as("", 2)
atomics_sum_of_ones = _read("sum_of_ones", study="rounding", method="atomics")
true_sum_of_ones = _read("n", study="rounding", method="atomics")
only_blocks_count_right = atomics_sum_of_ones.near(2**24, 0) & _read(
    "sum_of_ones", study="rounding", method="blocks"
).near(true_sum_of_ones, 0)
sum_tries = _read("tries", study="rounding", method="atomics")
atomic_answers = _read("different_answers", study="rounding", method="atomics")
only_blocks_repeat = (atomic_answers > 1) & (
    _read("different_answers", study="rounding", method="blocks") < 2
)
_sum_gain = partial(_gain, study="sum")
shuffle_gain = _sum_gain("shuffles/1", "tree/1").shown_as("×", 2)
items_gain = _sum_gain("tree/16", "tree/1").shown_as("×", 2)
_late_shuffle_gain = _sum_gain("shuffles/16", "tree/16")
items_matter_more = (items_gain > 2 * shuffle_gain) & (_late_shuffle_gain < 1.05)
sum_time = _seconds("sum", "shuffles/16").shown_as("s", 2)
library_sum_time = _seconds("sum", "library").shown_as("s", 2)
cub_time = _seconds("sum", "cub/16").shown_as("s", 2)
cub_is_level = cub_time.near(sum_time, 0.05)

# Softmax
_WIDTHS = (1024, 4096, 16_384, 32_768)


def _softmax(contender: str, width: int | tuple[int, ...]) -> Value:
    return _gain(contender, "copy", study="softmax", width=width).shown_as("%")


softmaxes = Table(
    ["Row width", "CUDA C++", "Triton", "PyTorch"],
    [
        [given(width), *(_softmax(c, width) for c in ("cuda", "triton", "library"))]
        for width in _WIDTHS
    ],
)
softmax_share = _softmax("cuda", 4096)
softmax_nears_a_copy = softmax_share > 0.9
_triton_over_cuda = partial(_gain, "triton", "cuda", study="softmax")
triton_is_as_fast = reduce(
    and_, (_triton_over_cuda(width=width).near(1, 0.02) for width in _WIDTHS[:-1])
) & (_triton_over_cuda(width=_WIDTHS[-1]) < 0.98)

# Transposes
_TRANSPOSES = {"direct": "Direct", "tile": "By a tile", "padded tile": "Padded"}


def _count(method: str, column: str) -> Value:
    return measured("sgemm_ladder", column, subject="transpose", label=method)


def _per_warp(method: str, column: str) -> Value:
    warps = _count(method, "n") ** 2 / LANES
    return (_count(method, column) / warps).shown_as("", 2)


def _of_copy(method: str) -> Value:
    return _gain(method, "copy", study="transpose").shown_as("%")


def _memory_traffic(method: str) -> Value:
    both = _count(method, "memory_bytes") + _count(method, "written_bytes")
    return both.shown_as("B", 2)


transposes = Table(
    ["Kernel", "Sectors stored", "Turns to read the tile", "Main memory", "Speed"],
    [
        [
            title,
            _per_warp(method, "stored_sectors"),
            None if method == "direct" else _per_warp(method, "shared_load_turns"),
            _memory_traffic(method),
            _of_copy(method),
        ]
        for method, title in _TRANSPOSES.items()
    ],
)
transpose_copy_time = _seconds("transpose", "copy").shown_as("s", 2)
conflict_time = (elements / sm_count / clock).shown_as("s", 2)
tile_time = _seconds("transpose", "tile").shown_as("s", 2)
conflicts_set_the_time = (
    (conflict_time > transpose_copy_time)
    & (tile_time > conflict_time)
    & (tile_time < conflict_time + transpose_copy_time)
)
copy_h200_gain = _h200_gain("transpose", "copy")
tile_h200_gain = _h200_gain("transpose", "tile")
conflicts_waste_a_wider_memory = tile_h200_gain < copy_h200_gain / 4
padding_gain = _gain("padded tile", "tile", study="transpose").shown_as("×", 2)
padded_share, library_transpose_share = _of_copy("padded tile"), _of_copy("library")
transposes_count_as_predicted = (
    _per_warp("direct", "stored_sectors").near(LANES, 0.02)
    & _per_warp("tile", "stored_sectors").near(LANES * WORD_BYTES / SECTOR_BYTES, 0.02)
    & _per_warp("tile", "shared_load_turns").near(LANES, 0.05)
    & (_per_warp("padded tile", "shared_load_turns") < 1.2)
)
memory_sees_little = _memory_traffic("direct") < 1.5 * _memory_traffic("padded tile")
