"""Where the kernel wins and loses: waves, skinny shapes, odd widths and epilogues."""

import re
from functools import partial

from figures_src.matmul._model import EPILOGUES, SHAPES, arithmetic_rate, memory_rate
from figures_src.why_gpus._chip_values import sfu_lanes
from machine_room.errors import NotMeasured
from machine_room.records import Record
from machine_room.values import Cell, Table, derived, given, measured, speed_up
from snippets.cost.tiled_matmul import Tiling, epilogue_gain
from snippets.warps.costs import waves

# The second kernel reads the product, and writes as much again, or half as much.
TRIPS_SAVED = {"gelu": 2, "swiglu": 1.5}
_SKINNY = {
    "keys": "Keys, 16 tokens",
    "queries": "Queries, 16 tokens",
    "down": "Down, 16 tokens",
    "router": "A router",
    "adapter": "Thin and deep",
    "deep": "Square and deep",
}


def _tiling(record: Record, shape: str) -> Tiling:
    row = record.one(study=("cubes", "skinny"), shape=shape, contender="ours")
    if "our_tile_m" not in row:
        raise NotMeasured("Our tile is recorded only on a Hopper card.")
    return Tiling(row["m"], row["k"], row["n"], row["our_tile_m"], row["our_tile_n"])


def busy_share(record: Record, shape: str) -> float:
    return _tiling(record, shape).busy_share(record.machine["sm_count"])


def _library_kernel(record: Record, shape: str) -> str:
    return str(record.column("kernel", shape=shape, contender="library")[0])


def _library_tile(record: Record, shape: str) -> tuple[int, int]:
    if not (found := re.search(r"_(\d+)x(\d+)_", _library_kernel(record, shape))):
        raise NotMeasured("The library's kernel does not name its tile.")
    return int(found[1]), int(found[2])


def _library_tile_name(record: Record, shape: str) -> str:
    return "{} × {}".format(*_library_tile(record, shape))


def _first_grid(record: Record, **where: str) -> int:
    return int(record.column("blocks", **where)[0])


def _library_tiling(record: Record, shape: str) -> Tiling:
    side = int(shape)
    return Tiling(side, side, side, *_library_tile(record, shape))


def _worst_miss(record: Record) -> float:
    return max(
        abs(record.speed_up("ours", "library", shape=name) - busy_share(record, name))
        for name in record.distinct("shape", study="cubes")
        if int(name) >= 2048
    )


_read = partial(measured, SHAPES)
_ratio = partial(speed_up, SHAPES)
_sms = _read(lambda record: record.machine["sm_count"])

# Waves
awkward_tiles = _read(lambda record: _tiling(record, "3072").tiles)
awkward_waves = derived(waves, awkward_tiles, _sms)
awkward_last = awkward_tiles - (awkward_waves - 1) * _sms
awkward_predicted = _read(partial(busy_share, shape="3072"), unit="×")
awkward_ratio = _ratio("ours", "library", shape="3072")
waves_explain_the_cubes = _read(_worst_miss) < 0.1
worst_ratio = _ratio("ours", "library", shape="1536")
worst_tiles = _read(lambda record: _tiling(record, "1536").tiles)
worst_library_tile, awkward_library_tile = (
    _read(partial(_library_tile_name, shape=shape)) for shape in ("1536", "3072")
)
worst_library_tiles = _read(lambda record: _library_tiling(record, "1536").tiles)
awkward_library_tiles = _read(lambda record: _library_tiling(record, "3072").tiles)
library_fills_its_waves = worst_library_tiles.near(_sms, 0.05) & (
    awkward_library_tiles.near(2 * _sms, 0.05)
)
smaller_ratio = _ratio("128x128", "library", shape="3072")
smaller_tile_helps = smaller_ratio > 1.1 * awkward_ratio
smaller_predicted = derived(
    lambda sms: Tiling(3072, 1, 3072, 128, 128).busy_share(sms), _sms, unit="×"
)
smaller_keeps_up = _ratio("128x128", "ours", shape="4096") > 0.95
library_threads = _read("threads", study="kernels", shape="4096")

# Skinny shapes
_time = partial(_read, "seconds")
deep_bytes = (2 * 2 * given(256) * given(65_536)).shown_as("B")
deep_floor = (deep_bytes / memory_rate).shown_as("s", 2)
deep_unsplit = _time(study="splits", contender="1")
deep_small_tiles = _time(study="skinny", shape="deep", contender="ours")
deep_best = _time(study="splits", contender="32")
h200_deep_best = deep_best.on("h200")
wider_memory_helps_the_splits = h200_deep_best < 0.9 * deep_best.on("h100")
deep_too_many = _time(study="splits", contender="64")
deep_predicted = (deep_unsplit / 32).shown_as("s", 2)
parts_bytes = (4 * given(32) * given(256) ** 2).shown_as("B")
adding_time = _read("kernel_seconds", shape="deep", kernel="add_parts_kernel", digits=2)
splits_divide_the_time = _time(study="splits", contender="8").near(
    deep_unsplit / 8, 0.15
)
too_many_splits_lose = deep_too_many > 1.1 * deep_best


def _skinny_row(name: str) -> list[Cell]:
    sizes = _read(
        lambda r: "{m} × {k} × {n}".format(
            **r.one(study="skinny", shape=name, contender="ours")
        ).replace(" ", "\N{NO-BREAK SPACE}")
    )
    times = (
        _time(study="skinny", shape=name, contender=contender)
        for contender in ("ours", "split", "library")
    )
    return [_SKINNY[name], sizes, *times]


skinny = Table(
    ["Shape", "m × k × n", "Our matmul", "Our split-K", "cuBLAS"],
    [_skinny_row(name) for name in _SKINNY],
)
library_splits_too = _read(
    lambda record: all("splitK" in _library_kernel(record, name) for name in _SKINNY)
)
keys_ratio = _ratio("split", "library", study="skinny", shape="keys")
keys_blocks, keys_library_blocks = (
    _read(partial(_first_grid, shape="keys", contender=name))
    for name in ("split", "library")
)
we_win_by_spreading = (keys_ratio > 1.1) & (keys_blocks > 2 * keys_library_blocks)
down_is_a_draw = _ratio("split", "library", study="skinny", shape="down").near(1, 0.05)

# An odd width
odd_ratio = _ratio("ours", "library", shape="odd").shown_as("×", 2)
padded_time = _time(study="vocabulary", shape="padded", contender="library")
odd_time = _time(study="vocabulary", shape="odd", contender="ours")
library_falls_back = (odd_ratio > 2) & _read(
    lambda record: "cutlass_75" in _library_kernel(record, "odd")
)
padding_is_better = padded_time < odd_time

# Epilogues
_fused = partial(speed_up, EPILOGUES, "fused")
sustained_ridge = (arithmetic_rate / memory_rate).shown_as("FLOP/B")
_gain = partial(
    derived, epilogue_gain, TRIPS_SAVED["swiglu"], ridge=sustained_ridge, unit="×"
)
deep_gain_predicted, shallow_gain_predicted = _gain(4096), _gain(512)
deep_gain = _fused("apart", study="swiglu", k=4096)
shallow_gain = _fused("apart", study="swiglu", k=512)
gate_is_free = _fused("alone", study="swiglu") > 0.98
gain_fades_with_depth = (shallow_gain > 1.2) & deep_gain.near(deep_gain_predicted, 0.04)
gelu_against_library = _fused("library", study="gelu", k=512)
library_epilogue_is_better = gelu_against_library < 0.97
gelu_cycles = (2 * given(128) * given(256) / sfu_lanes).shown_as("cycles")
half_outputs = measured(EPILOGUES, "n", study="swiglu", k=4096, contender="fused")
gate_saving = (2 * given(4096) * given(14_336) * 2).shown_as("B")
