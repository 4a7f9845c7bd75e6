"""The six rungs: what each should take, what it takes, and what the counters say."""

from functools import partial

from figures_src.matmul import _model
from figures_src.matmul._model import (
    HOPPER,
    LADDER,
    RUNGS,
    arithmetic_rate,
    arithmetic_time,
    compiled,
    counted,
    fetched,
    l2_rate,
    l2_reads,
    loaded,
    memory_rate,
    tensor_busy,
    timed,
)
from figures_src.memory_hierarchy import _ladder_values as hierarchy
from figures_src.memory_hierarchy._energy_values import memory_byte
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
from snippets.cost.tiled_matmul import tile_intensity
from snippets.warps.costs import waves

_read = partial(measured, LADDER)
_faster = partial(speed_up, LADDER, study="rungs")

card = _read(lambda record: record.short_device)
sms = _read(lambda record: record.machine["sm_count"])
l2_size = _read(lambda record: record.machine["cache_bytes"], unit="iB")
tokens, depth, outputs = (
    _read(side, study="rungs", contender="first") for side in "mkn"
)
input_bytes = (2 * tokens * depth).shown_as("B")
weight_bytes = (2 * outputs * depth).shown_as("B")
both_bytes = (input_bytes + weight_bytes).shown_as("B")
library_time = timed("library")
first_time, large_time, pipelined_time, grouped_time, described_time, top_time = map(
    timed, RUNGS
)
first_slowdown = _faster("library", "first").shown_as("×", 2)
top_is_level = _faster("persistent", "library").near(1, 0.04)

# Tiles
first_intensity = derived(tile_intensity, 32, 32, unit="FLOP/B")
large_intensity = derived(tile_intensity, 128, 256, unit="FLOP/B", digits=2)
first_loaded, large_loaded = loaded("first"), loaded("large")
first_predicted = (first_loaded / l2_rate).shown_as("s", 2)
first_busy = tensor_busy("first")
first_with_stages = timed("32x32", "tiles")
later_rungs_close_the_gap = first_with_stages.near(first_predicted, 0.2)
l2_ridge = (arithmetic_rate / l2_rate).shown_as("FLOP/B", 2)
register_file = (4 * given(HOPPER.registers)).shown_as("iB")
sums_bytes = (4 * given(128) * given(256)).shown_as("iB")
large_registers = compiled("registers", contender="large")
large_stands_alone = _read(partial(_model.programs_per_sm, contender="large")).near(
    1, 0
)
first_programs = _read(partial(_model.programs_per_sm, contender="first"))
large_l2_time = (large_loaded / l2_rate).shown_as("s")
large_is_at_the_ridge = large_intensity.near(l2_ridge, 0.1)
overlapped_time = derived(max, arithmetic_time, large_l2_time, unit="s")
large_disappoints = large_time > 2 * overlapped_time
large_in_turn = (arithmetic_time + large_l2_time).shown_as("s")
large_gain = _faster("large", "first").shown_as("×", 2)
_small_tile_l2_rate = (2 * loaded("first") / 4 / timed("64x64", "tiles")).shown_as(
    "B/s"
)
small_tiles_pass_the_line = _small_tile_l2_rate > l2_rate
first_l2_reads = l2_reads("first")
some_loads_are_merged = first_l2_reads < 0.9 * first_loaded

# Stages
step_bytes = (2 * 64 * (given(128) + given(256))).shown_as("iB")
step_time = (2 * given(128) * given(256) * 64 * sms / arithmetic_rate).shown_as("s", 2)
large_step = (step_time * large_time / arithmetic_time).shown_as("ns", 2)
fetch_time = (large_step - step_time).shown_as("ns", 2)
stages_needed = (1 + fetch_time / step_time).shown_as("", 2)
model_asks_for_three = (stages_needed > 2) & (stages_needed < 3)
memory_latency = hierarchy.memory_latency.shown_as("s", 2)
shared_limit = data_sheet(LADDER, "shared_memory_per_block_bytes")
_staged = partial(timed, study="stages")
two_stages, three_stages, four_stages = map(_staged, "234")
three_stages_suffice = four_stages.near(three_stages, 0.03) & (
    two_stages > 1.2 * three_stages
)
pipelining_disappoints = pipelined_time > 1.3 * overlapped_time

# Order
tiles_across = outputs / 256
tiles_down = tokens / 128
large_tiles = tiles_across * tiles_down
large_waves = derived(waves, large_tiles, sms)
strip_fetched, patch_fetched = fetched("pipelined"), fetched("grouped")
large_counted, strip_counted, patch_counted = (
    counted(rung, "memory_bytes").shown_as("B", 2)
    for rung in ("large", "pipelined", "grouped")
)
first_memory_time = (counted("first", "memory_bytes") / memory_rate).shown_as("s", 2)
strip_time = (strip_fetched / memory_rate).shown_as("s")
strip_energy = (strip_fetched * memory_byte).shown_as("J", 1)
library_energy = (library_time * data_sheet(LADDER, "tdp_w")).shown_as("J", 2)
counters_agree_on_the_strip = large_counted.near(strip_fetched, 0.03)
h100_strip_counted = strip_counted.on("h100")
h100_reads_some_again = strip_counted.near(strip_fetched, 0.03).on("h200") & (
    strip_counted > 1.1 * strip_fetched
).on("h100")
h100_strip_time, h200_strip_time = strip_time.on("h100"), strip_time.on("h200")
h100_strip_share = (
    (strip_counted / pipelined_time / memory_rate).shown_as("%").on("h100")
)
h100_strip_is_memory_bound = (strip_time > 1.3 * overlapped_time).on("h100") & (
    h100_strip_share > 0.8
)
h200_pipelined_time = pipelined_time.on("h200")
wider_memory_helps_the_strip = h200_pipelined_time < 0.9 * pipelined_time.on("h100")
counters_agree_on_the_patch = patch_counted.near(patch_fetched, 0.2)
strip_l2_busy = (counted("pipelined", "l2_percent") / 100).shown_as("%")
h200_strip_l2_busy = strip_l2_busy.on("h200")
l2_is_strained = strip_l2_busy > 0.8
order_gain = _faster("grouped", "pipelined")
h100_order_gain = order_gain.on("h100")
order_levels_the_cards = grouped_time.on("h200").near(grouped_time.on("h100"), 0.03)
best_band = derived(lambda places: (places * 256 / 128) ** 0.5, sms, digits=2)

# Descriptors
grouped_busy, described_busy = tensor_busy("grouped"), tensor_busy("described")
described_predicted = (grouped_time / arithmetic_time).shown_as("×")
described_gain = _faster("described", "grouped")
fewer_instructions = (
    counted("described", "instructions") / counted("grouped", "instructions")
).shown_as("%")
described_reaches_the_model = described_time.near(arithmetic_time, 0.05)

# Persistence
_deep = partial(timed, study="depths")
shallow_described, shallow_persistent = (
    _deep(name, k=256) for name in ("described", "persistent")
)
_saved = shallow_described - shallow_persistent
saved_per_tile = (_saved / large_waves).shown_as("s", 2)
gap_is_as_guessed = saved_per_tile.near(1e-6, 0.25)
_saved_deeper = _deep("described", k=1024) - _deep("persistent", k=1024)
h100_saving_growth = (_saved_deeper / _saved).shown_as("×", 2).on("h100")
saving_is_fixed_only_on_h200 = _saved_deeper.near(_saved, 0.35).on("h200") & (
    h100_saving_growth > 1.35
)
_deeper_share = _saved_deeper / _deep("described", k=1024)
persistence_fades = (_saved / shallow_described > _deeper_share) & (
    _deeper_share > 1 - top_time / described_time
)
persistence_predicted = (large_waves * given(1e-6)).shown_as("s")
persistence_share = (persistence_predicted / described_time).shown_as("%", 1)
persistence_is_unseen = _faster("persistent", "described").near(1, 0.03)
top_busy, library_busy = tensor_busy("persistent"), tensor_busy("library")
both_are_busy = (top_busy > 0.88) & (library_busy > 0.88)
sheet_peak = data_sheet(LADDER, "{format}_flops")


def _rung_row(name: str) -> list[Cell]:
    def in_gigabytes(size: Value) -> Value:
        return size.shown_as("GB", 2)

    return [
        RUNGS.get(name, "cuBLAS"),
        timed(name),
        tensor_busy(name),
        in_gigabytes(l2_reads(name)),
        in_gigabytes(counted(name, "memory_bytes")),
        (counted(name, "instructions") / 1e6).shown_as("", 2),
    ]


rungs = Table(
    [
        "Rung",
        "Time",
        "Tensor cores busy",
        "From L2",
        "From memory",
        "Instructions (millions)",
    ],
    [_rung_row(name) for name in (*RUNGS, "library")],
)
