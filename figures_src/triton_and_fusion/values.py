"""The chapter's numbers, claims and scores. Softmax's and the norms' are imported."""

from functools import partial

from figures_src.triton_and_fusion import _norm_values, _softmax_values
from figures_src.triton_and_fusion._model import (
    REGISTERS_PER_SM,
    bf16_bytes,
    copy_rate,
    fusion_limit,
    hidden,
    llama,
    ridge_of,
    sheet_bandwidth,
    tensor_bytes,
    trip_time,
    trips,
    vocabulary,
)
from figures_src.triton_and_fusion._model import card as card
from figures_src.triton_and_fusion._model import copy_time as copy_time
from figures_src.triton_and_fusion._model import l2_size as l2_size
from figures_src.triton_and_fusion._model import sm_count as sm_count
from figures_src.triton_and_fusion._model import tokens as tokens
from figures_src.triton_and_fusion._norm_values import *  # noqa: F403
from figures_src.triton_and_fusion._readings import repeated_adds, seconds_per_call
from figures_src.triton_and_fusion._softmax_values import *  # noqa: F403
from machine_room.values import cited, data_sheet, derived, given, measured, speed_up
from snippets import facts
from snippets.cost import operators

# Count the trips
layers = cited(llama, "layers")
norms_per_token = 2 * layers + 1
copy_of_sheet = (copy_rate / sheet_bandwidth).shown_as("%")

# Programs, blocks and masks
register_file = (4 * given(REGISTERS_PER_SM)).shown_as("iB")
_add_time = partial(measured, "vector_add_blocks", "seconds", study="blocks")
add_predicted = (3 * trip_time).shown_as("s")
add_time = _add_time(contender="1024/4")
add_eager_time = _add_time(contender="eager")
add_compiled_time = _add_time(contender="compiled")
adds_agree = (
    add_time.near(add_predicted, within=0.07)
    & add_eager_time.near(add_predicted, within=0.07)
    & add_compiled_time.near(add_predicted, within=0.07)
)
small_programs = tensor_bytes / bf16_bytes / 128
small_block_time = _add_time(contender="128/4")
program_start_rate = (small_programs / small_block_time * 1e-6).shown_as("", 3)
time_follows_programs = _add_time(contender="128/1").near(small_block_time, 0.05) & (
    _add_time(contender="256/4").near(small_block_time / 2, 0.05)
)
thin_threads_time = _add_time(contender="1024/32")
thin_threads_lose = thin_threads_time > 1.5 * add_time
autotuned_choice = measured(
    "vector_add_blocks",
    lambda record: "{:,} elements and {} warps".format(
        *map(int, record.text["autotuned"].split("/"))
    ),
)

_adds = partial(measured, "vector_add_blocks")
cached_rate = _adds(lambda record: max(repeated_adds(record))[0], unit="B/s")
cached_bytes = _adds(lambda record: max(repeated_adds(record))[1], unit="iB", digits=2)
uncached_rate = _adds(lambda record: repeated_adds(record)[-1][0], unit="B/s")
uncached_bytes = _adds(lambda record: repeated_adds(record)[-1][1], unit="iB")
cache_beats_memory = cached_rate > data_sheet("vector_add_blocks", "memory_bandwidth")

# When fusion does not pay
ridge = ridge_of("norm_into_linear")
_limit = partial(derived, fusion_limit, ridge=ridge, element_size_bytes=bf16_bytes)
narrow_limit_is_three = _limit(64).near(3, within=0)
qkv_outputs = hidden + 2 * cited(llama, "kv_heads") * cited(llama, "head_dim")
qkv_limit = _limit(qkv_outputs, unit="×")
TILE_WIDTH = 256
tile_width = given(TILE_WIDTH)
qkv_repeats = qkv_outputs / tile_width
_gain = partial(speed_up, "norm_into_linear")
_call_time = partial(measured, "norm_into_linear", seconds_per_call, unit="s")
_prize = partial(_gain, "linear_alone", "separate")
prize_as_predicted = (
    _prize(outputs=64).near(_limit(64), within=0.1)
    & (_prize(outputs=TILE_WIDTH) < 0.95 * _limit(TILE_WIDTH))
    & _prize(outputs=6144).near(qkv_limit, within=0.05)
)
h200_passes_the_limit = (_prize(outputs=6144) > qkv_limit).on("h200")
narrow_predicted_gain = (given(3) / given(2)).shown_as("×")
narrow_gain = _gain("fused", "separate", outputs=64)
narrow_gain_over_eager = _gain("fused", "eager", outputs=64)
narrow_gain_is_small = (narrow_gain > 1) & (narrow_gain < 0.95 * narrow_predicted_gain)
separate_gain_over_eager = _gain("separate", "eager", outputs=64)
slow_norm_flatters = separate_gain_over_eager > 1.1
_one_tile_gain = _gain("fused", "separate", outputs=TILE_WIDTH)
one_tile_gain_h100 = _one_tile_gain.on("h100")
one_tile_gain_h200 = _one_tile_gain.on("h200")
lost_by_one_tile = (
    (one_tile_gain_h100 > 1)
    & (one_tile_gain_h100 < narrow_gain.on("h100"))
    & (one_tile_gain_h200 < 1)
)
lost_by_four_tiles = _gain("fused", "separate", outputs=4 * TILE_WIDTH) < 0.75
qkv_slowdown = _gain("separate", "fused", outputs=6144).shown_as("×", 2)
_qkv_time = partial(_call_time, outputs=6144)
qkv_time_per_tile = (_qkv_time(contender="fused") / qkv_repeats).shown_as("s", 2)
qkv_matmul_per_tile = (_qkv_time(contender="linear_alone") / qkv_repeats).shown_as(
    "s", 2
)
time_follows_tiles = qkv_time_per_tile.near(
    _call_time(contender="fused", outputs=4 * TILE_WIDTH) / 4, within=0.15
)
compile_avoids_trap = _gain("compiled", "separate", outputs=6144) > 0.85

# On your own card
_h100, _rtx_4090 = facts.accelerator("h100_sxm"), facts.accelerator("rtx_4090")
h100_trip_time = (tensor_bytes / cited(_h100, "memory_bandwidth")).shown_as("s")
rtx_trip_time = (tensor_bytes / cited(_rtx_4090, "memory_bandwidth")).shown_as("s")
rtx_l2 = cited(_rtx_4090, "l2_bytes", unit="iB")
rtx_3060_l2 = cited(facts.accelerator("rtx_3060"), "l2_bytes", unit="iB")

# Exercises
ffn = cited(llama, "ffn")
prompt_tokens = given(4096)
gate_gain = (given(5) / given(3)).shown_as("×")
gate_bytes = (prompt_tokens * ffn * bf16_bytes).shown_as("B")
gate_trip_time = (gate_bytes / copy_rate).shown_as("s")
gate_saving = (2 * layers * gate_trip_time).shown_as("s")

fp32_trips = trips(operators.rms_norm_unfused, "fp32")
fp32_gain = (fp32_trips / trips(operators.rms_norm, "fp32")).shown_as("×")
fp32_time = (4 * trip_time).shown_as("s")

padded_lanes = given(8192) - given(5120)
padded_variance = 1 + padded_lanes * given(0.5) ** 2 / given(5120)

add_norm_gain = (given(5) / given(4)).shown_as("×")

logits_bytes = (prompt_tokens * vocabulary * bf16_bytes).shown_as("B")
loss_time = (logits_bytes / copy_rate).shown_as("s", 2)

gate_up_outputs = 2 * ffn
gate_up_limit = _limit(gate_up_outputs, unit="×")

SCORES = {
    "softmax": _softmax_values.softmax_score,
    "softmax_wide": _softmax_values.wide_score,
    "layer_norm": _norm_values.layer_norm_score,
    "rms_norm": _norm_values.rms_norm_score,
}
